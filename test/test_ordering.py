"""The engine sorts its result: ORDER BY, LIMIT, DISTINCT ON, ranking windows and percentiles."""

import psycopg
import pytest
from plan_probes import passes

# `id` makes every order total. There are enough rows for a limit to be applied by histograms first.
TABLE = """
CREATE TABLE {am} (id int, small int2, big int8, price numeric(12, 2), real float8, flag bool, at timestamptz,
                   few text, many text, padded char(6), code uuid) USING {am};
INSERT INTO {am}
SELECT n, nullif(n * 7 % 40 - 20, 3),
       CASE n % 500 WHEN 0 THEN -9223372036854775808 WHEN 1 THEN 9223372036854775807 WHEN 2 THEN NULL
                    ELSE hashint8extended(n, 0) END,
       nullif(n * 31 % 5003 - 2000, 7) / 4.0,
       CASE WHEN n % 90 < 6 THEN ('{{NaN,Infinity,-Infinity,0,-0,NULL}}'::float8[])[n % 90 + 1]
            ELSE hashint4(n) / 1e5 END,
       (ARRAY[true, false, NULL])[n % 3 + 1],
       CASE n % 700 WHEN 0 THEN 'infinity' ELSE timestamptz '2024-01-01' + n * 37 % 9001 * interval '1 hour' END,
       (ARRAY['b', 'B', 'a b', 'ab', 'é', '', 'a', 'Z', NULL, 'a '])[n % 10 + 1],
       CASE WHEN n % 97 > 0 THEN (ARRAY['a shared start ', 'A shared start '])[n % 2 + 1] || md5(n::text) END,
       (ARRAY['a', E'a\\t', 'a b', '', NULL, 'B'])[n % 6 + 1], md5((n % 5000)::text)::uuid
FROM generate_series(1, 12000) n;
ANALYZE {am};
"""
KEYS = [
    "small", "big", "price", "real", "flag", "at", "few", "many", "padded", "code", "big * 1e10", "small % 3",
    'few COLLATE "und-x-icu"', 'many COLLATE "und-x-icu"', 'padded COLLATE "und-x-icu"',
    'many COLLATE "C.utf8"', "to_jsonb(many)", "left(many, 17)::bpchar", "right(many, id % 20)",
    "repeat(many, 2)", "(right(many, id % 9) || '  ')::bpchar", "substr(uuid_send(code) || '\\x0000', 14, id % 6)",
]  # fmt: skip


@pytest.fixture(scope="module")
def twins(module_db):
    for am in ("heap", "strata"):
        module_db.execute(TABLE.format(am=am))
    return module_db


@pytest.fixture
def session(twins):
    twins.execute("RESET ALL; SET strata.engine = cpu; SET strata.fallback = off")
    return twins


def check(session, query, sorted_by_engine=True):
    """Returns the plan, once the rows have matched the heap's, in order."""
    assert repr(session.rows(query.format("strata"))) == repr(session.rows(query.format("heap"))), query
    plan = session.explain(query.format("strata"), "ANALYZE, COSTS OFF")
    assert "Engine: " in plan
    assert ("Sort Key" not in plan) == sorted_by_engine, plan
    return plan


@pytest.mark.parametrize("key", KEYS)
def test_order_by(session, key):
    for direction in ("", "DESC", "NULLS FIRST", "DESC NULLS LAST"):
        for limit in ("", "LIMIT 1", "LIMIT 150 OFFSET 90"):
            check(session, f"SELECT id FROM {{}} ORDER BY {key} {direction}, id {limit}")


