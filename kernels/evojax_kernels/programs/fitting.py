"""The error of a one-tree program on data, with linear scaling, and the fitting of its constants.

The model is `offset + slope * tree(x)`. Levenberg-Marquardt follows Marquardt, "An algorithm for
least-squares estimation of nonlinear parameters" (1963); other losses than the squared error are
reduced to it by reweighting the rows at each step.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels.native import either, read, write
from evojax_kernels.programs.forms import Form, Routine, total
from evojax_kernels.programs.machine import Machine, Prefix
from evojax_kernels.programs.registers import Block, Code, backward, forward, link, register_count

# The normal equations have three columns before the constants: residual, offset and slope.
_COLUMNS = 32
MOST_CONSTANTS = _COLUMNS - 3


class Table(NamedTuple):
    """Rows in blocks, of which the first `blocks` count.

    Attributes:
        inputs: `(capacity, variables, block_rows)`.
        targets, weights: `(capacity, block_rows)`. The weights sum to 1, and are 0 for padding.
    """

    inputs: Array
    targets: Array
    weights: Array
    blocks: Array

    def block(self, i: Array) -> Block:
        _, count, rows = self.inputs.shape
        return Block(self.inputs.reshape(-1, rows), i * count, count)


class Score(NamedTuple):
    """The mean loss of `offset + slope * tree`: NaN if the tree is not finite on every row."""

    loss: Array
    offset: Array
    slope: Array


class Effort(NamedTuple):
    """How long to fit one program.

    Attributes:
        steps: The most steps.
        bar: A program whose loss is above this goes on only while each step cuts it sharply.
        floor: A loss that is as good as none.
        tolerance: Stop when a step is predicted to gain less than this share of the loss.
    """

    steps: Array
    bar: Array
    floor: Array
    tolerance: Array

    @classmethod
    def of(cls, count: int, steps: Any, *others: Any) -> Effort:
        """For `count` programs; each value is one for all, or one for each."""
        floats = (jnp.full(count, value, float) for value in others)
        return cls(jnp.full(count, steps, np.int32), *floats)


class _Line(NamedTuple):
    """A least-squares line through some rows: `spread` and `error` are sums of squares."""

    weight: Array
    output: Array
    target: Array
    spread: Array
    slope: Array
    error: Array

    @classmethod
    def through(cls, outputs: Array, targets: Array, weights: Array) -> _Line:
        weight = total(weights)
        output, target = (_ratio(total(weights * v), weight) for v in (outputs, targets))
        dx, dy = outputs - output, targets - target
        spread = total(weights * dx * dx)
        slope = _ratio(total(weights * dx * dy), spread)
        return cls(weight, output, target, spread, slope, total(weights * (dy - slope * dx) ** 2))

    def joined(self, other: _Line) -> _Line:
        """Only squares are added, so an error near 0 keeps its precision."""
        share = _ratio(other.weight, self.weight + other.weight)
        dx, dy, between = (
            other.output - self.output,
            other.target - self.target,
            share * self.weight,
        )
        spread = self.spread + other.spread + between * dx * dx
        moment = self.spread * self.slope + other.spread * other.slope + between * dx * dy
        slope = _ratio(moment, spread)
        error = between * (dy - slope * dx) ** 2
        for part in (self, other):
            error += part.error + part.spread * (part.slope - slope) ** 2
        means = self.output + share * dx, self.target + share * dy
        return _Line(self.weight + other.weight, *means, spread, slope, error)


@dataclasses.dataclass(frozen=True)
class Scores(Routine):
    """`(program, table)` gives a `Score` whose line is that of least squares.

    Attributes:
        loss: `loss(target, prediction)` on scalars; None for the squared error.
    """

    machine: Machine
    loss: Callable[[Array, Array], Array] | None

    def scratch(self, program: Any, table: Table, *rest: Any) -> Any:
        return _rows_of(table, register_count(program))

    def run(self, form: Form, scratch: Any, *args: Any) -> tuple[Any, Any]:
        program, table = args
        code = link(self.machine, form, program, 0, table.inputs.shape[1])
        return self.score(form, code, table, scratch, None, True)

    def score(
        self, form: Form, code: Code, table: Table, registers: Array, given: Any, first: Any
    ) -> tuple[Score, Array]:
        """Unless `first`, a loss other than the squared error keeps the `given` line."""
        if self.loss is None:
            return self._least_squares(form, code, table, registers, table.blocks)
        line, registers = self._least_squares(form, code, table, registers, table.blocks * first)
        if given is not None:
            line = either(first, line, given)
        loss = jax.vmap(self.loss)

        def add(i: Array, carry: Any) -> Any:
            outputs, registers = forward(self.machine, form, [code], 0, table.block(i), carry[1])
            terms = loss(read(table.targets, i), line.offset + line.slope * outputs)
            return carry[0] + total(read(table.weights, i) * terms.astype(outputs.dtype)), registers

        value, registers = form.loop(table.blocks, add, (jnp.zeros_like(line.loss), registers))
        return line._replace(loss=jnp.where(jnp.isfinite(value), value, np.nan)), registers

    def _least_squares(
        self, form: Form, code: Code, table: Table, registers: Array, blocks: Array
    ) -> tuple[Score, Array]:
        def add(i: Array, carry: Any) -> Any:
            line, unit, registers = carry
            outputs, registers = forward(self.machine, form, [code], 0, table.block(i), registers)
            # In units of the first block's size, so that squares neither overflow nor vanish.
            size = total(abs(outputs) * (1 / len(outputs)))
            unit = jnp.where(i > 0, unit, jnp.where(size > 0, 1 / size, 1))
            part = _Line.through(outputs * unit, read(table.targets, i), read(table.weights, i))
            return line.joined(part), unit, registers

        zero = jnp.zeros((), registers.dtype)
        line, unit, registers = form.loop(blocks, add, (_Line(*[zero] * 6), zero, registers))
        # Variation at the level of rounding is no signal.
        flat = line.spread <= (256 * np.finfo(zero.dtype).eps * line.output) ** 2
        slope = jnp.where(flat, 0, line.slope)
        loss = line.error + line.spread * (line.slope - slope) ** 2
        loss = jnp.where(jnp.isfinite(loss + slope * unit), loss, np.nan)
        return Score(loss, line.target - slope * line.output, slope * unit), registers


@dataclasses.dataclass(frozen=True)
class Gradients(Scores):
    """`(program, table, sample)` gives a `Score` on `table` and, on `sample`, the gradient of the
    loss by `program.values`. Only the `MOST_CONSTANTS` last constants of a tree have one."""

    def scratch(self, program: Any, table: Table, *rest: Any) -> Any:
        n, sample = register_count(program), rest[0]
        adjoints = _rows_of(sample, max(2 * n + 1, n + _COLUMNS))
        return _rows_of(table, n), (_rows_of(sample, n), adjoints)

    def run(self, form: Form, scratch: Any, *args: Any) -> tuple[Any, Any]:
        program, table, sample = args
        code, kept = self.linked(form, program, table)
        score, registers = self.score(form, code, table, scratch[0], None, True)
        gram, tape = self.gram(form, kept, sample, scratch[1], score, sample.blocks)
        gradient = jnp.pad(-2 * gram[3:, 0], (0, len(code.constants)))
        values = _placed(form, code, gradient, jnp.zeros_like(program.values[0]))
        return (score, values[None]), (registers, tape)

    def linked(self, form: Form, program: Prefix, table: Table) -> list[Code]:
        inputs = table.inputs.shape[1]
        return [link(self.machine, form, program, 0, inputs, keep) for keep in (False, True)]

    def gram(
        self, form: Form, code: Code, sample: Table, tape: Any, score: Score, blocks: Array
    ) -> tuple[Array, Any]:
        """The products of the weighted columns: residual, 1, prediction, then derivatives."""
        base, used = len(code.steps) - 3, _columns(code)

        def add(i: Array, carry: Any) -> Any:
            gram, (registers, adjoints) = carry
            block = sample.block(i)
            outputs, registers = forward(self.machine, form, [code], 0, block, registers, True)
            predictions = score.offset + score.slope * outputs
            residuals, weights = self._linearised(read(sample.targets, i), predictions)
            root = jnp.sqrt(weights * read(sample.weights, i))
            seed = root * score.slope
            adjoints = backward(self.machine, form, code, block, registers, adjoints, seed)
            for j, column in enumerate((root * residuals, root, root * predictions)):
                adjoints = write(adjoints, base + j, column)
            return gram + _products(form, adjoints, base, used), (registers, adjoints)

        return form.loop(blocks, add, (jnp.zeros((_COLUMNS, _COLUMNS), tape[0].dtype), tape))

    def _linearised(self, targets: Array, predictions: Array) -> tuple[Array, Any]:
        """Residuals and weights of a squared error that has the loss's gradient."""
        if self.loss is None:
            return targets - predictions, 1
        slopes = jax.vmap(jax.grad(self.loss, 1))(targets, predictions)
        distances = abs(targets - predictions)
        distances = jnp.maximum(distances, total(distances) * (1e-3 / len(distances)))
        return -jnp.sign(slopes) * distances, _ratio(abs(slopes), 2 * distances)


