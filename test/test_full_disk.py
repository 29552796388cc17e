"""VACUUM on a full disk. A limit on the size of a backend's files stands for it, which needs no privileges."""

import psycopg
import pytest

from scripts.pgcluster import Cluster

PAGE = 8192
# The limit holds for the WAL's files too.
WAL_FILE_MB = 1
LOAD = "INSERT INTO t SELECT n, md5(n::text) FROM (SELECT generate_series({}, {}) n) numbers"
TOO_LARGE_LOAD = LOAD.format(1, 5_000_000)
CONTENTS = "SELECT count(*), sum(id), sum(hashtext(note)), sum(xmin::text::int8) FROM t"


@pytest.fixture(scope="module")
def server():
    cluster = Cluster("test-full-disk")
    cluster.destroy()
    cluster.create(f"--wal-segsize={WAL_FILE_MB}")
    cluster.configure({"autovacuum": "off", "strata.engine": "off", "wal_consistency_checking": "generic"})
    cluster.start()
    yield cluster
    cluster.destroy()


@pytest.fixture
def db(server):
    """Table t fills one group and a part of the next, and has a row in the tail."""
    server.create_database("small")
    with server.connect("small") as session:
        session.execute("CREATE TABLE t (id int, note text) USING strata")
        session.execute(LOAD.format(1, 140_000))
        session.execute("VACUUM t")
        session.execute("INSERT INTO t VALUES (0, 'tail')")
        yield session


def size(session):
    return session.value("SELECT pg_relation_size('t')")


def leave_room(server, session, room):
    limit = size(session) + room
    assert limit > WAL_FILE_MB << 20
    server.as_server("prlimit", f"--pid={session.info.backend_pid}", f"--fsize={limit}")


def fill_disk(session, statement=TOO_LARGE_LOAD):
    with pytest.raises(psycopg.Error, match="could not extend file"):
        session.execute(statement)


def assert_survives_a_crash(server, expected):
    with server.connect() as session:
        session.execute("CREATE TABLE flushes_the_wal (); DROP TABLE flushes_the_wal")
    server.crash()
    server.start()
    with server.connect("small") as session:
        assert session.rows(CONTENTS) == expected


@pytest.mark.parametrize("standby", [False, True], ids=["alone", "standby"])
@pytest.mark.parametrize("room", [600_000, 7_000_000], ids=["no-segment", "segments"])
def test_vacuum_gives_back_a_failed_load(server, db, room, standby):
    if standby:
        db.execute("SELECT pg_create_physical_replication_slot('standby', temporary => true)")
    before, expected = size(db), db.rows(CONTENTS)
    leave_room(server, db, room)
    fill_disk(db)
    assert size(db) > before + room // 2
    db.execute("VACUUM t")
    assert size(db) <= before + 2 * PAGE
    assert db.rows(CONTENTS) == expected
    assert db.value("SELECT min(rows) FROM strata.columns") == 140_001
    assert db.execute("DELETE FROM t WHERE id < 10000").rowcount == 10_000
    assert db.execute(LOAD.format(1, 5000)).rowcount == 5000


def test_space_is_reused_at_once_without_truncation(server, db):
    leave_room(server, db, 7_000_000)
    fill_disk(db)
    db.execute("VACUUM (TRUNCATE OFF) t")
    assert db.execute(LOAD.format(1, 200_000)).rowcount == 200_000


def test_truncation_that_was_put_off_is_made_up_for(server, db):
    db.execute("SELECT pg_create_physical_replication_slot('standby', temporary => true)")
    before = size(db)
    leave_room(server, db, 7_000_000)
    fill_disk(db)
    db.execute("VACUUM (TRUNCATE OFF) t")
    assert size(db) > 2 * before
    db.execute("VACUUM t")
    assert size(db) <= before + 2 * PAGE


def test_vacuum_gives_back_a_failed_delete(server, db):
    before, expected = size(db), db.rows(CONTENTS)
    leave_room(server, db, 10 * PAGE)
    fill_disk(db, "DELETE FROM t")
    db.execute("VACUUM t")
    assert size(db) <= before + 2 * PAGE
    assert db.rows(CONTENTS) == expected


def test_dead_rows_are_masked_without_one_free_page(server, db):
    before = size(db)
    db.execute("DELETE FROM t WHERE id % 10 = 1")
    expected = db.rows(CONTENTS)
    assert size(db) > before + 16 * PAGE
    leave_room(server, db, 0)
    db.execute("VACUUM t")
    assert size(db) <= before + 6 * PAGE
    assert db.rows(CONTENTS) == expected
    assert_survives_a_crash(server, expected)


def test_vacuum_does_the_rest_when_it_cannot_seal(server, db):
    db.execute("CREATE INDEX by_id ON t (id) WHERE id < 10; DELETE FROM t WHERE id = 5")
    expected = db.rows(CONTENTS)
    leave_room(server, db, 0)
    notices = []
    db.add_notice_handler(lambda notice: notices.append(notice.sqlstate))
    db.execute("VACUUM (VERBOSE) t")
    assert "53100" in notices
    assert db.rows(CONTENTS) == expected
    assert db.value("SELECT age(relfrozenxid) FROM pg_class WHERE relname = 't'") < 3
    assert db.value("SELECT reltuples FROM pg_class WHERE relname = 'by_id'") == 9
