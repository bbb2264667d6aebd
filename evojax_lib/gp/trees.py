"""The space of programs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import integers, random
from evojax_kernels.programs import draws
from evojax_lib.core.arrays import float_dtype, is_traced
from evojax_lib.core.checks import suggestion, to_float, to_int, to_number
from evojax_lib.core.space import Space
from evojax_lib.core.struct import static
from evojax_lib.gp import text
from evojax_lib.gp.grammar import Grammar
from evojax_lib.gp.initialisers import Initialiser, RampedHalfAndHalf, Request
from evojax_lib.gp.program import Program

MAX_NODES = 4096


class Rows(NamedTuple):
    """One tree of each of `n` programs: arrays `(n, nodes)` as in `Program`."""

    ops: Array
    values: Array
    depths: Array

    @property
    def places(self) -> np.ndarray:
        return np.arange(self.ops.shape[1], dtype=np.int32)


class Trees(Space):
    """Programs of limited size and depth. A candidate is a `Program`.

    Args:
        primitives: Names of built-in functions, JAX functions, and `Primitive`, `Variable`,
            `Constant`, `ADF`, `Action` or `Branch` objects.
        max_nodes: The most nodes in each tree, up to 4,096.
        max_depth: The most nodes on a path from the root; None for no limit.
        init: How random trees are drawn; by default `RampedHalfAndHalf(2, 6)`.
        outputs: The number of trees that give a result.
        dtype: `float`, `int` or `bool`, for all values. By default `bool` if every function is
            bitwise, otherwise `float`.
        weights: By name, how often a symbol is drawn relative to the others; by default 1. Every
            `Constant` is named "constant".
    """

    weights: Any
    grammar: Grammar = static()
    max_nodes: int = static()
    max_depth: int = static()
    init: Initialiser = static()

    def __init__(
        self,
        primitives: Sequence[Any],
        max_nodes: int = 64,
        *,
        max_depth: int | None = 17,
        init: Initialiser | None = None,
        outputs: int = 1,
        dtype: type | None = None,
        weights: Mapping[str, float] | None = None,
    ) -> None:
        grammar = Grammar.of(primitives, to_int("Trees: outputs", outputs, 1), dtype)
        max_nodes = to_int("Trees: max_nodes", max_nodes, 1, MAX_NODES)
        depth = to_int("Trees: max_depth", max_nodes if max_depth is None else max_depth, 1)
        vars(self).update(
            weights=_weights(grammar, weights or {}),
            grammar=grammar,
            max_nodes=max_nodes,
            max_depth=min(depth, max_nodes),
            init=checked_initialiser("Trees: init", RampedHalfAndHalf() if init is None else init),
        )

    @property
    def size(self) -> int:
        return len(self.grammar.trees) * self.max_nodes

    def prepared(self) -> Self:
        return self.replace(weights=to_float("weights", self.weights))

    def parse(self, source: str) -> Program:
        """The program of an S-expression. Each of several trees follows its name and a colon."""
        trees = text.read(self.grammar, source, float(np.finfo(float_dtype()).max))
        size = max(map(len, trees))
        if size > self.max_nodes:
            raise ValueError(f"The program has {size} nodes, but max_nodes is {self.max_nodes}.")
        return self.check(
            "The program", Program.of(self.grammar, trees, self.max_nodes, float_dtype())
        )

    def sample(self, key: Array, n: int) -> Program:
        count = len(self.grammar.trees)
        kinds = jnp.arange(count * n, dtype=np.int32) // n
        rows = self.random_rows(key, kinds, self.init)
        leaves = (leaf.reshape(count, n, -1).swapaxes(0, 1) for leaf in self.padded(rows))
        return Program(*leaves, self.grammar)  # type: ignore[call-arg, arg-type]

    def decode(self, genome: Program) -> Program:
        return genome

    def encode(self, x: Program) -> Program:
        return x.replace(values=x.values.astype(float))

    def check(self, name: str, x: Any, batch: tuple[int, ...] = (), within: bool = True) -> Program:
        if isinstance(x, str) and not batch:
            return self.parse(x)
        if not isinstance(x, Program) or x.grammar != self.grammar:
            raise TypeError(
                f"{name} must be a Program with the primitives of this space, not {x!r}. "
                "Make one with space.parse(text)."
            )
        shape = (*batch, len(self.grammar.trees), self.max_nodes)
        if x.ops.shape != shape:
            raise ValueError(
                f"{name} has arrays of shape {x.ops.shape}, but {shape} is needed. For another "
                "max_nodes use space.parse(str(program))."
            )
        x = x.replace(values=to_float(name, x.values))
        if within and not is_traced(x):
            if (depth := np.max(x.depths)) > self.max_depth:
                raise ValueError(f"{name} has depth {depth}, but max_depth is {self.max_depth}.")
            if not np.isfinite(x.values).all():
                raise ValueError(f"{name} has a constant that is not finite in {x.values.dtype}.")
        return x

    def random_rows(self, key: Array, kinds: Array, init: Initialiser) -> Rows:
        """Random trees for the places `kinds` in a program, in arrays no longer than they need."""
        shape_key, label_key = random.split(key)
        arities = self.grammar.column("arity")
        classes = arities[:, None] == np.arange(arities.max() + 1)
        odds = (self._odds()[:, :, None] * classes).sum(1).astype(np.float32)
        counts = self.grammar.allowed.astype(int) @ classes
        length = min(self.max_nodes, init.most_nodes(int(arities.max())))
        request = Request(odds[kinds].T, counts, kinds, length, self.max_depth)
        shapes = init.shapes(shape_key, request)
        words = draws.words(label_key, (2, len(kinds), length))
        ops, values = self.random_symbols(words, kinds[:, None], shapes.arities.T)
        used = shapes.depths.T > 0
        return Rows(ops * used, jnp.where(used, values, 0), shapes.depths.T.astype(np.int16))

    def padded(self, rows: Rows) -> Rows:
        return jax.tree.map(lambda a: jnp.pad(a, ((0, 0), (0, self.max_nodes - a.shape[1]))), rows)

    def random_symbols(self, words: Array, kinds: Array, arities: Array) -> tuple[Array, Array]:
        """Opcodes of the given arities for trees of the given kinds, and their values.

        Each takes two random words, `words[0]` and `words[1]`.
        """
        known = self.grammar.column("arity")
        order = np.argsort(known, kind="stable")
        # One wheel for all: the slots of a tree and an arity lie together. Integer sums are exact.
        odds = self._odds()[:, order].reshape(-1)
        widths = jnp.ceil(odds * (2**29 / odds.sum())).astype(np.int32)
        edges = jnp.cumsum(jnp.pad(widths, (1, 0)), dtype=np.int32)
        starts = jnp.asarray(np.searchsorted(known[order], np.arange(known.max() + 2)), np.int32)
        low, high = (edges[kinds * len(known) + starts[arities + k]] for k in (0, 1))
        pointers = low + integers.scale(words[0], high - low)
        method = "compare_all" if len(odds) <= 32 else "scan"
        slots = jnp.searchsorted(edges[1:], pointers, "right", method=method)
        ops = jnp.asarray(order, np.int16)[slots % len(known)]
        return ops, self.random_values(words[1], ops)

    def random_values(self, words: Array, ops: Array) -> Array:
        """For each opcode a fresh value: 0 unless it is a constant."""
        low, high, whole = (self.look_up(field, ops) for field in ("low", "high", "integer"))
        share = integers.fraction(words).astype(float)
        count = integers.scale(words, high.astype(np.int32) - low.astype(np.int32) + 1)
        return jnp.where(whole > 0, low.astype(np.int32) + count, low * (1 - share) + high * share)

    def look_up(self, field: str, ops: Array) -> Array:
        """A number that symbols have, or else 0, for each opcode."""
        column = self.grammar.column(field)
        result = jnp.zeros(ops.shape, np.int32 if field == "arity" else float)
        for op in np.flatnonzero(column):
            result = jnp.where(ops == np.int16(op), column[op].astype(result.dtype), result)
        return result

    def _odds(self) -> Array:
        """`(trees, symbols)`: the weights, and 0 where a tree may not hold a symbol."""
        return jnp.asarray(self.weights, float) * self.grammar.allowed


def checked_initialiser(name: str, init: Any) -> Initialiser:
    if not isinstance(init, Initialiser):
        raise TypeError(f"{name} must be an initialiser, such as gp.Grow(2, 6), not {init!r}.")
    return init.checked()


def _weights(grammar: Grammar, given: Mapping[str, float]) -> np.ndarray:
    names = [symbol.name for symbol in grammar.symbols]
    for name, weight in given.items():
        if name not in names:
            raise ValueError(
                f"Trees: weights names {name!r}, which is not among the primitives."
                f"{suggestion(str(name), names)}"
            )
        to_number(f"Trees: weights[{name!r}]", weight, positive=True)
    return np.array([given.get(name, 1) for name in names], np.float64)
