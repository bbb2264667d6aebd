"""What a subset of features is worth to `FeatureSelector`."""

import functools
import math
from typing import Any

import jax
import numpy as np
from jax import Array
from sklearn.model_selection import cross_val_score
from sklearn.utils.parallel import Parallel, delayed

from evojax_kernels import subsets
from evojax_lib.core.host import host

MAX_LINEAR_FEATURES = 5000
# A fit that leaves less than this share of the variance is exact: the rest is rounding.
_EXACT = 1e-12
# Cross-validation scores that agree to this many digits are equal.
_DIGITS = 10


class Linear:
    """Least squares, from the inner products of the columns. Lower losses are better."""

    pop_size = 64

    def __init__(self, criterion: str, X: np.ndarray, y: np.ndarray, intercept: bool) -> None:
        if X.shape[1] > MAX_LINEAR_FEATURES:
            raise ValueError(
                f"FeatureSelector: criterion={criterion!r} takes at most {MAX_LINEAR_FEATURES:,} "
                f"features, not {X.shape[1]:,}. Screen them first, as with SelectKBest."
            )
        try:
            target = y.astype(np.float64)
        except ValueError:
            raise ValueError(
                f"FeatureSelector: linear regression needs numbers in y, not {y[0]!r}. "
                "For classes, give a classifier as the estimator."
            ) from None
        columns, log_total = _unit_columns(np.column_stack([X, target]), intercept)
        self.criterion, self.rows, self.intercept = criterion, len(X), int(intercept)
        self.most = self.rows - self.intercept - 1
        self.log_variance = log_total - math.log(self.rows)
        self.losses = _linear_losses
        self.args = (columns.T @ columns, np.asarray(self._penalties(X.shape[1])))

    def _penalties(self, d: int) -> np.ndarray:
        """For each size of subset, what it adds to the logarithm of the unexplained share."""
        n, terms = self.rows, np.arange(d + 1) + self.intercept
        if self.criterion == "adjusted_r2":
            penalties = np.log((n - self.intercept) / np.maximum(n - terms, 1))
        else:
            penalties = terms * (2 if self.criterion == "aic" else math.log(n)) / n
        return np.append(np.inf, penalties[1:])

    def best(self, most: int) -> tuple[np.ndarray, float]:
        """Of all subsets of up to `most` features, the best one and its loss."""
        gram, penalties = self.args
        shares = subsets.unexplained_by_each(gram)
        sizes = np.bitwise_count(np.arange(len(shares), dtype=np.int32))
        losses = np.where(sizes <= most, _penalised(shares, penalties[sizes]), np.inf)
        place = np.nanargmin(losses)
        return place >> np.arange(len(gram) - 1) & 1 == 1, float(losses[place])

    def score(self, mask: np.ndarray, loss: float) -> float:
        if self.criterion == "adjusted_r2":
            return -math.expm1(loss)
        return self.rows * (loss + self.log_variance + math.log(2 * math.pi) + 1)


def _unit_columns(columns: np.ndarray, centre: bool) -> tuple[np.ndarray, float]:
    """Columns scaled in place to length 1 or 0, and the log of the last one's squared length."""
    peaks = np.maximum(columns.max(0), -columns.min(0))
    scales = np.ldexp(1.0, np.frexp(peaks)[1] - 1)
    columns /= scales
    if centre:
        # The first row goes first, so that a constant column becomes exactly 0.
        columns -= columns[0].copy()
        columns -= columns.mean(0)
    lengths = np.sqrt(np.einsum("ij,ij->j", columns, columns))
    columns /= np.where(lengths > 0, lengths, 1)
    return columns, 2 * (math.log(lengths[-1]) + math.log(scales[-1])) if lengths[-1] else -math.inf


def _penalised(shares: Any, penalties: Any) -> Any:
    return shares.__array_namespace__().log(shares.clip(min=_EXACT)) + penalties


@jax.jit
def _linear_losses(masks: Array, gram: Array, penalties: Array) -> Array:
    return _penalised(subsets.unexplained(gram, masks), penalties[masks.sum(1)])


class CrossValidation:
    """Mean scores over fixed folds, each worked out once. Lower losses are better."""

    pop_size = 24
    args = ()

    def __init__(self, model: Any, X: Any, y: Any, folds: Any, scoring: Any, n_jobs: Any) -> None:
        self.X, self.n_jobs = X, n_jobs
        self.validate = functools.partial(
            cross_val_score, model, y=y, cv=folds, scoring=scoring, error_score="raise"
        )
        self.scores = {bytes(X.shape[1]): -math.inf}
        self.losses = host(self._losses, batched=True)

    def _losses(self, masks: np.ndarray) -> np.ndarray:
        new = {mask.tobytes(): mask for mask in masks if mask.tobytes() not in self.scores}
        jobs = (delayed(self.validate)(self.X[:, mask]) for mask in new.values())
        self.scores.update(zip(new, map(np.mean, Parallel(self.n_jobs)(jobs)), strict=True))
        scores = np.array([float(f"{self.score(mask):.{_DIGITS}g}") for mask in masks])
        # A subset's size counts for less than the last digit of its score.
        unit = np.clip(abs(scores), 1e-280, 1e300) * 0.1 ** (_DIGITS + 1)
        return unit * masks.mean(1) - scores

    def score(self, mask: np.ndarray, loss: float | None = None) -> float:
        return float(self.scores[mask.tobytes()])
