"""A text file that strata.import cuts into pieces gives what COPY gives: rows, errors and line numbers."""

import gzip
import os
import random
import re

import psycopg
import pytest
from importing import SEGMENT_ROWS, assert_same_rows, load, load_in_parallel, refused, write_file

ROWS = 2 * SEGMENT_ROWS + 500
SEEDS = range(int(os.environ.get("STRATA_TEXT_FILES", "1")))
# Options, a line's end, the separator, and spellings of a value. "|" in one stands for the line's end.
DIALECTS = {
    "csv": (
        "format csv",
        "\n",
        ",",
        ["", '""', '"a|b"', '"|"', '"""|"""', 'a"|,"b', '"|\\.|"', "\\", "é", '"\r"'],
    ),
    "windows": ("format csv, header match", "\r\n", ",", ['"a|b"', '"\n"', '"\r"', '""""', "x"]),
    "old mac": ("format csv, header", "\r", ",", ['"a|b"', '"\n"', "x"]),
    "escapes": (
        "format csv, quote '''', escape '\\', delimiter ';'",
        "\n",
        ";",
        ["'\\'|'", "'\\\\'", "'|\\''", '"', "\\"],
    ),
    "nulls": (
        "format csv, null 'NA', force_null (b), force_not_null (c)",
        "\n",
        ",",
        ["NA", '"NA"', "", '"|"'],
    ),
    "text": ("format text", "\n", "\t", ["\\N", "a\\|b", "\\\\", '"', "\\\\\\|", "\\t\\101"]),
    "latin": ("format csv, encoding 'LATIN1'", "\n", ",", ["é", '"é|"']),
}


def write_text(path, dialect, seed, faults=None):
    """`faults` replaces the rows of these numbers. Odd values come in bursts, with plain blocks between."""
    options, newline, separator, spellings = DIALECTS[dialect]
    dice = random.Random(f"{dialect} {seed}")
    lines = [separator.join("abc")] if "header" in options else []
    for number in range(ROWS):
        is_odd = (
            number % 9000 < 50 or abs(number % SEGMENT_ROWS - SEGMENT_ROWS // 2) > SEGMENT_ROWS // 2 - 300
        )
        values = dice.choices(spellings, k=2) if is_odd else ["p", "q"]
        lines.append((faults or {}).get(number) or separator.join([str(number), *values]))
    text = "|".join(lines) + dice.choice(["", "|"])
    path.write_bytes(text.replace("|", newline).encode("latin1" if "LATIN1" in options else "utf8"))
    return options


@pytest.fixture
def session(module_db):
    module_db.execute("""DROP TABLE IF EXISTS t, twin; CREATE TABLE t (a int, b text, c text) USING strata;
                         CREATE UNLOGGED TABLE twin (LIKE t) USING heap""")
    return module_db


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_rows_equal_copys(session, folder, dialect, seed):
    options = write_text(folder / "f", dialect, seed)
    copied = session.execute(f"COPY twin FROM '{folder}/f' ({options})").rowcount
    assert load_in_parallel(session, "t", folder / "f", options) == copied == ROWS
    assert_same_rows(session, "t", "twin")


def outcome_of(work):
    try:
        return work()
    except psycopg.Error as error:
        return (
            error.sqlstate,
            error.diag.message_primary,
            re.search(r"line \d+(, column \w)?", error.diag.context)[0],
        )


@pytest.mark.parametrize(
    ("dialect", "fault"),
    [
        ("csv", "x,p,q"),
        ("csv", "1,p"),
        ("csv", '1,"p,q'),
        ("csv", "1,p,q\r"),
        ("csv", "\\."),
        ("windows", "1,p,q\n"),
        ("windows", "1,p,q,r"),
        ("escapes", "x;p;q"),
        ("text", "x\tp\tq"),
        ("text", "\\."),
    ],
)
def test_a_fault_ends_as_in_copy(session, folder, dialect, fault):
    options = write_text(
        folder / "f", dialect, 0, {SEGMENT_ROWS + 70000 if '"' not in fault else ROWS - 1: fault}
    )
    copied = outcome_of(lambda: session.execute(f"COPY twin FROM '{folder}/f' ({options})").rowcount)
    assert outcome_of(lambda: load_in_parallel(session, "t", folder / "f", options)) == copied
    assert_same_rows(session, "t", "twin")


def test_on_error(session, folder):
    if session.info.server_version < 170000:
        pytest.skip("needs PostgreSQL 17")
    options = write_text(folder / "f", "csv", 0, dict.fromkeys([5, SEGMENT_ROWS + 5, ROWS - 1], "x,p,q"))
    notices = []
    session.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    assert load_in_parallel(session, "t", folder / "f", f"{options}, on_error ignore") == ROWS - 3
    assert "3 rows were skipped due to data type incompatibility" in notices


def test_binary_format(session, folder):
    session.execute(f"INSERT INTO twin VALUES (1, E'a\\n', NULL); COPY twin TO '{folder}/f' (FORMAT binary)")
    load(session, "t", folder / "f", "format binary")
    assert_same_rows(session, "t", "twin")


def test_several_files_with_headers_and_keys(session, folder):
    for key in (1, 2):
        (folder / f"a={key}").mkdir()
        (folder / f"a={key}/part.csv").write_text(f"b,c\nx{key},y\n")
    (folder / "a=2/empty.csv").touch()
    assert load(session, "t", folder, "header") == 2
    assert session.rows("TABLE t") == [(1, "x1", "y"), (2, "x2", "y")]


@pytest.mark.parametrize("options", ["columns (b, a)", "columns (b, a), header match"])
def test_a_byte_order_mark_is_no_part_of_a_value(session, folder, options):
    (folder / "f.csv").write_text(("b,a\n" if "header" in options else "") + '"x",1\n', encoding="utf-8-sig")
    load(session, "t", folder / "f.csv", options)
    assert session.rows("TABLE t") == [(1, "x", None)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("1,x,y\n".encode("utf-16"), "UTF-16"), (gzip.compress(b"1,x,y\n", mtime=0), "gzip"), (None, "Parquet")],
)
def test_a_file_that_is_not_text_is_named(session, folder, content, cause):
    (folder / "f.csv").write_bytes(content or write_file(folder / "f.parquet", {"a": [1]}).read_bytes())
    with refused("22P04", "f.csv", cause):
        load(session, "t", folder / "f.csv")


def test_a_missing_table_needs_types(session, folder):
    (folder / "f.csv").write_text("1\n")
    with refused("42P01", "Parquet"):
        load(session, "absent", folder / "f.csv")
