"""Queries at and past the engine's limits get heap's answers: from the engine, or else from PostgreSQL."""

import pytest
from engine_probes import runs_on, without_engine
from plan_probes import lookups_if_answered

from bench import growth


@pytest.fixture(scope="module")
def session(module_db):
    module_db.set("default_table_access_method", "strata")
    module_db.set("strata.engine", "cpu")
    growth.create_tables(module_db)
    return module_db


def nested(depth):
    return "SELECT sum(" + "abs(" * depth + "id" + " - 1)" * depth + ") FROM t"


def repeated_operand(depth):
    """The translation uses each operand several times, which must not multiply the work."""
    return "SELECT sum(" + "nullif(greatest(" * depth + "id" + ", k), 5)" * depth + ") FROM t"


def distinct_counts(count):
    return f"SELECT {', '.join(f'count(DISTINCT id % {i + 1})' for i in range(count))} FROM u"


WITHIN = [
    (distinct_counts, 100),
    (nested, 40),
    (repeated_operand, 12),
    (growth.joins, 20),
    (growth.sums, 1000),
    (growth.alternatives, 1000),
    (growth.branches, 150),
    (growth.number_list, 100000),
    (growth.word_list, 100000),
    (growth.unions, 60),
]
PAST = [
    (distinct_counts, 1000),
    (nested, 1000),
    (repeated_operand, 200),
    (growth.joins, 80),
    (growth.sums, 1600),
    (growth.alternatives, 10000),
    (growth.branches, 5000),
    (growth.unions, 500),
]


@pytest.mark.parametrize(("shape", "size"), WITHIN + PAST)
def test_large_query(session, shape, size):
    query = shape(size)
    assert session.rows(query) == without_engine(session, query)
    if (shape, size) in WITHIN:
        assert runs_on(session, query) == "CPU"


@pytest.mark.parametrize("function", ["factorial(n) % 7 = 0", "repeat('x', n * 5) = left('xxxxx', id)"])
def test_lookup_skips_the_values_between_those_of_the_rows(session, function):
    with session.transaction(force_rollback=True):
        session.execute("CREATE TABLE ends USING strata AS VALUES (5, 1::int2), (0, 3000::int2)")
        query = f"SELECT count(*) FILTER (WHERE {function}) FROM ends e(id, n)"
        assert session.value(query) == 1
        assert lookups_if_answered(session, query) <= 4


def test_1600_columns(session):
    growth.create_wide(session, 1600)
    for query in (growth.maxima(1600), growth.columns(1600)):
        assert sorted(session.rows(query)) == sorted(without_engine(session, query))
        assert runs_on(session, query) == "CPU"


def test_1000_partitions(session):
    growth.create_partitioned(session, 1000)
    query = growth.partitions(1000)
    assert session.rows(query) == [(1000, 200009999)]
    assert runs_on(session, query) == "CPU"


def test_large_value(session):
    session.execute(
        "CREATE TABLE texts USING strata AS SELECT repeat('ab', 10000000) || n AS body FROM generate_series(1, 2) n"
    )
    query = "SELECT count(*), max(length(body)) FROM texts WHERE body LIKE '%ba%b2'"
    assert session.rows(query) == [(1, 20000001)]
    assert runs_on(session, query) == "CPU"
