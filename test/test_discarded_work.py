"""What PostgreSQL computes and then discards still raises its errors."""

import pytest
from engine_probes import outcome
from plan_probes import engine_ran

TABLE = """
CREATE TABLE {0} USING {0} AS
SELECT n AS id, n % 5 AS g, nullif(n, 7)::text AS t, (n % 9)::numeric(8, 2) AS m,
       timestamp '294276-12-01' + n * interval '1 minute' AS late
FROM generate_series(1, 3000) n;
ANALYZE {0}
"""
RANKS = "SELECT sum(r) FROM (SELECT rank() OVER (ORDER BY {} RANGE BETWEEN CURRENT ROW AND {{1}} FOLLOWING) r FROM {{0}}) s"


@pytest.fixture(scope="module")
def session(module_db):
    for am in ("heap", "strata"):
        module_db.execute(TABLE.format(am))
    module_db.set("strata.engine", "cpu")
    return module_db


@pytest.mark.parametrize(
    "query",
    [
        "SELECT g, {1} FROM {0} GROUP BY g HAVING max(id) > 2998 ORDER BY 1",
        "SELECT g, {1} FROM {0} GROUP BY g ORDER BY max(id) DESC LIMIT 1",
        "SELECT g, {1} FROM {0} GROUP BY ROLLUP (g) HAVING max(id) = 2999",
        "SELECT s.* FROM (SELECT g, max(id) AS top, {1} FROM {0} GROUP BY g) s JOIN {0} u ON top = u.id + 2999",
        "SELECT count(*) FROM (SELECT g, {1} FROM {0} GROUP BY g ORDER BY max(id) DESC LIMIT 1) s (g, a) "
        "WHERE a IS NOT NULL",
    ],
)
def test_an_aggregate_of_a_group_that_is_dropped(session, query):
    harmless, failing = (f"jsonb_object_agg({key}, id)" for key in ("id", "t"))
    assert session.rows(query.format("strata", harmless)) == session.rows(query.format("heap", harmless))
    assert engine_ran(session, query.format("strata", harmless))
    for am in ("heap", "strata"):
        assert outcome(session, query.format(am, failing)) == "22023"


@pytest.mark.parametrize(
    ("key", "harmless", "failing"),
    [("m", "1", "'NaN'"), ("m", "1", "'Infinity'"), ("late", "'1 day'", "'1 year'")],
)
def test_a_frame_that_no_function_heeds(session, key, harmless, failing):
    query = RANKS.format(key)
    assert engine_ran(session, query.format("strata", harmless))
    for offset in (harmless, failing):
        assert outcome(session, query.format("strata", offset)) == outcome(
            session, query.format("heap", offset)
        )


@pytest.mark.parametrize(
    ("value", "sqlstate"),
    [
        ("(1 / (id - {0}))::text", "22012"),
        ("to_jsonb(1 / (id - {0}))", "22012"),
        ("'n' || CASE WHEN g < 9 THEN (1 / (id - {0}))::text END", "22012"),
        ("substr(t, 1, abs(id - {0}) - 1)", "22011"),
        ("replace('[' || id || ']', '[{0}]', '[')::jsonb", "22P02"),
    ],
)
def test_a_string_of_a_row_past_the_limit(session, value, sqlstate):
    query = (
        "SELECT {} FROM (SELECT id, g, t, count(*) AS n FROM {} GROUP BY 1, 2, 3) s ORDER BY n + id LIMIT 3"
    )
    harmless = value.format(9999)
    assert session.rows(query.format(harmless, "strata")) == session.rows(query.format(harmless, "heap"))
    assert engine_ran(session, query.format(harmless, "strata"))
    for am in ("heap", "strata"):
        assert outcome(session, query.format(value.format(2000), am)) == sqlstate


@pytest.mark.parametrize("operation", ["UNION", "UNION ALL", "INTERSECT", "EXCEPT ALL"])
def test_the_order_of_a_set_operations_member(session, operation):
    query = f"""SELECT count(*) FROM ((SELECT g FROM {{0}} GROUP BY g ORDER BY 1 / (min(id) - {{1}}))
        {operation} SELECT id FROM {{0}}) s"""
    assert session.rows(query.format("strata", 9)) == session.rows(query.format("heap", 9))
    assert engine_ran(session, query.format("strata", 9))
    for am in ("heap", "strata"):
        assert outcome(session, query.format(am, 2)) == "22012"


