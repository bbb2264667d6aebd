"""SHADE and L-SHADE."""

from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import random
from evojax_lib.algorithms.de.adaptive import Adapting, AdaptiveDE, Controls, mean
from evojax_lib.core import counts
from evojax_lib.core.algorithm import register
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import Task
from evojax_lib.core.struct import setting, whole

# A centre so low that every `cr` drawn about it is 0.
_TERMINAL = -1.0


@register
class SHADE(AdaptiveDE):
    """`JADE` with a history of successful settings in place of one moving centre.

    Tanabe and Fukunaga, "Success-history based parameter adaptation for differential evolution"
    (2013). Each trial draws `f` and `cr` about a random entry of `state.search.memory`. A
    generation with successes overwrites the oldest entry with their means, weighted by how much
    each improved. Each trial picks its guide from its own share of the best, at most a fifth.

    Attributes:
        memory: The number of entries; by default as many as there are members.
        pop_size: By default 5 a variable, from 30 to 100.
    """

    memory: int | None = whole(None)

    def _slots(self, task: Task) -> int:
        return self.memory or self._rows(task)

    def _share(self, key: Array, rows: int) -> Any:
        return 2 / rows + max(0.2 - 2 / rows, 0) * random.uniform(key, (1, rows))[0]

    def _learn(self, centre: Controls, used: Controls, gains: Array) -> Controls:
        return Controls(mean(used.f, gains * used.f), mean(used.cr, gains))


class Shrinking(Adapting):
    """`Adapting`, with the number of members alive and a counter of evaluations."""

    active: Array
    spent: Array


@register
class LSHADE(SHADE):
    """`SHADE` with a population that shrinks linearly to 4 as the budget is spent.

    Tanabe and Fukunaga, "Improving the search performance of SHADE using linear population size
    reduction" (2014). The worst members go first. The archive is 2.6 times the population. The
    mean of `cr` is a Lehmer mean too, and an entry whose successes all had `cr = 0` stays there.

    The schedule spans `max_evals`, or 10,000 evaluations a variable if there is none. Only the
    first `state.active` rows of an ask count.

    Attributes:
        memory: The number of entries in the history.
        p: The share of the population that a guide is picked from; two members at least.
        pop_size: At the start; by default 18 a variable, up to 1,800.
    """

    memory: int | None = whole(6)
    p: float = setting(0.11, high=1, positive=True)

    _archive_ratio: ClassVar[float] = 2.6

    def _default_pop_size(self, task: Task) -> int:
        return 18 * min(task.space.size, 100)

    def _size(self, search: Shrinking) -> Array:
        return search.active

    def _share(self, key: Array, rows: int) -> Any:
        return self.p

    def _start(self, key: Array, task: Task) -> Shrinking:
        active = jnp.full((), self._rows(task), np.int32)
        return Shrinking(**vars(super()._start(key, task)), active=active, spent=jnp.zeros(2, "u4"))

    def _learn(self, centre: Controls, used: Controls, gains: Array) -> Controls:
        cr = mean(used.cr, gains * used.cr)
        ended = (centre.cr == _TERMINAL) | (cr == 0)
        return Controls(mean(used.f, gains * used.f), jnp.where(ended, _TERMINAL, cr))

    def _update(
        self, key: Array, search: Any, genomes: Array, draw: Controls, fitness: Fitness, task: Task
    ) -> Adapting:
        spent = counts.add(search.spent, search.active)
        budget = jnp.where(task.max_evals > 0, task.max_evals, 1e4 * task.space.size)
        left = jnp.maximum(1 - counts.to_float(spent) / budget, 0)
        least = self._least_pop_size
        active = least + jnp.round((len(genomes) - least) * left).astype(np.int32)
        search = super()._update(key, search, genomes, draw, fitness, task)
        archived = jnp.minimum(search.archived, self._capacity(active))
        return search.replace(active=active, spent=spent, archived=archived)
