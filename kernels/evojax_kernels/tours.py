"""Local search on a closed tour: 2-opt and Or-opt moves on neighbour lists, with kicks.

A move removes the edge (t1, t2), adds (t2, t3), removes (t3, t4), and either closes the tour or
adds (t4, t5), removes (t5, t6) and closes it. t3 and t5 come from neighbour lists, and only while
the edges removed outweigh those added. That covers 2-opt, two 2-opt moves in a row, and moving a
segment of any length elsewhere, either way round (Or-opt). With asymmetric costs only the move that
reverses nothing is made.

If no move from t1 shortens the tour, a chain makes the one that gains most before it closes, and
looks on from the closing edge (t1, t6). A chain is kept only if it reaches a shorter tour. This is
the variable depth of Lin and Kernighan, "An effective heuristic algorithm for the
traveling-salesman problem" (1973).

The two forms make the same moves. They differ in how they scan a list and reverse a path.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import integers
from evojax_kernels.native import either, forms, loop, read, write
from evojax_kernels.sorting import inverse
from evojax_kernels.tour_forms import HIT, SEQUENTIAL, WIDE, Form, Found, wrap

Cost = Callable[[Any, Array, Array], Array]
"""`cost(data, a, b)` of going from city `a` to city `b`."""

# Above its kind, a move holds the places of t5 and t3 in their lists, the side, and its promise.
_FIFTH, _THIRD, _SIDE, _PROMISE = 3, 7, 12, 13
_TWO_OPT, _TWICE, _SWAP_SEGMENTS, _TURN_SEGMENTS, _BRIDGE = map(np.int32, range(1, 6))
# For each kind, its reversals `abc` (see `_span`) as hexadecimal digits that count t1.. from 1.
# The cities of a double bridge are the starts of its four cuts in tour order, then their ends.
_REVERSALS = {
    _TWO_OPT: (0x124,),
    _TWICE: (0x124, 0x146),
    _SWAP_SEGMENTS: (0x123, 0x136, 0x352),
    _TURN_SEGMENTS: (0x126, 0x253),
    _BRIDGE: (0x154, 0x147, 0x436, 0x325),
}
# The steps along neighbour lists from one cut of a kick to the next.
_WALK = 3
# With chains, the share of kicks whose cuts lie anywhere.
_FAR = 0.25
_ZERO: Any = np.int32(0)


class Graph(NamedTuple):
    """What the search knows about the cities.

    Attributes:
        data: The first argument of the cost function.
        near: `(1, n, k)` neighbours of each city, cheapest first, with `k` at most 15. With
            asymmetric costs it is `(2, n, k)`: the cities to come from, then those to go to.
        near_costs: The cost of each of those edges.
    """

    data: Any
    near: Any
    near_costs: Any


class _Tour(NamedTuple):
    """The cities by place, the place of each city, and whether travel runs up (1) or down (-1)."""

    cities: Array
    places: Array
    way: Array

    def beside(self, city: Any, step: Any) -> Array:
        return read(self.cities, wrap(read(self.places, city) + step, len(self.cities)))

    def rank(self, city: Array, origin: Array, step: Array) -> Array:
        """How many steps lead from `origin` to `city`."""
        offset = read(self.places, city) - read(self.places, origin)
        return wrap(step * offset, len(self.cities))


class _Queue(NamedTuple):
    """The cities still to look at, as a ring with a spare slot, and which those are."""

    ring: Array
    holds: Array
    head: Array
    size: Array


class _Search(NamedTuple):
    """A descent: without chains, how much shorter its tour is than the best; and all the work."""

    tour: _Tour
    queue: _Queue
    gain: Array
    work: Array


class _Past(NamedTuple):
    """The tour before a chain of `links` moves, their gain, and the total size of its terms.

    The gain leaves out the closing edge, whose cost may be so large as to round the rest away.
    """

    tour: _Tour
    links: Array
    gain: Array
    size: Array


class _Chain(NamedTuple):
    """The tour after `links` moves among the cities `ends`, and the last `move` found.

    The closing edge lies on this `side` of t1. `gain` and `size` are as in `_Past`.
    """

    tour: _Tour
    ends: Array
    links: Any
    side: Any
    gain: Array
    size: Array
    move: Any
    work: Array


def improve(
    cost: Cost, graph: Graph, tour: Array, key: Array, kicks: int, depth: int = 1
) -> tuple[Array, Array]:
    """A tour that is no longer, and the work done: the costs read and the cities moved.

    It descends by chains of up to `depth` moves, then `kicks` times makes a random double bridge
    and descends again, keeping the outcome unless it is longer. `tour` has at least three cities.
    The result starts at city 0.
    """
    _, n, width = graph.near.shape
    walk_key, jump_key, coin_key = integers.fork(key, 3)
    walks = integers.below(
        walk_key, (kicks + 1, 1 + 3 * _WALK), np.array([n] + [width] * 3 * _WALK)
    )
    if depth > 1:
        jumps = integers.coins(coin_key, (kicks + 1, 1), _FAR) & (np.arange(walks.shape[1]) > 0)
        walks = jnp.where(jumps, width + integers.below(jump_key, walks.shape, n), walks)
    cities = tour.astype(np.int32)
    cpu, wide = (functools.partial(search, form, cost, depth) for form in (SEQUENTIAL, WIDE))
    both = forms(graph, cities, inverse(cities), walks, cpu=cpu, wide=wide)
    return both[:-1], both[-1]


def search(
    form: Form, cost: Cost, depth: int, graph: Graph, cities: Array, places: Array, walks: Array
) -> Array:
    """`improve` in one form, with a row of `walks` for each descent. The work comes last."""
    n = len(cities)

    def attempt(i: Array, carry: Any) -> tuple[_Tour, Array, _Queue, Array]:
        best, record, queue, work = carry
        ends, gain, usable = _bridge(cost, graph, best, read(walks, i))
        usable &= i > 0
        tour, moved = _moved(form, best, _BRIDGE * usable, ends)
        tour, queue, gain, work = lax.while_loop(
            lambda state: state.queue.size > 0,
            form.body(functools.partial(_step, form, cost, depth, graph)),
            _Search(tour, _queued(queue, ends, len(ends) * usable), gain * usable, work + moved),
        )
        if depth > 1:
            # Rounding spoils a gain if a huge cost came and went. Beside chains, a sum is cheap.
            length = loop(0, n, functools.partial(extended, tour), jnp.zeros_like(record))
            gain, record, work = record - length, jnp.minimum(record, length), work + n
        return either(gain >= 0, tour, best), record, queue, work + 8

    def extended(tour: _Tour, city: Array, length: Array) -> Array:
        return length + cost(graph.data, city, tour.beside(city, tour.way))

    start = _Tour(cities, places, jnp.ones((), np.int32))
    everyone = _Queue(
        jnp.append(cities, _ZERO), jnp.ones(n, np.int32), start.way - 1, start.way * n
    )
    unknown = jnp.full_like(cost(graph.data, _ZERO, _ZERO), np.inf)
    tour, *_, work = loop(0, len(walks), form.body(attempt), (start, unknown, everyone, _ZERO))
    way = tour.way
    if len(graph.near) == 1:
        way = jnp.where(tour.beside(_ZERO, way) < tour.beside(_ZERO, -way), way, -way)
    steps = way * jnp.arange(n, dtype=np.int32)
    return jnp.append(jax.vmap(functools.partial(tour.beside, _ZERO))(steps), work)


def _step(form: Form, cost: Cost, depth: int, graph: Graph, state: _Search) -> _Search:
    """Follow the chain from the first city of the queue."""
    ring, holds, head, size = state.queue
    t1 = read(ring, head)
    queue = _Queue(ring, write(holds, t1, 0), wrap(head + 1, len(ring)), size - 1)

    def link(chain: _Chain) -> _Chain:
        past = _Past(state.tour, chain.links, chain.gain, chain.size) if depth > 1 else None
        moves = functools.partial(_Moves, cost, graph, chain.tour, past, t1)
        move, work = form.scan(
            2,
            lambda i: (i == 0) | (chain.links == 0),
            lambda i: moves(chain.side + i).best(form),
            Found(_ZERO, chain.work),
        )

        def make(_: Array, chain: _Chain) -> _Chain:
            at = functools.partial(_Moves, cost, graph, chain.tour, past, t1)
            ends, gain, size = form.body(lambda move: at(move >> _SIDE & 1).decoded(move))(move)
            tour, moved = _moved(form, chain.tour, move & 7, ends)
            return chain._replace(
                tour=tour,
                ends=write(chain.ends, chain.links, ends),
                links=chain.links + 1,
                side=(tour.beside(t1, tour.way) != ends[-1]).astype(np.int32),
                gain=gain,
                size=size,
                work=chain.work + moved,
            )

        move *= (move >= HIT) | (chain.links < depth - 1)
        return loop(0, move > 0, form.body(make), chain._replace(move=move, work=work))

    zero, ends = jnp.zeros_like(state.gain), jnp.zeros((depth, 6), np.int32)
    chain = _Chain(state.tour, ends, _ZERO, _ZERO, zero, zero, np.int32(1), state.work)
    if depth > 1:
        chain = lax.while_loop(lambda at: (at.move > 0) & (at.move < HIT), form.body(link), chain)
        chain = chain._replace(tour=either(chain.move >= HIT, chain.tour, state.tour))
    else:
        chain = link(chain)
    hit = chain.move >= HIT
    queue = _queued(queue, chain.ends.ravel(), 6 * chain.links * hit)
    gain = state.gain
    if depth == 1:
        t1, t6 = chain.ends[0, 0], chain.ends[0, 5]
        closing = _Moves(cost, graph, chain.tour, None, t1, chain.move >> _SIDE & 1).edge(t1, t6)
        gain += (chain.gain - closing) * hit
    return _Search(chain.tour, queue, gain, chain.work)


@dataclasses.dataclass
class _Moves:
    """The moves that remove the edge after `t1` (side 0) or before it (side 1).

    With a `past` they continue a chain, and need not shorten the tour.
    """

    cost: Cost
    graph: Graph
    tour: _Tour
    past: _Past | None
    t1: Array
    side: Array

    def __post_init__(self) -> None:
        self.symmetric = len(self.graph.near) == 1
        self.step = self.tour.way * (1 - 2 * self.side)
        self.t2 = self.tour.beside(self.t1, self.step)

    def edge(self, odd: Array, even: Array) -> Array:
        if not self.symmetric:
            odd, even = jnp.where(self.side, even, odd), jnp.where(self.side, odd, even)
        return self.cost(self.graph.data, odd, even)

    def neighbour(self, even: Array, place: Array) -> tuple[Array, Array]:
        """One of a city's neighbours, and the cost of their edge."""
        _, n, width = self.graph.near.shape
        index = (even if self.symmetric else even + self.side * n) * width + place
        return read(self.graph.near.ravel(), index), read(self.graph.near_costs.ravel(), index)

    def third(self, i: Array) -> tuple[Array, Array, Array, Array]:
        """t3, its cost from t2, t4, and whether t4 comes after t3, as asymmetric costs demand."""
        place, after = (i >> 1, i & 1 == 1) if self.symmetric else (i, jnp.ones((), bool))
        t3, added = self.neighbour(self.t2, place)
        return t3, added, self.tour.beside(t3, jnp.where(after, self.step, -self.step)), after

    def removable(self, a: Array, b: Array) -> Any:
        """A chain does not remove an edge that it added."""
        if self.past is None:
            return True
        apart = abs(read(self.past.tour.places, a) - read(self.past.tour.places, b))
        return (apart == 1) | (apart == len(self.tour.cities) - 1)

    def opening(self) -> tuple[Array, Array]:
        """The gain once (t1, t2) is removed, and the total size of its terms."""
        ahead = self.edge(self.t1, self.t2)
        size = abs(ahead)
        if self.past is not None:
            ahead = jnp.where(self.past.links > 0, self.past.gain, ahead)
            size = jnp.where(self.past.links > 0, self.past.size, size)
        return ahead, size

    def best(self, form: Form) -> Found:
        """The first move that shortens the tour, or else the most promising."""
        ahead, size = self.opening()
        return form.scan(
            self.graph.near.shape[2] * (1 + self.symmetric),
            lambda i: self.third(i)[1] < ahead,
            functools.partial(self._with_t4, form, ahead, size),
            Found(_ZERO, np.int32(1)),
        )

    def _with_t4(self, form: Form, ahead: Array, size: Array, i: Array) -> Found:
        tour, t1, t2, step, n = self.tour, self.t1, self.t2, self.step, len(self.tour.cities)
        t3, in1, t4, after = self.third(i)
        r3, out2 = tour.rank(t3, t2, step), self.edge(t3, t4)
        ahead, size = ahead - in1 + out2, size + abs(in1) + abs(out2)
        possible = (r3 < n - 1) & (after | (r3 > 1)) & self.removable(t3, t4)
        code = (self.side << _SIDE) + (i << _THIRD)

        def with_t5(k: Array) -> Found:
            t5, in2 = self.neighbour(t4, k)
            r5 = tour.rank(t5, t2, step)

            def move(way: Array, valid: Array, kind: Any) -> Array:
                t6 = tour.beside(t5, way)
                out3, in3 = self.edge(t5, t6), self.edge(t1, t6)
                gain, promise = ahead - in2 + out3, _ZERO
                if self.past is not None:
                    rest = (gain - self.neighbour(t6, _ZERO)[1]).astype(np.float32)
                    promise = lax.bitcast_convert_type(rest, np.int32) >> _PROMISE << _PROMISE
                hit = _clear(gain - in3, size + abs(in2) + abs(out3) + abs(in3))
                promise = jnp.where(hit, HIT, promise)
                valid &= (promise > 0) & self.removable(t5, t6)
                return valid * (promise + code + (k << _FIFTH) + kind)

            kind = jnp.where(after, _SWAP_SEGMENTS, _TWICE)
            onward = move(step, r5 < jnp.where(after, r3, r3 - 2), kind)
            if not self.symmetric:
                return Found(onward, np.int32(3))
            valid = jnp.where(after, (r5 > 0) & (r5 <= r3), (r5 > r3) & (r5 < n - 1))
            back = move(-step, valid, jnp.where(after, _TURN_SEGMENTS, _TWICE))
            return Found(jnp.maximum(onward, back), np.int32(5))

        found = Found(_ZERO, np.int32(2))
        if self.symmetric:
            in2 = self.edge(t1, t4)
            hit = possible & ~after & _clear(ahead - in2, size + abs(in2))
            found = Found(hit * (HIT + code + _TWO_OPT), np.int32(3))
        return form.scan(
            self.graph.near.shape[2],
            lambda k: possible & (self.neighbour(t4, k)[1] < ahead),
            with_t5,
            found,
        )

    def decoded(self, move: Array) -> tuple[Array, Array, Array]:
        """The cities t1..t6 of a move, then its gain and size as in `_Past`."""
        kind, t1, t2, step = move & 7, self.t1, self.t2, self.step
        t3, _, t4, _ = self.third(move >> _THIRD & 31)
        t5 = self.neighbour(t4, move >> _FIFTH & 15)[0]
        onward = (kind != _TURN_SEGMENTS) & (
            self.tour.rank(t5, t2, step) < self.tour.rank(t3, t2, step)
        )
        t6 = self.tour.beside(t5, jnp.where(onward, step, -step))
        t5, t6 = (jnp.where(kind == _TWO_OPT, t4, t) for t in (t5, t6))
        terms = self.edge(t3, t4), -self.edge(t3, t2), self.edge(t5, t6), -self.edge(t5, t4)
        gain, size = self.opening()
        return jnp.stack([t1, t2, t3, t4, t5, t6]), gain + sum(terms), size + sum(map(abs, terms))


