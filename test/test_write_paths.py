"""Each way of writing many rows, or of moving them, through a standby, a change stream and a crash."""

import psycopg
import pytest
from conftest import running_cluster
from decoding import LOGICAL, NOISE, assert_same_changes, create_slot, take_changes
from engine_probes import in_background, wait_for_wait
from plan_probes import engine_ran
from storing import digest, fill

from scripts.pgcluster import wait_until

SETTINGS = LOGICAL | {"autovacuum": "on", "wal_consistency_checking": "generic", "wal_keep_size": "1GB"}
ROWS = "SELECT n AS id, n % 10 AS shelf, 'note ' || n % 50 AS note FROM generate_series({}, {}) n"
SCHEMA = f"""
    CREATE TABLE source WITH (autovacuum_enabled = off) AS {ROWS.format(4001, 9000)};
    CREATE TABLE items WITH (autovacuum_enabled = off) AS {ROWS.format(1, 6000)};
    ALTER TABLE items ADD PRIMARY KEY (id);
    INSERT INTO items VALUES (0, 0, noise(140000));
    CREATE TABLE plain (LIKE items) WITH (autovacuum_enabled = off);
    CREATE TABLE parts (LIKE items INCLUDING INDEXES) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (5000);
    CREATE TABLE high PARTITION OF parts DEFAULT;
    CREATE MATERIALIZED VIEW copied AS SELECT * FROM source WHERE false"""
EVERYTHING = " UNION ALL ".join(
    f"SELECT {n}, * FROM {t}" for n, t in enumerate(["items", "plain", "parts", "copied"])
)
BY_INDEX = "SELECT id, shelf FROM items WHERE id % 2 = 0 AND id >= 0 UNION ALL SELECT id, shelf FROM parts WHERE id > 0"
ORDER = "SELECT strata.set_order(t, '{shelf,note}') FROM unnest('{items,plain}'::regclass[]) t"

# What strata's side does first, the statement, and what shows that it took the path meant.
PATHS = {
    "delete": (None, "DELETE FROM items WHERE shelf < 4", "engine"),
    "update": (None, "UPDATE items SET note = 'new' || id WHERE shelf < 4", "engine"),
    "merge": (None, """MERGE INTO items USING source ON source.id = items.id AND source.shelf < 4
                       WHEN MATCHED THEN UPDATE SET shelf = -1""", "engine"),
    "indexed": (None, "INSERT INTO items SELECT * FROM source WHERE id > 6000", "segments"),
    "one_partition": (None, "INSERT INTO parts SELECT * FROM source WHERE id > 6000", "segments"),
    "partitions": (None, "INSERT INTO parts SELECT * FROM source WHERE id > 0", "segments"),
    "sorted_segments": (ORDER, "INSERT INTO items SELECT * FROM source WHERE id > 6000", "segments"),
    "sorted_rows": (ORDER, f"INSERT INTO plain {ROWS.format(1, 3000)}", None),
    "claimed_tail": (None, f"INSERT INTO items {ROWS.format(7001, 7700)}", None),
    "large_value": (None, "UPDATE items SET shelf = shelf + 1 WHERE id = 0", None),
    "shared_states": (None, "UPDATE items SET shelf = 0 WHERE id IN (SELECT id FROM items WHERE id % 3 = 1 FOR SHARE)", None),
}  # fmt: skip


