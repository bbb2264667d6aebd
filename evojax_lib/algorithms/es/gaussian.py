"""What the CMA-ES family shares: sampling, bounds, injection and cumulative step-size control."""

import functools
import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import order, random
from evojax_lib.algorithms.es import bounds, rates
from evojax_lib.core import slices
from evojax_lib.core.algorithm import Algorithm
from evojax_lib.core.arrays import select, weighted_sum
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.space import Box
from evojax_lib.core.state import Task
from evojax_lib.core.struct import Struct, setting

# Wider steps than this share of a box mostly sample its mirror images, which stalls the search.
_WIDEST = 0.15


class Gaussian(Struct):
    """A search distribution. Samples are `mean + step * y`, mapped into the bounds.

    Attributes:
        step: The step size of each coordinate.
        path: The evolution path that controls the step size.
        model: What turns standard normal `z` into `y`.
        fresh: Whether `x0` is still to be asked; None without one.
    """

    mean: Array
    step: Array
    path: Array
    model: Any
    fresh: Array | None


class Draw(NamedTuple):
    """Standard normal vectors, one a row, and the same vectors shaped by the model."""

    z: Array
    y: Array


class Moments(NamedTuple):
    """Weighted sums over a population. Those of its parts add up."""

    z: Array
    y: Array
    squared_weights: Array
    spread: Any


class GaussianES(Algorithm):
    """A (mu/mu_w, lambda) evolution strategy. A subclass supplies the model of the covariance."""

    sigma: float = setting(0.2, positive=True)

    _on_vectors: ClassVar[bool] = True
    _converges: ClassVar[bool] = True

    def _rates(self, size: int, pop_size: int) -> rates.Rates:
        raise NotImplementedError

    def _new_model(self, size: int) -> Any:
        raise NotImplementedError

    def _shape(self, model: Any, z: Array) -> Array:
        """Rows `y` with the model's covariance, from standard normal rows."""
        raise NotImplementedError

    def _whiten(self, model: Any, y: Array) -> Array:
        """The inverse of `_shape`."""
        raise NotImplementedError

    def _spread(self, draw: Draw, weights: Array) -> Any:
        """The weighted second moment that the model learns from."""
        return None

    def _learn(
        self, model: Any, moments: Moments, steady: Array, c: rates.Rates, rows: int
    ) -> tuple[Any, Any]:
        """The next model, and the factor by which it hands scale over to each coordinate's step.

        The first moments come scaled to unit variance. `steady` is 0 while the step grows fast.
        """
        raise NotImplementedError

    def _log_growth(self, squared_length: Array, size: int, c: rates.Rates) -> Array:
        """Cumulative step-size adaptation: compare the path with one of random steps."""
        return c.c_sigma / c.damping * (jnp.sqrt(squared_length) / expected_length(size) - 1)

    def _default_pop_size(self, task: Task) -> int:
        return rates.default_pop_size(task.space.size)

    def _start(self, key: Array, task: Task) -> Gaussian:
        box = task.space
        return Gaussian(
            mean=bounds.out_of_box(box, task.origin(key)),
            step=jnp.full(box.size, self.sigma * box.scale, float),
            path=jnp.zeros(box.size, float),
            model=self._new_model(box.size),
            fresh=None if task.x0 is None else jnp.ones((), bool),
        )

    def _draw(
        self, key: Array, search: Gaussian, task: Task, first: Any = None, count: int = 0
    ) -> Draw:
        z = random.normal(key, (count or self._rows(task), task.space.size), first, search.fresh)
        return Draw(z, self._shape(search.model, z))

    def _propose(self, key: Array, search: Gaussian, task: Task) -> tuple[Array, Draw]:
        draw = self._draw(key, search, task)
        return bounds.into_box(task.space, search.mean + search.step * draw.y), draw

    def _sliceable(self) -> bool:
        return True

    def _propose_rows(
        self, key: Array, search: Gaussian, task: Task, first: Any, count: int
    ) -> Array:
        y = self._draw(key, search, task, first, count).y
        return bounds.into_box(task.space, search.mean + search.step * y)

    def _adopt(self, search: Gaussian, draw: Draw, genomes: Array, new: Array, task: Task) -> Draw:
        whiten = functools.partial(self._whiten, search.model)
        return injected(task.space, search.mean, search.step, draw, genomes, new, whiten)

    def _update(
        self, key: Array, search: Gaussian, genomes: Array, draw: Any, fitness: Fitness, task: Task
    ) -> Gaussian:
        rows = len(genomes)
        c = self._rates(task.space.size, rows)
        span = order.rank_span(fitness.score, fitness.score)
        weights = rates.shared_weights(rates.weight_table(rows), *span)
        if not isinstance(draw, slices.Slices):
            return self._adapt(search, self._moments(draw, *weights, c), c, task)

        def part(first: Any, count: int) -> Moments:
            again = self._draw(draw.key, search, task, first, count)
            return self._moments(again, *slices.cut(weights, first, count), c)

        return self._adapt(search, draw.sum(part), c, task)

    def _moments(self, draw: Draw, positive: Array, negative: Array, c: rates.Rates) -> Moments:
        # Negative weights act on vectors of a fixed length, which keeps the covariance positive.
        size = draw.z.shape[1]
        squared = jnp.maximum((draw.z * draw.z).sum(1), 1e-12)
        weights = positive - c.negative_sum * size * negative / squared
        z, y = weighted_sum(positive, draw.z), weighted_sum(positive, draw.y)
        return Moments(z, y, (positive * positive).sum(), self._spread(draw, weights))

    def _adapt(self, search: Gaussian, moments: Moments, c: rates.Rates, task: Task) -> Gaussian:
        box = task.space
        mean = search.mean + search.step * moments.y
        # Ties change the weights, so the variance of the weighted mean is measured, not assumed.
        unit = 1 / jnp.sqrt(moments.squared_weights)
        moments = moments._replace(z=unit * moments.z, y=unit * moments.y)
        path = accumulate(search.path, moments.z, c.c_sigma)
        squared_length = (path * path).sum()
        steady = (squared_length < (2 + 4 / (box.size + 1)) * box.size).astype(float)
        model, stretch = self._learn(search.model, moments, steady, c, self._rows(task))
        growth = jnp.exp(jnp.minimum(self._log_growth(squared_length, box.size, c), 1))
        step = limited(box, search.step * stretch * growth, self.sigma, unit * unit)
        fresh = None if search.fresh is None else jnp.zeros((), bool)
        return Gaussian(mean, step, path, model, fresh)

    def _recommend(self, search: Gaussian, task: Task) -> Array:
        return bounds.into_box(task.space, search.mean)


