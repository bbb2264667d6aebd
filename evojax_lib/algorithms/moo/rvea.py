"""RVEA."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import native, pairs, random
from evojax_lib.algorithms.moo.base import Pool, Population, score
from evojax_lib.algorithms.moo.guides import (
    Guided,
    angle,
    associate,
    lowered,
    no_ideal,
    unit,
    worst_of,
)
from evojax_lib.core.algorithm import register
from evojax_lib.core.arrays import select
from evojax_lib.core.state import Task
from evojax_lib.core.struct import setting
from evojax_lib.operators.selection import spin
from evojax_lib.pareto.points import rescaled

# The generations that the schedule spans when there is no budget.
_HORIZON = 200


class Course(NamedTuple):
    """What RVEA remembers.

    Attributes:
        ideal, nadir: The best values seen, and the population's worst at the last adaptation.
        gaps: The angle from each vector to its nearest.
    """

    ideal: Array
    nadir: Array
    gaps: Array
    generation: Array


@register
class RVEA(Guided):
    """The reference vector guided evolutionary algorithm, for three objectives and many more.

    Cheng, Jin, Olhofer and Sendhoff, "A reference vector guided evolutionary algorithm for
    many-objective optimization" (2016). Each member joins the vector at the least angle, and each
    vector keeps its one member of least angle-penalised distance from the ideal point:

        (1 + penalty M (t / T)^alpha angle / angle to the nearest other vector) |f|

    A vector that no member joins stays empty. `T` is `max_evals`, or else 200 generations.

    Attributes:
        alpha: The larger, the later the search turns from convergence to spread.
        penalty: The paper has 1, which halts convergence early when the vectors are many.
        adaptation: The share of the run after which the objectives are scaled again to the
            population's range. The paper stretches the vectors instead, which fails where the
            ranges differ by many orders of magnitude.
        pop_size: 100 by default, or the number of `directions`.
    """

    alpha: float = setting(2.0, low=0)
    penalty: float = setting(0.1, low=0, high=1e6)
    adaptation: float = setting(0.1, positive=True, high=1)

    def _memory(self, task: Task) -> Course:
        chords = pairs.kth_nearest(unit(self._directions(task)), 1)
        gaps = jnp.maximum(angle(chords), 1e-12)
        return Course(no_ideal(task), no_ideal(task), gaps, jnp.zeros((), np.int32))

    def _select(self, key: Array, search: Population, n: int, task: Task) -> Array:
        filled = ~search.pool.fitness.failed
        return spin((filled | ~filled.any()).astype(float), random.bits(key, (n,)))

    def _survive(self, key: Array, search: Population, children: Pool, task: Task) -> Population:
        pool, rows = children + search.pool, len(children)
        fitness, (ideal, nadir, gaps, generation) = pool.fitness, search.memory
        horizon = jnp.where(task.max_evals > 0, task.max_evals / rows, _HORIZON)
        period = jnp.ceil(jnp.minimum(self.adaptation * horizon, 2**30)).astype(np.int32)
        due = (generation % period == 0) | (nadir <= ideal)
        ideal = lowered(ideal, children.fitness)
        nadir = jnp.where(due, worst_of(search.pool, children), nadir)

        points = rescaled(fitness.vectors, ideal, nadir)
        niches, angles = associate(points, unit(self._directions(task)))
        weight = self.penalty * task.objectives * jnp.minimum(generation / horizon, 1) ** self.alpha
        lengths = jnp.sqrt((points * points).sum(1))
        scores = score((1 + weight * angles / gaps[niches]) * lengths, fitness)
        best = scores == jax.ops.segment_min(scores, niches, rows)[niches]
        kept = jax.ops.segment_min(jnp.where(best, native.places(2 * rows), 2 * rows), niches, rows)
        pool = select(kept < 2 * rows, pool[kept], Pool.unevaluated(children.genomes, task))
        return search.replace(pool=pool, memory=Course(ideal, nadir, gaps, generation + 1))