def _clear(gain: Array, size: Array) -> Array:
    """Whether a sum of terms of this total size is surely positive. Less might loop for ever."""
    return gain > 4 * np.finfo(gain.dtype).eps * size


def _bridge(cost: Cost, graph: Graph, tour: _Tour, steps: Array) -> tuple[Array, Array, Array]:
    """A double bridge among nearby cities: its ends, its gain, and whether its four cuts differ.

    `steps` holds a city, and then the places in neighbour lists that a walk from it takes. A
    place past the end of a list is a jump to the city that far past it.
    """
    width = graph.near.shape[2]
    walk = [steps[0]]
    for step in steps[1:]:
        near = read(graph.near.ravel(), walk[-1] * width + step)
        walk.append(jnp.where(step < width, near, step - width))
    a, b, c = (tour.rank(city, walk[0], tour.way) for city in walk[_WALK::_WALK])
    low, high = jnp.minimum(jnp.minimum(a, b), c), jnp.maximum(jnp.maximum(a, b), c)
    middle = a + b + c - low - high
    ranks = jnp.stack([_ZERO, low, middle, high])
    ends = jax.vmap(functools.partial(tour.beside, walk[0]))(
        tour.way * jnp.append(ranks, ranks + 1)
    )
    costs = jax.vmap(functools.partial(cost, graph.data))
    gain = (costs(ends[:4], ends[4:]) - costs(ends[:4], jnp.roll(ends[4:], 2))).sum()
    return ends, gain, (low > 0) & (middle > low) & (high > middle)


