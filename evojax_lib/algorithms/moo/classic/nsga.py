"""The first NSGA."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import random, sorting
from evojax_lib.algorithms.moo.base import Pool
from evojax_lib.algorithms.moo.classic.archiving import Generational, usable
from evojax_lib.core.algorithm import register
from evojax_lib.core.space import Space
from evojax_lib.core.state import Task
from evojax_lib.core.struct import setting
from evojax_lib.operators.selection import spin
from evojax_lib.operators.sharing import niche_counts
from evojax_lib.pareto import dominance

# A front's dummy fitness is this fraction of the least shared fitness of the front before it.
_JUST_BELOW = 0.99


def shared_fitness(space: Space, pool: Pool, radius: Any) -> Array:
    """Each front's dummy fitness over its members' niche counts. The first dummy value is 1."""
    ranks, n = dominance.sort(pool.fitness)[0], len(pool)
    counts = niche_counts(space, pool.genomes, ranks, radius, 2)
    falls = jnp.log(_JUST_BELOW / jnp.ones(n, float).at[ranks].max(counts))
    return jnp.exp(jnp.cumsum(falls) - falls)[ranks] / counts


def stochastic_remainder(key: Array, weights: Array, n: int) -> Array:
    """`n` rows in random order: each its whole expected copies, and the rest by the fractions."""
    spin_key, order_key = random.split(key)
    fractions, whole = jnp.modf(weights * (n / weights.sum()))
    edges, slots = jnp.cumsum(whole.astype(np.int32)), sorting.shuffles(order_key, 1, n)[0]
    spun = spin(usable(fractions, weights == 0), random.bits(spin_key, (n,)))
    return jnp.where(slots < edges[-1], sorting.bins(edges, slots), spun)


@register
class NSGA(Generational):
    """The non-dominated sorting genetic algorithm (Srinivas and Deb, 1994).

    All members of a front get one dummy fitness, shared by their distance in the search space. The
    next front starts just below the least shared value. Selection is by stochastic remainder. There
    is no elitism: the archive is only a record.

    Attributes:
        radius: Of a niche, as a root mean square of differences that are fractions of `high - low`,
            or a share of differing positions. By default `0.5 / 10^(1 / variables)`, for 10 niches.
        pop_size: 100 by default.
    """

    radius: float | None = setting(None, positive=True)

    def _select(self, key: Array, search: Any, n: int, task: Task) -> Array:
        radius = 0.5 / 10 ** (1 / task.space.size) if self.radius is None else self.radius
        weights = shared_fitness(task.space, search.pool, radius)
        return stochastic_remainder(key, usable(weights, search.pool.fitness.failed), n)
