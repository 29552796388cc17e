"""Looks at a test cluster's engine from outside, and gives it work."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from scripts.pgcluster import Cluster, wait_until

HAS_REAL_GPU = Cluster("main").gpu == "real"
needs_standins = pytest.mark.skipif(
    "compute-sanitizer" in os.environ.get("ENGINE_WRAPPER", ""), reason="the sanitizer needs the real driver"
)

# Large enough that strata.engine = auto picks the GPU.
SALES = """
    CREATE TABLE sales USING strata AS
        SELECT n AS id, n % 10 AS shop, hashint8(n) AS amount FROM generate_series(1, 250000) n;
    ANALYZE sales
"""
TOTALS = "SELECT shop, count(*), sum(amount) FROM sales WHERE id > 5 GROUP BY shop ORDER BY shop"
RUNAWAY = "SELECT count(*) FROM sales a JOIN sales b ON a.shop = b.shop AND a.amount # b.amount > a.id JOIN sales c ON c.shop = b.shop AND c.id # b.id > 7"


def status(session, column):
    return session.value(f"SELECT {column} FROM strata.engine_status")


def engine_pid(session):
    return wait_until(lambda: status(session, "pid"))


def outcome(session, query):
    """The rows, or the error's SQLSTATE."""
    try:
        return session.rows(query)
    except psycopg.Error as error:
        return error.sqlstate


def without_engine(session, query):
    with session.transaction():
        session.execute("SET LOCAL strata.engine = off")
        return session.rows(query)


def runs_on(session, query):
    """ "CPU" or "GPU", or None if PostgreSQL ran it."""
    plan = session.explain(query, "ANALYZE")
    return next((name for name in ("CPU", "GPU") if f"Engine: {name}" in plan), None)


def process_fields(pid):
    """The fields of /proc/PID/stat from the state on, or None once the process has ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if fields[0] == "Z" else fields


def cpu_ticks(pid):
    return sum(map(int, process_fields(pid)[11:13]))


def resident_bytes(pid):
    return int(process_fields(pid)[21]) * os.sysconf("SC_PAGESIZE")


def descriptor_count(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def sockets(pid):
    targets = (os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir())
    return {target for target in targets if target.startswith("socket:")}


def wait_for_wait(observer, session, event_type):
    query = "SELECT wait_event_type = %s FROM pg_stat_activity WHERE pid = %s"
    wait_until(lambda: observer.value(query, (event_type, session.info.backend_pid)))


@contextmanager
def in_background(session, query):
    """Yields the future rows of a query, which is cancelled if it outlasts the block."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(session.rows, query)
        try:
            yield future
        finally:
            if not future.done():
                session.cancel()
