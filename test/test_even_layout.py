"""For the GPU, a column of runs or lists is packed evenly, if that takes little of the budgets."""

import pytest
from engine_probes import runs_on, without_engine

ROWS = 300_000
COLUMNS = {
    "runs": ("int", "nullif(hashint4(n / 500) & 1023, 7)"),
    "rare": ("bigint", "CASE WHEN n % 400 = 0 THEN hashint4(n) % 100000 ELSE -5 END"),
    "late": (
        "int",
        "CASE WHEN n > 140000 THEN hashint4(n / 900) % 999 END",
    ),  # the first segment has only NULLs
    "scaled": ("numeric", "CASE WHEN n <= 131072 THEN 1 ELSE 0.01 END * (hashint4(n / 300) % 999)"),
    "far": ("bigint", "hashint8extended(n / 1000, 0) / 9999"),  # too wide
}
QUERIES = [
    "SELECT count({0}), sum({0}), min({0}), max({0}) FROM t",
    "SELECT count(*), sum(n) FROM t WHERE {0} BETWEEN 3 AND 200",
    "SELECT count(*), sum(n) FROM t WHERE {0} IN (SELECT n * 3 FROM t WHERE n < 100)",
    "SELECT {0}, count(*) FROM t GROUP BY 1 ORDER BY 1",
]


@pytest.fixture(scope="module")
def session(module_db, gpu):
    columns = ", ".join(f"({value})::{kind} AS {name}" for name, (kind, value) in COLUMNS.items())
    module_db.execute(f"CREATE TABLE t USING strata AS SELECT n, {columns} FROM generate_series(1, {ROWS}) n")
    module_db.execute("ANALYZE t; SET strata.engine = gpu; SET strata.fallback = off")
    return module_db


@pytest.mark.parametrize("column", COLUMNS)
def test_answers_on_the_gpu(session, column):
    for query in QUERIES:
        query = query.format(column)
        assert session.rows(query) == without_engine(session, query)
        assert runs_on(session, query) == "GPU"


@pytest.mark.parametrize(("column", "is_even"), [(name, name not in ("scaled", "far")) for name in COLUMNS])
def test_room_taken_on_the_gpu(session, column, is_even):
    session.execute(f"SELECT sum({column}) FROM t")
    placed = session.value(
        "SELECT gpu_approximation_bytes + gpu_residual_bytes FROM strata.cache WHERE column_name = %s",
        (column,),
    )
    assert (placed > ROWS) == is_even
