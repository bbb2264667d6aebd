"""The artificial ant. The raw fitness is the food eaten."""

import functools
import os
from pathlib import Path
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels.native import read
from evojax_lib import gp
from evojax_lib.core.checks import to_int
from evojax_lib.problems.programs.koza import (
    Measures,
    ProgramProblem,
    counted,
    lines_of,
    program_problem,
)

MAX_SIDE = 1024

# Koza's trails as ECJ has them. For each row from the top, the columns that hold food, or _.
_SANTA_FE = """
    1-3 3 3,25-27 3,24,29 3,24,29 3-6,8-12,21-22 12,29 12,20 12,20 12,20,29 20 12 12,29 12,20
    12,20,26-28 17,23 _ 12 12,16,24 12,16,27 12,16 12,16 12,26 12,23 3-4,7-11,16 1,16 1,16
    1,8-14 1,7 7 2-5
"""
_LOS_ALTOS = """
    1-3 3,39-41 3,38,43 3,38,43 3-6,8-12,25-36 12,43 12,24 12,24 12,24,43 24 12 12,43 12,24
    12,24,40-42 21,37 _ 12 12,20,38 12,20,41 12,20 12,20 12,40 12,37 3-4,7-11,20,37 1,20,37
    1,20,37 1,20,37 1,20,37 1,20,37 1,8-12,17-18,37 1,7,37 7,37 2-5,37 35,37 35 35 35 35 35 35
    35 30-35 _ 30 30 30 30 30 30 28 28 28 28 28 28 23-28 _ 22 22 22 22 22 22 22 22 22
"""


class Trail(NamedTuple):
    """A grid that wraps around, and the row and column of each pellet."""

    width: int
    height: int
    food: tuple[tuple[int, int], ...]


class _Ant(NamedTuple):
    """`heading` counts right turns from facing right. `eaten` has a bit for each pellet."""

    row: Any
    column: Any
    heading: Any
    actions_left: Any
    meals: Any
    eaten: Any


def santa_fe(budget: int = 400, max_nodes: int = 128) -> ProgramProblem:
    """Steer an ant to the 89 pellets of the Santa Fe trail, on a grid of 32 by 32.

    Args:
        budget: The tree is run until it has made this many moves and turns. Only earlier moves eat.
    """
    return _problem("santa-fe", _unpacked(32, _SANTA_FE), budget, max_nodes)


def los_altos(budget: int = 3000, max_nodes: int = 128) -> ProgramProblem:
    """`santa_fe` on the 156 pellets of the Los Altos Hills trail, on a grid of 100 by 100."""
    return _problem("los-altos", _unpacked(100, _LOS_ALTOS), budget, max_nodes)


def ant(path: str | os.PathLike[str], budget: int = 400, max_nodes: int = 128) -> ProgramProblem:
    """`santa_fe` on a trail file: the width and height, then a line a row with # for food."""
    return _problem(f"ant-{Path(path).stem}", read_trail(path), budget, max_nodes)


def read_trail(path: str | os.PathLike[str]) -> Trail:
    """A trail in ECJ's format. Short lines and absent rows are empty."""
    lines = lines_of(path)
    first = next((i for i, line in enumerate(lines) if line.strip()), 0)
    sides = lines[first].split()
    if len(sides) != 2 or not all(s.isdecimal() and 0 < float(s) <= MAX_SIDE for s in sides):
        raise ValueError(
            f"{path}, line {first + 1}: expected the width and the height, each from 1 to "
            f"{MAX_SIDE}, but found {lines[first][:40]!r}."
        )
    width, height = map(int, sides)
    food = []
    for row, line in enumerate(lines[first + 1 :]):
        for column, cell in enumerate(line.rstrip()):
            inside = row < height and column < width
            if cell != " " and not (inside and cell in "#."):
                fault = "is not #, . or a space" if inside else f"lies outside {width} by {height}"
                raise ValueError(
                    f"{path}, line {first + row + 2}, column {column + 1}: {cell!r} {fault}."
                )
            food += [(row, column)] * (cell == "#")
    if not food:
        raise ValueError(f"{path} holds no food. Mark each pellet with #.")
    return Trail(width, height, tuple(food))


def _unpacked(side: int, rows: str) -> Trail:
    food = []
    for row, spans in enumerate(rows.split()):
        for span in spans.split(",") * (spans != "_"):
            ends = span.split("-")
            food += [(row, column) for column in range(int(ends[0]), int(ends[-1]) + 1)]
    return Trail(side, side, tuple(food))


def _problem(name: str, trail: Trail, budget: int, max_nodes: int) -> ProgramProblem:
    budget = to_int(f"{name}: budget", budget, 1, 10**6)
    primitives, measure = _world(trail)
    space = gp.Trees(primitives, max_nodes, dtype=int)
    return program_problem(name, space, measure, len(trail.food), np.int32(budget))


@functools.lru_cache(8)
def _world(trail: Trail) -> tuple[list[Any], Any]:
    """The primitives and the measure: the same objects each time, so that nothing recompiles."""
    pellets = len(trail.food)
    numbers = np.full((trail.height, trail.width), -1, np.int32)
    numbers[tuple(np.transpose(trail.food))] = np.arange(pellets)
    words = np.arange(pellets // 32 + 1, dtype=np.int32)

    def ahead(ant: _Ant) -> tuple[Array, Array, Array, Array]:
        """The next cell, its pellet's number, and whether that is there to eat."""
        forward = 1 - (ant.heading & 2)
        row = (ant.row + forward * (ant.heading & 1)) % trail.height
        column = (ant.column + forward * (~ant.heading & 1)) % trail.width
        pellet = read(numbers.ravel(), row * trail.width + column)
        gone = read(ant.eaten, pellet >> 5) >> (pellet & 31) & 1
        return row, column, pellet, (pellet >= 0) & (gone == 0)

    def move(ant: _Ant) -> tuple[_Ant, int]:
        row, column, pellet, there = ahead(ant)
        eats = there & (ant.actions_left > 1)
        eaten = ant.eaten | jnp.where(eats & (words == pellet >> 5), 1 << (pellet & 31), 0)
        return _Ant(row, column, ant.heading, ant.actions_left - 1, ant.meals + eats, eaten), 0

    def turn(quarters: int, ant: _Ant) -> tuple[_Ant, int]:
        heading = (ant.heading + quarters) & 3
        return ant._replace(heading=heading, actions_left=ant.actions_left - 1), 0

    def finished(ant: _Ant) -> Array:
        return (ant.actions_left <= 0) | (ant.meals == pellets)

    def measure(program: gp.Program, budget: Array) -> Measures:
        zero = np.int32(0)
        start = _Ant(zero, zero, zero, budget, zero, np.zeros_like(words))
        return counted(program.run(start, passes=budget, until=finished)[0].meals, pellets)

    return [
        gp.Branch("if-food-ahead", lambda ant: ~ahead(ant)[3]),
        gp.Primitive("progn2", lambda a, b: b),
        gp.Primitive("progn3", lambda a, b, c: c),
        gp.Action("move", move),
        gp.Action("left", functools.partial(turn, -1)),
        gp.Action("right", functools.partial(turn, 1)),
    ], measure
