"""Bit strings, and numbers that are searched as bit strings."""

import dataclasses
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import bitstrings, integers
from evojax_lib.core.arrays import is_traced
from evojax_lib.core.checks import to_int
from evojax_lib.core.space import Space
from evojax_lib.core.struct import static
from evojax_lib.spaces.checks import whole_array
from evojax_lib.spaces.integer import Integer
from evojax_lib.spaces.real import Real


class Binary(Space):
    """`n` booleans. The genome packs 32 to a word, as `evojax_kernels.bitstrings` describes."""

    n: int = static()

    def __init__(self, n: int) -> None:
        vars(self).update(n=to_int("Binary: n", n, 1))

    @property
    def size(self) -> int:
        return self.n

    def sample(self, key: Array, n: int) -> Array:
        return bitstrings.uniform(key, n, self.n)

    def decode(self, genome: Array) -> Array:
        return bitstrings.unpack(genome, self.n)

    def encode(self, x: Array) -> Array:
        x = jnp.asarray(x)
        return bitstrings.pack(x if x.dtype == bool else x > 0.5)

    def check(self, name: str, x: Any, batch: tuple[int, ...] = (), within: bool = True) -> Any:
        return whole_array(name, x, (*batch, self.n), 0, 1, bool)


class BitCoded(Binary):
    """A `Real` or `Integer` space that algorithms see as a `Binary` one.

    Each variable takes `bits` neighbouring bits, the most significant first. Their value `v` stands
    for the real `low + v (high - low) / (2^bits - 1)`, or for the integer
    `low + floor(v (high - low + 1) / 2^bits)`.

    Args:
        space: An `Integer`, or a `Real` with both bounds.
        bits: From 1 to 32, and enough for every value of an `Integer`.
        gray: Use the reflected Gray code, in which neighbouring values differ in one bit.
    """

    space: Any = dataclasses.field()
    bits: int = static()
    gray: bool = static()

    def __init__(self, space: Real | Integer, bits: int, gray: bool = False) -> None:
        if not isinstance(space, Real | Integer):
            raise TypeError(
                f"BitCoded: space must be a Real or an Integer, not {space!r}. "
                "In a pytree of spaces, wrap each one."
            )
        bits = to_int("BitCoded: bits", bits, 1, 32)
        if not is_traced(space):
            _check_codable(space, bits)
        vars(self).update(n=space.size * bits, space=space, bits=bits, gray=bool(gray))

    def prepared(self) -> Self:
        return self.replace(space=self.space.prepared())

    def decode(self, genome: Array) -> Array:
        digits = super().decode(genome).reshape(-1, self.bits)
        codes = (digits.astype(np.uint32) << self._places).sum(-1, dtype=np.uint32)
        for shift in (1, 2, 4, 8, 16) if self.gray else ():
            codes ^= codes >> shift
        return self.space.decode(self._values(codes))

    def encode(self, x: Array) -> Array:
        wanted = self.space.encode(x)

        def settle(i: Array, codes: Array) -> Array:
            trial = codes | np.uint32(2 ** (self.bits - 1)) >> i.astype(np.uint32)
            return jnp.where(self._values(trial) <= wanted, trial, codes)

        below = lax.fori_loop(0, self.bits, settle, jnp.zeros(wanted.shape, np.uint32))
        above = below + (below < np.uint32(2**self.bits - 1))
        nearer = self._values(above) - wanted < wanted - self._values(below)
        codes = jnp.where(nearer, above, below)
        if self.gray:
            codes ^= codes >> 1
        return bitstrings.pack((codes[:, None] >> self._places & 1).reshape(-1))

    def check(self, name: str, x: Any, batch: tuple[int, ...] = (), within: bool = True) -> Any:
        return self.space.check(name, x, batch, within)

    @property
    def _places(self) -> np.ndarray:
        return np.arange(self.bits, dtype=np.uint32)[::-1]

    def _values(self, codes: Array) -> Array:
        """The inner space's genome for plain binary codes. It never falls as a code rises."""
        if isinstance(self.space, Integer):
            low, high = self.space.ends()
            return low + integers.scale(codes << (32 - self.bits), high - low + 1)
        low, high = self.space.limits()
        inner = low + codes.astype(float) * ((high - low) / float(2**self.bits - 1))
        return jnp.where(codes == np.uint32(2**self.bits - 1), high, jnp.minimum(inner, high))


def _check_codable(space: Real | Integer, bits: int) -> None:
    if isinstance(space, Integer):
        needed = int(np.max(space.high - space.low)).bit_length()
        if bits < needed:
            raise ValueError(
                f"BitCoded: bits={bits} cannot reach every value of the Integer. "
                f"Give at least {needed}."
            )
    elif space.low is None or not np.isfinite(space.high - space.low).all():
        raise ValueError(
            f"BitCoded: the Real needs both bounds, not low={space.low} and high={space.high}."
        )
