"""Orders."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import sorting
from evojax_lib.core.arrays import is_traced
from evojax_lib.core.checks import to_int
from evojax_lib.core.space import Space
from evojax_lib.core.struct import static
from evojax_lib.spaces.checks import whole_array
from evojax_lib.spaces.integer import nearest_int


class Permutation(Space):
    """An order of `0..n-1`. The genome is that order as `int32`."""

    n: int = static()

    def __init__(self, n: int) -> None:
        vars(self).update(n=to_int("Permutation: n", n, 1))

    @property
    def size(self) -> int:
        return self.n

    def sample(self, key: Array, n: int) -> Array:
        return sorting.shuffles(key, n, self.n)

    def decode(self, genome: Array) -> Array:
        return genome.astype(int)

    def encode(self, x: Array) -> Array:
        """The ranks of the values, which leaves a permutation as it is."""
        values = jnp.clip(nearest_int(x), 0, self.n - 1)
        return sorting.inverse(sorting.argsort(values))

    def check(self, name: str, x: Any, batch: tuple[int, ...] = (), within: bool = True) -> Any:
        array = whole_array(name, x, (*batch, self.n), 0, self.n - 1)
        if not is_traced(array):
            ordered = np.sort(array, -1)
            repeated = ordered[..., 1:][ordered[..., 1:] == ordered[..., :-1]]
            if repeated.size:
                raise ValueError(
                    f"{name} must hold each of 0..{self.n - 1} once, but it repeats {repeated[0]}."
                )
        return array
