"""Every algorithm for several objectives on one problem that has every difficulty at once."""

import jax
import jax.numpy as jnp
import moocore
import numpy as np
import pytest

import evojax_lib as ex
from evojax_lib.core.space import as_space

TNK = ex.problems.tnk()
MIXED = {"x": TNK.space, "n": ex.Choice(4)}
NUMBERS = {"x": TNK.space, "n": ex.Integer(0, 3)}
SIGNS = np.array([1, -1], np.float32)
NAMES = [name for name, cls in ex.ALGORITHMS.items() if cls()._handles(as_space(TNK.space), 2)]


def values(v):
    return SIGNS * (v["x"] + 0.05 * (v["n"] != 2)[..., None])


def failing(v, key, share):
    return values(v).at[1].add(jnp.where(jax.random.uniform(key) < share, jnp.nan, 0))


@pytest.mark.parametrize("name", NAMES)
def test_tnk_on_a_mixed_space_with_mixed_directions_and_failures(name, quick_compile):
    algorithm = ex.ALGORITHMS[name]()
    problem = ex.Problem(
        failing,
        MIXED if algorithm._handles(as_space(MIXED), 2) else NUMBERS,
        constraints=lambda v, share: TNK.constraints(v["x"]),
        maximize=[False, True],
        noisy=True,
    )

    @jax.jit
    def run(share):
        result = ex.solve(problem.replace(args=(share,)), algorithm, max_evals=12_000, history=0)
        return result.frontier, result.failed / result.evals

    volumes = []
    for share in (0.0, 0.2):
        (xs, fs, mask), failed = jax.device_get(run(share))
        xs, fs = {part: column[mask] for part, column in xs.items()}, fs[mask]
        assert failed == pytest.approx(share, abs=0.02)
        assert TNK.constraints(xs["x"]).max() < 1e-6 and set(xs["n"]) <= {0, 1, 2, 3}
        np.testing.assert_allclose(fs, values(xs), 1e-6, equal_nan=False)
        assert moocore.is_nondominated(SIGNS * fs, keep_weakly=True).all()
        volumes.append(moocore.hypervolume(SIGNS * fs, ref=1.2))
    # The true front has 0.655, and no single point more than 0.28.
    assert min(volumes) > 0.4 and volumes[1] > 0.8 * volumes[0]
