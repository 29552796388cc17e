"""What strata.import makes of each of Arrow's types, in a new table and in a column that exists."""

import datetime
import struct
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest
from importing import column_types, load, refused, write_file

LARGEST = 2**63 - 1
POINT = pa.struct([("x", pa.int32()), ("when", pa.timestamp("ms", "UTC")), ("tags", pa.list_(pa.string()))])

# An Arrow type, its values, the new column's type, and the values as PostgreSQL prints them in UTC.
MAPPINGS = [
    (pa.bool_(), [True, False], "boolean", ["true", "false"]),
    (pa.int8(), [-128, 127], "smallint", ["-128", "127"]),
    (pa.uint8(), [0, 255], "smallint", ["0", "255"]),
    (pa.int16(), [-32768, 32767], "smallint", ["-32768", "32767"]),
    (pa.uint16(), [65535], "integer", ["65535"]),
    (pa.int32(), [-(2**31), 2**31 - 1], "integer", ["-2147483648", "2147483647"]),
    (pa.uint32(), [2**32 - 1], "bigint", ["4294967295"]),
    (pa.int64(), [-LARGEST - 1, LARGEST], "bigint", [str(-LARGEST - 1), str(LARGEST)]),
    (pa.uint64(), [0, 7], "numeric(20,0)", ["0", "7"]),
    (pa.uint64(), [LARGEST + 1, 2**64 - 1], "numeric(20,0)", [str(LARGEST + 1), str(2**64 - 1)]),
    (pa.float16(), [1.5, -0.0, float("nan")], "real", ["1.5", "-0", "NaN"]),
    (pa.float32(), [-0.0, 0.1, float("-inf"), float("nan")], "real", ["-0", "0.1", "-Infinity", "NaN"]),
    (pa.float64(), [-0.0, 5e-324, float("nan")], "double precision", ["-0", "5e-324", "NaN"]),
    (pa.decimal32(5, 2), [Decimal("-999.99")], "numeric(5,2)", ["-999.99"]),
    (pa.decimal64(18, 0), [Decimal(10**18 - 1)], "numeric(18,0)", ["9" * 18]),
    (pa.decimal128(15, 2), [Decimal("1.50"), Decimal(0)], "numeric(15,2)", ["1.50", "0.00"]),
    (
        pa.decimal128(38, 10),
        [Decimal("-" + "9" * 28 + ".5")],
        "numeric(38,10)",
        ["-" + "9" * 28 + ".5" + "0" * 9],
    ),
    (pa.decimal128(38, 30), [Decimal("1e-30")], "numeric(38,30)", ["0." + "0" * 29 + "1"]),
    (pa.decimal256(76, 1), [Decimal("7" * 75 + ".1")], "numeric(76,1)", ["7" * 75 + ".1"]),
    (pa.date32(), [0, -719163, 2**31 - 1], "date", ["1970-01-01", "0001-12-31 BC", "infinity"]),
    (pa.date64(), [86_400_000], "date", ["1970-01-02"]),
    (pa.time32("ms"), [86_399_999], "time without time zone", ["23:59:59.999"]),
    (pa.time64("ns"), [1000], "time without time zone", ["00:00:00.000001"]),
    (pa.timestamp("s"), [-1], "timestamp without time zone", ["1969-12-31 23:59:59"]),
    (pa.timestamp("ns"), [-1000], "timestamp without time zone", ["1969-12-31 23:59:59.999999"]),
    (pa.timestamp("us"), [LARGEST, -LARGEST], "timestamp without time zone", ["infinity", "-infinity"]),
    (pa.timestamp("ms", "Asia/Tokyo"), [1], "timestamp with time zone", ["1970-01-01 00:00:00.001+00"]),
    (pa.duration("ms"), [-90_000_001], "interval", ["-25:00:00.001"]),
    (pa.string(), ["", "naïve 文字"], "text", ["", "naïve 文字"]),
    (pa.large_string(), ["x" * 100_000], "text", ["x" * 100_000]),
    (pa.string_view(), ["short", "longer than twelve bytes"], "text", ["short", "longer than twelve bytes"]),
    (pa.dictionary(pa.int8(), pa.string()), ["b", "a", "b"], "text", ["b", "a", "b"]),
    (pa.binary(), [b"", b"\0\xff"], "bytea", ["\\x", "\\x00ff"]),
    (pa.binary(2), [b"ab"], "bytea", ["\\x6162"]),
    (pa.uuid(), [uuid.UUID(int=1).bytes], "uuid", [str(uuid.UUID(int=1))]),
    (pa.json_(), ['{"b":1, "a":[]}'], "jsonb", ['{"a": [], "b": 1}']),
    (pa.null(), [], "text", []),
    (pa.list_(pa.int32()), [[], [1, None]], "integer[]", ["{}", "{1,NULL}"]),
    (pa.large_list(pa.string()), [["a b", ""]], "text[]", ['{"a b",""}']),
    (pa.list_(pa.float32(), 2), [[1, 2.5]], "real[]", ["{1,2.5}"]),
    (pa.list_(pa.decimal128(4, 1)), [[Decimal(2)]], "numeric(4,1)[]", ["{2.0}"]),
    (pa.list_(pa.list_(pa.int8())), [[[1], [], None, [2, 3]]], "jsonb", ["[[1], [], null, [2, 3]]"]),
    (
        pa.map_(pa.int32(), pa.float64()),
        [[(2, 0.1), (1, float("inf"))], []],
        "jsonb",
        ['{"1": "Infinity", "2": 0.1}', "{}"],
    ),
    (
        POINT,
        [{"x": None, "when": 0, "tags": ["a"]}],
        "jsonb",
        ['{"x": null, "tags": ["a"], "when": "1970-01-01T00:00:00+00:00"}'],
    ),
    (
        pa.list_(pa.struct([("b", pa.binary())])),
        [[{"b": b"\1"}, None]],
        "jsonb",
        ['[{"b": "\\\\x01"}, null]'],
    ),
]


