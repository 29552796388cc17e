"""Looks for a plan of PostgreSQL's own, on heap, that has strata's outcome.

Which rows reach an expression depends on the plan, and with that whether it raises, and which error comes first.
The query's text never changes here. The settings, the tables' statistics, the order of their
rows and their indexes do.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from differential.catalog import READER
from differential.dice import Dice
from differential.oracle import Undefined, difference
from differential.schema import Table
from differential.selects import Select
from differential.syntax import Node, listing
from differential.trials import Trial, tables_in
from differential.twins import Failure, Outcome, Side

ATTEMPTS = 300
METHODS = ["hashjoin", "mergejoin", "nestloop", "hashagg", "sort", "material", "memoize", "partition_pruning"]
OTHER_SETTINGS = [
    "join_collapse_limit = 1",
    "from_collapse_limit = 1",
    "work_mem = '64kB'",
    "max_parallel_workers_per_gather = 2",
    "cursor_tuple_fraction = [0|1]",
    "cpu_operator_cost = [0|0.1]",
    "cpu_tuple_cost = [0|1]",
]
# A genetic search that is cut short joins the tables in nearly any order.
ANY_JOIN_ORDER = ["geqo_threshold = 2", "geqo_pool_size = 2", "geqo_generations = 1"]


def settings(dice: Dice) -> list[str]:
    chosen = [f"enable_{method} = {'off' if dice.chance(0.35) else 'on'}" for method in METHODS]
    chosen += [dice.spell(setting) for setting in OTHER_SETTINGS if dice.chance(0.15)]
    if dice.chance(0.4):
        chosen += [*ANY_JOIN_ORDER, f"geqo_seed = {dice.random():.4f}"]
    return ["; ".join(f"SET LOCAL {setting}" for setting in chosen)]


def sizes(dice: Dice, tables: list[Table]) -> list[str]:
    distinct = (
        f"UPDATE pg_statistic SET stadistinct = {dice.choice([2, 30, -1])} WHERE starelid IN "
        "(SELECT oid FROM pg_class WHERE relnamespace = current_schema()::regnamespace)"
    )
    return [distinct] * dice.chance(0.5) + [
        f"UPDATE pg_class SET relpages = 1, reltuples = {dice.choice([0.01, 1, 100, 10000])} WHERE relkind = 'r' "
        f"AND relnamespace = current_schema()::regnamespace AND relname ~ '^{table.name}(_|$)'"
        for table in tables
    ]


def reordering(table: Table, order: str) -> str:
    return (
        f"CREATE TABLE moved AS TABLE {table.stored}; TRUNCATE {table.stored}; "
        f"INSERT INTO {table.stored} SELECT * FROM moved ORDER BY {order}; DROP TABLE moved"
    )


def row_order(dice: Dice, tables: list[Table]) -> list[str]:
    def order(table: Table) -> str:
        column = dice.choice(["id", *(column.name for column in table.columns)])
        return dice.choice(
            [
                f"hashint4(id + {dice.randrange(10**6)})",
                dice.spell(f"{column} [ASC|DESC] NULLS [FIRST|LAST]"),
            ]
        )

    return [reordering(table, order(table)) for table in tables]


def row_order_for_ties(strata: Side, trial: Trial, tables: list[Table]) -> list[str]:
    """Puts first the rows that strata took for a LIMIT. An index then breaks ties as strata did."""
    query = trial.query
    source = re.match(r"FROM ([a-z]) (\1\d+) ", str(query.body))
    if not source or query.limit is None or query.is_compound:
        return []
    outputs = listing([*query.outputs.children, Node(f"{source[2]}.id")])
    with_ids = replace(query, outputs=outputs, limit=query.offset + query.limit, offset=0)
    taken = strata.outcome(trial.form.reference(str(with_ids)))
    if isinstance(taken, Failure):
        return []
    ids = [int(row[-1] or 0) for row in taken[0]]
    order = f"array_position(ARRAY{ids}::int[], id)"
    return [reordering(table, order) for table in tables if table.name == source[1]]


def possible_indexes(query: Select, tables: list[Table]) -> list[str]:
    """One on each expression that reads a single table, and a partial one for each such condition; and one on
    each list of such sort keys."""
    stored = {table.name: table.stored for table in tables}

    def is_key(node: Node) -> bool:
        return not node.type and bool(re.fullmatch(r"\{0\} [A-Z ]*", node.template or ""))

    def column(node: Node) -> tuple[str, str] | None:
        """Its table, and its text in an index."""
        value = node.children[0] if is_key(node) else node
        text = str(value) if value.type else ""
        aliases = set(re.findall(r"\b([a-z])(\d+)\.", text))
        if len(aliases) != 1 or (name := min(aliases)[0]) not in stored or "SELECT" in text:
            return None
        text = "(" + re.sub(rf"\b{name}\d+\.", "", text) + ")"
        return stored[name], str(node.template).format(text) if is_key(node) else text

    found = []
    for node in query.node().walk():
        if single := column(node):
            found.append(f"CREATE INDEX ON {single[0]} ({single[1]})")
            found += [f"CREATE INDEX ON {single[0]} (id) WHERE {single[1]}"] * (node.type == "bool")
        keys = [key for key in takewhile(bool, (is_key(c) and column(c) for c in node.children)) if key]
        if len({table for table, _ in keys}) == 1:
            found.append(f"CREATE INDEX ON {keys[0][0]} ({', '.join(text for _, text in keys)})")
    return list(dict.fromkeys(found))


def arrangements(
    query: Select, tables: list[Table], may_index: bool, tie_order: list[str]
) -> Iterator[tuple[str, list[str]]]:
    """The kind of each, and the statements that set it up."""
    dice = Dice(0)
    indexes = possible_indexes(query, tables) if may_index else []
    for attempt in range(ATTEMPTS):
        kind, statements = "other settings", settings(dice)
        if attempt > 3 and dice.chance(0.5):
            kind, statements = "other statistics", sizes(dice, tables) + statements
        if attempt > 5 and dice.chance(0.25):
            kind, statements = "another row order", row_order(dice, tables) + statements
        elif attempt > 5 and tie_order and dice.chance(0.5):
            kind, statements = "another row order", tie_order + statements
        if indexes and attempt > 1 and dice.chance(0.75):
            share = dice.choice([0.15, 0.4, 1])
            chosen = [index for index in indexes if dice.chance(share)] or [dice.choice(indexes)]
            kind, statements = "indexes", [*chosen, *statements, "SET LOCAL enable_seqscan = off"]
        yield kind, statements


def plan_with_outcome(
    heap: Side, strata: Side, trial: Trial, tables: list[Table], got: Outcome
) -> str | None:
    """What made heap give `got`, if anything did.

    An index may excuse rows, since strata skips rows as an index does. It excuses no error.
    """
    tables, has_rows = tables_in(trial.query, tables), not isinstance(got, Failure)
    tie_order = row_order_for_ties(strata, trial, tables) if has_rows else []
    for kind, statements in arrangements(trial.query, tables, has_rows, tie_order):
        with heap.session.transaction(force_rollback=True), suppress(Undefined):
            heap.execute("SET LOCAL ROLE NONE")
            for statement in statements:
                heap.outcome([statement])  # an expression may be unfit for an index
            heap.execute(f"SET LOCAL ROLE {READER}")
            if not difference(heap, trial, heap.outcome(trial.form.afresh(trial.query)), got):
                return kind
    return None
