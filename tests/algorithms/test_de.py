"""The differential evolutions: their formulas, parity with peers, and what each one learns."""

import itertools

import jax
import numpy as np
import pytest
from scipy import optimize, stats

import evojax_lib as ex
from evojax_lib.algorithms.de import adaptive, variation

pytestmark = pytest.mark.usefixtures("quick_compile")
KEY = np.array([1, 2], np.uint32)


def sphere(x):
    return (x * x).sum(-1)


def step(algorithm, state):
    xs, asked = algorithm.ask(state)
    xs = np.asarray(xs)
    return xs, asked, algorithm.tell(asked, sphere(xs))


def test_donors_differ_and_every_order_is_as_likely():
    keys = np.arange(6000, dtype=np.uint32).reshape(-1, 2)
    draws = np.stack(jax.jit(jax.vmap(lambda key: variation.others(key, 4, [4, 4, 6])))(keys), -1)
    for row in range(4):
        seen, counts = np.unique(draws[:, row], axis=0, return_counts=True)
        orders = itertools.permutations(set(range(6)) - {row}, 3)
        assert set(map(tuple, seen)) == {order for order in orders if max(order[:2]) < 4}
        assert stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("name", ["rand/1/bin", "rand/1/exp"])
def test_crossover_takes_the_expected_variables(name):
    rates = np.repeat([0, 0.7, 1], 4000)[:, None]
    strategy = variation.Strategy.parse(name)
    masks = jax.jit(lambda: variation.crossed(KEY, strategy, (12_000, 8), rates))()
    none, some, every = np.reshape(masks, (3, 4000, 8))
    assert (none.sum(1) == 1).all() and every.all()
    expected = 1 + 7 * 0.7 if strategy.crossover == "bin" else (1 - 0.7**8) / 0.3
    np.testing.assert_allclose(some.mean(0), expected / 8, atol=0.025)
    one_run = (some != np.roll(some, 1, 1)).sum(1) <= 2
    assert one_run.all() == (strategy.crossover == "exp")


@pytest.mark.parametrize("name", ["rand/2", "best/1", "current-to-best/2", "current-to-pbest/1"])
def test_each_trial_follows_its_strategy_with_its_own_factor(name):
    algorithm = ex.DE(f=0.5, dither=0.25, cr=1, strategy=f"{name}/bin", pop_size=6)
    xs, _, state = step(algorithm, algorithm.init(0, ex.Real(shape=8)))
    base, differences = name.split("/")
    ranking, factors = np.argsort(sphere(xs)), []
    for i, trial in enumerate(np.asarray(algorithm.ask(state)[0])):
        a, b, c, d, e = xs[np.transpose(list(itertools.permutations(set(range(6)) - {i})))]
        spread = b - c + (d - e if differences == "2" else 0)
        origin = {"rand": a, "best": xs[ranking[0]]}.get(base, xs[i])
        guides = xs[ranking[: 2 if "pbest" in base else 1], None]
        way = spread + (guides - xs[i] if "current" in base else 0)
        f = ((trial - origin) * way).sum(-1) / np.maximum(sphere(way), 1e-20)
        fits = (abs(origin + f[..., None] * way - trial).max(-1) < 1e-5) & (f >= 0.5) & (f <= 0.75)
        assert fits.any()
        factors.append(f[fits][0])
    assert np.ptp(factors) > 0.05


def test_needs_no_more_evaluations_than_scipy_or_pygmo():
    pygmo = pytest.importorskip("pygmo")
    problem, algorithm = ex.problems.ackley(5), ex.DE(0.5, 0.9, pop_size=40)
    problem = problem.replace(space=ex.Real(-15, 30, shape=5))
    ours = [ex.solve(problem, algorithm, key=seed, target=1e-3).evals for seed in range(15)]
    ackley = pygmo.problem(pygmo.ackley(5))
    by_scipy, by_pygmo = [], []
    for seed in range(7):
        result = optimize.differential_evolution(
            lambda x: ackley.fitness(x)[0],
            [(-15, 30)] * 5,
            strategy="rand1bin",
            mutation=0.5,
            recombination=0.9,
            popsize=8,
            updating="deferred",
            polish=False,
            tol=0,
            rng=seed,
            callback=lambda intermediate_result: intermediate_result.fun <= 1e-3,
        )
        by_scipy.append(result.nfev)
        population = pygmo.population(ackley, 40, seed=seed)
        peer = pygmo.algorithm(pygmo.de(1, 0.5, 0.9, variant=7, ftol=0, xtol=0, seed=seed))
        while population.champion_f[0] > 1e-3:
            population = peer.evolve(population)
        by_pygmo.append(population.problem.get_fevals())
    assert np.median(ours) < 1.07 * min(np.median(by_scipy), np.median(by_pygmo))


