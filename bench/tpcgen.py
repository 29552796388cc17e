"""Loads the TPC's tables from tpcgen-cli, into PostgreSQL and into DuckDB."""

import math
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import duckdb

from bench.duck import Connection
from bench.loading import in_parallel, pipe_into, psql_command
from bench.workbench import CORES
from scripts.pgcluster import Cluster, Session

# A generator may take seconds to start, so a part should not be smaller than this.
PART_MEGABYTES = 100


def import_by_position(session: Session, table: str, file: Path) -> None:
    """The generator and the queries spell a few of TPC-DS's columns differently."""
    own = [column.name for column in session.execute(f"TABLE {table} LIMIT 0").description or []]
    pairs = zip(own, duckdb.read_parquet(str(file)).columns, strict=True)
    spellings = [(ours, theirs) for ours, theirs in pairs if ours != theirs]
    for ours, theirs in spellings:
        session.execute(f"ALTER TABLE {table} RENAME {ours} TO {theirs}")
    session.execute("SELECT strata.import(%s, %s)", (table, str(file)))
    for ours, theirs in spellings:
        session.execute(f"ALTER TABLE {table} RENAME {theirs} TO {ours}")


class Generator(NamedTuple):
    benchmark: str
    scale: float

    def command(self, file_format: str, *arguments: str) -> list[str]:
        return [
            "tpcgen-cli",
            self.benchmark,
            file_format,
            "--quiet",
            f"--scale-factor={self.scale}",
            *arguments,
        ]

    def copy_into(self, cluster: Cluster, dbname: str, tables: Mapping[str, float]) -> None:
        """Pipes the generator into parallel COPYs. Each takes a contiguous part, so keys stay clustered.

        `tables` gives the megabytes of text for each unit of scale, and the order in which to start.
        """

        def copy_part(task: tuple[str, int, int]) -> None:
            table, part, parts = task
            share = [f"--tables={table}", f"--part={part}", f"--parts={parts}"]
            copy = psql_command(cluster, dbname, "-c", f"COPY {table} FROM STDIN (FORMAT csv, HEADER)")
            pipe_into(
                self.command("csv", "--stdout", "--num-threads=1", *share),
                lambda rows: subprocess.run(copy, stdin=rows, check=True),
            )

        tasks = []
        for table, megabytes in tables.items():
            parts = max(1, min(CORES, math.ceil(megabytes * self.scale / PART_MEGABYTES)))
            tasks += [(table, part + 1, parts) for part in range(parts)]
        in_parallel(copy_part, tasks, CORES)

    def parquet_files(self, scratch: Path, tables: Iterable[str]) -> Iterator[tuple[str, Path]]:
        """One table's file at a time, in a temporary folder under `scratch`."""
        for table in tables:
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                Path(folder).chmod(0o755)
                command = self.command("parquet", f"--tables={table}", f"--output-dir={folder}")
                subprocess.run(command, check=True, umask=0o022)
                yield table, Path(folder) / f"{table}.parquet"

    def load(self, cluster: Cluster, dbname: str, tables: Mapping[str, float], access_method: str) -> None:
        """An import fills a heap table on one core only."""
        if access_method != "strata":
            self.copy_into(cluster, dbname, tables)
            return
        with cluster.connect(dbname) as session:
            for table, file in self.parquet_files(cluster.folder, tables):
                import_by_position(session, table, file)

    def insert_into(self, connection: Connection, scratch: Path, tables: Iterable[str]) -> None:
        for table, file in self.parquet_files(scratch, tables):
            connection.execute(f"INSERT INTO {table} FROM read_parquet(?)", [str(file)])
