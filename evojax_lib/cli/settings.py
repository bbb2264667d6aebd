"""From `--algorithm`, `--set` and `--grid` to labelled algorithms."""

import ast
import dataclasses
import inspect
import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from evojax_lib import operators
from evojax_lib.cli import text
from evojax_lib.core.algorithm import ALGORITHMS, Algorithm
from evojax_lib.core.checks import suggestion
from evojax_lib.core.struct import Struct
from evojax_lib.run.sweep import with_settings

_MOST_POINTS = 10_000
_WORDS = {"true": True, "false": False, "none": None}
_SEE_LIST = "`evojax-lib list` shows them all."


class Settings:
    """The settings of a command. Each applies to those of its algorithms that have it."""

    def __init__(self, fixed: list[str], grid: list[str]) -> None:
        axes: dict[str, list[str]] = {}
        for option, items in (("--set", fixed), ("--grid", grid)):
            for item in items:
                name, _, given = (part.strip() for part in item.partition("="))
                values = text.split(given)
                if not name or not all(values):
                    example = "0.1" if option == "--set" else "0.1,0.3"
                    raise ValueError(f"{option} {item!r} must be like sigma={example}.")
                if option == "--set" and len(values) > 1:
                    raise ValueError(f"--set takes one value. For several, use --grid {item}.")
                if name in axes:
                    raise ValueError(f"{name} is set twice. Name it in one --set or --grid.")
                axes[name] = values
        if (points := math.prod(map(len, axes.values()))) > _MOST_POINTS:
            raise ValueError(f"The grid has {points:,} points. The most is {_MOST_POINTS:,}.")
        # A part is replaced before its own settings are changed.
        self.axes = dict(sorted(axes.items(), key=lambda axis: axis[0].count(".")))
        self.seen: dict[str, None] = {}

    def variants(self, label: str, base: Algorithm) -> dict[str, Algorithm]:
        """The algorithm at each point of the grid, by label."""
        found = {}
        for point in itertools.product(*self.axes.values()):
            algorithm, words = base, [label]
            self.seen |= dict.fromkeys(flattened(base))
            for name, given in zip(self.axes, point, strict=True):
                if name in (current := flattened(algorithm)):
                    algorithm = with_settings(algorithm, {name: parse(given, current[name])})
                    words.append(f"{name}={given}")
                    self.seen |= dict.fromkeys(flattened(algorithm))
            found[" ".join(words)] = algorithm
        return found

    def check_used(self) -> None:
        """Refuse a setting that no algorithm had."""
        for name in self.axes:
            if name not in self.seen:
                nested = [known for known in self.seen if known.endswith(f".{name}")]
                hint = f" Did you mean {nested[0]}?" if nested else suggestion(name, self.seen)
                raise ValueError(
                    f"Unknown setting {name!r}.{hint} The settings are {', '.join(self.seen)}."
                )


def flattened(node: Struct) -> dict[str, Any]:
    """Every setting by its dotted name, with the parts that hold others."""
    return dict(_walk(node))


def _walk(node: Struct) -> Iterator[tuple[str, Any]]:
    for field in sorted(dataclasses.fields(node), key=lambda field: bool(field.kw_only)):
        value = getattr(node, field.name)
        yield field.name, value
        if isinstance(value, Struct):
            yield from ((f"{field.name}.{name}", inner) for name, inner in _walk(value))


def plain(value: Any) -> Any:
    """A setting as JSON can hold it. A part or a function becomes its name."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, int | float | str):
        return value
    return getattr(value, "__name__", type(value).__name__)


def algorithm(given: str) -> Algorithm:
    """The algorithm of a name, or of a call such as `Restart(SepCMAES(sigma=0.1))`."""
    return _built(given, "algorithm", ALGORITHMS)


def parse(given: str, current: Any = None) -> Any:
    """A number, flag, tuple, word, algorithm, operator or optax function. No code is run."""
    if given.lower() in _WORDS and not isinstance(current, str):
        return _WORDS[given.lower()]
    for convert in (int, float, ast.literal_eval):
        try:
            value = convert(given)
        except ValueError, SyntaxError:
            continue
        return tuple(value) if isinstance(value, list) else value
    if isinstance(current, Algorithm):
        return algorithm(given)
    if given.startswith("optax.") or (callable(current) and not isinstance(current, Struct)):
        import optax

        functions = {name: value for name, value in vars(optax).items() if callable(value)}
        return text.look_up("optax function", given.removeprefix("optax."), functions, "Try adam.")
    parts = operator_classes() | ALGORITHMS
    if isinstance(current, Struct) or "(" in given or given in parts:
        return _built(given, "algorithm or operator", parts)
    return given


def operator_classes() -> dict[str, Any]:
    """The public operators by name."""
    classes = inspect.getmembers(operators, inspect.isclass)
    return {name: cls for name, cls in classes if issubclass(cls, Struct)}


def _built(given: str, kind: str, known: dict[str, Any]) -> Any:
    call = re.fullmatch(r"([^(]*)\((.*)\)", given)
    cls = text.look_up(kind, call[1] if call else given, known, _SEE_LIST)
    fields = {field.name: field for field in dataclasses.fields(cls)}
    unnamed = (name for name, field in fields.items() if not field.kw_only)
    values = {}
    for item in filter(None, text.split(call[2]) if call else ()):
        named = re.fullmatch(r"(\w+)\s*=\s*(.*)", item)
        name, value = named.groups() if named else (next(unnamed, item), item)
        field = text.look_up("setting", name, fields, f"{cls.__name__} has {', '.join(fields)}.")
        values[field.name] = parse(value, field.default)
    return cls(**values)
