"""S-expressions. Nothing here recurses, so a tree may be of any depth."""

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from evojax_lib.core.checks import suggestion
from evojax_lib.gp import library
from evojax_lib.gp.grammar import Grammar
from evojax_lib.gp.symbols import Constant, Variable

_TOKEN = re.compile(r'[()]|"(?:[^"\\]|\\.)*"|\[[^\]]*\]|[^\s()]+')
_PLAIN = re.compile(r"[^\W\d][\w.-]*")


class Node(NamedTuple):
    """One node of a tree in prefix order. `value` is a NumPy scalar, 0 unless it is a constant."""

    symbol: Any
    value: Any


def fold[T](nodes: Sequence[Node], visit: Callable[[Node, list[T]], T]) -> T:
    """`visit(node, results of its children)` for the root, from the leaves up."""
    stack: list[T] = []
    for node in reversed(nodes):
        stack.append(visit(node, [stack.pop() for _ in range(node.symbol.arity)]))
    return stack[0]


def number(node: Node) -> str:
    """A constant, with the fewest digits that give back the same float of its dtype."""
    if node.symbol.labels:
        return node.symbol.labels[int(node.value - node.symbol.low)]
    return str(int(node.value)) if node.symbol.integer else str(node.value)


def write(grammar: Grammar, nodes: Sequence[Node]) -> str:
    """One tree as an S-expression."""
    taken = {symbol.name for symbol in grammar.symbols if not isinstance(symbol, Variable)}

    def visit(node: Node, children: list[str]) -> str:
        name = node.symbol.name
        if isinstance(node.symbol, Constant):
            return number(node)
        if isinstance(node.symbol, Variable) and (name in taken or not _PLAIN.fullmatch(name)):
            return json.dumps(name, ensure_ascii=not name.isprintable())
        return f"({name} {' '.join(children)})" if children else name

    return fold(nodes, visit)


def to_arrays(
    grammar: Grammar, trees: Sequence[Sequence[Node]], length: int, dtype: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The opcodes, values and depths of trees of at most `length` nodes."""
    opcodes = {symbol: op for op, symbol in enumerate(grammar.symbols)}
    ops, values, depths = (np.zeros((len(trees), length), t) for t in (np.int16, dtype, np.int16))
    for tree, nodes in enumerate(trees):
        slots = [1]
        for i, (symbol, value) in enumerate(nodes):
            ops[tree, i], values[tree, i], depths[tree, i] = opcodes[symbol], value, slots.pop()
            slots += [depths[tree, i] + 1] * symbol.arity
    return ops, values, depths


def read(grammar: Grammar, text: str, largest: float) -> list[list[Node]]:
    """The trees of a program. With several, each follows its name and a colon."""
    if not isinstance(text, str):
        raise TypeError(f"A program's text must be a string, not {text!r}.")
    return _Reader(grammar, text.removeprefix("\ufeff"), largest).program()


class _Reader:
    def __init__(self, grammar: Grammar, text: str, largest: float) -> None:
        self.grammar, self.text, self.largest = grammar, text, largest
        self.tokens: Iterator[re.Match[str]] = _TOKEN.finditer(text)
        self.advance()

    def advance(self) -> None:
        match = next(self.tokens, None)
        self.token, self.start = (match[0], match.start()) if match else ("", len(self.text))

    def fail(self, message: str) -> NoReturn:
        line, column = (
            self.text.count("\n", 0, self.start) + 1,
            self.start - self.text.rfind("\n", 0, self.start),
        )
        raise ValueError(f"At line {line}, column {column} of the program: {message}")

    def expect(self, what: str) -> NoReturn:
        self.fail(f"expected {what}, but found {repr(self.token) if self.token else 'the end'}.")

    def program(self) -> list[list[Node]]:
        labels = {f"{name}:": tree for tree, name in enumerate(self.grammar.trees)}
        trees: dict[int, list[Node]] = {}
        while len(trees) < len(labels):
            tree = labels.get(self.token)
            if tree is not None and tree not in trees:
                self.advance()
            elif trees:
                self.expect(" or ".join(repr(k) for k, i in labels.items() if i not in trees))
            trees[tree or 0] = self.tree(tree or 0)
        if self.token:
            self.expect("the end")
        return [trees[tree] for tree in range(len(trees))]

    def tree(self, tree: int) -> list[Node]:
        own = [self.grammar.symbols[op] for op in self.grammar.members[tree]]
        names = {symbol.name: symbol for symbol in own if isinstance(symbol, Variable)}
        quoted = dict(names)
        for symbol in own:
            if isinstance(symbol, library.BuiltIn):
                others = [alias for alias, key in library.ALIASES.items() if key == symbol.key]
                names = dict.fromkeys([symbol.key, *others], symbol) | names  # type: ignore[assignment]
        names |= {s.name: s for s in own if not isinstance(s, Variable | Constant)}
        nodes: list[Node] = []
        unclosed: list[list[Any]] = []  # a symbol, and the children that it still needs
        while True:
            opens = self.token == "("
            if opens:
                self.advance()
            if self.token in ("", "(", ")"):
                self.expect("a name" if opens or not unclosed else self.arguments(unclosed[-1][0]))
            nodes.append(self.node(own, names, quoted))
            symbol = nodes[-1].symbol
            if symbol.arity and not opens:
                self.fail(f"{self.token!r} takes arguments, so write ({self.token} ...).")
            self.advance()
            if unclosed:
                unclosed[-1][1] -= 1
            if opens:
                unclosed.append([symbol, symbol.arity])
            while unclosed and not unclosed[-1][1]:
                if self.token != ")":
                    self.expect(f"')' after {self.arguments(unclosed[-1][0])}")
                unclosed.pop()
                self.advance()
            if not unclosed:
                return nodes

    def arguments(self, symbol: Any) -> str:
        return f"{symbol.arity} argument{'s' * (symbol.arity != 1)} of {symbol.name!r}"

    def node(self, own: list[Any], names: dict[str, Any], quoted: dict[str, Any]) -> Node:
        token = self.token
        if token.startswith('"'):
            try:
                token, names = json.loads(token), quoted
            except ValueError:
                self.fail(f"{token} is not a well-formed quoted name.")
        if token in names:
            return Node(names[token], 0)
        constants = [symbol for symbol in own if isinstance(symbol, Constant)]
        for symbol in constants:
            if (label := "".join(token.split())) in symbol.labels:
                return Node(symbol, symbol.low + symbol.labels.index(label))
        try:
            value = float(token)
        except ValueError:
            value = math.nan
        if math.isnan(value):
            self.fail(f"unknown primitive {token!r}.{suggestion(token, names)}")
        if not abs(value) <= self.largest:
            self.fail(f"the constant {token} is too large for the dtype.")
        whole = [s for s in constants if s.integer and s.low <= value <= s.high and not value % 1]
        real = [symbol for symbol in constants if not symbol.integer]
        fitting = real + whole if "." in token else whole + real
        if not fitting:
            self.fail(f"this tree has no gp.Constant that can be {token}.")
        return Node(fitting[0], value)
