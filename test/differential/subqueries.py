"""Random subqueries inside expressions."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from differential.aggregates import aggregate_of
from differential.expressions import canonical
from differential.relations import Relation, from_clause, link
from differential.syntax import Node, listing, phrase

if TYPE_CHECKING:
    from differential.queries import Generator


def inner_rows(generator: Generator, outer: Relation) -> tuple[Relation, Node]:
    """A relation and its FROM and WHERE clauses. PostgreSQL may read it once for each outer row."""
    generator.nestings_left -= 1
    with generator.within(outer):
        inner = from_clause(generator, generator.most_rows // math.prod(r.rows for r in generator.outer))
    terms = [link(generator, outer, inner)] if generator.dice.chance(0.6) else []
    if not terms or generator.dice.chance(0.2):
        terms.append(generator.scope(inner).condition())
    return inner, phrase("FROM {0} WHERE {1}", inner.node, listing(terms, " AND "))


def scalar_subquery(generator: Generator, outer: Relation, type_: str) -> Node:
    inner, body = inner_rows(generator, outer)
    scope = generator.scope(inner, nests=False)
    if generator.dice.chance(0.15):
        return Node("(SELECT {0} {1})", (scope.expression(type_, 1), body), type_)
    if generator.dice.chance(0.2):
        value = canonical(scope.expression(type_, 1))
        ending = generator.dice.spell("[|GROUP BY 1] ORDER BY 1 [|DESC] LIMIT 1 [||OFFSET 1|OFFSET {2} % 3]")
        offset = generator.scope(outer, nests=False).expression("int", 0)
        return Node(f"(SELECT {{0}} {{1}} {ending})", (value, body, offset), type_)
    for _ in range(8):
        argument = scope.expression(
            generator.dice.choice([type_, scope.some_type()]), generator.dice.chance(0.3)
        )
        if (result := aggregate_of(scope, argument)).type == type_:
            return Node("(SELECT {0} {1})", (result, body), type_)
    return Node("(SELECT {0} {1} HAVING count(*) > 1)", (scope.constant(type_), body), type_)


def any_query_test(generator: Generator, outer: Relation) -> Node:
    generator.nestings_left -= 1
    with generator.within(outer):
        select, _ = generator.select(
            generator.most_rows // math.prod(r.rows for r in generator.outer), is_top=False
        )
    scope = generator.scope(outer, nests=False)
    values = listing([scope.expression(output.type, 0) for output in select.outputs.children])
    test = generator.dice.spell("([EXISTS|NOT EXISTS|({0}) IN|({0}) NOT IN|({0}) =|({0}) <] ({1}))")
    return Node(test, (values, select.node()), "bool", simplest="true")


def subquery_test(generator: Generator, outer: Relation) -> Node:
    dice = generator.dice
    outer_scope = generator.scope(outer, nests=False)
    if dice.chance(0.25):
        value = outer_scope.any_expression()
        parts = (value, scalar_subquery(generator, outer, value.type))
        return Node(dice.spell("({0} [=|<|>=] {1})"), parts, "bool", simplest="true")
    if dice.chance(0.2):
        return any_query_test(generator, outer)
    inner, body = inner_rows(generator, outer)
    if dice.chance(0.35):
        return Node(dice.spell("([|NOT] EXISTS (SELECT {0}))"), (body,), "bool", simplest="true")
    inner_scope = generator.scope(inner, nests=False)
    types = [inner_scope.some_type() for _ in range(dice.choice([1, 1, 1, 2]))]
    values, items = (
        listing([scope.expression(t, dice.chance(0.2)) for t in types])
        for scope in (outer_scope, inner_scope)
    )
    test = "[IN|IN|NOT IN|NOT IN|< ANY|>= ALL|<> ANY]" if len(types) == 1 else "[IN|NOT IN]"
    return Node(
        dice.spell(f"(({{0}}) {test} (SELECT {{1}} {{2}}))"), (values, items, body), "bool", simplest="true"
    )
