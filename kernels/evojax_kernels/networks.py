"""Bayesian networks on bits: greedy search for their edges.

`tallies` describes columns, parents and patterns.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import bitstrings, native, sorting, tallies
from evojax_kernels.native import gather, read, write


class Score(NamedTuple):
    """A score that sums `part[m0] + part[m1] - whole[m0 + m1] - cost` over all variables and all
    patterns of their parents, where the variable is 0 in `m0` strings and 1 in `m1`.

    Both tables have an entry for each count from 0 to the number of strings, and start with 0.
    """

    part: Array
    whole: Array
    cost: Array

    def term(self, zeros: Array, ones: Array) -> Array:
        return gather(self.part, zeros) + gather(self.part, ones) - gather(self.whole, zeros + ones)


class _Climb(NamedTuple):
    """A search in progress.

    Attributes:
        ancestors: A column for each variable: the packed set of itself and its ancestors.
        gains: For each child and each other variable, the gain of adding or deleting that edge.
        bounds: For each child, no allowed move gains more; infinite if its gains are out of date.
        child: The one of the greatest bound.
        moves: How many more may be made.
    """

    parents: Array
    ancestors: Array
    gains: Array
    bounds: Array
    child: Array
    moves: Array


def search(columns: Array, score: Score, parents: Array, deleting: bool) -> Array:
    """From `parents`, keep making the change of one edge that gains most, until none gains."""
    return native.forms(
        columns,
        score,
        parents,
        cpu=functools.partial(climb, deleting=deleting, total=tallies.in_turn),
        wide=functools.partial(climb, deleting=deleting, total=tallies.at_once),
    )


def climb(columns: Array, score: Score, parents: Array, deleting: bool, total: Any) -> Array:
    """`search`, with `total` one of `tallies.in_turn` and `tallies.at_once`.

    A move changes the gains of its own child only. It may also forbid other moves, which is
    noticed when their child's bound comes to the top. So a step never scans all pairs.
    """
    size, limit = parents.shape
    variables, slots = jnp.arange(size, dtype=np.int32), jnp.arange(limit, dtype=np.int32)
    # A smaller gain is rounding error, and could be had again by undoing the move.
    least = len(score.part) * np.finfo(score.part.dtype).eps
    overlaps = functools.partial(tallies.overlaps, total, tallies.striped(columns))

    def step(at: _Climb) -> _Climb:
        child = at.child
        own, bound = read(at.parents, child), read(at.bounds, child)
        used, stale = (own >= 0).sum(dtype=np.int32), bound == jnp.inf
        patterns = jnp.where(stale & (used < limit), 1 << used, 0)
        gains = total(
            functools.partial(_splitting, overlaps, columns, score, child, own[:-1]),
            patterns,
            2 ** (limit - 1),
            jnp.zeros_like(at.bounds),
        )
        gains = jnp.where(used < limit, gains, -jnp.inf)
        leaving = _merging(columns, score, child, own) if deleting else [-jnp.inf] * limit
        for slot in range(limit):
            gains = jnp.where(variables == own[slot], leaving[slot], gains)
        gains = jnp.where(stale, gains, read(at.gains, child))

        below = read(at.ancestors, child >> 5) >> (child & 31).astype(np.uint32) & 1 == 1
        allowed = jnp.where(below, -jnp.inf, gains)
        other = lax.argmax(allowed, 0, np.int32)
        gain = read(allowed, other)
        moving = gain >= bound
        removes = moving & (own == other).any()
        adds = moving & ~removes
        own = jnp.where(adds & (slots == used), other, own)
        if deleting:
            closed = jnp.where(own == other, read(own, used - 1), own)
            own = jnp.where(removes, jnp.where(slots == used - 1, -1, closed), own)
        inherited = jnp.where(adds & below, read(at.ancestors, other, 1)[:, None], 0)
        at = _Climb(
            write(at.parents, child, own),
            at.ancestors | inherited,
            write(at.gains, child, gains),
            write(at.bounds, child, jnp.where(moving, jnp.inf, gain)),
            child,
            at.moves - moving,
        )
        at = lax.cond(removes, _reopened, lambda at: at, at) if deleting else at
        return at._replace(child=lax.argmax(at.bounds, 0, np.int32))

    unknown = jnp.full(size, jnp.inf, score.part.dtype)
    gains = jnp.zeros((size, size), unknown.dtype)
    first, moves = jnp.int32(0), jnp.int32(8 * size * limit)
    start = _Climb(parents, _ancestors(parents), gains, unknown, first, moves)
    return lax.while_loop(
        lambda at: (read(at.bounds, at.child) > least) & (at.moves > 0), step, start
    ).parents


def _splitting(
    overlaps: Any, columns: Array, score: Score, child: Array, own: Array, pattern: Array
) -> Array:
    """For each variable, the gain of splitting one pattern of a child's parents by it."""
    rows = tallies.having(columns, len(score.part) - 1, own, pattern)
    column = read(columns, child)
    zeros, ones = tallies.split_counts(rows, column)
    set_zeros, set_ones = (overlaps(rows & side)[: len(columns)] for side in (~column, column))
    apart = score.term(set_zeros, set_ones) + score.term(zeros - set_zeros, ones - set_ones)
    return apart - score.term(zeros, ones) - score.cost