@pytest.fixture
def session(module_db):
    module_db.execute("DROP TABLE IF EXISTS t; RESET ALL")
    return module_db


def printed(session):
    return session.column("SELECT v::text FROM t")


@pytest.mark.parametrize(
    ("kind", "values", "declared", "texts"),
    MAPPINGS,
    ids=lambda p: str(p) if isinstance(p, pa.DataType) else "",
)
def test_a_new_table(session, folder, kind, values, declared, texts):
    for name, nulls in (("v.parquet", []), ("v.parquet", [None]), ("v.arrow", [None]), ("v.arrows", [])):
        path = write_file(folder / name, {"v": pa.array(values + nulls, kind)})
        assert load(session, "t", path) == len(values + nulls)
        assert column_types(session, "t") == {"v": declared}
        assert printed(session) == texts + nulls
        session.execute("DROP TABLE t; CREATE TABLE t USING heap AS SELECT NULL::" + declared + " v LIMIT 0")
        load(session, "t", path)
        assert printed(session) == texts + nulls
        session.execute("DROP TABLE t")


def test_types_that_only_arrow_files_have(session, folder):
    columns = {
        "span": pa.array([(1, -2, 3000), None], pa.month_day_nano_interval()),
        "runs": pa.RunEndEncodedArray.from_arrays([2], ["same"]),
        "views": pa.array([[1], None], pa.list_view(pa.int64())),
        "tens": pa.array([Decimal("12e2"), None], pa.decimal128(3, -2)),
    }
    load(session, "t", write_file(folder / "v.arrow", columns, compression="zstd"))
    assert session.column("SELECT t::text FROM t") == [
        '("1 mon -2 days +00:00:00.000003",same,{1},1200)',
        "(,same,,)",
    ]


