"""The state of a search: fixed-shape arrays only."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import random
from evojax_lib.core import counts
from evojax_lib.core.arrays import PyTree, is_traced, rows_of, select, take
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.slices import Slices
from evojax_lib.core.struct import Struct, static

EVALS, FAILED, GENERATIONS = range(3)


class Task(Struct):
    """What stays fixed during a search.

    Attributes:
        space: The space, in the algorithm's view of it.
        x0: The genome to start from, or None.
        max_evals: The budget as a float, for schedules; 0 if none was given.
    """

    space: Any
    x0: PyTree
    max_evals: Array
    objectives: int = static()
    constraints: int = static()

    def origin(self, key: Array) -> PyTree:
        """The genome that a search of one point starts from."""
        return self.space.start(key) if self.x0 is None else self.x0

    def with_x0(self, genomes: PyTree, first: Any = True) -> PyTree:
        """A population whose first row is `x0`, if there is one and `first` holds."""
        if self.x0 is None:
            return genomes
        rows = jnp.arange(rows_of(genomes))
        return select(first & (rows == 0), take(self.x0, None), genomes)


class Asked(Struct):
    """What `tell` needs to know about the last `ask`: all zeros once it has been told.

    Where the population is too large to hold, `draw` is a `Slices` and the genomes have no columns.
    """

    genomes: PyTree
    draw: PyTree
    pending: Array

    @property
    def sliced(self) -> bool:
        return isinstance(self.draw, Slices)


class Counted:
    """Reads `counters`: exact integers, except that under a trace they stop at the dtype's end."""

    counters: Array

    def _count(self, which: int) -> Any:
        counters = self.counters if is_traced(self.counters) else np.asarray(self.counters)
        return counts.to_number(counters[..., which, :])

    @property
    def evals(self) -> Any:
        """Evaluations told so far."""
        return self._count(EVALS)

    @property
    def failed(self) -> Any:
        """Evaluations that held a NaN."""
        return self._count(FAILED)

    @property
    def generations(self) -> Any:
        """Calls of `tell` so far."""
        return self._count(GENERATIONS)


class State(Counted, Struct):
    """What `init`, `ask` and `tell` return.

    Attributes:
        search: The algorithm's own variables, such as `search.mean` for CMA-ES.
        best_genome, best_fitness: The best candidate told so far; with several objectives, by
            their mean.
        counters: Evaluations, failures and generations, two words each.
    """

    task: Task
    key: Array
    search: Any
    best_genome: PyTree
    best_fitness: Fitness
    counters: Array
    asked: Asked

    @property
    def best_f(self) -> Array:
        """The best value told so far, lower being better; NaN before there is one."""
        return self.best_fitness.told

    @property
    def rows(self) -> int:
        """How many candidates each `ask` returns."""
        return jax.tree.leaves(self.asked.genomes)[0].shape[self.asked.pending.ndim]

    @property
    def active(self) -> Any:
        """How many leading rows of the next `ask` count."""
        return getattr(self.search, "active", self.rows)

    def stream(self, purpose: str) -> Array:
        """The current key for one purpose. Streams of different purposes are independent."""
        purposes = ("next", "propose", "update", "evaluate", "improve", "finish")
        return random.part(self.key, purposes.index(purpose))
