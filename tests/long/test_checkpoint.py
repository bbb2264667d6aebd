import errno
import json
import os
import shutil
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import evojax_lib as ex
from long.jobs import assert_same

BOX = ex.Real(-5, 5, shape=3)
SPHERE = ex.Problem(lambda x, c: ((x - c) ** 2).sum(), BOX, args=(np.ones(3, np.float32),))
SPACES = {
    "free": ex.Real(shape=3),
    "half": ex.Real([0, -1], [np.inf, 1]),
    "like": ex.Like({"w": np.ones(2, np.float32)}),
    "whole": ex.Integer(0, 99, shape=2),
    "bits": ex.Binary(40),
    "choice": ex.Choice(7, shape=2),
    "order": ex.Permutation(6),
}
MIXED = ex.Problem(
    lambda x: sum(jnp.sin(leaf.cumsum()).sum() for leaf in jax.tree.leaves(x)), SPACES
)
FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs" / "run.npz"


def solved(problem=SPHERE, algorithm=None, **options):
    return ex.solve(problem, algorithm or ex.CMAES(), history=8, **options)


def test_7_and_6_and_7_generations_are_20(path):
    for generations in (7, 13, 13, 20):
        result = solved(max_generations=generations, checkpoint=path)
    assert_same(result, solved(max_generations=20))


def test_other_limits_reopen_a_run_but_not_one_that_a_rule_ended(path):
    assert solved(target=0.1, checkpoint=path).stop == "target"
    assert_same(solved(max_evals=400, checkpoint=path), solved(max_evals=400))
    assert_same(solved(target=1e-9, checkpoint=path), solved(target=1e-9))
    ended = solved(max_evals=10**5, checkpoint=path)
    assert ended.stop == "precision"
    assert solved(max_evals=10**6, checkpoint=path).evals == ended.evals
    with pytest.raises(ValueError, match="already passed max_evals"):
        solved(max_evals=100, checkpoint=path)


def test_a_sweep_over_sizes_resumes(path):
    options = {"seeds": 3, "grid": {"pop_size": [4, 6]}, "history": 4}
    ex.sweep(SPHERE, ex.RandomSearch(), max_evals=50, checkpoint=path, **options)
    resumed = ex.sweep(SPHERE, ex.RandomSearch(), max_evals=99, checkpoint=path, **options)
    assert_same(resumed, ex.sweep(SPHERE, ex.RandomSearch(), max_evals=99, **options))


def test_a_host_that_crashes_loses_little_and_is_recognised(path):
    calls = []

    def simulator(x):
        calls.append(x)
        if len(calls) == 100:
            raise OSError("licence server")
        return float((x**2).sum())

    problem = ex.Problem(ex.host(simulator), BOX)
    with pytest.raises(OSError, match="licence"):
        solved(problem, max_generations=20, checkpoint=path)
    resumed = solved(problem, max_generations=20, checkpoint=path)
    assert len(calls) < 100 + resumed.evals
    assert_same(resumed, solved(problem, max_generations=20))
    with pytest.raises(ValueError, match="gave another value"):
        solved(ex.Problem(ex.host(np.sum), BOX), checkpoint=path)


OTHERS = {
    "algorithm.sigma was 0.2, and is now 0.5": {"algorithm": ex.CMAES(0.5)},
    "algorithm was CMAES, and is now SepCMAES": {"algorithm": ex.SepCMAES()},
    "key or seeds": {"key": 1},
    "space.high was 5.0": {"problem": SPHERE.replace(space=ex.Real(-5, 6, shape=3))},
    r"args\[0\] was data": {"problem": SPHERE.replace(args=(np.zeros(3, np.float32),))},
    "functions gave other values": {"problem": SPHERE.replace(fn=lambda x, c: x @ c)},
}


@pytest.mark.parametrize("message", OTHERS)
def test_another_run_is_refused_and_the_file_survives(message, path):
    solved(max_generations=3, checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=f"belongs to another run: .*{message}"):
        solved(checkpoint=path, **OTHERS[message])
    assert path.read_bytes() == before


