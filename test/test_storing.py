"""CREATE TABLE AS and INSERT ... SELECT give the same table whether the engine writes its segments or not."""

import re

import psycopg
import pytest
from engine_probes import SALES, needs_standins, without_engine
from storing import digest, encodings, fill, use_engine

SPREAD_OVER_WORKERS = True
SMALL = """
    CREATE TABLE twin AS SELECT n AS id, n % 7 AS shop, nullif(n % 1000, 3) * 0.25 AS amount,
        'name ' || n % 50 AS name FROM generate_series(1, 5000) n;
    CREATE TABLE source USING strata AS TABLE twin;
    CREATE TABLE shops AS SELECT n AS shop, 'shop ' || n AS title FROM generate_series(0, 5) n;
    ANALYZE
"""
TARGET = "CREATE TABLE {} (id int, amount numeric) USING {}"
ROWS = "SELECT id, amount * 2 FROM {} WHERE shop < 5"
KEPT = 3572
EVERY_TYPE = """
    SELECT n::int2 AS small, n * 3000000000 AS big, n % 3 = 0 AS flag, (4000000000 + n)::oid AS id,
        chr(n % 90 + 33)::"char" AS letter, date '2024-01-01' + n AS day, n * interval '1 s' AS span,
        CASE WHEN n = 9 THEN 'infinity' ELSE timestamp '2024-01-01' + n * interval '1 min' END AS moment,
        CASE n WHEN 1 THEN 'NaN' WHEN 2 THEN '-0' WHEN 3 THEN '-Infinity' ELSE n / 8.0::float4 END::float4 AS single,
        CASE n WHEN 1 THEN 'NaN' WHEN 2 THEN '-0' ELSE sqrt(n) END::float8 AS double,
        round(n / 7.0, n % 4) AS any_scale, (n / 3.0)::numeric(12, 2) AS price, md5(n::text)::uuid AS key,
        nullif(n % 5, 0)::text::char(4) AS padded, repeat('é', n % 3)::varchar(9) AS short, NULL::text AS nothing,
        jsonb_build_object('n', n % 9) AS document, ARRAY[n, NULL] AS list, int4send(n) AS raw
    FROM generate_series(1, 3000) n
"""
SHAPES = [
    "TABLE {}",
    "SELECT 1 AS one FROM {0} WHERE shop = 2 UNION ALL SELECT 1 FROM {0}",
    "SELECT id, 'fixed' AS a, NULL::int AS b, 1.50 AS c, id AS again FROM {}",
    "SELECT id / 2 AS pair, sum(amount), count(*), max(shop) FROM {} GROUP BY 1 HAVING min(id) > 4",
    "SELECT sum(amount) FROM {} GROUP BY id",
    "SELECT DISTINCT id % 2000 AS id, shop > 3 AS far FROM {}",
    "SELECT id, title, amount FROM {} LEFT JOIN shops USING (shop)",
    "SELECT a.id, b.name FROM {0} a FULL JOIN (SELECT * FROM {0} WHERE shop = 1) b ON a.id = b.id + 4000",
    "SELECT id, amount FROM {0} WHERE shop = 1 UNION ALL SELECT -id, shop * 1.000 FROM {0}",
    "SELECT id, amount - (SELECT max(amount) FROM {0}) AS gap FROM {0}",
    "SELECT id, (SELECT title FROM shops WHERE shop = 2), substr(name, 2) FROM {}",
]


@pytest.fixture
def shop(db):
    db.execute(SMALL)
    use_engine(db, "cpu")
    return db


def test_every_type(db, engine):
    db.execute(f"CREATE TABLE twin AS {EVERY_TYPE}; CREATE TABLE source USING strata AS TABLE twin")
    use_engine(db, engine)
    written = fill(db, "CREATE TABLE made USING strata AS SELECT * FROM source WHERE small <> 77")
    assert (written.engine, written.rows) == (engine, 2999)
    assert digest(db, "TABLE made") == digest(db, "SELECT * FROM twin WHERE small <> 77")

    db.execute("CREATE TABLE packed (LIKE made) USING strata")
    db.execute(
        "SELECT strata.set_encoding('packed', column_name, 'packed') FROM strata.describe_columns('made')"
    )
    assert fill(db, "INSERT INTO packed TABLE made").device_chunks == (10 if engine == "gpu" else 0)
    assert digest(db, "TABLE packed") == digest(db, "TABLE made")


