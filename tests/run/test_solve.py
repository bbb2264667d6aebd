import functools
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import evojax_lib as ex
from evojax_lib.core import counts

BOX = ex.Real(-5, 5, shape=3)


def sphere(x):
    return ((x - 1) ** 2).sum()


def test_minimize_picks_an_algorithm_and_reports_readably():
    r = ex.minimize(sphere, BOX, target=1e-6)
    assert r.stop == "target" and r.f <= 1e-6 and r.feasible and r.failed == 0
    assert abs(r.f - sphere(r.x)) < 1e-9
    assert f"evals: {r.evals}" in repr(r) and "stop: target" in repr(r)
    xs, fs = r.front()
    assert xs.shape == (1, 3) and fs[0, 0] == r.f


def test_maximising_is_minimising_the_negative():
    low = ex.minimize(sphere, BOX, ex.CMAES(), key=4, target=1e-3)
    high = ex.maximize(lambda x: -sphere(x), BOX, ex.CMAES(), key=4, target=-1e-3)
    np.testing.assert_array_equal(high.x, low.x)
    assert high.f == -low.f and high.evals == low.evals
    np.testing.assert_array_equal(high.history.best, -low.history.best)


def test_a_changed_closure_is_seen_and_an_equal_trace_compiles_nothing(compilations):
    centre = [np.ones(3, np.float32)]

    def fn(x):
        return ((x - centre[0]) ** 2).sum()

    ex.minimize(fn, BOX, ex.CMAES(), target=1e-6)
    compilations.clear()
    centre[0] = np.full(3, -2, np.float32)
    r = ex.minimize(fn, BOX, ex.CMAES(sigma=1), key=1, max_evals=9999, target=1e-6)
    assert not compilations
    np.testing.assert_allclose(r.x, -2, atol=0.01)
    centre[0] = 3
    np.testing.assert_allclose(ex.minimize(fn, BOX, ex.CMAES()).x, 3, atol=0.01)


def test_array_arguments_are_traced_and_others_static(compilations):
    def fn(x, centre, kind):
        return ((x - centre) ** 2).sum() if kind == "square" else jnp.nan

    ex.minimize(fn, BOX, ex.CMAES(), args=(np.zeros(3), "square"))
    compilations.clear()
    r = ex.minimize(fn, BOX, ex.CMAES(), args=(np.full(3, 2.0), "square"))
    assert not compilations
    np.testing.assert_allclose(r.x, 2, atol=0.01)


def test_constraints_lead_to_the_edge_of_the_feasible_set():
    r = ex.minimize(sphere, BOX, ex.CMAES(), constraints=lambda x: jnp.stack([x.sum(), -x[0] - 9]))
    assert r.feasible and r.x.sum() <= 1e-6 and r.f == pytest.approx(3, abs=0.01)


def test_a_noisy_result_is_not_the_luckiest_draw():
    problem = ex.Problem(lambda x, key: sphere(x) + jax.random.normal(key), BOX, noisy=True)
    r = ex.solve(problem, ex.CMAES(pop_size=32), max_evals=4000)
    assert r.state.best_f < -2.5
    assert sphere(r.x) < 0.5 and abs(r.f - sphere(r.x)) < 0.6 and r.evals <= 4000


def test_a_batched_function_gets_the_population():
    problem = ex.Problem(lambda xs: ((xs - 1) ** 2).sum(1, keepdims=True), BOX, batched=True)
    assert ex.solve(problem, ex.CMAES(), target=1e-6).stop == "target"
    assert problem(np.zeros(3)) == 3


def test_local_search_replaces_candidates_and_is_paid_for():
    def improve(x, key):
        return x - 0.45 * jax.grad(sphere)(x), 4

    r = ex.solve(ex.Problem(sphere, BOX, improve=improve), ex.RandomSearch(), max_evals=1000)
    assert r.evals == 3 * 64 * 5 and r.stop == "max_evals"
    assert r.f < 0.02 * ex.minimize(sphere, BOX, ex.RandomSearch(), max_generations=3).f


