"""Least squares on many subsets of the same columns."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import native, sorting

_NARROWEST = 16
_BATCH_ENTRIES = 2**22
# Up to this width, a library call for each subset costs more than eliminating them all in step.
_IN_STEP, _STAGE = 32, 8
# On the diagonal, in units of rounding: it lets a subset hold columns that depend on each other.
_RIDGE = 64


def unexplained(gram: Array, masks: Array) -> Array:
    """The share of the target's sum of squares that each subset of columns leaves over.

    The work follows the largest subset, not the number of columns.

    Args:
        gram: `(d + 1, d + 1)` inner products of the columns and then the target, each of which has
            length 1 or 0.
        masks: `(n, d)` booleans.
    """
    d = masks.shape[1]
    widths = [_NARROWEST << i for i in range(((d - 1) // _NARROWEST).bit_length())] + [d]
    columns, sizes = sorting.argsort((~masks).astype(np.int32)), masks.sum(1)
    branches = [functools.partial(_at_width, width) for width in widths]
    return lax.switch((sizes.max() > np.array(widths)).sum(), branches, gram, columns, sizes)


def unexplained_by_each(gram: np.ndarray) -> np.ndarray:
    """`unexplained` for all subsets, in NumPy: bit `k` of a place says if it has column `k`.

    Subsets that agree on the first columns share their elimination, so each costs a few operations.
    """
    rest = gram[..., None]
    while len(rest) > 1:
        pivot, column, without = (
            rest[0, 0] + _RIDGE * np.finfo(gram.dtype).eps,
            rest[1:, 0],
            rest[1:, 1:],
        )
        taken = without - column[:, None] * (column / np.where(pivot > 0, pivot, np.nan))
        rest = np.concatenate([without, taken], -1)
    return rest[0, 0]


def _at_width(width: int, gram: Array, columns: Array, sizes: Array) -> Array:
    """The last pivot of a Cholesky factor is what the earlier columns leave of the last one."""
    places = np.arange(width + 1)
    target = places == width

    def block_of(own: Array, size: Array) -> Array:
        index, used = jnp.append(own, len(gram) - 1), (places < size) | target
        block = jnp.where(used & used[:, None], gram[index[:, None], index], 0)
        # The 1 added to the target keeps the pivot positive when the fit is exact.
        return block + jnp.diag(jnp.where(used & ~target, _RIDGE * np.finfo(gram.dtype).eps, 1))

    def one(subset: tuple[Array, Array]) -> Array:
        return lax.linalg.cholesky(block_of(*subset), symmetrize_input=False)[-1, -1] ** 2 - 1

    batch = min(len(sizes), max(1, _BATCH_ENTRIES // width**2))
    if width <= _IN_STEP and batch == len(sizes):
        return _last_pivots(jax.vmap(block_of, out_axes=2)(columns[:, :width], sizes)) - 1
    return lax.map(one, (columns[:, :width], sizes), batch_size=batch)


def _last_pivots(blocks: Array) -> Array:
    """Of matrices `(m, m, n)`, eliminated in step. Finished rows are dropped in stages."""

    def eliminate(k: Array, blocks: Array) -> Array:
        row = native.read(blocks, k)
        pivot = native.read(row, k)
        row, scaled = lax.optimization_barrier((row, row / jnp.where(pivot > 0, pivot, jnp.nan)))
        return blocks - row[:, None] * scaled

    while len(blocks) > 1:
        done = min(_STAGE, len(blocks) - 1)
        blocks = native.loop(0, done, eliminate, blocks)[done:, done:]
    return blocks[0, 0]
