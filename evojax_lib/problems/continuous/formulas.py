"""Formulas that the classic functions and BBOB share.

Each is 0 at its optimum and is arranged so that nothing large cancels there.
"""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels.waves import sin_pi, versine

# The highest peak of x sin(sqrt(x)) below 500, where tan(sqrt(x)) = -sqrt(x) / 2.
SCHWEFEL_X = 420.96874635998205
_SCHWEFEL_ROOT = math.sqrt(SCHWEFEL_X)


def ramp(dim: int) -> np.ndarray:
    """Equal steps from 0 at the first variable to 1 at the last."""
    return np.linspace(0, 1, dim)


def sphere(z: Array) -> Array:
    return jnp.sum(z * z)


def ellipsoid(z: Array, weights: Array | np.ndarray) -> Array:
    return jnp.sum(z * z * weights)


def rastrigin(z: Array) -> Array:
    return jnp.sum(z * z + 10 * versine(z))


def rosenbrock_terms(u: Array) -> Array:
    """100 (x[i]^2 - x[i+1])^2 + (x[i] - 1)^2 at x = 1 + u."""
    head, tail = u[:-1], u[1:]
    return 100 * (head * (head + 2) - tail) ** 2 + head * head


def schwefel_terms(x: Array) -> Array:
    """418.98... - x sin(sqrt|x|), by the angle sum about the peak at `SCHWEFEL_X`."""
    sine, cosine = math.sin(_SCHWEFEL_ROOT), math.cos(_SCHWEFEL_ROOT)
    size = abs(x)
    offset = size - SCHWEFEL_X
    angle = offset / (jnp.sqrt(size) + _SCHWEFEL_ROOT) / math.pi
    below_peak = size * (sine * versine(angle / 2) - cosine * sin_pi(angle)) - sine * offset
    return jnp.where(x < 0, 2 * SCHWEFEL_X * sine - below_peak, below_peak)
