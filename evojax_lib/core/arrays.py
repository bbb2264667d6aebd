"""Helpers for values that may be concrete or traced, and for pytrees of arrays."""

import functools
import numbers
import operator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

type PyTree = Any

# Up to this many terms in a sum, and products in all, two matrices are multiplied term by term.
_TERMS, _PRODUCTS = 24, 2**15


def float_dtype() -> np.dtype:
    """float64 if JAX's x64 setting is on, otherwise float32."""
    return jax.dtypes.canonicalize_dtype(float)


def is_traced(tree: PyTree) -> bool:
    """Whether any leaf is a JAX tracer."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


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


def to_int(name: str, value: Any, least: int) -> int:
    """`value` as a Python integer of at least `least`. A whole float, such as 1e6, counts."""
    if is_traced(value):
        raise TypeError(f"{name} fixes the shapes of arrays, so it cannot be traced. Pass an int.")
    number = value.item() if getattr(value, "shape", None) == () else value
    if isinstance(number, bool) or not isinstance(number, numbers.Real) or number % 1 != 0:
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {value!r}.")
    return int(number)  # type: ignore[call-overload]


def select[T](choose: Array, these: T, those: T) -> T:
    """Rows of `these` where `choose` holds, otherwise of `those`; `choose` may be a scalar."""

    def leaf(a: Array, b: Array) -> Array:
        extra = max(jnp.ndim(a), jnp.ndim(b)) - jnp.ndim(choose)
        return jnp.where(jnp.reshape(choose, jnp.shape(choose) + (1,) * extra), a, b)

    return jax.tree.map(leaf, these, those)


def take[T](tree: T, index: Any) -> T:
    """Index the leading axis of every leaf."""
    return jax.tree.map(lambda leaf: leaf[index], tree)


def put[T](tree: T, index: Any, values: T) -> None:
    """Assign along the leading axis of every leaf, in place. The leaves are NumPy arrays."""
    jax.tree.map(lambda leaf, value: leaf.__setitem__(index, value), tree, values)


def matmul(a: Array, b: Array) -> Array:
    """A product at full precision: accelerators otherwise round float32 factors."""
    if a.ndim == b.ndim == 2 and 0 < len(b) <= _TERMS and a.size * b.shape[1] <= _PRODUCTS:
        return _by_terms(a, b)
    return jnp.matmul(a, b, precision=lax.Precision.HIGHEST)


@jax.jit
def _by_terms(a: Array, b: Array) -> Array:
    """A small product as one fused loop. Calling a library would cost more than the arithmetic."""
    a, b = lax.optimization_barrier((a, b))
    return functools.reduce(operator.add, (a[:, k, None] * b[k] for k in range(len(b))))


def weighted_sum(weights: Array, rows: Array) -> Array:
    """`weights @ rows`. On a CPU a large one is several times faster as a sum."""
    return matmul(weights, rows) if rows.size < 2**16 else (weights[:, None] * rows).sum(0)
