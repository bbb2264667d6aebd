"""Real flax and equinox models, optax masks, and both directions of the bridge."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import linen, nnx

import evojax_lib as ex
from evojax_lib.core import slices

pytestmark = pytest.mark.usefixtures("quick_compile")

INPUTS = np.random.default_rng(0).normal(size=(16, 2)).astype(np.float32)
TARGETS = INPUTS[:, :1] - INPUTS[:, 1:]


def error(outputs):
    return ((outputs - TARGETS) ** 2).mean()


def types(tree):
    return jax.tree.structure(tree), [(leaf.shape, leaf.dtype) for leaf in jax.tree.leaves(tree)]


def test_a_flax_model_of_mixed_precision_trains_in_the_users_own_scan():
    model = linen.Sequential([linen.Dense(4, param_dtype=jnp.bfloat16), jnp.tanh, linen.Dense(1)])
    params = jax.jit(model.init)(jax.random.key(0), INPUTS)
    algorithm = ex.OpenES(pop_size=32, learning_rate=0.03, optimizer=optax.adam)

    def step(state, _):
        xs, state = algorithm.ask(state)
        f = jax.vmap(lambda p: error(model.apply(p, INPUTS)))(xs)
        return algorithm.tell(state, f), f

    @jax.jit
    def train(params):
        state, f = jax.lax.scan(step, algorithm.init(0, ex.Like(params)), length=200)
        return algorithm.recommend(state), f[0, 0], state.best_f

    trained, first, best = train(params)
    assert types(trained) == types(params) and best < 0.05 * first


def test_an_nnx_state_comes_back():
    graph, params = nnx.split(nnx.Linear(2, 1, rngs=nnx.Rngs(0)))
    result = ex.minimize(
        lambda p: error(nnx.merge(graph, p)(INPUTS)), ex.Like(params), ex.PGPE(), target=1e-3
    )
    assert types(result.x) == types(params) and result.stop == "target"


def test_an_equinox_model_is_solved_and_comes_back():
    model = eqx.nn.MLP(2, 1, 4, 1, key=jax.random.key(0))
    with pytest.raises(TypeError, match=r"leaf \.activation.*equinox\.partition"):
        ex.Like(model)
    params, rest = eqx.partition(model, eqx.is_inexact_array)

    def loss(params):
        return error(jax.vmap(eqx.combine(params, rest))(INPUTS))

    result = ex.minimize(loss, ex.Like(params), ex.SNES(), max_generations=300)
    assert types(result.x) == types(params) and result.f < 0.02
    np.testing.assert_allclose(jax.jit(loss)(result.x), result.f, rtol=1e-4)


def test_a_mask_sees_the_pytree():
    def matrices(tree):
        return jax.tree.map(lambda leaf: leaf.ndim == 2, tree)

    params = {"kernel": np.ones((2, 3), np.float32), "bias": np.ones(3, np.float32)}
    algorithm = ex.OpenES(optimizer=optax.adamw(0.1, weight_decay=0.5, mask=matrices), pop_size=4)
    _, state = algorithm.ask(algorithm.init(0, ex.Like(params)))
    decayed = algorithm.recommend(algorithm.tell(state, np.zeros(4)))
    np.testing.assert_allclose(decayed["kernel"], 0.95)
    np.testing.assert_array_equal(decayed["bias"], 1)


def test_the_estimate_is_the_gradient_of_the_smoothed_loss(monkeypatch):
    """The smoothed step is the normal distribution function, whose slope is the density."""

    def estimate():
        def loss(p, edge):
            return (p["a"] > edge) + 3 * p["b"].sum()

        params = {"a": np.float32(0), "b": np.zeros(2, np.float32)}
        return jax.jit(ex.es_value_and_grad(loss, sigma=0.5, pop_size=40_000))(params, 0, 0.5)

    value, grad = estimate()
    np.testing.assert_allclose([value, grad["a"], *grad["b"]], [0.1587, 0.4839, 3, 3], atol=0.1)
    monkeypatch.setattr(slices, "_CPU_WHOLE", 0)
    monkeypatch.setattr(slices, "_CPU_SLICE", 10_000 * 3 * 4)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, 1e-3), estimate(), (value, grad))


def test_the_estimate_trains_a_model_on_a_loss_with_no_gradient():
    model, optimizer = linen.Dense(1), optax.adam(0.1)
    params = {"params": {"kernel": np.float32([[0], [1]]), "bias": np.float32([0.5])}}

    def mistakes(params, inputs):
        return ((model.apply(params, inputs) > 0) != (TARGETS > 0)).mean()

    @jax.jit
    def step(params, state, key):
        grads = ex.es_grad(mistakes, sigma=0.3)(params, key, INPUTS)
        updates, state = optimizer.update(grads, state, params)
        return optax.apply_updates(params, updates), state, mistakes(params, INPUTS)

    trained, state, seen = params, optimizer.init(params), []
    for key in range(100):
        trained, state, wrong = step(trained, state, key)
        seen.append(wrong)
    assert types(trained) == types(params) and seen[-1] == 0 < seen[0]


def test_gradient_steps_follow_the_sign_keep_to_the_space_and_are_counted():
    def gain(x, peak):
        return -((x["real"] - peak) ** 2).sum() - (x["whole"] - 2) ** 2

    space = {"real": ex.Real(-1, 1, shape=3), "whole": ex.Integer(0, 3)}
    problem = ex.Problem(gain, space, maximize=True, args=(np.array([0.5, -0.25, 2]),))
    problem = ex.with_gradient_steps(problem, optax.sgd(0.4), steps=9)
    result = ex.solve(problem, ex.OpenES(sigma=0.3, pop_size=6), max_generations=8)
    np.testing.assert_allclose(result.x["real"], [0.5, -0.25, 1], atol=1e-3)
    assert result.x["whole"] == 2 and result.evals == 8 * 6 * 11 + 1


def test_gradient_steps_keep_the_best_feasible_point():
    problem = ex.Problem(lambda x: x * x, ex.Real(), constraints=lambda x: 1 - x)
    improve = ex.with_gradient_steps(problem, optax.sgd(0.25), steps=5).improve
    assert jax.jit(improve)(6.0, jax.random.key(0)) == (1.5, 6)


def test_gradient_steps_take_a_line_search_and_a_noisy_batch():
    def fn(xs, key):
        return (np.array([1, 100]) * (xs - 1) ** 2).sum(1) + 1e-9 * jax.random.uniform(key)

    problem = ex.Problem(fn, ex.Real(shape=2), noisy=True, batched=True)
    improve = ex.with_gradient_steps(problem, optax.lbfgs(), steps=8).improve
    xs, spent = jax.jit(improve)(np.zeros((3, 2), np.float32), jax.random.key(0))
    np.testing.assert_allclose(xs, 1, atol=1e-3)
    assert spent.shape == (3,) and np.all(np.asarray(spent) >= 16)


def test_the_bridge_names_bad_input():
    problem, sgd = ex.Problem(lambda x: x, ex.Real(shape=2)), optax.sgd(0.1)
    with pytest.raises(TypeError, match="optimizer must be built"):
        ex.with_gradient_steps(problem, optax.sgd)
    with pytest.raises(ValueError, match="one objective, not 2"):
        ex.solve(ex.with_gradient_steps(problem, sgd), ex.NSGA2())
    with pytest.raises(TypeError, match="need real variables"):
        ex.solve(ex.with_gradient_steps(ex.Problem(jnp.sum, ex.Integer(0, 3, 2)), sgd), ex.SNES())
    with pytest.raises(ValueError, match="sigma must be"):
        ex.es_grad(jnp.sum, sigma=0)
    with pytest.raises(ValueError, match=r"one number, not the shape \(2,\)"):
        jax.eval_shape(ex.es_grad(jnp.sin), np.zeros(2), 0)
