"""One update of each strategy against its paper's formulas, and what sets each apart."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy import linalg, stats

import evojax_lib as ex
from evojax_lib.algorithms.es.natural import crfmnes, shaping
from evojax_lib.core import shapes, slices
from evojax_lib.core.fitness import Fitness

pytestmark = pytest.mark.usefixtures("quick_compile")


def values(xs):
    return (np.arange(1, xs.shape[-1] + 1) * (xs - 1) ** 2).sum(-1)


def one_step(algorithm, size=4):
    """The distribution before and after the second generation, its steps and its values."""
    state = algorithm.init(0, ex.Real(shape=size))
    for _ in range(2):
        before = jax.device_get(state.search)
        xs, state = algorithm.ask(state)
        f = values(np.asarray(xs))
        state = algorithm.tell(state, f)
    return before, jax.device_get(state.search), np.asarray(xs) - before.mean, f


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-5)


def centred_ranks(f):
    return (stats.rankdata(f) - 1) / (len(f) - 1) - 0.5


def utilities(f):
    raw = np.maximum(0, np.log(len(f) / 2 + 1) - np.log(stats.rankdata(f)))
    return raw / raw.sum() - 1 / len(f)


def test_openes_follows_the_rank_gradient_of_mirrored_pairs_and_its_schedules():
    rate, sigma = optax.linear_schedule(0.4, 0, 2), optax.exponential_decay(0.2, 1, 0.5)
    before, after, steps, f = one_step(ex.OpenES(sigma, rate, optax.sgd, pop_size=7))
    close(steps[:6:2], -steps[1::2])
    close([before.step[0], after.step[0]], [0.1, 0.05])
    close(after.mean - before.mean, -0.2 * centred_ranks(f) @ steps / (7 * 0.1**2))


def test_pgpe_follows_the_gradients_of_symmetric_sampling():
    algorithm = ex.PGPE(optimizer=optax.sgd(0.5), sigma_rate=0.3, shaping="raw", pop_size=8)
    before, after, steps, f = one_step(algorithm)
    epsilon, plus, minus, sigma = steps[::2], f[::2], f[1::2], before.step
    close(after.mean - before.mean, -0.5 * ((plus - minus) / 2) @ epsilon / 4)
    slope = ((plus + minus) / 2 - f.mean()) @ ((epsilon**2 - sigma**2) / sigma) / 4
    close(after.step, sigma - 0.3 * slope)


def test_ars_uses_the_best_directions_and_their_deviation():
    before, after, steps, f = one_step(ex.ARS(sigma=0.1, elite=0.4, pop_size=11))
    pairs = f[:10].reshape(5, 2)
    top = np.argsort(pairs.min(1))[:2]
    slope = (pairs[top, 0] - pairs[top, 1]) @ steps[2 * top] / 0.1
    close(after.mean - before.mean, -0.02 * slope / (2 * pairs[top].std()))


def test_snes_scales_each_variable():
    before, after, steps, f = one_step(ex.SNES())
    close(after.mean - before.mean, utilities(f) @ steps)
    slope = utilities(f) @ ((steps / before.step) ** 2 - 1)
    close(after.step, before.step * np.exp((3 + np.log(4)) / 10 / 2 * slope))


@pytest.mark.parametrize("antithetic", [False, True])
def test_xnes_takes_the_matrix_exponential(antithetic):
    before, after, steps, f = one_step(ex.XNES(antithetic=antithetic, pop_size=7), 5)
    factor, u = (before.model * before.step).T, utilities(f)
    z = np.linalg.solve(factor, steps.T).T
    slope = sum(weight * (np.outer(row, row) - np.eye(5)) for weight, row in zip(u, z, strict=True))
    rate = 3 * (3 + np.log(5)) / (5 * 5**1.5)
    close(after.mean - before.mean, u @ steps)
    close((after.model * after.step).T, factor @ linalg.expm(rate / 2 * slope))


def test_crfmnes_inverts_the_fisher_matrix():
    """For a `v` spread over many variables nothing is damped, so the gradient is exact."""
    rng = np.random.default_rng(0)
    v, y = rng.uniform(0.3, 0.4, 12) * rng.choice([-1, 1], 12), rng.normal(size=12)
    length, eye, covariance = np.linalg.norm(v), np.eye(12), np.eye(12) + np.outer(v, v)
    slopes = [np.outer(e, v) + np.outer(v, e) for e in eye]
    slopes += [np.diag(e) @ covariance + covariance @ np.diag(e) for e in eye]
    inverse = np.linalg.inv(covariance)
    fisher = [[np.trace(inverse @ a @ inverse @ b) / 2 for a in slopes] for b in slopes]
    score = [(y @ inverse @ a @ inverse @ y - np.trace(inverse @ a)) / 2 for a in slopes]
    p = y @ v / length
    ridge = crfmnes.Ridge(v / length, length, None, None)
    s, t = jax.jit(crfmnes.natural_gradient)(ridge, crfmnes.Spread(1.0, y * y, p * y, p * p))
    close(np.concatenate([t / length, s]), np.linalg.solve(fisher, score))


def test_crfmnes_learns_a_ridge_that_lies_along_no_axis():
    axis = np.ones(20) / np.sqrt(20)

    def cigar(x):
        return (x @ axis) ** 2 + 1e4 * ((x - (x @ axis) * axis) ** 2).sum()

    result = ex.minimize(cigar, ex.Real(shape=20), ex.CRFMNES(), x0=1.0, target=1e-8)
    search = result.state.search
    ridge = np.asarray(search.step) * search.model.direction
    assert result.stop == "target" and result.evals < 12_000
    assert abs(ridge @ axis) > 0.99 * np.linalg.norm(ridge) and search.model.length > 20


def test_shaping_shares_ties_and_survives_extremes():
    @jax.jit
    def shaped(f, violation):
        fitness = Fitness.of(f, violation[:, None])
        return {name: shape(fitness) for name, shape in shaping.SHAPINGS.items()}

    f, met = np.array([3e38, -3e38, 1e38, 1e38], np.float32), np.zeros(4)
    close(shaped(f, met)["ranks"], [0.5, -0.5, 0, 0])
    close(shaped(f, met)["standard"], stats.zscore(f.astype(float)))
    close(shaped(f / 1e38, met)["raw"], [2.5, -3.5, 0.5, 0.5])
    assert not np.any(list(shaped(met + 0.1, met).values()))
    for weights in shaped(np.array([np.nan, 1, np.inf, 2]), np.array([0, 1.0, 0, 0])).values():
        assert np.isfinite(weights).all() and list(np.argsort(weights)) == [3, 2, 1, 0]


def test_a_start_where_everything_fails_is_left():
    def fn(x):
        return jnp.where(x[0] > 0.5, jnp.nan, (x * x).sum())

    result = ex.minimize(fn, ex.Real(shape=3), ex.OpenES(), x0=3.0, max_generations=800)
    assert result.f < 1e-3 and result.failed >= 64


def test_slices_of_an_odd_mirrored_population_give_the_same_search(monkeypatch):
    def run():
        jax.clear_caches()
        shapes._result_shapes.cache_clear()
        return ex.minimize(values, ex.Real(shape=9), ex.CRFMNES(pop_size=7), x0=0, max_evals=50)

    whole = run()
    monkeypatch.setattr(slices, "_CPU_WHOLE", 0)
    monkeypatch.setattr(slices, "_CPU_SLICE", 4 * 9 * 4)
    sliced = run()
    assert sliced.state.asked.sliced and not whole.state.asked.sliced
    jax.tree.map(close, (sliced.x, sliced.state.search), (whole.x, whole.state.search))


def test_a_million_parameters_and_1024_candidates_need_little_memory():
    def run(x0):
        algorithm = ex.OpenES(pop_size=1024)
        return ex.minimize(lambda x: jnp.tanh(x).sum(), ex.Like(x0), algorithm, max_generations=9)

    used = (
        jax.jit(run).lower(jax.ShapeDtypeStruct((10**6,), np.float32)).compile().memory_analysis()
    )
    assert 0 < used.temp_size_in_bytes + used.output_size_in_bytes < 2**28


@pytest.mark.parametrize(
    ("algorithm", "error", "words"),
    [
        (ex.OpenES(optimizer=optax.adam(0.1), learning_rate=0.2), ValueError, "would be ignored"),
        (ex.OpenES(optimizer="adam"), TypeError, "optimizer must be an optax optimiser"),
        (ex.OpenES(shaping="rank"), ValueError, "shaping must be one of 'ranks'"),
        (ex.OpenES(learning_rate=-1), ValueError, "learning_rate must be"),
        (ex.SNES(sigma=optax.constant_schedule(1)), TypeError, "sigma must hold real numbers"),
        (ex.ARS(antithetic=False), ValueError, "use OpenES"),
    ],
)
def test_bad_settings_are_named(algorithm, error, words):
    with pytest.raises(error, match=words):
        algorithm.init(0, ex.Real(shape=2))


def test_a_covariance_too_large_is_refused():
    with pytest.raises(ValueError, match="SNES and CRFMNES"):
        ex.XNES().init(0, ex.Real(shape=10**6))
