"""Independent real variables, each with a histogram."""

import functools
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import integers, order, random, sorting
from evojax_lib.algorithms.eda.models import base
from evojax_lib.algorithms.eda.models.gaussians import resolution
from evojax_lib.core.arrays import float_dtype, is_traced
from evojax_lib.core.checks import one_of, to_float, to_int, to_number
from evojax_lib.core.struct import static

KINDS = ("height", "width", "gaps")


class Histogram(base.Model):
    """For each variable, a bin is drawn by its probability, and then a uniform point inside it.

    Attributes:
        edges: `(variables, bins + 1)`, never falling along a row.
        probabilities: `(variables, bins)`.
        kind: How the inner edges were placed.
    """

    edges: Array
    probabilities: Array
    kind: str = static()

    @classmethod
    def fit(
        cls,
        xs: Any,
        bins: int = 10,
        kind: str = "height",
        low: Any = None,
        high: Any = None,
        margin: Any = 0.0,
    ) -> Self:
        """A histogram of each column of `xs`.

        Args:
            kind: "height" gives each bin as many points, and the same probability. "width" gives
                each the same width, and "gaps" cuts in the middle of the widest gaps between
                neighbouring points; a bin's probability is then its share of the points.
            low, high: The outer edges: one for all variables, or one each. Where one is None or
                infinite, it lies half the range of the points beyond them.
            margin: The share of the probability that is spread evenly over the bins.
        """
        xs, kind = base.real_sample(xs), one_of("kind", kind, KINDS)
        bins = checked_bins("bins", bins, kind, len(xs))
        base.require_numbers(f"A histogram of {bins:,} bins", 4 * xs.shape[1] * bins, "Use fewer.")
        ends = _end("low", low, -1, xs), _end("high", high, 1, xs)
        return cls(*_fitted(xs, *ends, to_number("margin", margin, 0, 1), bins, kind), kind)  # type: ignore[call-arg]

    def draw(self, key: Array, n: int) -> Array:
        (size, bins), (bin_key, point_key) = self.probabilities.shape, integers.fork(key)
        if self.kind == "height":
            chosen = random.stored(bin_key, (n, size), lambda words: integers.scale(words, bins))
        else:
            chosen = base.categories(bin_key, self.probabilities, n)
        left, right = (self.edges[jnp.arange(size), chosen + side] for side in (0, 1))
        shares = random.stored(point_key, (n, size), integers.fraction)
        return jnp.minimum(left + (right - left) * shares, right)


def checked_bins(name: str, bins: Any, kind: str, points: int) -> int:
    bins = to_int(name, bins, 1)
    if kind != "width" and bins > points:
        raise ValueError(
            f"{name}={bins} is more than the {points} points that a histogram of kind {kind!r} is "
            "fitted to. Use fewer bins or more points."
        )
    return bins


def _end(name: str, value: Any, side: int, xs: Array) -> Any:
    end = to_float(name, side * np.inf if value is None else value)
    if end.shape not in ((), xs.shape[1:]):
        raise ValueError(f"{name} must be one number or {xs.shape[1]}, not of shape {end.shape}.")
    if not is_traced((end, xs)) and not (side * end >= side * xs).all():
        raise ValueError(f"{name}={value!r} leaves out some of xs. Widen it, or give None.")
    return end


def sorted_columns(xs: Array) -> Array:
    """Each column in rising order, as a row."""
    return order.from_keys(sorting.columns(order.to_keys(xs)))


def outer_edges(least: Array, most: Array, low: Any, high: Any) -> tuple[Array, Array]:
    """`low` and `high` where they are bounds, and otherwise half the range beyond it."""
    huge = np.finfo(float_dtype()).max
    reach = jnp.maximum((most - least) / 2, resolution(most))
    return jnp.where(low > -huge, low, least - reach), jnp.where(high < huge, high, most + reach)


def even_edges(low: Array, high: Array, bins: int) -> Array:
    edges = low[:, None] + (high - low)[:, None] * (jnp.arange(bins, dtype=float) / bins)
    return jnp.column_stack([jnp.minimum(edges, high[:, None]), high])


@functools.partial(jax.jit, static_argnums=(4, 5))
def _fitted(
    xs: Array, low: Array, high: Array, margin: Array, bins: int, kind: str
) -> tuple[Array, Array]:
    (n, size), points = xs.shape, sorted_columns(xs)
    low, high = outer_edges(points[:, 0], points[:, -1], low, high)
    middles = points[:, :-1] + jnp.diff(points) / 2
    if kind == "height":
        edges = jnp.column_stack([low, middles[:, np.arange(1, bins) * n // bins - 1], high])
        return edges, jnp.full((size, bins), 1 / bins, float)
    if kind == "width":
        edges = even_edges(low, high, bins)
        below = jax.vmap(jnp.searchsorted)(points, edges[:, 1:-1])
    else:
        widest = sorting.argsort(order.to_keys(-jnp.diff(points)))[:, : bins - 1]
        widest = sorting.columns(widest.T)
        edges, below = jnp.column_stack([low, sorting.pick(middles, widest), high]), widest + 1
    shares = jnp.diff(below, prepend=0, append=n).astype(float) / n
    return edges, (1 - margin) * shares + margin / bins
