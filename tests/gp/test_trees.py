"""Initialisers and variation."""

import collections

import jax
import numpy as np
import pytest
from scipy import stats

import evojax_lib as ex
from evojax_lib import gp
from evojax_lib.gp.initialisers import log_forests
from gp import recursive

pytestmark = pytest.mark.usefixtures("quick_compile")

BINARY = ["add", "mul", *gp.variables(2)]
ANT = [*(gp.Primitive(f"f{i}", None, a) for i, a in enumerate((2, 2, 3))), *gp.variables(3)]
MIXED = ["add", "sin", "iflte", *gp.variables(2), gp.Constant(-1, 1), gp.Constant(3, 5, True)]


def drawn(primitives, init, n=400, max_nodes=64, **options):
    space = gp.Trees(primitives, max_nodes, init=init, **options)
    programs = recursive.sample(space, n)
    recursive.assert_valid(space, programs[:200])
    return programs


def test_full_grow_and_ramped():
    full = drawn(BINARY, gp.Full(2, 5))
    assert (full.nodes == 2**full.depth - 1).all() and set(full.depth) == {2, 3, 4, 5}
    grown = drawn(BINARY, gp.Grow(3, 3), 4000)
    # The root is a function, and each child is one with probability one half.
    np.testing.assert_allclose(np.bincount(grown.nodes)[3::2] / 4000, [0.25, 0.5, 0.25], atol=0.03)
    ramped = drawn(BINARY, gp.RampedHalfAndHalf(2, 6), 1000)
    assert (ramped.nodes == 63).sum() == 100 and ramped.depth.max() == 6
    assert 0.2 < (ramped.nodes < 2**ramped.depth - 1).mean() < 0.5


def test_random_branch_and_ptc2():
    assert set(drawn(BINARY, gp.RandomBranch(14, 14)).nodes) == {7}
    programs = drawn(ANT, gp.PTC2(10, 10), 2000, weights={"f0": 3})
    assert set(programs.nodes) == {10, 11, 12}
    counts = np.bincount(programs.ops[programs.depths > 0])[:3]
    np.testing.assert_allclose(counts / counts.sum(), [0.6, 0.2, 0.2], atol=0.03)


def test_the_numbers_of_trees():
    for counts, expected in (
        ([3, 0, 2, 1], [3, 0, 18, 27, 216, 810, 3969, 20412, 95256, 516132]),
        ([1, 4, 4], [1, 4, 20, 112, 672, 4224, 27456, 183040, 1244672, 8599552]),
    ):
        np.testing.assert_allclose(np.exp(log_forests(np.array(counts), 10)[1:, 1]), expected)


def test_uniform_is_uniform():
    programs = drawn(ANT, gp.Uniform(6, 6), 40_000, 9)
    counts = collections.Counter(row.tobytes() for row in programs.ops)
    assert set(programs.nodes) == {6} and len(counts) == 810
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3
    assert set(drawn(ANT, gp.Uniform(2, 2), 20, 9).nodes) == {3}


@pytest.mark.parametrize("init", [gp.Full(6, 9), gp.Uniform(5, 90), gp.PTC2(5, 90)], ids=repr)
def test_limits_hold_over_the_initialiser(init):
    programs = drawn(MIXED, init, 200, 11, max_depth=4)
    assert programs.nodes.max() == 11 and programs.depth.max() == 4
    assert set(programs.values[programs.ops == 6]) == {3, 4, 5}
    assert abs(programs.values[programs.ops == 5]).max() <= 1


def subtrees(node):
    return [node] + [part for child in node[2] for part in subtrees(child)]


def grafts(node, scions):
    """Every tree that replacing one subtree can give."""
    yield from scions(node)
    for i, child in enumerate(node[2]):
        for new in grafts(child, scions):
            yield (*node[:2], [*node[2][:i], new, *node[2][i + 1 :]])


