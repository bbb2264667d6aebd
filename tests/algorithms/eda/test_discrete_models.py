import functools
import itertools
import math

import jax
import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.stats import chi2_contingency
from sklearn.metrics import mutual_info_score

from evojax_kernels import networks, tallies
from evojax_lib.algorithms.eda import models
from evojax_lib.algorithms.eda.models import Marginals, Network
from evojax_lib.algorithms.eda.models.network import _score

pytestmark = pytest.mark.usefixtures("quick_compile")

N, SIZE = 3000, 6
NONE = np.full((SIZE, 2), -1)
CHAIN = {2: [], 0: [2], 5: [0], 1: [5], 4: [1], 3: [4]}
TREE = {2: [], 0: [2], 5: [2], 1: [2], 4: [1], 3: [1]}
FOREST = {2: [], 0: [2], 5: [2], 1: [], 4: [1], 3: []}
COLLIDER = {0: [], 1: [], 2: [0, 1], 3: [2], 4: [], 5: [3, 4]}
FITS = {
    "chain": Network.chain,
    "tree": Network.tree,
    "forest": functools.partial(Network.forest, threshold=12),
    "k2": functools.partial(Network.search, score="k2", max_parents=2),
    "bic": functools.partial(Network.search, max_parents=2),
}


def sampled(graph, seed=0):
    """A root is rarely 1, and any other bit mostly the OR of its parents."""
    rng, xs = np.random.default_rng(seed), np.zeros((N, SIZE), bool)
    for child, parents in graph.items():
        xs[:, child] = xs[:, parents].any(1) ^ (rng.random(N) < (0.15 if parents else 0.25))
    return xs


def skeleton(edges):
    return {frozenset(edge) for edge in edges}


def edges_of(graph):
    return {(parent, child) for child, parents in graph.items() for parent in parents}


def empirical(xs):
    return np.bincount(np.asarray(xs) @ 2 ** np.arange(SIZE)[::-1], minlength=2**SIZE) / len(xs)


def plain_score(xs, edges, score):
    total = 0
    for child in range(xs.shape[1]):
        parents = [parent for parent, other in edges if other == child]
        codes = xs[:, [child, *parents]] @ 2 ** np.arange(len(parents) + 1)
        for counts in np.bincount(codes, minlength=2 << len(parents)).reshape(-1, 2):
            if score == "k2":
                total += sum(map(math.lgamma, counts + 1)) - math.lgamma(counts.sum() + 2)
            else:
                total += sum(m * math.log(m / counts.sum()) for m in counts if m)
                total -= math.log(len(xs)) / 2
    return total


def neighbours(edges, deleting):
    """Every network one edge away that has no cycle and at most two parents a bit."""
    for edge in itertools.permutations(range(SIZE), 2):
        matrix = np.zeros((SIZE, SIZE))
        for parent, child in edges ^ {edge}:
            matrix[parent, child] = 1
        valid = matrix.sum(0).max() <= 2 and not np.linalg.matrix_power(matrix, SIZE).any()
        if valid and (deleting or edge not in edges):
            yield edges ^ {edge}


def test_the_values_of_four_strings():
    xs, none, edge = [[0, 0]] * 3 + [[1, 1]], [[-1], [-1]], [[-1], [0]]
    scores = [models.network_score(xs, p, s) for s in ("k2", "bic") for p in (none, edge)]
    np.testing.assert_allclose(scores, [*np.log([1 / 400, 1 / 160]), -5.884975, -4.328782], 1e-5)
    assert models.chi_squared(xs)[0, 1] == pytest.approx(4)
    assert models.mutual_information(xs)[0, 1] == pytest.approx(0.562335, 1e-5)
    forest = Network.forest(xs)
    assert forest.edges() == [(0, 1)]
    np.testing.assert_allclose(forest.tables, [[2 / 6, 1 / 2], [1 / 5, 2 / 3]], 1e-6)


def test_only_the_joint_table_sees_parity():
    xs = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
    assert Network.forest(xs).edges() == []
    table = np.asarray(Network.complete(xs, pseudocount=0).joint())
    np.testing.assert_array_equal(table, (np.indices((2, 2, 2)).sum(0) % 2 == 0) / 4)


def test_pair_statistics_and_the_tree_match_scipy_and_scikit_learn():
    xs = sampled(COLLIDER)
    information, chi2 = np.asarray(models.mutual_information(xs)), models.chi_squared(xs)
    for i, j in itertools.combinations(range(SIZE), 2):
        table = np.bincount(2 * xs[:, i] + xs[:, j]).reshape(2, 2)
        assert np.asarray(chi2)[i, j] == pytest.approx(chi2_contingency(table, False)[0], 1e-3)
        assert information[i, j] == pytest.approx(mutual_info_score(xs[:, i], xs[:, j]), abs=1e-6)
    heaviest = minimum_spanning_tree(np.triu(1 - information, 1)).nonzero()
    assert skeleton(Network.tree(xs).edges()) == skeleton(zip(*heaviest, strict=True))


