"""A declared order, what segments it and Bloom filters let a query skip, and the erasure of deleted values."""

from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import psycopg
import pytest
from importing import SEGMENT_ROWS, load, ways_taken
from plan_probes import nodes_that_ran
from storing import digest, fill, use_engine

ROWS = "SELECT hashint8extended(n, 0) AS id, 'site ' || n % 500 AS site, n % 7 AS kind FROM generate_series(1, {}) n"
MANY = 3 * SEGMENT_ROWS
TABLE = "CREATE TABLE t (id bigint, site text, kind int) USING strata"
ORDER = "SELECT strata.set_order('t', '{site,kind}')"
REORGANIZE = "CALL strata.reorganize('t')"


def segments_read(session, condition, engine):
    session.execute(f"SET strata.engine = {engine}; SET max_parallel_workers_per_gather = 0")
    node = nodes_that_ran(session, f"SELECT count(*) FROM t WHERE {condition}")[-1]
    assert ("Engine" in node) == (engine != "off")
    return node["Segments"] - node["Segments Skipped"] if "Engine" in node else node["Segments Read"]


def assert_is_in_order(session, rows):
    falls = """SELECT count(*), count(*) FILTER (WHERE (site, kind) < (site_before, kind_before))
               FROM (SELECT site, kind, lag(site) OVER () AS site_before, lag(kind) OVER () AS kind_before FROM t) s"""
    session.execute("SET strata.engine = off; SET max_parallel_workers_per_gather = 0")
    assert session.rows(falls) == [(rows, 0)]
    report = "SELECT order_columns, order_overlap FROM strata.tables WHERE table_name = 't'::regclass"
    assert session.rows(report) == [(["site", "kind"], 1)]


def test_a_load_follows_the_order_and_filters_skip_by_it(db):
    db.execute(f"{TABLE}; {ORDER}; SET maintenance_work_mem = '4MB'; INSERT INTO t {ROWS.format(MANY)}")
    assert_is_in_order(db, MANY)
    for engine in ("off", "cpu"):
        assert [segments_read(db, f"site = 'site {n}'", engine) for n in (0, 3, 99)] == [1, 1, 1]
        assert segments_read(db, "site < 'site 2'", engine) == 1
        assert segments_read(db, "site = 'nowhere'", engine) == 0


def test_a_lookup_of_an_unordered_key_reads_few_segments(db, folder):
    db.execute("CREATE TABLE t (id bigint, token uuid, name text) USING strata")
    rows = "SELECT hashint8extended(n, 0), md5(n::text)::uuid, md5(n::text) FROM generate_series({}, {}) n"
    for first in range(0, 120 * 1024, 1024):
        db.execute(f"COPY ({rows.format(first, first + 1023)}) TO '{folder}/t'; COPY t FROM '{folder}/t'")
    assert db.value("SELECT segments FROM strata.tables") == 120
    sought = range(5, 120000, 6001)
    for engine in ("off", "cpu"):
        for condition in ("id = hashint8extended({}, 0)", "token = md5('{}')::uuid", "name = md5('{}')"):
            read = [segments_read(db, condition.format(n), engine) for n in sought]
            assert sum(read) / len(read) <= 0.02 * 120, (engine, condition)
            assert {db.value(f"SELECT count(*) FROM t WHERE {condition.format(n)}") for n in sought} == {1}


