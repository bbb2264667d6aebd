"""Sorting and searching by integer keys."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import random
from evojax_kernels.lexsort import lexsort
from evojax_kernels.native import gather

# A network sorts columns faster up to this length, if there are enough to fill its vectors.
_NETWORK, _FEWEST_LANES = 4096, 16
# XLA does not vectorise a gather of narrower rows.
_LANES = 40
# Up to this many of the least keys are found faster one by one than by a sort.
_FEW = 4
# Up to this many edges, comparing with them all is faster than a binary search.
_FEW_EDGES = 128


def argsort(keys: Array) -> Array:
    """The stable order of integer `keys` along the last axis, as `int32`."""
    return lexsort(keys[None]) if keys.ndim == 1 else jax.vmap(argsort)(keys)


def columns(keys: Array) -> Array:
    """Each column of a table of integers in rising order, as a row."""

    def one_by_one(keys: Array) -> Array:
        return lax.sort(keys.T, is_stable=False)

    if keys.shape[1] < _FEWEST_LANES or len(keys) > _NETWORK:
        return one_by_one(keys)
    return lax.platform_dependent(keys, cpu=_by_network, default=one_by_one)


def _by_network(keys: Array) -> Array:
    """Batcher's bitonic network (1968) on whole rows, so that all columns are sorted in step."""
    (n, width), rows = keys.shape, jnp.arange(len(keys), dtype=np.int32)
    # Each merge mirrors its halves and then halves the distance; row i meets row i ^ mask.
    merges = (
        [2**k - 1, *(2**j for j in reversed(range(k - 1)))]
        for k in range(1, (n - 1).bit_length() + 1)
    )
    masks = [mask for merge in merges for mask in merge]
    masks += [0] * (len(masks) % 2)

    def two_stages(table: Array, pair: Array) -> tuple[Array, None]:
        # With two, the table ends where it began, and is not copied.
        for mask in pair:
            partners = lax.optimization_barrier(jnp.where(rows ^ mask < n, rows ^ mask, rows))
            met, first = gather(table, partners), (rows < partners)[:, None]
            table = lax.optimization_barrier(
                jnp.where(first, jnp.minimum(table, met), jnp.maximum(table, met))
            )
        return table, None

    table = jnp.pad(keys, ((0, 0), (0, max(_LANES - width, -width % 8))))
    return lax.scan(two_stages, table, jnp.array(masks, np.int32).reshape(-1, 2))[0][:, :width].T


def least(keys: Array, k: int) -> Array:
    """The first `k` of `argsort` for a vector of signed keys."""
    if k > _FEW:
        return argsort(keys)[:k]
    places = jnp.arange(len(keys), dtype=np.int32)
    free, found = jnp.ones(len(keys), bool), []
    for _ in range(k):
        lowest = jnp.where(free, keys, np.iinfo(keys.dtype).max).min()
        found.append(jnp.where(free & (keys == lowest), places, len(keys)).min())
        free &= places != found[-1]
    return jnp.stack(found)


def bins(edges: Array, values: Array) -> Array:
    """For each value, how many of the rising `edges` are at most it, as `int32`."""
    if len(edges) > _FEW_EDGES:
        return jnp.searchsorted(edges, values, "right").astype(np.int32)
    values, none = lax.optimization_barrier(values), jnp.zeros(values.shape, np.int32)
    return lax.scan(lambda count, edge: (count + (edge <= values), None), none, edges, unroll=16)[0]


def pick(values: Array, places: Array) -> Array:
    """`values` at `places` along the last axis. The places must be in range and not negative."""
    return jnp.take_along_axis(values, places.astype(np.uint32), -1, mode="promise_in_bounds")


def inverse(orders: Array) -> Array:
    """For permutations along the last axis, the place at which each element stands."""
    places = lax.broadcasted_iota(orders.dtype, orders.shape, orders.ndim - 1)
    return jnp.put_along_axis(places, orders, places, -1, inplace=False, mode="promise_in_bounds")


def shuffles(key: Array, rows: int, n: int) -> Array:
    """Uniformly random permutations of `0..n-1`, one a row."""
    return argsort(random.bits(key, (rows, n)))
