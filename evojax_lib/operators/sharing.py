"""Fitness sharing, and the distance between genomes that it rests on."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from evojax_kernels import order, pairs
from evojax_lib.core.arrays import PyTree
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.space import Product, Space
from evojax_lib.core.struct import setting
from evojax_lib.operators import scaling
from evojax_lib.operators.genes import is_vector
from evojax_lib.operators.reals import box_of
from evojax_lib.operators.survival import Elitism, Survival
from evojax_lib.pareto.sharing import share
from evojax_lib.spaces import Binary


@functools.singledispatch
def distance(space: Space, a: PyTree, b: PyTree) -> Array:
    """How far apart two genomes are: from 0 to 1 in a bounded space.

    For numbers it is the root mean square of differences, each a fraction of `high - low`. For
    other spaces it is the share of positions that differ.
    """
    if is_vector(space):
        weights = jnp.broadcast_to(1 / box_of(space).scale, space.size)
        vectors = space.to_vector(a), space.to_vector(b), weights
        return jnp.sqrt(pairs.total(lambda x, y, w: ((x - y) * w) ** 2, *vectors) / space.size)
    leaves = [(x.ravel(), y.ravel()) for x, y in zip(*map(jax.tree.leaves, (a, b)), strict=True)]
    differing = jnp.stack([pairs.total(jnp.not_equal, *pair) for pair in leaves]).sum()
    return differing / sum(len(x) for x, _ in leaves)


@distance.register
def _hamming(space: Binary, a: Array, b: Array) -> Array:
    return pairs.total(lambda x, y: lax.population_count(x ^ y), a, b) / space.n


@distance.register
def _weighted_by_size(space: Product, a: PyTree, b: PyTree) -> Array:
    parts = zip(space.parts, a, b, strict=True)
    return jnp.stack([part.size / space.size * distance(part, x, y) for part, x, y in parts]).sum()


def niche_counts(space: Space, genomes: PyTree, groups: Array, radius: Any, power: Any) -> Array:
    """For each genome, the sum of `share` over the genomes of its group."""

    def count(own: tuple[PyTree, Array]) -> Array:
        distances = jax.vmap(lambda other: distance(space, own[0], other))(genomes)
        return jnp.where(groups == own[1], share(distances, radius, power), 0).sum()

    return jnp.fmax(pairs.by_rows(count, (genomes, groups), len(groups) * space.size), 1)


class Sharing(Survival):
    """Fitness sharing (Goldberg and Richardson, 1987): keeps a population on several peaks.

    Parents are chosen by their raw fitness, as `Roulette` weighs it, divided by their niche count:
    the sum of `1 - (distance / radius)^power` over all members within `radius`. It is meant for
    `StochasticUniversal` selection, and its time grows with the square of the population.

    Attributes:
        radius: A fraction of the space's extent; see `distance`.
        survival: The rule that forms the next population, which sees the true fitness.
    """

    radius: float = setting(0.1, positive=True)
    power: float = setting(1.0, positive=True)
    survival: Survival = Elitism(1)

    def children(self, pop_size: int) -> int:
        if not isinstance(self.survival, Survival):
            raise TypeError(
                f"Sharing: survival must be a rule such as Elitism(1), not {self.survival!r}."
            )
        return self.survival.children(pop_size)

    def survivors(self, parents: Fitness, children: Fitness) -> Array:
        return self.survival.survivors(parents, children)

    def rated(self, space: Space, genomes: PyTree, fitness: Fitness) -> Fitness:
        counts = niche_counts(space, genomes, jnp.zeros_like(fitness.keys), self.radius, self.power)
        shared = scaling.weights(fitness) / counts
        return fitness.replace(keys=jnp.where(fitness.failed, fitness.keys, order.to_keys(-shared)))