def test_damaged_foreign_and_newer_files_are_refused_and_left_alone(path):
    solved(max_generations=3, checkpoint=path)
    whole = path.read_bytes()
    for content in (whole[:-40], whole[:9], b"", b"my notes", whole[:3000] + b"?" + whole[3001:]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="cut short, damaged, or not a file of evojax-lib"):
            solved(checkpoint=path)
        assert path.read_bytes() == content
    np.savez(path, **{"evojax-lib": json.dumps({"format": 2})})
    with pytest.raises(ValueError, match=r"format 2.*Upgrade"):
        solved(checkpoint=path)


def test_a_full_disk_keeps_the_last_checkpoint(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    solved(max_generations=3, checkpoint=path)
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*unchanged"):
        solved(max_generations=9, checkpoint=path)
    assert path.read_bytes() == before and not list(path.parent.glob("*.partial"))


def test_a_state_goes_on_after_loading(tmp_path):
    space = ex.Like({"w/1": jnp.ones(2, jnp.bfloat16), "b": [np.zeros((), np.float32)]})
    algorithm, file = ex.SepCMAES(), tmp_path / "state"
    _, state = algorithm.ask(algorithm.init(3, space))
    ex.save(file, state)
    loaded, f = ex.load(file, like=algorithm.init(0, space)), np.arange(state.rows)
    assert_same(algorithm.tell(loaded, f), algorithm.tell(state, f))
    assert ex.load(file)["task"]["space"]["inner"]["leaves"][1].dtype == jnp.bfloat16
    with pytest.raises(ValueError, match=r"holds .* for .*, where .* is needed"):
        ex.load(file, like=algorithm.init(0, BOX))


def test_a_result_opens_without_its_code(tmp_path):
    space = {"a": BOX, "b": (ex.Real(0, 1), ex.Real(0, 1))}
    problem = ex.Problem(lambda x: x["a"][:2] * x["b"][0], space, maximize=[True, False])
    result = ex.solve(problem, ex.NSGA2(pop_size=8), max_generations=4)
    ex.save(tmp_path / "result.npz", result)
    loaded = ex.load(tmp_path / "result.npz")
    assert loaded.evals == 32 and loaded.stop == "max_generations" and "front" in repr(loaded)
    for view in (lambda r: r.x, lambda r: r.front(), lambda r: r.history.best):
        assert_same(view(loaded), view(result))


def test_files_of_format_1_open(path):
    """They were written under JAX 0.10.2, by 7 generations of the calls below."""
    result = ex.load(FORMAT_1 / "result.npz")
    assert result.generations == 7 and result.history.generations[-1] == 7
    assert abs(result.f - SPHERE(result.x)) < 1e-6
    state = ex.load(FORMAT_1 / "state.npz", like=ex.CMAES().init(0, BOX))
    assert state.evals == 49 and ex.CMAES().ask(state)[0].shape == (7, 3)
    path.parent.mkdir()
    for name, algorithm in (("cmaes", ex.CMAES()), ("default", ex.ScanCMAES())):
        shutil.copy(FORMAT_1 / f"checkpoint-{name}.npz", path)
        with np.load(path) as stored:
            best = stored["[0]['run'].state.best_genome"][0]
        kept = solved(algorithm=algorithm, max_generations=7, checkpoint=path)
        np.testing.assert_array_equal(kept.x, best)
        resumed = solved(algorithm=algorithm, max_generations=60, checkpoint=path)
        assert resumed.f < 1e-4 < kept.f


@pytest.mark.parametrize(
    ("name", "problem"), [("spaces", MIXED), ("trees", ex.problems.quartic(True, max_nodes=15))]
)
def test_checkpoints_of_format_1_know_their_objective_on_every_kind_of_space(path, name, problem):
    """They were written by version 0.2.0, with 7 generations of the call below."""
    path.parent.mkdir()
    shutil.copy(FORMAT_1 / f"checkpoint-{name}.npz", path)
    resumed = solved(problem, ex.RandomSearch(pop_size=4), max_generations=9, checkpoint=path)
    assert resumed.evals == 36 and resumed.f == pytest.approx(float(problem(resumed.x)), 1e-4)
