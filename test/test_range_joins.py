"""Joins on ranges, intervals, the nearest earlier row and OR give heap's rows."""

import pytest
from plan_probes import lookups_if_answered

SETUP = """
CREATE TABLE points_heap AS SELECT n AS id, n % 7 AS k, nullif(hashint4(n) % 900, 5) AS v, (n % 40)::text AS name,
    CASE WHEN n % 211 = 0 THEN 'infinity' ELSE timestamp '2024-01-01' + n / 3 * interval '5 h' END AS at,
    CASE WHEN n % 97 = 0 THEN 'NaN' ELSE (n % 301) / 4.0 END AS price FROM generate_series(1, 1500) n;
CREATE TABLE spans_heap AS SELECT n AS id, nullif(n % 8, 3) AS k, n * 7 - 900 AS low, nullif(n * 7 - 905 + n % 31, 0) AS high,
    date '2024-01-01' + n / 2 AS day, n % 50 * 1.5 AS price, n / 3.0::float8 AS f FROM generate_series(1, 260) n;
CREATE TABLE points_strata USING strata AS TABLE points_heap;
CREATE TABLE spans_strata USING strata AS TABLE spans_heap;
ANALYZE;
"""
CONDITIONS = [
    "p.v BETWEEN s.low AND s.high",
    "p.k = s.k AND p.v > s.low AND p.v < s.high",
    "p.v <= s.high AND p.v + 9 >= s.low AND p.id % 3 <> s.k",
    "p.at >= s.day AND p.at < s.day + 2",
    "p.id > s.id AND p.k <= s.k + 2 AND p.v BETWEEN s.low AND s.high",
    "p.at = s.day AND p.k = s.k",
    "p.price > s.price AND NOT p.v >= s.low",
    "p.price::float8 < s.f AND p.v < -880",
    "p.v = s.low OR p.id = s.high AND p.k < s.k OR p.name = s.id::text",
]
SHAPES = [
    "SELECT p.id, s.id FROM points_{am} p JOIN spans_{am} s ON {on}",
    "SELECT p.id, s.id FROM points_{am} p LEFT JOIN spans_{am} s ON {on}",
    "SELECT p.id, s.id FROM points_{am} p RIGHT JOIN spans_{am} s ON {on}",
    "SELECT p.id FROM points_{am} p WHERE EXISTS (SELECT FROM spans_{am} s WHERE {on})",
    "SELECT s.id FROM spans_{am} s WHERE NOT EXISTS (SELECT FROM points_{am} p WHERE {on})",
]
QUERIES = [
    "SELECT s.id, l.id FROM spans_{am} s LEFT JOIN LATERAL (SELECT id FROM points_{am} p WHERE p.k = s.k AND p.at <= s.day::timestamp "
    "ORDER BY p.at DESC, p.id LIMIT 1) l ON true",
    "SELECT s.id, (SELECT p.id FROM points_{am} p WHERE p.v > s.low AND p.id % 2 = s.id % 2 AND p.k <> s.k ORDER BY v, id LIMIT 1) "
    "FROM spans_{am} s",
    "SELECT s.id, (SELECT p.id FROM points_{am} p WHERE p.v > s.low ORDER BY v DESC, id LIMIT 1) FROM spans_{am} s",
    "SELECT s.id, (SELECT max(v) FROM points_{am} p WHERE p.v < s.high), (SELECT min(v) FROM points_{am} p WHERE p.v >= s.low) "
    "FROM spans_{am} s",
    "SELECT s.id, (SELECT max(p.at) FROM points_{am} p WHERE p.v = s.low AND p.at <= s.day::timestamp) FROM spans_{am} s WHERE id < 40",
    "SELECT id, v <= ALL (SELECT high FROM spans_{am}), v > ANY (SELECT low FROM spans_{am}) FROM points_{am}",
    "SELECT id, price + 1 < ALL (SELECT price FROM points_{am} WHERE price > 9) FROM spans_{am}",
    "SELECT id FROM spans_{am} WHERE id % 2 = 0 AND id % 3 = 0 AND k IN (SELECT k FROM points_{am})",
]


@pytest.fixture(scope="module")
def twins(module_db):
    module_db.execute(SETUP)
    return module_db


@pytest.fixture
def session(twins, engine):
    twins.execute(
        f"SET strata.engine = {engine}; SET strata.fallback = off; SET strata.compile = off; SET jit = off"
    )
    return twins


def assert_same(session, query, **names):
    ours, heaps = (query.format(am=am, **names) for am in ("strata", "heap"))
    assert lookups_if_answered(session, ours) is not None
    rows = "SELECT r::text FROM ({}) r ORDER BY 1"
    assert session.execute(rows.format(ours)).fetchall() == session.execute(rows.format(heaps)).fetchall(), (
        ours
    )


@pytest.mark.parametrize("condition", CONDITIONS, ids=range(len(CONDITIONS)))
def test_each_kind_of_join(session, condition):
    for shape in SHAPES:
        assert_same(session, shape, on=condition)


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
def test_subquery(session, query):
    assert_same(session, query)


def test_few_outer_rows_narrow_an_as_of_join(session):
    query = next(query for query in QUERIES if "p.v = s.low AND p.at" in query)
    assert "scan points_strata -> semi join" in session.explain(query.format(am="strata"))
