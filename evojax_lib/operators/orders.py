"""Crossovers and mutations of permutations."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import integers, permutations, random, sorting
from evojax_lib.core.space import Space
from evojax_lib.operators.variation import Crossover, WholeMutation
from evojax_lib.spaces import Permutation


def _two_places(key: Array, rows: int, n: int) -> tuple[Array, Array]:
    """Two different places for each row, as columns."""
    words = random.bits(key, (2, rows, 1))
    i, j = integers.scale(words[0], n), integers.scale(words[1], n - 1)
    # Without the barrier, XLA draws them again for every element that it gathers.
    return lax.optimization_barrier((i, jnp.minimum(j + (j >= i), n - 1)))


def _segment(key: Array, rows: int, n: int) -> tuple[Array, Array]:
    """The start and the stop of a run of at least two places in each row."""
    i, j = _two_places(key, rows, n)
    return jnp.minimum(i, j), jnp.maximum(i, j) + 1


class OnOrders:
    """What operators on permutations share."""

    def handles(self, space: Space) -> bool:
        return isinstance(space, Permutation)


class OrderCrossover(OnOrders, Crossover):
    """OX: keeps a segment of the first parent in place.

    The other elements follow it, wrapping round, in the order that the second parent has them from
    the same place on.
    """

    def combine(self, key: Array, space: Any, first: Array, second: Array) -> Array:
        start, stop = _segment(key, *first.shape)
        turned = sorting.pick(second, permutations.wrap(stop + jnp.arange(space.n), space.n))
        return permutations.fill(first, turned, start, stop)


class PrefixFill(OnOrders, Crossover):
    """A prefix of the first parent, then the other elements in the second parent's order."""

    def combine(self, key: Array, space: Any, first: Array, second: Array) -> Array:
        length = 1 + integers.below(key, (len(first), 1), space.n - 1)
        return permutations.fill(first, second, 0, length)


class PMX(OnOrders, Crossover):
    """Partially mapped crossover: a segment of the first parent, set into the second.

    An element that would appear twice is replaced through the map between the two segments.
    """

    def combine(self, key: Array, space: Any, first: Array, second: Array) -> Array:
        return permutations.partially_mapped(first, second, *_segment(key, *first.shape))


class CycleCrossover(OnOrders, Crossover):
    """CX: every element keeps the place that it has in one parent.

    The places fall into cycles, which are taken from the two parents in turn.
    """

    def combine(self, key: Array, space: Any, first: Array, second: Array) -> Array:
        return permutations.alternate_cycles(first, second)


class EdgeRecombination(OnOrders, Crossover):
    """ERX: builds a closed tour from the parents' edges.

    From the first parent's first element it moves to the unvisited neighbour, in either parent,
    that has the fewest unvisited neighbours itself. At a dead end it jumps at random.
    """

    def combine(self, key: Array, space: Any, first: Array, second: Array) -> Array:
        return jax.vmap(permutations.join_edges)(first, second, random.bits(key, first.shape))


class Move(OnOrders, WholeMutation):
    """A mutation defined by two random places `i` and `j`. A subclass writes `_sources`."""

    def _sources(self, key: Array, places: Array, i: Array, j: Array) -> Array:
        """For each place, the place that its new element comes from."""
        raise NotImplementedError

    def change(self, key: Array, space: Any, genomes: Array) -> Array:
        place_key, own_key = integers.fork(key)
        places = jnp.arange(space.n, dtype=np.int32)
        sources = self._sources(own_key, places, *_two_places(place_key, *genomes.shape))
        return sorting.pick(genomes, lax.optimization_barrier(sources))


def _between(places: Array, i: Array, j: Array) -> Array:
    return (places >= jnp.minimum(i, j)) & (places <= jnp.maximum(i, j))


class Swap(Move):
    """Exchanges two elements, in each candidate with probability `rate`."""

    def _sources(self, key: Array, places: Array, i: Array, j: Array) -> Array:
        return jnp.where((places == i) | (places == j), i + j - places, places)


class Insertion(Move):
    """Moves one element to another place, in each candidate with probability `rate`."""

    def _sources(self, key: Array, places: Array, i: Array, j: Array) -> Array:
        shifted = jnp.where(_between(places, i, j), places + jnp.sign(j - i), places)
        return jnp.where(places == j, i, shifted)


class Inversion(Move):
    """Reverses a segment, in each candidate with probability `rate`."""

    def _sources(self, key: Array, places: Array, i: Array, j: Array) -> Array:
        return jnp.where(_between(places, i, j), i + j - places, places)


class Scramble(Move):
    """Shuffles a segment, in each candidate with probability `rate`."""

    def _sources(self, key: Array, places: Array, i: Array, j: Array) -> Array:
        lots = (random.bits(key, (len(i), len(places))) >> 2).astype(np.int32)
        outside = jnp.where(places < i, -1, 2**30)
        return sorting.argsort(jnp.where(_between(places, i, j), lots, outside))


class Rearrange(Move):
    """A swap, an insertion or an inversion, with equal chance.

    They suit assignments, schedules and tours in turn, so the mixture needs no knowledge of which
    the permutation is.
    """

    def _sources(self, key: Array, places: Array, i: Array, j: Array) -> Array:
        kind = integers.below(key, i.shape, 3)
        swap, insertion, inversion = (
            move._sources(key, places, i, j) for move in (Swap(), Insertion(), Inversion())
        )
        return jnp.where(kind == 0, swap, jnp.where(kind == 1, insertion, inversion))
