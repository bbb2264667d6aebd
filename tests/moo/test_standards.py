"""Whole runs: the quality of each algorithm's front, and what the shared base promises."""

import jax
import jax.numpy as jnp
import moocore
import numpy as np
import pytest

import evojax_lib as ex
from evojax_lib import pareto
from evojax_lib.algorithms.moo.base import Pool
from evojax_lib.core.fitness import Fitness

pytestmark = pytest.mark.usefixtures("quick_compile")


def octant(x, scales):
    """DTLZ2 with six variables: the front is an eighth of the unit sphere, times `scales`."""
    c, s = jnp.sin((1 - x[:2]) * np.pi / 2), jnp.sin(x[:2] * np.pi / 2)
    return scales * (1 + ((x[2:] - 0.5) ** 2).sum()) * jnp.stack([c[0] * c[1], c[0] * s[1], s[0]])


@pytest.mark.parametrize(
    ("name", "least", "guided"),
    [
        ("SPEA2", 0.64, False),
        ("NSGA3", 0.68, True),
        ("MOEAD", 0.68, True),
        ("RVEA", 0.68, True),
        ("SMSEMOA", 0.70, False),
        ("IBEA", 0.69, False),
        ("GDE3", 0.62, False),
    ],
)
def test_objectives_of_unequal_scale_give_a_good_front(name, least, guided):
    """The lattice of 36 directions has a hypervolume of 0.695."""
    scales = np.array([1e-3, -1, 1e3], np.float32)
    problem = ex.Problem(octant, ex.Real(0, 1, shape=6), args=(scales,), maximize=list(scales < 0))
    fs = ex.solve(problem, ex.ALGORITHMS[name](pop_size=36), max_evals=7200).front()[1] / scales
    assert moocore.hypervolume(fs, ref=1.1) > least
    directions = pareto.reference_directions(36, 3)
    offsets = np.linalg.norm(directions[:, None] - fs / fs.sum(1, keepdims=True), axis=-1).min(1)
    assert (np.median(offsets) < 0.015) == guided


def test_mocmaes_learns_a_rotated_ellipsoid():
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(5, 5)))[0]
    matrix = np.geomspace(1, 300, 5)[:, None] * rotation

    def distances(x):
        return jnp.linalg.norm(matrix @ x - np.outer([0, 1], np.eye(5)[0]), axis=1)

    result = ex.minimize(distances, ex.Real(shape=5), ex.MOCMAES(pop_size=8), max_evals=20_000)
    fs = result.front()[1]
    np.testing.assert_allclose(fs.sum(1), 1, atol=1e-3)
    assert len(fs) == 8 and np.ptp(fs[:, 0]) > 0.95
    assert np.median(np.linalg.cond(result.state.search.memory.factor)) > 30


@pytest.mark.parametrize(("name", "function"), [("MOEAD", 2), ("MOCMAES", 1)])
def test_a_front_on_the_bounds_is_found_from_end_to_end(name, function):
    """On ZDT2, a population first gathers at one end."""
    problem = ex.problems.zdt(function)
    fs = ex.solve(problem, ex.ALGORITHMS[name](), max_evals=25_000, history=0).front()[1]
    assert moocore.igd_plus(fs, problem.pareto_front(200)) < 0.02


def test_a_mixed_space_gives_a_valid_front_a_compromise_and_a_stop():
    space = {"x": ex.Real(0, 1), "n": ex.Integer(1, 8), "c": ex.Choice(3), "b": ex.Binary(6)}

    def costs(v):
        waste = abs(v["n"] - 3) + (v["c"] != 2) + (~v["b"]).sum()
        return jnp.stack([v["x"] + waste, 1e6 * ((1 - v["x"]) ** 2 + waste)])

    result = ex.minimize(
        costs,
        space,
        constraints=lambda v: 0.2 - v["x"],
        stop=ex.stop.SteadyFront(20),
        max_generations=1000,
    )
    xs, fs = result.front()
    assert isinstance(result.algorithm, ex.NSGA2)
    assert result.stop == "no_improvement" and 25 < result.generations < 300
    assert xs["n"].dtype.kind == "i" and (xs["n"] == 3).all() and (xs["c"] == 2).all()
    assert xs["b"].dtype == bool and xs["b"].all()
    assert len(fs) > 90 and 0.2 <= xs["x"].min() < 0.21 and np.diff(xs["x"]).max() < 0.04
    np.testing.assert_array_equal(result.f, fs[int(pareto.compromise(fs))])


def test_a_mating_restriction_pairs_neighbours():
    line = np.linspace(0, 1, 100, dtype=np.float32)
    pool = Pool(line, Fitness.of(jnp.asarray(np.stack([line, 1e6 * (1 - line)], 1))))
    chosen = np.random.default_rng(0).integers(0, 100, (17, 500))
    mate = jax.jit(lambda radius: ex.NSGA2(mating_radius=radius)._mate(pool, chosen))
    near, far = (abs(line[np.asarray(mate(r))] - line[chosen[0]]) * 2**0.5 for r in (0.2, 2.0))
    assert (near <= 0.2).mean() > 0.95 and near.min() > 0 and far.mean() > 0.4


@pytest.mark.parametrize(
    ("algorithm", "objectives", "error", "message"),
    [
        (ex.NSGA2(), 1, TypeError, "with 1 objective. Use one of"),
        (ex.SMSEMOA(), 5, TypeError, "with 5 objectives. Use one of .*NSGA3"),
        (ex.NSGA3(directions=np.eye(3)), 2, ValueError, "3 columns, but there are 2"),
        (ex.RVEA(directions=np.eye(3), pop_size=9), 3, ValueError, "Leave pop_size out"),
        (ex.MOEAD(directions=[[1, 0], [0, 0]]), 2, ValueError, "row 1"),
        (ex.MOEAD(neighbours=0), 2, ValueError, "neighbours must be at least 1"),
    ],
)
def test_wrong_input_is_named(algorithm, objectives, error, message):
    with pytest.raises(error, match=message):
        algorithm.init(0, ex.Real(0, 1, shape=3), objectives=objectives)


def test_given_directions_steer_the_boundary_intersection():
    algorithm = ex.MOEAD(directions=[[1, 0], [3, 1], [1, 1], [0, 1]], penalty=5)
    result = ex.minimize(lambda x: jnp.stack([x, 1 - x]), ex.Real(0, 1), algorithm, max_evals=4000)
    np.testing.assert_allclose(result.front()[0], [0, 0.5, 0.75, 1], atol=0.01)
