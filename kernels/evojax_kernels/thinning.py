"""Removing points one at a time, each time the one that is then worth least.

A removal can only raise what the other points are worth. So an earlier value is a lower bound, and
only the point with the least bound needs valuing again: it goes if its value has not changed. The
result is that of valuing every point after every removal, the first of several equals going first.

Each function takes finite points `(n, M)`, a mask `alive` and a number of `removals`, and returns
the mask of those left.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import order, volumes
from evojax_kernels.native import argleast, forms, gather, least, read, stored_places, write
from evojax_kernels.pairs import distance_keys
from evojax_kernels.sorting import argsort, inverse


@jax.jit
def by_crowding(points: Array, alive: Array, removals: Array) -> Array:
    """A point is worth the summed gaps between its neighbours; the ends are worth infinity."""
    return _thin(_crowding, _sorted_columns(points.T), alive, removals)


@jax.jit
def by_volume(points: Array, top: Array, alive: Array, removals: Array) -> Array:
    """A point is worth the volume below `top` that it alone dominates."""
    if len(top) == 2:
        return _thin(_area, (_sorted_columns(points.T), top), alive, removals)
    layout, rows = volumes.lay_out(points, top)
    sweeps = volumes.sweep_in_turn, volumes.sweep_at_once
    cpu, wide = (functools.partial(_lazily, functools.partial(_volume, s)) for s in sweeps)
    left = forms(layout, jnp.append(alive[rows], False), removals, cpu=cpu, wide=wide)
    return gather(left, inverse(rows))


@jax.jit
def by_distance(points: Array, alive: Array, removals: Array) -> Array:
    """A point is worth its sorted distances to the others, compared in lexicographic order."""
    return _thin(_nearest, points.T, alive, removals, _most_crowded)


def _thin(worth: Callable, data: Any, alive: Array, removals: Array, choose: Any = None) -> Array:
    form = functools.partial(_lazily, worth, choose=choose)
    return forms(data, alive, removals, cpu=form, wide=form)


def _lazily(worth: Callable, data: Any, alive: Array, removals: Array, choose: Any = None) -> Array:
    """`choose`, if given, breaks ties: it picks among the points whose bound is the least."""
    info = np.iinfo(jnp.result_type(int))

    def step(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        bounds, left = carry
        i, alive = argleast(bounds), bounds != info.max
        value = worth(data, i, alive)
        if jnp.issubdtype(value.dtype, jnp.floating):
            value = jnp.minimum(order.to_keys(value), info.max - 1)
        goes = value <= read(bounds, i)
        if choose is not None:
            i = lax.cond(goes, lambda: choose(data, i, bounds == read(bounds, i), alive), lambda: i)
        return write(bounds, i, jnp.where(goes, info.max, value)), left - goes

    start = jnp.where(alive, info.min, info.max).astype(info.dtype), removals.astype(np.int32)
    return lax.while_loop(lambda carry: carry[1] > 0, step, start)[0] != info.max


def _others(alive: Array, i: Array) -> Array:
    return alive & (stored_places(len(alive)) != i)


def _sorted_columns(columns: Array) -> tuple[Array, Array]:
    """Each point's place in each column, and the sorted columns between two infinities."""
    orders = argsort(order.to_keys(columns))
    ends = jnp.full((len(columns), 1), jnp.inf, columns.dtype)
    values = jnp.concatenate([-ends, jnp.take_along_axis(columns, orders, 1), ends], 1)
    return inverse(orders) + 1, values


def _above(spots: Array, values: Array, i: Array, alive: Array) -> Array:
    """The value of the living point that follows point `i` in one sorted column."""
    return read(values, least(jnp.where(alive & (spots > read(spots, i)), spots, len(spots) + 1)))


def _crowding(data: tuple[Array, Array], i: Array, alive: Array) -> Array:
    def gap(column: tuple[Array, Array]) -> Array:
        spots, values = column
        below = read(values, -least(jnp.where(alive & (spots < read(spots, i)), -spots, 0)))
        return jnp.where(values[1] < values[-2], _above(spots, values, i, alive) - below, 0)

    return lax.map(gap, data).sum()


def _area(data: tuple[tuple[Array, Array], Array], i: Array, alive: Array) -> Array:
    """Of points that do not dominate each other."""
    x, y = (
        jnp.minimum(_above(spots, values, i, alive), top) - read(values, read(spots, i))
        for spots, values, top in zip(*data[0], data[1], strict=True)
    )
    return x * y


def _volume(sweep: volumes.Sweep, layout: volumes.Layout, i: Array, alive: Array) -> Array:
    return volumes.uncovered(sweep, layout, i, alive, len(layout.top))


def _distances(columns: Array, i: Array, alive: Array) -> Array:
    keys = distance_keys(read(columns, i, 1), columns)
    return jnp.where(_others(alive, i), keys, np.iinfo(keys.dtype).max - 1)


def _nearest(columns: Array, i: Array, alive: Array) -> Array:
    return least(_distances(columns, i, alive))


def _most_crowded(columns: Array, i: Array, tied: Array, alive: Array) -> Array:
    """Of the points `tied`, whose first is `i`, the one with the least sorted distances."""
    n = len(alive)

    def first(mask: Array) -> Array:
        return least(jnp.where(mask, stored_places(n), n))

    def meet(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        leader, rival, waiting = carry
        theirs = _distances(columns, rival, alive)
        # A copy of the rival has the same distances, and need not be met.
        waiting = _others(waiting, rival) & (theirs != 0)
        wins = _sorts_before(theirs, _distances(columns, leader, alive))
        return jnp.where(wins, rival, leader), first(waiting), waiting

    waiting = _others(tied, i) & (_distances(columns, i, alive) != 0)
    return lax.while_loop(lambda carry: carry[1] < n, meet, (i, first(waiting), waiting))[0]


def _sorts_before(a: Array, b: Array) -> Array:
    """Whether `sorted(a) < sorted(b)`: at the least value not equally frequent, `a` has more."""
    end = np.iinfo(a.dtype).max

    def look(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        level = least(jnp.minimum(*(jnp.where(side > carry[0], side, end) for side in (a, b))))
        return level, ((a == level).astype(np.int32) - (b == level)).sum(dtype=np.int32)

    start = a.dtype.type(-1), np.int32(0)
    return lax.while_loop(lambda carry: (carry[1] == 0) & (carry[0] < end), look, start)[1] > 0  # type: ignore[arg-type, return-value]