def test_int96_keeps_years_that_nanoseconds_cannot(session, folder):
    times = pa.array([datetime.datetime(1, 1, 1), datetime.datetime(9999, 12, 31, 23, 59, 59, 999999)])
    load(session, "t", write_file(folder / "v.parquet", {"v": times}, use_deprecated_int96_timestamps=True))
    assert printed(session) == ["0001-01-01 00:00:00", "9999-12-31 23:59:59.999999"]


def test_int96_whose_day_has_overflowed(session, folder):
    """Spark writes a late year so."""
    day = 86_400_000_000
    plain = {"use_deprecated_int96_timestamps": True, "compression": "none", "use_dictionary": False}
    path = write_file(folder / "v.parquet", {"v": pa.array([[0]], pa.list_(pa.timestamp("us")))}, **plain)
    epoch, whole = struct.pack("<qi", 0, 2440588), path.read_bytes()
    days, microseconds = divmod(2**64 - (105_500_000 + 2440588) * day, day)
    path.write_bytes(whole.replace(epoch, struct.pack("<qi", -microseconds * 1000, -days)))
    load(session, "t", path)
    assert (
        session.value("SELECT v[1]::date - date '1970-01-01' || ' ' || v[1]::time FROM t")
        == "105500000 00:00:00"
    )
    for days in (-(2**31), -(2**28), 2**31 - 1):
        path.write_bytes(whole.replace(epoch, struct.pack("<qi", 0, days)))
        with refused("22008", "out of range"):
            load(session, "t", path)


@pytest.mark.parametrize("int96", [False, True])
def test_nanoseconds_are_dropped_only_on_request(session, folder, int96):
    times = {"v": pa.array([0, -1], pa.timestamp("ns"))}
    path = write_file(folder / "v.parquet", times, use_deprecated_int96_timestamps=int96)
    with refused("22008", path, 'column "v"', "nanoseconds truncate"):
        load(session, "t", path)
    load(session, "t", path, "nanoseconds truncate")
    assert printed(session) == ["1970-01-01 00:00:00", "1969-12-31 23:59:59.999999"]


def test_nanoseconds_in_a_string_are_not_rounded(session, folder):
    session.execute("CREATE TABLE t (v time) USING strata")
    load(session, "t", write_file(folder / "v.parquet", {"v": ["10:00:00.9999999"]}), "nanoseconds truncate")
    assert printed(session) == ["10:00:00.999999"]


def test_nanoseconds_as_counts(session, folder):
    path = write_file(folder / "v.parquet", {"v": pa.array([-1], pa.timestamp("ns"))})
    load(session, "t", path, "nanoseconds bigint")
    assert session.rows("SELECT v FROM t") == [(-1,)]


