"""Every release opens the tables that earlier releases wrote.

test/formats/ has a script and a table file for each format. For a new format, add a script: the first run of
this test writes the file. states-1.sql adds a table with open and aborted transactions, and an index.
"""

import lzma
import struct

import psycopg
import pytest
import twin_tables
from plan_probes import nodes_that_ran
from storing import digest, fill

from scripts.pgcluster import ROOT, wait_until

SCRIPTS = sorted(ROOT.glob("test/formats/format-*.sql"))
# The file's rows come from committed transactions with lower ids than this.
PAST_THE_FILES_XIDS = 2000
VERSION_PLACE = 44
SUMMARY = """SELECT word, count(*), sum(packed), min(outliers), sum(plain), count(aligned), max(delta), min(runs),
                    sum(dictionary), sum(sparse), max(decimal), min(single), bool_and(flag), sum(price)
             FROM {} GROUP BY word ORDER BY word"""


def run_script(cluster, script, name, am, fills):
    cluster.run(
        "psql", "-Xq", "-vON_ERROR_STOP=1", f"-vname={name}", f"-vam={am}", f"-vfill={fills}", "-f", script
    )


def stop_and_find_file(cluster):
    with cluster.connect() as session:
        path = cluster.data / session.value("SELECT pg_relation_filepath('old')")
    cluster.stop()
    return path


def assert_equal_to_twin(session):
    session.set("strata.engine", "off")
    everything = "SELECT t::text FROM {} t ORDER BY id"
    assert session.rows(everything.format("old")) == session.rows(everything.format("twin"))
    session.execute("SET strata.engine = cpu; SET strata.fallback = off")
    assert "Engine: CPU" in session.explain(SUMMARY.format("old"), "ANALYZE")
    assert repr(session.rows(SUMMARY.format("old"))) == repr(session.rows(SUMMARY.format("twin")))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_stored_table_is_read_and_changed(new_cluster, script):
    cluster = new_cluster({"autovacuum": "off"})
    stored = script.with_suffix(".xz")
    if stored.exists():
        cluster.run("psql", "-Xqc", "CREATE TABLE shifts_oids_and_wal_positions ()")
    run_script(cluster, script, "old", "strata", fills=not stored.exists())
    if not stored.exists():
        stored.write_bytes(lzma.compress(stop_and_find_file(cluster).read_bytes()))
        pytest.fail(f"wrote {stored}: commit it")

    run_script(cluster, script, "twin", "heap", fills=True)
    with cluster.connect() as session:
        session.execute("UPDATE pg_class SET relfrozenxid = '3' WHERE oid = 'old'::regclass")
        while session.value("SELECT txid_current()") < PAST_THE_FILES_XIDS:
            pass
    stop_and_find_file(cluster).write_bytes(lzma.decompress(stored.read_bytes()))
    cluster.start()

    with cluster.connect() as session:
        assert_equal_to_twin(session)
        for table in ("old", "twin"):
            session.execute(f"UPDATE {table} SET plain = -plain WHERE id % 50 = 1")
            session.execute(f"VACUUM FREEZE {table}")
        assert_equal_to_twin(session)


def stored_version(cluster, session):
    session.execute("CHECKPOINT")
    content = (cluster.data / session.value("SELECT pg_relation_filepath('items')")).read_bytes()
    return struct.unpack_from("H", content, VERSION_PLACE)[0]


def plant_table_of_1_0(cluster):
    """Makes table items of what version 1.0 wrote, beside its heap twin, under that version's SQL objects."""
    with cluster.connect() as session:
        session.execute("DROP EXTENSION strata; CREATE EXTENSION strata VERSION '1.0'")
        session.execute("CREATE TABLE items (id int PRIMARY KEY, price numeric, name text) USING strata")
        run_script(cluster, ROOT / "test/formats/states-1.sql", "twin", "heap", fills=True)
        # Past the positions in the files' pages.
        session.execute("SELECT pg_switch_wal()")
        paths = session.rows("SELECT pg_relation_filepath('items'), pg_relation_filepath('items_pkey')")[0]
    cluster.stop()
    for path, name in zip(paths, ("states-1.xz", "states-1.index.xz"), strict=True):
        (cluster.data / path).write_bytes(lzma.decompress((ROOT / "test/formats" / name).read_bytes()))
    cluster.start()


