"""Cutting a space into blocks of variables, for cooperative coevolution."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from evojax_kernels import bitstrings
from evojax_lib.core.arrays import PyTree, take
from evojax_lib.core.space import Space
from evojax_lib.spaces import Binary, BitCoded, Like, Real
from evojax_lib.spaces.integer import Discrete

_BITS_IN_A_BLOCK = 8


class Blocks(NamedTuple):
    """A space, not a pytree of them, as blocks of `width` neighbouring variables.

    The last block reaches back into the one before if it would be short. `index` may be traced,
    and genomes have a leading axis.
    """

    space: Any
    width: int

    @classmethod
    def of(cls, space: Space, block: int | None) -> Blocks:
        """Blocks of `block` variables; a space whose variables are tied together is one block."""
        if isinstance(space, BitCoded):
            width = (block or 1) * space.bits
        elif isinstance(space, Binary):
            width = block or _BITS_IN_A_BLOCK
        else:
            width = (block or 1) if isinstance(space, Real | Like | Discrete) else space.size
        return cls(space, min(width, space.size))

    @property
    def number(self) -> int:
        return -(-self.space.size // self.width)

    def subspace(self, index: Array) -> Space:
        """The space of one block's genomes."""
        if self.number == 1:
            return self.space
        if isinstance(self.space, Binary):
            return Binary(self.width)
        if isinstance(self.space, Discrete):
            low, high = (self._cut(end, index) for end in self.space.ends())
            return self.space.replace(low=low, high=high, shape=(self.width,))
        free, limits = Real(shape=self.width), self.space.limits()
        if limits is None:
            return free
        return free.replace(low=self._cut(limits[0], index), high=self._cut(limits[1], index))

    def read(self, genomes: PyTree, index: Array) -> PyTree:
        """One block of each genome."""
        if self.number == 1:
            return genomes
        if isinstance(self.space, Binary):
            return bitstrings.pack(self._cut(bitstrings.unpack(genomes, self.space.n), index))
        return self._cut(genomes, index)

    def write(self, genomes: PyTree, index: Array, blocks: PyTree) -> PyTree:
        """The genomes with one block of each replaced."""
        if self.number == 1:
            return blocks
        if isinstance(self.space, Binary):
            bits = bitstrings.unpack(genomes, self.space.n)
            return bitstrings.pack(self._paste(bits, index, bitstrings.unpack(blocks, self.width)))
        return self._paste(genomes, index, blocks)

    def assemble(self, blocks: PyTree) -> PyTree:
        """Genomes from a block of each index, given along axes `(number, rows)`."""
        if self.number == 1:
            return take(blocks, 0)
        packed = isinstance(self.space, Binary)
        values = bitstrings.unpack(blocks, self.width) if packed else blocks
        head = jnp.moveaxis(values[:-1], 0, 1).reshape(values.shape[1], -1)
        whole = jnp.concatenate([head[:, : self.space.size - self.width], values[-1]], 1)
        return bitstrings.pack(whole) if packed else whole

    def _cut(self, values: Array, index: Array) -> Array:
        return lax.dynamic_slice_in_dim(values, index * self.width, self.width, -1)

    def _paste(self, values: Array, index: Array, block: Array) -> Array:
        return lax.dynamic_update_slice_in_dim(values, block, index * self.width, -1)
