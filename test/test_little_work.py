"""A query that needs few rows reads few: under a LIMIT, behind a join's filter, by partition or by index."""

import re

import pytest
from plan_probes import engine_ran, most_rows_in_a_pass, nodes_that_ran, pipelines

SETUP = """
CREATE TABLE facts_heap AS SELECT n AS id, hashint4(n) & 1023 AS k, n % 100 AS g, md5(n::text) AS note,
    jsonb_build_object('n', n) AS props FROM generate_series(1, 400000) n;
CREATE TABLE kinds_heap AS SELECT n AS k, n % 50 AS class FROM generate_series(0, 1023) n;
CREATE TABLE facts USING strata AS TABLE facts_heap;
CREATE TABLE kinds USING strata AS TABLE kinds_heap;
CREATE TABLE indexed USING strata AS TABLE facts_heap;
CREATE INDEX ON indexed (k, id);
CREATE TABLE parted (g int, id int) PARTITION BY LIST (g);
DO $$ BEGIN FOR g IN REVERSE 11..0 LOOP
    EXECUTE format('CREATE TABLE part_%s (id int, g int) USING strata', g);
    EXECUTE format('ALTER TABLE parted ATTACH PARTITION part_%s %s', g,
                   CASE g WHEN 11 THEN 'DEFAULT' ELSE format('FOR VALUES IN (%s)', g) END);
END LOOP; END $$;
INSERT INTO parted SELECT g, id FROM facts_heap WHERE g < 13;
ANALYZE;
"""


@pytest.fixture(scope="module")
def tables(module_db):
    module_db.execute(SETUP)
    return module_db


@pytest.fixture
def session(tables, engine):
    tables.execute("RESET ALL; DEALLOCATE ALL; SET strata.fallback = off; SET strata.compile = off")
    tables.set("strata.engine", engine)
    return tables


def on_heap(query):
    return re.sub(r"\b(facts|kinds)\b", r"\1_heap", query.replace("indexed", "facts"))


@pytest.mark.parametrize("source", ["facts WHERE g < 50", "facts JOIN kinds USING (k) WHERE class < 25"])
def test_a_limit_stops_the_scan(session, source):
    query = f"SELECT count(DISTINCT id) FROM (SELECT id FROM {source} LIMIT 10 OFFSET 5) few"
    assert session.value(query) == 10
    assert most_rows_in_a_pass(session, query, "in") < 40000


@pytest.mark.parametrize("limit", [1, 3000])
@pytest.mark.parametrize(
    "rows",
    [
        "SELECT a.id AS x, b.id AS y, a.note FROM facts a, facts b",
        "SELECT a.id AS x, b.id AS y, substr(a.note, 1, 40) AS note FROM facts a JOIN facts b USING (g)",
        "SELECT id AS x, y, note FROM facts, generate_series(1, id + 300000) y",
    ],
)
def test_a_limit_stops_a_join_that_multiplies_rows(session, rows, limit):
    query = f"SELECT * FROM ({rows} LIMIT {limit}) few WHERE x > 0 AND y > 0 AND note = md5(x::text)"
    session.set("statement_timeout", "60s")
    assert len(set(session.rows(query))) == limit
    assert engine_ran(session, query)


@pytest.mark.parametrize("limit", [0, 1, 4999, 5000, 5001])
@pytest.mark.parametrize("condition", ["id + 0 > 395000", "id % 80 = 0", "id + 0 < 0"])
def test_a_limit_finds_rows_that_come_late(session, condition, limit):
    query = f"SELECT count(DISTINCT id) FROM (SELECT id FROM facts WHERE {condition} LIMIT {limit}) few"
    assert session.value(query) == session.value(on_heap(query))
    assert limit < 2 or engine_ran(session, query)


