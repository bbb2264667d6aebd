"""The graph of a learnt Bayesian network."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from evojax_lib.algorithms.eda.models import Network
from evojax_lib.plots import layout
from evojax_lib.plots.distributions import model_of, one_run

_MOST, _LABELLED = 1000, 100


def dependency_graph(network: Any, *, ax: Axes | None = None) -> Figure:
    """Draw up to 1,000 bits on a circle, linked ones together, with an arrow from each parent.

    Args:
        network: A `Network`, or a result whose last one is drawn. A run that has converged has
            few edges left, so stop it early or take a model from a `ModelRecorder`.
    """
    if ax is None:
        return layout.panels(dependency_graph, {"": network})
    if not isinstance(network, Network):
        network = model_of(one_run(network).state)  # type: ignore[arg-type]
    if not isinstance(network, Network) or network.parents.ndim != 2:
        raise TypeError("dependency_graph needs one Network, or a run of MIMIC, BOA or the like.")
    if (size := len(network.parents)) > _MOST:
        raise ValueError(f"dependency_graph draws up to {_MOST} bits, not {size}. Use edges().")
    edges = network.edges()
    angles = 2 * np.pi * np.argsort(_seating(size, edges)) / size
    points = np.stack([np.sin(angles), np.cos(angles)], 1)
    head = min(13, max(400 / size, 7))
    for parent, child in edges:
        start, end = points[parent], points[child]
        # Neighbours are joined by a deep inward arc, and opposites by a straight line.
        inward = np.sign(start[0] * end[1] - start[1] * end[0])
        bend = -0.7 * inward * (1 - np.linalg.norm(end - start) / 2)
        style: Any = {"arrowstyle": "-|>", "mutation_scale": head, "color": "C0", "alpha": 0.7}
        ax.add_patch(FancyArrowPatch(start, end, connectionstyle=f"arc3,rad={bend:f}", **style))
    ax.scatter(points[:, 0], points[:, 1], min(20, 1000 / size), color="0.2", zorder=3)
    for variable, (x, y) in enumerate(1.09 * points if size <= _LABELLED else ()):
        ax.text(x, y, str(variable), ha="center", va="center", size=min(10, max(400 / size, 5)))
    ax.set(xlim=(-1.17, 1.17), ylim=(-1.17, 1.17), aspect="equal")
    ax.set_axis_off()
    return ax.figure.figure


def _seating(size: int, edges: list[tuple[int, int]]) -> np.ndarray:
    """An order in which each variable is the most closely tied to the last few before it."""
    linked = np.eye(size)
    for parent, child in edges:
        linked[parent, child] = linked[child, parent] = 1
    # Counting common neighbours too keeps a dense group together despite stray edges.
    ties, pull, order = linked @ linked + linked, np.zeros(size), []
    for _ in range(size):
        order.append(int(pull.argmax()))
        pull = 0.6 * pull + ties[order[-1]]
        pull[order[-1]] = -np.inf
    return np.array(order)
