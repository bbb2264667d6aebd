"""The ask/tell protocol, and the bookkeeping that surrounds every algorithm."""

import dataclasses
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import random
from evojax_lib.core import counts, keys, memory, slices
from evojax_lib.core.arrays import PyTree, is_traced, same_rows, select, take
from evojax_lib.core.checks import to_float, to_int
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.memo import remembered
from evojax_lib.core.space import Box, Space, as_space
from evojax_lib.core.state import Asked, State, Task
from evojax_lib.core.struct import Struct, static

ALGORITHMS: dict[str, type[Algorithm]] = {}
"""Every algorithm, by class name."""


def register[A: type["Algorithm"]](cls: A) -> A:
    """List an algorithm in `ALGORITHMS`, which also subjects it to the contract test."""
    ALGORITHMS[cls.__name__] = cls
    return cls


class Algorithm(Struct):
    """An optimiser as pure functions of a state.

    A subclass writes `_start`, `_propose` and `_update` in terms of genomes and `Fitness`.
    Decoding, the best so far, counters, failures and constraints are handled here.
    """

    _: dataclasses.KW_ONLY
    pop_size: int | None = static(None)

    # Whether genomes are flat real vectors, and the space a `Box`.
    _on_vectors: ClassVar[bool] = False
    # Whether a stalled run can never recover, so that `solve` should stop it.
    _converges: ClassVar[bool] = False
    # Whether multiplying the objective by a positive number leaves the search unchanged.
    _scale_free: ClassVar[bool] = True
    # Whether each ask returns `pop_size` rows; not so where the paper breeds another number.
    _asks_population: ClassVar[bool] = True
    _least_pop_size: ClassVar[int] = 2
    _memory_remedy: ClassVar[str] = "Use a smaller pop_size."

    def init(
        self,
        key: Any,
        space: Any,
        *,
        objectives: int = 1,
        constraints: int = 0,
        x0: PyTree = None,
        max_evals: Any = None,
    ) -> State:
        """The state before the first `ask`.

        Args:
            key: An int or a JAX key.
            space: A space, or a pytree of spaces.
            objectives, constraints: How many of each `tell` will be given.
            x0: A candidate to start from. It is among the first that are asked.
            max_evals: The budget, for algorithms that follow a schedule.
        """
        space = as_space(space)
        objectives = to_int("objectives", objectives, 1)
        algorithm = self.checked_for(space, objectives)
        return _init(
            algorithm,
            keys.to_words(key),
            space,
            None if x0 is None else space.check("x0", x0),
            counts.from_number("max_evals", max_evals, 1),
            objectives,
            to_int("constraints", constraints, 0),
        )

    def ask(self, state: State) -> tuple[PyTree, State]:
        """The next candidates, along a leading axis, and the state to give to `tell`."""
        xs, key, asked = _ask(self, _a_state(state))
        return xs, state.replace(key=key, asked=asked)

    def tell(self, state: State, f: Any, *, constraints: Any = None, xs: PyTree = None) -> State:
        """Learn from the values of the candidates last asked. Lower is better; NaN is a failure.

        Args:
            state: The state that `ask` returned.
            f: One value for each candidate.
            constraints: Raw values of shape `(n, C)`, met where they are at most 0.
            xs: The candidates that were evaluated, if they differ from those asked.
        """
        task, rows = _a_state(state).task, state.rows
        if not is_traced(state.asked.pending) and not state.asked.pending:
            raise ValueError("tell needs the state that ask returned: xs, state = algo.ask(state).")
        if (constraints is None) != (task.constraints == 0):
            raise ValueError(
                f"init was given constraints={task.constraints}, but tell was given "
                f"{'none' if constraints is None else 'some'}. Give init the number of "
                "constraints, and every tell their values."
            )
        f = table("f", f, rows, task.objectives)
        if constraints is not None:
            constraints = table("constraints", constraints, rows, task.constraints)
        if xs is not None:
            xs = task.space.check("xs", xs, (rows,))
        return _tell(self, state, f, constraints, xs).replace(task=task, key=state.key)

    def best(self, state: State) -> tuple[PyTree, Array]:
        """The best candidate evaluated, and its value: NaN if no evaluation has succeeded.

        With several objectives it is the compromise that the algorithm describes.
        """
        return _best(self, _a_state(state))

    def recommend(self, state: State) -> PyTree:
        """The best guess: the mean of an evolution strategy, otherwise the best evaluated."""
        return _recommend(self, _a_state(state))

    def front(self, state: State) -> tuple[PyTree, Array, Array]:
        """Candidates, their values `(n, objectives)`, and a mask of the feasible non-dominated."""
        return _front(self, _a_state(state))

    @remembered
    def checked_for(self, space: Space, objectives: int) -> Algorithm:
        """`checked`, and a `TypeError` that names others if this one cannot take the problem."""
        algorithm = self.checked()
        if not self._handles(space, objectives):
            able = [name for name, cls in ALGORITHMS.items() if cls()._handles(space, objectives)]
            raise TypeError(
                f"{type(self).__name__} cannot search a {type(space).__name__} space with "
                f"{objectives} objective{'s' * (objectives > 1)}. "
                + (f"Use one of {', '.join(able)}." if able else "Combine the objectives into one.")
            )
        if self.pop_size is None:
            return algorithm
        name = f"{type(self).__name__}: pop_size"
        return algorithm.replace(pop_size=to_int(name, self.pop_size, self._least_pop_size))

    def _handles(self, space: Space, objectives: int) -> bool:
        return objectives == 1 and (space.has_vector or not self._on_vectors)

    def _view(self, space: Space) -> Space:
        """The space whose genomes this algorithm works on."""
        return Box.around(space) if self._on_vectors else space

    def _default_pop_size(self, task: Task) -> int:
        raise NotImplementedError

    def _rows(self, task: Task) -> int:
        """How many candidates each ask returns."""
        return int(self.pop_size or self._default_pop_size(task))

    def _start(self, key: Array, task: Task) -> Any:
        """The algorithm's own variables at the start."""
        raise NotImplementedError

    def _propose(self, key: Array, search: Any, task: Task) -> tuple[PyTree, PyTree]:
        """Valid genomes, and the *draw*: whatever else `_update` needs to know about them."""
        raise NotImplementedError

    def _sliceable(self) -> bool:
        """Whether there is a `_propose_rows`, so that `solve` need not hold a large population.

        `_update` may then be given genomes with no columns, and a `Slices` in place of the draw.
        """
        return False

    def _propose_rows(self, key: Array, search: Any, task: Task, first: Any, count: int) -> Array:
        """`count` of the vectors that `_propose` gives, from the even row `first` on."""
        raise NotImplementedError

    def _adopt(self, search: Any, draw: PyTree, genomes: PyTree, new: Array, task: Task) -> PyTree:
        """The draw that would have given `genomes`, of which the rows `new` were replaced.

        It goes straight to `_update`, so it may have other shapes than `draw`.
        """
        return draw

    def _update(
        self, key: Array, search: Any, genomes: PyTree, draw: PyTree, fitness: Fitness, task: Task
    ) -> Any:
        """The algorithm's own variables after one generation."""
        raise NotImplementedError

    def _recommend(self, search: Any, task: Task) -> PyTree:
        """A genome that is a better guess than the best evaluated, or None."""
        return None

    def _worst_kept(self, search: Any) -> Array | None:
        """For a population that steps by its own spread, its worst score: `solve` stops once that
        equals the best and stays there."""
        return None

    def _best(self, state: State) -> tuple[PyTree, Fitness]:
        """The genome and fitness behind `best`."""
        return state.best_genome, state.best_fitness

    def _front(self, state: State) -> tuple[PyTree, Fitness, Array]:
        """The genomes, fitness and mask behind `front`."""
        genomes, fitness = take(self._best(state), None)
        return genomes, fitness, fitness.feasible


