"""PAES with an adaptive representation."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import integers, random
from evojax_lib.algorithms.moo.classic.archiving import Archived
from evojax_lib.algorithms.moo.classic.paes import BoxClimbing, Verdict
from evojax_lib.core.algorithm import register
from evojax_lib.core.state import Task
from evojax_lib.core.struct import setting, whole

# Digits are computed in int32.
_MOST_CODES = 2**30


class Alphabet(NamedTuple):
    """For each chain, its base, and how many mutants in a row have not dominated their parent."""

    base: Array
    failures: Array


def redrawn(codes: Array, base: Array, unit: Array, words: Array) -> Array:
    """Integers whose digit of place value `unit` has become another one, by random `words`."""
    digit = codes // unit % base
    return codes + ((digit + 1 + integers.scale(words, base - 1)) % base - digit) * unit


@register
class APAES(BoxClimbing):
    """Adaptive PAES (Grosan, Oltean and Dumitrescu): `PAES` on digits whose base can change.

    A mutation redraws digits. When too many in a row bring no improvement, the same point is
    written in another base, where it has other neighbours. The reading built here: a variable is
    `low + v (high - low) / (base^digits - 1)`; one variable mutates, and each other one with a
    chance of one over their number; and only a mutant that dominates its parent is an improvement.

    Attributes:
        patience: The failures in a row after which the base is redrawn.
        max_base: Bases are uniform from 2 to this; the first is 2.
        bits: Each variable has enough digits for `2^bits` values.
        pop_size: The number of chains; 1 by default.
    """

    patience: float = setting(20.0, low=1)
    max_base: int = whole(32, 2)
    bits: int = whole(16)

    def checked(self) -> Self:
        own = super().checked()
        if own.bits > 30 or own.max_base > 1024 or own.max_base << own.bits > _MOST_CODES:
            raise ValueError(
                f"APAES: max_base must be at most 1,024 and max_base * 2^bits at most 2^30, not "
                f"max_base={own.max_base} and bits={own.bits}. Lower one of them."
            )
        return own

    def _memory(self, task: Task) -> Alphabet:
        zeros = jnp.zeros(self._rows(task), np.int32)
        return Alphabet(zeros + 2, zeros)

    def _mutants(self, key: Array, search: Archived, task: Task) -> Array:
        box, x, base = task.space, search.pool.genomes, search.memory.base[:, None]
        coin_key, sure_key, place_key, digit_key = random.split(key, 4)
        powers = np.maximum(np.arange(self.max_base + 1.0), 2)[:, None] ** np.arange(self.bits + 1)
        digits = jnp.asarray((powers < 2**self.bits).sum(1), np.int32)[base]
        units = jnp.asarray(np.minimum(powers, _MOST_CODES), np.int32)
        top, width = units[base, digits] - 1, box.high - box.low
        codes = jnp.minimum(jnp.round((x - box.low) / box.scale * top).astype(np.int32), top)
        unit = units[base, integers.below(place_key, x.shape, digits)]
        codes = redrawn(codes, base, unit, random.bits(digit_key, x.shape))
        sure = integers.below(sure_key, (len(x), 1), box.size) == jnp.arange(box.size)
        chosen = sure | integers.coins(coin_key, x.shape, 1 / box.size)
        return jnp.where(chosen, box.clip(box.low + codes.astype(float) / top * width), x)

    def _remember(self, key: Array, search: Archived, verdict: Verdict) -> Alphabet:
        base, failures = search.memory
        failures = jnp.where(verdict.better, 0, failures + 1)
        stuck, other = failures >= self.patience, integers.below(key, base.shape, self.max_base - 1)
        return Alphabet(jnp.where(stuck, 2 + other, base), jnp.where(stuck, 0, failures))
