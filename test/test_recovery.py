"""Crashes, dumps, base backups and standbys."""

import os
import signal

import psycopg
import pytest
from twin_tables import SUMMARY, on_both

from scripts.pgcluster import wait_until

ROWS = "SELECT n, n % 7 * 0.25, 'name ' || n % 100 FROM generate_series({}, {}) n"


def create_twins(session):
    """Leaves segments, a mask, state pages and a tail."""
    session.execute(
        "CREATE TABLE twin (id int PRIMARY KEY, price numeric, name text) WITH (autovacuum_enabled = off)"
    )
    session.execute(
        "CREATE TABLE items (LIKE twin INCLUDING ALL) USING strata WITH (autovacuum_enabled = off)"
    )
    on_both(
        session,
        "INSERT INTO @ " + ROWS.format(1, 5000),
        "DELETE FROM @ WHERE id % 97 = 0",
        "VACUUM @",
        "UPDATE @ SET price = NULL WHERE id % 101 = 0",
    )


def assert_same(session, engine="cpu"):
    session.set("strata.engine", "off")
    assert session.rows("TABLE items ORDER BY id") == session.rows("TABLE twin ORDER BY id")
    session.set("strata.engine", engine)
    session.set("strata.fallback", "off")
    assert f"Engine: {engine.upper()}" in session.explain(SUMMARY.format("items"), "ANALYZE")
    assert session.rows(SUMMARY.format("items")) == session.rows(SUMMARY.format("twin"))


@pytest.mark.parametrize(
    "settings",
    [
        {"wal_consistency_checking": "generic"},
        {"wal_level": "minimal", "max_wal_senders": 0, "wal_skip_threshold": 0},
    ],
    ids=["replica", "minimal"],
)
def test_crash_keeps_what_was_committed_or_prepared(new_cluster, settings):
    cluster = new_cluster(settings)
    session, unfinished = cluster.connect(), cluster.connect()
    create_twins(session)
    on_both(session, "CLUSTER @ USING @_pkey", "DELETE FROM @ WHERE id BETWEEN 2000 AND 4900", "VACUUM @")
    session.execute("CREATE UNLOGGED TABLE volatile USING strata AS TABLE twin")
    unfinished.execute("BEGIN")
    on_both(unfinished, "INSERT INTO @ " + ROWS.format(20_001, 23_000), "DELETE FROM @ WHERE id < 50")
    session.execute("BEGIN")
    on_both(session, "INSERT INTO @ " + ROWS.format(10_001, 13_000), "UPDATE @ SET price = 1 WHERE id = 60")
    session.execute("PREPARE TRANSACTION 'kept'")
    cluster.crash()
    session.close()
    unfinished.close()

    cluster.start()
    with cluster.connect() as session:
        assert_same(session)
        with pytest.raises(psycopg.errors.LockNotAvailable):
            session.execute("SELECT FROM items WHERE id = 60 FOR UPDATE NOWAIT")
        on_both(session, "VACUUM @", "INSERT INTO @ " + ROWS.format(20_001, 23_000))
        session.execute("COMMIT PREPARED 'kept'")
        assert_same(session)
        session.execute("INSERT INTO volatile VALUES (1)")
        assert session.rows("TABLE volatile") == [(1, None, None)]


def test_parallel_dump_and_restore(cluster, db, dbname, tmp_path):
    create_twins(db)
    db.execute("SELECT strata.set_encoding('items', 'id', 'delta'), strata.decompose('items', 'price', 2)")
    db.execute(
        "ALTER TABLE items RENAME id TO key; CREATE MATERIALIZED VIEW totals USING strata AS TABLE items"
    )
    cluster.run("pg_dump", "--format=directory", "--jobs=2", "--no-sync", "--file", tmp_path / "dump", dbname)
    cluster.drop_database("restored")
    cluster.run("createdb", "restored")
    cluster.run("pg_restore", "--jobs=2", "--exit-on-error", "--dbname=restored", tmp_path / "dump")
    with cluster.connect("restored") as session:
        options = """SELECT encodings, approximation_bits, forced_encoding, forced_bits FROM strata.columns
                     WHERE table_name = 'items'::regclass LIMIT 2"""
        assert session.rows(options) == [(["delta"], 0, "delta", None), (["packed"], 2, None, 2)]
        session.execute("ALTER TABLE items RENAME key TO id")
        assert_same(session)
        assert session.rows("TABLE totals ORDER BY key") == db.rows("TABLE twin ORDER BY id")


