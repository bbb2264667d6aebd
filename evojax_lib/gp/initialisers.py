"""Ways to draw the shapes of random trees. The space then labels each node.

All trees are drawn in step, so arrays here have the trees along their last axis.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import integers, random
from evojax_kernels.native import read, write
from evojax_kernels.programs import draws
from evojax_kernels.programs.forms import across
from evojax_lib.core.checks import to_int
from evojax_lib.core.struct import Struct, static


class Request(NamedTuple):
    """What to draw.

    Attributes:
        odds: `(arities, n)`: for each tree, the summed weight of its symbols of each arity.
        counts: `(kinds, arities)`: for each kind of tree, the number of symbols of each arity.
        kinds: `(n,)`: the kind of each tree.
        max_nodes, max_depth: Limits that hold over whatever the initialiser would like.
    """

    odds: Array
    counts: np.ndarray
    kinds: Array
    max_nodes: int
    max_depth: int

    @property
    def arities(self) -> np.ndarray:
        return np.arange(len(self.odds), dtype=np.int32)[:, None]


class Shapes(NamedTuple):
    """The arity and depth of each node in prefix order, `(max_nodes, n)`; depth 0 is padding."""

    arities: Array
    depths: Array


class Slot(NamedTuple):
    """The next node of each tree: its depth and allowance, and the nodes placed and pending."""

    depth: Array
    allowance: Array
    placed: Array
    pending: Array


class Initialiser(Struct):
    """Draws trees with a depth or size from `low` to `high`. A subclass writes `shapes`."""

    low: int = static()
    high: int = static()

    def checked(self) -> Self:
        name = type(self).__name__
        low = to_int(f"{name}: low", self.low, 1)
        return self.replace(low=low, high=to_int(f"{name}: high", self.high, low))

    def most_nodes(self, arity: int) -> int:
        """A bound on the size, given the largest arity."""
        return self.high

    def shapes(self, key: Array, request: Request) -> Shapes:
        raise NotImplementedError

    def _draw(self, key: Array, request: Request, limit: int) -> Array:
        low, high = min(self.low, limit), min(self.high, limit)
        return low + integers.scale(draws.words(key, request.kinds.shape), high - low + 1)


class ByDepth(Initialiser):
    """Koza's methods. The depth counts nodes, and the root is a function wherever one fits."""

    low: int = static(2)
    high: int = static(6)

    def most_nodes(self, arity: int) -> int:
        return sum(arity**level for level in range(min(self.high, 64))) if arity > 1 else self.high

    def _grown(self, key: Array, request: Request, limit: Array, full: Any) -> Shapes:
        def odds(slot: Slot) -> Array:
            terminal = request.arities == 0
            wanted = jnp.where(terminal, ~(full | (slot.depth == 1)), slot.depth < limit)
            return request.odds * wanted

        return _in_prefix_order(key, request, odds)


class Grow(ByDepth):
    """Down to a depth drawn from `low` to `high`, nodes are functions or terminals alike."""

    def shapes(self, key: Array, request: Request) -> Shapes:
        depth_key, key = random.split(key)
        return self._grown(key, request, self._draw(depth_key, request, request.max_depth), False)


class Full(ByDepth):
    """Every leaf lies at a depth drawn from `low` to `high`, unless `max_nodes` runs out."""

    def shapes(self, key: Array, request: Request) -> Shapes:
        depth_key, key = random.split(key)
        return self._grown(key, request, self._draw(depth_key, request, request.max_depth), True)


