"""The classic test functions, unshifted, on their customary bounds. Each has the optimum 0."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels.waves import versine
from evojax_lib.core.arrays import matmul
from evojax_lib.core.checks import to_float, to_int
from evojax_lib.core.problem import Problem
from evojax_lib.problems.continuous import draws, formulas
from evojax_lib.spaces import Real

MAX_DIM = 10_000_000
# Leaves room in float32 for the sum over `MAX_DIM` variables at the bounds.
MAX_CONDITION = 1e30


def sphere(dim: int = 10) -> Problem:
    """sum(x^2) on [-5.12, 5.12]^dim, least at 0."""
    return _problem("sphere", formulas.sphere, dim, -5.12, 5.12)


def ellipsoid(dim: int = 10, condition: float = 1e6, rotation: int | None = None) -> Problem:
    """sum(condition^(i / (dim - 1)) z[i]^2) on [-5, 5]^dim, least at 0.

    Args:
        dim: The number of variables; at most 1,000 with a rotation.
        condition: The ratio of the largest curvature to the smallest, from 1 to 1e30.
        rotation: The seed of a random rotation from x to z. With None, z is x.
    """
    ratio = to_float("ellipsoid: condition", condition, np.float64)
    if ratio.ndim or not 1 <= ratio <= MAX_CONDITION:
        raise ValueError(
            f"ellipsoid: condition must be one number from 1 to {MAX_CONDITION:g}, "
            f"not {condition!r}."
        )
    problem = _problem("ellipsoid", _ellipsoid, dim, -5, 5)
    weights = ratio ** formulas.ramp(problem.space.size)
    if rotation is None:
        return problem.replace(args=(weights,))
    seed = to_int("ellipsoid: rotation (a seed)", rotation, 0, draws.MAX_SEED - 1)
    dim = to_int("ellipsoid: with a rotation, dim", dim, 1, draws.MAX_ROTATED_DIM)
    return problem.replace(args=(weights, draws.rotation(seed + 1, dim)))


def rosenbrock(dim: int = 10) -> Problem:
    """sum(100 (x[i]^2 - x[i+1])^2 + (x[i] - 1)^2) on [-5, 10]^dim, least at 1."""
    return _problem("rosenbrock", _rosenbrock, dim, -5, 10, least_dim=2)


def rastrigin(dim: int = 10) -> Problem:
    """sum(x^2 + 10 - 10 cos(2 pi x)) on [-5.12, 5.12]^dim, least at 0."""
    return _problem("rastrigin", formulas.rastrigin, dim, -5.12, 5.12)


def ackley(dim: int = 10) -> Problem:
    """20 + e - 20 exp(-0.2 sqrt(mean(x^2))) - exp(mean(cos(2 pi x))), least at 0.

    The bounds are [-32.768, 32.768]^dim.
    """
    return _problem("ackley", _ackley, dim, -32.768, 32.768)


def griewank(dim: int = 10) -> Problem:
    """1 + sum(x^2) / 4000 - prod(cos(x[i] / sqrt(i + 1))) on [-600, 600]^dim, least at 0."""
    return _problem("griewank", _griewank, dim, -600, 600)


def schwefel(dim: int = 10) -> Problem:
    """sum(418.98288... - x sin(sqrt|x|)) on [-500, 500]^dim, least at 420.96874..."""
    return _problem("schwefel", _schwefel, dim, -500, 500)


def _problem(
    name: str, fn: Callable[..., Array], dim: int, low: float, high: float, least_dim: int = 1
) -> Problem:
    dim = to_int(f"{name}: dim", dim, least_dim, MAX_DIM)
    return Problem(jax.jit(fn), Real(low, high, shape=dim), name=name, optimum=0.0)


def _ellipsoid(x: Array, weights: Array, rotation: Array | None = None) -> Array:
    return formulas.ellipsoid(x if rotation is None else matmul(x, rotation), weights)


def _rosenbrock(x: Array) -> Array:
    return jnp.sum(formulas.rosenbrock_terms(x - 1))


def _ackley(x: Array) -> Array:
    funnel = -jnp.expm1(-0.2 * jnp.sqrt(jnp.mean(x * x)))
    return 20 * funnel - math.e * jnp.expm1(-jnp.mean(versine(x)))


def _griewank(x: Array) -> Array:
    dips = versine(x * (0.5 / math.pi / np.sqrt(np.arange(1, len(x) + 1))))
    total = jnp.sum(dips)
    # Near the optimum 1 - prod(1 - dips) cancels, and its series to second order is more exact.
    series = total - (total * total - formulas.sphere(dips)) / 2
    near = total < float(jnp.finfo(x.dtype).eps) ** (1 / 3)
    return formulas.sphere(x) / 4000 + jnp.where(near, series, 1 - jnp.prod(1 - dips))


def _schwefel(x: Array) -> Array:
    return jnp.sum(formulas.schwefel_terms(x))
