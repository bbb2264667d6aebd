"""Edge encoding: a tree is the recipe for a non-deterministic automaton over 0 and 1.

Each node acts on the edge that it is handed, and each leaf labels one. A set of states is a word.
"""

import itertools
import re
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_lib import gp
from evojax_lib.core.checks import to_int
from evojax_lib.problems.programs.koza import Measures, ProgramProblem, program_problem

# Thirty nodes of two children make at most 32 states.
_MOST_NODES = 61

# For a node that is handed the edge u -> v, the edge of each child. w is a fresh state.
_RECIPES = {
    "double": "uv uv",
    "bud": "uv vw",
    "bud2": "uv uw",
    "loop": "uv vv",
    "loop2": "uv uu",
    "split": "uw wv",
    "reverse": "vu",
    **dict.fromkeys(("s", "s2", "a", "a2"), "uv"),
    **dict.fromkeys("01e", ""),
}
_OPCODES = {name: op for op, name in enumerate(_RECIPES)}
_ENDS = np.array(
    [
        ["uvw".index(end) for end in edges.replace(" ", "").ljust(4, "u")]
        for edges in _RECIPES.values()
    ],
    np.int32,
)
_TRAINING = """1 0 01 11 00 100 110 111 000 100100 110000011100001 111101100010011100
    10 101 010 1010 1110 10001 111010 1001000 11111000 0111001101 1011 11011100110"""


def tomita3(length: int | None = None, max_nodes: int = _MOST_NODES) -> ProgramProblem:
    """Tomita's third language: no odd run of ones has an odd run of zeros anywhere after it.

    The standardised fitness is the share of strings that the automaton gets wrong.

    Args:
        length: Use every string of up to this many symbols, at most 14, in place of the 25
            customary ones.
    """
    strings = ["", *_TRAINING.split()]
    if length is not None:
        lengths = range(to_int("tomita3: length", length, 1, 14) + 1)
        strings = ["".join(s) for n in lengths for s in itertools.product("01", repeat=n)]
    longest = max(map(len, strings))
    symbols = np.array([list(map(int, s.ljust(longest, "2"))) for s in strings], np.int8)
    accepted = [not re.search("(?<!1)1(11)*(?!1).*(?<!0)0(00)*(?!0)", s) for s in strings]
    primitives = [gp.Primitive(name, None, len(edges.split())) for name, edges in _RECIPES.items()]
    space = gp.Trees(primitives, to_int("tomita3: max_nodes", max_nodes, 1, _MOST_NODES))
    return program_problem("tomita-3", space, _measure, len(strings), symbols.T, np.array(accepted))


def _edges(program: gp.Program) -> Array:
    """The two ends of the edge that each node is handed."""
    ops = jnp.asarray(program.ops[0])
    places, arities = np.arange(len(ops) + 1)[:, None], program.grammar.column("arity")

    def visit(carry: Any, node: Any) -> tuple[Any, Array]:
        (stack, top, fresh), (ends, arity) = carry, node
        edge = stack[top]
        first, second = jnp.append(edge, fresh)[ends].reshape(2, 2)
        stack = jnp.where(places == top + arity - 1, first, jnp.where(places == top, second, stack))
        stack = jnp.where(places < top, carry[0], stack)
        return (stack, top + arity - 1, fresh + (ends == 2).any()), edge

    start = jnp.zeros((len(places), 2), np.int32).at[0, 1].set(1), np.int32(0), np.int32(2)
    return lax.scan(visit, start, (jnp.asarray(_ENDS)[ops], jnp.asarray(arities, np.int32)[ops]))[1]


def _measure(program: gp.Program, symbols: Array, accepted: Array) -> Measures:
    ops = jnp.where(program.depths[0] > 0, program.ops[0], -1)
    u, v = np.uint32(1) << _edges(program).T.astype(np.uint32)
    states = np.uint32(1) << np.arange(32, dtype=np.uint32)

    def union(sets: Array, wanted: Array) -> Array:
        return jnp.bitwise_or.reduce(jnp.where(wanted, sets, 0), -1)  # type: ignore[call-arg]

    def image(sets: Array, successors: Array) -> Array:
        return union(successors, sets[:, None] & states > 0)

    initial, final = (
        union(v, ops == _OPCODES[k]) | union(u, ops == _OPCODES[k + "2"]) for k in "sa"
    )
    zero, one, free = (union(v, (ops == _OPCODES[k]) & (u == states[:, None])) for k in "01e")
    closure = lax.fori_loop(0, 5, lambda _, reach: image(reach, reach), free | states)
    zero, one = image(zero, closure), image(one, closure)

    # Unlike in the textbook, empty edges are not followed before the first symbol.
    def read(active: Array, symbol: Array) -> tuple[Array, None]:
        moved = image(active, jnp.where(symbol[:, None] == 0, zero, one))
        return jnp.where(symbol == 2, active, moved), None

    active = lax.scan(read, jnp.full(len(accepted), initial), symbols)[0]
    hits = ((active & final > 0) == accepted).sum()
    return Measures(hits, (len(accepted) - hits) / len(accepted), hits)