class RampedHalfAndHalf(ByDepth):
    """Equal numbers of trees for each depth from `low` to `high`, half `Grow` and half `Full`."""

    def shapes(self, key: Array, request: Request) -> Shapes:
        turn_key, key = random.split(key)
        span = self.high - self.low + 1
        turn = jnp.arange(len(request.kinds), dtype=np.int32) + integers.below(
            turn_key, (), 2 * span
        )
        return self._grown(key, request, self.low + turn // 2 % span, turn % 2 == 0)


class RandomBranch(Initialiser):
    """Chellapilla's method: a function shares its allowance of nodes equally among its children.

    The allowance of the root is drawn from `low` to `high`, and the size may be well below it.
    """

    def shapes(self, key: Array, request: Request) -> Shapes:
        size_key, key = random.split(key)

        def odds(slot: Slot) -> Array:
            return request.odds * ((request.arities > 0) & (request.arities < slot.allowance))

        size = self._draw(size_key, request, request.max_nodes)
        return _in_prefix_order(key, request, odds, size)


class Uniform(Initialiser):
    """Bohm and Geyer-Schulz's method: all trees of a size are equally likely.

    The size is uniform among those from `low` to `high` that a tree can have; if there is none,
    it is the next larger, or else the next smaller. Trees are cut off at the space's `max_depth`.
    """

    def most_nodes(self, arity: int) -> int:
        return self.high + arity

    def shapes(self, key: Array, request: Request) -> Shapes:
        size_key, key = random.split(key)
        forests = np.stack([log_forests(counts, request.max_nodes) for counts in request.counts])
        sizes = [self._sizes(np.isfinite(table[:, 1])) for table in forests]
        choices = jnp.array(list(map(len, sizes)), np.int32)[request.kinds]
        menu = jnp.array([np.resize(own, request.max_nodes) for own in sizes], np.int32)
        size = menu[request.kinds, integers.below(size_key, choices.shape, choices)]
        with np.errstate(divide="ignore"):
            symbols = jnp.asarray(np.log(request.counts), np.float32)[request.kinds].T

        def odds(slot: Slot) -> Array:
            left = jnp.maximum(size - slot.placed - 1, 0)
            trees = jnp.maximum(slot.pending - 1 + request.arities, 0)
            ways = symbols + jnp.asarray(forests, np.float32)[request.kinds, left, trees]
            return jnp.where(ways > -np.inf, jnp.exp(ways - ways.max(0)), 0)

        return _in_prefix_order(key, request, odds)

    def _sizes(self, possible: np.ndarray) -> np.ndarray:
        sizes = np.flatnonzero(possible)
        larger = sizes[sizes >= self.low]
        return larger[larger <= max(self.high, int(larger[0]))] if len(larger) else sizes[-1:]


class PTC2(Initialiser):
    """Luke's method: turn random leaves into functions until a size from `low` to `high` is met.

    The size may pass the one drawn by less than the largest arity.
    """

    def most_nodes(self, arity: int) -> int:
        return self.high + max(arity - 1, 0)

    def shapes(self, key: Array, request: Request) -> Shapes:
        size_key, key = random.split(key)
        size = self._draw(size_key, request, request.max_nodes)
        places = np.arange(request.max_nodes, dtype=np.int32)[:, None]
        words = draws.words(key, (len(places), 2, len(size)))

        def expand(carry: Any) -> Any:
            step, (arities, depths), nodes, _ = carry
            leaves = (arities == 0) & (depths > 0) & (depths < request.max_depth)
            place = pick_place(words[step, 0], leaves.T)
            fits = (request.arities > 0) & (nodes + request.arities <= request.max_nodes)
            odds = request.odds * (fits & (nodes < size) & leaves.any(0))
            arity = _choose(integers.fraction(words[step, 1]), odds)
            source = jnp.where(places > place, jnp.maximum(places - arity, place), places)
            arities, depths = (jnp.take_along_axis(a, source, 0) for a in (arities, depths))
            shapes = Shapes(
                jnp.where(places == place, arities + arity, arities),
                depths + ((places > place) & (places <= place + arity)),
            )
            return step + 1, shapes, nodes + arity, arity.any()

        zeros = jnp.zeros((len(places), len(size)), np.int32)
        start = np.int32(0), Shapes(zeros, zeros + (places == 0)), jnp.ones_like(size), np.True_
        return lax.while_loop(lambda carry: carry[-1], expand, start)[1]


def log_forests(counts: np.ndarray, most: int) -> np.ndarray:
    """`[m, k]`: the log of the number of lists of `k` trees with `m <= most` nodes in all.

    `counts[a]` symbols have arity `a`. Removing the first root leaves `k - 1 + a` trees.
    """
    table = np.full((most + 1, most + 2 * len(counts)), -np.inf)
    table[0, 0] = 0
    for m in range(1, most + 1):
        ways = [np.log(counts[a]) + table[m - 1, a : a + most] for a in np.flatnonzero(counts)]
        table[m, 1 : most + 1] = np.logaddexp.reduce(ways)
    return table


def pick_place(seeds: Array, rank: Array) -> Array:
    """For each row, a uniform place among those of the highest `rank`, which is from 0 to 3.

    `seeds` has a random word for each row, which MurmurHash3's finaliser spreads over its places.
    """
    places = np.arange(rank.shape[1], dtype=np.uint32)
    words = seeds[:, None] + places * np.uint32(0x9E3779B9)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        words = (words ^ words >> shift) * np.uint32(factor)
    bits = int(places[-1]).bit_length()
    tickets = rank.astype(np.uint32) << 30 | (words >> (bits + 2)) << bits | places
    return (across(jnp.max, tickets) & (2**bits - 1)).astype(np.int32)


def _choose(share: Array, odds: Array) -> Array:
    """For each column, a row in proportion to `odds`, by a `share` in (0, 1); 0 if all are 0."""
    edges = list(itertools.accumulate(odds))
    pointer = share * edges[-1]
    return sum((edge < pointer).astype(np.int32) for edge in edges)  # type: ignore[return-value]


def _in_prefix_order(
    key: Array, request: Request, odds: Callable[[Slot], Array], allowance: Any = 0
) -> Shapes:
    """Fill slots from a stack, with an arity drawn by `odds`, or else with a terminal."""
    length, n = request.max_nodes, len(request.kinds)
    heights = np.arange(length, dtype=np.int32)[:, None]
    shares = integers.fraction(draws.words(key, (length, n)))

    def fill(carry: Any) -> Any:
        placed, pending, stack, shapes = carry
        top = jnp.take_along_axis(stack, jnp.maximum(pending - 1, 0)[None], 0)[0]
        slot = Slot(top >> 16, top & 0xFFFF, placed, pending)
        fits = (placed + pending + request.arities <= length) & (slot.depth < request.max_depth)
        arity = _choose(read(shares, placed), odds(slot) * (fits & (pending > 0)))
        child = (slot.depth + 1) << 16 | jnp.maximum(slot.allowance - 1, 0) // jnp.maximum(arity, 1)
        shapes = Shapes(
            write(shapes.arities, placed, arity),
            write(shapes.depths, placed, slot.depth * (pending > 0)),
        )
        stack = jnp.where(heights >= pending - 1, child, stack)
        return placed + 1, jnp.maximum(pending - 1 + arity, 0), stack, shapes

    zeros = jnp.zeros((length, n), np.int32)
    start = np.int32(0), jnp.ones(n, np.int32), zeros + (1 << 16 | allowance), Shapes(zeros, zeros)
    return lax.while_loop(lambda carry: carry[1].any(), fill, start)[-1]
