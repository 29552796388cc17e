"""A damaged file gives data_corrupted naming the table, or the right answer: never a crash or a wrong one."""

import random
import struct

import psycopg
import pytest

PAGE = 8192
PD_LOWER = 12
CHECKED_START = 24
VERSION = 44
QUERIES = [
    ("off", "SELECT count(*), sum(hashtext(t::text)) FROM {} t"),
    ("off", "SELECT sum(hashtext(t::text)) FROM {} t WHERE id = ANY ('{{1, 2, 2999, 5000, 5001}}')"),
    ("cpu", "SELECT count(*), sum(id), sum(price), sum(length(note)) FROM {}"),
]


@pytest.fixture
def server(new_cluster):
    """Table `model` has every kind of page."""
    cluster = new_cluster({"autovacuum": "off"})
    with cluster.connect() as session:
        session.execute("""CREATE TABLE model USING strata AS
                           SELECT n AS id, n * 0.01 AS price, md5((n % 900)::text) AS note FROM generate_series(1, 3000) n""")
        session.execute("DELETE FROM model WHERE id % 10 = 0")
        session.execute("VACUUM model")
        session.execute("DELETE FROM model WHERE id = 2")
        session.execute("INSERT INTO model VALUES (5000, 1, 'tail'), (5001, 2, repeat('large', 2000))")
        session.execute("CREATE INDEX ON model (id)")
        session.execute("CHECKPOINT")
    return cluster


def file_of(cluster, session, relation):
    return cluster.data / session.value("SELECT pg_relation_filepath(%s)", (relation,))


def plant_copies(cluster, versions):
    """Makes a table of each version of the model's file, with the model's index. Returns their names."""
    names = [f"damaged_{number}" for number in range(len(versions))]
    files = {}
    with cluster.connect() as session:
        index = file_of(cluster, session, "model_id_idx").read_bytes()
        for name, content in zip(names, versions, strict=True):
            session.execute(f"CREATE TABLE {name} (LIKE model INCLUDING INDEXES) USING strata")
            files |= {
                file_of(cluster, session, name): content,
                file_of(cluster, session, f"{name}_id_idx"): index,
            }
    cluster.stop()
    for path, content in files.items():
        path.write_bytes(content)
    cluster.start()
    return names


def model_bytes(cluster):
    with cluster.connect() as session:
        return file_of(cluster, session, "model").read_bytes()


def replaced(content, start, new):
    return content[:start] + new + content[start + len(new) :]


def damaged_versions(content, rng):
    """For each page: a flipped bit, a wrong length, zeros, another page in its place, and the file cut there."""
    for start in range(0, len(content), PAGE):
        (used,) = struct.unpack_from("H", content, start + PD_LOWER)
        place = start + rng.randrange(CHECKED_START, used)
        yield replaced(content, place, bytes([content[place] ^ 1 << rng.randrange(8)]))
        yield replaced(content, start + PD_LOWER, struct.pack("H", rng.randrange(used)))
        yield replaced(content, start, bytes(PAGE))
        other = (start + PAGE) % len(content)
        yield replaced(content, start, content[other : other + PAGE])
        if start > 0:
            yield content[:start]


def outcome(session, table, engine, query):
    session.set("strata.engine", engine)
    try:
        cursor = session.execute(query.format(table))
        return cursor.fetchall() if cursor.description else None
    except psycopg.errors.DataCorrupted as error:
        assert f'"{table}"' in str(error)
        return "damaged"


def test_every_page_is_checked(server):
    content = model_bytes(server)
    intact, *damaged = plant_copies(server, [content, *damaged_versions(content, random.Random(1))])
    with server.connect() as session:
        session.set("strata.fallback", "off")
        session.set("random_page_cost", 0.1)
        answers = [outcome(session, "model", *query) for query in QUERIES]
        assert [outcome(session, intact, *query) for query in QUERIES] == answers
        for table in damaged:
            outcomes = [outcome(session, table, *query) for query in QUERIES]
            assert all(got in (wanted, "damaged") for got, wanted in zip(outcomes, answers, strict=True))
            outcomes.append(outcome(session, table, "off", "VACUUM {}"))
            assert "damaged" in outcomes, table
            session.execute(f"DROP TABLE {table}")


