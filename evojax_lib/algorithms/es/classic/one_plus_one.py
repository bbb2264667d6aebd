"""The (1 + 1) evolution strategy."""

from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from evojax_kernels import random
from evojax_lib.algorithms.es.classic import base
from evojax_lib.algorithms.es.classic.base import Individuals, Mutating, Parents
from evojax_lib.core.algorithm import register
from evojax_lib.core.arrays import select
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import Task


@register
class OnePlusOne(Mutating):
    """The (1 + 1) evolution strategy with Rechenberg's one-fifth rule (1973).

    A child is the parent plus normal noise, and replaces it unless it is worse. In `d` variables a
    success multiplies the step by `exp(1 / sqrt(d + 1))`, and four other children undo that. Bounds
    are handled as in `CMAES`.

    Attributes:
        sigma: The first step size: a fraction of `high - low`, or absolute without bounds.
        pop_size: The children of each generation, 1 by default. More give a (1 + lambda) strategy.
    """

    _converges: ClassVar[bool] = True
    _least_pop_size: ClassVar[int] = 1

    def _default_pop_size(self, task: Task) -> int:
        return 1

    def _start(self, key: Array, task: Task) -> Parents:
        start = task.origin(key)
        return self._first_parents(start[None], 1, task)

    def _children(self, key: Array, search: Parents, task: Task) -> Individuals:
        box, rows, (point, step, *_) = task.space, self._rows(task), search.individuals
        moves = base.leaving_plateaus(step, box) * random.normal(key, (rows, box.size))
        start = (search.age == 0) & (jnp.arange(rows) == 0)
        return Individuals(self._moved(point, moves, box, start), step)

    def _update(
        self, key: Array, search: Parents, genomes: Array, draw: Any, fitness: Fitness, task: Task
    ) -> Parents:
        score = fitness.best().score
        child = draw.points if len(genomes) == 1 else draw.points[fitness.argmin()][None]
        point = select(score <= search.scores, child, search.individuals.points)
        step = draw.steps * base.one_fifth(fitness, search.scores, task.space.size)
        parent = Individuals(point, self._limited(step, task.space))
        return Parents(parent, jnp.minimum(score, search.scores), base.aged(search))
