"""Random integers and coin flips."""

import math
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from evojax_kernels import random

_FORK_FACTORS = np.array([0x9E3779B1, 0x85EBCA77], np.uint32)
_FORK_STEPS = np.array([0xC2B2AE3D, 0x27D4EB2F], np.uint32)


def scale(words: Array, n: ArrayLike) -> Array:
    """`floor(words * n / 2^32)`, exactly, for `uint32` words and `0 <= n < 2^31`."""
    n = jnp.asarray(n).astype(np.uint32)
    high, low, n_high, n_low = words >> 16, words & 0xFFFF, n >> 16, n & 0xFFFF
    first = high * n_low + (low * n_low >> 16)
    second = low * n_high + (first & 0xFFFF)
    return (high * n_high + (first >> 16) + (second >> 16)).astype(np.int32)


def below(key: ArrayLike, shape: Sequence[int], n: ArrayLike) -> Array:
    """Integers in `0..n-1`, each with a probability within `2^-32` of `1 / n`."""
    # Fused into a gather, the draw would be repeated for each element, and not vectorised.
    return lax.optimization_barrier(scale(random.bits(key, shape), n))


def coins(key: ArrayLike, shape: Sequence[int], probability: ArrayLike) -> Array:
    """Booleans, each true with `probability`."""
    threshold = jnp.round(jnp.asarray(probability, np.float32) * 2.0**30).astype(np.uint32)
    if math.prod(shape[1:]) > 1:
        return random.stored(key, shape) >> 2 < threshold
    return lax.optimization_barrier(random.bits(key, shape) >> 2 < threshold)


def fraction(words: Array) -> Array:
    """The top 23 bits of each word as a `float32` strictly between 0 and 1."""
    return ((words >> 9).astype(np.int32).astype(np.float32) + 0.5) * 2.0**-23


def distinct(key: ArrayLike, rows: int, k: int, n: int) -> Array:
    """`(k, rows)` integers whose columns are uniform subsets of `0..n-1` (Floyd's algorithm)."""
    tops = jnp.arange(n - k, n, dtype=np.int32)

    def add(chosen: Array, step: tuple[Array, Array]) -> tuple[Array, None]:
        top, draw = step
        return chosen.at[top - (n - k)].set(jnp.where((chosen == draw).any(0), top, draw)), None

    draws = below(key, (k, rows), tops[:, None] + 1)
    return lax.scan(add, jnp.full_like(draws, -1), (tops, draws), unroll=4)[0] if k else draws


def fork(key: Array, n: int = 2) -> list[Array]:
    """`n` keys for independent draws, for a product and a sum each.

    Threefry's streams are independent under any two different keys, so these need only differ,
    also from those of nested forks. They are not random themselves: to step from one generation
    to the next, use `random.split`.
    """
    offsets = np.arange(1, n + 1, dtype=np.uint32)[:, None] * _FORK_STEPS
    return [key * _FORK_FACTORS + offset for offset in offsets]
