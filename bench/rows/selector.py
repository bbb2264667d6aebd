"""Feature selection for linear regression by BIC."""

import math
from functools import partial

import numpy as np

from bench.row import Row, Work


def regression(d: int) -> tuple[np.ndarray, np.ndarray]:
    """500 rows of correlated features, of which about a third matter."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 5)) @ rng.normal(size=(5, d)) + 0.5 * rng.normal(size=(500, d))
    return X, X @ (rng.normal(size=d) * (rng.random(d) < 1 / 3)) + 2 * rng.normal(size=500)


def bic(X: np.ndarray, y: np.ndarray) -> float:
    design = np.c_[np.ones(len(y)), X]
    variance = np.mean((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)
    return len(y) * (math.log(2 * math.pi * variance) + 1) + design.shape[1] * math.log(len(y))


def ours_selector(d: int) -> Work:
    from evojax_lib.estimators.selector import FeatureSelector

    X, y = regression(d)
    return lambda: (1, bic(FeatureSelector().fit_transform(X, y), y))


def sklearn(d: int) -> Work:
    """Forward selection by BIC on all rows, until that stops improving."""
    from sklearn.feature_selection import SequentialFeatureSelector
    from sklearn.linear_model import LinearRegression

    X, y = regression(d)
    selector = SequentialFeatureSelector(
        LinearRegression(),
        tol=1e-9,
        scoring=lambda model, X, y: -bic(X, y),
        cv=[(np.arange(len(y)),) * 2],
    )
    return lambda: (1, bic(selector.fit_transform(X, y), y))


def numpy_exhaustive(d: int) -> Work:
    X, y = regression(d)
    masks = (np.arange(1, 2**d)[:, None] >> np.arange(d) & 1).astype(bool)
    return lambda: (1, min(bic(X[:, mask], y) for mask in masks))


ROWS = [
    Row(
        "selector/d15",
        "15 features, 500 rows; unit: the fit; quality: BIC",
        {
            "ours": partial(ours_selector, 15),
            "sklearn": partial(sklearn, 15),
            "numpy": partial(numpy_exhaustive, 15),
        },
    ),
    *(
        Row(
            f"selector/d{d}",
            f"{d} features, 500 rows; unit: the fit; quality: BIC",
            {"ours": partial(ours_selector, d), "sklearn": partial(sklearn, d)},
        )
        for d in (9, 20, 60, 140)
    ),
]
