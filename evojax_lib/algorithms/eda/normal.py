"""EDAs with normal distributions: Gaussian and mixture UMDA, EMNA and the cross-entropy method.

Fitted by maximum likelihood to the best share of its own samples, a normal distribution narrows
geometrically, so on a slope it travels a few standard deviations and stalls. By default these
algorithms measure the spread from the last mean instead. On a slope it then grows, as long as less
than half of the population is selected.
"""

import dataclasses
import math
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from evojax_lib.algorithms.eda.base import Estimate
from evojax_lib.algorithms.eda.models import Gaussian, Mixture, Normals
from evojax_lib.algorithms.eda.real import RealEDA, Separable, correlated_pop_size
from evojax_lib.core.algorithm import register
from evojax_lib.core.state import Task
from evojax_lib.core.struct import setting, static, whole


class Centred(RealEDA):
    """An EDA that recommends the mean of its model."""

    def _recommend(self, search: Estimate, task: Task) -> Any:
        return task.space.clip(search.model.mean)


class Widened(RealEDA):
    """An EDA that measures the spread of the selected from the last mean.

    Attributes:
        maximum_likelihood: Measure it from their own mean, as the papers do. It stalls on a slope.
    """

    _: dataclasses.KW_ONLY
    maximum_likelihood: bool = static(False)

    def _previous(self, model: Any) -> Array | None:
        return None if self.maximum_likelihood else model.mean


class Correlated(Centred):
    """An EDA whose model is a `Gaussian`."""

    _memory_remedy: ClassVar[str] = "Use a smaller pop_size, GaussianUMDA or SepCMAES."

    def _prior(self, key: Array, task: Task) -> Gaussian:
        mean, std = self._first_moments(key, task)
        return Gaussian(mean, jnp.diag(std))


@register
class GaussianUMDA(Widened, Centred, Separable):
    """UMDA with a normal distribution for each variable (Larranaga and others, 2000).

    By default the population is 10 for each variable, from 100 to 2,000, and 30% are selected.
    """

    def _first(self, mean: Array, std: Array, task: Task) -> Normals:
        return Normals(mean, std)

    def _fit(self, xs: Array, task: Task, previous: Array | None = None) -> Normals:
        return Normals.fit(xs, previous)


@register
class MixtureUMDA(Widened, Separable):
    """UMDA with a mixture of normals for each variable, which can follow several peaks at once.

    Attributes:
        components, rounds: As in `Mixture.fit`.
    """

    components: int = whole(3)
    rounds: int = whole(10)

    def _default_pop_size(self, task: Task) -> int:
        return 2 * super()._default_pop_size(task)

    def _first(self, mean: Array, std: Array, task: Task) -> Mixture:
        """Components side by side, which together are nearly uniform."""
        count, mean, std = int(self.components), mean[:, None], std[:, None]
        places = math.sqrt(3) * (2 * jnp.arange(count, dtype=float) + 1 - count) / count
        even = jnp.full((len(mean), count), 1 / count, float)
        return Mixture(even, mean + std * places, std * even)

    def _fit(self, xs: Array, task: Task, previous: Array | None = None) -> Mixture:
        return Mixture.fit(xs, self.components, self.rounds, previous)


@register
class EMNA(Widened, Correlated):
    """The estimation of multivariate normal algorithm (Larranaga and Lozano, 2001).

    A full covariance is estimated afresh each generation. For `d` variables the default population
    is `50 + 10 d^1.5`, and at least 100, of which 30% are selected.
    """

    def _default_pop_size(self, task: Task) -> int:
        return correlated_pop_size(task.space.size)

    def _learn(self, model: Gaussian, chosen: Array, task: Task) -> Gaussian:
        return Gaussian.fit(chosen, self._previous(model))


@register
class CEM(Widened, Centred):
    """The cross-entropy method (Rubinstein, 1999), with independent normal variables.

    By default the population is 10 for each variable, from 100 to 2,000, and a tenth is selected.

    Attributes:
        learning_rate: How far the mean and the standard deviations move to those of the selected.
    """

    learning_rate: float = setting(0.7, high=1, positive=True)

    _share: ClassVar[float] = 0.1

    def _prior(self, key: Array, task: Task) -> Normals:
        return Normals(*self._first_moments(key, task))

    def _learn(self, model: Normals, chosen: Array, task: Task) -> Normals:
        fitted, rate = Normals.fit(chosen, self._previous(model)), self.learning_rate
        mean = model.mean + rate * (fitted.mean - model.mean)
        return Normals(mean, (1 - rate) * model.std + rate * fitted.std)
