"""The quantum-inspired genetic algorithm."""

import math
from typing import Any, ClassVar, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import bitstrings, integers
from evojax_kernels.waves import versine
from evojax_lib.core.algorithm import Algorithm, register
from evojax_lib.core.arrays import select, take
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.space import Space
from evojax_lib.core.state import Task
from evojax_lib.core.struct import setting, whole
from evojax_lib.spaces import Binary


class Qubits(NamedTuple):
    """Each individual's angles and its best string. A bit is 1 with probability `sin(angle)^2`."""

    angles: Array
    guides: Array
    fitness: Fitness
    age: Array


@register
class QuantumGA(Algorithm):
    """The quantum-inspired evolutionary algorithm of Han and Kim (2002), for bit strings.

    An individual is a row of amplitude pairs, from which each generation observes one string. If
    that is worse than the individual's best string, the pairs at which the two differ are rotated
    towards the best. Best strings migrate within small groups at every generation, and through the
    whole population periodically.

    Attributes:
        rotation: The angle of one turn, in radians.
        margin: No bit's probability comes closer than this to 0 or 1; by default one over the
            number of bits, and at most a quarter.
        group: The size of the groups; 1 turns local migration off.
        period: The generations between global migrations.
        pop_size: 10 by default.
    """

    rotation: float = setting(0.01 * math.pi, high=math.pi / 2, positive=True)
    margin: float | None = setting(None, low=0, high=0.5)
    group: int = whole(2)
    period: int = whole(100)

    _least_pop_size: ClassVar[int] = 1

    def checked(self) -> Self:
        own = super().checked()
        return own.replace(period=min(own.period, 2**30))

    def _handles(self, space: Space, objectives: int) -> bool:
        return objectives == 1 and isinstance(space, Binary)

    def _default_pop_size(self, task: Task) -> int:
        return 10

    def _start(self, key: Array, task: Task) -> Qubits:
        rows, n = self._rows(task), task.space.size
        return Qubits(
            jnp.full((rows, n), math.pi / 4, float),
            jnp.zeros((rows, bitstrings.words_for(n)), np.uint32),
            Fitness.worst(task.constraints > 0, (rows,)),
            jnp.zeros((), np.int32),
        )

    def _propose(self, key: Array, search: Qubits, task: Task) -> tuple[Array, None]:
        observed = integers.coins(key, search.angles.shape, versine(search.angles / math.pi) / 2)
        return task.with_x0(bitstrings.pack(observed), search.age == 0), None

    def _update(
        self, key: Array, search: Qubits, genomes: Array, draw: Any, fitness: Fitness, task: Task
    ) -> Qubits:
        n, worse = task.space.size, search.fitness.beats(fitness)
        observed, wanted = (bitstrings.unpack(s, n).astype(float) for s in (genomes, search.guides))
        turned = search.angles + self.rotation * worse[:, None] * (wanted - observed)
        edge = jnp.arcsin(jnp.sqrt(min(1 / n, 0.25) if self.margin is None else self.margin))
        guides = select(worse, (search.guides, search.fitness), (genomes, fitness))
        age = search.age % self.period + 1
        source = jnp.where(age == self.period, guides[1].argmin(), self._group_leaders(guides[1]))
        return Qubits(jnp.clip(turned, edge, math.pi / 2 - edge), *take(guides, source), age)

    def _group_leaders(self, fitness: Fitness) -> Array:
        rows = len(fitness.keys)
        size = min(self.group, rows)
        groups = jnp.pad(fitness.score, (0, -rows % size), "edge").reshape(-1, size)
        return (size * jnp.arange(len(groups)) + groups.argmin(1)).repeat(size)[:rows]
