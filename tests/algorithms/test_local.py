"""Annealing against the Boltzmann distribution and evosax, and the simplex against SciPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from evosax.algorithms import SimulatedAnnealing
from scipy import optimize, stats

import evojax_lib as ex
from evojax_kernels import order

pytestmark = pytest.mark.usefixtures("quick_compile")


def test_chains_at_one_temperature_reach_the_boltzmann_distribution():
    algorithm = ex.SimulatedAnnealing(temperature=2, cooling=1, pop_size=4000)
    result = ex.minimize(lambda x: x.sum(), ex.Binary(6), algorithm, max_generations=100)
    ones = np.asarray(result.state.search.fitness.values).astype(int)
    expected = stats.binom(6, 1 / (1 + np.exp(1 / 2))).pmf(range(7))
    assert stats.chisquare(np.bincount(ones), 4000 * expected).pvalue > 1e-3


def test_default_annealing_beats_a_quench_on_a_spin_glass():
    couplings = np.random.default_rng(0).normal(size=(40, 40))
    problem = ex.Problem(lambda x: (x - 0.5) @ couplings @ (x - 0.5), ex.Binary(40))

    def mean_energy(**settings):
        algorithm = ex.SimulatedAnnealing(pop_size=64, **settings)
        result = ex.solve(problem, algorithm, max_evals=64 * 4000, history=0)
        return result.state.search.fitness.values.mean()

    assert mean_energy() < 1.08 * mean_energy(temperature=0) < 0


def test_real_steps_cross_to_the_best_of_far_apart_basins():
    def schwefel(x):
        return -(x * jnp.sin(jnp.sqrt(abs(x)))).sum()

    space = ex.Real(-500, 500, shape=10)
    result = ex.minimize(schwefel, space, ex.SimulatedAnnealing(), max_evals=10_000)
    np.testing.assert_allclose(result.x, 420.9687, atol=2)


def test_anneals_as_far_as_evosax_with_the_same_settings():
    def sphere(x):
        return (x * x).sum()

    start = jnp.ones(5)
    peer = SimulatedAnnealing(1, start, std_schedule=lambda generation: 0.1)
    cooling = {"temperature_init": 0.1, "temperature_decay": 0.99, "temperature_limit": 0.0}
    params = peer.default_params.replace(boltzmann_constant=1.0, **cooling)

    def run(key):
        def step(state, keys):
            xs, state = peer.ask(keys[0], state, params)
            return peer.tell(keys[1], xs, sphere(xs)[None], state, params)[0], None

        keys = jax.random.split(key, (600, 2))
        return jax.lax.scan(step, peer.init(key, start, params), keys)[0].best_fitness

    theirs = jax.jit(jax.vmap(run))(jax.random.split(jax.random.key(0), 100))
    problem = ex.Problem(sphere, ex.Real(shape=5))
    algorithm = ex.SimulatedAnnealing(0.1, 0.99, ex.operators.Gaussian(sigma=0.1))
    ours = ex.sweep(problem, algorithm, seeds=100, x0=start, max_evals=600, history=0).f
    assert np.median(ours) < 1.2 * np.median(theirs)


def test_anneals_a_mixed_space_into_the_feasible_region():
    space = {"x": ex.Real(-5, 5), "n": ex.Integer(0, 20), "c": ex.Choice(4)}
    result = ex.minimize(
        lambda v: (v["x"] - 1) ** 2 + v["n"] + (v["c"] != 2),
        space,
        ex.SimulatedAnnealing(),
        constraints=lambda v: 17 - v["n"],
        max_generations=3000,
    )
    assert result.feasible and result.f == pytest.approx(17, abs=1e-3)


def bumpy(x):
    return (x * x).sum() + 3 * np.sin(5 * x).prod() + optimize.rosen(x) / 100


@pytest.mark.parametrize(("adaptive", "size"), [(False, 2), (True, 5)])
def test_the_simplex_asks_for_the_same_points_as_scipy(adaptive, size, x64):
    algorithm, shrinks = ex.NelderMead(sigma=1.5, adaptive=adaptive), 0
    for start in np.random.default_rng(0).uniform(-3, 3, (4, size)):
        theirs, simplex = [], np.vstack([start, start + 1.5 * np.eye(size)])
        options = {"initial_simplex": simplex, "adaptive": adaptive, "maxfev": 40 * size}
        optimize.minimize(
            lambda x, seen: seen.append(x.copy()) or bumpy(x),
            start,
            args=(theirs,),
            method="Nelder-Mead",
            options=options,
        )
        state, ours = algorithm.init(0, ex.Real(shape=size), x0=start), []
        for _ in theirs:
            xs, state = algorithm.ask(state)
            ours.append(np.asarray(xs)[0])
            state = algorithm.tell(state, [bumpy(ours[-1])])
            shrinks += np.asarray(state.search.move)[0] == 4
        # A shrink takes the vertices in another order.
        np.testing.assert_allclose(np.sort(ours, 0), np.sort(theirs, 0), atol=1e-9)
    assert shrinks > 0


def test_simplices_leave_a_start_that_fails_and_stop_when_they_collapse():
    def fn(x):
        return jnp.where(x[0] > 0, jnp.nan, 1 + ((x + 1) ** 2).sum())

    algorithm = ex.NelderMead(pop_size=3)
    result = ex.minimize(fn, ex.Real(-5, 5, shape=3), algorithm, x0=4.0, max_evals=100_000)
    assert result.stop == "precision" and 0 < result.failed < result.evals < 2000
    np.testing.assert_allclose(order.from_keys(result.state.search.scores), 1, atol=1e-6)
