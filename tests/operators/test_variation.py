import jax
import numpy as np
import pytest
from scipy import stats

import evojax_lib as ex
from evojax_kernels import permutations
from evojax_lib import operators as op
from evojax_lib.core.space import as_space
from evojax_lib.operators import variation

pytestmark = pytest.mark.usefixtures("quick_compile")
KEY = np.array([5, 6], np.uint32)
RNG = np.random.default_rng(0)
N = 4000
MIXED = {
    "bits": ex.Binary(33),
    "choice": ex.Choice(3, 2),
    "int": ex.Integer([-(10**9), 4, 0], [10**9, 4, 1]),
    "order": ex.Permutation(7),
    "real": ex.Real([0, 2, -np.inf, -np.inf], [1, 2, 3, np.inf]),
}


def rows(*values):
    return np.tile(values, (N, 1))


def orders(n, count=300):
    return RNG.permuted(np.tile(np.arange(n), (count, 1)), axis=1)


def crossed(kind, space, first, second, **settings):
    return np.asarray(kind(probability=1, **settings)(0, space, first, second))


def follows(sample, cdf):
    return stats.kstest(sample, cdf).pvalue > 1e-3


def evenly(values, kinds):
    counts = np.unique(values, axis=0, return_counts=True)[1]
    return len(counts) == kinds and stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("space", [MIXED, (ex.Binary(1), ex.Real(1, 1), ex.Permutation(1))])
