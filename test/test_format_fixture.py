"""Every release opens the tables that earlier releases wrote.

test/formats/ has a script and the stored tables for each format. For a new format, add a script like
format-2.sql and its number to LATER_FORMATS: the first run of this test writes the archive. states-1.sql adds a
table of format 1 with open and aborted transactions, and an index.
"""

import lzma
import re
import struct
import tarfile

import psycopg
import pytest
import twin_tables
from plan_probes import nodes_that_ran
from storing import digest, fill

from scripts.pgcluster import ROOT, wait_until

LATER_FORMATS = [2]
# The file's rows come from committed transactions with lower ids than this.
PAST_THE_FILES_XIDS = 2000
VERSION_PLACE = 44
SUMMARY = """SELECT word, count(*), sum(packed), min(outliers), sum(plain), count(aligned), max(delta), min(runs),
                    sum(dictionary), sum(sparse), max(decimal), min(single), bool_and(flag), sum(price)
             FROM {} GROUP BY word ORDER BY word"""


def run_script(cluster, script, name, am, fills):
    """`name` is that of the script's table, or of its schema."""
    variables = [f"-vname={name}", f"-vam={am}", f"-vfill={fills}"]
    cluster.run("psql", "-Xq", "-vON_ERROR_STOP=1", *variables, "-f", script)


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


def test_every_encoding_of_format_1_is_read_and_changed(new_cluster):
    cluster = new_cluster({"autovacuum": "off"})
    script = ROOT / "test/formats/format-1.sql"
    stored = script.with_suffix(".xz")
    cluster.run("psql", "-Xqc", "CREATE TABLE shifts_oids_and_wal_positions ()")
    run_script(cluster, script, "old", "strata", fills=False)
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


def test_the_present_format_has_stored_tables():
    layout = (ROOT / "src/pg/table/page/layout.h").read_text()
    assert int(re.search(r"#define STORAGE_VERSION (\d+)", layout)[1]) == LATER_FORMATS[-1]


def plant_tables(cluster, version):
    """Makes schema stored of the format's archive, beside its heap twins in schema twin. Returns the tables."""
    script = ROOT / f"test/formats/format-{version}.sql"
    archive = script.with_suffix(".tar.xz")
    run_script(cluster, script, "stored", "strata", fills=not archive.exists())
    with cluster.connect() as session:
        relations = "FROM pg_class WHERE relnamespace = 'stored'::regnamespace"
        paths = dict(session.rows(f"SELECT relname, pg_relation_filepath(oid) {relations}"))
        tables = session.column(f"SELECT relname {relations} AND relkind = 'r'")
    if not archive.exists():
        cluster.stop()
        with tarfile.open(archive, "w:xz") as files:
            for name, path in paths.items():
                member = tarfile.TarInfo(name)
                member.size = (cluster.data / path).stat().st_size
                with (cluster.data / path).open("rb") as file:
                    files.addfile(member, file)
        pytest.fail(f"wrote {archive}: commit it")

    run_script(cluster, script, "twin", "heap", fills=True)
    with cluster.connect() as session:
        # Past the positions in the files' pages.
        session.execute("SELECT pg_switch_wal()")
    cluster.stop()
    with tarfile.open(archive) as files:
        for name, path in paths.items():
            (cluster.data / path).write_bytes(files.extractfile(name).read())
    cluster.start()
    return tables


def assert_same_answers(session, query):
    for engine in ("off", "cpu"):
        session.set("strata.engine", engine)
        assert session.rows(query.format("stored")) == session.rows(query.format("twin")), (engine, query)


def assert_same_tables(session, tables):
    for table in tables:
        assert_same_answers(session, f"SELECT xmin, md5(t::text) FROM {{}}.{table} t ORDER BY id")
        summary = twin_tables.SUMMARY.format("{}." + table)
        assert_same_answers(session, summary)
        assert "Engine: CPU" in session.explain(summary.format("stored"), "ANALYZE")
    texts = "SELECT id, sentence, key, body FROM {}.items WHERE sentence LIKE '%0é%' ORDER BY id"
    assert_same_answers(session, texts)
    assert "Engine: CPU" in session.explain(texts.format("stored"), "ANALYZE")


@pytest.mark.parametrize("version", LATER_FORMATS)
@pytest.mark.parametrize("upkeep", ["VACUUM FREEZE", "VACUUM FULL"])
def test_tables_of_a_later_format_are_read_and_changed(new_cluster, version, upkeep):
    cluster = new_cluster()
    tables = plant_tables(cluster, version)
    with cluster.connect() as session:
        session.set("strata.fallback", "off")
        assert_same_tables(session, tables)
        with pytest.raises(psycopg.errors.LockNotAvailable):
            session.execute("SELECT FROM stored.items WHERE id = 5 FOR UPDATE NOWAIT")
        session.execute("COMMIT PREPARED 'locker'")
        for table in tables:
            change = f"UPDATE @.{table} SET price = 9 WHERE id % 50 = 0"
            session.execute(f"{change.replace('@', 'stored')}; {change.replace('@', 'twin')}")
        assert_same_tables(session, tables)
        for table in tables:
            session.execute(f"{upkeep} stored.{table}")
        assert_same_tables(session, tables)


def test_what_format_2_added_keeps_its_meaning(new_cluster):
    cluster = new_cluster()
    plant_tables(cluster, 2)
    with cluster.connect() as session:
        # A heap shows cmax in cmin's place once a row has been deleted, even if that was rolled back.
        assert_same_answers(session, "SELECT id, cmin FROM {}.items WHERE id % 400 <> 3 ORDER BY id")
        assert_same_answers(session, "SELECT id, cmin FROM {}.clustered ORDER BY id")

        # Filters and bounds that were read in another way would skip rows, or nothing.
        for number, key in session.rows(
            "SELECT number, key FROM twin.items WHERE id % 100 = 1 AND id < 2500"
        ):
            assert_same_answers(session, f"SELECT id FROM {{}}.items WHERE number = {number}")
            assert_same_answers(session, f"SELECT id FROM {{}}.items WHERE key = '{key}'")
        session.set("strata.engine", "off")
        for absent in ("number = 100001", "key = 'key 5x'", "name > 'zebra'"):
            scan = nodes_that_ran(session, f"SELECT FROM stored.items WHERE {absent}")[-1]
            assert scan["Segments Skipped"] == 1, absent

        # Single rows come from their own blocks, through the primer.
        session.execute("CREATE INDEX ON stored.items (id); SET enable_seqscan = off")
        assert_same_answers(
            session, "SELECT * FROM {}.items WHERE id IN (1, 1000, 2000, 2499, 3000) ORDER BY id"
        )
        assert_same_answers(session, "SELECT * FROM {}.moved WHERE id < 300 ORDER BY id")
