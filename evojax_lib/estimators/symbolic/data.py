"""From a user's table to the blocks that the search reads."""

import math
from typing import NamedTuple, Self

import jax
import numpy as np

from evojax_kernels.programs.fitting import Table
from evojax_lib.core.arrays import float_dtype

# Steps of constant fitting are computed on at most this many rows, and judged on all.
_SAMPLE_ROWS = 2**14


class Rows(NamedTuple):
    """Distinct rows in float64: `columns` is `(variables, rows)`, and the weights sum to 1."""

    columns: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        """Equal rows become one, in the order of a hash: a shuffle that ignores the given order."""
        digest = np.zeros(len(y), np.uint64)
        for column in (*X.T, y):
            digest = (digest ^ column.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            digest ^= digest >> np.uint64(29)
        order = np.flatnonzero(weights)
        order = order[np.argsort(digest[order] * np.uint64(0xBF58476D1CE4E5B9))]
        columns, targets = np.take(X.T, order, 1), y[order]
        new = (columns[:, 1:] != columns[:, :-1]).any(0) | (targets[1:] != targets[:-1])
        firsts = np.flatnonzero(np.append(True, new))
        weights = np.add.reduceat(weights[order], firsts)
        if len(firsts) < len(order):
            columns, targets = columns[:, firsts], targets[firsts]
        return cls(columns, targets, weights / weights.sum())

    def head(self, count: int) -> Rows:
        weights = self.weights[:count]
        return Rows(self.columns[:, :count], self.targets[:count], weights / weights.sum())


class Unit(NamedTuple):
    """The search sees `(value - origin) * factor`."""

    origin: float = 0.0
    factor: float = 1.0

    @classmethod
    def for_input(cls, column: np.ndarray) -> Self:
        """No change, unless the values are far from 1 or crowd far from 0. Then round numbers."""
        low, high = float(column.min()), float(column.max())
        origin = 0.0
        if 0 < high - low < abs(low) / 50:
            origin = round(low, -math.floor(math.log10(high - low)))
        size = max(abs(low - origin), abs(high - origin))
        if size == 0 or 0.1 <= size <= 100:
            return cls(origin)
        return cls(origin, float(f"1e{min(-math.floor(math.log10(size)), 300)}"))

    @classmethod
    def for_target(cls, rows: Rows) -> Self:
        """Mean 0 and variance 1."""
        origin = float(rows.weights @ rows.targets)
        size = abs(rows.targets - origin).max()
        if size < 1e-300:
            return cls(origin)
        deviation = size * math.sqrt(rows.weights @ ((rows.targets - origin) / size) ** 2)
        return cls(origin, 1 / deviation)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (values - self.origin) * self.factor


def padded_count(count: int, least: int) -> int:
    """A power of two, so that tables of like sizes share their compiled programs."""
    return max(least, 1 << (count - 1).bit_length())


def tables(rows: Rows, inputs: list[Unit], target: Unit) -> tuple[Table, Table]:
    """All rows in large blocks, and the sample in small ones."""
    count = len(rows.targets)
    size, least = (64, 1) if count <= 64 else (256, 1) if count <= 256 else (512, 4)
    capacity = size * padded_count(math.ceil(count / size), least)
    columns = np.zeros((padded_count(len(inputs), 16) + 2, capacity), float_dtype())
    for own, unit, values in zip(columns, inputs, rows.columns, strict=False):
        own[:count] = unit(values)
    columns[-2, :count] = target(rows.targets)
    columns[:, count:] = columns[:, :1]
    columns[-1, :count] = rows.weights

    def table(size: int, most: int) -> Table:
        blocks = columns[:, :most].reshape(len(columns), -1, size)
        used = np.int32(math.ceil(min(count, most) / size))
        weights = blocks[-1] / blocks[-1].sum(dtype=float)
        return jax.device_put(
            Table(blocks[:-2].swapaxes(0, 1), blocks[-2], weights.astype(blocks.dtype), used)  # type: ignore[arg-type]
        )

    return table(size, capacity), table(min(size, 128), _SAMPLE_ROWS)