def test_large_chunks_are_checked_on_their_way_to_the_engine(server):
    """They are read from the file, which may lag behind shared buffers or be damaged."""
    total = "SELECT sum(hashint4(n)::bigint * {}) FROM generate_series(1, 100000) n"
    load = "INSERT INTO model (id) SELECT hashint4(n) * {} FROM generate_series(1, 100000) n"
    query = ("cpu", "SELECT sum(id::bigint) FROM {}")
    with server.connect() as session:
        session.set("strata.fallback", "off")
        session.execute("DROP INDEX model_id_idx; TRUNCATE model")
        session.execute(load.format(1))
        session.execute("CHECKPOINT; DELETE FROM model")
        session.execute("VACUUM (TRUNCATE OFF) model")
        session.execute("SELECT pg_current_xact_id()")
        session.execute("VACUUM (TRUNCATE OFF) model")
        pages = session.value("SELECT pg_relation_size('model')") // PAGE
        session.execute(load.format(-1))
        assert session.value("SELECT pg_relation_size('model')") // PAGE == pages
        # In the file, the new segment's pages still hold the old one.
        answer = session.rows(total.format(-1))
        assert outcome(session, "model", *query) == answer
        session.execute("CREATE INDEX ON model (id); CHECKPOINT")

    content = model_bytes(server)
    place = 30 * PAGE + 1000
    intact, damaged = plant_copies(server, [content, replaced(content, place, bytes([content[place] ^ 1]))])
    with server.connect() as session:
        session.set("strata.fallback", "off")
        assert outcome(session, damaged, *query) == "damaged"
        assert outcome(session, intact, *query) == answer


@pytest.mark.parametrize("tablespace", ["pg_default", "elsewhere"])
def test_written_chunks_bypass_shared_buffers_and_dirty_ones_do_not(server, tablespace):
    """The backend touches a chunk's pages only if the engine did not find the chunk in the file."""
    total = "SELECT sum(hashint4(n)::bigint) FROM generate_series(1, 300000) n"
    query = "SELECT sum(id::bigint) FROM spread"

    def share_of_pages_touched(session):
        session.execute("SELECT strata.evict('spread')")
        ((plan,),) = session.column(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {query}")
        assert session.rows(query) == session.rows(total)
        touched = plan["Plan"]["Shared Hit Blocks"] + plan["Plan"]["Shared Read Blocks"]
        return (
            touched
            * PAGE
            / session.value("SELECT bytes FROM strata.columns WHERE table_name = 'spread'::regclass")
        )

    with server.connect() as session:
        session.execute(
            "SET strata.engine = cpu; SET strata.fallback = off; SET allow_in_place_tablespaces = on"
        )
        session.execute("CREATE TABLESPACE elsewhere LOCATION ''")
        session.execute(f"""CREATE TABLE spread USING strata TABLESPACE {tablespace} AS
                            SELECT hashint4(n) AS id FROM generate_series(1, 300000) n""")
        assert share_of_pages_touched(session) > 0.9
        session.execute("CHECKPOINT")
        assert share_of_pages_touched(session) < 0.3


def test_unknown_format_version(server):
    (table,) = plant_copies(
        server, [replaced(model_bytes(server), VERSION, struct.pack("HH", 7, 0xFFFF ^ 7))]
    )
    with server.connect() as session:
        for statement in ("SELECT count(*) FROM {}", "INSERT INTO {} VALUES (1)", "VACUUM {}"):
            with pytest.raises(psycopg.errors.FeatureNotSupported, match=f'"{table}" has format version 7'):
                session.execute(statement.format(table))
        session.execute(f"DROP TABLE {table}")
