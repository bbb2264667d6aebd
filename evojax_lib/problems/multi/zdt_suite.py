"""The six problems of Zitzler, Deb and Thiele (2000)."""

import functools
import math
from typing import Any

import jax
import numpy as np

from evojax_lib.core.checks import to_int
from evojax_lib.problems.multi import front
from evojax_lib.problems.multi.front import FrontProblem, columns, namespace
from evojax_lib.spaces import Binary, Real

_USUAL_DIM = {1: 30, 2: 30, 3: 30, 4: 10, 5: 80, 6: 10}
# ZDT5's string is one block for the first objective, then short deceptive blocks.
_HEAD, _BLOCK = 30, 5


def zdt(function: int, dim: int | None = None) -> FrontProblem:
    """One of the ZDT problems, which have two objectives.

    Args:
        function: 1 (convex), 2 (concave), 3 (disconnected), 4 (many local fronts), 5 (deceptive,
            on bits) or 6 (unevenly dense).
        dim: The number of variables: by default 30 for 1 to 3, and 10 for 4 and 6. For 5 it is the
            number of bits, 30 plus a multiple of 5, and 80 by default.
    """
    function = to_int("zdt: function", function, 1, 6)
    dim = to_int("zdt: dim", _USUAL_DIM[function] if dim is None else dim, 2, front.MAX_DIM)
    if function == 5 and (dim <= _HEAD or dim % _BLOCK):
        raise ValueError(f"zdt: for function 5, dim must be 35, 40, 45 or so on, not {dim}.")
    space: Any = Binary(dim) if function == 5 else Real(0, 1, shape=dim)
    if function == 4:
        space = Real(np.append(0, np.full(dim - 1, -5.0)), np.append(1, np.full(dim - 1, 5.0)))
    return FrontProblem(
        jax.jit(_on_bits if function == 5 else functools.partial(_on_reals, function)),
        space,
        name=f"zdt{function}",
        objectives=2,
        sample_front=functools.partial(_front, function, dim),
    )


def _on_reals(function: int, x: Any) -> Any:
    xp, first, rest = namespace(x), x[..., 0], x[..., 1:]
    if function == 4:
        g = 1 + (rest * rest + 20 * xp.sin(2 * math.pi * rest) ** 2).sum(-1)
    elif function == 6:
        g = 1 + 9 * rest.mean(-1) ** 0.25
        first = 1 - xp.exp(-4 * first) * xp.sin(6 * math.pi * first) ** 6
    else:
        g = 1 + 9 * rest.mean(-1)
    ratio = first / g
    h = 1 - (ratio * ratio if function in (2, 6) else xp.sqrt(ratio))
    if function == 3:
        h = h - ratio * xp.sin(10 * math.pi * first)
    return columns(first, g * h)


def _on_bits(x: Any) -> Any:
    first = 1 + x[..., :_HEAD].sum(-1, dtype=float)
    ones = x[..., _HEAD:].reshape(*x.shape[:-1], -1, _BLOCK).sum(-1, dtype=float)
    return columns(first, namespace(x).where(ones < _BLOCK, 2 + ones, 1).sum(-1) / first)


def _front(function: int, dim: int, n: int) -> np.ndarray:
    if function == 5:
        first = np.arange(1.0, _HEAD + 2)
        return front.along(columns(first, (dim - _HEAD) // _BLOCK / first), n)
    t = front.steps()
    return front.traced(_on_reals(function, columns(t * t, 0 * t)), n)