def test_point_in_time_recovery(new_cluster):
    primary = new_cluster({"wal_keep_size": "1GB"})
    with primary.connect() as session:
        create_twins(session)
        backup = new_cluster(standby_of=primary)
        backup.stop()
        on_both(
            session, "INSERT INTO @ " + ROWS.format(5001, 9000), "DELETE FROM @ WHERE id < 4000", "VACUUM @"
        )
        expected = session.rows(SUMMARY.format("twin"))
        session.execute("SELECT pg_create_restore_point('before_the_mistake')")
        on_both(session, "DELETE FROM @", "VACUUM @")
        session.execute("SELECT pg_switch_wal()")
    primary.stop()

    (backup.data / "standby.signal").rename(backup.data / "recovery.signal")
    backup.configure(
        {
            "restore_command": f"cp {primary.data}/pg_wal/%f %p",
            "recovery_target_name": "before_the_mistake",
            "recovery_target_action": "promote",
        }
    )
    backup.start()
    with backup.connect() as session:
        wait_until(lambda: not session.value("SELECT pg_is_in_recovery()"))
        assert session.rows(SUMMARY.format("items")) == expected
        on_both(session, "UPDATE @ SET price = 2 WHERE id % 3 = 0", "VACUUM @")
        assert_same(session)


def test_standby_answers_through_its_own_engine(new_cluster, engine):
    primary = new_cluster()
    standby = new_cluster(standby_of=primary)
    with primary.connect() as writer, standby.connect() as reader:
        create_twins(writer)
        for change in (
            "DELETE FROM @ WHERE id > 2000",
            "VACUUM @",
            "INSERT INTO @ " + ROWS.format(6001, 9000),
        ):
            on_both(writer, change)
            writer.execute("SELECT pg_switch_wal()")
            standby.catch_up(primary)
            assert_same(reader, engine)
        engine_pid = "SELECT pid FROM strata.engine_status"
        assert reader.value(engine_pid) != writer.value(engine_pid)


@pytest.mark.parametrize("vacuum", ["VACUUM (TRUNCATE OFF, INDEX_CLEANUP OFF)", "VACUUM FULL"])
@pytest.mark.parametrize("change", ["DELETE FROM items", "INSERT INTO items VALUES (0)"])
@pytest.mark.parametrize("feedback", ["on", "off"])
def test_vacuum_spares_or_cancels_a_standby_snapshot(new_cluster, feedback, change, vacuum):
    primary = new_cluster()
    settings = {
        "hot_standby_feedback": feedback,
        "max_standby_streaming_delay": 0,
        "wal_receiver_status_interval": 1,
    }
    standby = new_cluster(settings, standby_of=primary)
    with primary.connect() as writer, standby.connect() as reader:
        create_twins(writer)
        standby.catch_up(primary)
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        before = reader.rows(SUMMARY.format("twin"))
        if feedback == "on":
            wait_until(lambda: writer.value("SELECT count(backend_xmin) FROM pg_stat_replication"))
        writer.execute(change)
        writer.execute(vacuum + " items")
        writer.execute("SELECT pg_switch_wal()")  # VACUUM does not flush its records
        standby.catch_up(primary)
        if feedback == "on":
            writer.execute("INSERT INTO items " + ROWS.format(6001, 9000))
            standby.catch_up(primary)
            assert reader.rows(SUMMARY.format("items")) == before
        else:
            with pytest.raises(psycopg.errors.SerializationFailure):
                reader.rows(SUMMARY.format("items"))


def test_autovacuum_seals_the_tail_and_removes_dead_rows(new_cluster):
    cluster = new_cluster(
        {"autovacuum": "on", "autovacuum_naptime": 1, "autovacuum_vacuum_insert_threshold": 100}
    )
    sealed = "SELECT rows FROM strata.columns"
    with cluster.connect() as session:
        session.execute("CREATE TABLE t (id int PRIMARY KEY) USING strata")
        session.execute("DO $$ BEGIN FOR n IN 1..500 LOOP INSERT INTO t VALUES (n); END LOOP; END $$")
        session.execute("SELECT pg_stat_force_next_flush()")
        # A worker's report overwrites the count of rows deleted meanwhile, so it must have ended.
        done = "SELECT autovacuum_count * autoanalyze_count FROM pg_stat_user_tables"
        wait_until(lambda: session.value(done) and session.value(sealed) == 500)
        session.execute("DELETE FROM t WHERE id > 10; SELECT pg_stat_force_next_flush()")
        wait_until(lambda: session.value(sealed) == 10)


