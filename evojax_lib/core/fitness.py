"""The one order of candidates: feasible first, then less violation, and failures last."""

from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import order
from evojax_lib.core.arrays import take
from evojax_lib.core.struct import Struct


class Fitness(Struct):
    """What was told about one candidate or, along a leading axis, about a population.

    Values are kept as order-preserving integers, so a state that holds them stays finite whatever
    was told.

    Attributes:
        keys: The objective; the largest integer marks a failed evaluation. With several
            objectives it is their mean, which serves to notice stalls and not to select.
        excess: The summed constraint violation, or None without constraints.
        vector_keys: Each of several objectives along a last axis, or None with one. A failed
            evaluation has the largest integer in all of them.
    """

    keys: Array
    excess: Array | None
    vector_keys: Array | None = None

    @classmethod
    def of(cls, f: Array, constraints: Array | None = None) -> Self:
        """From objective values `(n,)` or `(n, M)`, and raw constraint values `(n, C)`."""
        vectors = f if f.ndim == 2 else None
        if vectors is not None:
            huge = np.finfo(f.dtype).max
            f = (jnp.clip(vectors, -huge, huge) / vectors.shape[1]).sum(1)
        excess = None
        if constraints is not None:
            f = jnp.where(jnp.isnan(constraints).any(-1), jnp.nan, f)
            violation = jnp.maximum(constraints, 0).sum(-1)
            excess = order.to_keys(jnp.where(jnp.isnan(f), jnp.nan, violation))
        if vectors is not None:
            vectors = order.to_keys(jnp.where(jnp.isnan(f)[:, None], jnp.nan, vectors))
        return cls(order.to_keys(f), excess, vectors)

    @classmethod
    def worst(cls, constrained: bool, shape: tuple[int, ...] = (), objectives: int = 1) -> Self:
        """Failed evaluations, which anything else beats."""
        keys = order.to_keys(jnp.full(shape, jnp.nan, float))
        vectors = jnp.stack([keys] * objectives, -1) if objectives > 1 else None
        return cls(keys, keys if constrained else None, vectors)

    def __getitem__(self, index: Any) -> Self:
        return take(self, index)

    @property
    def values(self) -> Array:
        """The objective as floats: NaN where the evaluation failed."""
        return order.from_keys(self.keys)

    @property
    def vectors(self) -> Array:
        """Every objective as floats, along a last axis: NaN where the evaluation failed."""
        keys = self.keys[..., None] if self.vector_keys is None else self.vector_keys
        return order.from_keys(keys)

    @property
    def told(self) -> Array:
        """`values` with one objective, and `vectors` with several."""
        return self.values if self.vector_keys is None else self.vectors

    @property
    def violation(self) -> Array:
        """The summed constraint violation: 0 where feasible, NaN where the evaluation failed."""
        if self.excess is None:
            return jnp.where(self.failed, jnp.nan, jnp.zeros_like(self.values))
        return order.from_keys(self.excess)

    @property
    def failed(self) -> Array:
        return self.keys == np.iinfo(self.keys.dtype).max

    @property
    def feasible(self) -> Array:
        return ~self.failed if self.excess is None else self.excess == 0

    @property
    def score(self) -> Array:
        """One integer a candidate, lower for better ones: all that selection needs.

        With constraints, the feasible take the negative half of the range, at the cost of the
        objective's last bit.
        """
        if self.excess is None:
            return self.keys
        shifted = (self.keys >> 1) + (np.iinfo(self.keys.dtype).min >> 1)
        return jnp.where(self.excess == 0, shifted, self.excess)

    def beats(self, other: Fitness) -> Array:
        """Whether each is strictly better than its counterpart."""
        return self.score < other.score

    def argmin(self) -> Array:
        """The row of the best candidate; the first of several equals."""
        score = self.score
        rows = jnp.arange(score.size, dtype=np.uint32)
        return jnp.where(score == score.min(), rows, score.size - 1).min()

    def best(self) -> Self:
        """The fitness of the best candidate."""
        if self.excess is None and self.vector_keys is None:
            return self.replace(keys=self.keys.min())
        return self[self.argmin()]

    def mean(self) -> Array:
        """The mean of the finite objective values, or NaN if there are none."""
        return finite_mean(self.values)


def finite_mean(values: Array) -> Array:
    """The mean of the finite entries along the leading axis, which cannot overflow."""
    finite = jnp.isfinite(values)
    return jnp.where(finite, values / len(values), 0).sum(0) / finite.mean(0, dtype=values.dtype)
