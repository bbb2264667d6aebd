"""The two ways to run one routine for many programs.

A routine is written for one program, with loops as long as that program needs. The *serial* form,
for CPUs, takes the programs one after another inside one native function, so a `lax.switch` is a
jump and the scratch memory stays in cache. The *wide* form, for accelerators, takes a group of
programs in step: every loop runs as long as the longest, and its surplus trips must change nothing.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.extend
import jax.numpy as jnp
import numpy as np
from jax import Array, custom_batching, lax

from evojax_kernels.native import either, gather, marked, read
from evojax_kernels.programs.machine import Prefix
from evojax_kernels.sorting import argsort, inverse

_AXIS = "programs"
# The scratch memory of the programs that the wide form takes in step.
_WIDE_BYTES = 2**30

# What XLA can emit inside a native function. Anything else, such as a sort or a matrix product in
# a user's primitive, may need the runtime, and then the serial form runs as an ordinary loop.
_NATIVE = frozenset(
    """abs add add_any and atan2 bitcast_convert_type broadcast_in_dim ceil clamp clz concatenate
    cond convert_element_type copy cos custom_jvp_call div dynamic_slice dynamic_update_slice eq
    erf exp expm1 floor ge gt integer_pow iota is_finite jit le log log1p logistic lt max min mul
    ne neg not optimization_barrier or pad population_count pow reduce_and reduce_max reduce_min
    reduce_or reduce_sum rem reshape rev round rsqrt scan select_n shift_left
    shift_right_arithmetic shift_right_logical sign sin slice split sqrt square squeeze stack
    stop_gradient sub tan tanh transpose unstack while xor""".split()  # noqa: SIM905
)
# XLA hands larger reductions to a library.
_NATIVE_REDUCTION = 1024


@dataclasses.dataclass(frozen=True)
class Form:
    """What a routine must know about the way it is run."""

    wide: bool

    def loop(self, trips: Any, body: Callable[[Array, Any], Any], carry: Any) -> Any:
        """`carry = body(i, carry)` for `i` below `trips` or, if wide, below the largest `trips`."""
        trips = jnp.asarray(trips, np.int32)
        return lax.fori_loop(np.int32(0), self.most(trips), body, carry)

    def most(self, value: Array) -> Array:
        """`value` or, if wide, its largest among the programs."""
        return lax.pmax(value, _AXIS) if self.wide else value

    def only(self, wanted: Array, new: Any, old: Any) -> Any:
        """`new`, except on a surplus trip."""
        return either(wanted, new, old) if self.wide else new


@dataclasses.dataclass(frozen=True)
class Routine:
    """Work on one program. Subclasses are frozen dataclasses, so equal ones share a trace."""

    def scratch(self, *args: Any) -> Any:
        """The shapes of memory that one program leaves to the next. Its contents are arbitrary."""
        return None

    def run(self, form: Form, scratch: Any, *args: Any) -> tuple[Any, Any]:
        """The result, and the scratch memory."""
        raise NotImplementedError

    def __call__(self, *args: Any) -> Any:
        """The result for one program. Under `jax.vmap` this becomes `over`."""

        @custom_batching.custom_vmap
        def one(*args: Any) -> Any:
            none = tuple(False for _ in jax.tree.leaves(args))
            return jax.tree.map(lambda leaf: leaf[0], _either(self, none, 1, args))

        @one.def_vmap
        def many(count: int, batched: Any, *args: Any) -> Any:
            result = _either(self, tuple(jax.tree.leaves(batched)), count, args)
            return result, jax.tree.map(lambda _: True, result)

        return one(*jax.tree.map(jnp.asarray, args))

    def over(self, programs: Any, *shared: Any, wide: bool | None = None) -> Any:
        """The results for programs along a leading axis. By default the device picks the form."""
        own = jax.tree.leaves(programs)
        batched = (True,) * len(own) + (False,) * len(jax.tree.leaves(shared))
        form = _either if wide is None else _wide if wide else _serial
        return form(self, batched, len(own[0]), (programs, *shared))


def across(reduce: Callable[..., Array], array: Array) -> Array:
    """`reduce(array, -1)`, in stages that XLA vectorises."""
    for lanes in (64, 16):
        length = array.shape[-1]
        if length > max(lanes, 32) and not length % lanes:
            folded = array.reshape(*array.shape[:-1], -1, lanes)
            array = lax.optimization_barrier(reduce(folded, -2))
    return reduce(array, -1)


def total(array: Array) -> Array:
    """The sum along the last axis, in the array's own dtype."""
    return across(functools.partial(jnp.sum, dtype=array.dtype), array)


