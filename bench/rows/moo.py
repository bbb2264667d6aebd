"""Several objectives: the non-dominated sort, and generations of the algorithms that pymoo has."""

import importlib
from functools import partial
from typing import Any

import numpy as np

from bench.row import Row, Work

IN_PYMOO = {
    "NSGA2": "nsga2",
    "NSGA3": "nsga3",
    "SPEA2": "spea2",
    "MOEAD": "moead",
    "RVEA": "rvea",
    "SMSEMOA": "sms",
}
_VARIABLES = {"zdt4": 10, "zdt6": 10, "dtlz1": 7, "dtlz7": 22}


def sizes(problem: str) -> tuple[int, int]:
    """The usual number of variables, and the number of objectives."""
    two = problem.startswith("zdt")
    return _VARIABLES.get(problem, 30 if two else 12), 2 if two else 3


def our_problem(problem: str) -> Any:
    import evojax_lib as ex

    if problem.startswith("zdt"):
        return ex.problems.zdt(int(problem[-1]))
    return ex.problems.dtlz(int(problem[-1]), objectives=3, dim=sizes(problem)[0])


def pymoo_front(
    name: str, problem: str, directions: np.ndarray, evals: int, seed: int, **settings: Any
) -> Any:
    """One run of pymoo, with a population as large as `directions`."""
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem

    cls = getattr(importlib.import_module(f"pymoo.algorithms.moo.{IN_PYMOO[name]}"), name)
    guided = name in ("NSGA3", "MOEAD", "RVEA")
    algorithm = cls(directions if guided else len(directions), **settings)
    variables, objectives = sizes(problem)
    options = {"n_obj": objectives} if objectives > 2 else {}
    task = get_problem(problem, n_var=variables, **options)
    return minimize(task, algorithm, ("n_gen", evals // len(directions)), seed=seed).F


def _volume(fs: Any) -> float:
    import moocore

    return moocore.hypervolume(fs, ref=[11.0] * fs.shape[1]) / 11 ** fs.shape[1]


def ours(name: str, problem: str, pop_size: int, generations: int) -> Work:
    import evojax_lib as ex

    task, algorithm = our_problem(problem), ex.ALGORITHMS[name](pop_size=pop_size)

    def work() -> tuple[float, float]:
        result = ex.solve(task, algorithm, max_evals=pop_size * generations)
        return result.generations, _volume(result.front()[1])

    return work


def pymoo(name: str, problem: str, pop_size: int, generations: int) -> Work:
    from evojax_lib.pareto import reference_directions

    directions = reference_directions(pop_size, sizes(problem)[1])
    # The search for duplicates takes most of pymoo's time in a large population. MOEAD has none.
    settings = {} if name == "MOEAD" else {"eliminate_duplicates": False}
    run = partial(pymoo_front, name, problem, directions, pop_size * generations, 0, **settings)
    return lambda: (generations, _volume(run()))


def pygmo(name: str, problem: str, pop_size: int, generations: int) -> Work:
    import pygmo as pg

    number, (variables, objectives) = int(problem[-1]), sizes(problem)
    task = pg.zdt(number, variables) if objectives == 2 else pg.dtlz(number, variables, objectives)

    def work() -> tuple[float, float]:
        algorithm = pg.algorithm(pg.nsga2(generations - 1, m=1 / variables, seed=0))
        return generations, _volume(algorithm.evolve(pg.population(task, pop_size, seed=0)).get_f())

    return work


def sorting(library: str, objectives: int) -> Work:
    ranks = importlib.import_module(library)
    ranks = ranks.pareto_rank if library == "moocore" else ranks.pareto.ranks
    fs = np.random.default_rng(0).random((20_480, objectives), np.float32)
    return lambda: (5, max(np.asarray(ranks(fs)).max() + 1 for _ in range(5)))


def _row(name: str, problem: str, size: int, generations: int, floor: float, *peers: Any) -> Row:
    job = name, problem, size, generations
    return Row(
        f"moo/{name.lower()}-{problem}-n{size}",
        f"{name}, {generations} generations; unit: a generation; "
        "quality: the share of the box from 0 to 11 that the front dominates",
        {entrant.__name__: partial(entrant, *job) for entrant in (ours, *peers)},
        floor,
    )


ROWS = [
    Row(
        f"moo/sort-m{objectives}",
        f"Ranks of 20,480 uniform points, {objectives} objectives; unit: a sort; quality: fronts",
        {
            "ours": partial(sorting, "evojax_lib", objectives),
            "moocore": partial(sorting, "moocore", objectives),
        },
        floor,
    )
    for objectives, floor in ((2, 1), (3, 1), (5, 2), (10, 2))
]
for _problem in ("zdt1", "dtlz2"):
    ROWS += [
        _row("NSGA2", _problem, 100, 250, 3, pygmo),
        _row("NSGA2", _problem, 1000, 60, 15, pygmo),
        _row("NSGA2", _problem, 10_000, 8, 15, pymoo),
    ]
    for _name in list(IN_PYMOO)[1:]:
        ROWS += [
            _row(_name, _problem, 100, 100, 10, pymoo),
            _row(_name, _problem, 1000, 15, 10, pymoo),
        ]
ROWS.append(_row("NSGA2", "dtlz2", 100_000, 3, 1))
