"""The island model, for any algorithm."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import random
from evojax_lib.algorithms.es.cmaes import CMAES
from evojax_lib.algorithms.wrapper import Around
from evojax_lib.core.algorithm import Algorithm, register
from evojax_lib.core.arrays import PyTree, select, take
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.state import Task
from evojax_lib.core.struct import Struct, option, setting, whole


class Archipelago(Struct):
    """The islands, along the leading axis of all but `age`.

    Attributes:
        runs: Each island's own variables.
        elites, scores: The best candidates of each island's last generation, best first.
        age: The generations since the last migration.
    """

    runs: Any
    elites: PyTree
    scores: Array
    age: Array


@register
class Islands(Around):
    """Several populations of one algorithm that now and then exchange their best candidates.

    Cohoon, Hegde, Martin and Richards, "Punctuated equilibria: a parallel genetic algorithm"
    (1987). Immigrants replace the last candidates that an island asks, as with `tell(xs=...)`. So
    they are evaluated again, and each algorithm takes them in by its own selection. An ask returns
    the candidates of all islands, one island after another.

    Attributes:
        algorithm: What each island runs.
        islands: How many there are.
        interval: The generations from one migration to the next.
        migrants: How many candidates each island takes in.
        topology: With "ring" they are the best of the previous island's last generation; with
            "all", the best of all other islands'.
        pop_size: Each island's. If given, it replaces the algorithm's.
    """

    algorithm: Algorithm = CMAES()
    islands: int = whole(4, 2)
    interval: float = setting(20, low=1)
    migrants: int = whole(1)
    topology: str = option("ring", ("ring", "all"))

    _asks_population: ClassVar[bool] = False

    def _rows(self, task: Task) -> int:
        return self.islands * self._inner()._rows(task)

    def _start(self, key: Array, task: Task) -> Archipelago:
        if self.migrants > (rows := self._inner()._rows(task)):
            raise ValueError(
                f"Islands: migrants={self.migrants} is more than the {rows} candidates that an "
                "island asks. Use fewer, or a larger pop_size."
            )
        keys = random.split(key, self.islands)
        runs = jax.vmap(lambda key: self._inner()._start(key, task))(keys)
        elites = self._apart(task.space.sample(key, self.islands * self.migrants))
        scores = Fitness.worst(False, (self.islands, self.migrants)).keys
        return Archipelago(runs, elites, scores, jnp.zeros((), np.int32))

    def _propose(self, key: Array, search: Archipelago, task: Task) -> tuple[PyTree, PyTree]:
        keys = random.split(key, self.islands)
        own, draw = jax.vmap(self._inner()._propose, (0, 0, None))(keys, search.runs, task)
        genomes = _together(own)

        def migrate() -> tuple[PyTree, PyTree]:
            island, row = np.divmod(np.arange(self._rows(task)), self._inner()._rows(task))
            place = self._inner()._rows(task) - 1 - row
            new = jnp.asarray(place < self.migrants)
            sources = self._sources(search.scores)[island, np.minimum(place, self.migrants - 1)]
            mixed = select(new, take(_together(search.elites), sources), genomes)
            return mixed, self._adopt(search, draw, mixed, new, task)

        return lax.cond(search.age >= self.interval, migrate, lambda: (genomes, draw))

    def _sources(self, scores: Array) -> Array:
        """For each island, where its immigrants are among all the elites."""
        places = jnp.arange(scores.size).reshape(scores.shape)
        if self.topology == "ring":
            return jnp.roll(places, 1, 0)
        # An island's own elites can push no other further back than this.
        best = jnp.argsort(scores.reshape(-1))[: 2 * self.migrants]
        own = best // self.migrants == jnp.arange(self.islands)[:, None]
        return best[jnp.argsort(own, 1, stable=True)[:, : self.migrants]]

    def _adopt(
        self, search: Archipelago, draw: PyTree, genomes: PyTree, new: Array, task: Task
    ) -> PyTree:
        adopt = jax.vmap(self._inner()._adopt, (0, 0, 0, 0, None))
        return adopt(search.runs, draw, self._apart(genomes), self._apart(new), task)

    def _update(
        self,
        key: Array,
        search: Archipelago,
        genomes: PyTree,
        draw: PyTree,
        fitness: Fitness,
        task: Task,
    ) -> Archipelago:
        def island(key: Array, run: Any, genomes: PyTree, draw: PyTree, fitness: Fitness) -> Any:
            best = lax.top_k(~fitness.score, self.migrants)[1]
            run = self._inner()._update(key, run, genomes, draw, fitness, task)
            return run, take(genomes, best), fitness.score[best]

        genomes, fitness = self._apart((genomes, fitness))
        keys = random.split(key, self.islands)
        runs, elites, scores = jax.vmap(island)(keys, search.runs, genomes, draw, fitness)
        age = jnp.where(search.age >= self.interval, 1, search.age + 1)
        return Archipelago(runs, elites, scores, age)

    def _recommend(self, search: Archipelago, task: Task) -> PyTree:
        return self._inner()._recommend(take(search.runs, search.scores[:, 0].argmin()), task)

    def _apart(self, rows: PyTree) -> PyTree:
        return jax.tree.map(lambda leaf: leaf.reshape(self.islands, -1, *leaf.shape[1:]), rows)


def _together(islands: PyTree) -> PyTree:
    return jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), islands)
