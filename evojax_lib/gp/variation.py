"""Crossover and mutation of trees.

Each acts on one tree of a program, chosen uniformly. A child that would pass the limit of size or
depth is a copy of its parent.
"""

import functools
import math
from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import integers, random, sorting
from evojax_kernels.programs import draws
from evojax_kernels.programs.forms import total
from evojax_lib.core.arrays import joined, select, take
from evojax_lib.core.checks import to_float
from evojax_lib.core.space import Space
from evojax_lib.core.struct import setting, static
from evojax_lib.gp.initialisers import Grow, Initialiser, pick_place
from evojax_lib.gp.pieces import biased_node, inner_node, splice, subtree, trees_of, with_rows
from evojax_lib.gp.program import Program
from evojax_lib.gp.symbols import Constant, listed
from evojax_lib.gp.trees import Rows, Trees, checked_initialiser
from evojax_lib.operators import Crossover, WholeMutation, register_defaults


class SubtreeCrossover(Crossover):
    """Koza's crossover: a subtree of the first parent gives way to one of the second.

    Pairs that are not crossed are reproduced.

    Attributes:
        functions: The probability that a subtree starts at a function rather than a terminal.
    """

    functions: float = setting(0.9, low=0, high=1)

    def handles(self, space: Space) -> bool:
        return isinstance(space, Trees)

    def combine(self, key: Array, space: Trees, first: Program, second: Program) -> Program:
        words = draws.words(key, (5, len(first)))
        kinds = _kinds(words[0], first)
        host, donor = trees_of(first, kinds), trees_of(second, kinds)
        # The draws follow the trees and not their roles, so swapped parents give the sibling.
        swapped = _checksum(host) > _checksum(donor)
        place, source = (
            biased_node(jnp.where(own, words[1:3], words[3:]), space, rows, self.functions)
            for rows, own in ((host, swapped), (donor, ~swapped))
        )
        return with_rows(first, kinds, splice(space, host, place, donor, source))


class TreeMutation(WholeMutation):
    """A mutation of one tree of a program. A subclass writes `edit`."""

    def handles(self, space: Space) -> bool:
        return isinstance(space, Trees)

    def edit(self, key: Array, space: Trees, rows: Rows, kinds: Array) -> Rows:
        """A valid mutant of each tree; `kinds` are the trees' places in their programs."""
        raise NotImplementedError

    def change(self, key: Array, space: Trees, genomes: Program) -> Program:
        kind_key, key = random.split(key)
        kinds = _kinds(random.bits(kind_key, (len(genomes),)), genomes)
        return with_rows(genomes, kinds, self.edit(key, space, trees_of(genomes, kinds), kinds))


class SubtreeMutation(TreeMutation):
    """A subtree gives way to a random one.

    Attributes:
        init: Draws the new subtree.
        functions: The probability that the old one starts at a function.
    """

    init: Initialiser = static(Grow(1, 4))
    functions: float = setting(0.5, low=0, high=1)

    def checked(self) -> Self:
        checked_initialiser(f"{type(self).__name__}: init", self.init)
        return super().checked()

    def edit(self, key: Array, space: Trees, rows: Rows, kinds: Array) -> Rows:
        fresh_key, node_key = random.split(key)
        fresh = space.random_rows(fresh_key, kinds, self.init)
        place = biased_node(draws.words(node_key, (2, len(kinds))), space, rows, self.functions)
        return splice(space, rows, place, fresh, jnp.zeros_like(place))


class HoistMutation(TreeMutation):
    """A subtree gives way to a smaller one from within it, so the tree shrinks."""

    def edit(self, key: Array, space: Trees, rows: Rows, kinds: Array) -> Rows:
        words = draws.words(key, (3, len(kinds)))
        place = biased_node(words, space, rows, 1)
        return splice(space, rows, place, rows, inner_node(words[2], subtree(rows, place)))


class PointMutation(TreeMutation):
    """One node is drawn again among the symbols of its arity."""

    def edit(self, key: Array, space: Trees, rows: Rows, kinds: Array) -> Rows:
        words = draws.words(key, (3, len(kinds)))
        place = pick_place(words[2], rows.depths > 0)[:, None]
        arity = space.look_up("arity", sorting.pick(rows.ops, place))
        new = space.random_symbols(words[..., None], kinds[:, None], arity)
        ops, values = select(rows.places == place, new, rows[:2])
        return Rows(ops, values, rows.depths)


