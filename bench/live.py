"""Measures tables that are being changed, on strata and on heap, under PostgreSQL's default settings."""

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from bench.timing import print_table, timed_ms
from bench.workbench import Workbench, open_workbench, option_parser, row_count, unemulated_cluster
from scripts.pgcluster import Cluster, Session, parse_settings, wait_until

DBNAME = "live"
DEFAULTS: dict[str, object] = {
    "shared_buffers": "128MB",
    "work_mem": "4MB",
    "maintenance_work_mem": "64MB",
    "max_parallel_workers_per_gather": 2,
    "random_page_cost": 4,
    "wal_level": "replica",
    "wal_buffers": -1,
    "max_wal_size": "1GB",
    "autovacuum": "on",
}
EVENTS = "(id bigint NOT NULL, kind int, amount bigint, note text)"
EVENT = "n, n % 100, hashint8(n) & 65535, 'note ' || n % 1000"
SUM = "SELECT sum(amount) FROM events"
WRITES_A_SECOND = 5000
WRITES = {
    "inserts": f"INSERT INTO events SELECT {EVENT} FROM nextval('ids') n",
    "updates": "\\set id random(1, :rows)\nUPDATE events SET amount = amount + 1 WHERE id = :id",
}
BULK_CHANGES = {
    "DELETE of a third": "DELETE FROM events WHERE kind % 3 = 0",
    "UPDATE of a sixth": "UPDATE events SET amount = amount + 1 WHERE kind % 6 = 0",
    "MERGE into a sixth": """MERGE INTO events USING kinds ON events.kind = kinds.kind
                             WHEN MATCHED THEN UPDATE SET amount = amount + 1""",
    "INSERT ... SELECT into partitions": "INSERT INTO parts TABLE events",
    "INSERT ... SELECT into an indexed table": "INSERT INTO indexed TABLE events",
    "REFRESH MATERIALIZED VIEW": "REFRESH MATERIALIZED VIEW doubled",
}
REPEATS = 3
PAUSE_SECONDS = 0.1
ACCOUNTS_PER_SCALE = 100_000
PGBENCH_TABLES = [f"pgbench_{name}" for name in ("accounts", "branches", "tellers", "history")]
BALANCES = "SELECT sum(abalance) FROM pgbench_accounts"

# A part yields the name and the value of each of its figures, for the database's access method.
Figures = Iterator[tuple[str, float]]
Part = Callable[[Workbench, Session], Figures]


def load_events(session: Session, rows: int) -> None:
    session.execute(f"CREATE TABLE events {EVENTS}")
    session.execute(f"INSERT INTO events SELECT {EVENT} FROM generate_series(1, {rows}::bigint) n")
    session.execute("VACUUM ANALYZE events")


def is_strata(session: Session) -> bool:
    return bool(session.value("SHOW default_table_access_method") == "strata")


def times_while(session: Session, query: str, goes_on: Callable[[], bool]) -> list[float]:
    """Runs the query as a dashboard would, with a pause after each answer."""
    times = [timed_ms(session, query)]
    while goes_on():
        time.sleep(PAUSE_SECONDS)
        times.append(timed_ms(session, query))
    return times


def quiet_ms(session: Session, query: str) -> float:
    session.execute(query)
    deadline = time.monotonic() + 20 * PAUSE_SECONDS
    return statistics.median(times_while(session, query, lambda: time.monotonic() < deadline))


