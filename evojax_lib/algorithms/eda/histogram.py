"""UMDA with a histogram for each real variable."""

import dataclasses
import math
from typing import Any, ClassVar, Self

import jax.numpy as jnp
from jax import Array

from evojax_lib.algorithms.eda.base import REPLACEMENTS
from evojax_lib.algorithms.eda.models.histogram import (
    KINDS,
    Histogram,
    checked_bins,
    even_edges,
    outer_edges,
)
from evojax_lib.algorithms.eda.real import Separable
from evojax_lib.core.algorithm import register
from evojax_lib.core.state import Task
from evojax_lib.core.struct import option, setting, static


@register
class HistogramUMDA(Separable):
    """UMDA with marginal histograms (Tsutsui, Pelikan and Goldberg, 2001).

    The outer bins end half the range of the selected beyond it, or at a bound if that is nearer.
    The first samples are uniform, with the mean and the standard deviation that `RealEDA`
    describes, cut off at the bounds. The default population is twice `GaussianUMDA`'s.

    Attributes:
        kind: "height", "width" or "gaps", as in `Histogram.fit`.
        bins: By default half the number selected, which is half the population.
        margin: The share of the probability that is spread evenly over the bins, so that an empty
            one can return. By default one over the number of variables, and at most a tenth.
        to_bounds: The outer bins always end at the bounds, as in the paper, so no region is given
            up. But their samples are mostly wasted, so the search narrows short of the optimum, and
            "width" resolves nothing finer than a bin. It cannot be combined with `rotate`.
    """

    kind: str = option("height", KINDS)
    bins: int | None = static(None)
    margin: float | None = setting(None, low=0, high=1)
    to_bounds: bool = static(False)
    _: dataclasses.KW_ONLY
    replacement: str = option("elitist", REPLACEMENTS)

    _converges: ClassVar[bool] = False
    _share: ClassVar[float] = 0.5

    def checked(self) -> Self:
        if self.to_bounds and self.rotate:
            raise ValueError(
                "HistogramUMDA: to_bounds=True needs the axes of the bounds. Leave out rotate=True."
            )
        return super().checked()

    def _default_pop_size(self, task: Task) -> int:
        return 2 * super()._default_pop_size(task)

    def _bins(self, task: Task) -> int:
        points = self._selected(task)
        bins = max(points // 2, 1) if self.bins is None else self.bins
        return checked_bins("HistogramUMDA: bins", bins, self.kind, points)

    def _ends(self, task: Task) -> tuple[Any, Any]:
        box = task.space
        return (-jnp.inf, jnp.inf) if self.rotate or box.low is None else (box.low, box.high)

    def _first(self, mean: Array, std: Array, task: Task) -> Histogram:
        bins, reach, (low, high) = self._bins(task), math.sqrt(3) * std, self._ends(task)
        edges = even_edges(jnp.maximum(mean - reach, low), jnp.minimum(mean + reach, high), bins)
        return Histogram(edges, jnp.full((len(mean), bins), 1 / bins, float), self.kind)

    def _fit(self, xs: Array, task: Task, previous: Array | None = None) -> Histogram:
        margin = min(1 / task.space.size, 0.1) if self.margin is None else self.margin
        low, high = self._ends(task)
        if not self.to_bounds:
            near_low, near_high = outer_edges(xs.min(0), xs.max(0), -jnp.inf, jnp.inf)
            low, high = jnp.maximum(near_low, low), jnp.minimum(near_high, high)
        return Histogram.fit(xs, self._bins(task), self.kind, low, high, margin)
