"""Reading a user's numbers and names, with errors that name the argument and the value."""

import difflib
import math
import numbers
import re
from collections.abc import Collection, Iterable
from typing import Any

import jax.numpy as jnp
import numpy as np

from evojax_lib.core.arrays import float_dtype, is_traced


def to_float(name: str, value: Any, dtype: Any = None) -> Any:
    """`value` as a float array, by default of the working dtype: NumPy's unless it is traced."""
    if is_traced(value):
        return jnp.asarray(value).astype(float)
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.asarray(None)
    if not np.can_cast(array.dtype, np.float64):
        raise TypeError(f"{name} must hold real numbers, not {value!r}.")
    with np.errstate(over="ignore"):
        return array.astype(dtype or float_dtype())


def to_number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, positive: bool = False
) -> Any:
    """One finite float from `low` to `high`, and if `positive` above 0. It may be traced."""
    number = to_float(name, value)
    if number.ndim:
        raise ValueError(
            f"{name} must be one number, not an array of shape {number.shape}. "
            "To try several, use sweep(grid=...) or jax.vmap."
        )
    if is_traced(number):
        return number
    if not (np.isfinite(number) and low <= number <= high and (number > 0 or not positive)):
        span = f"{'(0' if positive else f'[{low:g}'}, {high:g}]"
        raise ValueError(f"{name} must be a finite number in {span}, not {value!r}.")
    return number


def to_int(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """`value` as a Python integer from `least` to `most`. A whole float, such as 1e6, counts."""
    if is_traced(value):
        raise TypeError(f"{name} fixes the shapes of arrays, so it cannot be traced. Pass an int.")
    number: Any = value.item() if getattr(value, "shape", None) == () else value
    if isinstance(number, bool) or not isinstance(number, numbers.Real) or number % 1 != 0:
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    whole: Any = math.floor(number)
    if not least <= whole <= most:
        span = f"at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be {span}, not {value!r}.")
    return whole


def one_of(name: str, value: Any, options: Collection[str], other: str = "") -> str:
    """`value`, if it is one of `options`. `other` names what else would have been allowed."""
    if not isinstance(value, str) or value not in options:
        listed = ", ".join(map(repr, options))
        raise ValueError(f"{name} must be one of {listed}{other}, not {value!r}.")
    return value


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence with the nearest known name, or nothing if none is near."""
    names = {folded(option): option for option in known}
    near = difflib.get_close_matches(folded(name), names, 1)
    return f" Did you mean {names[near[0]]}?" if near else ""


def folded(name: str) -> str:
    """A name without its case, spaces, hyphens and underscores."""
    return re.sub(r"[-_\s]", "", name).lower()
