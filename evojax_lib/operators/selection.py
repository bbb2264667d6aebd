"""Choosing parents."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import integers, order, random, sorting
from evojax_lib.core import keys
from evojax_lib.core.checks import to_float, to_int
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.struct import Struct, option, setting, static, whole
from evojax_lib.operators import scaling
from evojax_lib.operators.scaling import SCALINGS


def as_fitness(name: str, f: Any) -> Fitness:
    """A user's values, lower being better and NaN a failure."""
    if isinstance(f, Fitness):
        return f
    values = to_float(name, f)
    if values.ndim != 1 or not values.size:
        raise ValueError(f"{name} must hold one value a candidate, not have shape {values.shape}.")
    return Fitness.of(jnp.asarray(values))


def tournament(key: Array, score: Array, n: int, size: int = 2, balanced: bool = False) -> Array:
    """The rows that win `n` tournaments of `size` uniform entrants: the lowest `score` wins."""
    rows = len(score)

    def meet(leader: Array, entrant: Array) -> tuple[Array, None]:
        wins = sorting.pick(score, entrant) < sorting.pick(score, leader)
        return jnp.where(wins, entrant, leader), None

    if balanced and n >= rows:
        entrants = lax.optimization_barrier(_dealt(key, size, -(-n // rows) * rows)[:, :n] % rows)
    else:
        entrants = integers.below(key, (size, n), rows)
    return lax.scan(meet, entrants[0], entrants[1:], unroll=8)[0]


def _dealt(key: Array, hands: int, n: int) -> Array:
    """A shuffle of `0..n-1`, cut at a random place for each hand."""
    order_key, cut_key = integers.fork(key)
    # Few enough random bits that the sort takes few passes, and enough that ties are rare.
    key_bits = min((n - 1).bit_length() + 10, 32)
    deck = sorting.argsort(random.bits(order_key, (n,)) >> (32 - key_bits))
    return sorting.pick(deck[None], (integers.below(cut_key, (hands, 1), n) + np.arange(n)) % n)


def spin(weights: Array, words: Array) -> Array:
    """The rows at which `uint32` pointers stop on a wheel with slots in proportion to `weights`."""
    # Integer sums are exact, so a slot of no width is never hit.
    edges = jnp.cumsum((weights * (2**30 / weights.sum())).astype(np.int32), dtype=np.int32)
    return sorting.bins(edges, integers.scale(words, edges[-1]))


def universal(key: Array, weights: Array, n: int) -> Array:
    """`n` rows by equally spaced pointers, in random order."""
    offset_key, order_key = integers.fork(key)
    stride, spare = divmod(2**32 - 1, n)
    turns = sorting.shuffles(order_key, 1, n)[0].astype(np.uint32)
    steps = turns * np.uint32(stride) + (turns * (spare / n)).astype(np.uint32)
    return spin(weights, random.bits(offset_key, ()) + steps)


class Selection(Struct):
    """Chooses rows of a population, better ones more often. A subclass writes `choose`."""

    def choose(self, key: Array, fitness: Fitness, n: int) -> Array:
        """`n` rows, in an order that is random."""
        raise NotImplementedError

    def __call__(self, key: Any, f: Any, n: int | None = None) -> Array:
        """`n` indices into the values `f`, of which lower is better; by default as many as `f`."""
        fitness = as_fitness("f", f)
        n = len(fitness.keys) if n is None else to_int("n", n, 1)
        return _choose(self.checked(), keys.to_words(key), fitness, n)


_choose = jax.jit(lambda selection, *rest: selection.choose(*rest), static_argnums=3)


class Tournament(Selection):
    """The best of `size` candidates, drawn uniformly with replacement.

    Attributes:
        balanced: When at least a population's worth is chosen, deal the entrants from a shuffle of
            it. The chances are the same, but no candidate is left out by luck.
    """

    size: int = whole(2)
    balanced: bool = static(False)

    def choose(self, key: Array, fitness: Fitness, n: int) -> Array:
        return tournament(key, fitness.score, n, self.size, self.balanced)


class Truncation(Selection):
    """Uniform among the best `share` of the population, rounded to at least one candidate."""

    share: float = setting(0.5, high=1, positive=True)

    def choose(self, key: Array, fitness: Fitness, n: int) -> Array:
        kept = jnp.maximum(jnp.round(self.share * len(fitness.keys)), 1)
        return sorting.pick(sorting.argsort(fitness.score), integers.below(key, (n,), kept))


class Weighted(Selection):
    """Selection in proportion to weights. A subclass writes `weights`."""

    _evenly: ClassVar[bool] = False

    def weights(self, fitness: Fitness) -> Array:
        """Finite weights, none negative and not all 0."""
        raise NotImplementedError

    def probabilities(self, f: Any) -> Array:
        """The chance of each candidate in one draw."""
        weights = self.checked().weights(as_fitness("f", f))
        return weights / weights.sum()

    def choose(self, key: Array, fitness: Fitness, n: int) -> Array:
        weights = self.weights(fitness)
        return universal(key, weights, n) if self._evenly else spin(weights, random.bits(key, (n,)))


class LinearRank(Weighted):
    """Chances fall linearly with rank. Tied candidates share theirs.

    Attributes:
        pressure: The copies that the best expects in a generation, from 1 to 2.
    """

    pressure: float = setting(1.8, low=1, high=2)

    def weights(self, fitness: Fitness) -> Array:
        start, stop = order.rank_span(fitness.score, fitness.score)
        place = (start + stop - 1) / max(len(start) - 1, 1)
        return jnp.maximum(self.pressure - (self.pressure - 1) * place, 0)


class Roulette(Weighted):
    """Independent draws, with chances in proportion to fitness.

    Failed evaluations are never chosen while there is anything else.

    Attributes:
        scaling: What the chances are proportional to. "raw": the value of a maximised problem, but
            as "standardised" if any is negative. "standardised": the distance to the population's
            worst value. "adjusted" or "normalised": `1 / (1 + f - best)`.
        best: For those two, the best possible value, lower being better. By default the
            population's best.
    """

    scaling: str = option("raw", SCALINGS)
    best: float | None = setting(None)

    def weights(self, fitness: Fitness) -> Array:
        return scaling.weights(fitness, self.scaling, self.best)


class StochasticUniversal(Roulette):
    """`Roulette` with equally spaced pointers and one spin.

    Each candidate gets its expected number of copies, rounded up or down.
    """

    _evenly: ClassVar[bool] = True
