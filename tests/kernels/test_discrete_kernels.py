import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from evojax_kernels import (
    bitstrings,
    integers,
    lexsort,
    pairs,
    random,
    sampling,
    sorting,
    spreads,
    tallies,
)

pytestmark = pytest.mark.usefixtures("quick_compile")
KEY = np.array([3, 4], np.uint32)


def plain_bits(words):
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), -1, bitorder="little")


@pytest.mark.parametrize("n", [1, 32, 70])
def test_packing_agrees_with_numpy(n):
    def run(bits):
        words = bitstrings.pack(bits)
        prefixes = bitstrings.prefix(np.arange(n + 1), n)
        return words, bitstrings.unpack(words, n), bitstrings.count(words), prefixes

    bits = np.random.default_rng(n).random((5, n)) < 0.5
    words, unpacked, counts, prefixes = jax.jit(run)(bits)
    assert (plain_bits(words) == np.pad(bits, [(0, 0), (0, -n % 32)])).all()
    assert (unpacked == bits).all() and (counts == bits.sum(1)).all()
    assert (plain_bits(prefixes) == np.tri(n + 1, n + -n % 32, -1)).all()


@pytest.mark.parametrize("n", [5, 1100])
def test_sparse_bits_are_independent_coins(n):
    draw = jax.jit(lambda rate: bitstrings.bernoulli(KEY, 1000, n, rate))
    for rate in (0.0, 1 / n, 0.6, 1.0):
        bits = plain_bits(draw(rate))
        assert not bits[:, n:].any()
        assert stats.binomtest(int(bits.sum()), 1000 * n, rate).pvalue > 1e-3
        low, high = stats.binom.interval(1 - 1e-6, 1000, rate)
        assert low <= bits[:, :n].sum(0).min() <= bits.sum(0).max() <= high
        np.testing.assert_allclose(bits.sum(1).var(), n * rate * (1 - rate), rtol=0.2)


def test_scaling_words_is_exact():
    rng = np.random.default_rng(0)
    words = np.append(rng.integers(2**32, size=999), 2**32 - 1).astype(np.uint32)
    n = np.append(rng.integers(2 ** rng.integers(1, 32, 999)), 2**31 - 1)
    assert (jax.jit(integers.scale)(words, n) == words * n >> 32).all()


@pytest.mark.parametrize(
    ("dtype", "shape"),
    [(np.int32, (70_000,)), (np.uint32, (3, 9)), (np.uint32, (2, 400)), (np.int64, (300,))],
)
def test_both_forms_of_argsort_are_stable(dtype, shape, x64):
    rng, info = np.random.default_rng(0), np.iinfo(dtype)
    pool = np.append(rng.integers(info.min, info.max, shape[-1], dtype), [info.min, info.max])
    keys = rng.choice(pool.astype(dtype), shape)
    expected = np.argsort(keys, kind="stable")
    wide = jnp.vectorize(lambda row: lexsort.wide(row[None]), signature="(n)->(n)")
    for form in (sorting.argsort, wide):
        np.testing.assert_array_equal(jax.jit(form)(keys), expected)
    np.testing.assert_array_equal(jax.jit(sorting.inverse)(expected), np.argsort(expected))


@pytest.mark.parametrize("step", [0, 1, 2**9, 2**30])
def test_keys_that_end_in_zeros_are_sorted(step):
    keys = np.random.default_rng(0).integers(-2, 2, 600, np.int32) * np.int32(step)
    np.testing.assert_array_equal(sorting.argsort(keys), np.argsort(keys, kind="stable"))


@pytest.mark.parametrize("size", [1, 21, 200])
def test_bins_are_those_of_a_binary_search(size):
    edges, values = np.sort(np.random.default_rng(0).integers(0, 30, size)), np.arange(-1, 31)
    np.testing.assert_array_equal(sorting.bins(edges, values), edges.searchsorted(values, "right"))


@pytest.mark.parametrize("shape", [(1, 16), (2, 16), (37, 20), (128, 41), (9, 3)])
def test_columns_are_sorted(shape):
    keys = np.random.default_rng(0).integers(-40, 40, shape, np.int32)
    np.testing.assert_array_equal(jax.jit(sorting.columns)(keys), np.sort(keys.T))


def test_totals_are_sums_of_columns():
    bits = np.random.default_rng(0).random((45, 70)) < np.linspace(0, 1, 70)
    totals = jax.jit(lambda bits: bitstrings.totals(bitstrings.pack(bits), 70))(bits)
    np.testing.assert_array_equal(totals, bits.sum(0))


def test_the_quick_power_is_accurate_in_its_logarithm():
    base = np.append(np.geomspace(1e-7, 2, 5000), 1).astype(np.float32)
    for exponent in (-1, 1 / 21, 4):
        logs = np.log(np.float64(jax.jit(spreads.power)(base, exponent)))
        np.testing.assert_allclose(logs, exponent * np.log(np.float64(base)), 3e-5, 2e-7)
    assert jax.jit(spreads.power)(np.float32(0), 4) < 1e-37


def test_nested_forks_give_uncorrelated_streams():
    def streams(key):
        keys = [key, *integers.fork(key, 3)]
        keys += [leaf for branch in keys[1:] for leaf in integers.fork(branch, 3)]
        return jax.vmap(lambda key: random.uniform(key, (20_000,)))(jax.numpy.stack(keys))

    correlations = np.corrcoef(jax.jit(streams)(np.zeros(2, np.uint32)))
    np.testing.assert_allclose(correlations, np.eye(13), atol=0.03)


@pytest.mark.parametrize(("rows", "size"), [(1, 1), (70, 9), (700, 33)])
def test_pair_counts_are_a_matrix_product(rows, size):
    xs = np.random.default_rng(0).integers(0, 2, (rows, size))
    counts = jax.jit(lambda xs: tallies.pair_counts(tallies.to_columns(xs)))(xs == 1)
    np.testing.assert_array_equal(counts, xs.T @ xs)


def test_probabilities_finer_than_the_compared_digits_are_met_on_average():
    chances = np.tile(np.array([0, 1e-4, 0.3, 1], np.float32), 64)
    draw = jax.vmap(lambda key: sampling.independent(key, 16, chances))
    words = jax.jit(draw)(random.split(KEY, 4000))
    shares = plain_bits(words).reshape(-1, 4).mean(0)
    np.testing.assert_allclose(shares[[0, 2, 3]], [0, 0.3, 1], 3e-3)
    np.testing.assert_allclose(shares[1], 1e-4, 0.2)


@pytest.mark.parametrize("k", [1, 6, 49])
def test_the_kth_nearest_distance_is_that_of_a_sort(k):
    points = np.random.default_rng(0).lognormal(0, 3, (50, 3)).astype(np.float32)
    points[:3] = points[3]
    squares = ((points[:, None] - points) ** 2).sum(-1)
    np.testing.assert_allclose(pairs.kth_nearest(points, k), np.sort(squares)[:, k], 1e-6)
