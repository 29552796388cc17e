"""Maintenance cancels no query on a standby that heap's would spare, and no query there reads a wrong row."""

import psycopg
import pytest

from scripts.pgcluster import wait_until

TOTAL = "SELECT count(*), sum(value), sum(xmin::text::int8) FROM t"


class Pair:
    def __init__(self, new_cluster, feedback):
        self.primary = new_cluster({"autovacuum": "off"})
        settings = {
            "hot_standby_feedback": feedback,
            "max_standby_streaming_delay": 0,
            "wal_receiver_status_interval": 1,
        }
        self.standby = new_cluster(settings, standby_of=self.primary)
        self.write(
            "CREATE TABLE t USING strata AS SELECT n AS id, n % 100 AS value FROM generate_series(1, 140000) n",
            "VACUUM t",
        )

    def write(self, *statements):
        """Returns the table's size."""
        with self.primary.connect() as writer:
            for statement in statements:
                writer.execute(statement)
            writer.execute("SELECT pg_switch_wal()")  # VACUUM does not flush its records
            size = writer.value("SELECT pg_relation_size('t')")
        self.standby.catch_up(self.primary)
        return size

    def begin_report(self):
        reader = self.standby.connect()
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
        return reader

    def await_feedback(self, reader):
        xmin = reader.value("SELECT pg_snapshot_xmin(pg_current_snapshot())::text")
        with self.primary.connect() as session:
            wait_until(lambda: session.column("SELECT backend_xmin::text FROM pg_stat_replication") == [xmin])


def test_feedback_protects_a_report_that_has_the_table_open(new_cluster):
    pair = Pair(new_cluster, "on")
    sizes = []
    for change in (
        "UPDATE t SET value = value + 1 WHERE id % 200 = 0",
        "UPDATE t SET value = value + 1 WHERE id % 200 = 1",
        "SELECT FROM t WHERE id % 100 = 2 FOR KEY SHARE",
        "DELETE FROM t WHERE id % 500 > 100",
        *["UPDATE t SET value = value + 1 WHERE id % 200 = 3"] * 2,
    ):
        pair.write(change)
        with pair.begin_report() as reader:
            before = reader.rows(TOTAL)
            pair.await_feedback(reader)
            sizes.append(pair.write("VACUUM t", "INSERT INTO t VALUES (0, 0)", "VACUUM t"))
            assert reader.rows(TOTAL) == before
        with pair.begin_report() as reader:
            pair.await_feedback(reader)
    # The file is not shrunk, so its pages must be used again.
    assert sizes[-1] == sizes[-3]


def test_without_feedback(new_cluster):
    """A rewrite stops only the old snapshots that go on to read the table, and an emptied end is cut off."""
    pair = Pair(new_cluster, "off")
    before = pair.write("CREATE INDEX ON t (id)")
    for row, afterwards in enumerate(["SELECT", "VACUUM FULL t", "VACUUM t"], start=1):
        reader = pair.begin_report()
        pair.write(f"DELETE FROM t WHERE id = {row}", "VACUUM FULL t")
        assert reader.value("SELECT count(*) > 0 FROM pg_class")
        pair.write(afterwards)
        with pytest.raises(psycopg.errors.SerializationFailure):
            reader.execute(f"SELECT FROM t WHERE id = {row}")
        reader.close()

    assert pair.write("DELETE FROM t WHERE id > 1000", "VACUUM t") < before / 4
    with pair.standby.connect() as reader:
        assert reader.value("SELECT count(*) FROM t") == 997
