"""Shortening a formula by folding its constants."""

from typing import Any, NamedTuple

import numpy as np

from evojax_lib.gp import Constant
from evojax_lib.gp.export import on_host
from evojax_lib.gp.grammar import Grammar
from evojax_lib.gp.library import BUILT_INS
from evojax_lib.gp.text import Node, fold

CONSTANT = Constant(-3, 3)
ADD, SUB, MUL = (Node(BUILT_INS[key], 0) for key in ("add", "sub", "mul"))


def constant(value: Any) -> Node:
    return Node(CONSTANT, np.float64(value))


class _Affine(NamedTuple):
    """`factor * tree + term`; a constant has no tree."""

    factor: Any
    tree: list[Node]
    term: Any

    def nodes(self) -> list[Node]:
        if not self.tree or not self.factor:
            return [constant(self.term)]
        if self.factor == -1 and self.term:
            return [SUB, constant(self.term), *self.tree]
        scaled = self.tree if self.factor == 1 else [MUL, constant(self.factor), *self.tree]
        if not self.term:
            return scaled
        return [ADD if self.term > 0 else SUB, *scaled, constant(abs(self.term))]

    def times(self, number: Any) -> _Affine:
        return _Affine(self.factor * number, self.tree if number else [], self.term * number)

    def product(self) -> _Affine:
        """The same with no term."""
        return _Affine(1, self.nodes(), 0) if self.term else self


def simplified(grammar: Grammar, nodes: list[Node], factors: bool = True) -> list[Node]:
    """Fold constants, and gather them out of sums and, with `factors`, out of quotients too.

    The latter changes the value where a denominator is 0.
    """
    nowhere = np.zeros((len(grammar.variables), 1))

    def visit(node: Node, parts: list[_Affine]) -> _Affine:
        if isinstance(node.symbol, Constant):
            return _Affine(0, [], node.value)
        whole = [node, *(own for part in parts for own in part.nodes())]
        if parts and not any(part.tree for part in parts):
            result = _Affine(0, [], on_host(grammar, whole, nowhere)[0])
        else:
            result = _combined(node, parts, factors) or _Affine(1, whole, 0)
        return result if np.isfinite([result.factor, result.term]).all() else _Affine(1, whole, 0)

    with np.errstate(all="ignore"):
        return fold(nodes, visit).nodes()


def _combined(node: Node, parts: list[_Affine], factors: bool) -> _Affine | None:
    key = getattr(node.symbol, "key", None)
    if key not in ("add", "sub", "mul", "div"):
        return None
    a, b = parts
    if key in ("add", "sub"):
        return _sum(a, b if key == "add" else b.times(-1))
    if not b.tree:
        return _scaled(a, b.term if key == "mul" else 1 / np.float64(b.term))
    if key == "mul" and not a.tree:
        return _scaled(b, a.term)
    if key == "div" and not factors:
        return None
    b = b.product()
    if not a.tree:
        return _Affine(1, [node, constant(a.term / b.factor), *b.tree], 0)
    a = a.product()
    factor = a.factor * b.factor if key == "mul" else a.factor / b.factor
    for one, other in ((a.tree, b.tree), (b.tree, a.tree)) if key == "mul" and factors else ():
        if getattr(one[0].symbol, "key", None) == "div" and one[1].symbol is CONSTANT:
            return _Affine(factor * one[1].value, [one[0], *other, *one[2:]], 0)
    return _Affine(factor, [node, *a.tree, *b.tree], 0)


def _scaled(part: _Affine, number: Any) -> _Affine:
    """A shifted variable stays a unit: expanding it would cancel digits."""
    return (part.product() if len(part.tree) == 1 and part.factor == 1 else part).times(number)


def _sum(a: _Affine, b: _Affine) -> _Affine:
    term = a.term + b.term
    if not (a.tree and b.tree):
        return (a if a.tree else b)._replace(term=term)
    if a.tree == b.tree:
        return _Affine(a.factor + b.factor, a.tree if a.factor + b.factor else [], term)
    ratio = b.factor / a.factor
    second = _Affine(abs(ratio), b.tree, 0).nodes()
    return _Affine(a.factor, [ADD if ratio > 0 else SUB, *a.tree, *second], term)
