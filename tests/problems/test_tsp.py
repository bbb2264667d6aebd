import itertools
import tracemalloc

import jax
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import pairwise_distances

import evojax_lib as ex
from evojax_lib.plots.tours import tour as plot_tour
from evojax_lib.problems.routing import tsp
from evojax_lib.problems.routing.neighbours import neighbours
from evojax_lib.problems.routing.reduced import reduced

SHORT = {"algorithm": ex.GA(pop_size=8), "max_generations": 5, "history": 0}


def all_tours(n):
    return np.array([(0, *rest) for rest in itertools.permutations(range(1, n))])


def lengths(matrix, tours):
    return matrix[tours, np.roll(tours, -1, -1)].sum(-1)


def improved(problem, tour):
    return jax.jit(problem.improve)(tour, jax.random.key(0), *problem.args)


def test_the_defaults_come_within_half_a_percent(data):
    problem = tsp(data / "tsplib" / "a280.tsp")
    result = ex.solve(problem)
    assert result.f == problem.length(result.x) <= 1.005 * 2579
    assert result.generations * 64 < result.evals <= 1_000_000


def test_costs_without_geometry_come_close_to_the_assignment_bound():
    rng = np.random.default_rng(4)
    matrix = rng.integers(1, 1000, (200, 200)).astype(float)
    np.fill_diagonal(matrix, 1e6)
    bound = matrix[linear_sum_assignment(matrix)].sum()
    # A toll for entering each city lengthens all tours alike, but hides the cheap edges.
    tolls = rng.integers(0, 5000, 200)
    # Missing roads are far beyond float32's precision, and halves keep the search in float32.
    problem = tsp(distances=np.where(matrix > 100, 1e10, matrix + tolls + 0.5), kicks=300)
    assert not problem.x64
    assert problem(improved(problem, np.arange(200))[0]) - (tolls + 0.5).sum() <= 1.02 * bound


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("values", [[7], [0, 1], [-3, 0.5, 9, 1e10]])
def test_reduced_costs_shorten_all_tours_alike(values, directed):
    matrix = np.random.default_rng(5).choice(values, (6, 6))
    matrix = matrix if directed else matrix + matrix.T
    guide = reduced(matrix, directed)
    assert np.ptp(lengths(matrix, all_tours(6)) - lengths(guide, all_tours(6))) < 1e-4
    assert directed or (guide == guide.T).all()


def test_lengths_past_float32_are_ranked_and_reported_exactly(quick_compile):
    matrix = 10**8 + np.random.default_rng(0).integers(0, 4, (7, 7))
    best = lengths(matrix, all_tours(7)).min()
    assert np.float32(best) == np.float32(best + 1)
    problem = tsp(distances=matrix)
    result = ex.solve(problem, **SHORT)
    assert result.f == problem(result.x) == best
    assert result.state is None and not jax.config.jax_enable_x64
    blind = tsp(distances=matrix, improve=False)
    runs = ex.sweep(blind, ex.RandomSearch(pop_size=512), seeds=2, target=best, max_evals=10**5)
    assert (runs.f == best).all() and (lengths(matrix, runs.x) == best).all()
    with pytest.raises(ValueError, match="need float64"):
        jax.vmap(lambda key: ex.solve(problem, key=key).f)(np.arange(2))


@pytest.mark.parametrize("kind", ["TSP", "ATSP"])
def test_fixed_edges_are_kept_at_least_cost(tmp_path, kind, quick_compile):
    matrix = np.random.default_rng(1).integers(1, 100, (8, 8))
    matrix[[0, 5, 2], [5, 3, 7]] = 500
    matrix = matrix + matrix.T if kind == "TSP" else matrix
    path = tmp_path / "fixed.tsp"
    path.write_text(
        f"TYPE: {kind}\nDIMENSION: 8\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\n"
        "FIXED_EDGES_SECTION\n1 6\n6 4\n3 8\n-1\n"
        f"EDGE_WEIGHT_SECTION\n{' '.join(map(str, matrix.flat))}"
    )
    problem, tours = tsp(path, kicks=50), all_tours(8)
    costs = matrix[tours, np.roll(tours, -1, 1)]
    allowed = (costs >= 500).sum(1) == 3
    missing = jax.vmap(lambda tour: problem.constraints(tour, *problem.args))(tours)
    np.testing.assert_array_equal(missing == 0, allowed)
    assert problem(improved(problem, tours[0])[0]) == costs[allowed].sum(1).min()


