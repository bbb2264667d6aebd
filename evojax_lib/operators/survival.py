"""Who forms the next population."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_kernels import sorting
from evojax_kernels.native import places
from evojax_lib.core.arrays import PyTree, joined
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.space import Space
from evojax_lib.core.struct import Struct, whole
from evojax_lib.operators.selection import as_fitness


class Survival(Struct):
    """Forms the next population from parents and children. A subclass writes `survivors`."""

    def children(self, pop_size: int) -> int:
        """How many children a generation breeds. Raises if the population is too small."""
        return pop_size

    def survivors(self, parents: Fitness, children: Fitness) -> Array:
        """As many rows as there are parents, counted through the parents and then the children."""
        raise NotImplementedError

    def rated(self, space: Space, genomes: PyTree, fitness: Fitness) -> Fitness:
        """The fitness by which a population's members are chosen as parents."""
        return fitness

    def __call__(self, parents: Any, children: Any) -> Array:
        """Indices into `concatenate([parents, children])`, values of which lower is better."""
        survival = self.checked()
        parents, children = as_fitness("parents", parents), as_fitness("children", children)
        needed = survival.children(len(parents.keys))
        if len(children.keys) != needed:
            raise ValueError(f"children must hold {needed} values, not {len(children.keys)}.")
        return _survivors(survival, parents, children)


_survivors = jax.jit(lambda survival, *fitness: survival.survivors(*fitness))


class Generational(Survival):
    """Full replacement: the children are the next population."""

    def survivors(self, parents: Fitness, children: Fitness) -> Array:
        return len(parents.keys) + places(len(children.keys))


class Competition(Survival):
    """The best of parents and children together. A child wins a tie, and so crosses plateaus."""

    def survivors(self, parents: Fitness, children: Fitness) -> Array:
        size, born = len(parents.keys), len(children.keys)
        best = sorting.argsort(joined(children.score, parents.score))[:size]
        return jnp.where(best < born, best + size, best - born)


class Few(Survival):
    """A rule about `n` members, who must be fewer than the population."""

    n: int = whole(2)

    def children(self, pop_size: int) -> int:
        if self.n >= pop_size:
            raise ValueError(
                f"{type(self).__name__}: n={self.n} must be less than the population of "
                f"{pop_size}. Give a pop_size of at least {self.n + 1}."
            )
        return pop_size


class Elitism(Few):
    """The children, except that the best `n` parents displace the worst children that they beat."""

    def survivors(self, parents: Fitness, children: Fitness) -> Array:
        size = len(parents.keys)
        elites = sorting.least(parents.score, self.n)
        worst = sorting.least(~children.score, self.n)
        stays = parents[elites].beats(children[worst])
        return (size + places(size)).at[worst].set(jnp.where(stays, elites, size + worst))


class SteadyState(Few):
    """Each generation breeds `n` children, who replace the worst `n` parents."""

    def children(self, pop_size: int) -> int:
        super().children(pop_size)
        return self.n

    def survivors(self, parents: Fitness, children: Fitness) -> Array:
        size = len(parents.keys)
        return places(size).at[sorting.least(~parents.score, self.n)].set(size + places(self.n))
