"""Reading names and lists from the command line, and printing tables."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from evojax_lib.core.checks import folded, suggestion

_MOST_NUMBERS = 10_000


def look_up(kind: str, name: str, known: Mapping[str, Any], remedy: str) -> Any:
    """The entry of that name, whatever its case and hyphens: cma-es is CMAES."""
    for option in (name, *known):
        if option in known and folded(option) == folded(name):
            return known[option]
    raise ValueError(f"Unknown {kind} {name!r}.{suggestion(name, known)} {remedy}")


def split(text: str) -> list[str]:
    """The parts between those commas that are outside brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]


def whole_numbers(text: str) -> list[int] | None:
    """The numbers of a list such as 1,3,10-14, or None if it is no such list."""
    numbers: list[int] = []
    for part in split(text):
        match = re.fullmatch(r"(\d+)(?:-(\d+))?", part)
        if not match:
            return None
        first, last = int(match[1]), int(match[2] or match[1])
        if not 0 <= last - first < _MOST_NUMBERS:
            raise ValueError(f"The range {part} must rise, by less than {_MOST_NUMBERS:,}.")
        numbers += range(first, last + 1)
    return numbers


def printable(text: Any) -> str:
    """Text on one line, with control characters spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def table(rows: Sequence[Sequence[str]], left: int) -> str:
    """Aligned columns, of which the first `left` are flush left."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "  ".join(f"{{:{'<' if i < left else '>'}{n}}}" for i, n in enumerate(widths))
    return "\n".join(layout.format(*row).rstrip() for row in rows)
