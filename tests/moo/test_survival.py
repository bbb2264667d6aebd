"""Each rule of survival against a plain version that follows its paper."""

import jax
import moocore
import numpy as np
import pytest

from evojax_kernels import epsilon, order, thinning
from evojax_lib.algorithms.moo import nsga3, spea2
from evojax_lib.algorithms.moo.cut import Cut
from pareto import brute

pytestmark = pytest.mark.usefixtures("quick_compile")

COMMON = np.array([(1, 5), (2, 3), (4, 1), (3, 4), (4, 4), (5, 5)], np.float32)
ALL, REMOVALS = np.ones(50, bool), np.int32(35)


def curved(objectives):
    return brute.sphere(np.random.default_rng(0), 50, objectives)


def test_spea2_on_the_common_example():
    assert spea2.raw_fitness(order.to_keys(COMMON)).tolist() == [0, 0, 0, 3, 7, 9]
    expected = [0.236068, 0.236068, 0.2, 0.292893, 0.292893, 0.236068]
    np.testing.assert_allclose(spea2.density(COMMON), expected, 1e-5)
    points = np.resize(COMMON, (50, 2))
    left = thinning.by_distance(points, np.arange(50) < 3, np.int32(1))
    assert np.flatnonzero(left).tolist() == [0, 2]


def test_spea2_truncation_is_exact_with_ties_and_copies():
    def distances(points):
        return np.sort(((points[:, None] - points) ** 2).sum(-1)).tolist()

    rng = np.random.default_rng(0)
    line = np.arange(50)[:, None] * [1, -1]
    for points in (curved(2), line, line // 4, *rng.integers(0, 6, (4, 50, 2))):
        left = thinning.by_distance(points.astype(np.float32), ALL, REMOVALS)
        np.testing.assert_array_equal(left, brute.thinned(points, REMOVALS, distances))


@pytest.mark.parametrize("objectives", [2, 3, 4])
def test_the_least_contributor_goes_each_time(objectives):
    points, top = curved(objectives), np.full(objectives, 2, np.float32)
    points[7] = points[3]
    expected = brute.thinned(points, REMOVALS, lambda fs: moocore.hv_contributions(fs, ref=top))
    left = np.asarray(thinning.by_volume(points, top, ALL, REMOVALS))
    assert sorted(points[left].tolist()) == sorted(points[expected].tolist())


def test_the_most_crowded_goes_each_time():
    points = curved(3)
    points /= np.ptp(points, axis=0)
    expected = brute.thinned(points, REMOVALS, brute.crowding)
    np.testing.assert_array_equal(thinning.by_crowding(points, ALL, REMOVALS), expected)


@pytest.mark.parametrize("kappa", [0.0125, 0.05, 1])
@pytest.mark.parametrize("copies", [1, 10])
def test_the_greatest_epsilon_loss_goes_each_time(kappa, copies):
    def fitness(points):
        terms = np.exp(-(points[:, None] - points).max(-1).astype(float) / kappa)
        return -(terms * (1 - np.eye(len(points)))).sum(0)

    points = np.random.default_rng(0).random((50 // copies, 3), np.float32).repeat(copies, 0)
    left = np.asarray(epsilon.thin(points, np.float32(kappa), ALL, REMOVALS))
    np.testing.assert_array_equal(points[left], points[brute.thinned(points, REMOVALS, fitness)])


def test_nsga3_fills_the_emptiest_directions_first():
    levels = np.array([0, 0, 0, 1, 1, 1, 1, 1, 1, 2])
    niches = np.array([0, 0, 1, 0, 1, 1, 2, 2, 3, 4], np.int32)
    distances = np.array([0, 0, 0, 0, 1, 9, 5, 2, 7, 0], np.float32)
    fill = jax.jit(lambda key: nsga3.fill_niches(key, Cut.of(levels, 6), niches, distances))
    last_places = set()
    for seed in range(20):
        kept = set(fill(np.full(2, seed, np.uint32)).tolist())
        assert kept > {0, 1, 2, 7, 8}
        last_places |= kept - {0, 1, 2, 7, 8}
    assert last_places == {4, 5, 6}
