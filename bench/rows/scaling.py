"""How a sweep of restarted CMA-ES scales."""

import os
import tempfile
import time
from functools import partial
from typing import Any

import numpy as np

from bench.row import Row, Work

_PAIRS = 7


def sweep(seeds: int, generations: int, cores: int = 0, checkpoint: bool = False) -> Work:
    if cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    import evojax_lib as ex

    problem = ex.problems.rosenbrock(10)

    def work() -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/run.npz" if checkpoint else None
            options = {"max_generations": generations, "checkpoint": path}
            runs = ex.sweep(problem, ex.Restart(), seeds=seeds, **options)
        return runs.generations.sum(), np.median(runs.f)

    return work


def in_turn(large: Any, small: Any, calls: int) -> Work:
    """One job against several calls of another. They take turns, since a machine's speed drifts
    by more than they differ."""
    jobs = [large()], [small()] * calls

    def timed(works: list[Work]) -> tuple[float, float]:
        began = time.perf_counter()
        return sum(work()[0] for work in works), time.perf_counter() - began

    def work() -> tuple[float, float]:
        pairs = np.array([list(map(timed, jobs)) for _ in range(_PAIRS)])
        return pairs[..., 0].sum(), calls * np.median(pairs[:, 0, 1] / pairs[:, 1, 1])

    return work


def _ratio(name: str, what: str, *jobs: Any) -> Row:
    work = f"unit: a generation of one run; quality: the time of {what}"
    return Row(f"scaling/{name}", work, {"ours": partial(in_turn, *jobs)})


_BASE, _LONG = partial(sweep, 128, 1000), partial(sweep, 128, 10_000)
_PLAIN = "unit: a generation of one run; quality: median best"
ROWS = [
    Row(
        "scaling/cores",
        f"2 cores against 1; {_PLAIN}",
        {"ours": partial(_BASE, 2), "one": partial(_BASE, 1)},
        1.7,
    ),
    _ratio("seeds", "1,280 seeds over 128, to be under 11", partial(sweep, 1280, 1000), _BASE, 10),
    _ratio("generations", "10,000 generations over 1,000, to be under 11", _LONG, _BASE, 10),
    _ratio(
        "checkpoint",
        "a sweep with a checkpoint over one without, to be under 1.03",
        partial(_LONG, checkpoint=True),
        _LONG,
        1,
    ),
    Row("scaling/memory", f"100,000 seeds; {_PLAIN}", {"ours": partial(sweep, 100_000, 10)}),
]
