"""Work on all pairs of two sets, without an array that holds them all."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels.native import argleast, counts, forms, loop

# The most pairs that exist at one time.
_AT_ONCE = 2**21


def by_rows(fn: Callable[[Any], Any], rows: Any, width: int) -> Any:
    """`vmap(fn)(rows)`, a block of rows at a time, where one row's work has `width` elements."""
    n = len(jax.tree.leaves(rows)[0])
    blocks = min(-(-n * width // _AT_ONCE), n)
    if blocks <= 1:
        return jax.vmap(fn)(rows)
    size = -(-n // blocks)
    places = jnp.minimum(jnp.arange(blocks * size), n - 1).reshape(blocks, size)
    results = lax.map(lambda own: jax.vmap(fn)(jax.tree.map(lambda a: a[own], rows)), places)
    return jax.tree.map(lambda a: a.reshape(-1, *a.shape[2:])[:n], results)


def dominates(a: Array, b: Array) -> Array:
    """Whether `a` is nowhere larger than `b` and somewhere smaller, along the *first* axis."""
    nowhere_larger, somewhere_smaller = a[0] <= b[0], a[0] < b[0]
    for mine, theirs in zip(a[1:], b[1:], strict=True):
        nowhere_larger &= mine <= theirs
        somewhere_smaller |= mine < theirs
    return nowhere_larger & somewhere_smaller


def covers(a: Array, b: Array) -> Array:
    """Whether `a` is nowhere larger than `b`, along the *first* axis."""
    return functools.reduce(jnp.logical_and, (x <= y for x, y in zip(a, b, strict=True)))


def dominator_sums(keys: Array, weights: Any = 1) -> Array:
    """For each row of `keys` `(n, M)`, the sum of the weights of the rows that dominate it."""
    columns = keys.T

    def one(row: Array) -> Array:
        terms = jnp.where(dominates(columns, row), weights, 0)
        return terms.sum(dtype=terms.dtype)

    return by_rows(one, keys, len(keys))


def squared_distances(point: Array, columns: Array) -> Array:
    """From one point `(M,)` to each of `columns` `(M, n)`, by differences: exact for close ones."""
    total = (columns[0] - point[0]) ** 2
    for column, value in zip(columns[1:], point[1:], strict=True):
        total += (column - value) ** 2
    return total


def total(term: Callable[..., Array], *vectors: Array) -> Array:
    """The sum of the elementwise `term(*vectors)`, as a float.

    On a CPU the terms are added in turn. Under `vmap`, vectors then run across the pairs, and no
    array holds every term of them all.
    """

    def in_turn(*vectors: Array) -> Array:
        def add(amount: Array, own: tuple[Array, ...]) -> tuple[Array, None]:
            return amount + term(*own).astype(float), None

        return lax.scan(add, jnp.zeros((), float), vectors, unroll=8)[0]

    return lax.platform_dependent(
        *vectors, cpu=in_turn, default=lambda *vectors: term(*vectors).sum(dtype=float)
    )


def distance_keys(point: Array, columns: Array) -> Array:
    """`squared_distances` as integers of the same order."""
    squares = squared_distances(point, columns)
    return lax.bitcast_convert_type(squares, np.dtype(f"int{8 * squares.dtype.itemsize}"))


def each(fn: Callable[[Any, Any], Array], rows: Any, shared: Any, width: int) -> Array:
    """`fn(row, shared)` for every row: in turn on a CPU, and `by_rows` elsewhere."""

    def in_turn(rows: Any, shared: Any) -> Array:
        return lax.map(lambda row: fn(row, shared), rows)

    def in_blocks(rows: Any, shared: Any) -> Array:
        return by_rows(lambda row: fn(row, shared), rows, width)

    return forms(rows, shared, cpu=in_turn, wide=in_blocks)


@jax.jit
def nearest(points: Array, targets: Array) -> Array:
    """For each row of `points`, the nearest row of `targets`."""
    return each(lambda *pair: argleast(distance_keys(*pair)), points, targets.T, len(targets))


@functools.partial(jax.jit, static_argnums=1)
def kth_nearest(points: Array, k: int) -> Array:
    """For each point, the squared distance to the `k`-th nearest other one, to 22 bits.

    The bits are found two at a time, by counting the distances below three levels.
    """

    def one(point: Array, columns: Array) -> Array:
        squares = squared_distances(point, columns).astype(np.float32)
        keys = lax.optimization_barrier(lax.bitcast_convert_type(squares, np.int32) >> 1)

        def narrow(i: Array, low: Array) -> Array:
            step = 1 << 28 - 2 * i
            below = counts(*(keys < low + j * step for j in (1, 2, 3)))
            return low + step * sum((count <= k).astype(np.int32) for count in below)

        return lax.bitcast_convert_type(loop(0, 15, narrow, np.int32(0)) << 1, np.float32)

    return each(one, points, points.T, len(points)).astype(points.dtype)


def neighbourhoods(points: Array, k: int) -> Array:
    """For each point, the rows of the `k` nearest, itself among them."""
    return by_rows(
        lambda own: lax.top_k(-squared_distances(own, points.T), k)[1], points, len(points)
    )