def _zeros(shapes: Any, *leading: int) -> Any:
    return jax.tree.map(lambda shape: jnp.zeros((*leading, *shape.shape), shape.dtype), shapes)


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def _either(routine: Routine, batched: tuple[bool, ...], count: int, args: Any) -> Any:
    serial = custom_batching.sequential_vmap(functools.partial(_serial, routine, batched, count))
    wide = functools.partial(_wide, routine, batched, count)
    return lax.platform_dependent(args, cpu=serial, default=wide)


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def _wide(routine: Routine, batched: tuple[bool, ...], count: int, args: Any) -> Any:
    axes = jax.tree.unflatten(jax.tree.structure(args), [0 if flag else None for flag in batched])
    shapes = routine.scratch(*_pick(args, batched, read, 0))
    needed = count * sum(shape.size * shape.dtype.itemsize for shape in jax.tree.leaves(shapes))
    groups = min(max(1, -(-needed // _WIDE_BYTES)), count)
    size = -(-count // groups)

    def in_step(scratch: Any, args: Any) -> tuple[Any, Any]:
        def one(scratch: Any, args: Any) -> tuple[Any, Any]:
            return routine.run(Form(True), scratch, *args)[::-1]

        return jax.vmap(one, (0, axes), axis_name=_AXIS, axis_size=size)(scratch, args)

    def group(scratch: Any, rows: Array) -> tuple[Any, Any]:
        return in_step(scratch, _pick(args, batched, gather, rows))

    scratch = _zeros(shapes, size)
    if groups == 1:
        return in_step(scratch, args)[1]
    # Programs of like length go together. The shortest is repeated to fill its group.
    order = argsort(jax.vmap(_length, (axes,), axis_size=count)(args))
    spare = groups * size - count
    results = lax.scan(group, scratch, jnp.pad(order, (spare, 0), "edge").reshape(groups, size))[1]
    rows = inverse(order) + spare
    return jax.tree.map(lambda leaf: gather(lax.collapse(leaf, 0, 2), rows), results)


def _length(args: Any) -> Array:
    """The nodes of the program, which is the first argument or leads it."""
    return jax.tree.leaves(args, lambda node: isinstance(node, Prefix))[0].sizes.sum()


def _pick(args: Any, batched: tuple[bool, ...], by: Callable[..., Array], index: Any) -> Any:
    leaves, structure = jax.tree.flatten(args)
    pairs = zip(leaves, batched, strict=True)
    return jax.tree.unflatten(structure, [by(a, index) if flag else a for a, flag in pairs])


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def _serial(routine: Routine, batched: tuple[bool, ...], count: int, args: Any) -> Any:
    @jax.jit
    def loop(args: Any) -> Any:
        pick = functools.partial(_pick, args, batched, read)

        def step(scratch: Any, i: Array) -> tuple[Any, Any]:
            return routine.run(Form(False), scratch, *pick(i))[::-1]

        scratch = _zeros(routine.scratch(*pick(0)))
        return lax.scan(step, scratch, jnp.arange(count, dtype=np.int32))[1]

    if not _is_native(loop.trace(args).jaxpr.jaxpr):
        return loop(args)
    # XLA does this by itself only for loops that it judges small, and its judgement varies with
    # the version. Without it, each operation is dispatched by the runtime.
    return marked(loop)(args)


def _is_native(jaxpr: Any) -> bool:
    for equation in jaxpr.eqns:
        name = equation.primitive.name
        large = name.startswith("reduce") and equation.invars[0].aval.size > _NATIVE_REDUCTION
        if large or name not in _NATIVE:
            return False
    return all(map(_is_native, jax.extend.core.subjaxprs(jaxpr)))
