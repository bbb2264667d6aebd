"""The non-dominated sort.

In lexicographic order a point can be dominated only by earlier ones, and its rank is the length of
the longest chain that leads to it. Each form gets the sorted points without their first
coordinate, and a *step* for each: 1, or 0 if the next point is the same. A point's rank is then the
greatest `rank + step` among the earlier points that are nowhere larger.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels.lexsort import lexsort, radix
from evojax_kernels.native import forms, gather, invert, loop, read, write
from evojax_kernels.sorting import inverse

# Up to this many points, pushing each rank to all later points beats building bit tables.
_PUSH_LIMIT = 2048
_BLOCK = 512
_WIDE_BLOCK = 2048


@jax.jit
def sort(keys: Array) -> tuple[Array, Array]:
    """The front of each row of integer `keys` `(n, M)`, and whether an earlier row equals it."""
    order = lexsort(keys.T)
    columns = gather(keys, order).T
    same = (columns[:, 1:] == columns[:, :-1]).all(0)
    steps = jnp.append(~same, True).astype(np.int32)
    rest = columns[1:] if len(columns) > 1 else columns
    ranks = forms(rest, steps, cpu=sequential, wide=wide)
    both = gather(2 * ranks + jnp.append(False, same), inverse(order))
    return both >> 1, (both & 1).astype(bool)


def wide(columns: Array, steps: Array, block: int = _WIDE_BLOCK) -> Array:
    """Settle a block of points by relaxing all its pairs at once, then push its ranks onward."""
    n = len(steps)
    block = min(block, n)
    columns, steps = _padded(columns, block), _padded(steps, block)
    places = jnp.arange(len(steps), dtype=np.int32)

    def by_block(b: Array, ranks: Array) -> Array:
        own_columns, own_steps, own_places, own = (
            lax.dynamic_slice_in_dim(a, b * block, block, -1)
            for a in (columns, steps, places, ranks)
        )

        def pushed(own: Array, columns: Array, places: Array, ranks: Array) -> Array:
            covers = own_places < places[:, None]
            for mine, theirs in zip(own_columns, columns, strict=True):
                covers &= mine <= theirs[:, None]
            return jnp.maximum(ranks, jnp.where(covers, own + own_steps, 0).max(1))

        own, _ = lax.while_loop(
            lambda pair: (pair[0] != pair[1]).any(),
            lambda pair: (pushed(pair[0], own_columns, own_places, pair[0]), pair[0]),
            (own, own - 1),
        )
        return own if block == n else pushed(own, columns, places, ranks)

    return loop(0, len(steps) // block, by_block, jnp.zeros_like(steps))[:n]


def sequential(columns: Array, steps: Array) -> Array:
    """The CPU form."""
    if len(columns) == 1:
        return _by_search(columns[0], steps)
    if len(steps) <= _PUSH_LIMIT:
        return _by_pushing(columns, steps, jnp.zeros_like(steps))
    return _by_bit_tables(columns, steps)


def _by_search(values: Array, steps: Array) -> Array:
    """Two objectives: bisect the fronts, whose least second values rise from front to front."""
    n = len(values)

    # One array holds each front's least value and then the ranks, so that it is updated in place.
    def place(i: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        table, fronts, repeats = carry
        value = read(values, i)

        def halve(span: tuple[Array, Array]) -> tuple[Array, Array]:
            low, size = span
            half = size >> 1
            return jnp.where(read(table, low + half - 1) <= value, low + half, low), size - half

        rank = lax.while_loop(lambda span: span[1] > 1, halve, (np.int32(0), fronts + 1))[0]  # type: ignore[arg-type]
        rank -= repeats  # type: ignore[assignment]
        table = write(write(table, rank, value), n + i, rank)
        return table, jnp.maximum(fronts, rank + 1), 1 - read(steps, i)

    start = jnp.zeros(2 * n, values.dtype), np.int32(0), np.int32(0)
    return loop(0, n, place, start)[0][n:].astype(np.int32)


def _by_pushing(columns: Array, steps: Array, ranks: Array) -> Array:
    """Each point in turn raises the ranks of the later points that it covers."""
    places = jnp.arange(len(steps), dtype=columns.dtype)

    def push(i: Array, ranks: Array) -> Array:
        covers = places > i.astype(places.dtype)
        for column in columns:
            covers &= column >= read(column, i)
        return jnp.maximum(ranks, jnp.where(covers, read(ranks, i) + read(steps, i), 0))

    return loop(0, len(steps), push, ranks)


def _by_bit_tables(columns: Array, steps: Array, block: int = _BLOCK) -> Array:
    """Settle a block of points, then push its ranks onward, 32 comparisons to a word.

    A block's points get one bit each, highest rank first. For each objective a table holds the
    bits of its `k` least points. The AND of one row from each table marks those that cover a
    later point, and the first bit that is set has the highest rank among them.
    """
    n, m = len(steps), len(columns)
    columns, steps = _padded(columns, block), _padded(steps, block)
    positions = lax.map(lambda column: invert(radix(column[None])), columns)
    words = jnp.arange(block // 32, dtype=np.int32)

    def by_block(b: Array, ranks: Array) -> Array:
        own_positions, own_steps, own = (
            lax.dynamic_slice_in_dim(a, b * block, block, -1) for a in (positions, steps, ranks)
        )
        tallies = lax.map(lambda row: _tally(row, len(steps)), own_positions)
        local = lax.map(lambda pair: _below(*pair), (tallies, own_positions))
        own = _by_pushing(local.astype(np.int16), own_steps, own)
        order = radix(-(own + own_steps)[None])
        gifts = jnp.append(gather(own + own_steps, order), np.int32(0))
        tables = lax.map(lambda row: _bit_table(invert(gather(row, order)), words), local)

        def by_target(t: Array, ranks: Array) -> Array:
            theirs, current = (
                lax.dynamic_slice_in_dim(a, t * block, block, -1) for a in (positions, ranks)
            )
            rows = lax.map(lambda pair: _below(*pair), (tallies, theirs))

            def find(i: Array, found: Array) -> Array:
                covers = read(tables[0], read(rows[0], i))
                for k in range(1, m):
                    covers &= read(tables[k], read(rows[k], i))
                first = jnp.where(covers != 0, 32 * words + lax.clz(covers), block).min()
                return write(found, i, read(gifts, first))

            found = jnp.maximum(current, loop(0, block, find, current))
            return lax.dynamic_update_slice_in_dim(ranks, found, t * block, 0)

        ranks = lax.dynamic_update_slice_in_dim(ranks, own, b * block, 0)
        return loop(b + 1, len(steps) // block, by_target, ranks)

    return loop(0, len(steps) // block, by_block, jnp.zeros_like(steps))[:n]


def _tally(positions: Array, size: int) -> Array:
    """For each 16 positions a word: which are among `positions`, above how many earlier ones."""

    def mark(i: Array, tally: Array) -> Array:
        position = read(positions, i)
        return write(tally, position >> 4, read(tally, position >> 4) | (1 << (position & 15)))

    def add_up(j: Array, tally: Array) -> Array:
        last = read(tally, j - 1)
        total = (last >> 16) + lax.population_count(last & 0xFFFF)
        return write(tally, j, read(tally, j) | (total << 16))

    tally = loop(0, len(positions), mark, jnp.zeros(size // 16, np.int32))
    return loop(1, len(tally), add_up, tally)


def _below(tally: Array, positions: Array) -> Array:
    """How many of the tallied positions lie below each of `positions`."""
    word = gather(tally, positions >> 4)
    return (word >> 16) + lax.population_count(word & ((1 << (positions & 15)) - 1))


def _bit_table(bits: Array, words: Array) -> Array:
    """Row `k` has the first `k` of `bits` set, counted from the top of the first word."""

    def add(k: Array, table: Array) -> Array:
        bit = read(bits, k)
        one = jnp.where(words == bit >> 5, 1 << (31 - (bit & 31)), 0)
        return write(table, k + 1, read(table, k) | one)

    return loop(0, len(bits), add, jnp.zeros((len(bits) + 1, len(words)), np.int32))


def _padded(array: Array, block: int) -> Array:
    """Fill the last block. Points at the end reach no others, whatever their values."""
    return jnp.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, -array.shape[-1] % block)])
