"""The labels that hold a column's options stay with strata tables, and with no others."""

import pytest

LABELS = "SELECT objname, label FROM pg_seclabels ORDER BY 1"
SET_OPTIONS = "SELECT strata.set_encoding('{0}', 'a', 'plain'), strata.decompose('{0}', 'b', 5)"
ON_T = [("t.a", "encoding=plain"), ("t.b", "bits=5")]
TO_HEAP = "ALTER TABLE t SET ACCESS METHOD heap"


@pytest.fixture(params=["1.0", "1.1"])
def labelled(request, db):
    db.execute(f"DROP EXTENSION strata; CREATE EXTENSION strata VERSION '{request.param}'")
    db.execute("CREATE TABLE t (gone int, a int, b int) USING strata; ALTER TABLE t DROP gone")
    db.execute(f"INSERT INTO t SELECT n, n FROM generate_series(1, 5000) n; {SET_OPTIONS.format('t')}")
    assert db.rows(LABELS) == ON_T
    return db


def restore(cluster, dump):
    """Returns the labels of a database that had nothing of strata's before."""
    cluster.drop_database("restored")
    cluster.run("createdb", "-T", "template0", "restored")
    cluster.run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "restored", stdin=dump)
    with cluster.connect("restored") as session:
        assert session.value("SELECT count(*) FROM t") == 5000
        return session.rows(LABELS)


def test_dump_after_removal_needs_no_strata(cluster, dbname, labelled, connect):
    connect().execute(TO_HEAP)  # in a session that has not loaded the library
    assert "strata" not in cluster.run("pg_dump", "-t", "t", dbname)
    labelled.execute("DROP EXTENSION strata; DROP SCHEMA strata")
    dump = cluster.run("pg_dump", dbname)
    assert "strata" not in dump
    assert restore(cluster, dump) == []


def test_dump_restores_them_only_into_strata_tables(cluster, dbname, labelled):
    assert restore(cluster, cluster.run("pg_dump", dbname)) == ON_T
    assert restore(cluster, cluster.run("pg_dump", "--no-table-access-method", dbname)) == []


def test_conversion_that_is_rolled_back_keeps_them(labelled):
    with labelled.transaction(force_rollback=True):
        labelled.execute(f"{TO_HEAP}, ADD c int, ALTER a TYPE bigint")
        assert labelled.rows(LABELS) == []
    assert labelled.rows(LABELS) == ON_T


def test_other_changes_keep_them(labelled):
    for change in ("VACUUM FULL t", "ALTER TABLE t ALTER b TYPE bigint, SET UNLOGGED", "TRUNCATE t"):
        labelled.execute(change)
    labelled.execute("ALTER TABLE t RENAME a TO z; ALTER TABLE t RENAME TO u")
    assert labelled.rows(LABELS) == [("u.b", "bits=5"), ("u.z", "encoding=plain")]


def test_materialized_view_and_partition_lose_only_their_own(labelled):
    labelled.execute(f"""
        CREATE MATERIALIZED VIEW m USING strata AS TABLE t; {SET_OPTIONS.format("m")};
        CREATE TABLE whole (a int, b int) PARTITION BY LIST (a);
        CREATE TABLE part PARTITION OF whole DEFAULT USING strata; {SET_OPTIONS.format("whole")};
        REFRESH MATERIALIZED VIEW m""")
    assert len(labelled.rows(LABELS)) == 6
    labelled.execute(
        "ALTER MATERIALIZED VIEW m SET ACCESS METHOD heap; ALTER TABLE part SET ACCESS METHOD heap"
    )
    assert labelled.rows(LABELS) == ON_T


def test_prepared_transaction_leaves_none_on_a_heap(labelled):
    labelled.execute(f"BEGIN; {TO_HEAP}; SECURITY LABEL FOR strata ON COLUMN t.a IS 'bits=3'")
    labelled.execute("PREPARE TRANSACTION 'label'")
    labelled.execute("COMMIT PREPARED 'label'")
    assert labelled.rows(LABELS) == []
