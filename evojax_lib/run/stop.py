"""Rules for `solve(stop=...)`. Give one or several; the first that fires stops the run."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from evojax_kernels import order
from evojax_lib.core import tracing
from evojax_lib.core.arrays import PyTree, select
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import State
from evojax_lib.core.struct import option, setting, static
from evojax_lib.run.reasons import Reason
from evojax_lib.run.rule import Generation, Rule
from evojax_lib.run.steady_front import SteadyFront

__all__ = ["Generation", "LowDiversity", "NoImprovement", "Reason", "Rule", "SteadyFront", "When"]


class NoImprovement(Rule):
    """Stop, with the reason "no_improvement", after `generations` without a record.

    Attributes:
        of: "best" watches the best value, and "mean" each generation's mean.
        tolerance: A record must be lower than the last by more than this.
    """

    generations: float = setting(100, low=1)
    of: str = option("best", ("best", "mean"))
    tolerance: float = setting(0.0, low=0)

    def start(self, state: State) -> PyTree:
        constrained = self.of == "best" and state.task.constraints > 0
        return Fitness.worst(constrained), jnp.zeros((), np.int32)

    def update(self, memory: PyTree, generation: Generation) -> tuple[PyTree, Any]:
        record, age = memory
        fitness = generation.fitness.replace(vector_keys=None)
        now = fitness.best() if self.of == "best" else Fitness.of(fitness.mean())
        improved = now.replace(keys=order.to_keys(now.values + self.tolerance)).beats(record)
        age = jnp.where(improved, 0, age + 1)
        reason = Reason.NO_IMPROVEMENT.when(age >= self.generations)
        return (select(improved, now, record), age), reason


class LowDiversity(Rule):
    """Stop, with the reason "diversity", when a generation's candidates have come together.

    Attributes:
        threshold: A limit on the mean absolute deviation of the candidates from their mean,
            averaged over the variables, in the variables' own units.
    """

    threshold: float = setting(low=0)

    def update(self, memory: PyTree, generation: Generation) -> tuple[PyTree, Any]:
        columns = [x.reshape(len(x), -1).astype(float) for x in jax.tree.leaves(generation.xs)]
        xs = jnp.concatenate(columns, 1)
        offsets = xs - xs[0]
        deviation = abs(offsets - offsets.mean(0)).mean()
        return None, Reason.DIVERSITY.when(deviation <= self.threshold)


class When(Rule):
    """Stop, with the reason "predicate", once `predicate(state)` holds.

    A bare function in `stop` means the same. It is traced, and can read `state.evals`,
    `state.generations`, `state.best_f` (lower is better), `state.search` or `algo.best(state)`.
    """

    predicate: Callable[[State], Any] = static()

    def prepared(self, state: Callable[[], State]) -> Rule:
        remedy = "Write it with jax.numpy, and with & and | for `and` and `or`."
        fresh = functools.partial(self.predicate)
        traced = tracing.trace("the stop predicate", fresh, state(), remedy=remedy)
        if getattr(traced.program.result, "shape", None) != ():
            raise ValueError(f"A stop predicate must return one bool, not {traced.program.result}.")
        return _Predicate(traced)


class _Predicate(Rule):
    traced: tracing.Traced

    def update(self, memory: PyTree, generation: Generation) -> tuple[PyTree, Any]:
        return None, Reason.PREDICATE.when(self.traced(generation.state))


def as_rules(stop: Any) -> tuple[Rule, ...]:
    """A user's `stop` argument as a tuple of rules."""
    given = () if stop is None else stop if isinstance(stop, tuple | list) else (stop,)
    for rule in given:
        if isinstance(rule, type) or not (isinstance(rule, Rule) or callable(rule)):
            raise TypeError(
                "stop takes rules, such as ex.stop.NoImprovement(100), or functions of the state, "
                f"not {rule!r}."
            )
    return tuple(rule if isinstance(rule, Rule) else When(rule) for rule in given)
