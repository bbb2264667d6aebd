"""What JADE and its descendants share: current-to-pbest/1/bin, an archive, and learnt settings."""

import math
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import integers, native, random, sorting
from evojax_lib.algorithms.de import variation
from evojax_lib.algorithms.vectors import Members, gain, halfway
from evojax_lib.core.algorithm import Algorithm
from evojax_lib.core.arrays import select, take
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import Task
from evojax_lib.core.struct import Struct

# The scale of the distributions of `f` and `cr` about their centres.
_SPREAD = 0.1


class Controls(NamedTuple):
    """Values of `f` and `cr`: one for each trial, or the centres that these are drawn about."""

    f: Array
    cr: Array


class Adapting(Struct):
    """The variables of an adaptive differential evolution.

    Attributes:
        members: The population, best first.
        archive, archived: Members that were beaten, and how many of its rows hold one.
        memory, slot: The centres of `f` and `cr`, and which of them is replaced next.
        fresh: Whether the members are the first sample, still to be evaluated.
    """

    members: Members
    archive: Array
    archived: Array
    memory: Controls
    slot: Array
    fresh: Array


class AdaptiveDE(Algorithm):
    """A subclass says which members count as best, and how success moves the centres."""

    _on_vectors: ClassVar[bool] = True
    _least_pop_size: ClassVar[int] = 4
    # The archive's size over the population's.
    _archive_ratio: ClassVar[float] = 1

    def _slots(self, task: Task) -> int:
        """How many centres are remembered."""
        return 1

    def _share(self, key: Array, rows: int) -> Any:
        """The share of the population among which each trial's guide is chosen."""
        raise NotImplementedError

    def _learn(self, centre: Controls, used: Controls, gains: Array) -> Controls:
        """The next centre. `gains` lie in [0, 1], and are positive for the successes."""
        raise NotImplementedError

    def _size(self, search: Any) -> Any:
        """How many members are alive."""
        return len(search.members.vectors)

    def _capacity(self, size: Any) -> Array:
        return jnp.round(self._archive_ratio * size).astype(np.int32)

    def _worst_kept(self, search: Adapting) -> Array:
        return search.members.fitness.score[self._size(search) - 1]

    def _default_pop_size(self, task: Task) -> int:
        return min(max(5 * task.space.size, 30), 100)

    def _start(self, key: Array, task: Task) -> Adapting:
        rows, zero = self._rows(task), jnp.zeros((), np.int32)
        archive = jnp.zeros((math.ceil(self._archive_ratio * rows), task.space.size), float)
        half = jnp.full(self._slots(task), 0.5, float)
        members = Members.sample(key, rows, task)
        return Adapting(members, archive, zero, Controls(half, half), zero, jnp.ones((), bool))

    def _propose(self, key: Array, search: Adapting, task: Task) -> tuple[Array, Controls]:
        xs, size = search.members.vectors, self._size(search)
        rows = len(xs)
        control_key, share_key, guide_key, donor_key, cross_key = integers.fork(key, 5)
        used = _controls(control_key, search.memory, rows)
        few = jnp.maximum(jnp.round(self._share(share_key, rows) * size), 2)
        guides = integers.below(guide_key, (rows,), few)
        first, second = variation.others(donor_key, rows, [size, size + search.archived])
        subtrahend = select(
            second < size,
            native.gather(xs, jnp.minimum(second, rows - 1)),
            native.gather(search.archive, jnp.maximum(second - size, 0)),
        )
        step = native.gather(xs, first) - subtrahend
        mutants = variation.toward(xs, native.gather(xs, guides), step, used.f[:, None])
        crossed = variation.crossed(cross_key, variation.Strategy(), xs.shape, used.cr[:, None])
        return jnp.where(crossed & ~search.fresh, halfway(task.space, xs, mutants), xs), used

    def _update(
        self, key: Array, search: Any, genomes: Array, draw: Controls, fitness: Fitness, task: Task
    ) -> Adapting:
        old, size = search.members, self._size(search)
        alive = jnp.arange(len(genomes)) < size
        won = fitness.beats(old.fitness) & alive & ~search.fresh
        learnt = self._learn(
            take(search.memory, search.slot), draw, _gains(old.fitness, fitness, won)
        )
        slots = len(search.memory.f)
        memory = select(won.any() & (jnp.arange(slots) == search.slot), learnt, search.memory)
        archive, archived = _stored(key, search, won, self._capacity(size))
        members = old.challenged(genomes, fitness)
        score = members.fitness.score
        ranking = sorting.argsort(jnp.where(alive, score, np.iinfo(score.dtype).max))
        return search.replace(
            members=take(members, ranking),
            archive=archive,
            archived=archived,
            memory=memory,
            slot=(search.slot + won.any()) % slots,
            fresh=jnp.zeros((), bool),
        )


def mean(values: Array, weights: Array) -> Array:
    """The weighted mean; 0 where all weights are. With weights times values, the Lehmer mean."""
    return (weights * values).sum() / jnp.maximum(weights.sum(), np.finfo(values.dtype).tiny)


def _controls(key: Array, memory: Controls, rows: int) -> Controls:
    """About a random centre each: `f` Cauchy, given that it is positive, and `cr` normal."""
    slot_words, f_words, cr_words = random.bits(key, (3, rows))
    centre = take(memory, integers.scale(slot_words, len(memory.f)))
    # The Cauchy quantile at `u` of the way down from infinity to zero.
    u = integers.fraction(f_words).astype(float)
    f = centre.f + _SPREAD / jnp.tan(u * (math.pi - jnp.arctan(_SPREAD / centre.f)))
    cr = centre.cr + _SPREAD * random.normal_quantile(cr_words).astype(float)
    return lax.optimization_barrier(Controls(jnp.clip(f, 1e-6, 1), jnp.clip(cr, 0, 1)))


def _gains(old: Fitness, new: Fitness, won: Array) -> Array:
    """Each success's gain over the largest. One that has no finite size counts as the largest."""
    gains = gain(old, new)
    sized = won & jnp.isfinite(gains) & (gains > 0)
    return jnp.where(sized, gains / jnp.where(sized, gains, 0).max(), won)


def _stored(key: Array, search: Adapting, beaten: Array, capacity: Array) -> tuple[Array, Array]:
    """The archive with the beaten members: in its free rows, and then in place of random ones."""
    rows, length = len(beaten), len(search.archive)
    free = search.archived + jnp.cumsum(beaten, dtype=np.int32) - 1
    places = jnp.where(free < capacity, free, integers.below(key, (rows,), capacity))
    # Of several that drew one place the last gets it, on every device.
    sources = jnp.where(beaten, jnp.arange(rows, dtype=np.int32), -1)
    source = jnp.full(length, -1, np.int32).at[places].max(sources)
    arrivals = native.gather(search.members.vectors, jnp.maximum(source, 0))
    return select(source >= 0, arrivals, search.archive), jnp.minimum(free[-1] + 1, capacity)
