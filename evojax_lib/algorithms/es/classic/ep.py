"""Evolutionary programming."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import integers, native, random, sorting
from evojax_lib.algorithms.es.classic import base
from evojax_lib.algorithms.es.classic.base import Individuals, Mutating, Parents
from evojax_lib.core.algorithm import register
from evojax_lib.core.arrays import joined, take
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import Task
from evojax_lib.core.struct import option, setting, whole


@register
class EP(Mutating):
    """Evolutionary programming: mutation alone, and `n` of `2 n` survive.

    As in Yao, Liu and Lin, "Evolutionary programming made faster" (1999). Each parent has a step
    size for each variable, and one child. Every parent and child then meets random opponents, and
    the half that lose least often survive. Unlike in the paper, a child mutates its steps before
    its point, so that selection judges the steps that it passes on. Bounds are handled as in
    `CMAES`.

    Attributes:
        sigma: The first step size: a fraction of `high - low`, or absolute without bounds.
        noise: "gaussian", or "cauchy" for the paper's fast EP, whose long jumps leave local optima.
        opponents: How many each individual meets. The more, the surer the best half survives.
        min_sigma: A floor under every step, in the units of `sigma`. It limits the precision, but
            keeps steps from vanishing in a local optimum.
        pop_size: `n`, 100 by default.
    """

    sigma: float = setting(0.05, positive=True)
    noise: str = option("gaussian", ("gaussian", "cauchy"))
    opponents: int = whole(10)
    min_sigma: float | None = setting(None, low=0)

    def _default_pop_size(self, task: Task) -> int:
        return 100

    def _start(self, key: Array, task: Task) -> Parents:
        xs = task.with_x0(task.space.sample(key, self._rows(task)))
        return self._first_parents(xs, task.space.size, task)

    def _children(self, key: Array, search: Parents, task: Task) -> Individuals:
        box, (points, steps, *_) = task.space, search.individuals
        step_key, move_key, divisor_key = integers.fork(key, 3)
        fresh = search.age == 0
        mutated = self._limited(base.self_adapted(step_key, steps, *points.shape), box)
        if self.min_sigma is not None:
            mutated = jnp.maximum(mutated, self.min_sigma)
        noise = random.normal(move_key, points.shape)
        if self.noise == "cauchy":
            noise /= random.normal(divisor_key, points.shape)
        moves = base.leaving_plateaus(mutated, box) * noise
        return Individuals(self._moved(points, moves, box, fresh), jnp.where(fresh, steps, mutated))

    def _update(
        self, key: Array, search: Parents, genomes: Array, draw: Any, fitness: Fitness, task: Task
    ) -> Parents:
        rows = len(genomes)
        pool = joined((draw, fitness.score), (search.individuals, search.scores))
        ranking = sorting.argsort(pool[1])
        # Played by rank: a tie goes to the child, and so does not keep a parent that is as good.
        opponents = integers.below(key, (self.opponents, 2 * rows), 2 * rows)
        losses = (opponents < jnp.arange(2 * rows, dtype=np.int32)).sum(0, dtype=np.int32)
        # The first parents are the first children, not yet evaluated, and take no part.
        losses = jnp.where(search.age == 0, 0, losses)
        kept = sorting.argsort(losses)[:rows]
        return Parents(*take(pool, native.gather(ranking, kept)), base.aged(search))
