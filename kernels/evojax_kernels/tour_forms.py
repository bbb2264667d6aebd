"""The steps of tour search that have one form for a CPU and one for accelerators.

XLA does not make a native function of a loop whose body has many independent operations, and the
search is then 15 times slower. So the CPU form seals each body, which then counts as one operation.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels.native import loop, marked, read, write

# The bits of infinity in float32.
HIT = np.int32(0x7F800000)


class Found(NamedTuple):
    """What a scan gives: the greatest `move`, and the sum of the `work`.

    A move is 0 if there is none, and at least `HIT` if it shortens the tour. It is one word because
    each value that a native loop carries is computed apart.
    """

    move: Any
    work: Any


class Form(NamedTuple):
    """How to scan a list, how to reverse a path, and how to wrap the body of a loop."""

    scan: Callable[..., Found]
    turn: Callable[..., tuple[Array, Array]]
    body: Callable[..., Any]


def wrap(place: Array, n: int) -> Array:
    """`place % n`, from `-n` to `2 n - 1`."""
    return jnp.where(place < 0, place + n, jnp.where(place >= n, place - n, place))


def _scan_in_turn(count: int, worth: Any, probe: Any, found: Found) -> Found:
    """Join `probe(i)` to `found` while `worth(i)` holds, up to the first hit."""

    def step(at: tuple[Array, Found]) -> tuple[Array, Found]:
        i, (move, work) = at
        new = probe(i)
        return i + 1, Found(jnp.maximum(move, new.move), work + new.work)

    return lax.while_loop(
        lambda at: (at[0] < count) & (at[1].move < HIT) & worth(at[0]),
        marked(step),
        (np.int32(0), found),
    )[1]


def _scan_at_once(count: int, worth: Any, probe: Any, found: Found) -> Found:
    steps = jnp.arange(count, dtype=np.int32)
    each, wanted = jax.vmap(probe)(steps), jax.vmap(worth)(steps) & (found.move < HIT)
    wanted &= steps <= jnp.where(wanted & (each.move >= HIT), steps, count).min()
    return Found(
        jnp.maximum(found.move, (each.move * wanted).max()),
        found.work + (each.work * wanted).sum(dtype=np.int32),
    )


def _turn_by_swaps(cities: Array, places: Array, first: Array, length: Array) -> Any:
    """Reverse `length` cities from place `first` on, wrapping round."""
    n = len(cities)

    def pair(cities: Array, i: Array, j: Array) -> Any:
        return i, j, read(cities, i), read(cities, j)

    def swap(_: Array, carry: Any) -> Any:
        cities, places, (i, j, a, b) = carry
        cities, places = write(write(cities, i, b), j, a), write(write(places, b, i), a, j)
        return cities, places, pair(cities, wrap(i + 1, n), wrap(j - 1, n))

    ends = pair(cities, first, wrap(first + length - 1, n))
    return loop(0, length >> 1, swap, (cities, places, ends))[:2]


def _turn_at_once(cities: Array, places: Array, first: Array, length: Array) -> Any:
    n = len(cities)

    def mirrored(place: Array) -> Array:
        offset = wrap(place - first, n)
        return jnp.where(offset < length, wrap(first + length - 1 - offset, n), place)

    return cities[mirrored(jnp.arange(n, dtype=np.int32))], mirrored(places)


SEQUENTIAL = Form(_scan_in_turn, _turn_by_swaps, marked)
WIDE = Form(_scan_at_once, _turn_at_once, lambda body: body)
