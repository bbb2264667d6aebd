"""Traps whose bits are not neighbours."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_lib.core.checks import to_int
from evojax_lib.core.problem import Problem
from evojax_lib.problems.discrete.strings import MAX_INSTANCE, trap


def scattered_trap(dim: int = 50, k: int = 5, instance: int = 1) -> Problem:
    """`trap`, with each block's bits spread over the string at random; maximised.

    Crossover then breaks blocks, so they have to be learnt. `args[0]` has each block's bits as a
    row, and `instance` is the seed.
    """
    tight = trap(dim, k)
    rng = np.random.RandomState(to_int("scattered_trap: instance", instance, 0, MAX_INSTANCE))
    blocks = rng.permutation(tight.space.size).reshape(-1, int(k))
    args = blocks, tight.fn, *tight.args
    return tight.replace(fn=_scattered, args=args, name="scattered_trap")


def _scattered(x: Array, blocks: Array, fn: Callable[..., Array], *args: Array) -> Array:
    return fn(jnp.asarray(x)[blocks.reshape(-1)], *args)