class Servers:
    """A primary with the same tables in a schema for each method, a slot, and a standby."""

    def __init__(self, primary, standby):
        self.primary, self.standby = primary, standby

    def connect(self, method, cluster=None):
        options = (
            f"-c search_path=on_{method},public -c default_table_access_method={method} -c strata.engine=cpu"
        )
        return (cluster or self.primary).connect(options=options)

    def reset(self, *statements):
        for method in ("heap", "strata"):
            with self.connect(method) as session:
                session.execute(
                    f"DROP SCHEMA IF EXISTS on_{method} CASCADE; CREATE SCHEMA on_{method}; {NOISE}"
                )
                for statement in (SCHEMA, *statements):
                    session.execute(statement)
                session.execute("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
        with self.primary.connect() as session:
            create_slot(session)

    def changes(self):
        with self.primary.connect() as session:
            return sorted(line.replace("on_heap.", "on_strata.") for line in take_changes(session))

    def contents(self, method, cluster):
        with self.connect(method, cluster) as session:
            totals = (
                "SELECT shelf, count(*), sum(id), sum(length(note)) FROM items GROUP BY shelf ORDER BY shelf"
            )
            assert engine_ran(session, totals) == (method == "strata")
            found = [session.rows(totals), digest(session, EVERYTHING, ordered=False)]
            session.set("enable_seqscan", "off")
            return [*found, digest(session, BY_INDEX, ordered=False)]

    def assert_alike(self):
        with self.primary.connect() as session:
            session.execute("SELECT pg_logical_emit_message(true, 'flush', '')")
            take_changes(session)
        self.standby.catch_up(self.primary)
        expected = self.contents("heap", self.primary)
        assert self.contents("strata", self.primary) == expected
        assert self.contents("strata", self.standby) == expected

    def crash(self):
        """What has been written so far is in the WAL, committed or not."""
        with self.primary.connect() as session:
            session.execute("SELECT pg_logical_emit_message(true, 'flush', '')")
        self.primary.crash()
        self.primary.start()


@pytest.fixture(scope="module")
def servers():
    with (
        running_cluster(SETTINGS) as primary,
        running_cluster({"wal_retrieve_retry_interval": "20ms"}, standby_of=primary) as standby,
    ):
        yield Servers(primary, standby)
        assert "inconsistent page" not in primary.log() + standby.log()


@pytest.mark.parametrize(("preparation", "statement", "sign"), PATHS.values(), ids=PATHS)
def test_a_statement(servers, preparation, statement, sign):
    """It runs in a transaction that a crash ends, and then in one that commits before a second crash."""
    servers.reset()
    with servers.connect("strata") as session:
        if preparation:
            session.execute(preparation)
        session.execute("BEGIN")
        written = fill(session, statement)
        assert (written.engine == "cpu") >= bool(sign) and (written.segments > 0) == (sign == "segments")
        servers.crash()
        session.close()
    servers.assert_alike()

    streams = []
    for method in ("heap", "strata"):
        with servers.connect(method) as session:
            session.execute(statement)
        streams.append(servers.changes())
    assert_same_changes(streams[1], streams[0])
    servers.crash()
    servers.assert_alike()


def test_refresh(servers):
    servers.reset(
        "DROP MATERIALIZED VIEW copied; CREATE MATERIALIZED VIEW copied AS TABLE source WITH NO DATA"
    )
    for method in ("heap", "strata"):
        with servers.connect(method) as session:
            plans = []
            session.add_notice_handler(lambda notice, plans=plans: plans.append(notice.message_primary))
            session.execute("""LOAD 'strata'; LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0;
                               SET auto_explain.log_analyze = on; SET auto_explain.log_level = notice""")
            session.execute("REFRESH MATERIALIZED VIEW copied")
            assert ("Written: rows=5000" in "".join(plans)) == (method == "strata")
    assert servers.changes() == []
    servers.crash()
    servers.assert_alike()


GATE = """CREATE FUNCTION pass(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
              $$BEGIN IF id = 7 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN id; END$$;
          CREATE INDEX ON items (pass(id)); DELETE FROM items WHERE id % 5 = 1"""


def test_reorganize(servers):
    """The first call is in a step, with its rows marked, when the server crashes."""
    servers.reset(GATE)
    call = "CALL strata.reorganize('items')"
    with servers.connect("strata") as session, servers.primary.connect() as gate:
        session.execute(ORDER)
        gate.execute("SELECT pg_advisory_lock(1)")
        with pytest.raises(psycopg.OperationalError), in_background(session, call) as running:
            wait_for_wait(gate, session, "Lock")
            servers.crash()
            running.result()
        gate.close()
    servers.assert_alike()

    with servers.connect("strata") as session:
        session.execute(call)
        session.set("strata.engine", "off")
        shelves = session.column("SELECT shelf FROM items")
        assert shelves == sorted(shelves)
    assert servers.changes() == []
    servers.crash()
    servers.assert_alike()


def test_the_sealer(servers):
    trickle = "DO $$BEGIN FOR n IN 10001..14200 LOOP INSERT INTO items VALUES (n, n % 10); END LOOP; END$$"
    servers.reset(
        "ALTER TABLE items RESET (autovacuum_enabled)", "DELETE FROM items WHERE id % 3 = 1", trickle
    )
    with servers.connect("strata") as session:
        wait_until(
            lambda: session.value(
                "SELECT tail_rows = 0 FROM strata.tables WHERE table_name = 'items'::regclass"
            )
        )
    assert servers.changes() == []
    servers.assert_alike()
    servers.crash()
    servers.assert_alike()
