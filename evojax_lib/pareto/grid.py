"""The adaptive grid of Knowles and Corne (2000): equal cells over the range of a set of points."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import random, sorting
from evojax_kernels.pairs import by_rows
from evojax_lib.core.checks import to_int
from evojax_lib.pareto.points import as_points, extent, rescaled

MAX_DIVISIONS = 2**20


def grid_cells(fs: Any, divisions: int | None = None) -> Array:
    """The cell `(n, M)` of each point, when each objective's range is cut into equal parts.

    Cells count from 0. Minus infinity gets -1; infinity and NaN get `divisions`.

    Args:
        fs: Objective values `(n, M)`.
        divisions: By default 32 for two objectives, and fewer for more, so that a front still
            crosses a few dozen cells.
    """
    fs, divisions = as_points("fs", fs), checked_divisions(divisions)
    return cells_of(fs, fs, None, divisions) if len(fs) else jnp.zeros(fs.shape, np.int32)


def grid_density(fs: Any, divisions: int | None = None) -> Array:
    """For each point, how many lie in its cell of `grid_cells`, itself included."""
    cells = grid_cells(fs, divisions)
    return density(cells, jnp.ones(len(cells), bool)) if len(cells) else cells[:, 0]


def checked_divisions(divisions: Any) -> int | None:
    """A user's number of divisions, or None."""
    return None if divisions is None else to_int("divisions", divisions, 1, MAX_DIVISIONS)


@functools.partial(jax.jit, static_argnums=3)
def cells_of(fs: Array, members: Array, alive: Array | None, divisions: int | None) -> Array:
    """The cells of `fs` in the grid over the living `members`; -1 or `divisions` outside it."""
    divisions = divisions or max(round(32 ** (1 / max(fs.shape[1] - 1, 1))), 2)
    low, high = extent(members, alive)
    inside = jnp.clip(jnp.floor(rescaled(fs, low, high) * divisions), 0, divisions - 1)
    return jnp.where(fs < low, -1, jnp.where(fs <= high, inside, divisions)).astype(np.int32)


def occupancy(cell: Array, cells: Array, counted: Array) -> Array:
    """How many of the rows `counted` of `cells` equal `cell`."""
    for own, column in zip(cell, cells.T, strict=True):
        counted &= column == own
    return counted.sum(dtype=np.int32)


@jax.jit
def density(cells: Array, alive: Array) -> Array:
    """For each row, how many living rows share its cell."""
    return by_rows(lambda cell: occupancy(cell, cells, alive), cells, len(cells))


def by_density(key: Array, cells: Array, alive: Array, newcomers: int) -> Array:
    """The rows, in reverse of the order in which a member of a densest cell is dropped each time.

    The member is random, but one of the first `newcomers` rows if it can be. A row's turn follows
    from how many in its cell will outlast it, so no loop is needed. Dead rows come last.
    """
    n, bits = len(cells), len(cells).bit_length()
    rows = jnp.arange(n, dtype=np.uint32)
    luck = (rows < newcomers).astype(np.uint32) << 31 | random.bits(key, (n,)) >> 1 + bits << bits
    # Without the barrier, XLA draws the luck again for every pair.
    luck = lax.optimization_barrier(luck | rows)
    depth = by_rows(lambda own: occupancy(own[0], cells, alive & (luck < own[1])), (cells, luck), n)
    turns = jnp.where(alive, depth, n) << 10 | (luck >> 22).astype(np.int32)
    return sorting.argsort(turns)
