"""Problems of fitting numbers. The raw fitness is the error, and equals the standardised."""

import csv
import functools
import math
import os
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_lib import gp
from evojax_lib.core.checks import to_float, to_int
from evojax_lib.problems.programs.koza import (
    Measures,
    ProgramProblem,
    flag,
    lines_of,
    program_problem,
)

_ARITHMETIC = ("+", "-", "*", "%")
_WORST = 1e15
_HIT = 0.01


def quartic(constants: bool = False, seed: int = 0, max_nodes: int = 128) -> ProgramProblem:
    """x^4 + x^3 + x^2 + x at 20 points in [-1, 1], by the sum of absolute errors.

    Args:
        constants: Add ephemeral constants from [-1, 1).
        seed: Draws the points.
    """
    return _polynomial("quartic", (1, 1, 1, 1, 0), constants, seed, max_nodes)


def quintic(constants: bool = False, seed: int = 0, max_nodes: int = 128) -> ProgramProblem:
    """x^5 - 2 x^3 + x, posed like `quartic`."""
    return _polynomial("quintic", (1, 0, -2, 0, 1, 0), constants, seed, max_nodes)


def sextic(constants: bool = False, seed: int = 0, max_nodes: int = 128) -> ProgramProblem:
    """x^6 - 2 x^4 + x^2, posed like `quartic`."""
    return _polynomial("sextic", (1, 0, -2, 0, 1, 0, 0), constants, seed, max_nodes)


def two_boxes(adfs: bool = False, seed: int = 0, max_nodes: int = 64) -> ProgramProblem:
    """L0 W0 H0 - L1 W1 H1 for 10 cases of whole numbers from 1 to 10.

    Args:
        adfs: Add `ADF0`, which sees only its three arguments.
        seed: Draws the cases.
    """
    primitives: list[Any] = [*_ARITHMETIC, *gp.variables("L0 W0 H0 L1 W1 H1")]
    if flag("two_boxes: adfs", adfs):
        primitives.append(gp.ADF("ADF0", 3, _ARITHMETIC))
    X = _generator("two_boxes", seed).integers(1, 11, (10, 6)).astype(float)
    y = X[:, :3].prod(1) - X[:, 3:].prod(1)
    space = gp.Trees(primitives, max_nodes)
    return program_problem("two-boxes" + "-adfs" * adfs, space, _summed, len(y), X, y)


def half_square(max_nodes: int = 64) -> ProgramProblem:
    """x^2 / 2 at x = 0, 0.1, ..., 0.9, by RMSE, with whole constants from -5 to 5."""
    x = np.arange(10) / 10
    space = gp.Trees([*_ARITHMETIC, gp.Variable("x"), gp.Constant(-5, 5, integer=True)], max_nodes)
    return program_problem("half-square", space, _root_mean_square, 10, x[:, None], x**2 / 2)


def forecast(series: Any = None, lags: int = 4, max_nodes: int = 64) -> ProgramProblem:
    """Predict each value of a series from `lag1`, `lag2`, ..., the values before it, by RMSE.

    Args:
        series: Numbers, or a CSV file with them in its last column, under an optional header. By
            default 200 values of Henon's map, z = 1 - 1.4 lag1^2 + 0.3 lag2.
    """
    lags = to_int("forecast: lags", lags, 1, 1000)
    if isinstance(series, str | os.PathLike):
        series = _last_column(series)
    values = to_float("forecast: series", _henon(200) if series is None else series)
    if values.ndim != 1 or len(values) <= lags:
        raise ValueError(
            f"forecast: series must be a list of more than lags={lags} numbers, "
            f"not of shape {values.shape}."
        )
    for place in np.flatnonzero(~(abs(values) < _WORST / 1000))[:1]:
        raise ValueError(
            f"forecast: series[{place}] must be a number below 1e12 in size, not {values[place]}."
        )
    windows = np.lib.stride_tricks.sliding_window_view(values, lags + 1)
    terminals = [*gp.variables(f"lag{i + 1}" for i in range(lags)), gp.Constant(-1, 1)]
    space = gp.Trees([*_ARITHMETIC, "sin", "cos", "exp", "sqrt", *terminals], max_nodes)
    X, y = windows[:, -2::-1].copy(), windows[:, -1].copy()
    return program_problem("forecast", space, _root_mean_square, len(y), X, y, optimum=None)


def _polynomial(
    name: str, coefficients: tuple[int, ...], constants: bool, seed: int, max_nodes: int
) -> ProgramProblem:
    terminals = [gp.Variable("x"), *[gp.Constant(-1, 1)] * flag(f"{name}: constants", constants)]
    space = gp.Trees([*_ARITHMETIC, "sin", "cos", "exp", "rlog", *terminals], max_nodes)
    x = _generator(name, seed).uniform(-1, 1, 20).astype(np.float32).astype(float)
    name += "-constants" * constants
    return program_problem(name, space, _summed, 20, x[:, None], np.polyval(coefficients, x))


def _generator(name: str, seed: int) -> np.random.Generator:
    return np.random.default_rng(to_int(f"{name}: seed", seed, 0))


def _case(power: int, least_size: float, target: Array, output: Array) -> Array:
    """A power of the error, 0 within rounding and at most `_WORST`, and whether it is a hit."""
    error = abs(target - output)
    error = jnp.where(error < _WORST, error, _WORST)
    rounding = 5 * np.finfo(error.dtype).eps * jnp.maximum(abs(target), least_size)
    return jnp.stack([jnp.where(error < rounding, 0, error) ** power, error <= _HIT])


_absolute, _squared = functools.partial(_case, 1, 1.0), functools.partial(_case, 2, 0.0)


def _summed(program: gp.Program, X: Array, y: Array) -> Measures:
    error, hits = program.error(X, y, _absolute)
    return Measures(error, error, hits)


def _root_mean_square(program: gp.Program, X: Array, y: Array) -> Measures:
    squares, hits = program.error(X, y, _squared)
    error = jnp.sqrt(squares / len(y))
    return Measures(error, error, hits)


def _henon(count: int) -> list[float]:
    values = [0.0, 0.0]
    for _ in range(20 + count):
        values.append(1 - 1.4 * values[-1] ** 2 + 0.3 * values[-2])
    return values[-count:]


def _last_column(path: Any) -> list[float]:
    values: list[float] = []
    rows = [(i, row) for i, row in enumerate(csv.reader(lines_of(path)), 1) if "".join(row).strip()]
    for line, row in rows:
        try:
            value = float(row[-1])
        except ValueError:
            if line == rows[0][0]:
                continue
            value = math.nan
        if not math.isfinite(value) or len(row) != len(rows[0][1]) or ";" in "".join(row):
            raise ValueError(
                f"{path}, line {line}: {','.join(row)!r} must have as many comma-separated fields "
                "as the first line, the last of them a finite number with a decimal point."
            )
        values.append(value)
    return values
