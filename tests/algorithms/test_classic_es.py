"""The classic evolution strategies: known rates of convergence, and what each variant changes."""

import itertools

import jax
import numpy as np
import optax
import pytest
from scipy import stats

import evojax_lib as ex
from evojax_lib.algorithms.es.classic import base

pytestmark = pytest.mark.usefixtures("quick_compile")


def sphere(x):
    return (x * x).sum(-1)


def progress(algorithm, size):
    """How fast the logarithm of the distance falls on a sphere, a generation, times `size`."""
    problem = ex.Problem(sphere, ex.Real(shape=size))
    runs = [ex.solve(problem, algorithm, x0=1.0, target=end, history=0) for end in (1e-2, 1e-26)]
    assert runs[1].stop == "target"
    return size * np.log(1e12) / (runs[1].generations - runs[0].generations)


def test_one_plus_one_nears_rechenbergs_best_rate():
    assert 0.8 * 0.202 < progress(ex.OnePlusOne(), 50) < 1.1 * 0.202


def order_statistic_mean(mu, pop_size):
    """The progress coefficient: the mean of the `mu` largest of `pop_size` normal draws."""
    return np.sort(np.random.default_rng(0).normal(size=(20_000, pop_size)))[:, -mu:].mean()


@pytest.mark.parametrize(
    ("settings", "share"),
    [
        ({"parents": 1, "pop_size": 10, "recombination": "none"}, 0.6),
        ({"parents": 3, "pop_size": 10}, 0.7),
        ({"parents": 3, "pop_size": 10, "adaptation": "one-fifth"}, 0.6),
        ({"parents": 1, "pop_size": 10, "adaptation": "one-fifth", "recombination": "none"}, 0.7),
    ],
)
def test_adaptation_nears_the_best_rate_of_the_theory(settings, share):
    mu = settings["parents"]
    best = mu * order_statistic_mean(mu, 10) ** 2 / 2
    assert share * best < progress(ex.ES(**settings), 50) < 1.1 * best


@pytest.mark.parametrize(
    ("recombination", "plus"), [("none", True), ("discrete", False), ("intermediate", False)]
)
def test_children_come_from_the_chosen_parents_with_a_scheduled_step(recombination, plus):
    schedule = optax.piecewise_constant_schedule(1.0, {1: 0.0})
    algorithm = ex.ES(2, 3, plus, recombination, schedule, pop_size=20)
    xs, state = algorithm.ask(algorithm.init(0, ex.Real(shape=30), x0=0.0))
    assert not np.any(xs[0]) and np.std(xs[1:]) == pytest.approx(2, rel=0.1)
    parents = np.asarray(xs)[-3:]
    children, state = algorithm.ask(algorithm.tell(state, -np.arange(20)))
    inherited = np.asarray(children)[:, None] == parents
    if recombination == "intermediate":
        np.testing.assert_allclose(children, np.tile(parents.mean(0), (20, 1)), atol=1e-6)
    else:
        assert inherited.any(1).all()
        assert (inherited.any(2).sum(1) == (1 if recombination == "none" else 3)).all()
    state = algorithm.tell(state, np.arange(20))
    kept = np.asarray(state.search.individuals.points)
    np.testing.assert_array_equal(kept, parents[::-1] if plus else children[:3])


def test_rotation_is_the_product_of_one_turn_for_each_pair_of_axes():
    angles = np.random.default_rng(0).uniform(-3, 3, 10)
    pairs = sorted(itertools.combinations(range(5), 2), key=lambda pair: sum(pair) % 5)
    expected = np.eye(5)
    for i, j in pairs:
        angle, turn = angles[j * (j - 1) // 2 + i], np.eye(5)
        turn[np.ix_([i, j], [i, j])] = [
            [np.cos(angle), -np.sin(angle)],
            [np.sin(angle), np.cos(angle)],
        ]
        expected = turn @ expected
    turned = jax.jit(base.rotated)(np.eye(5), np.tile(angles, (5, 1)))
    np.testing.assert_allclose(turned.T, expected, atol=1e-5)


def test_more_step_sizes_and_angles_solve_what_fewer_cannot():
    def evals(adaptation, axes):
        problem = ex.Problem(
            lambda x, axes: sphere(np.logspace(0, 2, 3) * (axes @ x)),
            ex.Real(shape=3),
            args=(axes,),
        )
        options = {"x0": 1.0, "target": 1e-8, "max_evals": 100_000, "history": 0}
        runs = [ex.solve(problem, ex.ES(adaptation=adaptation), key=i, **options) for i in range(5)]
        return np.median([run.evals if run.stop == "target" else 100_000 for run in runs])

    straight, turned = np.eye(3), stats.ortho_group.rvs(3, random_state=0)
    assert evals("coordinate", straight) < evals("isotropic", straight) / 3
    assert evals("correlated", turned) < evals("coordinate", turned) / 1.5


def test_an_integer_keeps_a_step_that_can_change_it():
    result = ex.minimize(sphere, ex.Integer(-50, 50, 10), ex.OnePlusOne(sigma=1e-6), target=0)
    assert result.stop == "target"


@pytest.mark.parametrize(("noise", "law"), [("gaussian", stats.norm), ("cauchy", stats.cauchy)])
def test_ep_gives_each_parent_one_child_and_keeps_half_of_all(noise, law):
    algorithm = ex.EP(noise=noise, pop_size=200)
    xs, state = algorithm.ask(algorithm.init(0, ex.Real(shape=10)))
    state = algorithm.tell(state, np.arange(200) * 2)
    np.testing.assert_array_equal(state.search.individuals.points, xs)
    children, state = algorithm.ask(state)
    draws = (np.asarray(children) - np.asarray(xs)) / np.asarray(state.asked.draw.steps)
    assert stats.kstest(draws.ravel(), law.cdf).pvalue > 1e-3
    state = algorithm.tell(state, np.arange(200) * 2 + 1)
    ranked = np.stack([xs, children], 1).reshape(400, 10)
    kept = (ranked[:, None] == np.asarray(state.search.individuals.points)).all(2).any(1)
    assert kept.sum() == 200 and kept[:20].all() and not kept[-20:].any()
    assert 5 < kept[200:].sum() < 50


@pytest.mark.parametrize(
    ("algorithm", "message"),
    [
        (ex.ES(parents=10, pop_size=10), "parents=10 must be fewer than the 10 children"),
        (ex.ES(adaptation="1/5"), "adaptation must be one of .* or an optax schedule, not '1/5'"),
        (ex.ES(recombination=None), "recombination must be one of 'none'"),
        (ex.EP(noise="levy"), "noise must be one of 'gaussian', 'cauchy', not 'levy'"),
        (ex.EP(opponents=0), "opponents must be at least 1"),
    ],
)
def test_wrong_settings_are_named(algorithm, message):
    with pytest.raises(ValueError, match=message):
        algorithm.init(0, ex.Real(0, 1))
