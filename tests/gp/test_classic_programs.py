"""The classic problems score known programs as ECJ's definitions say."""

import numpy as np
import pytest

import evojax_lib as ex
from evojax_lib.problems import programs as problems
from evojax_lib.problems.programs import mower, trails

pytestmark = pytest.mark.usefixtures("quick_compile")

KOZA = """(if-food-ahead move (progn3 left
    (progn2 (if-food-ahead move right) (progn2 right (progn2 left right)))
    (progn2 (if-food-ahead move left) move)))"""
SHORT = """(if-food-ahead move
    (progn3 right (if-food-ahead move (progn3 left left (if-food-ahead move right))) move))"""
EQUAL = "ADF0: (or (and ARG0 ARG1) (nor ARG0 ARG1)) ADF1: D0"


@pytest.mark.parametrize(
    ("factory", "text", "at_half"),
    [
        (problems.quartic, "(+ x (* x (+ x (* x (+ x (* x x))))))", 0.9375),
        (problems.quintic, "(* (- x (* x (* x x))) (- (% x x) (* x x)))", 0.28125),
        (problems.sextic, "(* (- x (* x (* x x))) (- x (* x (* x x))))", 0.140625),
    ],
)
def test_polynomials(factory, text, at_half):
    problem = factory()
    report = problem.report(text)
    assert (report.text, report.hits, report.standardised, report.adjusted) == (text, 20, 0, 1)
    assert problem.space.parse(text)(0.5) == at_half
    X, y = problem.args
    report = problem.report("x")
    assert report.raw == pytest.approx(abs(X[:, 0] - y).sum(), 1e-5)
    assert report.hits == (abs(X[:, 0] - y) <= 0.01).sum()
    huge = "(exp (exp (exp (exp (exp (exp x))))))"
    assert problem.report(f"(- {huge} {huge})").raw == pytest.approx(20e15)
    assert factory(constants=True).space.parse("(+ x 0.25)").constants == 0.25


def test_two_boxes():
    plain = "(- (* L0 (* W0 H0)) (* L1 (* W1 H1)))"
    calls = "main: (- (ADF0 L0 W0 H0) (ADF0 L1 W1 H1))\nADF0: (* ARG0 (* ARG1 ARG2))"
    for problem, text in ((problems.two_boxes(), plain), (problems.two_boxes(adfs=True), calls)):
        assert problem.report(text)[3:] == (10, 0, 0, 1) and problem.report(text).text == text
        assert problem.space.parse(text).to_jax()(3, 4, 7, 2, 5, 3) == 54
    with pytest.raises(ValueError, match=r"line 1, column 16 .* unknown primitive 'L0'"):
        problem.space.parse("main: L0 ADF0: L0")


def test_half_square_and_forecast(tmp_path):
    assert problems.half_square().report("(% (* x x) 2)")[3:] == (10, 0, 0, 1)
    x = np.arange(10) / 10
    assert problems.half_square().report("0").raw == pytest.approx(np.mean(x**4 / 4) ** 0.5)
    henon = problems.forecast().report("(+ (- 1.0 (* 1.4 (* lag1 lag1))) (* 0.3 lag2))")
    assert henon.hits == 196 and henon.raw < 1e-6
    path = tmp_path / "series.csv"
    path.write_bytes(b"\xef\xbb\xbfday,sales\r\n1,1\r\n2, 2\r\n\r\n3,3\r\n4,5\r\n")
    X, y = problems.forecast(path, lags=2).args
    assert X.tolist() == [[2, 1], [3, 2]] and y.tolist() == [3, 5]
    for text in ("1\n2\nnan\n", "1\n2\n3,5\n", "a,b\n1,2\n2,\n"):
        path.write_text(text)
        with pytest.raises(ValueError, match="line 3"):
            problems.forecast(path, lags=1)


@pytest.mark.parametrize(
    ("factory", "budget", "eaten", "last_meals"),
    [
        (problems.santa_fe, 400, (3, 79, 89), (3, 386, 385)),
        (problems.santa_fe, 600, (3, 89, 89), (3, 545, 385)),
        (problems.los_altos, 400, (3, 90, 102), (3, 399, 392)),
        (problems.los_altos, 3000, (3, 115, 115), (3, 603, 431)),
    ],
)
def test_ants(factory, budget, eaten, last_meals):
    for text, nodes, food, last in zip(
        ("move", KOZA, SHORT), (1, 18, 13), eaten, last_meals, strict=True
    ):
        report = factory(budget).report(text)
        assert (report.nodes, report.hits, report.raw) == (nodes, food, food)
        assert report.standardised == factory().cases - food
        assert [factory(b).report(text).hits for b in (last, last + 1)] == [food - 1, food]


