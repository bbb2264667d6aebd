"""The formulas of the 24 noiseless BBOB functions, less their optimal values.

They follow Hansen, Finck, Ros and Auger, "Real-Parameter Black-Box Optimization Benchmarking 2009:
Noiseless Functions Definitions". After `x`, each takes the arrays of `Instance.arrays`.
"""

import math
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels.waves import sin_pi, versine
from evojax_lib.core.arrays import matmul
from evojax_lib.problems.continuous import formulas
from evojax_lib.problems.continuous.formulas import ramp
from evojax_lib.problems.continuous.instances import (
    LUNACEK_OPTIMUM,
    SCHWEFEL_OPTIMUM,
    rosenbrock_scale,
)

_LANES = 8


def _wide(array: Array | np.ndarray, axis: int = -1) -> Array:
    """Pad an axis with zeros to whole CPU vectors; XLA computes a remainder one by one.

    The costly transformations keep a zero at zero, so the padding adds nothing to a sum or product.
    """
    widths = [(0, 0)] * array.ndim
    widths[axis] = (0, -array.shape[axis] % _LANES)
    return jnp.pad(array, widths)


def _log_size(z: Array) -> Array:
    return jnp.log(jnp.where(z == 0, 1, abs(z)))


def _ripple(z: Array, log: Array) -> Array:
    """What T_osz adds to `log`, the logarithm of |z|."""
    fast = jnp.where(z > 0, 10 / math.pi, 5.5 / math.pi)
    slow = jnp.where(z > 0, 7.9 / math.pi, 3.1 / math.pi)
    return 0.049 * (sin_pi(fast * log) + sin_pi(slow * log))


def _oscillate(z: Array) -> Array:
    """T_osz: smooth irregularities at every scale."""
    return z * jnp.exp(_ripple(z, _log_size(z)))


def _skew(z: Array, log: Array, strengths: np.ndarray) -> Array:
    """T_asy of a wide vector: raises positive coordinates to a power. `log` is log|z|."""
    grown = z * jnp.exp(jnp.sqrt(jnp.where(z > 0, z, 1)) * log * _wide(strengths))
    return jnp.where(z > 0, grown, z)


def _rotate_skew_map(u: Array, rotation: Array, matrix: Array) -> Array:
    """T_asy(0.5) between two linear maps."""
    z = matmul(u, _wide(rotation))
    return matmul(_skew(z, _log_size(z), 0.5 * ramp(len(u))), _wide(matrix, 0))


def _oscillate_and_skew(z: Array, dim: int) -> Array:
    """T_asy(0.2) of T_osz of a wide vector, with one logarithm for both."""
    log = _log_size(z)
    ripple = _ripple(z, log)
    return _skew(z * jnp.exp(ripple), log + ripple, 0.2 * ramp(dim))


def _penalty(x: Array) -> Array:
    return formulas.sphere(jnp.maximum(abs(x) - 5, 0))


def sphere(x: Array, x_opt: Array) -> Array:
    return formulas.sphere(x - x_opt)


def separable_ellipsoid(x: Array, x_opt: Array) -> Array:
    return formulas.ellipsoid(_oscillate(_wide(x - x_opt)), _wide(1e6 ** ramp(len(x))))


def separable_rastrigin(x: Array, x_opt: Array) -> Array:
    z = _oscillate_and_skew(_wide(x - x_opt), len(x))
    return formulas.rastrigin(z * _wide(10 ** (ramp(len(x)) / 2)))


def bueche_rastrigin(x: Array, x_opt: Array) -> Array:
    scales = 10 ** (ramp(len(x)) / 2)
    steeper = scales * np.where(np.arange(len(x)) % 2, 1, 10)
    u = _wide(x - x_opt)
    z = _oscillate(u) * jnp.where(u > 0, _wide(steeper), _wide(scales))
    return formulas.rastrigin(z) + 100 * _penalty(x)


def linear_slope(x: Array, x_opt: Array) -> Array:
    return jnp.sum(jnp.maximum(5 - jnp.sign(x_opt) * x, 0) * 10 ** ramp(len(x)))


def attractive_sector(x: Array, x_opt: Array, stretch: Array) -> Array:
    z = matmul(x - x_opt, stretch)
    total = formulas.sphere(jnp.where(z * x_opt > 0, 100 * z, z))
    log = _log_size(total)
    return total * jnp.exp(0.9 * _ripple(total, log) - 0.1 * log)  # T_osz(total) ** 0.9


def step_ellipsoid(x: Array, x_opt: Array, stretch: Array, rotation: Array) -> Array:
    z = matmul(x - x_opt, stretch)
    steps = jnp.where(abs(z) > 0.5, jnp.floor(z + 0.5), jnp.floor(10 * z + 0.5) / 10)
    bowl = formulas.ellipsoid(matmul(steps, rotation), 100 ** ramp(len(x)))
    return 0.1 * jnp.maximum(1e-4 * abs(z[0]), bowl) + _penalty(x)


def rosenbrock(x: Array, x_opt: Array) -> Array:
    return jnp.sum(formulas.rosenbrock_terms(rosenbrock_scale(len(x)) * (x - x_opt)))


def rotated_rosenbrock(x: Array, x_opt: Array, rotation: Array) -> Array:
    return jnp.sum(formulas.rosenbrock_terms(matmul(x - x_opt, rotation)))


def ellipsoid(x: Array, x_opt: Array, rotation: Array) -> Array:
    z = _oscillate(matmul(x - x_opt, _wide(rotation)))
    return formulas.ellipsoid(z, _wide(1e6 ** ramp(len(x))))


