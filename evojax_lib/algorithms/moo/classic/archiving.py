"""What the classic algorithms share: an archive beside the population."""

import dataclasses
import functools
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import random
from evojax_lib.algorithms.moo.base import Breeding, MultiObjective, Pool, Population
from evojax_lib.core.arrays import PyTree, joined, take
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import Task
from evojax_lib.core.struct import whole
from evojax_lib.operators.selection import spin
from evojax_lib.pareto.archive import Archive
from evojax_lib.pareto.dominance import dominance_keys
from evojax_lib.pareto.grid import MAX_DIVISIONS

# A schedule runs over this many generations when there is no budget.
_USUAL_GENERATIONS = 250


class Archived(Population):
    """A population, an archive of genomes, and the number of generations so far."""

    archive: Archive
    age: Array

    @property
    def elite(self) -> Pool:
        """The archive's slots."""
        return Pool(self.archive.xs, self.archive.fitness)


class Archiving(MultiObjective):
    """An algorithm whose front is an archive. A subclass writes `_propose` and `_advance`.

    Attributes:
        archive_size: The most points on the front: by default the rows of an ask, and at least 100.
    """

    _: dataclasses.KW_ONLY
    archive_size: int | None = whole(None)

    # How the archive is thinned; see `Archive.empty`.
    _rule: ClassVar[str] = "crowding"

    def _start(self, key: Array, task: Task) -> Archived:
        first = super()._start(key, task)
        archive = Archive.empty(
            self.archive_size or max(self._rows(task), 100),
            task.objectives,
            take(first.pool.genomes, 0),
            constrained=task.constraints > 0,
            rule=self._rule,
            divisions=getattr(self, "divisions", None),
        )
        return Archived(**vars(first), archive=archive, age=jnp.zeros((), np.int32))

    def _members(self, search: Archived) -> Pool:
        return search.elite

    def _leading(self, search: Archived) -> Array:
        return search.archive.mask

    def _advance(
        self, key: Array, search: Archived, children: Pool, draw: PyTree, task: Task
    ) -> Archived:
        """The next pool and memory. The archive has not yet been offered the children."""
        return search.replace(pool=children)

    def _update(
        self, key: Array, search: Any, genomes: PyTree, draw: PyTree, fitness: Fitness, task: Task
    ) -> Archived:
        own_key, archive_key = random.split(key)
        search = self._advance(own_key, search, Pool(genomes, fitness), draw, task)
        return search.replace(
            archive=self._archived(archive_key, search, Pool(genomes, fitness)),
            age=jnp.minimum(search.age + 1, 2**30),
            fresh=jnp.zeros((), bool),
        )

    def _archived(self, key: Array, search: Archived, children: Pool) -> Archive:
        return search.archive.offered(key, children.genomes, children.fitness)

    def _progress(self, search: Archived, task: Task) -> Array:
        """The fraction of the budget that is spent; without one, of 250 generations."""
        total = jnp.where(task.max_evals > 0, task.max_evals / self._rows(task), _USUAL_GENERATIONS)
        return jnp.minimum(search.age / total, 1)


class Gridded(Archiving):
    """An algorithm whose archive lies on the adaptive grid.

    Attributes:
        divisions: Of each objective's range: by default 32 for two objectives, and fewer for more.
    """

    _: dataclasses.KW_ONLY
    divisions: int | None = whole(None, 1, MAX_DIVISIONS)

    _rule: ClassVar[str] = "grid"


class Generational(Archiving, Breeding):
    """Children replace their parents, and the archive only keeps a record. Write `_select`."""


class Elitist(Archiving, Breeding):
    """Parents come from the archive too: in `_select`, `search.pool` ends with its slots."""

    def _propose(self, key: Array, search: Any, task: Task) -> tuple[PyTree, PyTree]:
        return super()._propose(key, search.replace(pool=search.pool + search.elite), task)


def common_keys(*groups: Fitness) -> list[Array]:
    """The `dominance_keys` of several groups, such that they compare across the groups."""
    criteria = dominance_keys(functools.reduce(joined, groups))
    return jnp.split(criteria, np.cumsum([len(group.keys) for group in groups[:-1]]))


def usable(weights: Array, failed: Array) -> Array:
    """Selection weights with none for failures; equal ones if that leaves none at all."""
    weights = jnp.where(failed, 0, weights)
    return jnp.where(weights.max() > 0, weights, 1)


def duels(key: Array, costs: Array, weights: Array, n: int) -> Array:
    """The winners of `n` binary tournaments by least cost. Entrants are drawn by `weights`."""
    first, second = spin(weights, random.bits(key, (2, n)))
    return jnp.where(costs[second] < costs[first], second, first)
