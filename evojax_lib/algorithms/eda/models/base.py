"""What all models share: sampling, and the checks of what they are fitted to."""

from typing import Any

import jax
import numpy as np
from jax import Array, lax

from evojax_kernels import random
from evojax_lib.core import keys, memory
from evojax_lib.core.arrays import float_dtype, is_traced
from evojax_lib.core.checks import to_float, to_int
from evojax_lib.core.struct import Struct
from evojax_lib.operators.selection import spin
from evojax_lib.spaces.checks import finite_array, whole_array


class Model(Struct):
    """A probability distribution over vectors. A subclass writes `draw`."""

    def draw(self, key: Array, n: int) -> Array:
        """`sample`, for the raw words of a key."""
        raise NotImplementedError

    def sample(self, key: Any, n: int) -> Array:
        """`n` vectors, one a row. `key` is an int or a JAX key."""
        return _draw(self, keys.to_words(key), to_int("n", n, 1))


_draw = jax.jit(lambda model, key, n: model.draw(key, n), static_argnums=2)


def categories(key: Array, probabilities: Array, n: int) -> Array:
    """`n` rows of indices, of which column `i` follows row `i` of `probabilities`."""
    words = random.bits(key, (len(probabilities), n))
    return lax.optimization_barrier(jax.vmap(spin)(probabilities, words).T)


def _sample_shape(xs: Any) -> tuple[int, ...]:
    shape = np.shape(xs if is_traced(xs) else to_float("xs", xs))
    if len(shape) != 2 or 0 in shape:
        raise ValueError(
            f"xs must have a row for each sample and a column for each variable, not shape {shape}."
        )
    return shape


def real_sample(xs: Any) -> Any:
    return finite_array("xs", xs, _sample_shape(xs))


def whole_sample(xs: Any, options: Any) -> Any:
    return whole_array("xs", xs, _sample_shape(xs), 0, options - 1, np.int32)


def bit_sample(xs: Any) -> Any:
    return whole_array("xs", xs, _sample_shape(xs), 0, 1, bool)


def each_variable(name: str, value: Any, xs: Array) -> Any:
    """One finite number for each column of `xs`; None stays None."""
    return None if value is None else finite_array(name, value, xs.shape[1:])


def require_numbers(what: str, count: int, remedy: str) -> None:
    """Refuse work that holds `count` floats if the device cannot."""
    memory.require(what, count * float_dtype().itemsize, memory.device_memory(), remedy)
