"""Bulk random draws that compile to one vectorised loop.

Random numbers are most of the cost of a simple generation. On CPU, `jax.random` keeps its cipher
in a rolled loop or recomputes it in several fusions. Here the words come from an unrolled
Threefry-2x32 of 13 rounds, the short variant of Salmon, Moraes, Dror and Shaw, "Parallel random
numbers: as easy as 1, 2, 3" (2011). The words are the same on every device.

A key is the raw data of a JAX threefry key: two `uint32` words.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
# Shorter rows are drawn end to end: XLA computes the last few words of a row one by one.
_LONG_ROW = 4096
_PARITY = np.uint32(0x1BD11BDA)

# log2(1 + t) = t + t (1 - t) q(t) on [0, 1], fitted by least squares to 2e-5.
_LOG2 = (0.441835872, -0.266536280, 0.147018770, -0.0442437413)
# sqrt(2) erfinv(u) / u as a ratio of cubics in w = -log2(1 - u^2), fitted on [0, 23] to 5e-5.
_NUMERATOR = (1.25332153, 0.294322455, 0.0365363365, 0.00260383828)
_DENOMINATOR = (1.0, 0.0533677892, 0.0132815250, 0.000134635816)


# Half of a program's operations are here. Under `jit` they are traced once for each shape.
@functools.partial(jax.jit, static_argnames="rounds")
def threefry(key: Any, first: Array, second: Array, rounds: int = 13) -> tuple[Array, Array]:
    """Encrypt the counters `(first, second)`, elementwise."""
    schedule = (key[0], key[1], key[0] ^ key[1] ^ _PARITY)
    a, b = first + schedule[0], second + schedule[1]
    for i in range(rounds):
        turn = _ROTATIONS[i % 8]
        a = a + b
        b = ((b << np.uint32(turn)) | (b >> np.uint32(32 - turn))) ^ a
        if i % 4 == 3:
            n = i // 4 + 1
            a, b = a + schedule[n % 3], b + (schedule[(n + 1) % 3] + np.uint32(n))
    return a, b


def bits(key: ArrayLike, shape: Sequence[int], first: ArrayLike | None = None) -> Array:
    """Uniform `uint32` words. The counters are the row and the position within the row.

    With `first`, they are the rows from that one on of a longer draw with the same key.
    """
    grid = (shape[0] if shape else 1, math.prod(shape[1:]))
    row, column = (lax.broadcasted_iota(np.uint32, grid, axis) for axis in (0, 1))
    if first is not None:
        row += jnp.asarray(first).astype(np.uint32)
    return threefry(key, column, row)[1].reshape(shape)


def stored(
    key: ArrayLike,
    shape: Sequence[int],
    then: Callable[[Array], Array] = lambda words: words,
    first: ArrayLike | None = None,
    blank: Any = None,
) -> Array:
    """`then(words)` for random words, computed once and kept in memory.

    It uses both words of each run of the cipher, which `bits` cannot do inside another fusion.

    Args:
        then: Elementwise, and the same for every element.
        first: As for `bits`.
        blank: Whether the first row of the whole draw is zeros instead.
    """
    rows, size = shape[0] if shape else 1, math.prod(shape[1:])
    pairs, long = (size + 1) // 2, size >= _LONG_ROW
    grid = (rows, pairs, 1) if long else (1, rows * pairs, 1)
    row, column = (lax.broadcasted_iota(np.uint32, grid, axis) for axis in (0, 1))
    if first is not None:
        first = jnp.asarray(first).astype(np.uint32)
        row, column = (row + first, column) if long else (row, column + first * pairs)
    second = lax.broadcasted_iota(np.uint32, (*grid[:2], 2), 2) == 1
    one, other = threefry(key, column, row)
    values = then(jnp.where(second, other, one))
    if blank is not None:
        values *= ~(blank & (row == 0) & (column < pairs))
    return lax.optimization_barrier(values).reshape(rows, 2 * pairs)[:, :size].reshape(shape)


def split(key: ArrayLike, n: int = 2, first: ArrayLike | None = None) -> Array:
    """`n` independent keys, one a row. Use a key for one split or one draw, never both."""
    # Without the barrier, every fusion that draws from a key compiles the cipher that made it.
    return lax.optimization_barrier(bits(key, (n, 2), first))


def part(key: ArrayLike, i: int) -> Array:
    """Row `i` of `split`, without the cost of the other rows."""
    return split(key, 1, np.uint32(i))[0]


def uniform(key: ArrayLike, shape: Sequence[int]) -> Array:
    """Uniform floats in [0, 1), with 24 random bits in float32 and 53 in float64."""
    if jnp.result_type(float) == np.float32:
        return (bits(key, shape) >> 8).astype(np.int32).astype(float) * 2.0**-24
    high, low = (bits(part, shape) for part in split(key))
    return (high >> 6).astype(float) * 2.0**-26 + (low >> 5).astype(float) * 2.0**-53


def normal(
    key: ArrayLike, shape: Sequence[int], first: ArrayLike | None = None, blank: Any = None
) -> Array:
    """Standard normal floats: exactly symmetric, within 1e-4 of the true quantile, below 5.5."""
    return stored(key, shape, lambda words: normal_quantile(words).astype(float), first, blank)


def fused_normal(key: ArrayLike, shape: Sequence[int]) -> Array:
    """The same distribution from `bits`: other values, and slower where there are many."""
    return normal_quantile(bits(key, shape)).astype(float)


@jax.jit
def normal_quantile(words: Array) -> Array:
    """Map the top 24 bits of each word, read as a signed fraction, through the normal quantile."""
    signed = lax.bitcast_convert_type(words, np.int32) >> 8
    u = (signed.astype(np.float32) + 0.5) * 2.0**-23
    fields = lax.bitcast_convert_type((1 - u) * (1 + u), np.int32)
    t = (fields & 0x7FFFFF).astype(np.float32) * 2.0**-23
    w = (127 - (fields >> 23)).astype(np.float32) - t - t * (1 - t) * polynomial(_LOG2, t)
    return u * polynomial(_NUMERATOR, w) / polynomial(_DENOMINATOR, w)


def polynomial(c: Sequence[float], x: Array) -> Array:
    """For an even number of coefficients, the constant first."""
    low = c[0] + c[1] * x
    return low + (x * x) * polynomial(c[2:], x) if c[2:] else low
