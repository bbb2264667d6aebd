"""The predator-prey evolution strategy."""

import math
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import integers, random
from evojax_lib.algorithms.moo.base import Pool
from evojax_lib.algorithms.moo.classic.archiving import Archived, Archiving
from evojax_lib.core.algorithm import register
from evojax_lib.core.arrays import PyTree, select
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import Task
from evojax_lib.core.struct import setting, whole


def adjacent(vertices: Array, side: int) -> Array:
    """The four neighbours `(n, 4)` of vertices on a torus that is numbered row by row."""
    row, column = jnp.divmod(vertices[:, None], side)
    down, right = np.array([[1, -1, 0, 0], [0, 0, 1, -1]], np.int32)
    return (row + down) % side * side + (column + right) % side


def victims(prey: Fitness, predators: Array, side: int) -> Array:
    """For each predator `i`, the adjacent vertex that is worst in objective `i % M`."""
    near, hunters = adjacent(predators, side), np.arange(len(predators))
    assert prey.vector_keys is not None
    keys = prey.vector_keys[near, hunters[:, None] % prey.vector_keys.shape[1]]
    return near[hunters, Fitness(keys, prey[near].excess).score.argmax(1)]


@register
class PPES(Archiving):
    """The predator-prey evolution strategy (Laumanns, Rudolph and Schwefel, 1998).

    Only the paper's abstract was at hand, and this is the reading built. Candidates are prey on the
    vertices of a torus. Each predator hunts by one objective: it removes the worst of the four prey
    next to it, and moves to a random adjacent vertex. A Gaussian mutant of a neighbour of the
    emptied vertex fills it. All predators act at once; of two children for one vertex the later
    stays. The first generations evaluate the first prey. The archive is only a record.

    Attributes:
        sigma: The first step size.
        final: The last step size, as a fraction of the first. It falls by a constant factor over
            `max_evals`, or without a budget over 250 generations.
        side: Of the torus; by default such that there are about five prey to a predator.
        pop_size: The predators, which the objectives divide among them; by default 20, and at least
            one for each objective.
    """

    sigma: float = setting(0.1, positive=True)
    final: float = setting(0.05, high=1, positive=True)
    side: int | None = whole(None, 2)

    _on_vectors: ClassVar[bool] = True

    def _default_pop_size(self, task: Task) -> int:
        return max(20, task.objectives)

    def _side(self, task: Task) -> int:
        return self.side or math.isqrt(5 * self._rows(task))

    def _start(self, key: Array, task: Task) -> Archived:
        rows, vertices = self._rows(task), self._side(task) ** 2
        if not task.objectives <= rows <= vertices:
            raise ValueError(
                f"PPES: pop_size must be at least the {task.objectives} objectives and at most "
                f"side^2 = {vertices}, not {rows}."
            )
        first_key, prey_key, predator_key = random.split(key, 3)
        prey = Pool.unevaluated(task.with_x0(task.space.sample(prey_key, vertices)), task)
        predators = integers.below(predator_key, (rows,), vertices)
        return super()._start(first_key, task).replace(pool=prey, memory=predators)

    def _propose(self, key: Array, search: Any, task: Task) -> tuple[PyTree, PyTree]:
        parent_key, step_key = random.split(key)
        box, prey, side, rows = task.space, search.pool, self._side(task), self._rows(task)
        emptied = victims(prey.fitness, search.memory, side)
        near = adjacent(emptied, side)
        luck = jnp.where(prey.fitness.failed[near], 0, random.bits(parent_key, near.shape) | 1)
        parents = prey.genomes[near[np.arange(rows), luck.argmax(1)]]
        sigma = self.sigma * self.final ** self._progress(search, task)
        children = box.clip(parents + sigma * box.scale * random.normal(step_key, parents.shape))
        founding = search.age < -(-len(prey) // rows)
        unseen = (search.age * rows + jnp.arange(rows, dtype=np.int32)) % len(prey)
        return select(founding, (prey.genomes[unseen], unseen), (children, emptied))

    def _advance(
        self, key: Array, search: Archived, children: Pool, draw: PyTree, task: Task
    ) -> Archived:
        rows = jnp.arange(len(children))
        newest = jnp.full(len(search.pool), -1).at[draw].max(rows)
        near = adjacent(search.memory, self._side(task))
        return search.replace(
            pool=select(newest >= 0, children[newest], search.pool),
            memory=near[rows, integers.below(key, rows.shape, 4)],
        )
