"""Random tables, and the history of loads and changes that fills them. In the SQL, :am is the access method.

Besides its random columns, every table has
- id, which is unique and never NULL;
- k, a few small integers on which tables meet;
- divisor and digits, which are zero and no number only in rows that are deleted or hidden;
- word and place, which text search and time zones read differently after a change;
- note, whose type has no equality.
"""

from dataclasses import dataclass, field

from differential.catalog import READER
from differential.dice import Dice
from differential.values import TYPES, some_type, some_value

IS_HIDDEN = "{0} % 13 = 6"
FIXED_COLUMNS = "id int, divisor int, digits text, word text, place text, note json"
FIXED_VALUES = (
    f"n, CASE WHEN {IS_HIDDEN.format('n')} THEN 0 ELSE 1 + n % 5 END, "
    f"CASE WHEN {IS_HIDDEN.format('n')} THEN 'secret' ELSE (n % 9)::text END, "
    "(ARRAY['dogs', 'the', 'cat'])[1 + n % 3], (ARRAY['IST', 'EST', 'UTC', 'CST'])[1 + n % 4], "
    "json_build_object('a', n % 7)"
)
IS_SHOWN = "[divisor <> 0|id % 13 <> 6|digits <> 'secret'|steady(divisor) > 0|divisor IN (SELECT generate_series(1, 5))]"
ENCODINGS = "[plain|packed|delta|runs|dictionary|sparse|outliers]"


@dataclass
class Column:
    """`filling` is its value in row n. `samples` are some of its values, once the table is made."""

    name: str
    type: str
    declaration: str
    filling: str = "NULL"
    samples: tuple[str, ...] = ()


@dataclass
class Table:
    """Queries read `name`. That is `stored`, or a view of it. `rows` counts those deleted too."""

    name: str
    stored: str
    columns: list[Column]
    rows: int = 0
    deletes_hidden_rows: bool = False
    script: list[str] = field(default_factory=list)
    is_ordered: bool = False


def spread(dice: Dice) -> str:
    """An integer for row n: uniform, ascending, in runs, skewed or constant."""
    hashed = f"(hashint4(n + {dice.randrange(10**6)})::int8 & 2147483647)"
    span = dice.choice([2, 5, 20, 255, 257, 1000, 70000])
    return dice.choice(
        [
            *[f"({hashed} % {span})"] * 2,
            "n::int8",
            f"(n::int8 / {dice.choice([3, 40, 1500])})",
            f"({span} / (1 + {hashed} % {span}))",
            f"(CASE WHEN {hashed} % 200 = 0 THEN {hashed} % 70000 ELSE 1 END)",
            f"{dice.randrange(4)}::int8",
        ]
    )


def filling(dice: Dice, column: Column, extreme_share: float) -> str:
    type_ = TYPES[column.type]
    if column.name == "k":
        value = f"{spread(dice)} % {dice.choice([3, 8, 40])}"
    elif not type_.formulas or dice.chance(0.35):
        share = extreme_share * (column.declaration == type_.declarations[0])
        pool = [some_value(dice, column.type, share) for _ in range(dice.randint(1, 9))]
        value = f"(ARRAY[{', '.join(pool)}])[1 + {spread(dice)} % {len(pool)}]"
    else:
        value = dice.choice(type_.formulas).format(spread(dice))
    value = f"({value})::{column.declaration}"
    if nulls := dice.weighted({0: 10, 1: 3, 30: 5, 99: 1, 100: 0.5}):
        return (
            f"CASE WHEN (hashint4(n * 7 + {dice.randrange(99)}) & 1048575) % 100 >= {nulls} THEN {value} END"
        )
    return value


def load(table: Table, first: int, last: int) -> list[str]:
    values = ", ".join([FIXED_VALUES, *(column.filling for column in table.columns)])
    script = [f"INSERT INTO {table.stored} SELECT {values} FROM generate_series({first}, {last}) n"]
    if table.deletes_hidden_rows:
        script.append(f"DELETE FROM {table.stored} WHERE {IS_HIDDEN.format('id')}")
    return script


