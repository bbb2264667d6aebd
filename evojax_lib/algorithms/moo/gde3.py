"""GDE3."""

from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from evojax_kernels import integers, pairs
from evojax_lib.algorithms.de import variation
from evojax_lib.algorithms.moo.base import MultiObjective, Pool, Population
from evojax_lib.algorithms.moo.cut import Cut
from evojax_lib.core.algorithm import register
from evojax_lib.core.arrays import select
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import Task
from evojax_lib.core.struct import setting
from evojax_lib.pareto import dominance


@register
class GDE3(MultiObjective):
    """Generalised differential evolution, for real variables.

    Kukkonen and Lampinen, "GDE3: the third evolution step of generalized differential evolution"
    (2005). Each member makes one trial by DE/rand/1/bin. The trial replaces its parent if it is
    nowhere worse, and is dropped if the parent dominates it; otherwise both stay. The population is
    then cut back by fronts, and within the last by removing the most crowded member, one at a time.

    Attributes:
        f: The factor on the difference of two members.
        cr: The probability that a variable comes from the mutant. Raise it to about 0.9 where
            variables interact.
        pop_size: 100 by default.
    """

    f: float = setting(0.5, low=0, high=2)
    cr: float = setting(0.2, low=0, high=1)

    _on_vectors: ClassVar[bool] = True
    _least_pop_size: ClassVar[int] = 4

    def _propose(self, key: Array, search: Population, task: Task) -> tuple[Array, None]:
        xs = search.pool.genomes
        donor_key, cross_key = integers.fork(key)
        mutants = task.space.clip(variation.mutants(donor_key, variation.Strategy(), xs, self.f))
        crossed = variation.crossed(cross_key, variation.Strategy(), xs.shape, self.cr)
        return jnp.where(crossed & ~search.fresh, mutants, xs), None

    def _update(
        self, key: Array, search: Any, genomes: Array, draw: None, fitness: Fitness, task: Task
    ) -> Population:
        pool = Pool(genomes, fitness) + search.pool
        trial, parent = jnp.split(dominance.dominance_keys(pool.fitness).T, 2, 1)
        beaten = jnp.append(pairs.dominates(parent, trial), pairs.covers(trial, parent))
        contest = select(beaten, Pool.unevaluated(pool.genomes, task).fitness, pool.fitness)
        ranks = jnp.where(beaten, len(pool), dominance.sort(contest)[0])
        kept = Cut.of(ranks, len(genomes)).by_crowding(pool.fitness)
        return Population(pool[kept], ranks[kept].astype(int), None, jnp.zeros((), bool))

    def _leading(self, search: Population) -> Array:
        return (search.merit == 0) & search.pool.fitness.feasible
