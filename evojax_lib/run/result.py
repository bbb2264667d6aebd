"""What `solve` and `sweep` return."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from evojax_lib.core.algorithm import Algorithm
from evojax_lib.core.arrays import PyTree, is_traced, plain, take
from evojax_lib.core.state import Counted, State
from evojax_lib.core.struct import Struct
from evojax_lib.run.history import History
from evojax_lib.run.reasons import Stop


class Result(Counted, Struct):
    """One run or, with leading axes on every attribute, a sweep. `result[i]` picks from a sweep.

    `evals`, `failed` and `generations` count the whole run, with the recommendation's evaluation.

    Attributes:
        x: The better of the best sample and the recommendation; with noise, the recommendation;
            with several objectives, the algorithm's compromise.
        f: Its value in the user's sign; with noise, the mean of fresh evaluations.
        violation, feasible: Its summed constraint violation, and whether that is 0.
        stop: Why the run ended.
        watched: The last memory of each rule in `stop`.
        frontier: With several objectives, the arrays behind `front()`: `(xs, fs, mask)`.
        state, algorithm: To go on with by ask and tell. Both are None in a sweep over sizes or
            flags, whose runs differ in shape.
    """

    x: PyTree
    f: Any
    violation: Any
    feasible: Any
    counters: Any
    stop: Stop
    history: History
    watched: tuple[PyTree, ...]
    frontier: PyTree
    state: State | None
    algorithm: Algorithm | None

    @property
    def shape(self) -> tuple[int, ...]:
        """The axes of a sweep: the grid's in order, then the seeds."""
        return self.stop.shape

    def __getitem__(self, index: Any) -> Result:
        if not self.shape:
            raise TypeError("This result is a single run; only a sweep can be indexed.")
        if not is_traced(index):
            index = np.unravel_index(
                np.arange(self.feasible.size).reshape(self.shape)[index], self.shape
            )
        return take(self, index)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("This result is a single run; only a sweep has a length.")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Result]:
        return (take(self, i) for i in range(len(self)))

    def front(self) -> tuple[PyTree, np.ndarray]:
        """One run's distinct feasible non-dominated candidates, and their values `(n, M)`.

        The values are in the user's sign, and sorted by the first objective.
        """
        if is_traced(self):
            raise ValueError(
                "front() cannot be traced, since its length varies. Under jit or vmap, use "
                "xs, fs, mask = result.frontier."
            )
        if self.shape:
            raise ValueError(f"front() takes one run, not {self.shape}. Use result[i].front().")
        if self.frontier is not None:
            xs, fs, mask = jax.device_get(self.frontier)
        else:
            xs, fs, mask = take(jax.device_get((self.x, self.f[None], self.feasible)), None)
        rows = np.flatnonzero(mask)
        rows = rows[np.unique(fs[rows], axis=0, return_index=True)[1]]
        return take(xs, rows), fs[rows]

    def __repr__(self) -> str:
        if is_traced(self) or not hasattr(self.f, "__array__"):
            return f"Result(f={self.f})"
        if self.shape:
            fields = {
                "runs": " x ".join(map(str, self.shape)),
                "f": _spread(self.f) if self.frontier is None else f"shape {self.f.shape}",
                "evals": _spread(self.evals),
                "feasible": f"{np.sum(self.feasible)} of {np.size(self.feasible)}",
            }
        else:
            with np.printoptions(precision=6, threshold=12, linewidth=96):
                x = str(jax.tree.map(plain, self.x)).replace("\n", "\n    ")
            fields = {"x": x, "f": ", ".join(f"{value:.8g}" for value in np.ravel(self.f))}
            if self.frontier is not None:
                fields["front"] = f"{len(self.front()[1])} points"
            if not self.feasible:
                fields["violation"] = f"{self.violation:.6g} (infeasible)"
            fields["evals"] = f"{self.evals} ({self.failed} failed)" if self.failed else self.evals
            fields["generations"] = self.generations
        lines = [f"  {name}: {value}" for name, value in {**fields, "stop": self.stop}.items()]
        return "\n".join(["Result(", *lines, ")"])


def _spread(values: Any) -> str:
    ordered = np.sort(values, None)
    return f"median {ordered[len(ordered) // 2]:.6g}, from {ordered[0]:.6g} to {ordered[-1]:.6g}"
