"""Ordering floats by integer keys, and ranking those keys with ties."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels.native import counts

# Up to this many comparisons, comparing all pairs beats a sort.
_PAIRWISE = 2**20


def to_keys(values: Array) -> Array:
    """Integers of the floats' width and order. NaN gets the largest; -0.0 equals 0.0.

    Neighbouring floats get neighbouring keys, so a difference of keys counts units in the last
    place.
    """
    info = np.iinfo(f"int{8 * values.dtype.itemsize}")
    word = lax.bitcast_convert_type(values, info.dtype)
    keys = jnp.where(word < 0, -(word & info.max), word)
    return jnp.where(jnp.isnan(values), info.max, keys)


def from_keys(keys: Array) -> Array:
    """The floats that `to_keys` was given."""
    word = jnp.where(keys < 0, -keys | np.iinfo(keys.dtype).min, keys)
    return lax.bitcast_convert_type(word, np.dtype(f"float{8 * keys.dtype.itemsize}"))


def rank_span(keys: Array, among: Array) -> tuple[Array, Array]:
    """For each key, how many of `among` are smaller, and how many are smaller or equal.

    With `among = keys`, tied keys share the ranks from the first count up to the second.
    """
    if keys.size * among.size > _PAIRWISE or among.size >= 2**15:
        ordered = lax.sort(among, is_stable=False)
        return jnp.searchsorted(ordered, keys, "left"), jnp.searchsorted(ordered, keys, "right")
    smaller, no_larger = counts(among < keys[:, None], among <= keys[:, None])
    return smaller, no_larger
