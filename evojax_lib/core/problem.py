"""A function to optimise, with its space."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from evojax_lib.core import keys
from evojax_lib.core.arrays import PyTree, take
from evojax_lib.core.host import Host
from evojax_lib.core.space import as_space


@dataclasses.dataclass(frozen=True, eq=False)
class Problem:
    """What to optimise. Its functions are traced once, when it is first solved.

    Attributes:
        fn: `fn(x, *args)` returns a scalar, or a vector for several objectives. NaN is a failure.
        space: A space, or a pytree of spaces.
        constraints: `constraints(x, *args)` returns values that are at most 0 when met.
        maximize: One flag, or one for each objective.
        args: More arguments. Arrays are traced, so new data of the same shape compiles nothing.
        noisy: Pass `fn` a fresh key after `x`; `constraints` gets it too if it has a parameter
            for it. A batched function gets one key for the whole population.
        batched: Pass every function the whole population, along a leading axis.
        improve: Local search, `improve(x, key, *args) -> (x, evals_spent)`. Its result replaces
            the candidate and is then evaluated.
        x64: `solve` and `sweep` run in float64 even if JAX's x64 setting is off. They then cannot
            be traced, and the result holds NumPy arrays and no `state`.
        name: A label for tables and plots.
        optimum: The best value, where it is known.
    """

    fn: Callable[..., Any]
    space: Any
    _: dataclasses.KW_ONLY
    constraints: Callable[..., Any] | None = None
    maximize: Any = False
    args: tuple[Any, ...] = ()
    noisy: bool = False
    batched: bool = False
    improve: Callable[..., Any] | None = None
    x64: bool = False
    name: str | None = None
    optimum: float | None = None
    _traces: dict[Any, Any] = dataclasses.field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        for name in ("fn", "constraints", "improve"):
            value = getattr(self, name)
            if not callable(value) and (name == "fn" or value is not None):
                raise TypeError(f"Problem: {name} must be one function, not {value!r}.")
        if not isinstance(self.args, tuple | list):
            raise TypeError(
                f"Problem: args must be a tuple, not a {type(self.args).__name__}. "
                "For one argument write args=(data,)."
            )
        if np.asarray(self.maximize).dtype != bool or np.ndim(self.maximize) > 1:
            raise TypeError(
                f"Problem: maximize must be True, False or a list of them, not {self.maximize!r}."
            )
        as_space(self.space)

    def __call__(self, x: PyTree, key: Any = None) -> Any:
        """The value of one candidate, in the user's sign. A noisy problem needs a key."""
        if self.noisy and key is None:
            raise TypeError("A noisy problem needs a key: problem(x, key).")
        rest = (keys.to_typed(keys.to_words(key)), *self.args) if self.noisy else self.args
        x = as_space(self.space).check("x", x, within=False)
        if isinstance(self.fn, Host):
            return dataclasses.replace(self.fn, batched=self.batched or self.fn.batched)(x, *rest)
        x = jax.tree.map(jnp.asarray, x)
        return self.fn(take(x, None), *rest)[0] if self.batched else self.fn(x, *rest)

    def replace(self, **changes: Any) -> Problem:
        """A copy with some attributes changed."""
        return dataclasses.replace(self, **changes)

    def takes_key(self, role: str) -> bool:
        """Whether the function `role` ("fn", "constraints" or "improve") gets a key after `x`."""
        if role != "constraints" or not self.noisy:
            return role == "improve" or self.noisy
        fn: Any = self.constraints.fn if isinstance(self.constraints, Host) else self.constraints
        try:
            inspect.signature(fn).bind(None, None, *self.args)
        except TypeError:
            return False
        return True
