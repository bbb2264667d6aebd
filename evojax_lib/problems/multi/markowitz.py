"""Return against risk for a portfolio without short sales (Markowitz, 1952)."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_lib.core.arrays import matmul
from evojax_lib.core.checks import to_float
from evojax_lib.problems.multi import front
from evojax_lib.problems.multi.front import FrontProblem, columns
from evojax_lib.spaces import Real

MAX_ASSETS = 2000


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Portfolio(FrontProblem):
    """The problem that `portfolio` returns."""

    def weights(self, x: Any) -> Array:
        """The share of each asset, for one candidate or for several along leading axes."""
        return _shares(jnp.asarray(x, float))


def portfolio(returns: Any) -> Portfolio:
    """Maximise the mean return of a portfolio, and minimise its standard deviation.

    A candidate has a number in [0, 1] for each asset, and `problem.weights(x)` scales them to add
    up to 1. If all are 0, the shares are equal.

    Args:
        returns: A table of shape `(periods, assets)`, with at least two of each and at most 2,000
            assets. The deviation has the divisor `periods - 1`.
    """
    table = to_float("portfolio: returns", returns, np.float64)
    if table.ndim != 2 or min(table.shape) < 2 or table.shape[1] > MAX_ASSETS:
        raise ValueError(
            "portfolio: returns must have shape (periods, assets), with at least 2 of each and at "
            f"most {MAX_ASSETS:,} assets, not {table.shape}."
        )
    if not np.isfinite(table).all():
        period, asset = np.argwhere(~np.isfinite(table))[0]
        raise ValueError(
            f"portfolio: returns[{period}, {asset}] is {table[period, asset]}. "
            "Drop or fill the periods with missing values."
        )
    means = table.mean(0)
    factor = np.linalg.qr((table - means) / np.sqrt(len(table) - 1), "r")
    return Portfolio(
        _return_and_risk,
        Real(0, 1, shape=len(means)),
        maximize=(True, False),
        args=(means, factor),
        name="portfolio",
        objectives=2,
        sample_front=functools.partial(_frontier, means, factor),
    )


def _shares(x: Array) -> Array:
    total = x.sum(-1, keepdims=True)
    return jnp.where(total > 0, x / total, 1 / x.shape[-1])


@jax.jit
def _return_and_risk(x: Array, means: Array, factor: Array) -> Array:
    shares = _shares(x)
    return columns(matmul(means, shares), jnp.linalg.norm(matmul(factor, shares)))


def _frontier(means: np.ndarray, factor: np.ndarray, n: int) -> np.ndarray:
    """Optimal shares are piecewise linear in the appetite for return, so a few are interpolated."""
    knots = _optimal_shares(means, factor.T @ factor)
    gains, loads = knots @ means, knots @ factor.T
    squares, products = (loads * loads).sum(1), (loads[:-1] * loads[1:]).sum(1)
    t = np.linspace(0, 1, 2000)[:, None]
    variance = (1 - t) ** 2 * squares[:-1] + 2 * t * (1 - t) * products + t * t * squares[1:]
    losses = columns(-gains[:-1] - t * np.diff(gains), np.sqrt(np.maximum(variance, 0)))
    return front.traced(losses.reshape(-1, 2), n) * [-1, 1]


def _optimal_shares(means: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """For rising appetites `a`, the shares `w` of least `w' C w / 2 - a means' w`.

    Each step moves the best amount from the held asset of steepest slope to that of least.
    """
    covariance = covariance / (covariance.max() or 1)
    gains = (means - means.max()) / (np.ptp(means) or 1)
    # At this appetite, only the assets of highest return are held.
    most = -2 / gains[gains < 0].max(initial=-1)
    appetites = np.append(0, np.geomspace(1e-5, most, 255))
    shares = np.zeros((len(appetites), len(means)))
    shares[:, means.argmax()] = 1
    slopes = shares @ covariance - appetites[:, None] * gains
    rows = np.arange(len(appetites))
    for _ in range(2000 + 20 * len(means)):
        own = slopes[rows]
        up, down = own.argmin(1), np.where(shares[rows] > 0, own, -np.inf).argmax(1)
        gaps = slopes[rows, down] - slopes[rows, up]
        rows, up, down, gaps = (part[gaps > 1e-9] for part in (rows, up, down, gaps))
        if not len(rows):
            break
        bends = covariance[up, up] + covariance[down, down] - 2 * covariance[up, down]
        amounts = np.minimum(gaps / np.maximum(bends, 1e-30), shares[rows, down])
        shares[rows, up] += amounts
        shares[rows, down] -= amounts
        slopes[rows] += amounts[:, None] * (covariance[up] - covariance[down])
    return shares
