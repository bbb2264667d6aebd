"""Unbounded floats shaped like a pytree, such as a model's parameters."""

import math
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import random
from evojax_lib.core.arrays import PyTree, is_traced
from evojax_lib.core.space import Space, named_parts
from evojax_lib.core.struct import static
from evojax_lib.spaces.checks import finite_array


class Like(Space):
    """Unbounded floats with the structure, shapes and dtypes of `pytree`, starting at its values.

    Samples are the values plus standard normal noise.
    """

    leaves: tuple[Any, ...]
    structure: Any = static()
    dtypes: tuple[Any, ...] = static()

    def __init__(self, pytree: PyTree) -> None:
        named, structure = jax.tree.flatten_with_path(pytree)
        leaves = []
        for path, leaf in named:
            array = leaf if isinstance(leaf, jax.Array) else np.asarray(leaf)
            name = f"Like: the leaf {jax.tree_util.keystr(path) or 'given'}"
            if not jnp.issubdtype(array.dtype, jnp.floating):
                raise TypeError(
                    f"{name} has dtype {array.dtype}, and only floats can be searched. Cast it to "
                    "float, or keep it out of the pytree and pass it in args. To split a model, "
                    "use equinox.partition or flax.nnx.split."
                )
            if not is_traced(array):
                finite_array(name, array, array.shape)
            leaves.append(array)
        if not sum(leaf.size for leaf in leaves):
            raise ValueError(f"Like: {pytree!r} holds no numbers to search.")
        dtypes = tuple(leaf.dtype for leaf in leaves)
        vars(self).update(leaves=tuple(leaves), structure=structure, dtypes=dtypes)

    @property
    def size(self) -> int:
        return sum(math.prod(leaf.shape) for leaf in self.leaves)

    @property
    def anchored(self) -> bool:
        return True

    @property
    def has_vector(self) -> bool:
        return True

    def prepared(self) -> Self:
        dtypes = tuple(map(jax.dtypes.canonicalize_dtype, self.dtypes))
        leaves = (leaf.astype(dtype) for leaf, dtype in zip(self.leaves, dtypes, strict=True))
        return self.replace(leaves=tuple(leaves), dtypes=dtypes)

    def sample(self, key: Array, n: int) -> Array:
        return self.start(key) + random.fused_normal(key, (n, self.size))

    def start(self, key: Array) -> Array:
        return self.encode(self.structure.unflatten(self.leaves))

    def decode(self, genome: Array) -> PyTree:
        pieces = jnp.split(genome, np.cumsum([leaf.size for leaf in self.leaves])[:-1])
        return self.structure.unflatten(
            _narrow(piece, dtype).reshape(leaf.shape)
            for piece, leaf, dtype in zip(pieces, self.leaves, self.dtypes, strict=True)
        )

    def encode(self, x: PyTree) -> Array:
        flat = [jnp.asarray(leaf, float).reshape(-1) for leaf in self.structure.flatten_up_to(x)]
        return jnp.nan_to_num(jnp.concatenate(flat))

    def check(self, name: str, x: Any, batch: tuple[int, ...] = (), within: bool = True) -> PyTree:
        parts = zip(named_parts(name, x, self.structure), self.leaves, strict=True)
        return self.structure.unflatten(
            finite_array(*part, batch + leaf.shape) for part, leaf in parts
        )


def _narrow(x: Array, dtype: Any) -> Array:
    """Cast without overflowing to infinity."""
    if dtype.itemsize >= x.dtype.itemsize:
        return x.astype(dtype)
    huge = float(jnp.finfo(dtype).max)
    return jnp.clip(x, -huge, huge).astype(dtype)
