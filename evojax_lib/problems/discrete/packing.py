"""The 0/1 knapsack problem."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_lib.core.checks import to_float, to_int
from evojax_lib.core.problem import Problem
from evojax_lib.problems.discrete.strings import MAX_INSTANCE
from evojax_lib.spaces import Binary

# The total profit of a random instance then stays exact in float32.
MAX_ITEMS = 1_000_000
# The optimum is worked out if that takes at most this many steps.
_MAX_STEPS = 10**8


def knapsack(
    dim: int = 50,
    instance: int = 1,
    *,
    profits: Any = None,
    weights: Any = None,
    capacity: Any = None,
) -> Problem:
    """The profit of the chosen items, to be maximised while their weight is within a capacity.

    Give `profits`, `weights` and `capacity`, or none of them for a random instance of `dim` items
    after Han and Kim (2002): whole weights from 1 to 10, profits of the weight plus 5, and room for
    half of the total weight. The optimum is known if the weights are whole and the number of items
    times the capacity is at most 1e8.
    """
    if profits is None and weights is None and capacity is None:
        rng = np.random.RandomState(to_int("knapsack: instance", instance, 0, MAX_INSTANCE))
        weights = rng.randint(1, 11, to_int("knapsack: dim", dim, 1, MAX_ITEMS))
        profits, capacity = weights + 5, weights.sum() // 2
    profits, weights, capacity = (
        _amounts(*given)
        for given in (("profits", profits, 1), ("weights", weights, 1), ("capacity", capacity, 0))
    )
    if len(profits) != len(weights) or not len(weights):
        raise ValueError(
            f"knapsack: there are {len(profits)} profits and {len(weights)} weights. "
            "Give one of each for every item."
        )
    return Problem(
        _profit,
        Binary(len(weights)),
        constraints=_overload,
        maximize=True,
        args=(profits, weights, capacity),
        name="knapsack",
        optimum=_optimum(profits, weights, capacity),
    )


def _amounts(name: str, value: Any, ndim: int) -> np.ndarray:
    array = to_float(f"knapsack: {name}", value, np.float64)
    if array.ndim != ndim or not (np.isfinite(array) & (array >= 0)).all():
        form = "a list of finite numbers" if ndim else "one finite number"
        raise ValueError(f"knapsack: {name} must be {form} of at least 0, not {value!r}.")
    return array


def _profit(x: Array, profits: Array, weights: Array, capacity: Array) -> Array:
    return jnp.where(x, profits, 0).sum()


def _overload(x: Array, profits: Array, weights: Array, capacity: Array) -> Array:
    return jnp.where(x, weights, 0).sum() - capacity


def _optimum(profits: np.ndarray, weights: np.ndarray, capacity: np.ndarray) -> float | None:
    """By dynamic programming over the capacity."""
    room = int(min(capacity, weights.sum()))
    if (weights % 1).any() or max(len(weights), 10) * room > _MAX_STEPS:
        return None
    best, fits = np.zeros(room + 1), weights <= room
    for profit, weight in zip(profits[fits], weights[fits].astype(int), strict=True):
        best[weight:] = np.maximum(best[weight:], best[: room + 1 - weight] + profit)
    return float(best[-1])
