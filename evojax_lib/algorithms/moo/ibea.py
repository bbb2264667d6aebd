"""IBEA."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import epsilon
from evojax_lib.algorithms.moo.base import Breeding, Pool, Population, score
from evojax_lib.algorithms.moo.cut import Cut
from evojax_lib.core.algorithm import register
from evojax_lib.core.state import Task
from evojax_lib.core.struct import setting
from evojax_lib.pareto.points import normalized


@register
class IBEA(Breeding):
    """The adaptive indicator-based evolutionary algorithm, with the additive epsilon indicator.

    Zitzler and Kuenzli, "Indicator-based selection in multiobjective search" (2004). With the
    objectives scaled to [0, 1], `I(a, b)` is how far `a` must move to cover `b`, and the loss of
    `b` is the sum of `exp(-I(a, b) / kappa)` over the others. The member of greatest loss goes, one
    at a time, and the lesser loss wins a tournament. Infeasible members go first, by violation.

    Attributes:
        kappa: The smaller, the more a member's strongest rival alone decides its loss.
        pop_size: 100 by default.
    """

    kappa: float = setting(0.05, low=0.0125)

    def _survive(self, key: Array, search: Population, children: Pool, task: Task) -> Population:
        pool = search.pool + children
        fitness = pool.fitness
        excess = fitness.failed.astype(np.int32) if fitness.excess is None else fitness.excess
        cut = Cut.of(excess, len(children))
        points = jnp.clip(normalized(fitness.vectors, cut.safe | cut.contested), 0, 1)
        kept = cut.rows(epsilon.thin(points, self.kappa, cut.contested, cut.surplus))
        pool = pool[kept]
        loss = epsilon.losses(points[kept], self.kappa, pool.fitness.feasible)
        return search.replace(pool=pool, merit=score(loss, pool.fitness))
