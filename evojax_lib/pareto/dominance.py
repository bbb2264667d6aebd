"""Pareto dominance: fronts and counts.

A point dominates another if it is nowhere worse and somewhere better. A point with a NaN has
failed, and every other point dominates it. With violations, a feasible point dominates an
infeasible one, and of two infeasible points the less violating dominates.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import fronts, pairs
from evojax_kernels.lexsort import lexsort
from evojax_kernels.sorting import inverse
from evojax_lib.core.arrays import is_traced
from evojax_lib.core.checks import to_float
from evojax_lib.core.fitness import Fitness
from evojax_lib.pareto.points import as_points


class Counts(NamedTuple):
    """For each point, how many others dominate it, and how many it dominates."""

    dominated_by: Array
    dominates: Array


def ranks(fs: Any, *, violation: Any = None, maximize: Any = False) -> Array:
    """The front of each point: 0 if nothing dominates it, else 1 more than its worst dominator's.

    Equal points share a rank. NumPy's float64 values are compared in full, also without x64.

    Args:
        fs: Objective values `(n, M)`.
        violation: Each point's summed constraint violation, at most 0 where it is feasible.
        maximize: One flag, or one for each objective.
    """
    return _exactly(_ranks, fs, violation, maximize)


def non_dominated(fs: Any, *, violation: Any = None, maximize: Any = False) -> Array:
    """A mask of the feasible points that no other dominates. The arguments are those of `ranks`."""
    return _exactly(_non_dominated, fs, violation, maximize)


def dominance_counts(fs: Any, *, violation: Any = None, maximize: Any = False) -> Counts:
    """`(dominated_by, dominates)` for each point. The arguments are those of `ranks`."""
    return _exactly(_counts, fs, violation, maximize)


def dominance_keys(fitness: Fitness) -> Array:
    """Integers `(n, M)` whose plain dominance is that of `fitness`, violations included.

    An infeasible row has, in every column, its place among the violations above the key of
    infinity. So the keys compare only within one call.
    """
    keys, excess = fitness.vector_keys, fitness.excess
    assert keys is not None
    if excess is None:
        return keys
    order = lexsort(excess[None])
    rises = jnp.append(True, excess[order][1:] != excess[order][:-1])
    places = jnp.cumsum(rises, dtype=keys.dtype)[inverse(order)]
    infinity = np.array(np.inf, f"float{8 * keys.dtype.itemsize}").view(keys.dtype)
    return jnp.where(fitness.feasible[:, None], keys, infinity + places[:, None])


def sort(fitness: Fitness) -> tuple[Array, Array]:
    """The front of each row, and whether it repeats an earlier row."""
    return fronts.sort(dominance_keys(fitness))


def leading(fitness: Fitness) -> Array:
    """A mask of the feasible rows that no other dominates."""
    return (sort(fitness)[0] == 0) & fitness.feasible


def _fitness(fs: Array, violation: Array | None) -> Fitness:
    return Fitness.of(fs, None if violation is None else violation[:, None])


@jax.jit
def _ranks(fs: Array, violation: Array | None) -> Array:
    return sort(_fitness(fs, violation))[0] if len(fs) else jnp.zeros(0, np.int32)


@jax.jit
def _non_dominated(fs: Array, violation: Array | None) -> Array:
    return leading(_fitness(fs, violation)) if len(fs) else jnp.zeros(0, bool)


@jax.jit
def _counts(fs: Array, violation: Array | None) -> Counts:
    if not len(fs):
        return Counts(*jnp.zeros((2, 0), np.int32))
    keys = dominance_keys(_fitness(fs, violation))
    return Counts(*(pairs.dominator_sums(side, np.int32(1)) for side in (keys, ~keys)))


def _exactly[R](fn: Callable[[Array, Any], R], fs: Any, violation: Any, maximize: Any) -> R:
    """Call `fn` in float64 if float32 would round the values, and could merge distinct ones."""
    wide = jax.config.read("jax_enable_x64")
    if not wide and not is_traced((fs, violation)) and getattr(fs, "dtype", None) != np.float32:
        fs = to_float("fs", fs, np.float64)
        wide = not np.array_equal(fs, to_float("fs", fs), equal_nan=True)
    with jax.enable_x64(wide):
        fs = as_points("fs", fs, maximize)
        if violation is not None:
            violation = to_float("violation", violation)
            if violation.shape != fs.shape[:1]:
                raise ValueError(
                    f"violation has shape {violation.shape}, but {fs.shape[:1]} is needed. For "
                    "raw constraint values g of shape (n, C), pass np.maximum(g, 0).sum(1)."
                )
        return fn(fs, violation)
