"""Logical decoding gives the same changes for a strata table as for a heap table."""

import psycopg
import pytest
from conftest import running_cluster
from decoding import LOGICAL, NOISE, SCRIPTS, assert_same_changes, create_slot, run_script, take_changes
from storing import fill, use_engine

from scripts.pgcluster import wait_until


@pytest.fixture(scope="module")
def source():
    with running_cluster(LOGICAL) as cluster:
        yield cluster


@pytest.fixture
def session(source):
    """With an empty schema, and a slot for test_decoding."""
    with source.connect() as session:
        session.execute(
            f"DROP SCHEMA IF EXISTS s CASCADE; CREATE SCHEMA s; SET search_path = s, public; {NOISE}"
        )
        create_slot(session)
        yield session
        session.execute("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")


@pytest.mark.parametrize("plugin", ["test_decoding", "wal2json"])
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_script_decodes_as_on_heap(source, session, script, plugin):
    if plugin == "wal2json":
        library = session.value("SELECT setting || '/wal2json.so' FROM pg_config WHERE name = 'PKGLIBDIR'")
        if not session.value("SELECT pg_stat_file(%s, true) IS DISTINCT FROM NULL", (library,)):
            pytest.skip("this PostgreSQL has no wal2json")
        session.execute("""SELECT set_config(name, setting || ', wal2json', false) FROM pg_settings
                           WHERE name = 'output_plugin_libraries'""")
        create_slot(session, plugin)
    run_script(source, script, "heap", "s")
    expected = take_changes(session, plugin)
    run_script(source, script, "strata", "s")
    assert_same_changes(take_changes(session, plugin), expected)
    toast_sizes = """SELECT sum(pg_relation_size(reltoastrelid)) FROM pg_class c JOIN pg_am a ON a.oid = relam
                     WHERE amname = 'strata'"""
    assert session.value(toast_sizes) == 0


def test_segments_that_the_engine_wrote(session, engine):
    session.execute("""CREATE TABLE rows USING strata AS
                       SELECT n AS id, nullif(n % 9, 0) * 0.25 AS price, date '2020-01-01' + n % 50 AS day,
                              CASE WHEN n % 1000 = 0 THEN noise(70000) ELSE 'name ' || n % 40 END AS name
                       FROM generate_series(1, 5000) n""")
    take_changes(session)
    use_engine(session, engine)
    changes = {}
    for method in ("heap", "strata"):
        created = fill(session, f"CREATE TABLE made USING {method} AS SELECT * FROM rows WHERE id > 1000")
        inserted = fill(session, "INSERT INTO made SELECT -id, price * 2, day, name FROM rows")
        session.execute("DROP TABLE made")
        changes[method] = take_changes(session)
    assert (created.engine, created.rows, inserted.engine, inserted.rows) == (engine, 4000, engine, 5000)
    assert_same_changes(changes["strata"], changes["heap"])


def create_wide(session, column_type, columns=1600):
    session.execute(
        f"CREATE TABLE wide ({', '.join(f'c{i} {column_type}' for i in range(columns))}) USING strata"
    )
    session.execute("ALTER TABLE wide REPLICA IDENTITY FULL")


@pytest.mark.parametrize(
    ("column_type", "length", "columns"),
    [("bigint", 0, 1600), ("text", 30, 1600), ("text", 200, 1600), ("name", 9, 1023)],
)
def test_rows_too_wide_for_heap(session, column_type, length, columns):
    if length == 200 and session.value("SHOW debug_assertions") == "on":
        pytest.skip("decoding asserts that a row with external values fits a page")
    create_wide(session, column_type, columns)
    noise = session.value("SELECT noise(2000)")
    old = [f"'{noise[i : i + length]}'" if length else str(i) for i in range(columns)]
    session.execute(f"INSERT INTO wide VALUES ({', '.join(old)})")
    session.execute(
        f"UPDATE wide SET ({', '.join(f'c{i}' for i in range(columns))}) = ({', '.join(old[::-1])})"
    )
    session.execute("DELETE FROM wide")
    before, after = (
        " ".join(f"c{i}[{column_type}]:{v}" for i, v in enumerate(row)) for row in (old, old[::-1])
    )
    actions = [f"INSERT: {before}", f"UPDATE: old-key: {before} new-tuple: {after}", f"DELETE: {after}"]
    assert_same_changes(take_changes(session)[1::3], [f"table s.wide: {action}" for action in actions])


