"""strata.import keeps COPY's guarantees, with workers and without."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pyarrow as pa
import pyarrow.csv
import pytest
from decoding import LOGICAL, create_slot, take_changes
from importing import SEGMENT_ROWS, assert_same_rows, load, load_in_parallel, refused, ways_taken, write_file
from plan_probes import engine_ran

from scripts.pgcluster import wait_until

ROWS = 3 * SEGMENT_ROWS + 77
COLUMNS = "id int, kind int, note text"
SOURCE = f"(SELECT n AS id, n % 10 AS kind, nullif('note ' || n % 999, 'note 0') AS note FROM generate_series(0, {ROWS - 1}) n)"
SAMPLE = pa.table(
    {
        "id": range(ROWS),
        "kind": [n % 10 for n in range(ROWS)],
        "note": [f"note {n % 999}" if n % 999 else None for n in range(ROWS)],
    }
)


def write_sample(path, rows=SAMPLE):
    if path.suffix == ".csv":
        pyarrow.csv.write_csv(rows, path, pyarrow.csv.WriteOptions(include_header=False))
        return path
    return write_file(path, rows, row_group_size=SEGMENT_ROWS // 4)


@pytest.fixture(params=["parquet", "csv"])
def sample(request, folder):
    return write_sample(folder / f"sample.{request.param}")


@pytest.fixture
def parquet(folder):
    return write_sample(folder / "sample.parquet")


def row_of(path, number):
    return f"{'line' if path.suffix == '.csv' else 'row'} {number}"


def test_workers_write_segments_that_the_engine_reads(db, sample, engine):
    db.execute(f"CREATE TABLE t ({COLUMNS}) USING strata")
    assert load_in_parallel(db, "t", sample) == ROWS
    assert_same_rows(db, "t", SOURCE)
    db.set("strata.engine", engine)
    query = "SELECT kind, sum(id), count(note), max(note) FROM {} s GROUP BY 1 ORDER BY 1"
    assert engine_ran(db, query.format("t"))
    assert db.rows(query.format("t")) == db.rows(query.format(SOURCE))


def test_one_transaction(connect, sample):
    session, other = connect(), connect()
    session.execute(f"CREATE TABLE t ({COLUMNS}) USING strata")
    with session.transaction():
        session.execute("INSERT INTO t VALUES (-1); DECLARE earlier CURSOR FOR SELECT count(*) FROM t")
        with session.transaction(force_rollback=True):
            load_in_parallel(session, "t", sample)
        load_in_parallel(session, "t", sample)
        assert session.value("FETCH earlier") == 1
        assert session.value("SELECT count(*) FROM t") == ROWS + 1
        assert other.value("SELECT count(*) FROM t") == 0
        assert session.execute("DELETE FROM t WHERE id % 1000 = 0").rowcount == ROWS // 1000 + 1
    assert other.value("SELECT count(*) FROM t") == ROWS - ROWS // 1000
    session.execute("SELECT pg_stat_force_next_flush()")
    assert session.value("SELECT n_tup_ins FROM pg_stat_user_tables WHERE relname = 't'") == 2 * ROWS + 1


@pytest.mark.parametrize(
    ("definition", "sqlstate", "row"),
    [
        (f"{COLUMNS}, CHECK (id <> 300000)", "23514", 300001),
        ("id int, kind int, note text NOT NULL, CHECK (true)", "23502", None),
        ("id int, kind int, note text NOT NULL", "23502", None),
        (f"{COLUMNS}, UNIQUE (id)", "23505", ROWS),
        (f"{COLUMNS}, UNIQUE (id) DEFERRABLE INITIALLY DEFERRED", "23505", None),
        (f"{COLUMNS}, FOREIGN KEY (id) REFERENCES parent", "23503", None),
    ],
)
def test_constraints(db, sample, definition, sqlstate, row):
    db.execute(f"CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE t ({definition}) USING strata")
    db.execute(f"INSERT INTO t SELECT {ROWS - 1}, 0, '' WHERE {sqlstate == '23505'}")
    before = db.rows("TABLE t")
    with refused(sqlstate, *([sample, row_of(sample, row)] if row else [])):
        load_in_parallel(db, "t", sample)
    assert db.rows("TABLE t") == before


def test_indexes_get_every_row(db, sample):
    db.execute(f"""CREATE EXTENSION amcheck; CREATE TABLE t ({COLUMNS}, PRIMARY KEY (id)) USING strata;
                   CREATE INDEX some_notes ON t (upper(note)) WHERE kind = 3""")
    load_in_parallel(db, "t", sample)
    db.execute("SET enable_seqscan = off; SET strata.engine = off")
    assert "Index" in db.explain("SELECT note FROM t WHERE id = 300000")
    assert db.value("SELECT note FROM t WHERE id = 300000") == f"note {300000 % 999}"
    db.execute("SELECT bt_index_check('t_pkey', true), bt_index_check('some_notes', true)")


def test_partitions(db, sample):
    db.execute(f"""
        CREATE TABLE t ({COLUMNS}) PARTITION BY RANGE (id);
        CREATE TABLE low (note text, gone int, kind int, id int) USING strata;
        ALTER TABLE low DROP gone;
        ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (150000);
        CREATE TABLE high PARTITION OF t DEFAULT PARTITION BY LIST ((kind % 2));
        CREATE TABLE even PARTITION OF high FOR VALUES IN (0) USING strata;
        CREATE INDEX ON low (id)""")
    with refused("23514", "no partition"):
        load_in_parallel(db, "t", sample)
    db.execute("CREATE TABLE odd PARTITION OF high FOR VALUES IN (1) USING strata")
    load_in_parallel(db, "t", sample)
    assert_same_rows(db, "t", SOURCE)
    assert db.rows("SELECT count(*), max(id) FROM low") == [(150000, 149999)]
    assert db.value("SELECT count(*) FROM odd WHERE kind % 2 = 0") == 0
    with refused("23514", "partition constraint"):
        load(db, "even", sample, "workers 2")


LOGGING = """
    CREATE TABLE log (n serial, event text);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO log (event) SELECT concat_ws(' ', TG_WHEN, TG_LEVEL, NEW::text, (SELECT count(*) FROM t));
        IF TG_WHEN = 'BEFORE' AND TG_LEVEL = 'ROW' THEN
            NEW.kind = -NEW.kind;
            RETURN CASE WHEN NEW.id <> 2 THEN NEW END;
        END IF;
        RETURN NEW;
    END $$;
    CREATE FUNCTION note_all() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO log (event) SELECT string_agg(added::text, ' ') FROM added;
        RETURN NULL;
    END $$;
    CREATE FUNCTION so_far() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN count(*) FROM t; END'"""
