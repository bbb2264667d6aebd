"""From `--problem`, `--dim` and `--instance` to problems."""

import inspect
import itertools
import math
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from evojax_lib import problems
from evojax_lib.cli import settings, text
from evojax_lib.cli.sources import Files
from evojax_lib.core.checks import suggestion
from evojax_lib.core.problem import Problem
from evojax_lib.core.space import as_space

# What a family's name stands for when it has no argument.
SUITES = {"bbob": "1-24"}

_DEFAULT_DIM = 10


class Entry(NamedTuple):
    """A problem with its label, and the factory or file and the arguments that made it."""

    problem: Problem
    label: str
    dim: int
    source: str
    arguments: dict[str, Any]


def factories() -> dict[str, Callable[..., Problem]]:
    """The built-in problems by name."""
    members = inspect.getmembers(problems, inspect.isfunction)
    return {name: member for name, member in members if _makes_problems(member)}


def _makes_problems(function: Callable[..., Any]) -> bool:
    kind = function.__annotations__.get("return", Problem)
    return isinstance(kind, type) and issubclass(kind, Problem)


def resolve(specs: list[str], shared: dict[str, list[int]], files: Files) -> list[Entry]:
    """Every problem that is named, for each value of those `shared` arguments that it takes."""
    entries: dict[str, Entry] = {}
    used: set[str] = set()
    another = rf",\s*(?=(?:{'|'.join(factories())})(?:[:,]|$)|[^,:]+\.py:)"
    for spec in (part for given in specs for part in re.split(another, given.strip())):
        source, factory, given = _find(spec, files)
        parameters = inspect.signature(factory).parameters
        taken = {name: values for name, values in shared.items() if name in parameters}
        used |= taken.keys() - given.keys()
        axes = {**taken, **given}
        if "dim" in parameters and parameters["dim"].default is inspect.Parameter.empty:
            axes.setdefault("dim", [_DEFAULT_DIM])
        for values in itertools.product(*axes.values()):
            arguments = dict(sorted(zip(axes, values, strict=True)))
            if (key := f"{source}{arguments}") not in entries:
                entries[key] = _entry(spec, source, factory, arguments)
    if unused := shared.keys() - used:
        raise ValueError(f"--{min(unused)} changes none of {', '.join(specs)}. Leave it out.")
    return sorted(_distinct(list(entries.values())), key=lambda entry: entry.dim)


def _find(spec: str, files: Files) -> tuple[str, Callable[..., Any], dict[str, list[Any]]]:
    """A spec's name, its factory, and the values that it gives to each argument."""
    if match := re.fullmatch(r"(.*?\.py)(?::([^:]*)(?::(.*))?)?", spec, re.IGNORECASE):
        source, rest = f"{match[1]}:{match[2]}", match[3]
        factory = _from_file(match[1], match[2] or "", files)
    else:
        name, _, rest = spec.partition(":")
        remedy = "`evojax-lib list` shows them all, and FILE.py:NAME is one of your own."
        source = text.look_up("problem", name, {known: known for known in factories()}, remedy)
        factory, rest = factories()[source], rest or SUITES.get(source)
    given = dict(_arguments(source, factory, rest)) if rest else {}
    for path in given.get("path", ()):
        files.note(path)
    return source, factory, given


def _arguments(source: str, factory: Callable[..., Any], rest: str) -> Iterator[tuple[str, Any]]:
    names = list(inspect.signature(factory).parameters)
    if names[:1] == ["path"]:
        yield "path", [rest]
        return
    for i, item in enumerate(rest.split(":")):
        name, _, value = item.rpartition("=")
        if not name and i >= len(names):
            raise ValueError(
                f"{source}:{rest} has too many arguments. Use {usage(source, factory)}."
            )
        remedy = f"Use {usage(source, factory)}."
        name = text.look_up("argument", name or names[i], {n: n for n in names}, remedy)
        yield name, text.whole_numbers(value) or [settings.parse(value)]


def usage(name: str, factory: Callable[..., Any]) -> str:
    """How a factory is written after `--problem`."""
    for parameter in inspect.signature(factory).parameters.values():
        if parameter.name in ("dim", "instance"):
            continue
        if parameter.default is parameter.empty or parameter.name == "path":
            name += f":{parameter.name.upper()}"
        else:
            name += f"[:{parameter.name}={settings.plain(parameter.default)}]"
    return name


def _from_file(path: str, name: str, files: Files) -> Callable[..., Any]:
    members = vars(files.load(path))
    found = members.get(name)
    if isinstance(found, Problem):
        return lambda: found
    if callable(found):
        return found
    if name in members:
        raise TypeError(f"{path}:{name} is of type {type(found).__name__}. {_WRAP}")
    known = [key for key, value in members.items() if isinstance(value, Problem)]
    remedy = f"Use {' or '.join(f'{path}:{key}' for key in known)}." if known else _WRAP
    what = f"{path} defines no {name!r}." if name else f"{path} needs the name of a problem."
    raise ValueError(f"{what}{suggestion(name, members) if name else ''} {remedy}")


_WRAP = "Name a Problem, as in `problem = ex.Problem(fn, space)`, or a function that returns one."


def _entry(spec: str, source: str, factory: Callable[..., Any], arguments: dict[str, Any]) -> Entry:
    try:
        inspect.signature(factory).bind(**arguments)
    except TypeError as error:
        remedy = f"Use {usage(source, factory)}." if source in factories() else _WRAP
        raise TypeError(f"--problem {spec}: {error}. {remedy}") from None
    problem = factory(**arguments)
    if not isinstance(problem, Problem):
        raise TypeError(f"{source} returned a {type(problem).__name__}. {_WRAP}")
    if problem.optimum is not None:
        optimum = np.asarray(problem.optimum)
        if optimum.ndim or optimum.dtype.kind not in "iuf" or not math.isfinite(optimum):
            raise ValueError(
                f"{source}: optimum must be the best value, one finite number, or None, "
                f"not {problem.optimum!r}."
            )
    label = text.printable(problem.name or source)
    return Entry(problem, label, as_space(problem.space).size, source, arguments)


def _distinct(entries: list[Entry]) -> Iterator[Entry]:
    """Where problems of one size share a label, add what tells them apart."""
    groups: dict[tuple[str, int], list[Entry]] = {}
    for entry in entries:
        groups.setdefault((entry.label, entry.dim), []).append(entry)
    for entry in entries:
        twins = groups[entry.label, entry.dim]
        words = [entry.source] if any(twin.source != entry.source for twin in twins) else []
        for name, value in entry.arguments.items():
            if any(twin.arguments.get(name) != value for twin in twins):
                words.append(f"{name}={value}")
        yield entry._replace(label=text.printable(" ".join([entry.label, *words])))