def test_pytrees_of_spaces_keep_structure_dtypes_and_bounds():
    space = {
        "rate": ex.Real(1e-5, 1e-1, log=True),
        "net": ex.Like({"w": np.ones((2, 2), np.float16), "b": np.zeros(2, np.float32)}),
        "positive": ex.Real(low=0),
    }

    def fn(x):
        net = sum(((leaf.astype(float) - 0.5) ** 2).sum() for leaf in x["net"].values())
        return (jnp.log10(x["rate"]) + 4) ** 2 + net + x["positive"]

    r = ex.minimize(fn, space, ex.CMAES())
    assert r.x["net"]["w"].dtype == np.float16 and r.x["net"]["w"].shape == (2, 2)
    assert r.x["rate"] == pytest.approx(1e-4, rel=0.01) and 0 <= r.x["positive"] < 1e-4


def test_restarts_work_under_jit_and_vmap():
    problem = ex.problems.rastrigin(2)

    def run(key, sigma):
        r = ex.solve(problem, ex.IPOPCMAES(sigma), key=key, max_evals=20_000, target=1e-3)
        return r.f, r.stop == "target", r.state.search.restarts

    keys = jax.random.split(jax.random.key(0), 4)
    f, solved, restarts = jax.jit(jax.vmap(run))(keys, np.linspace(0.1, 0.2, 4))
    assert solved.all() and (f <= 1e-3).all() and restarts.max() > 0


@pytest.mark.parametrize("generations", [1, 7, 8, 100, 1000])
def test_history_is_thinned_evenly_from_first_to_last(generations):
    def history(slots):
        options = {"max_generations": generations, "history": slots}
        return ex.minimize(sphere, BOX, ex.RandomSearch(), **options).history

    thin, whole = history(8), history(1002)
    assert whole.generations.tolist() == list(range(1, generations + 1))
    assert min(4, generations) <= len(thin.best) <= 8
    assert thin.generations[[0, -1]].tolist() == [1, generations]
    assert len(set(np.diff(thin.generations[:-1]))) <= 1
    np.testing.assert_array_equal(thin.best, whole.best[thin.generations - 1])
    np.testing.assert_array_equal(thin.evals, 64 * thin.generations)


def test_budgets_and_counters_pass_2_to_the_31():
    r = ex.minimize(sphere, BOX, ex.CMAES(), max_evals=2**32 + 10, max_generations=5)
    assert r.stop == "max_generations"
    count = counts.add(counts.from_number("n", 2**32 - 3), 10)
    assert counts.to_number(count) == 2**32 + 7
    assert counts.room(count, counts.from_number("n", 2**32 + 10)) == 3


def test_a_progress_bar_shows_only_when_wanted(capsys):
    ex.minimize(sphere, BOX, ex.CMAES())
    assert not capsys.readouterr().err
    ex.minimize(sphere, BOX, ex.CMAES(), progress=True)
    assert "100%" in capsys.readouterr().err


def test_importing_changes_no_setting_and_loads_no_plotting():
    code = (
        "import sys, jax; before = dict(jax.config.values); import evojax_lib;"
        "assert all(jax.config.values[k] == v for k, v in before.items());"
        "assert not {'matplotlib', 'sklearn', 'scipy.stats'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("run", [ex.solve, functools.partial(ex.sweep, seeds=3)])
def test_a_first_call_compiles_each_of_its_three_programs_once(run, compilations):
    problem = ex.Problem(lambda x: abs(x - 0.123).sum(), ex.Real(0, 1, shape=13))
    result = run(problem, ex.PSO(), max_generations=2)
    assert len([own for own in compilations if "probe" not in own["fun_name"]]) == 3
    assert result.shape or "inertia=0.7298, " in repr(result.algorithm)
