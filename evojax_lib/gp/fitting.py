"""Linear scaling, and the fitting of constants on the device."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax

from evojax_kernels.programs.evaluate import to_blocks
from evojax_kernels.programs.fitting import Effort, Fits, Gradients, Score, Scores, Table
from evojax_lib.core.arrays import select, take
from evojax_lib.core.checks import to_float, to_int
from evojax_lib.gp.program import Program, checked_table, columns_of
from evojax_lib.gp.symbols import Constant


class Fit(NamedTuple):
    """The model `offset + slope * program(...)`, and its mean loss: NaN if it is not finite."""

    program: Program
    loss: Array
    offset: Array
    slope: Array


@dataclasses.dataclass(frozen=True)
class Fitter:
    """Fits populations of one-tree programs.

    Attributes:
        loss: `loss(target, prediction)` on scalars; None for the squared error.
        optimizer: An optax optimiser; None for Levenberg-Marquardt.
        wide: The interpreter's form, where the device is known; tracing one is quicker.
    """

    loss: Callable[[Array, Array], Array] | None = None
    optimizer: Any = None
    wide: bool | None = None

    def score(self, programs: Program, table: Table) -> Fit:
        """Linear scaling alone."""
        routine = Scores(programs.grammar.machine, self.loss)
        return Fit(programs, *routine.over(programs.prefix(float), table, wide=self.wide))

    def fit(self, programs: Program, effort: Effort, table: Table, sample: Table) -> Fit:
        """Steps are computed on `sample` and judged on `table`. `effort` has a row a program."""
        machine, prefix = programs.grammar.machine, programs.prefix(float)
        if self.optimizer is None:
            score, values = Fits(machine, self.loss).over(
                (prefix, effort), table, sample, wide=self.wide
            )
            return Fit(programs.replace(values=values), *score)
        optimizer = self.optimizer

        def step(i: Array, carry: Any) -> Any:
            values, state, best = carry
            score, gradient = Gradients(machine, self.loss).over(
                prefix._replace(values=values), table, sample, wide=self.wide
            )
            better = (i == 0) | ((score.loss < best[0].loss) & (i <= effort.steps))
            gradient = jnp.where(jnp.isfinite(gradient), gradient, 0)
            updates, state = jax.vmap(optimizer.update)(gradient, state, values)
            moved = optax.apply_updates(values, updates)
            moved = jnp.where(jnp.isfinite(moved) & (gradient != 0), moved, values)
            return moved, state, select(better, (score, values), best)

        blank = Score(*[jnp.zeros(len(programs), float)] * 3), prefix.values
        start = prefix.values, jax.vmap(optimizer.init)(prefix.values), blank
        score, values = lax.fori_loop(0, effort.steps.max() + 1, step, start)[2]
        return Fit(programs.replace(values=values), *score)


def fit_constants(
    programs: Program,
    X: Any,
    y: Any,
    *,
    steps: int = 20,
    loss: Callable[[Array, Array], Array] | None = None,
    sample_weight: Any = None,
    optimizer: Any = None,
) -> Fit:
    """Fit `offset + slope * program(*X.T)` to `y`, for one program or a population. Traceable.

    The loss never rises. Only the last 29 constants of a tree move.

    Args:
        steps: The most steps; with 0, only the offset and the slope are fitted.
        loss: `loss(target, prediction)` on scalars; by default the squared error.
        sample_weight: A weight for each row.
        optimizer: An optax optimiser, such as `optax.adam(0.1)`, in place of Levenberg-Marquardt.
    """
    if not isinstance(programs, Program) or programs.ops.ndim > 3:
        raise TypeError(f"programs must be a Program or a population of them, not {programs!r}.")
    grammar = programs.grammar
    whole = any(isinstance(symbol, Constant) and symbol.integer for symbol in grammar.symbols)
    if len(grammar.trees) > 1 or not grammar.pure or grammar.kind is not float or whole:
        raise ValueError(
            "fit_constants takes programs of one tree on floats, without actions, branches or "
            "integer constants. For others, differentiate program.to_jax()."
        )
    X, y = checked_table(grammar, X, y)
    weights = np.ones(len(X)) if sample_weight is None else to_float("sample_weight", sample_weight)
    if weights.shape != (len(X),):
        raise ValueError(f"sample_weight has shape {weights.shape}, but {(len(X),)} is needed.")
    fitter = Fitter(loss, checked_optimizer("optimizer", optimizer))
    return _fit(fitter, programs, X, y, weights, to_int("steps", steps, 0))


def checked_optimizer(name: str, optimizer: Any) -> Any:
    if optimizer is None:
        return None
    if not isinstance(optimizer, optax.GradientTransformation):
        raise TypeError(
            f"{name} must be an optax optimiser, such as optax.adam(0.1), not {optimizer!r}."
        )
    return optimizer


@functools.partial(jax.jit, static_argnums=0)
def _fit(fitter: Fitter, programs: Program, X: Array, y: Array, weights: Array, steps: Any) -> Fit:
    population = programs if programs.ops.ndim == 3 else take(programs, None)
    inputs, targets = (to_blocks(columns_of(a.astype(float)), 256) for a in (X, y))
    weights = jnp.pad(weights / weights.sum(), (0, targets.size - len(y))).astype(float)
    table = Table(inputs, targets[:, 0], weights.reshape(len(inputs), -1), np.int32(len(inputs)))  # type: ignore[arg-type]
    effort = Effort.of(len(population), steps, np.inf, -np.inf, 1e-6)
    fit = fitter.fit(population, effort, table, table)
    return fit if programs.ops.ndim == 3 else take(fit, 0)