def test_the_built_in_trails_are_ecjs(data):
    assert trails.read_trail(data / "ant/santafe.trl") == trails._unpacked(32, trails._SANTA_FE)
    assert trails.read_trail(data / "ant/losaltos.trl") == trails._unpacked(100, trails._LOS_ALTOS)


def test_trail_files(tmp_path):
    path = tmp_path / "own.trl"
    path.write_bytes(b"\xef\xbb\xbf\r\n 4  2 \r\n #.#  \r\n#\r\n\r\n")
    assert trails.read_trail(path) == (4, 2, ((0, 1), (0, 3), (1, 0)))
    assert problems.ant(path).report("move").hits == 2
    for text, message in (("4\n#", "line 1"), ("2 2\n  #", "column 3"), ("2 2\n\t#", "column 1")):
        path.write_text(text)
        with pytest.raises(ValueError, match=message):
            problems.ant(path)


@pytest.mark.parametrize(
    ("bits", "hits", "text"),
    [
        (3, 6, "(or (and a0 d1) (and (not a0) d0))"),
        (6, 40, "(if a1 (if a0 d3 d2) (if a0 d1 d0))"),
        (
            11,
            1152,
            "(if a2 (if a1 (if a0 d7 d6) (if a0 d5 d4)) (if a1 (if a0 d3 d2) (if a0 d1 d0)))",
        ),
    ],
)
def test_multiplexers(bits, hits, text):
    problem = problems.multiplexer(bits)
    assert problem.report("d0")[3:6] == (hits, hits, 2**bits - hits)
    assert problem.report(text).hits == problem.cases == 2**bits


def test_parity_draws_symbols_by_their_weights():
    space = problems.odd_parity(3, True, weights={"ARG0": 20}).space
    weights = dict(zip((s.name for s in space.grammar.symbols), space.weights, strict=True))
    assert weights["ARG0"] == 20 * weights["ARG1"]


def test_parity():
    even = f"main: (ADF0 (ADF0 D0 D1) (ADF0 D2 D3)) {EQUAL}"
    assert problems.even_parity(4, adfs=True).report(even).hits == 16
    assert problems.odd_parity(4, adfs=True).report(even).hits == 0
    assert problems.odd_parity(3, True).report(f"(ADF0 (ADF0 D0 D1) D2) {EQUAL}").hits == 8
    assert (
        problems.even_parity(3, True).report(f"(ADF0 (ADF0 D0 D1) (nand D2 D2)) {EQUAL}").hits == 8
    )
    assert problems.odd_parity(10).report("(nor D0 (and D3 D9))").hits == 512


def test_lawnmower():
    problem = problems.lawnmower()
    for text, mown, place, value in (
        ("mow", 1, (5, 4), 0),
        ("(progn2 mow (frog [1,0]))", 2, (5, 5), 8),
        ("(progn2 left (frog (v8a [7,2] [2,1])))", 1, (4, 2), 11),
    ):
        state, result = problem.space.parse(text).run(mower.START)
        assert ((state.x, state.y), result) == (place, value)
        assert problem.report(text).hits == mown and problem.report(text).text == text
    perfect = """main: (ADF1 (ADF1 (ADF1 (ADF1 [0,1]))))
        ADF0: (progn2 (progn2 (progn2 mow mow) (progn2 mow mow))
                      (progn2 (progn2 mow mow) (progn2 mow mow)))
        ADF1: (progn2 (progn2 ADF0 (frog ARG0)) (progn2 ADF0 (frog ARG0)))"""
    assert problems.lawnmower(adfs=True).report(perfect).standardised == 0


def test_edge_encoding():
    problem = problems.tomita3()
    assert problem.args[1].tolist() == [True] * 13 + [False] * 12
    perfect = "(s2 (a2 (a (loop2 (loop2 (loop (loop 1 1) (split 0 0)) (split 1 1)) 0))))"
    for text, wrong in (
        ("0", 0.52),
        ("(s2 (a2 (loop2 (loop2 e 0) 1)))", 0.48),
        ("(s2 (a2 (loop2 (a (loop (split 1 1) 0)) 0)))", 0.28),
        (perfect, 0),
    ):
        assert problem.report(text).standardised == pytest.approx(wrong)
    everything = problems.tomita3(14)
    assert everything.args[1].sum() == 5566
    assert everything.report(perfect).hits == 32767 and problem.report(perfect).nodes == 16


@pytest.mark.parametrize(
    "call",
    [
        lambda: problems.multiplexer(7),
        lambda: problems.even_parity(40),
        lambda: problems.lawnmower(adfs="no"),
        lambda: problems.santa_fe(0),
        lambda: problems.forecast([1, 2, np.nan, 4, 5, 6]),
        lambda: ex.solve(problems.quartic(), ex.CMAES()),
    ],
)
def test_bad_arguments(call):
    with pytest.raises((ValueError, TypeError), match=r"must be|Use one of .*GP"):
        call()
