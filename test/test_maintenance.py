"""What changes and maintenance cost the engine's cache, and how they show their progress."""

import threading

import psycopg
import pytest

from scripts.pgcluster import wait_until


def test_one_changed_row_resends_no_segment(db, engine):
    def pieces_sent(total):
        before = db.value("SELECT cache_misses FROM strata.engine_status")
        assert db.value("SELECT sum(n) FROM t") == total
        return db.value("SELECT cache_misses FROM strata.engine_status") - before

    db.execute("CREATE TABLE t USING strata AS SELECT id, 1 AS n FROM generate_series(1, 300000) id")
    db.set("strata.engine", engine)
    db.set("strata.fallback", "off")
    assert pieces_sent(300_000) == 3
    # Masks are named by their content, so an earlier test may have sent an equal one.
    db.execute("DELETE FROM t WHERE id = 5")
    assert pieces_sent(299_999) <= 1  # a mask
    db.execute("UPDATE t SET n = 2 WHERE id = 200000")
    assert pieces_sent(300_000) in (1, 2)  # a mask, and the tail
    db.execute("VACUUM t")
    assert pieces_sent(300_000) == 1  # the sealed tail


@pytest.mark.parametrize(
    ("command", "progress"),
    [
        (
            "ALTER TABLE plain ALTER id TYPE bigint USING slowly(id), SET ACCESS METHOD strata",
            "pg_stat_progress_cluster WHERE relid = 'plain'::regclass AND heap_tuples_written = 999",
        ),
        (
            "CLUSTER t USING slow",
            "pg_stat_progress_cluster WHERE relid = 't'::regclass AND heap_tuples_scanned > 0",
        ),
        ("VACUUM t", "pg_stat_progress_vacuum WHERE relid = 't'::regclass AND heap_blks_total > 0"),
    ],
    ids=["conversion", "cluster", "vacuum"],
)
def test_progress_is_shown(connect, command, progress):
    watcher, worker = connect(), connect()
    watcher.execute("""
        CREATE FUNCTION slowly(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
        BEGIN IF n = 1000 THEN PERFORM pg_advisory_xact_lock(1); END IF; RETURN n; END $$;
        CREATE TABLE plain USING heap AS SELECT generate_series(1, 30000) AS id;
        CREATE TABLE t USING strata WITH (autovacuum_enabled = off) AS TABLE plain;
        CREATE INDEX slow ON t (slowly(id));
        DELETE FROM t WHERE id > 2000;
        SELECT pg_advisory_lock(1)""")
    worker.execute("SET vacuum_cost_delay = 1; SET vacuum_cost_limit = 1")
    thread = threading.Thread(target=worker.execute, args=(command,))
    thread.start()
    try:
        wait_until(lambda: watcher.value(f"SELECT count(*) FROM {progress}"))
    finally:
        watcher.execute("SELECT pg_advisory_unlock(1)")
        thread.join()
    assert watcher.value(f"SELECT count(*) FROM {progress}") == 0


def test_vacuum_near_wraparound_only_freezes(new_cluster):
    cluster = new_cluster({"autovacuum_freeze_max_age": 100_000, "vacuum_failsafe_age": 0})
    with cluster.connect() as session:
        warnings = []
        session.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
        # Anti-wraparound workers cannot get at a temporary table.
        session.execute("CREATE TEMPORARY TABLE old (id int PRIMARY KEY) USING strata")
        session.execute("INSERT INTO old VALUES (1), (2), (3); DELETE FROM old WHERE id = 2")
        inserted = session.rows("SELECT id, xmin::text FROM old")
        session.execute(
            "DO $$ BEGIN FOR n IN 1..106000 LOOP PERFORM pg_current_xact_id(); ROLLBACK; END LOOP; END $$"
        )
        state = "SELECT age(relfrozenxid) < 1000, rows FROM pg_class, strata.describe_columns(oid) WHERE relname = 'old'"
        session.execute("VACUUM old")
        assert session.rows(state) == [(True, 0)]
        session.execute("VACUUM old")
        assert session.rows(state) == [(True, 2)]
        assert warnings == ['bypassing nonessential maintenance of table "old" as a failsafe']
        assert session.rows("SELECT id, xmin::text FROM old") == inserted


def test_analyze_samples_beyond_the_pages_that_it_picks(db):
    """Runs of neighbouring rows would hold too many duplicates of a clustered key."""
    db.execute("""
        CREATE TABLE lines USING strata AS
            SELECT n / 100 AS order_id, hashint8extended(n, 0) AS noise, hashint8extended(n, 1) AS more
            FROM generate_series(0, 1999999) n;
        SET default_statistics_target = 1""")
    estimates = []
    for _ in range(9):
        db.execute("ANALYZE lines")
        assert db.value("SELECT reltuples FROM pg_class WHERE relname = 'lines'") == 2000000
        distinct = db.value(
            "SELECT n_distinct FROM pg_stats WHERE tablename = 'lines' AND attname = 'order_id'"
        )
        estimates.append(distinct if distinct > 0 else -2000000 * distinct)
    assert sorted(estimates)[4] > 5000


def test_a_frozen_xmin_decides_nothing_when_its_xid_comes_round_again(new_cluster):
    """The rows' xids are first in the future, then running, then aborted."""
    cluster = new_cluster({"autovacuum": "off"})
    rows = "SELECT xmin, cmin, id FROM t ORDER BY id"
    with cluster.connect() as session, cluster.connect() as locker:
        session.execute("CREATE TABLE t (id int PRIMARY KEY) USING strata")
        first = session.value("SELECT txid_current()")
        session.execute("INSERT INTO t SELECT generate_series(1, 9000)")
        for row in (9001, 9002, 9003):
            session.execute(f"INSERT INTO t VALUES ({row})")
        # A lock that outlasts VACUUM keeps the rows' state pages.
        locker.execute("BEGIN; SELECT FROM t WHERE id IN (1, 9001) FOR KEY SHARE")
        expected = session.rows(rows)
        session.execute("VACUUM t")
        last = locker.value("SELECT txid_current()")
        assert session.value("SELECT relfrozenxid::text::int8 FROM pg_class WHERE relname = 't'") == last
        locker.execute("ROLLBACK")
    cluster.stop()
    cluster.as_server(
        cluster.bindir / "pg_resetwal", "--epoch=1", f"--next-transaction-id={first}", cluster.data
    )
    commit_log = cluster.data / "pg_xact/0000"
    commit_log.write_bytes(commit_log.read_bytes()[: first // 4].ljust(commit_log.stat().st_size, b"\0"))
    cluster.start()
    with cluster.connect() as session, cluster.connect() as other:
        for _ in range(first, last + 1):
            assert session.rows(rows) == expected
            other.execute("BEGIN; SELECT txid_current()")
            assert session.rows(rows) == other.rows(rows) == expected
            other.execute("ROLLBACK")
        with pytest.raises(psycopg.errors.UniqueViolation):
            session.execute("INSERT INTO t VALUES (9002)")
        assert len(session.rows("SELECT FROM t WHERE id IN (1, 2, 9001, 9003) FOR UPDATE NOWAIT")) == 4
        for command in ("VACUUM t", "VACUUM FULL t"):
            session.execute(command)
            assert session.rows(rows) == expected
