"""Random queries whose rows do not depend on the plan."""

from dataclasses import dataclass, replace
from itertools import count
from random import Random

from differential.expressions import Scope, any_expression, canonical, condition, expand, expression, type_in
from differential.schema import Table
from differential.syntax import NOTHING, Node, listing, optional, phrase

# Floats are summed as small integers, which gives the same result in any order.
WHOLE_FLOAT = "round(least(greatest(<float8>, -1e6), 1e6))"
AGGREGATES = [
    *[("count(*)", "bigint")] * 2,
    ("count([|DISTINCT] <T>)", "bigint"),
    ("sum([|||DISTINCT] <int>)", "bigint"),
    ("[sum|avg](<[bigint|numeric]>)", "numeric"),
    ("[sum|avg](<numeric>)", "numeric"),
    ("[avg|var_pop|var_samp|stddev](<[int|numeric]>::numeric)", "numeric"),
    (f"[sum|avg]({WHOLE_FLOAT})", "float8"),
    ("[bool_and|bool_or](<bool>)", "bool"),
    ("percentile_cont([0|0.25|0.5|0.9]) WITHIN GROUP (ORDER BY <int>)", "float8"),
    *[("[min|max](<R>)", "any")] * 3,
    ("percentile_disc([0.1|0.5|1]) WITHIN GROUP (ORDER BY <R>)", "any"),
]


@dataclass
class Relation:
    """`ids` tell its rows apart. `large` says that only an id may join it with another large one."""

    node: Node
    scope: Scope
    ids: Scope
    large: bool


