"""The crossover of symbolic regression: it sets subtrees into small frames."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_kernels import integers
from evojax_kernels.programs import draws
from evojax_lib.core.space import Space
from evojax_lib.core.struct import static
from evojax_lib.gp import Constant, Program, Trees
from evojax_lib.gp.grammar import Grammar
from evojax_lib.gp.pieces import (
    Piece,
    biased_node,
    inner_node,
    replaced,
    subtree,
    trees_of,
    with_rows,
)
from evojax_lib.gp.trees import Rows
from evojax_lib.operators import Crossover

# What takes the place of a subtree `old`, in prefix order, and how often. `inner` is a part of it,
# and `donor` a subtree of the other parent. #n is a random symbol of arity n,
# and `c` a random constant. The constants 0 and 1 leave the value as it was, for fitting to move.
_FRAMES = {
    "donor": 20,
    "inner": 12,
    "#0": 6,
    "#1 #0": 2,
    "#2 #0 #0": 3,
    "#1 old": 4,
    "#1 inner": 1,
    "#2 old #0": 5,
    "#2 #0 old": 3,
    "#2 old donor": 4,
    "#2 donor old": 2,
    "mul old old": 2,
    "mul 1 old": 3,
    "add old 0": 4,
    "#1 mul c old": 2,
    "add old mul 0 #0": 4,
    "add old mul 0 donor": 6,
    "add old mul 0 #2 #0 #0": 2,
    "add old mul 0 #1 mul c #0": 2,
    "mul old add 1 mul 0 #0": 2,
    "div old add 1 mul 0 #0": 1,
    "mul old add 1 mul 0 donor": 2,
    "div old add 1 mul 0 donor": 2,
}
_HOLES = ("old", "inner", "donor")
_EMPTY = len(_HOLES)


class Grafting(Crossover):
    """Replaces a subtree by one of a list of frames, which include subtree crossover and hoisting.

    Attributes:
        neutral: Whether new constants may leave the value unchanged. That needs constant fitting.
    """

    neutral: bool = static(True)

    def handles(self, space: Space) -> bool:
        return isinstance(space, Trees)

    def combine(self, key: Array, space: Trees, first: Program, second: Program) -> Program:
        frames, shares = _frames(space.grammar, self.neutral)
        n, length = len(first), frames["ops"].shape[1]
        words = draws.words(key, (6 + 2 * length, n))
        edges = np.cumsum(shares)[:-1] / shares.sum()
        chosen = (integers.fraction(words[0])[:, None] > edges).sum(1)
        own = {name: jnp.asarray(table)[chosen] for name, table in frames.items()}

        kinds = jnp.zeros(n, np.int32)
        labels = words[6:].reshape(2, length, n).swapaxes(1, 2)
        ops, values = space.random_symbols(labels, kinds[:, None], own["arities"])
        ops = jnp.where(own["ops"] < 0, ops, own["ops"])
        values = jnp.where(
            jnp.isnan(own["values"]), space.random_values(labels[1], ops), own["values"]
        )
        frame = Rows(ops, values, own["depths"])

        host, other = trees_of(first, kinds), trees_of(second, kinds)
        old = subtree(host, biased_node(words[1:3], space, host, own["functions"]))
        inner = subtree(host, inner_node(words[3], old))
        donor = subtree(other, biased_node(words[4:6], space, other, 0.7))
        both = Rows(*map(jnp.hstack, zip(host, other, strict=True)))
        moved = donor.start + space.max_nodes, donor.end + space.max_nodes, donor.shift
        plugs = jnp.array([old[1:], inner[1:], moved, [kinds] * 3], np.int32)

        pieces = []
        start: Any = 0
        for place, hole, depth in own["holes"].transpose(1, 2, 0):
            begin, end, shift = jnp.take_along_axis(plugs, hole[None, None], 0)[0]
            pieces += [Piece(frame, start, place), Piece(both, begin, end, shift + depth)]
            start = place + (hole != _EMPTY)
        pieces.append(Piece(frame, start, own["size"]))
        return with_rows(first, kinds, replaced(space, old, pieces))


def _frames(grammar: Grammar, neutral: bool) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The frames that these primitives can fill, as tables with a row each, and their shares."""
    arities = set(grammar.column("arity").tolist())
    opcodes = {getattr(symbol, "key", None): op for op, symbol in enumerate(grammar.symbols)}
    opcodes |= dict.fromkeys("01c", int(grammar.marks(Constant).argmax()))
    known = {*opcodes, *_HOLES, *(f"#{arity}" for arity in arities)}
    wider = {f"#{arity} old" + " #0" * (arity - 1): 3 for arity in sorted(arities) if arity > 2}
    usable = {text: s for text, s in (_FRAMES | wider).items() if known >= set(text.split())}
    length = max(len(text.split()) for text in usable)
    rows = [_frame(text.split(), opcodes, length, neutral) for text in usable]
    tables = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return tables, np.array(list(usable.values()), np.float32)


def _frame(words: list[str], opcodes: dict[Any, int], length: int, neutral: bool) -> dict[str, Any]:
    """Opcodes are -1 and values NaN where they are drawn. Depths count from 0."""
    ops, depths, arities = np.zeros((3, length), np.int16)
    values, slots, holes = np.full(length, np.nan, np.float32), [0], []
    for i, word in enumerate(words):
        ops[i], depths[i] = opcodes.get(word, -1), slots.pop()
        arities[i] = int(word[1:]) if word[0] == "#" else 2 * (word in ("add", "mul", "div"))
        slots += [int(depths[i]) + 1] * arities[i]
        if word in _HOLES:
            holes.append((i, _HOLES.index(word), int(depths[i])))
        elif word in ("0", "1"):
            values[i] = float(word) if neutral else np.nan
    holes += [(len(words), _EMPTY, 0)] * (2 - len(holes))
    return {
        "ops": ops,
        "values": values,
        "depths": depths,
        "arities": arities.astype(np.int32),
        "holes": np.array(holes, np.int32),
        "size": np.int32(len(words)),
        "functions": np.float32(1 if "inner" in words else 0.6),
    }