@pytest.mark.parametrize("key", ["price / (id % 7 + 1)", "big * 1e10", "-big::numeric * 2"])
@pytest.mark.parametrize("direction", ["", "DESC NULLS LAST"])
def test_a_limit_sorts_few_rows_though_its_key_is_wide(session, engine, key, direction):
    session.set("strata.engine", engine)
    query = f"SELECT id FROM {{}} ORDER BY {key} {direction}, id LIMIT 30"
    check(session, query)
    kept = [one["out"] for one in passes(session, query.format("strata")) if one["in"] == 12000]
    assert 30 <= kept[-1] < 300


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id, many, few FROM {} ORDER BY flag, few DESC, big, real DESC, price, many, id",
        "SELECT id FROM {} WHERE id < 0 ORDER BY many, real",
        "SELECT id, many FROM {} WHERE id = 97 ORDER BY many, few",
        "SELECT id FROM {} WHERE few IS NULL ORDER BY few, id DESC",
        "SELECT id FROM {} ORDER BY id DESC LIMIT NULL OFFSET 11990",
        "SELECT id FROM {} WHERE small > 15 ORDER BY big DESC, id LIMIT 20000",
        "SELECT small, flag FROM {} ORDER BY small DESC NULLS LAST, flag FETCH FIRST 150 ROWS WITH TIES",
        "SELECT n, count(*) FROM generate_series(1, 900, 400) n, "
        "LATERAL (SELECT small FROM {} ORDER BY small FETCH FIRST n ROWS WITH TIES) s GROUP BY n",
        "SELECT a.id FROM {0} a JOIN {0} b USING (code) ORDER BY b.big, a.id, b.id LIMIT 9",
        "SELECT id, sum(price) FROM {} GROUP BY id ORDER BY 2 DESC NULLS LAST, 1 LIMIT 9",
        "SELECT few, small, count(*) FROM {} GROUP BY ROLLUP (1, 2) ORDER BY avg(price), grouping(few, small), 1, 2",
        "SELECT DISTINCT padded, flag FROM {} ORDER BY 1 DESC, 2",
        "SELECT DISTINCT ON (few, flag) few, flag, id FROM {} ORDER BY flag, few, big DESC, id",
        "SELECT id, lag(id) OVER (PARTITION BY few ORDER BY at, id) FROM {}",
        "SELECT small, mode() WITHIN GROUP (ORDER BY few) FROM {} GROUP BY small",
        "SELECT many, percentile_disc(0.5) WITHIN GROUP (ORDER BY big) FROM {} GROUP BY 1 ORDER BY 1",
        "SELECT few, flag, percentile_cont(0.37) WITHIN GROUP (ORDER BY real), "
        "percentile_disc(1) WITHIN GROUP (ORDER BY price) FROM {} GROUP BY 1, 2 ORDER BY 1, 2",
    ],
)
def test_ordered_shapes(session, query):
    check(session, query)


@pytest.mark.parametrize("collation", ["C", "C.utf8", "und-x-icu"])
@pytest.mark.parametrize("direction", ["", "DESC", "NULLS FIRST", "DESC NULLS LAST"])
def test_the_first_rows_by_a_text_with_ties_and_mostly_nulls(session, collation, direction):
    for key in ("left(many, 18)", "CASE WHEN id % 5 = 0 THEN many END"):
        order = f'ORDER BY ({key}) COLLATE "{collation}" {direction}'
        check(session, f"SELECT id FROM {{}} {order}, id LIMIT 7")
        check(
            session, f"SELECT id FROM (SELECT id FROM {{}} {order} FETCH FIRST 7 ROWS WITH TIES) t ORDER BY 1"
        )


def test_postgres_finishes_an_order_that_the_engine_starts(session):
    plan = check(session, "SELECT id FROM {} ORDER BY small, ROW(id) LIMIT 400", sorted_by_engine=False)
    assert "top rows #1 (small)" in plan


@pytest.mark.parametrize(
    ("query", "computed", "rows"),
    [
        ("SELECT 1 / (id - {zero_at}) FROM strata ORDER BY id LIMIT 2", 2, [0, -1]),
        (
            "SELECT 1 / (id - {zero_at}) FROM strata ORDER BY id, ROW(1 / (id - {zero_at})) LIMIT 2",
            3,
            [0, 0],
        ),
    ],
)
def test_only_the_leading_rows_raise_errors(session, query, computed, rows):
    """As over an index on id, where an incremental sort reads one row ahead."""
    assert session.column(query.format(zero_at=computed + 1)) == rows
    assert "Engine: " in session.explain(query.format(zero_at=computed + 1), "ANALYZE")
    with pytest.raises(psycopg.errors.DivisionByZero):
        session.execute(query.format(zero_at=computed))


@pytest.mark.parametrize("key", ["a.at::date", "a.id + b.small", "a.id + (SELECT 1)"])
def test_an_order_that_no_index_could_give_raises_for_rows_past_the_limit(session, key):
    session.execute("SET strata.fallback = on")
    query = f"SELECT 1 / (a.id - 6000) FROM {{0}} a JOIN {{0}} b USING (id) ORDER BY {key} LIMIT 1"
    assert "StrataQuery" in session.explain(query.format("strata"))
    for am in ("heap", "strata"):
        with pytest.raises(psycopg.errors.DivisionByZero):
            session.rows(query.format(am))


def test_an_aggregate_that_the_backend_finishes_is_sorted_in_the_engine(session):
    check(session, "SELECT small, sum(at - '2024-01-01') FROM {} WHERE isfinite(at) GROUP BY 1 ORDER BY 2, 1")