PARTITIONED = f"""CREATE TABLE t ({COLUMNS}) PARTITION BY HASH (id);
    CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0) USING heap;
    CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1)"""
PLAIN = f"CREATE TABLE t ({COLUMNS})"
TRIGGER = "; CREATE TRIGGER {} INSERT ON t {} EXECUTE FUNCTION {}()"
AS_IN_COPY = {
    "statement": (
        PLAIN + TRIGGER.format("a BEFORE", "", "note") + TRIGGER.format("b AFTER", "", "note"),
        "2 workers",
    ),
    "before": (PLAIN + TRIGGER.format("a BEFORE", "FOR EACH ROW", "note"), "has a row trigger"),
    "after": (PLAIN + TRIGGER.format("a AFTER", "FOR EACH ROW", "note"), "has a row trigger"),
    "transition": (
        PARTITIONED + TRIGGER.format("a AFTER", "REFERENCING NEW TABLE added", "note_all"),
        "row by row",
    ),
    "heap partition": (PARTITIONED, "is not a strata table"),
    "view": (
        f"CREATE VIEW t AS SELECT * FROM {SOURCE} s LIMIT 0"
        + TRIGGER.format("a INSTEAD OF", "FOR EACH ROW", "note"),
        "row by row",
    ),
    "defaults": (
        f"CREATE TABLE t ({COLUMNS}, d text DEFAULT current_user, g int GENERATED ALWAYS AS (id * 2) STORED)",
        "2 workers",
    ),
    "identity": (f"CREATE TABLE t ({COLUMNS}, n int GENERATED ALWAYS AS IDENTITY)", "not parallel safe"),
    "volatile": (f"CREATE TABLE t ({COLUMNS}, n int DEFAULT so_far())", "calls a volatile function"),
    "temporary": (f"CREATE TEMP TABLE t ({COLUMNS})", "is temporary"),
    "unlogged": (f"CREATE UNLOGGED TABLE t ({COLUMNS})", "2 workers"),
}


@pytest.mark.parametrize(("definition", "way"), AS_IN_COPY.values(), ids=AS_IN_COPY)
def test_a_table_ends_up_as_after_copy(db, folder, definition, way):
    csv, parquet = (write_sample(folder / name, SAMPLE.slice(0, 5)) for name in ("f.csv", "f.parquet"))
    outcomes = []
    for path in (None, csv, parquet):
        with db.transaction(force_rollback=True):
            db.set("default_table_access_method", "strata" if path else "heap")
            db.execute(f"{LOGGING}; {definition}")
            if path:
                with ways_taken(db) as said:
                    rows = load(db, "t", path, "columns (id, kind, note), workers 2")
                assert way in said[0]
            else:
                rows = db.execute(f"COPY t (id, kind, note) FROM '{csv}' (FORMAT csv)").rowcount
            outcomes.append((rows, db.rows("TABLE t ORDER BY id"), db.rows("TABLE log ORDER BY n")))
    assert outcomes[0] == outcomes[1] == outcomes[2]


def test_what_copy_refuses(db, folder):
    path = write_sample(folder / "f.parquet", SAMPLE.slice(0, 5))
    db.execute(
        f"{PLAIN} USING strata; CREATE VIEW v AS TABLE t; CREATE MATERIALIZED VIEW m USING strata AS TABLE t"
    )
    for name in ("v", "m"):
        with refused("42809"):
            load(db, name, path)
    with refused("25006"), db.transaction():
        db.execute("SET TRANSACTION READ ONLY")
        load(db, "t", path)
    with refused("0A000", "row-level security"), db.transaction():
        db.execute("""CREATE ROLE tenant IN ROLE pg_read_server_files; GRANT INSERT ON t TO tenant;
                      ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON t USING (kind = 1); SET ROLE tenant""")
        load(db, "t", path)


