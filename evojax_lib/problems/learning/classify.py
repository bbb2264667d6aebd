"""Training a classifier on its accuracy, which has no gradient."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_lib.core.checks import to_float, to_int
from evojax_lib.core.problem import Problem
from evojax_lib.problems.learning.network import Network
from evojax_lib.spaces import Like
from evojax_lib.spaces.checks import finite_array, whole_array

_MOST_CLASSES = 2**16


def classifier(features: Any, labels: Any, hidden: Any = 16, batch_size: int = 128) -> Problem:
    """The accuracy of a `Network` on a minibatch, which is fresh in each generation.

    All candidates of a generation share the minibatch, so that they differ by merit and not by
    luck. The class that a network predicts is `network(features).argmax(-1)`.

    Args:
        features: One row for each example. The first weights suit columns of a scale near 1.
        labels: The class of each example, as a whole number from 0.
        hidden: The width of each hidden layer; `()` for a linear model.
        batch_size: The examples in a minibatch, drawn with replacement.
    """
    features = to_float("features", features)
    if features.ndim != 2 or not features.size:
        raise ValueError(
            f"features must have one row for each example, not shape {features.shape}."
        )
    finite_array("features", features, features.shape)
    if np.shape(labels) != (len(features),):
        raise ValueError(
            f"labels has shape {np.shape(labels)}, but {(len(features),)} is needed: one class "
            "for each row of features."
        )
    labels = whole_array("labels", labels, (len(features),), 0, _MOST_CLASSES - 1)
    space = Like(Network.initial(features.shape[1], hidden, max(int(labels.max()) + 1, 2)))
    args = jnp.asarray(features), jnp.asarray(labels), to_int("batch_size", batch_size, 1)
    return Problem(
        _accuracies, space, maximize=True, args=args, noisy=True, batched=True, name="classifier"
    )


def _accuracies(networks: Network, key: Array, features: Array, labels: Array, size: int) -> Array:
    rows = jax.random.randint(key, (size,), 0, len(labels))
    predicted = jax.vmap(lambda network: network(features[rows]).argmax(-1))(networks)
    return (predicted == labels[rows]).mean(1, dtype=float)
