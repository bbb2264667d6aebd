"""A set of non-dominated points that never outgrows a fixed size."""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import fronts, linkage, pairs, sorting, thinning
from evojax_kernels.pairs import covers
from evojax_lib.core import keys
from evojax_lib.core.arrays import PyTree, select, take
from evojax_lib.core.checks import one_of, to_float, to_int
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.struct import Struct, static
from evojax_lib.pareto import grid
from evojax_lib.pareto.dominance import dominance_keys
from evojax_lib.pareto.points import as_points, normalized

_THINNERS = {
    "crowding": thinning.by_crowding,
    "distance": thinning.by_distance,
    "clusters": linkage.centres,
}
RULES = (*_THINNERS, "grid")
# Up to this many pairs, comparing them all is as fast as a sort, and compiles sooner.
_PAIRWISE = 2**15


class Archive(Struct):
    """The distinct non-dominated points among all that were added, thinned to a fixed size.

    It is a pytree, so it can be carried through `jit`, `vmap` and `scan`. Begin with `empty`.
    Lower values are better. A point with a NaN never enters, and a point replaces an equal one.
    While nothing is feasible, it holds the least violating point.

    Attributes:
        xs: What was stored with each point, along a leading axis of slots.
    """

    xs: PyTree
    fitness: Fitness
    rule: str = static("crowding")
    divisions: int | None = static(None)

    @classmethod
    def empty(
        cls,
        size: int,
        objectives: int,
        x: PyTree = None,
        *,
        constrained: bool = False,
        rule: str = "crowding",
        divisions: int | None = None,
    ) -> Self:
        """An archive of `size` free slots.

        Args:
            x: An example of what is stored with each point, if anything is.
            constrained: Whether `add` will be given violations.
            rule: Which points go when there are too many, one at a time. "crowding": that of least
                crowding distance. "distance": the one nearest to others, as in SPEA2. "clusters":
                all but the central ones of average-linkage clusters, as in SPEA. "grid": a random
                one of a densest cell, as in PAES.
            divisions: For "grid"; see `grid_cells`.
        """
        size, objectives = to_int("size", size, 1), to_int("objectives", objectives, 2)
        one_of("rule", rule, RULES)
        xs = jax.tree.map(lambda leaf: jnp.asarray(leaf)[None].repeat(size, 0), x)
        fitness = Fitness.worst(bool(constrained), (size,), objectives)
        return cls(xs, fitness, rule, grid.checked_divisions(divisions))

    def __len__(self) -> int:
        return len(self.fitness.keys)

    @property
    def fs(self) -> Array:
        """The values `(size, objectives)`: NaN in free slots."""
        return self.fitness.vectors

    @property
    def mask(self) -> Array:
        """The slots that hold a feasible point."""
        return self.fitness.feasible

    @property
    def filled(self) -> Array:
        """The slots that hold a point."""
        return ~self.fitness.failed

    def add(self, fs: Any, xs: PyTree = None, *, violation: Any = None, key: Any = 0) -> Self:
        """The archive after it has been offered some points, all at once.

        Args:
            fs: Objective values `(n, objectives)`.
            xs: What to store with them: like the example `x`, with a leading axis.
            violation: Each point's summed constraint violation, at most 0 where it is feasible.
            key: Breaks the ties of the rule "grid".
        """
        fs = as_points("fs", fs)
        n, objectives = len(fs), self.fs.shape[1]
        if fs.shape[1] != objectives:
            raise ValueError(f"fs has shape {fs.shape}, but {(n, objectives)} is needed.")
        if (violation is None) != (self.fitness.excess is None):
            raise ValueError(
                "Give violation exactly if the archive was made with constrained=True."
            )
        if violation is not None and (violation := to_float("violation", violation)).shape != (n,):
            raise ValueError(f"violation has shape {violation.shape}, but {(n,)} is needed.")
        given = jax.tree.map(np.shape, xs)
        needed = jax.tree.map(lambda leaf: (n, *leaf.shape[1:]), self.xs)
        if given != needed:
            raise ValueError(
                f"xs has the shapes {given}, but {needed} are needed: those of the example x that "
                "Archive.empty was given, with one row for each point."
            )
        return _add(self, keys.to_words(key), xs, fs, violation)

    def offered(self, key: Array, xs: PyTree, fitness: Fitness) -> Self:
        """`add` without the checks. Points fill the leading slots."""
        xs, both = jax.tree.map(
            lambda new, old: jnp.concatenate([new.astype(old.dtype), old]),
            (xs, fitness),
            (self.xs, self.fitness),
        )
        newcomers = len(fitness.keys)
        alive = _distinct_front(both, newcomers)

        def thinned(alive: Array) -> Any:
            if self.rule == "grid":
                cells = grid.cells_of(both.vectors, both.vectors, alive, self.divisions)
                rows = grid.by_density(key, cells, alive, newcomers)
            else:
                surplus = jnp.maximum(alive.sum(dtype=np.int32) - len(self), 0)
                alive = _THINNERS[self.rule](normalized(both.vectors, alive), alive, surplus)  # type: ignore[operator]
                rows = sorting.argsort((~alive).astype(np.int32))
            rows = rows[: len(self)]
            return self.holding(take(xs, rows), both[rows], alive[rows])

        return lax.cond(alive[:newcomers].any(), thinned, lambda _: self, alive)

    def holding(self, xs: PyTree, fitness: Fitness, filled: Array) -> Self:
        """An archive of these slots, of which only those `filled` count."""
        free = Fitness.worst(fitness.excess is not None, (len(self),), self.fs.shape[1])
        return self.replace(xs=xs, fitness=select(filled, fitness, free))

    def cells(self, fitness: Fitness) -> Array:
        """Where points lie in the grid over the members."""
        return grid.cells_of(fitness.vectors, self.fs, self.filled, self.divisions)

    def density(self, fitness: Fitness) -> Array:
        """For each of some points, how many members lie in its cell."""
        members = self.cells(self.fitness)
        return pairs.by_rows(
            lambda cell: grid.occupancy(cell, members, self.filled), self.cells(fitness), len(self)
        )


@jax.jit
def _add(archive: Archive, key: Array, xs: PyTree, fs: Array, violation: Array | None) -> Archive:
    return archive.offered(
        key, xs, Fitness.of(fs, None if violation is None else violation[:, None])
    )


def _distinct_front(fitness: Fitness, newcomers: int) -> Array:
    """A mask of the rows that have not failed, are not dominated and repeat no earlier row.

    The rows after the newcomers are members, which need not be compared with each other.
    """
    criteria = dominance_keys(fitness)
    if newcomers * len(criteria) > _PAIRWISE:
        ranks, repeated = fronts.sort(criteria)
        return (ranks == 0) & ~repeated & ~fitness.failed
    new, rows = criteria.T[:, :newcomers, None], np.arange(len(criteria))
    ahead, behind = covers(new, criteria.T), covers(criteria.T, new)
    earlier = rows[:newcomers, None] < rows
    beats = ahead & (earlier | ~behind)
    beaten = behind & ~ahead
    lost = jnp.pad(beaten.any(1), (0, len(rows) - newcomers))
    return ~(beats.any(0) | lost | fitness.failed)
