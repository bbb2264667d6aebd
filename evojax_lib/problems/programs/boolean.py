"""Boolean functions on all their cases. The raw fitness is the number of right cases."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jax import Array

from evojax_lib import gp
from evojax_lib.core.checks import to_int
from evojax_lib.problems.programs.koza import (
    Measures,
    ProgramProblem,
    counted,
    flag,
    program_problem,
)

_ADDRESS_BITS = {3: 1, 6: 2, 11: 3}


def multiplexer(bits: int = 11, max_nodes: int = 256) -> ProgramProblem:
    """Output the data bit that the address bits select, for 3, 6 or 11 bits in all.

    The functions are `and`, `or`, `not` and, except for 3 bits, `if`.
    """
    k = _ADDRESS_BITS.get(to_int("multiplexer: bits", bits, 0))
    if k is None:
        raise ValueError(f"multiplexer: bits must be 3, 6 or 11, not {bits!r}.")
    names = [f"a{i}" for i in range(k)] + [f"d{i}" for i in range(2**k)]
    X = _all_cases(len(names))
    y = X[np.arange(len(X)), k + X[:, :k] @ 2 ** np.arange(k)]
    functions = ["and", "or", "not", "if"][: 3 + (k > 1)]
    space = gp.Trees([*functions, *gp.variables(names)], max_nodes)
    return program_problem(f"multiplexer-{len(names)}", space, _measure, len(X), X, y)


def even_parity(
    bits: int = 4,
    adfs: bool = False,
    max_nodes: int | None = None,
    weights: Mapping[str, float] | None = None,
) -> ProgramProblem:
    """True when an even number of 2 to 16 inputs are, from `and`, `or`, `nand` and `nor`.

    Args:
        adfs: Add `ADF0` of two arguments and `ADF1` of three, which also see the inputs.
        max_nodes: For each tree; by default 64 with ADFs and 512 without.
        weights: As in `gp.Trees`. An ADF is worth calling twice only if its body reads its
            arguments, so ADFs help once `ARG0`, `ARG1` and `ARG2` are drawn more often than inputs.
    """
    return _parity("even", bits, adfs, max_nodes, weights)


def odd_parity(
    bits: int = 4,
    adfs: bool = False,
    max_nodes: int | None = None,
    weights: Mapping[str, float] | None = None,
) -> ProgramProblem:
    """The opposite of `even_parity`."""
    return _parity("odd", bits, adfs, max_nodes, weights)


def _parity(
    kind: str, bits: int, adfs: bool, max_nodes: int | None, weights: Any
) -> ProgramProblem:
    bits = to_int(f"{kind}_parity: bits", bits, 2, 16)
    primitives: list[Any] = [
        "and",
        "or",
        "nand",
        "nor",
        *gp.variables(f"D{i}" for i in range(bits)),
    ]
    if flag(f"{kind}_parity: adfs", adfs):
        primitives += [gp.ADF(f"ADF{i}", 2 + i, primitives) for i in range(2)]
    max_nodes = (64 if adfs else 512) if max_nodes is None else max_nodes
    space = gp.Trees(primitives, max_nodes, weights=weights)
    X = _all_cases(bits)
    y = X.sum(1) % 2 == (kind == "odd")
    return program_problem(f"{kind}-parity-{bits}{'-adfs' * adfs}", space, _measure, len(X), X, y)


def _all_cases(bits: int) -> np.ndarray:
    return np.arange(2**bits)[:, None] >> np.arange(bits) & 1 == 1


def _measure(program: gp.Program, X: Array, y: Array) -> Measures:
    return counted(len(X) - program.error(X, y), len(X))
