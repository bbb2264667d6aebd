import jax
import jax.numpy as jnp
import numpy as np
import pytest

import evojax_lib as ex
from evojax_lib import operators as op

pytestmark = pytest.mark.usefixtures("quick_compile")

MIXED = {
    "lr": ex.Real(1e-5, 1e-1, log=True),
    "layers": ex.Integer(1, 8, 3),
    "act": ex.Choice(3),
    "mask": ex.Binary(20),
    "order": ex.Permutation(6),
}


def mixed_loss(x):
    misses = (x["act"] != 2) + x["mask"].sum() + (x["order"] != jnp.arange(6)).sum()
    return misses + abs(x["layers"] - 7).sum() + (jnp.log10(x["lr"]) + 3) ** 2


def asks(algorithm, space, fn, generations, **more):
    state, seen = algorithm.init(0, space, **more), []
    for _ in range(generations):
        xs, state = algorithm.ask(state)
        seen.append(np.asarray(xs))
        state = algorithm.tell(state, fn(seen[-1]))
    return np.stack(seen), state


def test_a_couples_children_share_out_its_bits():
    algorithm = ex.GA(mutation=op.BitFlip(0), pop_size=9)
    (parents, children), _ = asks(algorithm, ex.Binary(70), lambda xs: xs.sum(1), 2)
    couples = (parents[:, None].astype(int) + parents).reshape(-1, 70)
    siblings = children[:8].reshape(4, 2, 70).sum(1)
    assert (siblings[:, None] == couples).all(2).any(1).all()
    assert not (children[:, None] == parents).all(2).any(1).all()


@pytest.mark.parametrize("algorithm", [ex.Restart(ex.GA()), ex.CCGA()], ids=["GA", "CCGA"])
def test_a_mixture_of_every_encoding_needs_no_operators(algorithm):
    result = ex.minimize(mixed_loss, MIXED, algorithm, target=1e-4, max_evals=30_000)
    assert result.stop == "target" and result.x["layers"].tolist() == [7, 7, 7]
    assert result.x["mask"].dtype == bool and result.x["lr"] == pytest.approx(1e-3, rel=0.03)


def test_mixed_variables_with_two_objectives_give_a_front_of_valid_types():
    def objectives(x):
        real, count, choice = x
        return real + count + (choice != 1), 1 - real + (count - 3) ** 2

    space = ex.Real(0, 1), ex.Integer(0, 9), ex.Choice(3)
    result = ex.minimize(objectives, space, ex.NSGA2(pop_size=40), max_generations=60)
    real, count, choice = result.front()[0]
    assert [part.dtype for part in (real, count, choice)] == [np.float32, np.int32, np.int32]
    assert set(count.tolist()) == {0, 1, 2, 3} and np.mean(choice == 1) > 0.8


def test_the_classic_ga_finds_961():
    algorithm = ex.GA(op.OnePoint(), selection=op.Roulette(), survival=op.Elitism(2), pop_size=4)
    result = ex.solve(ex.problems.x_squared(), algorithm, max_generations=60)
    assert (result.x, result.f) == (31, 961)


def test_an_integer_from_0_to_1_is_only_ever_0_or_1():
    for algorithm in (ex.GA(pop_size=400), ex.CMAES(pop_size=400)):
        seen, state = asks(algorithm, ex.Integer(0, 1, 40), lambda xs: -xs.sum(1), 15)
        assert set(seen.ravel()) == {0, 1} and abs(seen[0].mean() - 0.5) < 0.15
        assert state.best_f == -40


def test_cma_es_does_not_stall_on_the_plateaus_of_integers():
    """Without a floor under their steps, the integers freeze while the reals still dominate."""
    space = ex.Integer(0, 1, 10), ex.Real(-5, 5, 10)
    problem = ex.Problem(lambda x: (1 - x[0]).sum() + 100 * (x[1] ** 2).sum(), space)
    for key in range(4):
        assert ex.solve(problem, ex.CMAES(), key=key, target=1e-6).stop == "target"


