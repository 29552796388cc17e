"""Random statements that change a table. Each is a query for the rows that it changes, and a form that does so."""

from dataclasses import dataclass

from differential.dice import Dice
from differential.forms import Plain
from differential.queries import Generator
from differential.relations import Relation, item, link, table_relation
from differential.schema import Table
from differential.selects import Select
from differential.syntax import NOTHING, listing, phrase

UPDATE = "UPDATE SET {column} = {value}"
MERGE_ACTIONS = [
    f"WHEN MATCHED THEN {UPDATE}",
    f"WHEN MATCHED THEN {UPDATE} WHEN NOT MATCHED THEN INSERT (id, divisor, digits) VALUES (1, 1, '1')",
    "WHEN MATCHED THEN DELETE",
    f"WHEN MATCHED AND {{alias}}.id % 3 = 0 THEN DELETE WHEN MATCHED THEN {UPDATE}",
]


@dataclass(frozen=True)
class Write(Plain):
    """The query's first table is the target, and its one output is the column's new value. All is rolled back."""

    command: str
    table: str
    alias: str
    column: str
    ending: str

    @property
    def name(self) -> str:
        return self.command

    def statement(self, query: Select) -> str:
        target = f"{self.table} {self.alias}"
        rest = str(query.body).removeprefix(f"FROM {target}").strip()
        words = {"column": self.column, "value": query.outputs, "alias": self.alias}
        ending = self.ending.format(**words)
        if self.command == "merge":
            return f"MERGE INTO {target} USING {rest.removeprefix('JOIN')} {ending}"
        if rest.startswith(","):
            rest = ("FROM" if self.command == "update" else "USING") + rest[1:]
        if self.command == "update":
            return f"UPDATE {target} SET {self.column} = {query.outputs} {rest} {ending}"
        return f"DELETE FROM {target} {rest} {ending}"

    def statements(self, query: Select | str) -> list[str]:
        assert isinstance(query, Select)
        digest = f"SELECT count(*), sum(hashtext(concat(id, ':', {self.column}))) FROM {self.table}"
        return ["BEGIN", "SAVEPOINT write", self.statement(query), digest, "ROLLBACK TO write", "COMMIT"]


def random_write(dice: Dice, tables: list[Table]) -> tuple[Select, Write]:
    """The new value depends on the target's row alone, since a join may give that any of its partners."""
    generator = Generator(dice, tables)
    table = tables[0] if dice.chance(0.75) else dice.choice(tables)
    target = table_relation(generator, table)
    alias, column = str(target.node).split()[1], dice.choice(table.columns)
    value = generator.scope(target, nests=False).expression(column.type, dice.randint(0, 2))
    command = dice.choice(["update", "update", "delete", "delete", "merge"])
    joined = NOTHING
    if command == "merge" or dice.chance(0.35):
        other = item(generator, generator.most_rows // target.rows)
        by_id = phrase("{0} = {1}", target.columns[0], other.columns[0])
        is_by_id = other.columns[0].type == "int" and dice.chance(0.7 if command == "merge" else 0.3)
        joined = phrase(
            "JOIN {0} ON {1}" if command == "merge" else ", {0} WHERE {1}",
            other.node,
            by_id if is_by_id else link(generator, target, other),
        )
        if command != "merge" and dice.chance(0.5):
            both = Relation(NOTHING, target.columns + other.columns, target.rows * other.rows)
            joined = phrase("{0} AND {1}", joined, generator.scope(both).condition())
    rest = generator.where(target) if joined == NOTHING else joined
    returning = f"RETURNING {alias}.id, {alias}.{column.name}" if dice.chance(0.4) else ""
    ending = dice.choice(MERGE_ACTIONS) if command == "merge" else returning
    query = Select(listing([value]), phrase(f"FROM {target.node} {{0}}", rest))
    return query, Write(command, table.name, alias, column.name, ending)