FITTING = [
    (pa.array([32767]), "smallint", "32767"),
    (pa.array([3]), "numeric(3,2)", "3.00"),
    (pa.array([2**53]), "float8", "9.007199254740992e+15"),
    (pa.array([1]), "boolean", "true"),
    (pa.array([12]), "text", "12"),
    (pa.array([4.0]), "int", "4"),
    (pa.array([0.1]), "numeric", "0.1"),
    (pa.array([0.1 + 0.2]), "numeric", "0.30000000000000004"),
    (pa.array([0.5]), "real", "0.5"),
    (pa.array([0.1]), "real", "0.1"),
    (pa.array(["0.10"]), "real", "0.1"),
    (pa.array(["$1,200.50"]), "money", "$1,200.50"),
    (pa.array(["2024-02-29 00:00:00"]), "date", "2024-02-29"),
    (pa.array(["5874897-12-31"]), "date", "5874897-12-31"),
    (pa.array(["2024-03-31T02:30:00.120000000Z"]), "timestamp", "2024-03-31 02:30:00.12"),
    (pa.array(["10:00 pm"]), "time", "22:00:00"),
    (pa.array([r'{"a:":"\\", "b":[{"a":"\":"}]}']), "jsonb", r'{"b": [{"a": "\":"}], "a:": "\\"}'),
    (pa.array([Decimal("1.500")]), "numeric(2,1)", "1.5"),
    (pa.array([Decimal("1.500")]), "numeric", "1.500"),
    (pa.array([Decimal("2.00")]), "int", "2"),
    (pa.array([Decimal("0.1")]), "float8", "0.1"),
    (pa.array(["é"]), "varchar(1)", "é"),
    (pa.array(["é"]), "char(3)", "é"),
    (pa.array(["10.0.0.1"]), "inet", "10.0.0.1/32"),
    (pa.array(['{"a":1}']), "jsonb", '{"a": 1}'),
    (pa.array(["2024-02-29"]), "date", "2024-02-29"),
    (pa.array([b"text"]), "text", "text"),
    (pa.array([uuid.UUID(int=2).bytes]), "uuid", str(uuid.UUID(int=2))),
    (pa.array([86400], pa.timestamp("s")), "date", "1970-01-02"),
    (pa.array([1], pa.date32()), "timestamp", "1970-01-02 00:00:00"),
    (pa.array([[[1, 2], [3, 4]]]), "int[]", "{{1,2},{3,4}}"),
    (pa.array([[1, 2]]), "jsonb", "[1, 2]"),
    (pa.array([[{"a": 1}]]), "jsonb[]", '{"{\\"a\\": 1}"}'),
    (pa.array([{"a": 1}]), "json", '{"a": 1}'),
]
UNFITTING = [
    (pa.array([0, 32768]), "smallint", "22003"),
    (pa.array([0, 2**64 - 1], pa.uint64()), "bigint", "22003"),
    (pa.array([0, 10]), "numeric(3,2)", "22003"),
    (pa.array([0, 2**53 + 1]), "float8", "22000"),
    (pa.array([0, 2]), "boolean", "22P02"),
    (pa.array([0, 0.5]), "int", "22000"),
    (pa.array([0, 0.123456789]), "real", "22000"),
    (pa.array(["0", "16777217"]), "real", "22000"),
    (pa.array(["0", "1.005"]), "money", "22000"),
    (pa.array(["", "n" * 64]), "name", "22000"),
    (pa.array(["", "no"]), '"char"', "22000"),
    (pa.array(["2024-02-29", "2024-02-29 10:00"]), "date", "22000"),
    (pa.array(["2024-02-29", "2024-02-29 10:00+02"]), "timestamp", "22000"),
    (pa.array(["2024-02-29", "2024-02-29 10:00 Asia/Tokyo"]), "timestamp", "22000"),
    (pa.array(["2024-02-29", "2024-02-29 10:00:00.0000001"]), "timestamptz", "22008"),
    (pa.array(["10:00", "10:00+02"]), "time", "22000"),
    (pa.array(["10:00", "2024-02-29 10:00"]), "time", "22000"),
    (pa.array(["10:00", "10:00:00.1234567"]), "interval", "22008"),
    (pa.array(["{}", '[{"a": 1, "b": {"c": 1, "c": 2}}]']), "jsonb", "22030"),
    (pa.array([Decimal(0), Decimal("1.55")]), "numeric(2,1)", "22000"),
    (pa.array(["", "abc"]), "varchar(2)", "22001"),
    (pa.array(["", "a  "]), "varchar(2)", "22000"),
    (pa.array(["", "a\0b"]), "text", "22021"),
    (pa.array([b"", b"\xff"]), "text", "22021"),
    (pa.array(["1", "one"]), "int", "22P02"),
    (pa.array([0, 1], pa.timestamp("s")), "date", "22000"),
    (pa.array([0, 1], pa.timestamp("ms")), "timestamp(0)", "22000"),
    (pa.array([0, -(2**62)], pa.timestamp("us")), "timestamp", "22008"),
    (pa.array([0, -(2**30)], pa.date32()), "date", "22008"),
    (pa.array([[[1]], [[1], [2, 3]]]), "int[]", "2202E"),
    (pa.array([[], [("a", 1), ("a", 2)]], pa.map_(pa.string(), pa.int8())), "jsonb", "22030"),
]


