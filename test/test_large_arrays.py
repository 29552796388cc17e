"""Groups in an array that is larger than a GPU's L2 cache. Narrow fields wrap and carry, and the sums are exact."""

import pytest
from plan_probes import engine_ran

# Each tenth row has one of four neighbouring keys, and some have the array's last.
TABLE = """
CREATE TABLE visits_heap AS
SELECT CASE WHEN n % 10 = 0 THEN 1000 + n / 10 % 4 WHEN n % 101 = 0 THEN {keys} - 1
            ELSE (n * 7919::int8 % {keys})::int END AS scattered,
       n / 3 AS clustered, nullif(n % 8, 3) AS small, n % 2000 AS medium, n % 1000 * 90000 AS large, n % 7 - 3 AS signed
FROM generate_series(1, 2 * {keys}) n;
CREATE TABLE visits_strata USING strata AS TABLE visits_heap;
ANALYZE;
SET work_mem = '1GB';
SET strata.fallback = off;
"""


@pytest.fixture(scope="module")
def twins(module_db, cluster):
    """The stand-ins have a cache of 1 MB, and real cards of up to 60."""
    module_db.execute(TABLE.format(keys=120_001 if cluster.gpu == "standin" else 5_000_001))
    return module_db


@pytest.mark.parametrize(
    ("key", "sums"),
    [
        ("scattered", "count(*), 0"),
        ("scattered", "count(small), sum(small)"),
        ("scattered", "sum(medium + 1), 0"),
        ("scattered", "sum(large + 1), 0"),
        ("clustered", "count(*), sum(large)"),
        ("clustered", "max(large::int8), bit_xor(medium)"),
        ("clustered", "sum(signed), sum(large::int8 * large)"),
    ],
)
def test_sums_by_many_keys(twins, gpu, key, sums):
    twins.set("strata.engine", "gpu")
    query = f"""SELECT count(*), max(a), sum(a * (k % 1009 + 1)), sum(b * (k % 1013 + 1))
        FROM (SELECT {key}, {sums} FROM {{}} GROUP BY 1) s (k, a, b)"""
    assert engine_ran(twins, query.format("visits_strata"))
    assert twins.rows(query.format("visits_strata")) == twins.rows(query.format("visits_heap"))
