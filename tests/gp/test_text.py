"""Reading, printing, drawing and exporting programs."""

import io
import math
import pickle

import jax
import jax.numpy as jnp
import matplotlib.figure
import matplotlib.mathtext
import numpy as np
import pytest
import sympy

from evojax_lib import gp
from gp import recursive

NAMES = ["add", "sub", "mul", "div", "neg", "square", "sqrt", "log", "sin", "exp", "max", "iflte"]
SPACE = gp.Trees([*NAMES, *gp.variables("x y"), gp.Constant(-2, 2)], 14, init=gp.PTC2(1, 10))
POINTS = np.array([[-4, 0, 1e-4, 0.7, 2], [0, -4, 1.5, 0.7, 1e-4]])
SCOPE = {
    "pdiv": lambda a, b: 1 if b == 0 else a / b,
    "plog": lambda a: 0 if a == 0 else math.log(abs(a)),
    "iflte": lambda a, b, c, d: c if a <= b else d,
    **{name: getattr(np, name) for name in ("sqrt", "sin", "exp")},
}


@pytest.fixture(scope="module")
def programs():
    with jax.enable_x64(True):
        return recursive.sample(SPACE, 60)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_every_notation_is_the_model(programs, x64):
    fixed = ["(div 1.2345e-05 x)", "(log x)", "(sqrt x)", "(div y (div x (sub x y)))"]
    for program in [*programs, *map(SPACE.parse, fixed)]:
        assert SPACE.parse(str(program)) == program
        expected = recursive.evaluate(program, POINTS)
        usable = abs(expected) < 1e6
        infix = [eval(program.infix(), SCOPE | {"x": x, "y": y}) for x, y in POINTS.T]
        symbolic = sympy.lambdify(sympy.symbols("x y"), program.sympy())(*POINTS)
        for values in (np.array(infix), np.broadcast_to(symbolic, 5), program.to_jax()(*POINTS)):
            np.testing.assert_allclose(np.asarray(values)[usable], expected[usable], 1e-7, 1e-12)
    for program in programs[:10]:
        matplotlib.mathtext.MathTextParser("path").parse(f"${program.latex()}$")


def test_notations_of_one_program():
    program = SPACE.parse("(- (* 1.2345e-5 (+ x y)) (/ (rlog x) (/ y 2)))")
    assert str(program) == "(sub (mul 1.2345e-05 (add x y)) (div (log x) (div y 2.0)))"
    assert program.infix() == "1.2345e-05 * (x + y) - pdiv(plog(x), y / 2.0)"
    assert program.latex().startswith(
        r"1.2345 \times 10^{-5} \cdot \left(x + y\right) - \mathrm{pdiv}"
    )
    x, y = sympy.symbols("x y")
    assert program.sympy(protected=False) == 1.2345e-5 * (x + y) - 2 * sympy.log(x) / y
    assert SPACE.parse("(div y (exp x))").sympy() == y * sympy.exp(-x)
    assert (program.nodes, program.depth) == (12, 4)
    assert pickle.loads(pickle.dumps(program)) == program


def test_the_export_is_differentiable_also_where_it_is_protected():
    program = SPACE.parse("(add (mul 3 (sin x)) (add (sqrt y) (div 2 y)))")
    f = program.to_jax()
    np.testing.assert_allclose(jax.jit(jax.grad(f, (0, 1)))(0.0, 0.0), [3, 0])
    gradient = jax.jit(jax.grad(lambda c: f(1.0, 4.0, constants=c)))(program.constants)
    np.testing.assert_allclose(gradient, [np.sin(1), 0.25], 1e-6)


def test_a_users_primitive_is_exported():
    space = gp.Trees([jnp.hypot, *gp.variables("x y")], 3)
    program = space.parse("(hypot x y)")
    assert program.infix() == str(program.sympy()) == "hypot(x, y)"
    assert sympy.lambdify(sympy.symbols("x y"), program.sympy())(3, 4) == 5


def test_awkward_names_stay_text():
    names = ["speed (m/s)", "$\\bad{$", "add", "1", 'a"b']
    space = gp.Trees(["add", *gp.variables(names)], 9)
    text = r'(add "speed (m/s)" (add "$\\bad{$" (add "add" (add "1" "a\"b"))))'
    program = space.parse(text)
    assert str(program) == text and {s.name for s in program.sympy().free_symbols} == set(names)
    assert r"\mathrm{\$\backslash{}bad\{\$}" in program.latex()
    figure = matplotlib.figure.Figure()
    ax = program.draw(figure.add_subplot())
    figure.savefig(io.BytesIO())
    assert sorted(t.get_text() for t in ax.texts) == sorted(names + ["add"] * 4)
    assert len(ax.lines) == 8


def test_a_very_deep_tree():
    space = gp.Trees(["neg", gp.Variable("x")], 3000, max_depth=None)
    text = "(neg " * 2999 + "x" + ")" * 2999
    assert str(space.parse(text)) == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "column 1 .*found the end"),
        ("(add x)", "column 7 .*2 arguments of 'add'"),
        ("(add x y x)", r"column 10 .*'\)' after 2 arguments"),
        ("(add x\r\n  (sine y))", "line 2, column 4 .*'sine'.*mean sin"),
        ("(add x y", "column 9 .*found the end"),
        ("(add x y))", r"column 10 .*expected the end"),
        ("(add sin x)", r"column 6 .*\(sin \.\.\.\)"),
        ("(add x nan)", "unknown primitive 'nan'"),
        ("(add x 1e39)", "too large"),
        ("(sin " * 14 + "x" + ")" * 14, "15 nodes"),
    ],
)
def test_malformed_text_names_the_place(text, message):
    with pytest.raises(ValueError, match=message):
        SPACE.parse(text)


def test_wrong_calls():
    program = SPACE.parse("x")
    with pytest.raises(TypeError, match=r"2 inputs \(x, y\), not 1"):
        program(np.ones((5, 2)))
    with pytest.raises(ValueError, match="X holds NaN in row 1, column 0"):
        program.error([[1, 2], [np.nan, 3]], [1, 2])
    with pytest.raises(ValueError, match=r"\(rows, 2\)"):
        program.error(np.ones((2, 5)), np.ones(5))
