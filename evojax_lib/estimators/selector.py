"""Choosing features with a genetic algorithm, as a scikit-learn selector."""

import functools
import itertools
import math
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from sklearn.base import BaseEstimator, is_classifier
from sklearn.feature_selection import SelectorMixin
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from evojax_kernels import random, sorting
from evojax_lib.algorithms import GA, Restart
from evojax_lib.core import keys
from evojax_lib.core.checks import one_of, to_int
from evojax_lib.core.host import Host
from evojax_lib.core.problem import Problem
from evojax_lib.estimators.criteria import CrossValidation, Linear
from evojax_lib.run.solve import solve
from evojax_lib.spaces import Binary

_CRITERIA = ("auto", "adjusted_r2", "aic", "bic", "cv")
_BATCH = 1024
# Up to here, least squares on all subsets together is quicker than a search.
_FEW_FEATURES = 20


class FeatureSelector(SelectorMixin, BaseEstimator):
    """Select the best subset of features. Of two equally fit subsets the smaller wins.

    Args:
        estimator: The model that a subset is for. None stands for `LinearRegression()`.
        criterion: "adjusted_r2", "aic" or "bic", which are for linear regression, or "cv". "auto"
            is "bic" for linear regression, unless `cv` or `scoring` is given, and otherwise "cv".
        cv, scoring: As in `cross_val_score`. Every subset sees the same folds.
        max_features: The largest subset. By default there is no limit, except that a linear
            criterion takes at most half as many features as rows if all would fit exactly.
        max_evals: The subsets to try: by default all of up to 20 features, and else 3,000 a feature
            up to 200,000; with "cv", 50 a feature up to 2,000. If that covers all, each is tried
            once.
        algorithm: Any that searches a `Binary` space. By default a `GA` with restarts.
        n_jobs: Subsets to cross-validate at a time.
        random_state: Seeds the search.

    Attributes:
        support_: The mask of the selected features, of which there is at least one.
        criterion_, score_: The criterion used, and its value for the selection.
        n_evals_: The subsets tried, counting repeats.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        criterion: str = "auto",
        cv: Any = None,
        scoring: Any = None,
        max_features: int | None = None,
        max_evals: int | None = None,
        algorithm: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.criterion = criterion
        self.cv = cv
        self.scoring = scoring
        self.max_features = max_features
        self.max_evals = max_evals
        self.algorithm = algorithm
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search for the best subset. `groups` is for a `cv` that needs them."""
        criterion, tags = self._checked_criterion(groups), get_tags(self).input_tags
        linear = criterion != "cv"
        X, y = validate_data(
            self,
            X,
            y,
            accept_sparse="csc" if tags.sparse else False,
            ensure_all_finite="allow-nan" if tags.allow_nan else True,
            ensure_min_samples=3 if linear else 2,
            multi_output=not linear,
        )
        rows, d = X.shape
        scorer: Linear | CrossValidation
        if linear:
            scorer = Linear(criterion, X, y, self._model.fit_intercept)
            most = scorer.most if self.max_features or d <= scorer.most else rows // 2
            budget = 2**d if d <= _FEW_FEATURES and not self.algorithm else min(3000 * d, 200_000)
        else:
            folds = check_cv(self.cv, y, classifier=is_classifier(self._model)).split(X, y, groups)
            scorer = CrossValidation(self._model, X, y, list(folds), self.scoring, self.n_jobs)
            most, budget = d, min(50 * d, 2000)
        if self.max_features is not None:
            most = min(most, to_int("FeatureSelector: max_features", self.max_features, 1))
        if self.max_evals is not None:
            budget = to_int("FeatureSelector: max_evals", self.max_evals, 1)
        with jax.enable_x64(True):
            mask, loss, evals = self._search(scorer, d, min(most, d), budget)
        if not loss < np.inf:
            raise ValueError(
                "No subset of features got a score: each was NaN. Check that scoring suits y, and "
                "that every fold has enough rows."
            )
        self.support_, self.n_evals_ = mask, evals
        self.criterion_, self.score_ = criterion, scorer.score(mask, loss)
        return self

    def _search(self, scorer: Any, d: int, most: int, budget: int) -> tuple[np.ndarray, float, int]:
        """The best mask of 1 to `most` features, its loss, and how many were tried."""
        seed = int(check_random_state(self.random_state).randint(2**31))
        count = sum(math.comb(d, k + 1) for k in range(min(most, 64)))
        if self.algorithm is None and count <= budget:
            together = isinstance(scorer, Linear) and d <= _FEW_FEATURES
            mask, loss = scorer.best(most) if together else _try_all(scorer, d, most)
            return mask, loss, count
        problem = Problem(
            scorer.losses,
            Binary(d),
            args=scorer.args,
            batched=True,
            improve=functools.partial(_trimmed, most=most) if most < d else None,
        )
        algorithm = self.algorithm or Restart(GA(pop_size=max(2, min(scorer.pop_size, budget))))
        result = solve(problem, algorithm, key=seed, max_evals=budget, history=0)
        return np.array(result.x), float(result.f), int(result.evals)

    @property
    def _model(self) -> Any:
        return LinearRegression() if self.estimator is None else self.estimator

    @property
    def _least_squares(self) -> bool:
        return type(self._model) is LinearRegression and not self._model.positive

    @property
    def _criterion(self) -> str:
        if self.criterion != "auto":
            return self.criterion
        return "bic" if self._least_squares and self.cv is None and self.scoring is None else "cv"

    def _checked_criterion(self, groups: Any) -> str:
        one_of("FeatureSelector: criterion", self.criterion, _CRITERIA)
        if not hasattr(self._model, "fit") or isinstance(self._model, type):
            raise TypeError(
                f"FeatureSelector: estimator must be an instance, such as Ridge(), not "
                f"{self.estimator!r}."
            )
        unused = [self.cv, self.scoring, groups, None if self._least_squares else self.estimator]
        if self._criterion != "cv" and any(value is not None for value in unused):
            raise ValueError(
                f"FeatureSelector: criterion={self._criterion!r} is for LinearRegression, with no "
                "cv, scoring or groups. Use criterion='cv'."
            )
        return self._criterion

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        if self._criterion == "cv":
            inner = get_tags(self._model).input_tags
            tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags


def _try_all(scorer: Any, d: int, most: int) -> tuple[np.ndarray, float]:
    everything = itertools.chain(*(itertools.combinations(range(d), k + 1) for k in range(most)))
    evaluate = scorer.losses.fn if isinstance(scorer.losses, Host) else scorer.losses
    best, least = np.zeros(d, bool), math.inf
    while batch := list(itertools.islice(everything, _BATCH)):
        masks = np.zeros((_BATCH, d), bool)
        rows = np.repeat(np.arange(len(batch)), list(map(len, batch)))
        masks[rows, list(itertools.chain(*batch))] = True
        losses = np.asarray(evaluate(masks, *scorer.args))
        row = losses.argsort(kind="stable")[0]
        if losses[row] < least:
            best, least = masks[row].copy(), float(losses[row])
    return best, least


def _trimmed(masks: Array, key: Array, *args: Any, most: int) -> tuple[Array, int]:
    """Drop features at random from each subset until it has at most `most`."""
    lots = (random.bits(keys.to_words(key), masks.shape) >> 16).astype(np.int32)
    return masks & (sorting.inverse(sorting.argsort(jnp.where(masks, lots, 2**16))) < most), 0
