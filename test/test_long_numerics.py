"""Numerics past 128 bits are the engine's own work, with no lookup and no fallback."""

import psycopg
import pytest
from plan_probes import lookups_if_answered

SETUP = """
SELECT setseed(0.75);
-- Runs of nines and zeros make carries, and the rare corrections of long division.
CREATE FUNCTION digits(most int) RETURNS text LANGUAGE sql VOLATILE RETURN coalesce((
    SELECT left(string_agg((ARRAY['0000000', '9999999', '4294967296', '18446744073709551615', '5', (random() * 1e5)::int::text])
        [1 + floor(random() * 6)], ''), (random() * most)::int) FROM generate_series(1, 9)), '');
CREATE FUNCTION number(whole int, places int) RETURNS numeric LANGUAGE sql VOLATILE
RETURN ((ARRAY['-0', '0'])[1 + floor(random() * 2)] || digits(whole) || '.' || digits(places))::numeric;
CREATE TABLE t_heap AS
SELECT id, id % 5 AS g, number(20, 18)::numeric(38, 18) AS a, nullif(number(20, 18), 0) AS b,
    CASE WHEN id % 9 > 0 THEN number(45, 30) END AS c, number(0, 38)::numeric(39, 38) AS f, number(3, 1) AS s,
    CASE id % 50 WHEN 0 THEN 'NaN' WHEN 1 THEN 'Infinity' WHEN 2 THEN '-Infinity' ELSE number(41, 2) END AS odd
FROM generate_series(1, 6000) id;
CREATE TABLE t_strata USING strata AS TABLE t_heap;
ANALYZE;
"""
EXPRESSIONS = [
    "a * b, a * f, c * c",
    "a + c, f - a, -c, abs(c)",
    "a / b, c / b, s / b, f / b",
    "c % b, div(c, b), b % nullif(s, 0)",
    "round(c, 7), round(a * b), round(c, -30), trunc(c, 3), floor(c), ceil(f), round(f, 60)",
    "c < a, c = c + 0.0, f >= s, odd > c, odd = 'NaN'",
    "CASE WHEN g = 1 THEN a WHEN g = 2 THEN f ELSE c END, coalesce(c, odd), greatest(a, c, f)",
    "c IN (0, 5, 4294967296.00000000000000000000000000000000000000000), s IN (5, 1e60)",
    "c + 1e-70, scale(a * b), (a * f)::numeric(80, 4)",
]
QUERIES = [f"SELECT id, {expression} FROM {{t}} ORDER BY 2, id LIMIT 5999" for expression in EXPRESSIONS] + [
    "SELECT g, sum(a * b), avg(c), var_samp(a), min(c), max(a * f), count(DISTINCT c) FROM {t} GROUP BY 1",
    "SELECT id % 50 / 2, sum(odd), min(odd), max(odd) FROM {t} GROUP BY 1",
    "SELECT round(c, 30), round(f, 38) > 0, count(*) FROM {t} GROUP BY 1, 2",
    "SELECT count(*), count(DISTINCT odd) FROM {t}",
    "SELECT x.id, y.id FROM {t} x JOIN {t} y ON x.c = y.b",
    "SELECT x.id, h.c * x.f FROM {t} x JOIN t_heap h USING (id) WHERE h.c > x.a",
    "SELECT id, sum(c) OVER (w ROWS 3 PRECEDING), lag(c) OVER w, rank() OVER (ORDER BY odd) FROM {t} WINDOW w AS (ORDER BY id)",
    "SELECT g, array_agg(c ORDER BY c DESC, id), percentile_disc(0.5) WITHIN GROUP (ORDER BY f) FROM {t} GROUP BY 1",
    "SELECT g, bit_and(id | 64), bit_or(-id), bit_xor(id::int8 << 40), bit_xor(g::int2) FILTER (WHERE g > 2) FROM {t} GROUP BY 1",
    "SELECT id, bit_and(id) OVER w, bit_or(id) OVER w, bit_xor(id) OVER w FROM {t} WINDOW w AS (ORDER BY id ROWS 40 PRECEDING)",
]


@pytest.fixture(scope="module")
def twins(module_db):
    module_db.execute(SETUP)
    return module_db


@pytest.fixture
def session(twins, engine):
    twins.execute(f"RESET ALL; SET strata.engine = {engine}; SET strata.fallback = off; SET jit = off")
    return twins


def rows_of(session, query, table):
    return sorted(session.execute(f"SELECT r::text FROM ({query.replace('{t}', table)}) r").fetchall())


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
def test_native(session, query):
    assert rows_of(session, query, "t_strata") == rows_of(session, query, "t_heap")
    assert lookups_if_answered(session, query.replace("{t}", "t_strata")) == 0


def test_through_lookups(session):
    query = """SELECT sum(sqrt(abs(c))), max(s ^ 30), sum(odd * 2) FILTER (WHERE g > 2), max(c::text),
        sum((a * b)::numeric(80, 4)) FROM {t}"""
    assert rows_of(session, query, "t_strata") == rows_of(session, query, "t_heap")
    assert lookups_if_answered(session, query.replace("{t}", "t_strata")) > 0


@pytest.mark.parametrize(
    ("addend", "fits"),
    [
        ("'1200000000 hours'::interval + '0.000001 s'", True),
        ("'-1200000000 hours'::interval - '1073741824 days -1073741823 months'", True),
        ("'1300000000 hours'", False),
        ("'1073741824 days'", False),
        ("'-1073741825 months'", False),
    ],
)
def test_a_sum_of_intervals_has_an_intervals_range(session, addend, fits):
    with session.transaction(force_rollback=True):
        session.execute(
            f"CREATE TABLE spans USING strata AS SELECT ({addend})::interval AS i FROM t_heap LIMIT 2"
        )
        query = "SELECT sum(i)::text, avg(i)::text FROM spans"
        assert "groups" in session.explain(query)
        if fits:
            assert session.rows(query) == session.rows(
                "SELECT (i + i)::text, ((i + i) / 2)::text FROM spans LIMIT 1"
            )
        else:
            session.execute("SET LOCAL strata.fallback = on")
            with pytest.raises(psycopg.errors.DatetimeFieldOverflow, match="interval out of range"):
                session.execute(query)


def test_as_text(session):
    query = "SELECT id, (f % 7)::text, (c % nullif(s, 0))::text FROM {t} ORDER BY 2, 3, id LIMIT 5999"
    assert lookups_if_answered(session, query.replace("{t}", "t_strata")) is not None
    assert rows_of(session, query, "t_strata") == rows_of(session, query, "t_heap")
