"""Bayesian networks on bits: chains, trees, forests, searched networks and full joint tables."""

import functools
import graphlib
import math
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import bitstrings, networks, sampling, tallies
from evojax_lib.algorithms.eda.models import base, pairs
from evojax_lib.core.arrays import float_dtype, is_traced
from evojax_lib.core.checks import one_of, to_int, to_number
from evojax_lib.spaces.checks import whole_array

# A variable's table, and the time to count it, double with each parent.
MAX_PARENTS = 11
_MAX_JOINT = 20
_SCORES = ("k2", "bic")


class Network(base.Model):
    """Bits of which each depends on a few others, its parents.

    Every way to fit one takes the bits `xs`, a string a row, and adds `pseudocount` to each count,
    so that no probability is 0 or 1. A pattern that was never seen gives 1/2.

    Attributes:
        parents: A row of indices for each variable, filled up with -1.
        order: The variables, each after its parents.
        tables: The probability that a variable is 1, for each pattern of its parents' values. The
            first parent is the pattern's lowest bit.
    """

    parents: Array
    order: Array
    tables: Array

    @classmethod
    def uniform(cls, size: int, max_parents: int = 1) -> Self:
        """Independent fair bits, with room for parents."""
        size, slots = to_int("size", size, 1), to_int("max_parents", max_parents, 1, MAX_PARENTS)
        parents, order = jnp.full((size, slots), -1, np.int32), jnp.arange(size, dtype=np.int32)
        return cls(parents, order, jnp.full((size, 2**slots), 0.5, float))

    @classmethod
    def fit(cls, xs: Any, parents: Any, pseudocount: Any = 1.0) -> Self:
        """The tables for given `parents`."""
        xs = base.bit_sample(xs)
        parents = _checked_parents("parents", parents, xs.shape[1])
        return cls(*_tabulate(xs, parents, to_number("pseudocount", pseudocount, 0)))

    @classmethod
    def chain(cls, xs: Any, pseudocount: Any = 1.0) -> Self:
        """From the bit of least entropy, keep appending that of least entropy given the last."""
        return cls.fit(xs, pairs.greedy_chain(pairs.mutual_information(xs))[:, None], pseudocount)

    @classmethod
    def tree(cls, xs: Any, pseudocount: Any = 1.0) -> Self:
        """The tree with the most mutual information along its edges (Chow and Liu)."""
        parents = pairs.spanning_forest(pairs.mutual_information(xs), 0.0)
        return cls.fit(xs, parents[:, None], pseudocount)

    @classmethod
    def forest(cls, xs: Any, threshold: Any = 3.84, pseudocount: Any = 1.0) -> Self:
        """The forest of largest chi-square statistics, among those that reach `threshold`."""
        parents = pairs.spanning_forest(pairs.chi_squared(xs), to_number("threshold", threshold, 0))
        return cls.fit(xs, parents[:, None], pseudocount)

    @classmethod
    def search(
        cls,
        xs: Any,
        score: str = "bic",
        max_parents: int = 4,
        penalty: Any = 0.5,
        start: Network | None = None,
        pseudocount: Any = 1.0,
    ) -> Self:
        """Keep making the change of one edge that raises `network_score` most.

        Args:
            start: A network with the same `max_parents` to begin from; edges may then be deleted
                too. Without one the search begins with no edges, and only adds them.
        """
        xs = pairs.pairwise_sample(xs)
        parents = cls.uniform(xs.shape[1], max_parents).parents
        if start is not None:
            if not isinstance(start, Network) or start.parents.shape != parents.shape:
                raise ValueError(
                    f"start must be a Network of {xs.shape[1]} bits and max_parents={max_parents}, "
                    "such as an earlier result of search or Network.uniform."
                )
            parents = start.parents
        found = _search(xs, _score(len(xs), score, penalty), parents, start is not None)
        return cls.fit(xs, found, pseudocount)

    @classmethod
    def complete(cls, xs: Any, block: int | None = None, pseudocount: Any = 1.0) -> Self:
        """The full joint table of up to 12 bits, or one for each `block` neighbouring bits."""
        xs = base.bit_sample(xs)
        size = xs.shape[1]
        block = to_int("block", size if block is None else block, 1, MAX_PARENTS + 1)
        variables = np.arange(size)[:, None]
        earlier = variables // block * block + np.arange(max(min(block, size) - 1, 1))
        return cls.fit(xs, np.where(earlier < variables, earlier, -1), pseudocount)

    def packed(self, key: Array, n: int) -> Array:
        """`draw`, as the genomes of a `Binary` space."""
        return sampling.ancestral(key, n, self.parents, self.order, self.tables)

    def draw(self, key: Array, n: int) -> Array:
        return bitstrings.unpack(self.packed(key, n), len(self.parents))

    def edges(self) -> list[tuple[int, int]]:
        """Each edge as `(parent, child)`. It cannot be traced."""
        rows = enumerate(np.asarray(self.parents).tolist())
        return sorted((parent, child) for child, own in rows for parent in own if parent >= 0)

    def joint(self) -> Array:
        """The probability of every string of up to 20 bits, with an axis for each bit."""
        size = len(self.parents)
        if size > _MAX_JOINT:
            raise ValueError(f"joint lists up to {_MAX_JOINT} bits, not {size}. Use sample.")
        return _joint(self.parents, self.tables).reshape((2,) * size)


