"""Whole numbers: ordered ones between two bounds, and unordered choices."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import integers
from evojax_lib.core.arrays import is_traced
from evojax_lib.core.checks import to_int
from evojax_lib.core.space import Space
from evojax_lib.core.struct import static
from evojax_lib.spaces.checks import common_shape, first, to_shape, whole_array

# So that the number of values, and the sum of any value and any difference, fit 32 bits.
LARGEST = 10**9


class Discrete(Space):
    """Whole numbers from `low` to `high`. The genome is a flat `int32` vector."""

    low: Any
    high: Any
    shape: tuple[int, ...] = static()

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def ends(self) -> tuple[Array, Array]:
        """The least and the greatest value of each element of a genome."""
        low, high = (jnp.broadcast_to(b, self.shape).reshape(-1) for b in (self.low, self.high))
        return low, high

    def sample(self, key: Array, n: int) -> Array:
        low, high = self.ends()
        return low + integers.below(key, (n, self.size), high - low + 1)

    def decode(self, genome: Array) -> Array:
        return genome.reshape(self.shape).astype(int)

    def encode(self, x: Array) -> Array:
        return jnp.clip(nearest_int(x).reshape(-1), *self.ends())

    def check(self, name: str, x: Any, batch: tuple[int, ...] = (), within: bool = True) -> Any:
        if not batch and not np.ndim(x):
            x = (jnp if is_traced(x) else np).full(self.shape, x)
        ends = (self.low, self.high) if within else (-(2**31), 2**31 - 1)
        return whole_array(name, x, batch + self.shape, *ends)


class Integer(Discrete):
    """Ordered whole numbers of one shape.

    Algorithms on real vectors take them too, and see each value as a plateau of width 1.

    Args:
        low, high: Scalars or arrays, both included, of magnitude up to 1,000,000,000.
        shape: An int or a tuple. By default, the shape of the bounds.
    """

    def __init__(self, low: Any, high: Any, shape: Any = ()) -> None:
        low, high = (
            whole_array(f"Integer: {name}", bound, np.shape(bound), -LARGEST, LARGEST)
            for name, bound in (("low", low), ("high", high))
        )
        shape = common_shape("Integer", low.shape, high.shape, to_shape("Integer: shape", shape))
        if not is_traced((low, high)) and (low > high).any():
            raise ValueError(
                f"Integer: low must not exceed high, but "
                f"{first(np.broadcast_arrays(low, high)[0], low > high)}. "
                "Give the lower bound first."
            )
        vars(self).update(low=low.astype(np.int32), high=high.astype(np.int32), shape=shape)

    @property
    def has_vector(self) -> bool:
        return True

    def limits(self) -> tuple[Array, Array]:
        low, high = self.ends()
        return low.astype(float) - 0.5, high.astype(float) + 0.5

    def plateaus(self) -> Array:
        return jnp.ones(self.size, float)

    def to_vector(self, genome: Array) -> Array:
        return genome.astype(float)

    def from_vector(self, vector: Array) -> Array:
        return self.encode(vector)


class Choice(Discrete):
    """Indices in `0..n-1` whose order means nothing, such as the choice of an activation.

    Args:
        n: The number of options.
        shape: An int or a tuple, for several choices at once.
    """

    n: int = static()

    def __init__(self, n: int, shape: Any = ()) -> None:
        n = to_int("Choice: n, the number of options,", n, 1, LARGEST)
        shape = to_shape("Choice: shape", shape)
        vars(self).update(low=np.int32(0), high=np.int32(n - 1), shape=shape, n=n)


def nearest_int(x: Any) -> Array:
    """Numbers of any dtype as `int32`, rounded and kept in range."""
    x = jnp.asarray(x)
    if jnp.issubdtype(x.dtype, jnp.floating):
        x = jnp.clip(jnp.round(jnp.nan_to_num(x.astype(float))), -(2**30), 2**30)
    elif x.dtype.itemsize > 4:
        x = jnp.clip(x.astype(int), -(2**30), 2**30)
    return x.astype(np.int32)
