"""A StrataQuery at the top of a SELECT sends its rows itself. The client gets the bytes that heap gives."""

import socket
import struct
from contextlib import contextmanager

import psycopg
import pytest

SENT = "strata sends the rows itself"
ROWS = 3000
COLUMNS = {
    "small": "(ARRAY[-32768, 32767, 0, -1])[1 + n % 4]::int2",
    "medium": "hashint4(n)",
    "large": "(ARRAY[-9223372036854775808, 9223372036854775807, 0, n])[1 + n % 4]",
    "whole": "hashint4(n)::numeric(12)",
    "price": "(hashint4(n) % (10 ^ (n % 9))::int * 0.01)::numeric(12, 2)",
    "tiny": "(n % 21 - 10) * 0.000000000000000001",
    "mixed": "round(hashint4(n) % 2000 * 0.001, n % 4)",
    "name": "repeat('é€', n % 5)",
    "long": "md5(n::text) || repeat('x', CASE n WHEN 8 THEN 100000 ELSE n % 300 END)",
    "padded": "(n % 100)::char(5)",
    "bounded": "(n % 100 || ' ')::varchar(5)",
    "day": "date '2000-01-01' + hashint4(n) % 800000",
    "moment": "timestamptz '2024-03-30' + n * interval '1 min 0.5 s'",
    "ratio": "n / 7::float8",
    "flag": "n % 3 = 0",
    "object": "hashint4(n)::oid",
    "token": "md5(n::text)::uuid",
    "blob": "int4send(n)",
    "list": "ARRAY[n, NULL]",
    "stock": "n::amount",
    "temper": "(enum_range(NULL::mood))[1 + n % 2]",
}
SORTED = "SELECT id, price, name FROM {} WHERE id > 0 ORDER BY id"


@pytest.fixture(scope="module")
def dbname(module_db):
    columns = ", ".join(f"CASE WHEN n % 7 > 0 THEN {value} END AS {name}" for name, value in COLUMNS.items())
    module_db.execute("CREATE DOMAIN amount AS numeric(9, 3); CREATE TYPE mood AS ENUM ('glad', 'sad')")
    module_db.execute(f"CREATE TABLE twin AS SELECT n AS id, {columns} FROM generate_series(1, {ROWS}) n")
    module_db.execute("CREATE TABLE things USING strata AS TABLE twin; ANALYZE")
    return module_db.info.dbname


@pytest.fixture
def session(db):
    db.execute("SET strata.engine = cpu; SET strata.fallback = off; SET client_min_messages = debug2")
    return db


@contextmanager
def sent_by_strata(session, expected=True):
    notices = []
    session.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    yield
    assert notices.count(SENT) == expected


def raw_result(session, query, binary=False):
    result = session.execute(query, binary=binary).pgresult
    fields = range(result.nfields)
    rows = [[result.get_value(row, field) for field in fields] for row in range(result.ntuples)]
    return result.command_status, [result.ftype(field) for field in fields], rows


def compare(session, query, binary=False, sent=True):
    with sent_by_strata(session, sent):
        assert raw_result(session, query.format("things"), binary) == raw_result(
            session, query.format("twin"), binary
        )


@pytest.mark.parametrize("binary", [False, True])
def test_every_type(session, engine, binary):
    session.set("strata.engine", engine)
    session.execute("SET TimeZone = 'Europe/Berlin'; SET DateStyle = German; SET extra_float_digits = -3")
    compare(session, "SELECT * FROM {} WHERE id > 0 ORDER BY id DESC", binary)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT name, id, name AS again FROM {} WHERE id > 5 ORDER BY price, id",
        "SELECT FROM {} WHERE id > 5 ORDER BY id",
        "SELECT small, sum(large), sum(large * price), sum(tiny * tiny) FROM {} GROUP BY 1 ORDER BY 1",
        "SELECT min(id), max(name) FROM {} WHERE medium = 5",
    ],
)
def test_shapes_of_result(session, engine, query):
    session.set("strata.engine", engine)
    compare(session, query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id, md5(name) FROM {} WHERE id > 5 ORDER BY id",
        "SELECT small, avg(price) FROM {} GROUP BY 1 ORDER BY 1",
        "SELECT small, count(*) FROM {} GROUP BY 1 HAVING count(*) > random() ORDER BY 1",
        "SELECT id FROM {} WHERE id > 5 ORDER BY id LIMIT 7",
    ],
)
def test_rows_that_the_backend_works_on_go_the_usual_way(session, query):
    assert "StrataQuery" in session.explain(query.format("things"))
    compare(session, query, sent=False)


