"""What the algorithms that move real vectors about share: their limits, and who improved."""

from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_lib.core.arrays import float_dtype, select
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.space import Box
from evojax_lib.core.state import Task
from evojax_lib.core.struct import Struct


class Members(Struct):
    """Vectors, one a row, of which each competes only with its own successor."""

    vectors: Array
    fitness: Fitness

    @classmethod
    def sample(cls, key: Array, rows: int, task: Task) -> Self:
        """A first population. It counts as failed, so that anything evaluated replaces it."""
        vectors = task.with_x0(task.space.sample(key, rows))
        return cls(vectors, Fitness.worst(task.constraints > 0, (rows,)))

    def challenged(self, vectors: Array, fitness: Fitness) -> Self:
        """The better of each pair. The challenger wins a tie, and so crosses plateaus."""
        return select(self.fitness.beats(fitness), self, type(self)(vectors, fitness))


def largest() -> float:
    """The magnitude that a search stays within, so that a sum of a few steps cannot overflow."""
    return float(np.finfo(float_dtype()).max / 64)


def halfway(box: Box, origins: Array, targets: Array) -> Array:
    """`targets`, but a value beyond a bound is put halfway from its origin to that bound.

    Unlike clipping, this does not pile a population up on a bound, where its differences vanish.
    """
    low: Any = -largest() if box.low is None else jnp.maximum(box.low, -largest())
    high: Any = largest() if box.high is None else jnp.minimum(box.high, largest())
    bound = jnp.where(targets < low, low, high)
    return jnp.where((targets >= low) & (targets <= high), targets, bound + (origins - bound) * 0.5)


def gain(old: Fitness, new: Fitness) -> Array:
    """How much better `new` is: in value where `old` is feasible, and otherwise in violation."""
    if old.excess is None:
        return old.values - new.values
    return jnp.where(old.feasible, old.values - new.values, old.violation - new.violation)