def _moved(form: Form, tour: _Tour, kind: Array, ends: Array) -> tuple[_Tour, Array]:
    """The tour after a move among the cities `ends`, and the work. Kind 0 is no move."""
    reversals = jnp.stack(
        [
            sum(
                (
                    row[i] * (kind == k).astype(np.int32)
                    for k, row in _REVERSALS.items()
                    if i < len(row)
                ),
                kind * 0,
            )
            for i in range(len(_REVERSALS[_BRIDGE]) + 1)
        ]
    )

    def planned(tour: _Tour, i: Any) -> tuple[Array, ...]:
        digits = read(reversals, i)
        a, b, c = (read(ends, (digits >> shift & 15) - 1) for shift in (8, 4, 0))
        return digits > 0, *_span(tour, a, b, c)

    # Each trip of a loop reads for the next one, because a read beside a write copies the array.
    def reverse(carry: Any) -> Any:
        tour, work, i, (_, first, length, way) = carry
        tour = _Tour(*form.turn(tour.cities, tour.places, first, length), way)
        return tour, work + length, i + 1, planned(tour, i + 1)

    start = tour, _ZERO, _ZERO, planned(tour, 0)
    return lax.while_loop(lambda carry: carry[3][0], form.body(reverse), start)[:2]


def _queued(queue: _Queue, cities: Array, count: Array) -> _Queue:
    """`queue` with the first `count` of `cities` in it."""

    def push(i: Array, carry: tuple[_Queue, Array]) -> tuple[_Queue, Array]:
        (ring, holds, head, size), held = carry
        city = read(cities, i)
        ring, holds = write(ring, wrap(head + size, len(ring)), city), write(holds, city, 1)
        return _Queue(ring, holds, head, size + 1 - held), read(holds, read(cities, i + 1))

    return loop(0, count, push, (queue, read(queue.holds, cities[0])))[0]


def _span(tour: _Tour, a: Array, b: Array, c: Array) -> tuple[Array, Array, Array]:
    """The first place and the length of the path from `b` to `c` that leads away from `a`.

    If the rest of the tour is shorter it is reversed instead, so the new way of travel comes too.
    """
    n = len(tour.cities)
    upward = tour.beside(a, 1) == b
    first, last = (read(tour.places, jnp.where(upward, *pair)) for pair in ((b, c), (c, b)))
    length = wrap(last - first, n) + 1
    rest = 2 * length > n
    first, length = jnp.where(rest, wrap(last + 1, n), first), jnp.where(rest, n - length, length)
    return first, length, jnp.where(rest, -tour.way, tour.way)
