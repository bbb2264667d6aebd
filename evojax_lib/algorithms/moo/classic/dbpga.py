"""The distance-based Pareto genetic algorithm."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import order, pairs
from evojax_kernels.pairs import covers
from evojax_lib.algorithms.moo.base import Pool
from evojax_lib.algorithms.moo.classic.archiving import Archived, Generational, common_keys
from evojax_lib.core.algorithm import register
from evojax_lib.core.arrays import PyTree
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import Task
from evojax_lib.operators import scaling
from evojax_lib.operators.selection import universal
from evojax_lib.pareto.archive import Archive
from evojax_lib.pareto.points import extent

# An elite's value counts as at least this fraction of the elite's range, since it may be 0.
_FLOOR = 0.05
# No relative difference counts as more, so that infinities stay out of the fitness.
_FARTHEST = 1e3


def rated(elite: Fitness, worth: Array, children: Fitness) -> tuple[Array, Array, Array, Array]:
    """Rate the children in turn against an elite whose members all have the fitness `worth`.

    Returns the children's fitness; the next elite's rows, counted through the elite and then the
    children, with a mask of those that count; and its fitness.
    """
    size, (old, new) = len(elite.keys), common_keys(elite, children)
    low, high = extent(elite.vectors)
    floor = (_FLOOR * high - _FLOOR * low)[:, None]
    slots = jnp.arange(size, dtype=np.int32)

    def rate(carry: tuple[Array, ...], child: tuple[Array, ...]) -> tuple[tuple[Array, ...], Array]:
        (rows, alive, keys, values, worths), (row, failed, own, f) = carry, child
        gaps = abs(values - f[:, None]) / jnp.maximum(abs(values), floor)
        gaps = jnp.where(values == f[:, None], 0, jnp.fmin(gaps, _FARTHEST))
        squares = jnp.where(alive, sum(gaps * gaps), jnp.inf)
        nearest = squares.argmin()
        distance = jnp.where(alive[nearest], jnp.sqrt(squares[nearest]), 0)
        beaten = failed | (alive & pairs.dominates(keys, own)).any()
        value = jnp.where(
            beaten, jnp.maximum(worths[nearest] - distance, 0), worths[nearest] + distance
        )
        alive &= beaten | ~covers(own, keys)
        here = ~beaten & (slots == jnp.where(alive, size + (slots != nearest), slots).argmin())
        both = (row, True, own[:, None], f[:, None], value), (rows, alive, keys, values, worths)
        return tuple(jnp.where(here, a, b) for a, b in zip(*both, strict=True)), value  # type: ignore[call-overload]

    start = slots, ~elite.failed, old.T, elite.vectors.T, jnp.full(size, worth)
    each = size + jnp.arange(len(new), dtype=np.int32), children.failed, new, children.vectors
    (rows, alive, *_, worths), values = lax.scan(rate, start, each)  # type: ignore[arg-type]
    return values, rows, alive, jnp.where(alive, worths, worth).max()


@register
class DBPGA(Generational):
    """The distance-based Pareto genetic algorithm (Osyczka and Kundu, 1995).

    The paper was not at hand, and this is the reading built. Each child in turn finds the elite
    member at the least relative distance. If no member dominates the child, it joins the elite with
    that member's fitness plus the distance. Otherwise it has that fitness less the distance, and at
    least 0. After a generation all members take the largest fitness. Parents come from the
    population alone, in proportion to their fitness above its least: fitness only grows, and would
    otherwise soon tell no one apart.

    The elite is the archive. When that is full, a newcomer replaces the nearest member. A member's
    value that is close to 0 counts as 5% of the elite's range.

    Attributes:
        pop_size: 100 by default.
    """

    def _memory(self, task: Task) -> tuple[Array, Array]:
        # The elite's fitness, and the population's.
        return jnp.ones((), float), jnp.ones(self._rows(task), float)

    def _select(self, key: Array, search: Any, n: int, task: Task) -> Array:
        fitness = search.pool.fitness
        keys = order.to_keys(jnp.where(fitness.failed, jnp.nan, -search.memory[1]))
        return universal(key, scaling.weights(Fitness(keys, fitness.excess), "standardised"), n)

    def _advance(
        self, key: Array, search: Archived, children: Pool, draw: PyTree, task: Task
    ) -> Archived:
        values, rows, alive, worth = rated(
            search.archive.fitness, search.memory[0], children.fitness
        )
        elite = (search.elite + children)[rows]
        archive = search.archive.holding(elite.genomes, elite.fitness, alive)
        return search.replace(pool=children, archive=archive, memory=(worth, values))

    def _archived(self, key: Array, search: Archived, children: Pool) -> Archive:
        return search.archive
