"""A travelling salesman's tour."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evojax_lib.plots import layout
from evojax_lib.problems.routing import TSP
from evojax_lib.run.result import Result

_PIVOTS = 100


def tour(problem: TSP, x: Any, *, ax: Axes | None = None) -> Figure:
    """Plot a closed tour through a problem's cities, with a ring round the first.

    Cities without coordinates are placed so as to keep their distances roughly.

    Args:
        problem: From `ex.problems.tsp`.
        x: The cities in order, or the `Result` of one run.
        ax: Where to draw; by default in a new figure, titled with the name and the length.
    """
    if not isinstance(problem, TSP):
        raise TypeError(
            f"problem must come from ex.problems.tsp, not be a {type(problem).__name__}."
        )
    cities = problem.space.check("x", x.x if isinstance(x, Result) else x)
    if ax is None:
        title = f"{problem.name}: length {problem.length(cities):,.15g}"
        return layout.panels(lambda x, ax: tour(problem, x, ax=ax), {title: cities})
    instance = problem.instance
    points = instance.positions
    if points is None:
        points = _placed(instance.matrix)
        ax.set(xticks=[], yticks=[], xlabel="cities placed by their distances")
    elif instance.metric == "GEO" and instance.display is None:
        ax.set(xlabel="longitude", ylabel="latitude")
    else:
        ax.set(xlabel="x", ylabel="y")
    weight = float(np.clip(16 / np.sqrt(instance.size), 0.3, 1.6))
    path = points[np.append(cities, cities[0])].T
    ax.plot(*path, ".-", color="C0", mfc="black", mew=0, linewidth=weight, markersize=5 * weight)
    ax.plot(*path[:, 0], "o", color="C3", fillstyle="none", markersize=9)
    ax.set_aspect("equal", adjustable="datalim")
    ax.spines[["top", "right"]].set_visible(False)
    return ax.figure.figure


def _placed(matrix: np.ndarray) -> np.ndarray:
    """Classical scaling, from the distances to a few cities only."""
    pivots = slice(None, None, -(-len(matrix) // _PIVOTS))
    squares = np.minimum(matrix[:, pivots], matrix.T[:, pivots]) ** 2
    squares -= squares.mean(0)
    axes, sizes, _ = np.linalg.svd(squares - squares.mean(1, keepdims=True), full_matrices=False)
    return np.pad(axes * np.sqrt(sizes), [(0, 0), (0, 1)])[:, :2]
