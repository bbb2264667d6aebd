"""Checks that several spaces share."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from evojax_lib.core.arrays import is_traced
from evojax_lib.core.checks import to_float, to_int


def to_shape(name: str, shape: Any) -> tuple[int, ...]:
    """An int or a sequence of ints as a shape with no empty axis."""
    return tuple(to_int(name, n, 1) for n in (shape if np.ndim(shape) else (shape,)))


def common_shape(
    name: str, low: tuple[int, ...], high: tuple[int, ...], shape: tuple[int, ...]
) -> tuple[int, ...]:
    """The shape of a space, from those of its bounds and the one it was given."""
    try:
        common = np.broadcast_shapes(low, high, shape)
    except ValueError:
        common = None
    if common is None or 0 in common or (shape and common != shape):
        raise ValueError(
            f"{name}: low of shape {low} and high of shape {high} do not fit shape={shape}. "
            "Give one bound for all variables, or one for each."
        )
    return common


def finite_array(name: str, x: Any, shape: tuple[int, ...]) -> Any:
    """`x` as floats of the working dtype; raises unless it has `shape` and is finite."""
    array = to_float(name, x)
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, but the space needs {shape}.")
    if not is_traced(array) and not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite in {array.dtype}, but {first(array)}.")
    return array


def whole_array(
    name: str, x: Any, shape: tuple[int, ...], low: Any, high: Any, dtype: Any = int
) -> Any:
    """`x` as `dtype`; raises unless it has `shape` and holds whole numbers from `low` to `high`."""
    array: Any = jnp.asarray(x) if is_traced(x) else to_float(name, x, np.float64)
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, but the space needs {shape}.")
    if is_traced(array):
        return (array if array.dtype.kind in "biu" else jnp.round(array)).astype(dtype)
    wrong = ~np.isfinite(array) | (array != np.round(array))
    if wrong.any():
        raise ValueError(f"{name} must hold whole numbers, but {first(array, wrong)}.")
    if not is_traced((low, high)):
        low, high = (np.broadcast_to(bound, shape) for bound in (low, high))
        wrong = (array < low) | (array > high)
        if wrong.any():
            raise ValueError(
                f"{name} must lie from {low[wrong][0]:,} to {high[wrong][0]:,}, "
                f"but {first(array, wrong)}."
            )
    return array.astype(jax.dtypes.canonicalize_dtype(dtype))


def first(array: np.ndarray, wrong: np.ndarray | None = None) -> str:
    """Words for the first element that is `wrong`, by default the first that is not finite."""
    index = tuple(np.argwhere(~np.isfinite(array) if wrong is None else wrong)[0].tolist())
    return f"it holds {array[index]:g}" + (f" at {list(index)}" if index else "")
