"""A short run of the differential fuzzer, and a check that it finds and shrinks a difference."""

import pytest
from differential.twins import Tally, Twins

SPREAD_OVER_WORKERS = True


@pytest.mark.parametrize("seed", range(1, 6))
def test_fuzz(cluster, dbname, engine, seed):
    count = 300 if engine == "cpu" else 6
    tally = Tally()
    with Twins(cluster, dbname, engine, seed) as twins:
        twins.run(count, tally)
    assert not tally.failures, "\n\n".join(tally.failures)
    assert tally.in_engine >= count // 3, str(tally)


def test_fuzzer_shrinks_a_difference(cluster, dbname):
    tally = Tally()
    with Twins(cluster, dbname, "off", seed=1) as twins:
        for table in twins.tables:
            twins.strata.execute(f"DELETE FROM {table.name}")
        while len(tally.failures) < 5 and tally.queries < 200:
            twins.run(1, tally)
    assert len(tally.failures) == 5
    assert min(len(failure.splitlines()[0]) for failure in tally.failures) < 90


def test_fuzzer_excuses_an_error_past_the_limit_only_for_the_right_rows(cluster, dbname):
    query = "SELECT * FROM (SELECT id, 6 / x FROM t) top(c0, c1) ORDER BY c0 , c1::text LIMIT 1 OFFSET 1"
    with Twins(cluster, dbname, "cpu", seed=1) as twins:
        for session, am in ((twins.heap, "heap"), (twins.strata, "strata")):
            session.execute(f"CREATE TABLE t USING {am} AS SELECT id, 4 - id x FROM generate_series(1, 9) id")
        assert twins.heap_outcome(query) == "22012"
        assert twins.judge(query, "22012") is None
        assert twins.plan_dependent == 1
        twins.strata.execute("UPDATE t SET x = 1 WHERE id = 2")
        assert twins.judge(query, "22012")
