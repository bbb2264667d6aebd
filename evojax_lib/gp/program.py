"""The candidate of a tree space."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels import bitstrings
from evojax_kernels.programs import evaluate
from evojax_kernels.programs.forms import total
from evojax_kernels.programs.machine import Prefix
from evojax_kernels.programs.walk import Walks
from evojax_lib.core.arrays import PyTree, is_traced, take
from evojax_lib.core.struct import Struct, static
from evojax_lib.gp import drawing, export, notation, text
from evojax_lib.gp.grammar import Grammar
from evojax_lib.gp.symbols import Constant
from evojax_lib.gp.text import Node


class Program(Struct):
    """One or more trees as prefix arrays `(trees, max_nodes)`; with leading axes, a population.

    Calling it, `error`, `run`, `nodes` and `depth` work under `jit` and `vmap`. Printing and
    exporting need one concrete program; `population[i]` picks one.

    Attributes:
        ops: Each node's place in `grammar.symbols`.
        values: The value of each node that is a constant; otherwise 0.
        depths: Each node's depth: 1 for the root, and 0 after the last node.
    """

    ops: Any
    values: Any
    depths: Any
    grammar: Grammar = static()

    @classmethod
    def of(cls, grammar: Grammar, trees: Sequence[Sequence[Node]], length: int, dtype: Any) -> Self:
        return cls(*text.to_arrays(grammar, trees, length, dtype), grammar)

    @property
    def nodes(self) -> Any:
        """The number of nodes in all trees."""
        return (self.depths > 0).sum((-2, -1), dtype=np.int32)

    @property
    def depth(self) -> Any:
        """The nodes on the longest path from a root to a leaf."""
        return self.depths.max((-2, -1)).astype(np.int32)

    @property
    def constants(self) -> np.ndarray:
        """The values of the constants, in the order in which they are printed."""
        nodes = [node for nodes in self.trees().values() for node in nodes]
        values = [node.value for node in nodes if isinstance(node.symbol, Constant)]
        return np.array(values, self.values.dtype)

    def __call__(self, *inputs: Any) -> Array:
        """The value for one input for each variable; arrays are broadcast and taken as cases.

        With several outputs, these lie along a new last axis.
        """
        self._check_call("a call", inputs)
        return _outputs(self, *inputs)

    def error(self, X: Any, y: Any, loss: Callable[[Array, Array], Any] | None = None) -> Array:
        """The sum of `loss(target, output)` over the rows, without storing the outputs.

        Args:
            X: `(rows, variables)`.
            y: `(rows,)`, or `(rows, outputs)` for several outputs.
            loss: For one row; it may return a short vector. By default the squared error or,
                for Booleans, the number of wrong outputs.
        """
        grammar = self.grammar
        X, y = checked_table(grammar, X, y)
        self._check_call("error", range(X.shape[1]))
        return _error(self, X, y, loss)

    def run(
        self,
        state: PyTree,
        *inputs: Any,
        passes: Any = 1,
        until: Callable[[PyTree], Any] | None = None,
    ) -> tuple[PyTree, Array]:
        """Run a program with actions or branches on scalar inputs: the last state and value.

        Args:
            passes: How often to run the tree.
            until: `until(state)` is asked before each pass, and ends the run if it holds.
        """
        self._check_call("run", inputs)
        if self.grammar.outputs > 1 or any(map(np.ndim, inputs)):
            raise ValueError("run takes scalar inputs and a program of one output. Use jax.vmap.")
        return _run(self, state, inputs, passes, until)

    def prefix(self, dtype: Any) -> Prefix:
        """The interpreter's view."""
        sizes = total((jnp.asarray(self.depths) > 0).astype(np.int32))
        return Prefix(
            jnp.asarray(self.ops, np.int32), jnp.asarray(self.values).astype(dtype), sizes
        )

    def trees(self) -> dict[str, list[Node]]:
        """Each tree's nodes in prefix order, by the tree's name."""
        if is_traced(self) or self.ops.ndim != 2:
            raise TypeError(
                "This needs one concrete program. Pick one from a population with xs[i]; "
                "under jit or vmap, call the program itself."
            )
        rows = zip(self.grammar.trees, *map(np.asarray, jax.tree.leaves(self)), strict=True)
        return {
            name: [
                Node(self.grammar.symbols[op], value)
                for op, value in zip(ops[depths > 0], values[depths > 0], strict=True)
            ]
            for name, ops, values, depths in rows
        }

    def sexpr(self) -> str:
        """The S-expression, which `Trees.parse` reads back exactly."""
        return self._lines(functools.partial(text.write, self.grammar), "{}: {}", "\n")

    def infix(self) -> str:
        """A formula. `pdiv(a, b)` is 1 where b is 0, and `plog(a)` is log|a|, or 0 at 0."""
        return self._lines(functools.partial(notation.written, notation.INFIX), "{} = {}", "\n")

    def latex(self) -> str:
        """`infix` for LaTeX's math mode."""
        write = functools.partial(notation.written, notation.LATEX)
        return self._lines(write, "{} = {}", r",\quad ", notation.LATEX.name)

    def sympy(self, protected: bool = True) -> Any:
        """A SymPy expression, or a list of them for several outputs.

        Args:
            protected: If False, leave out the cases and absolute values that protect division,
                logarithm and root. That reads better, but is the model only where they are idle.
        """
        trees, mains = self.trees(), self.grammar.trees[: self.grammar.outputs]
        results = [notation.to_sympy(trees, name, protected) for name in mains]
        return results if len(results) > 1 else results[0]

    def to_jax(self) -> Callable[..., Array]:
        """`f(*inputs, constants=None)`: straight-line JAX code, differentiable in both."""
        self._check_call("to_jax", self.grammar.variables)
        return functools.partial(export.on_device, self.grammar, self.trees())

    def draw(self, ax: Any = None) -> Any:
        """Draw the trees with matplotlib, and return the axes."""
        return drawing.draw(self.trees(), ax)

    def _lines(self, write: Any, layout: str, between: str, label: Any = str) -> str:
        trees = {name: write(nodes) for name, nodes in self.trees().items()}
        lines = (layout.format(label(name), tree) for name, tree in trees.items())
        return between.join(lines) if len(trees) > 1 else trees["main"]

    def _check_call(self, what: str, inputs: Sequence[Any]) -> None:
        if self.ops.ndim != 2:
            raise TypeError(f"{what} takes one program, not a population. Use xs[i] or jax.vmap.")
        if what != "run" and not self.grammar.pure:
            raise TypeError(f"A program with actions or branches needs run(state), not {what}.")
        export.check_inputs(self.grammar, inputs)

    def __getitem__(self, index: Any) -> Self:
        return take(self, jnp.arange(len(self))[index] if is_traced(self) else self._rows(index))

    def _rows(self, index: Any) -> Any:
        return index if is_traced(index) else np.arange(len(self))[index]

    def __len__(self) -> int:
        if self.ops.ndim == 2:
            raise TypeError("This is one program, not a population. For its size use .nodes.")
        return len(self.ops)

    def __iter__(self) -> Iterator[Self]:
        return (take(self, i) for i in range(len(self)))

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Program) or self.grammar != other.grammar:
            return False
        return all(map(np.array_equal, jax.tree.leaves(self), jax.tree.leaves(other), strict=True))

    def __str__(self) -> str:
        concrete = isinstance(self.ops, np.ndarray | jax.Array) and not is_traced(self)
        if concrete and self.ops.ndim == 2 and self.depths[:, 0].all():
            return self.sexpr()
        return f"<programs of shape {getattr(self.ops, 'shape', ())[:-2]}>"

    def __repr__(self) -> str:
        return f"Program({self})"


