"""Tables that change: the sealer, what small changes cost, and the reports on both."""

import psycopg
import pytest
from conftest import running_cluster
from plan_probes import engine_ran, nodes_that_ran
from storing import use_engine

from scripts.pgcluster import wait_until

STATE = "SELECT sealed_rows, tail_rows, dead_rows FROM strata.tables WHERE table_name = 't'::regclass"
SEALERS = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'strata sealer'"
TRICKLE = "DO $$BEGIN FOR n IN {}..{} LOOP INSERT INTO t VALUES (n); END LOOP; END$$"
ROLE = "live_reader"


@pytest.fixture(scope="module")
def server():
    """Autovacuum is on, but never comes."""
    settings = {
        "autovacuum": "on",
        "autovacuum_naptime": "1d",
        "shared_preload_libraries": "pg_stat_statements",
    }
    with running_cluster(settings) as cluster:
        yield cluster


@pytest.fixture
def session(server):
    server.create_database("live")
    with server.connect("live") as session:
        yield session


def test_the_sealer_seals_fresh_rows_and_masks_dead_ones(session):
    session.execute("CREATE TABLE t (id int) USING strata")
    session.execute(TRICKLE.format(1, 2100))
    wait_until(lambda: session.rows(STATE) == [(2100, 0, 0)])
    wait_until(lambda: session.value(SEALERS) == 0)

    session.execute("INSERT INTO t SELECT generate_series(2101, 30000)")
    wait_until(lambda: session.value(SEALERS) == 0)
    # Each round deletes enough rows to call it, should the last call have met a sealer that was leaving.
    for step in range(4):
        session.execute(f"DELETE FROM t WHERE id % 5 = {step}")
    wait_until(lambda: session.value("SELECT rows < 30000 FROM strata.columns"))
    assert session.rows("SELECT count(*), min(id) FROM t") == [(6000, 4)]


def test_the_sealer_keeps_what_a_snapshot_sees_and_gives_way(server, session):
    session.execute("CREATE TABLE t USING strata AS SELECT generate_series(1, 100) AS id")
    with server.connect("live") as old:
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
        session.execute("DELETE FROM t WHERE id > 50")
        session.execute(TRICKLE.format(101, 12000))
        wait_until(lambda: session.rows(STATE) == [(11950, 0, 50)])
        use_engine(old, "cpu")
        assert engine_ran(old, "SELECT sum(id) FROM t") and old.value("SELECT sum(id) FROM t") == 5050
        old.execute("COMMIT")
    session.execute(TRICKLE.format(1, 2100))
    session.close()
    with server.connect() as other:
        other.execute("DROP DATABASE live")


@pytest.mark.parametrize(
    "table",
    ["TABLE t (id int) USING strata WITH (autovacuum_enabled = off)", "TEMP TABLE t (id int) USING strata"],
)
def test_the_sealer_leaves_a_table_that_autovacuum_would(session, table):
    session.execute(f"CREATE {table}; CREATE TABLE other (id int) USING strata")
    session.execute(f"{TRICKLE.format(1, 2100)}; {TRICKLE.format(1, 2100).replace(' t ', ' other ')}")
    wait_until(lambda: session.rows(STATE.replace("'t'", "'other'")) == [(2100, 0, 0)])
    assert session.rows(STATE) == [(0, 2100, 0)]


def test_a_query_reads_only_what_has_changed(db):
    db.execute("CREATE TABLE t (id int) USING strata")
    db.execute(TRICKLE.format(1, 30000))
    use_engine(db, "cpu")
    query = "SELECT sum(id) FROM t"
    assert nodes_that_ran(db, query)[0]["Chunks Loaded"] == 30
    db.execute("INSERT INTO t VALUES (1)")
    assert nodes_that_ran(db, query)[0]["Chunks Loaded"] == 1
    assert db.value(query) == 30000 * 30001 // 2 + 1


def growth(db, table, *statements):
    """Of the table and of the WAL, in bytes."""
    sizes = f"SELECT pg_table_size('{table}'), pg_current_wal_insert_lsn() - '0/0'"
    (before,) = db.rows(sizes)
    for statement in statements:
        db.execute(statement)
    return [late - early for early, late in zip(before, db.rows(sizes)[0], strict=True)]


