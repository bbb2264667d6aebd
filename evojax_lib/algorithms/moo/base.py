"""What all algorithms for several objectives share: the front, the compromise, and breeding."""

from typing import Any, Self

import jax.numpy as jnp
from jax import Array, lax

from evojax_kernels import integers, order
from evojax_lib.algorithms.ga.genetic import Genetic
from evojax_lib.core.algorithm import Algorithm
from evojax_lib.core.arrays import PyTree, joined, rows_of, same_rows, select, take
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.space import Space
from evojax_lib.core.state import State, Task
from evojax_lib.core.struct import Struct, setting
from evojax_lib.operators import variation
from evojax_lib.operators.reals import SBX
from evojax_lib.operators.selection import tournament
from evojax_lib.pareto.choice import nearest_to_ideal
from evojax_lib.pareto.dominance import leading
from evojax_lib.pareto.points import normalized

# How many partners a parent meets under a mating restriction.
_SUITORS = 16
# How many real variables of a child mutate, on average, in an algorithm that `_mutates_gently`.
_GENTLE = 0.7


class Pool(Struct):
    """Genomes with their fitness. `a + b` joins two, and `pool[rows]` picks from one."""

    genomes: PyTree
    fitness: Fitness

    @classmethod
    def unevaluated(cls, genomes: PyTree, task: Task) -> Self:
        """Rows that count as failed, so that anything evaluated takes their place."""
        rows = (rows_of(genomes),)
        return cls(genomes, Fitness.worst(task.constraints > 0, rows, task.objectives))

    def __len__(self) -> int:
        return len(self.fitness.keys)

    def __getitem__(self, index: Any) -> Self:
        return take(self, index)

    def __add__(self, other: Self) -> Self:
        return joined(self, other)


def score(costs: Array, fitness: Fitness) -> Array:
    """Integers that order feasible rows by `costs`, then infeasible ones, then failures."""
    return Fitness(order.to_keys(jnp.where(fitness.failed, jnp.nan, costs)), fitness.excess).score


def all_real(space: Space) -> bool:
    """Whether every part of the space is crossed by `SBX` by default."""
    parts = variation.parts_of(space)
    return all(isinstance(variation.default_crossover(part), SBX) for part in parts)


class Population(Struct):
    """The variables of an algorithm that keeps one set of candidates.

    Attributes:
        merit: An integer for each member; the lower wins a tournament.
        memory: Whatever else the algorithm keeps.
        fresh: Whether the members are the first sample, still to be evaluated.
    """

    pool: Pool
    merit: Array
    memory: PyTree
    fresh: Array


class MultiObjective(Algorithm):
    """An algorithm for several objectives.

    `front` marks the feasible members that no other member dominates. `best` is the one among them
    nearest to the ideal point, with each objective scaled to the front's range: the choice of
    `pareto.compromise`. While nothing is feasible it is the least violating candidate.
    """

    def _handles(self, space: Space, objectives: int) -> bool:
        return objectives > 1 and super()._handles(space, 1)

    def _default_pop_size(self, task: Task) -> int:
        return 100

    def _start(self, key: Array, task: Task) -> Any:
        rows = self._rows(task)
        pool = Pool.unevaluated(task.with_x0(task.space.sample(key, rows)), task)
        return Population(pool, jnp.zeros(rows, int), self._memory(task), jnp.ones((), bool))

    def _memory(self, task: Task) -> PyTree:
        """The first value of `Population.memory`."""
        return None

    def _members(self, search: Any) -> Pool:
        """The evaluated candidates among which the front lies."""
        return search.pool

    def _leading(self, search: Any) -> Array:
        """The mask of the front among the members. Override it where the ranks are at hand."""
        return leading(self._members(search).fitness)

    def _front(self, state: State) -> tuple[PyTree, Fitness, Array]:
        members = self._members(state.search)
        return members.genomes, members.fitness, self._leading(state.search)

    def _best(self, state: State) -> tuple[PyTree, Fitness]:
        genomes, fitness, mask = self._front(state)
        choice = take((genomes, fitness), nearest_to_ideal(fitness.vectors, mask))
        return select(mask.any(), choice, (state.best_genome, state.best_fitness))


class Breeding(MultiObjective, Genetic):
    """An algorithm for several objectives that crosses and mutates, and so takes any space.

    A subclass writes `_survive`, and `_select` unless it mates by binary tournaments on `merit`.
    A child that crossover leaves equal to its first parent always mutates, since evaluating a copy
    would be wasted.

    Attributes:
        mating_radius: A mating restriction. A parent takes the first of 16 selected partners that
            lies within this distance, or else the nearest. Distance is between objective values,
            each scaled to the population's range. By default there is no restriction.
    """

    mating_radius: float | None = setting(None, low=0)

    def _select(self, key: Array, search: Population, n: int, task: Task) -> Array:
        """`n` rows of `search.pool`, in random order; `n` is a multiple of the rows asked."""
        return tournament(key, search.merit, n)

    def _survive(self, key: Array, search: Population, children: Pool, task: Task) -> Population:
        """The next pool, merit and memory."""
        raise NotImplementedError

    def _propose(self, key: Array, search: Any, task: Task) -> tuple[PyTree, PyTree]:
        select_key, breed_key = integers.fork(key)
        rows = self._rows(task)
        chosen = self._select(select_key, search, self._draws * rows, task)
        children = self._breed(breed_key, search.pool, chosen.reshape(-1, rows), task)
        return select(search.fresh, take(search.pool.genomes, slice(rows)), children), None

    def _update(
        self, key: Array, search: Any, genomes: PyTree, draw: PyTree, fitness: Fitness, task: Task
    ) -> Any:
        search = self._survive(key, search, Pool(genomes, fitness), task)
        return search.replace(merit=search.merit.astype(int), fresh=jnp.zeros((), bool))

    @property
    def _draws(self) -> int:
        """How many parents are selected for each child."""
        return 2 if self.mating_radius is None else 1 + _SUITORS

    def _mutates_gently(self, task: Task) -> bool:
        """Whether `d` real variables mutate at `0.7 / d` by default, rather than at `1 / d`."""
        return False

    def _breed(self, key: Array, pool: Pool, chosen: Array, task: Task) -> PyTree:
        """A child for each column of `chosen`, which holds `_draws` rows of `pool`."""
        cross_key, mutate_key = integers.fork(key)
        # The barrier keeps XLA from repeating the selection for every variable.
        couples = lax.optimization_barrier((chosen[0], self._mate(pool, chosen)))
        first, second = (take(pool.genomes, rows) for rows in couples)
        children = variation.cross(cross_key, task.space, self.crossover, first, second)
        copies = same_rows(children, first)
        mutation = self.mutation
        usual = isinstance(mutation, variation.DefaultMutation) and mutation.rate is None
        if usual and self._mutates_gently(task) and all_real(task.space):
            mutation = variation.DefaultMutation(_GENTLE / task.space.size)
        return variation.mutate(mutate_key, task.space, mutation, children, copies)

    def _mate(self, pool: Pool, chosen: Array) -> Array:
        if self.mating_radius is None:
            return chosen[1]
        points = normalized(pool.fitness.vectors)[chosen]
        distances = jnp.sqrt(((points[1:] - points[0]) ** 2).sum(-1))
        costs = jnp.where(chosen[1:] == chosen[0], jnp.inf, distances)
        nearest = jnp.maximum(costs, self.mating_radius).argmin(0)
        return jnp.take_along_axis(chosen[1:], nearest[None], 0)[0]
