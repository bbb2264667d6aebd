"""Many runs: seeds, and a grid of settings."""

import itertools
import threading
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from evojax_lib.core import keys, memory
from evojax_lib.core.algorithm import Algorithm
from evojax_lib.core.arrays import put, take
from evojax_lib.core.checks import to_int
from evojax_lib.core.problem import Problem
from evojax_lib.core.shapes import result_shapes
from evojax_lib.core.struct import Struct
from evojax_lib.run import blocks, devices, driver, loop
from evojax_lib.run.checkpoint import kept
from evojax_lib.run.objective import Objective
from evojax_lib.run.plan import Options, Planner
from evojax_lib.run.precision import honouring_x64, under_trace
from evojax_lib.run.result import Result


@honouring_x64
def sweep(
    problem: Problem,
    algorithm: Algorithm | None = None,
    *,
    seeds: Any,
    grid: Mapping[str, Any] | None = None,
    **as_solve: Any,
) -> Result:
    """Solve a problem for every seed and every combination of settings, on all cores or devices.

    The result holds NumPy arrays whose leading axes are the grid's, in order, and then the seeds.

    Args:
        seeds: A number `n` for the seeds 0 to `n - 1`, or a sequence of ints or JAX keys. Seed `i`
            has the random stream of `solve(key=i)`.
        grid: Values to try for settings of the algorithm. A name may be dotted, as in
            "algorithm.sigma". Numbers share one compilation; each size or flag needs its own.
        as_solve: The options of `solve` apart from `key`. They apply to each run, except that
            `max_time` is for the whole sweep and is shared out evenly.
    """
    if unknown := as_solve.keys() - Options.__dataclass_fields__.keys():
        raise TypeError(
            f"sweep has no argument {min(unknown)!r}. It takes seeds (in place of key), grid, "
            f"{', '.join(Options.__dataclass_fields__)}."
        )
    options = Options(**as_solve)
    planner = Planner(problem, options)
    axes = _axes(grid)
    base, form = planner.algorithm(algorithm), planner.binding.form
    points = [
        with_settings(base, dict(zip(axes, values, strict=True))).checked_for(
            planner.space, form.objectives
        )
        for values in itertools.product(*axes.values())
    ]
    groups: dict[Any, list[int]] = {}
    for i, point in enumerate(points):
        groups.setdefault(jax.tree.structure(point), []).append(i)
    plans = [(members, *planner.plan(points[members[0]])) for members in groups.values()]
    if under_trace(seeds, points, plans):
        raise ValueError("sweep cannot be traced. Under jit or vmap, use jax.vmap of solve.")
    count = len(seeds) if np.ndim(seeds) else to_int("seeds", seeds, 1)
    table = _Table(len(points) * count, *plans[0][1:], uniform=len(plans) == 1)
    words = _seed_words(seeds, count)
    devices.require_same(words)
    shares = [devices.own_share(len(members) * count) for members, _, _ in plans]
    sizes = [(plan[1], len(share)) for plan, share in zip(plans, shares, strict=True)]
    with (
        kept(options.checkpoint, planner.binding, sizes, words, points) as keeper,
        driver.Progress(options.progress, sum(map(len, shares))) as bar,
    ):
        for group, (members, setup, objective) in enumerate(plans):
            member, seed = np.divmod(shares[group], count)
            stacked = jax.tree.map(lambda *leaves: np.array(leaves), *(points[i] for i in members))
            rows = np.array(members)[member] * count + seed
            blocks.run_blocks(
                setup.replace(algorithm=take(stacked, member)),
                objective,
                words[seed],
                options.max_time and options.max_time * len(members) / len(points),
                bar,
                lambda part, result, rows=rows: table.store(rows[part], result),  # type: ignore[misc]
                keeper,
                group,
            )
            table.exchange(rows)
    return table.result((*map(len, axes.values()), count))


def with_settings(node: Any, settings: Mapping[str, Any]) -> Any:
    """A copy of an algorithm with settings changed, by names that may be dotted."""
    for name, value in settings.items():
        head, _, rest = name.partition(".")
        if not isinstance(node, Struct):
            raise ValueError(f"{node!r} has no setting {name!r}.")
        if rest and head in node.__dataclass_fields__:
            value = with_settings(getattr(node, head), {rest: value})
        node = node.replace(**{head: value})
    return node


def _axes(grid: Any) -> dict[str, list[Any]]:
    if grid is not None and not isinstance(grid, Mapping):
        raise TypeError(f"grid must be a dict, such as {{'sigma': [0.1, 0.3]}}, not {grid!r}.")
    axes = {}
    for name, values in (grid or {}).items():
        axes[name] = list(values) if np.iterable(values) and not isinstance(values, str) else []
        if not isinstance(name, str) or not axes[name]:
            raise ValueError(f"grid[{name!r}] must be a list of values to try, not {values!r}.")
    return axes


def _seed_words(seeds: Any, count: int) -> np.ndarray:
    if not np.ndim(seeds):
        return keys.seed_words(np.arange(count))
    if not count:
        raise ValueError("seeds is empty. Give a number of seeds, or a list of them.")
    if isinstance(seeds, jax.Array):
        return np.asarray(jax.vmap(keys.to_words)(seeds))
    return np.stack([keys.to_words(seed) for seed in seeds])


class _Table:
    """The results of all runs, filled in block by block."""

    def __init__(self, runs: int, setup: loop.Setup, objective: Objective, uniform: bool) -> None:
        self.runs, self.uniform = runs, uniform
        self.columns: Any = None
        self.lock = threading.Lock()
        run = result_shapes(loop.start, setup, np.zeros(2, np.uint32))
        self.asked = run.state.asked
        memory.require(
            f"The result of {runs:,} runs",
            runs * memory.size_of(run.replace(state=run.state.replace(asked=None))),
            memory.host_memory(),
            "Use fewer seeds at a time, or a smaller history.",
        )

    def store(self, rows: np.ndarray, result: Result) -> None:
        if not self.uniform:
            result = result.replace(state=None, algorithm=None)
        with self.lock:
            if self.columns is None:
                self.columns = jax.tree.map(
                    lambda leaf: np.empty((self.runs, *leaf.shape[1:]), leaf.dtype), result
                )
        put(self.columns, rows, result)

    def exchange(self, rows: np.ndarray) -> None:
        """Give these rows to the other processes, and take theirs."""
        if jax.process_count() > 1:
            put(self.columns, *devices.gathered((rows, take(self.columns, rows))))

    def result(self, shape: tuple[int, ...]) -> Result:
        result = jax.tree.map(lambda leaf: leaf.reshape(shape + leaf.shape[1:]), self.columns)
        if result.state is None:
            return result
        asked = jax.tree.map(
            lambda leaf: np.broadcast_to(np.zeros((), leaf.dtype), shape + leaf.shape), self.asked
        )
        return result.replace(state=result.state.replace(asked=asked))