def test_query_shapes(shop, engine):
    use_engine(shop, engine)
    for query in SHAPES:
        expected = digest(shop, query.format("twin"), ordered=False)
        shop.execute("DROP TABLE IF EXISTS made")
        assert (
            fill(shop, f"CREATE TABLE made USING strata AS {query.format('source')}").rows == expected[0]
        ), query
        assert digest(shop, "TABLE made", ordered=False) == expected, query
        shop.execute("TRUNCATE made")
        assert fill(shop, f"INSERT INTO made {query.format('source')}").rows == expected[0], query
        assert digest(shop, "TABLE made", ordered=False) == expected, query


@pytest.mark.parametrize(
    "query",
    [
        "SELECT name, amount, id FROM {} ORDER BY name DESC, amount NULLS FIRST, id",
        "SELECT id / 2 AS pair, sum(amount) FROM {} GROUP BY 1 ORDER BY 2 DESC, 1",
    ],
)
def test_order_by(shop, engine, query):
    use_engine(shop, engine)
    expected = digest(shop, query.format("twin"))
    assert fill(shop, f"CREATE TABLE made USING strata AS {query.format('source')}").rows == expected[0]
    assert digest(shop, "TABLE made") == expected
    shop.execute("TRUNCATE made")
    assert fill(shop, f"INSERT INTO made {query.format('source')}").rows == expected[0]
    assert digest(shop, "TABLE made") == expected


def test_order_by_what_is_not_stored(shop):
    query = "SELECT 1 AS one, amount FROM {} ORDER BY shop, -id"
    assert fill(shop, f"CREATE TABLE made USING strata AS {query.format('source')}").rows == 5000
    assert digest(shop, "TABLE made") == digest(shop, query.format("twin"))


def test_many_segments_keep_their_order_and_encodings(db, engine):
    """The run-length column starts out random, where the GPU would go on packing it."""
    db.execute("""CREATE TABLE source USING strata AS SELECT n AS id, hashint4(n) & 255 AS noise,
                      CASE WHEN n % 200 = 0 THEN hashint4(n) ELSE 0 END AS rare, nullif(n % 9, 0) * 100 AS stepped,
                      hashint4(CASE WHEN n < 350000 THEN n ELSE n / 500 END) AS runs
                  FROM generate_series(1, 560000) n;
                  DELETE FROM source WHERE id BETWEEN 2000 AND 9000; INSERT INTO source VALUES (0, 1, 2, 300, 4)""")
    query = "SELECT * FROM source WHERE noise > 9 AND (id + noise) % 11 > 0"
    db.set("strata.engine", "off")
    db.execute(f"CREATE TABLE ordinary USING strata AS {query}")
    use_engine(db, engine)
    written = fill(db, f"CREATE TABLE made USING strata AS {query}")
    assert (written.engine, written.segments) == (engine, 4)
    assert written.device_chunks == (3 if engine == "gpu" else 0)
    assert digest(db, "TABLE made") == digest(db, query)
    sizes = "SELECT column_name, encodings, bytes FROM strata.describe_columns(%s)"
    assert db.rows(sizes, ("made",)) == db.rows(sizes, ("ordinary",))
    assert db.value(
        "SELECT count(*) FROM made WHERE id BETWEEN 200000 AND 200100 AND stepped = 300"
    ) == db.value("SELECT count(*) FROM ordinary WHERE id BETWEEN 200000 AND 200100 AND stepped = 300")


def test_long_and_unique_texts(db, engine):
    db.execute("""CREATE TABLE source USING strata AS SELECT n AS id, nullif(md5(n::text), md5('5')) AS a,
                      CASE WHEN n % 1000 = 0 THEN repeat(n::text, 150000) ELSE 'b' || n END AS b
                  FROM generate_series(1, 80000) n""")
    use_engine(db, engine)
    written = fill(db, "CREATE TABLE made USING strata AS SELECT id, a, b, substr(a, 30) FROM source")
    assert (written.engine, written.rows, written.segments) == (engine, 80000, 2)
    assert digest(db, "SELECT id, a, md5(b), substr FROM made") == digest(
        db, "SELECT id, a, md5(b), substr(a, 30) FROM source"
    )