def table(name: str, values: Any, rows: int, columns: int) -> Any:
    """`values` as floats of shape `(rows, columns)`; a single column may come as a vector."""
    array = values if isinstance(values, jax.Array) else to_float(name, values)
    if array.shape != (rows, columns) and not (columns == 1 and array.shape == (rows,)):
        raise ValueError(
            f"{name} has shape {array.shape}, but {(rows,) if columns == 1 else (rows, columns)} "
            f"is needed: one row for each of the {rows} candidates."
        )
    return array


def fitness_of(f: Array, constraints: Array | None) -> Fitness:
    """The fitness of values that `table` has passed."""
    if constraints is not None:
        constraints = constraints.astype(float).reshape(len(f), -1)
    return Fitness.of(f.astype(float).reshape(len(f) if f.size == len(f) else f.shape), constraints)


def initial_state(
    algorithm: Algorithm,
    key: Array,
    space: Space,
    x0: PyTree,
    max_evals: Array,
    objectives: int,
    constraints: int,
) -> State:
    """`init` for arguments that have been checked. Call it under a trace."""
    key, point_key, start_key = random.split(key, 3)
    view = algorithm._view(space)
    first = view.start(point_key) if x0 is None else view.encode(x0)
    budget = counts.to_float(max_evals)
    task = Task(
        view,
        first if x0 is not None or view.anchored else None,
        jnp.where(budget < float(counts.UNLIMITED), budget, 0),
        objectives,
        constraints,
    )
    search = algorithm._start(start_key, task)
    proposal = _stand_in(algorithm, task) or jax.eval_shape(algorithm._propose, key, search, task)
    _require_memory(algorithm, task, search, proposal)
    asked = _idle(*proposal)
    counters = jnp.zeros((3, 2), np.uint32)
    worst = Fitness.worst(constraints > 0, objectives=objectives)
    return State(task, key, search, first, worst, counters, asked)


def _require_memory(algorithm: Algorithm, task: Task, search: Any, proposal: PyTree) -> None:
    memory.require(
        f"{type(algorithm).__name__} with {task.space.size:,} variables and a population of "
        f"{algorithm._rows(task):,}",
        3 * memory.size_of(search) + memory.size_of(proposal),
        memory.device_memory(),
        algorithm._memory_remedy,
    )


