"""Normal distributions, and a rotation that lets any model of independent variables follow one."""

from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import random
from evojax_lib.algorithms.eda.models import base
from evojax_lib.core.arrays import matmul, mean_row


class Normals(base.Model):
    """Independent normal variables."""

    mean: Array
    std: Array

    @classmethod
    def fit(cls, xs: Any, previous: Any = None) -> Self:
        """By maximum likelihood, but never narrower than rounding error.

        Args:
            previous: An earlier mean. The spread is then measured from it, and so widens along
                the way that the mean has moved.
        """
        xs = base.real_sample(xs)
        return cls(*moments(xs, base.each_variable("previous", previous, xs)))

    def draw(self, key: Array, n: int) -> Array:
        return self.mean + self.std * random.normal(key, (n, len(self.mean)))


class Gaussian(base.Model):
    """A normal distribution with a full covariance.

    Attributes:
        factor: Upper triangular; the covariance is `factor.T @ factor`.
    """

    mean: Array
    factor: Array

    @classmethod
    def fit(cls, xs: Any, previous: Any = None) -> Self:
        """As `Normals.fit`. The factor comes from a QR decomposition of the points themselves,
        which exists however few or flat they are, and keeps twice the digits of a covariance."""
        xs = base.real_sample(xs)
        size = xs.shape[1]
        base.require_numbers(
            f"A covariance of {size:,} variables", 4 * size**2, "Use independent variables."
        )
        return cls(*_factored(xs, base.each_variable("previous", previous, xs)))

    @property
    def covariance(self) -> Array:
        return matmul(self.factor.T, self.factor)

    def draw(self, key: Array, n: int) -> Array:
        return self.mean + matmul(random.normal(key, (n, len(self.mean))), self.factor)


class Rotated(base.Model):
    """A model of the coordinates `(x - mean) @ axes`, along the principal axes of the points.

    Attributes:
        axes: Orthonormal columns, from the widest direction to the narrowest.
    """

    mean: Array
    axes: Array
    inner: Any

    @classmethod
    def fit(cls, xs: Any, fit: Callable[..., base.Model], previous: Any = None) -> Self:
        """`fit` makes the inner model, such as `Histogram.fit`, from the rotated points.

        `previous`, as in `Normals.fit`, is rotated and passed on by that name if it is given.
        """
        xs = base.real_sample(xs)
        normal = Gaussian.fit(xs, previous)
        axes = jnp.linalg.svd(normal.factor / abs(normal.factor).max())[2].T
        # The sign of an axis is arbitrary, so fix it.
        axes *= jnp.sign(jnp.take_along_axis(axes, abs(axes).argmax(0)[None], 0))
        rotated = matmul(xs - normal.mean, axes)
        if previous is None:
            return cls(normal.mean, axes, fit(rotated))
        earlier = matmul(jnp.asarray(previous) - normal.mean, axes)
        return cls(normal.mean, axes, fit(rotated, previous=earlier))

    def draw(self, key: Array, n: int) -> Array:
        return self.mean + matmul(self.inner.draw(key, n), self.axes.T)


def resolution(x: Array) -> Array:
    """The least spread that still changes `x`."""
    info = np.finfo(x.dtype)
    return jnp.maximum(abs(x) * info.eps, info.tiny / info.eps)


@jax.jit
def moments(xs: Array, previous: Array | None = None) -> tuple[Array, Array]:
    """Each column's mean, and its root mean square distance from that or from `previous`."""
    mean = mean_row(xs)
    offsets, least = xs - (mean if previous is None else previous), resolution(mean)
    unit = jnp.maximum(abs(offsets).max(0), least)
    return mean, jnp.maximum(unit * jnp.sqrt(((offsets / unit) ** 2).mean(0)), least)


@jax.jit
def _factored(xs: Array, previous: Array | None) -> tuple[Array, Array]:
    mean = mean_row(xs)
    offsets = (xs - (mean if previous is None else previous)) / len(xs) ** 0.5
    factor = jnp.linalg.qr(jnp.concatenate([offsets, jnp.diag(resolution(mean))]), mode="r")
    return mean, jnp.where(jnp.diagonal(factor)[:, None] < 0, -factor, factor)
