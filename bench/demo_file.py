"""Imports a Parquet or Arrow file, or a folder of them, into a new demo database."""

import argparse
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

import psycopg

from bench.timing import print_table
from bench.workbench import CORES, unemulated_cluster
from scripts.pgcluster import Cluster, Session, install


def table_name(session: Session, source: Path) -> str:
    """The file's name, made into one that needs no quotes."""
    name = re.sub(r"[^a-z0-9]+", "_", source.name.split(".")[0].lower()).strip("_")[:50] or "data"
    return name if session.value("SELECT quote_ident(%s)", (name,)) == name else f"t_{name}"


def import_file(cluster: Cluster, session: Session, table: str, source: Path) -> int:
    """Under root the server is another user, who may not reach the file. It then gets a copy."""
    call = "SELECT strata.import(%s, %s)"
    try:
        return int(session.value(call, (table, str(source))))
    except psycopg.errors.InsufficientPrivilege:
        print("The server's user cannot read it there, so it reads a copy")
    with tempfile.TemporaryDirectory(dir=cluster.folder) as folder:
        copy = Path(folder) / source.name
        if source.is_dir():
            shutil.copytree(source, copy)
        else:
            shutil.copyfile(source, copy)
        for path in (Path(folder), *Path(folder).rglob("*")):
            path.chmod(0o755)
        return int(session.value(call, (table, str(copy))))


def show_import(cluster: Cluster, source: Path) -> None:
    with cluster.connect() as session:
        table = table_name(session, source)
        start = time.perf_counter()
        rows = import_file(cluster, session, table, source)
        session.execute(f"ANALYZE {table}")
        size = session.value("SELECT pg_size_pretty(pg_table_size(%s))", (table,))
        print(f"Imported {rows:,} rows into {table} ({size}) in {time.perf_counter() - start:.1f} s\n")
        columns = """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
                     WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum"""
        print_table(["column", "type"], session.rows(columns, (table,)))
        print(f"\nTry: SELECT count(*) FROM {table};   `make psql` opens this database again.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    source = parser.parse_args().file.expanduser().absolute()
    if not source.exists():
        raise SystemExit(f"{source} does not exist")

    install()
    cluster = unemulated_cluster("demo")
    cluster.destroy()
    cluster.create()
    cluster.configure({"max_worker_processes": CORES + 8, "max_parallel_workers": CORES, "work_mem": "64MB"})
    cluster.start()
    try:
        show_import(cluster, source)
    except psycopg.Error as error:
        raise SystemExit(str(error)) from None
    finally:
        cluster.stop()
    return 0


sys.exit(main())