def network_score(xs: Any, parents: Any, score: str = "bic", penalty: Any = 0.5) -> Array:
    """How well the structure `parents` suits the bits `xs`; higher is better.

    "k2" is the logarithm of the K2 score. "bic" is the log-likelihood, less `penalty * ln(n)` for
    each free parameter; only it reads `penalty`.
    """
    xs = base.bit_sample(xs)
    parents = _checked_parents("parents", parents, xs.shape[1])
    return _total(xs, _score(len(xs), score, penalty), parents)


def _checked_parents(name: str, parents: Any, size: int) -> Any:
    shape = np.shape(parents) if hasattr(parents, "shape") else np.array(parents, object).shape
    if len(shape) != 2 or shape[0] != size or not 1 <= shape[1] <= MAX_PARENTS:
        raise ValueError(
            f"{name} must have a row for each of the {size} bits, filled up with -1 to one length "
            f"from 1 to {MAX_PARENTS}, not shape {shape}."
        )
    parents = whole_array(name, parents, shape, -1, size - 1, np.int32)
    if not is_traced(parents):
        ordered = np.sort(parents)
        if (twice := np.argwhere((np.diff(ordered) == 0) & (ordered[:, 1:] >= 0))).size:
            raise ValueError(f"{name} lists a parent of bit {twice[0, 0]} twice. Put -1 for one.")
        try:
            graphlib.TopologicalSorter(dict(enumerate(parents.tolist()))).prepare()
        except graphlib.CycleError as error:
            raise ValueError(f"{name} has the cycle {error.args[1]}. Remove an edge.") from None
    return parents


def _score(n: int, score: str, penalty: Any) -> networks.Score:
    # Terms that are linear in the counts cancel. Without them the tables keep more digits.
    counts = np.arange(n + 2)
    logs = np.log(np.maximum(counts, 1))
    linear, cost = counts[:-1] * math.log(n), to_number("penalty", penalty, 0) * math.log(n)
    if one_of("score", score, _SCORES) == "k2":
        factorials = np.cumsum(logs)
        part, whole, cost = factorials[:-1], factorials[1:], cost * 0
    else:
        part = whole = (counts * logs)[:-1]
    tables: Any = [(table - linear).astype(float_dtype()) for table in (part, whole)]
    return networks.Score(tables[0], tables[1], jnp.asarray(cost, float))


@functools.partial(jax.jit, static_argnums=3)
def _search(xs: Array, score: networks.Score, parents: Array, deleting: bool) -> Array:
    # The search keeps each variable's parents in its first slots.
    return networks.search(tallies.to_columns(xs), score, -jnp.sort(-parents), deleting)


@jax.jit
def _total(xs: Array, score: networks.Score, parents: Array) -> Array:
    counts = tallies.network_counts(tallies.to_columns(xs), len(xs), parents)
    return score.term(*counts).sum() - score.cost * (1 << (parents >= 0).sum(1)).sum()


@jax.jit
def _tabulate(xs: Array, parents: Array, pseudocount: Array) -> tuple[Array, Array, Array]:
    zeros, ones = tallies.network_counts(tallies.to_columns(xs), len(xs), parents)
    total = zeros + ones + 2 * pseudocount
    tables = jnp.where(total > 0, (ones + pseudocount) / total, 0.5)
    return parents, networks.ancestral_order(parents), tables


@jax.jit
def _joint(parents: Array, tables: Array) -> Array:
    size, slots = parents.shape
    strings = jnp.arange(2**size)

    def times(product: Array, family: tuple[Array, Array, Array]) -> tuple[Array, None]:
        child, own, table = family
        # An empty slot reads the bit above the string, which is 0.
        pattern = sum((strings >> (size - 1 - own[j]) & 1) << j for j in range(slots))
        is_one = strings >> (size - 1 - child) & 1 == 1
        return product * jnp.where(is_one, table[pattern], 1 - table[pattern]), None

    return jax.lax.scan(times, jnp.ones(2**size, float), (jnp.arange(size), parents, tables))[0]
