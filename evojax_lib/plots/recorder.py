"""A record of a run that, unlike its history, is never thinned."""

from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_lib.core import counts
from evojax_lib.core.checks import to_float
from evojax_lib.core.problem import Problem
from evojax_lib.core.state import EVALS, State
from evojax_lib.core.struct import static
from evojax_lib.run.result import Result
from evojax_lib.run.stop import Generation, Rule

TARGETS = np.array([10.0 ** (i / 5) for i in range(10, -41, -1)])
"""COCO's 51 distances to the optimum, from 1e2 to 1e-8."""

BUDGETS = np.unique(np.round(10.0 ** (np.arange(201) / 20)))
"""The evaluation counts at which a value is noted: 20 to each power of ten, up to 1e10."""


class Recording(NamedTuple):
    """A `Recorder`'s memory. Lower is better.

    Attributes:
        thresholds: The value that meets each of `TARGETS`; NaN where that cannot be told.
        hits: The two words of the evaluation counter when each was first met, or zeros.
        values: The value within each of `BUDGETS`: NaN before the first generation, and infinite
            while nothing is feasible.
    """

    thresholds: Array
    hits: Array
    values: Array


class Recorder(Rule):
    """A rule for `stop=` that never fires. It notes when each of `TARGETS` is first met, and the
    best feasible value on a logarithmic scale of evaluations. Make one with `Recorder.of`.

    With noise the best value is luck, so it notes each generation's mean, and meets no target.
    """

    thresholds: Any
    noisy: bool = static(False)

    @classmethod
    def of(cls, problem: Problem) -> Self:
        """The recorder for a problem. Targets need its `optimum`."""
        optimum = np.nan if problem.optimum is None or problem.noisy else float(problem.optimum)
        return cls(TARGETS + (-optimum if np.all(problem.maximize) else optimum), problem.noisy)

    def checked(self) -> Self:
        return self.replace(thresholds=to_float("thresholds", self.thresholds))

    def start(self, state: State) -> Recording:
        hits = jnp.zeros((2, len(TARGETS)), np.uint32)
        return Recording(self.thresholds, hits, jnp.full(len(BUDGETS), jnp.nan, float))

    def update(self, memory: Recording, generation: Generation) -> tuple[Recording, Any]:
        best, evals = generation.state.best_fitness, generation.state.counters[EVALS]
        value = generation.fitness.mean() if self.noisy else best.values
        value = jnp.where(best.feasible, value, jnp.inf)
        new = (value <= self.thresholds) & (memory.hits[0] | memory.hits[1] == 0)
        within = counts.to_float(evals) <= BUDGETS.astype(value.dtype)
        return memory._replace(
            hits=jnp.where(new, evals[:, None], memory.hits),
            values=jnp.where(within, value, memory.values),
        ), 0


def recording(result: Result) -> Recording | None:
    """What the result's `Recorder` noted, if it had one."""
    return next((memory for memory in result.watched if isinstance(memory, Recording)), None)


def sign_of(result: Result) -> int:
    """-1 if the result's one objective was maximised, and otherwise 1."""
    if (objectives := len(result.history.maximize)) > 1:
        raise ValueError(f"The result has {objectives} objectives, but this needs a single one.")
    return -1 if result.history.maximize[0] else 1


def final_values(result: Result) -> np.ndarray:
    """Each run's `f` with lower being better, and infinite if it is not feasible."""
    return np.where(result.feasible, sign_of(result) * result.f, np.inf)


def hitting_times(result: Result) -> np.ndarray:
    """The evaluations that each run took to meet each of `TARGETS`; infinite if it never did.

    They count to the end of the generation that met the target. The shape is `(*result.shape, 51)`.
    """
    noted = recording(result)
    if noted is None or np.isnan(np.asarray(noted.thresholds)).any():
        raise ValueError(
            "The result has no hitting times. Run with stop=plots.Recorder.of(problem), on a "
            "problem that has an optimum and no noise."
        )
    times = counts.to_number(np.swapaxes(np.asarray(noted.hits), -1, -2))
    # The recommendation, evaluated last, may meet targets that no sample met.
    met = final_values(result)[..., None] <= np.asarray(noted.thresholds)
    return np.where(times > 0, times, np.where(met, np.asarray(result.evals)[..., None], np.inf))
