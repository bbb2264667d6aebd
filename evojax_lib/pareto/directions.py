"""Evenly spread reference directions, of any number."""

import bisect
import functools
import itertools
import math

import numpy as np

from evojax_lib.core.checks import to_int

# Relaxing costs the square of the count. In larger sets, few points are off the lattice anyway.
_RELAX_LIMIT = 256
_RELAX_STEPS = 300


def reference_directions(n: int, objectives: int) -> np.ndarray:
    """`n` distinct points on the unit simplex, of shape `(n, objectives)`: always the same ones.

    Where `n` is the size of a simplex lattice (Das and Dennis, 1998), that is the result. Otherwise
    the largest lattice that fits is filled up with smaller ones, shrunk towards the centre (Deb and
    Jain, 2014). A set of at most 256 points is then evened out by lowering its Riesz s-energy
    (Blank, Deb, Dhebar, Bandaru and Seada, 2021). The corners are included once `n >= objectives`.
    """
    return _directions(to_int("n", n, 1), to_int("objectives", objectives, 2)).copy()


@functools.lru_cache(64)
def _directions(n: int, objectives: int) -> np.ndarray:
    layers: list[np.ndarray] = []
    while left := n - sum(map(len, layers)):
        sizes = functools.partial(_lattice_size, objectives)
        divisions = bisect.bisect_right(range(left + 1), left, key=sizes) - 1
        layer = _lattice(objectives, max(divisions, 1))[:left]
        shrink = 2 ** (-0.9 * len(layers)) if n > 1 else 0
        layers.append(shrink * layer + (1 - shrink) / objectives)
    points = np.concatenate(layers)
    return _relaxed(points) if len(layers) > 1 and n <= _RELAX_LIMIT else points


def _lattice_size(objectives: int, divisions: int) -> int:
    return math.comb(divisions + objectives - 1, objectives - 1)


def _lattice(objectives: int, divisions: int) -> np.ndarray:
    """Every way to share `divisions` among the objectives, as fractions."""
    cuts = np.array(
        list(itertools.combinations_with_replacement(range(divisions + 1), objectives - 1))
    )
    return np.diff(cuts, prepend=0, append=divisions) / divisions


def _relaxed(points: np.ndarray) -> np.ndarray:
    """Move each point but the corners away from its neighbours, by ever smaller steps."""
    n, objectives = points.shape
    free = points.max(1, keepdims=True) < 1
    # Symmetry would hold points on the simplex's axes.
    points = _onto_simplex(points + free * np.random.default_rng(0).normal(0, 1e-3, points.shape))
    for size in np.geomspace(0.5, 0.005, _RELAX_STEPS):
        lengths = (points * points).sum(1)
        squares = np.maximum(lengths[:, None] + lengths - 2 * points @ points.T, 1e-12)
        squares[np.diag_indices(n)] = np.inf
        nearest = squares.min(1, keepdims=True)
        weights = (nearest / squares) ** (objectives + 2)
        force = points - weights @ points / weights.sum(1, keepdims=True)
        points = _onto_simplex(points + free * size * force)
    return points


def _onto_simplex(points: np.ndarray) -> np.ndarray:
    """The nearest points whose coordinates are not negative and add up to 1."""
    totals = np.cumsum(-np.sort(-points), 1) - 1
    shift = (totals / np.arange(1, points.shape[1] + 1)).max(1, keepdims=True)
    return np.maximum(points - shift, 0)