def modification(dice: Dice, table: Table) -> str:
    start = dice.randrange(table.rows + 1)
    rows = dice.spell(f"[id % [3|7|50] = 1|id BETWEEN {start} AND {start + table.rows // 6}|id = {start}]")
    rows = dice.spell(rows)
    if dice.chance(0.5):
        return f"DELETE FROM {table.stored} WHERE {rows}"
    column = dice.choice(table.columns)
    value = "NULL" if dice.chance(0.15) else some_value(dice, column.type)
    return f"UPDATE {table.stored} SET {column.name} = {value} WHERE {rows}"


def relocation(dice: Dice, table: Table) -> list[str]:
    """Takes the rows of strata's side through a file or through heap. An export may refuse a value."""
    name, workers = table.stored, dice.randrange(3)
    if dice.chance(0.3):
        steps = f"CALL strata.convert('{name}', 'heap', {workers}); CALL strata.convert('{name}', 'strata', {workers});"
    else:
        path = f"current_setting('unix_socket_directories') || '/' || current_database() || '.{dice.spell('[parquet|arrow]')}'"
        steps = f"""BEGIN PERFORM strata.export('TABLE {name}', {path});
            EXCEPTION WHEN data_exception OR feature_not_supported THEN RETURN; END;
            TRUNCATE {name}; PERFORM strata.import('{name}', {path}, 'workers {workers}');"""
    # psql replaces no variable between dollar quotes.
    return [
        "SET fuzz.am = :'am'",
        f"DO $$ BEGIN IF current_setting('fuzz.am') = 'strata' THEN {steps} END IF; END $$",
    ]


def add_history(dice: Dice, table: Table, loads: list[int]) -> None:
    """A load of 1,024 rows or more makes a segment, and a smaller one goes to the tail."""
    extreme_share = dice.choice([0, 0, 0, 0.05, 0.3])
    for number, rows in enumerate(loads):
        for column in table.columns:
            if number == 0 or dice.chance(0.25):
                column.filling = filling(dice, column, extreme_share)
        table.script += load(table, table.rows + 1, table.rows + rows)
        table.rows += rows
        table.script += [modification(dice, table) for _ in range(dice.choice([0, 0, 1, 2]))]
        if dice.chance(0.2):
            table.script.append(dice.spell(f"VACUUM [|||FREEZE|FULL] {table.stored}"))
        if dice.chance(0.08):
            added = random_column(dice, f"v{len(table.columns)}")
            added.filling = filling(dice, added, extreme_share)
            default = some_value(dice, added.type)
            table.script.append(
                f"ALTER TABLE {table.stored} ADD {added.name} {added.declaration} DEFAULT {default}"
            )
            table.columns.append(added)


def random_column(dice: Dice, name: str) -> Column:
    type_ = some_type(dice)
    return Column(name, type_, dice.choice(TYPES[type_].declarations))


