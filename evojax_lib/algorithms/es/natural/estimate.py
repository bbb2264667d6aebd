"""An estimate of the gradient of a loss that has none, for an ordinary optax training step."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_lib.algorithms.es.natural.noise import Noise
from evojax_lib.algorithms.es.natural.shaping import SHAPINGS
from evojax_lib.core import keys, slices
from evojax_lib.core.arrays import PyTree
from evojax_lib.core.checks import one_of, to_int, to_number
from evojax_lib.core.fitness import Fitness
from evojax_lib.spaces.like import Like


def es_value_and_grad(
    loss: Callable[..., Any], *, sigma: Any = 0.05, pop_size: int = 64, shaping: str = "raw"
) -> Callable[..., tuple[Array, PyTree]]:
    """Like `jax.value_and_grad`, for `loss(params, *args)` smoothed by Gaussian noise.

    The result is called as `(params, key, *args, **kwargs)`. It evaluates `loss` at `pop_size`
    mirrored samples around `params`, all with the same `args`, and returns the mean of the finite
    values and the gradient of `OpenES`, in the structure and dtypes of `params`.

    Args:
        sigma: The standard deviation of the noise. It may be traced.
        shaping: With "raw" and an even `pop_size`, the gradient of the smoothed loss is estimated
            without bias, unless a value is not finite. "ranks" and "standard" give a direction
            that does not depend on the scale of the loss.
    """
    sigma = to_number("es_grad: sigma", sigma, positive=True)
    rows = to_int("pop_size", pop_size, 2)
    shape = SHAPINGS[one_of("es_grad: shaping", shaping, SHAPINGS)]

    def value_and_grad(params: PyTree, key: Any, *args: Any, **kwargs: Any) -> tuple[Array, PyTree]:
        space, words = Like(params).prepared(), keys.to_words(key)
        centre = space.encode(params)

        def value(vector: Array) -> Array:
            result = loss(space.decode(vector), *args, **kwargs)
            if not jax.tree_util.all_leaves([result]) or jnp.size(result) != 1:
                found = jax.tree.map(jnp.shape, result)
                raise ValueError(f"es_grad: loss must return one number, not the shape {found}.")
            return jnp.asarray(result, float).reshape(())

        size = slices.rows_at_once(rows, space.size)
        noise = Noise(slices.Slices(words, rows, size), None, rows, space.size, True)
        if size == rows:
            noise = noise.drawn(words)
        fitness = Fitness.of(
            noise.map(lambda held: jax.vmap(value)(held.around(centre, sigma * held.source)))
        )
        return fitness.mean(), space.decode(noise.mean(shape(fitness) / rows) / sigma)

    return value_and_grad


def es_grad(loss: Callable[..., Any], **settings: Any) -> Callable[..., PyTree]:
    """Like `jax.grad`: `es_value_and_grad` without the value."""
    value_and_grad = es_value_and_grad(loss, **settings)
    return lambda *args, **kwargs: value_and_grad(*args, **kwargs)[1]
