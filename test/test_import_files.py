"""Which files strata.import reads, how it matches their columns, and what it says of bad ones."""

import gzip
import os
import random

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from importing import column_types, export, load, refused, write_file


def test_columns_match_by_name(db, folder):
    db.execute("""CREATE TABLE t (gone int, b text, "C" int DEFAULT 7, a int, twice int GENERATED ALWAYS AS (a * 2) STORED)
                  USING strata; ALTER TABLE t DROP gone""")
    load(db, "t", write_file(folder / "f.parquet", {"A": [1], "b": ["x"]}))
    assert db.rows("TABLE t") == [("x", 7, 1, 2)]

    path = write_file(folder / "f.parquet", {"a": [2], "extra": [0]})
    with refused("42703", path, '"extra"', "columns (...)"):
        load(db, "t", path)
    assert load(db, "t", path, "columns (a)") == 1
    with refused("42703", path, '"b"'):
        load(db, "t", path, "columns (a, b)")
    with refused("42P10", '"twice"'):
        load(db, "t", write_file(folder / "f.parquet", {"twice": [2]}))
    with refused("42701", path, '"a"'):
        load(db, "t", write_file(folder / "f.parquet", {"a": [1], "A": [2]}))
    load(db, "new", path, "columns (a)")
    assert db.rows("TABLE new") == [(1,)]


def test_names_from_a_file_are_only_identifiers(db, folder):
    names = ['a"); DROP TABLE kept; --', "select", "With Space", "", "xmin", "é" * 40]
    db.execute("CREATE TABLE kept (); CREATE SCHEMA other")
    path = write_file(folder / "it's.parquet", {name: [1] for name in names})
    for _ in range(2):
        load(db, 'other."Odd Name"', path)
    assert list(column_types(db, 'other."Odd Name"')) == [*names[:3], "column4", "xmin_", "é" * 31]
    assert db.rows('SELECT count(*), (SELECT count(*) FROM kept) FROM other."Odd Name"') == [(2, 0)]


@pytest.mark.parametrize("noted", ["checked", "checked[]", "no_such_type", "absent.text", "void"])
def test_a_type_noted_in_a_file_runs_nothing(db, folder, noted):
    db.execute("CREATE DOMAIN checked AS text CHECK (1 / length(VALUE) > 0)")
    schema = pa.schema([pa.field("v", pa.string(), metadata={"postgresql.type": noted})])
    load(db, "t", write_file(folder / "f.parquet", pa.table([[""]], schema=schema)))
    assert column_types(db, "t") == {"v": "text"}


def test_a_note_that_is_no_type_is_refused(db, folder):
    schema = pa.schema([pa.field("v", pa.string(), metadata={"postgresql.type": "int); SELECT 1; --"})])
    path = write_file(folder / "f.parquet", pa.table([[""]], schema=schema))
    with refused("42601", path):
        load(db, "t", path)


def test_patterns_and_folders(db, folder):
    for number, name in enumerate(
        ["a/1.parquet", "a/2.arrow", "a/b/3.parquet", "c/4.parquet", "c/[5].parquet"], 1
    ):
        write_file(folder / name, {"n": [number]})
    (folder / "a/_SUCCESS").touch()
    (folder / "a/.1.parquet.crc").write_text("x")
    for path, numbers in {
        "a": [1, 2, 3],
        "a/*.parquet": [1],
        "a/*": [1, 2, 3],
        "*/[24].*": [2, 4],
        "**/*.parquet": [1, 3, 4, 5],
        "c/[5].parquet": [5],
    }.items():
        load(db, "t", folder / path)
        assert db.column("SELECT n FROM t") == numbers, path
        db.execute("DROP TABLE t")
    for path in ("absent.parquet", "*.absent"):
        with refused("58P01", path):
            load(db, "t", folder / path)
    os.mkfifo(folder / "pipe")
    with refused("42809", "not a regular file"):
        load(db, "t", folder / "pipe")


