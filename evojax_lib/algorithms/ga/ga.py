"""The genetic algorithm."""

from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import integers
from evojax_lib.algorithms.ga.genetic import Genetic
from evojax_lib.core.algorithm import register
from evojax_lib.core.arrays import PyTree, joined, select, take
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import Task
from evojax_lib.operators.pairing import Pairing, RandomPairs, partners
from evojax_lib.operators.selection import Selection, Tournament
from evojax_lib.operators.survival import Competition, Survival
from evojax_lib.operators.variation import vary


class Population(NamedTuple):
    """Genomes, their fitness, and how many of the first population have been evaluated."""

    genomes: PyTree
    fitness: Fitness
    seen: Array


@register
class GA(Genetic):
    """A genetic algorithm for any space or pytree of spaces.

    A generation selects a mating pool, pairs its members, gives each couple two children by
    crossover and mutation, and lets `survival` form the next population. With `SteadyState`, an ask
    returns its few children, and the first population is handed out over several asks.

    Attributes:
        crossover, mutation: By default those that suit each space. For a pytree of spaces, one
            operator applies to the parts that it can handle, and a matching pytree gives each part
            its own.
        selection, survival, pairing: See `evojax_lib.operators`.
        pop_size: 64 by default.
    """

    selection: Selection = Tournament(balanced=True)
    survival: Survival = Competition()
    pairing: Pairing = RandomPairs()

    def checked(self) -> Self:
        for name, kind, example in (
            ("selection", Selection, "Tournament"),
            ("survival", Survival, "Elitism"),
            ("pairing", Pairing, "BestPairs"),
        ):
            if not isinstance(getattr(self, name), kind):
                raise TypeError(
                    f"{type(self).__name__}: {name} must be a {kind.__name__}, such as "
                    f"operators.{example}(), not {getattr(self, name)!r}."
                )
        return super().checked()

    def _default_pop_size(self, task: Task) -> int:
        return 64

    def _members(self, task: Task) -> int:
        return super()._rows(task)

    def _rows(self, task: Task) -> int:
        return self.survival.children(self._members(task))

    def _start(self, key: Array, task: Task) -> Population:
        size = self._members(task)
        genomes = task.with_x0(task.space.sample(key, size))
        unknown = Fitness.worst(task.constraints > 0, (size,))
        return Population(genomes, unknown, jnp.zeros((), np.int32))

    def _unseen(self, search: Population, task: Task) -> tuple[Array, Array]:
        """Whether the first population is still being evaluated, and from which row on."""
        size = self._members(task)
        return search.seen < size, jnp.minimum(search.seen, size - self._rows(task))

    def _breed(
        self, key: Array, space: Any, first: PyTree, second: PyTree, allowed: Array
    ) -> PyTree:
        return vary(key, space, self.crossover, self.mutation, first, second, allowed, True)

    def _propose(self, key: Array, search: Population, task: Task) -> tuple[PyTree, Any]:
        rows, (select_key, breed_key) = self._rows(task), integers.fork(key)
        fitness = self.survival.rated(task.space, search.genomes, search.fitness)
        pool = self.selection.choose(select_key, fitness, rows + rows % 2)
        allowed = self.pairing.allows(fitness[pool[::2]], fitness[pool[1::2]]).repeat(2)[:rows]
        starting, offset = self._unseen(search, task)
        mothers = jnp.where(starting, offset + jnp.arange(rows, dtype=np.int32), pool[:rows])
        # Without the barrier, XLA repeats the selection inside its loop over the genes.
        parents = lax.optimization_barrier((mothers, partners(pool)[:rows]))
        first, second = (take(search.genomes, own) for own in parents)
        children = self._breed(breed_key, task.space, first, second, allowed)
        return select(starting, first, children), None

    def _update(
        self, key: Array, search: Any, genomes: PyTree, draw: Any, fitness: Fitness, task: Task
    ) -> Population:
        size, rows = self._members(task), self._rows(task)
        starting, offset = self._unseen(search, task)
        places = jnp.arange(size, dtype=np.int32)
        told = (places >= offset) & (places < offset + rows)
        kept = jnp.where(
            starting,
            jnp.where(told, size + places - offset, places),
            self.survival.survivors(search.fitness, fitness),
        )
        everyone = joined((search.genomes, search.fitness), (genomes, fitness))
        return Population(*take(everyone, kept), jnp.minimum(search.seen + rows, size))
