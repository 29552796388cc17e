"""An operand's error is raised just when PostgreSQL raises it, even if the other operands settle the result."""

from dataclasses import dataclass
from itertools import product

import pytest
from differential.catalog import CATALOG
from differential.dice import Dice
from differential.expressions import Scope
from differential.grammar import FOR_ANY_TYPE, GRAMMAR
from differential.syntax import Node
from differential.values import TYPES
from engine_probes import outcome, status

SPELLINGS = 10
RULES = [(type_, rule) for type_, rules in GRAMMAR.items() for rule in dict.fromkeys([*rules, *FOR_ANY_TYPE])]


@dataclass
class OneRaising(Scope):
    """The operand at `place` raises an error in one row. The others are columns with the prefix `others`."""

    place: int = 0
    others: str = ""
    count: int = 0

    def expression(self, type_, depth):
        self.count += 1
        if self.count - 1 == self.place:
            return Node(f"(CASE WHEN 1 / (id - 7) < 9 THEN some_{type_} END)", type=type_)
        return Node(f"{self.others}_{type_}", type=type_)


@pytest.fixture
def twins(db):
    for statement in CATALOG:
        db.execute(statement)
    columns = ", ".join(
        f"'{values.ordinary[-1]}'::{type_} AS some_{type_}, '{values.ordinary[0]}'::{type_} AS first_{type_}, "
        f"NULL::{type_} AS null_{type_}"
        for type_, values in TYPES.items()
    )
    db.execute(f"CREATE TABLE on_heap AS SELECT id, {columns} FROM generate_series(1, 9) id")
    db.execute("CREATE TABLE on_strata USING strata AS TABLE on_heap; ANALYZE; SET fuzz.mask = 1")
    db.execute("SET strata.engine = cpu")
    return db


def expressions():
    for (type_, rule), seed, place, others in product(RULES, range(SPELLINGS), range(3), ("first", "null")):
        scope = OneRaising(Dice(f"{rule}{seed}"), [], 0, place=place, others=others)
        expression = scope.expand(rule, type_, 0)
        if scope.count > place:
            yield str(expression)


def test_each_operand_of_each_rule(twins):
    before = status(twins, "fallbacks")
    differing = [
        expression
        for expression in dict.fromkeys(expressions())
        if outcome(twins, f"SELECT count({expression}) FROM on_heap")
        != outcome(twins, f"SELECT count({expression}) FROM on_strata")
    ]
    assert not differing, "\n".join(differing)
    assert status(twins, "fallbacks") > before + len(RULES)
