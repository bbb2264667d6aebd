"""Balancing a pole on a cart."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_lib.core.checks import to_int
from evojax_lib.core.problem import Problem
from evojax_lib.problems.learning.network import Network
from evojax_lib.spaces import Like

# SI units. The length is from the hinge to the pole's centre of mass.
_GRAVITY, _FORCE, _TICK = 9.8, 10.0, 0.02
_CART_MASS, _POLE_MASS, _LENGTH = 1.0, 0.1, 0.5
_TRACK, _TILT = 2.4, math.radians(12)


def cartpole(hidden: Any = 8, steps: int = 500) -> Problem:
    """The number of steps for which a `Network` keeps a pole up, from a random start.

    The system of Barto, Sutton and Anderson (1983) without friction, as in Gymnasium's CartPole-v1.
    The network sees position, velocity, angle and angular velocity, and pushes right if its output
    is positive, otherwise left. It has no biases, since the task is symmetric. An episode ends at
    2.4 m from the centre or at 12 degrees.

    Args:
        hidden: The width of each hidden layer; `()` for a linear policy.
        steps: The longest episode, and so the optimum.
    """
    steps = to_int("steps", steps, 1, 2**24)
    space = Like(Network.initial(4, hidden, 1).replace(biases=None))
    return Problem(
        _episode, space, maximize=True, args=(steps,), noisy=True, name="cartpole", optimum=steps
    )


def _episode(policy: Network, key: Array, steps: int) -> Array:
    def going(carry: tuple[Array, Array]) -> Array:
        state, count = carry
        return (abs(state[0]) <= _TRACK) & (abs(state[2]) <= _TILT) & (count < steps)

    def step(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        state, count = carry
        return advance(state, policy(state)[0] > 0), count + 1

    start = jax.random.uniform(key, (4,), float, -0.05, 0.05)
    return lax.while_loop(going, step, (start, jnp.zeros((), np.int32)))[1].astype(float)


def advance(state: Array, right: Array) -> Array:
    """One Euler step under a push to the right or to the left."""
    _, velocity, angle, spin = state
    sin, cos, mass = jnp.sin(angle), jnp.cos(angle), _CART_MASS + _POLE_MASS
    share = _POLE_MASS / mass
    drive = jnp.where(right, _FORCE, -_FORCE) / mass + share * _LENGTH * spin**2 * sin
    turning = (_GRAVITY * sin - drive * cos) / (_LENGTH * (4 / 3 - share * cos**2))
    acceleration = drive - share * _LENGTH * turning * cos
    return state + _TICK * jnp.stack([velocity, acceleration, spin, turning])
