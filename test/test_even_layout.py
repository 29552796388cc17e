"""For the GPU, a column of runs or lists is packed evenly, if that takes little of the budgets.

A few chunks may stay odd."""

import re

import pytest
from engine_probes import runs_on, status, without_engine

from scripts.pgcluster import wait_until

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


ODD_QUERIES = [
    "SELECT count(*), sum(id), min(id), max(id), sum(other) FROM odd",
    "SELECT count(*), sum(other) FROM odd WHERE id BETWEEN 5000 AND 700000",
    "SELECT count(*), sum(other) FROM odd WHERE id IN (SELECT n * 3 FROM t WHERE n < 5000)",
    "SELECT id % 3, count(*), max(other) FROM odd GROUP BY 1 ORDER BY 1",
    "SELECT id, other FROM odd WHERE n % 9973 = 0 ORDER BY n",
    "SELECT count(*) FROM (SELECT id FROM odd WHERE n % 1000 = 0 LIMIT 1100) first",
]


def test_a_few_odd_chunks_are_read_by_a_second_kernel(new_cluster, gpu):
    """Each column has a stretch of rows that no common layout would hold, in different segments."""
    db = new_cluster().connect()
    db.execute("""CREATE TABLE t USING strata AS SELECT generate_series(1, 5000) n;
        CREATE TABLE odd (n int, id bigint, other bigint) USING strata""")
    for first, last, id, other in (
        (1, 600_000, "n", "n % 1000"),
        (
            600_001,
            640_000,
            "CASE WHEN n % 2 = 0 THEN hashint8extended(n, 0) / 99999 ELSE n % 15000 END",
            "n % 1000",
        ),
        (640_001, 1_200_000, "n", "n % 1000"),
        (1_200_001, 1_200_050, "n % 15000", "nullif(n % 7, 3) * 12345678901"),
    ):
        db.execute(f"INSERT INTO odd SELECT n, {id}, {other} FROM generate_series({first}, {last}) n")
    db.execute(
        "DELETE FROM odd WHERE n % 1001 = 0; ANALYZE; SET strata.engine = gpu; SET strata.fallback = off"
    )
    before = status(db, "compiles")
    db.execute("SELECT max(id) FROM odd")
    with_odd = status(db, "compiles") - before
    db.execute("SELECT max(n) FROM odd")
    assert with_odd > status(db, "compiles") - before - with_odd > 0

    expected = [without_engine(db, query) for query in ODD_QUERIES]
    assert [db.rows(query) for query in ODD_QUERIES] == expected
    db.execute("ALTER SYSTEM SET strata.gpu_memory = 1")
    db.execute("SELECT pg_reload_conf()")
    wait_until(lambda: db.value("SHOW strata.gpu_memory") == "1MB")
    db.execute("SELECT strata.evict('odd')")
    assert db.rows(ODD_QUERIES[0]) == expected[0] and db.rows(ODD_QUERIES[1]) == expected[1]
    assert re.search(r"waves=[1-9]", db.explain(ODD_QUERIES[0], "ANALYZE"))


@pytest.mark.parametrize(("rows", "span"), [(700_000, 40_000), (4_400_000, 270_000)], ids=["whole", "folded"])
def test_scattered_keys_are_looked_up_in_shared_memory(session, rows, span):
    """The column's values lie below and above the bitmap's too."""
    session.execute(f"""DROP TABLE IF EXISTS scattered, keys;
        CREATE TABLE scattered USING strata AS
        SELECT nullif(abs(hashint4(n)) % {2 * span} - 9000, 14) AS k FROM generate_series(1, {rows}) n;
        CREATE TABLE keys USING strata AS SELECT generate_series(0, {span}, 7) AS k; ANALYZE scattered, keys""")
    query = "SELECT count(*), sum(k) FROM scattered WHERE k IN (TABLE keys)"
    assert session.rows(query) == without_engine(session, query)


@pytest.mark.parametrize(
    "value", ["n / 9", "n", "n * 2 - n % 2", "n * 4 - n % 3 - 400000", "hashint4(n) % 900"]
)
def test_close_keys_are_looked_up_in_registers(session, value):
    """The keys start and end within a tile, off a word's edge, and leave whole tiles without one."""
    session.execute(f"""DROP TABLE IF EXISTS close, keys;
        CREATE TABLE close USING strata AS SELECT n, CASE WHEN n % 11 > 0 THEN {value} END AS k FROM generate_series(1, 200000) n;
        CREATE TABLE keys USING strata AS
        SELECT k FROM generate_series(-333, 19003, 3) k WHERE k NOT BETWEEN 4000 AND 13000; ANALYZE close, keys""")
    query = "SELECT count(*), sum(k), sum(n) FROM close WHERE n % 5 > 0 AND n > 7 AND k IN (TABLE keys)"
    assert session.rows(query) == without_engine(session, query)
