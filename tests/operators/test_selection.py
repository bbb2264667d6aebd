import jax
import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

import evojax_lib as ex
from evojax_lib import operators as op
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.space import as_space
from evojax_lib.operators import selection, sharing

pytestmark = pytest.mark.usefixtures("quick_compile")
nan, inf = np.nan, np.inf
F = np.array([-20.0, -80, -5, -40, -10])
RANKS = np.argsort(np.argsort(F))


@pytest.mark.parametrize(
    ("rule", "chances"),
    [
        (op.Roulette(), F / F.sum()),
        (op.Roulette("standardised"), np.array([15, 75, 0, 35, 5]) / 130),
        (op.Roulette("adjusted", best=-89), 1 / (90 + F) / (1 / (90 + F)).sum()),
        (op.LinearRank(1.6), (1.6 - 0.3 * RANKS) / 5),
        (op.Truncation(0.6), (RANKS < 3) / 3),
        (op.Tournament(), ((5 - RANKS) ** 2 - (4 - RANKS) ** 2) / 5**2),
        (op.Tournament(balanced=True), ((5 - RANKS) ** 2 - (4 - RANKS) ** 2) / 5**2),
        (op.Tournament(4), ((5 - RANKS) ** 4 - (4 - RANKS) ** 4) / 5**4),
    ],
)
def test_frequencies_match_their_theory(rule, chances):
    counts = np.bincount(rule(0, F, 20_000), minlength=5)
    assert not counts[chances == 0].any()
    assert stats.chisquare(counts[chances > 0], 20_000 * chances[chances > 0]).pvalue > 1e-3


def test_balanced_tournaments_give_the_best_all_its_turns():
    for key in range(20):
        winners = op.Tournament(3, balanced=True)(key, np.arange(1000.0))
        assert (winners == 0).sum() == 3


def test_the_worked_roulette():
    chances = op.Roulette().probabilities([-80, -40, -20, -10])
    np.testing.assert_allclose(chances, [0.53, 0.27, 0.13, 0.067], atol=0.004)
    assert jax.jit(selection.spin)(chances, np.uint32(0.83 * 2**32)) == 2


def test_the_worked_generation_on_x_squared():
    problem = ex.problems.x_squared()
    f = np.array([-problem(x) for x in (0b01101, 0b11000, 0b01000, 0b10011)])
    assert (-f).tolist() == [169, 576, 64, 361]
    chances = np.asarray(op.Roulette().probabilities(f))
    np.testing.assert_allclose(chances, [0.144444, 0.492308, 0.054701, 0.308547], atol=1e-6)
    pools = np.asarray(jax.vmap(lambda key: op.StochasticUniversal()(key, f))(np.arange(2000)))
    copies = (pools[..., None] == np.arange(4)).sum(1)
    assert (abs(copies - 4 * chances) < 1).all()
    np.testing.assert_allclose(copies.mean(0), [0.58, 1.97, 0.22, 1.23], atol=0.04)
    assert stats.mode(copies @ [1000, 100, 10, 1]).mode == 1201
    np.testing.assert_allclose((pools == 1).mean(0), chances[1], atol=0.04)


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        ([1, 2, 3, 3], [2 / 3, 1 / 3, 0, 0]),
        ([-3, 1, 0, 1], [0.8, 0, 0.2, 0]),
        ([0, 0, 0, 0], [0.25] * 4),
        ([7, 7, nan, inf], [0.5, 0.5, 0, 0]),
        ([nan] * 4, [0.25] * 4),
        ([inf, nan, inf, nan], [0.5, 0, 0.5, 0]),
        ([-inf, -1, 0, nan], [1, 0, 0, 0]),
        ([-3e38, 3e38, 0, 3e38], [2 / 3, 0, 1 / 3, 0]),
    ],
)
def test_roulette_takes_any_values(f, expected):
    np.testing.assert_allclose(op.Roulette().probabilities(f), expected, atol=1e-6)
    chances = np.asarray(op.Roulette("normalised").probabilities(f))
    assert chances.min() >= 0 and chances.sum() == pytest.approx(1)