def test_decompose(shop, engine):
    use_engine(shop, engine)
    shop.execute(TARGET.format("made", "strata") + "; SELECT strata.decompose('made', 'id', 3)")
    assert fill(shop, "INSERT INTO made " + ROWS.format("source")).device_chunks == (engine == "gpu")
    assert shop.rows("SELECT approximation_bits, residual_bits FROM strata.describe_columns('made')")[0] == (
        3,
        10,
    )
    assert digest(shop, "TABLE made") == digest(shop, ROWS.format("twin"))


LOGGER = """CREATE TABLE {0}_log (n bigint); CREATE FUNCTION {0}_note() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN INSERT INTO {0}_log SELECT count(*) FROM {0} WHERE id < 9; RETURN NEW; END $$;"""
# What is done to the table first, what follows the INSERT, and whether it is still written as segments.
TARGETS = [
    ("ALTER TABLE {0} ALTER id SET NOT NULL, ADD CHECK (amount >= 0 OR id < 0)", "", True),
    ("ALTER TABLE {0} ADD gone text, ADD day date DEFAULT current_date, ADD t text DEFAULT 'x'; ALTER TABLE {0} DROP gone", "", True),
    ("ALTER TABLE {0} ALTER id TYPE int8, ALTER amount TYPE float8", "", True),
    ("ALTER TABLE {0} ALTER amount TYPE numeric(9, 0)", "", True),
    ("ALTER TABLE {0} SET UNLOGGED; INSERT INTO {0} VALUES (0, 0)", "", True),
    (LOGGER + "CREATE TRIGGER t AFTER INSERT ON {0} EXECUTE FUNCTION {0}_note()", "", True),
    (LOGGER + "CREATE TRIGGER t BEFORE UPDATE ON {0} FOR EACH ROW EXECUTE FUNCTION {0}_note()", "", True),
    ("CREATE TABLE {0}_all (LIKE {0}) PARTITION BY RANGE (id); ALTER TABLE {0}_all ATTACH PARTITION {0} FOR VALUES FROM (0) TO (9000)", "", True),
    (LOGGER + "CREATE TRIGGER t BEFORE INSERT ON {0} FOR EACH ROW WHEN (NEW.id < 9) EXECUTE FUNCTION {0}_note()", "", False),
    (LOGGER + "CREATE TRIGGER t AFTER INSERT ON {0} REFERENCING NEW TABLE AS new EXECUTE FUNCTION {0}_note()", "", False),
    ("CREATE UNIQUE INDEX ON {0} (id); CREATE INDEX ON {0} (abs(amount)) WHERE id > 9", "", True),
    ("ALTER TABLE {0} ADD UNIQUE (id) DEFERRABLE", "", False),
    ("ALTER TABLE {0} ADD n serial", "", False),
    ("ALTER TABLE {0} ADD twice int GENERATED ALWAYS AS (id * 2) STORED", "", False),
    ("ALTER TABLE {0} ADD CHECK (tableoid > 0)", "", False),
    ("CREATE TABLE {0}_ids AS SELECT id FROM twin; ALTER TABLE {0}_ids ADD PRIMARY KEY (id); ALTER TABLE {0} ADD FOREIGN KEY (id) REFERENCES {0}_ids", "", False),
    ("", "RETURNING id", False),
    ("", "ON CONFLICT DO NOTHING", False),
    ("", "ORDER BY id DESC", True),
    ("", "ORDER BY shop, id", True),
    ("", "ORDER BY 2, ROW(id)", False),
    ("", "LIMIT 100000", True),
]  # fmt: skip


