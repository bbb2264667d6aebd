"""Random bit strings of given probabilities. `tallies` describes parents and patterns."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import bitstrings, integers, native, random
from evojax_kernels.native import gather, read, write


def independent(key: Array, rows: int, probabilities: Array) -> Array:
    """Packed strings, in which each variable is 1 with its probability.

    A uniform fraction is compared with the probability digit by digit, from the last, for 32
    variables at once. One run of the cipher gives two digits of them all. The digits resolve a
    quarter of one string in `rows`, and the rest is rounded up or down at random, without bias.
    """
    count, (round_key, key) = min(max(rows.bit_length() + 3, 12), 30) // 2 * 2, integers.fork(key)
    lifts = random.bits(round_key, (1, len(probabilities)))[0] >> 2 >> count
    levels = lax.optimization_barrier(_levels(probabilities) + lifts.astype(np.int32))
    places = np.arange(30 - count, 31, dtype=np.int32)[:, None]
    digits = bitstrings.pack(levels >> places & 1 == 1)[..., None]
    shape = digits.shape[1], rows
    word, row = (lax.broadcasted_iota(np.uint32, shape, axis) for axis in (0, 1))

    def compare(i: Array, below: Array) -> Array:
        for j, noise in enumerate(random.threefry(key, row, word * count + i.astype(np.uint32))):
            below = (below & noise) | (read(digits, 2 * i + j) & (below | noise))
        return below

    return (native.loop(0, count // 2, compare, jnp.zeros(shape, np.uint32)) | digits[-1]).T


def ancestral(key: Array, rows: int, parents: Array, order: Array, tables: Array) -> Array:
    """Packed strings, in which variable `i` is 1 with probability `tables[i, pattern]`."""
    size, limit = parents.shape
    levels = _levels(tables)

    def visit(i: Array, words: Array) -> Array:
        variable = read(order, i)
        own, pattern = read(parents, variable), jnp.zeros(words.shape[1], np.uint32)
        for slot in range(limit):
            place = own[slot].astype(np.uint32)
            bit = read(words, own[slot] >> 5) >> (place & 31) & (own[slot] >= 0).astype(np.uint32)
            pattern |= bit << slot
        # Each word serves twice, once with its halves exchanged. Both draws are exactly uniform,
        # and one sways the other only where the leading 16 bits tie with the probability.
        drawn = random.stored(key, (1, words.shape[1] // 2), first=i)[0]
        noise = lax.optimization_barrier(jnp.concatenate([drawn, drawn << 16 | drawn >> 16]))
        table = read(levels, variable)
        if limit == 1:
            level = jnp.where(pattern == 1, table[1], table[0])
        else:
            # Apart, the lookup does not keep the other loops from being vectorised.
            level = lax.optimization_barrier(gather(table, lax.optimization_barrier(pattern)))
        ones = (noise >> 2).astype(np.int32) < level
        placed = ones.astype(np.uint32) << (variable & 31).astype(np.uint32)
        return write(words, variable >> 5, read(words, variable >> 5) | placed)

    blank = jnp.zeros((bitstrings.words_for(size), rows + -rows % 32), np.uint32)
    return native.loop(0, size, visit, blank)[:, :rows].T


def _levels(probabilities: Array) -> Array:
    return jnp.round(probabilities.astype(np.float32) * 2.0**30).astype(np.int32)
