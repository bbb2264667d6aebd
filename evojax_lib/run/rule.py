"""The protocol of stopping rules."""

from collections.abc import Callable
from typing import Any, NamedTuple

from evojax_lib.core.algorithm import Algorithm
from evojax_lib.core.arrays import PyTree
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import State
from evojax_lib.core.struct import Struct


class Generation(NamedTuple):
    """What a rule sees: the state after `tell`, the candidates with their fitness, and who asked.

    Lower is better here, also for a problem that maximises.
    """

    state: State
    xs: PyTree
    fitness: Fitness
    algorithm: Algorithm


class Rule(Struct):
    """A stopping rule with a memory of fixed shape. `Result.watched` has the last memories."""

    def start(self, state: State) -> PyTree:
        """The memory before the first generation."""
        return None

    def update(self, memory: PyTree, generation: Generation) -> tuple[PyTree, Any]:
        """The next memory, and a `Reason` code: 0 to go on."""
        raise NotImplementedError

    def prepared(self, state: Callable[[], State]) -> Rule:
        """The checked rule that runs. `state()` gives the shapes of a state."""
        return self.checked()
