"""IBEA's loss, from the additive epsilon indicator, for points `(n, M)` within [0, 1].

The loss of point `i` is the sum over the other living points `j` of
`exp(-max(points[j] - points[i]) / kappa)`.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from evojax_kernels import order, pairs
from evojax_kernels.native import argleast, forms, places, read, stored_places, write

# Subtraction spoils a loss's digits, so it is summed again below this share of its last sum.
_TRUSTED = 1 / 16

type Factors = tuple[Array, Array]


def losses(points: Array, kappa: ArrayLike, alive: Array) -> Array:
    """The loss of every point."""
    shared = _factors(points, kappa), alive
    return pairs.each(_loss, places(len(points)), shared, len(points))


@jax.jit
def thin(points: Array, kappa: ArrayLike, alive: Array, removals: Array) -> Array:
    """The mask of those left when, `removals` times, the point of greatest loss has gone."""
    first = losses(points, kappa, alive)
    return forms(_factors(points, kappa), first, alive, removals, cpu=_thin, wide=_thin)


def _factors(points: Array, kappa: ArrayLike) -> Factors:
    """The exponentials from which each term of a loss is multiplied out."""
    return jnp.exp(-points.T / kappa), jnp.exp(points.T / kappa)


def _terms(columns: Array, others: Array, i: Array) -> Array:
    products = (column * read(other, i) for column, other in zip(columns, others, strict=True))
    return functools.reduce(jnp.minimum, products)


def _loss(i: Array, points: tuple[Factors, Array]) -> Array:
    factors, alive = points
    return jnp.where(alive & (stored_places(len(alive)) != i), _terms(*factors, i), 0).sum()


def _thin(factors: Factors, loss: Array, alive: Array, removals: Array) -> Array:
    # A point's floor is negative once it has gone. Above a spoilt loss, it bounds the true one.
    def remove(i: Array, loss: Array, floors: Array, left: Array) -> tuple[Array, ...]:
        return loss - _terms(*factors[::-1], i), write(floors, i, -1), left - 1

    def renew(i: Array, loss: Array, floors: Array, left: Array) -> tuple[Array, ...]:
        fresh = _loss(i, (factors, floors >= 0))
        return write(loss, i, fresh), write(floors, i, _TRUSTED * fresh), left

    def step(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        loss, floors, _ = carry
        i = argleast(order.to_keys(jnp.where(floors < 0, 1, -jnp.maximum(loss, floors))))
        return lax.cond(read(loss, i) < read(floors, i), renew, remove, i, *carry)

    start = loss, jnp.where(alive, _TRUSTED * loss, -1), removals.astype(np.int32)
    return lax.while_loop(lambda carry: carry[2] > 0, step, start)[1] >= 0
