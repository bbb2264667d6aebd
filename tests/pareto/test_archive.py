"""Sharing, the adaptive grid, clustering and the archive."""

from collections import Counter

import jax
import moocore
import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist

from evojax_kernels import linkage, random
from evojax_lib import pareto
from evojax_lib.pareto import grid
from evojax_lib.pareto.archive import RULES
from evojax_lib.pareto.sharing import covering_radius

pytestmark = pytest.mark.usefixtures("quick_compile")

POINTS = np.random.default_rng(0).random((60, 3))


def test_niche_counts_equal_the_definition():
    distances = cdist(*[POINTS / np.ptp(POINTS, axis=0)] * 2)
    expected = np.maximum(1 - (distances / 0.4) ** 2, 0).sum(1)
    fs = np.vstack([POINTS * [1, 1e6, 1e-6], [np.nan, 0.5, 7]])
    np.testing.assert_allclose(pareto.niche_counts(fs, 0.4, power=2), [*expected, np.inf], 1e-4)
    assert covering_radius(101, 2) == pytest.approx(0.02, 1e-4)
    r = covering_radius(100, 5)
    assert (1 + r) ** 5 - 1 == pytest.approx(100 * r**5, 1e-4)


def test_grid_cells_and_density():
    fs = [[0, 8], [1, 7], [2, 4], [8, 0], [np.inf, -np.inf]]
    assert pareto.grid_cells(fs, 4).tolist() == [[0, 3], [0, 3], [1, 2], [3, 0], [4, -1]]
    assert pareto.grid_density(fs, 4).tolist() == [2, 2, 1, 1, 1]


def test_the_grid_always_drops_from_a_densest_cell_and_a_newcomer_first():
    cells, alive = (POINTS[:, :2] * 3).astype(np.int32), POINTS[:, 2] > 0.2
    keys = random.split(np.zeros(2, np.uint32), 5)
    orders = np.asarray(jax.jit(jax.vmap(lambda key: grid.by_density(key, cells, alive, 7)))(keys))
    assert len({tuple(order) for order in orders}) == 5
    for order in orders[:, : alive.sum()]:
        assert alive[order].all()
        for left in range(len(order), 0, -1):
            counts = Counter(map(tuple, cells[order[:left]]))
            densest = [i for i in order[:left] if counts[tuple(cells[i])] == max(counts.values())]
            assert order[left - 1] in densest
            assert order[left - 1] < 7 or min(densest) >= 7


@pytest.mark.parametrize("size", [1, 7, 30])
def test_clusters_equal_scipys_average_linkage(size):
    alive = np.arange(60) % 5 > 0
    points, merges = POINTS.astype(np.float32), np.int32(48 - size)
    labels = np.asarray(linkage.clusters(points, alive, merges))[alive]
    expected = hierarchy.cut_tree(hierarchy.linkage(POINTS[alive], "average"), size)[:, 0]
    together = expected[:, None] == expected
    np.testing.assert_array_equal(labels[:, None] == labels, together)
    centres = np.asarray(jax.jit(linkage.centres)(points, alive, merges))[alive]
    spreads = (cdist(POINTS[alive], POINTS[alive]) * together).sum(1)
    assert sorted(expected[centres]) == list(range(size))
    assert (spreads <= np.where(together, spreads, np.inf).min(1) + 1e-6)[centres].all()


@pytest.mark.parametrize("batch", [50, 250])
def test_an_archive_with_room_is_the_front_of_all_it_was_offered(batch):
    fs = np.random.default_rng(1).integers(0, 12, (500, 3)).astype(np.float32)
    fs[:, 2] += 12 - fs[:, 0]
    fs[::7, 1] = np.nan
    archive = pareto.Archive.empty(60, 3, {"row": 0}, rule="grid")
    for rows in np.arange(500).reshape(-1, batch):
        archive = archive.add(fs[rows], {"row": rows})
    kept = np.asarray(archive.fs)[archive.mask]
    expected = moocore.filter_dominated(fs[~np.isnan(fs).any(1)])
    assert sorted(map(tuple, kept)) == sorted(map(tuple, expected))
    np.testing.assert_array_equal(fs[archive.xs["row"]][archive.mask], kept)


@pytest.mark.parametrize("rule", RULES)
def test_a_full_archive_thins_the_crowded_part(rule):
    t = np.append(np.linspace(0, 0.02, 30), np.linspace(0.2, 1, 5))
    archive = pareto.Archive.empty(8, 2, rule=rule).add(np.stack([t, 1 - t], 1))
    assert archive.mask.all() and (np.asarray(archive.fs)[:, 0] > 0.1).sum() == 5


def test_an_archive_holds_the_least_violating_point_until_one_is_feasible():
    archive = pareto.Archive.empty(3, 2, constrained=True, rule="grid")
    archive = archive.add([[0, 0], [1, 1]], violation=[2, 1])
    assert not archive.mask.any() and archive.fs[archive.filled].tolist() == [[1, 1]]
    archive = archive.add([[5, 5], [-1, -1]], violation=[0, 0.1])
    assert archive.fs[archive.filled].tolist() == [[5, 5]] and archive.mask.any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pareto.Archive.empty(3, 2, rule="best"), "one of 'crowding'"),
        (lambda: pareto.Archive.empty(3, 2).add(POINTS), r"\(60, 2\) is needed"),
        (lambda: pareto.Archive.empty(3, 3).add(POINTS, POINTS), "example x"),
        (lambda: pareto.Archive.empty(3, 3).add(POINTS, violation=POINTS[:, 0]), "constrained"),
        (lambda: pareto.niche_counts(POINTS, 0), "radius must be a finite"),
        (lambda: pareto.grid_cells(POINTS, 0), "divisions must be from 1"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
