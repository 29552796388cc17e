"""What changes around a query: settings, catalogs and rows."""

import re
from dataclasses import dataclass

from differential.catalog import READER
from differential.dice import Dice
from differential.schema import Table, load, modification, reorganization

PRINTS = r"(?<!')::text|concat"
# Each setting, after a pattern for the queries whose answer it may change.
SETTINGS = [
    ("", "TimeZone = '[UTC|America/New_York|Australia/Lord_Howe|Asia/Kolkata]'"),
    ("TIME ZONE", "timezone_abbreviations = '[India|Australia]'"),
    (PRINTS, "DateStyle = '[German|SQL, DMY|Postgres, MDY]'"),
    (PRINTS, "IntervalStyle = [iso_8601|sql_standard]"),
    (PRINTS, "extra_float_digits = [0|-3|-14]"),
    (PRINTS, "bytea_output = escape"),
    ("to_tsvector", "default_text_search_config = [simple|words]"),
    ("tuned", "fuzz.mask = [2|7]"),
]
PLANNER_SETTINGS = [
    "enable_[hashagg|hashjoin|mergejoin|nestloop|sort|material] = off",
    "enable_partitionwise_[join|aggregate] = on",
    "[join|from]_collapse_limit = 1",
    "geqo_threshold = 2",
    "work_mem = '64kB'",
    "max_parallel_workers_per_gather = 2",
]
SWAP_LABELS = tuple(
    f"ALTER TYPE mood RENAME VALUE '{old}' TO '{new}'"
    for old, new in (("sad", "_"), ("glad", "sad"), ("_", "glad"))
)
MAPPING = "ALTER TEXT SEARCH CONFIGURATION words ALTER MAPPING FOR asciiword WITH "


@dataclass(frozen=True)
class Change:
    """One that `lasts` is still there for the next query. Settings end without an `undo`."""

    kind: str
    statements: tuple[str, ...]
    undo: tuple[str, ...] = ()
    lasts: bool = False


def as_owner(*statements: str) -> tuple[str, ...]:
    return ("SET ROLE NONE", *statements, f"SET ROLE {READER}")


RECONNECT = Change("another connection", ())
CATALOG_CHANGES = [
    (PRINTS, Change("enum labels", as_owner(*SWAP_LABELS), as_owner(*SWAP_LABELS))),
    (
        "to_tsvector",
        Change("text search mapping", as_owner(MAPPING + "english_stem"), as_owner(MAPPING + "simple")),
    ),
]


def planner_setting(dice: Dice) -> Change:
    return Change("planner settings", (f"SET {dice.spell(dice.choice(PLANNER_SETTINGS))}",))


def changes_of_meaning(dice: Dice, query: str) -> list[Change]:
    """Those that may change the query's answer, though its rows stay."""
    settings = [
        (pattern, Change(text.split()[0], (f"SET {dice.spell(text)}",))) for pattern, text in SETTINGS
    ]
    return [change for pattern, change in settings + CATALOG_CHANGES if re.search(pattern, query)]


def change_of_rows(dice: Dice, table: Table, first_id: int, may_stay_open: bool) -> Change:
    """A load takes up to 1,100 ids from `first_id` on."""
    if dice.chance(0.2):
        statement = dice.spell(f"[VACUUM|VACUUM|VACUUM FREEZE|VACUUM FULL|ANALYZE] {table.stored}")
        statement = reorganization(table) if table.is_ordered and dice.chance(0.5) else statement
        return Change("maintenance", as_owner(statement), lasts=True)
    is_open = may_stay_open and dice.chance(0.5)
    rows = 1100 if is_open and table.rows > 2000 and dice.chance(0.5) else 2
    statements = (
        load(table, first_id, first_id + rows - 1) if dice.chance(0.4) else [modification(dice, table)]
    )
    if not is_open:
        return Change("committed rows", as_owner(*statements), lasts=True)
    if dice.chance(0.3):
        statements += ["SAVEPOINT undone", modification(dice, table), "ROLLBACK TO undone"]
    return Change("uncommitted rows", ("BEGIN", *as_owner(*statements)), ("ROLLBACK",))