@pytest.mark.parametrize("mode", ["auto", "cpu"])
@pytest.mark.parametrize(
    "rows",
    [
        "SELECT g FROM facts WHERE g > 3 UNION ALL SELECT k / class FROM kinds_heap",
        "SELECT g FROM facts WHERE g > 3 UNION ALL SELECT n FROM endless",
        "SELECT n FROM endless WHERE n < 0 OR n IN (SELECT id FROM facts WHERE id < 9000 AND g < 90)",
        "SELECT g FROM facts WHERE id < 9000 OR g < (SELECT class FROM kinds)",
        "SELECT g FROM (SELECT g FROM facts WHERE id < 9000 OR g < (SELECT class FROM kinds) OFFSET 1) later",
    ],
    ids=range(5),
)
def test_postgres_computes_nothing_for_rows_past_a_limit(tables, mode, rows):
    tables.execute(f"RESET ALL; SET strata.engine = {mode}; SET statement_timeout = '20s'")
    endless = "WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM endless)"
    assert tables.value(f"{endless} SELECT count(*) FROM ({rows} LIMIT 5000) few") == 5000
    assert len(tables.rows(f"{endless} {rows} LIMIT 5000")) == 5000
    assert tables.value(f"{endless} SELECT EXISTS ({rows})")
    with tables.transaction():
        tables.execute(f"DECLARE few CURSOR FOR {endless} {rows}")
        assert len(tables.rows("FETCH 10 FROM few")) == 10


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*), sum(b.g) FROM facts a JOIN facts b ON b.id = a.id + 1 AND b.k = a.k "
        "JOIN kinds ON kinds.k = a.k WHERE class = 7",
        "SELECT count(*), sum(b.g) FROM facts a LEFT JOIN facts b ON b.id = a.id + 1 AND b.k = a.k "
        "JOIN kinds ON kinds.k = a.k WHERE class = 7",
    ],
    ids=["inner", "left"],
)
def test_a_filter_reaches_tables_that_are_joined_before_it(session, query):
    session.set("join_collapse_limit", 1)
    assert session.rows(query) == session.rows(on_heap(query))
    assert sum("semi join" in line for line in pipelines(session, query)) >= 1
    assert most_rows_in_a_pass(session, query, "out") < 40000


def test_a_generic_plan_reads_only_the_partitions_that_each_run_needs(session):
    session.execute("""SET plan_cache_mode = force_generic_plan;
        PREPARE some_parts(int, int) AS SELECT count(*), sum(id) FROM parted WHERE g IN ($1, $2)""")
    for keys, parts in [("3, 3", 1), ("10, 0", 2), ("12, 4", 2), ("NULL, NULL", 0), ("3, 50", 2)]:
        expected = session.rows(f"SELECT count(*), sum(id) FROM facts_heap WHERE g < 13 AND g IN ({keys})")
        assert session.rows(f"EXECUTE some_parts({keys})") == expected
        (node,) = (
            node for node in nodes_that_ran(session, f"EXECUTE some_parts({keys})") if "Engine" in node
        )
        assert node["Segments"] == parts


@pytest.mark.parametrize("work_mem", ["64kB", "64MB"])
@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM indexed ORDER BY k, id LIMIT 3000",
        "SELECT note FROM indexed WHERE k < 9 AND props ->> 'n' LIKE '%7' ORDER BY k DESC, id DESC",
        "SELECT t FROM indexed t WHERE k = 5 ORDER BY id",
        "SELECT g FROM indexed WHERE k = 5 OR k = 900 AND note < '8' ORDER BY id FOR UPDATE",
    ],
    ids=range(4),
)
def test_an_index_leads_back_and_forth_between_segments(tables, query, work_mem):
    tables.execute(f"RESET ALL; SET strata.engine = off; SET work_mem = '{work_mem}'")
    expected = tables.rows(on_heap(query))
    tables.set("enable_seqscan", "off")
    for other in ("enable_bitmapscan", "enable_indexscan"):
        with tables.transaction(force_rollback=True):
            tables.execute(f"SET LOCAL {other} = off")
            assert "Index Scan" in tables.explain(query)
            assert tables.rows(query) == expected