def checked_table(grammar: Grammar, X: Any, y: Any) -> tuple[Any, Any]:
    """`X` as `(rows, variables)` and `y` as `(rows, outputs)`; raises for NaN where concrete."""
    X, y = (a if isinstance(a, jax.Array) else np.asarray(a) for a in (X, y))
    X, y = (a[:, None] if a.ndim == 1 else a for a in (X, y))
    wanted = len(grammar.variables), grammar.outputs
    if X.ndim != 2 or not len(X) or (X.shape, y.shape) != tuple((len(X), k) for k in wanted):
        raise ValueError(
            f"X has shape {X.shape} and y {y.shape}, but (rows, {wanted[0]}) and "
            f"(rows, {wanted[1]}) are needed: a column for each variable, and for each output."
        )
    for name, table in (("X", X), ("y", y)):
        if not is_traced(table) and np.isnan(table).any():
            row, column = np.argwhere(np.isnan(table))[0]
            raise ValueError(f"{name} holds NaN in row {row}, column {column}. Drop or fill it.")
    return X, y


def columns_of(table: Array) -> Array:
    """`(rows, k)` as `(k, rows)`, with a column of zeros if there is none."""
    return table.T if table.shape[1] else jnp.zeros((1, len(table)), table.dtype)


@jax.jit
def _outputs(program: Program, *inputs: Any) -> Array:
    grammar = program.grammar
    arrays = jnp.broadcast_arrays(*(jnp.asarray(x).astype(grammar.dtype) for x in inputs or [0]))
    columns = jnp.stack([array.reshape(-1) for array in arrays])
    values = jnp.zeros((grammar.outputs, 0), grammar.dtype)
    if columns.size:
        prefix = program.prefix(grammar.dtype)
        values = evaluate.outputs(grammar.machine, grammar.outputs, prefix, columns)
    return values.T.reshape(arrays[0].shape + (grammar.outputs,) * (grammar.outputs > 1))