def test_the_infeasible_get_less_and_ties_share():
    fitness = Fitness.of(np.float32([1, 2, -9, -99]), np.float32([[0], [0], [1], [2]]))
    np.testing.assert_allclose(op.Roulette().probabilities(fitness), np.array([3, 2, 1, 0]) / 6)
    chances = op.LinearRank(2).probabilities([0, 1, 1, nan])
    np.testing.assert_allclose(chances, [0.5, 0.25, 0.25, 0], atol=1e-7)


def test_the_four_measures_of_fitness():
    assert op.scaling.adjusted([6.8715], best=0) == pytest.approx(0.1270, abs=1e-4)
    assert op.scaling.raw([-3, -1]).tolist() == [3, 1]
    assert op.scaling.standardised([-3, -1]).tolist() == [0, 2]
    np.testing.assert_allclose(op.scaling.normalised([-3, -1]), [0.75, 0.25])


def test_the_best_share_of_pairs():
    first, second = [1, 5, 0, nan], [2, 5, 9, 0]
    assert op.BestPairs(0.5)(first, second).tolist() == [True, False, True, False]
    assert op.BestPairs(0.25, difference=True)(first, second).tolist() == [0, 0, 1, 0]
    assert op.RandomPairs()(first, second).all()


@pytest.mark.parametrize(
    ("rule", "children", "survivors"),
    [
        (op.Generational(), [9, 8, nan, 2], [4, 5, 6, 7]),
        (op.Competition(), [5, 8, nan, 2], [0, 1, 4, 7]),
        (op.Elitism(2), [9, 8, nan, 2], [0, 1, 5, 7]),
        (op.Elitism(2), [0, 2, 2, 9], [1, 4, 5, 6]),
        (op.SteadyState(2), [9, 8], [0, 1, 4, 5]),
    ],
)
def test_who_survives(rule, children, survivors):
    assert sorted(rule([3, 1, nan, 5], children).tolist()) == survivors


def test_sharing_divides_by_the_niche_count():
    space = as_space((ex.Real(0, 10, 2), ex.Binary(2), ex.Permutation(4)))
    xs = (
        np.float32([[0, 0], [4, 4], [10, 10]]),
        np.array([[0, 0], [0, 1], [1, 1]]),
        np.array([[0, 1, 2, 3], [0, 1, 2, 3], [3, 2, 1, 0]]),
    )

    def shared(xs, f):
        return op.Sharing(0.45).rated(space, jax.vmap(space.encode)(xs), Fitness.of(f)).values

    # The first two are (0.4 + 0.5) / 4 apart, which is half the radius.
    np.testing.assert_allclose(
        jax.jit(shared)(xs, -np.float32([6, 3, 6])), [-2 / 3, -1 / 3, -1], 1e-6
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: op.Roulette("linear")(0, F), "one of 'raw', 'standardised'"),
        (lambda: op.Tournament(0)(0, F), "size must be at least 1"),
        (lambda: op.Truncation(0)(0, F), "share must be"),
        (lambda: op.LinearRank(3)(0, F), r"pressure must be .* \[1, 2\]"),
        (lambda: op.Tournament()(0, [[1, 2]]), r"shape \(1, 2\)"),
        (lambda: op.Elitism(5)(F, F), "pop_size of at least 6"),
        (lambda: op.SteadyState(2)(F, F), "must hold 2 values"),
        (lambda: ex.GA(selection="roulette").init(0, ex.Binary(3)), "must be a Selection"),
        (lambda: ex.CCGA(survival=op.SteadyState()).init(0, ex.Binary(3)), "cannot be SteadyState"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()


@pytest.mark.parametrize("power", [1.0, 0.5, 3.0])
def test_niche_counts_follow_scipys_distances_on_a_mixed_space(power):
    rng = np.random.default_rng(0)
    xs = rng.random((30, 11)) * 4, rng.random((30, 70)) < 0.5, rng.integers(3, size=(30, 9))
    space = as_space((ex.Real(0, 4, shape=11), ex.Binary(70), ex.Choice(3, shape=9)))
    parts = cdist(xs[0], xs[0]) / 4 / 11**0.5, *(cdist(x, x, "hamming") for x in xs[1:])
    distances = np.average(parts, 0, [11, 70, 9])
    counts = jax.jit(sharing.niche_counts)(
        space, jax.vmap(space.encode)(xs), np.zeros(30, int), 0.55, power
    )
    np.testing.assert_allclose(counts, (1 - (distances / 0.55) ** power).clip(0).sum(1), 1e-4)
