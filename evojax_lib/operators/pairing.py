"""Which couples of a mating pool are crossed."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import order, sorting
from evojax_lib.core.arrays import joined
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.struct import Struct, setting, static
from evojax_lib.operators import scaling
from evojax_lib.operators.selection import as_fitness


def partners(pool: Array) -> Array:
    """The partner of each member of a pool of even length: neighbours form couples."""
    return sorting.pick(pool, jnp.arange(len(pool), dtype=np.int32) ^ 1)


class Pairing(Struct):
    """Says which couples may be crossed. A subclass writes `allows`."""

    def allows(self, first: Fitness, second: Fitness) -> Any:
        """A flag for each couple."""
        raise NotImplementedError

    def __call__(self, first: Any, second: Any) -> Any:
        """A flag for each couple, from the values of its two members; lower is better."""
        first, second = as_fitness("first", first), as_fitness("second", second)
        if first.keys.shape != second.keys.shape:
            raise ValueError(
                f"first has shape {first.keys.shape} and second {second.keys.shape}, "
                "but each needs one value a couple."
            )
        return self.checked().allows(first, second)


class RandomPairs(Pairing):
    """Every couple may be crossed, so that the crossover's probability alone decides."""

    def allows(self, first: Fitness, second: Fitness) -> Array:
        return jnp.ones(len(first.keys), bool)


class BestPairs(Pairing):
    """Only the best `share` of couples may be crossed: those of least mean value.

    Attributes:
        difference: Prefer instead the couples whose two values differ most.
    """

    share: float = setting(0.85, low=0, high=1)
    difference: bool = static(False)

    def allows(self, first: Fitness, second: Fitness) -> Array:
        a, b = scaling.penalised(joined(first, second)).reshape(2, -1) / 2
        merit = order.to_keys(-abs(a - b) if self.difference else a + b)
        return sorting.inverse(sorting.argsort(merit)) < jnp.round(self.share * len(a))