def test_steady_state_hands_out_its_first_population_and_then_replaces_the_worst():
    algorithm = ex.GA(survival=op.SteadyState(2), pop_size=7)
    first = np.asarray(algorithm.init(0, ex.Real(0, 1, 1), x0=0.5).search.genomes)
    seen, state = asks(algorithm, ex.Real(0, 1, 1), lambda xs: xs, 5, x0=0.5)
    assert seen.shape == (5, 2, 1) and seen[0, 0] == 0.5
    assert set(seen[:4].ravel()) == set(first.ravel())
    expected = sorted([*np.sort(first.ravel())[:5], *seen[4, :, 0]])
    assert sorted(np.ravel(state.search.genomes)) == expected


def test_sharing_holds_all_five_peaks():
    problem = ex.Problem(lambda x: jnp.sin(5 * np.pi * x) ** 6, ex.Real(0, 1), maximize=True)

    def fewest_on_a_peak(survival):
        algorithm = ex.GA(selection=op.StochasticUniversal(), survival=survival, pop_size=60)
        xs = np.asarray(ex.solve(problem, algorithm, max_generations=400).state.search.genomes)
        return (abs(xs - np.linspace(0.1, 0.9, 5)) < 0.05).sum(0).min()

    assert fewest_on_a_peak(op.Sharing(0.1)) >= 6
    assert fewest_on_a_peak(op.Sharing(1e3)) == 0


def test_couples_that_are_not_allowed_are_copied_and_settings_can_be_swept():
    algorithm = ex.GA(op.Intermediate(probability=1), op.Gaussian(0.0), op.Tournament(1))
    algorithm = algorithm.replace(pairing=op.BestPairs(0.25), pop_size=400)
    problem = ex.Problem(lambda x: x, ex.Real(0, 1))
    first = np.ravel(algorithm.init(0, problem.space).search.genomes)
    runs = ex.sweep(
        problem,
        algorithm.replace(survival=op.Generational()),
        seeds=1,
        grid={"pairing.share": [0.25, 1]},
        max_generations=2,
    )
    few, most = np.asarray(runs.state.search.genomes).reshape(2, 400)
    crossed = ~np.isin(few, first)
    assert 96 <= crossed.sum() <= 100 and few[crossed].max() < 0.42
    assert np.isin(most, first).sum() <= 6


def test_ccga_changes_one_block_of_the_best_solution_in_turn():
    def loss(xs):
        return abs(xs - 40).sum(1)

    space = ex.Integer(0, [99, 98, 97, 96, 50])
    seen, _ = asks(ex.CCGA(block=2, random_partners=True, pop_size=16), space, loss, 8)
    assert seen.shape == (8, 32, 5) and (seen <= space.high).all()
    for turn, block in enumerate([[0, 1], [2, 3], [3, 4], [0, 1], [2, 3]]):
        earlier, (with_best, with_any) = np.vstack(seen[: turn + 1]), np.split(seen[turn + 1], 2)
        assert np.flatnonzero(np.ptp(with_best, 0)).tolist() == block
        assert (with_best[:, block] == with_any[:, block]).all() and np.ptp(with_any, 0).all()
        best = earlier[loss(earlier) == loss(earlier).min()]
        assert (np.delete(best - with_best[0], block, 1) == 0).all(1).any()


def test_ccga_solves_traps_whose_blocks_it_is_given():
    problem = ex.problems.trap(50, 5)
    assert ex.solve(problem, ex.CCGA(block=5), max_evals=40_000).f >= 49


def test_a_qubit_turns_towards_the_best_string_only_after_a_worse_one():
    values = iter([[1.0, 1.0], [2.0, 0.0]])
    algorithm = ex.QuantumGA(group=1, period=2, pop_size=2)
    (old, new), state = asks(algorithm, ex.Binary(40), lambda xs: next(values), 2)
    chances = np.sin(state.search.angles) ** 2
    np.testing.assert_allclose(chances[0], 0.5 + 0.031395 * (1.0 * old[0] - new[0]), atol=1e-6)
    np.testing.assert_allclose(chances[1], 0.5, atol=1e-6)
    migrated = jax.vmap(state.task.space.decode)(state.search.guides)
    assert (migrated == new[1]).all()


def test_the_quantum_ga_packs_a_knapsack():
    problem = ex.problems.knapsack(100)
    result = ex.solve(problem, ex.QuantumGA(), max_generations=1000)
    assert result.feasible and 0.97 * problem.optimum <= result.f <= problem.optimum
