"""pg_upgrade keeps strata tables whole. UPGRADE_PG_CONFIG names the newer PostgreSQL.

It rebuilds the checkout for that version, so it runs alone: make test T=test_upgrade UPGRADE_PG_CONFIG=...
"""

import os

import pytest
from twin_tables import SUMMARY, on_both

from scripts.pgcluster import Cluster, install

NEWER = os.environ.get("UPGRADE_PG_CONFIG")
pytestmark = pytest.mark.skipif(not NEWER, reason="UPGRADE_PG_CONFIG names no newer PostgreSQL")

ROWS = "SELECT n, n % 7 * 0.25, 'name ' || n % 100, jsonb_build_object('n', n) FROM generate_series({}, {}) n"


def assert_equal_to_twin(session):
    assert session.rows("TABLE items ORDER BY id") == session.rows("TABLE twin ORDER BY id")
    session.set("strata.engine", "cpu")
    assert "Engine: CPU" in session.explain(SUMMARY.format("items"), "ANALYZE")
    assert session.rows(SUMMARY.format("items")) == session.rows(SUMMARY.format("twin"))
    session.set("strata.engine", "auto")


@pytest.fixture
def newer():
    # A variable on the outer make's command line would override the environment's.
    environment = {"PG_CONFIG": NEWER, "MAKEFLAGS": ""}
    install(environment)
    cluster = Cluster("upgraded", environment)
    cluster.destroy()
    cluster.create()
    yield cluster
    cluster.destroy()


def test_segments_tail_deletions_and_indexes_survive(new_cluster, newer):
    older = new_cluster()
    with older.connect() as session:
        session.execute("CREATE TABLE twin (id int PRIMARY KEY, price numeric, name text, extra jsonb)")
        session.execute("CREATE TABLE items (LIKE twin INCLUDING ALL) USING strata")
        on_both(
            session,
            "INSERT INTO @ " + ROWS.format(1, 150_000),
            "DELETE FROM @ WHERE id % 97 = 0",
            "VACUUM @",
            "INSERT INTO @ " + ROWS.format(150_001, 150_003),
            "UPDATE @ SET price = NULL WHERE id % 1001 = 0",
            "BEGIN; DELETE FROM @ WHERE id < 500; ROLLBACK",
            "ALTER TABLE @ ADD added int DEFAULT 5",
        )
        session.execute("SELECT strata.set_encoding('items', 'price', 'plain'), strata.prewarm('items')")
    older.stop()

    folders = ["-b", older.bindir, "-B", newer.bindir, "-d", older.data, "-D", newer.data]
    newer.as_server("env", "-C", newer.folder, newer.bindir / "pg_upgrade", "-U", "postgres", *folders)

    newer.start()
    with newer.connect() as session:
        assert session.info.server_version // 10000 > int((older.data / "PG_VERSION").read_text())
        assert_equal_to_twin(session)
        assert session.rows("SELECT objname, label FROM pg_seclabels") == [("items.price", "encoding=plain")]
        assert session.value("SELECT name FROM items WHERE id = 150002") == "name 2"
        on_both(session, "UPDATE @ SET id = -id WHERE id % 5000 = 1", "VACUUM FREEZE @")
        assert_equal_to_twin(session)
