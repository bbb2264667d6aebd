"""What all figures share: panels, line styles, legends, and text that is never markup."""

import io
import math
import textwrap
from collections.abc import Callable, Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
_DASHES = ("-", "--", ":", "-.")
_COLOURS = 10
_PANEL = "evojax_lib panel"


class _Figure(Figure):
    """A notebook shows a plain `Figure` as text until pyplot has drawn something."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()


def panels(draw: Callable[..., Any], data: Mapping[str, Any], **options: Any) -> Figure:
    """A figure with a panel for each title in `data`, made by `draw(data[title], ax=ax)`.

    A label has one style in all panels, and one legend serves them all.
    """
    if not data:
        raise ValueError("data is empty. Give a dict from each panel's title to what it shows.")
    columns = len(data) if len(data) <= 3 else min(4, math.ceil(math.sqrt(len(data))))
    rows = math.ceil(len(data) / columns)
    width, height = (7.0, 4.5) if len(data) == 1 else (4.0, 2.9)
    figure = _Figure((width * columns, height * rows), dpi=120, layout="constrained")
    for i, (title, item) in enumerate(data.items()):
        ax = figure.add_subplot(rows, columns, i + 1, label=_PANEL)
        if title:
            ax.set_title(_wrapped(title, int(10 * width)), size=11, **PLAIN)
        draw(item, ax=ax, **options)
    lines = {line.get_gid(): line for ax in figure.axes for line in ax.lines if line.get_gid()}
    if lines:
        room = int(11 * width * columns)
        across = max(1, room // (max(len(str(label)) for label in lines) + 8))
        labels = [_wrapped(label, room - 8) for label in lines]
        _legend(figure, lines, labels, loc="outside lower center", ncols=across, frameon=False)
        depth = math.ceil(sum(label.count("\n") + 1 for label in labels) / across)
        figure.set_figheight(height * rows + 0.22 * depth)
    return figure


def labelled(data: Any) -> dict[str, Any]:
    """The series of a plot by label. One alone needs none."""
    if not isinstance(data, Mapping):
        return {"": data}
    if not data:
        raise ValueError("There is nothing to plot. Give a Result, or a dict of them by label.")
    return {str(label): item for label, item in data.items()}


def style(ax: Axes, label: str) -> dict[str, Any]:
    """The arguments for a line, equal for equal labels anywhere in the figure."""
    seen = [line.get_gid() for other in ax.figure.axes for line in other.lines]
    i = list(dict.fromkeys([*seen, label])).index(label)
    dashes = _DASHES[i // _COLOURS % len(_DASHES)]
    return {"color": f"C{i % _COLOURS}", "linestyle": dashes, "linewidth": 1.8, "gid": label}


def finish(ax: Axes, ylabel: str) -> Figure:
    """Label a plot over evaluations, give a user's own axes a legend, and return the figure."""
    ax.set(xlabel="evaluations", xscale="log", ylabel=ylabel)
    # Labels between the powers of ten would overlap on a short axis.
    ax.xaxis.set_minor_formatter(NullFormatter())
    left, right = ax.get_xlim()
    low, high = math.log10(left), math.log10(right)
    if math.floor(high) <= math.ceil(low):  # fewer than two labels would show
        ax.set_xlim(10 ** math.floor(low), 10 ** math.ceil(high))
    return tidy(ax)


def solid(ax: Axes) -> Any:
    """Replace flat axes by three-dimensional ones."""
    figure, place, title = ax.figure, ax.get_subplotspec(), ax.get_title()
    ax.remove()
    new: Any = figure.add_subplot(place, projection="3d", label=ax.get_label())
    new.set_title(title, size=11, **PLAIN)
    new.view_init(25, 35)
    new.set_box_aspect(None, zoom=0.9)
    new.locator_params(nbins=3)
    new.tick_params(labelsize=8)
    return new


def tidy(ax: Axes) -> Figure:
    """Add a grid, give a user's own axes a legend, and return the figure."""
    ax.grid(alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)
    lines = {line.get_gid(): line for line in ax.lines if line.get_gid()}
    if lines and ax.get_label() != _PANEL:
        _legend(ax, lines, list(lines))
    return ax.figure.figure


def _wrapped(text: Any, width: int) -> str:
    return textwrap.fill(str(text), width, max_lines=3, placeholder="...")


def _legend(owner: Any, lines: dict[Any, Any], labels: list[Any], **options: Any) -> None:
    # The labels are set afterwards, because matplotlib drops those that start with an underscore.
    legend = owner.legend(lines.values(), ["?"] * len(lines), **options)
    for handle in legend.legend_handles:
        handle.set_markersize(max(handle.get_markersize(), 5))
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **PLAIN)