@pytest.mark.parametrize(
    ("window", "condition", "stops_early"),
    [
        ("row_number() OVER (PARTITION BY few ORDER BY big, id)", "n <= 3", True),
        ("row_number() OVER (PARTITION BY few ORDER BY big, id)", "2 = n", True),
        ("row_number() OVER (ORDER BY big, id)", "n < 5", True),
        ("rank() OVER (PARTITION BY flag ORDER BY small)", "n <= 2", True),
        ("dense_rank() OVER (PARTITION BY flag ORDER BY small)", "n <= 2", False),
        ("row_number() OVER (PARTITION BY few ORDER BY big, id)", "n > 1195", False),
    ],
)
def test_ranking_windows_get_the_first_rows_of_each_partition(session, window, condition, stops_early):
    query = f"SELECT count(*), sum(id * n) FROM (SELECT id, {window} AS n FROM {{}}) s WHERE {condition}"
    plan = check(session, query)
    assert "-> window" in plan
    assert ("top rows" in plan) == stops_early


def test_other_functions_of_a_ranking_window_see_every_row(session):
    check(
        session,
        "SELECT sum(later) FROM (SELECT row_number() OVER w AS n, lead(id, 5) OVER w AS later FROM {} "
        "WINDOW w AS (PARTITION BY few ORDER BY id)) s WHERE n <= 2",
    )


def test_the_fallback_plan_gives_the_same_order(session):
    session.set("strata.fallback", "on")
    for query in (
        "SELECT id FROM {} WHERE id < (SELECT 1e260) ORDER BY -small, few, id LIMIT 7 OFFSET 3",
        "SELECT few FROM {} WHERE id < (SELECT 1e260) GROUP BY few ORDER BY sum(price) * 2, few",
    ):
        assert session.rows(query.format("strata")) == session.rows(query.format("heap"))
        assert "Fallback" in session.explain(query.format("strata"), "ANALYZE")


def test_order_on_the_gpu(session, gpu):
    session.set("strata.engine", "gpu")
    check(session, "SELECT id, many, few, code FROM {} ORDER BY flag, many DESC, id LIMIT 50")


@pytest.mark.parametrize(
    "keys",
    [
        "big",  # the leading bits of one word tell most rows apart
        "code DESC, big",  # short runs tie in whole words
        "hashint8extended(id / 9, 1), real",
        "hashint8extended(id % 3, 1), at, big DESC",  # long runs in the first word
        "CASE WHEN id % 300 > 0 THEN hashint8extended(id, 2) END, big",  # one run that a sample seldom meets
        "hashint8extended(id % 4, 3), hashint8extended(id % 3, 4)",  # nothing but the last key decides
        "many",
    ],
)
def test_ties_that_the_gpus_radix_sort_leaves(session, gpu, keys):
    session.set("strata.engine", "gpu")
    check(session, f"SELECT id FROM {{}} ORDER BY {keys}, id")


def test_rows_that_many_threads_sort(session):
    rows = "(SELECT a.*, a.id * 30 + b.id AS n FROM {0} a JOIN {0} b ON b.id <= 25) s"
    for query in (
        f"SELECT n FROM {rows} ORDER BY few DESC, real, price NULLS FIRST, n",
        f"SELECT DISTINCT ON (small) small, n FROM {rows} ORDER BY small, big DESC, n",
        f"SELECT flag, percentile_disc(0.3) WITHIN GROUP (ORDER BY n) FROM {rows} GROUP BY flag ORDER BY flag",
    ):
        check(session, query)


def test_distinct_on_raises_for_the_rows_that_it_drops(session):
    query = "SELECT DISTINCT ON (id % 2) 1 / (id - {zero_at}) FROM strata ORDER BY id % 2 DESC, id"
    assert session.column(query.format(zero_at=0)) == [1, 0]
    assert "Engine: " in session.explain(query.format(zero_at=0), "ANALYZE")
    session.set("strata.fallback", "on")
    with pytest.raises(psycopg.errors.DivisionByZero):
        session.execute(query.format(zero_at=3))


@pytest.mark.parametrize(
    "value",
    [
        "round(id % 4, id % 3)",
        "(id % 4 * 6)::numeric / (ARRAY[2, 2.0000000000000000000000, 2.0])[id % 3 + 1]",
        "(ARRAY['0', '-0', '-0', '1', '0', '-1', NULL]::float8[])[id % 7 + 1]",
        "rpad(id % 4 || 'a', 2 + id % 3)::bpchar",
        "ARRAY[round(id % 4, id % 3)]",
        "(ARRAY['30 days', '1 month', '720 hours', '1 day']::interval[])[id % 4 + 1]",
    ],
)
def test_which_of_equal_extremes_a_window_shows(session, engine, value):
    session.set("strata.engine", engine)
    check(
        session,
        f"SELECT min(v) OVER w::text, max(v) OVER w::text FROM (SELECT id, {value} AS v FROM {{}}) s "
        "WHERE id < 200 WINDOW w AS (ORDER BY id ROWS 9 PRECEDING) ORDER BY id",
    )


def test_a_windows_extreme_keeps_a_subquerys_order(session):
    query = "SELECT id, row_number() OVER (), max(many || few) OVER () FROM (TABLE {} ORDER BY id DESC) s"
    check(session, query)
