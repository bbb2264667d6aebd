"""The few cities that local search tries to join to each city."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

WIDTH = 12
# The nearest cities of a cluster all lie in it, so the nearest few in each quadrant are listed too.
_PER_QUADRANT = 2
# Without coordinates, this many are listed that no city listed before them is nearer to.
_UNSHADOWED = 8
_CELL_CITIES = 64
_CELLS_SEARCHED = 16


def neighbours(
    cost: Callable[..., Any], n: int, points: np.ndarray | None, spread: bool = False
) -> np.ndarray:
    """`(n, min(WIDTH, n - 1))` other cities for each city, by `cost(city, other)`, in no order.

    With `points`, only the cells around each city are searched, so the time is about linear in `n`.
    Without them, `spread` makes the lists reach out of clusters.
    """
    width = min(WIDTH, n - 1)
    near = np.empty((n, width), np.int32)
    for own, others in _cells(n, points):
        costs = np.where(own[:, None] == others, np.inf, cost(own[:, None], others))
        if points is not None and width == WIDTH:
            _favour_quadrants(costs, points[own], points[others])
        elif spread and width == WIDTH:
            _favour_unshadowed(costs, cost)
        near[own] = others[np.argpartition(costs, width - 1)[:, :width]]
    return near


def _favour_quadrants(costs: np.ndarray, own: np.ndarray, others: np.ndarray) -> None:
    dx, dy = (others[:, axis] - own[:, axis, None] for axis in (0, 1))
    rows = np.arange(len(own))
    for ahead, aside in ((dx, dy), (dy, -dx), (-dx, -dy), (-dy, dx)):
        inside = np.where((ahead > 0) & (aside >= 0), costs, np.inf)
        for _ in range(_PER_QUADRANT):
            nearest = inside.argmin(1)
            exists = inside[rows, nearest] < np.inf
            costs[rows[exists], nearest[exists]] = -np.inf
            inside[rows, nearest] = np.inf


def _favour_unshadowed(costs: np.ndarray, cost: Callable[..., Any]) -> None:
    rows, left = np.arange(len(costs)), costs.copy()
    for _ in range(_UNSHADOWED):
        nearest = left.argmin(1)
        exists = left[rows, nearest] < np.inf
        costs[rows[exists], nearest[exists]] = -np.inf
        left[rows, nearest] = np.inf
        left[cost(nearest[:, None], np.arange(costs.shape[1])) <= left] = np.inf


def _cells(n: int, points: np.ndarray | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Groups of cities, each with the cities among which to look for their neighbours."""
    cities = np.arange(n)
    if points is None:
        yield from ((own, cities) for own in np.array_split(cities, -(-n // _CELL_CITIES)))
        return
    cells = [cities]
    while len(cells[0]) > _CELL_CITIES:
        cells = [half for cell in cells for half in _halves(cell, points[cell])]
    low, high = (np.array([end(points[cell], 0) for cell in cells]).T for end in (np.min, np.max))
    for i, own in enumerate(cells):
        ahead, behind = low - high[:, [i]], low[:, [i]] - high
        apart: Any = np.maximum(ahead, behind).clip(0)
        gaps = (apart**2).sum(0)
        gaps[i] = -1
        yield own, np.concatenate([cells[j] for j in gaps.argsort()[:_CELLS_SEARCHED]])


def _halves(cell: np.ndarray, points: np.ndarray) -> list[np.ndarray]:
    return np.array_split(cell[points[:, np.ptp(points, 0).argmax()].argsort(kind="stable")], 2)