def _merging(columns: Array, score: Score, child: Array, own: Array) -> Array:
    """For each slot of a child's parents, the gain of deleting that parent."""
    zeros, ones = tallies.family_counts(columns, len(score.part) - 1, child, own)
    twins = (
        np.arange(len(zeros), dtype=np.int32) ^ 1 << np.arange(len(own), dtype=np.int32)[:, None]
    )
    merged = score.term(zeros + gather(zeros, twins), ones + gather(ones, twins))
    saved = score.cost * (1 << (own >= 0).sum(dtype=np.int32)) / 2
    return (merged / 2 - score.term(zeros, ones)).sum(1) + saved


def _reopened(at: _Climb) -> _Climb:
    """After a deletion, which may allow moves that would have closed a cycle."""
    ancestors = _ancestors(at.parents)
    below = bitstrings.unpack(ancestors.T, len(at.parents)).T
    best = jnp.where(below, -jnp.inf, at.gains).max(1)
    return at._replace(ancestors=ancestors, bounds=jnp.maximum(at.bounds, best))


def _settled(fn: Callable[[Array], Array], start: Array) -> Array:
    """Apply `fn` until it changes nothing."""

    def again(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        new = fn(carry[0])
        return new, (new != carry[0]).any()

    return lax.while_loop(lambda carry: carry[1], again, (start, jnp.ones((), bool)))[0]


def _ancestors(parents: Array) -> Array:
    variables = jnp.arange(len(parents), dtype=np.int32)
    sources = jnp.where(parents < 0, variables[:, None], parents).T

    def inherit(sets: Array) -> Array:
        return functools.reduce(jnp.bitwise_or, [gather(sets, row) for row in sources], sets)

    return _settled(inherit, bitstrings.single(variables, bitstrings.words_for(len(parents)))).T


def ancestral_order(parents: Array) -> Array:
    """The variables, each after its parents: by the longest path that leads to them."""
    size, limit = parents.shape

    def deepen(depth: Array) -> Array:
        above = jnp.where(parents < 0, 0, gather(depth, jnp.maximum(parents, 0)) + 1)
        return jnp.minimum(above.max(1), size)

    def double(_: Array, paths: tuple[Array, Array]) -> tuple[Array, Array]:
        depth, top = paths
        return depth + gather(depth, top), gather(top, top)

    if limit == 1:
        # A chain is as deep as it is long, but each trip doubles the path that has been followed.
        rooted = parents[:, 0] < 0
        start = (~rooted).astype(np.int32), jnp.where(rooted, native.places(size), parents[:, 0])
        depth = native.loop(0, size.bit_length(), double, start)[0]
    else:
        depth = _settled(deepen, jnp.zeros(size, np.int32))
    return sorting.argsort(depth)
