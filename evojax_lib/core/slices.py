"""Populations too large to hold, which are made from their key a slice of rows at a time."""

import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_lib.core import memory
from evojax_lib.core.arrays import float_dtype
from evojax_lib.core.struct import Struct, static

# On a CPU: the largest population that is held whole, and the size of a slice, in bytes.
_CPU_WHOLE = 2**27
_CPU_SLICE = 2**24


def rows_at_once(rows: int, size: int) -> int:
    """How many of `rows` vectors to make at a time: all, or an even number, so pairs stay whole."""
    whole, part = _CPU_WHOLE, _CPU_SLICE
    if jax.default_backend() != "cpu":
        whole = part = memory.device_memory() // 16
    row = size * float_dtype().itemsize
    return rows if rows * row <= whole else min(rows, 2 * max(1, part // (2 * row)))


class Slices(Struct):
    """Stands for the draw of a population of `rows` that is made from `key`, `size` at a time."""

    key: Array
    rows: int = static()
    size: int = static()

    def fold[T](self, step: Callable[[T, Any, int], T], carry: T, traced: bool = True) -> T:
        """Apply `step(carry, first, count)` to each slice in turn, in a JAX or a Python loop."""
        full, rest = divmod(self.rows, self.size)
        if traced:
            firsts = np.arange(full, dtype=np.int32) * self.size
            carry = lax.scan(lambda c, first: (step(c, first, self.size), None), carry, firsts)[0]
        else:
            for first in range(0, full * self.size, self.size):
                carry = step(carry, np.int32(first), self.size)
        return step(carry, np.int32(full * self.size), rest) if rest else carry

    def sum[T](self, part: Callable[[Any, int], T]) -> T:
        """The sum of the pytrees `part(first, count)` over the slices."""
        shapes = jax.eval_shape(lambda: part(np.int32(0), self.size))
        return self.fold(
            lambda total, *rows: jax.tree.map(operator.add, total, part(*rows)),
            jax.tree.map(jnp.zeros_like, shapes),
        )


def cut[T](tree: T, first: Any, count: int) -> T:
    """`count` rows of every leaf, from a row that may be traced."""
    return jax.tree.map(lambda leaf: lax.dynamic_slice_in_dim(leaf, first, count), tree)


def paste[T](tree: T, first: Any, rows: T) -> T:
    """`tree` with `rows` written from the row `first` on."""
    return jax.tree.map(lambda a, b: lax.dynamic_update_slice_in_dim(a, b, first, 0), tree, rows)
