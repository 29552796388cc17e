"""Estimates and costs: when `auto` uses the engine, and which side of a join is built."""

import pytest
from plan_probes import engine_ran, most_rows_in_a_pass, nodes_that_ran


@pytest.fixture
def session(module_db):
    module_db.execute("SET strata.engine = cpu; SET strata.fallback = off")
    return module_db


@pytest.fixture(scope="module")
def sized(module_db):
    module_db.execute(
        "CREATE TABLE tiny (id int, v int) USING strata;"
        "INSERT INTO tiny SELECT n, n % 3 FROM generate_series(1, 100) n;"
        "CREATE TABLE big (id int, at timestamptz, v int, note text) USING strata;"
        "INSERT INTO big SELECT n, timestamptz '2024-01-01' + n * interval '1 minute', n % 1000, 'n' || n % 7 "
        "FROM generate_series(1, 300000) n;"
        "CREATE INDEX ON big (id);"
        "CREATE TABLE wide_heap AS SELECT n AS id, n % 9 AS w FROM generate_series(1, 300000) n;"
        "CREATE UNIQUE INDEX ON wide_heap (id);"
        "ANALYZE tiny, big, wide_heap"
    )


@pytest.mark.parametrize(
    "query",
    [
        "SELECT v, count(*) FROM tiny GROUP BY v",
        "SELECT * FROM big",
        "SELECT * FROM big WHERE v > 5",
        "SELECT * FROM big WHERE v > 500 LIMIT 10",
        "SELECT * FROM big ORDER BY id LIMIT 10",
        "SELECT sum(v) FROM big WHERE id = 7",
        "SELECT max(id) FROM big",
        "SELECT sum(big.v) FROM tiny JOIN big USING (id) WHERE tiny.id = 3",
        "SELECT EXISTS (SELECT FROM big WHERE v > 500)",
        "SELECT count(*) FROM tiny WHERE EXISTS (SELECT FROM big WHERE at::text ILIKE '%' || tiny.id || '%')",
        'SELECT id FROM big ORDER BY (note || id) COLLATE "C.utf8" LIMIT 1',
        "SELECT sum(cardinality(a)) FROM (SELECT array_agg(id) OVER (PARTITION BY note) AS a FROM big) s",
        "SELECT count(*) FROM tiny JOIN big ON big.id BETWEEN SYMMETRIC tiny.id AND tiny.v",
    ],
)
def test_auto_keeps_a_faster_plan(session, sized, query):
    session.set("strata.engine", "auto")
    assert "StrataQuery" not in session.explain(query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM big",
        "SELECT * FROM big WHERE v = 5",
        "SELECT * FROM big ORDER BY v DESC, id LIMIT 10",
        "SELECT date_trunc('day', at), count(*) FROM big GROUP BY 1 ORDER BY 1",
        "SELECT percentile_cont(ARRAY[0.1, 0.5, 0.9]) WITHIN GROUP (ORDER BY id) FROM big",
        "SELECT note, sum(tiny.v) FROM big JOIN tiny ON tiny.id = big.v GROUP BY note",
    ],
)
def test_auto_uses_the_engine(session, sized, query):
    session.set("strata.engine", "auto")
    assert engine_ran(session, query)


def test_auto_weighs_the_engines_threads_against_parallel_workers(session, sized):
    query = "SELECT count(*) FROM big a JOIN big b USING (id) WHERE a.v < b.v + 1"
    session.set("strata.engine", "auto")
    for setting in ("parallel_setup_cost", "parallel_tuple_cost", "min_parallel_table_scan_size"):
        session.set(setting, 0)
    costs = []
    for workers in (0, 3):
        session.set("max_parallel_workers_per_gather", workers)
        (plan,) = session.value(f"EXPLAIN (FORMAT JSON) {query}")
        assert plan["Plan"]["Custom Plan Provider"] == "StrataQuery"
        costs.append(plan["Plan"]["Total Cost"])
    session.execute("RESET ALL")
    assert costs[1] < costs[0] / 2


