"""The built-in primitives. Each works on JAX and on NumPy arrays."""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any

from evojax_kernels.programs import trig
from evojax_lib.core.checks import suggestion
from evojax_lib.gp.symbols import Primitive


@dataclasses.dataclass(frozen=True)
class BuiltIn(Primitive):
    """A primitive that the exporters know by its `key`, whatever `name` it is written with.

    Attributes:
        fast: What the interpreter runs in place of `fn`, if that differs.
    """

    key: str = ""
    fast: Callable[..., Any] | None = None

    def __reduce__(self) -> Any:
        return built_in, (self.name, "pickle")


def _standard(name: str) -> Callable[..., Any]:
    return lambda *args: getattr(args[0].__array_namespace__(), name)(*args)


_where, _log, _sqrt = map(_standard, ("where", "log", "sqrt"))


# The inner `where` keeps the derivatives finite at the protected points.
def _divide(a: Any, b: Any) -> Any:
    return _where(b == 0, 1, a / _where(b == 0, 1, b))


def _logarithm(a: Any) -> Any:
    return _log(_where(a == 0, 1, abs(a)))


def _root(a: Any) -> Any:
    return _where(a == 0, 0, _sqrt(_where(a == 0, 1, abs(a))))


_ARITHMETIC: dict[str, tuple[Callable[..., Any], int]] = {
    "add": (operator.add, 2),
    "sub": (operator.sub, 2),
    "mul": (operator.mul, 2),
    "div": (_divide, 2),
    "neg": (operator.neg, 1),
    "abs": (operator.abs, 1),
    "square": (lambda a: a * a, 1),
    "sqrt": (_root, 1),
    "exp": (_standard("exp"), 1),
    "log": (_logarithm, 1),
    "sin": (_standard("sin"), 1),
    "cos": (_standard("cos"), 1),
    "tan": (_standard("tan"), 1),
    "tanh": (_standard("tanh"), 1),
    "min": (_standard("minimum"), 2),
    "max": (_standard("maximum"), 2),
    "iflte": (lambda a, b, then, otherwise: _where(a <= b, then, otherwise), 4),
}
_LOGIC: dict[str, tuple[Callable[..., Any], int]] = {
    "and": (operator.and_, 2),
    "or": (operator.or_, 2),
    "xor": (operator.xor, 2),
    "not": (operator.invert, 1),
    "nand": (lambda a, b: ~(a & b), 2),
    "nor": (lambda a, b: ~(a | b), 2),
    "if": (lambda test, then, otherwise: test & then | ~test & otherwise, 3),
}
_FAST = {"sin": trig.sin, "cos": trig.cos}

ALIASES = {"+": "add", "-": "sub", "*": "mul", "/": "div", "%": "div", "rlog": "log"}
BUILT_INS = {
    key: BuiltIn(key, fn, arity, key in _LOGIC, key, _FAST.get(key))
    for key, (fn, arity) in (_ARITHMETIC | _LOGIC).items()
}


def built_in(name: str, place: str) -> BuiltIn:
    """The primitive of that name or alias. `place` says where the name was found."""
    known = BUILT_INS.get(ALIASES.get(name, name))
    if known is None:
        raise ValueError(
            f"{place}: unknown primitive {name!r}.{suggestion(name, BUILT_INS)} The built-in ones "
            f"are {', '.join(BUILT_INS)}; for others use gp.Primitive(name, fn), and for an input "
            "gp.Variable(name)."
        )
    return dataclasses.replace(known, name=name)
