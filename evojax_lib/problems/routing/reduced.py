"""Reduced costs: the same order of tours, and a better guide to which edges they use.

Every tour leaves and enters each city once, so subtracting a number from a row or a column shortens
all tours alike. The numbers here are the duals of the assignment problem, smoothed by entropy and
found by Sinkhorn's scaling at falling temperatures. An edge that is cheap only because one of its
cities is cheap to reach from anywhere then no longer looks so.
"""

from typing import Any

import numpy as np

_COOLING, _STAGES, _SWEEPS = 3, 30, 30
# Cooling ends when a city's likeliest successor has this chance on average.
_DECIDED = 0.4
# Large matrices get fewer sweeps: no more than read this many entries in a stage, but at least two.
_ENTRIES = 2 * 10**8
# Chances are at least exp(-this), so float32 neither underflows nor slows down.
_FLOOR = 40


def reduced(matrix: np.ndarray, directed: bool) -> np.ndarray:
    """A float64 `matrix` less a number for each row and column. A symmetric one stays so."""
    n = len(matrix)
    costs: Any = matrix.astype(np.float64)
    np.fill_diagonal(costs, np.inf)
    costs -= costs.min(1, keepdims=True)
    costs -= costs.min(0)
    temperature = costs.mean(where=costs < np.inf)
    chances: Any = np.empty((n, n), np.float32)
    for _ in range(_STAGES if temperature > 0 else 0):
        np.divide(costs, -temperature, out=chances)
        chances.clip(-_FLOOR, out=chances)
        np.exp(chances, out=chances)
        rows: Any = np.ones(n, np.float32)
        for _ in range(min(max(_ENTRIES // n**2, 2), _SWEEPS)):
            columns = 1 / (rows @ chances)
            rows = 1 / (chances @ columns)
        costs -= temperature * np.log(rows, dtype=np.float64)[:, None]
        costs -= temperature * np.log(columns, dtype=np.float64)
        if np.exp(-costs.min(1) / temperature).mean() > _DECIDED:
            break
        temperature /= _COOLING
    np.fill_diagonal(costs, 0)
    return costs if directed else (costs + costs.T) / 2
