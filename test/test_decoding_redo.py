"""The records that are written for logical decoding harm nothing that replays or reads the WAL."""

import pytest
from decoding import LOGICAL, SCRIPTS, assert_same_changes, create_slot, run_script, take_changes
from storing import digest

from scripts.pgcluster import wait_until

SETTINGS = LOGICAL | {"wal_consistency_checking": "generic", "wal_keep_size": "1GB", "autovacuum": "off"}
CHANGES = """INSERT INTO t SELECT n, md5(n::text) FROM generate_series({0}, {0} + 1500) n;
             COPY t (id) FROM PROGRAM 'seq 10'; DELETE FROM t WHERE id % 3 = 0;
             UPDATE t SET note = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 3000) n) WHERE id % 500 = 1"""


def start_with_checksums(new_cluster, settings=SETTINGS):
    cluster = new_cluster(settings)
    cluster.stop()
    cluster.as_server(cluster.bindir / "pg_checksums", "--enable", "--no-sync", cluster.data)
    cluster.start()
    return cluster


def stop_and_verify_checksums(cluster):
    cluster.stop()
    assert "Bad checksums:  0" in cluster.as_server(cluster.bindir / "pg_checksums", "--check", cluster.data)


def require_version(cluster, major):
    if int((cluster.data / "PG_VERSION").read_text()) < major:
        pytest.skip(f"needs PostgreSQL {major}")


def contents(cluster):
    tables = """SELECT c.oid::regclass::text FROM pg_class c JOIN pg_am a ON a.oid = relam
                WHERE amname = 'strata' AND relpersistence = 'p'"""
    with cluster.connect() as session:
        return {table: digest(session, f"TABLE {table}") for table in session.column(tables)}


def execute(cluster, *statements):
    with cluster.connect() as session:
        for statement in statements:
            session.execute(statement)


def test_crash_recovery_and_standby(new_cluster):
    primary = start_with_checksums(new_cluster)
    standby = new_cluster(standby_of=primary)
    with primary.connect() as session:
        create_slot(session)
        start = session.value("SELECT pg_current_wal_insert_lsn()")
        for script in SCRIPTS:
            run_script(primary, script, "strata", script.stem)
        session.execute("SET wal_consistency_checking = 'all'; SET wal_compression = pglz")
        # Replay truncates files that have a free space map only there.
        session.execute("BEGIN; CREATE TABLE t (id int, note text) USING strata")
        for statement in (
            CHANGES.format(1),
            "TRUNCATE t",
            CHANGES.format(1),
            "COMMIT",
            "DELETE FROM t WHERE id <> 2 OR note IS NULL",
        ):
            session.execute(statement)
        size = session.value("SELECT pg_relation_size('t')")
        wait_until(
            lambda: session.execute("VACUUM t") and session.value("SELECT pg_relation_size('t')") < size
        )
        session.execute(CHANGES.format(2000))
        end = session.value("SELECT pg_current_wal_flush_lsn()")
        changes = take_changes(session, peek=True)
    expected = contents(primary)
    standby.catch_up(primary)
    assert contents(standby) == expected

    primary.crash()
    primary.start()
    assert contents(primary) == expected
    with primary.connect() as session:
        assert_same_changes(take_changes(session), changes)
    records = primary.as_server(
        primary.bindir / "pg_waldump", "-p", primary.data, "-s", start, "-e", end, "--fork=fsm"
    )
    assert all(f"desc: {kind} " in records for kind in ("INSERT", "MULTI_INSERT", "UPDATE", "DELETE"))

    standby.promote()
    for cluster in (primary, standby):
        with cluster.connect() as session:
            assert session.value("SELECT pg_relation_size('t', 'fsm')") == 8192
        execute(cluster, "DELETE FROM t WHERE id > 1", "VACUUM t", CHANGES.format(5000))
        execute(cluster, "ALTER TABLE t SET ACCESS METHOD heap", "ALTER TABLE t SET ACCESS METHOD strata")
    assert contents(standby)["t"] == contents(primary)["t"]
    for cluster in (primary, standby):
        stop_and_verify_checksums(cluster)


def test_rewind(new_cluster):
    old = start_with_checksums(new_cluster)
    execute(old, "CREATE TABLE t (id int, note text) USING strata", CHANGES.format(1))
    new = new_cluster(standby_of=old)
    execute(old, CHANGES.format(2000))
    new.catch_up(old)
    new.promote()
    execute(old, CHANGES.format(4000))
    execute(new, CHANGES.format(6000), "CHECKPOINT")
    old.stop()
    source = f"--source-server={new.conninfo()}"
    old.as_server(old.bindir / "pg_rewind", "--no-sync", "--write-recovery-conf", source, "-D", old.data)
    old.start()
    old.catch_up(new)
    assert contents(old) == contents(new)
    stop_and_verify_checksums(old)


def test_decoding_on_a_standby(new_cluster):
    primary = new_cluster(LOGICAL)
    require_version(primary, 16)
    standby = new_cluster({"hot_standby_feedback": "on"}, standby_of=primary)
    with primary.connect() as writer, standby.connect() as reader:
        reader.pgconn.send_query(
            b"SELECT pg_create_logical_replication_slot('test_decoding', 'test_decoding')"
        )

        def slot_is_made():
            writer.execute("SELECT pg_log_standby_snapshot(), pg_logical_emit_message(true, 'flush', '')")
            reader.pgconn.consume_input()
            return not reader.pgconn.is_busy()

        wait_until(slot_is_made)
        while reader.pgconn.get_result():
            pass
        changes = {}
        for method in ("heap", "strata"):
            execute(
                primary,
                f"CREATE TABLE t (id int, note text) USING {method}",
                "ALTER TABLE t REPLICA IDENTITY FULL",
            )
            execute(primary, CHANGES.format(1), "VACUUM t", CHANGES.format(2000), "DROP TABLE t")
            standby.catch_up(primary)
            changes[method] = [line for line in take_changes(reader) if line.startswith("table")]
        assert_same_changes(changes["strata"], changes["heap"])


def test_incremental_backup(new_cluster):
    cluster = new_cluster(LOGICAL)
    require_version(cluster, 17)
    cluster.configure({"summarize_wal": "on"})
    execute(cluster, "CREATE TABLE t (id int, note text) USING strata", CHANGES.format(1))
    cluster.crash()
    cluster.start()
    full, increment = cluster.folder / "full", cluster.folder / "increment"
    backup = [
        cluster.bindir / "pg_basebackup",
        "-d",
        cluster.conninfo(),
        "--checkpoint=fast",
        "--no-sync",
        "-D",
    ]
    cluster.as_server(*backup, full)
    execute(cluster, CHANGES.format(2000))
    cluster.as_server(*backup, increment, f"--incremental={full}/backup_manifest")
    expected = contents(cluster)
    cluster.stop()
    cluster.data.rename(cluster.folder / "original")
    cluster.as_server(cluster.bindir / "pg_combinebackup", "--no-sync", full, increment, "-o", cluster.data)
    cluster.start()
    assert contents(cluster) == expected
