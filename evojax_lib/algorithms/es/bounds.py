"""Bounds for Gaussian samplers: a smooth map of all of real space onto the box.

The map is the identity inside, a parabola within a margin of each bound, and mirrored beyond. An
optimum on a bound thus becomes an ordinary smooth optimum. The idea is that of pycma's
`BoxConstraintsLinQuadTransformation`.
"""

import jax.numpy as jnp
from jax import Array, lax

from evojax_lib.core.space import Box

_MARGIN = 0.05


def into_box(box: Box, free: Array) -> Array:
    """Map unbounded vectors into the box."""
    if box.low is None or box.high is None:
        return free
    margin, (folded, bound, inward, depth) = _margin(box), _fold(box, free)
    # Measured from the bound, a value close to it keeps its precision.
    bent = bound + inward * (depth * (depth * (0.25 / margin)))
    bent = jnp.where(abs(depth) < 2 * margin, bent, folded)
    # Without the barrier, each slice that an objective takes would compute all this again.
    return lax.optimization_barrier(box.clip(bent))


def out_of_box(box: Box, x: Array, near: Array | None = None) -> Array:
    """An unbounded vector that `into_box` maps to `x`: in the same mirror image as `near`."""
    if box.low is None or box.high is None:
        return x
    margin = _margin(box)
    root = 2 * jnp.sqrt(margin)
    free = jnp.where(x < box.low + margin, box.low - margin + root * jnp.sqrt(x - box.low), x)
    free = jnp.where(x > box.high - margin, box.high + margin - root * jnp.sqrt(box.high - x), free)
    if near is None:
        return free
    folded, *_, depth = _fold(box, near)
    return near + jnp.where(depth < 0, folded - free, free - folded)


def _margin(box: Box) -> Array:
    """An integer needs none: the parabola would only widen the plateaus next to a bound."""
    plateaus = box.plateaus()
    if plateaus is None:
        return _MARGIN * box.scale
    return _MARGIN * jnp.where(plateaus > 0, plateaus, box.scale)


def _fold(box: Box, free: Array) -> tuple[Array, Array, Array, Array]:
    """Mirror vectors into the box widened by its margins.

    With them come each value's nearer bound, the sign of the way inward from there, and how far
    inside the mirror on that side the value lay: negative if it was flipped.
    """
    assert box.low is not None and box.high is not None
    margin = _margin(box)
    period = 2 * (box.scale + 2 * margin)
    turns = jnp.round((free - (box.low / 2 + box.high / 2)) * jnp.where(box.closed, 1 / period, 0))
    near = free - turns * period
    lower = near - box.low < box.high - near
    bound, inward = jnp.where(lower, box.low, box.high), jnp.where(lower, 1.0, -1.0)
    depth = inward * (near - bound) + margin
    return jnp.where(depth < 0, bound - inward * (depth + margin), near), bound, inward, depth
