"""PAES, and the rule of acceptance that its relatives share."""

from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array

from evojax_kernels import pairs, random
from evojax_kernels.pairs import covers
from evojax_lib.algorithms.moo.base import Pool
from evojax_lib.algorithms.moo.classic.archiving import Archived, Gridded, common_keys
from evojax_lib.core.algorithm import Algorithm, register
from evojax_lib.core.arrays import PyTree, is_traced, select
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.space import Box, Space
from evojax_lib.core.state import Task
from evojax_lib.operators import variation
from evojax_lib.pareto.archive import Archive
from evojax_lib.pareto.grid import occupancy


class Verdict(NamedTuple):
    """For each mutant: whether it becomes current, dominates its parent, or is covered by it."""

    moves: Array
    better: Array
    covered: Array


def judge(current: Fitness, mutants: Fitness, archive: Archive, local: bool = False) -> Verdict:
    """PAES's test of each mutant, against the archive as it was before.

    With `local`, the archive is without the members that cover the current solution, and with it.
    """
    parents, children, elite = common_keys(current, mutants, archive.fitness)
    members = archive.cells(archive.fitness)

    def one(row: tuple[Array, ...]) -> Verdict:
        parent, child, here, there = row
        seen = archive.filled & ~covers(elite.T, parent) if local else archive.filled
        crowds = [occupancy(cell, members, seen) for cell in (here, there)]
        emptier = crowds[1] + (local & (here == there).all()) < crowds[0] + local
        beaten = pairs.dominates(parent, child) | (seen & pairs.dominates(elite.T, child)).any()
        advances = (seen & pairs.dominates(child, elite.T)).any()
        moves = covers(child, parent) | ~beaten & (advances | emptier)
        return Verdict(moves, pairs.dominates(child, parent), covers(parent, child))

    rows = parents, children, archive.cells(current), archive.cells(mutants)
    return pairs.by_rows(one, rows, len(archive))


class Climbing(Gridded):
    """Chains of (1+1) steps that share an archive. A subclass writes `_mutants`."""

    _least_pop_size: ClassVar[int] = 1

    def _default_pop_size(self, task: Task) -> int:
        return 1

    def _mutants(self, key: Array, search: Archived, task: Task) -> PyTree:
        """A mutant of each current solution."""
        raise NotImplementedError

    def _remember(self, key: Array, search: Archived, verdict: Verdict) -> PyTree:
        """The next memory."""
        return search.memory

    def _propose(self, key: Array, search: Any, task: Task) -> tuple[PyTree, PyTree]:
        sample_key, mutate_key = random.split(key)
        # A chain with nothing but failures behind it has no reason to stay where it is.
        anywhere = task.with_x0(task.space.sample(sample_key, len(search.pool)), search.fresh)
        mutants = self._mutants(mutate_key, search, task)
        return select(search.pool.fitness.failed, anywhere, mutants), None

    def _advance(
        self, key: Array, search: Archived, children: Pool, draw: PyTree, task: Task
    ) -> Archived:
        verdict = judge(search.pool.fitness, children.fitness, search.archive)
        pool = select(verdict.moves, children, search.pool)
        return search.replace(pool=pool, memory=self._remember(key, search, verdict))


class BoxClimbing(Climbing):
    """Chains on numbers that each have both bounds."""

    _on_vectors: ClassVar[bool] = True

    def checked_for(self, space: Space, objectives: int) -> Algorithm:
        if super()._handles(space, objectives) and not self._handles(space, objectives):
            raise TypeError(
                f"{type(self).__name__} needs both bounds on every variable. "
                "Give the space low and high, or use PAES."
            )
        return super().checked_for(space, objectives)

    def _handles(self, space: Space, objectives: int) -> bool:
        if not super()._handles(space, objectives):
            return False
        closed = Box.around(space).closed
        return space.limits() is not None and (is_traced(closed) or bool(jnp.all(closed)))


@register
class PAES(Climbing):
    """The Pareto archived evolution strategy (Knowles and Corne, 2000).

    One current solution is mutated, and every mutant is offered to an archive on the adaptive grid.
    The mutant becomes current if it is nowhere worse. If neither dominates the other, it does so
    only if no archive member dominates it, and it dominates one or lies in an emptier cell.

    Attributes:
        mutation: One operator, or for a pytree of spaces a matching pytree of them.
        pop_size: 1 by default, as in the paper. With more, so many chains step at once and share
            the archive, which is faster for each evaluation.
    """

    mutation: Any = variation.DefaultMutation()

    def checked_for(self, space: Space, objectives: int) -> Algorithm:
        mutation = variation.checked_operator("mutation", self.mutation, space)
        return Algorithm.checked_for(self.replace(mutation=mutation), space, objectives)

    def _handles(self, space: Space, objectives: int) -> bool:
        return objectives > 1 and variation.can_vary("mutation", self.mutation, space)

    def _mutants(self, key: Array, search: Archived, task: Task) -> PyTree:
        return variation.neighbours(key, task.space, self.mutation, search.pool.genomes)