def test_hive_folders_give_columns(db, folder):
    rows = {
        "n": [1, 2, 3],
        "year": [2023, 2024, 2024],
        "city": ["a/b c", None, "é"],
        "day": ["2024-02-29"] * 3,
        "zip": ["007"] * 3,
    }
    pq.write_to_dataset(pa.table(rows), folder / "set", partition_cols=["year", "city", "day", "zip"])
    load(db, "t", folder / "set")
    assert list(column_types(db, "t").values()) == ["bigint", "bigint", "text", "date", "text"]
    assert db.rows("SELECT n, year, city, day::text, zip FROM t ORDER BY n") == list(
        zip(*rows.values(), strict=True)
    )

    db.execute("""CREATE TABLE parts (LIKE t) PARTITION BY LIST (year);
                  CREATE TABLE late PARTITION OF parts FOR VALUES IN (2024) USING strata""")
    assert load(db, "parts", folder / "set/year=2024") == 2
    with refused("23514", "year=2023"):
        load(db, "parts", folder / "set")


def test_files_whose_schemas_differ(db, folder):
    write_file(folder / "1.parquet", {"a": pa.array([1], pa.int32()), "b": pa.nulls(1)})
    write_file(folder / "2.parquet", {"c": [True], "b": [1.5], "a": [2**40]})
    write_file(folder / "3.parquet", {"a": pa.array([], pa.int8())})
    assert load(db, "t", folder) == 2
    assert column_types(db, "t") == {"a": "bigint", "b": "double precision", "c": "boolean"}
    assert db.rows("TABLE t") == [(1, None, None), (2**40, 1.5, True)]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("values", "common"),
    [
        ([pa.array([16777217]), pa.array([0.5], pa.float32())], "double precision"),
        ([pa.array([1], pa.int8()), pa.array([2**64 - 1], pa.uint64()), pa.array([1])], "numeric"),
        ([pa.array([1], pa.date32()), pa.array([1], pa.timestamp("s"))], "timestamp without time zone"),
        ([pa.array([[1]], pa.list_(pa.int8())), pa.array([[]]), pa.array([[2**40]])], "bigint[]"),
        ([pa.array([1]), pa.array(["01234"])], None),
        ([pa.array([1], pa.date32()), pa.array(["2024-01-01 10:00"])], None),
        ([pa.array([1], pa.timestamp("s")), pa.array([1], pa.timestamp("s", "UTC"))], None),
    ],
)
def test_a_new_columns_type_does_not_depend_on_the_files_order(db, folder, values, common, order):
    paths = [write_file(folder / f"{n}.parquet", {"v": part}) for n, part in enumerate(values[::order])]
    if common:
        assert load(db, "t", folder) == len(values)
        assert column_types(db, "t") == {"v": common}
    else:
        with refused("42804", *paths, '"v"', "Create the table first"):
            load(db, "t", folder)


@pytest.mark.parametrize(("declared", "key"), [("numeric(2,1)", "1.55"), ("date", "2024-01-01 10%3A00")])
def test_a_folders_value_that_would_change_is_an_error(db, folder, declared, key):
    db.execute(f"CREATE TABLE t (n int, k {declared}) USING strata")
    write_file(folder / f"k={key}/f.parquet", {"n": [1]})
    with refused("22000", "does not fit"):
        load(db, "t", folder)