def spread_of(name: str, times: list[float]) -> Figures:
    yield f"{name}, median ms", statistics.median(times)
    yield f"{name}, 90th percentile ms", sorted(times)[len(times) * 9 // 10]


@contextmanager
def pgbench(cluster: Cluster, *arguments: str) -> Iterator[subprocess.Popen[str]]:
    command = ["pgbench", "--no-vacuum", "--protocol=prepared", "--client=4", *arguments, DBNAME]
    with subprocess.Popen(
        command, env=cluster.client_environment(), stdout=subprocess.PIPE, text=True
    ) as run:
        try:
            yield run
        finally:
            run.kill()


def rate_of(run: subprocess.Popen[str]) -> float:
    return float(re.findall(r"tps = ([\d.]+)", run.communicate()[0])[0])


def fresh_rows(workbench: Workbench, session: Session) -> Figures:
    rows, script = workbench.options.rows, workbench.cluster.folder / "write.sql"
    load_events(session, rows)
    session.execute(
        f"ALTER TABLE events ADD PRIMARY KEY (id); CREATE SEQUENCE ids START {rows + 1}; CHECKPOINT"
    )
    yield "sum after VACUUM, ms", quiet_ms(session, SUM)
    pace = [f"--rate={WRITES_A_SECOND}", f"--time={workbench.options.seconds}", f"--define=rows={rows}"]
    for name, statement in WRITES.items():
        script.write_text(f"{statement};\n")
        with pgbench(workbench.cluster, *pace, f"--file={script}") as run:
            yield from spread_of(f"sum beside {name}", times_while(session, SUM, lambda: run.poll() is None))
            yield f"{name} a second", rate_of(run)

    session.execute("ALTER TABLE events SET (autovacuum_enabled = off)")
    insert = (
        f"INSERT INTO events SELECT {EVENT} FROM (SELECT nextval('ids') FROM generate_series(1, {{}})) s (n)"
    )
    session.execute(
        f"DO $$ BEGIN FOR i IN 1..{rows * 18 // 10_000} LOOP {insert.format(100)}; END LOOP; END $$"
    )
    times = []
    for _ in range(workbench.options.runs):
        session.execute(insert.format(1))
        times.append(timed_ms(session, SUM))
    yield "sum after each insert, with 18% of the rows kept unsealed, ms", statistics.median(times)


def bulk_changes(workbench: Workbench, session: Session) -> Figures:
    rows = workbench.options.rows
    load_events(session, rows)
    session.execute(f"""
        CREATE TABLE kinds AS SELECT generate_series(0, 99, 6) AS kind; ANALYZE kinds;
        CREATE TABLE parts {EVENTS} PARTITION BY RANGE (id);
        CREATE TABLE early PARTITION OF parts FOR VALUES FROM (0) TO ({rows // 2});
        CREATE TABLE late PARTITION OF parts DEFAULT;
        CREATE TABLE indexed {EVENTS}; ALTER TABLE indexed ADD PRIMARY KEY (id);
        CREATE MATERIALIZED VIEW doubled AS SELECT id, amount * 2, note FROM events WITH NO DATA""")
    for name, statement in BULK_CHANGES.items():
        times = []
        for _ in range(1 if "SELECT" in name or "REFRESH" in name else REPEATS):
            with session.transaction(force_rollback=True):
                times.append(timed_ms(session, statement))
            session.execute("VACUUM events")
        session.execute("TRUNCATE parts, indexed")
        yield f"{name}, ms", statistics.median(times)


def growth(session: Session, table: str, *statements: str) -> tuple[float, float]:
    """Of the table and of the WAL, in MB."""
    size = f"SELECT pg_table_size('{table}'), pg_current_wal_insert_lsn() - '0/0'"
    ((table_before, wal_before),) = session.rows(size)
    for statement in statements:
        session.execute(statement)
    ((table_after, wal_after),) = session.rows(size)
    return (table_after - table_before) / 1e6, float(wal_after - wal_before) / 1e6


def small_changes(workbench: Workbench, session: Session) -> Figures:
    parents, rows = workbench.options.rows * 3 // 5, workbench.options.rows // 50
    session.execute(f"""CREATE TABLE parent AS
                        SELECT n AS id, n % 100 AS kind FROM generate_series(1, {parents}) n;
                        ALTER TABLE parent ADD PRIMARY KEY (id);
                        CREATE TABLE child (id int REFERENCES parent) USING heap""")
    session.execute("VACUUM ANALYZE parent")
    grown, wal = growth(session, "parent", f"INSERT INTO child SELECT generate_series(1, {parents}, 250)")
    yield "foreign-key checks: the parent's growth, MB", grown
    yield "foreign-key checks: WAL, MB", wal

    load_events(session, rows)
    session.execute("ALTER TABLE events ADD PRIMARY KEY (id), SET (autovacuum_enabled = off)")
    churn = f"""DO $$ BEGIN FOR i IN 1..{rows // 1000} LOOP
                    UPDATE events SET amount = amount + 1 WHERE id = ANY (ARRAY(
                        SELECT 1 + (random() * {rows - 1})::int FROM generate_series(1, 200)));
                    COMMIT;
                END LOOP; END $$"""
    wal, largest = 0, 0
    for _ in range(16):
        wal += growth(session, "events", churn)[1]
        largest = max(largest, session.value("SELECT pg_table_size('events')"))
        wal += growth(session, "events", "VACUUM events")[1]
    yield "scattered updates: the table at its largest, MB", largest / 1e6
    yield "scattered updates: WAL, MB", wal

    session.execute(f"CREATE TABLE files AS SELECT 0 AS reads, repeat(md5('a'), {rows * 32}) AS body")
    grown, wal = growth(session, "files", *["UPDATE files SET reads = reads + 1"] * 5)
    yield "5 updates beside a large value: growth, MB", grown
    yield "5 updates beside a large value: WAL, MB", wal


def segments_read(session: Session, query: str) -> int:
    def count(node: dict[str, Any]) -> int:
        own = (
            node["Segments"] - node["Segments Skipped"] if "Engine" in node else node.get("Segments Read", 0)
        )
        return int(own + sum(map(count, node.get("Plans", []))))

    return count(session.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")[0]["Plan"])


def order_and_erasure(workbench: Workbench, session: Session) -> Figures:
    """Heap, which has no order to declare, is rewritten by VACUUM FULL, under its exclusive lock."""
    rows = workbench.options.rows
    session.execute(f"""CREATE TABLE visits AS
                        SELECT hashint8extended(n, 0) AS id, 'site ' || n % 1000 AS site,
                               CASE WHEN n % {rows // 50} = 0 THEN sha512(n::text::bytea) END AS token
                        FROM generate_series(1, {rows}::bigint) n""")
    tokens = session.column("DELETE FROM visits WHERE token IS NOT NULL RETURNING token")
    if is_strata(session):
        session.execute("SELECT strata.set_order('visits', '{site}')")
    command = "CALL strata.reorganize('visits')" if is_strata(session) else "VACUUM FULL visits"
    yield "reorganize, or heap's VACUUM FULL, ms", timed_ms(session, command)
    session.execute("VACUUM ANALYZE visits")
    session.execute("CHECKPOINT")
    path = workbench.cluster.data / session.value("SELECT pg_relation_filepath('visits')")
    files = [file.read_bytes() for file in path.parent.glob(f"{path.name}*")]
    yield "deleted values left in the file", sum(token in file for token in tokens for file in files)

    session.set("max_parallel_workers_per_gather", 0)
    filters: dict[str, tuple[str, Callable[[list[int]], float]]] = {
        "one value of the leading key": ("site = 'site {}'", max),
        "one unordered id": ("id = hashint8extended({}::bigint, 0)", statistics.mean),
    }
    for name, (condition, summary) in filters.items():
        queries = [f"SELECT count(*) FROM visits WHERE {condition.format(n)}" for n in range(1, 1000, 111)]
        yield f"{name}, ms", statistics.median(timed_ms(session, query) for query in queries)
        if is_strata(session):
            yield f"{name}, segments read", summary([segments_read(session, query) for query in queries])
    if is_strata(session):
        yield "segments in all", session.value("SELECT segments FROM strata.tables")


@contextmanager
def publisher_of(workbench: Workbench) -> Iterator[Cluster]:
    """It has pgbench's tables, on heap, and the workbench's database has their empty copies."""
    with ExitStack() as cleanup:
        publisher = unemulated_cluster("bench-publisher")
        publisher.destroy()
        cleanup.callback(publisher.destroy)
        publisher.create()
        publisher.configure({"wal_level": "logical"})
        publisher.start()
        publisher.run("createdb", DBNAME)
        scale = max(workbench.options.rows // ACCOUNTS_PER_SCALE, 1)
        publisher.run("pgbench", "-iq", "--init-steps=tGvp", f"--scale={scale}", DBNAME)
        publisher.run("psql", "-Xqc", "CREATE PUBLICATION analytics FOR ALL TABLES", DBNAME)
        schema = publisher.run(
            "pg_dump", "--schema-only", "--no-table-access-method", "--no-publications", DBNAME
        )
        workbench.cluster.run("psql", "-Xq", DBNAME, stdin=schema)
        yield publisher


def replica(workbench: Workbench, session: Session) -> Figures:
    """Each of pgbench's transactions writes a row of each table."""
    lag_in_bytes = "SELECT pg_current_wal_lsn() - write_lsn FROM pg_stat_replication"
    with publisher_of(workbench) as publisher, publisher.connect(DBNAME) as source, ExitStack() as cleanup:
        session.execute(
            f"CREATE SUBSCRIPTION analytics CONNECTION $${publisher.conninfo(DBNAME)}$$ PUBLICATION analytics"
        )
        cleanup.callback(session.execute, "DROP SUBSCRIPTION analytics")
        wait_until(lambda: session.value("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"), 3600)
        session.execute("VACUUM ANALYZE")
        yield "sum before pgbench, ms", quiet_ms(session, BALANCES)

        lags = []
        pace = [f"--rate={WRITES_A_SECOND // len(PGBENCH_TABLES)}", f"--time={workbench.options.seconds}"]
        with pgbench(publisher, *pace) as run:

            def goes_on() -> bool:
                lags.append(float(source.value(lag_in_bytes)) / 1e3)
                return run.poll() is None

            yield from spread_of("sum beside pgbench", times_while(session, BALANCES, goes_on))
            yield "transactions a second", rate_of(run)
        quarter = max(len(lags) // 4, 1)
        yield "median lag in the first quarter, kB", statistics.median(lags[:quarter])
        yield "median lag in the last quarter, kB", statistics.median(lags[-quarter:])

        count = "SELECT count(*) FROM pgbench_history"
        wait_until(lambda: session.value(count) == source.value(count), 3600)
        digests = [f"SELECT count(*), sum(hashtext(t::text)) FROM {table} t" for table in PGBENCH_TABLES]
        if any(session.rows(digest) != source.rows(digest) for digest in digests):
            raise SystemExit("the subscriber's rows differ from the publisher's")


PARTS: dict[str, Part] = {
    "fresh": fresh_rows,
    "bulk": bulk_changes,
    "small": small_changes,
    "order": order_and_erasure,
    "replica": replica,
}


def measure(workbench: Workbench, part: Part, method: str) -> dict[str, float]:
    workbench.cluster.create_database(DBNAME)
    with workbench.cluster.connect() as session:
        session.execute(f"ALTER DATABASE {DBNAME} SET default_table_access_method = {method}")
    with workbench.cluster.connect(DBNAME) as session:
        return dict(part(workbench, session))


def compare(workbench: Workbench, name: str) -> dict[str, dict[str, float]]:
    strata = measure(workbench, PARTS[name], "strata")
    heap = {} if workbench.options.skip_heap else measure(workbench, PARTS[name], "heap")
    rows = [
        [figure, ours, heap.get(figure), ours / heap[figure] if heap.get(figure) else None]
        for figure, ours in strata.items()
    ]
    print_table([name, "strata", "heap", "ratio"], rows)
    print()
    return {"strata": strata, "heap": heap}


def main() -> int:
    parser = option_parser(__doc__)
    parser.add_argument("--rows", type=row_count, default=5_000_000)
    parser.add_argument("--seconds", type=int, default=20, help="of each run of pgbench")
    parser.add_argument("--parts", default=",".join(PARTS), help="some of " + ", ".join(PARTS))
    parser.add_argument("--skip-heap", action="store_true", help="measures strata alone")
    options = parser.parse_args()
    with open_workbench(options) as workbench:
        settings = DEFAULTS | parse_settings(options.set)
        workbench.restart(settings, keep_kernels=True)
        workbench.cleanup.callback(workbench.cluster.drop_database, DBNAME)
        parts = {name: compare(workbench, name) for name in options.parts.split(",")}
        workbench.save(
            "live", {"rows": options.rows, "seconds": options.seconds, "settings": settings, **parts}
        )
    return 0


sys.exit(main())
