"""Differential mutation and crossover."""

import re
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import integers, native, random


class Strategy(NamedTuple):
    """The three parts of a name such as "rand/1/bin"."""

    base: str = "rand"
    differences: int = 1
    crossover: str = "bin"

    @classmethod
    def parse(cls, name: Any) -> Self:
        pattern = r"(?:de/)?(rand|best|current-to-p?best)/([12])/(bin|exp)"
        match = re.fullmatch(pattern, name.lower()) if isinstance(name, str) else None
        if match is None:
            raise ValueError(
                f"DE: strategy must be like 'rand/1/bin', not {name!r}. Its parts are rand, best, "
                "current-to-best or current-to-pbest; 1 or 2 differences; and bin or exp."
            )
        return cls(match[1], int(match[2]), match[3])

    @property
    def donors(self) -> int:
        """How many random members one mutant needs."""
        return 2 * self.differences + (self.base == "rand")


def others(key: Array, rows: int, sizes: list[Any]) -> list[Array]:
    """For each row, an index below each of the ascending `sizes`; all differ, also from the row."""
    words = random.bits(key, (len(sizes), rows))
    taken, drawn = [jnp.arange(rows, dtype=np.int32)], []
    for own, size in zip(words, sizes, strict=True):
        # Count among the free indices: step over those taken, which are kept in ascending order.
        index = integers.scale(own, size - len(taken))
        for used in taken:
            index += index >= used
        drawn.append(index)
        for place, used in enumerate(taken):
            taken[place], index = jnp.minimum(used, index), jnp.maximum(used, index)
        taken.append(index)
    return list(lax.optimization_barrier(drawn))


def mutants(
    key: Array, strategy: Strategy, xs: Array, f: Any, guides: Array | None = None
) -> Array:
    """A mutant for each row of `xs`. `guides` is the best member, or a good one for each row."""
    donors = [native.gather(xs, i) for i in others(key, len(xs), [len(xs)] * strategy.donors)]
    step = sum(donors.pop() - donors.pop() for _ in range(strategy.differences))
    if guides is None:
        return donors[0] + f * step
    return guides + f * step if strategy.base == "best" else toward(xs, guides, step, f)


def toward(xs: Array, guides: Array, step: Any, f: Any) -> Array:
    """The mutants of the current-to-best strategies."""
    return xs + f * (guides - xs + step)


def crossed(key: Array, strategy: Strategy, shape: tuple[int, ...], cr: Any) -> Array:
    """Where a trial takes after its mutant: in one variable at least.

    `cr` is one number, or a column of one for each row.
    """
    rows, size = shape
    coin_key, place_key = integers.fork(key)
    place = integers.below(place_key, (1, rows), size).T
    offset = jnp.arange(size, dtype=np.int32) - place
    if strategy.crossover == "bin":
        return integers.coins(coin_key, shape, cr) | (offset == 0)
    # One run of variables, wrapping around, that goes on with probability `cr` after each.
    u = integers.fraction(random.bits(coin_key, (rows, 1)))
    length = lax.optimization_barrier(jnp.log(u) / -abs(jnp.log(cr)))
    return jnp.where(offset < 0, offset + size, offset) <= length
