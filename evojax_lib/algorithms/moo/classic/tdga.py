"""The thermodynamical genetic algorithm."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import order, random, sorting
from evojax_kernels.native import argleast, gather, read
from evojax_lib.algorithms.moo.base import Pool
from evojax_lib.algorithms.moo.classic.archiving import Archived, Generational
from evojax_lib.algorithms.moo.classic.moga import pareto_rank
from evojax_lib.core.algorithm import register
from evojax_lib.core.arrays import PyTree, joined, rows_of, select
from evojax_lib.core.space import Space
from evojax_lib.core.state import Task
from evojax_lib.core.struct import setting
from evojax_lib.operators import variation
from evojax_lib.pareto.grid import cells_of
from evojax_lib.spaces import Binary

_ALLELES = 16
_AT_ONCE = 16


def alleles_of(space: Space, genomes: PyTree) -> Array:
    """Each position of each genome as one of 16 equal parts of that position's range."""
    n, positions = rows_of(genomes), []
    for part, own in zip(
        variation.parts_of(space), variation.split_parts(space, genomes), strict=True
    ):
        own = Binary.decode(part, own) if isinstance(part, Binary) else own
        positions += [leaf.reshape(n, -1).astype(float) for leaf in jax.tree.leaves(own)]
    table = jnp.concatenate(positions, 1)
    return cells_of(table, table, None, _ALLELES)


def least_free_energy(energy: Array, alleles: Array, temperature: Any, n: int) -> Array:
    """`n` rows, each of which gives the population so far the least `mean energy - T entropy`.

    Up to terms that are the same for all, a candidate costs its energy, plus `T` times what it adds
    to the sum of `c ln c` over the counts `c` of all alleles.
    """
    counts = np.arange(n + 2.0)
    rises = jnp.asarray(np.diff(counts * np.log(np.maximum(counts, 1)), 2))
    # Positions are added a few at a time, which XLA vectorises as it does not a sum over all.
    size, width = alleles.shape[1], min(alleles.shape[1], _AT_ONCE)
    alleles = jnp.pad(alleles, ((0, 0), (0, -size % width)))
    columns = lax.optimization_barrier(alleles.T.reshape(width, -1, len(alleles)))
    weights = jnp.where(np.arange(alleles.shape[1]) < size, temperature, 0)

    def add(carry: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Array]:
        costs, seen = carry
        row = argleast(order.to_keys(costs))
        own = read(alleles, row)
        rise = weights * gather(rises, sorting.pick(seen, own[:, None])[:, 0])
        groups = lax.optimization_barrier([a.reshape(width, -1, 1) for a in (own, rise)])
        parts = sum(jnp.where(c == a, r, 0) for c, a, r in zip(columns, *groups, strict=True))
        seen += own[:, None] == np.arange(_ALLELES, dtype=np.int32)
        return (costs + lax.optimization_barrier(parts).sum(0), seen), row

    return lax.scan(add, (energy, jnp.zeros((len(weights), _ALLELES), np.int32)), length=n)[1]


@register
class TDGA(Generational):
    """The thermodynamical genetic algorithm (Kita, Yabumoto, Mori and Nishikawa, 1996).

    The paper was not at hand, and this is the reading built. The members are paired to make as many
    children, and parents and children alike mutate, so an ask returns twice `pop_size` rows. From
    these and the old non-dominated members, the next population is built one at a time: each time
    the candidate that leaves the least free energy, `mean energy - temperature * entropy`. Energy
    is the rank of `MOGA`. Entropy is summed over the positions of a genome; a number counts as one
    of 16 equal parts of the candidates' range. The archive is only a record.

    Attributes:
        temperature: At the start; by default 2 over the number of variables.
        final: The last temperature, as a fraction of the first. It falls by a constant factor over
            `max_evals`, or without a budget over 250 generations.
        pop_size: 50 by default.
    """

    temperature: float | None = setting(None, low=0, high=1e12)
    final: float = setting(0.25, high=1, positive=True)

    _asks_population: ClassVar[bool] = False

    def _default_pop_size(self, task: Task) -> int:
        return 50

    def _rows(self, task: Task) -> int:
        return 2 * super()._rows(task)

    def _propose(self, key: Array, search: Any, task: Task) -> tuple[PyTree, PyTree]:
        # The pool has room for a first ask; later the members are in both of its halves.
        pair_key, breed_key, mutate_key = random.split(key, 3)
        members = search.pool[: len(search.pool) // 2]
        line = sorting.shuffles(pair_key, 1, len(members))[0]
        couples = line[(np.arange(self._draws)[:, None] + np.arange(len(line))) % len(line)]
        children = joined(
            self._breed(breed_key, members, couples, task),
            variation.neighbours(mutate_key, task.space, self.mutation, members.genomes),
        )
        return select(search.fresh, search.pool.genomes, children), None

    def _advance(
        self, key: Array, search: Archived, children: Pool, draw: PyTree, task: Task
    ) -> Archived:
        size = len(children) // 2
        members = search.pool[:size]
        pool = children + members
        allowed = jnp.append(jnp.ones(len(children), bool), pareto_rank(members.fitness) == 1)
        energy = jnp.where(allowed & ~pool.fitness.failed, pareto_rank(pool.fitness), jnp.inf)
        first = 2 / task.space.size if self.temperature is None else self.temperature
        temperature = first * self.final ** self._progress(search, task)
        alleles = alleles_of(task.space, pool.genomes)
        rows = least_free_energy(energy.astype(float), alleles, temperature, size)
        return search.replace(pool=pool[jnp.tile(rows, 2)])
