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
    margin = _margin(box)
    folded, _ = _fold(box, free)
    under = jnp.maximum(box.low + margin - folded, 0)
    over = jnp.maximum(folded - (box.high - margin), 0)
    # Measured from the bound, a value close to it keeps its precision.
    gap = 2 * margin - jnp.maximum(under, over)
    bend = gap * (gap * (0.25 / margin))
    bent = jnp.where(under > 0, box.low + bend, jnp.where(over > 0, box.high - bend, folded))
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
    folded, mirrored = _fold(box, near)
    return near + jnp.where(mirrored, folded - free, free - folded)


def _margin(box: Box) -> Array:
    """An integer needs none: the parabola would only widen the plateaus next to a bound."""
    plateaus = box.plateaus()
    if plateaus is None:
        return _MARGIN * box.scale
    return _MARGIN * jnp.where(plateaus > 0, plateaus, box.scale)


def _fold(box: Box, free: Array) -> tuple[Array, Array]:
    """Mirror vectors into the box widened by its margins; also whether each value was flipped."""
    assert box.low is not None and box.high is not None
    margin = _margin(box)
    low, high = box.low - margin, box.high + margin
    period = 2 * (box.scale + 2 * margin)
    turns = jnp.where(box.closed, jnp.round((free - (low / 2 + high / 2)) * (1 / period)), 0)
    near = free - turns * period
    folded = jnp.where(near < low, 2 * low - near, jnp.where(near > high, 2 * high - near, near))
    return folded, (near < low) | (near > high)
