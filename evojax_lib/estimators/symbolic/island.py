"""One population, which trades error against size."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import sorting
from evojax_kernels.programs import draws
from evojax_kernels.programs.fitting import Effort
from evojax_kernels.programs.forms import across, total
from evojax_lib.core.arrays import joined, take
from evojax_lib.core.struct import Struct, static
from evojax_lib.estimators.symbolic.grafting import Grafting
from evojax_lib.gp import ConstantMutation, MixedMutation, PointMutation, Program, Trees
from evojax_lib.operators.selection import tournament
from evojax_lib.operators.variation import cross, mutate

# Losses that differ by less than this share are taken to come from the same function.
_SAME = 2.0**-15
# The most steps of constant fitting for a child.
_STEPS = 4
_MUTATION = MixedMutation(0.25, (PointMutation(), ConstantMutation(sigma=0.3)), (2, 1))


class Rated(NamedTuple):
    """Programs and their losses; infinite for an empty place or a program that failed."""

    programs: Program
    losses: Array


class Island(NamedTuple):
    """The members, their children that await evaluation, and the effort that each deserves."""

    key: Array
    members: Rated
    children: Program
    effort: Effort


class Breeder(Struct):
    """The rules of an island.

    Attributes:
        floor: A loss that is as good as none.
        size: The number of members, and of children in a generation.
        tunes: Whether the children's constants are fitted.
    """

    space: Trees
    floor: Any
    size: int = static()
    tunes: bool = static()

    def start(self, key: Array) -> Island:
        key, own = draws.words(key, (2, 2))
        programs = self.space.sample(own, self.size)
        members = Rated(programs, jnp.full(self.size, np.inf, float))
        return Island(key, members, programs, self._effort(-members.losses))

    def turn(self, island: Island, children: Rated) -> Island:
        """Let the evaluated children compete with the members, and breed the next ones."""
        key, select_key, cross_key, mutate_key = draws.words(island.key, (4, 2))
        everyone = joined(children, island.members)
        losses = jnp.where(jnp.isnan(everyone.losses), np.inf, everyone.losses)
        losses, nodes = jnp.maximum(losses, self.floor), everyone.programs.nodes
        kept = _survivors(losses, nodes, self.size)
        members, nodes = take(Rated(everyone.programs, losses), kept), nodes[kept]

        # The members are in the order of their rank.
        parents = tournament(select_key, jnp.arange(self.size), 2 * self.size)
        first, second = (take(members.programs, own) for own in parents.reshape(2, -1))
        programs = cross(cross_key, self.space, Grafting(self.tunes), first, second)
        programs = mutate(mutate_key, self.space, _MUTATION, programs)
        rivals = jnp.where(nodes <= programs.nodes[:, None], members.losses, np.inf)
        bar = across(jnp.min, rivals)
        return Island(key, members, programs, self._effort(bar + 0.1 * abs(bar)))

    def _effort(self, bar: Array) -> Effort:
        return Effort.of(self.size, _STEPS, bar, self.floor, 3e-3)


def _survivors(losses: Array, nodes: Array, count: int) -> Array:
    """Those that the fewest others beat in both loss and size (Fonseca and Fleming, 1993).

    Of programs with the same loss only the smallest counts, which keeps the population diverse.
    """
    n = len(losses)
    age = nodes * n + jnp.arange(n, dtype=np.int32)
    same = (abs(losses[:, None] - losses) <= _SAME * abs(losses[:, None])) & (age < age[:, None])
    spare = (total(same.astype(np.int32)) > 0) | (losses == np.inf)
    counted = jnp.where(spare, np.inf, losses)
    beaten = total(((counted < losses[:, None]) & (nodes <= nodes[:, None])).astype(np.int32))
    rank = jnp.where(spare, n + (losses == np.inf), beaten)
    return sorting.argsort(rank)[:count]
