"""Ask and tell in a Python loop with a NumPy objective, against pymoo's own loop of that kind."""

from functools import partial

import numpy as np

from bench.peers import pymoo_algorithm, sphere, spheres
from bench.row import Row, Work

GENERATIONS = 60
JOBS = {"GA": ("soo.nonconvex.ga.GA", sphere, 1), "NSGA2": ("moo.nsga2.NSGA2", spheres, 2)}


def ours(name: str, pop_size: int, dim: int) -> Work:
    import evojax_lib as ex

    algorithm, (_, fn, objectives) = ex.ALGORITHMS[name](pop_size=pop_size), JOBS[name]

    def work() -> tuple[float, float]:
        state = algorithm.init(0, ex.Real(-5, 5, shape=dim), objectives=objectives)
        for _ in range(GENERATIONS):
            xs, state = algorithm.ask(state)
            state = algorithm.tell(state, f := fn(np.asarray(xs)))
        return GENERATIONS, np.median(f)

    return work


def pymoo(name: str, pop_size: int, dim: int) -> Work:
    from pymoo.core.problem import Problem

    path, fn, objectives = JOBS[name]

    def work() -> tuple[float, float]:
        algorithm = pymoo_algorithm(path, pop_size, objectives)
        algorithm.setup(Problem(dim, objectives, xl=-5, xu=5), seed=0)
        for _ in range(GENERATIONS):
            asked = algorithm.ask()
            f = fn(asked.get("X"))
            algorithm.tell(asked.set("F", f.reshape(len(f), -1)))
        return GENERATIONS, np.median(f)

    return work


ROWS = [
    Row(
        f"by-hand/{name.lower()}-{pop_size}x{dim}",
        f"{name} on spheres, {GENERATIONS} generations; unit: one; quality: the last median value",
        {own.__name__: partial(own, name, pop_size, dim) for own in (ours, pymoo)},
        1,
    )
    for name in JOBS
    for pop_size, dim in ((24, 7), (360, 130))
]
