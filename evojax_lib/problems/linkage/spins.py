"""Ising spin glasses."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_lib.core.checks import to_int
from evojax_lib.core.problem import Problem
from evojax_lib.problems.discrete.strings import MAX_INSTANCE
from evojax_lib.spaces import Binary

_MAX_SIDE, _SOLVED_SIDE = 1000, 10


def ising(dim: int = 36, instance: int = 1) -> Problem:
    """The energy -sum(J s t) of spins -1 or 1 over the neighbours of a square torus; minimised.

    Each coupling J is -1 or 1 at random. `args[0][0]` holds the coupling of each spin to the one
    below it, and `args[0][1]` to the one on its right. The optimum is known up to 100 spins.

    Args:
        dim: The number of spins, row by row: a square from 9 to 1,000,000.
        instance: The seed.
    """
    dim = to_int("ising: dim", dim, 9, _MAX_SIDE**2)
    side = math.isqrt(dim)
    if side * side != dim:
        raise ValueError(f"ising: dim must be a square, such as {side * side}, not {dim}.")
    rng = np.random.RandomState(to_int("ising: instance", instance, 0, MAX_INSTANCE))
    couplings = (2 * rng.randint(2, size=(2, side, side)) - 1).astype(np.int32)
    optimum = float(_ground_energy(*couplings)) if side <= _SOLVED_SIDE else None
    return Problem(_energy, Binary(dim), args=(couplings,), name="ising", optimum=optimum)


def _energy(x: Array, couplings: Array) -> Array:
    spins = jnp.reshape(x, couplings.shape[1:])
    neighbours = jnp.stack([jnp.roll(spins, -1, axis) for axis in (0, 1)])
    return jnp.where(spins == neighbours, -couplings, couplings).sum()


def _ground_energy(down: np.ndarray, right: np.ndarray) -> int:
    """By dynamic programming down the rows, once for each first row up to a flip of all spins."""
    side = len(down)
    states = np.arange(2**side)
    spins = 2 * (states[:, None] >> np.arange(side) & 1) - 1
    within = (-right @ (spins * np.roll(spins, -1, 1)).T).astype(np.int16)
    firsts = states[: len(states) // 2]
    # The least energy so far for each state of the current row, and each first row.
    least = np.where(states[:, None] == firsts, 0, 10_000).astype(np.int16)
    for row in range(side):
        least += within[row, :, None]
        for column, coupling in enumerate(down[row].tolist()):
            least = np.minimum(least - coupling, least[states ^ 1 << column] + coupling)
    return int(least[firsts, firsts].min())
