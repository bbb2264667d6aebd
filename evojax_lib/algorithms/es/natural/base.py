"""What the gradient-following strategies share: sampling, bounds, and an optax step of the mean."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.flatten_util import ravel_pytree

from evojax_kernels import random
from evojax_lib.algorithms.es import bounds, gaussian, rates
from evojax_lib.algorithms.es.natural.noise import Noise
from evojax_lib.core.algorithm import Algorithm
from evojax_lib.core.arrays import PyTree
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.slices import Slices
from evojax_lib.core.space import Box
from evojax_lib.core.state import Task
from evojax_lib.core.struct import Struct, setting, static

# The most that samples are widened by, in search of one that does not fail.
_WIDENING = 2.0**10


class Schedule(Struct):
    """A function of the number of generations told, in place of a number."""

    fn: Callable[[Array], Any] = static()


class Distribution(Struct):
    """A search distribution. Samples are `mean + step * y`, mapped into the bounds.

    Attributes:
        step: The standard deviation of each coordinate.
        model: What turns standard normal `z` into `y`.
        optimizer: The optax state, in the structure of a candidate.
        count: The generations told.
        lost: 0 once an evaluation has succeeded. Until then, the factor that widens samples.
    """

    mean: Array
    step: Array
    model: Any
    optimizer: Any
    count: Array
    lost: Array


class Lesson(NamedTuple):
    """What one generation teaches.

    Attributes:
        gradient: For the optimiser to descend, with each variable in the unit of `sigma`.
        stretch: The factor on each step; None where steps follow `sigma`.
    """

    gradient: Array
    stretch: Any = None
    model: Any = None


class GradientES(Algorithm):
    """Moves the mean of a Gaussian by an optax optimiser. A subclass estimates the gradient."""

    sigma: Any = setting(0.2, positive=True)
    learning_rate: Any = setting(None, low=0)
    optimizer: Any = static(optax.sgd)
    antithetic: bool = static(True)

    _on_vectors: ClassVar[bool] = True
    _default_rate: ClassVar[float] = 1.0
    _scheduled: ClassVar[tuple[str, ...]] = ("learning_rate",)

    def __post_init__(self) -> None:
        # A function cannot be the leaf of a pytree that is passed to `jit`.
        for name in self._scheduled:
            if callable(getattr(self, name)):
                vars(self)[name] = Schedule(getattr(self, name))

    def replace(self, **changes: Any) -> Self:
        copy = super().replace(**changes)
        copy.__post_init__()
        return copy

    def checked(self) -> Self:
        name = type(self).__name__
        if is_transformation(self.optimizer) and self.learning_rate is not None:
            raise ValueError(
                f"{name}: learning_rate would be ignored, since optimizer is already built with "
                "its own. Leave it out, or give a function of the rate, such as optax.adam."
            )
        algorithm = super().checked()
        if not is_transformation(algorithm._transformation()):
            raise TypeError(
                f"{name}: optimizer must be an optax optimiser, or a function of the learning rate "
                f"that returns one, such as optax.adam, not {self.optimizer!r}."
            )
        return algorithm

    def _learn(self, search: Distribution, sigma: Array, noise: Noise, fitness: Fitness) -> Lesson:
        """`sigma` is each coordinate's step, in the unit of the setting of that name."""
        raise NotImplementedError

    def _new_model(self, key: Array, size: int) -> Any:
        return None

    def _shape(self, model: Any, z: Array) -> Array:
        """Rows `y` with the model's covariance, from standard normal rows."""
        return z

    def _whiten(self, model: Any, y: Array) -> Array:
        """The inverse of `_shape`."""
        return y

    def _default_pop_size(self, task: Task) -> int:
        rows = rates.default_pop_size(task.space.size)
        return rows + rows % 2 * self.antithetic

    def _transformation(self) -> Any:
        if is_transformation(self.optimizer) or not callable(self.optimizer):
            return self.optimizer
        rate = self._default_rate if self.learning_rate is None else self.learning_rate
        return self.optimizer(rate.fn if isinstance(rate, Schedule) else rate)

    def _step(self, count: Array, task: Task, adapted: Array | None = None) -> Array:
        """The step of each coordinate: as `sigma` has it after `count` generations, or adapted."""
        box = task.space
        sigma = self.sigma.fn(count) if isinstance(self.sigma, Schedule) else self.sigma
        step = jnp.full(box.size, sigma * box.scale, float) if adapted is None else adapted
        return gaussian.limited(box, step, sigma, self._rows(task) / 4).astype(float)

    def _start(self, key: Array, task: Task) -> Distribution:
        box, count = task.space, jnp.zeros((), np.int32)
        point_key, model_key = random.split(key)
        mean = bounds.out_of_box(box, task.origin(point_key))
        return Distribution(
            mean=mean,
            step=self._step(count, task),
            model=self._new_model(model_key, box.size),
            optimizer=self._transformation().init(_unravel(box)(mean / box.scale)),
            count=count,
            lost=jnp.ones((), float),
        )

    def _noise(self, source: Any, search: Distribution, task: Task) -> Noise:
        fresh = None if task.x0 is None else search.count == 0
        return Noise(source, fresh, self._rows(task), task.space.size, self.antithetic)

    def _samples(self, noise: Noise, search: Distribution, task: Task) -> Array:
        offsets = _width(search) * self._shape(search.model, noise.source)
        return bounds.into_box(task.space, noise.around(search.mean, offsets))

    def _propose(self, key: Array, search: Distribution, task: Task) -> tuple[Array, Noise]:
        noise = self._noise(None, search, task).drawn(key)
        return self._samples(noise, search, task), noise

    def _sliceable(self) -> bool:
        return True

    def _propose_rows(
        self, key: Array, search: Distribution, task: Task, first: Any, count: int
    ) -> Array:
        return self._samples(self._noise(None, search, task).drawn(key, first, count), search, task)

    def _adopt(
        self, search: Distribution, draw: Noise, genomes: Array, new: Array, task: Task
    ) -> Noise:
        z = draw.around(0, draw.source)
        asked = gaussian.Draw(z, self._shape(search.model, z))
        whiten = functools.partial(self._whiten, search.model)
        z = gaussian.injected(
            task.space, search.mean, _width(search), asked, genomes, new, whiten
        ).z
        return draw.replace(source=z, mirrored=False)

    def _update(
        self,
        key: Array,
        search: Distribution,
        genomes: Array,
        draw: Any,
        fitness: Fitness,
        task: Task,
    ) -> Distribution:
        box, best = task.space, fitness.argmin()
        if isinstance(draw, Slices):
            genomes = self._propose_rows(draw.key, search, task, best - best % 2, 2)
            draw, best = self._noise(draw, search, task), best % 2
        lesson = self._learn(search, search.step / box.scale, draw, fitness)
        mean, optimizer = self._descend(search, lesson.gradient, box)
        # Failures alone give no gradient: look wider, and then go to the first success.
        blind = fitness.best().failed
        mean = jnp.where((search.lost > 1) & ~blind, bounds.out_of_box(box, genomes[best]), mean)
        lost = jnp.where(blind, jnp.minimum(2 * search.lost, _WIDENING), 0)
        count = optax.safe_increment(search.count)
        adapted = None if lesson.stretch is None else search.step * lesson.stretch
        step = self._step(count, task, adapted)
        return Distribution(mean, step, lesson.model, optimizer, count, lost)

    def _descend(self, search: Distribution, gradient: Array, box: Box) -> tuple[Array, Any]:
        """The next mean and optax state. Optimisers square the gradient, so it is kept in range."""
        unravel, huge = _unravel(box), np.finfo(gradient.dtype).max
        gradient = jnp.clip(gradient, -(huge**0.5) / 4, huge**0.5 / 4)
        updates, optimizer = self._transformation().update(
            unravel(gradient), search.optimizer, unravel(search.mean / box.scale)
        )
        mean = search.mean + box.scale * ravel_pytree(updates)[0].astype(float)
        return jnp.where(abs(mean) < huge / 4, mean, search.mean), optimizer

    def _recommend(self, search: Distribution, task: Task) -> Array:
        return bounds.into_box(task.space, search.mean)


def is_transformation(optimizer: Any) -> bool:
    """Whether this is a built optax optimiser."""
    return all(callable(getattr(optimizer, name, None)) for name in ("init", "update"))


def _width(search: Distribution) -> Array:
    return search.step * jnp.maximum(search.lost, 1)


def _unravel(box: Box) -> Callable[[Array], PyTree]:
    """From a vector to floats in the structure of a candidate, which is what masks refer to."""
    example = jax.eval_shape(box.decode, jax.ShapeDtypeStruct((box.size,), jnp.result_type(float)))
    flat, unravel = ravel_pytree(jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, float), example))
    return unravel if flat.size == box.size else lambda vector: vector
