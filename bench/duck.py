"""DuckDB, as the system to compare with: native tables in a database file, on as many threads as strata."""

import json
import threading
import time
from collections.abc import Iterable
from typing import Protocol

import duckdb

from bench.loading import in_parallel, pipe_into, psql_command
from bench.timing import Run
from bench.workbench import CORES, Dataset, Workbench, describe_load

Connection = duckdb.DuckDBPyConnection


class DuckDataset(Dataset, Protocol):
    def load_duckdb(self, connection: Connection, workbench: Workbench) -> None: ...


def open_duckdb(workbench: Workbench, dataset: DuckDataset) -> Connection:
    """Loads the dataset unless a run has kept it. The connection starts with nothing cached."""
    path = workbench.cluster.folder / f"{dataset.name}.duckdb"
    note = path.with_suffix(".duckdb.json")

    def connect() -> Connection:
        connection = duckdb.connect(path, config={"threads": workbench.options.threads})
        connection.execute("""
            SET GLOBAL TimeZone = 'UTC';
            SET GLOBAL default_null_order = 'nulls_last_on_asc_first_on_desc';
            SET enable_progress_bar = false;
            CREATE SCHEMA IF NOT EXISTS public;
            USE public""")
        return connection

    def remove() -> None:
        for file in (path, note, path.with_suffix(".duckdb.wal")):
            file.unlink(missing_ok=True)

    if not note.exists():
        print(f"Loading {path.name}")
        remove()
        if not workbench.options.keep:
            workbench.cleanup.callback(remove)
        start = time.perf_counter()
        with connect() as connection:
            dataset.load_duckdb(connection, workbench)
            connection.execute("CHECKPOINT")
        seconds = round(time.perf_counter() - start, 1)
        load = {"version": duckdb.__version__, "seconds": seconds, "bytes": path.stat().st_size}
        note.write_text(json.dumps(load))
        print(describe_load(path.name, load))
    workbench.loads[path.name] = json.loads(note.read_text())
    return connect()


def copy_from_postgres(
    connection: Connection, workbench: Workbench, dataset: Dataset, parts: Iterable[tuple[str, str]]
) -> None:
    """For data that PostgreSQL's hash functions made. Each part is a table and a query for rows."""
    only_heap = workbench.options.systems.split(",") == ["heap", "duckdb"]
    dbname = workbench.database(dataset, "heap" if only_heap else "strata")

    def transfer(part: tuple[str, str]) -> None:
        table, query = part
        export = f"COPY ({query}) TO STDOUT (FORMAT csv)"
        serial_scan = "SET strata.engine = off; SET max_parallel_workers_per_gather = 0"
        dialect = "FORMAT csv, AUTO_DETECT false, HEADER false, ALLOW_QUOTED_NULLS false"
        with connection.cursor() as cursor:
            pipe_into(
                psql_command(workbench.cluster, dbname, "-c", serial_scan, "-c", export),
                lambda rows: cursor.execute(f"COPY public.{table} FROM '/dev/fd/{rows}' ({dialect})"),
            )

    in_parallel(transfer, parts, CORES)


def run_duckdb(connection: Connection, query: str, timeout: float) -> Run:
    """Raises duckdb.InterruptException after `timeout` seconds, unless that is 0.

    The time ends when the first rows are ready. After a sort or an aggregate, only handing over the others is
    left out, in DuckDB's favour; a query that streams its rows cannot be timed so.
    """
    alarm = threading.Timer(timeout or threading.TIMEOUT_MAX, connection.interrupt)
    alarm.start()
    try:
        start = time.perf_counter()
        connection.execute(query)
        return Run((time.perf_counter() - start) * 1000, connection.fetchall())
    finally:
        alarm.cancel()
