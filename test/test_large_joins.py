"""A join of over a million rows samples its keys first. The sample may mislead, and the rows are heap's all the same."""

import pytest
from plan_probes import engine_ran, passes

ROWS = 1_100_000
SAMPLE_ROWS = 32768
SETUP = f"""
CREATE TABLE keys_heap AS
SELECT n AS once, n / 3 AS always, CASE WHEN n % 100000 = 0 THEN n - 1 ELSE n END AS seldom, n % 9973 * 100 AS few, n / 2 * 40 AS sparse,
    n % 7 AS weight
FROM generate_series(1, {ROWS}) n;
CREATE TABLE keys_strata USING strata AS TABLE keys_heap;
ANALYZE;
SET work_mem = '256MB';
SET strata.fallback = off;
"""


@pytest.fixture(scope="module")
def twins(module_db):
    module_db.execute(SETUP)
    return module_db


def sampling_passes(session, query):
    """Checks the answer too."""
    ours = query.format(t="keys_strata")
    assert engine_ran(session, ours)
    assert session.rows(ours) == session.rows(query.format(t="keys_heap"))
    return [one for one in passes(session, ours) if one["in"] == SAMPLE_ROWS]


@pytest.mark.parametrize("key", ["once", "always", "seldom", "sparse"])
def test_keys_that_repeat_in_the_sample_after_it_or_never(twins, engine, key):
    twins.set("strata.engine", engine)
    query = f"SELECT count(*), sum(a.weight * b.weight) FROM {{t}} a JOIN {{t}} b ON a.{key} = b.{key}"
    assert sampling_passes(twins, query)


def test_a_sample_of_the_bitmap_tells_how_few_keys_many_rows_have(twins, engine):
    twins.set("strata.engine", engine)
    query = "SELECT count(*), sum(weight) FROM {t} WHERE once NOT IN (SELECT few FROM {t}) OR weight = 0"
    (census,) = sampling_passes(twins, query)
    assert 0.005 < census["out"] / SAMPLE_ROWS < 0.02
