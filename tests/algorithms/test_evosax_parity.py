"""With equal settings and evaluations, DE and PSO get as far as evosax's."""

import jax
import numpy as np
import pytest
from evosax import algorithms

import evojax_lib as ex
from bench.evosax_loop import compiled_runs
from bench.rows.de import INERTIA, PULL

pytestmark = pytest.mark.usefixtures("quick_compile")
DIM, SIZE, GENERATIONS, SEEDS = 8, 40, 80, 41
WEIGHTS = {f"differential_weight{end}": 0.5 for end in ("", "_min", "_max")}
PULLS = {"inertia_coeff": INERTIA, "cognitive_coeff": PULL, "social_coeff": PULL}


def sphere(x):
    return ((x - 1) ** 2).sum(-1)


@pytest.mark.parametrize(
    ("algorithm", "peer", "settings"),
    [
        (ex.DE(0.5, 0.9), "DifferentialEvolution", {"elitism": False, **WEIGHTS}),
        (ex.PSO(), "PSO", PULLS),
    ],
    ids=["DE", "PSO"],
)
def test_needs_no_more_evaluations_than_evosax(algorithm, peer, settings):
    strategy = getattr(algorithms, peer)(population_size=SIZE, solution=np.zeros(DIM, np.float32))
    params = strategy.default_params.replace(**settings)

    def start(key):
        xs = jax.random.uniform(key, (SIZE, DIM), minval=-5, maxval=5)
        return strategy.init(key, xs, sphere(xs), params)

    theirs = compiled_runs(strategy, params, start, sphere, GENERATIONS, SEEDS)()
    problem = ex.Problem(sphere, ex.Real(-5, 5, shape=DIM))
    budget = SIZE * (GENERATIONS + 1)
    ours = ex.sweep(problem, algorithm.replace(pop_size=SIZE), seeds=SEEDS, max_evals=budget).f
    # Both converge linearly, and a factor of 1.5 is less than three generations.
    assert np.median(ours) < 1.5 * np.median(theirs)
