"""Differential evolution, swarms, classic strategies and local searches, on Rosenbrock in [-5, 10].

pygmo evaluates its own C++ Rosenbrock. evosax has no bounds.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench.evosax_loop import compiled_runs
from bench.row import Row, Work
from bench.rows.cmaes import rosenbrock

LOW, HIGH = -5.0, 10.0
F, CR = 0.5, 0.9
INERTIA, PULL = 0.7298, 2.05 * 0.7298


def ours(name: str, size: int, dim: int, generations: int, x0: Any = None, **settings: Any) -> Work:
    """The unit is a generation."""
    import evojax_lib as ex

    problem = ex.Problem(rosenbrock, ex.Real(LOW, HIGH, shape=dim))
    algorithm = ex.ALGORITHMS[name](pop_size=size, **settings)

    def work() -> tuple[float, float]:
        result = ex.solve(problem, algorithm, x0=x0, max_evals=size * generations)
        return result.generations, float(result.f)

    return work


def pygmo(make: Callable[[Any], Any], size: int, dim: int, x0: Any = None) -> Work:
    import pygmo

    first = pygmo.population(pygmo.rosenbrock(dim), size, seed=1)
    if x0 is not None:
        first.set_x(0, np.full(dim, x0))

    def work() -> tuple[float, float]:
        last = pygmo.algorithm(make(pygmo)).evolve(first)
        return (last.problem.get_fevals() - size) / size, last.champion_f[0]

    return work


def evosax(name: str, size: int, dim: int, generations: int, std: Any = None, **given: Any) -> Work:
    import optax
    from evosax import algorithms

    mean = np.zeros(dim, np.float32)
    schedule = {} if std is None else {"std_schedule": optax.constant_schedule(std)}
    strategy = getattr(algorithms, name)(population_size=size, solution=mean, **schedule)
    params = strategy.default_params.replace(**given)
    first = {"mean": mean}
    if name in ("DifferentialEvolution", "PSO"):
        xs = np.random.default_rng(0).uniform(LOW, HIGH, (size, dim)).astype(np.float32)
        first = {"population": xs, "fitness": rosenbrock(xs)}
    start = partial(strategy.init, params=params, **first)
    runs = compiled_runs(strategy, params, start, rosenbrock, generations, 1)
    return lambda: (generations, runs())


def scipy_de(size: int, dim: int, generations: int) -> Work:
    from scipy import optimize

    xs = np.random.default_rng(0).uniform(LOW, HIGH, (size, dim))
    options = {"strategy": "rand1bin", "mutation": F, "recombination": CR, "init": xs, "rng": 0}
    options |= {"vectorized": True, "updating": "deferred", "polish": False, "tol": 0}

    def work() -> tuple[float, float]:
        result = optimize.differential_evolution(
            optimize.rosen, [(LOW, HIGH)] * dim, maxiter=generations, **options
        )
        return result.nit, result.fun

    return work


def scipy_simplex(dim: int, evals: int) -> Work:
    from scipy import optimize

    simplex = np.vstack([np.zeros(dim), 0.1 * (HIGH - LOW) * np.eye(dim)])
    options = {"initial_simplex": simplex, "adaptive": True, "xatol": 0, "fatol": 0}

    def work() -> tuple[float, float]:
        result = optimize.minimize(
            rosenbrock, simplex[0], method="Nelder-Mead", options={**options, "maxfev": evals}
        )
        return result.nfev, result.fun

    return work


def _de(size: int, dim: int, generations: int, floor: float) -> Row:
    def de(pygmo: Any) -> Any:
        return pygmo.de(generations, F, CR, variant=7, ftol=0, xtol=0, seed=1)

    weights = {f"differential_weight{end}": F for end in ("", "_min", "_max")}
    job = size, dim, generations
    return Row(
        f"de/{size}x{dim}",
        f"DE rand/1/bin, {generations} generations; unit: a generation; quality: best",
        {
            "ours": partial(ours, "DE", *job, f=F, cr=CR),
            "pygmo": partial(pygmo, de, size, dim),
            "evosax": partial(evosax, "DifferentialEvolution", *job, elitism=False, **weights),
            "scipy": partial(scipy_de, *job),
        },
        floor,
    )


def _pso(size: int, dim: int, generations: int, floor: float) -> Row:
    def pso(pygmo: Any) -> Any:
        return pygmo.pso(generations, INERTIA, variant=5, neighb_type=1, seed=1)

    weights = {"inertia_coeff": INERTIA, "cognitive_coeff": PULL, "social_coeff": PULL}
    return Row(
        f"pso/{size}x{dim}",
        f"PSO, global best, {generations} generations; unit: a generation; quality: best",
        {
            "ours": partial(ours, "PSO", size, dim, generations),
            "pygmo": partial(pygmo, pso, size, dim),
            "evosax": partial(evosax, "PSO", size, dim, generations, **weights),
        },
        floor,
    )


# From 10 to 0.01, like pygmo's below.
_SCHEDULE = {"temperature": 10.0, "cooling": 0.001 ** (1 / 50_000)}


def _corana(pygmo: Any) -> Any:
    return pygmo.simulated_annealing(10.0, 0.01, n_T_adj=20, n_range_adj=5, bin_size=5, seed=1)


def _nlopt_simplex(pygmo: Any) -> Any:
    solver = pygmo.nlopt("neldermead")
    solver.maxeval, solver.xtol_rel = 10_000, 0
    return solver


ROWS = [
    _de(1024, 100, 300, 5),
    _de(100, 30, 1000, 2),
    _pso(1024, 100, 300, 5),
    _pso(40, 30, 1000, 2),
    Row(
        "es/256x100",
        "A (64/64, 256) ES, and evosax's SimpleES; unit: a generation; quality: best of 500",
        {
            "ours": partial(ours, "ES", 256, 100, 500, x0=0.0, sigma=0.02),
            "evosax": partial(evosax, "SimpleES", 256, 100, 500, std_init=0.3),
        },
    ),
    Row(
        "one-plus-one/d100",
        "A (1 + 1) ES, and evosax's HillClimbing; unit: an evaluation; quality: best of 50,000",
        {
            "ours": partial(ours, "OnePlusOne", 1, 100, 50_000, x0=0.0, sigma=0.001),
            "evosax": partial(evosax, "HillClimbing", 1, 100, 50_000, std=0.015),
        },
    ),
    Row(
        "annealing/d100",
        "One chain, each with its own moves; unit: an evaluation; quality: best of 50,000",
        {
            "ours": partial(ours, "SimulatedAnnealing", 1, 100, 50_000, x0=0.0, **_SCHEDULE),
            "pygmo": partial(pygmo, _corana, 1, 100, x0=0.0),
            "evosax": partial(evosax, "SimulatedAnnealing", 1, 100, 50_000, std=0.015),
        },
    ),
    Row(
        "simplex/d30",
        "Nelder-Mead; pygmo's is NLopt's; unit: an evaluation; quality: best of 10,000",
        {
            "ours": partial(ours, "NelderMead", 1, 30, 10_000, x0=0.0, sigma=0.1),
            "pygmo": partial(pygmo, _nlopt_simplex, 1, 30, x0=0.0),
            "scipy": partial(scipy_simplex, 30, 10_000),
        },
    ),
]
