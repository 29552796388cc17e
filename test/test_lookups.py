"""PostgreSQL as a step of a pipeline: functions and aggregates that the engine lacks, a user's among them."""

import psycopg
import pytest
from engine_probes import status, without_engine
from plan_probes import lookups_if_answered

SETUP = """
CREATE TABLE t USING strata AS
SELECT id, id % 10 AS few, id * 1000003::int8 AS many, 'w' || id % 700 AS word FROM generate_series(1, 20000) id;
CREATE TABLE side USING strata AS SELECT n AS few, n * n AS square FROM generate_series(0, 9) n;
CREATE TABLE log (entry int);
CREATE FUNCTION tagged(a anyelement, b anyelement) RETURNS text LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$BEGIN RETURN a || ':' || b; END$$;
CREATE FUNCTION below(x int, most int) RETURNS int LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
AS $$BEGIN IF x >= most THEN RAISE 'too large' USING ERRCODE = '22003'; END IF; RETURN x; END$$;
CREATE FUNCTION chatty(x int) RETURNS int LANGUAGE plpgsql STABLE AS $$BEGIN RAISE NOTICE 'saw %', x; RETURN x; END$$;
CREATE FUNCTION write(x int) RETURNS int LANGUAGE sql AS 'INSERT INTO log VALUES (x) RETURNING x';
CREATE FUNCTION writing(x int) RETURNS int LANGUAGE plpgsql STABLE AS $$BEGIN RETURN write(x); END$$;
CREATE FUNCTION squared(x int) RETURNS bigint LANGUAGE plpgsql STABLE AS $$BEGIN RETURN (SELECT sum(square) FROM side WHERE few = x); END$$;
CREATE FUNCTION napping(x int) RETURNS int LANGUAGE plpgsql STABLE AS $$BEGIN PERFORM pg_sleep(9); RETURN x; END$$;
ANALYZE;
SET strata.engine = cpu;
"""


@pytest.fixture
def session(db):
    db.execute(SETUP)
    return db


@pytest.mark.parametrize(
    ("query", "values"),
    [
        ("SELECT tagged(few, 1), count(*) FROM t GROUP BY 1 ORDER BY 1", 10),
        ("SELECT count(*) FROM t WHERE tagged(word, few::text) > 'w5'", 700),
        ("SELECT count(DISTINCT md5(many::text)) FROM t WHERE id <= 300", 300),
        ("SELECT sum(CASE WHEN id < 50 THEN below(id, 50) END) FROM t", 49),
        ("SELECT count(*) FROM t WHERE few < 3 AND below(few, 3) > 0", 3),
        ("SELECT sum(squared(few)) FROM t", 10),
        ("SELECT count(*) FROM t JOIN side USING (few) WHERE tagged(id % 20, square) LIKE '1%'", 20),
        (
            "SELECT few, sum(id), length(json_object_agg(word, id ORDER BY id)::text) FROM t GROUP BY 1 ORDER BY 1",
            10,
        ),
    ],
)
def test_once_for_each_distinct_operand_that_reaches_it(session, query, values):
    assert session.rows(query) == without_engine(session, query)
    assert lookups_if_answered(session, query) == values


def test_deleted_rows_never_reach_it(session):
    session.execute("DELETE FROM t WHERE few = 9")
    assert lookups_if_answered(session, "SELECT sum(below(few, 9)) FROM t") == 9


def test_a_redefined_function_gives_its_new_answers(session):
    query = "SELECT sum(below(few, 99)) FROM t"
    assert session.value(query) == 90000
    session.execute(
        "CREATE OR REPLACE FUNCTION below(x int, most int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN 1; END'"
    )
    assert session.value(query) == 20000


def test_an_error_comes_from_postgres_own_plan(session):
    with pytest.raises(psycopg.errors.NumericValueOutOfRange):
        session.execute("SELECT sum(below(id, 19000)) FROM t")
    assert session.rows("SELECT id FROM t WHERE below(id, 19000) > 1 AND few > 1 LIMIT 1") == [(2,)]


def test_notices_and_writes_happen_once_a_row(session):
    notices = []
    session.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    before = status(session, "fallbacks")
    assert session.value("SELECT sum(chatty(few)) FROM t WHERE id <= 20") == 90
    assert notices == [f"saw {id_ % 10}" for id_ in range(1, 21)]
    assert session.value("SELECT sum(writing(few)) FROM t WHERE id <= 20") == 90
    assert session.value("SELECT count(*) FROM log") == 20
    assert status(session, "fallbacks") == before + 2


