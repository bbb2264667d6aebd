"""The travelling salesman."""

import math
from functools import partial

import numpy as np

from bench.row import Row, Work

SIDE = 10_000
POP_SIZE = 100


def cities(n: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, SIDE, (n, 2))


def matrix(n: int) -> np.ndarray:
    return np.floor(np.linalg.norm(cities(n)[:, None] - cities(n), axis=2) + 0.5)


def excess(n: int, length: float) -> float:
    """Percent above 0.7124 sqrt(n area), the limit of the shortest tour through many points."""
    return 100 * (length / (0.7124 * math.sqrt(n) * SIDE) - 1)


def ours_memetic(n: int) -> Work:
    import evojax_lib as ex

    problem = ex.problems.tsp(coordinates=cities(n), metric="EUC_2D")
    return lambda: (1, excess(n, float(ex.solve(problem).f)))


def lkh(n: int) -> Work:
    """LKH 3, a solver for this one problem, in a single trial run."""
    import elkai

    distances = matrix(n)

    def work() -> tuple[float, float]:
        tour = elkai.Coordinates2D(dict(enumerate(cities(n).tolist()))).solve_tsp(runs=1)
        return 1, excess(n, distances[tour[:-1], tour[1:]].sum())

    return work


def random_costs(n: int, symmetric: bool) -> np.ndarray:
    costs = np.random.default_rng(0).integers(1, 1000, (n, n))
    return np.triu(costs, 1) + np.tril(costs.T if symmetric else costs, -1)


def ours_on_costs(n: int, symmetric: bool) -> Work:
    import evojax_lib as ex

    costs = random_costs(n, symmetric)
    return lambda: (1, float(ex.solve(ex.problems.tsp(distances=costs)).f))


def lkh_on_costs(n: int, symmetric: bool) -> Work:
    import elkai

    costs = random_costs(n, symmetric)

    def work() -> tuple[float, float]:
        tour = elkai.DistanceMatrix(costs.tolist()).solve_tsp(runs=1)
        return 1, costs[tour[:-1], tour[1:]].sum()

    return work


def ours_plain(n: int, generations: int) -> Work:
    import evojax_lib as ex

    problem = ex.problems.tsp(distances=matrix(n), improve=False)
    algorithm = ex.GA(pop_size=POP_SIZE, mutation=ex.operators.Inversion(rate=1))

    def work() -> tuple[float, float]:
        result = ex.solve(problem, algorithm, max_generations=generations)
        return result.generations, excess(n, float(result.f))

    return work


def pymoo(n: int, generations: int) -> Work:
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.ox import OrderCrossover
    from pymoo.operators.mutation.inversion import InversionMutation
    from pymoo.operators.sampling.rnd import PermutationRandomSampling
    from pymoo.optimize import minimize

    distances = matrix(n)

    class Tours(Problem):
        def _evaluate(self, x: np.ndarray, out: dict, *args: object, **options: object) -> None:
            out["F"] = distances[x, np.roll(x, -1, 1)].sum(1)

    def work() -> tuple[float, float]:
        algorithm = GA(
            POP_SIZE,
            sampling=PermutationRandomSampling(),
            crossover=OrderCrossover(),
            mutation=InversionMutation(),
            eliminate_duplicates=False,
        )
        result = minimize(Tours(n, vtype=int), algorithm, ("n_gen", generations), seed=0)
        return generations, excess(n, result.F[0])

    return work


_EXCESS = "quality: percent above 0.7124 sqrt(n area)"
ROWS = [
    Row(
        "tsp/plain-200",
        "GA of 100 tours of 200 cities, order crossover and inversion, 100 generations; "
        f"unit: a generation; {_EXCESS}",
        {"ours": partial(ours_plain, 200, 100), "pymoo": partial(pymoo, 200, 100)},
    ),
    Row(
        "tsp/defaults-500",
        f"500 cities with the default settings; unit: the run; {_EXCESS}",
        {"ours": partial(ours_memetic, 500), "lkh": partial(lkh, 500)},
    ),
    *(
        Row(
            f"tsp/{kind}-500",
            f"500 cities with random {kind} costs from 1 to 999; unit: the run; quality: length",
            {
                "ours": partial(ours_on_costs, 500, symmetric),
                "lkh": partial(lkh_on_costs, 500, symmetric),
            },
        )
        for kind, symmetric in (("symmetric", True), ("asymmetric", False))
    ),
]
