"""The nine problems of the Walking Fish Group: Huband, Hingston, Barone and While (2006).

Variables are scaled to [0, 1], transformed, and reduced to a position on the front's shape and a
distance from it.
"""

import functools
import math
from typing import Any

import jax
import numpy as np

from evojax_lib.core.checks import to_int
from evojax_lib.problems.multi import front
from evojax_lib.problems.multi.front import FrontProblem, columns, namespace, nested
from evojax_lib.spaces import Real

_BEST = 0.35
# Up to this many variables, comparing all pairs is faster than a sort.
_PAIRWISE = 64


def wfg(
    function: int, objectives: int = 3, dim: int | None = None, position: int | None = None
) -> FrontProblem:
    """One of the WFG problems. Variable `i`, counted from 1, lies in `[0, 2 i]`.

    From three objectives on, the front of 3 has more to it than the line that its authors meant.
    `pareto_front` samples that line.

    Args:
        function: From 1 to 9.
        objectives: From 2 to 100.
        dim: The number of variables; by default `position + 20`. For functions 2 and 3,
            `dim - position` must be even.
        position: How many of the variables set the position on the front: a multiple of
            `objectives - 1`. By default twice that, and at least 4.
    """
    function = to_int("wfg: function", function, 1, 9)
    objectives = to_int("wfg: objectives", objectives, 2, front.MAX_OBJECTIVES)
    position = max(2 * (objectives - 1), 4) if position is None else position
    position = to_int("wfg: position", position, 1, front.MAX_DIM - 20)
    dim = to_int("wfg: dim", position + 20 if dim is None else dim, position + 1, front.MAX_DIM)
    if position % (objectives - 1):
        raise ValueError(
            f"wfg: position must be a multiple of objectives - 1 = {objectives - 1}, "
            f"not {position}."
        )
    if function in (2, 3) and (dim - position) % 2:
        raise ValueError(
            f"wfg: function {function} pairs its variables, so dim - position must be even, "
            f"not {dim} - {position}. Use dim={dim + 1}."
        )
    return FrontProblem(
        jax.jit(functools.partial(_values, function, objectives, position)),
        Real(0, _doubles(dim)),
        name=f"wfg{function}",
        objectives=objectives,
        sample_front=functools.partial(_front, function, objectives),
    )


def _doubles(n: int) -> np.ndarray:
    return 2.0 * np.arange(1, n + 1)


def _values(function: int, objectives: int, k: int, z: Any) -> Any:
    xp, weights = namespace(z), _doubles(z.shape[-1])
    near, far = _transformed(function, z / weights, k)
    near = near.reshape(*z.shape[:-1], objectives - 1, -1)
    if function == 1:
        groups = weights[:k].reshape(objectives - 1, -1)
        near = (near * groups).sum(-1) / groups.sum(-1)
        far = (far * weights[k:]).sum(-1) / weights[k:].sum()
    elif function in (6, 9):
        near, far = _entangled(near), _entangled(far)
    else:
        near, far = near.mean(-1), far.mean(-1)
    near, far = xp.clip(near, 0, 1), far[..., None]
    if function == 3:
        near = xp.where(np.arange(objectives - 1) > 0, far * (near - 0.5) + 0.5, near)
    return far + _shape(function, near)


def _transformed(function: int, y: Any, k: int) -> tuple[Any, Any]:
    """The position variables and the distance variables, before they are reduced."""
    xp = namespace(y)
    if function in (7, 9):
        chosen = np.arange(y.shape[-1]) < (k if function == 7 else y.shape[-1] - 1)
        y = xp.where(chosen, _biased(y, _earlier_means(y[..., ::-1])[..., ::-1]), y)
    near, far = y[..., :k], y[..., k:]
    if function == 4:
        return _multimodal(near, 10), _multimodal(far, 10)
    if function == 5:
        return _deceptive(near), _deceptive(far)
    if function == 9:
        return _deceptive(near), _multimodal(far, 95)
    if function == 8:
        far = _biased(far, _earlier_means(y)[..., k:])
    far = _shifted(far)
    if function == 1:
        flat = xp.minimum(far * (0.8 / 0.75), xp.maximum(0.8, 1 - (1 - far) * (0.2 / 0.15)))
        return near**0.02, flat**0.02
    if function in (2, 3):
        far = _entangled(far.reshape(*far.shape[:-1], -1, 2))
    return near, far


def _earlier_means(y: Any) -> Any:
    """For each variable, the mean of those before it."""
    return (y.cumsum(-1) - y) / np.maximum(np.arange(y.shape[-1], dtype=float), 1)


def _biased(y: Any, u: Any) -> Any:
    """b_param: `y` to a power that runs from 0.02 through 1 to 50 as `u` runs from 0 to 1."""
    return y ** namespace(y).maximum(0.02 + 1.96 * u, 98 * u - 48)


def _shifted(y: Any) -> Any:
    """s_linear: 0 at the optimum and 1 at both bounds."""
    return namespace(y).maximum((_BEST - y) / _BEST, (y - _BEST) / (1 - _BEST))


def _deceptive(y: Any) -> Any:
    """s_decept: a narrow well at the optimum, and slopes that lead away from it."""
    xp, half = namespace(y), 0.001
    slope = xp.where(y < _BEST, y / (_BEST - half), (1 - y) / (1 - _BEST - half))
    return xp.minimum(abs(y - _BEST) / half, 0.05 + 0.95 * slope)


def _multimodal(y: Any, hills: float) -> Any:
    """s_multi with 30 minima."""
    t = _shifted(y)
    return (2 * namespace(y).sin(30.5 * math.pi * t) ** 2 + hills * t * t) / (hills + 2)


def _entangled(y: Any) -> Any:
    """r_nonsep of full degree: the variables plus their differences, along the last axis."""
    n = y.shape[-1]
    if n <= _PAIRWISE:
        differences = abs(y[..., None] - y[..., None, :]).sum((-2, -1))
    else:
        differences = (namespace(y).sort(y) * (4.0 * np.arange(n) + 2 - 2 * n)).sum(-1)
    half = (n + 1) // 2
    return (y.sum(-1) + differences) / float(half * (1 + 2 * n - 2 * half))


def _shape(function: int, x: Any) -> Any:
    """The point at position `x` on the surface of distance 0."""
    xp, first = namespace(x), x[..., 0]
    sines, cosines = xp.sin(math.pi / 2 * x), xp.sin(math.pi / 2 * (1 - x))
    if function > 3:
        h = nested(sines, cosines)
    else:
        h = nested(x, 1 - x) if function == 3 else nested(1 - cosines, 1 - sines)
    if function == 1:
        h[-1] = 1 - first + xp.sin(10 * math.pi * first) / (10 * math.pi)
    if function == 2:
        h[-1] = 1 - first * xp.cos(5 * math.pi * first) ** 2
    return columns(*h) * _doubles(len(h))


def _front(function: int, objectives: int, n: int) -> np.ndarray:
    if function > 3:
        return front.on_sphere(n, objectives) * _doubles(objectives)
    if function == 3:
        return _shape(3, columns(np.linspace(0, 1, n), *np.full((objectives - 2, n), 0.5)))
    t = front.steps()
    first = t[front.record_lows(_shape(function, t[:, None])[:, 1])]
    allowed = [first] + [t] * (objectives - 2)
    return front.scattered(functools.partial(_shape, function), allowed, n)
