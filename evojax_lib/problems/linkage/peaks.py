"""Two Peaks: a narrow optimum beside a wide, misleading one in every variable."""

import jax.numpy as jnp
from jax import Array

from evojax_lib.core.checks import to_int
from evojax_lib.core.problem import Problem
from evojax_lib.problems.continuous.classic import MAX_DIM
from evojax_lib.spaces import Real


def two_peaks(dim: int = 20) -> Problem:
    """sum(5 - g(x)) on [0, 12]^dim: 0 at 1, and `dim` at the wide peak at 7.

    g joins (0, 0), (1, 5), (2, 0), (7, 4) and (12, 0) by straight lines. The function is credited
    to Tsutsui, Pelikan and Goldberg (2001); other papers give the name to a different one.
    """
    space = Real(0, 12, shape=to_int("two_peaks: dim", dim, 1, MAX_DIM))
    return Problem(_two_peaks, space, name="two_peaks", optimum=0.0)


def _two_peaks(x: Array) -> Array:
    return jnp.where(x < 2, 5 * abs(x - 1), 1 + 0.8 * abs(x - 7)).sum()
