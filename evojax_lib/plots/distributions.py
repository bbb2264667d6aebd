"""How the model of an estimation-of-distribution algorithm changes over the generations."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evojax_lib.algorithms.eda.models import Histogram, Marginals, Mixture, Model, Rotated
from evojax_lib.core.arrays import take
from evojax_lib.core.checks import to_int
from evojax_lib.core.state import State
from evojax_lib.core.struct import whole
from evojax_lib.plots import layout
from evojax_lib.run.result import Result
from evojax_lib.run.stop import Generation, Rule


class Snapshots(NamedTuple):
    """A `ModelRecorder`'s memory.

    Attributes:
        generations: After how many generations each model was noted; -1 for an empty slot.
        models: One model whose arrays have a leading axis of slots.
    """

    generations: Array
    models: Any
    count: Array  # type: ignore[assignment]


class ModelRecorder(Rule):
    """A rule for `stop=` that never fires. It notes an EDA's model at evenly spaced generations.

    Attributes:
        slots: The most models that are kept. When they are full, every second one is dropped.
    """

    slots: int = whole(128, 2)

    def start(self, state: State) -> Snapshots:
        models = jax.tree.map(lambda leaf: jnp.repeat(leaf[None], self.slots, 0), model_of(state))
        generations = jnp.full(self.slots, -1, np.int32).at[0].set(0)
        return Snapshots(generations, models, jnp.zeros((), np.int32))

    def update(self, memory: Snapshots, generation: Generation) -> tuple[Snapshots, Any]:
        now = jnp.minimum(memory.count + 1, 2**30)
        stride = 1 << (32 - jax.lax.clz(now // self.slots))
        free = (memory.generations < 0) | (memory.generations % stride != 0)
        slot = jnp.where((now % stride == 0) & (now > memory.count), free.argmax(), self.slots)
        noted = jax.tree.map(
            lambda old, new: old.at[slot].set(new, mode="drop"),
            (memory.generations, memory.models),
            (now, model_of(generation.state)),
        )
        return Snapshots(*noted, now), 0  # type: ignore[call-arg]

    @staticmethod
    def read(result: Result) -> tuple[np.ndarray, Any]:
        """The generations that were noted, and their models along a leading axis."""
        noted = next((m for m in one_run(result).watched if isinstance(m, Snapshots)), None)
        if noted is None:
            raise ValueError("The result has no models. Run with stop=plots.ModelRecorder().")
        generations, models, _ = jax.device_get(noted)
        slots = np.argsort(generations)[(generations < 0).sum() :]
        return generations[slots], take(models, slots)


def model_of(state: State) -> Any:
    model = getattr(state.search, "model", None)
    if not isinstance(model, Model):
        raise TypeError(
            "The algorithm has no probability model to show. Use an estimation-of-distribution "
            "algorithm, such as UMDA or BOA, without a wrapper."
        )
    return model


def one_run(result: Any) -> Result:
    if not isinstance(result, Result):
        raise TypeError(f"A Result of solve is needed, not a {type(result).__name__}.")
    if result.shape:
        raise ValueError(f"The result holds runs of shape {result.shape}. Pick one: result[i].")
    return result


def marginals(result: Result, value: int = 1, *, ax: Axes | None = None) -> Figure:
    """Plot the probability of one value of every variable, for `UMDA`, `PBIL` or `CompactGA`.

    The run needs `stop=ModelRecorder()`.
    """
    if ax is None:
        return layout.panels(marginals, {"": result}, value=value)
    generations, models = _recorded(result, Marginals, "UMDA, PBIL or CompactGA")
    _, size, options = models.probabilities.shape
    shown = models.probabilities[..., to_int("value", value, 0, options - 1)].T
    times = np.append(generations, generations[-1] + 1) - 0.5
    mesh = ax.pcolormesh(times, np.arange(size + 1) - 0.5, shown, vmin=0, vmax=1, cmap="viridis")
    ax.figure.colorbar(mesh, ax=ax, label=f"probability of {value}")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return _finish(ax, "variable")


def bin_edges(result: Result, variable: int = 0, *, ax: Axes | None = None) -> Figure:
    """Plot the bins of one variable of a `HistogramUMDA` run with `stop=ModelRecorder()`.

    Under rotation the variable is a principal axis, the widest first.
    """
    if ax is None:
        return layout.panels(bin_edges, {"": result}, variable=variable)
    generations, models = _recorded(result, Histogram, "HistogramUMDA")
    edges = models.edges[:, to_int("variable", variable, 0, models.edges.shape[1] - 1)]
    ax.plot(generations, edges, color="C0", linewidth=0.8, alpha=0.6)
    return _finish(ax, f"bin edges of variable {variable}")


def mixture_centres(result: Result, variable: int = 0, *, ax: Axes | None = None) -> Figure:
    """Plot the components of one variable of a `MixtureUMDA` run with `stop=ModelRecorder()`.

    A dot's area is the component's weight, and its bar a standard deviation to each side. Under
    rotation the variable is a principal axis, the widest first.
    """
    if ax is None:
        return layout.panels(mixture_centres, {"": result}, variable=variable)
    generations, models = _recorded(result, Mixture, "MixtureUMDA")
    one = take(models, (slice(None), to_int("variable", variable, 0, models.centres.shape[1] - 1)))
    times = np.broadcast_to(generations[:, None], one.centres.shape).ravel()
    centres, stds = one.centres.ravel(), one.stds.ravel()
    ax.vlines(times, centres - stds, centres + stds, color="C0", alpha=0.3)
    ax.scatter(times, centres, 40 * one.weights.ravel(), color="C0", linewidths=0)
    return _finish(ax, f"mixture centres of variable {variable}")


def _recorded(result: Result, kind: type, algorithms: str) -> tuple[np.ndarray, Any]:
    generations, models = ModelRecorder.read(result)
    models = models.inner if isinstance(models, Rotated) else models
    if not isinstance(models, kind):
        raise TypeError(
            f"This plot shows a run of {algorithms}, not of {type(result.algorithm).__name__}."
        )
    return generations, models


def _finish(ax: Axes, ylabel: str) -> Figure:
    ax.set(xlabel="generation", ylabel=ylabel)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.spines[["top", "right"]].set_visible(False)
    return ax.figure.figure
