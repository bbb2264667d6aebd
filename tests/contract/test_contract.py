"""What every algorithm in `ALGORITHMS` must do.

Compiling is most of the cost, so the tests of one algorithm share five programs: ask/tell, the same
in a `scan`, `solve`, `solve` under `vmap`, and a constrained `solve` in float64.
"""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import evojax_lib as ex
from contract.habitats import Trial, assert_finite
from evojax_lib.core.struct import Struct


def budget(cls):
    """Evaluations that are ample for a small sphere."""
    return int(np.clip(300 * Trial.start(cls()).state.rows, 2000, 50_000))


@functools.cache
def random_losses(habitat):
    """What random search meets in the largest budget, a generation a row."""
    trial = Trial.start(ex.RandomSearch(), habitat.space(habitat.size))
    return np.array(trial.run(habitat.loss, evals=50_000).fs)


def coarse(habitat, x, scale, offset):
    """Values that no fusion can round differently, so that two programs see the same."""
    return habitat.values(jnp.round(x * 64.0) / 64) * scale + offset


@functools.cache
def problem_of(habitat):
    fn = functools.partial(coarse, habitat)
    return ex.Problem(fn, habitat.space(habitat.size), args=(np.float32(1), np.float32(0)))


def rescaled(habitat, scale=1, offset=0):
    return problem_of(habitat).replace(args=(np.float32(scale), np.float32(offset)))


def types(tree):
    return jax.tree.map(lambda leaf: jax.typeof(leaf), tree)


def variants(node, raised=False):
    """For each numeric setting, its dotted name and a copy with that setting changed."""
    for field in dataclasses.fields(node):
        value = getattr(node, field.name)
        if isinstance(value, Struct):
            for name, inner in variants(value, raised):
                yield f"{field.name}.{name}", node.replace(**{field.name: inner})
        elif "range" in field.metadata and value is not None:
            low, high, _ = field.metadata["range"]
            other = value / 4 if value and value / 4 >= low else min(4 * value or 0.3, high)
            yield (
                field.name,
                node.replace(**{field.name: min(50 * value, high) if raised else other}),
            )


def test_is_documented_and_exported(cls):
    assert getattr(ex, cls.__name__) is cls
    assert vars(cls)["__doc__"] and not cls.__doc__.startswith(cls.__name__ + "(")
    assert cls() == cls()