def test_what_the_table_allows(shop):
    for number, (change, suffix, as_segments) in enumerate(TARGETS):
        outcomes = []
        for method, source in (("heap", "twin"), ("strata", "source")):
            table = f"{method}{number}"
            shop.execute(f"{TARGET.format(table, method)}; {change.format(table)}")
            written = fill(shop, f"INSERT INTO {table} {ROWS.format(source)} {suffix}")
            outcomes.append(
                (digest(shop, f"TABLE {table}"), "_log" in change and shop.rows(f"TABLE {table}_log"))
            )
        assert outcomes[0] == outcomes[1], (change, suffix)
        assert written.rows == as_segments * KEPT, (change, suffix)


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ("ALTER TABLE made ALTER amount SET NOT NULL", "NotNullViolation"),
        ("ALTER TABLE made ADD CHECK (id <> 4999)", "CheckViolation"),
        ("ALTER TABLE made ALTER amount TYPE numeric(4, 2)", "NumericValueOutOfRange"),
        ("CREATE DOMAIN low AS int CHECK (VALUE < 4990); ALTER TABLE made ALTER id TYPE low", "CheckViolation"),
        ("CREATE TABLE whole (LIKE made) PARTITION BY RANGE (id); ALTER TABLE whole ATTACH PARTITION made FOR VALUES FROM (0) TO (4990)", "CheckViolation"),
        ("SET default_transaction_read_only = on", "ReadOnlySqlTransaction"),
        ("GRANT SELECT ON source TO PUBLIC; SET ROLE pg_monitor", "InsufficientPrivilege"),
        ("GRANT INSERT ON made TO PUBLIC; SET ROLE pg_monitor", "InsufficientPrivilege"),
        ("GRANT ALL ON source, made TO PUBLIC; ALTER TABLE made ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON made USING (id < 4990); SET ROLE pg_monitor", "InsufficientPrivilege"),
    ],
)  # fmt: skip
def test_refusals_are_postgresqls_own(shop, change, error):
    shop.execute(f"{TARGET.format('made', 'strata')}; RESET strata.fallback; {change}")
    with pytest.raises(getattr(psycopg.errors, error)):
        shop.execute("INSERT INTO made " + ROWS.format("source"))
    shop.execute("RESET ROLE")
    assert shop.value("SELECT count(*) FROM made") == 0


@pytest.mark.parametrize(
    "query",
    ["SELECT * FROM {} WHERE id < 1000", "SELECT * FROM {} WHERE id < 1000 ORDER BY id DESC", "SELECT * FROM {} WHERE id < 0 ORDER BY id", "SELECT id, amount * 10000000000000000000 AS huge FROM {}", "SELECT id, amount / 3 AS third FROM {}"],
)  # fmt: skip
def test_rows_that_cannot_be_segments_come_back_as_tuples(shop, engine, query):
    use_engine(shop, engine)
    written = fill(shop, f"CREATE TABLE made USING strata AS {query.format('source')}")
    assert (written.engine, written.segments) == (engine, 0)
    assert digest(shop, "TABLE made") == digest(shop, query.format("twin"))


def test_ways_to_create_a_table(shop):
    rows = ROWS.format("source")
    shop.execute("CREATE SCHEMA other; CREATE TEMP TABLE made (id int, amount numeric) USING strata")
    for statement, table in [
        ("CREATE TABLE made USING strata AS {}", "public.made"),
        ("CREATE UNLOGGED TABLE other.made (a, b) USING strata AS {}", "other.made"),
        ("CREATE TEMP TABLE passing USING strata AS {}", "passing"),
    ]:
        assert fill(shop, statement.format(rows)).rows == KEPT
        assert digest(shop, f"TABLE {table}") == digest(shop, rows)
    assert shop.value("SELECT count(*) FROM pg_temp.made") == 0
    assert fill(shop, f"CREATE TABLE on_heap USING heap AS {rows}").rows == 0

    shop.set("default_table_access_method", "strata")
    shop.execute(f"PREPARE kept AS {rows}")
    for number, statement in enumerate(["CREATE TABLE {} AS " + rows, "CREATE TABLE {} AS EXECUTE kept",
                                        "CREATE MATERIALIZED VIEW {} AS " + rows, rows.replace("FROM", "INTO {} FROM")]):  # fmt: skip
        assert shop.execute(statement.format(f"t{number}")).rowcount == KEPT
        assert digest(shop, f"TABLE t{number}") == digest(shop, rows)
    assert len(shop.rows("EXECUTE kept")) == KEPT


def test_transactions(shop, connect):
    other = connect()
    total = "SELECT count(*) FROM source"
    assert other.value(total) == 5000
    with shop.transaction():
        shop.execute("INSERT INTO source VALUES (0, 0, 0, '')")
        assert shop.execute("INSERT INTO source TABLE source").rowcount == 5001
        with shop.transaction(force_rollback=True):
            assert fill(shop, "INSERT INTO source TABLE source").rows == 10002
        other.execute("INSERT INTO source VALUES (-1, 0, 0, '')")
        assert fill(shop, "INSERT INTO source SELECT * FROM source WHERE id > 0").rows == 10000
        assert (shop.value(total), other.value(total)) == (20003, 5001)
    shop.execute("UPDATE source SET shop = 9 WHERE id = 7; CREATE INDEX ON source (id)")
    shop.execute("VACUUM source")
    assert other.rows(
        "SELECT count(*), count(*) FILTER (WHERE shop = 9), count(DISTINCT ctid) FROM source"
    ) == [(20003, 4, 20003)]