def test_another_client_encoding(session):
    session.set("client_encoding", "LATIN9")
    compare(session, SORTED)
    session.set("client_encoding", "LATIN1")
    for table in ("twin", "things"):
        with (
            sent_by_strata(session, table == "things"),
            pytest.raises(psycopg.errors.UntranslatableCharacter),
        ):
            session.execute(SORTED.format(table))
    assert session.value("SELECT max(id) FROM things") == ROWS


def test_other_receivers_get_tuples(session):
    query = SORTED.format("things")
    expected = session.rows(SORTED.format("twin"))
    with sent_by_strata(session, False), session.transaction(force_rollback=True):
        session.execute(f"CREATE TABLE copied USING heap AS {query}")
        assert session.rows("TABLE copied") == expected
        session.execute(f"PREPARE sorted AS {query}; DECLARE walk CURSOR FOR {query}")
        assert session.rows("EXECUTE sorted") == session.rows("FETCH ALL walk") == expected
        session.execute(
            f"CREATE FUNCTION listed(OUT int, OUT numeric, OUT text) RETURNS SETOF record AS '{query}' LANGUAGE sql"
        )
        assert session.rows("SELECT * FROM listed()") == expected


def test_an_open_cursor_keeps_its_rows_while_other_large_results_arrive(session):
    expected = session.rows(SORTED.format("twin"))
    assert "StrataQuery" in session.explain(f"DECLARE walk CURSOR FOR {SORTED.format('things')}")
    with session.transaction():
        session.execute(f"DECLARE walk CURSOR FOR {SORTED.format('things')}")
        first = session.rows("FETCH 5 walk")
        compare(session, f"{SORTED} DESC")
        assert first + session.rows("FETCH ALL walk") == expected


def test_auto_explain_still_counts_rows(session):
    notices = []
    session.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    session.execute(
        "LOAD 'auto_explain'; SET auto_explain.log_analyze = on; SET auto_explain.log_min_duration = 0"
    )
    compare(session, SORTED, sent=False)
    assert any("StrataQuery" in notice and f"rows={ROWS}" in notice.split("actual")[1] for notice in notices)


def read_in_two_steps(session, query):
    """libpq cannot ask for a portal's first rows and then the rest, as JDBC may. Returns what came back."""

    def message(kind, body):
        return kind + struct.pack("!i", len(body) + 4) + body

    steps = [
        message(b"P", b"\0" + query.encode() + b"\0\0\0"),
        message(b"B", b"\0\0" + struct.pack("!6h", 0, 0, 3, 1, 0, 1)),
        *(message(b"E", b"\0" + struct.pack("!i", rows)) for rows in (5, 0)),
        message(b"S", b""),
    ]
    replies = []
    with socket.fromfd(session.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as wire:
        wire.settimeout(60)
        wire.sendall(b"".join(steps))
        with wire.makefile("rb") as stream:
            while not replies or replies[-1][0] != b"Z":
                kind, size = struct.unpack("!ci", stream.read(5))
                replies.append((kind, stream.read(size - 4)))
    return replies


def test_a_portal_read_in_steps(session):
    ours, theirs = (read_in_two_steps(session, SORTED.format(table)) for table in ("things", "twin"))
    assert sum(SENT.encode() in body for _, body in ours) == 1
    assert sum(kind == b"D" for kind, _ in ours) == ROWS
    assert [reply for reply in ours if reply[0] != b"N"] == [reply for reply in theirs if reply[0] != b"N"]
