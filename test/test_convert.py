"""strata.convert does what ALTER TABLE ... SET ACCESS METHOD does, with workers, a partition a transaction."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from decoding import LOGICAL, NOISE, create_slot, take_changes
from importing import assert_same_rows, refused, ways_taken

from scripts.pgcluster import wait_until

FILLED = f"""{NOISE};
    CREATE TABLE t (id int PRIMARY KEY, gone int, price numeric, note text) USING heap;
    INSERT INTO t SELECT n, 0, n % 977 * 0.25, CASE WHEN n % 90001 = 0 THEN noise(30000) ELSE nullif(n % 50, 0)::text END
    FROM generate_series(1, 300000) n;
    DELETE FROM t WHERE id % 11 = 0;
    ALTER TABLE t DROP gone, ADD added text DEFAULT 'later';
    CREATE TABLE twin USING heap AS TABLE t"""
PARTITIONED = """
    CREATE TABLE t (n int) PARTITION BY RANGE (n);
    CREATE TABLE a PARTITION OF t FOR VALUES FROM (0) TO (10);
    CREATE TABLE rest PARTITION OF t DEFAULT PARTITION BY RANGE (n);
    CREATE TABLE b PARTITION OF rest DEFAULT;
    INSERT INTO t SELECT generate_series(0, 19)"""


def methods(session, *tables):
    query = "SELECT amname FROM pg_class JOIN pg_am am ON am.oid = relam WHERE relname = %s"
    return [session.value(query, (table,)) for table in tables]


def convert_in_parallel(session, method):
    with ways_taken(session) as said:
        session.execute(f"CALL strata.convert('t', '{method}', workers => 2)")
    assert said == ['converting "t" with 2 workers']
    assert methods(session, "t") == [method]


def test_there_and_back(db):
    db.execute(f"CREATE EXTENSION amcheck; {FILLED}")
    for method in ("strata", "heap"):
        with db.transaction():
            for table in ("t", "twin"):
                db.execute(
                    f"INSERT INTO {table} SELECT max(id) + 1, 1, '', '' FROM {table}; UPDATE {table} SET price = -price WHERE id < 9"
                )
            convert_in_parallel(db, method)
            assert_same_rows(db, "t", "twin")
        db.execute("SELECT bt_index_check('t_pkey', true)")
        db.execute("VACUUM t")
        assert_same_rows(db, "t", "twin")
    assert db.rows("SELECT * FROM verify_heapam('t', check_toast => true)") == []


def test_a_rollback_undoes_it(db):
    db.execute(PARTITIONED)
    with db.transaction(force_rollback=True):
        db.execute("CALL strata.convert('t')")
        assert methods(db, "a", "b") == ["strata", "strata"]
    assert methods(db, "a", "b") == ["heap", "heap"]
    assert db.value("SELECT sum(n) FROM t") == 190


def test_a_partition_is_a_transaction(connect):
    session, holder, watcher = connect(), connect(), connect()
    holder.execute(PARTITIONED)
    with ThreadPoolExecutor() as pool, holder.transaction():
        holder.execute("LOCK b IN ACCESS SHARE MODE")
        running = pool.submit(session.execute, "CALL strata.convert('t')")
        wait_until(lambda: watcher.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        assert watcher.value("SELECT sum(n) FROM a") == 45
        session.cancel()
        assert running.exception().sqlstate == "57014"
    assert methods(session, "a", "b") == ["strata", "heap"]
    with ways_taken(session) as said:
        session.execute("CALL strata.convert('t')")
    assert said == ['converting "b" with 0 workers']
    assert session.value("SELECT sum(n) FROM t") == 190


def test_rows_committed_while_it_waits_are_kept(connect):
    session, writer, watcher = connect(), connect(), connect()
    writer.execute(PARTITIONED)
    session.set("default_transaction_isolation", "repeatable read")
    with ThreadPoolExecutor() as pool:
        with writer.transaction():
            writer.execute("INSERT INTO a VALUES (5)")
            running = pool.submit(session.execute, "CALL strata.convert('a', workers => 1)")
            wait_until(lambda: watcher.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        running.result()
    assert session.value("SELECT sum(n) FROM a") == 50


def test_other_kinds_of_table(db):
    db.execute("""CREATE TEMP TABLE scratch AS SELECT 1 AS n; CREATE UNLOGGED TABLE fleeting AS SELECT 2 AS n;
                  CREATE MATERIALIZED VIEW kept AS SELECT 3 AS n; CREATE MATERIALIZED VIEW unfilled AS SELECT 4 WITH NO DATA""")
    for table in ("scratch", "fleeting", "kept", "unfilled"):
        db.execute(f"CALL strata.convert('{table}', workers => 1)")
        assert methods(db, table) == ["strata"]
    assert db.column("TABLE scratch UNION ALL TABLE fleeting UNION ALL TABLE kept") == [1, 2, 3]
    with refused("55000"):
        db.execute("TABLE unfilled")


def test_going_back_drops_the_columns_options(db):
    db.execute("CREATE TABLE t (n int) USING strata; SELECT strata.set_encoding('t', 'n', 'plain')")
    db.execute("CALL strata.convert('t', 'heap')")
    assert db.value("SELECT count(*) FROM pg_seclabel") == 0


@pytest.mark.parametrize(
    ("statement", "sqlstate"),
    [
        ("CREATE VIEW v AS TABLE t; CALL strata.convert('v')", "42809"),
        ("CALL strata.convert('t', 'btree')", "55000"),
        ("CALL strata.convert('t', 'absent')", "42704"),
        ("CALL strata.convert(NULL)", "22004"),
        ("CALL strata.convert(0)", "42P01"),
        ("CALL strata.convert('pg_class')", "42501"),
        ("CREATE ROLE stranger; SET ROLE stranger; CALL strata.convert('t')", "42501"),
        ("DECLARE c CURSOR FOR TABLE t; CALL strata.convert('t')", "55006"),
        ("CREATE INDEX ON a USING brin (n); CALL strata.convert('t')", "0A000"),
        ("SET TRANSACTION READ ONLY; CALL strata.convert('t')", "25006"),
    ],
)
def test_refusals(db, statement, sqlstate):
    db.execute(PARTITIONED)
    with refused(sqlstate), db.transaction():
        db.execute(statement)
    assert methods(db, "a", "b") == ["heap", "heap"]


def test_event_triggers_see_a_rewrite(db):
    db.execute(f"""{PARTITIONED};
        CREATE FUNCTION forbid() RETURNS event_trigger LANGUAGE plpgsql AS
            $$ BEGIN RAISE '% of %', tg_tag, pg_event_trigger_table_rewrite_oid()::regclass; END $$;
        CREATE EVENT TRIGGER no_rewrites ON table_rewrite EXECUTE FUNCTION forbid()""")
    with refused("P0001", "ALTER TABLE of a"):
        db.execute("CALL strata.convert('t')")


@pytest.mark.parametrize("wal_level", ["minimal", "logical"])
def test_crash_standby_and_change_stream(new_cluster, wal_level):
    primary = new_cluster(
        LOGICAL if wal_level == "logical" else {"wal_level": "minimal", "max_wal_senders": 0}
    )
    standby = new_cluster(standby_of=primary) if wal_level == "logical" else None
    with primary.connect() as session:
        session.execute(FILLED)
        if standby:
            create_slot(session)
        session.execute("CHECKPOINT")
    for method in ("strata", "heap"):
        with primary.connect() as session:
            convert_in_parallel(session, method)
            if standby:
                assert take_changes(session) == []
                standby.catch_up(primary)
        primary.crash()
        primary.start()
        for cluster in filter(None, (primary, standby)):
            with cluster.connect() as session:
                assert_same_rows(session, "t", "twin")
