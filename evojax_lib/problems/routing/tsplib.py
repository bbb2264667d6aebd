"""Reading and writing the TSPLIB format."""

import array
import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn, TextIO

import numpy as np

from evojax_lib.problems.routing.instance import MAX_CITIES, MAX_MATRIX_CITIES, MAX_VALUE, Instance
from evojax_lib.problems.routing.metrics import TSPLIB_METRICS
from evojax_lib.spaces import Permutation

# Whether row i lists the columns after i or before it, and whether it lists i too. The entries are
# mirrored, so a triangle by columns is the opposite triangle by rows.
_TRIANGLES = {
    f"{side}{'_DIAG' * diagonal}_{order}": ((side == "UPPER") == (order == "ROW"), diagonal)
    for side in ("UPPER", "LOWER")
    for diagonal in (False, True)
    for order in ("ROW", "COL")
}
_CHOICES = {
    "TYPE": ("TSP", "ATSP", "TOUR"),
    "EDGE_WEIGHT_TYPE": (*TSPLIB_METRICS, "EXPLICIT"),
    "EDGE_WEIGHT_FORMAT": ("FUNCTION", "FULL_MATRIX", *_TRIANGLES),
}
_SECTIONS = tuple(
    f"{name}_SECTION"
    for name in ("NODE_COORD", "EDGE_WEIGHT", "DISPLAY_DATA", "FIXED_EDGES", "TOUR")
)
_KEYWORD = re.compile(r"([A-Za-z]\w*)\s*(:?)\s*(.*)")


class _Section:
    """The numbers under one keyword, and the line that each stands on."""

    def __init__(self, file: _File, name: str, line: int) -> None:
        self.file, self.name = file, name
        self.numbers = array.array("d")
        self.starts, self.lines = [0], [line]

    def add(self, line: int, text: str) -> None:
        self.starts.append(len(self.numbers))
        self.lines.append(line)
        for word in text.split():
            try:
                self.numbers.append(float(word))
            except ValueError:
                self.file.fail(
                    line,
                    f"{self.name} holds {word[:40]!r}, which is not a number. Separate numbers "
                    "by white space, and write decimals with a point.",
                )

    @property
    def values(self) -> np.ndarray:
        return np.frombuffer(self.numbers)

    def fail(self, index: Any, message: str) -> NoReturn:
        self.file.fail(self.lines[np.searchsorted(self.starts, index, "right") - 1], message)

    def refuse(self, wrong: np.ndarray, rule: str, every: int = 1) -> None:
        """Fail at the first `wrong` one among every so many numbers."""
        if wrong.any():
            index = int(wrong.argmax()) * every
            self.fail(index, f"{self.name} holds {self.numbers[index]:.15g}, but {rule}.")

    def expect(self, count: int, reason: str) -> None:
        found = len(self.numbers)
        if found != count:
            self.fail(
                count,
                f"{self.name} has {found:,} numbers, but {reason} needs {count:,}. "
                + ("The file may be cut short." if found < count else "Check DIMENSION."),
            )

    def bounded(self) -> np.ndarray:
        self.refuse(~(abs(self.values) <= MAX_VALUE), f"numbers must lie within ±{MAX_VALUE:g}")
        return self.values

    def cities(self, numbers: np.ndarray, n: int, every: int = 1, once: bool = True) -> np.ndarray:
        """`numbers`, which start the section and lie `every` apart, as cities from 0."""
        known = (numbers >= 1) & (numbers <= n) & (numbers == np.floor(numbers))
        self.refuse(~known, f"cities are numbered from 1 to {n}", every)
        if once:
            repeated = np.ones(len(numbers), bool)
            repeated[np.unique(numbers, return_index=True)[1]] = False
            self.refuse(repeated, "that city is already listed", every)
        return numbers.astype(int) - 1

    def points(self, n: int, axes: int) -> np.ndarray:
        self.expect(n * (1 + axes), f"DIMENSION {n}, with an id and {axes} coordinates a city,")
        rows = self.bounded().reshape(n, -1)
        return rows[self.cities(rows[:, 0], n, 1 + axes).argsort(), 1:]

    def terminated(self) -> np.ndarray:
        """The numbers before the closing -1, which may be doubled."""
        closing = self.values == -1
        if not closing.any():
            self.fail(len(closing), f"{self.name} must end with -1. The file may be cut short.")
        closed = np.maximum.accumulate(closing)
        self.refuse(closed & ~closing, "-1 has already ended it")
        return self.values[~closed]


