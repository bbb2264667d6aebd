"""Helpers for values that may be concrete or traced, and for pytrees of arrays."""

import functools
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
    return matmul(weights, rows) if rows.size < 2**13 else (weights[:, None] * rows).sum(0)


def joined[T](first: T, second: T) -> T:
    """Two populations as one."""
    return jax.tree.map(lambda a, b: jnp.concatenate([a, b]), first, second)


def rows_of(population: PyTree) -> int:
    """The length of the leading axis."""
    return len(jax.tree.leaves(population)[0])


def same_rows(these: PyTree, those: PyTree) -> Array:
    """For each row of two populations, whether it is equal in every leaf."""
    same = jax.tree.map(
        lambda a, b: (a.astype(b.dtype) == b).reshape(len(b), -1).all(1), these, those
    )
    return functools.reduce(jnp.logical_and, jax.tree.leaves(same))


def mean_row(rows: Array) -> Array:
    """The mean row, without overflow, and exact where the rows agree."""
    return rows[0] + ((rows - rows[0]) / len(rows)).sum(0)


def plain(leaf: Any) -> Any:
    """A scalar as a Python number, with no more digits than its dtype has."""
    array = np.asarray(leaf)
    return array if array.ndim else float(str(array)) if array.dtype.kind == "f" else array.item()
