"""What trees are made of: functions, terminals, and automatically defined functions."""

import dataclasses
import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from evojax_lib.core.checks import to_float, to_int

MAX_ARITY = 16
# Constants are stored as floats, which hold every integer up to here.
_LARGEST_INTEGER = 2**24


@dataclasses.dataclass(frozen=True)
class Named:
    """A symbol that is written by its name."""

    name: str

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise TypeError(f"{type(self).__name__}: name must be a string, not {self.name!r}.")

    def _settle(self, field: str, value: Any) -> None:
        object.__setattr__(self, field, value)

    def _settle_arity(self, arity: Any) -> None:
        self._settle("arity", to_int(f"{self.name}: arity", arity, 0, MAX_ARITY))

    def _count_parameters(self, fn: Any) -> int:
        try:
            parameters = inspect.signature(fn).parameters.values()
        except TypeError, ValueError:
            parameters = None
        if parameters is None or any(p.kind == p.VAR_POSITIONAL for p in parameters):
            if isinstance(getattr(fn, "nin", None), int):
                return fn.nin
            raise TypeError(
                f"The arity of {self.name!r} cannot be read from {fn!r}. "
                f"Give it, as in {type(self).__name__}({self.name!r}, fn, 2)."
            )
        return sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters)


@dataclasses.dataclass(frozen=True)
class Variable(Named):
    """An input. A program takes its variables in the order in which they are first listed."""

    arity = 0


@dataclasses.dataclass(frozen=True)
class Argument(Named):
    """`ARG0`, `ARG1`, ... in the body of an `ADF`."""

    index: int
    arity = 0


@dataclasses.dataclass(frozen=True)
class Constant:
    """An ephemeral random constant: each node draws its value when it is created.

    Attributes:
        low, high: The range of the draw, with both ends included for integers. Mutation and
            fitting may take a real constant outside it.
        integer: Draw whole numbers.
        labels: For integers, the text of each value from `low` on, in place of its digits.
    """

    low: float = -1.0
    high: float = 1.0
    integer: bool = False
    labels: tuple[str, ...] = ()
    name = "constant"
    arity = 0

    def __post_init__(self) -> None:
        for field in ("low", "high"):
            name, value = f"Constant: {field}", getattr(self, field)
            if to_float(name, value).ndim or not math.isfinite(to_float(name, value)):
                raise ValueError(f"{name} must be one finite number, not {value!r}.")
            if self.integer and to_int(name, value, -_LARGEST_INTEGER) > _LARGEST_INTEGER:
                raise ValueError(f"{name} must be at most {_LARGEST_INTEGER}, not {value!r}.")
            object.__setattr__(self, field, float(value))
        if self.low > self.high:
            raise ValueError(f"Constant: low={self.low:g} is above high={self.high:g}. Swap them.")
        object.__setattr__(self, "labels", tuple(self.labels))
        if self.labels and not (self.integer and len(self.labels) == self.high - self.low + 1):
            raise ValueError("Constant: labels needs integer=True, and one label for each value.")


@dataclasses.dataclass(frozen=True)
class Primitive(Named):
    """A pure function of its children's values.

    Attributes:
        fn: A JAX function of scalars. None makes a bare symbol, for trees that the fitness
            function reads as data.
        arity: By default, the number of positional parameters of `fn` without a default.
        bitwise: `fn` is Boolean and treats each bit of an integer alone, so that 32 cases can be
            packed into a word.
    """

    fn: Callable[..., Any] | None
    arity: int = None  # type: ignore[assignment]
    bitwise: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.fn is None or callable(self.fn)):
            raise TypeError(f"Primitive {self.name!r}: fn must be a function, not {self.fn!r}.")
        self._settle_arity(self._count_parameters(self.fn) if self.arity is None else self.arity)


@dataclasses.dataclass(frozen=True)
class Action(Named):
    """A function with a side effect. Its children run first, from left to right.

    Attributes:
        fn: `fn(state, *values) -> (state, value)`, where the state is a pytree of arrays.
        arity: By default, the number of parameters of `fn` after the state.
    """

    fn: Callable[..., Any]
    arity: int = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        super().__post_init__()
        arity = self._count_parameters(self.fn) - 1 if self.arity is None else self.arity
        self._settle_arity(arity)


@dataclasses.dataclass(frozen=True)
class Branch(Named):
    """A lazy choice: it runs its first `tests` children, then just one of the others.

    Attributes:
        fn: `fn(state, *tests)` returns which of the others, counting from 0. Its value is the
            branch's.
    """

    fn: Callable[..., Any]
    arity: int = 2
    tests: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle_arity(self.arity)
        if to_int(f"{self.name}: tests", self.tests, 0) >= self.arity:
            raise ValueError(f"{self.name}: tests={self.tests} leaves no child to choose.")


@dataclasses.dataclass(frozen=True)
class ADF(Named):
    """An automatically defined function. List it among the primitives of the trees that call it.

    Each program gets one more tree, the body. A call runs its arguments once, and then the body.

    Attributes:
        primitives: Those of the body, which also has the terminals `ARG0`, `ARG1`, ...
    """

    arity: int
    primitives: Sequence[Any]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle_arity(self.arity)
        self._settle("primitives", listed(f"{self.name}: primitives", self.primitives))


def variables(names: int | str | Iterable[str]) -> list[Variable]:
    """Variables `x0`, `x1`, ... for a count, or those named in a list or a spaced string."""
    if isinstance(names, str):
        names = names.replace(",", " ").split()
    elif not isinstance(names, Iterable):
        names = [f"x{i}" for i in range(to_int("variables: names", names, 0))]
    return [Variable(name) for name in names]


def listed(name: str, items: Any) -> tuple[Any, ...]:
    """A user's list as a tuple."""
    if isinstance(items, str | set | frozenset) or not isinstance(items, Iterable):
        raise TypeError(f"{name} must be a list, such as ['add', 'mul', ...], not {items!r}.")
    return tuple(items)
