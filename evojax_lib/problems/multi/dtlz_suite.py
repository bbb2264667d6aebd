"""The seven scalable problems of Deb, Thiele, Laumanns and Zitzler (2005)."""

import functools
import math
from typing import Any

import jax
import numpy as np

from evojax_lib.core.checks import to_int
from evojax_lib.pareto.directions import reference_directions
from evojax_lib.problems.multi import front
from evojax_lib.problems.multi.front import FrontProblem, columns, namespace, nested
from evojax_lib.spaces import Real


def dtlz(function: int, objectives: int = 3, dim: int | None = None) -> FrontProblem:
    """One of the DTLZ problems, on `[0, 1]^dim`.

    From four objectives on, the fronts of 5 and 6 have more to them than the curve that their
    authors meant. `pareto_front` samples that curve.

    Args:
        function: 1 (a plane, many local fronts), 2 (a sphere), 3 (a sphere, many local fronts),
            4 (a sphere, unevenly dense), 5 and 6 (a curve) or 7 (disconnected).
        objectives: From 2 to 100.
        dim: At least `objectives`. By default `objectives - 1` plus 5 for function 1, plus 20 for
            function 7, and plus 10 for the others.
    """
    function = to_int("dtlz: function", function, 1, 7)
    objectives = to_int("dtlz: objectives", objectives, 2, front.MAX_OBJECTIVES)
    dim = objectives - 1 + {1: 5, 7: 20}.get(function, 10) if dim is None else dim
    return FrontProblem(
        jax.jit(functools.partial(_values, function, objectives)),
        Real(0, 1, shape=to_int("dtlz: dim", dim, objectives, front.MAX_DIM)),
        name=f"dtlz{function}",
        objectives=objectives,
        sample_front=functools.partial(_front, function, objectives),
    )


def _values(function: int, objectives: int, x: Any) -> Any:
    xp, position, rest = namespace(x), x[..., : objectives - 1], x[..., objectives - 1 :]
    if function == 7:
        last = objectives * (2 + 9 * rest.mean(-1)) - _ridges(position).sum(-1)
        return xp.concatenate([position, last[..., None]], axis=-1)
    terms = rest**0.1 if function == 6 else (rest - 0.5) ** 2
    if function in (1, 3):
        terms = 100 * (terms + 2 * xp.sin(10 * math.pi * (rest - 0.5)) ** 2)
    g = terms.sum(-1, keepdims=True)
    if function == 1:
        return (1 + g) / 2 * columns(*nested(position, 1 - position))
    if function == 4:
        position = position**100
    if function in (5, 6):
        position = xp.where(np.arange(objectives - 1) > 0, (0.5 + g * position) / (1 + g), position)
    # The cosine as a sine is exactly 0 at the bound, where cos(pi / 2) is negative in float32.
    cosines, sines = xp.sin(math.pi / 2 * (1 - position)), xp.sin(math.pi / 2 * position)
    return (1 + g) * columns(*nested(cosines, sines))


def _ridges(position: Any) -> Any:
    return position * (1 + namespace(position).sin(3 * math.pi * position))


def _front(function: int, objectives: int, n: int) -> np.ndarray:
    if function == 1:
        return reference_directions(n, objectives) / 2
    if function <= 4:
        return front.on_sphere(n, objectives)

    def surface(position: np.ndarray) -> np.ndarray:
        rest = np.full((len(position), 1), 0.5 if function == 5 else 0.0)
        return _values(function, objectives, np.hstack([position, rest]))

    if function < 7:
        return surface(np.linspace(0, 1, n)[:, None].repeat(objectives - 1, 1))
    t = front.steps()
    return front.scattered(surface, [t[front.record_lows(-_ridges(t))]] * (objectives - 1), n)
