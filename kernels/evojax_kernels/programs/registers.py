"""A register machine that evaluates one pure program on a block of rows.

Leaves are operands, so only function nodes cost an instruction. An operand is one integer. With
`n = len(code.steps)`, it is a register below `n`, a constant from `n`, and an input from `2 n`.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_kernels.native import gather, places, read, write
from evojax_kernels.programs.forms import Form
from evojax_kernels.programs.machine import Kind, Machine, Prefix


class Code(NamedTuple):
    """One tree as instructions.

    Attributes:
        steps: For each instruction its branch, its target register and its operands. The first
            `count` are the tree's; the rest write to the last register, which nothing reads.
        result: The operand that holds the tree's value.
        constants, places: The first `constant_count` are the tree's constants and their nodes.
    """

    steps: Array
    count: Array  # type: ignore[assignment]
    result: Array
    constants: Array
    places: Array
    constant_count: Array


class Block(NamedTuple):
    """The inputs of a block of rows: `count` consecutive rows of `table`, from `first`."""

    table: Array
    first: Any
    count: int  # type: ignore[assignment]


def register_count(program: Prefix) -> int:
    return program.ops.shape[-1] + 2


def workers(machine: Machine, tree: int) -> list[int]:
    """The opcodes of a tree that are instructions, in the order of their branches."""
    return [op for op in machine.members[tree] if machine.symbols[op].kind >= Kind.FUNCTION]


def link(
    machine: Machine, form: Form, program: Prefix, tree: int, inputs: int, keep: bool = False
) -> Code:
    """Translate a tree, from its last node to its first.

    With `keep` each instruction has a register of its own, as `backward` needs. Otherwise
    registers are reused as a stack, and the few in use stay in cache.
    """
    ops, values, size = (leaf[tree] for leaf in program)
    n, width = register_count(program), machine.width
    kinds, own = machine.column("kind"), workers(machine, tree)
    detail = 2 * n + machine.column("index") + inputs * (kinds == Kind.ARGUMENT)
    detail[own] = np.arange(len(own))
    table = np.stack([kinds, machine.column("arity"), detail], 1).astype(np.int32)
    idle = np.array([0, n - 1] + [2 * n] * width, np.int32)
    if form.wide:
        return _link_at_once(table, idle, ops, values, size, keep)

    def visit(i: Array, carry: Any) -> Any:
        steps, stack, constants, nodes, count, found, height = carry
        node = size - 1 - i
        kind, arity, detail = read(table, read(ops, node))
        works, constant = kind >= Kind.FUNCTION, kind == Kind.CONSTANT
        operands = [jnp.where(j < arity, read(stack, height - 1 - j), 2 * n) for j in range(width)]
        slot = height - arity
        target = count if keep else slot
        step = jnp.where(works, jnp.stack([detail, target, *operands]), idle)
        source = jnp.where(works, target, jnp.where(constant, n + found, detail))
        step, source = lax.optimization_barrier((step, source))
        return (
            write(steps, count, step),
            write(stack, slot, source),
            write(constants, found, read(values, node)),
            write(nodes, found, node),
            count + works,
            found + constant,
            slot + 1,
        )

    zero, zeros = np.int32(0), jnp.zeros(n, np.int32)
    carry = jnp.broadcast_to(idle, (n, len(idle))), zeros, jnp.zeros(n, values.dtype), zeros
    steps, stack, constants, nodes, count, found, _ = form.loop(
        size, visit, (*carry, zero, zero, zero)
    )
    return Code(steps, count, stack[0], constants, nodes, found)


def _link_at_once(
    table: np.ndarray, idle: np.ndarray, ops: Array, values: Array, size: Array, keep: bool
) -> Code:
    """The wide form of `link`. An operand is the nearest later node that leaves its value in the
    operand's place on the stack, and those places are running sums."""
    n, nodes = len(ops) + 2, places(len(ops))
    kind, arity, detail = gather(jnp.asarray(table), ops).T
    works, constant = ((nodes < size) & m for m in (kind >= Kind.FUNCTION, kind == Kind.CONSTANT))
    count, found, height = (
        lax.cumsum(amounts, reverse=True) - amounts
        for amounts in jnp.stack([works, constant, (1 - arity) * (nodes < size)])
    )
    target = count if keep else height - arity
    source = jnp.where(works, target, jnp.where(constant, n + found, detail))
    operands = []
    for j in range(len(idle) - 2):
        fits = (nodes > nodes[:, None]) & (height - arity == (height - 1 - j)[:, None])
        child = jnp.where(fits, nodes, len(ops) - 1).min(1)
        operands.append(jnp.where(j < arity, gather(source, child), 2 * n))

    def packed(wanted: Array, index: Array, rows: Array, blank: Any) -> Array:
        out = jnp.full((n, *rows.shape[1:]), blank, rows.dtype)
        return out.at[jnp.where(wanted, index, n)].set(rows, mode="drop")

    return Code(
        packed(works, count, jnp.stack([detail, target, *operands], 1), idle),
        works.sum(dtype=np.int32),
        source[0],
        packed(constant, found, values, 0),
        packed(constant, found, nodes, 0),
        constant.sum(dtype=np.int32),
    )


