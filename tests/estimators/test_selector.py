import itertools

import jax
import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import evojax_lib as ex
from evojax_kernels import subsets
from evojax_lib.estimators.selector import FeatureSelector


def correlated(seed, rows, d):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4)) @ rng.normal(size=(4, d)) + 0.5 * rng.normal(size=(rows, d))
    return X, X @ (rng.normal(size=d) * (rng.random(d) < 0.5)) + 2 * rng.normal(size=rows)


def all_masks(d):
    return np.array(list(itertools.product([False, True], repeat=d)))[1:]


def residual(X, y):
    return ((y - X @ np.linalg.lstsq(X, y)[0]) ** 2).sum()


def chosen(selector, X, y):
    return selector.fit(X, y).get_support(indices=True).tolist()


def test_finds_the_exhaustive_optimum_on_15_features(quick_compile):
    n, masks = 40, all_masks(15)
    X, y = correlated(0, n, 15)
    # The last entry of R in the QR factors of [1, X, y] is the length of the residual.
    columns, rss = np.c_[np.ones(n), X, y], np.empty(len(masks))
    for size in range(1, 16):
        sized = masks.sum(1) == size
        kept = np.pad(masks[sized], ((0, 0), (1, 1)), constant_values=True).nonzero()[1]
        stacked = columns.T[kept.reshape(-1, size + 2)].mT
        rss[sized] = np.linalg.qr(stacked, "r")[:, -1, -1] ** 2
    terms, deviance = masks.sum(1) + 1, n * (np.log(2 * np.pi * rss / n) + 1)
    for criterion, values, best in [
        ("aic", deviance + 2 * terms, np.argmin),
        ("bic", deviance + np.log(n) * terms, np.argmin),
        ("adjusted_r2", 1 - rss / (n - terms) / y.var(ddof=1), np.argmax),
    ]:
        # With a quarter of the evaluations that it takes to try them all, the GA must search.
        for budget, seed in [(None, 0), (8000, 0), (8000, 1), (8000, 2)]:
            selector = FeatureSelector(criterion=criterion, max_evals=budget, random_state=seed)
            np.testing.assert_array_equal(selector.fit(X, y).support_, masks[best(values)])
            assert selector.score_ == pytest.approx(values[best(values)], rel=1e-9)
            assert selector.n_evals_ <= (budget or len(masks))
    assert not jax.config.jax_enable_x64


