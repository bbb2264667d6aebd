"""The scikit-learn estimator."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import jax
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from evojax_lib import gp
from evojax_lib.core.arrays import float_dtype
from evojax_lib.core.checks import to_int
from evojax_lib.estimators.symbolic import data
from evojax_lib.estimators.symbolic.algebra import CONSTANT
from evojax_lib.estimators.symbolic.data import Rows, Unit
from evojax_lib.estimators.symbolic.front import Judge, Loss
from evojax_lib.estimators.symbolic.search import Search
from evojax_lib.gp.export import on_host
from evojax_lib.gp.fitting import Fitter, checked_optimizer
from evojax_lib.gp.grammar import resolved
from evojax_lib.gp.library import BUILT_INS, BuiltIn
from evojax_lib.gp.symbols import listed
from evojax_lib.run.plan import Options

MAX_FEATURES = 2**14
_GENERATIONS = 200


class SymbolicRegressor(RegressorMixin, BaseEstimator):
    """Finds a formula that predicts `y` from the columns of `X`, by genetic programming.

    Every tree gets the offset and the slope that suit it best. The search keeps a front of loss
    against size, and the model is the one on it that gives the shortest description of the data.

    Args:
        functions: Names of built-in primitives, JAX functions, or `gp.Primitive` objects.
        pop_size: The programs evaluated in each generation.
        max_nodes: A limit on the evolved tree. Linear scaling adds up to 4 nodes to it, and the
            rescaling of a column up to 4 to each of its leaves.
        generations: By default 200 or, if `max_time` is given, no limit.
        max_time: Seconds of search, not counting compilation.
        optimize_constants: True for Levenberg-Marquardt, an optax optimiser, or False.
        loss: "rmse", "mae", or a JAX function `loss(target, prediction)` of two scalars.
        random_state: The same seed gives the same model, unless `max_time` ends the search.

    Attributes:
        program_: The model, a `gp.Program` in float64. Assign another of the front to use that.
        front_: `(nodes, loss, program)` for each model that no smaller one beats, smallest first.
        loss_: The training loss of the model that was chosen.
        generations_: How many were completed.
    """

    def __init__(
        self,
        functions: Sequence[Any] = ("add", "sub", "mul", "div", "sin", "cos", "exp", "log", "sqrt"),
        *,
        pop_size: int = 1000,
        max_nodes: int = 64,
        generations: int | None = None,
        max_time: float | None = None,
        optimize_constants: Any = True,
        loss: str | Callable[[Any, Any], Any] = "rmse",
        random_state: Any = None,
    ) -> None:
        self.functions = functions
        self.pop_size = pop_size
        self.max_nodes = max_nodes
        self.generations = generations
        self.max_time = max_time
        self.optimize_constants = optimize_constants
        self.loss = loss
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for a model. A weight of 2 counts like the row twice."""
        functions, limits = _checked_functions(self.functions), self._limits()
        fitter, tunes = self._fitter()
        pop_size = to_int("pop_size", self.pop_size, 2)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        X, y, weights = self._training_data(X, y, sample_weight)
        space = _space(functions, X.shape[1], self.max_nodes)

        rows = Rows.of(X, y, weights)
        inputs, standard = list(map(Unit.for_input, rows.columns)), Unit.for_target(rows)
        # A user's loss sees the targets as they are.
        target = Unit() if callable(self.loss) else standard
        loss = _host_loss(fitter.loss, rows, standard)
        fits, self.generations_ = [], 0
        varying = np.ptp(rows.columns, 1) > 0
        if varying.any() and np.ptp(rows.targets) > 0:
            shares = np.zeros(len(space.grammar.variables))
            shares[: len(varying)] = 3 * varying / varying.sum()
            space = space.replace(weights=np.append(space.weights[: -len(shares)], shares))
            floor = (
                loss.floor * target.factor**loss.power if isinstance(self.loss, str) else -np.inf
            )
            tables = data.tables(rows, inputs, target)
            search = Search(space, fitter, tunes, tables, floor, pop_size)
            search.run(seed, *limits)
            fits, self.generations_ = search.polished(20), search.generations

        judge = Judge(functions, self._names(), rows, loss)
        front = judge.front(fits, inputs, target)
        if not front:
            raise ValueError("loss is not finite even for a constant model. Check it on y.")
        chosen = front.index(judge.choice(front))
        self.front_ = [m._replace(loss=m.loss**0.5) for m in front] if loss.squared else front
        _, self.loss_, self.program_ = self.front_[chosen]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The model's values, in float64."""
        check_is_fitted(self, "program_")
        X = self._table(X, reset=False)
        return on_host(self.program_.grammar, self.program_.trees()["main"], X.T).copy()

    def sympy(self, protected: bool = True) -> Any:
        """The model, over a DataFrame's column names or `x0`, `x1`, ... See `gp.Program.sympy`."""
        check_is_fitted(self, "program_")
        return self.program_.sympy(protected)

    def _limits(self) -> tuple[float, float]:
        seconds = Options(max_time=self.max_time).max_time
        if self.generations is not None:
            return to_int("generations", self.generations, 1), seconds or math.inf
        return (math.inf, seconds) if seconds else (_GENERATIONS, math.inf)

    def _fitter(self) -> tuple[Fitter, bool]:
        if not callable(self.loss) and self.loss not in ("rmse", "mae"):
            raise ValueError(
                f"loss must be 'rmse', 'mae' or loss(target, prediction), not {self.loss!r}."
            )
        loss = self.loss if callable(self.loss) else _absolute if self.loss == "mae" else None
        given = self.optimize_constants
        if isinstance(given, bool | np.bool_):
            return Fitter(loss), bool(given)
        return Fitter(loss, checked_optimizer("optimize_constants, unless a bool,", given)), True

    def _names(self) -> list[str]:
        default = [f"x{i}" for i in range(self.n_features_in_)]
        return [str(name) for name in getattr(self, "feature_names_in_", default)]

    def _table(self, X: Any, reset: bool) -> np.ndarray:
        X = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite=False)
        names = self._names()
        if len(set(names)) < len(names) or not all(names):
            raise ValueError(f"The columns of X need distinct, non-empty names, not {names}.")
        for row, column in np.argwhere(~np.isfinite(X))[:1]:
            raise ValueError(
                f"X holds {_word(X[row, column])} in row {row}, column {names[column]!r}. "
                "Drop the row or fill it in."
            )
        return X

    def _training_data(self, X: Any, y: Any, weights: Any) -> tuple[np.ndarray, ...]:
        if y is None:
            raise ValueError("SymbolicRegressor requires y to be passed, but the target y is None.")
        X = self._table(X, reset=True)
        y = column_or_1d(_floats("y", y), warn=True)
        weights = np.ones(len(X)) if weights is None else _floats("sample_weight", weights)
        check_consistent_length(X, y)
        if weights.shape != y.shape:
            raise ValueError(f"sample_weight has shape {weights.shape}, but {y.shape} is needed.")
        for row in np.flatnonzero(~np.isfinite(y))[:1]:
            raise ValueError(f"y holds {_word(y[row])} in row {row}. Drop the row.")
        dtype = float_dtype()
        for row in np.flatnonzero(abs(y) > min(float(np.finfo(dtype).max), 1e150))[:1]:
            raise ValueError(
                f"y holds {y[row]:g} in row {row}, which is too large for {dtype}. Rescale y, fit "
                "its logarithm" + ", or turn on jax_enable_x64" * (dtype == np.float32) + "."
            )
        for row in np.flatnonzero(~((weights >= 0) & (weights < np.inf)))[:1]:
            raise ValueError(f"sample_weight must be finite and not negative; row {row} is not.")
        if not weights.any():
            raise ValueError("Every sample_weight is zero. At least one must be above zero.")
        return X, y, weights


