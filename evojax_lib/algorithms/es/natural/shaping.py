"""From fitness to weights. Ties share a weight, and failures and violations count as worst."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_kernels import order
from evojax_lib.algorithms.es import rates
from evojax_lib.core.fitness import Fitness


def ranks(fitness: Fitness) -> Array:
    """Centred ranks, from -1/2 for the best to 1/2 for the worst."""
    first, last = order.rank_span(fitness.score, fitness.score)
    return (first + last - len(first)).astype(float) / (2 * (len(first) - 1))


def standardised(fitness: Fitness, among: Any = True) -> tuple[Array, Array]:
    """The standard scores of the rows `among`, with 0 for the others, and their values' deviation.

    If any of those rows is failed, infinite or infeasible, the scores are those of the ranks.
    """
    among = jnp.broadcast_to(among, fitness.keys.shape)
    finite = among & jnp.isfinite(fitness.values)
    scores, deviation = _scores(fitness.values, finite)
    plain = (~among | (finite & fitness.feasible)).all()
    return jnp.where(plain, scores, _scores(ranks(fitness), among)[0]), deviation


def _scores(values: Array, among: Array) -> tuple[Array, Array]:
    """No step overflows, and equal values give exact zeros."""
    above = jnp.where(among, values / 2 - jnp.where(among, values, jnp.inf).min() / 2, 0)
    top = above.max()
    # XLA may multiply by the reciprocal, which for the largest floats would round to zero.
    shrink = jnp.where(top > 1, 1 / 16, 1).astype(top.dtype)
    unit = above * shrink / jnp.where(top > 0, top * shrink, 1)
    count = jnp.maximum(among.sum(), 1)
    centred = jnp.where(among, unit - unit.sum() / count, 0)
    deviation = jnp.sqrt((centred * centred).sum() / count)
    return centred / jnp.where(deviation > 0, deviation, 1), 2 * deviation * top


def _raw(fitness: Fitness) -> Array:
    scores, deviation = standardised(fitness)
    return scores * jnp.where(deviation > 0, deviation, 1)


SHAPINGS: dict[str, Callable[[Fitness], Array]] = {
    "ranks": ranks,
    "standard": lambda fitness: standardised(fitness)[0],
    "raw": _raw,
}
"""Each gives weights that sum to 0, and are lower for better candidates."""


def log_weights(fitness: Fitness) -> Array:
    """`max(0, ln(n / 2 + 1) - ln(rank))`, scaled to sum to 1.

    These are the weights that CMA-ES gives to a population of `n + 1`.
    """
    span = order.rank_span(fitness.score, fitness.score)
    return rates.shared_weights(rates.weight_table(len(fitness.keys) + 1), *span)[0]


def utilities(fitness: Fitness) -> Array:
    """The weights of natural evolution strategies: they sum to 0, and are higher for the better."""
    return log_weights(fitness) - 1 / len(fitness.keys)
