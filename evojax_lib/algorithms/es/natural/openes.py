"""The evolution strategy of Salimans et al."""

from typing import Any, ClassVar

import optax
from jax import Array

from evojax_lib.algorithms.es.natural.base import Distribution, GradientES, Lesson
from evojax_lib.algorithms.es.natural.noise import Noise
from evojax_lib.algorithms.es.natural.shaping import SHAPINGS
from evojax_lib.core.algorithm import register
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import Task
from evojax_lib.core.struct import option, setting, static


class ShapedES(GradientES):
    """A strategy whose weights are shaped as the user chooses, with Adam by default."""

    optimizer: Any = static(optax.adam)
    shaping: str = option("ranks", SHAPINGS)

    _default_rate: ClassVar[float] = 0.01

    def _default_pop_size(self, task: Task) -> int:
        return 64

    def _weights(self, fitness: Fitness) -> Array:
        return SHAPINGS[self.shaping](fitness) / len(fitness.keys)


@register
class OpenES(ShapedES):
    """Gradient descent on the objective smoothed by Gaussian noise of a set width.

    Salimans, Ho, Chen, Sidor and Sutskever, "Evolution strategies as a scalable alternative to
    reinforcement learning" (2017). From `n` samples `mean + sigma z_i` with shaped values `u_i`,
    the optimiser is given the gradient

        sum_i u_i z_i / (n sigma)

    Attributes:
        sigma: The noise: a fraction of `high - low`, or absolute without bounds. It may be an
            optax schedule of the generation.
        learning_rate: A number or an optax schedule, in the unit of `sigma`; by default 0.01.
        optimizer: A function of the learning rate that returns an optax optimiser, or an
            optimiser. It sees parameters in the structure of a candidate.
        antithetic: Sample in mirrored pairs.
        shaping: "ranks" from -1/2 to 1/2, "standard" scores, or "raw" values less their mean.
        pop_size: By default 64.
    """

    sigma: Any = setting(0.05, positive=True)

    _scheduled: ClassVar[tuple[str, ...]] = ("learning_rate", "sigma")

    def _learn(self, search: Distribution, sigma: Array, noise: Noise, fitness: Fitness) -> Lesson:
        return Lesson(noise.mean(self._weights(fitness)) / sigma)