def _floats(name: str, values: Any) -> np.ndarray:
    options = {"ensure_2d": False, "ensure_all_finite": False, "input_name": name}
    return check_array(values, dtype=np.float64, **options)


def _word(value: float) -> str:
    return "NaN" if np.isnan(value) else str(value)


def _absolute(target: Any, prediction: Any) -> Any:
    return abs(target - prediction)


def _checked_functions(given: Any) -> list[Any]:
    functions = [resolved(f"functions[{i}]", f) for i, f in enumerate(listed("functions", given))]
    for i, symbol in enumerate(functions):
        if not isinstance(symbol, gp.Primitive) or symbol.bitwise or symbol.fn is None:
            raise ValueError(f"functions[{i}] must be a function of numbers, not {symbol.name!r}.")
    if not functions:
        raise ValueError("functions is empty. Give some, such as ('add', 'sub', 'mul', 'div').")
    return [BUILT_INS[f.key] if isinstance(f, BuiltIn) else f for f in functions]


def _space(functions: list[Any], features: int, max_nodes: Any) -> gp.Trees:
    """Its variables come last. There are spare ones, so that it suits other tables too."""
    if features > MAX_FEATURES:
        raise ValueError(f"X has {features:,} columns; the most is {MAX_FEATURES:,}. Select some.")
    primitives = [*functions, CONSTANT, *gp.variables(data.padded_count(features, 16))]
    weights = {symbol.name: 3 for symbol in functions if symbol.arity == 2}
    return gp.Trees(primitives, max_nodes, max_depth=None, init=gp.PTC2(1, 15), weights=weights)


def _host_loss(loss: Any, rows: Rows, standard: Unit) -> Loss:
    """Errors within some tens of roundings of the working dtype count as none."""
    error = max(32 * float(np.finfo(float_dtype()).eps), 1e-12) / standard.factor
    if loss is None:
        return Loss(lambda target, prediction: (target - prediction) ** 2, 2, error**2, True)
    if loss is _absolute:
        return Loss(_absolute, 1, error, False)
    over_rows = jax.jit(jax.vmap(loss))

    def terms(targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        with jax.enable_x64(True):
            return np.asarray(over_rows(targets, predictions), float)

    if terms(rows.targets, rows.targets).shape != rows.targets.shape:
        raise ValueError("loss must return one number for a scalar target and prediction.")
    return Loss(terms, 2, max(0, rows.weights @ terms(rows.targets, rows.targets + error)), False)
