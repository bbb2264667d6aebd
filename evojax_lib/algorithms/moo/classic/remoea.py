"""Rudolph's elitist algorithm."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import integers, pairs, sorting
from evojax_kernels.pairs import covers
from evojax_lib.algorithms.moo.base import Pool
from evojax_lib.algorithms.moo.classic.archiving import Archived, Generational, common_keys
from evojax_lib.core.algorithm import register
from evojax_lib.core.arrays import PyTree
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import Task


def survivors(parents: Fitness, children: Fitness) -> Array:
    """As many rows as there are parents, counted through the parents and then the children."""
    old, new = common_keys(parents, children)
    leading = (pairs.dominator_sums(new, np.int32(1)) == 0) & ~children.failed

    def first_conqueror(parent: Array) -> Array:
        wins = leading & pairs.dominates(new.T, parent)
        return jnp.where(wins, jnp.arange(len(new)), len(new)).min()

    conquerors = pairs.by_rows(first_conqueror, old, len(new))
    stays = conquerors == len(new)
    enters = jnp.zeros(len(new), bool).at[conquerors].set(True, mode="drop")
    covered = pairs.by_rows(lambda child: (stays & covers(old.T, child)).any(), new, len(old))
    turns = jnp.select([enters, leading & ~covered, leading, ~children.failed], [0, 1, 2, 3], 4)
    return sorting.argsort(jnp.append(jnp.where(stays, 0, 5), turns).astype(np.int32))[: len(old)]


@register
class REMOEA(Generational):
    """Rudolph's elitist multi-objective algorithm, which converges to the Pareto set.

    The paper was not at hand, and this is the reading built. Parents mate at random. Each
    non-dominated child that dominates a remaining parent enters, and those parents leave. Free
    places go first to non-dominated children that no parent covers, then to the other non-dominated
    ones, and then to the rest. Nothing keeps the population diverse. The archive is only a record.

    Attributes:
        pop_size: 100 by default.
    """

    def _select(self, key: Array, search: Any, n: int, task: Task) -> Array:
        return integers.below(key, (n,), len(search.pool))

    def _advance(
        self, key: Array, search: Archived, children: Pool, draw: PyTree, task: Task
    ) -> Archived:
        rows = survivors(search.pool.fitness, children.fitness)
        return search.replace(pool=(search.pool + children)[rows])
