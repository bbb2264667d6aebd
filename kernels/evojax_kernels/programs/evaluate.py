"""Pure programs on a table of rows, a block at a time."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, custom_batching, lax

from evojax_kernels.native import read
from evojax_kernels.programs.forms import Form, Routine, total
from evojax_kernels.programs.machine import Machine, Prefix
from evojax_kernels.programs.registers import Block, forward, link, register_count

# A few registers and inputs of this many rows fit in a CPU's first cache.
_CPU_ROWS = 1024
# Long blocks make for small groups of programs, whose lengths differ little.
_WIDE_ROWS = 16384


def to_blocks(columns: Array, most: int | None = None) -> Array:
    """Columns `(k, rows)` as `(blocks, k, block_rows)`, padded with copies of the last row."""
    most = most or (_CPU_ROWS if jax.default_backend() == "cpu" else _WIDE_ROWS)
    k, rows = columns.shape
    blocks = math.ceil(rows / most)
    size = math.ceil(rows / blocks)
    size += -size % (64 if size > 32 else 8 if size > 1 else 1)
    padded = jnp.pad(columns, ((0, 0), (0, blocks * size - rows)), "edge")
    return padded.reshape(k, blocks, size).swapaxes(0, 1)


@dataclasses.dataclass(frozen=True)
class Outputs(Routine):
    """`(program, inputs)` gives the first `outputs` trees' values, `(blocks, outputs, rows)`.

    `inputs` comes from `to_blocks`, and has the dtype of the program's constants.
    """

    machine: Machine
    outputs: int

    def scratch(self, program: Prefix, inputs: Array, *rest: Any) -> Any:
        return jax.ShapeDtypeStruct((register_count(program), inputs.shape[2]), inputs.dtype)

    def run(self, form: Form, scratch: Any, *args: Any) -> tuple[Any, Any]:
        program, inputs, *rest = args
        blocks, count, rows = inputs.shape
        trees = range(len(self.machine.members))
        codes = [link(self.machine, form, program, tree, count) for tree in trees]
        table = inputs.reshape(-1, rows)

        def visit(registers: Array, i: Array) -> tuple[Array, Any]:
            values = []
            for tree in range(self.outputs):
                block = Block(table, i * count, count)
                value, registers = forward(self.machine, form, codes, tree, block, registers)
                values.append(value)
            return registers, self.digest(jnp.stack(values), i, *rest)

        scratch, results = lax.scan(visit, scratch, jnp.arange(blocks, dtype=np.int32))
        return self.conclude(results), scratch

    def digest(self, values: Array, block: Array, *rest: Any) -> Any:
        return values

    def conclude(self, results: Any) -> Any:
        return results


@dataclasses.dataclass(frozen=True)
class Total(Outputs):
    """`(program, inputs, targets, rows)` gives the sum of `term(target, output)` over the rows.

    `term` takes one row, as vectors over the outputs, and returns a scalar or a short vector.
    """

    term: Callable[[Array, Array], Array]

    def digest(self, values: Array, block: Array, *rest: Any) -> Any:
        targets, rows = rest
        size = values.shape[1]
        terms = jax.vmap(self.term, 1, -1)(read(targets, block), values)
        terms = jnp.where(jnp.arange(size, dtype=np.int32) < rows - block * size, terms, 0)
        return total(terms) if terms.ndim == 1 else jnp.stack([total(part) for part in terms])

    def conclude(self, results: Any) -> Any:
        # Compensated: a million rows make a thousand terms.
        def add(carry: Any, term: Array) -> tuple[Any, None]:
            value, lost = carry
            new = value + (term - lost)
            lost = lax.optimization_barrier(new - value) - (term - lost)
            return (new, jnp.where(jnp.isfinite(lost), lost, 0)), None

        zero = jnp.zeros_like(results[0])
        return results[0] if len(results) == 1 else lax.scan(add, (zero, zero), results)[0][0]


def outputs(machine: Machine, count: int, program: Prefix, columns: Array) -> Array:
    """The first `count` trees' values `(count, rows)` on columns `(inputs, rows)`.

    A `vmap` over the columns alone becomes more rows.
    """

    def plain(program: Prefix, columns: Array) -> Array:
        values = Outputs(machine, count)(program, to_blocks(columns))
        return values.swapaxes(0, 1).reshape(count, -1)[:, : columns.shape[1]]

    folding = custom_batching.custom_vmap(plain)

    @folding.def_vmap
    def many(size: int, batched: Any, program: Prefix, columns: Array) -> tuple[Array, bool]:
        if any(batched[0]):
            axes = jax.tree.map(lambda flag: 0 if flag else None, tuple(batched))
            return jax.vmap(plain, axes)(program, columns), True
        folded = columns.swapaxes(0, 1).reshape(columns.shape[1], -1)
        values = outputs(machine, count, program, folded)
        return values.reshape(count, size, -1).swapaxes(0, 1), True

    return folding(program, columns)
