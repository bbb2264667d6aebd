"""Weighted sums of the objectives."""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import integers, sorting
from evojax_lib.algorithms.moo.base import Pool, score
from evojax_lib.algorithms.moo.classic.archiving import Archived, Generational
from evojax_lib.core.algorithm import register
from evojax_lib.core.arrays import PyTree, is_traced, select, take
from evojax_lib.core.checks import to_float
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import State, Task
from evojax_lib.pareto.directions import reference_directions
from evojax_lib.pareto.points import normalized


@register
class WeightedSum(Generational):
    """A genetic algorithm for each of some weighted sums of the objectives.

    The weightings divide the population equally. Each breeds within its own part, and keeps the
    candidates of least sum among all parents and children. A weighted sum is never least on a
    concave part of a front, so the search is drawn to the ends of such a part.

    Attributes:
        weights: One weight for each objective, or a table with a row for each weighting. They apply
            to the values as they are. With a single weighting, `best` is the candidate of least
            sum. By default there is a weighting for every 10 members, up to 32; these are spread
            evenly, and apply to values scaled to the population's range.
        pop_size: Of all parts together; 100 by default.
    """

    weights: Any = None

    def checked(self) -> Self:
        if self.weights is None:
            return super().checked()
        weights = to_float("WeightedSum: weights", self.weights)
        sound = weights.ndim in (1, 2) and weights.size > 0
        if sound and not is_traced(weights):
            sound = np.isfinite(weights).all() and weights.min() >= 0 and weights.any(-1).all()
        if not sound:
            raise ValueError(
                "WeightedSum: weights must be a vector or a table of finite numbers, none negative "
                f"and no row all 0, not {self.weights!r}. To maximise an objective, use maximize."
            )
        return super().checked().replace(weights=weights)

    def _table(self, task: Task) -> Array:
        rows = self._rows(task)
        if self.weights is None:
            return jnp.asarray(reference_directions(min(max(rows // 10, 1), 32), task.objectives))
        table = jnp.atleast_2d(jnp.asarray(self.weights, float))
        if table.shape[1] != task.objectives or len(table) > rows:
            raise ValueError(
                f"WeightedSum: weights has shape {table.shape}, but needs a column for each of the "
                f"{task.objectives} objectives, and at most pop_size = {rows} rows."
            )
        return table

    def _select(self, key: Array, search: Any, n: int, task: Task) -> Array:
        # Row i belongs to weighting i % parts, and each part is sorted.
        rows, parts = self._rows(task), len(self._table(task))
        part = np.arange(n, dtype=np.int32) % rows % parts
        return part + parts * integers.below(key, (2, n), (rows - part - 1) // parts + 1).min(0)  # type: ignore[return-value]

    def _advance(
        self, key: Array, search: Archived, children: Pool, draw: PyTree, task: Task
    ) -> Archived:
        pool, table = children + search.pool, self._table(task)
        fs = pool.fitness.vectors
        fs = normalized(fs, pool.fitness.feasible) if self.weights is None else fs

        def ranking(weights: Array) -> Array:
            return score(jnp.where(weights > 0, weights * fs, 0).sum(1), pool.fitness)

        place, part = np.divmod(np.arange(len(children)), len(table))
        return search.replace(pool=pool[sorting.argsort(jax.vmap(ranking)(table))[part, place]])

    def _best(self, state: State) -> tuple[PyTree, Fitness]:
        if self.weights is None or len(self._table(state.task)) > 1:
            return super()._best(state)
        pool = state.search.pool
        leader = take((pool.genomes, pool.fitness), 0)
        return select(leader[1].feasible, leader, (state.best_genome, state.best_fitness))