@dataclasses.dataclass(frozen=True)
class _Term:
    """A user's loss on vectors over the outputs."""

    loss: Callable[[Array, Array], Any] | None

    def __call__(self, target: Array, output: Array) -> Array:
        if self.loss is None:
            return ((target.astype(float) - output.astype(float)) ** 2).sum()
        pair = (target, output) if len(output) > 1 else (target[0], output[0])
        return jnp.asarray(self.loss(*pair)).astype(float)


def _wrong_bits(target: Array, output: Array) -> Array:
    """The last word of `target` marks the bits that are cases."""
    return lax.population_count((target[:-1] ^ output) & target[-1]).sum().astype(np.int32)


@functools.partial(jax.jit, static_argnums=3)
def _error(program: Program, X: Array, y: Array, loss: Any) -> Array:
    grammar = program.grammar
    inputs, targets = columns_of(X.astype(grammar.dtype)), y.T
    term: Callable[[Array, Array], Array] = _Term(loss)
    if grammar.packs and loss is None:
        targets = jnp.concatenate([targets.astype(bool), jnp.ones((1, len(y)), bool)])
        inputs, targets, term = bitstrings.pack(inputs), bitstrings.pack(targets), _wrong_bits
    summed = evaluate.Total(grammar.machine, grammar.outputs, term)
    blocks = map(evaluate.to_blocks, (inputs, targets))
    return summed(program.prefix(inputs.dtype), *blocks, np.int32(inputs.shape[1])).astype(float)


@functools.partial(jax.jit, static_argnums=4)
def _run(program: Program, state: PyTree, inputs: Any, passes: Any, until: Any) -> Any:
    dtype = program.grammar.dtype
    row = jnp.stack([jnp.asarray(x).astype(dtype) for x in inputs or [0]])
    state = jax.tree.map(lambda leaf: leaf.astype(leaf.dtype), state)
    return Walks(program.grammar.machine, until)(program.prefix(dtype), state, row, passes)