class ConstantMutation(TreeMutation):
    """One constant changes: a real one by a normal step, and an integer by a fresh draw.

    Attributes:
        sigma: The step's deviation, relative to the larger of the value and its range's width.
    """

    sigma: float = setting(0.1, positive=True)

    def edit(self, key: Array, space: Trees, rows: Rows, kinds: Array) -> Rows:
        words = draws.words(key, (2, len(kinds)))
        constant = jnp.isin(rows.ops, np.flatnonzero(space.grammar.marks(Constant)))
        constant &= rows.depths > 0
        place = pick_place(words[0], constant)[:, None]
        op, old = sorting.pick(rows.ops, place), sorting.pick(rows.values, place)
        size = jnp.maximum(abs(old), space.look_up("high", op) - space.look_up("low", op))
        new = old + self.sigma * size * random.normal_quantile(words[1, :, None])
        fresh = space.random_values(words[1, :, None], op)
        new = jnp.where(space.look_up("integer", op) > 0, fresh, new)
        changed = constant & (rows.places == place) & jnp.isfinite(new)
        return rows._replace(values=jnp.where(changed, new, rows.values))


class MixedMutation(TreeMutation):
    """For each program, one of several tree mutations. Their own rates are not used.

    Attributes:
        mutations: By default subtree, hoist, point and constant mutation.
        shares: How often each is chosen, relative to the others; by default equally often.
    """

    mutations: tuple[TreeMutation, ...] = (
        SubtreeMutation(),
        HoistMutation(),
        PointMutation(),
        ConstantMutation(),
    )
    shares: tuple[float, ...] | None = static(None)

    def checked(self) -> Self:
        mutations = listed("MixedMutation: mutations", self.mutations)
        if not mutations or not all(isinstance(own, TreeMutation) for own in mutations):
            raise TypeError(f"MixedMutation: mutations must be tree mutations, not {mutations!r}.")
        given = [1] * len(mutations) if self.shares is None else self.shares
        shares = to_float("MixedMutation: shares", given, np.float64)
        if shares.shape != (len(mutations),) or not ((shares > 0) & (shares < np.inf)).all():
            raise ValueError(
                f"MixedMutation: shares must be {len(mutations)} numbers above 0, not {given!r}."
            )
        mutations = tuple(own.checked() for own in mutations)
        return super().checked().replace(mutations=mutations, shares=tuple(shares.tolist()))

    def edit(self, key: Array, space: Trees, rows: Rows, kinds: Array) -> Rows:
        # Systematic sampling around a ring of the rows: each mutation works on its share only.
        words, *own_keys = draws.words(key, (1 + len(self.mutations), 2))
        n, shares = len(kinds), np.array(self.shares or [1] * len(self.mutations))
        spans = n * shares / shares.sum()
        turn, offset = integers.scale(words[0], n), integers.fraction(words[1])
        ring = (jnp.arange(n, dtype=np.int32) - turn) % n
        parts, source = [], jnp.zeros(n, np.int32)  # type: ignore[var-annotated]
        for own_key, mutation, span, start in zip(
            own_keys, self.mutations, spans, np.cumsum(spans) - spans, strict=True
        ):
            first, room = jnp.floor(float(start) + offset).astype(np.int32), math.ceil(span)
            own = (turn + first + jnp.arange(room, dtype=np.int32)) % n
            here = (ring >= first) & (ring < first + room)
            source = jnp.where(here, sum(len(part.ops) for part in parts) + ring - first, source)  # type: ignore[misc]
            parts.append(mutation.edit(own_key, space, take(rows, own), kinds[own]))
        return take(functools.reduce(joined, parts), source)


def _checksum(rows: Rows) -> Array:
    factors = (rows.places.astype(np.uint32) * np.uint32(0x9E3779B1)) ** 2 | 1
    return total((rows.ops + 1).astype(np.uint32) * factors)


def _kinds(words: Array, programs: Program) -> Array:
    trees = programs.ops.shape[1]
    return integers.scale(words, trees) if trees > 1 else jnp.zeros(len(words), np.int32)


register_defaults(Trees, SubtreeCrossover(), MixedMutation())