def test_a_prepared_insert_notices_a_new_index(shop):
    shop.execute(TARGET.format("made", "strata") + "; SET plan_cache_mode = force_generic_plan")
    shop.execute("PREPARE add(int) AS INSERT INTO made SELECT id + $1, amount FROM source")
    assert fill(shop, "EXECUTE add(0)").rows == 5000
    shop.execute("CREATE UNIQUE INDEX ON made (id)")
    with pytest.raises(psycopg.errors.UniqueViolation):
        shop.execute("EXECUTE add(4999)")


def test_serializable_writers_conflict(shop, connect):
    shop.execute(TARGET.format("made", "strata"))
    sessions = [shop, connect()]
    for session in sessions:
        use_engine(session, "cpu")
        session.execute("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM made")
    with pytest.raises(psycopg.errors.SerializationFailure):
        for session in sessions:
            assert fill(session, "INSERT INTO made " + ROWS.format("source")).rows == KEPT
        for session in sessions:
            session.execute("COMMIT")


def test_auto_writes_segments_only_where_it_pays(shop):
    shop.set("strata.engine", "auto")
    assert fill(shop, "CREATE TABLE made USING strata AS TABLE source").rows == 5000
    assert "segments" not in shop.explain("INSERT INTO made SELECT * FROM source WHERE id = 5")


def test_segments_survive_a_crash(new_cluster):
    cluster = new_cluster(environment={"STRATA_GPU": "none"})
    with cluster.connect() as db:
        db.execute(SMALL)
        use_engine(db, "cpu")
        assert fill(db, "CREATE TABLE made USING strata AS TABLE source").rows == 5000
        assert fill(db, "INSERT INTO made TABLE source").rows == 5000
    cluster.crash()
    cluster.start()
    with cluster.connect() as db:
        assert digest(db, "TABLE made") == digest(db, "TABLE twin UNION ALL TABLE twin")
        assert encodings(db, "made") == encodings(db, "source")


@needs_standins
def test_a_fault_after_the_first_segment_is_an_error(new_cluster, gpu):
    """Earlier, the CPU would take over. Now it would write the first segment again."""
    cluster = new_cluster(environment={"STRATA_GPU": "standin"})
    insert = "INSERT INTO made TABLE sales"
    with cluster.connect() as db:
        db.execute(
            f"{SALES}; CREATE TABLE made (LIKE sales) USING strata; SELECT strata.decompose('made', 'id', 4)"
        )
        use_engine(db, "gpu")
        launches = int(re.search(r"passes=(\d+)", db.explain(insert, "ANALYZE"))[1])
    cluster.stop()
    cluster.environment["STRATA_CUDA_FAIL"] = f"cuLaunchKernel:{2 * launches}"
    cluster.start()
    with cluster.connect() as db:
        use_engine(db, "gpu")
        db.execute(f"{insert}; RESET ALL")
        with pytest.raises(psycopg.errors.SystemError, match='failed while filling table "made"'):
            db.execute(insert)
        assert fill(db, insert).rows == 250000
        assert digest(db, "TABLE made") == digest(db, " UNION ALL ".join(["TABLE sales"] * 3))


def test_a_result_beyond_the_engines_memory_is_inserted_by_postgresql(new_cluster):
    query = "SELECT a.id, a.amount # b.amount AS a, a.amount::int8 * b.amount AS b FROM sales a JOIN sales b ON b.id <= 5"
    with new_cluster({"strata.host_memory": "16MB"}, environment={"STRATA_GPU": "none"}).connect() as db:
        db.execute(f"{SALES}; SET strata.engine = cpu; SET temp_file_limit = '1MB'")
        plan = db.explain(f"CREATE TABLE made USING strata AS {query}", "ANALYZE")
        db.execute("RESET temp_file_limit")
        assert "-> segments" in plan and "does not fit in strata.host_memory" in plan, plan
        total = "SELECT count(*), sum(id), sum(a), sum(b) FROM ({}) q"
        assert without_engine(db, total.format("TABLE made")) == without_engine(db, total.format(query))
