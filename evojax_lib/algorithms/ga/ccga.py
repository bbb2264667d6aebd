"""The cooperative coevolutionary genetic algorithm."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import integers, pairs
from evojax_lib.algorithms.ga.ga import GA, Population
from evojax_lib.algorithms.ga.species import Blocks
from evojax_lib.core.algorithm import register
from evojax_lib.core.arrays import PyTree, joined, rows_of, select, take
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.space import Space
from evojax_lib.core.state import State, Task
from evojax_lib.core.struct import static, whole
from evojax_lib.operators.variation import assign, join_parts, neighbours, parts_of, split_parts
from evojax_lib.pareto.archive import Archive
from evojax_lib.pareto.choice import nearest_to_ideal
from evojax_lib.pareto.dominance import dominance_keys


class Species(NamedTuple):
    """All subpopulations.

    Attributes:
        members, fitness: One entry for each part of the space, with axes `(species, member)`.
        team, team_fitness: The best complete genome so far, along a leading axis of length 1.
        turn: The species that breeds next; -1 before the first evaluation.
        front: With several objectives, the non-dominated complete genomes.
    """

    members: tuple[PyTree, ...]
    fitness: tuple[Fitness, ...]
    team: PyTree
    team_fitness: Fitness
    turn: Array
    front: Archive | None = None


def _ranked(fitness: Fitness, front: Archive | None) -> Fitness:
    """With several objectives, one value for each row: how many rows and teams dominate it."""
    if front is None:
        return fitness
    counts = pairs.dominator_sums(dominance_keys(joined(fitness, front.fitness)), np.int32(1))
    return Fitness.of(jnp.where(fitness.failed, jnp.nan, counts[: len(fitness.keys)].astype(float)))


@register
class CCGA(GA):
    """Cooperative coevolution (Potter and De Jong, 1994): a population for each block of variables.

    The populations take turns to run one generation of a `GA`. A member is scored in the best
    complete solution so far, in place of that solution's own block. The first generation scores
    random teams. It suits problems whose blocks interact little.

    The paper has one objective. With several, an archive keeps up to 100 non-dominated complete
    solutions, or `pop_size` if that is more. A member is scored in a random one of them, by how
    many solutions dominate the result. With constraints, and unless partners are random, half of
    those solutions mutate first: a front along a constraint cannot spread by one block at a time.
    `best` is the choice of `pareto.compromise`.

    Attributes:
        block: Variables in a block: by default 1, or 8 of a `Binary` space. Blocks do not span the
            parts of a pytree, and a permutation or a tree is one block.
        random_partners: CCGA-2: also score each member among random members of the other
            populations, and keep the better score. An ask then returns twice `pop_size` rows.
        pop_size: Of each population; 32 by default.

    The other attributes are `GA`'s. Operators see one block as their whole space.
    """

    block: int | None = whole(None)
    random_partners: bool = static(False)

    def _handles(self, space: Space, objectives: int) -> bool:
        return self._breeds(space)

    def _default_pop_size(self, task: Task) -> int:
        return 32

    def _rows(self, task: Task) -> int:
        if super()._rows(task) != self._members(task):
            raise ValueError(
                "CCGA breeds whole generations, so survival cannot be SteadyState. "
                "Use Elitism() or Competition()."
            )
        return self._members(task) * (1 + self.random_partners)

    def _blocks(self, task: Task) -> list[Blocks]:
        return [Blocks.of(part, self.block) for part in parts_of(task.space)]

    def _start(self, key: Array, task: Task) -> Species:  # type: ignore[override]
        first = super()._start(key, task)
        size, constrained, front = self._members(task), task.constraints > 0, None
        if task.objectives > 1:
            example = take(first.genomes, 0)
            front = Archive.empty(max(size, 100), task.objectives, example, constrained=constrained)
        unknown = Fitness.worst(constrained, (size,), task.objectives)
        return self._founded(first.genomes, unknown, task)._replace(turn=jnp.int32(-1), front=front)

    def _founded(self, genomes: PyTree, fitness: Fitness, task: Task) -> Species:
        """Populations cut from complete genomes, each block with the fitness of its genome."""
        members, scores = [], []
        for blocks, own in zip(self._blocks(task), split_parts(task.space, genomes), strict=True):
            indices = jnp.arange(blocks.number)
            members.append(jax.vmap(blocks.read, (None, 0))(own, indices))
            scores.append(jax.vmap(lambda _: fitness)(indices))
        team = take((genomes, fitness), fitness.argmin()[None])
        return Species(tuple(members), tuple(scores), *team, jnp.int32(0))

    def _in_turn(self, step: Callable[..., Any], search: Species, task: Task) -> Any:
        """`step(part, blocks, index)` for the species whose turn it is."""
        cuts = self._blocks(task)
        starts = np.cumsum([0] + [blocks.number for blocks in cuts], dtype=np.int32)
        turn = jnp.maximum(search.turn, 0)

        def branch(part: int) -> Any:
            return step(part, cuts[part], turn - starts[part])

        branches = [functools.partial(branch, part) for part in range(len(cuts))]
        return lax.switch((turn >= starts[1:]).sum(), branches)

    def _local(
        self, search: Species, task: Task, part: int, blocks: Blocks, index: Array
    ) -> tuple[GA, Population, Task]:
        """One species as a GA. The team's block stands in for its best member, freshly scored."""
        own_operators = {
            r: assign(r, getattr(self, r), task.space)[part] for r in ("crossover", "mutation")
        }
        rules = {name: getattr(self, name) for name in ("selection", "survival", "pairing")}
        size = self._members(task)
        ga = GA(pop_size=size).replace(**own_operators, **rules)
        members, fitness = take((search.members[part], search.fitness[part]), index)
        own = blocks.read(split_parts(task.space, search.team)[part], index)
        leader = jnp.arange(size) == fitness.argmin()
        if search.front is None:
            members, fitness = select(leader, (own, search.team_fitness), (members, fitness))
        population = Population(members, fitness, jnp.int32(size))
        return ga, population, task.replace(space=blocks.subspace(index), x0=None)

    def _teams(self, search: Species, task: Task, choice: Callable[[int, Blocks], Array]) -> PyTree:
        """Complete genomes. `choice` gives the members of a part, with axes `(species, row)`."""
        parts = [
            blocks.assemble(jax.vmap(take)(search.members[part], choice(part, blocks)))
            for part, blocks in enumerate(self._blocks(task))
        ]
        return join_parts(task.space, parts)

    def _partners(self, key: Array, search: Species, task: Task) -> PyTree:
        """For each row of an ask, the complete genome that a member is set into."""
        size, keys = self._members(task), integers.fork(key, len(search.members) + 1)
        if search.front is None:
            best = take(search.team, jnp.zeros(size, int))
        else:
            teams = jnp.maximum(search.front.filled.sum(), 1)
            best = take(search.front.xs, integers.below(keys[-1], (size,), teams))
            if task.constraints and not self.random_partners:
                moved = neighbours(keys[0], task.space, self.mutation, best)
                best = select(jnp.arange(size) % 2 == 1, moved, best)
        if not self.random_partners:
            return best

        def anyone(part: int, blocks: Blocks) -> Array:
            return integers.below(keys[part], (blocks.number, size), size)

        return joined(best, self._teams(search, task, anyone))

    def _propose(self, key: Array, search: Any, task: Task) -> tuple[PyTree, None]:
        breed_key, partner_key = integers.fork(key)
        rows = jnp.arange(self._rows(task)) % self._members(task)
        partners = self._partners(partner_key, search, task)

        def breed(part: int, blocks: Blocks, index: Array) -> PyTree:
            ga, population, local = self._local(search, task, part, blocks, index)
            population = population._replace(fitness=_ranked(population.fitness, search.front))
            children = take(ga._propose(breed_key, population, local)[0], rows)
            teams = list(split_parts(task.space, partners))
            teams[part] = blocks.write(teams[part], index, children)
            return join_parts(task.space, teams)

        def first() -> PyTree:
            # Rows beyond the population's size meet other partners, so that they are not repeats.
            def choice(part: int, blocks: Blocks) -> Array:
                shifts = (jnp.arange(blocks.number)[:, None] + part) * (
                    jnp.arange(len(rows)) != rows
                )
                return (rows + shifts) % self._members(task)

            return self._teams(search, task, choice)

        return lax.cond(search.turn < 0, first, lambda: self._in_turn(breed, search, task)), None

    def _update(  # type: ignore[override]
        self, key: Array, search: Any, genomes: PyTree, draw: Any, fitness: Fitness, task: Task
    ) -> Species:
        size, front = self._members(task), search.front
        if front is not None:
            front = front.offered(key, genomes, fitness)
        if rows_of(genomes) > size:
            ranks = _ranked(fitness, front)
            both = (
                take((genomes, fitness), slice(size, None)),
                take((genomes, fitness), slice(size)),
            )
            genomes, fitness = select(ranks[size:].beats(ranks[:size]), *both)

        def survive(part: int, blocks: Blocks, index: Array) -> Species:
            ga, population, local = self._local(search, task, part, blocks, index)
            children = blocks.read(split_parts(task.space, genomes)[part], index)
            # Members carry their own fitness along, and survive by its rank.
            ranks = _ranked(joined(population.fitness, fitness), front)
            population = population._replace(genomes=population[:2], fitness=ranks[:size])
            population = ga._update(key, population, (children, fitness), None, ranks[size:], local)
            members, scores = list(search.members), list(search.fitness)
            members[part], scores[part] = jax.tree.map(
                lambda all, one: all.at[index].set(one),
                (members[part], scores[part]),
                population.genomes,
            )
            leader = take((genomes, fitness), fitness.argmin()[None])
            team = select(search.team_fitness.beats(leader[1]), search[2:4], leader)
            turn = (search.turn + 1) % sum(blocks.number for blocks in self._blocks(task))
            return Species(tuple(members), tuple(scores), team[0], team[1], turn)

        return lax.cond(
            search.turn < 0,
            lambda: self._founded(genomes, fitness, task),
            lambda: self._in_turn(survive, search, task),
        )._replace(front=front)

    def _front(self, state: State) -> tuple[PyTree, Fitness, Array]:
        front = state.search.front
        return super()._front(state) if front is None else (front.xs, front.fitness, front.mask)

    def _best(self, state: State) -> tuple[PyTree, Fitness]:
        front, best = state.search.front, super()._best(state)
        if front is None:
            return best
        choice = take((front.xs, front.fitness), nearest_to_ideal(front.fs, front.mask))
        return select(front.mask.any(), choice, best)
