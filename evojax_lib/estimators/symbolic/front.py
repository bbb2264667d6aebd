"""From the search's programs to models in the user's units, and the choice of one."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evojax_lib.estimators.symbolic.algebra import ADD, CONSTANT, MUL, SUB, constant, simplified
from evojax_lib.estimators.symbolic.data import Rows, Unit
from evojax_lib.gp import Constant, Program, Variable
from evojax_lib.gp.export import on_host
from evojax_lib.gp.fitting import Fit
from evojax_lib.gp.grammar import Grammar
from evojax_lib.gp.text import Node, fold

# What a node adds to the length of a model's description, in nats.
_NODE_COST = 2.0
_PROBES = 1024


class Model(NamedTuple):
    """A point of the front: a program in the user's units, its size, and its training loss."""

    nodes: int
    loss: float
    program: Program


class Loss(NamedTuple):
    """A loss on the host.

    Attributes:
        terms: `terms(targets, predictions)`, row by row.
        power: The power of the error that it grows with.
        floor: A mean of terms that is as good as none.
        squared: Whether it is the squared error, whose best line has a closed form.
    """

    terms: Callable[[np.ndarray, np.ndarray], np.ndarray]
    power: int
    floor: float
    squared: bool


class Judge:
    """Evaluates programs in float64, which also exposes those that lived on float32's rounding."""

    def __init__(
        self, functions: Sequence[object], names: list[str], rows: Rows, loss: Loss
    ) -> None:
        self.variables = [Variable(name) for name in names]
        symbols = [*functions, ADD.symbol, MUL.symbol, SUB.symbol, *self.variables, CONSTANT]
        self.grammar, self.rows, self.loss = Grammar.of(symbols), rows, loss

    def front(self, fits: list[Fit], inputs: list[Unit], target: Unit) -> list[Model]:
        """The models that no smaller one beats, from a constant up."""
        candidates = [self._model([constant(0)], self._best_constant(), 0)]
        for fit in fits:
            offset, slope = (float(value) / target.factor for value in (fit.offset, fit.slope))
            nodes = fold(fit.program.trees()["main"], lambda *a: self._in_units(inputs, *a))
            candidates.append(self._model(nodes, target.origin + offset, slope))
        front: list[Model] = []
        for model in sorted(candidates, key=lambda model: model[:2]):
            least = front[-1].loss if front else math.inf
            if model.loss < least and not (front and least <= self.loss.floor):
                front.append(model)
        return front

    def choice(self, front: list[Model]) -> Model:
        """The shortest description of the data, counting a model's wild values between rows."""
        count, last = len(self.rows.targets), front[-1].loss
        shift = 0 if last >= 0 else 1e-3 * (front[0].loss - last) - last

        def length(model: Model, risk: float = 0) -> float:
            loss = max(model.loss + shift + risk, self.loss.floor, 1e-300)
            constants = len(model.program.constants) * math.log(count) / 2
            return count / self.loss.power * math.log(loss) + _NODE_COST * model.nodes + constants

        best, shortest, probes = front[0], length(front[0]), self._probes()
        for model in sorted(front, key=length):
            if length(model) >= shortest:
                break
            risk = 0 if 0 <= model.loss <= self.loss.floor else self._risk(model, probes)
            if length(model, risk) < shortest:
                best, shortest = model, length(model, risk)
        return best

    def _best_constant(self) -> float:
        if self.loss.squared:
            return 0.0
        rows = self.rows.head(_PROBES)
        values = np.quantile(rows.targets, np.linspace(0, 1, 33), method="nearest")
        return min(values, key=lambda value: self._mean(rows, np.full_like(rows.targets, value)))

    def _in_units(self, inputs: list[Unit], node: Node, children: list[list[Node]]) -> list[Node]:
        if isinstance(node.symbol, Constant):
            return [constant(str(node.value))]
        if not isinstance(node.symbol, Variable):
            return [node, *(part for child in children for part in child)]
        column = int(node.symbol.name[1:])
        origin, factor = inputs[column]
        variable = Node(self.variables[column], 0)
        return [MUL, constant(factor), ADD, variable, constant(-origin)]

    def _mean(self, rows: Rows, predictions: np.ndarray) -> float:
        with np.errstate(all="ignore"):
            loss = float(rows.weights @ self.loss.terms(rows.targets, predictions))
        return loss if math.isfinite(loss) else math.inf

    def _lined(self, nodes: list[Node], rows: Rows, *line: float) -> tuple[float, float, float]:
        """The loss, offset and slope; for the squared error, those of least squares."""
        outputs, (offset, slope) = on_host(self.grammar, nodes, rows.columns), line
        with np.errstate(all="ignore"):
            if self.loss.squared:
                output, target = rows.weights @ outputs, rows.weights @ rows.targets
                size = abs(outputs - output).max()
                dx = (outputs - output) / size
                moment = rows.weights @ (dx * (rows.targets - target))
                varies = slope != 0 and size > 1e-9 * abs(output)
                slope = moment / (rows.weights @ dx**2) / size if varies else 0
                offset = target - slope * output
            return self._mean(rows, offset + slope * outputs), offset, slope

    def _model(self, nodes: list[Node], *line: float) -> Model:
        loss, offset, slope = self._lined(nodes, self.rows, *line)
        whole = _scaled(nodes, offset, slope)
        if slope and loss < math.inf:
            # Algebra can change the value where a division is protected, so it is checked too.
            tidy = simplified(self.grammar, whole)
            if 0 <= loss <= self.loss.floor:
                tidy = simplified(self.grammar, self._rounded(tidy))
            for candidate in (tidy, simplified(self.grammar, whole, factors=False)):
                own = self._mean(self.rows, on_host(self.grammar, candidate, self.rows.columns))
                if own <= max(loss + 1e-6 * abs(loss), self.loss.floor):
                    whole, loss = candidate, own
                    break
        return Model(len(whole), loss, Program.of(self.grammar, [whole], len(whole), np.float64))

    def _rounded(self, nodes: list[Node]) -> list[Node]:
        """An exact fit, with each constant as round as leaves it exact."""
        rows = self.rows.head(256)
        for i, node in enumerate(nodes):
            for value in _round_numbers(node.value) if isinstance(node.symbol, Constant) else ():
                trial = [*nodes[:i], constant(value), *nodes[i + 1 :]]
                loss = self._mean(rows, on_host(self.grammar, trial, rows.columns))
                if loss <= self.loss.floor / 2:
                    nodes = trial
                    break
        return nodes

    def _probes(self) -> np.ndarray:
        """Points like new data: blends of near rows, in which a column of few levels keeps them."""
        rng, columns = np.random.default_rng(0), self.rows.columns[:, :_PROBES]
        count = columns.shape[1]
        own, others = np.arange(_PROBES) % count, rng.integers(count, size=(_PROBES, 8))
        distances, levels = np.zeros(others.shape), []
        for column in columns:
            ranks = np.searchsorted(np.sort(column), column)
            distances += abs(ranks[own, None] - ranks[others])
            levels.append(len(np.unique(ranks)))
        near = others[np.arange(_PROBES), distances.argmin(1)]
        shares = rng.random((len(columns), _PROBES))
        shares = np.where(np.array(levels)[:, None] < count / 4, shares.round(), shares)
        return columns[:, own] * (1 - shares) + columns[:, near] * shares

    def _risk(self, model: Model, probes: np.ndarray) -> float:
        """The mean loss of what a model predicts well outside the range of the targets."""
        low, high = self.rows.targets.min(), self.rows.targets.max()
        values = on_host(self.grammar, model.program.trees()["main"], probes)
        tame = values.clip(low - (high - low) / 4, high + (high - low) / 4)
        rows = Rows(probes, tame, np.full(_PROBES, 1 / _PROBES))
        return max(0, self._mean(rows, values) - self._mean(rows, tame))


def _scaled(nodes: list[Node], offset: float, slope: float) -> list[Node]:
    return [ADD, MUL, constant(slope), *nodes, constant(offset)] if slope else [constant(offset)]


def _round_numbers(value: float) -> Iterator[float]:
    yield from (0, 1)
    yield from (float(f"{value:.{digits}g}") for digits in range(1, 6))
