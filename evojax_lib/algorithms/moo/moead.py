"""MOEA/D."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from evojax_kernels import integers, native, pairs, random
from evojax_lib.algorithms.moo.base import Pool, Population, score
from evojax_lib.algorithms.moo.guides import Guided, lowered, no_ideal, unit, worst_of
from evojax_lib.core.algorithm import register
from evojax_lib.core.state import Task
from evojax_lib.core.struct import setting, whole
from evojax_lib.pareto.points import extent, rescaled

_LEAST_WEIGHT = 1e-3
# A population that has gathered at one end of the front has next to no range. Measured in that,
# every child that leaves the end would be too far out to survive.
_LEAST_RANGE = 2e-3


class Subproblems(NamedTuple):
    """The best value seen of each objective, and for each subproblem the rows of its nearest."""

    ideal: Array
    neighbours: Array


@register
class MOEAD(Guided):
    """Decomposition into one scalar subproblem for each direction.

    Zhang and Li, "MOEA/D: a multiobjective evolutionary algorithm based on decomposition" (2007).
    Each subproblem breeds a child from its neighbours' solutions. Objectives are measured from the
    ideal point, in units of the population's range, or of 0.2% of the children's if that is more.

    The paper offers each child to the neighbours before it breeds the next. This batched form
    breeds all from the same population; then each subproblem takes the best of its own solution
    and its neighbours' children.

    Attributes:
        neighbours: The size of a neighbourhood.
        locality: The probability that parents are neighbours, rather than any two members.
        penalty: None for the Tchebycheff function, `max(f / direction)`. A number, usually 5, is
            the theta of the penalty-based boundary intersection.
        pop_size: 100 by default, or the number of `directions`.
    """

    neighbours: int = whole(20)
    locality: float = setting(0.9, low=0, high=1)
    penalty: float | None = setting(None, low=0, high=1e6)

    def _memory(self, task: Task) -> Subproblems:
        size = min(self.neighbours, self._rows(task))
        return Subproblems(no_ideal(task), pairs.neighbourhoods(self._directions(task), size))

    def _select(self, key: Array, search: Population, n: int, task: Task) -> Array:
        coin_key, row_key = integers.fork(key)
        neighbours = search.memory.neighbours
        rows, size = neighbours.shape
        words = random.bits(row_key, (n // rows, rows))
        near = neighbours[native.places(rows), integers.scale(words, size)]
        local = integers.coins(coin_key, (rows,), self.locality)
        return jnp.where(local, near, integers.scale(words, rows)).reshape(n)

    def _survive(self, key: Array, search: Population, children: Pool, task: Task) -> Population:
        pool, rows = children + search.pool, len(children)
        ideal = lowered(search.memory.ideal, children.fitness)
        own = native.places(rows)
        reach = extent(children.fitness.vectors, children.fitness.feasible)[1]
        least = (1 - _LEAST_RANGE) * ideal + _LEAST_RANGE * reach
        nadir = worst_of(search.pool, children)
        nadir = jnp.where(children.fitness.feasible.any(), jnp.maximum(nadir, least), nadir)
        points = rescaled(pool.fitness.vectors, ideal, nadir)
        # Subproblems lie along the last axis, where the CPU's vectors run.
        offers = jnp.concatenate([search.memory.neighbours.T, rows + own[None]])
        costs = self._scalarised([column[offers] for column in points.T], self._directions(task))
        scores = score(costs, pool.fitness.replace(vector_keys=None)[offers])
        kept = jnp.where(scores == scores.min(0), offers, 2 * rows).min(0)
        return search.replace(pool=pool[kept], memory=search.memory._replace(ideal=ideal))

    def _scalarised(self, columns: list[Array], directions: Array) -> Array:
        values = jnp.stack(columns)
        if self.penalty is None:
            return (values * (1 / jnp.maximum(directions.T, _LEAST_WEIGHT))[:, None]).max(0)
        units = unit(directions).T[:, None]
        along = (values * units).sum(0)
        return along + self.penalty * jnp.sqrt(((values - along * units) ** 2).sum(0))
