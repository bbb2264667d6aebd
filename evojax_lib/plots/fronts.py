"""Pareto fronts: as points in two or three dimensions, and as parallel coordinates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evojax_lib.core.checks import to_float
from evojax_lib.plots import layout
from evojax_lib.run.result import Result

_TRUTH = "true front"
_MARKERS = "os^Dv"


def front(
    results: Any, *, truth: Any = None, names: Sequence[str] | None = None, ax: Axes | None = None
) -> Figure:
    """Plot fronts of two or three objectives as points, and of more as `parallel_coordinates`.

    Args:
        results: The `Result` of one run or values `(n, M)`, or a dict of them by label. Points that
            are not finite are left out.
        truth: Values to draw in grey behind them, such as `problem.pareto_front(1000)`.
        names: One for each objective.
        ax: Where to draw; by default in a new figure. For three objectives, flat axes are replaced.
    """
    if ax is None:
        return layout.panels(front, {"": results}, truth=truth, names=names)
    series, truth, titles = _read(results, truth, names)
    if len(titles) > 3:
        return parallel_coordinates(series, truth=truth, names=titles, ax=ax)
    if len(titles) == 3 and ax.name != "3d":
        ax = layout.solid(ax)
    for i, (label, fs) in enumerate(series.items()):
        style = layout.style(ax, label) | {"linestyle": "", "marker": _MARKERS[i % len(_MARKERS)]}
        ax.plot(*fs.T, markersize=3.5, alpha=0.8, **style)  # type: ignore[arg-type]
    if truth is not None:
        ax.plot(*truth.T, ".", color="0.7", markersize=2, zorder=1, gid=_TRUTH)
    for axis, title in zip("xyz", titles, strict=False):
        getattr(ax, f"set_{axis}label")(title, **layout.PLAIN)
    return _finished(ax, series)


def parallel_coordinates(
    results: Any, *, truth: Any = None, names: Sequence[str] | None = None, ax: Axes | None = None
) -> Figure:
    """Plot each point as a line across one upright axis for each objective.

    Each axis has its own range, written at its ends. The arguments are those of `front`.
    """
    if ax is None:
        return layout.panels(parallel_coordinates, {"": results}, truth=truth, names=names)
    series, truth, titles = _read(results, truth, names)
    places = np.arange(len(titles))
    points = np.concatenate([*series.values(), *([] if truth is None else [truth])])
    low, high = (points.min(0), points.max(0)) if len(points) else np.zeros((2, len(titles)))

    def draw(fs: np.ndarray, **style: Any) -> None:
        heights = np.divide(fs - low, high - low, out=np.full(fs.shape, 0.5), where=high > low)
        # One line with gaps is drawn much faster than a line for each point.
        path = np.pad(heights, ((0, 0), (0, 1)), constant_values=np.nan).ravel()
        ax.plot(np.tile(np.append(places, 0), len(fs)), path, **style)

    for label, fs in series.items():
        draw(fs, **layout.style(ax, label) | {"linewidth": 0.8, "alpha": 0.6})
    if truth is not None:
        draw(truth, color="0.85", linewidth=0.6, zorder=1, gid=_TRUTH)
    ax.vlines(places, 0, 1, color="0.2", linewidth=1, zorder=3)
    turn = 90 if len(titles) > 8 else 0
    for place in places if len(points) else ():
        for height, value, side in ((-0.02, low[place], "top"), (1.02, high[place], "bottom")):
            ax.text(
                float(place), height, f"{value:.3g}", ha="center", va=side, size=8, rotation=turn
            )
    ax.set_xticks(places, titles, rotation=turn, **layout.PLAIN)
    room = 0.25 if turn else 0.1
    ax.set(xlim=(-0.3, places[-1] + 0.3), ylim=(-room, 1 + room), yticks=[], frame_on=False)
    ax.tick_params(length=0)
    return _finished(ax, series)


def _finished(ax: Axes, series: dict[str, np.ndarray]) -> Figure:
    if not any(map(len, series.values())):
        ax.annotate("no feasible finite point", (0.5, 0.5), xycoords="axes fraction", ha="center")
    return layout.tidy(ax)


def _read(results: Any, truth: Any, names: Any) -> tuple[dict[str, np.ndarray], Any, list[str]]:
    series = {label: _points("results", item) for label, item in layout.labelled(results).items()}
    truth = None if truth is None else _points("truth", truth)
    counts = {fs.shape[1] for fs in (*series.values(), truth) if fs is not None}
    if len(counts) > 1:
        raise ValueError(f"The fronts have {sorted(counts)} objectives. Plot each number apart.")
    objectives = counts.pop()
    names = [f"f{i + 1}" for i in range(objectives)] if names is None else names
    if isinstance(names, str) or len(names) != objectives:
        raise ValueError(f"names must be a list of {objectives}, one an objective, not {names!r}.")
    return series, truth, [str(name) for name in names]


def _points(name: str, item: Any) -> np.ndarray:
    fs = to_float(name, item.front()[1] if isinstance(item, Result) else item, np.float64)
    if fs.ndim != 2 or fs.shape[1] < 2:
        raise ValueError(
            f"{name} must hold values of shape (points, objectives) with at least 2 objectives, "
            f"not {fs.shape}. For one objective, use plots.convergence."
        )
    return fs[np.isfinite(fs).all(1)]