def test_join_order_before_analyze(db):
    """Joining buyers with sellers on `region` alone would make 1.8M rows."""
    db.execute("""
        SET default_table_access_method = strata; SET strata.engine = cpu;
        CREATE TABLE regions WITH (autovacuum_enabled = off) AS SELECT generate_series(0, 4) AS region;
        CREATE TABLE buyers WITH (autovacuum_enabled = off) AS
            SELECT n AS buyer, n % 5 AS region FROM generate_series(1, 3000) n;
        CREATE TABLE sellers WITH (autovacuum_enabled = off) AS SELECT buyer AS seller, region FROM buyers;
        CREATE TABLE deals WITH (autovacuum_enabled = off) AS
            SELECT n % 3000 AS buyer, n / 30 AS seller FROM generate_series(1, 90000) n""")
    query = (
        "SELECT count(*) FROM deals JOIN buyers b USING (buyer) JOIN sellers s USING (seller) "
        "JOIN regions r ON r.region = b.region AND r.region = s.region"
    )
    assert most_rows_in_a_pass(db, query, "out") <= 90000


def test_auto_looks_up_a_large_heap_table_by_its_index(session, sized):
    session.set("strata.engine", "auto")
    plan = session.explain("SELECT sum(w) FROM big JOIN wide_heap USING (id) WHERE v = 5 AND note = 'n1'")
    assert "StrataQuery" in plan
    assert "Index Scan using wide_heap_id_idx" in plan
    assert "feed" not in plan


@pytest.mark.parametrize("setting", ["auto", "cpu"])
def test_many_tables_without_statistics_are_joined_by_their_keys(db, setting):
    numbers = range(13)
    db.execute(f"""CREATE TABLE kinds USING strata AS SELECT n AS id, n % 5 AS kind FROM generate_series(1, 50000) n;
        CREATE TABLE facts USING strata AS
        SELECT {", ".join(f"(n + {i}) % 50000 + 1 AS k{i}" for i in numbers)} FROM generate_series(1, 400000) n;
        SET strata.engine = {setting}; SET strata.fallback = off; SET statement_timeout = '60s'""")
    query = f"""SELECT count(*) FROM {", ".join(f"kinds d{i}" for i in numbers)}, facts
        WHERE {" AND ".join(f"k{i} = d{i}.id AND d{i}.kind <> d{(i + 1) % 13}.kind" for i in numbers)}"""
    assert db.value(query) == 400000
    assert most_rows_in_a_pass(db, query, "out") <= 400000


def test_auto_joins_a_cte_in_the_engine_even_if_few_rows_are_expected(session, sized):
    session.set("strata.engine", "auto")
    query = """WITH few AS (SELECT v, count(*) AS n FROM big WHERE id % 2 = v % 2 AND id % 5 = v % 5 AND id % 4 = v % 4
                            GROUP BY v)
        SELECT count(*) FROM few a JOIN few b ON a.v = b.v + 1 AND a.n = b.n"""
    assert session.value(query) == 999
    assert [node["Node Type"] for node in nodes_that_ran(session, query)] == ["Custom Scan"]


def test_auto_takes_a_join_of_which_postgresql_expects_far_too_many_rows(db):
    numbers = range(13)
    db.execute(
        "CREATE TABLE t USING strata AS SELECT n AS id, n % 700 + 1 AS k FROM generate_series(1, 20000) n"
    )
    query = f"""SELECT t0.id, t12.k FROM {", ".join(f"t t{i}" for i in numbers)}
        WHERE {" AND ".join(f"t{i}.k = t{i + 1}.id" for i in numbers[:-1])}"""
    assert len(db.rows(query)) == 20000 and engine_ran(db, query)


@pytest.mark.parametrize("join", ["LEFT", "FULL"])
def test_a_false_join_condition_tries_no_pair(session, sized, engine, join):
    """Trying them all would take minutes."""
    session.execute(f"SET strata.engine = {engine}; SET statement_timeout = '30s'")
    query = (
        f"SELECT count(*), count(b.id) FROM big a {join} JOIN big b ON false WHERE a.v < 900 OR a.v IS NULL"
    )
    assert session.rows(query) == [(270000, 0) if join == "LEFT" else (570000, 300000)]
    assert engine_ran(session, query)
    session.execute("RESET statement_timeout")