@pytest.mark.parametrize(
    "way", ["copy", "engine", "csv", "parquet", "convert", "refresh", "vacuum full", "restore"]
)
def test_every_way_to_fill_a_table_follows_the_order(cluster, db, dbname, folder, way):
    rows, path = 5000, folder / ("t.parquet" if way == "parquet" else "t.csv")
    db.execute(f"CREATE TABLE source USING strata AS {ROWS.format(rows)}; {TABLE}; {ORDER}")
    db.execute(
        f"SELECT strata.export('TABLE source', '{path}')"
        if way == "parquet"
        else f"COPY source TO '{path}' CSV"
    )
    if way == "copy":
        db.execute(f"COPY t FROM '{path}' CSV")
    elif way == "engine":
        use_engine(db, "cpu")
        db.execute("CREATE UNIQUE INDEX ON t (id)")
        assert fill(db, "INSERT INTO t TABLE source").rows == rows
    elif way in ("csv", "parquet"):
        db.execute("CREATE UNIQUE INDEX ON t (id)")
        with ways_taken(db) as said:
            assert load(db, "t", path, "workers 2") == rows
        assert said == ['importing as segments without workers, because "t" has a declared order']
    elif way == "convert":
        db.execute("""DROP TABLE t; CREATE TABLE t USING heap AS TABLE source;
                      SECURITY LABEL FOR strata ON COLUMN t.site IS 'order=1';
                      SECURITY LABEL FOR strata ON COLUMN t.kind IS 'order=2'; CALL strata.convert('t', workers => 2)""")
    elif way == "refresh":
        db.execute(f"DROP TABLE t; CREATE MATERIALIZED VIEW t USING strata AS TABLE source; {ORDER}")
        db.execute("REFRESH MATERIALIZED VIEW t")
    else:
        db.execute(f"SELECT strata.set_order('t', NULL); INSERT INTO t TABLE source; {ORDER}")
        if way == "restore":
            dump = cluster.run("pg_dump", "--table=t", "--clean", dbname)
            cluster.run("psql", "-Xq", "-vON_ERROR_STOP=1", dbname, stdin=dump)
        else:
            db.execute("VACUUM FULL t")
    assert_is_in_order(db, rows)
    db.set("enable_seqscan", "off")
    assert digest(db, "SELECT * FROM t ORDER BY id") == digest(db, "SELECT * FROM source ORDER BY id")


def test_an_import_in_order_names_the_line_of_a_duplicate(db, folder):
    db.execute(f"{TABLE}; {ORDER}; CREATE UNIQUE INDEX ON t (id)")
    (folder / "t.csv").write_text("1,c,0\n2,a,0\n2,b,0\n")
    with pytest.raises(psycopg.errors.UniqueViolation, match="line 3"):
        load(db, "t", folder / "t.csv")


def test_reorganize_moves_only_what_is_out_of_order(db):
    db.execute(f"{TABLE}; INSERT INTO t {ROWS.format(MANY)}; {ORDER}")
    assert db.value("SELECT order_overlap FROM strata.tables") == 3
    contents = "SELECT count(*), sum(hashtext(t::text || xmin::text)) FROM t"
    before = db.rows(contents)
    db.execute(REORGANIZE)
    assert_is_in_order(db, MANY)
    assert db.rows(contents) == before

    first_site = "SELECT min(ctid) FROM t WHERE site = 'site 0'"
    place = db.value(first_site)
    db.execute("INSERT INTO t VALUES (0, 'site 98', 0)")
    db.execute(REORGANIZE)
    assert db.value(first_site) == place
    assert db.rows("SELECT sealed_rows, dead_rows, order_overlap FROM strata.tables") == [(MANY + 1, 0, 1)]


@pytest.mark.parametrize(
    ("statement", "sqlstate"),
    [
        ("SELECT strata.set_order('t', '{missing}')", "42703"),
        ("SELECT strata.set_order('t', '{id,id}')", "42701"),
        ("SELECT strata.set_order('t', '{id,NULL}')", "22004"),
        ("SELECT strata.set_order('t', '{ctid}')", "42703"),
        ("ALTER TABLE t ADD shape point; SELECT strata.set_order('t', '{shape}')", "42883"),
        ("SELECT strata.set_order('pg_class', '{relname}')", "42809"),
        (f"SET ROLE pg_monitor; {ORDER}", "42501"),
        ("CALL strata.reorganize('pg_class')", "42809"),
        ("CALL strata.reorganize(NULL)", "22004"),
        ("CALL strata.reorganize(7)", "42P01"),
        (f"SELECT 1; {REORGANIZE}", "25001"),
        (f"DO $$BEGIN SET ROLE pg_monitor; {REORGANIZE}; END$$", "42501"),
    ],
)
def test_refusals(db, statement, sqlstate):
    db.execute(TABLE)
    with pytest.raises(psycopg.Error) as raised:
        db.execute(statement)
    assert raised.value.sqlstate == sqlstate


