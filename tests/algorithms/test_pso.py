"""The particle swarm: who attracts whom, and parity with pygmo."""

import numpy as np
import pytest

import evojax_lib as ex

pytestmark = pytest.mark.usefixtures("quick_compile")


@pytest.mark.parametrize("topology", ["global", "ring"])
def test_each_coordinate_moves_a_random_way_to_the_neighbours_best(topology):
    algorithm = ex.PSO(social=1, topology=topology, pop_size=6)
    xs, state = algorithm.ask(algorithm.init(0, ex.Real(shape=500)))
    state = algorithm.tell(state, [1, 5, 4, 0, 3, 2])
    xs, moved = np.asarray(xs), np.asarray(algorithm.ask(state)[0])
    for i, leader in enumerate([3] * 6 if topology == "global" else [0, 0, 3, 3, 3, 0]):
        if leader == i:
            np.testing.assert_array_equal(moved[i], xs[i])
        else:
            shares = np.sort((moved[i] - xs[i]) / (xs[leader] - xs[i]))
            np.testing.assert_allclose(shares, np.linspace(0, 1, 500), atol=0.08)


@pytest.mark.parametrize(("topology", "kind"), [("global", 1), ("ring", 2)])
def test_gets_as_far_as_pygmo_with_the_same_evaluations(topology, kind):
    pygmo = pytest.importorskip("pygmo")
    problem = ex.problems.ackley(10).replace(space=ex.Real(-15, 30, shape=10))
    algorithm, ours, theirs = ex.PSO(topology=topology), [], []
    for seed in range(21):
        ours.append(ex.solve(problem, algorithm, key=seed, max_generations=201, history=0).f)
        peer = pygmo.algorithm(pygmo.pso(190, neighb_type=kind, neighb_param=2, seed=seed))
        theirs.append(peer.evolve(pygmo.population(pygmo.ackley(10), 40, seed=seed)).champion_f[0])
    assert np.median(ours) < np.median(theirs)


def test_an_unknown_topology_is_named():
    with pytest.raises(ValueError, match="topology must be one of 'global', 'ring', not 'star'"):
        ex.PSO(topology="star").init(0, ex.Real(0, 1))
