"""Random queries. Only the top level may leave it to the plan which rows come, and in what order."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import count

from differential.aggregates import aggregates, family
from differential.dice import Dice
from differential.expressions import Scope, canonical
from differential.relations import Relation, compound, from_clause, link
from differential.schema import Table
from differential.selects import Select
from differential.subqueries import scalar_subquery, subquery_test
from differential.syntax import NOTHING, Node, listing, optional, phrase
from differential.windows import DIRECTION, window_calls

# No join or correlated subquery pairs many more rows than this, unless one table has more.
MOST_PAIRS = 150000
SEAMS = ["filter", "join condition", "group key", "aggregate", "having", "sort key"]


class Generator:
    """Makes one query. Each join, subquery and CTE uses up one of `nestings_left`."""

    def __init__(self, dice: Dice, tables: list[Table]) -> None:
        self.dice = dice
        self.tables = tables
        self.most_rows = max(MOST_PAIRS, tables[0].rows)
        self.nestings_left = dice.weighted({0: 5, 1: 5, 2: 3, 3: 2, 6: 1})
        self.opaque_share = dice.choice([0, 0, 0, 0, 0, 0.04, 0.15])
        self.seam = dice.choice([*SEAMS, "group key"]) if dice.chance(0.45) else None
        self.nestings_left += self.seam == "join condition"
        self.has_changing_columns = dice.chance(0.08)
        self.ctes: list[Relation] = []
        self.outer: list[Relation] = []
        self.numbers = count(1)

    def alias(self, prefix: str) -> str:
        return f"{prefix}{next(self.numbers)}"

    def may_nest(self) -> bool:
        return self.nestings_left > 0

    @contextmanager
    def within(self, outer: Relation) -> Iterator[None]:
        """The queries that are made meanwhile may refer to the rows of `outer`."""
        self.outer.append(outer)
        yield
        self.outer.pop()

    def at(self, place: str, value: Node) -> Node:
        """Where the query has its seam, PostgreSQL must mostly compute the value, or one of its operands."""
        if place != self.seam or self.dice.chance(0.25):
            return value
        hidden = self.dice.choice([value, *(child for child in value.children if child.type)])
        opaque = Node(self.dice.spell("[opaque|steady]({0})"), (hidden,), hidden.type, hidden.canonical)
        return value.substituted(hidden, opaque)

    def scope(self, relation: Relation, nests: bool = True) -> Scope:
        def subquery(type_: str) -> Node | None:
            if not nests or not self.may_nest():
                return None
            return (
                subquery_test(self, relation) if type_ == "bool" else scalar_subquery(self, relation, type_)
            )

        columns = relation.columns
        if nests and self.outer and self.dice.chance(0.3):
            columns = [*columns, *self.dice.choices(self.dice.choice(self.outer).columns, k=2)]
        return Scope(self.dice, columns, self.opaque_share, subquery)

    def where(self, source: Relation) -> Node:
        scope = self.scope(source)
        terms = [self.at("filter", scope.condition()) for _ in range(self.dice.choice([0, 0, 0, 1, 1, 1, 2]))]
        if self.outer and self.dice.chance(0.7):
            terms.append(link(self, self.dice.choice([*self.outer, self.outer[-1]]), source))
        if self.may_nest() and self.dice.chance(0.35):
            test = subquery_test(self, source)
            terms.append(phrase("({0} OR {1})", scope.condition(), test) if self.dice.chance(0.2) else test)
        return optional("WHERE {0}", listing(terms, " AND ")) if terms else NOTHING

    def grouping(self, source: Relation, keys: list[Node]) -> Node:
        form = self.dice.weighted({"{0}": 20, "ROLLUP ({0})": 1, "CUBE ({0})": 1, "GROUPING SETS ({0})": 1})
        # Before release 18, PostgreSQL forgets that a grouping set can make a constant NULL.
        if not all(any(node in source.columns for node in key.walk()) for key in keys):
            form = "{0}"
        # Nor does it know a key with a subquery again, and so takes its columns from any row of the group.
        if any("SELECT" in str(key) for key in keys):
            form = "{0}"
        return optional(f"GROUP BY {form}", listing(keys)) if keys else NOTHING

    def grouped(self, source: Relation) -> tuple[Select, Scope]:
        """The scope is that of the groups. Some of its aggregates are not in the select list."""
        dice, scope = self.dice, self.scope(source)
        coarse = scope.over(
            [column for column in source.columns if 0 < len(column.samples) < 10] or source.columns
        )
        key_scope = coarse if dice.chance(0.5) else scope
        keys = [
            self.at("group key", key_scope.any_expression())
            for _ in range(dice.choice([0, 1, 1, 1, 1, 2, 3]))
        ]
        disguised = partial(self.at, "aggregate")
        if dice.chance(0.4 if self.seam == "group key" else 0.05):
            results = family(scope, disguised) + family(scope, disguised)
        else:
            results = aggregates(scope, dice.randint(1, 6), disguised)
        shown = [*map(canonical, keys), *results[: dice.randint(1, 6)]]
        groups = scope.over([*map(canonical, keys), *results])
        if dice.chance(0.15):
            shown.append(groups.any_expression())
        if dice.chance(0.3):
            dice.shuffle(shown)
        having = NOTHING
        if dice.chance(0.8 if self.seam == "having" else 0.15):
            having = optional("HAVING {0}", self.at("having", groups.condition()))
        body = phrase(
            "FROM {0} {1} {2} {3}", source.node, self.where(source), self.grouping(source, keys), having
        )
        return Select(listing(shown), body), groups

    def plain(self, source: Relation) -> tuple[Select, Scope]:
        scope = self.scope(source)
        outputs = [scope.any_expression() for _ in range(self.dice.randint(1, 4))]
        return Select(listing(outputs), phrase("FROM {0} {1}", source.node, self.where(source))), scope

    def windowed(self, select: Select, scope: Scope) -> tuple[Select, Scope]:
        columns = [*select.outputs.children, *self.dice.choices(scope.columns, k=2)]
        columns = list(dict.fromkeys(map(canonical, self.dice.sample(columns, min(4, len(columns))))))
        outputs = [*columns, *window_calls(scope.over(columns))]
        if self.dice.chance(0.2):
            outputs.append(scope.over(outputs).any_expression())
        return replace(select, outputs=listing(outputs)), scope.over(outputs)

    def sort_key(self, value: Node) -> Node:
        return phrase(self.dice.spell(DIRECTION), value)

    def ordered(self, select: Select, scope: Scope, is_total: bool) -> Select:
        """Under a total order, tied rows print alike."""
        dice, outputs = self.dice, list(select.outputs.children)
        if is_total:
            outputs = [canonical(output) for output in outputs]
        values = [
            dice.choice(outputs) if select.distinct != NOTHING or dice.chance(0.6) else scope.any_expression()
            for _ in range(dice.choice([1, 1, 2, 3]))
        ]
        if select.distinct == NOTHING:
            values = [self.at("sort key", value) for value in values]
        if select.distinct == NOTHING and values[0].type == "text" and dice.chance(0.3):
            values[0] = Node('({0} COLLATE "en-x-icu")', (values[0],), "text")
        keys = listing([self.sort_key(value) for value in values + (outputs if is_total else [])])
        return replace(select, outputs=listing(outputs), keys=replace(keys, canonical=is_total))

    def limited(self, select: Select) -> Select:
        limit = self.dice.weighted({0: 0.3, 1: 3, 5: 4, 100: 3, 2000: 1})
        # PostgreSQL may run the select list's subqueries only for those of the tied rows that it returns.
        with_ties = bool(select.keys.children) and (self.dice.chance(0.1) or "SELECT" in str(select.outputs))
        return replace(
            select, limit=limit, offset=self.dice.choice([0, 0, 0, 0, 0, 1, 2, 30]), with_ties=with_ties
        )

    def arranged(self, select: Select, scope: Scope, is_top: bool) -> Select:
        dice = self.dice
        if dice.chance(0.04):
            select = self.ordered(select, scope, is_total=True)
            return replace(select, distinct=phrase("DISTINCT ON ({0})", select.keys.children[0].children[0]))
        if dice.chance(0.1):
            outputs = [canonical(output) for output in select.outputs.children]
            # Before release 18, DISTINCT skips a key that WHERE fixes, though a grouping set makes it NULL.
            if re.search("ROLLUP|CUBE|GROUPING SETS", str(select.body)):
                outputs = [Node("coalesce({0})", (output,), output.type, True) for output in outputs]
            select = replace(select, outputs=listing(outputs), distinct=Node("DISTINCT", simplest=""))
        if dice.chance(0.4 if is_top else 0.15) or self.seam == "sort key":
            select = self.ordered(select, scope, is_total=not is_top)
            return self.limited(select) if dice.chance(0.55) else select
        return self.limited(select) if is_top and dice.chance(0.03) else select

    def common_table(self, most: int) -> Node:
        self.nestings_left -= 1
        select, rows = self.select(self.dice.choice([most, 400]), is_top=False)
        name = self.alias("w")
        self.ctes.append(Relation(Node(name), list(select.outputs.children), rows))
        return optional(self.dice.spell(f"WITH {name} AS [|MATERIALIZED] ({{0}})"), select.node())

    def select(self, most: int, is_top: bool) -> tuple[Select, int]:
        """A query over about `most` rows at most, and how many it may return."""
        outer_ctes = list(self.ctes)
        head = self.common_table(most) if self.may_nest() and self.dice.chance(0.1) else NOTHING
        source = from_clause(self, most)
        select, scope = (
            self.grouped(source) if self.dice.chance(0.68 if is_top else 0.5) else self.plain(source)
        )
        if self.dice.chance(0.2):
            select, scope = self.windowed(select, scope)
        select = replace(self.arranged(select, scope, is_top), head=head)
        self.ctes = outer_ctes
        return select, source.rows

    def query(self) -> Select:
        if self.dice.chance(0.94):
            return self.select(self.most_rows, is_top=True)[0]
        members = compound(self, *self.select(self.most_rows, is_top=False), self.most_rows, is_top=True)
        select = Select(listing(members.columns), phrase("FROM {0}", members.node), is_compound=True)
        if self.dice.chance(0.5):
            keys = [self.sort_key(self.dice.choice(members.columns)) for _ in range(self.dice.randint(1, 3))]
            select = replace(select, keys=listing(keys))
        return self.limited(select) if self.dice.chance(0.3) else select
