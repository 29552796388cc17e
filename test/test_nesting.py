"""Expressions that use an operand several times, nested so deeply that any exponential step would never end."""

import pytest

LEVELS = 45
WRAPPERS = {
    "simple CASE": ("code", "CASE {} WHEN 1 THEN 2 WHEN 2 THEN 3 ELSE 1 END"),
    "CASE of text": ("label", "CASE {} WHEN 'a' THEN 'b' WHEN 'b' THEN 'c' ELSE 'a' END"),
    "CASE of booleans": ("flag", "CASE {} WHEN true THEN code > 3 WHEN false THEN code < 9 END"),
    "CASE of a lookup": ("label", "CASE upper({}) WHEN 'A' THEN 'b' WHEN 'B' THEN label ELSE 'a' END"),
    "CASE of an opaque call": ("code", "CASE opaque({}) WHEN 1 THEN 2 WHEN 2 THEN 3 ELSE 1 END"),
    "CASE of intervals": (
        "at - noon",
        "CASE {} WHEN interval '1 day' THEN noon - at WHEN '2 days' THEN at - noon END",
    ),
    "NULLIF": ("code", "nullif({}, 7)"),
    "NULLIF of text": ("label", "nullif({}, 'a')"),
    "NULLIF of floats": ("ratio", "nullif({}, 0.5)"),
    "COALESCE": ("code", "coalesce(nullif({}, 7), 1)"),
    "GREATEST": ("code", "greatest({}, 3, code)"),
    "IS DISTINCT FROM": ("flag", "({} IS DISTINCT FROM flag)"),
    "IS TRUE": ("flag", "(({} AND code > 1) IS TRUE)"),
    "ANY": ("flag", "({} > ANY ('{{false, false, true}}'))"),
    "row comparison": ("flag", "(({}, code) < (true, 5))"),
    "width_bucket": ("ratio", "width_bucket({}, 0, 9, 8)::float8"),
    "sign": ("code", "sign({}::numeric)::int"),
    "right": ("label", "right({}, 5)"),
    "split_part": ("label", "split_part({}, '-', 1)"),
    "ILIKE": ("label", "CASE WHEN {} ILIKE '%k%' THEN label ELSE 'k' END"),
    "months": ("at", "({} + interval '1 month 1 day')"),
    "date_trunc": ("at", "date_trunc('quarter', {})"),
    "age": ("at", "(noon + age({}, noon))"),
    "time zones": ("at", "({} AT TIME ZONE 'Asia/Tokyo' AT TIME ZONE 'Europe/Oslo')"),
}


@pytest.fixture(scope="module")
def session(module_db):
    module_db.execute("""
        CREATE TABLE t USING strata AS SELECT n % 10 AS code, chr(97 + n % 3) AS label, n % 3 = 0 AS flag,
            (n % 8 / 2.0)::float8 AS ratio, timestamp '2024-01-01 12:00' AS noon,
            timestamp '2024-01-01 12:00' + n % 4 * interval '1 day' AS at FROM generate_series(1, 200) n;
        ANALYZE t;
        CREATE FUNCTION opaque(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n; END';
        SET statement_timeout = '30s'""")
    return module_db


@pytest.mark.parametrize("name", WRAPPERS)
def test_nested(session, name):
    column, wrapper = WRAPPERS[name]
    expression, queries = column, []
    for level in range(1, LEVELS + 1):
        expression = wrapper.format(expression)
        if level in (2, 12, 24, LEVELS):
            queries += [
                f"SELECT {expression}, count(*) FROM t GROUP BY 1 ORDER BY 1",
                f"SELECT count(*) FROM t WHERE {expression} = {column}",
                f"SELECT max(code) FROM t WHERE ({expression}) IS NOT NULL",
            ]
    session.set("strata.engine", "off")
    expected = [session.rows(query) for query in queries]
    session.set("strata.engine", "cpu")
    assert [session.rows(query) for query in queries] == expected


def test_stacked_views_run_in_the_engine(session, engine):
    session.execute("DROP VIEW IF EXISTS v0 CASCADE; CREATE VIEW v0 AS SELECT code FROM t")
    for level in range(1, 6):
        branches = " ".join(f"WHEN {k} THEN {(k * 7 + level) % 30}" for k in range(30))
        session.execute(f"CREATE VIEW v{level} AS SELECT CASE code {branches} END AS code FROM v{level - 1}")
    session.set("strata.engine", "off")
    expected = session.value("SELECT sum(code) FROM v5")
    session.set("strata.engine", engine)
    assert session.value("SELECT sum(code) FROM v5") == expected
    assert "Engine:" in session.explain("SELECT sum(code) FROM v5", "ANALYZE")
