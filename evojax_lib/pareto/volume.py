"""Hypervolume: the measure of what a set dominates, up to a reference point.

Points with a NaN, points outside `mask`, and points no better than the reference in some objective
add nothing.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from evojax_kernels import fronts, order, pairs, random, volumes
from evojax_kernels.lexsort import lexsort
from evojax_kernels.sorting import inverse
from evojax_lib.core import keys
from evojax_lib.core.checks import to_int
from evojax_lib.pareto.points import as_mask, as_point, as_points

EXACT_LIMIT = 5
"""The most objectives for which hypervolume is computed exactly."""


class Estimate(NamedTuple):
    """An unbiased estimate and its standard error."""

    value: Array
    error: Array


def hypervolume(fs: Any, reference: Any, *, mask: Any = None, maximize: Any = False) -> Array:
    """The exact hypervolume of `fs` `(n, M)`, for up to five objectives.

    Args:
        reference: The worst value that counts: one number, or one for each objective.
        mask: Which rows count, such as the mask of `algorithm.front`.
        maximize: One flag, or one for each objective.
    """
    return _hypervolume(*_exact(*_read(fs, reference, mask, maximize)))


def hypervolume_contributions(
    fs: Any, reference: Any, *, mask: Any = None, maximize: Any = False
) -> Array:
    """How much hypervolume the front would lose without each point, for up to five objectives.

    Dominated points are left out, and get 0. So do both of two equal points.
    """
    return _contributions(*_exact(*_read(fs, reference, mask, maximize)))


def hypervolume_estimate(
    fs: Any,
    reference: Any,
    *,
    samples: int = 100_000,
    key: Any = 0,
    mask: Any = None,
    maximize: Any = False,
) -> Estimate:
    """A Monte Carlo estimate of the hypervolume, for any number of objectives: `(value, error)`.

    A sample is drawn from one point's box, and counts for one over the number of boxes that hold it
    (Karp and Luby's method). So the error stays small however little of the space is dominated.
    """
    fs, top, mask = _read(fs, reference, mask, maximize)
    return _estimate(fs, top, mask, keys.to_words(key), to_int("samples", samples, 2))


def _read(fs: Any, reference: Any, mask: Any, maximize: Any) -> tuple[Array, Array, Array]:
    fs = as_points("fs", fs, maximize)
    return fs, as_point("reference", reference, fs.shape[1], maximize), as_mask(mask, len(fs))


def _exact(fs: Array, top: Array, mask: Array) -> tuple[Array, Array, Array]:
    if len(top) > EXACT_LIMIT:
        raise ValueError(
            f"fs has {len(top)} objectives, and exact hypervolume takes at most {EXACT_LIMIT}. Use "
            "pareto.hypervolume_estimate, which also gives its error. If each row of fs is an "
            "objective, pass its transpose."
        )
    return fs, top, mask


def _inside(fs: Array, top: Array, mask: Array) -> tuple[Array, Array]:
    """Finite points, and which have a box without end. All that add nothing move to `top`.

    One more point at `top` is added, so that there always is one.
    """
    counts = mask & (fs < top).all(1)
    endless = counts & jnp.isinf(fs).any(1)
    return jnp.append(jnp.where((counts & ~endless)[:, None], fs, top), top[None], 0), endless


@jax.jit
def _hypervolume(fs: Array, top: Array, mask: Array) -> Array:
    points, endless = _inside(fs, top, mask)
    if len(top) == 1:
        volume = top[0] - points.min()
    elif len(top) == 2:
        x, y = points[lexsort(order.to_keys(points.T[:1]))].T
        volume = (jnp.diff(x, append=top[0]) * (top[1] - lax.cummin(y))).sum()
    else:
        volume = volumes.volume(points, top)
    return jnp.where(endless.any(), jnp.inf, volume)


@jax.jit
def _contributions(fs: Array, top: Array, mask: Array) -> Array:
    points, endless = _inside(fs, top, mask)
    if len(top) == 1:
        points, top = jnp.pad(points, ((0, 0), (0, 1))), jnp.append(top, 1)
    front = fronts.sort(order.to_keys(points))[0] == 0
    points = jnp.where(front[:, None], points, top)
    if len(top) == 2:
        rows = lexsort(order.to_keys(points.T[:1]))
        x, y = points[rows].T
        parts = (jnp.diff(x, append=top[0]) * abs(jnp.diff(y, prepend=top[1])))[inverse(rows)]
    else:
        parts = volumes.contributions(points, top)
    return jnp.where(endless, jnp.inf, parts[:-1])


@functools.partial(jax.jit, static_argnums=4)
def _estimate(fs: Array, top: Array, mask: Array, key: Array, samples: int) -> Estimate:
    points, endless = _inside(fs, top, mask)
    edges = jnp.cumsum((top - points).prod(1))

    def share(key: Array) -> Array:
        u = random.uniform(key, (1 + len(top),))
        corner = points[jnp.searchsorted(edges[:-1], u[0] * edges[-1], "right")]
        sample = corner + u[1:] * (top - corner)
        holds = functools.reduce(
            jnp.logical_and, map(jnp.less_equal, points.T, sample, strict=True)
        )
        return 1 / jnp.maximum(holds.sum(), 1)

    shares = pairs.by_rows(share, random.split(key, samples), len(points))
    value, error = edges[-1] * shares.mean(), edges[-1] * shares.std(ddof=1) / samples**0.5
    return Estimate(jnp.where(endless.any(), jnp.inf, value), error)
