"""Survival by levels: whole levels while they fit, and a part of the next."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import sorting, thinning
from evojax_lib.core.fitness import Fitness
from evojax_lib.pareto.points import normalized

VOLUME_LIMIT = 4
"""The most objectives for which survival by exact hypervolume is fast enough."""


class Cut(NamedTuple):
    """Where a pool is cut.

    Attributes:
        size: How many survive.
        safe: The rows of the levels that fit whole.
        contested: The rows of the next level.
        surplus: How many of those must go.
    """

    size: int
    safe: Array
    contested: Array
    surplus: Array

    @classmethod
    def of(cls, levels: Array, size: int) -> Self:
        """For integer `levels`, such as fronts, of which lower is better."""
        last = lax.sort(levels, is_stable=False)[size - 1]
        return cls(size, levels < last, levels == last, (levels <= last).sum() - size)

    def rows(self, left: Array) -> Array:
        """The survivors, given the mask of the contested rows that are left."""
        return sorting.argsort((~(self.safe | left)).astype(np.int32))[: self.size]

    def points(self, fitness: Fitness) -> Array:
        """Objective values within [0, 1], scaled to the range of the contested rows."""
        return jnp.clip(normalized(fitness.vectors, self.contested), 0, 1)

    def by_crowding(self, fitness: Fitness) -> Array:
        """The survivors, when the row of least crowding distance goes, one at a time."""
        return self.rows(thinning.by_crowding(self.points(fitness), self.contested, self.surplus))

    def by_volume(self, fitness: Fitness, margin: Array | float = 1.0) -> Array:
        """The survivors, when the row that adds the least hypervolume goes, one at a time."""
        points = self.points(fitness)
        top = jnp.full(points.shape[1], 1 + margin, points.dtype)
        return self.rows(thinning.by_volume(points, top, self.contested, self.surplus))
