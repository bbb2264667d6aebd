"""Functions of bit strings. All are maximised."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_lib.core.checks import to_int
from evojax_lib.core.problem import Problem
from evojax_lib.spaces import Binary, BitCoded, Integer

# Counts up to here are exact in float32.
MAX_DIM = 10_000_000
MAX_INSTANCE = 2**32 - 1
# An NK landscape's contributions are multiples of 1 / _NK_LEVELS, so that their sum is exact.
_NK_LEVELS, _NK_MAX_DIM, _NK_MAX_ENTRIES = 4096, 4096, 2**25
_NK_ENUMERATED = 16


def onemax(dim: int = 100) -> Problem:
    """The number of ones, to be maximised."""
    dim = to_int("onemax: dim", dim, 1, MAX_DIM)
    return _problem("onemax", _ones, dim, dim)


def leading_ones(dim: int = 100) -> Problem:
    """The number of ones before the first zero, to be maximised."""
    dim = to_int("leading_ones: dim", dim, 1, MAX_DIM)
    return _problem("leading_ones", _leading_ones, dim, dim)


def trap(dim: int = 50, k: int = 5) -> Problem:
    """A sum over blocks of `k` bits with `u` ones: `k` if `u = k`, else `k - 1 - u`; maximised.

    Every slope leads away from the optimum, so only moving whole blocks finds it.
    """
    k = to_int("trap: k", k, 2, 1000)
    return _blocks("trap", dim, np.append(np.arange(k)[::-1], k))


def deceptive(dim: int = 30) -> Problem:
    """A sum over blocks of 3 bits: 0.9, 0.8, 0 or 1 for 0, 1, 2 or 3 ones; maximised."""
    return _blocks("deceptive", dim, np.array([0.9, 0.8, 0, 1]))


def nk_landscape(dim: int = 30, k: int = 3, instance: int = 1, adjacent: bool = False) -> Problem:
    """Kauffman's NK landscape: a sum of `dim` random contributions in [0, 1), to be maximised.

    The optimum is known up to 16 bits. `args` holds the bits that each contribution reads, and its
    value for each of their patterns, the first bit being the least significant.

    Args:
        dim: The number of bits, up to 4,096.
        k: How many other bits each contribution depends on; more make it more rugged.
        instance: The seed.
        adjacent: Those bits are the next `k`, round a ring, rather than random ones.
    """
    dim = to_int("nk_landscape: dim", dim, 1, _NK_MAX_DIM)
    most = min(dim - 1, (_NK_MAX_ENTRIES // dim).bit_length() - 2)
    k = to_int(f"nk_landscape: with dim={dim}, k", k, 0, most)
    rng = np.random.RandomState(to_int("nk_landscape: instance", instance, 0, MAX_INSTANCE))
    ahead = [np.arange(k) if adjacent else rng.permutation(dim - 1)[:k] for _ in range(dim)]
    links = (np.arange(dim)[:, None] + np.pad(np.array(ahead) + 1, [(0, 0), (1, 0)])) % dim
    tables = rng.randint(_NK_LEVELS, size=(dim, 2 << k)).astype(np.float32) / _NK_LEVELS
    optimum = None
    if dim <= _NK_ENUMERATED:
        strings = np.arange(2**dim)[:, None] >> np.arange(dim) & 1
        optimum = _nk(strings.astype(bool), links, tables).max()
    return _problem("nk_landscape", _nk, dim, optimum, links, tables)


def x_squared() -> Problem:
    """x^2 for a whole number coded in five bits, to be maximised: 961 at 31."""
    space = BitCoded(Integer(0, 31), 5)
    return Problem(jnp.square, space, maximize=True, name="x_squared", optimum=961.0)


def _problem(name: str, fn: Callable[..., Any], dim: int, optimum: Any, *args: Any) -> Problem:
    optimum = None if optimum is None else float(optimum)
    return Problem(fn, Binary(dim), maximize=True, args=args, name=name, optimum=optimum)


def _blocks(name: str, dim: int, table: np.ndarray) -> Problem:
    k = len(table) - 1
    dim = to_int(f"{name}: dim", dim, k, MAX_DIM)
    if dim % k:
        raise ValueError(
            f"{name}: dim must be a multiple of {k}, such as {dim // k * k}, not {dim}."
        )
    return _problem(name, _sum_of_blocks, dim, dim // k * table[-1], table.astype(float))


def _ones(x: Array) -> Array:
    """XLA widens every term before a sum, so four are first counted as the bytes of one word."""
    fours = jnp.pad(x.astype(bool), (0, -len(x) % 4)).astype(np.uint8).reshape(-1, 4)
    counts = lax.population_count(lax.bitcast_convert_type(fours, np.uint32))
    return counts.astype(np.int32).sum(dtype=float)


def _leading_ones(x: Array) -> Array:
    return jnp.where(x, len(x), jnp.arange(len(x))).min()


def _sum_of_blocks(x: Array, table: Array) -> Array:
    return jnp.asarray(table)[x.reshape(-1, len(table) - 1).sum(1)].sum()


def _nk(x: Any, links: Any, tables: Any) -> Any:
    """Takes NumPy or JAX arrays, with any leading axes."""
    xp = x.__array_namespace__()
    patterns = (x[..., links] * 2 ** np.arange(links.shape[1])).sum(-1)
    return xp.asarray(tables)[np.arange(len(tables)), patterns].sum(-1)