SECRETS = """
    CREATE TABLE t (id int, token bytea, kind text, body bytea, old bytea) USING strata WITH (vacuum_truncate = {});
    INSERT INTO t SELECT n, sha256(n::text::bytea), 'plain', NULL, CASE n WHEN 9 THEN sha256('dropped') END
        FROM generate_series(1, 5000) n;
    UPDATE t SET kind = 'zz-in-a-dictionary-and-a-bound' WHERE id = 3000;
    INSERT INTO t SELECT -1, sha256('tail'), 'plain', sha256('large') || string_agg(sha512(n::text::bytea), '')
        FROM generate_series(9001, 12000) n;
    INSERT INTO t VALUES (-2, sha256('kept'))"""
WORDS = ["1000", "3000", "tail", "large", "dropped", "aborted"]


def secrets_on_disk(cluster, session):
    session.execute("CHECKPOINT")
    content = (cluster.data / session.value("SELECT pg_relation_filepath('t')")).read_bytes()
    found = [
        word for word in [*WORDS, "kept"] if session.value("SELECT sha256(%s)", (word.encode(),)) in content
    ]
    return found + ["bound"] * (b"zz-in-a-dictionary" in content)


def delete_secrets(cluster, session, truncates):
    session.execute(SECRETS.format(truncates))
    session.execute("BEGIN; INSERT INTO t VALUES (-3, sha256('aborted')); ROLLBACK")
    assert secrets_on_disk(cluster, session) == [*WORDS, "kept", "bound"]
    session.execute("VACUUM t")
    session.execute("DELETE FROM t WHERE id IN (1000, 3000, -1); ALTER TABLE t DROP old")


@pytest.mark.parametrize("truncates", ["on", "off"])
@pytest.mark.parametrize("order", ["NULL", "'{kind}'"])
def test_reorganize_erases_deleted_values(cluster, db, truncates, order):
    delete_secrets(cluster, db, truncates)
    db.execute(f"SELECT strata.set_order('t', {order})")
    db.execute(REORGANIZE)
    assert secrets_on_disk(cluster, db) == ["kept"]
    assert db.value("SELECT count(*) FROM t") == 4999


def test_vacuum_finishes_an_erasure_that_a_snapshot_held_up(cluster, db, connect):
    old, notices = connect(), []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    db.execute(SECRETS.format("on"))
    old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
    db.execute("DELETE FROM t WHERE id IN (1000, 3000, -1)")
    db.execute(REORGANIZE)
    assert notices == ['the file of table "t" may still hold values of deleted rows']
    assert old.value("SELECT count(*) FROM t WHERE token = sha256('1000') OR length(body) > 0") == 2
    old.execute("COMMIT")
    db.execute("VACUUM t")
    assert secrets_on_disk(cluster, db) == ["dropped", "kept"]


def test_a_writer_in_another_database_holds_up_an_erasure_with_a_notice(cluster, db):
    notices = []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    with cluster.connect() as other, other.transaction():
        other.execute("SELECT pg_current_xact_id()")
        delete_secrets(cluster, db, "on")
        db.execute(REORGANIZE)
        assert notices == ['the file of table "t" may still hold values of deleted rows']
    db.execute(REORGANIZE)
    assert secrets_on_disk(cluster, db) == ["kept"]


def test_reorganize_beside_a_writer_of_single_rows(db, connect):
    db.execute(f"{TABLE}; INSERT INTO t {ROWS.format(3000)}; UPDATE t SET kind = 0")
    ids, writer = db.column("SELECT id FROM t LIMIT 400"), connect()
    with ThreadPoolExecutor(1) as pool:
        updates = pool.submit(
            lambda: [
                writer.execute("UPDATE t SET kind = kind + 1 WHERE id = %s", (id,)).rowcount for id in ids
            ]
        )
        for column in cycle(["id", "site"]):
            db.execute(f"SELECT strata.set_order('t', '{{{column}}}')")
            db.execute(REORGANIZE)
            if updates.done():
                break
    assert updates.result() == [1] * len(ids)
    assert db.rows("SELECT count(*), sum(kind) FROM t") == [(3000, len(ids))]