def test_row_that_no_record_can_hold_is_refused(session):
    create_wide(session, "name DEFAULT 'x'", 1024)
    session.execute("CREATE TABLE searches (query tsquery, note text) USING strata")
    words = "SELECT string_agg('w' || n, ' & ')::tsquery FROM generate_series(1, 3000) n"
    for statement in ("INSERT INTO wide DEFAULT VALUES", f"INSERT INTO searches {words}"):
        with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="too big for logical decoding"):
            session.execute(statement)
    assert take_changes(session) == []


def test_plain_storage_does_not_limit_a_value(session):
    session.execute("""CREATE TABLE docs (title text, body text) USING strata;
                       ALTER TABLE docs ALTER title SET STORAGE PLAIN, ALTER body SET STORAGE PLAIN""")
    body = session.value("INSERT INTO docs VALUES ('', noise(70000)) RETURNING body")
    insert = f"table s.docs: INSERT: title[text]:'' body[text]:'{body}'"
    assert_same_changes(take_changes(session), ["BEGIN", insert, "COMMIT"])


@pytest.mark.parametrize("reader_engine", ["off", "cpu"])
def test_slots_snapshot_ends_where_its_changes_begin(source, session, reader_engine):
    session.execute("CREATE TABLE t USING strata AS SELECT generate_series(1, 2000) AS id")
    session.execute("DELETE FROM t WHERE id > 1500; SELECT pg_drop_replication_slot('test_decoding')")
    with source.connect(replication="database") as sender, source.connect() as reader:
        export = b"CREATE_REPLICATION_SLOT test_decoding LOGICAL test_decoding (SNAPSHOT 'export')"
        snapshot = sender.pgconn.exec_(export).get_value(0, 2).decode()
        session.execute("DELETE FROM t WHERE id > 100; INSERT INTO t SELECT generate_series(3001, 5000)")
        session.execute("VACUUM FREEZE t")
        use_engine(reader, reader_engine)
        reader.execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '{snapshot}'")
        query = "SELECT count(*), max(id) FROM s.t"
        assert reader.rows(query) == [(1500, 1500)]
        assert ("Engine: CPU" in reader.explain(query, "ANALYZE")) == (reader_engine == "cpu")
    assert sum(line.startswith("table") for line in take_changes(session)) == 1400 + 2000


def test_update_that_waited_logs_the_row_that_it_replaced(source, session):
    changes = {}
    for method in ("heap", "strata"):
        session.execute(f"CREATE TABLE t (id int, v int) USING {method}; ALTER TABLE t REPLICA IDENTITY FULL")
        session.execute("INSERT INTO t VALUES (1, 0), (2, 0)")
        with source.connect() as second:
            with session.transaction():
                session.execute("UPDATE t SET v = 1 WHERE id = 1; DELETE FROM t WHERE id = 2")
                second.pgconn.send_query(b"UPDATE s.t SET v = v + 10")
                wait_until(lambda: session.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
            while second.pgconn.get_result():
                pass
        session.execute("DROP TABLE t")
        changes[method] = take_changes(session)
    assert "v[integer]:11" in changes["heap"][-2]
    assert_same_changes(changes["strata"], changes["heap"])


def test_nothing_is_logged_below_wal_level_logical(db):
    db.execute(f"CREATE EXTENSION pg_walinspect; {NOISE}; CREATE TABLE t (id int, note text) USING strata")
    start = db.value("SELECT pg_current_wal_insert_lsn()")
    db.execute("""INSERT INTO t SELECT generate_series(1, 2000); COPY t (id) FROM PROGRAM 'seq 10';
                  UPDATE t SET note = noise(70000) WHERE id = 1; DELETE FROM t WHERE id = 2""")
    kinds = """SELECT DISTINCT resource_manager FROM pg_get_wal_records_info(%s, pg_current_wal_flush_lsn())
               WHERE block_ref ~ ('/(' || pg_relation_filenode('t') || ' fork|\\d+ fork fsm)') AND resource_manager <> 'XLOG'"""
    assert db.column(kinds, (start,)) == ["Generic"]
