"""Random FROM clauses: tables, subqueries and nests of joins."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from differential.expressions import CANONICAL, Scope, canonical
from differential.grammar import CHANGING
from differential.schema import Table
from differential.selects import Select
from differential.syntax import NOTHING, Node, listing, phrase

if TYPE_CHECKING:
    from differential.queries import Generator

NARROWER = {"bigint": "int", "numeric": "int", "float8": "numeric", "timestamp": "date"}
# The arguments of generate_series, from a value of its type and an integer.
SERIES = {
    "int": "{0}, {0} + [3|{1} % 5] [||, 2|, -1|, {1} % 3]",
    "bigint": "{0}, {0} + {1} % 9 [|, -2|, 3]",
    "numeric": "{0}, {0} + {1} % 4 [|, 0.25|, -1.5]",
    "timestamp": "{0}, {0} + {1} % 90 * interval '1 day', '[7 days|1 month|-200 hours|0]'",
    "timestamptz": "{0}, {0} + {1} % 15 * interval '1 day', '[1 day|24 hours|-2 days]'",
}


@dataclass
class Relation:
    """It has at most `rows` rows."""

    node: Node
    columns: list[Node]
    rows: int


def table_relation(generator: Generator, table: Table) -> Relation:
    """An alias is the table's name and a number."""
    alias = generator.alias(table.name)
    columns = [
        Node(
            f"{alias}.id",
            type="int",
            samples=tuple(f"'{n}'" for n in (1024, 1025, table.rows // 2, table.rows)),
        )
    ]
    for column in table.columns:
        cast = "::text" if column.declaration == "char(6)" else ""
        has_fixed_scale = column.declaration.startswith("numeric(")
        columns.append(
            Node(
                f"{alias}.{column.name}{cast}",
                type=column.type,
                canonical=has_fixed_scale,
                samples=column.samples,
            )
        )
    if generator.dice.chance(0.3):
        text = generator.dice.spell("[(60 / {0}.divisor)|{0}.digits::int|inspect({0}.divisor)]")
        columns += [Node(text.format(alias), type="int")] * 2
    if generator.dice.chance(0.1):
        columns += [Node(f"({alias}.note ->> 'a')::int", type="int")] * 3
    if generator.has_changing_columns:
        text, type_ = generator.dice.choice(CHANGING)
        columns += [Node(text.format(alias), type=type_)] * len(columns)
    return Relation(Node(f"{table.name} {alias}"), columns, max(table.rows, 1))


def derived(generator: Generator, query: Node, outputs: tuple[Node, ...], rows: int) -> Relation:
    alias = generator.alias("s")
    columns = [
        Node(f"{alias}.c{i}", type=o.type, canonical=o.canonical, samples=o.samples)
        for i, o in enumerate(outputs)
    ]
    names = ", ".join(f"c{i}" for i in range(len(outputs)))
    return Relation(phrase(f"({{0}}) {alias}({names})", query), columns, rows)


def compound(generator: Generator, left: Select, rows: int, most: int, is_top: bool = False) -> Relation:
    """A set operation. At the top, nothing above it can make its equal values print alike."""
    dice = generator.dice
    query, outputs, keeps_all = phrase("({0})", left.node()), list(left.outputs.children), True
    if is_top and any(output.type in CANONICAL for output in outputs):
        first = derived(generator, query, tuple(replace(output, canonical=False) for output in outputs), rows)
        outputs = [canonical(column) for column in first.columns]
        query = phrase("SELECT {0} FROM {1}", listing(outputs), first.node)
    for _ in range(dice.choice([1, 1, 1, 2, 3])):
        operation = dice.spell("[UNION ALL|UNION ALL|UNION|UNION|INTERSECT|INTERSECT ALL|EXCEPT|EXCEPT ALL]")
        other = from_clause(generator, most)
        scope = generator.scope(other)
        values = [member_value(scope, output.type, is_top) for output in outputs]
        query = phrase(
            dice.choice(["({0})", "{0}"]) + f" {operation} SELECT {{1}} FROM {{2}} {{3}}",
            query,
            listing(values),
            other.node,
            generator.where(other),
        )
        rows += other.rows
        keeps_all &= operation == "UNION ALL"
    relation = derived(generator, query, tuple(replace(output, canonical=is_top) for output in outputs), rows)
    if not keeps_all:
        relation.columns = [canonical(column) for column in relation.columns]
    return relation


def member_value(scope: Scope, type_: str, is_canonical: bool) -> Node:
    if not is_canonical and type_ in NARROWER and scope.dice.chance(0.2):
        type_ = NARROWER[type_]
    value = scope.expression(type_, scope.dice.chance(0.5))
    return canonical(replace(value, canonical=False)) if is_canonical else value


def series(generator: Generator, outer: Relation | None) -> Relation:
    """It starts at a value of `outer`, if there is one."""
    dice = generator.dice
    scope = generator.scope(outer or Relation(NOTHING, [], 1), nests=False)
    type_ = dice.choice(list(SERIES))
    call = phrase(dice.spell(SERIES[type_]), scope.expression(type_, 0), scope.expression("int", 0))
    alias = generator.alias("s")
    columns = [Node(f"{alias}.c0", type=type_), Node(f"{alias}.c1", type="bigint")]
    return Relation(phrase(f"generate_series({{0}}) WITH ORDINALITY {alias}(c0, c1)", call), columns, 20)


def elements(generator: Generator, outer: Relation) -> Relation:
    array, element = generator.dice.choice([("_text", "text"), ("_int4", "int")])
    alias = generator.alias("s")
    columns = [Node(f"{alias}.c0", type=element), Node(f"{alias}.c1", type="bigint")]
    value = generator.scope(outer, nests=False).varying(array, 1)
    return Relation(phrase(f"unnest({{0}}) WITH ORDINALITY {alias}(c0, c1)", value), columns, 8)


def lateral(generator: Generator, outer: Relation, most: int) -> Relation:
    dice = generator.dice
    if dice.chance(0.2):
        return series(generator, outer) if dice.chance(0.6) else elements(generator, outer)
    if dice.chance(0.15):
        scope = generator.scope(outer, nests=False)
        types = [scope.some_type(), scope.some_type()]
        rows = [listing([scope.expression(type_, 1) for type_ in types]) for _ in range(2)]
        form = dice.spell(
            "[VALUES ({0}), ({1})|SELECT {0} UNION ALL SELECT {1}|SELECT {0}|SELECT {0} OFFSET 0]"
        )
        outputs = tuple(replace(value, canonical=False) for value in rows[0].children)
        relation = derived(generator, phrase(form, *rows), outputs, 2)
    else:
        with generator.within(outer):
            relation = subquery_relation(generator, most)
    return replace(relation, node=phrase("LATERAL {0}", relation.node))


def leading_in_partitions(generator: Generator, source: Relation) -> Relation:
    """Those rows whose rank is low. The order is total, so that row_number() defines them too."""
    dice = generator.dice
    columns = [canonical(column) for column in dice.sample(source.columns, min(3, len(source.columns)))]
    function = dice.choice(["row_number", "rank"])
    order = columns[::-1] if function == "row_number" else columns[-1:]
    window = dice.spell(f"{function}() OVER (PARTITION BY {{0}} ORDER BY {{1}} [|DESC])")
    outputs = (*columns, Node(window, (columns[0], replace(listing(order), canonical=True)), "bigint"))
    ranked = derived(
        generator, phrase("SELECT {0} FROM {1}", listing(list(outputs)), source.node), outputs, source.rows
    )
    leading = phrase(
        dice.spell("SELECT * FROM {0} WHERE {1} [<=|<|=] [1|2|3]"), ranked.node, ranked.columns[-1]
    )
    return derived(generator, leading, outputs, source.rows)


def subquery_relation(generator: Generator, most: int) -> Relation:
    dice = generator.dice
    generator.nestings_left -= 1
    if dice.chance(0.1):
        return leading_in_partitions(generator, from_clause(generator, most))
    select, rows = generator.select(most, is_top=False)
    if dice.chance(0.2):
        return compound(generator, select, rows, most)
    query = (
        phrase("({0}) OFFSET 0", select.node()) if not select.offset and dice.chance(0.1) else select.node()
    )
    return derived(generator, query, select.outputs.children, rows)


def item(generator: Generator, most: int) -> Relation:
    """Prefers the largest table that has no more than `most` rows."""
    dice = generator.dice
    ctes = [cte for cte in generator.ctes if cte.rows <= most]
    if ctes and dice.chance(0.6):
        cte = dice.choice(ctes)
        return derived(generator, phrase("TABLE {0}", cte.node), tuple(cte.columns), cte.rows)
    if generator.may_nest() and dice.chance(0.22):
        return subquery_relation(generator, most)
    tables = [table for table in generator.tables if table.rows <= most] or generator.tables[-1:]
    return table_relation(generator, tables[0] if dice.chance(0.65) else dice.choice(tables))


def equality(generator: Generator, left: Relation, right: Relation, operators: str) -> Node:
    dice = generator.dice
    shared = [a.type for a in left.columns for b in right.columns if a.type == b.type]
    types = [dice.choice(shared or ["int"])] * 2
    if dice.chance(0.08):
        types = dice.sample(
            dice.choice([["int", "bigint", "numeric"], ["date", "timestamp", "timestamptz"]]), 2
        )
    elif dice.chance(0.3):
        types = ["int"] * 2
    sides = (
        generator.scope(side, nests=False).varying(type_, dice.chance(0.2))
        for side, type_ in zip((left, right), types, strict=True)
    )
    return Node(dice.spell(f"{{0}} {operators} {{1}}"), tuple(sides), "bool")


def link(generator: Generator, left: Relation, right: Relation) -> Node:
    operators = "[" + "=|" * 16 + "<|IS NOT DISTINCT FROM]"
    terms = [equality(generator, left, right, operators) for _ in range(generator.dice.choice([1, 1, 1, 2]))]
    if generator.dice.chance(0.08):
        terms = [
            replace(phrase("({0} OR {1})", terms[0], equality(generator, left, right, "=")), type="bool")
        ]
    elif generator.dice.chance(0.15):
        ranges = [
            equality(generator, left, right, "[<|<=|>|>=]")
            for _ in range(generator.dice.choice([1, 1, 2, 2, 4]))
        ]
        terms = terms[generator.dice.randrange(2) :] + ranges
    if generator.dice.chance(0.3):
        both = Relation(left.node, left.columns + right.columns, left.rows * right.rows)
        terms.append(generator.scope(both).condition())
    return listing([generator.at("join condition", term) for term in terms], " AND ")


def joined(generator: Generator, left: Relation, most: int) -> Relation:
    """A table that is too large to be joined with every row is joined by its id."""
    dice = generator.dice
    kind = dice.weighted({"": 5, "LEFT": 3, "RIGHT": 1, "FULL": 1})
    if dice.chance(0.22):
        right = lateral(generator, left, most // left.rows)
        condition = link(generator, left, right) if dice.chance(0.25) else Node("true")
        join = dice.spell("({0} [|LEFT] JOIN {1} ON {2})")
        node = Node(join, (left.node, right.node, condition), simplest=str(left.node))
        return Relation(node, left.columns + right.columns * 3, left.rows * right.rows)
    if dice.chance(0.3):
        right = table_relation(
            generator, dice.choice([t for t in generator.tables if t.rows <= most] or generator.tables[-1:])
        )
        key = generator.scope(left, nests=False).expression("int", dice.chance(0.2))
        condition, rows = phrase("{0} = {1}", key, right.columns[0]), left.rows + right.rows
    else:
        right = series(generator, None) if dice.chance(0.05) else from_clause(generator, most // left.rows)
        condition = equality(generator, left, right, "=") if kind == "FULL" else link(generator, left, right)
        rows = left.rows * right.rows
    sides = dice.sample([left.node, right.node], 2)
    node = Node(f"({{0}} {kind} JOIN {{1}} ON {{2}})", (*sides, condition), simplest=str(left.node))
    return Relation(node, left.columns + right.columns, rows)


def from_clause(generator: Generator, most: int) -> Relation:
    relation = item(generator, most)
    while generator.dice.chance(0.45) and generator.may_nest():
        generator.nestings_left -= 1
        relation = joined(generator, relation, most)
    return relation