class Generator:
    def __init__(self, random: Random, tables: list[Table]) -> None:
        self.random = random
        self.tables = tables
        self.aliases = count()

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def table(self, table: Table) -> Relation:
        alias = f"t{next(self.aliases)}"
        scope = [
            Node(f"{alias}.{c.name}{'::text' if c.declaration == 'char(6)' else ''}", type=c.type)
            for c in table.columns
        ]
        return Relation(Node(f"{table.name} {alias}"), scope, scope[:1], table.rows > 200)

    def derived(self, first: bool, depth: int) -> Relation:
        source = self.source(first, depth - 1)
        outputs, query = (
            self.grouped(source, depth - 1) if self.chance(0.6) else self.plain(source, depth - 1)
        )
        if self.chance(0.2):
            other = self.source(False, 0)
            values = [expression(self.random, other.scope, str(output.type), 1) for output in outputs]
            query = phrase("{0} UNION ALL SELECT {1} FROM {2}", query, listing(values), other.node)
        if self.chance(0.15):
            query = phrase("WITH w AS MATERIALIZED ({0}) SELECT * FROM w", query)
        if self.chance(0.15):  # a limit that no result reaches makes it a feed
            query = phrase("SELECT * FROM ({0}) fed LIMIT 1e12", query)
        alias = f"s{next(self.aliases)}"
        names = [f"c{i}" for i in range(len(outputs))]
        scope = [Node(f"{alias}.{name}", type=o.type) for name, o in zip(names, outputs, strict=True)]
        return Relation(phrase(f"({{0}}) {alias}({', '.join(names)})", query), scope, [], source.large)

    def item(self, first: bool, depth: int) -> Relation:
        if depth > 0 and self.chance(0.2):
            return self.derived(first, depth)
        return self.table(
            self.tables[0] if first and self.chance(0.8) else self.random.choice(self.tables[1:])
        )

    def equality(self, left: Scope, right: Scope) -> Node:
        shared = [a.type for a in left for b in right if a.type == b.type]
        type_ = str(self.random.choice(shared or ["int"]))
        sides = (expression(self.random, scope, type_, self.chance(0.2)) for scope in (left, right))
        return phrase("{0} IS NOT DISTINCT FROM {1}" if self.chance(0.04) else "{0} = {1}", *sides)

    def link(self, left: Scope, right: Scope) -> Node:
        terms = [self.equality(left, right) for _ in range(self.random.choice([1, 1, 1, 2]))]
        if self.chance(0.3):
            terms.append(condition(self.random, left + right))
        return listing(terms, " AND ")

    def source(self, first: bool, depth: int) -> Relation:
        left = self.item(first, depth)
        for _ in range(self.random.choices([0, 1, 2], [5, 4, 1])[0] if depth > 0 else 0):
            if left.ids and self.chance(0.25):
                right = self.table(self.tables[0])
                link = phrase("{0} = {1}", self.random.choice(left.ids), right.ids[0])
            else:
                right = self.item(False, depth)
                link = self.link(left.scope, right.scope)
            kind = self.random.choices(["", "LEFT", "RIGHT", "FULL"], [5, 3, 1, 1])[0]
            node = phrase(f"{{0}} {kind} JOIN {{1}} ON {{2}}", left.node, right.node, link)
            node = replace(node, simplest=str(left.node))
            ids = left.ids + right.ids if left.ids and right.ids else []
            left = Relation(node, left.scope + right.scope, ids, left.large or right.large)
        return left

    def subquery_test(self, outer: Relation, depth: int) -> Node:
        inner = self.item(not outer.large, depth - 1)
        type_ = type_in(self.random, inner.scope)
        value = expression(self.random, outer.scope, type_, 0)
        where = (
            self.link(outer.scope, inner.scope) if self.chance(0.6) else condition(self.random, inner.scope)
        )
        rest = phrase("FROM {0} WHERE {1}", inner.node, where)
        form = self.random.choice(["EXISTS", "NOT EXISTS", "IN", "NOT IN", "< ANY", ">= ALL", "<", "="])
        if "EXISTS" in form:
            test = phrase(f"{form} (SELECT {{0}})", rest)
        elif form in ("<", "="):
            result = self.aggregate(inner.scope)
            value = expression(self.random, outer.scope, str(result.type), 1)
            test = phrase(f"{{0}} {form} (SELECT {{1}} {{2}})", value, result, rest)
        else:
            item = expression(self.random, inner.scope, type_, self.chance(0.2))
            test = phrase(f"{{0}} {form} (SELECT {{1}} {{2}})", value, item, rest)
        return phrase("({0} OR {1})", condition(self.random, outer.scope), test) if self.chance(0.2) else test

    def where(self, source: Relation, depth: int) -> Node:
        terms = [condition(self.random, source.scope) for _ in range(self.random.choice([0, 0, 1, 1, 1, 2]))]
        if depth > 0 and self.chance(0.25):
            terms.append(self.subquery_test(source, depth))
        return optional("WHERE {0}", listing(terms, " AND ")) if terms else NOTHING

    def aggregate(self, scope: Scope) -> Node:
        rule, type_ = self.random.choice(AGGREGATES)
        picks_a_value = type_ == "any"
        if picks_a_value:
            type_ = type_in(
                self.random, [c for c in scope if c.type not in ("bool", "uuid")] or [Node("", type="int")]
            )
        if self.chance(0.15):
            rule += " FILTER (WHERE <bool>)"
        result = expand(self.random, scope, rule, type_, self.random.choice([0, 0, 1, 2]))
        wrapper = canonical(result) if picks_a_value else phrase("{0}", result)
        return replace(wrapper, children=(replace(result, type=None, simplest=None),), type=type_)

    def grouping(self, keys: list[Node]) -> Node:
        form = self.random.choices(["{0}", "ROLLUP ({0})", "CUBE ({0})"], [14, 1, 1])[0]
        return phrase(f"GROUP BY {form}", listing(keys)) if keys else NOTHING

    def grouped(self, source: Relation, depth: int) -> tuple[Scope, Node]:
        keys = [
            any_expression(self.random, source.scope) for _ in range(self.random.choice([0, 1, 1, 1, 2, 3]))
        ]
        results = [self.aggregate(source.scope) for _ in range(self.random.randint(1, 4))]
        outputs = [replace(canonical(key), type=key.type) for key in keys] + results
        if self.chance(0.15):
            outputs.append(any_expression(self.random, outputs))
        having = optional("HAVING {0}", condition(self.random, results)) if self.chance(0.2) else NOTHING
        parts = (listing(outputs), source.node, self.where(source, depth), self.grouping(keys), having)
        return outputs, phrase("SELECT {0} FROM {1} {2} {3} {4}", *parts)

    def plain(self, source: Relation, depth: int) -> tuple[Scope, Node]:
        outputs = [any_expression(self.random, source.scope) for _ in range(self.random.randint(1, 4))]
        distinct = "DISTINCT" if self.chance(0.25) else ""
        if distinct:
            outputs = [replace(canonical(output), type=output.type) for output in outputs]
        parts = (listing(outputs), source.node, self.where(source, depth))
        return outputs, phrase(f"SELECT {distinct} {{0}} FROM {{1}} {{2}}", *parts)

    def top_rows(self, outputs: Scope, query: Node) -> Node:
        """Sorts by every column, and then by how they print, so that ties are the same rows."""
        direction = self.random.choice(["", "DESC", "DESC NULLS LAST", "NULLS FIRST"])
        names = [f"c{i}" for i in range(len(outputs))]
        order = ", ".join([f"{self.random.choice(names)} {direction}", *(f"{name}::text" for name in names)])
        limit = self.random.choice(["0", "1", "5", "100", "3 OFFSET 2"])
        text = f"SELECT * FROM ({{0}}) top({', '.join(names)}) ORDER BY {order} LIMIT {limit}"
        return Node(text, (replace(query, type="query"),), "query")

    def query(self) -> Node:
        self.aliases = count()
        depth = self.random.choice([0, 1, 1, 2])
        source = self.source(True, depth)
        outputs, query = self.grouped(source, depth) if self.chance(0.8) else self.plain(source, depth)
        return self.top_rows(outputs, query) if self.chance(0.15) else query
