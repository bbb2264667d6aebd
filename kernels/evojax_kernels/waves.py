"""Sines of angles in turns or half turns, as polynomials, which a CPU vectorises."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array

_SINE_SERIES = [(-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(11)]


def sin_pi(t: Array) -> Array:
    """sin(pi t)."""
    t = t - 2 * jnp.rint(0.5 * t)
    return _sine_series(jnp.where(t > 0.5, 1 - t, jnp.where(t < -0.5, -1 - t, t)))


def versine(turns: Array) -> Array:
    """1 - cos(2 pi turns), with a small relative error near its zeros."""
    return 2 * _sine_series(turns - jnp.rint(turns)) ** 2


def _sine_series(t: Array) -> Array:
    """sin(pi t) to rounding error, for |t| <= 1/2."""
    *lower, highest = _SINE_SERIES[: 11 if t.dtype == np.float64 else 7]
    square, total = t * t, jnp.full_like(t, highest)
    for coefficient in reversed(lower):
        total = total * square + coefficient
    return t * total
