"""How pairs of bits depend on each other, and the chain, tree or forest that follows from it."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import tallies
from evojax_kernels.native import loop, read, write
from evojax_lib.algorithms.eda.models import base


def mutual_information(xs: Any) -> Array:
    """In nats, for each pair of columns of the bits `xs`. The diagonal holds their entropies."""
    return _mutual_information(pairwise_sample(xs))


def chi_squared(xs: Any) -> Array:
    """Pearson's statistic for each pair of columns of the bits `xs`; 0 if either is constant."""
    return _chi_squared(pairwise_sample(xs))


def require_pairs(size: int) -> None:
    """Refuse more bits than a table of all pairs has room for."""
    base.require_numbers(
        f"Learning the dependencies of {size:,} bits", 4 * size**2, "Use UMDA or PBIL."
    )


def pairwise_sample(xs: Any) -> Any:
    xs = base.bit_sample(xs)
    require_pairs(xs.shape[1])
    return xs


def _pair_counts(xs: Array) -> tuple[Array, Array, Array]:
    """How often both bits are 1, how often the first is (a column), and the second (a row)."""
    both = tallies.pair_counts(tallies.to_columns(xs)).astype(float)
    return both, jnp.diagonal(both)[:, None], jnp.diagonal(both)[None]


@jax.jit
def _mutual_information(xs: Array) -> Array:
    n, (both, first, second) = len(xs), _pair_counts(xs)

    def surprise(counts: Array) -> Array:
        shares = counts / n
        return -shares * jnp.log(jnp.where(shares > 0, shares, 1))

    # The fourth cell of a pair's table is the third of the pair reversed.
    unequal = lax.optimization_barrier(surprise(first - both))
    joint = surprise(both) + surprise(n - first - second + both) + (unequal + unequal.T)
    alone = surprise(first) + surprise(n - first)
    return jnp.maximum(alone + alone.T - joint, 0)


@jax.jit
def _chi_squared(xs: Array) -> Array:
    n, (both, first, second) = len(xs), _pair_counts(xs)
    variances = (first * (n - first) / n) * (second * (n - second) / n)
    return jnp.where(variances > 0, n * (both - first * second / n) ** 2 / variances, 0)


@jax.jit
def greedy_chain(information: Array) -> Array:
    """The parent of each variable in MIMIC's chain, from the matrix of mutual information."""
    entropy = jnp.diagonal(information)

    def append(_: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        parents, left, last = carry
        chosen = lax.argmin(left - jnp.where(last < 0, 0, read(information, last)), 0, np.int32)
        return write(parents, chosen, last), write(left, chosen, jnp.inf), chosen

    start = jnp.full(len(entropy), -1, np.int32), entropy, np.int32(-1)
    return loop(0, len(entropy), append, start)[0]


@jax.jit
def spanning_forest(weights: Array, threshold: Array) -> Array:
    """The parent of each variable in a heaviest forest with no edge below `threshold` (Prim)."""
    size = len(weights)

    # A variable's `pull` is its heaviest edge to the forest so far, and -inf once it has joined.
    def attach(_: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        parents, pull = carry
        chosen = lax.argmax(pull, 0, np.int32)
        pull, row = write(pull, chosen, -jnp.inf), read(weights, chosen)
        closer = (pull > -jnp.inf) & (row > pull) & (row >= threshold)
        return jnp.where(closer, chosen, parents), jnp.where(closer, row, pull)

    return loop(0, size, attach, (jnp.full(size, -1, np.int32), jnp.full(size, -1, float)))[0]