def forward(
    machine: Machine,
    form: Form,
    codes: Sequence[Code],
    tree: int,
    block: Block,
    registers: Array,
    keep: bool = False,
) -> tuple[Array, Array]:
    """The value of a tree on a block, and the registers `(register_count, rows)` after it.

    Their contents are of use only if the tree was linked, and is run, with `keep`.
    """
    code = codes[tree]

    def branch(op: int, step: Array, registers: Array, *held: Array) -> Array:
        symbol = machine.symbols[op]
        args = [_read(code, block, registers, step[2 + j], *held) for j in range(symbol.arity)]
        if symbol.kind == Kind.FUNCTION:
            return _on_rows(symbol.fn, registers, *args)
        shared = lax.dynamic_slice_in_dim(block.table, block.first, block.count)
        inner = Block(jnp.concatenate([shared, *(arg[None] for arg in args)]), 0, block.count)
        return forward(machine, form, codes, symbol.index, inner, jnp.zeros_like(registers))[0]

    branches = [functools.partial(branch, op) for op in workers(machine, tree)]

    def execute(i: Array, registers: Array) -> Array:
        step = read(code.steps, i)
        return write(registers, step[1], _switch(form, step, branches, registers))

    def execute_holding(i: Array, carry: Any) -> Any:
        """Most results feed the next instruction. Only the others are stored."""
        registers, at, value = carry
        step, unused = read(code.steps, i), len(registers) - 1
        spent = (step[2:] == at).any() | (at == unused)
        registers = registers.at[jnp.where(spent, unused + 1, at)].set(value, mode="drop")
        return registers, step[1], _switch(form, step, branches, registers, at, value)

    held = []
    if branches and form.wide and not keep:
        start = registers, np.int32(len(registers) - 1), jnp.zeros_like(registers[0])
        registers, *held = form.loop(code.count, execute_holding, start)
    elif branches:
        registers = form.loop(code.count, execute, registers)
    return _read(code, block, registers, code.result, *held), registers


def backward(
    machine: Machine,
    form: Form,
    code: Code,
    block: Block,
    registers: Array,
    adjoints: Array,
    seed: Array,
) -> Array:
    """Differentiate the first tree, which `forward` has just run with `keep`, row by row.

    `adjoints` has a row for each operand, with one for all inputs. On return, the row of each
    constant is `seed` times the derivative by that constant, and 0 where that is not finite.
    """

    def branch(op: int, step: Array, registers: Array, adjoints: Array) -> tuple[Array, ...]:
        symbol = machine.symbols[op]
        args = [_read(code, block, registers, step[2 + j]) for j in range(symbol.arity)]
        pull = jax.vjp(functools.partial(_on_rows, symbol.fn, registers), *args)[1]
        parts = [jnp.where(jnp.isfinite(p), p, 0) for p in pull(read(adjoints, step[1]))]
        return (*parts, *[jnp.zeros_like(seed)] * (machine.width - symbol.arity))

    branches = [functools.partial(branch, op) for op in workers(machine, 0)]
    last = form.most(code.count) - 1

    def execute(i: Array, adjoints: Array) -> Array:
        step = read(code.steps, last - i)
        for j, part in enumerate(_switch(form, step, branches, registers, adjoints)):
            adjoints = write(adjoints, step[2 + j], part)
        return adjoints

    adjoints = write(adjoints, code.result, seed)
    return form.loop(code.count, execute, adjoints) if branches else adjoints


def _switch(form: Form, step: Array, branches: list[Any], *operands: Array) -> Any:
    if not form.wide:
        return lax.switch(step[0], branches, step, *operands)
    # Under vmap, a switch would first copy the shared inputs for each program.
    results = [branch(step, *operands) for branch in branches]
    return jax.tree.map(lambda *cases: lax.select_n(step[0], *cases), *results)


def _read(code: Code, block: Block, registers: Array, operand: Array, *held: Array) -> Array:
    """An operand's rows. `held` is a register and its value, which is not stored yet."""
    n = len(code.steps)
    stored = read(registers, jnp.where(operand < n, operand, 0))
    if held:
        stored = jnp.where(operand == held[0], held[1], stored)
    given = read(block.table, block.first + jnp.maximum(operand - 2 * n, 0))
    leaf = jnp.where(operand < 2 * n, read(code.constants, operand - n), given)
    return jnp.where(operand < n, stored, leaf)


def _on_rows(fn: Callable[..., Any] | None, registers: Array, *args: Array) -> Array:
    assert fn is not None
    value = jax.vmap(fn, axis_size=registers.shape[1])(*args)
    return value.astype(registers.dtype)
