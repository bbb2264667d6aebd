import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.extend.random import threefry_2x32
from scipy import special, stats

from evojax_kernels import random

KEY = np.array([7, 11], np.uint32)


@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [  # The known answers that ship with Random123, for 13 rounds.
        ((0, 0), (0, 0), (0x9D1C5EC6, 0x8BD50731)),
        ((2**32 - 1,) * 2, (2**32 - 1,) * 2, (0xFD36D048, 0x2D17272C)),
        ((0x243F6A88, 0x85A308D3), (0x13198A2E, 0x03707344), (0xBA3E4725, 0xF27D669E)),
    ],
)
def test_cipher_gives_the_published_answers(counter, key, expected):
    words = random.threefry(np.array(key, np.uint32), *jnp.array(counter, np.uint32))
    assert tuple(map(int, words)) == expected


def test_twenty_rounds_equal_the_cipher_of_jax():
    counters = jnp.arange(16, dtype=np.uint32)
    ours = jnp.concatenate(random.threefry(KEY, counters[:8], counters[8:], rounds=20))
    np.testing.assert_array_equal(ours, threefry_2x32(jnp.asarray(KEY), counters))


def test_normal_quantile_is_accurate_and_symmetric():
    top = np.concatenate([np.arange(0, 2**23, 97), np.arange(2**23 - 200, 2**23)]).astype(np.uint32)
    z = np.asarray(random.normal_quantile(jnp.asarray(top << 8)))
    np.testing.assert_allclose(z, np.sqrt(2) * special.erfinv((top + 0.5) / 2**23), rtol=1e-4)
    np.testing.assert_array_equal(random.normal_quantile(jnp.asarray(~(top << 8))), -z)


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize(("draw", "law"), [(random.uniform, "uniform"), (random.normal, "norm")])
def test_draws_follow_their_law_and_are_uncorrelated(draw, law, x64):
    with jax.enable_x64(x64):
        x = np.asarray(draw(KEY, (4000, 25)))
    assert x.dtype == (np.float64 if x64 else np.float32)
    assert stats.kstest(x.ravel(), law).pvalue > 0.001
    assert np.abs(np.corrcoef(x.T) - np.eye(25)).max() < 4.5 / np.sqrt(4000)
    assert abs(np.corrcoef(x[1:].ravel(), x[:-1].ravel())[0, 1]) < 4.5 / np.sqrt(x.size)


def test_neighbouring_seeds_give_unrelated_streams():
    keys = np.stack([np.zeros(4000), np.arange(4000)], 1).astype(np.uint32)
    x = np.asarray(jax.vmap(lambda key: random.uniform(random.split(key)[1], (8,)))(keys))
    assert stats.kstest(x.ravel(), "uniform").pvalue > 0.001
    assert abs(np.corrcoef(x[1:].ravel(), x[:-1].ravel())[0, 1]) < 4.5 / np.sqrt(x.size)


@pytest.mark.parametrize("size", [1, 7, 10, 4097])
def test_a_slice_of_a_stored_draw_is_its_rows_and_only_the_first_row_is_blanked(size):
    whole = np.array(random.normal(KEY, (9, size)))
    assert len(np.unique(whole)) > 0.99 * whole.size
    whole[0] = 0
    for first in (0, 3):
        part = random.normal(KEY, (5, size), first, np.True_)
        np.testing.assert_array_equal(part, whole[first : first + 5])