def test_scattered_locks_share_pages(db):
    db.execute("""CREATE TABLE parent USING strata AS SELECT generate_series(1, 300000) AS id;
                  ALTER TABLE parent ADD PRIMARY KEY (id); CREATE TABLE child (id int REFERENCES parent)""")
    assert growth(db, "parent", "INSERT INTO child SELECT generate_series(1, 300000, 250)")[0] < 100_000


def test_an_update_does_not_write_a_large_value_again(db):
    db.execute("""CREATE TABLE t USING strata AS
                  SELECT 0 AS n, string_agg(md5(n::text), '') AS body FROM generate_series(1, 100000) n""")
    before = db.value("SELECT md5(body) FROM t")
    changes = ["UPDATE t SET n = n + 1", "UPDATE t SET n = n + 1, body = body || ''", "VACUUM t"] * 2
    assert max(growth(db, "t", *changes)) < 200_000
    assert db.rows("SELECT n, md5(body) FROM t") == [(4, before)]


@pytest.fixture
def reader(server, session):
    """It may read `shown`, one column of `partly`, and some rows of `secured`."""
    session.execute(f"""
        DROP ROLE IF EXISTS {ROLE}; CREATE ROLE {ROLE};
        CREATE TABLE shown USING strata WITH (autovacuum_enabled = off) AS
            SELECT n AS id, n % 10 AS kind FROM generate_series(1, 20000) n;
        CREATE TABLE hidden USING strata AS TABLE shown;
        CREATE TABLE partly USING strata AS TABLE shown;
        CREATE TABLE secured USING strata AS TABLE shown;
        ALTER TABLE secured ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON secured USING (kind < random());
        CREATE VIEW joined WITH (security_barrier) AS SELECT shown.* FROM shown JOIN hidden USING (id) WHERE shown.xmin::text > '';
        GRANT SELECT ON shown, secured, joined TO {ROLE}; GRANT SELECT (id) ON partly TO {ROLE}; ANALYZE""")
    with server.connect("live") as reader:
        reader.execute(f"SET ROLE {ROLE}; SET strata.engine = cpu; SET max_parallel_workers_per_gather = 0")
        yield reader


def test_a_role_sees_only_the_tables_that_it_can_read_whole(session, reader):
    session.execute("DELETE FROM shown WHERE id <= 7; INSERT INTO shown VALUES (0, 0), (-1, 0)")
    with session.transaction():
        session.execute("LOCK hidden")
        (row,) = reader.rows(
            "SELECT table_name::text, sealed_rows, tail_rows, dead_rows, segments, bytes FROM strata.tables"
        )
    assert row == ("shown", 19993, 2, 7, 1, session.value("SELECT pg_relation_size('shown')"))
    assert session.value("SELECT count(*) FROM strata.tables") == 4


def test_fallbacks_join_with_pg_stat_statements(session, reader):
    session.execute("CREATE EXTENSION pg_stat_statements")
    for table in ("shown", "shown", "secured", "joined"):
        reader.execute(f"SELECT count(*) FROM {table} WHERE random() < kind")
    with pytest.raises(psycopg.errors.DivisionByZero):
        reader.execute("SELECT sum(id / kind) FROM shown")
    session.execute("SET strata.engine = cpu; SELECT count(*) FROM shown WHERE kind = 3")

    here = "FROM strata.fallbacks WHERE dbid = (SELECT oid FROM pg_database WHERE datname = 'live')"
    report = f"""SELECT substring(query FROM 'FROM (\\w+)'), phase, reason, count
                 FROM (SELECT * {here}) f JOIN pg_stat_statements USING (userid, dbid, queryid) ORDER BY 1"""
    ((table, phase, reason, count),) = reader.rows(report)
    assert (table, phase, count) == ("shown", "planning", 2) and "random" in reason
    assert {row[0] for row in session.rows(report)} == {"joined", "secured", "shown"}
    assert sorted(reader.column(f"SELECT phase {here}")) == ["execution", "planning"]
    assert session.value(f"SELECT count(*) {here} AND userid = current_user::regrole") == 0
