"""Fitness sharing (Goldberg and Richardson, 1987) among objective values."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels.pairs import by_rows, squared_distances
from evojax_lib.core.checks import to_number
from evojax_lib.pareto.points import as_points, normalized


def niche_counts(fs: Any, radius: Any = None, *, power: Any = 1) -> Array:
    """For each point, the sum of `1 - (distance / radius)^power` over all points within `radius`.

    A point counts itself. Each objective is scaled to its range first. A point with a NaN is in no
    niche, and gets infinity.

    Args:
        fs: Objective values `(n, M)`.
        radius: By default, that at which `n` niches would just cover a front.
    """
    fs = as_points("fs", fs)
    radius = covering_radius(len(fs), max(fs.shape[1], 2)) if radius is None else radius
    settings = [to_number(*pair, positive=True) for pair in (("radius", radius), ("power", power))]
    return _niche_counts(fs, *settings) if len(fs) else jnp.zeros(0, float)


def share(distances: Array, radius: Any, power: Any = 1) -> Array:
    """The sharing function: 1 at distance 0, and 0 from `radius` on."""
    ratios = distances / radius
    if isinstance(power, int):
        return jnp.maximum(1 - ratios**power, 0)
    # XLA vectorises exp and log, but not a power that is data.
    raised = lax.cond(power == 1, lambda r: r, lambda r: jnp.exp(power * jnp.log(r)), ratios)
    return jnp.maximum(1 - raised, 0)


def covering_radius(n: int, objectives: int) -> float:
    """Fonseca and Fleming's (1993) radius `r` for unit ranges: `(1 + r)^M - 1 = n r^M`."""
    # In terms of s = 1 / r, the logarithm of (1 + s)^M - s^M, which rises with s, is that of n.
    s = np.geomspace(1e-3, 1e9, 10_000)
    logs = objectives * np.log1p(s) + np.log1p(-((s / (1 + s)) ** objectives))
    return float(1 / np.interp(np.log(max(n, 2)), logs, s))


def niches(fs: Array, radius: Any, power: Any = 1, groups: Array | None = None) -> Array:
    """`niche_counts` without the checks; with `groups`, only among points of the same group."""
    usable = ~jnp.isnan(fs).any(1)
    points = normalized(fs, usable)
    groups = jnp.zeros(len(fs), np.int32) if groups is None else groups

    def count(own: tuple[Array, Array]) -> Array:
        shares = share(jnp.sqrt(squared_distances(own[0], points.T)), radius, power)
        return jnp.where(usable & (groups == own[1]), shares, 0).sum()

    return jnp.where(usable, jnp.maximum(by_rows(count, (points, groups), len(fs)), 1), jnp.inf)


_niche_counts = jax.jit(niches)
