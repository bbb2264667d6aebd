"""Gradient steps as a problem's local search."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax

from evojax_lib.algorithms.es.natural.base import is_transformation
from evojax_lib.core.arrays import PyTree, select, take
from evojax_lib.core.checks import to_int
from evojax_lib.core.fitness import Fitness
from evojax_lib.core.host import Host
from evojax_lib.core.problem import Problem
from evojax_lib.core.space import Space, as_space


def with_gradient_steps(problem: Problem, optimizer: Any, steps: int = 10) -> Problem:
    """A copy of `problem` whose `improve` takes gradient steps from every candidate.

    The steps follow the problem's sign, stay in its space, and move only its floats. The best
    point visited replaces the candidate, with constraints counted as everywhere else; on a noisy
    problem the last one does. Each value with its gradient counts as one evaluation.

    Args:
        optimizer: Any optax optimiser, such as `optax.adam(0.01)` or `optax.lbfgs()`. It starts
            afresh for each candidate.
    """
    if not isinstance(problem, Problem) or isinstance(problem.fn, Host):
        raise TypeError(f"problem must be a Problem that JAX can differentiate, not {problem!r}.")
    if not is_transformation(optimizer):
        raise TypeError(f"optimizer must be built, as in optax.adam(0.01), not {optimizer!r}.")
    steps, optimizer = to_int("steps", steps, 1), optax.with_extra_args_support(optimizer)
    sign = -1 if np.all(problem.maximize) else 1

    def call(role: str, x: PyTree, key: Array, args: Any) -> Array:
        rest = (key, *args) if problem.takes_key(role) else args
        result = getattr(problem, role)(take(x, None) if problem.batched else x, *rest)
        return jnp.concatenate([jnp.ravel(part) for part in jax.tree.leaves(result)], dtype=float)

    def improve(x: PyTree, key: Array, *args: Any) -> tuple[PyTree, Array]:
        def loss(x: PyTree, key: Array) -> Array:
            f = call("fn", x, key, args)
            if f.size != 1:
                raise ValueError(f"Gradient steps need one objective, not {f.size}. Combine them.")
            return sign * f[0]

        def rate(x: PyTree, f: Array, key: Array) -> Fitness | None:
            if problem.noisy:
                return None
            return Fitness.of(f, problem.constraints and call("constraints", x, key, args))

        def one(x: PyTree) -> tuple[PyTree, Array]:
            return _descend(as_space(problem.space), loss, rate, optimizer, steps, x, key)

        return jax.vmap(one)(x) if problem.batched else one(x)

    return problem.replace(improve=improve)


def _descend(
    space: Space,
    loss: Callable[[PyTree, Array], Array],
    rate: Callable[[PyTree, Array, Array], Fitness | None],
    optimizer: Any,
    steps: int,
    start: PyTree,
    key: Array,
) -> tuple[PyTree, Array]:
    """The best point visited, or the last if `rate` gives None, and the evaluations spent."""

    def floats(x: PyTree) -> PyTree:
        return jax.tree.map(
            lambda leaf: leaf if jnp.issubdtype(leaf.dtype, jnp.floating) else None, x
        )

    def whole(moving: PyTree) -> PyTree:
        return jax.tree.map(lambda a, b: a if b is None else b.astype(a.dtype), start, moving)

    def valid(moving: PyTree) -> PyTree:
        return whole(floats(space.decode(space.encode(whole(moving)))))

    def step(carry: Any, key: Array) -> tuple[Any, Any]:
        x, state, best, record = carry

        def fn(moving: PyTree) -> Array:
            return loss(valid(moving), key)

        f, grad = jax.value_and_grad(lambda moving: loss(whole(moving), key))(floats(x))
        updates, state = optimizer.update(grad, state, floats(x), value=f, grad=grad, value_fn=fn)
        moved = optax.apply_updates(floats(x), updates)
        sound = jnp.stack([jnp.isfinite(leaf).all() for leaf in jax.tree.leaves(moved)]).all()
        moved = select(sound, valid(moved), x)
        if (fitness := rate(x, f, key)) is None:
            best = moved
        else:
            best, record = select(fitness.beats(record), (x, fitness), (best, record))
        return (moved, state, best, record), 1 + optax.tree.get(state, "num_linesearch_steps", 0)

    if not jax.tree.leaves(floats(start)):
        raise TypeError("Gradient steps need real variables, and the space has none.")
    worst = rate(start, jnp.full((), jnp.nan, float), key)
    # Where points are compared, one more pass rates the end of the last step.
    keys = jax.random.split(key, steps + (worst is not None))
    carry, spent = lax.scan(step, (start, optimizer.init(floats(start)), start, worst), keys)
    return carry[2], spent.sum()
