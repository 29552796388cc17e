"""What the engine shows a role about rows that it may not select. Plans' permissions are in test_planner.py."""

import re

import psycopg
import pytest
from engine_probes import runs_on

from scripts.pgcluster import wait_until

ROLE = "security_clerk"


@pytest.fixture
def clerk(db, connect):
    """A session that sees one team's salaries, through row security and through a view."""
    db.execute(f"""
        DROP ROLE IF EXISTS {ROLE}; CREATE ROLE {ROLE};
        CREATE TABLE staff USING strata AS
            SELECT n % 2 AS team, (n % 2 * 100000 + n)::numeric AS salary, CASE n % 2 WHEN 0 THEN '7' ELSE 'secret' END AS code
            FROM generate_series(1, 20000) n;
        CREATE VIEW own_team WITH (security_barrier) AS SELECT * FROM staff WHERE team = 0;
        CREATE TABLE secured USING strata AS TABLE staff;
        ALTER TABLE secured ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own_team ON secured USING (team = 0);
        GRANT SELECT ON own_team, secured TO {ROLE};
        ANALYZE staff, secured""")
    session = connect()
    session.execute(f"SET ROLE {ROLE}; SET strata.engine = cpu")
    yield session
    db.execute(f"DROP OWNED BY {ROLE}")


@pytest.mark.parametrize("source", ["own_team", "secured"])
@pytest.mark.parametrize("setting", ["cpu", "off"])
def test_explain_does_not_count_hidden_rows(clerk, source, setting):
    """Both limits are above every visible salary; only one is above the hidden ones."""
    clerk.set("strata.engine", setting)
    options = "ANALYZE, COSTS OFF, TIMING OFF, BUFFERS OFF, SUMMARY OFF"
    low, high = (
        clerk.explain(f"SELECT count(*) FROM {source} WHERE salary > {limit}", options).replace(
            str(limit), ""
        )
        for limit in (110000, 990000)
    )
    assert low == high
    assert ("Engine: CPU" in low) == (setting == "cpu")


@pytest.mark.parametrize(("source", "table"), [("own_team", "staff"), ("secured", "secured")])
@pytest.mark.parametrize("setting", ["cpu", "off"])
def test_statistics_do_not_count_hidden_rows(db, clerk, source, table, setting):
    """As above, with a cold cache, so that the engine has to read what it needs."""
    db.execute(f"""
        ALTER TABLE {table} ADD bonus int;
        INSERT INTO {table} SELECT 1, 0, 'secret', 100000 + n FROM generate_series(1, 20000) n;
        INSERT INTO {table} SELECT 0, n, '7', 5 FROM generate_series(1, 20000) n;
        CREATE OR REPLACE VIEW own_team WITH (security_barrier) AS SELECT * FROM staff WHERE team = 0""")
    clerk.set("strata.engine", setting)
    counters = "SELECT pg_stat_get_xact_tuples_returned(%(t)s::regclass), pg_stat_get_xact_blocks_fetched(%(t)s::regclass)"

    def reads(limit):
        # The engine lets go of a query's columns just after it has answered.
        cached = "SELECT count(*) FROM strata.cache WHERE host_bytes > 0 AND table_name = %s::regclass"
        wait_until(
            lambda: db.execute("SELECT strata.evict(%s)", (table,)) and db.value(cached, (table,)) == 0
        )
        with clerk.transaction():
            (before,) = clerk.rows(counters, {"t": table})
            assert clerk.value(f"SELECT sum(salary) FROM {source} WHERE bonus > {limit}") is None
            (after,) = clerk.rows(counters, {"t": table})
        return [late - early for early, late in zip(before, after, strict=True)]

    reads(9)  # fills the session's own caches
    assert reads(110000) == reads(990000)
    assert runs_on(clerk, f"SELECT sum(salary) FROM {source} WHERE bonus > 9") == {"cpu": "CPU"}.get(setting)


@pytest.mark.parametrize("source", ["own_team", "secured"])
def test_hidden_values_raise_no_error(clerk, source):
    clerk.set("strata.fallback", "off")
    assert (
        clerk.value(f"SELECT sum(code::int) FROM {source} WHERE code::int > 0 AND 1 / (team - 1) < 0")
        == 70000
    )


def test_own_function_sees_no_hidden_value(clerk):
    seen = set()
    clerk.add_notice_handler(lambda notice: seen.add(notice.message_primary))
    clerk.execute("""
        CREATE FUNCTION pg_temp.shown(code text) RETURNS bool IMMUTABLE COST 0.01 LANGUAGE plpgsql AS
        $$ BEGIN RAISE NOTICE '%', code; RETURN true; END $$""")
    assert clerk.value("SELECT count(*) FROM secured WHERE pg_temp.shown(code) AND salary < 9") == 4
    assert seen == {"7"}


