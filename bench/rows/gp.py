"""Symbolic regression through `fit`: 1,000 trees of up to 64 nodes, on noisy data."""

from functools import partial
from typing import Any

import numpy as np

from bench.row import Row, Work

ARITHMETIC = ("add", "sub", "mul", "div")
ALL = (*ARITHMETIC, "sin", "cos", "exp", "log", "sqrt")


def timed_fit(model: Any, rows: int, generations: int) -> Work:
    """No formula fits this exactly, so trees keep growing. Operon needs Fortran order."""
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (2 * rows, 5)).astype(np.float32)
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + X[:, 3:] @ [10, 5]
    y = (y + rng.normal(size=len(y))).astype(np.float32)
    train, test = np.asfortranarray(X[:rows]), np.asfortranarray(X[rows:])

    def work() -> tuple[float, float]:
        errors = y[rows:] - model.fit(train, y[:rows]).predict(test)
        return generations, np.mean(errors**2) / y[rows:].var()

    return work


def ours(functions: tuple[str, ...], rows: int, generations: int, tunes: bool) -> Work:
    from evojax_lib.estimators import SymbolicRegressor

    model = SymbolicRegressor(
        functions, generations=generations, optimize_constants=tunes, random_state=0
    )
    return timed_fit(model, rows, generations)


def in_float64(*job: Any) -> Work:
    import jax

    jax.config.update("jax_enable_x64", True)
    return ours(*job)


def operon(functions: tuple[str, ...], rows: int, generations: int, tunes: bool) -> Work:
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        allowed_symbols=",".join((*functions, "constant", "variable")),
        max_length=64,
        generations=generations,
        max_evaluations=10**9,
        optimizer_iterations=2 * tunes,
        n_threads=2,
        random_state=0,
    )
    return timed_fit(model, rows, generations)


def gplearn(functions: tuple[str, ...], rows: int, generations: int, tunes: bool) -> Work:
    """It has no `exp`."""
    from gplearn.genetic import SymbolicRegressor

    own = [name for name in functions if name != "exp"]
    options = {"generations": generations, "metric": "rmse", "random_state": 0}
    return timed_fit(SymbolicRegressor(function_set=own, **options), rows, generations)


def _row(functions: tuple[str, ...], rows: int, generations: int, tunes: bool = False) -> Row:
    entrants = (ours, operon) if tunes else (ours, operon, gplearn)
    return Row(
        f"gp/{'fitted' if tunes else 'all' if functions == ALL else 'arithmetic'}-rows{rows}",
        f"SymbolicRegressor.fit, {generations} generations; unit: one; quality: test 1 - R^2",
        {own.__name__: partial(own, functions, rows, generations, tunes) for own in entrants},
    )


ROWS = [
    _row(ARITHMETIC, 1024, 100),
    _row(ALL, 1024, 100),
    _row(ARITHMETIC, 20_000, 40),
    _row(ALL, 20_000, 40),
    _row(ALL, 1024, 20, tunes=True),
    *(
        Row(
            f"gp/{dtype}-rows{rows}",
            "SymbolicRegressor.fit with its defaults, 12 generations; otherwise as gp/fitted",
            {name: partial(own, ALL, rows, 12, True) for name, own in entrants.items()},
        )
        for rows in (170, 7000)
        for dtype, entrants in (
            ("float32", {"ours": ours, "operon": operon}),
            ("float64", {"ours": in_float64}),
        )
    ),
]
