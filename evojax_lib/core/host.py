"""Ordinary Python, such as a simulator, as an objective or constraint."""

import contextvars
import dataclasses
import functools
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import jax
import numpy as np

from evojax_lib.core import keys
from evojax_lib.core.arrays import (
    PyTree,
    float_dtype,
    is_traced,
    rows_of,
    take,
)
from evojax_lib.core.checks import one_of, to_float, to_int

# While a function is being traced, the hosts that it calls add themselves to this list.
seen: contextvars.ContextVar[list[Host]] = contextvars.ContextVar("seen")


@dataclasses.dataclass(frozen=True)
class Host:
    """A Python function with a declared result shape. Made by `host`."""

    fn: Callable[..., Any]
    shape: tuple[int, ...]
    batched: bool
    on_error: str
    executor: Executor | None

    def __call__(self, x: PyTree, *args: Any) -> Any:
        """The value of one candidate."""
        one = jax.tree.map(lambda leaf: (leaf if is_traced(leaf) else np.asarray(leaf))[None], x)
        return self.over(one, None, args)[0]

    def over(self, xs: PyTree, row_keys: Any, args: tuple[Any, ...]) -> Any:
        """The values of a population; through a callback if anything is traced.

        `row_keys` holds the words of one key for each row, or is None without noise.
        """
        leaves, structure = jax.tree.flatten((xs, row_keys, args))
        traced = [i for i, leaf in enumerate(leaves) if is_traced(leaf)]
        if not traced:
            return self._evaluate(xs, row_keys, args)
        seen.get([]).append(self)
        rest = [None if i in traced else leaf for i, leaf in enumerate(leaves)]
        is_key = [jax.dtypes.issubdtype(leaves[i].dtype, jax.dtypes.prng_key) for i in traced]

        def callback(*arrays: Any) -> np.ndarray:
            filled = list(rest)
            for i, key, array in zip(traced, is_key, arrays, strict=True):
                filled[i] = keys.to_typed(array) if key else np.array(array)
            xs, row_keys, args = jax.tree.unflatten(structure, filled)
            return self._evaluate(xs, row_keys, args, result.dtype)

        result = jax.ShapeDtypeStruct((len(leaves[0]), *self.shape), float_dtype())
        inputs = [
            jax.random.key_data(leaves[i]) if key else leaves[i]
            for i, key in zip(traced, is_key, strict=True)
        ]
        return jax.pure_callback(callback, result, *inputs, vmap_method="sequential")

    def _evaluate(self, xs: PyTree, row_keys: Any, args: Any, dtype: Any = None) -> np.ndarray:
        xs = jax.tree.map(np.array, xs)  # a copy, which the function may write to
        rows = rows_of(xs)
        words = None if row_keys is None else np.asarray(row_keys)

        def rest(row: int) -> tuple[Any, ...]:
            return args if words is None else (keys.to_typed(words[row]), *args)

        calls = [(xs, *rest(0))] if self.batched else [(take(xs, i), *rest(i)) for i in range(rows)]
        shape = (rows, *self.shape) if self.batched else self.shape
        attempt = functools.partial(_attempt, self.fn, self.on_error, shape)
        values = self.executor.map(attempt, calls) if self.executor else map(attempt, calls)
        return np.array([_shaped(v, shape, dtype) for v in values]).reshape(rows, *self.shape)


def _attempt(fn: Callable[..., Any], on_error: str, shape: tuple[int, ...], call: Any) -> Any:
    """Runs in the worker, so that a fault of the executor never passes for a failed evaluation."""
    try:
        return fn(*call)
    except Exception:
        if on_error == "raise":
            raise
        return np.full(shape, np.nan)


def _shaped(value: Any, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    array = to_float("The result of a host function", value, dtype)
    if array.squeeze().shape != tuple(n for n in shape if n != 1):
        raise ValueError(
            f"The host function returned shape {array.shape}, but {shape} is needed. "
            "Declare the shape of one candidate's result with host(fn, shape=...)."
        )
    return array.reshape(shape)


def host(
    fn: Callable[..., Any],
    *,
    shape: Any = (),
    batched: bool = False,
    on_error: str = "raise",
    executor: Executor | None = None,
) -> Host:
    """Wrap a function that JAX cannot trace. It is given NumPy arrays.

    Called directly, `solve` and `sweep` drive such a problem from Python: exceptions arrive as
    themselves, and a finished run makes no more calls. Under `jit` or `vmap` it is a callback.

    Args:
        fn: Takes one candidate, or with `batched` a population along a leading axis.
        shape: The shape of one candidate's result.
        on_error: "raise", or "nan" to count an exception as a failed evaluation.
        executor: A `concurrent.futures` executor that evaluates a generation's candidates side by
            side. With processes, `fn` and its arguments must be picklable.
    """
    if not callable(fn):
        raise TypeError(f"host: fn must be a function, not {fn!r}.")
    one_of("host: on_error", on_error, ("raise", "nan"))
    if executor is not None and (isinstance(executor, type) or not hasattr(executor, "map")):
        raise TypeError(f"host: executor must be like ThreadPoolExecutor(8), not {executor!r}.")
    sizes = tuple(to_int("host: shape", n, 1) for n in np.atleast_1d(shape).tolist())
    return Host(fn, sizes, batched, on_error, executor)
