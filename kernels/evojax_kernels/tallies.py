"""Counting patterns in a sample of bit strings, 32 strings to a word.

A sample is held as *columns* `(variables, words)`: each variable's values, packed as in
`bitstrings`. A variable's *parents* are a row of indices, filled up with -1. In a *pattern* of
their values, the parent in slot `j` is bit `j`, and an empty slot is 0.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import bitstrings, native, pairs

# The most words of a column that one loop trip counts.
_STRIPE = 8


def to_columns(xs: Array) -> Array:
    """The columns of booleans `(n, variables)`."""
    blocks = jnp.pad(xs, ((0, -len(xs) % 32), (0, 0))).reshape(-1, 32, xs.shape[1])
    # Packed before they are transposed, the bits are read in the order in which they lie.
    words = (blocks[:, place].astype(np.uint32) << place for place in range(32))
    return lax.optimization_barrier(functools.reduce(jnp.bitwise_or, words)).T


def in_turn(fn: Callable[[Array], Array], count: Any, most: int, zeros: Array) -> Array:
    """The sum of `fn(i)` for `i` below `count`, which is at most `most`: the CPU form."""
    return native.loop(0, count, lambda i, total: total + fn(i), zeros)


def at_once(fn: Callable[[Array], Array], count: Any, most: int, zeros: Array) -> Array:
    """The accelerator form of `in_turn`."""
    terms = native.places(most)
    return jnp.where(terms[:, None] < count, jax.vmap(fn)(terms), zeros).sum(0, zeros.dtype)


def striped(columns: Array) -> Array:
    """`(stripes, words, variables)`: the variables last, and filled up to whole CPU vectors."""
    size, words = columns.shape
    stripes = -(-words // _STRIPE)
    padded = jnp.pad(columns, ((0, -size % 8), (0, -words % stripes)))
    return lax.optimization_barrier(padded.T.reshape(stripes, -1, len(padded)))


def overlaps(total: Any, stripes: Array, rows: Array) -> Array:
    """For each variable of `stripes`, how many of the strings marked in `rows` have a 1."""
    count, words, size = stripes.shape
    rows = lax.optimization_barrier(jnp.pad(rows, (0, count * words - len(rows))))

    def one(i: Array) -> Any:
        marks, stripe = native.read(rows.reshape(count, words), i), native.read(stripes, i)
        return sum(lax.population_count(marks[k] & stripe[k]) for k in range(words))

    counts = total(one, count, count, jnp.zeros(size, np.uint32))
    return lax.optimization_barrier(counts).astype(np.int32)


def pair_counts(columns: Array) -> Array:
    """For each two variables, in how many strings both are 1."""

    def by_row(columns: Array) -> Array:
        row = functools.partial(overlaps, in_turn, striped(columns))
        return lax.map(row, columns)[:, : len(columns)]

    return native.forms(columns, cpu=by_row, wide=lambda own: split_counts(own[:, None], own)[1])


def having(columns: Array, n: int, parents: Array, pattern: Array) -> Array:
    """Which of the `n` strings show one pattern."""
    rows = bitstrings.prefix(n, n)
    for slot in range(len(parents)):
        column = jnp.where(parents[slot] < 0, 0, native.read(columns, parents[slot]))
        rows &= jnp.where(pattern >> slot & 1 == 1, column, ~column)
    return rows


def split_counts(rows: Array, by: Array) -> tuple[Array, Array]:
    """Of the strings marked in `rows`, how many have a 0 in the column `by`, and how many a 1."""
    zeros, ones = native.counts(*(lax.population_count(rows & side) for side in (~by, by)))
    return zeros, ones


def family_counts(columns: Array, n: int, child: Array, parents: Array) -> tuple[Array, Array]:
    """For each pattern of its parents, how often a variable is 0 and how often 1."""
    patterns = jnp.arange(2 ** len(parents), dtype=np.int32)[:, None]
    return split_counts(having(columns, n, parents, patterns), native.read(columns, child))


def network_counts(columns: Array, n: int, parents: Array) -> tuple[Array, Array]:
    """`family_counts` of every variable."""
    families = jnp.arange(len(parents), dtype=np.int32), parents
    width = columns.shape[1] << parents.shape[1]
    return pairs.by_rows(lambda family: family_counts(columns, n, *family), families, width)
