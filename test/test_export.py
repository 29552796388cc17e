"""strata.export writes files that come back exactly, and that pyarrow and DuckDB read."""

import datetime
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from importing import SEGMENT_ROWS, assert_same_rows, column_types, export, load, refused
from plan_probes import engine_ran

from scripts.pgcluster import wait_until

VALUES = {
    "boolean": ["t", "f"],
    "smallint": ["-32768"],
    "integer": ["-2147483648", "2147483647"],
    "bigint": ["-9223372036854775808"],
    "real": ["-0", "NaN", "1e-45"],
    "double precision": ["-0", "-Infinity", "0.30000000000000004"],
    "numeric(5,2)": ["-999.99", "0"],
    "numeric(18,18)": ["0.999999999999999999"],
    "numeric(38,0)": ["-" + "9" * 38],
    "numeric(38,37)": ["9." + "9" * 37],
    "numeric(60,2)": ["1e57"],
    "numeric(3,-2)": ["1200"],
    "numeric": ["1.500", "NaN", "Infinity", "1e-300"],
    "date": ["4713-01-01 BC", "5874897-12-31", "infinity", "-infinity"],
    "time": ["00:00:00.000001", "23:59:59"],
    "timetz": ["12:00+05:30"],
    "timestamp": ["4713-01-01 BC", "2024-02-29 12:00:00.000001", "infinity", "-infinity"],
    "timestamp(0) with time zone": ["2024-07-01 00:00+02"],
    "interval": ["-1 year 2 days -00:00:00.000003"],
    "text": ["", "naïve\n文字"],
    "varchar(3)": ["ab "],
    "char(4)": ["é"],
    '"char"': ["x"],
    "bytea": ["", "\\x00ff"],
    "uuid": ["00000000-0000-0000-0000-000000000001"],
    "json": ['{"a": 1,  "a": 2}'],
    "jsonb": ['{"a": [1.50, null]}', "null"],
    "inet": ["::1/64"],
    "bit(3)": ["101"],
    "int4range": ["[1,5)", "empty"],
    "point": ["(0.1,1e300)"],
    "money": ["-12.34"],
    "mood": ["glad"],
    "integer[]": ["{}", "{1,NULL}"],
    "numeric(4,1)[]": ["{1.5}"],
    "numeric[]": ["{1.50,NaN}"],
    "varchar(2)[]": ['{"a ",""}'],
    "jsonb[]": ['{"{}","null",NULL}'],
    "uuid[]": ["{NULL,00000000-0000-0000-0000-000000000001}"],
    "mood[]": ["{glad}"],
}


@pytest.mark.parametrize("name", ["f.parquet", "f.arrow", "f.arrows"])
def test_a_round_trip_is_exact(db, folder, name):
    columns = ", ".join(f"c{number} {declared}" for number, declared in enumerate(VALUES))
    db.execute(f"CREATE TYPE mood AS ENUM ('glad'); CREATE TABLE t ({columns}) USING heap")
    for number, texts in enumerate(VALUES.values()):
        for text in texts:
            db.execute(f"INSERT INTO t (c{number}) VALUES (%s)", (text,))
    db.execute("SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET extra_float_digits = -5")
    rows = export(db, "TABLE t", folder / name)
    db.execute("RESET ALL")
    assert load(db, "back", folder / name) == rows == sum(map(len, VALUES.values()))
    assert column_types(db, "back") == column_types(db, "t")
    assert_same_rows(db, "back", "t")
    assert [path.name for path in folder.iterdir()] == [name]


