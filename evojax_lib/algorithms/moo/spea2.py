"""SPEA2."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import order, pairs, sorting, thinning
from evojax_kernels.lexsort import lexsort
from evojax_lib.algorithms.moo.base import Breeding, Pool, Population
from evojax_lib.algorithms.moo.cut import Cut
from evojax_lib.core.algorithm import register
from evojax_lib.core.state import Task
from evojax_lib.pareto.dominance import dominance_keys
from evojax_lib.pareto.points import normalized


def raw_fitness(keys: Array) -> Array:
    """For each row, the sum over its dominators of how many rows each of those dominates."""
    strength = pairs.dominator_sums(~keys, np.int32(1))
    # The sums can reach n^2 / 2.
    return pairs.dominator_sums(keys, strength if len(keys) < 2**16 else strength.astype(float))


def density(points: Array) -> Array:
    """`1 / (2 + distance to the k-th nearest other point)`, with `k` the root of their number."""
    k = min(math.isqrt(len(points)), len(points) - 1)
    return 1 / (2 + jnp.sqrt(pairs.kth_nearest(points, k)))


@register
class SPEA2(Breeding):
    """The improved strength Pareto evolutionary algorithm.

    Zitzler, Laumanns and Thiele, "SPEA2: improving the strength Pareto evolutionary algorithm"
    (2001). Fitness is the summed strength of a member's dominators, plus a density below 1. The
    archive takes the non-dominated, and is filled up with the fittest of the rest. If there are too
    many, the member whose sorted distances to the others are least goes, one at a time: the exact
    truncation of the paper. Distances are scaled to the range of the non-dominated members.

    The paper draws the entrants of its binary tournaments with replacement. Here every member
    enters equally many, which converges a little sooner.

    Attributes:
        mutation: By default `d` real variables mutate at `0.7 / d`.
        pop_size: The size of both the population and the archive; 100 by default.
    """

    def _memory(self, task: Task) -> Array:
        return jnp.zeros(self._rows(task), bool)  # which members are non-dominated

    def _mutates_gently(self, task: Task) -> bool:
        return True

    def _select(self, key: Array, search: Population, n: int, task: Task) -> Array:
        rows = len(search.pool)
        first, second = sorting.shuffles(key, 2 * n // rows, rows).reshape(n, 2).T
        return jnp.where(search.merit[second] < search.merit[first], second, first)

    def _survive(self, key: Array, search: Population, children: Pool, task: Task) -> Population:
        pool, size = search.pool + children, len(children)
        raw = raw_fitness(dominance_keys(pool.fitness))
        front = raw == 0
        points = normalized(pool.fitness.vectors, front)
        crowd = order.to_keys(density(points))
        raw = order.to_keys(raw) if raw.dtype == points.dtype else raw.astype(crowd.dtype)
        merit = sorting.inverse(lexsort(jnp.stack([raw, crowd])))
        cut = Cut.of(jnp.where(front, -1, merit), size)
        kept = cut.rows(thinning.by_distance(points, cut.contested, cut.surplus))
        return search.replace(pool=pool[kept], merit=merit[kept], memory=front[kept])

    def _leading(self, search: Population) -> Array:
        return search.memory & search.pool.fitness.feasible
