"""Simulated annealing."""

import functools
import math
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import integers, random
from evojax_kernels.native import stored_places
from evojax_lib.algorithms.vectors import gain
from evojax_lib.core import counts
from evojax_lib.core.algorithm import Algorithm, register
from evojax_lib.core.arrays import PyTree, select
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.space import Box, Space
from evojax_lib.core.state import Task
from evojax_lib.core.struct import setting
from evojax_lib.operators import variation
from evojax_lib.operators.reals import Polynomial, Shift, shifted

# With no temperature given, the first is this share of a typical rise.
_HOT = 0.3
# With no cooling given, the last temperature over the first.
_COLD = 0.005
# The typical rise is an average over about this many.
_WINDOW = 100
# With no budget, the steps a variable of the first anneal. Each later one is twice as long.
_FIRST_ANNEAL = 50
# The most halvings of a real step in a hot chain, and in a cold one.
_SHALLOW, _DEEP = 20, 48


class _Hop(Shift):
    """A uniform step within the variable's range, halved up to `depth` times and mostly few.

    So some steps suit the temperature, and some can still reach another basin.
    """

    depth: Any = 0

    def _steps(self, key: Array, box: Box, x: Array) -> Array:
        return self._lengths(random.bits(key, x.shape))

    def _lengths(self, words: Array) -> Array:
        halvings = self.depth * (words & 255).astype(np.int32) ** 2 >> 16
        reach = lax.bitcast_convert_type(127 - halvings << 23, np.float32)
        return (integers.fraction(words) * 2 - 1) * reach

    def perturb(self, key: Array, space: Any, genomes: Array, rate: Any, forced: Any) -> Array:
        def one_variable() -> Array:
            """Two random words for a chain, in place of two for each of its variables."""
            rows = lax.iota(np.uint32, len(genomes))[:, None]
            first, second = random.threefry(key, rows, jnp.zeros_like(rows))
            place = jnp.where(forced[:, None], integers.scale(first, space.size), -1)
            place, length = lax.optimization_barrier((place, self._lengths(second)))
            here = stored_places(space.size) == place
            return jnp.where(here, shifted(space, genomes, lambda box, x: length), genomes)

        many = functools.partial(super().perturb, key, space, genomes, rate, forced)
        return lax.cond(rate > 0, many, one_variable)


class Chains(NamedTuple):
    """Each chain's point and fitness, and the mean logarithm and number of the rises it has met.

    `steps` is a counter of generations.
    """

    genomes: PyTree
    fitness: Fitness
    log_rise: Array
    rises: Array
    steps: Array


@register
class SimulatedAnnealing(Algorithm):
    """Simulated annealing, on any space.

    Kirkpatrick, Gelatt and Vecchi, "Optimization by simulated annealing" (1983). A chain moves to
    a mutant of its point if that is no worse, and otherwise with probability `exp(-rise / T)`. An
    infeasible chain anneals its violation; a feasible one stays feasible.

    Attributes:
        temperature: The first `T`, in the objective's units. By default 0.3 times the geometric
            mean of the chain's last hundred or so rises, so that it follows the local scale.
        cooling: The factor on `T` at each step. By default `T` falls 200-fold over `max_evals`.
            With no budget it does so over 50 steps a variable, and again and again over twice as
            many.
        mutation: By default one move of the space's own mutation; a real variable takes steps of
            all lengths, and more short ones as the chain cools. For a pytree of spaces, as in `GA`.
        pop_size: The number of independent chains; 1 by default.
    """

    temperature: float | None = setting(None, low=0)
    cooling: float | None = setting(None, high=1, positive=True)
    mutation: Any = variation.DefaultMutation(rate=0.0)

    _least_pop_size: ClassVar[int] = 1

    def checked_for(self, space: Space, objectives: int) -> Algorithm:
        mutation = variation.checked_operator("mutation", self.mutation, space)
        return Algorithm.checked_for(self.replace(mutation=mutation), space, objectives)

    def _handles(self, space: Space, objectives: int) -> bool:
        return objectives == 1 and variation.can_vary("mutation", self.mutation, space)

    def _default_pop_size(self, task: Task) -> int:
        return 1

    def _start(self, key: Array, task: Task) -> Chains:
        rows = self._rows(task)
        genomes, zeros = task.with_x0(task.space.sample(key, rows)), jnp.zeros(rows, float)
        unknown = Fitness.worst(task.constraints > 0, (rows,))
        return Chains(genomes, unknown, zeros, zeros, jnp.zeros(2, np.uint32))

    def _propose(self, key: Array, search: Chains, task: Task) -> tuple[PyTree, None]:
        operators = variation.assign("mutation", self.mutation, task.space)
        if isinstance(self.mutation, variation.DefaultMutation):
            cooled = self._log_cooling(counts.to_float(search.steps), task) / math.log(_COLD)
            depth = (_SHALLOW + (_DEEP - _SHALLOW) * jnp.minimum(cooled, 1)).astype(np.int32)
            operators = [
                _Hop(own.rate, depth) if isinstance(own, Polynomial) else own for own in operators
            ]
        every = jnp.ones(self._rows(task), bool)
        mutants = variation.perturbed(key, task.space, operators, search.genomes, every)
        return select((search.steps[0] | search.steps[1]) == 0, search.genomes, mutants), None

    def _log_cooling(self, steps: Array, task: Task) -> Array:
        """The logarithm of the temperature over the first."""
        if self.cooling is not None:
            return jnp.maximum(steps - 1, 0) * jnp.log(self.cooling)
        doublings = jnp.log2(1 + steps / (_FIRST_ANNEAL * float(task.space.size)))
        spent = steps * self._rows(task) / task.max_evals
        cycle = doublings - jnp.floor(doublings)
        return math.log(_COLD) * jnp.where(task.max_evals > 0, spent, cycle)

    def _update(
        self, key: Array, search: Chains, genomes: PyTree, draw: None, fitness: Fitness, task: Task
    ) -> Chains:
        worse = search.fitness.beats(fitness)
        alike = search.fitness.feasible == fitness.feasible
        log_rise = jnp.log(-gain(search.fitness, fitness))
        uphill = worse & alike & jnp.isfinite(log_rise)
        # Rises in violation say nothing about those in value.
        rises = jnp.where(worse | alike, jnp.minimum(search.rises + uphill, _WINDOW), 0)
        typical = search.log_rise + jnp.where(uphill, (log_rise - search.log_rise) / rises, 0)
        first = typical + math.log(_HOT) if self.temperature is None else jnp.log(self.temperature)
        log_temperature = first + self._log_cooling(counts.to_float(search.steps), task)
        u = integers.fraction(random.bits(key, (1, len(worse)))[0]).astype(float)
        moves = ~worse | uphill & (log_rise < log_temperature + jnp.log(-jnp.log(u)))
        points = select(moves, (genomes, fitness), (search.genomes, search.fitness))
        return Chains(*points, typical, rises, counts.add(search.steps, 1))
