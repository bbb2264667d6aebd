"""Tables of objective values: reading a user's, and scaling them safely."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_lib.core.arrays import is_traced
from evojax_lib.core.checks import to_float

FAR = 2.0**40
"""The largest value that `rescaled` returns."""


def as_points(name: str, fs: Any, maximize: Any = False, dtype: Any = None) -> Any:
    """A user's values as floats `(n, M)` in which lower is better."""
    array = fs.astype(dtype or float) if isinstance(fs, jax.Array) else to_float(name, fs, dtype)
    if array.ndim != 2 or not array.shape[1]:
        raise ValueError(
            f"{name} must have shape (points, objectives), not {array.shape}. "
            "For several sets of points, use jax.vmap."
        )
    return _minimised(array, maximize)


def as_point(name: str, value: Any, objectives: int, maximize: Any = False) -> Any:
    """A user's finite number, or one for each objective, as floats `(M,)`."""
    array = to_float(name, value)
    if array.shape not in ((), (objectives,)):
        raise ValueError(
            f"{name} must be one number or {objectives}, one for each objective, "
            f"not an array of shape {array.shape}."
        )
    if not is_traced(array) and not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, not {value!r}.")
    return _minimised(array + np.zeros(objectives, array.dtype), maximize)


def as_mask(mask: Any, n: int) -> Any:
    """A user's choice among `n` points; None is all of them."""
    if mask is None:
        return np.ones(n, bool)
    array = jnp.asarray(mask) if is_traced(mask) else np.asarray(mask)
    if array.shape != (n,) or array.dtype != bool:
        raise ValueError(
            f"mask must hold {n} booleans, one for each point, "
            f"not {array.dtype} of shape {array.shape}."
        )
    return array


def _minimised(values: Any, maximize: Any) -> Any:
    flags, objectives = np.asarray(maximize), values.shape[-1]
    if flags.dtype != bool or flags.shape not in ((), (objectives,)):
        raise ValueError(
            f"maximize must be True, False or {objectives} of them, one for each objective, "
            f"not {maximize!r}."
        )
    return values * np.where(flags, -1, 1).astype(values.dtype) if flags.any() else values


def extent(fs: Array, mask: Array | None = None) -> tuple[Array, Array]:
    """The least and greatest finite value of each objective among the rows `mask`; 0 if none."""
    usable = jnp.isfinite(fs) if mask is None else jnp.isfinite(fs) & mask[:, None]
    low = jnp.where(usable, fs, jnp.inf).min(0)
    high = jnp.where(usable, fs, -jnp.inf).max(0)
    return jnp.where(low <= high, low, 0), jnp.where(low <= high, high, 0)


def rescaled(fs: Array, low: Array, high: Array) -> Array:
    """`(fs - low) / (high - low)`, always finite, and small enough to square and add up.

    Where `high` equals `low`, the unit is their size. NaN becomes the largest value, and minus
    infinity -1.
    """
    half = high / 2 - low / 2
    half = jnp.where(half > 0, half, jnp.where(low != 0, abs(low), 1))
    scaled = jnp.where(fs == -jnp.inf, -1, (fs / 2 - low / 2) / half)
    return jnp.where(jnp.isnan(scaled), FAR, jnp.clip(scaled, -FAR, FAR))


def normalized(fs: Array, mask: Array | None = None) -> Array:
    """`fs` scaled so that the finite values of the rows `mask` span [0, 1] in each objective."""
    return rescaled(fs, *extent(fs, mask))
