"""Why a run stopped."""

import enum
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_lib.core.arrays import is_traced
from evojax_lib.core.struct import Struct, static


class Reason(enum.IntEnum):
    """The codes. Their names in lower case are what `Stop` compares equal to."""

    RUNNING = 0
    TARGET = 1
    MAX_EVALS = 2
    MAX_GENERATIONS = 3
    MAX_TIME = 4
    NO_IMPROVEMENT = 5
    DIVERSITY = 6
    PRECISION = 7
    PREDICATE = 8
    FAILED = 9

    def when(self, fired: Array, otherwise: Any = 0) -> Array:
        """This code where `fired` holds."""
        return jnp.where(fired, np.int32(self), otherwise).astype(np.int32)


_NAMES = np.array([reason.name.lower() for reason in Reason])


class Stop(Struct):
    """The reason that a run stopped, or an array of them. Compare it with a name: `== "target"`."""

    code: Array
    float32: bool = static()

    @property
    def name(self) -> Any:
        """The name as a string, or an array of them."""
        names = _NAMES[np.asarray(self.code)]
        return names if names.ndim else str(names)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.code.shape

    def __getitem__(self, index: Any) -> Stop:
        return self.replace(code=self.code[index])

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self.name, dtype)

    def __eq__(self, other: object) -> Any:
        if isinstance(other, Stop):
            code: Any = other.code
        elif isinstance(other, str):
            code = int(Reason[other.upper()]) if other in _NAMES else -1
        else:
            return NotImplemented
        same = self.code == code if is_traced((self.code, code)) else np.equal(self.code, code)
        return bool(same) if isinstance(same, np.bool_) else same

    def __ne__(self, other: object) -> Any:
        same = self == other
        return not same if isinstance(same, bool) else ~same

    def __hash__(self) -> int:
        return hash(self.name)

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)

    def __repr__(self) -> str:
        if not isinstance(self.code, np.ndarray | np.generic | Array) or is_traced(self.code):
            return f"Stop({self.code})"
        if self.shape:
            names, counts = np.unique(self.name, return_counts=True)
            return ", ".join(f"{name} x {n}" for name, n in zip(names, counts, strict=True))
        if self == "failed":
            return "failed: every evaluation was NaN"
        if self == "precision" and self.float32:
            return (
                "precision: float32 ran out of digits to tell candidates apart; enable float64 "
                'with jax.config.update("jax_enable_x64", True)'
            )
        return self.name
