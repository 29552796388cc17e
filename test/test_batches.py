"""Results of many batches, and sorts of more rows than the host takes over, compared with heap."""

import os
import signal

import psycopg
import pytest
from engine_probes import engine_pid, outcome, status
from plan_probes import engine_ran

from scripts.pgcluster import wait_until

ROWS = 24000
# Rows with `body` fill about four batches. The keys repeat, and take several words of a sort.
TABLE = f"""
CREATE TABLE {{t}} USING {{t}} AS
SELECT n AS id, CASE WHEN n % 11 > 0 THEN repeat(md5((n % 9000)::text), n % 23) END AS body,
       nullif(hashint4(n) % 5, 0) AS few, nullif(hashint8extended(n % 700, 0), hashint8extended(3, 0)) AS big,
       round(hashint4(n) % 900 / 7.0, n % 4) AS price,
       (ARRAY[0.5, -1e300, 'NaN', '-Infinity', NULL]::float8[])[n % 5 + 1] AS real,
       (ARRAY['b', 'B', 'ä', 'a b', 'z', '', NULL])[n % 7 + 1] AS word
FROM generate_series(1, {ROWS}) n;
ANALYZE {{t}}
"""
SORTED = "SELECT id, body, price FROM {t} ORDER BY id"
LAST = ROWS - 2


@pytest.fixture(scope="module")
def dbname(module_db):
    for table in ("heap", "strata"):
        module_db.execute(TABLE.format(t=table))
    return module_db.info.dbname


@pytest.fixture
def session(db):
    db.execute("SET strata.engine = cpu; SET strata.fallback = off")
    return db


def outcomes(session, script):
    cursor = session.execute(script)
    results = []
    while not results or cursor.nextset():
        results.append((cursor.statusmessage, cursor.description and repr(cursor.fetchall())))
    return results


def compare(session, script):
    expected = outcomes(session, script.format(t="heap"))
    answers = status(session, "cpu_queries + gpu_queries")
    same = outcomes(session, script.format(t="strata")) == expected
    assert same, script
    wait_until(lambda: status(session, "cpu_queries + gpu_queries") > answers, 10)


def temporary_files(session):
    return session.value("SELECT count(*) FROM pg_ls_tmpdir()")


def test_every_row_arrives(session, engine):
    session.set("strata.engine", engine)
    session.set("temp_file_limit", 0)
    assert repr(session.rows(SORTED.format(t="strata"))) == repr(
        sorted(session.rows("SELECT id, body, price FROM heap"))
    )


@pytest.mark.parametrize(
    "order",
    [
        "few DESC NULLS LAST, real, big NULLS FIRST, price DESC",
        'word COLLATE "sv-x-icu" DESC, body NULLS FIRST',
        'real DESC, big * 1e10 DESC NULLS LAST, body COLLATE "und-x-icu"',
    ],
)
def test_large_sorts(session, engine, order):
    session.set("strata.engine", engine)
    compare(session, f"SELECT id, body FROM {{t}} ORDER BY {order}, id DESC")


def test_percentiles_of_many_groups(session, engine):
    session.set("strata.engine", engine)
    compare(
        session,
        "SELECT id / 3, percentile_cont(0.3) WITHIN GROUP (ORDER BY price), "
        "percentile_disc(0.5) WITHIN GROUP (ORDER BY big) FROM {t} GROUP BY 1 ORDER BY 1",
    )


@pytest.mark.parametrize(
    ("kind", "steps"),
    [
        ("NO SCROLL", f"FETCH 3 c; SAVEPOINT s; MOVE {ROWS // 2} c; ROLLBACK TO s; FETCH ALL c"),
        ("SCROLL", f"FETCH 3 c; FETCH LAST c; FETCH RELATIVE -{ROWS // 2} c; FETCH BACKWARD ALL c"),
        ("SCROLL", "MOVE ALL c; FETCH PRIOR c; FETCH FIRST c"),
        ("NO SCROLL", "FETCH 3 c; COMMIT; BEGIN; FETCH ALL c"),
        ("SCROLL", f"MOVE {LAST} c; COMMIT; BEGIN; FETCH ALL c; FETCH FIRST c"),
    ],
)
def test_cursors(session, kind, steps):
    compare(session, f"BEGIN; DECLARE c {kind} CURSOR WITH HOLD FOR {SORTED}; {steps}; CLOSE c; COMMIT")
    assert temporary_files(session) == 0


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT id, body FROM ({SORTED} OFFSET 0) s LIMIT 3",
        f"SELECT k, (SELECT body FROM ({SORTED} OFFSET 0) s WHERE length(md5(k::text)) + id > k LIMIT 1) "
        f"FROM unnest(ARRAY[5, {LAST}, {ROWS // 2}, 5]) k",
        "SELECT k, s.* FROM generate_series(1, 3) k, "
        f"LATERAL (SELECT id, body FROM {{t}} WHERE id > k ORDER BY id OFFSET {ROWS - 5}) s",
    ],
    ids=["limit", "rescan", "new parameters"],
)
def test_nodes_above_stop_early_or_start_again(session, query):
    compare(session, f"{query}; {SORTED} DESC LIMIT 1")


