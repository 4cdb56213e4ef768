"""The part of R's grammar that formulas use, read into a tree. Nothing here is ever executed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from study.errors import StudyError

LONGEST_FORMULA = 400  # tokens; keeps every walk of the tree inside Python's recursion limit
DEEPEST_NESTING = 40

_NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(
    r"(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
    rf"|(?P<name>{_NAME}|`[^`]+`)"
    r"|(?P<symbol>\|\||\*\*|%in%|[<>=!]=|[-+*/:^~|(),=<>])"
    r"|(?P<other>\S)"
)
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_BINDING = {"~": 1, "|": 2, "||": 2, "+": 4, "-": 4, "*": 5, "/": 5, "%in%": 6, ":": 7, "^": 9}
_BINDING |= dict.fromkeys(COMPARISONS, 3)
_SIGN_BINDING = 8


@dataclass(frozen=True)
class Name:
    text: str

    def __str__(self) -> str:
        return self.text if re.fullmatch(_NAME, self.text) else f"`{self.text}`"


@dataclass(frozen=True)
class Number:
    value: float

    def __str__(self) -> str:
        return f"{self.value:.15g}"


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Node", ...]
    options: tuple[tuple[str, "Node"], ...] = ()

    def __str__(self) -> str:
        named = [f"{key} = {value}" for key, value in self.options]
        return f"{self.function}({', '.join([*map(str, self.arguments), *named])})"


@dataclass(frozen=True)
class Operation:
    """A sign (one operand), a binary operator (two) or parentheses (the symbol is "(")."""

    symbol: str
    arguments: tuple["Node", ...]

    def __str__(self) -> str:
        if self.symbol == "(":
            return f"({self.arguments[0]})"
        if len(self.arguments) == 1:
            return f"{self.symbol}{self.arguments[0]}"
        joint = self.symbol if self.symbol in "/:^" else f" {self.symbol} "
        return joint.join(map(str, self.arguments))


Node = Name | Number | Call | Operation


def walk(node: Node) -> Iterator[Node]:
    """A node and its descendants, left to right, without the constants passed to functions."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Call | Operation):
            pending += node.arguments[:1] if isinstance(node, Call) else reversed(node.arguments)


def columns_in(*nodes: Node) -> list[str]:
    """The data columns that the expressions read, in order of appearance."""
    names = (each.text for node in nodes for each in walk(node) if isinstance(each, Name))
    return list(dict.fromkeys(names))


class _Token(NamedTuple):
    kind: str
    text: str
    position: int


class _Reader:
    """Precedence climbing over the tokens of one formula."""

    def __init__(self, text: str) -> None:
        self.text = re.sub(r"\s", " ", text)
        found = [_Token(str(m.lastgroup), m.group(), m.start()) for m in _TOKEN.finditer(text)]
        if len(found) > LONGEST_FORMULA:
            raise StudyError(f"The formula has more than {LONGEST_FORMULA} names and symbols.")
        self.tokens = [_Token("end", "", len(text)), *reversed(found)]
        self.depth = 0

    def fault(self, expected: str) -> StudyError:
        token = self.tokens[-1]
        found = f"'{token.text}'" if token.text else "its end"
        return StudyError(
            f"The formula has {found} where {expected} should be.",
            f"  {self.text}\n  {' ' * token.position}^",
        )

    def take(self, symbol: str) -> bool:
        present = self.tokens[-1][:2] == ("symbol", symbol)
        if present:
            self.tokens.pop()
        return present

    def expression(self, floor: int = 0) -> Node:
        self.depth += 1
        if self.depth > DEEPEST_NESTING:
            raise StudyError(f"The formula nests more than {DEEPEST_NESTING} levels deep.")
        left = self.operand()
        while _BINDING.get(symbol := self.tokens[-1].text.replace("**", "^"), 0) > floor:
            self.tokens.pop()
            # A power groups to the right.
            left = Operation(symbol, (left, self.expression(_BINDING[symbol] - (symbol == "^"))))
        self.depth -= 1
        return left

    def operand(self) -> Node:
        for sign in "+-":
            if self.take(sign):
                return Operation(sign, (self.expression(_SIGN_BINDING),))
        if self.take("("):
            inner = self.expression()
            if not self.take(")"):
                raise self.fault("')'")
            return Operation("(", (inner,))
        if self.tokens[-1].kind == "number":
            return Number(float(self.tokens.pop().text))
        if self.tokens[-1].kind != "name":
            raise self.fault("a column's name")
        name = self.tokens.pop().text.strip("`")
        return self.call(name) if self.take("(") else Name(name)

    def call(self, function: str) -> Call:
        arguments, options = [], []
        while True:
            argument = self.expression()
            if isinstance(argument, Name) and self.take("="):
                options.append((argument.text, self.expression()))
            else:
                arguments.append(argument)
            if self.take(")"):
                return Call(function, tuple(arguments), tuple(options))
            if not self.take(","):
                raise self.fault("')'")


def parse(text: str) -> Node:
    reader = _Reader(text)
    tree = reader.expression()
    if reader.tokens[-1].kind != "end":
        raise reader.fault("an operator such as '+'")
    return tree