def test_the_kernel_equals_least_squares_at_every_width(x64, quick_compile):
    X, y = correlated(1, 90, 40)
    X[:, 1], X[:, 3] = X[:, 0], 0.6 * X[:, 0] + X[:, 2]
    columns = np.c_[X, y] / np.linalg.norm(np.c_[X, y], axis=0)
    rng, kernel = np.random.default_rng(1), jax.jit(subsets.unexplained)
    for size in (0, 16, 17, 33, 40):
        masks = rng.permuted(np.arange(40) < np.array([[size], [size // 2]]), axis=1)
        expected = [residual(X[:, mask], y) / (y @ y) for mask in masks]
        np.testing.assert_allclose(kernel(columns.T @ columns, masks), expected, rtol=1e-8)


def test_all_subsets_together_equal_least_squares_on_each():
    X, y = correlated(1, 30, 7)
    X[:, 1], X[:, 3] = X[:, 0], 0.6 * X[:, 0] + X[:, 2]
    columns = np.c_[X, y] / np.linalg.norm(np.c_[X, y], axis=0)
    expected = [residual(X[:, mask[::-1]], y) / (y @ y) for mask in all_masks(7)]
    shares = subsets.unexplained_by_each(columns.T @ columns)
    np.testing.assert_allclose(shares, [1, *expected], rtol=1e-8)


@pytest.mark.parametrize(
    ("d", "most", "count"), [(20, None, 2**20 - 1), (20, 2, 210), (23, 2, 276)]
)
def test_every_subset_within_the_limit_is_tried(d, most, count):
    X, _ = correlated(5, 50, d)
    selector = FeatureSelector(max_features=most)
    assert chosen(selector, X, X[:, 3] - X[:, -1]) == [3, d - 1] and selector.n_evals_ == count


@pytest.mark.parametrize("criterion", ["adjusted_r2", "aic", "bic", "cv"])
def test_the_smaller_of_equal_subsets_wins(criterion):
    X, _ = correlated(2, 30, 5)
    X[:, 0], X[:, 4] = 0.1, X[:, 1] + X[:, 2]
    assert chosen(FeatureSelector(criterion=criterion), X, 3 * X[:, 4] + 1) == [4]


def test_scales_offsets_and_the_intercept():
    X, y = correlated(3, 60, 5)
    plain = chosen(FeatureSelector(), X, y)
    assert chosen(FeatureSelector(), (X + 1e6) * [1e-200, 1e200, 1, 1, 1], y * 1e180) == plain
    assert len(chosen(FeatureSelector(), X, np.full(60, 0.1))) == 1
    X[:, 4] = 1
    assert 4 not in chosen(FeatureSelector(), X, y + 50)
    assert 4 in chosen(FeatureSelector(LinearRegression(fit_intercept=False)), X, y + 50)


def test_more_features_than_rows(quick_compile):
    rng = np.random.default_rng(4)
    X = rng.normal(size=(30, 60))
    y = X[:, [5, 17, 44]] @ [2, -2, 3] + 0.1 * rng.normal(size=30)
    assert chosen(FeatureSelector(max_features=3, max_evals=10_000), X, y) == [5, 17, 44]


def test_cross_validation_searches_on_the_host_and_fits_each_subset_once(quick_compile):
    X = np.random.default_rng(5).integers(0, 2, (80, 6))
    y = np.where(X[:, 1] ^ X[:, 4], "odd", "even")
    widths = []

    def accuracy(model, X, y):
        widths.append(X.shape[1])
        return model.score(X, y)

    tree, algorithm = DecisionTreeClassifier(random_state=0), ex.GA(pop_size=24)
    selector = FeatureSelector(tree, cv=2, scoring=accuracy, algorithm=algorithm)
    assert chosen(selector, X, y) == [1, 4] and selector.score_ == 1
    assert len(widths) <= 2 * 63 < selector.n_evals_


def test_the_score_is_that_of_cross_val_score():
    (X, y), groups = correlated(6, 30, 3), np.arange(30) // 5
    options = {"cv": GroupKFold(3), "scoring": "neg_mean_absolute_error"}
    scores = [cross_val_score(Ridge(), X[:, m], y, groups=groups, **options) for m in all_masks(3)]
    assert FeatureSelector(Ridge(), **options).fit(X, y, groups).score_ == np.mean(scores, 1).max()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "selector", [FeatureSelector(), FeatureSelector(Ridge(), cv=2, max_features=1)]
)
def test_passes_the_estimator_checks(selector, quick_compile):
    statuses = [result["status"] for result in check_estimator(selector)]
    assert statuses.count("passed") > 35


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"criterion": "r2"}, "criterion must be one of"),
        ({"estimator": Ridge(), "criterion": "aic"}, "Use criterion='cv'"),
        ({"criterion": "bic", "cv": 3}, "Use criterion='cv'"),
        ({"estimator": Ridge}, "must be an instance"),
        ({"max_features": 0}, "max_features must be at least 1"),
        ({"max_evals": 0.5}, "max_evals must be a whole number"),
        ({"scoring": lambda *_: np.nan}, "each was NaN"),
    ],
)
def test_wrong_settings(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        FeatureSelector(**settings).fit(*correlated(7, 20, 2))


def test_wrong_data():
    with pytest.raises(ValueError, match="give a classifier"):
        FeatureSelector().fit(np.eye(3), ["a", "b", "a"])
    with pytest.raises(ValueError, match="at most 5,000 features"):
        FeatureSelector().fit(np.zeros((3, 5001)), [1, 2, 3])