def injected(
    box: Box,
    mean: Array,
    step: Array,
    draw: Draw,
    genomes: Array,
    new: Array,
    whiten: Callable[[Array], Array],
) -> Draw:
    """`draw` with the rows `new` leading toward those of `genomes`.

    Long steps are shortened: Hansen, "Injecting external solutions into CMA-ES" (2011).
    """
    y = (bounds.out_of_box(box, genomes, mean + step * draw.y) - mean) / step
    y = y / jnp.maximum(1, abs(y).max(1, keepdims=True) / 1e6)
    z = whiten(y)
    longest = math.sqrt(box.size) + 2 * box.size / (box.size + 2)
    shorten = longest / jnp.maximum(jnp.linalg.norm(z, axis=1, keepdims=True), longest)
    return select(new & jnp.isfinite(z).all(1), Draw(z * shorten, y * shorten), draw)


def limited(box: Box, step: Array, sigma: Any, mu_eff: Any) -> Array:
    """Step sizes that suit the dtype and the box, for a search that began with `sigma`."""
    info = np.finfo(step.dtype)
    widest = jnp.where(box.closed, jnp.maximum(sigma, _WIDEST) * box.scale, info.max**0.75)
    least = info.tiny / info.eps
    if (plateaus := box.plateaus()) is not None:
        # An integer variable keeps a step that can leave its plateau.
        least = jnp.maximum(plateaus * jnp.minimum(mu_eff / box.size, 0.2), least)
    return jnp.clip(step, least, widest)


def expected_length(size: int) -> float:
    """The mean length of a standard normal vector."""
    return math.sqrt(size) * (1 - 1 / (4 * size) + 1 / (21 * size**2))


def accumulate(path: Array, step: Array, rate: Any) -> Array:
    """Extend an evolution path so that unit-variance steps keep its variance at 1."""
    return (1 - rate) * path + (rate * (2 - rate)) ** 0.5 * step


def decay(steady: Array, c: rates.Rates) -> Array:
    """The share of the covariance that one update forgets (equation 47 of the tutorial)."""
    lost = (1 - steady) * c.c_path * (2 - c.c_path)
    return c.c_one * (1 - lost) + c.c_mu * (1 - c.negative_sum)
