"""A problem whose Pareto front is known, and the ways in which fronts are sampled.

The formulas of this package take NumPy or JAX arrays with any leading axes. So one text serves
both for a search and for a front in float64.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from evojax_lib.core.checks import to_int
from evojax_lib.core.problem import Problem
from evojax_lib.pareto.directions import reference_directions

MAX_POINTS = 10_000
MAX_DIM = 1_000_000
MAX_OBJECTIVES = 100


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class FrontProblem(Problem):
    """A problem with several objectives and a known Pareto front.

    Attributes:
        objectives: How many values `fn` returns.
        sample_front: Gives the result of `pareto_front` for a valid `n`.
    """

    objectives: int
    sample_front: Callable[[int], np.ndarray] = dataclasses.field(repr=False)

    def pareto_front(self, n: int = 100) -> np.ndarray:
        """`n` values spread over the front, as float64 `(n, objectives)` in the problem's signs.

        There are fewer only where fewer are known. `n` is at most 10,000.
        """
        return self.sample_front(to_int("pareto_front: n", n, 1, MAX_POINTS))

    def reference_point(self) -> np.ndarray:
        """A reference for hypervolume: the front's worst values, worsened by 10% of its range."""
        signs = np.where(self.maximize, -1, 1)
        front = signs * self.pareto_front(1000)
        return signs * (front.max(0) + np.where(np.ptp(front, 0) > 0, np.ptp(front, 0), 1) / 10)


def namespace(x: Any) -> Any:
    """`numpy` or `jax.numpy`, whichever `x` belongs to."""
    return x.__array_namespace__()


def columns(*values: Any) -> Any:
    """The values side by side, along a new last axis."""
    return namespace(values[0]).stack(values, axis=-1)


def nested(inward: Any, outward: Any) -> list[Any]:
    """The `M` products `in_1 ... in_(M-1)`, then `in_1 ... in_(M-m) out_(M-m+1)`, down to `out_1`.

    The shapes of DTLZ's and WFG's fronts all have this form.
    """
    products, running = [], 1
    for i in range(inward.shape[-1]):
        products.append(running * outward[..., i])
        running = running * inward[..., i]
    return [running, *reversed(products)]


def steps() -> np.ndarray:
    """A fine grid on [0, 1], along which to trace a curve."""
    return np.linspace(0, 1, 20 * MAX_POINTS + 1)


def record_lows(values: np.ndarray) -> np.ndarray:
    """A mask of the values that are below all before them."""
    return values < np.minimum.accumulate(np.append(np.inf, values[:-1]))


def front_rows(fs: np.ndarray) -> np.ndarray:
    """The rows of the distinct non-dominated points of two objectives, by rising first one."""
    order = np.lexsort((fs[:, 1], fs[:, 0]))
    return order[record_lows(fs[order, 1])]


def along(curve: np.ndarray, n: int) -> np.ndarray:
    """`n` rows of a densely sampled curve, at equal steps of its length, less its gaps."""
    if len(curve) <= n:
        return curve
    lengths = np.linalg.norm(np.diff(_unit(curve), axis=0), axis=1)
    travelled = np.append(0, np.cumsum(np.minimum(lengths, lengths.sum() / max(n, 100))))
    rows = np.searchsorted(travelled, np.linspace(0, travelled[-1], n))
    # Where the samples are sparser than the steps, move on to rows not yet taken.
    spare = np.minimum(np.maximum.accumulate(rows - np.arange(n)), len(curve) - n)
    return curve[spare + np.arange(n)]


def traced(fs: np.ndarray, n: int) -> np.ndarray:
    """`n` points along the front of a dense sample of two objectives."""
    return along(fs[front_rows(fs)], n)


def on_sphere(n: int, objectives: int) -> np.ndarray:
    """`n` points spread over the positive part of the unit sphere."""
    directions = reference_directions(n, objectives)
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def scattered(
    surface: Callable[[np.ndarray], np.ndarray], allowed: list[np.ndarray], n: int
) -> np.ndarray:
    """`n` points of `surface`, whose i-th parameter takes the values `allowed[i]`.

    From a larger sample, the point farthest from those already chosen is taken again and again.
    """
    if len(allowed) == 1:
        return along(surface(allowed[0][:, None]), n)
    # Some draws fall outside [0, 1], so that the edges and corners are among the sample.
    shares = np.random.default_rng(0).uniform(-0.05, 1.05, (len(allowed), 3 * n + 5000)).clip(0, 1)
    pairs = zip(allowed, shares, strict=True)
    points = surface(columns(*(grid[(u * (len(grid) - 1)).astype(int)] for grid, u in pairs)))
    unit = _unit(points)
    lengths = (unit * unit).sum(1)
    room, chosen = np.full(len(points), np.inf), [points[:, -1].argmax()]
    for _ in range(n - 1):
        room = np.minimum(room, lengths + lengths[chosen[-1]] - 2 * (unit @ unit[chosen[-1]]))
        chosen.append(room.argmax())
    return points[chosen]


def _unit(points: np.ndarray) -> np.ndarray:
    widths = np.ptp(points, axis=0)
    return (points - points.min(0)) / np.where(widths > 0, widths, 1)