def test_others_read_it(db, folder):
    query = """SELECT 1 AS n, 1.50::numeric(4, 2) AS price, 'é' AS word, date '2024-02-29' AS day, ARRAY[1, NULL] AS list,
                      timestamptz '2024-01-01 01:00+01' AS at, '{"a": 1}'::jsonb AS document, NULL::bool AS nothing"""
    noon = datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC)
    expected = (1, Decimal("1.50"), "é", datetime.date(2024, 2, 29), [1, None], noon, '{"a": 1}', None)
    for name in ("f.parquet", "f.arrow"):
        export(db, query, folder / name)
    for table in (pq.read_table(folder / "f.parquet"), pa.ipc.open_file(folder / "f.arrow").read_all()):
        table.validate(full=True)
        assert [tuple(row.values()) for row in table.to_pylist()] == [expected]
    assert duckdb.execute("FROM read_parquet(?)", [str(folder / "f.parquet")]).fetchall() == [expected]


def test_many_rows_from_the_engine_keep_their_order(db, folder, engine):
    db.execute(
        f"CREATE TABLE t USING strata AS SELECT n, 'row ' || n AS word FROM generate_series(1, {SEGMENT_ROWS + 9}) n"
    )
    db.set("strata.engine", engine)
    query = "SELECT n, word FROM t ORDER BY n DESC"
    assert engine_ran(db, query)
    export(db, query, folder / "f.parquet")
    assert pq.read_metadata(folder / "f.parquet").num_row_groups == 2
    assert pq.read_table(folder / "f.parquet")["n"].to_pylist() == list(range(SEGMENT_ROWS + 9, 0, -1))


def test_no_rows_still_have_a_schema(db, folder):
    assert export(db, "SELECT 1 AS n LIMIT 0", folder / "f.parquet") == 0
    assert load(db, "t", folder / "f.parquet") == 0
    assert column_types(db, "t") == {"n": "integer"}


@pytest.mark.parametrize(
    ("query", "sqlstate"),
    [
        ("SELECT 1 / (200000 - n) AS v FROM generate_series(1, 200000) n", "22012"),
        ("SELECT 'NaN'::numeric(4, 1) AS v", "22000"),
        ("SELECT '{{1}}'::int[] AS v", "0A000"),
        ("SELECT '294276-01-01'::timestamp AS v", "22008"),
        ("SELECT '24:00'::time AS v", "22008"),
        ("SELECT 1 AS v, 2 AS v", "42701"),
        ("SELECT", "22023"),
        ("SELECT 1; SELECT 2", "22023"),
        ("CREATE TABLE t ()", "22023"),
    ],
)
def test_a_failure_leaves_the_old_file(db, folder, query, sqlstate):
    export(db, "SELECT 7 AS v", folder / "f.parquet")
    with refused(sqlstate):
        export(db, query, folder / "f.parquet")
    assert [path.name for path in folder.iterdir()] == ["f.parquet"]
    assert pq.read_table(folder / "f.parquet").to_pylist() == [{"v": 7}]


@pytest.mark.parametrize("ending", ["pg_cancel_backend", "pg_terminate_backend"])
def test_an_interrupted_export_leaves_nothing(connect, folder, ending):
    session, other = connect(), connect()
    pid = session.info.backend_pid
    query = (
        "SELECT n, CASE WHEN n = 200000 THEN pg_sleep(300)::text END AS v FROM generate_series(1, 200000) n"
    )
    with ThreadPoolExecutor() as pool:
        running = pool.submit(export, session, query, folder / "f.parquet")
        wait_until(lambda: other.column("SELECT 1 FROM pg_stat_progress_copy WHERE tuples_processed > 0"))
        assert not (folder / "f.parquet").exists()
        other.execute(f"SELECT {ending}({pid})")
        assert running.exception().sqlstate in ("57014", "57P01")
    wait_until(lambda: not list(folder.iterdir()))


def test_bad_paths(db, folder):
    (folder / "taken.parquet").mkdir()
    for sqlstate, path in {
        "42602": "relative.parquet",
        "22023": folder / "f.csv",
        "58P01": folder / "absent/f.parquet",
        "42809": folder / "taken.parquet",
    }.items():
        with refused(sqlstate):
            export(db, "SELECT 1", path)