def test_serializable_sees_the_conflict(connect, parquet):
    first, second = connect(), connect()
    first.execute(f"{PLAIN} USING strata")
    for session in (first, second):
        session.execute("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM t")
    load_in_parallel(first, "t", parquet)
    with refused("40001"):
        second.execute("INSERT INTO t VALUES (1)")
        first.execute("COMMIT")
        second.execute("COMMIT")


def arrow_processes(cluster):
    """Those of this cluster, whose processes run in its data directory."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "comm").read_text() == "strata-arrow\n" and (
                process / "cwd"
            ).resolve() == cluster.data.resolve():
                found.append(int(process.name))
        except OSError:
            continue
    return found


@contextmanager
def import_waiting_at(row, session, watcher, path):
    """Until the watcher unlocks 1."""
    watcher.execute(f"""
        CREATE FUNCTION passes(id int) RETURNS bool IMMUTABLE PARALLEL SAFE LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END';
        CREATE TABLE t ({COLUMNS}, CHECK (id <> {row} OR passes(id))) USING strata;
        SELECT pg_advisory_lock(1)""")
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(load, session, "t", path, "workers 2")
        try:
            wait_until(lambda: watcher.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
            yield loading
        finally:
            watcher.execute("SELECT pg_advisory_unlock_all()")


def test_progress_and_cancel(cluster, connect, parquet):
    session, watcher = connect(), connect()
    progress = """SELECT bytes_total FROM pg_stat_progress_copy
                  WHERE relid = 't'::regclass AND tuples_processed > 0 AND bytes_processed > 0"""
    with import_waiting_at(ROWS - 9, session, watcher, parquet) as loading:
        assert wait_until(lambda: watcher.column(progress)) == [parquet.stat().st_size]
        session.cancel()
        with refused("57014"):
            loading.result()
    wait_until(lambda: not arrow_processes(cluster))
    assert session.value("SELECT count(*) FROM t") == 0
    assert session.value("SELECT count(*) FROM pg_stat_progress_copy") == 0


def test_a_crash_of_the_reader_fails_only_the_statement(connect, parquet):
    session, watcher = connect(), connect()
    with import_waiting_at(0, session, watcher, parquet) as loading:
        waiter = watcher.value("SELECT pid FROM pg_locks WHERE NOT granted")
        os.kill(int(Path(f"/proc/{waiter}/task/{waiter}/children").read_text()), signal.SIGKILL)
    with refused("38000", parquet, "strata-arrow has stopped"):
        loading.result()
    assert session.value("SELECT count(*) FROM t") == 0


@pytest.mark.parametrize("wal_level", ["minimal", "logical"])
def test_crash_standby_and_change_stream(new_cluster, parquet, wal_level):
    primary = new_cluster(
        LOGICAL if wal_level == "logical" else {"wal_level": "minimal", "max_wal_senders": 0}
    )
    standby = new_cluster(standby_of=primary) if wal_level == "logical" else None
    with primary.connect() as session:
        session.execute(f"{PLAIN} USING strata")
        if standby:
            create_slot(session)
        load_in_parallel(session, "t", parquet)
        if standby:
            changes = take_changes(session)
            assert len(set(changes)) == len(changes) == ROWS + 2
            assert (
                "table public.t: INSERT: id[integer]:300000 kind[integer]:0 note[text]:'note 300'" in changes
            )
        load_in_parallel(session, "made", parquet)
        session.execute("BEGIN")
        load_in_parallel(session, "t", parquet)
        with primary.connect() as other:
            other.execute("CREATE TABLE flushes_the_log ()")
        if standby:
            standby.catch_up(primary)
        primary.crash()
        with pytest.raises(psycopg.OperationalError):
            session.execute("COMMIT")
    primary.start()
    for cluster in filter(None, (primary, standby)):
        with cluster.connect() as session:
            assert_same_rows(session, "t", SOURCE)
            assert_same_rows(session, "made", SOURCE)


def test_imports_beside_writers_and_vacuum(connect, parquet):
    sessions = [connect() for _ in range(3)]
    sessions[0].execute(f"{PLAIN} USING strata")
    with ThreadPoolExecutor() as pool:
        loads = [pool.submit(load, session, "t", parquet, "workers 1") for session in sessions[:2]]
        singles = 0
        while not all(loading.done() for loading in loads):
            singles += sessions[2].execute("INSERT INTO t SELECT -1 FROM generate_series(1, 700)").rowcount
            sessions[2].execute("VACUUM t")
    assert [loading.result() for loading in loads] == [ROWS, ROWS]
    assert sessions[0].execute("DELETE FROM t WHERE id = -1").rowcount == singles
    assert_same_rows(sessions[0], "t", f"({SOURCE} UNION ALL {SOURCE})")