def discus(x: Array, x_opt: Array, rotation: Array) -> Array:
    z = _oscillate(matmul(x - x_opt, _wide(rotation)))
    return formulas.ellipsoid(z, np.where(np.arange(len(z)), 1.0, 1e6))


def bent_cigar(x: Array, x_opt: Array, rotation: Array) -> Array:
    z = _rotate_skew_map(x - x_opt, rotation, rotation)
    return formulas.ellipsoid(z, np.where(np.arange(len(x)), 1e6, 1.0))


def sharp_ridge(x: Array, x_opt: Array, stretch: Array) -> Array:
    z = matmul(x - x_opt, stretch)
    return z[0] ** 2 + 100 * jnp.sqrt(formulas.sphere(z[1:]))


def different_powers(x: Array, x_opt: Array, rotation: Array) -> Array:
    z = matmul(x - x_opt, rotation)
    return jnp.sqrt(jnp.sum(z * z * jnp.exp(_log_size(z) * (4 * ramp(len(x))))))


def rastrigin(x: Array, x_opt: Array, rotation: Array, stretch: Array) -> Array:
    z = _oscillate_and_skew(matmul(x - x_opt, _wide(rotation)), len(x))
    return formulas.rastrigin(matmul(z, _wide(stretch, 0)))


def weierstrass(x: Array, x_opt: Array, rotation: Array, stretch: Array) -> Array:
    z = matmul(_oscillate(matmul(x - x_opt, _wide(rotation))), _wide(stretch, 0))
    # 3^k is odd, so cos(2 pi 3^k (z + 1/2)) - cos(pi 3^k) = 1 - cos(2 pi 3^k z).
    k = np.arange(12)[:, None]
    waves = jnp.sum(versine(z * 3.0**k) * 0.5**k)
    return 10 * (waves / len(x)) ** 3 + 10 / len(x) * _penalty(x)


def schaffers(x: Array, x_opt: Array, rotation: Array, stretch: Array) -> Array:
    z = _rotate_skew_map(x - x_opt, rotation, stretch)
    squares = z[:-1] ** 2 + z[1:] ** 2
    waves = 1 + 0.5 * versine(50 / math.pi * jnp.exp(0.1 * _log_size(squares)))
    return jnp.mean(jnp.sqrt(jnp.sqrt(squares)) * waves) ** 2 + 10 * _penalty(x)


def griewank_rosenbrock(x: Array, x_opt: Array, rotation: Array) -> Array:
    s = formulas.rosenbrock_terms(matmul(x - x_opt, rotation))
    return 10 * jnp.mean(s / 4000 + versine(s / (2 * math.pi)))


def schwefel(x: Array, x_opt: Array) -> Array:
    u = 2 * jnp.sign(x_opt) * (x - x_opt)
    coupled = u + 0.25 * jnp.pad(u[:-1], (1, 0))
    z = coupled * (100 * 10 ** (ramp(len(x)) / 2)) + 200 * SCHWEFEL_OPTIMUM
    outside = jnp.maximum(abs(z) - 500, 0)
    return 0.01 * jnp.sum(formulas.schwefel_terms(z) / len(x) + outside * outside)


def gallagher(
    x: Array, x_opt: Array, rotation: Array, centres: Array, weights: Array, log_heights: Array
) -> Array:
    # The highest peak is found among logarithms, so one exponential serves them all.
    offsets = matmul(x - x_opt, rotation)[:, None] - centres
    log_peak = jnp.max(log_heights - jnp.sum(offsets * offsets * weights, 0))
    return _oscillate(-10 * jnp.expm1(log_peak)) ** 2 + _penalty(x)


def katsuura(x: Array, x_opt: Array, stretch: Array) -> Array:
    dim, powers = len(x), 2.0 ** np.arange(1, 33)[:, None]
    scaled = matmul(x - x_opt, stretch) * powers
    teeth = jnp.sum(abs(scaled - jnp.rint(scaled)) * (1 / powers), 0)
    log_product = jnp.sum(jnp.log1p(teeth * np.arange(1.0, dim + 1)))
    return 10 / dim**2 * jnp.expm1(10 / dim**1.2 * log_product) + _penalty(x)


def lunacek(x: Array, x_opt: Array, stretch: Array) -> Array:
    dim, near = len(x), 2 * LUNACEK_OPTIMUM
    width = 1 - 1 / (2 * math.sqrt(dim + 20) - 8.2)
    gap = near + math.sqrt((near**2 - 1) / width)
    u = 2 * jnp.sign(x_opt) * (x - x_opt)
    funnels = jnp.minimum(formulas.sphere(u), dim + width * formulas.sphere(u + gap))
    return funnels + 10 * jnp.sum(versine(matmul(u, stretch))) + 1e4 * _penalty(x)


FORMULAS: dict[int, Callable[..., Array]] = {
    1: sphere,
    2: separable_ellipsoid,
    3: separable_rastrigin,
    4: bueche_rastrigin,
    5: linear_slope,
    6: attractive_sector,
    7: step_ellipsoid,
    8: rosenbrock,
    9: rotated_rosenbrock,
    10: ellipsoid,
    11: discus,
    12: bent_cigar,
    13: sharp_ridge,
    14: different_powers,
    15: rastrigin,
    16: weierstrass,
    17: schaffers,
    18: schaffers,
    19: griewank_rosenbrock,
    20: schwefel,
    21: gallagher,
    22: gallagher,
    23: katsuura,
    24: lunacek,
}
