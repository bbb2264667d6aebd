"""The standard normal vectors behind a population: in mirrored pairs or not, held or redrawn."""

from collections.abc import Callable
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import random
from evojax_lib.core import slices
from evojax_lib.core.arrays import weighted_sum
from evojax_lib.core.struct import Struct, static


class Noise(Struct):
    """Directions `z`, one for each candidate or, if `mirrored`, for each pair.

    Rows `2 i` and `2 i + 1` of a mirrored population lie at `+z_i` and `-z_i`. The last row of an
    odd population has no mirror image.

    Attributes:
        source: The directions, or the `Slices` to draw them again from.
        fresh: Whether the first direction is zero; None if it never is.
        rows, size: The shape of the population.
    """

    source: Any
    fresh: Array | None
    rows: int = static()
    size: int = static()
    mirrored: bool = static()

    def drawn(self, key: Array, first: Any = None, count: int = 0) -> Self:
        """The noise of the whole population, or of `count` rows from the even row `first` on."""
        count = count or self.rows
        per = 1 + self.mirrored
        first = None if first is None else first // per
        z = random.normal(key, (-(-count // per), self.size), first, self.fresh)
        return self.replace(source=z, fresh=None, rows=count)

    def around(self, centre: Any, offsets: Array) -> Array:
        """One row for each candidate, from one offset for each direction."""
        if not self.mirrored:
            return centre + offsets
        signs = np.array([[1], [-1]], offsets.dtype)
        return (centre + signs * offsets[:, None]).reshape(-1, self.size)[: self.rows]

    def folded(self, weights: Array) -> tuple[Array, Array]:
        """From weights of candidates, those of directions for odd and for even functions of `z`."""
        if not self.mirrored:
            return weights, weights
        plus, minus = jnp.pad(weights, (0, self.rows % 2)).reshape(-1, 2).T
        return plus - minus, plus + minus

    def sum[T](self, weights: Array, fn: Callable[[Array, Array, Array], T]) -> T:
        """Sums over the population. `fn(z, odd, even)` takes directions and `folded` weights."""
        if not isinstance(self.source, slices.Slices):
            return fn(self.source, *self.folded(weights))

        def part(first: Any, count: int) -> T:
            noise = self.drawn(self.source.key, first, count)
            return noise.sum(slices.cut(weights, first, count), fn)

        return self.source.sum(part)

    def map(self, fn: Callable[[Noise], Array]) -> Array:
        """One float for each candidate. `fn` gives those of noise whose directions are held."""
        if not isinstance(self.source, slices.Slices):
            return fn(self)

        def step(values: Array, first: Any, count: int) -> Array:
            return slices.paste(values, first, fn(self.drawn(self.source.key, first, count)))

        return self.source.fold(step, jnp.zeros(self.rows, float))

    def squared_lengths(self) -> Array:
        """`|z|^2` for each candidate."""
        return self.map(
            lambda held: jnp.repeat((held.source**2).sum(1), 1 + held.mirrored)[: held.rows]
        )

    def mean(self, weights: Array) -> Array:
        """`sum_i w_i z_i`."""
        return self.sum(weights, lambda z, odd, _: weighted_sum(odd, z))

    def moments(self, weights: Array) -> tuple[Array, Array]:
        """`sum_i w_i z_i` and `sum_i w_i z_i^2`."""
        return self.sum(
            weights, lambda z, odd, even: (weighted_sum(odd, z), weighted_sum(even, z * z))
        )
