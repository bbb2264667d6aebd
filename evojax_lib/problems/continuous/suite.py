"""The noiseless BBOB suite."""

import functools
from collections.abc import Callable

import jax
import numpy as np
from jax import Array

from evojax_lib.core.checks import to_int
from evojax_lib.core.problem import Problem
from evojax_lib.problems.continuous.draws import MAX_ROTATED_DIM
from evojax_lib.problems.continuous.instances import MAX_INSTANCE, Instance
from evojax_lib.problems.continuous.noiseless import FORMULAS
from evojax_lib.spaces import Real


def bbob(function: int, dim: int = 10, instance: int = 1) -> Problem:
    """One of the 24 noiseless BBOB functions on [-5, 5]^dim, with COCO's own instances.

    The instance is held in `args`, in float64, so another instance compiles nothing and the
    problem can be built before x64 is enabled. `args[0]` is the best point and `args[1]` its value.

    Args:
        function: From 1 to 24.
        dim: From 2 to 1,000.
        instance: COCO's instance number, from 1 to 200,000.
    """
    function = to_int("bbob: function", function, 1, len(FORMULAS))
    dim = to_int("bbob: dim", dim, 2, MAX_ROTATED_DIM)
    drawn = Instance(function, dim, to_int("bbob: instance", instance, 1, MAX_INSTANCE))
    x_opt, *arrays = drawn.arrays()
    f_opt = drawn.f_opt()
    return Problem(
        _objective(FORMULAS[function]),
        Real(-5, 5, shape=dim),
        args=(x_opt, np.array(f_opt), *arrays),
        name=f"bbob:{function}",
        optimum=f_opt,
    )


@functools.cache
def _objective(formula: Callable[..., Array]) -> Callable[..., Array]:
    @jax.jit
    def objective(x: Array, x_opt: Array, f_opt: Array, *arrays: Array) -> Array:
        return formula(x, x_opt, *arrays) + f_opt

    return objective
