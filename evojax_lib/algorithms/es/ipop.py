"""CMA-ES restarted with larger populations."""

from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import random
from evojax_lib.algorithms.es.cmaes import CMAES
from evojax_lib.algorithms.es.growing import Growing, GrowingCMAES
from evojax_lib.algorithms.restarting import Restarting, Runs
from evojax_lib.core.algorithm import register
from evojax_lib.core.state import Task
from evojax_lib.core.struct import setting, static, whole


@register
class IPOPCMAES(Restarting):
    """`CMAES`, restarted with twice the population whenever it stalls.

    Auger and Hansen, "A restart CMA evolution strategy with increasing population size" (2005).
    Runs end and begin as `Restart` describes, except that a run behind the best one is given up
    sooner: it is level within `0.2 / d` of the distance.

    Every ask returns `pop_size` rows, so a larger population takes several asks for one update,
    and every row counts. Of candidates replaced through `tell(xs=...)` or `improve`, only those in
    an update's last ask move the distribution as replaced; the others lend their values to the
    candidates that were asked.

    Attributes:
        sigma: Each run's first step size: a fraction of `high - low`, or absolute without bounds.
        active: Also shrink the covariance along the worst steps.
        max_pop_size: The population doubles as long as it stays within this, and at least once.
        pop_size: The first run's lambda; by default `4 + floor(3 ln d)`.
    """

    sigma: float = setting(0.15, positive=True)
    active: bool = static(True)
    max_pop_size: int = whole(1024, 2)

    _hopeless: ClassVar[float] = 0.2
    _memory_remedy: ClassVar[str] = CMAES._memory_remedy

    def _inner(self) -> GrowingCMAES:
        base = CMAES(self.sigma, self.active, pop_size=self.pop_size)
        return GrowingCMAES(base, int(self.max_pop_size))

    def _asks(self, run: Growing, task: Task) -> Array:
        return self._inner().asks(run, task)

    def _again(self, key: Array, search: Runs, task: Task) -> Growing:
        start_key, regime_key = random.split(key)
        last, multiples = search.run, self._inner().multiples(task)
        large, was_large = last.large
        booked = jnp.array([-1, was_large, ~was_large], float)
        spent = last.spent + last.spent[0] * booked
        doubled = jnp.minimum(large + jnp.where(large == 0, 1, 2), len(multiples) - 1)
        is_large, level, shrink = self._regime(regime_key, spent, doubled, multiples)
        run = self._inner()._start(start_key, task)
        gaussian = run.gaussian.replace(
            step=run.gaussian.step * shrink,
            fresh=None if task.x0 is None else jnp.zeros((), bool),
        )
        large = jnp.where(is_large, doubled, large).astype(np.int32)
        return run.replace(
            gaussian=gaussian,
            level=level.astype(np.int32),
            spent=spent,
            large=(large, jnp.asarray(is_large)),
        )

    def _regime(
        self, key: Array, spent: Array, doubled: Array, multiples: np.ndarray
    ) -> tuple[Any, Array, Any]:
        """Whether the next run is a large one, its level, and the factor on its step size."""
        return True, doubled, 1.0


@register
class BIPOPCMAES(IPOPCMAES):
    """`IPOPCMAES`, sharing its budget equally with runs of small populations and small steps.

    Hansen, "Benchmarking a BI-population CMA-ES on the BBOB-2009 function testbed" (2009). The
    regime that has used fewer evaluations goes next. A small run has `sigma * 10^(-2 u)` and
    `lambda * (large / (2 lambda))^(v^2)` candidates, where `u` and `v` are uniform and `large` is
    the next large population. That size is rounded down to 1, 2, 3, 4, 6, 8, 12, ... asks.
    """

    def _regime(
        self, key: Array, spent: Array, doubled: Array, multiples: np.ndarray
    ) -> tuple[Any, Array, Any]:
        u, v = random.uniform(key, (2,))
        asks = (jnp.asarray(multiples, float)[doubled] / 2) ** (v * v)
        small = (multiples[1:] <= asks).sum()
        is_large = spent[1] <= spent[2]
        return is_large, jnp.where(is_large, doubled, small), jnp.where(is_large, 1, 0.01**u)
