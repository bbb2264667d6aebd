"""The travelling salesman problem."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import tours
from evojax_kernels.native import read
from evojax_lib.core import keys
from evojax_lib.core.arrays import PyTree, is_traced
from evojax_lib.core.checks import to_float, to_int
from evojax_lib.core.problem import Problem
from evojax_lib.core.struct import Struct, static
from evojax_lib.problems.routing import metrics, tsplib
from evojax_lib.problems.routing.instance import MAX_CITIES, MAX_MATRIX_CITIES, MAX_VALUE, Instance
from evojax_lib.problems.routing.neighbours import neighbours
from evojax_lib.problems.routing.reduced import reduced
from evojax_lib.spaces import Permutation
from evojax_lib.spaces.checks import first

# Up to this many cities, distances between coordinates are looked up rather than computed.
_TABLE_CITIES = 2000
_MAX_KICKS = 100_000
# The most moves in a chain, for an explicit matrix.
_DEPTH = 10


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class TSP(Problem):
    """The `Problem` that `tsp` returns. A candidate lists the cities, from 0, in the order visited.

    Attributes:
        instance: The cities: `size`, `coordinates`, `matrix`, `positions` and `distance(a, b)`.
    """

    instance: Instance

    def length(self, tour: Any) -> int | float:
        """The length of a closed tour, in float64: an exact `int` if it is a whole number."""
        cities = self.space.check("tour", tour)
        total = float(self.instance.distance(cities, np.roll(cities, -1)).sum())
        return int(total) if total.is_integer() else total

    def __call__(self, x: PyTree, key: Any = None) -> Any:
        if is_traced(x) or self.fn is not _length:
            return super().__call__(x, key)
        return np.float64(self.length(x))


class _Costs(Struct):
    """The distances on the device.

    Attributes:
        table: The flattened matrix or, with a `metric`, the coordinates.
        fixed_edges: As in `Instance`.
        partners, bonus: With fixed edges, the two cities that must follow each city (-1 for none),
            and the discount that makes local search join them.
    """

    table: Any
    fixed_edges: Any
    partners: Any
    bonus: Any
    size: int = static()
    metric: str | None = static()
    directed: bool = static()

    def distance(self, a: Array, b: Array) -> Array:
        if self.metric is None:
            return read(self.table, a * self.size + b).astype(float)
        return metrics.METRICS[self.metric].between(jnp, read(self.table, a), read(self.table, b))

    def discounted(self, a: Array, b: Array) -> Array:
        if self.partners is None:
            return self.distance(a, b)
        return self.distance(a, b) - self.bonus * (read(self.partners, a) == b).any()


def tsp(
    path: Any = None,
    *,
    coordinates: Any = None,
    distances: Any = None,
    metric: str | None = None,
    improve: bool = True,
    kicks: int | None = None,
    optimum: float | None = None,
) -> TSP:
    """The shortest closed tour through all cities. Give one of the first three arguments.

    Args:
        path: A TSPLIB file of type `TSP` or `ATSP`.
        coordinates: `(n, 2)` or `(n, 3)`, for up to 100,000 cities.
        distances: `(n, n)`, for up to 10,000 cities. Entry `[i, j]` is the cost from `i` to `j`,
            and need not equal `[j, i]`. The diagonal is ignored.
        metric: For `coordinates`: "euclidean", the default, which is not rounded, or a TSPLIB
            weight type such as "EUC_2D" or "GEO".
        improve: Whether local search improves every candidate before it is evaluated.
        kicks: How often local search perturbs its local optimum and descends again. By default,
            once for every four cities.
        optimum: The best length, if it is known.
    """
    instance = _instance(path, coordinates, distances, metric)
    n = instance.size
    if not isinstance(improve, bool | np.bool_):
        raise TypeError(f"tsp: improve must be True or False, not {improve!r}.")
    kicks = n // 4 if kicks is None else to_int("tsp: kicks", kicks, 0, _MAX_KICKS)
    costs, x64 = _costs(instance)
    graph = tours.Graph(costs, None, None)
    search: Any = None
    if improve and n > 2:
        leaving: Any = functools.partial(_discounted, instance, costs)
        graph = _graph(instance, costs, leaving)
        guide = None if instance.matrix is None else _guide(instance, leaving, x64)
        search = functools.partial(_improve, kicks=kicks, guide=guide)
    return TSP(
        _length,
        Permutation(n),
        constraints=_missing_edges if len(instance.fixed_edges) else None,
        args=(graph,),
        improve=search,
        x64=x64,
        name=instance.name,
        optimum=None if optimum is None else float(to_float("tsp: optimum", optimum, np.float64)),
        instance=instance,
    )


def _length(tour: Array, graph: tours.Graph) -> Array:
    costs = jax.tree.map(jnp.asarray, graph.data)
    return jax.vmap(costs.distance)(tour, jnp.roll(tour, -1)).sum()


def _missing_edges(tour: Array, graph: tours.Graph) -> Array:
    costs = graph.data
    after = jnp.zeros_like(tour).at[tour].set(jnp.roll(tour, -1))
    a, b = costs.fixed_edges.T
    return (~((after[a] == b) | ((after[b] == a) & (not costs.directed)))).sum()


def _improve(
    tour: Array, key: Array, graph: tours.Graph, *, kicks: int, guide: tours.Graph | None
) -> tuple[Array, Array]:
    """An evaluation reads `n` distances, so `n` distances read or cities moved count as one."""
    # The guide is not among the problem's `args`, by which stored checkpoints know the problem.
    depth = 1
    if guide is not None:
        graph, depth = guide, _DEPTH
    graph = jax.tree.map(jnp.asarray, graph._replace(data=graph.data.replace(fixed_edges=None)))
    better, work = tours.improve(_Costs.discounted, graph, tour, keys.to_words(key), kicks, depth)
    return better.astype(tour.dtype), -(-work // len(tour))


def _instance(path: Any, coordinates: Any, distances: Any, metric: str | None) -> Instance:
    sources = {"path": path, "coordinates": coordinates, "distances": distances}
    given = [name for name, source in sources.items() if source is not None]
    if len(given) != 1:
        raise TypeError(
            "tsp needs one of path, coordinates and distances, "
            f"not {' and '.join(given) or 'none'}."
        )
    if metric is not None and coordinates is None:
        raise TypeError(f"tsp: metric={metric!r} is for coordinates. With {given[0]}, omit it.")
    if path is not None:
        return tsplib.read_instance(path)
    if distances is not None:
        matrix = _table("distances", distances, MAX_MATRIX_CITIES, None)
        return Instance(len(matrix), matrix=matrix, directed=not np.array_equal(matrix, matrix.T))
    names = {name.upper(): name for name in metrics.METRICS}
    name = metrics.EUCLIDEAN if metric is None else names.get(str(metric).upper())
    if name is None:
        raise ValueError(f"tsp: metric must be one of {', '.join(names.values())}, not {metric!r}.")
    points = _table("coordinates", coordinates, MAX_CITIES, metrics.METRICS[name].axes)
    return Instance(len(points), metric=name, coordinates=points)


def _table(name: str, value: Any, most: int, widths: tuple[int, ...] | None) -> np.ndarray:
    """A checked float64 copy of one row a city. Without `widths` it is square, with no diagonal."""
    if is_traced(value):
        raise TypeError(f"tsp: {name} cannot be traced. Make the problem outside jit and vmap.")
    if hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0 and len(value) > most:
        raise ValueError(f"tsp: {name} may have at most {most:,} rows, not {len(value):,}.")
    table = np.ascontiguousarray(to_float(f"tsp: {name}", value, np.float64))
    if table.ndim != 2 or not table.size or table.shape[1] not in (widths or table.shape[:1]):
        shapes = " or ".join(f"(n, {width})" for width in widths or "n")
        raise ValueError(f"tsp: {name} must have shape {shapes}, not {table.shape}.")
    if widths is None:
        np.fill_diagonal(table, 0)
    wrong = ~(abs(table) <= MAX_VALUE)
    if wrong.any():
        remedy = "Rescale them" + ("" if widths else ", and give a missing road a high finite cost")
        raise ValueError(
            f"tsp: {name} must lie within ±{MAX_VALUE:g}, but {first(table, wrong)}. {remedy}."
        )
    return table


def _costs(instance: Instance) -> tuple[_Costs, bool]:
    """The distances for the device, and whether a run needs float64 to get them right."""
    n, matrix, edges = instance.size, instance.matrix, instance.fixed_edges
    if matrix is None and n <= _TABLE_CITIES:
        matrix = instance.distance(*np.ogrid[:n, :n])
    if matrix is None:
        metric, table = instance.metric, instance.coordinates
        longest, x64 = metrics.longest(instance.metric, table), metric != metrics.EUCLIDEAN
        if not x64:
            # Far from the origin, float32 would lose the differences.
            table = table - table.mean(0)
    else:
        metric, table = None, matrix.ravel()
        reach = np.maximum(matrix.max(1), -matrix.min(1))
        longest, single = reach.max(), table.astype(np.float32)
        x64 = bool(reach.sum() > 2**24) and np.array_equal(table, np.round(table))
        table = single if np.array_equal(single, table) else table
    partners = bonus = None
    if len(edges):
        partners, bonus = np.full((n, 2), -1, np.int32), np.asarray(8.0 * longest + 1)
        for a, b in edges if instance.directed else [*edges, *edges[:, ::-1]]:
            partners[a, int(partners[a, 0] >= 0)] = b
    return _Costs(table, edges, partners, bonus, n, metric, instance.directed), x64


def _discounted(instance: Instance, costs: _Costs, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if costs.partners is None:
        return instance.distance(a, b)
    fixed = (costs.partners[a, 0] == b) | (costs.partners[a, 1] == b)
    return instance.distance(a, b) - costs.bonus * fixed


def _guide(instance: Instance, leaving: Callable[..., Any], x64: bool) -> tours.Graph:
    """What local search reads in place of an explicit matrix: its reduced costs."""
    n = instance.size
    matrix = reduced(leaving(*np.ogrid[:n, :n]), instance.directed)
    matrix = matrix if x64 else matrix.astype(np.float32)
    costs = _Costs(matrix.ravel(), None, None, None, n, None, instance.directed)
    return _graph(instance, costs, lambda a, b: matrix[a, b], spread=True)


def _graph(
    instance: Instance, costs: _Costs, leaving: Callable[..., Any], spread: bool = False
) -> tours.Graph:
    n = instance.size
    near, near_costs = [], []
    for cost in (lambda a, b: leaving(b, a), leaving) if instance.directed else (leaving,):
        others = neighbours(cost, n, instance.coordinates, spread)
        prices = cost(np.arange(n)[:, None], others)
        near.append(np.take_along_axis(others, prices.argsort(kind="stable"), 1))
        near_costs.append(np.sort(prices))
    return tours.Graph(costs, np.stack(near), np.stack(near_costs))
