"""Least squares on many subsets of the same columns."""

import functools

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import sorting

_NARROWEST = 16
_BATCH_ENTRIES = 2**22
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

    def one(subset: tuple[Array, Array]) -> Array:
        index, used = jnp.append(subset[0], len(gram) - 1), (places < subset[1]) | target
        block = jnp.where(used & used[:, None], gram[index[:, None], index], 0)
        # The 1 added to the target keeps the pivot positive when the fit is exact.
        extra = jnp.where(used & ~target, _RIDGE * np.finfo(gram.dtype).eps, 1)
        return lax.linalg.cholesky(block + jnp.diag(extra), symmetrize_input=False)[-1, -1] ** 2 - 1

    batch = min(len(sizes), max(1, _BATCH_ENTRIES // width**2))
    return lax.map(one, (columns[:, :width], sizes), batch_size=batch)
