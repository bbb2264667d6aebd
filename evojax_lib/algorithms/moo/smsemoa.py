"""SMS-EMOA."""

from jax import Array

from evojax_lib.algorithms.moo.base import Breeding, Pool, Population
from evojax_lib.algorithms.moo.cut import VOLUME_LIMIT, Cut
from evojax_lib.core.algorithm import register
from evojax_lib.core.space import Space
from evojax_lib.core.state import Task
from evojax_lib.core.struct import setting
from evojax_lib.pareto import dominance


@register
class SMSEMOA(Breeding):
    """Selection by dominated hypervolume, for two to four objectives.

    Beume, Naujoks and Emmerich, "SMS-EMOA: multiobjective selection based on dominated
    hypervolume" (2007). The member of the worst front that adds the least hypervolume to it goes.

    The paper breeds one child at a time, from random parents. This batched form breeds `pop_size`
    by tournaments on the front, and then applies that rule `pop_size` times, with exact
    contributions after every removal.

    Attributes:
        margin: How far the reference point lies beyond the front's worst values, as a fraction of
            its range. A larger one draws more points to the front's edges.
        pop_size: 100 by default.
    """

    margin: float = setting(1.0, positive=True, high=1e3)

    def _handles(self, space: Space, objectives: int) -> bool:
        return objectives <= VOLUME_LIMIT and super()._handles(space, objectives)

    def _survive(self, key: Array, search: Population, children: Pool, task: Task) -> Population:
        pool = search.pool + children
        ranks = dominance.sort(pool.fitness)[0]
        kept = Cut.of(ranks, len(children)).by_volume(pool.fitness, self.margin)
        return search.replace(pool=pool[kept], merit=ranks[kept])

    def _leading(self, search: Population) -> Array:
        return (search.merit == 0) & search.pool.fitness.feasible
