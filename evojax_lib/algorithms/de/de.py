"""Differential evolution with fixed settings."""

from typing import Any, ClassVar, NamedTuple, Self

import jax.numpy as jnp
from jax import Array, lax

from evojax_kernels import integers, native, random, sorting
from evojax_lib.algorithms.de import variation
from evojax_lib.algorithms.de.variation import Strategy
from evojax_lib.algorithms.vectors import Members, halfway
from evojax_lib.core.algorithm import Algorithm, register
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import Task
from evojax_lib.core.struct import setting, static


class Population(NamedTuple):
    """The members, and whether they are the first sample, still to be evaluated."""

    members: Members
    fresh: Array


@register
class DE(Algorithm):
    """Differential evolution.

    Storn and Price, "Differential evolution: a simple and efficient heuristic for global
    optimization over continuous spaces" (1997). Each member `x` gets a mutant, `base + f (a - b)`
    for two other members, and crosses with it. The trial replaces `x` unless it is worse. A value
    beyond a bound is put halfway between `x` and that bound.

    Attributes:
        f: The factor on differences.
        cr: The crossover rate. Lower it to about 0.1 where the variables are independent.
        strategy: "base/differences/crossover". The base is a random member (rand), the best, or `x`
            moved by `f` toward the best (current-to-best) or toward one of the best few
            (current-to-pbest). There are 1 or 2 differences. Crossover takes each variable with
            probability `cr` (bin), or one run of variables that goes on with it (exp).
        dither: Each mutant's factor is uniform from `f` to `f + dither`.
        p: The share of the population that current-to-pbest picks from; 0.1 by default.
        pop_size: By default 10 a variable, from 30 to 100.
    """

    f: float = setting(0.6, low=0, high=2)
    cr: float = setting(0.9, low=0, high=1)
    strategy: str = static("rand/1/bin")
    dither: float = setting(0.0, low=0, high=2)
    p: float | None = setting(None, high=1, positive=True)

    _on_vectors: ClassVar[bool] = True
    _least_pop_size: ClassVar[int] = 4

    def checked(self) -> Self:
        if self.p is not None and Strategy.parse(self.strategy).base != "current-to-pbest":
            raise ValueError(
                f"DE: p has no effect on strategy={self.strategy!r}. Leave it out, or use "
                "'current-to-pbest/1/bin'."
            )
        Strategy.parse(self.strategy)
        return super().checked()

    def _worst_kept(self, search: Population) -> Array:
        return search.members.fitness.score.max()

    def _default_pop_size(self, task: Task) -> int:
        return min(max(10 * task.space.size, 30), 100)

    def _start(self, key: Array, task: Task) -> Population:
        rows, least = self._rows(task), Strategy.parse(self.strategy).donors + 1
        if rows < least:
            raise ValueError(
                f"DE: pop_size must be at least {least} for strategy={self.strategy!r}, not {rows}."
            )
        return Population(Members.sample(key, rows, task), jnp.ones((), bool))

    def _guides(self, key: Array, base: str, members: Members) -> Array | None:
        if base == "rand":
            return None
        if base != "current-to-pbest":
            return members.vectors[members.fitness.argmin()]
        rows = len(members.vectors)
        few = jnp.maximum(jnp.round((0.1 if self.p is None else self.p) * rows), 2)
        ranks = integers.below(key, (rows,), few)
        return native.gather(members.vectors, sorting.argsort(members.fitness.score)[ranks])

    def _propose(self, key: Array, search: Population, task: Task) -> tuple[Array, None]:
        strategy, xs = Strategy.parse(self.strategy), search.members.vectors
        dither_key, guide_key, donor_key, cross_key = integers.fork(key, 4)
        f = lax.optimization_barrier(
            self.f + self.dither * random.uniform(dither_key, (len(xs), 1))
        )
        guides = self._guides(guide_key, strategy.base, search.members)
        mutants = variation.mutants(donor_key, strategy, xs, f, guides)
        crossed = variation.crossed(cross_key, strategy, xs.shape, self.cr) & ~search.fresh
        return jnp.where(crossed, halfway(task.space, xs, mutants), xs), None

    def _update(
        self, key: Array, search: Any, genomes: Array, draw: None, fitness: Fitness, task: Task
    ) -> Population:
        return Population(search.members.challenged(genomes, fitness), jnp.zeros((), bool))
