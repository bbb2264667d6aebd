"""Volumes dominated by points of three or more objectives.

Everything rests on one *sweep*. Points enter in the order of their third coordinate, and each
lowers a staircase in the plane of the first two. Every strip of area that a point covers first is
weighted by a depth and added up. No volume is subtracted from another, so small ones stay exact.
Further coordinates are cut into slices, at only those points that change the volume sought.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import order
from evojax_kernels.native import forms, gather, least, loop, places, read, stored_places, write
from evojax_kernels.pairs import by_rows
from evojax_kernels.sorting import argsort, inverse


class Layout(NamedTuple):
    """Points sorted by their third coordinate, and a last one that closes every sweep.

    Attributes:
        columns: The coordinates `(M, n + 1)`, none beyond `top`.
        steps: Each point's step of the staircase: its place along the first coordinate.
        widths: The width of each step.
        orders: For each coordinate from the fourth on, the points in its order.
        keys: The second coordinate as integers, whose minimum vectorises.
    """

    columns: Array
    top: Array
    steps: Array
    widths: Array
    orders: Array
    keys: Array


class Window(NamedTuple):
    """The part of the plane that a sweep measures: a range of steps, between two heights."""

    start: Any
    stop: Any
    floor: Array
    ceiling: Array


# The weight of an area, from the third coordinate of the point that covers it first.
type Depth = Callable[[Array], Array]
type Sweep = Callable[[Layout, Array, Window, Depth], Array]


def lay_out(points: Array, top: Array) -> tuple[Layout, Array]:
    """The layout of finite points `(n, M)`, and the row that each of its first `n` came from."""
    columns = jnp.minimum(points, top).T
    rows = argsort(order.to_keys(columns[2]))
    columns = columns[:, rows]
    orders = argsort(order.to_keys(jnp.concatenate([columns[:1], columns[3:]])))
    widths = jnp.diff(columns[0, orders[0]], append=top[0])
    closing = jnp.where(places(len(top)) < 2, -jnp.inf, top)
    columns = jnp.concatenate([columns, closing[:, None]], 1)
    layout = Layout(
        columns,
        top,
        jnp.pad(inverse(orders[0]), (0, 1)),
        widths,
        jnp.pad(orders[1:], ((0, 0), (0, 1)), constant_values=len(rows)),
        order.to_keys(columns[1]),
    )
    return layout, rows


def sweep_in_turn(layout: Layout, alive: Array, window: Window, depth: Depth) -> Array:
    """The CPU form: the weighted area that `alive` covers within the window."""
    n, (start, stop, floor, ceiling) = len(layout.widths), window
    levels = jnp.where(alive, jnp.maximum(layout.columns[1], floor), jnp.inf)

    def enter(carry: tuple[Array, ...]) -> tuple[Array, ...]:
        i, heights, total, lost = carry

        def first_step(i: Array) -> Array:
            return jnp.maximum(read(layout.steps, i), start)

        def is_hidden(i: Array) -> Array:
            return (i < n) & (read(heights, first_step(i)) <= read(levels, i))

        i = lax.while_loop(is_hidden, lambda i: i + 1, i)
        level, step = read(levels, i), first_step(i)

        def lower(run: tuple[Array, ...]) -> tuple[Array, ...]:
            step, height, heights, area = run
            area += read(layout.widths, step) * (height - level)
            heights = write(heights, step, level)
            return step + 1, read(heights, step + 1), heights, area

        run = step, read(heights, step), heights, jnp.zeros_like(total)
        heights, area = lax.while_loop(lambda run: run[1] > level, lower, run)[2:]  # type: ignore[arg-type]
        # Kahan's sum: float32 would otherwise drop the small parts of a large set.
        part = area * depth(read(layout.columns[2], i)) - lost
        return i + 1, heights, total + part, (total + part - total) - part

    def going(carry: tuple[Array, ...]) -> Array:
        return (carry[0] <= n) & (read(carry[1], start) > floor)

    rows = stored_places(n + 1)
    # The height past the last step ends every run.
    heights = jnp.where(rows < stop, ceiling, -jnp.inf)
    zero = jnp.zeros_like(floor)
    # One vectorised pass skips the many points before the first that reaches into the window.
    first = least(jnp.where((levels < ceiling) & (layout.steps < stop), rows, n))
    carry: tuple[Array, ...] = first, heights, zero, zero
    return lax.while_loop(going, enter, carry)[2]


def sweep_at_once(layout: Layout, alive: Array, window: Window, depth: Depth) -> Array:
    """The wide form: for every step at once, its height after each point."""
    levels, top = jnp.clip(layout.columns[1], window.floor, window.ceiling), window.ceiling

    def strips(step: Array) -> Array:
        inside = (step >= window.start) & (step < window.stop)
        heights = lax.cummin(jnp.where(alive & (layout.steps <= step) & inside, levels, top))
        return (-jnp.diff(heights, prepend=top) * depth(layout.columns[2])).sum()

    steps = places(len(layout.widths))
    return (by_rows(strips, steps, len(alive)) * layout.widths).sum()


def uncovered(sweep: Sweep, layout: Layout, i: Array, alive: Array, axes: int) -> Array:
    """The volume that point `i` dominates and no other of `alive` does, in the first `axes`."""
    n = len(layout.widths)
    rows, corner = stored_places(n + 1), read(layout.columns, i, 1)
    alive = (alive & (rows != i)) | (rows == n)
    if axes == 3:
        # Points that are no higher in two coordinates bound the region in the other.
        step, under = read(layout.steps, i), alive & (layout.columns[2] <= corner[2]) & (rows < n)
        stop = least(jnp.where(under & (layout.columns[1] <= corner[1]), layout.steps, n))
        ceiling = least(
            jnp.where(under & (layout.steps < step), layout.keys, order.to_keys(layout.top[1]))
        )
        window = Window(step, stop, corner[1], jnp.maximum(order.from_keys(ceiling), corner[1]))
        return sweep(layout, alive, window, lambda z: jnp.maximum(z - corner[2], 0))
    axis, turns = axes - 1, layout.orders[axes - 4]

    def next_slice(carry: tuple[Array, ...]) -> tuple[Array, ...]:
        turn, level, total, waiting, entered = carry
        turn = lax.while_loop(lambda t: ~read(waiting, read(turns, t)), lambda t: t + 1, turn)
        row = read(turns, turn)
        point = jnp.maximum(read(layout.columns, row, 1), corner)
        total += lax.cond(
            point[axis] > level,
            lambda: (point[axis] - level) * uncovered(sweep, layout, i, entered, axis),
            lambda: jnp.zeros_like(total),
        )
        matters = rows == n
        for k in range(axis):
            matters |= jnp.maximum(layout.columns[k], corner[k]) < point[k]
        return turn + 1, point[axis], total, waiting & matters, entered | (rows == row)

    start = np.int32(0), corner[axis], jnp.zeros_like(corner[0]), alive, rows == n
    return lax.while_loop(lambda carry: carry[0] <= n, next_slice, start)[2]  # type: ignore[arg-type]


@jax.jit
def volume(points: Array, top: Array) -> Array:
    """The volume below `top` that finite points `(n, M)` dominate."""
    return _with_sweep(total_volume, lay_out(points, top)[0])


@jax.jit
def contributions(points: Array, top: Array) -> Array:
    """For each finite point, the volume below `top` that it alone dominates."""
    layout, rows = lay_out(points, top)
    return gather(_with_sweep(every_contribution, layout), inverse(rows))


def total_volume(sweep: Sweep, layout: Layout) -> Array:
    """Beyond three objectives: what each point adds to a slice, times the depth that remains."""
    (axes, size), depths = layout.columns.shape, layout.top[-1] - layout.columns[-1]
    rows = places(size)
    if axes == 3:
        window = Window(np.int32(0), size - 1, layout.columns[1, :-1].min(), layout.top[1])
        return sweep(layout, rows < size - 1, window, lambda z: layout.top[2] - z)

    def add(turn: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        row = read(layout.orders[-1], turn)
        part = read(depths, row) * uncovered(sweep, layout, row, carry[1], axes - 1)
        return write(carry[0], turn, part), carry[1] | (rows == row)

    return loop(0, (depths > 0).sum(), add, (jnp.zeros_like(depths), rows < 0))[0].sum()


def every_contribution(sweep: Sweep, layout: Layout) -> Array:
    """`uncovered` for each point of the layout."""
    axes, size = layout.columns.shape
    alive = (layout.columns < layout.top[:, None]).all(0)
    return lax.map(lambda i: uncovered(sweep, layout, i, alive, axes), places(size - 1))


def _with_sweep(fn: Callable[[Sweep, Layout], Array], layout: Layout) -> Array:
    cpu, wide = (functools.partial(fn, sweep) for sweep in (sweep_in_turn, sweep_at_once))
    return forms(layout, cpu=cpu, wide=wide)