@pytest.mark.parametrize("other", ["enable_bitmapscan", "enable_indexscan"])
def test_an_index_scan_keeps_its_snapshot_while_the_table_changes(db, connect, other):
    db.execute("CREATE TABLE t USING strata AS SELECT n AS id, 0 AS v FROM generate_series(1, 20000) n")
    db.execute("CREATE INDEX ON t (id); DELETE FROM t WHERE id % 1000 = 0")
    db.execute("VACUUM t")
    db.execute(
        f"DELETE FROM t WHERE id = 15001; SET strata.engine = off; SET enable_seqscan = off; SET {other} = off"
    )
    writer, query = connect(), "SELECT id, v FROM t WHERE id > 0"
    with db.transaction():
        assert "Index Scan" in db.explain(query)
        db.execute(f"DECLARE c CURSOR FOR {query}")
        rows = db.rows("FETCH 100 FROM c")
        writer.execute(
            "DELETE FROM t WHERE id % 3 = 0; INSERT INTO t SELECT generate_series(20001, 30000), 1"
        )
        writer.execute("VACUUM t")
        db.execute("UPDATE t SET v = 2 WHERE id % 3 = 1")
        rows += db.rows("FETCH ALL FROM c")
        assert sorted(rows) == [(n, 0) for n in range(1, 20001) if n % 1000 and n != 15001]
        now = db.rows(query)
        db.execute(
            "SET LOCAL enable_seqscan = on; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_indexscan = off"
        )
        assert sorted(now) == sorted(db.rows(query))


def test_plain_and_distinct_aggregates_share_a_selective_scan(session):
    query = "SELECT count(*), sum(id), count(DISTINCT k), count(DISTINCT note) FROM facts WHERE g = 3"
    assert session.rows(query) == session.rows(on_heap(query))
    assert sum("scan facts" in line for line in pipelines(session, query)) == 1


@pytest.mark.parametrize("run", [3, 13, 700, 5000])
def test_filters_and_joins_on_runs(session, run):
    with session.transaction(force_rollback=True):
        session.execute(
            f"CREATE TABLE runs_heap AS SELECT id, CASE WHEN g > 4 THEN hashint4(id / {run}) % 1500 END AS k, g "
            "FROM facts_heap WHERE id < 20000; CREATE TABLE runs (LIKE runs_heap) USING strata;"
            "SELECT strata.set_encoding('runs', 'k', 'runs'); INSERT INTO runs TABLE runs_heap; ANALYZE runs"
        )
        for rest in ("WHERE k BETWEEN -300 AND 800", "JOIN kinds USING (k) WHERE class < 30 AND g < 90"):
            query = f"SELECT count(*), sum(id), sum(k) FROM runs {rest}"
            assert engine_ran(session, query)
            assert session.rows(query) == session.rows(on_heap(query).replace("runs", "runs_heap"))


@pytest.mark.parametrize("ids", ["5, 399999", "131072, 131073", "131073", "262144", "200000", "0"])
def test_a_joins_keys_rule_out_segments(session, ids):
    keys = f"SELECT id FROM facts WHERE id + 0 IN ({ids})"
    query = f"SELECT count(*), sum(k) FROM facts WHERE id IN ({keys}) AND g < 99"
    assert session.rows(query) == session.rows(on_heap(query))
    assert engine_ran(session, query)


@pytest.mark.parametrize(("column", "tests_codes"), [("g", False), ("k", True)])
def test_a_scan_that_is_left_early_again_and_again_tests_no_codes(tables, column, tests_codes):
    tables.execute("RESET ALL; SET strata.engine = off; SET max_parallel_workers_per_gather = 0")
    tables.set("synchronize_seqscans", "off")
    first = f"SELECT id FROM facts WHERE {column} = kinds.k LIMIT 2"
    query = f"SELECT kinds.k, id FROM kinds, LATERAL ({first}) first WHERE kinds.k < 100 ORDER BY 1, 2"
    assert tables.rows(query) == tables.rows(on_heap(query))
    skipped = sum(node.get("Rows Skipped", 0) for node in nodes_that_ran(tables, query))
    assert (skipped > 2 * 131072) == tests_codes