def test_beside_a_parallel_fallback(session):
    session.execute(
        "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0"
    )
    assert lookups_if_answered(session, "SELECT sum(below(few, 99)) FROM t") == 10


def test_a_timeout_is_not_caught(session):
    session.execute("SET statement_timeout = 200")
    with pytest.raises(psycopg.errors.QueryCanceled):
        session.execute("SELECT sum(napping(few)) FROM t")
    session.execute("RESET statement_timeout")
    assert lookups_if_answered(session, "SELECT sum(below(few, 99)) FROM t") == 10


def test_a_group_shows_one_of_its_own_values(session, icu):
    session.execute("""
        CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE TABLE names (team int, name text COLLATE caseless) USING strata;
        INSERT INTO names VALUES (1, 'BOB'), (1, 'bob'), (2, 'Bob'), (2, 'Bob'), (1, 'boB');
        DELETE FROM names WHERE name COLLATE "C" IN ('BOB', 'boB');
        SET strata.fallback = off""")
    query = "SELECT team, name, count(*) FROM names GROUP BY 1, 2 ORDER BY 1"
    assert session.rows(query) == [(1, "bob", 1), (2, "Bob", 2)]
    assert "groups #1 (team, name)" in session.explain(query)


SHARING = """
SET parallel_setup_cost = 0; SET max_parallel_workers_per_gather = 2;
CREATE FUNCTION process(x int) RETURNS int LANGUAGE plpgsql STABLE PARALLEL SAFE
AS $$BEGIN PERFORM pg_sleep(0.002); RETURN pg_backend_pid(); END$$;
"""


@pytest.mark.parametrize(
    ("change", "is_shared"),
    [
        ("", True),
        ("ALTER FUNCTION process PARALLEL RESTRICTED", False),
        ("SET max_parallel_workers_per_gather = 0", False),
        ("SET max_parallel_workers = 0", False),
    ],
)
def test_workers_share_a_parallel_safe_function(session, change, is_shared):
    session.execute(f"{SHARING}; SET strata.fallback = off; {change}")
    processes = session.value("SELECT count(DISTINCT process(id)) FROM t WHERE id <= 300")
    assert (processes > 1) == is_shared


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*), max(tagged(word, id::text)), sum(length(tagged(id, few))) FROM t",
        "SELECT sum(hashtext(repeat(tagged(id, id), 500))) FROM t",
        "SELECT sum(factorial(30 + id % 9) + below(id, 30000)), count(nullif(below(id, 30000) % 7, 0)) FROM t",
        "SELECT id % 5000, json_object_agg(word, id ORDER BY id)::text FROM t GROUP BY 1 ORDER BY 1",
    ],
)
def test_workers_give_the_same_answers(session, query):
    session.execute(SHARING)
    assert lookups_if_answered(session, query) >= 5000
    assert session.rows(query) == without_engine(session, query)


def test_workers_see_parameters_and_this_transactions_rows(session):
    session.execute(f"""{SHARING}; ALTER FUNCTION squared PARALLEL SAFE; SET plan_cache_mode = force_generic_plan;
                        PREPARE shifted(int) AS SELECT sum(squared(id - $1)) FROM t WHERE id <= 600""")
    with session.transaction():
        session.execute("INSERT INTO side SELECT n, 1 FROM generate_series(10, 5000) n")
        assert session.value("EXECUTE shifted(-9)") == 600


def test_a_workers_error_or_notice_comes_as_on_heap(session):
    session.execute(f"""{SHARING}; ALTER FUNCTION chatty PARALLEL SAFE;
        CREATE FUNCTION late(x int) RETURNS int LANGUAGE plpgsql STABLE PARALLEL SAFE
        AS $$BEGIN PERFORM pg_sleep(0.001); RETURN CASE WHEN x > 200 THEN chatty(x) END; END$$""")
    with pytest.raises(psycopg.errors.NumericValueOutOfRange):
        session.execute("SELECT sum(below(id, 19000)) FROM t")
    notices = []
    session.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    session.execute("SELECT sum(late(id)) FROM t WHERE id <= 210")
    assert sorted(notices) == [f"saw {id}" for id in range(201, 211)]


def test_a_costly_condition_waits_for_a_join_that_drops_rows(session):
    session.execute(
        "CREATE TABLE names USING strata AS SELECT id, 'name ' || id AS name FROM t; ANALYZE names"
    )
    query = "SELECT count(*) FROM names JOIN side ON {} = few WHERE md5(name) < '8'"
    assert lookups_if_answered(session, query.format("id")) == 9
    assert lookups_if_answered(session, query.format("90 / id")) == 20000
    assert session.rows(query.format("id")) == without_engine(session, query.format("id"))
