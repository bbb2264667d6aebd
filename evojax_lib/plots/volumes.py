"""Hypervolume over time: a rule that records it, and its plot."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evojax_lib.core import counts
from evojax_lib.core.checks import to_float
from evojax_lib.core.problem import Problem
from evojax_lib.core.state import EVALS, State
from evojax_lib.pareto import volume
from evojax_lib.pareto.points import as_point
from evojax_lib.plots import layout
from evojax_lib.plots.bands import Band, convergence, quartiles
from evojax_lib.plots.recorder import BUDGETS
from evojax_lib.problems.multi import FrontProblem
from evojax_lib.run.result import Result
from evojax_lib.run.signs import flipped
from evojax_lib.run.stop import Generation, Rule

# Of an estimate, beyond the objectives for which hypervolume is exact.
_SAMPLES = 4096


class Volumes(NamedTuple):
    """A `VolumeRecorder`'s memory.

    Attributes:
        reference: With lower being better.
        evals, values: For each of `BUDGETS`, the first generation that ended between the budget
            before it and this one: its evaluations, or 0 if there was none, and its hypervolume.
    """

    reference: Array
    evals: Array
    values: Array


class VolumeRecorder(Rule):
    """A rule for `stop=` that never fires. It notes the hypervolume of the algorithm's front, up to
    20 times for each power of ten of evaluations. Make one with `VolumeRecorder.of`.

    Beyond five objectives the hypervolume is an estimate from 4,096 samples.
    """

    reference: Any

    @classmethod
    def of(cls, problem: Problem, reference: Any = None) -> Self:
        """The recorder for a problem.

        Args:
            reference: The worst values that count, in the problem's signs. By default its
                `reference_point()`, which the problems with a known front have.
        """
        if reference is None and not isinstance(problem, FrontProblem):
            raise ValueError("reference is needed: the worst value of each objective that counts.")
        if reference is None and isinstance(problem, FrontProblem):
            reference = problem.reference_point()
        point = to_float("reference", reference, np.float64)
        objectives = max(point.size, np.size(problem.maximize))
        as_point("reference", point, objectives, problem.maximize)
        return cls(point * np.where(problem.maximize, -1, 1))

    def prepared(self, state: Any) -> Rule:
        if (objectives := state().task.objectives) == 1:
            raise ValueError("VolumeRecorder needs several objectives. With one, use Recorder.")
        return self.replace(reference=as_point("reference", self.reference, objectives))

    def start(self, state: State) -> Volumes:
        return Volumes(self.reference, *jnp.zeros((2, len(BUDGETS)), float))

    def update(self, memory: Volumes, generation: Generation) -> tuple[Volumes, Any]:
        evals = counts.to_float(generation.state.counters[EVALS])
        slot = (evals > BUDGETS[:-1].astype(evals.dtype)).sum()

        def note() -> Volumes:
            _, fs, mask = generation.algorithm.front(generation.state)
            values = memory.values.at[slot].set(_measured(fs, mask, self.reference))
            return memory._replace(evals=memory.evals.at[slot].set(evals), values=values)

        return lax.cond(memory.evals[slot] == 0, note, lambda: memory), 0


def _measured(fs: Array, mask: Array, reference: Array) -> Array:
    if fs.shape[1] <= volume.EXACT_LIMIT:
        return volume.hypervolume(fs, reference, mask=mask)
    return volume.hypervolume_estimate(fs, reference, mask=mask, samples=_SAMPLES).value


@jax.jit
def _each_measured(fs: Array, masks: Array, references: Array) -> Array:
    return lax.map(lambda run: _measured(*run), (fs, masks, references))


def _runs(result: Result) -> tuple[Volumes, Any, Any]:
    """The recording, the final values with lower being better and their mask, by run."""
    if not isinstance(result, Result):
        raise TypeError(f"A Result of solve or sweep is needed, not a {type(result).__name__}.")
    noted = next((memory for memory in result.watched if isinstance(memory, Volumes)), None)
    if noted is None or result.frontier is None:
        raise ValueError(
            "The result has no hypervolumes. Run with stop=plots.VolumeRecorder.of(problem), and "
            "give each population size a sweep of its own."
        )
    _, fs, mask = result.frontier
    arrays = noted, flipped(fs, result.history.maximize), mask
    return jax.tree.map(lambda a: np.reshape(a, (-1, *np.shape(a)[len(result.shape) :])), arrays)


def final_volumes(result: Result) -> np.ndarray:
    """The hypervolume of each run's last front, of shape `result.shape`."""
    noted, fs, mask = _runs(result)
    return np.reshape(_each_measured(fs, mask, noted.reference), result.shape)


def volume_band(result: Result) -> Band:
    """The quartiles of hypervolume over all runs. A run that has ended keeps its last value."""
    noted, spent = _runs(result)[0], np.reshape(result.evals, (-1, 1))
    evals = noted.evals.max(0)
    slots = np.flatnonzero((evals > 0) & (evals < spent.max()))
    latest = np.maximum.accumulate(np.where(noted.evals > 0, np.arange(len(evals)), 0), 1)
    values = np.take_along_axis(np.asarray(noted.values), latest[:, np.append(slots, 0)], 1)
    evals = np.append(evals[slots], spent.max())  # type: ignore[assignment]
    values = np.where(evals >= spent, final_volumes(result).reshape(-1, 1), values)
    return Band(evals, quartiles(values), False)  # type: ignore[arg-type]


def hypervolume(results: Any, *, ax: Axes | None = None) -> Figure:
    """Plot the median hypervolume against evaluations, shaded between the quartiles.

    Args:
        results: A `Result` that ran with a `VolumeRecorder` or its `volume_band`, or a dict of them
            by label. All the runs of a result are pooled.
        ax: Where to draw; by default in a new figure.
    """
    if ax is None:
        return layout.panels(hypervolume, {"": results})
    series = layout.labelled(results)
    bands = {k: item if isinstance(item, Band) else volume_band(item) for k, item in series.items()}
    counts = [len(item.history.maximize) for item in series.values() if isinstance(item, Result)]
    what = "estimated hypervolume" if max(counts, default=0) > volume.EXACT_LIMIT else "hypervolume"
    figure = convergence(bands, ax=ax)
    ax.set(yscale="linear", ylabel=f"{what}\n(median and quartiles)")
    return figure
