"""A generated web analytics log, with only the columns that a set of queries reads."""

import re
import zlib
from collections.abc import Iterable
from pathlib import Path

from bench.duck import Connection, copy_from_postgres
from bench.loading import in_parallel, split_rows
from bench.workbench import CORES, Workbench
from scripts.pgcluster import Cluster

FOLDER = Path(__file__).parent


class Weblog:
    def __init__(self, rows: int, queries: Iterable[str]) -> None:
        words = {word for query in queries for word in re.findall(r"\w+", query)}
        definitions = re.finditer(r"(\w+) \w+ NOT NULL", (FOLDER / "schema.sql").read_text())
        columns = {match[1]: match[0] for match in definitions if match[1] in words}
        self.rows = rows
        self._columns = ", ".join(columns)
        self._schema = f"CREATE TABLE hits ({', '.join(columns.values())})"
        self.name = f"weblog_{rows}_{zlib.crc32(self._schema.encode()):08x}"

    def _parts(self) -> list[str]:
        """A query for each core's rows. The planner inlines hits_rows, and drops the other columns' work."""
        return [
            f"SELECT {self._columns} FROM hits_rows({first + 1}, {last + 1}, {self.rows})"
            for first, last in split_rows(self.rows, CORES)
        ]

    def load_postgres(self, cluster: Cluster, dbname: str, access_method: str) -> None:
        def insert(part: str) -> None:
            with cluster.connect(dbname) as session:
                session.execute(f"INSERT INTO hits {part}")

        with cluster.connect(dbname) as session:
            session.execute(f"{self._schema} USING {access_method}")
            session.execute((FOLDER / "generate.sql").read_text())
        in_parallel(insert, self._parts(), CORES)

    def load_duckdb(self, connection: Connection, workbench: Workbench) -> None:
        connection.execute(self._schema)
        copy_from_postgres(connection, workbench, self, [("hits", part) for part in self._parts()])
