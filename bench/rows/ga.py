"""Genetic algorithms: on bits against pymoo, and on reals against evosax."""

from functools import partial
from typing import Any

import numpy as np

from bench.evosax_loop import compiled_runs
from bench.row import Row, Work

SIGMA = 0.01


def sphere(x: Any) -> Any:
    return (x * x).sum(-1)


def _solver(problem: Any, algorithm: Any, generations: int, runs: int = 1) -> Work:
    import evojax_lib as ex

    def work() -> tuple[float, float]:
        results = [
            ex.solve(problem, algorithm, key=i, max_generations=generations) for i in range(runs)
        ]
        return sum(int(r.generations) for r in results), np.median([r.f for r in results])

    return work


def our_bits(pop_size: int, bits: int, generations: int, runs: int) -> Work:
    """The defaults: binary tournaments, uniform crossover, bit flips, and the best survive."""
    import evojax_lib as ex

    return _solver(ex.problems.onemax(bits), ex.GA(pop_size=pop_size), generations, runs)


def pymoo_bits(pop_size: int, bits: int, generations: int, runs: int) -> Work:
    """The same operators, in its fastest form: a vectorised objective and no duplicate check."""
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.ux import UniformCrossover
    from pymoo.operators.mutation.bitflip import BitflipMutation
    from pymoo.operators.sampling.rnd import BinaryRandomSampling
    from pymoo.optimize import minimize

    class OneMax(Problem):
        def _evaluate(self, x: Any, out: Any, *args: Any, **kwargs: Any) -> None:
            out["F"] = -x.sum(1)

    def work() -> tuple[float, float]:
        algorithm = GA(
            pop_size,
            sampling=BinaryRandomSampling(),
            crossover=UniformCrossover(prob=0.9),
            mutation=BitflipMutation(),
            eliminate_duplicates=False,
        )
        problem = OneMax(n_var=bits, xl=0, xu=1, vtype=bool)
        results = [
            minimize(problem, algorithm, ("n_gen", generations), seed=i) for i in range(runs)
        ]
        return runs * generations, -np.median([result.F[0] for result in results])

    return work


def our_reals(pop_size: int, dim: int, generations: int) -> Work:
    """evosax's algorithm: parents from the better half, and full replacement."""
    import evojax_lib as ex

    op = ex.operators
    algorithm = ex.GA(
        crossover=op.Uniform(probability=1),
        mutation=op.Gaussian(sigma=SIGMA),
        selection=op.Truncation(0.5),
        survival=op.Generational(),
        pop_size=pop_size,
    )
    return _solver(ex.Problem(sphere, ex.Real(shape=dim)), algorithm, generations)


def evosax_reals(pop_size: int, dim: int, generations: int) -> Work:
    import optax
    from evosax.algorithms import SimpleGA

    first = np.random.default_rng(0).standard_normal((pop_size, dim), np.float32)
    strategy = SimpleGA(pop_size, first[0], optax.constant_schedule(SIGMA))
    params = strategy.default_params.replace(crossover_rate=0.5)
    start = partial(strategy.init, population=first, fitness=sphere(first), params=params)
    runs = compiled_runs(strategy, params, start, sphere, generations, 1)
    return lambda: (generations, float(runs()))


def _bits(pop_size: int, bits: int, generations: int) -> Row:
    sizes = pop_size, bits, generations, 5
    return Row(
        f"ga/bits-{pop_size}x{bits}",
        f"GA on OneMax, {generations} generations; unit: a generation; "
        "quality: most ones, the median of 5 runs",
        {"ours": partial(our_bits, *sizes), "pymoo": partial(pymoo_bits, *sizes)},
        100,
    )


def _reals(pop_size: int, dim: int, generations: int) -> Row:
    sizes = pop_size, dim, generations
    return Row(
        f"ga/reals-{pop_size}x{dim}",
        f"GA on a sphere, {generations} generations; unit: a generation; quality: best value",
        {"ours": partial(our_reals, *sizes), "evosax": partial(evosax_reals, *sizes)},
    )


ROWS = [
    _bits(1024, 1000, 50),
    _bits(300, 2500, 50),
    _reals(1024, 100, 300),
    _reals(500, 333, 300),
    Row(
        "ga/memory",
        "GA on OneMax, 1,000,000 strings of 1,000 bits; unit: a generation; quality: most ones",
        {"ours": partial(our_bits, 1_000_000, 1000, 3, 1)},
    ),
]