@dataclasses.dataclass(frozen=True)
class Fits(Gradients):
    """`((program, effort), table, sample)` gives a `Score` and better `program.values`.

    Steps are computed on `sample`, and kept only if they lower the loss on `table`.
    """

    def scratch(self, program: Any, table: Table, *rest: Any) -> Any:
        return super().scratch(program[0], table, *rest)

    def run(self, form: Form, scratch: Any, *args: Any) -> tuple[Any, Any]:
        (program, effort), table, sample = args
        code, kept = self.linked(form, program, table)
        movable = (code.constant_count > 0) | (self.loss is not None)

        def attempt(carry: Any) -> Any:
            i, going, best, trial, gram, damping, (registers, tape) = carry
            score, registers = self.score(
                form, code._replace(constants=trial[1]), table, registers, trial[0], i == 0
            )
            better = going & ((i == 0) | (score.loss < best[0].loss))
            sharp = (i == 0) | (score.loss < 0.7 * best[0].loss)
            best = score, constants = either(better, (score, trial[1]), best)
            going &= movable & (i < effort.steps) & (score.loss > effort.floor)
            going &= sharp | (score.loss < effort.bar)
            damping = jnp.maximum(damping * jnp.where(better, 0.1, 30), 1e-6)

            blocks = sample.blocks * (going & better)
            new, tape = self.gram(
                form, kept._replace(constants=constants), sample, tape, score, blocks
            )
            gram = jnp.where(better, new, gram)
            step, left = _solve(form, gram, _columns(code) * going, damping)
            going &= left < 1 - effort.tolerance
            grown = 1 + step[2]
            line = Score(score.loss, score.offset * grown + step[1], score.slope * grown)
            trial = line, constants + jnp.pad(step[3:], (0, len(constants)))[: len(constants)]
            return i + 1, going, best, trial, gram, damping, (registers, tape)

        zero = jnp.zeros((), code.constants.dtype)
        start = Score(zero, zero, zero), code.constants
        gram = jnp.zeros((_COLUMNS, _COLUMNS), zero.dtype)
        carry = np.int32(0), np.True_, start, start, gram, zero + 1e-2, scratch
        carry = lax.while_loop(lambda c: form.most(c[1].astype(np.int32)) > 0, attempt, carry)  # type: ignore[arg-type]
        score, constants = carry[2]
        return (score, _placed(form, code, constants, program.values[0])[None]), carry[-1]