def test_stops_once_the_population_has_collapsed():
    result = ex.minimize(lambda x: 1 + sphere(x), ex.Real(-5, 5, 3), ex.DE(), max_evals=10**6)
    assert result.stop == "precision" and result.f == 1 and result.evals < 10_000


def test_factors_are_cauchy_given_that_they_are_positive():
    memory = adaptive.Controls(np.array([0.2], np.float32), np.array([0.5], np.float32))
    f, cr = map(np.asarray, jax.jit(adaptive._controls, static_argnums=2)(KEY, memory, 20_000))
    cauchy = stats.cauchy(0.2, 0.1)
    for edge in (0.05, 0.2, 0.4, 0.999):
        assert (f > edge).mean() == pytest.approx(cauchy.sf(edge) / cauchy.sf(0), abs=0.01)
    assert f.min() > 0 and f.max() == 1
    assert stats.kstest(cr, stats.norm(0.5, 0.1).cdf).pvalue > 1e-3


@pytest.mark.parametrize("name", ["JADE", "SHADE", "LSHADE"])
def test_one_generation_updates_the_memory_and_the_archive_as_in_the_paper(name):
    algorithm = ex.ALGORITHMS[name](pop_size=20)
    state = step(algorithm, algorithm.init(0, ex.Real(-5, 5, shape=4)))[2]
    parents = np.asarray(state.search.members.vectors)
    trials, asked, state = step(algorithm, state)
    gains = sphere(parents) - sphere(trials)
    won = gains > 0
    f, cr = (np.asarray(values)[won] for values in asked.asked.draw)
    if name == "JADE":
        expected = 0.45 + 0.1 * (f @ f) / f.sum(), 0.45 + 0.1 * cr.mean()
    else:
        weights = gains[won] * (cr if name == "LSHADE" else 1)
        expected = np.average(f, weights=gains[won] * f), np.average(cr, weights=weights)
    memory = np.asarray(state.search.memory)
    np.testing.assert_allclose(memory[:, 0], expected, rtol=1e-4)
    assert (memory[:, 1:] == 0.5).all()
    assert state.search.archived == won.sum() > 0
    np.testing.assert_array_equal(np.asarray(state.search.archive)[: won.sum()], parents[won])


def test_jade_learns_a_low_rate_where_variables_are_independent_and_a_high_one_where_not():
    def fn(x, axes, ripple):
        return (np.logspace(0, 3, 10) * (axes @ x) ** 2).sum() * (1 - ripple) + ripple * rastrigin(
            x
        )

    rastrigin = ex.problems.rastrigin(10).fn
    axes = stats.ortho_group.rvs(10, random_state=0)
    problem, rates = ex.Problem(fn, ex.Real(-5, 5, shape=10)), []
    for ripple in np.float32([1, 0]):
        result = ex.solve(problem.replace(args=(axes, ripple)), ex.JADE(), max_generations=250)
        rates.append(result.state.search.memory.cr[0])
    assert rates[0] < 0.3 and rates[1] > 0.7


def test_lshade_shrinks_linearly_with_the_evaluations_and_keeps_the_best():
    algorithm = ex.LSHADE(pop_size=20)
    state = algorithm.init(0, ex.Real(-5, 5, shape=4), max_evals=1500)
    while state.evals < 1500:
        state = step(algorithm, state)[2]
        assert abs(int(state.active) - (20 - 16 * state.evals / 1500)) <= 0.501
        assert int(state.search.archived) <= round(2.6 * int(state.active))
    assert state.active == 4
    assert state.search.members.fitness.values[0] == state.best_f < 1e-8


@pytest.mark.parametrize(
    ("algorithm", "message"),
    [
        (ex.DE(strategy="rand1bin"), "strategy must be like 'rand/1/bin', not 'rand1bin'"),
        (ex.DE(strategy="rand/2/bin", pop_size=5), "pop_size must be at least 6"),
        (ex.DE(p=0.2), "p has no effect"),
        (ex.DE(cr=1.5), "cr must be"),
        (ex.SHADE(memory=0), "memory must be at least 1"),
    ],
)
def test_wrong_settings_are_named(algorithm, message):
    with pytest.raises(ValueError, match=message):
        algorithm.init(0, ex.Real(0, 1))