class _File:
    """A file's header values and sections."""

    def __init__(self, path: Any) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(
                f"path must name a TSPLIB file, not be a {type(path).__name__}. "
                "Pass an array as coordinates= or distances=."
            )
        self.path = Path(path)
        self.header: dict[str, Any] = {}
        self.header_lines: dict[str, int] = {}
        self.sections: dict[str, _Section] = {}
        self.last = 1
        with self._opened() as stream:
            self._read(stream)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding="utf-8-sig") as stream:
                yield stream
        except UnicodeDecodeError as error:
            raise ValueError(
                f"{self.path} is not UTF-8 text. Save it as UTF-8, or unpack it if compressed."
            ) from error

    def fail(self, line: int, message: str) -> NoReturn:
        raise ValueError(f"{self.path}, line {line}: {message}") from None

    def _read(self, stream: TextIO) -> None:
        section = None
        for line, text in enumerate(map(str.strip, stream), 1):
            if not text:
                continue
            self.last = line
            match = _KEYWORD.fullmatch(text)
            key = match[1].upper() if match else ""
            if key == "EOF":
                break
            if match and key.endswith("_SECTION"):
                if key not in _SECTIONS:
                    self.fail(line, f"{key} is not one of {', '.join(_SECTIONS)}.")
                if key in self.sections:
                    self.fail(line, f"{key} appears twice. Keep one.")
                section = self.sections[key] = _Section(self, key, line)
                section.add(line, match[3])
            elif match and match[2]:
                self._set(line, key, match[3])
                section = None
            elif section:
                section.add(line, text)
            else:
                self.fail(
                    line, f"{text[:40]!r} is neither 'KEY: value' nor the keyword of a section."
                )

    def _set(self, line: int, key: str, text: str) -> None:
        value: Any = "".join(text.split()[:1]).upper()
        if key == "NAME":
            value = text
        elif key == "DIMENSION":
            digits = value.isdecimal() and len(value) < 20
            if not (digits and 1 <= int(value) <= MAX_CITIES):
                self.fail(line, f"DIMENSION must be from 1 to {MAX_CITIES:,}, not {text[:40]!r}.")
            value = int(value)
        elif key not in _CHOICES:
            return
        elif value not in _CHOICES[key]:
            self.fail(line, f"{key} must be one of {', '.join(_CHOICES[key])}, not {text[:40]!r}.")
        if self.header.setdefault(key, value) != value:
            self.fail(
                line, f"{key} is already {self.header[key]} on line {self.header_lines[key]}."
            )
        self.header_lines[key] = line
        size = self.header.get("DIMENSION", 0)
        if self.header.get("EDGE_WEIGHT_TYPE") == "EXPLICIT" and size > MAX_MATRIX_CITIES:
            self.fail(
                self.header_lines["DIMENSION"],
                f"DIMENSION must be at most {MAX_MATRIX_CITIES:,} with EXPLICIT weights, "
                f"not {size}. Give coordinates instead.",
            )

    def need(self, key: str) -> Any:
        """A header value or a section that must be there."""
        found = self.sections.get(key) or self.header.get(key)
        if found is None:
            self.fail(self.last, f"the file ends with no {key}. It may be cut short.")
        return found


def read_instance(path: Any) -> Instance:
    """The cities of a `TSP` or `ATSP` file."""
    file = _File(path)
    kind = file.header.get("TYPE")
    if kind == "TOUR":
        file.fail(file.header_lines["TYPE"], "this is a tour, not a problem. Use read_tour.")
    n, metric = file.need("DIMENSION"), file.need("EDGE_WEIGHT_TYPE")
    coordinates = matrix = display = None
    if metric == "EXPLICIT":
        matrix = _matrix(file, n)
        if nodes := file.sections.get("NODE_COORD_SECTION"):
            display = nodes.points(n, 3 if len(nodes.numbers) == 4 * n else 2)
    elif weights := file.sections.get("EDGE_WEIGHT_SECTION"):
        file.fail(weights.lines[0], f"a matrix needs EDGE_WEIGHT_TYPE: EXPLICIT, not {metric}.")
    else:
        coordinates = file.need("NODE_COORD_SECTION").points(n, TSPLIB_METRICS[metric].axes[0])
    if "DISPLAY_DATA_SECTION" in file.sections:
        display = file.sections["DISPLAY_DATA_SECTION"].points(n, 2)
    directed = matrix is not None and kind != "TSP" and not np.array_equal(matrix, matrix.T)
    directed |= kind == "ATSP"
    name = file.header.get("NAME") or file.path.stem
    fixed = _fixed_edges(file, n, directed)
    return Instance(n, name, metric, coordinates, matrix, display, fixed, directed)


