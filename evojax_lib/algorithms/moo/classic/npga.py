"""NPGA."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_kernels import integers, pairs, random
from evojax_kernels.native import gather
from evojax_lib.algorithms.moo.classic.archiving import Generational
from evojax_lib.core.algorithm import register
from evojax_lib.core.state import Task
from evojax_lib.core.struct import setting, whole
from evojax_lib.pareto.dominance import dominance_keys
from evojax_lib.pareto.sharing import niches


@register
class NPGA(Generational):
    """The niched Pareto genetic algorithm (Horn, Nafpliotis and Goldberg, 1994).

    Two candidates are compared with a random set of members. If the set dominates just one of
    them, the other wins; otherwise the one in the emptier niche does. Niches are counted in the
    present population, not in the partly filled next one, so all tournaments run at once. There is
    no elitism: the archive is only a record.

    Attributes:
        comparisons: The size of the set; by default a tenth of the population.
        radius: Of a niche, among values scaled to the population's range.
        pop_size: 100 by default.
    """

    comparisons: int | None = whole(None)
    radius: float = setting(0.02, positive=True)

    def _select(self, key: Array, search: Any, n: int, task: Task) -> Array:
        fitness, rows = search.pool.fitness, len(search.pool)
        criteria, counts = dominance_keys(fitness), niches(fitness.vectors, self.radius)
        size = self.comparisons or max(rows // 10, 1)

        def duel(key: Array) -> Array:
            drawn = integers.below(key, (2 + size,), rows)
            first, second, judges = drawn[0], drawn[1], gather(criteria, drawn[2:]).T
            a, b = (
                pairs.dominates(judges, criteria[own]).any() | fitness.failed[own]
                for own in (first, second)
            )
            return jnp.where(jnp.where(a == b, counts[second] < counts[first], a), second, first)

        return pairs.by_rows(duel, random.split(key, n), size)
