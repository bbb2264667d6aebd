"""The first SPEA."""

from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import pairs
from evojax_kernels.pairs import covers
from evojax_lib.algorithms.moo.classic.archiving import Elitist, common_keys, duels, usable
from evojax_lib.core.algorithm import register
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import Task


def strength_fitness(population: Fitness, archive: Fitness) -> Array:
    """The fitness of the population and then of the archive's slots; lower is better."""
    own, elite = common_keys(population, archive)
    covered = pairs.by_rows(lambda row: covers(row, own.T).sum(dtype=np.int32), elite, len(own))
    strength = jnp.where(archive.failed, 0, covered.astype(float))
    burden = pairs.by_rows(lambda row: (covers(elite.T, row) * strength).sum(), own, len(elite))
    return jnp.append(1 + burden / (len(own) + 1), strength / (len(own) + 1))


@register
class SPEA(Elitist):
    """The strength Pareto evolutionary algorithm (Zitzler and Thiele, 1999).

    An archive member's fitness is its strength: the number of population members that it covers,
    over `pop_size + 1`. A population member's is 1 plus the strengths of those that cover it.
    Parents win binary tournaments over both sets. An archive that is too large is clustered by
    average linkage, among values scaled to its range, and keeps each cluster's central member.

    Attributes:
        pop_size: 100 by default.
    """

    _rule: ClassVar[str] = "clusters"

    def _select(self, key: Array, search: Any, n: int, task: Task) -> Array:
        fitness = search.pool.fitness
        values = strength_fitness(fitness[: self._rows(task)], search.archive.fitness)
        return duels(key, values, usable(jnp.ones_like(values), fitness.failed), n)