def test_makes_clear_progress_with_valid_candidates(cls, habitat):
    evals = budget(cls)
    trial = Trial.start(cls(), max_evals=evals).run(habitat.values, evals=evals)
    trial.assert_sound()
    baseline = random_losses(habitat)
    chance = baseline[: evals // baseline.shape[1]].min()
    assert trial.loss <= chance * (1 if cls is ex.RandomSearch else 0.25)
    assert trial.loss < 0.5 * habitat.loss(trial.xs[0]).mean()
    assert habitat.contains(np.asarray(cls().recommend(trial.state))).all()
    assert trial.state.evals == len(trial.seen)
    x, f = cls().best(trial.state)
    np.testing.assert_allclose(f, habitat.values(np.asarray(x)), rtol=1e-6)
    if habitat.objectives == 1:
        assert f == np.concatenate(trial.fs).min()


def test_state_types_are_stable_and_one_compilation_serves_all_numbers(cls, habitat, compilations):
    trial = Trial.start(cls())
    first = types(trial.state)
    assert types(trial.run(habitat.values, 1).state) == first
    assert types(cls().ask(trial.state)[1]) == first
    ex.solve(problem_of(habitat), cls(), max_generations=2)
    compilations.clear()
    for i, (_, algorithm) in enumerate([("", cls()), *variants(cls())]):
        Trial.start(algorithm, key=i).run(habitat.values, 1)
        ex.solve(problem_of(habitat), algorithm, key=i + 1, max_evals=5000 + i, max_generations=2)
    assert not compilations


def test_solve_reaches_the_state_of_a_plain_loop(cls, habitat):
    result = ex.solve(problem_of(habitat), cls(), key=3, max_generations=6)
    trial = Trial.start(cls(), key=3).run(lambda xs: habitat.values(np.round(xs * 64.0) / 64), 6)
    assert result.generations == 6 and result.stop == "max_generations"
    pairs = zip(jax.tree.leaves_with_path(result.state), jax.tree.leaves(trial.state), strict=True)
    for (path, ours), plain in pairs:
        np.testing.assert_allclose(ours, plain, 1e-3, 1e-4, err_msg=jax.tree_util.keystr(path))


def test_never_exceeds_the_budget(cls, habitat):
    result = ex.solve(problem_of(habitat), cls(), max_evals=2 * Trial.start(cls()).state.rows + 1)
    assert result.stop == "max_evals"
    assert result.state.rows <= result.evals <= 2 * result.state.rows + 1


def test_vmaps_over_keys_and_every_setting(cls, habitat):
    evals = max(budget(cls) // 12, 600)

    def run(algorithm, key):
        result = ex.solve(problem_of(habitat), algorithm, key=key, max_evals=evals, history=8)
        # On bits, runs that took different ways can end in the same state.
        way = jnp.nan_to_num(result.history.slots)
        return algorithm.ask(result.state)[0], result.x, result.evals, way

    batch = jax.jit(jax.vmap(run))

    def idle(raised):
        """The changes that leave the run as it was."""
        changes = ("key", cls()), ("same", cls()), *variants(cls(), raised)
        algorithms = [cls().checked(), *(algorithm.checked() for _, algorithm in changes)]
        keys = np.array([0, 1] + [0] * (len(changes) - 1))
        parts = jax.device_get(batch(jax.tree.map(lambda *v: np.stack(v), *algorithms), keys))
        same = np.all([(part[1:] == part[0]).reshape(len(changes), -1).all(1) for part in parts], 0)
        return {name for (name, _), unchanged in zip(changes, same, strict=True) if unchanged}

    # A setting that is small by default may show only when it is raised.
    lowered = idle(False)
    assert lowered == {"same"} or lowered & idle(True) == {"same"}


def test_lowers_for_accelerators_at_full_precision(cls, habitat):
    def run(key):
        return ex.solve(problem_of(habitat), cls(), key=key, max_generations=9).x

    traced = jax.jit(run).trace(np.zeros(2, np.uint32))
    text = traced.lower(lowering_platforms=("cuda", "tpu")).as_text()
    assert "callback" not in text and "lapack" not in text
    for line in text.splitlines():
        if "dot_general" in line and "xf32>, " in line:
            assert "HIGHEST" in line, line


def test_float64_one_variable_and_no_feasible_point(cls, habitat, x64):
    """x in [0, 1], or one bit, with the constraint x >= 2."""
    space = habitat.space(1)
    space = ex.Real(0, 1, shape=1) if isinstance(space, ex.Real) else space
    result = ex.minimize(
        habitat.values, space, cls(), constraints=lambda x: 2.0 - x, max_evals=budget(cls) // 3
    )
    assert not result.feasible
    np.testing.assert_allclose([result.x[0], result.violation], 1, atol=0.01)
    assert result.f.dtype == np.float64
    assert np.float32 not in {leaf.dtype.type for leaf in jax.tree.leaves(result.state)}
    assert_finite(result.state)


@pytest.mark.parametrize(("size", "pop_size"), [(2, 2), (33, 3), (1000, 25)])
def test_any_size_gives_that_many_candidates_or_an_early_error(cls, habitat, size, pop_size):
    algorithm = cls(pop_size=pop_size)

    def step():
        state = algorithm.init(0, habitat.space(size), objectives=habitat.objectives)
        xs, asked = algorithm.ask(state)
        assert xs.shape == (state.rows, size)
        assert state.rows == pop_size or not cls._asks_population
        return state, algorithm.tell(asked, habitat.values(xs))

    if pop_size < cls._least_pop_size:
        with pytest.raises(ValueError, match=f"pop_size must be at least {cls._least_pop_size}"):
            jax.eval_shape(step)
    else:
        before, after = jax.eval_shape(step)
        assert before == after


def test_failures_and_infinities_poison_nothing(cls, habitat):
    def told(xs):
        f = np.resize([np.nan, 3, np.inf, 1e38, 1], 5 + len(xs) * 9)[calls[0] :][: len(xs)]
        calls[0] = (calls[0] + len(xs)) % 5
        return f.repeat(habitat.objectives).reshape(habitat.values(xs).shape)

    calls = [0]
    trial = Trial.start(cls()).run(told, 5)
    assert np.all(cls().best(trial.state)[1] == 1)
    trial.run(lambda xs: habitat.values(xs) * np.nan, 2)
    assert np.all(cls().best(trial.state)[1] == 1)
    assert trial.state.failed == np.isnan(np.concatenate(trial.fs)).sum() // habitat.objectives
    trial.run(lambda xs: np.full_like(habitat.values(xs), -np.inf), 2).run(habitat.values, 3)
    trial.assert_sound()


@pytest.mark.parametrize("where", ["region", "random"])
def test_converges_despite_failures(cls, habitat, where):
    rng = np.random.default_rng(0)

    def fn(xs):
        fails = xs[:, 0] > 0.5 if where == "region" else rng.random(len(xs)) < 0.7
        return np.where(fails, np.nan, habitat.values(xs).T).T

    trial = Trial.start(cls(), max_evals=budget(cls)).run(fn, evals=budget(cls))
    trial.assert_sound()
    assert trial.state.failed > 0 or not (trial.seen[:, 0] > 0.5).any()
    assert trial.loss < np.quantile(random_losses(habitat)[:8], 0.01)


def test_says_so_when_every_evaluation_fails(cls, habitat):
    result = ex.solve(rescaled(habitat, scale=np.nan), cls(), max_generations=20)
    assert result.stop == "failed" and result.failed == result.evals
    assert_finite(result.state)


def test_stays_finite_for_5000_generations_on_a_plateau_or_after_convergence(cls, habitat):
    algorithm = cls(pop_size=max(5, cls._least_pop_size))

    def run(scale):
        def step(state, _):
            xs, state = algorithm.ask(state)
            return algorithm.tell(state, habitat.values(xs) * scale), habitat.contains(xs).all()

        state = algorithm.init(0, habitat.space(2), objectives=habitat.objectives)
        return jax.lax.scan(step, state, length=5500)

    for state, valid in map(jax.jit(run), [0.0, 1.0]):
        assert np.all(valid)
        assert_finite(state)


@pytest.mark.parametrize("scale", [2.0**-40, 2.0**100])
def test_the_scale_of_fitness_does_not_matter(cls, habitat, scale):
    plain, scaled = (ex.solve(rescaled(habitat, s), cls(), max_generations=15) for s in (1, scale))
    assert scaled.stop == "max_generations"
    assert_finite(scaled.state)
    if cls._scale_free:
        np.testing.assert_array_equal(scaled.x, plain.x)


def test_says_so_when_float32_runs_out(cls, habitat):
    result = ex.solve(rescaled(habitat, offset=1e8), cls(), max_generations=5000)
    assert result.stop == "precision" and "jax_enable_x64" in str(result.stop)


def test_an_optimum_on_the_bounds_and_a_fixed_variable(cls, habitat):
    if not isinstance(habitat.space(1), ex.Real):
        with pytest.raises(TypeError, match=r"cannot search a Real space.*Use one of"):
            cls().init(0, ex.Real(0, 1), objectives=habitat.objectives)
        return
    trial = Trial.start(cls(), ex.Real(np.ones(5), np.full(5, 2)), max_evals=budget(cls))
    trial.run(habitat.values, evals=budget(cls))
    assert ((trial.seen >= 1) & (trial.seen <= 2)).all()
    assert np.sum(cls().best(trial.state)[0]) < 5.5
    low, high = np.array([9.9, 2, 2, 2, 2]), np.array([10.1, 2, 2, 2, 2])
    trial = Trial.start(cls(), ex.Real(low, high), max_evals=budget(cls))
    trial.run(habitat.values, evals=budget(cls))
    assert ((trial.seen >= low) & (trial.seen <= high)).all()
    assert cls().best(trial.state)[0][0] < 9.905
    assert_finite(trial.state)