def _stand_in(algorithm: Algorithm, task: Task) -> tuple[Array, slices.Slices] | None:
    """What a state holds for the genomes and draw of a population too large to hold, if it is."""
    rows = algorithm._rows(task)
    size = slices.rows_at_once(rows, task.space.size) if algorithm._sliceable() else rows
    if size == rows:
        return None
    return jnp.zeros((rows, 0), float), slices.Slices(jnp.zeros(2, np.uint32), rows, size)


def _idle(genomes: PyTree, draw: PyTree) -> Asked:
    return blank(Asked(genomes, draw, jnp.zeros((), bool)))


def blank[T](tree: T) -> T:
    """Zeros of the same shapes."""
    return jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), tree)


def propose(algorithm: Algorithm, state: State) -> tuple[PyTree, State]:
    """`ask` without the checks."""
    genomes, draw = algorithm._propose(state.stream("propose"), state.search, state.task)
    if state.asked.sliced:
        _require_memory(algorithm, state.task, state.search, (genomes, draw))
    asked = Asked(genomes, draw, jnp.ones((), bool))
    xs = jax.vmap(state.task.space.decode)(genomes)
    return xs, state.replace(key=state.stream("next"), asked=asked)


def adopt(algorithm: Algorithm, state: State, xs: PyTree) -> State:
    """Replace the asked candidates. Rows that are unchanged keep their genomes exactly."""
    space, asked = state.task.space, state.asked
    new = ~same_rows(xs, jax.vmap(space.decode)(asked.genomes))
    genomes = select(new, jax.vmap(space.encode)(xs), asked.genomes)
    draw = algorithm._adopt(state.search, asked.draw, genomes, new, state.task)
    return state.replace(asked=asked.replace(genomes=genomes, draw=draw))


def counted(state: State, fitness: Fitness) -> Fitness:
    """`fitness` with the rows past `state.active` marked as failed, so that they rank last."""
    if isinstance(state.active, int):
        return fitness
    worst = Fitness.worst(fitness.excess is not None, (state.rows,), state.task.objectives)
    return select(jnp.arange(state.rows) < state.active, fitness, worst)


def with_best(state: State, genomes: PyTree, fitness: Fitness) -> State:
    """`state` with the best of these candidates as its best, if that is an improvement."""
    leader = take(genomes, fitness.argmin()), fitness.best()
    best = select(
        leader[1].beats(state.best_fitness), leader, (state.best_genome, state.best_fitness)
    )
    return state.replace(best_genome=best[0], best_fitness=best[1])


def absorb(algorithm: Algorithm, state: State, fitness: Fitness, extra_evals: Any = 0) -> State:
    """`tell` for `counted` fitness, without the checks. `extra_evals` went on local search.

    Each slice of a sliced population must have been through `with_best`.
    """
    genomes, draw = state.asked.genomes, state.asked.draw
    key = state.stream("update")
    search = algorithm._update(key, state.search, genomes, draw, fitness, state.task)
    if not state.asked.sliced:
        state = with_best(state, genomes, fitness)
    failed = fitness.failed.sum() - (state.rows - state.active)
    amounts = jnp.array([state.active + extra_evals, failed, 1], np.uint32)
    counters = counts.add(state.counters, amounts)
    return state.replace(search=search, counters=counters, asked=blank(state.asked))


def _a_state(state: Any) -> State:
    if not isinstance(state, State):
        raise TypeError(
            f"state must come from init, ask or tell, not be a {type(state).__name__}. "
            "Note that ask returns two things: xs, state = algo.ask(state)."
        )
    if runs := state.counters.shape[:-2]:
        raise ValueError(
            f"state holds runs of shape {runs}. Pick one, as result[i].state, or use jax.vmap."
        )
    return state


_init = jax.jit(initial_state, static_argnums=(5, 6))


# These two return only what changed: each array returned costs a copy and a few microseconds.
@jax.jit
def _ask(algorithm: Algorithm, state: State) -> tuple[PyTree, Array, Asked]:
    xs, state = propose(algorithm, state)
    return xs, state.key, state.asked


@jax.jit
def _tell(algorithm: Algorithm, state: State, f: Array, constraints: Any, xs: PyTree) -> State:
    idle = _idle(*(_stand_in(algorithm, state.task) or (state.asked.genomes, state.asked.draw)))
    if xs is not None:
        state = adopt(algorithm, state, xs)
    state = absorb(algorithm, state, counted(state, fitness_of(f, constraints)))
    return state.replace(task=None, key=None, asked=idle)


@jax.jit
def _best(algorithm: Algorithm, state: State) -> tuple[PyTree, Array]:
    genome, fitness = algorithm._best(state)
    return state.task.space.decode(genome), fitness.told


@jax.jit
def _recommend(algorithm: Algorithm, state: State) -> PyTree:
    genome = algorithm._recommend(state.search, state.task)
    return state.task.space.decode(algorithm._best(state)[0] if genome is None else genome)


@jax.jit
def _front(algorithm: Algorithm, state: State) -> tuple[PyTree, Array, Array]:
    genomes, fitness, mask = algorithm._front(state)
    return jax.vmap(state.task.space.decode)(genomes), fitness.vectors, mask
