"""Cutting and joining prefix arrays, for a whole population at once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import integers, sorting
from evojax_kernels.programs.forms import across, total
from evojax_lib.core.arrays import select, take
from evojax_lib.gp.initialisers import pick_place
from evojax_lib.gp.program import Program
from evojax_lib.gp.trees import Rows, Trees


class Piece(NamedTuple):
    """For each row, the nodes from `start` up to `end`, with `shift` added to their depths."""

    rows: Rows
    start: Any
    end: Any
    shift: Any = 0


def depth_at(rows: Rows, place: Array) -> Array:
    return sorting.pick(rows.depths, place[:, None])[:, 0].astype(np.int32)


def subtree(rows: Rows, place: Array) -> Piece:
    """Each subtree, shifted to depth 0. It ends at the next node no deeper than its root."""
    depth, places = depth_at(rows, place), rows.places
    after = (places > place[:, None]) & (rows.depths <= depth[:, None])
    return Piece(rows, place, across(jnp.min, jnp.where(after, places, len(places))), -depth)


def biased_node(words: Array, space: Trees, rows: Rows, functions: Any) -> Array:
    """A function with the probability `functions`, else a terminal, by two words for each row."""
    wanted = integers.fraction(words[0]) < functions
    suits = (space.look_up("arity", rows.ops) > 0) == wanted[:, None]
    return pick_place(words[1], (rows.depths > 0) * (1 + suits))


def inner_node(words: Array, tree: Piece) -> Array:
    """A uniform node below the root of each subtree, or the root if there is none."""
    below = tree.end - tree.start - 1
    return tree.start + (below > 0) + integers.scale(words, below)


def splice(space: Trees, host: Rows, place: Array, donor: Rows, source: Array) -> Rows:
    """Each host with the subtree at `place` replaced by the donor's at `source`, if that fits."""
    return replaced(space, subtree(host, place), [subtree(donor, source)])


def replaced(space: Trees, old: Piece, new: Sequence[Piece]) -> Rows:
    """Each tree with the subtree `old` replaced, if that fits, by pieces whose root has depth 0."""
    host, places = old.rows, old.rows.places
    pieces = [
        Piece(host, 0, old.start),
        *(piece._replace(shift=piece.shift - old.shift) for piece in new),
        Piece(host, old.end, total((host.depths > 0).astype(np.int32))),
    ]
    # All sources lie side by side, with the opcode and the depth of a node in one word.
    sources = list({id(piece.rows): piece.rows for piece in pieces}.values())
    widths = np.cumsum([0, *(len(rows.places) for rows in sources)]).tolist()
    bases = dict(zip(map(id, sources), widths, strict=False))
    tables = (
        jnp.hstack([rows.ops.astype(np.int32) << 16 | rows.depths for rows in sources]),
        jnp.hstack([rows.values for rows in sources]),
    )
    size, moves = jnp.zeros_like(old.start), []
    for piece in pieces:
        moves += [size, bases[id(piece.rows)] + piece.start - size, piece.shift + 0 * size]
        size += piece.end - piece.start
    tables, plan = lax.optimization_barrier((tables, jnp.stack([*moves, size])[..., None]))
    offset, shift = plan[1], plan[2]
    for i in range(3, len(moves), 3):
        offset, shift = select(places >= plan[i], (plan[i + 1], plan[i + 2]), (offset, shift))
    used = places < plan[-1]
    words, values = (sorting.pick(table, (places + offset) * used) for table in tables)
    words = lax.optimization_barrier((words + shift) * used)
    ops, depths = (words >> 16).astype(np.int16), words.astype(np.int16)
    fits = (size <= len(places)) & (across(jnp.max, words & 0xFFFF) <= space.max_depth)
    return select(fits, Rows(ops, jnp.where(used, values, 0), depths), host)


def trees_of(programs: Program, kinds: Array) -> Rows:
    """From each program, its tree number `kinds`."""
    index = (slice(None), 0) if programs.ops.shape[1] == 1 else (np.arange(len(kinds)), kinds)
    return Rows(*(leaf[index] for leaf in jax.tree.leaves(programs)))


def with_rows(programs: Program, kinds: Array, rows: Rows) -> Program:
    chosen = kinds[:, None] == np.arange(programs.ops.shape[1])
    return select(chosen, programs.replace(**take(rows, np.s_[:, None])._asdict()), programs)