def test_twenty_thousand_cities_need_no_matrix(x64, quick_compile):
    points = np.random.default_rng(2).integers(0, 10**7, (20_000, 2))
    tracemalloc.start()
    problem = tsp(coordinates=points, metric="ceil_2d", kicks=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6 and problem.x64
    strips = np.lexsort((points[:, 1], points[:, 0] // 10**5))
    tour, spent = improved(problem, strips)
    exact = np.ceil(np.linalg.norm(points[tour] - points[np.roll(tour, 1)], axis=1)).sum()
    assert jax.jit(problem.fn)(tour, *problem.args) == problem.length(tour) == exact
    # The shortest tour through many uniform points tends to 0.7124 sqrt(n area).
    assert exact < 1.08 * 0.7124 * np.sqrt(20_000) * 1e7 and spent > 1


def test_neighbours_hold_the_nearest_and_reach_out_of_a_cluster():
    rng = np.random.default_rng(3)
    points = rng.random((3000, 2))
    matrix = pairwise_distances(points)
    near = neighbours(lambda a, b: matrix[a, b], 3000, points)
    assert (
        (matrix.argpartition(3)[:, :4, None] == np.c_[near, np.arange(3000)][:, None]).any(2).all()
    )
    two = np.r_[points[:50], points[50:100] + 100]
    assert (tsp(coordinates=two).args[0].near[0, :50] >= 50).any()
    apart = pairwise_distances(two)
    assert (neighbours(lambda a, b: apart[a, b], 100, None, spread=True)[:50] >= 50).any()


@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_the_smallest_instances(n, quick_compile):
    matrix = np.random.default_rng(n).random((n, n)) * (1 - np.eye(n))
    problem, tours = tsp(distances=matrix), all_tours(n)
    worst = tours[lengths(matrix, tours).argmax()]
    best = improved(problem, worst)[0] if problem.improve else worst
    assert problem(best) == pytest.approx(lengths(matrix, tours).min())


def test_coordinates_are_not_rounded_and_search_can_be_turned_off(quick_compile):
    problem = tsp(coordinates=[[0, 0], [1, 0], [0, 1]], improve=False, optimum=3.5)
    assert problem.improve is None and problem.optimum == 3.5
    assert problem([0, 1, 2]) == pytest.approx(2 + 2**0.5, rel=1e-15)
    assert jax.vmap(problem)(np.array([[2, 1, 0]])) == pytest.approx(2 + 2**0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs one of"),
        ({"path": "a.tsp", "distances": [[0]]}, "not path and distances"),
        ({"path": np.zeros((3, 2))}, "coordinates= or distances="),
        ({"coordinates": np.zeros((2, 5))}, r"shape \(n, 2\) or \(n, 3\), not \(2, 5\)"),
        ({"coordinates": np.zeros((0, 2))}, "must have shape"),
        ({"coordinates": [[0, 1], [np.nan, 2]]}, r"holds nan at \[1, 0\]"),
        ({"coordinates": [["a", "b"]]}, "real numbers"),
        ({"coordinates": np.broadcast_to(0, (10**9, 2))}, "at most 100,000 rows"),
        ({"coordinates": [[0, 0]], "metric": "taxi"}, "metric must be one of"),
        ({"coordinates": [[0, 0]], "kicks": -1}, "kicks must be"),
        ({"coordinates": [[0, 0]], "improve": "no"}, "True or False"),
        ({"distances": np.zeros((2, 3))}, r"shape \(n, n\)"),
        ({"distances": [[0, np.inf], [1, 0]]}, "high finite cost"),
        ({"distances": [[0]], "metric": "GEO"}, "is for coordinates"),
    ],
)
def test_wrong_arguments(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tsp(**arguments)


def test_the_plot_closes_the_tour_and_places_cities_from_distances(tmp_path):
    points, order = np.array([[0, 0], [4, 0], [4, 3], [0, 3]]), [1, 2, 3, 0]
    figure = plot_tour(tsp(coordinates=points).replace(name=r"$\bad$"), order)
    np.testing.assert_array_equal(figure.axes[0].lines[0].get_xydata(), points[[*order, 1]])
    assert figure.axes[0].get_title() == r"$\bad$: length 14"
    figure.savefig(tmp_path / "tour.png")
    problem = tsp(distances=np.linalg.norm(points[:, None] - points, axis=2))
    steps = np.linalg.norm(
        np.diff(plot_tour(problem, order).axes[0].lines[0].get_xydata(), axis=0), axis=1
    )
    np.testing.assert_allclose(steps / steps[0], [1, 4 / 3, 1, 4 / 3])
    with pytest.raises(ValueError, match="repeats 1"):
        plot_tour(problem, [1, 1, 2, 3])