def case_name(parameter):
    return str(parameter.type if isinstance(parameter, pa.Array) else parameter)


@pytest.mark.parametrize(("values", "declared", "text"), FITTING, ids=case_name)
def test_a_value_of_another_type_that_fits(session, folder, values, declared, text):
    session.execute(f"CREATE TABLE t (v {declared}) USING strata")
    load(session, "t", write_file(folder / "v.parquet", {"v": values}))
    assert printed(session) == [text]


@pytest.mark.parametrize("method", ["strata", "heap"])
@pytest.mark.parametrize(("values", "declared", "sqlstate"), UNFITTING, ids=case_name)
def test_a_value_that_would_change_is_an_error(session, folder, values, declared, sqlstate, method):
    session.execute(f"CREATE TABLE t (v {declared}) USING {method}")
    path = write_file(folder / "v.parquet", {"v": values})
    with refused(sqlstate, path, 'column "v"', "row 2"):
        load(session, "t", path)
    assert printed(session) == []


def test_settings_do_not_change_a_value(session, folder):
    session.execute("CREATE TABLE t (v text, document jsonb) USING strata")
    session.execute("SET DateStyle = German; SET IntervalStyle = iso_8601; SET bytea_output = escape")
    document = pa.array([{"span": datetime.timedelta(hours=1), "bytes": b"\1"}])
    load(
        session,
        "t",
        write_file(folder / "v.parquet", {"v": [datetime.date(2024, 2, 1)], "document": document}),
    )
    assert session.rows("TABLE t") == [("2024-02-01", {"span": "01:00:00", "bytes": "\\x01"})]


def test_a_time_without_a_zone_is_read_in_the_sessions(session, folder):
    session.execute("CREATE TABLE t (v timestamptz) USING strata; SET TimeZone = 'Europe/Berlin'")
    load(session, "t", write_file(folder / "v.parquet", {"v": [datetime.datetime(2024, 7, 1)]}))
    assert printed(session) == ["2024-07-01 00:00:00+02"]
    with refused("22000", "2024-03-31 02:30:00"):
        load(session, "t", write_file(folder / "v.parquet", {"v": [datetime.datetime(2024, 3, 31, 2, 30)]}))


def test_domains_and_enums_check_their_values(db, folder):
    db.execute("""CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0); CREATE TYPE mood AS ENUM ('glad');
                  CREATE TABLE t (n positive, moods mood[]) USING strata""")
    assert load(db, "t", write_file(folder / "v.parquet", {"n": [1], "moods": [["glad"]]})) == 1
    for sqlstate, n, mood in (("23514", 0, "glad"), ("23502", None, "glad"), ("22P02", 1, "sad")):
        with refused(sqlstate, "row 1"):
            load(db, "t", write_file(folder / "v.parquet", {"n": [n], "moods": [[mood]]}))


def test_types_that_cannot_meet(session, folder):
    session.execute("CREATE TABLE t (v date) USING strata")
    path = write_file(folder / "v.parquet", {"v": [1.5]})
    with refused("42804", path, 'column "v"', "double precision", "date"):
        load(session, "t", path)


def test_a_union_is_refused_unless_left_out(session, folder):
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    path = write_file(folder / "v.arrow", {"odd": union, "v": [5]})
    with refused("0A000", path, 'column "odd"', "union"):
        load(session, "t", path)
    load(session, "t", path, "columns (v)")
    assert printed(session) == ["5"]


def test_text_is_converted_to_the_databases_encoding(cluster, folder):
    with cluster.connect() as session:
        session.execute("CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'")
    with cluster.connect("latin", client_encoding="UTF8") as session:
        session.execute("CREATE EXTENSION strata")
        load(session, "t", write_file(folder / "v.parquet", {"é": ["café"]}))
        assert session.rows('SELECT "é", octet_length("é") FROM t') == [("café", 4)]
        with refused("22P05", "row 1"):
            load(session, "t", write_file(folder / "v.parquet", {"é": ["文"]}))
    cluster.drop_database("latin")
