"""Random typed expressions."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from differential.dice import Dice
from differential.grammar import BRACKETS, FOR_ANY_TYPE, GRAMMAR, OPAQUE, RAISING, UNREACHED
from differential.patterns import some_pattern
from differential.syntax import Node, listing
from differential.values import some_type, some_value

# What makes equal values print alike: 1.0 and 1.00, 0 and -0, a day and 24 hours.
CANONICAL = {"numeric": "round({0}, 5)", "float8": "({0} + 0)", "interval": "justify_interval({0})"}


def canonical(value: Node) -> Node:
    """For where one value stands for its equals. Which of them does depends on the order of the rows."""
    if value.canonical or value.type not in CANONICAL:
        return value
    return Node(CANONICAL[value.type], (value,), value.type, canonical=True)


@dataclass
class Scope:
    """Makes expressions over `columns`. `subquery` makes one of a given type, if any may stand here."""

    dice: Dice
    columns: list[Node]
    opaque_share: float
    subquery: Callable[[str], Node | None] = lambda _: None

    def over(self, columns: list[Node]) -> Scope:
        return Scope(self.dice, columns, self.opaque_share)

    def some_type(self) -> str:
        return self.dice.choice(self.columns).type if self.columns else some_type(self.dice)

    def constant(self, type_: str, beside: Node | None = None) -> Node:
        """Mostly a value that the expression `beside` it may have."""
        samples = (
            [value for node in beside.walk() if node.type == type_ for value in node.samples]
            if beside
            else []
        )
        if samples and self.dice.chance(0.8):
            value = self.dice.choice(samples)
        else:
            value = "NULL" if self.dice.chance(0.02) else some_value(self.dice, type_, 0.03)
        return Node(f"{value}::{type_}", type=type_)

    def never(self) -> Node:
        """Nothing tells the planner that it is false."""
        tests = {"int": "= -77777", "bigint": "= -77777", "text": "= 'nowhere'", "date": "= '1234-05-06'"}
        columns = [column for column in self.columns if column.type in tests]
        column = self.dice.choice(columns or [Node("steady(1)", type="int")])
        return Node(f"({{0}} {tests[column.type]})", (column,), "bool")

    def expression(self, type_: str, depth: int) -> Node:
        dice = self.dice
        if dice.chance(self.opaque_share):
            return self.expand(dice.choice(OPAQUE).replace("::R", f"::{type_}"), type_, depth - 1)
        if dice.chance(0.04) and (subquery := self.subquery(type_)):
            return subquery
        columns = [column for column in self.columns if column.type == type_]
        if not columns and depth == 0 and type_ in GRAMMAR and dice.chance(0.5):
            return self.expand(dice.choice(GRAMMAR[type_]), type_, -1)
        if depth <= 0 or (columns and dice.chance(0.05 if type_ == "bool" else 0.35)):
            return dice.choice(columns) if columns and dice.chance(0.92) else self.constant(type_)
        rules = GRAMMAR[type_] if type_ in GRAMMAR and dice.chance(0.85) else FOR_ANY_TYPE
        return self.expand(dice.choice(rules), type_, depth - 1)

    def operand(self, mark: str, type_: str, depth: int, first: Node | None) -> Node:
        if type_ == "never":
            return self.never()
        if type_ == "pattern":
            return Node(f"'{some_pattern(self.dice)}'::text", type="pattern")
        if mark == "!":
            return Node(self.dice.spell(self.dice.choice(RAISING)), (self.constant(type_),), type_)
        return self.constant(type_, first) if mark == "=" else self.expression(type_, depth)

    def expand(self, rule: str, type_: str, depth: int) -> Node:
        """An expression of `type_` by one rule of the grammar."""
        variables = {"T": self.some_type(), "R": type_}
        operands: list[Node] = []

        def placeholder(match: re.Match[str]) -> str:
            operands.append(
                self.operand(match[1], variables.get(match[2], match[2]), depth, next(iter(operands), None))
            )
            return f"{{{len(operands) - 1}}}"

        template = re.sub(r"<([=!]?)(\w+)>", placeholder, self.dice.spell(rule).translate(BRACKETS))
        return Node(f"({template})", tuple(operands), type_, simplest="true" if type_ == "bool" else None)

    def varying(self, type_: str, depth: int) -> Node:
        """An expression that seldom is a mere constant."""
        for _ in range(4):
            found = self.expression(type_, depth)
            if any(node in self.columns for node in found.walk()):
                break
        return found

    def any_expression(self) -> Node:
        type_ = self.some_type() if self.dice.chance(0.85) else some_type(self.dice)
        return self.varying(type_, self.dice.choice([0, 0, 0, 1, 1, 2, 3]))

    def condition(self) -> Node:
        if self.dice.chance(0.04):
            value = self.any_expression()
            items = [self.constant(value.type, value) for _ in range(self.dice.randint(2, 40))]
            return Node("({0} IN ({1}))", (value, listing(items)), "bool", simplest="true")
        if self.dice.chance(0.02):
            return self.expand(self.dice.choice(UNREACHED), "bool", 0)
        return replace(self.varying("bool", self.dice.choice([1, 1, 1, 2, 3])), simplest="true")
