"""What the algorithms that follow reference directions share."""

from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import pairs
from evojax_lib.algorithms.moo.base import Breeding, Pool, all_real
from evojax_lib.core.algorithm import Algorithm
from evojax_lib.core.arrays import PyTree, float_dtype, is_traced, select
from evojax_lib.core.checks import to_float
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.space import Space
from evojax_lib.core.state import Task
from evojax_lib.operators.reals import SBX
from evojax_lib.operators.variation import DefaultCrossover
from evojax_lib.pareto.directions import reference_directions
from evojax_lib.pareto.points import extent


class Guided(Breeding):
    """An algorithm with one reference direction for each member.

    Attributes:
        crossover: By default every pair is crossed, and real variables by `SBX(eta=20)`.
        mutation: With three objectives or more, `d` real variables mutate at `0.7 / d` by
            default: fewer children are lost, where each direction holds just one member.
        directions: Rows of weights that are not negative, one column for each objective. Their
            number is the population's size. By default, `pareto.reference_directions`.
    """

    crossover: Any = DefaultCrossover(probability=1.0)
    directions: Any = None

    def checked(self) -> Self:
        if self.directions is None:
            return super().checked()
        name = f"{type(self).__name__}: directions"
        rows = to_float(name, self.directions)
        if rows.ndim != 2 or len(rows) < 2 or self.pop_size not in (None, len(rows)):
            raise ValueError(
                f"{name} has shape {rows.shape}, but needs two rows or more, one for each member. "
                "Leave pop_size out, and it follows from them."
            )
        if not is_traced(rows):
            wrong = ~(np.isfinite(rows) & (rows >= 0)).all(1) | ~rows.any(1)
            if wrong.any():
                raise ValueError(
                    f"{name} must be finite, at least 0, and not all 0, but row {wrong.argmax()} "
                    f"is {rows[wrong.argmax()]}."
                )
        return super().checked().replace(directions=rows)

    def checked_for(self, space: Space, objectives: int) -> Algorithm:
        algorithm = super().checked_for(space, objectives)
        if self.directions is not None and np.shape(self.directions)[1] != objectives:
            raise ValueError(
                f"{type(self).__name__}: directions has {np.shape(self.directions)[1]} columns, "
                f"but there are {objectives} objectives. Give one column for each."
            )
        return algorithm

    def _default_pop_size(self, task: Task) -> int:
        return super()._default_pop_size(task) if self.directions is None else len(self.directions)

    def _mutates_gently(self, task: Task) -> bool:
        return task.objectives > 2

    def _breed(self, key: Array, pool: Pool, chosen: Array, task: Task) -> PyTree:
        crossover = self.crossover
        if isinstance(crossover, DefaultCrossover) and all_real(task.space):
            crossover = SBX(20.0, probability=crossover.probability)
        return Breeding._breed(self.replace(crossover=crossover), key, pool, chosen, task)

    def _directions(self, task: Task) -> Array:
        """Rows that add up to 1."""
        if self.directions is None:
            return jnp.asarray(reference_directions(self._rows(task), task.objectives), float)
        return self.directions / self.directions.sum(1, keepdims=True)


def no_ideal(task: Task) -> Array:
    """The ideal point before anything feasible has been seen."""
    return jnp.full(task.objectives, np.finfo(float_dtype()).max)


def lowered(ideal: Array, fitness: Fitness) -> Array:
    """The ideal point, after the finite values of the feasible rows."""
    counts = fitness.feasible[:, None] & jnp.isfinite(fitness.vectors)
    return jnp.where(counts, jnp.minimum(fitness.vectors, ideal), ideal).min(0)


def worst_of(parents: Pool, children: Pool) -> Array:
    """The worst finite values of the feasible parents or, while there is none, of the children."""
    fitness = select(parents.fitness.feasible.any(), parents.fitness, children.fitness)
    return extent(fitness.vectors, fitness.feasible)[1]


def unit(vectors: Array) -> Array:
    """Rows of length 1; a row of zeros stays."""
    largest = abs(vectors).max(1, keepdims=True)
    vectors = vectors / jnp.where(largest > 0, largest, 1)
    return vectors / jnp.sqrt(jnp.maximum((vectors * vectors).sum(1, keepdims=True), 1))


def associate(points: Array, units: Array) -> tuple[Array, Array]:
    """For each point, the unit vector at the least angle from it, and that angle."""
    own = unit(points)
    niches = pairs.nearest(own, units)
    return niches, angle(((own - units[niches]) ** 2).sum(1))


def angle(squared_chord: Array) -> Array:
    """The angle between unit vectors. Unlike a cosine, their distance resolves small ones."""
    return 2 * jnp.arcsin(jnp.minimum(jnp.sqrt(squared_chord) / 2, 1))
