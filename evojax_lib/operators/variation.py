"""The protocols of crossover and mutation, and their use on any space or pytree of spaces.

The functions here take genomes and raw keys, and are for algorithms. Calling an operator takes
candidates and any key, and is for users.
"""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from evojax_kernels import integers
from evojax_lib.core import keys
from evojax_lib.core.arrays import PyTree, rows_of, select
from evojax_lib.core.space import Product, Space, as_space, named_parts
from evojax_lib.core.struct import Struct, setting


class Crossover(Struct):
    """Makes one child of each pair of parents. A subclass writes `handles` and `combine`.

    Attributes:
        probability: That a pair is crossed; otherwise the child is a copy of the first parent.
    """

    _: dataclasses.KW_ONLY
    probability: float = setting(0.9, low=0, high=1)

    def handles(self, space: Space) -> bool:
        """Whether it works on the genomes of this space, which is not a pytree of spaces."""
        raise NotImplementedError

    def combine(self, key: Array, space: Any, first: PyTree, second: PyTree) -> PyTree:
        """A valid child for each row of the parents' genomes."""
        raise NotImplementedError

    def __call__(self, key: Any, space: Any, first: PyTree, second: PyTree) -> PyTree:
        """The children of two populations of candidates, row by row.

        The same key with the parents swapped gives their siblings.
        """
        space = as_space(space)
        first = checked_population("first", space, first)
        second = space.check("second", second, (rows_of(first),))
        operator = checked_operator("crossover", self, space)
        return _cross_candidates(keys.to_words(key), space, operator, first, second)


class Complementary(Crossover):
    """A crossover that can share out a couple's variables between its two children."""

    def siblings(self, key: Array, space: Any, first: PyTree, second: PyTree) -> PyTree:
        """`combine`, with the same draws for rows 2i and 2i + 1."""
        raise NotImplementedError


class Mutation(Struct):
    """Changes candidates at random. A subclass writes `handles` and `perturb`.

    Attributes:
        rate: The probability of a change; the subclass says of what, and what None stands for.
    """

    rate: float | None = setting(None, low=0, high=1)

    def handles(self, space: Space) -> bool:
        """Whether it works on the genomes of this space, which is not a pytree of spaces."""
        raise NotImplementedError

    def usual_rate(self, space: Any, total: int) -> Any:
        """The rate when none is given, where `space` is part of a space of `total` variables."""
        return min(1 / total, 0.5)

    def perturb(self, key: Array, space: Any, genomes: PyTree, rate: Any, forced: Any) -> PyTree:
        """Valid mutants of the genomes. Rows in the mask `forced`, if not None, always mutate."""
        raise NotImplementedError

    def __call__(self, key: Any, space: Any, xs: PyTree) -> PyTree:
        """The mutants of a population of candidates."""
        space = as_space(space)
        operator = checked_operator("mutation", self, space)
        xs = checked_population("xs", space, xs)
        return _mutate_candidates(keys.to_words(key), space, operator, xs)


class WholeMutation(Mutation):
    """A mutation whose `rate` is for each candidate. A subclass writes `handles` and `change`.

    The default rate is one half, times the space's share of all variables.
    """

    def change(self, key: Array, space: Any, genomes: PyTree) -> PyTree:
        """A valid mutant of every genome."""
        raise NotImplementedError

    def usual_rate(self, space: Any, total: int) -> Any:
        return 0.5 * space.size / total

    def perturb(self, key: Array, space: Any, genomes: PyTree, rate: Any, forced: Any) -> PyTree:
        coin_key, change_key = integers.fork(key)
        chosen = integers.coins(coin_key, (rows_of(genomes),), rate)
        chosen = chosen if forced is None else chosen | forced
        return select(chosen, self.change(change_key, space, genomes), genomes)


@functools.singledispatch
def default_crossover(space: Space) -> Crossover | None:
    """The crossover that suits a kind of space. A new kind adds its own with `.register`."""
    return None


@functools.singledispatch
def default_mutation(space: Space) -> Mutation | None:
    """The mutation that suits a kind of space. A new kind adds its own with `.register`."""
    return None


class DefaultCrossover(Crossover):
    """For each space, its `default_crossover`, with this probability."""

    def handles(self, space: Space) -> bool:
        return default_crossover(space) is not None


class DefaultMutation(Mutation):
    """For each space, its `default_mutation`, at this rate if one is given."""

    def handles(self, space: Space) -> bool:
        return default_mutation(space) is not None


def cross(
    key: Array,
    space: Space,
    crossover: Any,
    first: PyTree,
    second: PyTree,
    allowed: Any = True,
    couples: bool = False,
) -> PyTree:
    """A child for each row of the parents' genomes. Rows not `allowed` copy the first parent.

    With `couples`, rows 2i and 2i + 1 hold the same parents in either order. Where crossover only
    exchanges variables, each of their children then gets what the other does not.
    """
    parts, rows, operators = parts_of(space), rows_of(first), assign("crossover", crossover, space)
    coin_key, *part_keys = integers.fork(key, 1 + len(parts))
    couples = couples and all(isinstance(operator, Complementary) for operator in operators)
    children = []
    for own_key, part, operator, a, b in zip(
        part_keys,
        parts,
        operators,
        split_parts(space, first),
        split_parts(space, second),
        strict=True,
    ):
        # All parts toss the same coin, so a candidate is crossed as a whole.
        crossed = integers.coins(coin_key, (rows,), operator.probability)
        if couples:
            crossed, child = twice(crossed[::2], rows), operator.siblings(own_key, part, a, b)
        else:
            child = operator.combine(own_key, part, a, b)
        children.append(select(crossed & allowed, child, a))
    return join_parts(space, children)