def test_crossover_exchanges_subtrees():
    space = gp.Trees(MIXED, 40, init=gp.Grow(2, 3))
    first, second = recursive.sample(space, 100, 1), recursive.sample(space, 100, 2)
    cross = gp.SubtreeCrossover(probability=1)
    children, siblings = jax.device_get(
        [cross(0, space, *p) for p in ((first, second), (second, first))]
    )
    recursive.assert_valid(space, children)
    assert (children.nodes + siblings.nodes == first.nodes + second.nodes).mean() > 0.9
    for programs in zip(first, second, children, strict=True):
        host, donor, child = (recursive.nested(program)["main"] for program in programs)
        assert child in grafts(host, lambda _, donor=donor: subtrees(donor))
    assert gp.SubtreeCrossover(probability=0)(0, space, first, second) == first


def mutants(mutation):
    space = gp.Trees(MIXED, 40, init=gp.Grow(2, 3))
    parents = recursive.sample(space, 100, 1)
    children = jax.device_get(mutation(0, space, parents))
    recursive.assert_valid(space, children)
    trees = [[recursive.nested(program)["main"] for program in own] for own in (parents, children)]
    return parents, children, zip(*trees, strict=True)


def test_hoist_lifts_a_part_of_a_subtree():
    for parent, child in mutants(gp.HoistMutation(1))[2]:
        assert child in grafts(parent, lambda node: subtrees(node)[1:])


def test_point_and_constant_mutation_change_one_node():
    parents, children, _ = mutants(gp.PointMutation(1))
    changed = ((parents.ops != children.ops) | (parents.values != children.values)).sum((1, 2))
    assert (parents.depths == children.depths).all() and changed.max() == 1 < changed.sum()
    parents, children, _ = mutants(gp.ConstantMutation(1))
    changed = (parents.values != children.values).sum((1, 2))
    assert (parents.ops == children.ops).all() and changed.max() == 1 < changed.sum()
    assert set(children.values[children.ops == 6]) == {3, 4, 5}


def test_a_mix_gives_each_mutation_its_share():
    mix = gp.MixedMutation(1, (gp.HoistMutation(), gp.ConstantMutation()), (1, 3))
    parents, children, _ = mutants(mix)
    assert (children.nodes < parents.nodes).sum() == 25


def test_no_tree_passes_a_limit_in_1000_generations_that_reward_growth():
    space = gp.Trees([*MIXED, gp.ADF("f", 2, ["neg", "sub"])], 14, max_depth=5)

    def growth(program, key):
        return program.nodes + program.depth + jax.random.uniform(key)

    def overgrown(state):
        programs = state.search.genomes
        arities = space.look_up("arity", programs.ops) * (programs.depths > 0)
        return (arities.sum((1, 2)) + 2 != programs.nodes).any() | (programs.depth > 5).any()

    algorithm = gp.GP(pop_size=30, mutation=gp.MixedMutation(1))
    problem = ex.Problem(growth, space, maximize=True, noisy=True)
    result = ex.solve(problem, algorithm, max_generations=1000, stop=overgrown)
    assert result.stop == "max_generations" and result.x.nodes >= 27
    recursive.assert_valid(space, jax.device_get(result.state.search.genomes))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gp.Trees(["add", "sine", gp.Variable("x")]), r"primitives\[1\].*'sine'.*mean sin"),
        (lambda: gp.Trees(["add"]), "no terminal"),
        (lambda: gp.Trees("add"), "must be a list"),
        (lambda: gp.Trees([lambda a: a, gp.Variable("x")]), r"primitives\[0\]"),
        (lambda: gp.Trees(["and", *BINARY]), "Boolean"),
        (lambda: gp.Trees([gp.Primitive("add", abs, 1), *BINARY]), "named 'add'"),
        (lambda: gp.Trees(BINARY, 10**6), "to 4,096"),
        (lambda: gp.Trees(BINARY, init=gp.Grow(4, 2)), "high must be at least 4"),
        (lambda: gp.Trees(BINARY, weights={"x9": 1}), "'x9'"),
        (lambda: gp.Constant(2, 1), "above"),
        (lambda: gp.Primitive("f", lambda *a: 0), "arity"),
        (lambda: gp.MixedMutation(shares=(1, 2)).checked(), "4 numbers"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