def test_children_of_every_operator_are_valid(space):
    """Half of the couples are equal parents, and some variables have `low = high`."""
    space = as_space(space)
    everything = [getattr(op, name) for name in op.__all__ if name[0].isupper()]
    abstract = op.Crossover, op.Mutation, op.GeneMutation, op.WholeMutation
    kinds = [kind for kind in everything if issubclass(kind, abstract) and kind not in abstract]

    def run(space):
        parents = space.sample(KEY, 60)
        partners = jax.tree.map(lambda leaf: leaf[np.arange(60) // 2 * 2], parents)
        children = {}
        for i, part in enumerate(space.parts):
            for kind in filter(lambda kind: kind().handles(part), kinds):
                if "Default" in kind.__name__:
                    continue
                if issubclass(kind, op.Crossover):
                    child = kind().combine(KEY, part, parents[i], partners[i])
                else:
                    child = kind().perturb(KEY, part, parents[i], 0.7, None)
                children[i, kind.__name__] = child, jax.vmap(part.decode)(child)
        return parents, children

    parents, children = jax.jit(run)(space)
    assert len(children) >= 20
    for (i, name), (genomes, xs) in children.items():
        space.parts[i].check(name, xs, (60,))
        assert genomes.dtype == parents[i].dtype
        if isinstance(space.parts[i], ex.Binary):
            assert (np.bitwise_count(genomes).sum(1) == np.sum(xs, 1)).all()
        if issubclass(getattr(op, name), op.Crossover) and name != "EdgeRecombination":
            np.testing.assert_allclose(genomes[::2], np.array(parents[i])[::2], 1e-7, 0, name)


def test_one_point_crossover_gives_complementary_siblings():
    a, b = rows(15, 14, 13, 12, 11), rows(25, 24, 23, 22, 21)
    child, sibling = (crossed(op.OnePoint, ex.Integer(0, 30, 5), *p) for p in ((a, b), (b, a)))
    after_three = (child == [15, 14, 13, 22, 21]).all(1)
    assert after_three.any() and (sibling[after_three] == [25, 24, 23, 12, 11]).all()
    assert evenly(child, 4)


def test_k_point_crossover_cuts_k_times_anywhere():
    zeros, ones = rows(*[0] * 6), rows(*[1] * 6)
    child = crossed(op.KPoint, ex.Binary(6), zeros, ones, k=3)
    assert (np.diff(child, axis=1).sum(1) == 3).all() and not child[:, 0].any()
    assert evenly(child, 10)


def test_uniform_crossover_and_its_probability():
    zeros, ones = rows(*[0] * 40), rows(*[1] * 40)
    assert evenly(crossed(op.Uniform, ex.Binary(40), zeros, ones)[:, 30:34], 16)
    child = np.asarray(op.Uniform(0.3, probability=0.6)(0, ex.Choice(2, 40), zeros, ones))
    np.testing.assert_allclose([child.any(1).mean(), child.mean()], [0.6, 0.18], rtol=0.05)


def test_intermediate_is_the_mean_and_blend_is_uniform():
    a, b = rows(1.0), rows(3.0)
    assert (crossed(op.Intermediate, ex.Real(shape=1), a, b) == 2).all()
    assert follows(crossed(op.Blend, ex.Real(shape=1), a, b)[:, 0], stats.uniform(0, 4).cdf)


def test_sbx_and_polynomial_mutation_are_distributed_like_pymoo():
    sbx, pm = (
        pytest.importorskip(f"pymoo.operators.{m}") for m in ("crossover.sbx", "mutation.pm")
    )
    low, high, space = np.zeros(2), np.array([1.0, 5]), ex.Real(0, [1, 5])
    a, b, rng = rows(0.05, 3), rows(0.6, 2), np.random.default_rng(1)
    eta, half = np.full((N, 1), 2.0), np.full((N, 1), 0.5)
    theirs = sbx.cross_sbx(np.stack([a, b]), low, high, eta, half, half, random_state=rng)[0]
    mutants = pm.mut_pm(a, low, high, eta[:, 0], half[:, 0], False, random_state=rng)
    for ours, peer in [
        (crossed(op.SBX, space, a, b, eta=2), theirs),
        (op.Polynomial(0.5, eta=2)(0, space, a), mutants),
    ]:
        for column in zip(np.asarray(ours).T, peer.astype(np.float32).T, strict=True):
            assert stats.ks_2samp(*column).pvalue > 1e-3


def test_gaussian_steps_are_a_fraction_of_the_range():
    mutants = op.Gaussian(sigma=0.01)(0, ex.Real([-50, -np.inf], [50, np.inf]), rows(0.0, 0.0))
    assert follows((mutants / np.array([1, 0.01])).ravel(), "norm")


def test_creep_and_reset_change_to_other_values():
    space = ex.Integer(0, 9, 2)
    crept = np.asarray(op.Creep(1, step=2)(0, space, rows(5, 9)))
    assert set(crept[:, 0]) == {3, 4, 6, 7} and set(crept[:, 1]) == {7, 8} and evenly(crept, 8)
    reset = np.asarray(op.RandomReset(1)(0, space, rows(5, 9)))
    assert evenly(reset, 81) and (reset != [5, 9]).all()
    steps = np.abs(op.Creep(1)(0, ex.Integer(0, 999_999, 1), rows(0)))
    assert evenly(np.log10(steps).astype(int), 6)


def test_the_worked_tour_crossover():
    a, b = np.arange(8), np.array([8, 3, 6, 1, 7, 5, 2, 4]) - 1
    children = crossed(op.PrefixFill, ex.Permutation(8), rows(*a), rows(*b))
    assert [1, 2, 3, 4, 5, 8, 6, 7] in (children + 1).tolist()
    assert (jax.jit(permutations.fill)(a, b, 0, 5) + 1).tolist() == [1, 2, 3, 4, 5, 8, 6, 7]


def plain_order(a, b, start, stop):
    rest = [v for v in b[stop:] + b[:stop] if v not in a[start:stop]]
    return np.roll(a[start:stop] + rest, start).tolist()


def plain_pmx(a, b, start, stop):
    child = list(b)
    for place in range(start, stop):
        other = child.index(a[place])
        child[place], child[other] = child[other], child[place]
    return child


def plain_cycle(a, b, *_):
    child, parents = [v if v == w else None for v, w in zip(a, b, strict=True)], (a, b)
    while None in child:
        place = child.index(None)
        while child[place] is None:
            child[place], place = parents[0][place], a.index(b[place])
        parents = parents[::-1]
    return child


@pytest.mark.parametrize(
    ("kind", "plain"),
    [(op.OrderCrossover, plain_order), (op.PMX, plain_pmx), (op.CycleCrossover, plain_cycle)],
)
def test_permutation_crossovers_follow_their_definitions(kind, plain):
    first, second = orders(9), orders(9)
    children = crossed(kind, ex.Permutation(9), first, second)
    for a, b, child in zip(first.tolist(), second.tolist(), children.tolist(), strict=True):
        assert any(child == plain(a, b, i, j) for i in range(8) for j in range(i + 2, 10))
    assert (children != first).any(1).mean() > 0.5


def test_edge_recombination_takes_the_neighbour_with_fewest_left():
    first, second = orders(12), orders(12)
    children = crossed(op.EdgeRecombination, ex.Permutation(12), first, second)
    for *parents, child in zip(first, second, children, strict=True):
        near = {v: set() for v in child}
        for tour in parents:
            for v, w in zip(tour, np.roll(tour, 1), strict=True):
                near[v].add(w), near[w].add(v)
        for done in range(1, 12):
            left = set(child[done:])
            options = {v: len(near[v] & left) for v in near[child[done - 1]] & left}
            assert not options or options[child[done]] == min(options.values())


@pytest.mark.parametrize(
    ("kind", "move"),
    [
        (op.Swap, lambda x, i, j: [{i: j, j: i}.get(v, v) for v in x]),
        (op.Insertion, lambda x, i, j: np.insert(np.delete(x, i), j, i)),
        (op.Inversion, lambda x, i, j: x[:i] + x[i : j + 1][::-1] + x[j + 1 :] if i < j else None),
    ],
)
def test_permutation_mutations_reach_exactly_their_neighbourhood(kind, move):
    x = list(range(6))
    moves = [move(x, i, j) for i in x for j in x if i != j]
    mutants = np.asarray(kind(1)(0, ex.Permutation(6), rows(*x)))
    assert set(map(tuple, mutants)) == {tuple(m) for m in moves if m is not None}


def test_scramble_shuffles_a_segment():
    mutants = np.asarray(op.Scramble(1)(0, ex.Permutation(4), rows(0, 1, 2, 3)))
    assert len(np.unique(mutants, axis=0)) == 24
    # Three of the six segments hold the first place, and move it in 1/2, 2/3 and 3/4 of cases.
    np.testing.assert_allclose((mutants[:, 0] != 0).mean(), (1 / 2 + 2 / 3 + 3 / 4) / 6, rtol=0.07)


def test_a_mixed_space_mutates_one_variable_on_average_and_a_neighbour_always():
    space = as_space((ex.Binary(12), ex.Choice(3, 4), ex.Integer(0, 9, 3), ex.Real(0, 1, 1)))

    def changes(space):
        genomes = space.sample(KEY, N)
        mutants = variation.mutate(KEY + 1, space, op.DefaultMutation(), genomes)
        moves = variation.neighbours(KEY + 1, space, op.DefaultMutation(0.0), genomes)
        xs, *others = map(jax.vmap(space.decode), (genomes, mutants, moves))
        return [jax.tree.map(lambda a, b: a != b, xs, other) for other in others]

    mutants, moves = (np.hstack(parts) for parts in jax.jit(changes)(space))
    np.testing.assert_allclose([mutants.mean(0), moves.mean(0)], 1 / 20, rtol=0.25)
    assert (moves.sum(1) == 1).all()


def test_one_operator_goes_to_the_parts_that_it_handles():
    space = {"bits": ex.Binary(50), "n": ex.Integer(0, 9)}
    mutants = op.BitFlip(1)(0, space, {"bits": rows(*[0] * 50), "n": np.zeros(N)})
    assert mutants["bits"].all() and 0.01 < (mutants["n"] != 0).mean() < 0.03


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: op.SBX()(0, ex.Binary(1), [[0]], [[1]]), "SBX.* Binary space. Use Uniform"),
        (lambda: op.BitFlip(2)(0, ex.Binary(1), [[0]]), r"rate must be .* \[0, 1\]"),
        (lambda: op.KPoint(0)(0, ex.Binary(1), [[0]], [[1]]), "k must be at least 1"),
        (lambda: op.Uniform()(0, ex.Binary(1), [[0]], [[1], [0]]), r"second has shape \(2, 1\)"),
        (lambda: op.Creep()(0, ex.Integer(0, 3), 2), "population along its first axis"),
        (lambda: ex.GA(mutation=op.Swap).init(0, ex.Permutation(3)), "must be a Mutation"),
        (lambda: ex.GA(mutation={"real": op.Swap()}).init(0, MIXED), "structure of the space"),
        (lambda: ex.GA(mutation=(op.Swap(),)).init(0, (ex.Real(),)), r"mutation\[0\]=Swap"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()


def test_a_rare_mutation_of_many_variables_is_distributed_like_one_of_a_given_rate():
    space = as_space(ex.Real(0, np.arange(1, 101)))
    genomes = np.tile(0.1 * np.arange(1, 101, dtype=np.float32), (N, 1))

    def steps(apply, operator):
        mutants = jax.jit(apply)(KEY, space, operator.checked(), genomes)
        return np.asarray(mutants - genomes) / np.arange(1, 101)

    rare, given = (steps(variation.mutate, op.Polynomial(rate)) for rate in (None, 0.01))
    assert stats.ks_2samp(rare[rare != 0], given[given != 0]).pvalue > 1e-3
    assert stats.chisquare((rare != 0).sum(0)).pvalue > 1e-3
    shares = np.bincount((rare != 0).sum(1))[:4] / N
    np.testing.assert_allclose(shares, stats.binom.pmf(range(4), 100, 0.01), atol=0.025)
    assert steps(variation.neighbours, op.Polynomial()).any(1).mean() > 0.999
