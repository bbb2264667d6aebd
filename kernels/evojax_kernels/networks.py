"""Bayesian networks on bits: greedy search for their edges, and ancestral sampling.

`tallies` describes columns, parents and patterns.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import bitstrings, native, random, sorting, tallies
from evojax_kernels.native import gather, read, write

_DIGITS = 24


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
        moves: How many more may be made.
    """

    parents: Array
    ancestors: Array
    gains: Array
    bounds: Array
    moves: Array


def search(columns: Array, score: Score, parents: Array, deleting: bool) -> Array:
    """From `parents`, keep making the change of one edge that gains most, until none gains."""
    return native.forms(
        columns,
        score,
        parents,
        cpu=functools.partial(climb, deleting=deleting, total=in_turn),
        wide=functools.partial(climb, deleting=deleting, total=at_once),
    )


def in_turn(fn: Callable[[Array], Array], count: Array, most: int, zeros: Array) -> Array:
    """The sum of `fn` over the first `count` of at most `most` patterns: the CPU form."""
    return native.loop(0, count, lambda pattern, total: total + fn(pattern), zeros)


def at_once(fn: Callable[[Array], Array], count: Array, most: int, zeros: Array) -> Array:
    """The accelerator form of `in_turn`."""
    patterns = jnp.arange(most, dtype=np.int32)
    return jnp.where(patterns[:, None] < count, jax.vmap(fn)(patterns), zeros).sum(0)


def climb(columns: Array, score: Score, parents: Array, deleting: bool, total: Any) -> Array:
    """`search`, with `total` one of `in_turn` and `at_once`.

    A move changes the gains of its own child only. It may also forbid other moves, which is
    noticed when their child's bound comes to the top. So a step never scans all pairs.
    """
    size, limit = parents.shape
    variables, slots = jnp.arange(size, dtype=np.int32), jnp.arange(limit, dtype=np.int32)
    # A smaller gain is rounding error, and could be had again by undoing the move.
    least = len(score.part) * np.finfo(score.part.dtype).eps

    def step(at: _Climb) -> _Climb:
        child = lax.argmax(at.bounds, 0, np.int32)
        own, bound = read(at.parents, child), read(at.bounds, child)
        used, stale = (own >= 0).sum(dtype=np.int32), bound == jnp.inf
        patterns = jnp.where(stale & (used < limit), 1 << used, 0)
        gains = total(
            functools.partial(_splitting, columns, score, child, own[:-1]),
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
            at.moves - moving,
        )
        return lax.cond(removes, _reopened, lambda at: at, at) if deleting else at

    unknown = jnp.full(size, jnp.inf, score.part.dtype)
    gains = jnp.zeros((size, size), unknown.dtype)
    start = _Climb(parents, _ancestors(parents), gains, unknown, jnp.int32(8 * size * limit))
    return lax.while_loop(lambda at: (at.bounds > least).any() & (at.moves > 0), step, start)[0]


def _splitting(columns: Array, score: Score, child: Array, own: Array, pattern: Array) -> Array:
    """For each variable, the gain of splitting one pattern of a child's parents by it."""
    rows = tallies.having(columns, len(score.part) - 1, own, pattern)
    column = read(columns, child)
    zeros, ones = tallies.split_counts(rows, column)
    set_zeros, set_ones = tallies.split_counts(rows & columns, column)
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
    size = len(parents)

    def deepen(depth: Array) -> Array:
        above = jnp.where(parents < 0, 0, gather(depth, jnp.maximum(parents, 0)) + 1)
        return jnp.minimum(above.max(1), size)

    return sorting.argsort(_settled(deepen, jnp.zeros(size, np.int32)), size.bit_length())


def sample(key: Array, rows: int, parents: Array, order: Array, tables: Array) -> Array:
    """Packed strings, in which variable `i` is 1 with probability `tables[i, pattern]`."""
    size, limit = parents.shape
    lanes = native.stored_places(-(-rows // 32) * 8).astype(np.uint32)
    levels = jnp.round(tables.astype(np.float32) * 2.0**30).astype(np.int32)

    def visit(i: Array, words: Array) -> Array:
        variable = read(order, i)
        own, pattern = read(parents, variable), jnp.zeros(words.shape[1], np.uint32)
        for slot in range(limit):
            place = own[slot].astype(np.uint32)
            bit = read(words, own[slot] >> 5) >> (place & 31) & (own[slot] >= 0).astype(np.uint32)
            pattern |= bit << slot
        # Each word serves twice, once with its halves exchanged. Both draws are exactly uniform,
        # and one sways the other only where the leading 16 bits tie with the probability.
        pair = lax.optimization_barrier(random.threefry(key, lanes, i.astype(np.uint32)))
        noise = jnp.concatenate([*pair, *(half << 16 | half >> 16 for half in pair)])
        noise, table = lax.optimization_barrier(noise), read(levels, variable)
        if limit == 1:
            level = jnp.where(pattern == 1, table[1], table[0])
        else:
            # Apart, the lookup does not keep the other loops from being vectorised.
            level = lax.optimization_barrier(gather(table, lax.optimization_barrier(pattern)))
        ones = (noise >> 2).astype(np.int32) < level
        placed = ones.astype(np.uint32) << (variable & 31).astype(np.uint32)
        return write(words, variable >> 5, read(words, variable >> 5) | placed)

    blank = jnp.zeros((bitstrings.words_for(size), 4 * len(lanes)), np.uint32)
    return native.loop(0, size, visit, blank)[:, :rows].T


def sample_independent(key: Array, rows: int, probabilities: Array) -> Array:
    """Packed strings, in which each variable is 1 with its probability, rounded to 24 bits.

    A uniform fraction is compared with the probability digit by digit, from the last, for 32
    variables at once. One run of the cipher gives two digits of them all.
    """
    levels = jnp.round(probabilities.astype(np.float32) * 2.0**_DIGITS).astype(np.int32)
    places = jnp.arange(_DIGITS + 1, dtype=np.int32)[:, None]
    digits = bitstrings.pack(levels >> places & 1 == 1)[..., None]
    shape = digits.shape[1], rows
    word, row = (lax.broadcasted_iota(np.uint32, shape, axis) for axis in (0, 1))

    def compare(i: Array, below: Array) -> Array:
        for j, noise in enumerate(random.threefry(key, row, word * _DIGITS + i.astype(np.uint32))):
            below = (below & noise) | (read(digits, 2 * i + j) & (below | noise))
        return below

    return (native.loop(0, _DIGITS // 2, compare, jnp.zeros(shape, np.uint32)) | digits[-1]).T