def _matrix(file: _File, n: int) -> np.ndarray:
    layout, section = file.need("EDGE_WEIGHT_FORMAT"), file.need("EDGE_WEIGHT_SECTION")
    if layout == "FUNCTION":
        file.fail(
            file.header_lines["EDGE_WEIGHT_FORMAT"],
            "EXPLICIT weights need a layout, such as FULL_MATRIX, not FUNCTION.",
        )
    listed = np.ones((n, n), bool)
    if layout in _TRIANGLES:
        upper, diagonal = _TRIANGLES[layout]
        listed = np.triu(listed, 1 - diagonal) if upper else np.tril(listed, diagonal - 1)
    section.expect(int(listed.sum()), f"DIMENSION {n} as {layout}")
    section.values[np.eye(n, dtype=bool)[listed]] = 0
    if layout in _TRIANGLES:
        matrix = np.zeros((n, n))
        matrix[listed] = matrix.T[listed] = section.bounded()
        return matrix
    matrix = section.bounded().reshape(n, n)
    if file.header.get("TYPE") == "TSP":
        rule = "its mirror image differs. For asymmetric costs write TYPE: ATSP"
        section.refuse(np.tril(matrix != matrix.T), rule)
    return matrix


def _fixed_edges(file: _File, n: int, directed: bool) -> np.ndarray:
    """The distinct fixed edges, which must fit in one tour."""
    section = file.sections.get("FIXED_EDGES_SECTION")
    if section is None:
        return np.zeros((0, 2), int)
    cities = section.cities(section.terminated(), n, once=False)
    if len(cities) % 2:
        section.fail(len(cities), "FIXED_EDGES_SECTION must hold pairs, and one city is left over.")
    edges: dict[tuple[int, ...], None] = {}
    uses, far_end = np.zeros((2, n), int), list(range(n))
    for i, (a, b) in enumerate(cities.reshape(-1, 2).tolist()):
        edge = (a, b) if directed else (min(a, b), max(a, b))
        if edge in edges:
            continue
        edges[edge] = None
        uses[[0, 1], [a, b]] += 1
        crowded = uses[:, [a, b]].max() > 1 if directed else uses[:, [a, b]].sum(0).max() > 2
        if a == b or crowded or (far_end[a] == b and len(edges) < n):
            section.fail(2 * i, f"no tour has the edge {a + 1} {b + 1} and all those before it.")
        first, last = far_end[a], far_end[b]
        far_end[first], far_end[last] = last, first
    return np.array(list(edges), int).reshape(-1, 2)


def read_tour(path: Any) -> np.ndarray:
    """The tour in a TSPLIB tour file, with cities counted from 0."""
    file = _File(path)
    section = file.need("TOUR_SECTION")
    numbers = section.terminated()
    n = file.header.get("DIMENSION", max(len(numbers), 1))
    if len(numbers) != n:
        section.fail(min(len(numbers), n), f"the tour has {len(numbers)} cities, but needs {n}.")
    return section.cities(numbers, n)


def write_tour(path: Any, tour: Any, *, name: str = "tour", comment: str = "") -> None:
    """Write a tour whose cities count from 0 as a TSPLIB tour file, where they count from 1."""
    Path(path).write_text(tour_text(tour, name=name, comment=comment), encoding="utf-8")


def tour_text(tour: Any, *, name: str, comment: str) -> str:
    """What `write_tour` writes."""
    cities = Permutation(math.prod(np.shape(tour)[:1])).check("tour", tour)
    header = {"NAME": name, "COMMENT": comment, "TYPE": "TOUR", "DIMENSION": len(cities)}
    lines = [f"{key}: {' '.join(str(value).split())}" for key, value in header.items() if value]
    lines += ["TOUR_SECTION", *map(str, cities + 1), "-1", "EOF", ""]
    return "\n".join(lines)
