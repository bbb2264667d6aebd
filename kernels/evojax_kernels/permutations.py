"""Recombining two permutations of `0..n-1` along the last axis.

A segment runs from `start` up to `stop`, which broadcast against the permutations.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from evojax_kernels import integers
from evojax_kernels.sorting import inverse, pick


def wrap(places: Array, n: int) -> Array:
    """`places % n`, for places from 0 to `2 n - 1`."""
    return jnp.where(places >= n, places - n, places)


def _running_counts(marks: Array) -> Array:
    """`cumsum` along the last axis, by doubling: XLA's own is several times slower on a CPU."""
    counts = lax.optimization_barrier(marks.astype(np.int32))
    for step in (2**k for k in range((marks.shape[-1] - 1).bit_length())):
        earlier = jnp.pad(counts[..., :-step], [(0, 0)] * (marks.ndim - 1) + [(step, 0)])
        counts = lax.optimization_barrier(counts + earlier)
    return counts


def fill(first: Array, second: Array, start: ArrayLike, stop: ArrayLike) -> Array:
    """`first` in the segment; from its end on, wrapping round, the rest in `second`'s order."""
    home = pick(inverse(first), second)
    moves = (home < start) | (home >= stop)
    after = wrap(_running_counts(moves) + stop - 1, first.shape[-1])
    places = jnp.where(moves, after, home)
    return jnp.put_along_axis(first, places, second, -1, inplace=False, mode="promise_in_bounds")


def partially_mapped(first: Array, second: Array, start: ArrayLike, stop: ArrayLike) -> Array:
    """`first` in the segment; elsewhere `second`, mapped from segment to segment until free."""
    n = first.shape[-1]
    indices, home = jnp.arange(n, dtype=first.dtype), inverse(first)
    step = jnp.where((home >= start) & (home < stop), pick(second, home), indices)
    # Each squaring of the map doubles the length of the chains that it has followed.
    end = lax.fori_loop(0, n.bit_length(), lambda _, step: pick(step, step), step)
    return jnp.where((indices >= start) & (indices < stop), first, pick(end, second))


def alternate_cycles(first: Array, second: Array) -> Array:
    """Each cycle of places from one parent: the first from `first`, then in turn."""
    places = lax.broadcasted_iota(first.dtype, first.shape, first.ndim - 1)

    def double(_: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        lowest, step = carry
        return jnp.minimum(lowest, pick(lowest, step)), pick(step, step)

    start = places, pick(inverse(first), second)
    lowest = lax.fori_loop(0, first.shape[-1].bit_length(), double, start)[0]
    # A place on which the parents agree is not counted: it would upset the turns.
    number = pick(_running_counts((lowest == places) & (first != second)), lowest)
    return jnp.where(number & 1 == 1, first, second)


def join_edges(first: Array, second: Array, words: Array) -> Array:
    """Edge recombination of one pair of closed tours, with a random word for each step."""
    n = len(first)
    table = jnp.stack(
        [jnp.roll(tour, side)[inverse(tour)] for tour in (first, second) for side in (1, -1)], 1
    )
    # An edge that is listed twice counts once.
    earlier = np.tri(4, k=-1, dtype=bool)
    listed = ~((table[:, :, None] == table[:, None, :]) & earlier).any(-1)
    lot_shifts = np.arange(0, 16, 4, dtype=np.uint32)

    # `tour[:done]` is settled and the rest is unvisited; `home` is the inverse of `tour`.
    def extend(done: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        tour, home = carry
        options, word = table[tour[done - 1]], words[done]
        degree = (listed[options] & (home[table[options]] >= done)).sum(1, dtype=np.uint32)
        free = listed[tour[done - 1]] & (home[options] >= done)
        best = jnp.where(free, degree << 4 | word >> lot_shifts & 15, 255).argmin()
        place = jnp.where(free.any(), home[options[best]], done + integers.scale(word, n - done))
        places = jnp.stack([done, place]).astype(tour.dtype)
        elements = tour[places[::-1]]
        return tour.at[places].set(elements), home.at[elements].set(places)

    return lax.fori_loop(1, n, extend, (first, inverse(first)))[0]