def twice(draws: Array, rows: int) -> Array:
    """A draw for each couple as one for each of its `rows`."""
    return lax.optimization_barrier(draws).repeat(2, 0)[:rows]


def mutate(key: Array, space: Space, mutation: Any, genomes: PyTree, forced: Any = None) -> PyTree:
    """The mutants of genomes. Rows in the mask `forced` mutate even if chance would spare them."""
    return perturbed(key, space, assign("mutation", mutation, space), genomes, forced)


def perturbed(key: Array, space: Space, operators: Any, genomes: PyTree, forced: Any) -> PyTree:
    """`mutate`, with a list of one operator for each part."""
    parts = parts_of(space)
    place_key, *part_keys = integers.fork(key, 1 + len(parts))
    place = integers.below(place_key, (rows_of(genomes),), space.size)
    mutants = []
    for own_key, part, operator, own in zip(
        part_keys, parts, operators, split_parts(space, genomes), strict=True
    ):
        rate = operator.usual_rate(part, space.size) if operator.rate is None else operator.rate
        here = None if forced is None else forced & (place >= 0) & (place < part.size)
        mutants.append(operator.perturb(own_key, part, own, rate, here))
        place -= part.size
    return join_parts(space, mutants)


def vary(
    key: Array,
    space: Space,
    crossover: Any,
    mutation: Any,
    first: PyTree,
    second: PyTree,
    allowed: Any = True,
    couples: bool = False,
) -> PyTree:
    """`cross`, then `mutate`."""
    cross_key, mutate_key = integers.fork(key)
    children = cross(cross_key, space, crossover, first, second, allowed, couples)
    return mutate(mutate_key, space, mutation, children)


def neighbours(key: Array, space: Space, mutation: Any, genomes: PyTree) -> PyTree:
    """Mutants for local search: chance spares no row. At a rate of 0 each makes just one move."""
    return mutate(key, space, mutation, genomes, jnp.ones(rows_of(genomes), bool))


def can_vary(role: str, operator: Any, space: Space) -> bool:
    """Whether `operator` fits the space as its "crossover" or "mutation"."""
    try:
        assign(role, operator, space)
    except TypeError, ValueError:
        return False
    return True


def checked_operator(role: str, operator: Any, space: Space) -> Any:
    """`operator` with its settings checked; raises unless it fits the space in that role."""
    assign(role, operator, space)
    return jax.tree.map(
        lambda own: own.checked(), operator, is_leaf=lambda node: isinstance(node, Struct)
    )


def checked_population(name: str, space: Space, xs: PyTree) -> PyTree:
    """A user's candidates along a leading axis of any length."""
    first = named_parts(name, xs, jax.tree.structure(space.example()))[0][1]
    if not hasattr(first, "__len__") or getattr(first, "shape", None) == ():
        raise ValueError(f"{name} must hold a population along its first axis, not {xs!r}.")
    return space.check(name, xs, (len(first),))


def parts_of(space: Space) -> tuple[Space, ...]:
    """The spaces of a pytree of spaces, or the one space."""
    return space.parts if isinstance(space, Product) else (space,)


def split_parts(space: Space, genomes: PyTree) -> tuple[PyTree, ...]:
    """The genomes of each of `parts_of(space)`."""
    return genomes if isinstance(space, Product) else (genomes,)


def join_parts(space: Space, genomes: list[PyTree]) -> PyTree:
    """The inverse of `split_parts`."""
    return tuple(genomes) if isinstance(space, Product) else genomes[0]


_ROLES: dict[str, tuple[Any, Any, Any, str]] = {
    "crossover": (Crossover, DefaultCrossover, default_crossover, "Uniform()"),
    "mutation": (Mutation, DefaultMutation, default_mutation, "BitFlip()"),
}


def assign(role: str, operator: Any, space: Space) -> list[Any]:
    """An operator for each part of the space.

    One operator goes to every part that it handles, and the others get their default. A pytree of
    operators goes to the matching parts, None standing for the default.
    """
    kind, usual, *_ = _ROLES[role]
    parts = parts_of(space)
    if isinstance(space, Product) and isinstance(operator, dict | list | tuple):
        named = named_parts(role, operator, space.structure)
    elif isinstance(operator, kind) and any(map(operator.handles, parts)):
        other = usual(probability=operator.probability) if kind is Crossover else usual()
        named = [(role, operator if operator.handles(part) else other) for part in parts]
    else:
        named = [(role, operator)] * len(parts)
    return [_resolve(role, *pair, part) for pair, part in zip(named, parts, strict=True)]


def _resolve(role: str, name: str, operator: Any, space: Space) -> Any:
    kind, usual, lookup, example = _ROLES[role]
    operator = usual() if operator is None else operator
    if not isinstance(operator, kind):
        raise TypeError(
            f"{name} must be a {kind.__name__}, such as operators.{example}, not {operator!r}."
        )
    default = lookup(space)
    if not operator.handles(space):
        remedy = f"Use {type(default).__name__}()" if default else "Write one for that space"
        raise TypeError(
            f"{name}={type(operator).__name__}() does not work on a {type(space).__name__} "
            f"space. {remedy}."
        )
    if not isinstance(operator, usual):
        return operator
    return default.replace(**{k: v for k, v in vars(operator).items() if v is not None})


@jax.jit
def _cross_candidates(key: Array, space: Space, operator: Any, *parents: PyTree) -> PyTree:
    first, second = map(jax.vmap(space.encode), parents)
    return jax.vmap(space.decode)(cross(key, space, operator, first, second))


@jax.jit
def _mutate_candidates(key: Array, space: Space, operator: Any, xs: PyTree) -> PyTree:
    return jax.vmap(space.decode)(mutate(key, space, operator, jax.vmap(space.encode)(xs)))