def creation(dice: Dice, table: Table, rows: int, method: str) -> list[str]:
    columns = ", ".join([FIXED_COLUMNS, *(f"{column.name} {column.declaration}" for column in table.columns)])
    create = f"CREATE TABLE {table.stored} ({columns})"
    if dice.chance(0.85):
        return [f"{create} USING {method}"]
    partition = f"CREATE TABLE {table.stored}_{{}} PARTITION OF {table.stored} {{}} USING {{}}"
    key, bound = dice.choice([("id", rows // 3 + 1), ("k", 2)])
    return [
        f"{create} PARTITION BY RANGE ({key})",
        partition.format("low", f"FOR VALUES FROM (0) TO ({bound})", dice.choice([":am", ":am", "heap"])),
        partition.format("rest", "DEFAULT", ":am"),
    ]


def column_options(dice: Dice, table: Table) -> list[str]:
    calls = []
    for column in table.columns:
        arguments = f"'{table.stored}', '{column.name}'"
        if dice.chance(0.08):
            calls.append(f"strata.set_encoding({arguments}, '{dice.spell(ENCODINGS)}')")
        elif dice.chance(0.08) and column.type != "bool":
            calls.append(f"strata.decompose({arguments}, {dice.randint(1, 12)})")
    return [f"SELECT {call} WHERE :'am' = 'strata'" for call in calls]


def add_order(dice: Dice, table: Table, start: int) -> None:
    """Declares one at some point of the history that begins at `start`, and brings the table into it later."""
    table.is_ordered = dice.chance(0.3)
    if not table.is_ordered:
        return
    keys = dice.sample(["id", "word", *(column.name for column in table.columns[:6])], dice.randint(1, 2))
    place = dice.choice([start, dice.randint(start, len(table.script))])
    table.script.insert(place, f"CALL set_order('{table.stored}', '{{{','.join(keys)}}}', :'am')")
    if dice.chance(0.7):
        table.script.insert(dice.randint(place + 1, len(table.script)), reorganization(table))


def reorganization(table: Table) -> str:
    return f"CALL reorganize('{table.stored}', :'am')"


def random_table(dice: Dice, name: str, loads: list[int], method: str) -> Table:
    guard = dice.weighted({"delete": 6, "policy": 2, "view": 1})
    columns = [
        Column("k", "int", "int4"),
        *(random_column(dice, f"v{i}") for i in range(1, dice.randint(6, 11))),
    ]
    table = Table(name, f"{name}_stored" if guard == "view" else name, columns, 0, guard == "delete")
    table.script += creation(dice, table, sum(loads), method)
    if method == ":am":
        table.script += column_options(dice, table)
    start = len(table.script)
    add_history(dice, table, loads)
    if method == ":am":
        add_order(Dice(str(table.script)), table, start)
    if method == ":am" and dice.chance(0.25):
        table.script += relocation(dice, table)
    if guard == "policy":
        table.script.append(f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY")
        table.script.append(f"CREATE POLICY shown ON {name} USING ({dice.spell(IS_SHOWN)})")
    elif guard == "view":
        query = f"SELECT * FROM {table.stored} WHERE {dice.spell(IS_SHOWN)}"
        table.script.append(f"CREATE VIEW {name} WITH (security_barrier) AS {query}")
    table.script.append(f"GRANT ALL ON {name} TO {READER}")
    if dice.chance(0.9):
        table.script.append(f"ANALYZE {table.stored}")
    return table


def random_tables(dice: Dice) -> list[Table]:
    """From the largest to the smallest. Now and then the first fills a whole group of 131,072 rows."""
    segments = [dice.choice([1024, 1025, 1300, 2100]) for _ in range(dice.weighted({0: 1, 1: 3, 2: 5, 3: 2}))]
    if dice.chance(0.04):
        segments.append(dice.choice([20000, 20000, 70000, 135000]))
    tail = [dice.choice([1, 40, 300]) for _ in range(dice.choice([0, 1, 1, 2]) if segments else 2)]
    others = [
        dice.choice(loads)
        for loads in (
            [[25], [40], [90, 30], [1030, 9]],
            [[9], [20, 13]],
            [[0], [1], [3], [4], [5, 2], [5, 2]],
        )
    ]
    return [
        random_table(dice, name, loads, "heap" if name != "a" and dice.chance(0.2) else ":am")
        for name, loads in zip("abcd", [segments + tail, *others], strict=True)
    ]


def sampling(table: Table, column: Column) -> str:
    """A query for literals from the ends of each thousand rows, and from between. Filters cut there."""
    value = f"{column.name}::{column.type}"
    return (
        f"SELECT DISTINCT '''' || value::text || '''' FROM (SELECT {value} AS value, id, row_number() OVER rising AS place, "
        f"count(*) OVER (PARTITION BY id / 1024) AS size FROM {table.stored} WHERE {column.name} IS NOT NULL AND id < 7000 "
        f"WINDOW rising AS (PARTITION BY id / 1024 ORDER BY {value}, id)) ranked "
        "WHERE place IN (1, size, size / 2, size / 5) ORDER BY 1"
    )
