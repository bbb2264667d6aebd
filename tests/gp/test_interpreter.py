"""Both forms of the interpreter against a plain recursive evaluator."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from evojax_kernels.programs import evaluate, forms, trig
from evojax_kernels.programs.walk import Walks
from evojax_lib import gp
from gp import recursive

FORMS = pytest.mark.parametrize("wide", [False, True], ids=["serial", "wide"])
SPECIAL = [0.0, -0.0, 1.0, -4.0, 1e-4, 3e7, -1e19, 3e38, np.inf, -np.inf, np.nan]
TERMINALS = [*gp.variables(2), gp.Constant(-2, 2)]


def outputs(programs, columns, wide):
    routine = evaluate.Outputs(programs.grammar.machine, programs.grammar.outputs)

    def run(programs, columns):
        return routine.over(
            programs.prefix(columns.dtype), evaluate.to_blocks(columns, 64), wide=wide
        )

    values = np.asarray(jax.jit(run)(programs, columns)).swapaxes(1, 2)
    return values.reshape(*values.shape[:2], -1)[..., : columns.shape[1]]


def awkward(rng, rows=150):
    pairs = np.array(np.meshgrid(SPECIAL, SPECIAL)).reshape(2, -1)
    return np.hstack([pairs, rng.normal(0, 3, (2, rows - pairs.shape[1]))])


@FORMS
def test_random_trees_with_large_and_non_finite_values(wide, x64):
    names = ["add", "sub", "mul", "div", "neg", "abs", "square", "sqrt", "log", "exp", "tanh"]
    space = gp.Trees([*names, "min", "max", "iflte", *TERMINALS], 40, init=gp.PTC2(1, 40))
    programs, columns = recursive.sample(space, 200), awkward(np.random.default_rng(0))
    expected = np.array([recursive.evaluate(program, columns) for program in programs])
    close = np.isclose(
        outputs(programs, columns, wide)[:, 0], expected, 1e-7, 1e-12, equal_nan=True
    )
    # A last bit that differs can flip a comparison or a protection.
    assert close.mean() > 0.999 and close.all(1).mean() > 0.95
    assert 0.05 < np.isnan(expected).mean() < 0.5


def test_programs_that_do_not_fit_together_go_in_groups_and_keep_their_order(monkeypatch):
    space = gp.Trees(["add", "mul", "neg", *gp.variables(2)], 14, init=gp.PTC2(1, 14))
    programs = recursive.sample(space, 23)
    columns = np.random.default_rng(0).integers(-2, 3, (2, 64)).astype(np.float32)
    monkeypatch.setattr(forms, "_WIDE_BYTES", 5 * 16 * 64 * 4)
    expected = [recursive.evaluate(program, columns) for program in programs]
    np.testing.assert_array_equal(outputs(programs, columns, True)[:, 0], expected)


@FORMS
def test_float32_functions_one_at_a_time(wide):
    names = ["add", "sub", "mul", "div", "sqrt", "log", "exp", "sin", "cos", "tan"]
    space = gp.Trees([*names, *TERMINALS], 3, max_depth=2)
    programs = recursive.sample(space, 200)
    columns = awkward(np.random.default_rng(1)).astype(np.float32)
    expected = np.array([recursive.evaluate(program, columns) for program in programs])
    np.testing.assert_allclose(outputs(programs, columns, wide)[:, 0], expected, 2e-6, 2e-7)


def test_sine_and_cosine_of_any_float32():
    words = np.random.default_rng(0).integers(0, 2**32, 200_000, np.uint32)
    x = np.concatenate([words.view(np.float32), np.float32(np.arange(-2000, 2000) * np.pi / 2)])
    x = x[np.isfinite(x) & (abs(x) > 1e-30)]
    for ours, exact in ((trig.sin, np.sin), (trig.cos, np.cos)):
        np.testing.assert_allclose(jax.jit(ours)(x), exact(x.astype(float)), 5e-7, 1e-7)
    np.testing.assert_allclose(jax.jit(trig.sin)(x), np.sin(x.astype(float)), 5e-7, 1e-10)


@FORMS
def test_nested_adfs_several_outputs_and_a_users_primitives(wide):
    def middle(a, b, c):
        return jnp.sort(jnp.stack([a, b, c]))[1]

    seven = gp.Primitive("seven", lambda: 7)
    inner = gp.ADF("inner", 0, ["sub", seven, gp.Variable("x1")])
    outer = gp.ADF("outer", 2, ["add", middle, inner, gp.Constant(-5, 5, integer=True)])
    space = gp.Trees(["sub", "max", outer, inner, *gp.variables(2)], 12, outputs=2, dtype=int)
    programs = recursive.sample(space, 40)
    recursive.assert_valid(space, programs)
    columns = np.random.default_rng(2).integers(-9, 9, (2, 70), np.int32)
    functions = recursive.FUNCTIONS | {"middle": lambda *v: np.median(v, 0), "seven": lambda: 7}
    expected = [
        [recursive.evaluate(program, columns, tree, functions) for tree in ("main0", "main1")]
        for program in programs
    ]
    np.testing.assert_array_equal(outputs(programs, columns, wide), expected)


def test_packed_booleans_count_the_wrong_cases():
    space = gp.Trees(["and", "or", "xor", "not", "nand", "nor", "if", *gp.variables(4)], 30)
    programs, rng = recursive.sample(space, 50), np.random.default_rng(3)
    X, y = rng.random((77, 4)) < 0.5, rng.random(77) < 0.5
    expected = np.array([recursive.evaluate(program, X.T) for program in programs])
    errors = jax.vmap(lambda program: program.error(X, y))
    np.testing.assert_array_equal(errors(programs), (expected != y).sum(1))
    np.testing.assert_array_equal(programs[0](*X.T), expected[0])
    assert "popcnt" in jax.jit(errors).lower(programs).as_text()


def test_calls_agree_under_every_nesting_of_vmap():
    space = gp.Trees(["add", "mul", *TERMINALS], 15)
    programs = recursive.sample(space, 6)
    X = np.random.default_rng(4).normal(size=(2500, 2)).astype(np.float32)
    expected = np.array([recursive.evaluate(program, X.T) for program in programs])

    @jax.jit
    def run(programs):
        by_row = jax.vmap(lambda p: jax.vmap(p)(*X.T))
        paired = jax.vmap(lambda p, x: p(*x))(programs, X[:6])
        grid = jax.tree.map(lambda leaf: leaf.reshape(2, 3, *leaf.shape[1:]), programs)
        return by_row(programs), paired, jax.vmap(jax.vmap(lambda p: p.error(X, X[:, 0])))(grid)

    by_row, paired, errors = run(programs)
    np.testing.assert_allclose(by_row, expected, 1e-4, 1e-4)
    np.testing.assert_allclose(paired, expected.diagonal(), 1e-4, 1e-4)
    np.testing.assert_allclose(errors.ravel(), ((expected - X[:, 0]) ** 2).sum(1), 1e-4)


@FORMS
def test_side_effects_happen_in_order_and_only_on_the_branch_taken(wide):
    def note(state, value):
        return (state * 31 + value) % 1009, state % 7

    effects = [gp.Action("note", note), gp.Action("tick", lambda state: (state + 1, state))]
    effects += [gp.Branch("pick", lambda state, test: (state + test) % 3, 4, tests=1), "sub"]
    adf = gp.ADF("f", 2, [*effects, gp.Variable("x")])
    space = gp.Trees([*effects, adf, gp.Variable("x"), gp.Constant(0, 9, True)], 25, dtype=int)
    programs = recursive.sample(space, 100)

    def walk(node, scope):
        nonlocal state
        symbol, constant, children = node
        if symbol.name == "pick":
            test = walk(children[0], scope)
            return walk(children[1 + (state + test) % 3], scope)
        args = [walk(child, scope) for child in children]
        if symbol.name == "f":
            return walk(trees["f"], {"x": 5, "ARG0": args[0], "ARG1": args[1]})
        if isinstance(symbol, gp.Action):
            state, value = symbol.fn(state, *args)
            return value
        return args[0] - args[1] if args else scope.get(symbol.name, int(constant))

    expected = []
    for program in programs:
        state, trees = 3, recursive.nested(program)
        value = [walk(trees["main"], {"x": 5}) for _ in range(2)][-1]
        expected.append((state, value))
    inputs = np.int32(3), np.array([5], np.int32), np.int32(2)
    got = Walks(space.grammar.machine, None).over(programs.prefix(np.int32), *inputs, wide=wide)
    np.testing.assert_array_equal(np.transpose(got), expected)


def test_memory_does_not_grow_with_trees_times_rows():
    space = gp.Trees(["add", "mul", *TERMINALS], 64)
    programs = jax.eval_shape(lambda: space.sample(np.zeros(2, np.uint32), 1000))
    X, y = (jax.ShapeDtypeStruct(shape, np.float32) for shape in ((10**6, 2), (10**6,)))
    errors = jax.jit(jax.vmap(gp.Program.error, (0, None, None))).lower(programs, X, y).compile()
    on_cpu = jax.default_backend() == "cpu"
    assert errors.memory_analysis().temp_size_in_bytes < (2**26 if on_cpu else 2**31)
    assert ("xla_cpu_small_call" in errors.as_text()) == on_cpu
