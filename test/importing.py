"""What the tests of strata.import, strata.export and strata.convert share."""

from contextlib import contextmanager

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

SEGMENT_ROWS = 131072


def write_file(path, table, **options):
    """In the format that the name says. `table` may be a dict of arrays or lists."""
    table = pa.table(table)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(table, path, **options)
    else:
        new = pa.ipc.new_stream if path.suffix == ".arrows" else pa.ipc.new_file
        with new(
            path, table.schema, options=pa.ipc.IpcWriteOptions(compression=options.get("compression"))
        ) as writer:
            writer.write_table(table, max_chunksize=options.get("row_group_size"))
    return path


def load(session, table, path, options=""):
    return session.value("SELECT strata.import(%s, %s, %s)", (table, str(path), options))


def export(session, query, path):
    return session.value("SELECT strata.export(%s, %s)", (query, str(path)))


@contextmanager
def ways_taken(session):
    """Collects what imports and conversions say of how they ran."""
    said = []

    def listen(notice):
        if notice.message_primary.startswith(("importing ", "converting ")):
            said.append(notice.message_primary)

    session.add_notice_handler(listen)
    session.set("client_min_messages", "debug1")
    try:
        yield said
    finally:
        session.remove_notice_handler(listen)
        if session.info.transaction_status != psycopg.pq.TransactionStatus.INERROR:
            session.execute("RESET client_min_messages")


def load_in_parallel(session, table, path, options=""):
    with ways_taken(session) as said:
        rows = load(session, table, path, f"workers 2, {options}".rstrip(", "))
    assert said == ["importing as segments with 2 workers"]
    return rows


@contextmanager
def refused(sqlstate, *words):
    """The message, its detail, hint and context have these words between them."""
    with pytest.raises(psycopg.Error) as raised:
        yield
    assert raised.value.sqlstate == sqlstate, str(raised.value)
    for word in words:
        assert str(word) in str(raised.value)


def column_types(session, table):
    query = """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
               WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum"""
    return dict(session.rows(query, (table,)))


def assert_same_rows(session, table, twin):
    """As printed, so that scales and signs of zero count."""
    query = "SELECT count(*), sum(hashtextextended(whole::text, 0)) FROM {} whole"
    if session.rows(query.format(table)) != session.rows(query.format(twin)):
        only = "SELECT whole::text FROM {} whole EXCEPT ALL SELECT whole::text FROM {} whole LIMIT 3"
        raise AssertionError(
            (session.column(only.format(table, twin)), session.column(only.format(twin, table)))
        )
