"""Counting patterns in a sample of bit strings, 32 strings to a word.

A sample is held as *columns* `(variables, words)`: each variable's values, packed as in
`bitstrings`. A variable's *parents* are a row of indices, filled up with -1. In a *pattern* of
their values, the parent in slot `j` is bit `j`, and an empty slot is 0.
"""

import functools

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import bitstrings, native, pairs


def to_columns(xs: Array) -> Array:
    """The columns of booleans `(n, variables)`."""
    blocks = jnp.pad(xs, ((0, -len(xs) % 32), (0, 0))).reshape(-1, 32, xs.shape[1])
    # Packed before they are transposed, the bits are read in the order in which they lie.
    words = (blocks[:, place].astype(np.uint32) << place for place in range(32))
    return lax.optimization_barrier(functools.reduce(jnp.bitwise_or, words)).T


def pair_counts(columns: Array) -> Array:
    """For each two variables, in how many strings both are 1."""
    return split_counts(columns[:, None], columns)[1]


def having(columns: Array, n: int, parents: Array, pattern: Array) -> Array:
    """Which of the `n` strings show one pattern."""
    rows = bitstrings.prefix(n, n)
    for slot in range(len(parents)):
        column = jnp.where(parents[slot] < 0, 0, native.read(columns, parents[slot]))
        rows &= jnp.where(pattern >> slot & 1 == 1, column, ~column)
    return rows


def split_counts(rows: Array, by: Array) -> tuple[Array, Array]:
    """Of the strings marked in `rows`, how many have a 0 in the column `by`, and how many a 1."""
    marked = tuple(lax.population_count(rows & side).astype(np.int32) for side in (~by, by))
    zero = np.int32(0)
    # One reduction of two operands stays fused with the counting, where two sums do not.
    return lax.reduce(
        marked, (zero, zero), lambda a, b: (a[0] + b[0], a[1] + b[1]), [marked[0].ndim - 1]
    )


def family_counts(columns: Array, n: int, child: Array, parents: Array) -> tuple[Array, Array]:
    """For each pattern of its parents, how often a variable is 0 and how often 1."""
    patterns = jnp.arange(2 ** len(parents), dtype=np.int32)[:, None]
    return split_counts(having(columns, n, parents, patterns), native.read(columns, child))


def network_counts(columns: Array, n: int, parents: Array) -> tuple[Array, Array]:
    """`family_counts` of every variable."""
    families = jnp.arange(len(parents), dtype=np.int32), parents
    width = columns.shape[1] << parents.shape[1]
    return pairs.by_rows(lambda family: family_counts(columns, n, *family), families, width)