@pytest.mark.parametrize(
    "tables",
    [
        "{0} a",
        "{0} a JOIN {0} b USING (id)",
        "{0} a LEFT JOIN {0} b ON a.id = b.g",
        "(SELECT g, count(*) FROM {0} WHERE id > (SELECT generate_series(1, 2)) GROUP BY g) a",
    ],
)
def test_a_condition_on_no_column_spares_the_others(session, tables):
    query = f"""SELECT count(*) FROM {tables} WHERE CASE WHEN a.g = 1 THEN (SELECT generate_series(1, 2)) > 0 END
        AND EXISTS (SELECT FROM {{0}} WHERE id = {{1}})"""
    for am in ("heap", "strata"):
        assert outcome(session, query.format(am, -1)) == [(0,)]
        assert outcome(session, query.format(am, 1)) == "21000"
    assert engine_ran(session, query.format("strata", -1))


def assert_both(session, query, wanted):
    for am in ("heap", "strata"):
        assert outcome(session, query.format(am)) == wanted


@pytest.mark.parametrize("order", ["60 / (id - 9999) DESC, id", "g, id + length(current_user)"])
def test_a_row_past_the_limit_of_an_order_that_no_index_surely_gives(session, order):
    query = f"SELECT 1 / (id - {{}}) FROM {{}} ORDER BY {order} LIMIT 3"
    assert engine_ran(session, query.format(9999, "strata"))
    assert_both(session, query.format(2000, "{}"), "22012")


@pytest.mark.parametrize("value", ["(SELECT g FROM {0} LIMIT 2)", "abs((SELECT generate_series(1, 2))) + 1"])
def test_a_subquery_of_two_rows_raises_where_a_row_comes_to_it(session, value):
    query = f"SELECT sum(CASE WHEN id = {{1}} THEN {value} ELSE 1 / (id - {{2}}) END) FROM {{0}}"
    assert_both(session, query.format("{0}", 9, 5), "22012")
    assert_both(session, query.format("{0}", 5, 9), "21000")
    assert_both(session, query.format("{0}", 0, 9999), [(0,)])
    single = query.replace("LIMIT 2", "LIMIT 1").replace("(1, 2)", "(1, 1)")
    assert engine_ran(session, single.format("strata", 5, 9999))


def test_a_feed_raises_after_the_members_before_it(session):
    query = """SELECT count(DISTINCT n) FROM (SELECT 1 / (id - {1}) FROM {0}
        UNION ALL SELECT generate_series(1, 2, {2} * id) FROM heap WHERE id = 1) s (n)"""
    assert engine_ran(session, query.format("strata", 9999, 1))
    assert_both(session, query.format("{0}", 5, 0), "22012")
    assert_both(session, query.format("{0}", 9999, 0), "22023")


def test_a_feed_that_has_nothing_to_be_joined_to_is_not_read(session):
    query = "SELECT count(*) FROM {0} JOIN generate_series(date '2000-01-01', '2001-01-01', '0') s ON id = 1 AND g = 3"
    assert_both(session, query, [(0,)])
    assert engine_ran(session, query.format("strata"))


def test_a_feeds_subquery_waits_for_a_row_of_the_outer_side(session):
    query = """SELECT count(*) FROM {0} a WHERE a.id = {1} AND a.g = 1
        AND NOT EXISTS (SELECT FROM heap b WHERE b.id = a.g + a.id AND b.g = (SELECT generate_series(1, 2)))"""
    assert_both(session, query.format("{0}", 2), [(0,)])
    assert engine_ran(session, query.format("strata", 2))
    assert_both(session, query.format("{0}", 1), "21000")


def test_no_comparison_passes_a_subquery_behind_a_policy(session):
    query = "SELECT count(*) FROM {0} WHERE g = 7 AND id < (SELECT generate_series(1, {1}))"
    with session.transaction(force_rollback=True):
        for am in ("heap", "strata"):
            session.execute(f"""ALTER TABLE {am} ENABLE ROW LEVEL SECURITY;
                CREATE POLICY shown ON {am} USING (g IN (SELECT generate_series(1, 3)))""")
        session.execute("SET LOCAL ROLE pg_read_all_data")
        assert_both(session, query.format("{0}", 1), [(0,)])
        for am in ("heap", "strata"):
            with session.transaction(force_rollback=True):
                assert outcome(session, query.format(am, 2)) == "21000"