def _rows_of(table: Table, count: int) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct((count, table.inputs.shape[2]), table.inputs.dtype)


def _ratio(a: Array, b: Array) -> Array:
    return jnp.where(b == 0, 0, a / b)


def _columns(code: Code) -> Array:
    return jnp.minimum(code.constant_count + 3, _COLUMNS)


def _placed(form: Form, code: Code, constants: Array, values: Array) -> Array:
    """`values` with each constant written to its node."""

    def place(k: Array, values: Array) -> Array:
        new = write(values, read(code.places, k), read(constants, k))
        return form.only(k < code.constant_count, new, values)

    return form.loop(code.constant_count, place, values)


def _products(form: Form, rows: Array, base: int, used: Array) -> Array:
    """The inner products of `used` rows from `base`, padded with zeros."""
    if form.wide:
        wanted = jnp.arange(_COLUMNS)[:, None] < used
        columns = jnp.where(wanted, rows[base : base + _COLUMNS], 0)
        return jnp.matmul(columns, columns.T, precision=lax.Precision.HIGHEST)

    def pair(_: Array, carry: Any) -> Any:
        flat, i, j = carry
        product = total(read(rows, base + i) * read(rows, base + j))
        flat = write(write(flat, i * _COLUMNS + j, product), j * _COLUMNS + i, product)
        return flat, i + (j == i), jnp.where(j == i, 0, j + 1)

    start = jnp.zeros(_COLUMNS**2, rows.dtype), np.int32(0), np.int32(0)
    return form.loop(used * (used + 1) // 2, pair, start)[0].reshape(_COLUMNS, _COLUMNS)


def _solve(form: Form, gram: Array, used: Array, damping: Array) -> tuple[Array, Array]:
    """The damped step, by Gauss-Jordan, and the share of the loss that it should leave."""
    index = np.arange(_COLUMNS, dtype=np.int32)
    diagonal = gram.reshape(-1)[:: _COLUMNS + 1]
    scale = jnp.where((diagonal > 0) & (diagonal < np.inf), lax.rsqrt(diagonal), 0)
    ridge = jnp.where(index < 3, 1e-6 * (index > 0).astype(gram.dtype), damping)
    matrix = jnp.where(scale[:, None] * scale > 0, gram * scale[:, None] * scale, 0)
    matrix += jnp.where(index[:, None] == index, ridge, 0)

    def eliminate(i: Array, matrix: Array) -> Array:
        row, column = read(matrix, i + 1), read(matrix.T, i + 1)
        row, column = lax.optimization_barrier((row / read(row, i + 1), column))
        return jnp.where(index[:, None] == i + 1, row, matrix - column[:, None] * row)

    solution = form.loop(used - 1, eliminate, matrix)[:, 0]
    return solution * scale * jnp.sqrt(diagonal[0]), solution[0]
