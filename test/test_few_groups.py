"""With few groups, each GPU thread has totals of its own, and two small sums share a word there."""

import pytest
from engine_probes import runs_on, without_engine

LARGEST_SMALL = 2**20 - 1

# Nearly every row is in one group and has the largest value of its column. On the stand-ins' small device,
# that is more than 32 bits' worth for each resident thread. Only packed columns get such a kernel.
TABLE = f"""
CREATE TABLE t (k int, small int, larger int, tiny int, signed int, sparse int, real float8) USING strata;
SELECT strata.set_encoding('t', name, 'packed') FROM unnest('{{k,small,larger,sparse,real}}'::text[]) name;
INSERT INTO t
SELECT (n % 1009 = 0)::int, {LARGEST_SMALL} - (n % 997 = 0)::int, {LARGEST_SMALL + 1} - (n % 991 = 0)::int,
       n % 7, n % 7 - 5, nullif(n % 5, 1), n % 4
FROM generate_series(1, 2200000) n;
ANALYZE t
"""
AGGREGATES = [
    "sum(small), sum(tiny)",
    "sum(tiny), sum(small), count(*)",
    "sum(larger), sum(small), sum(signed), sum(sparse), max(tiny), sum(real)",
    ", ".join(f"sum(tiny * {factor})" for factor in range(1, 24)),
]


@pytest.fixture(scope="module")
def session(module_db):
    module_db.execute(TABLE)
    return module_db


@pytest.mark.parametrize("aggregates", AGGREGATES, ids=["pair", "odd", "mixed", "widest"])
def test_sums_of_few_groups(session, engine, aggregates):
    query = f"SELECT k, {aggregates} FROM t GROUP BY k ORDER BY k"
    session.set("strata.engine", engine)
    assert session.rows(query) == without_engine(session, query)
    assert runs_on(session, query) == engine.upper()


def test_a_long_pass_over_a_few_groups_is_interpreted(db, gpu):
    db.execute("""CREATE TABLE t USING strata AS SELECT n, n % 40 AS k FROM generate_series(1, 5000) n;
        ANALYZE t; SET strata.engine = gpu; SET strata.fallback = off""")
    averages = ", ".join(f"{name}(total / (size + {i}))" for name in ("sum", "avg") for i in range(32))
    query = f"""SELECT k % 3, {averages} FROM (SELECT k, sum(n::numeric) AS total, count(*) AS size FROM t GROUP BY k) g
        GROUP BY 1 ORDER BY 1"""
    assert db.rows(query) == without_engine(db, query)
    assert "interpreted=0" not in db.explain(query, "ANALYZE")
