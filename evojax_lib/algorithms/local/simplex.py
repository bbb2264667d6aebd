"""The Nelder-Mead simplex, as a machine that asks for one point at a time."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import random
from evojax_lib.algorithms.es import bounds
from evojax_lib.algorithms.vectors import largest
from evojax_lib.core.algorithm import Algorithm, register
from evojax_lib.core.arrays import select
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import Task
from evojax_lib.core.struct import Struct, setting, static

REFLECT, EXPAND, OUTSIDE, INSIDE, SHRINK, BUILD = np.arange(6, dtype=np.int32)

# How often a failed point is asked again, once a second try has ever succeeded.
_RETRIES = 16
# Up to this many variables, adding the vertices one by one is faster than XLA's reduction.
_UNROLLED = 128


class Simplex(Struct):
    """One simplex, in the unbounded coordinates of `es.bounds`.

    Attributes:
        move: What the next point is.
        anchor, count: A shrink keeps the vertex `anchor` and replaces those after it, cyclically;
            the next is `count` places on. So does the first building, from `count = 0`.
        reflected, reflected_score: The last reflection.
        tries: How often the next point has failed.
        flaky: Whether a point that failed has ever succeeded when it was asked again.
    """

    vertices: Array
    scores: Array
    move: Array
    anchor: Array
    count: Array
    reflected: Array
    reflected_score: Array
    tries: Array
    flaky: Array

    @property
    def slot(self) -> Array:
        """The vertex that the next point would replace: the worst, except during a shrink."""
        places = jnp.arange(len(self.scores), dtype=np.int32)
        worst = jnp.where(self.scores == self.scores.max(), places, 0).max()
        return jnp.where(self.move >= SHRINK, (self.anchor + self.count) % len(places), worst)

    def told(self, point: Array, score: Array) -> Simplex:
        """After the evaluation of the next point."""
        move, slot = self.move, self.slot
        here = jnp.arange(len(self.scores)) == slot
        best = self.scores.min()
        second, worst = jnp.where(here, best, self.scores).max(), self.scores[slot]
        contract = jnp.where(score < worst, OUTSIDE, INSIDE)
        following = _first(
            (
                move == REFLECT,
                _first((score < best, EXPAND), (score < second, REFLECT), otherwise=contract),
            ),
            ((move == OUTSIDE) & (score > self.reflected_score), SHRINK),
            ((move == INSIDE) & (score >= worst), SHRINK),
            ((move >= SHRINK) & (self.count < len(point)), move),
            otherwise=REFLECT,
        )
        reflection = self.reflected, self.reflected_score
        overshot = (move == EXPAND) & (score >= self.reflected_score)
        vertex = select(overshot, reflection, (point, score))
        replaced = here & ((following == REFLECT) | (move >= SHRINK))
        vertices, scores = select(
            replaced, (vertex[0][None], vertex[1]), (self.vertices, self.scores)
        )
        reflected, reflected_score = select(move == REFLECT, (point, score), reflection)
        return self.replace(
            vertices=vertices,
            scores=scores,
            move=following,
            anchor=jnp.where(move >= SHRINK, self.anchor, self.scores.argmin().astype(np.int32)),
            count=jnp.where(move >= SHRINK, self.count + 1, 1),
            reflected=reflected,
            reflected_score=reflected_score,
            tries=jnp.zeros_like(self.tries),
            flaky=self.flaky | (self.tries > 0) & (score < np.iinfo(score.dtype).max),
        )


def _first(*cases: tuple[Array, Any], otherwise: Any) -> Array:
    """The value of the first case whose condition holds."""
    for condition, value in reversed(cases):
        otherwise = jnp.where(condition, value, otherwise)
    return otherwise


@register
class NelderMead(Algorithm):
    """The downhill simplex: a deterministic local search, and the conventional baseline.

    Nelder and Mead, "A simplex method for function minimization" (1965), with the rules of
    Lagarias and others (1998). An ask returns the one point that the method needs next, so no
    evaluation is speculative. Bounds are handled as in `CMAES`.

    A failed point is asked once more, and then counts as the worst. If a second try ever succeeds,
    failures are taken to be random and get up to 16. A start that fails is moved at random.

    Attributes:
        sigma: The first simplex has the start and a step of this length along each axis: a
            fraction of `high - low`, or absolute without bounds.
        adaptive: Expand, contract and shrink less in more dimensions (Gao and Han, 2012), which is
            far better beyond about five. Otherwise the factors are 2, 1/2 and 1/2.
        pop_size: The number of independent simplices, 1 by default. All but the first start at
            random.
    """

    sigma: float = setting(0.2, positive=True)
    adaptive: bool = static(True)

    _on_vectors: ClassVar[bool] = True
    _least_pop_size: ClassVar[int] = 1
    _memory_remedy: ClassVar[str] = "A simplex has d^2 numbers. Use SepCMAES or LMMAES."

    def _worst_kept(self, search: Simplex) -> Array:
        return search.scores.max()

    def _default_pop_size(self, task: Task) -> int:
        return 1

    def _start(self, key: Array, task: Task) -> Simplex:
        box, rows = task.space, self._rows(task)
        starts = bounds.out_of_box(box, task.with_x0(box.sample(key, rows)))
        scores = Fitness.worst(False, (rows, box.size + 1)).score
        zeros = jnp.zeros(rows, np.int32)
        vertices = jnp.broadcast_to(starts[:, None], (*scores.shape, box.size))
        return Simplex(
            vertices, scores, zeros + BUILD, zeros, zeros, starts, scores[:, 0], zeros, zeros > 0
        )

    def _next_point(self, simplex: Simplex, scale: Array) -> Array:
        vertices, move = simplex.vertices, simplex.move
        size = vertices.shape[1]
        n = max(size, 2) if self.adaptive else 2
        contraction = 0.75 - 0.5 / n
        factor = jnp.array([1, 1 + 2 / n, contraction, -contraction, 1 / n - 1, 0], float)[move]
        leaving, anchor = vertices[simplex.slot], vertices[simplex.anchor]
        # Summing offsets keeps the centroid exact when the simplex is small beside its position.
        if size <= _UNROLLED:
            centroid = leaving + sum((vertex - leaving) / size for vertex in vertices)
        else:
            centroid = leaving + ((vertices - leaving) / size).sum(0)
        centre = jnp.where(move >= SHRINK, anchor, centroid)
        axis = (move == BUILD) & (jnp.arange(size) == simplex.count - 1)
        point = centre + factor * (centre - leaving) + jnp.where(axis, self.sigma * scale, 0)
        return jnp.clip(point, -largest(), largest())

    def _propose(self, key: Array, search: Simplex, task: Task) -> tuple[Array, Array]:
        box = task.space
        points = jax.vmap(self._next_point, (0, None))(search, box.scale)
        # A start's third try and later ones are ever farther from it.
        lost = (search.count == 0) & (search.tries > 1)

        def scattered() -> Array:
            reach = jnp.minimum(self.sigma * search.tries[:, None], jnp.where(box.closed, 1, 1e6))
            return points + select(lost, reach * box.scale * random.normal(key, points.shape), 0)

        points = lax.cond(lost.any(), scattered, lambda: points)
        return bounds.into_box(box, points), points

    def _adopt(self, search: Simplex, draw: Array, genomes: Array, new: Array, task: Task) -> Array:
        return select(new, bounds.out_of_box(task.space, genomes, draw), draw)

    def _update(
        self, key: Array, search: Simplex, genomes: Array, draw: Array, fitness: Fitness, task: Task
    ) -> Simplex:
        allowed = jnp.where(search.flaky, _RETRIES, 1)
        again = fitness.failed & ((search.count == 0) | (search.tries < allowed))
        told = jax.vmap(Simplex.told)(search, draw, fitness.score)
        # A start that succeeded somewhere else is no sign of random failures.
        told = told.replace(flaky=told.flaky & ((search.count > 0) | (search.tries == 1)))
        return select(again, search.replace(tries=jnp.minimum(search.tries + 1, 2**30)), told)
