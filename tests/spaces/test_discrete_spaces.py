import itertools

import jax
import numpy as np
import pytest
from scipy import stats

import evojax_lib as ex
from evojax_kernels import bitstrings
from evojax_lib.core.space import as_space

pytestmark = pytest.mark.usefixtures("quick_compile")
KEY = np.array([1, 2], np.uint32)


def drawn(space, n):
    """Samples as the user sees them, and the same after encoding and decoding."""

    def run(space):
        xs = jax.vmap(space.decode)(space.sample(KEY, n))
        return xs, jax.vmap(lambda x: space.decode(space.encode(x)))(xs)

    return jax.tree.map(np.asarray, jax.jit(run)(as_space(space)))


def code_table(space):
    """What each bit string of one coded variable stands for, in counting order."""
    strings = np.array(list(itertools.product([0, 1], repeat=space.n)))
    decode = jax.jit(jax.vmap(lambda bits: as_space(space).decode(bitstrings.pack(bits))))
    return np.asarray(decode(strings))


def test_samples_are_valid_uniform_and_survive_encoding():
    space = {
        "bits": ex.Binary(37),
        "coin": ex.Integer(0, 1),
        "huge": ex.Integer(-(10**9), 10**9),
        "ranges": ex.Integer([-3, 7], [2, 7]),
        "choice": ex.Choice(3, (2, 2)),
        "order": ex.Permutation(4),
        "gray": ex.BitCoded(ex.Real(1e-3, 10, 2, log=True), 12, gray=True),
        "coded": ex.BitCoded(ex.Integer(-2, 9), 32),
    }
    xs, again = drawn(space, 4000)
    jax.tree.map(np.testing.assert_array_equal, xs, again)
    as_space(space).check("xs", xs, (4000,))
    assert xs["bits"].dtype == bool and xs["choice"].dtype == np.int32
    assert stats.kstest(xs["huge"], "uniform", (-1e9, 2e9)).pvalue > 1e-3
    for name, kinds in [("coin", 2), ("ranges", 6), ("choice", 81), ("order", 24), ("coded", 12)]:
        counts = np.unique(xs[name], axis=0, return_counts=True)[1]
        assert len(counts) == kinds and stats.chisquare(counts).pvalue > 1e-3, name
    np.testing.assert_allclose(xs["bits"].mean(0), 0.5, atol=0.04)


def test_float64_gives_wide_integers(x64):
    xs, again = drawn((ex.Integer(0, 5), ex.Permutation(3), ex.BitCoded(ex.Real(0, 1), 32)), 50)
    jax.tree.map(np.testing.assert_array_equal, xs, again)
    assert [x.dtype for x in xs] == [np.int64, np.int64, np.float64]


def test_five_is_00101_and_reals_span_their_bounds():
    assert code_table(ex.BitCoded(ex.Integer(0, 31), 5)).tolist() == list(range(32))
    np.testing.assert_allclose(code_table(ex.BitCoded(ex.Real(-1, 2), 2)), [-1, 0, 1, 2])


def test_gray_codes_of_neighbours_differ_in_one_bit():
    codes = np.argsort(code_table(ex.BitCoded(ex.Integer(0, 31), 5, gray=True)))
    assert codes[:4].tolist() == [0, 1, 3, 2]
    assert (np.bitwise_count(codes[1:] ^ codes[:-1]) == 1).all()


def test_encoding_finds_the_nearest_valid_candidate():
    space = as_space(
        (ex.Integer(0, 5, 3), ex.Permutation(4), ex.Binary(2), ex.BitCoded(ex.Real(0, 3, 3), 2))
    )
    x = [-1.0, 2.6, 1e30], [3, 3, 0, 9], [0.2, 0.9], [0.4, 1.6, 7.0]
    valid = jax.jit(lambda x: space.decode(space.encode(x)))(tuple(map(np.array, x)))
    assert [v.tolist() for v in valid] == [[0, 3, 5], [1, 2, 0, 3], [False, True], [0, 2, 3]]


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: ex.Binary(0), "at least 1"),
        (lambda: ex.Integer(3, 2), "lower bound first"),
        (lambda: ex.Integer(0, 2.5), "high must hold whole numbers"),
        (lambda: ex.Integer(0, None), "high must hold real numbers"),
        (lambda: ex.Integer(0, 2**40), "1,000,000,000"),
        (lambda: ex.Integer([0, 0], 3, shape=3), "do not fit"),
        (lambda: ex.Choice(["relu", "tanh"]), "number of options"),
        (lambda: ex.BitCoded(ex.Real(0), 8), "both bounds"),
        (lambda: ex.BitCoded(ex.Integer(0, 32), 5), "at least 6"),
        (lambda: ex.BitCoded(ex.Choice(3), 5), "a Real or an Integer"),
        (lambda: ex.BitCoded(ex.Real(0, 1), 33), "from 1 to 32"),
        (lambda: ex.Integer(174, 200).check("x0", 151), "x0 must lie from 174 to 200.*151"),
        (lambda: ex.Binary(2).check("x0", [0, 2]), "from 0 to 1"),
        (lambda: ex.Binary(2).check("x0", [0, 1, 1]), r"shape \(3,\)"),
        (lambda: ex.Permutation(3).check("x0", [0, 2, 2]), "repeats 2"),
        (lambda: ex.Permutation(3).check("x0", [1, 2, 3]), "from 0 to 2"),
    ],
)
def test_bad_input_is_named(build, words):
    with pytest.raises((ValueError, TypeError), match=words):
        build()