@pytest.mark.parametrize(
    ("name", "graph"),
    [("chain", CHAIN), ("tree", TREE), ("forest", FOREST), ("k2", FOREST), ("bic", TREE)],
)
def test_recovers_a_known_graph_and_its_samples_match(name, graph):
    xs = sampled(graph)
    network = FITS[name](xs)
    assert skeleton(network.edges()) == skeleton(edges_of(graph))
    joint = np.asarray(network.joint()).ravel()
    assert abs(joint - empirical(xs)).max() < 0.02
    assert abs(joint - empirical(network.sample(1, 20_000))).max() < 0.01


@pytest.mark.parametrize("score", ["k2", "bic"])
def test_a_search_finds_the_parents_of_a_collider(score):
    found = FITS[score](sampled(COLLIDER)).edges()
    assert skeleton(found) >= skeleton(edges_of(COLLIDER)) and len(found) <= 7


@pytest.mark.parametrize("total", [tallies.in_turn, tallies.at_once])
@pytest.mark.parametrize("deleting", [False, True])
def test_both_forms_of_the_search_end_where_no_move_gains(total, deleting):
    climb = jax.jit(functools.partial(networks.climb, deleting=deleting, total=total))
    wrong = np.array([[5, 3], [0, -1], [-1, -1], [4, 2], [-1, -1], [2, 4]], np.int32)
    for seed, graph in enumerate([COLLIDER, TREE, FOREST]):
        xs = sampled(graph, seed)
        for score in ("k2", "bic"):
            start = wrong if deleting else NONE.astype(np.int32)
            parents = climb(tallies.to_columns(xs), _score(N, score, 0.5), start)
            edges = set(Network.fit(xs, parents).edges())
            reached = plain_score(xs, edges, score)
            assert models.network_score(xs, parents, score) == pytest.approx(reached, abs=0.02)
            assert (
                max(plain_score(xs, e, score) for e in neighbours(edges, deleting)) < reached + 0.01
            )


def test_the_search_takes_the_same_steps_as_a_plain_one():
    xs, edges = sampled(COLLIDER), set()
    score = functools.partial(plain_score, xs, score="k2")
    while score(best := max(neighbours(edges, False), key=score)) > score(edges):
        edges = best
    assert set(FITS["k2"](xs).edges()) == edges


@pytest.mark.parametrize("name", FITS)
def test_constant_and_identical_columns_give_valid_models(name):
    twins = sampled(TREE)[:, [0, 0, 0, 1, 1, 1]]
    twins[:, 4:] = [False, True]
    for xs in (twins, np.ones((N, SIZE), bool)):
        network = FITS[name](xs)
        assert 0 < np.min(network.tables) <= np.max(network.tables) < 1
        assert np.sum(np.asarray(network.joint())) == pytest.approx(1, 1e-5)
    assert name in ("chain", "tree") or network.edges() == []


def test_sampling_follows_parents_across_words():
    parents = (np.arange(70) + 33)[:, None]
    parents[parents >= 70] = -1
    xs = np.random.default_rng(0).random((99, 33))[:, np.arange(70) % 33] < 0.5
    drawn = np.asarray(Network.fit(xs, parents, 0).sample(0, 200))
    assert (drawn[:, :37] == drawn[:, 33:]).all() and 0.4 < drawn.mean() < 0.6


def test_marginals_keep_their_margin_and_their_samples_match():
    model = Marginals.fit([[0, 2], [0, 2], [1, 2], [0, 2]], options=3, margin=0.1)
    expected = np.array([[0.1 + 0.7 * 0.65 / 0.8, 0.1 + 0.7 * 0.15 / 0.8, 0.1], [0.1, 0.1, 0.8]])
    np.testing.assert_allclose(model.probabilities, expected, 1e-6)
    drawn = np.asarray(model.sample(0, 20_000))
    np.testing.assert_allclose((drawn[..., None] == np.arange(3)).mean(0), expected, atol=0.012)
    ones = np.linspace(0, 1, 40, dtype=np.float32)
    drawn = np.asarray(Marginals(np.stack([1 - ones, ones], 1)).sample(0, 20_000))
    np.testing.assert_allclose(drawn.mean(0), ones, atol=0.015)  # 4 standard errors
    assert not drawn[:, 0].any() and drawn[:, -1].all()
    assert abs(np.corrcoef(drawn[:, 1:-1].T) - np.eye(38)).max() < 0.035


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Network.tree([0, 1]), "a row for each sample"),
        (lambda: Network.tree([[0, 2]]), "from 0 to 1"),
        (lambda: Network.fit([[0, 1]], [[1], [0]]), "cycle"),
        (lambda: Network.fit([[0, 1]], [[], [0]]), "filled up with -1"),
        (lambda: Network.fit([[0, 1]], [[-1, -1], [0, 0]]), "twice"),
        (lambda: Network.search([[0, 1]], "aic"), "'k2', 'bic'"),
        (lambda: Network.search([[0, 1]], max_parents=12), "from 1 to 11"),
        (lambda: Network.complete(np.zeros((1, 13))), "block must be from 1 to 12"),
        (lambda: Network.tree(np.zeros((1, 10**6), bool)), "GiB"),
        (lambda: Marginals.fit([[0, 3]], options=3), "from 0 to 2"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