def assert_same_rows_and_xmins(session):
    """Version 1.0 kept no xmin for the rows that it froze, which are those from before xid 1020."""
    rows = "SELECT {}, * FROM {} WHERE id > -9000 ORDER BY id"
    expected = session.rows(rows.format("CASE WHEN xmin::text::int < 1020 THEN '2' ELSE xmin END", "twin"))
    session.set("strata.engine", "off")
    for by_index in (True, False):
        session.set("enable_seqscan", not by_index)
        assert session.rows(rows.format("xmin", "items")) == expected
    session.execute("SET strata.engine = cpu; SET strata.fallback = off")
    summary = twin_tables.SUMMARY
    assert "Engine: CPU" in session.explain(summary.format("items"), "ANALYZE")
    assert session.rows(summary.format("items")) == session.rows(summary.format("twin"))
    session.execute("RESET ALL")


@pytest.mark.parametrize(
    "first_change", ["VACUUM @", "CLUSTER @ USING @_pkey", "UPDATE @ SET price = 1 WHERE id > 7000"]
)
def test_a_table_of_1_0_with_locks_and_an_index(new_cluster, first_change):
    primary = new_cluster({"autovacuum": "off", "wal_consistency_checking": "generic"})
    plant_table_of_1_0(primary)
    standby = new_cluster(standby_of=primary)
    with primary.connect() as writer, standby.connect() as reader:

        def change(*statements):
            """One transaction changes both tables, so that their xmins agree."""
            for statement in statements:
                if statement.startswith("VACUUM"):
                    twin_tables.on_both(writer, statement)
                else:
                    writer.execute(f"{statement.replace('@', 'items')}; {statement.replace('@', 'twin')}")
                assert_same_rows_and_xmins(writer)
            writer.execute("SELECT pg_switch_wal()")
            standby.catch_up(primary)
            assert_same_rows_and_xmins(reader)

        change()
        with pytest.raises(psycopg.errors.LockNotAvailable):
            writer.execute("SELECT FROM items WHERE id = 5 FOR UPDATE NOWAIT")
        with pytest.raises(psycopg.errors.UniqueViolation):
            writer.execute("INSERT INTO items VALUES (3)")
        writer.execute("COMMIT PREPARED 'locker'")
        change("INSERT INTO @ VALUES (-1), (2)")
        assert stored_version(primary, writer) == 1
        change(first_change)
        assert stored_version(primary, writer) == 2

        writer.execute("ALTER EXTENSION strata UPDATE")
        change("VACUUM FREEZE @", "DELETE FROM @ WHERE id % 3 > 0", "VACUUM @", "VACUUM FULL @")


def test_a_table_of_1_0_takes_every_new_kind_of_change(new_cluster):
    cluster = new_cluster({"autovacuum_naptime": "1d"})
    plant_table_of_1_0(cluster)
    with cluster.connect() as session:
        session.execute("COMMIT PREPARED 'locker'")
        session.execute("ALTER EXTENSION strata UPDATE; SET strata.engine = cpu")
        file = session.value("SELECT pg_relation_filepath('items')")

        def change(statement):
            session.execute(statement.replace("@", "twin"))
            node = fill(session, statement.replace("@", "items"))
            assert digest(session, "TABLE items", ordered=False) == digest(
                session, "TABLE twin", ordered=False
            )
            return node

        assert change("DELETE FROM @ WHERE id % 3 = 0").engine == "cpu"
        assert change("UPDATE @ SET price = price + 1 WHERE id % 3 = 1").engine == "cpu"
        session.execute("SELECT FROM items WHERE id % 500 = 1 FOR SHARE")
        insert = "INSERT INTO @ VALUES (n, 0, 'new')"
        twin_and_items = f"{insert.replace('@', 'twin')}; {insert.replace('@', 'items')}"
        session.execute("ALTER SYSTEM SET autovacuum = on")
        session.execute("SELECT pg_reload_conf()")
        wait_until(lambda: session.value("SHOW autovacuum") == "on")
        session.execute(f"DO $$BEGIN FOR n IN 10001..12100 LOOP {twin_and_items}; END LOOP; END$$")
        wait_until(lambda: session.value("SELECT tail_rows < 2100 FROM strata.tables"))

        session.execute("SELECT strata.set_order('items', '{name}')")
        session.execute("CALL strata.reorganize('items')")
        assert change("DELETE FROM @ WHERE name = 'name 7'").engine == "cpu"
        session.execute("SET strata.engine = off")
        names = session.column("SELECT name FROM items WHERE name IS NOT NULL")
        assert names == session.column("SELECT name FROM twin WHERE name IS NOT NULL ORDER BY name")
        assert nodes_that_ran(session, "SELECT FROM items WHERE name = 'zebra'")[-1]["Segments Read"] == 0
        assert session.value("SELECT pg_relation_filepath('items')") == file