def test_lookup_sends_no_notice_about_hidden_values(db, clerk):
    db.execute("INSERT INTO secured VALUES (1, 1, '  ')")
    notices = []
    clerk.add_notice_handler(notices.append)
    assert runs_on(clerk, "SELECT sum(numnode(code::tsquery)) FROM secured") == "CPU"
    assert not notices


def test_reasons_for_fallbacks_are_not_shown(db, clerk):
    db.execute("UPDATE secured SET salary = 1e260; SET strata.engine = cpu")
    query = "SELECT sum(salary) FROM secured"
    assert re.search("Fallback: .*range", db.explain(query, "ANALYZE"))
    assert re.search("Fallback: (?!.*range)", clerk.explain(query, "ANALYZE"))
    assert "range" in db.value("SELECT last_fallback FROM strata.engine_status")
    assert clerk.value("SELECT last_fallback FROM strata.engine_status") is None


def test_status_shows_no_work_without_pg_read_all_stats(db, clerk):
    assert runs_on(clerk, "SELECT sum(salary) FROM secured") == "CPU"
    row = "SELECT jsonb_strip_nulls(to_jsonb(status)) FROM strata.engine_status status"
    of_the_host = {"pid", "threads", "gpu_startup_ms", "gpu_budget", "host_budget"}
    assert clerk.value(row).keys() - {"device", "driver", "gpu_problem"} == of_the_host
    db.execute(f"GRANT pg_read_all_stats TO {ROLE}")
    assert clerk.value(row).keys() == db.value(row).keys() > {"cache_hits", "host_used", "fallbacks"}


def test_reports_leave_out_what_a_role_cannot_read_in_full(db, clerk):
    db.execute(f"GRANT SELECT (team) ON staff TO {ROLE}; SELECT strata.prewarm('staff')")
    clerk.execute("SELECT strata.prewarm('secured')")
    assert db.value("SELECT count(DISTINCT table_name) FROM strata.cache") == 2
    assert clerk.rows("TABLE strata.cache") == []
    assert clerk.rows("SELECT table_name, column_name FROM strata.columns") == [("staff", "team")]
    for call in (
        "estimate_size('secured')",
        "estimate_size('staff')",
        "prewarm('staff')",
        "evict('secured')",
    ):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            clerk.execute(f"SELECT strata.{call}")


def test_cached_table_still_needs_its_privilege(db, clerk):
    db.set("strata.engine", "cpu")
    assert runs_on(db, "SELECT sum(salary) FROM staff") == "CPU"
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        clerk.rows("SELECT sum(salary) FROM staff")


@pytest.mark.parametrize(
    ("function", "query"),
    [
        ("sum(numeric)", "SELECT sum(salary) FROM secured"),
        ("abs(numeric)", "SELECT count(*) FROM secured WHERE abs(salary) > 3"),
        ("upper(text)", "SELECT count(*) FROM secured WHERE upper(code) > '1'"),
        ("lower(text)", "SELECT count(*) FROM secured WHERE lower(code) LIKE '7%'"),
        ("numeric_eq(numeric, numeric)", "SELECT count(*) FROM secured JOIN own_team USING (salary)"),
    ],
)
def test_function_needs_its_privilege(db, clerk, function, query):
    clerk.execute(f"SET enable_mergejoin = off; PREPARE p AS {query}")
    assert runs_on(clerk, "EXECUTE p") == "CPU"
    db.execute(f"REVOKE EXECUTE ON FUNCTION {function} FROM PUBLIC")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        clerk.rows("EXECUTE p")


def test_function_that_only_strata_calls_needs_no_privilege(db, clerk):
    db.execute("REVOKE EXECUTE ON FUNCTION numeric_div FROM PUBLIC")
    assert clerk.value("SELECT avg(salary) FROM secured") == 10001


def test_copied_database_shares_no_later_data(cluster):
    """Both have the same table OIDs, segments and dictionaries to start with."""
    query = "SELECT upper(word), count(*) FROM words GROUP BY 1 ORDER BY 1"
    cluster.create_database("original")
    with cluster.connect("original") as original:
        original.execute(
            "CREATE TABLE words USING strata AS SELECT 'a' AS word FROM generate_series(1, 5000)"
        )
        original.execute("CREATE DATABASE duplicate TEMPLATE original")
    for name in ("original", "duplicate"):
        with cluster.connect(name) as session:
            session.execute(
                f"SET strata.engine = cpu; SET strata.fallback = off; INSERT INTO words VALUES ('{name}')"
            )
            assert session.rows(query) == [("A", 5000), (name.upper(), 1)]
        cluster.drop_database(name)