@pytest.mark.parametrize("compression", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_compressions(db, folder, compression):
    rows = {"n": range(5000), "word": [f"w{n % 7}" for n in range(5000)]}
    load(
        db,
        "t",
        write_file(
            folder / "f.parquet", rows, compression=compression, data_page_version="2.0", row_group_size=999
        ),
    )
    assert db.rows("TABLE t") == list(zip(*rows.values(), strict=True))


def sample_table():
    numbers = range(3000)
    return pa.table(
        {
            "n": numbers,
            "word": [f"word {n % 50}" for n in numbers],
            "list": [[n] * (n % 3) for n in numbers],
            "pair": [{"a": n, "b": str(n)} for n in numbers],
        }
    )


@pytest.mark.parametrize("name", ["f.parquet", "f.arrow", "f.arrows"])
def test_a_cut_file_loads_nothing(db, folder, name):
    path = write_file(folder / name, sample_table(), row_group_size=1000)
    whole = path.read_bytes()
    for size in (0, 3, 9, len(whole) // 2, len(whole) - 8, len(whole) - 1):
        path.write_bytes(whole[:size])
        with refused("22P04", path):
            load(db, "t", path)
    assert db.value("SELECT to_regclass('t')") is None


def test_a_damaged_page_names_its_column(db, folder):
    path = write_file(folder / "f.parquet", sample_table(), row_group_size=1000, write_page_checksum=True)
    chunk = pq.read_metadata(path).row_group(2).column(1)
    damaged = bytearray(path.read_bytes())
    damaged[chunk.dictionary_page_offset + chunk.total_compressed_size - 3] ^= 1
    path.write_bytes(damaged)
    db.execute("CREATE TABLE t (n int, word text, list int[], pair jsonb) USING strata")
    with refused("22P04", path, 'column "word"', "checksum"):
        load(db, "t", path)
    assert db.value("SELECT count(*) FROM t") == 0


@pytest.mark.parametrize("name", ["f.parquet", "f.arrow"])
def test_random_damage_never_ends_the_session(db, folder, name):
    path = write_file(
        folder / name, sample_table().slice(0, 40), **({"compression": "none"} if "parq" in name else {})
    )
    whole, dice, failures = path.read_bytes(), random.Random(name), 0
    for _ in range(int(os.environ.get("STRATA_DAMAGED_FILES", "40"))):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[dice.randrange(len(whole))] = dice.choice([0, 127, 255, dice.randrange(256)])
        path.write_bytes(damaged)
        try:
            with db.transaction(force_rollback=True):
                load(db, "t", path)
        except psycopg.Error as error:
            failures += 1
            assert error.sqlstate != "XX000" and str(path) in str(error), str(error)
    assert failures > 0


def test_a_file_of_another_kind(db, folder):
    (folder / "f.parquet").write_text("a,b\n1,2\n")
    (folder / "f.csv.gz").write_bytes(gzip.compress(b"1,2\n"))
    for name in ("f.parquet", "f.csv.gz"):
        with refused("22P04", name, "neither a Parquet file nor an Arrow file"):
            load(db, "t", folder / name)


def test_limits(db, folder):
    def nested(depth):
        return [nested(depth - 1)] if depth else 1

    assert load(db, "deep", write_file(folder / "f.parquet", {"v": [nested(32)]})) == 1
    with refused("54000", 'column "v"', "32 levels"):
        load(db, "t", write_file(folder / "f.parquet", {"v": [nested(33)]}))
    assert load(db, "wide", write_file(folder / "f.parquet", {f"c{n}": [n] for n in range(1600)})) == 1
    with refused("54011", "1600"):
        load(db, "t", write_file(folder / "f.parquet", {f"c{n}": [n] for n in range(1601)}))


@pytest.mark.parametrize(
    ("options", "sqlstate"),
    [
        ("format orc", "22023"),
        ("workers -1", "22023"),
        ("header", "42601"),
        ("workers 1, workers 1", "42601"),
        ("columns n", "22023"),
        ("(workers 1); DROP TABLE t", "42601"),
        ("format csv) WHERE (true", "42601"),
        ("format csv, freeze", "0A000"),
    ],
)
def test_bad_options(db, folder, options, sqlstate):
    with refused(sqlstate):
        load(db, "t", write_file(folder / "f.parquet", {"n": [1]}), options)


def test_files_need_their_roles(db, folder):
    path = write_file(folder / "f.parquet", {"n": [1]})
    out = folder / "out.parquet"
    db.execute(
        """CREATE TABLE t (n int, secret int) USING strata; DROP ROLE IF EXISTS loader; CREATE ROLE loader"""
    )
    try:
        with db.transaction(force_rollback=True):
            for grant, attempt, word in (
                ("pg_read_server_files", lambda: load(db, "t", folder / "absent"), "pg_read_server_files"),
                ("INSERT (n) ON t", lambda: load(db, "t", path), "table t"),
                ("CREATE ON SCHEMA public", lambda: load(db, "made", path), "schema public"),
                ("pg_write_server_files", lambda: export(db, "SELECT 1", out), "pg_write_server_files"),
                ("SELECT (n) ON t", lambda: export(db, "SELECT n FROM t", out), "table t"),
            ):
                db.execute("SET ROLE loader")
                with refused("42501", word), db.transaction():
                    attempt()
                db.execute(f"RESET ROLE; GRANT {grant} TO loader")
            db.execute("SET ROLE loader")
            assert [load(db, "t", path), load(db, "made", path), export(db, "SELECT n FROM t", out)] == [
                1,
                1,
                1,
            ]
    finally:
        db.execute("DROP ROLE loader")
