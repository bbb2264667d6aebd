"""Operators that exchange or change variables one by one, each keeping its position."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import bitstrings, integers, random
from evojax_lib.core.space import Box, Space
from evojax_lib.core.struct import setting, whole
from evojax_lib.operators.variation import Complementary, Mutation, twice
from evojax_lib.spaces import Binary, Integer
from evojax_lib.spaces.integer import Discrete


def is_vector(space: Space) -> bool:
    """Whether a genome is a flat vector of ordered numbers."""
    return space.has_vector or isinstance(space, Box)


class Exchange(Complementary):
    """Takes each variable from one parent or the other. A subclass says from which."""

    def handles(self, space: Space) -> bool:
        return is_vector(space) or isinstance(space, Binary | Discrete)

    def _from_second(self, key: Array, rows: int, n: int) -> Array:
        """Packed bits, set where the child takes after the second parent."""
        raise NotImplementedError

    def combine(self, key: Array, space: Any, first: Array, second: Array) -> Array:
        return _exchanged(space, self._from_second(key, len(first), space.size), first, second)

    def siblings(self, key: Array, space: Any, first: Array, second: Array) -> Array:
        masks = self._from_second(key, (len(first) + 1) // 2, space.size)
        return _exchanged(space, twice(masks, len(first)), first, second)


def _exchanged(space: Space, mask: Array, first: Array, second: Array) -> Array:
    if isinstance(space, Binary):
        return first ^ ((first ^ second) & mask)
    return jnp.where(bitstrings.unpack(mask, space.size), second, first)


class Uniform(Exchange):
    """Uniform crossover: each variable comes from either parent, independently.

    Attributes:
        swap: The probability that it is the second; one half by default.
    """

    swap: float | None = setting(None, low=0, high=1)

    def _from_second(self, key: Array, rows: int, n: int) -> Array:
        if self.swap is None:
            return bitstrings.uniform(key, rows, n)
        return bitstrings.bernoulli(key, rows, n, self.swap)


class OnePoint(Exchange):
    """The first parent up to a random cut between two variables, and the second from there."""

    def _from_second(self, key: Array, rows: int, n: int) -> Array:
        return ~bitstrings.prefix(1 + integers.below(key, (rows,), n - 1), n)


class KPoint(Exchange):
    """Starts with the first parent, and changes parent at each of `k` distinct random cuts.

    Attributes:
        k: The number of cuts. A genome with fewer gaps than that is cut at every gap.
    """

    k: int = whole(2)

    def _from_second(self, key: Array, rows: int, n: int) -> Array:
        cuts = 1 + integers.distinct(key, rows, min(self.k, n - 1), n - 1)
        return lax.reduce(~bitstrings.prefix(cuts, n), np.uint32(0), lax.bitwise_xor, [0])


class BitFlip(Mutation):
    """Flips each bit with probability `rate`; by default one over the number of variables."""

    def handles(self, space: Space) -> bool:
        return isinstance(space, Binary)

    def perturb(self, key: Array, space: Any, genomes: Array, rate: Any, forced: Any) -> Array:
        (rows, words), (mask_key, place_key) = genomes.shape, integers.fork(key)
        flips = bitstrings.bernoulli(mask_key, rows, space.size, rate)
        if forced is not None:
            one = bitstrings.single(integers.below(place_key, (rows,), space.size), words)
            flips = jnp.where((forced & (flips == 0).all(1))[:, None], one, flips)
        return genomes ^ flips


class GeneMutation(Mutation):
    """Changes each variable with probability `rate`; by default one over their number.

    A subclass writes `handles` and `change`, for a space whose genome is a flat vector.
    """

    def change(self, key: Array, space: Any, genomes: Array) -> Array:
        """A valid new value for every variable."""
        raise NotImplementedError

    def perturb(self, key: Array, space: Any, genomes: Array, rate: Any, forced: Any) -> Array:
        mask_key, change_key, place_key = integers.fork(key, 3)
        changed = self.change(change_key, space, genomes)
        if rate is None:
            return changed
        mask = integers.coins(mask_key, genomes.shape, rate)
        if forced is not None:
            place = integers.below(place_key, (len(genomes), 1), space.size)
            mask |= (forced & ~mask.any(1))[:, None] & (jnp.arange(space.size) == place)
        return jnp.where(mask, changed, genomes)


class RandomReset(GeneMutation):
    """Draws a variable afresh. An integer or a choice gets one of its other values."""

    def handles(self, space: Space) -> bool:
        return is_vector(space) or isinstance(space, Discrete)

    def change(self, key: Array, space: Any, genomes: Array) -> Array:
        if not isinstance(space, Discrete):
            return space.sample(key, len(genomes))
        low, high = space.ends()
        other = low + integers.below(key, genomes.shape, high - low)
        return jnp.minimum(other + (other >= genomes), high)


class Creep(GeneMutation):
    """Moves an integer up or down. It stops at a bound, and from a bound it moves inward.

    Attributes:
        step: Lengths are uniform from 1 to this. By default the logarithm of the length is uniform
            up to that of the variable's range: mostly short steps, and some of every scale.
    """

    step: float | None = setting(None, low=1, high=2e9)

    def handles(self, space: Space) -> bool:
        return isinstance(space, Integer)

    def change(self, key: Array, space: Any, genomes: Array) -> Array:
        low, high = space.ends()
        genomes, words = lax.optimization_barrier(genomes), random.stored(key, genomes.shape)
        if self.step is None:
            span = jnp.log((high - low + 1).astype(np.float32))
            length = jnp.exp(integers.fraction(words) * span).astype(np.int32)
        else:
            length = 1 + integers.scale(words, self.step)
        up = (genomes == low) | ((words & 1 == 1) & (genomes < high))
        rise, fall = jnp.minimum(length, high - genomes), jnp.minimum(length, genomes - low)
        return genomes + jnp.where(up, rise, -fall)
