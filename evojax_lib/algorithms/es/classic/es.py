"""The classic evolution strategy."""

from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import integers, native, random, sorting
from evojax_lib.algorithms.es import bounds
from evojax_lib.algorithms.es.classic import base
from evojax_lib.algorithms.es.classic.base import Individuals, Mutating, Parents
from evojax_lib.core.algorithm import register
from evojax_lib.core.arrays import joined, mean_row, select, take
from evojax_lib.core.checks import one_of
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import Task
from evojax_lib.core.struct import option, static, whole

_SELF_ADAPTED = ("isotropic", "coordinate", "correlated")
# The standard deviation of an angle's mutation: 5 degrees.
_TURN = 0.0873


@register
class ES(Mutating):
    """The (mu, lambda) and (mu + lambda) evolution strategies of Rechenberg and Schwefel.

    As in Beyer and Schwefel, "Evolution strategies: a comprehensive introduction" (2002). A child
    is recombined from the parents, mutates its step sizes, and then its point by normal noise of
    those sizes. The best `parents` go on. All start at one point, and bounds are handled as in
    `CMAES`.

    Attributes:
        sigma: The first step size: a fraction of `high - low`, or absolute without bounds.
        parents: mu; by default a quarter of lambda, or a seventh without recombination.
        plus: Whether parents compete with their children, or are always replaced.
        recombination: A child starts as a random parent ("none"), takes each variable from a random
            parent ("discrete"), or starts at their mean ("intermediate"). The last two average the
            step sizes and angles.
        adaptation: How the step changes. Each individual may inherit and mutate one step size
            ("isotropic"), one for each variable ("coordinate"), or those and an angle for each pair
            of variables ("correlated"). Or all share a step, which is "fixed", follows the
            "one-fifth" rule, or is `sigma` times an optax schedule of the generation. With
            recombination, the one-fifth rule spends the first row of each ask on the parents' mean,
            which is what a success must beat.
        pop_size: lambda; by default 28, or 100 with a step size for each variable.
    """

    parents: int | None = whole(None)
    plus: bool = static(False)
    recombination: str = option("intermediate", ("none", "discrete", "intermediate"))
    adaptation: Any = static("isotropic")

    _memory_remedy: ClassVar[str] = "Use a smaller pop_size, and no 'correlated' adaptation."

    @property
    def _converges(self) -> bool:  # type: ignore[override]
        return self.adaptation in (*_SELF_ADAPTED, "one-fifth")

    def checked(self) -> Self:
        if not callable(self.adaptation):
            names = (*_SELF_ADAPTED, "one-fifth", "fixed")
            one_of("ES: adaptation", self.adaptation, names, " or an optax schedule")
        return super().checked()

    @property
    def _own_steps(self) -> bool:
        return self.adaptation in ("coordinate", "correlated")

    def _default_pop_size(self, task: Task) -> int:
        if self.parents is not None:
            return max(self._pressure * self.parents, 10)
        return 100 if self._own_steps else 28

    @property
    def _pressure(self) -> int:
        """The usual ratio of lambda to mu."""
        return 7 if self.recombination == "none" else 4

    def _start(self, key: Array, task: Task) -> Parents:
        rows, size = self._rows(task), task.space.size
        mu = self.parents or max(rows // self._pressure, 1)
        if mu >= rows and not self.plus:
            raise ValueError(
                f"ES: parents={mu} must be fewer than the {rows} children, or nothing is selected. "
                f"Give a pop_size of at least {mu + 1}, or plus=True."
            )
        xs = jnp.broadcast_to(task.origin(key), (mu, size))
        angles = None
        if self.adaptation == "correlated":
            angles = jnp.zeros((mu, size * (size - 1) // 2), float)
        return self._first_parents(xs, size if self._own_steps else 1, task, angles)

    def _recombined(self, key: Array, search: Parents, still: Array) -> Individuals:
        """What each child mutates from; the mean, for the rows `still` of a recombination."""
        parents, rows = search.individuals, len(still)
        mu, size = parents.points.shape
        if self.recombination == "none":
            return take(parents._replace(inherited=search.scores), integers.below(key, (rows,), mu))
        means = jax.tree.map(lambda leaf: mean_row(leaf)[None], parents)
        if self.recombination == "intermediate":
            return means
        donors = integers.below(key, (rows, size), mu)
        mixed = native.gather(parents.points.ravel(), donors * size + native.places(size))
        return means._replace(points=select(still, means.points, mixed))

    def _children(self, key: Array, search: Parents, task: Task) -> Individuals:
        box, rows = task.space, self._rows(task)
        mate_key, step_key, turn_key, move_key = integers.fork(key, 4)
        # The one-fifth rule needs the value of what the children mutate from.
        measured = self.adaptation == "one-fifth" and self.recombination != "none"
        still = ((search.age == 0) | measured) & (jnp.arange(rows) == 0)
        points, steps, angles, inherited = self._recombined(mate_key, search, still)
        if self.adaptation in _SELF_ADAPTED:
            steps = self._limited(base.self_adapted(step_key, steps, rows, box.size), box)
        elif callable(self.adaptation):
            steps = jnp.full((1, 1), self.sigma * self.adaptation(search.age), float)
        moves = base.leaving_plateaus(steps, box) * random.normal(move_key, (rows, box.size))
        if angles is not None:
            angles = angles + _TURN * random.normal(turn_key, (rows, angles.shape[1]))
            moves = base.rotated(moves, angles)
        steps = jnp.broadcast_to(steps, (rows, steps.shape[1]))
        return Individuals(self._moved(points, moves, box, still), steps, angles, inherited)

    def _update(
        self, key: Array, search: Parents, genomes: Array, draw: Any, fitness: Fitness, task: Task
    ) -> Parents:
        mu, rows = len(search.scores), len(genomes)
        pool = draw._replace(inherited=None), fitness.score
        if self.plus:
            pool = joined(pool, (search.individuals, search.scores))
        # Failures thin the brood but not the selection: fewer are chosen, and fill every place.
        valid = (pool[1] < np.iinfo(pool[1].dtype).max).sum(dtype=np.int32)
        wanted = valid if self.plus else jnp.ceil(valid * (mu / rows) - 1e-3).astype(np.int32)
        ranks = jnp.arange(mu, dtype=np.int32)
        ranks = jnp.where(wanted < mu, ranks * wanted // mu, ranks)
        parents, scores = take(pool, sorting.least(pool[1], mu)[ranks])
        if self.adaptation == "one-fifth":
            rivals = (fitness, draw.inherited)
            if draw.inherited is None:
                rivals = fitness[1:], fitness.score[0]
            step = search.individuals.steps * base.one_fifth(*rivals, task.space.size)
            parents = parents._replace(steps=self._limited(step, task.space))
        return Parents(parents, scores, base.aged(search))

    def _recommend(self, search: Parents, task: Task) -> Array | None:
        if self.recombination == "none":
            return bounds.into_box(task.space, search.individuals.points[0])
        return bounds.into_box(task.space, mean_row(search.individuals.points))
