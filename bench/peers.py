"""What each algorithm is set beside in `bench.interfaces`: its peers, or else a sibling.

A peer is made from the function, the variables, the population and the generations. It gives a
function that returns how many generations it ran. Peers keep their default settings.
"""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench.evosax_loop import compiled_runs

# Peers written in Python need few generations to be timed.
_SLOW_GENERATIONS = 8


def sphere(x: Any) -> Any:
    return ((x - 0.3) ** 2).sum(-1)


def spheres(x: Any) -> Any:
    return sphere(x[..., None, :] - np.array([[0], [0.5]], np.float32))


def evosax(name: str, fn: Any, dim: int, rows: int, generations: int) -> Callable[[], float]:
    """A compiled loop, without bounds or stopping rules."""
    import jax
    from evosax import algorithms

    xs = np.random.default_rng(0).uniform(-5, 5, (rows, dim)).astype(np.float32)
    sampler = partial(jax.random.uniform, shape=(dim,), minval=-5, maxval=5)
    settings = {"sampling_fn": sampler} if name == "RandomSearch" else {}
    strategy = algorithms.algorithms[name](population_size=rows, solution=xs[0], **settings)
    first = {"mean": xs[0]}
    if name in algorithms.population_based_algorithms:
        first = {"population": xs, "fitness": fn(xs)}
    params = strategy.default_params
    start = partial(strategy.init, params=params, **first)
    runs = compiled_runs(strategy, params, start, fn, generations, 1)
    return lambda: (runs(), generations)[1]


def pygmo(name: str, fn: Any, dim: int, rows: int, generations: int) -> Callable[[], float]:
    """On its own compiled Rosenbrock or ZDT1, since a Python function would slow it."""
    import pygmo as pg

    task = pg.zdt(1, dim) if name in ("nsga2", "moead") else pg.rosenbrock(dim)
    first = pg.population(task, rows, seed=0)

    def run() -> float:
        made = pg.algorithm(getattr(pg, name)(generations, seed=0))
        return (made.evolve(first).problem.get_fevals() - rows) / rows

    return run


def single(name: str, fn: Any, dim: int, rows: int, generations: int) -> Callable[[], float]:
    """pygmo's searches of one point, so a generation is `rows` evaluations."""
    import pygmo as pg

    first = pg.population(pg.rosenbrock(dim), 1, seed=0)
    solver = pg.simulated_annealing(seed=0) if name == "annealing" else pg.nlopt(name)
    if name != "annealing":
        solver.maxeval = rows * generations
    return lambda: pg.algorithm(solver).evolve(first).problem.get_fevals() / rows


def pymoo_algorithm(path: str, rows: int, objectives: int) -> Any:
    from evojax_lib.pareto import reference_directions

    module, name = path.rsplit(".", 1)
    cls = getattr(importlib.import_module(f"pymoo.algorithms.{module}"), name)
    if name in ("NSGA3", "RVEA"):
        return cls(reference_directions(rows, objectives), eliminate_duplicates=False)
    # The search for duplicates would take most of its time.
    return cls(rows) if name in ("GDE3", "MOCMAES") else cls(rows, eliminate_duplicates=False)


def pymoo(path: str, fn: Any, dim: int, rows: int, generations: int) -> Callable[[], float]:
    """With a vectorised objective."""
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize

    class Task(Problem):
        def _evaluate(self, x: Any, out: Any, *args: Any, **kwargs: Any) -> None:
            out["F"] = fn(x)

    task, algorithm = Task(dim, 2, xl=-5, xu=5), pymoo_algorithm(path, rows, 2)
    limit = "n_gen", _SLOW_GENERATIONS
    return lambda: minimize(task, algorithm, limit, seed=0).algorithm.evaluator.n_eval / rows


PEERS: dict[str, dict[Any, str]] = {
    "AMaLGaM": {evosax: "iAMaLGaM_Full"},
    "ARS": {evosax: "ARS"},
    "CMAES": {evosax: "CMA_ES", pygmo: "cmaes"},
    "CRFMNES": {evosax: "CR_FM_NES"},
    "DE": {evosax: "DifferentialEvolution", pygmo: "de"},
    "ES": {evosax: "SimpleES"},
    "GA": {evosax: "SimpleGA", pygmo: "sga"},
    "GDE3": {pymoo: "moo.gde3.GDE3"},
    "LMMAES": {evosax: "LM_MA_ES"},
    "MOCMAES": {pymoo: "moo.mocmaes.MOCMAES"},
    "MOEAD": {pygmo: "moead"},
    "NSGA2": {pygmo: "nsga2"},
    "NSGA3": {pymoo: "moo.nsga3.NSGA3"},
    "NelderMead": {single: "neldermead"},
    "OnePlusOne": {evosax: "HillClimbing"},
    "OpenES": {evosax: "Open_ES"},
    "PGPE": {evosax: "PGPE"},
    "PSO": {evosax: "PSO", pygmo: "pso"},
    "RVEA": {pymoo: "moo.rvea.RVEA"},
    "RandomSearch": {evosax: "RandomSearch"},
    "SMSEMOA": {pymoo: "moo.sms.SMSEMOA"},
    "SNES": {evosax: "SNES"},
    "SPEA2": {pymoo: "moo.spea2.SPEA2"},
    "SepCMAES": {evosax: "Sep_CMA_ES"},
    "SimulatedAnnealing": {single: "annealing"},
    "XNES": {evosax: "xNES"},
}

_FAMILIES = {
    "CMAES": "BIPOPCMAES IPOPCMAES Islands Restart ScanCMAES",
    "DE": "JADE LSHADE SHADE",
    "ES": "CEM EP GaussianUMDA HistogramUMDA MixtureUMDA",
    "AMaLGaM": "EMNA",
    "GA": "CCGA GP UMDA",
    "UMDA": "BMDA BOA COMIT CompactGA EBNA JointEDA LFDA MIMIC PBIL QuantumGA",
    "NSGA2": "APAES DBPGA IBEA ISPAES MOGA MPAES NPGA NSGA PAES PESA PESA2 PPES REMOEA SPEA TDGA "
    "VEGA VOES WeightedSum",
}
SIBLINGS = {name: elder for elder, names in _FAMILIES.items() for name in names.split()}
"""Each comes after its own sibling."""