def test_index_keeps_a_row_whose_delete_a_crash_undoes(new_cluster):
    """An index marks entries dead without WAL, so it must wait for an asynchronous commit to be flushed."""
    cluster = new_cluster(
        {"shared_buffers": "1MB", "autovacuum": "off", "enable_seqscan": "off", "enable_bitmapscan": "off"}
    )
    lookup = "SELECT count(*) FROM items WHERE id = 7"
    with cluster.connect() as session, cluster.connect() as other:
        create_twins(session)
        other.execute(
            "CREATE TABLE filler AS SELECT generate_series(1, 100000) n; CREATE INDEX ON filler (n)"
        )
        other.execute("VACUUM filler")
        wal_writer = other.value("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'")
        session.execute("SET strata.engine = off; SET synchronous_commit = off")
        session.execute("BEGIN; DELETE FROM items WHERE id = 7")
        other.execute("CHECKPOINT")
        os.kill(wal_writer, signal.SIGSTOP)
        try:
            session.execute("COMMIT")
            assert session.value(lookup) == session.value(lookup) == 0
            for _ in range(5):
                other.execute("SELECT max(ctid) FROM filler WHERE n > 0")
        finally:
            os.kill(wal_writer, signal.SIGKILL)
    cluster.crash()
    cluster.start()
    with cluster.connect() as session:
        assert session.value(lookup) == session.value(lookup + " + 0 * id")


def test_crash_right_after_vacuum_has_moved_data_and_cut_the_file(new_cluster):
    """With the WAL writer stopped and commits asynchronous, only the truncation flushes the moves."""
    cluster = new_cluster({"autovacuum": "off"})
    size = "SELECT pg_relation_size('items')"
    with cluster.connect() as session:
        create_twins(session)
        on_both(session, "INSERT INTO @ " + ROWS.format(5001, 9000), "DELETE FROM @ WHERE id <= 5000")
        session.execute("CHECKPOINT")
        before = session.value(size)
        wal_writer = session.value("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'")
        session.set("synchronous_commit", "off")
        os.kill(wal_writer, signal.SIGSTOP)
        try:
            session.execute("VACUUM (INDEX_CLEANUP OFF) items")
            assert session.value(size) < before / 2
        finally:
            os.kill(wal_writer, signal.SIGKILL)
    cluster.crash()
    cluster.start()
    with cluster.connect() as session:
        assert_same(session)


def test_strata_table_as_a_subscriber(new_cluster):
    publisher, subscriber = new_cluster({"wal_level": "logical"}), new_cluster()
    with publisher.connect() as source, subscriber.connect() as target:
        source.execute("CREATE TABLE keyed (id int PRIMARY KEY, price numeric, name text)")
        source.execute("CREATE TABLE keyless (LIKE keyed); ALTER TABLE keyless REPLICA IDENTITY FULL")
        source.execute("INSERT INTO keyed " + ROWS.format(1, 3000) + "; INSERT INTO keyless TABLE keyed")
        source.execute("CREATE PUBLICATION everything FOR ALL TABLES")
        target.execute("CREATE TABLE keyed (id int PRIMARY KEY, price numeric, name text) USING strata")
        target.execute("CREATE TABLE keyless (LIKE keyed) USING strata")
        target.execute(
            f"CREATE SUBSCRIPTION copy CONNECTION $${publisher.conninfo()}$$ PUBLICATION everything"
        )
        wait_until(lambda: target.value("SELECT count(*) FROM keyed, keyless WHERE keyed.id = 1") == 3000)
        for table in ("keyed", "keyless"):
            source.execute(f"""INSERT INTO {table} {ROWS.format(3001, 3200)}; UPDATE {table} SET id = -id WHERE id % 50 = 0;
                               DELETE FROM {table} WHERE id % 70 = 1""")
        contents = "TABLE keyed UNION ALL TABLE keyless ORDER BY id"
        wait_until(lambda: target.rows(contents) == source.rows(contents))