@pytest.mark.parametrize("source", [SORTED, "TABLE shared"])
def test_a_with_query_writes_every_row_though_few_are_read(session, source):
    compare(
        session,
        f"""BEGIN; CREATE TABLE copied (id int, body text, price numeric) USING heap;
            WITH shared AS MATERIALIZED ({SORTED}), added AS (INSERT INTO copied {source} RETURNING id)
            SELECT id FROM added LIMIT 1;
            SELECT count(*), sum(length(body)) FROM copied; ROLLBACK""",
    )


def test_a_rewound_cursor_reads_further_in_its_with_query(session):
    compare(
        session,
        f"""BEGIN; CREATE SEQUENCE wanted INCREMENT {LAST};
            DECLARE c SCROLL CURSOR FOR WITH w AS MATERIALIZED ({SORTED}) TABLE w LIMIT nextval('wanted');
            FETCH ALL c; MOVE ABSOLUTE 0 c; FETCH ALL c; ROLLBACK""",
    )


def test_a_failed_cursor_holds_nothing_in_the_engine(session, connect):
    query = "SELECT 1 / (id - 9), body FROM (SELECT * FROM strata ORDER BY id OFFSET 0) s"
    observer = connect()
    session.execute(query.replace("- 9", "+ 9"))
    session.execute(f"BEGIN; DECLARE c NO SCROLL CURSOR FOR {query}; SAVEPOINT s")
    cached = status(observer, "host_used")
    with pytest.raises(psycopg.errors.DivisionByZero):
        session.execute("FETCH ALL c")
    session.execute("ROLLBACK TO s")
    wait_until(lambda: status(observer, "host_used") <= cached, 10)


def test_a_cancel_between_batches(session):
    query = f"SELECT body, CASE id WHEN {ROWS // 2} THEN pg_cancel_backend(pg_backend_pid()) END FROM ({SORTED} OFFSET 0) s"
    with pytest.raises(psycopg.errors.QueryCanceled):
        session.execute(query.format(t="strata"))
    compare(session, SORTED)


def test_the_engine_ends_in_the_middle_of_a_result(new_cluster):
    cluster = new_cluster({"strata.engine": "cpu"})
    query = SORTED.format(t="strata")
    with cluster.connect() as reader, cluster.connect() as idler:
        reader.execute(TABLE.format(t="strata"))
        assert engine_ran(reader, query)
        expected = reader.rows(query)
        idler.execute(f"BEGIN; DECLARE c NO SCROLL CURSOR FOR {query}")
        first = idler.rows("FETCH 5 c")
        assert temporary_files(idler) == 1
        engine = engine_pid(idler)

        # The socket holds far less than a batch, so the backend waits for this client.
        rows = reader.cursor().stream(query)
        next(rows)
        os.kill(engine, signal.SIGKILL)
        with pytest.raises(psycopg.errors.SystemError, match="failed while sending rows"):
            list(rows)
        assert first + idler.rows("FETCH ALL c") == expected == reader.rows(query)


def test_a_cursor_over_sorted_groups_moves_backwards_only_if_asked_to(session):
    query = (
        "SELECT n FROM (SELECT id % 7, count(DISTINCT body) FROM {t} GROUP BY 1) s (g, n) ORDER BY g LIMIT 5"
    )
    for table in ("heap", "strata"):
        steps = f"DECLARE c CURSOR FOR {query.format(t=table)}; FETCH 2 c; FETCH PRIOR c"
        assert outcome(session, steps) == "55000"
    compare(session, f"BEGIN; DECLARE c CURSOR FOR {query}; FETCH ALL c; COMMIT")
