"""Small budgets change where columns lie and how joins and groups run, and never an answer."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest
from engine_probes import status
from storing import digest, fill

from scripts.pgcluster import wait_until

SETUP = """
SELECT FROM strata.engine_status;
CREATE TABLE facts_heap AS
SELECT i AS id, (hashint4(i) & 1048575) AS wide, hashint4(i + 1) & 15 AS narrow,
       hashint8(i) * 1000003::bigint AS scattered, CASE WHEN i % 7 > 0 THEN hashint4(i + 2) & 65535 END AS gappy,
       'kind ' || i % 11 AS kind, to_hex(hashint4(i)) AS note
FROM generate_series(1, 400000) i;
CREATE TABLE facts (LIKE facts_heap) USING strata;
INSERT INTO facts SELECT * FROM facts_heap;
DELETE FROM facts WHERE id % 1000 = 3;
DELETE FROM facts_heap WHERE id % 1000 = 3;
CREATE TABLE small USING strata AS SELECT hashint4(i) & 4095 AS x FROM generate_series(1, 30000) i;
VACUUM ANALYZE;
ALTER SYSTEM SET strata.threads = 16;
"""
SCANS = [
    "SELECT count(*), sum(wide), sum(scattered), sum(gappy), max(id) FROM {t} WHERE narrow < 12",
    "SELECT count(*), sum(scattered) FROM {t} WHERE wide BETWEEN 1000 AND 3000",
    "SELECT kind, count(gappy), min(scattered) FROM {t} WHERE id > 130000 AND note LIKE '%a%' GROUP BY 1",
]
TEXTS = "SELECT note, wide FROM {t} WHERE wide < 500"
MANY_GROUPS = """SELECT count(*), sum(n), max(total) FROM
    (SELECT count(*) AS n, sum(wide) AS total FROM {t} GROUP BY scattered, narrow) groups"""
LARGE_JOINS = [
    "SELECT count(*), sum(a.wide - b.narrow) FROM {t} a JOIN {t} b ON a.scattered = b.scattered + b.narrow",
    """SELECT count(*), count(b.id), sum(b.gappy) FROM {t} a
       LEFT JOIN {t} b ON a.scattered = b.scattered + b.narrow AND a.wide > 5000""",
    """SELECT count(*), sum(a.id) FROM {t} a
       WHERE NOT EXISTS (SELECT FROM {t} b WHERE a.scattered = b.scattered + b.narrow)""",
]
SORTED = "SELECT sum(id) FROM (SELECT id FROM {t} ORDER BY scattered, wide, id OFFSET 200000) later"
WINDOWS = """SELECT sum(total), max(previous) FROM (SELECT sum(wide) OVER w AS total, lag(scattered) OVER w AS previous
    FROM {t} WINDOW w AS (PARTITION BY narrow ORDER BY scattered, id)) windowed"""
RUNAWAY = """SELECT count(*) FROM facts a, (SELECT scattered, sum(wide) AS wide, min(id) AS id FROM facts GROUP BY 1) b
    WHERE (a.wide # b.wide # b.id # b.scattered) % 1000 = 7"""


@pytest.fixture(scope="module")
def data(module_cluster):
    module_cluster.run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "postgres", stdin=SETUP)
    return module_cluster


@pytest.fixture
def within(data):
    """within(engine, gpu_memory=, host_memory=) gives a session on an empty cache with those budgets in MB."""
    with data.connect() as session:

        def configure(engine, gpu_memory=0, host_memory=0):
            for name, megabytes in (("gpu_memory", gpu_memory), ("host_memory", host_memory)):
                session.execute(f"ALTER SYSTEM SET strata.{name} = {megabytes}")
                session.execute("SELECT pg_reload_conf()")
                shown = f"SELECT setting::int = {megabytes} FROM pg_settings WHERE name = 'strata.{name}'"
                wait_until(lambda shown=shown: session.value(shown))
            session.execute("SELECT strata.evict('facts'), strata.evict('small')")
            session.set("strata.engine", engine)
            session.set("strata.fallback", "off")
            return session

        session.execute("SELECT FROM strata.engine_status")
        yield configure


def figures(session, query):
    """Checks the answer against heap's and the budgets against their use, and returns EXPLAIN's figures."""
    answer = sorted(session.rows(query.format(t="facts")))
    assert answer == sorted(session.rows(query.format(t="facts_heap")))
    assert session.value(
        "SELECT gpu_used <= gpu_budget AND host_used <= host_budget FROM strata.engine_status"
    )
    node = session.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {query.format(t='facts')}")[0]["Plan"]
    while node.get("Custom Plan Provider") != "StrataQuery":
        node = node["Plans"][0]
    assert "Engine" in node
    return node


def cached(session, table="facts"):
    rows = session.rows("SELECT * FROM strata.cache WHERE table_name = %s::regclass", (table,))
    return {column: tuple(size > 0 for size in sizes) for _, column, *sizes in rows}


def test_approximations_stay_on_the_gpu_before_residuals(within, gpu):
    figures(within("gpu", gpu_memory=256), MANY_GROUPS)  # what it needed counts for nothing in a new budget
    session = within("gpu", gpu_memory=2)
    for _ in range(3):
        sparse = figures(session, SCANS[1])
    assert cached(session)["wide"][1] and cached(session)["scattered"] == (True, True, False)
    assert sparse["Bytes Left On Host"] > 0 and sparse["Waves"] == 0 and sparse["Bytes Copied"] < 10_000


@pytest.mark.parametrize("gpu_memory", [1, 4])
def test_planes_that_do_not_fit_are_streamed_or_read_in_place(within, gpu, gpu_memory):
    session = within("gpu", gpu_memory=gpu_memory)
    dense = figures(session, SCANS[0])
    assert dense["Waves"] > 1 and dense["Bytes Copied" if gpu_memory > 1 else "Bytes Left On Host"] > 500_000
    for query in [*SCANS[1:], TEXTS]:
        figures(session, query)


def test_a_scan_past_host_memory_streams_and_flushes_nothing(within, engine):
    session = within(engine, host_memory=10)
    session.execute("SELECT strata.prewarm('small')")
    before = cached(session, "small")
    streamed = figures(session, SCANS[0] + " AND note LIKE '%a%'")
    assert streamed["Waves"] > 1 and streamed["Chunks Loaded"] > 0
    figures(session, SCANS[2])
    assert cached(session, "small") == before != {}


def test_bounds_are_the_same_in_any_budget(within, engine):
    query = """SELECT strata.count_bounds(*), strata.sum_bounds(scattered), strata.avg_bounds(id) FROM facts
        WHERE wide < 700000 AND gappy NOT IN (SELECT x FROM small)"""
    unlimited = within(engine).rows(query)
    assert within(engine, gpu_memory=1).rows(query) == unlimited
    assert within(engine, host_memory=7).rows(query) == unlimited


def test_bounds_leave_residuals_off_the_gpu(within, gpu):
    session = within("gpu", gpu_memory=4)
    query = "SELECT strata.sum_bounds(scattered) FROM facts WHERE wide < 700000"
    session.execute(query)
    node = session.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")[0]["Plan"]
    assert node["Bytes Left On Host"] == node["Waves"] == node["Residual Bytes"] == 0 < node["Bytes Scanned"]


def test_a_scan_past_gpu_memory_flushes_nothing(within, gpu):
    session = within("gpu", gpu_memory=1)
    session.execute("SELECT strata.prewarm('small')")
    session.execute(SCANS[0].format(t="facts"))
    assert cached(session, "small") == {"x": (True, True, True)}


def test_a_lowered_budget_is_all_usable(within, gpu):
    within("gpu").execute("SELECT strata.prewarm('facts')")
    session = within("gpu", gpu_memory=20)
    session.execute("SELECT strata.prewarm('facts', '{scattered, wide, note}')")
    assert set(cached(session).values()) == {(True, True, True)}


def test_groups_past_gpu_memory_are_partitioned(within, gpu):
    overflow = figures(within("gpu", gpu_memory=8), MANY_GROUPS)
    assert overflow["Partitions"] > 1 and overflow["Bytes Spilled"] > 0


@pytest.mark.parametrize("query", LARGE_JOINS, ids=["inner", "left", "anti"])
def test_joins_past_gpu_memory_are_partitioned(within, gpu, query):
    overflow = figures(within("gpu", gpu_memory=6), query)
    assert overflow["Partitions"] > 1 and overflow["Bytes Spilled"] > 0


def test_past_every_budget_postgres_answers(within):
    session = within("auto", gpu_memory=1, host_memory=2)
    session.set("temp_file_limit", "1MB")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="does not fit"):
        session.execute(MANY_GROUPS.format(t="facts"))
    session.execute("SET strata.fallback = on; SET work_mem = '256MB'")
    assert session.rows(MANY_GROUPS.format(t="facts")) == session.rows(MANY_GROUPS.format(t="facts_heap"))


def temporary_files(session):
    """Those that have a name, and those that the engine maps."""
    maps = Path(f"/proc/{session.value('SELECT pid FROM strata.engine_status')}/maps").read_text()
    return session.column("SELECT name FROM pg_ls_tmpdir()") + re.findall(r"pgsql_tmp_strata\.\w+", maps)


@pytest.mark.parametrize("query", [MANY_GROUPS, LARGE_JOINS[1], SORTED, WINDOWS], ids=range(4))
def test_work_past_host_memory_goes_to_temporary_files(within, query):
    session = within("cpu", host_memory=8)
    assert figures(session, query)["Temporary Files"] > 0
    wait_until(lambda: not temporary_files(session))


def test_a_cancel_removes_temporary_files(within, data):
    session = within("cpu", host_memory=8)
    with ThreadPoolExecutor() as pool, data.connect() as watcher:
        runaway = pool.submit(session.execute, RUNAWAY)
        wait_until(lambda: temporary_files(watcher))
        session.cancel()
        assert isinstance(runaway.exception(), psycopg.errors.QueryCanceled)
        wait_until(lambda: not temporary_files(watcher))


def test_short_queries_pass_the_queue_and_a_wait_can_be_cancelled(within, data):
    session = within("cpu", host_memory=32)
    options = "-c strata.engine=cpu -c strata.fallback=off"
    heavy = WINDOWS.format(t="facts")
    expected = session.rows(heavy)
    with ThreadPoolExecutor() as pool, data.connect(options=options) as hog:
        runaway = pool.submit(hog.execute, RUNAWAY)
        try:
            session.set("statement_timeout", "2s")
            with pytest.raises(psycopg.errors.QueryCanceled):
                wait_until(lambda: session.rows(heavy) != expected)
            session.set("statement_timeout", "60s")
            assert session.value("SELECT count(*) FROM small WHERE x >= 0") == 30000
        finally:
            hog.cancel()
        assert isinstance(runaway.exception(), psycopg.errors.QueryCanceled)
    assert session.rows(heavy) == expected


def test_a_crowd_loads_each_column_once(within, data):
    session = within("cpu", host_memory=128)
    query = MANY_GROUPS.format(t="facts")
    session.execute(query)  # for the masks, which are not evicted

    def chunks_loaded(clients):
        session.execute("SELECT strata.evict('facts')")
        before = status(session, "cache_misses")
        with ExitStack() as stack, ThreadPoolExecutor(clients) as pool:
            options = "-c strata.engine=cpu -c strata.fallback=off"
            crowd = [stack.enter_context(data.connect(options=options)) for _ in range(clients)]
            answers = list(pool.map(lambda client: client.rows(query), crowd))
        assert answers == [session.rows(MANY_GROUPS.format(t="facts_heap"))] * clients
        return status(session, "cache_misses") - before

    assert chunks_loaded(24) == chunks_loaded(1) > 0


@pytest.mark.parametrize("lie", ["stadistinct = 400", "stanullfrac = 0.999"])
def test_statistics_wrong_a_thousandfold(within, engine, lie):
    session = within(engine, gpu_memory=64, host_memory=128)
    with session.transaction(force_rollback=True):
        session.execute(f"UPDATE pg_statistic SET {lie} WHERE starelid = 'facts'::regclass")
        for query in (MANY_GROUPS, LARGE_JOINS[0]):
            figures(session, query)


def test_a_join_that_is_expected_to_explode_takes_only_what_it_needs(within):
    session = within("cpu", host_memory=256)
    with session.transaction(force_rollback=True):
        session.execute("UPDATE pg_statistic SET stadistinct = 4 WHERE starelid = 'facts'::regclass")
        query = "SELECT a.id FROM {t} a JOIN {t} b USING (scattered) ORDER BY b.wide, a.id LIMIT 3"
        assert figures(session, query).get("Temporary Files", 0) == 0


def test_a_range_join_past_host_memory_keeps_its_search(within):
    query = "SELECT count(*) FROM {t} a JOIN {t} b ON b.id BETWEEN a.id AND a.id + 2"
    session = within("cpu", host_memory=8)
    pairs = "SELECT count(*) FROM facts_heap a, generate_series(0, 2) n, facts_heap b WHERE b.id = a.id + n"
    assert session.value(query.format(t="facts")) == session.value(pairs)


def test_the_estimate_is_near_the_peak(within, engine):
    session = within(engine)
    for query in (SCANS[1], MANY_GROUPS, LARGE_JOINS[0]):
        memory = figures(session, query)
        assert memory["Peak Memory"] / 2 < memory["Estimated Memory"] < memory["Peak Memory"] * 2


def test_a_small_result_is_written_straight_to_the_host(within, gpu):
    session = within("gpu")
    total = figures(session, "SELECT sum(narrow) FROM {t}")
    assert (total["Peak Memory"], total["Bytes Spilled"]) == (256, 0)  # the accumulators' block alone
    # Rows of 8 bytes, on both sides of 64 kB.
    for rows in (8191, 8192, 8193):
        groups = figures(session, f"SELECT id % {rows}, sum(wide) FROM {{t}} GROUP BY 1 ORDER BY 2, 1")
        assert groups["Actual Rows"] == rows and groups["Bytes Spilled"] == 0


def test_queries_that_cannot_run_together_take_turns(within, data):
    query = LARGE_JOINS[0].format(t="facts")
    expected, answers = within("cpu", host_memory=64).rows(query), []

    def client():
        with data.connect(options="-c strata.engine=cpu -c strata.fallback=off") as session:
            answers.append(session.rows(query))

    clients = [threading.Thread(target=client) for _ in range(6)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in clients:
            step(thread)
    assert answers == [expected] * len(clients)


def test_prewarm_and_evict(within, engine):
    session = within(engine)
    on_gpu = engine == "gpu"
    assert cached(session) == {}
    session.execute("SELECT strata.prewarm('facts', ARRAY['wide', 'narrow'])")
    assert cached(session) == {"wide": (True, on_gpu, on_gpu), "narrow": (True, on_gpu, False)}
    session.execute("SELECT strata.prewarm('facts')")
    (plan,) = session.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {SCANS[0].format(t='facts')}")
    assert plan["Plan"]["Chunks Loaded"] == 0 and plan["Plan"]["Bytes Copied"] < 10_000
    session.execute("SELECT strata.evict('facts')")
    assert cached(session) == {}


def test_partitions_are_cached_under_their_root(within):
    session = within("cpu")
    with session.transaction(force_rollback=True):
        session.execute("""CREATE TABLE whole (a int, b text) PARTITION BY LIST (a);
            CREATE TABLE part (b text, a int) USING strata;
            ALTER TABLE whole ATTACH PARTITION part DEFAULT;
            INSERT INTO whole SELECT i, i FROM generate_series(1, 5000) i;
            SELECT strata.prewarm('whole')""")
        assert set(cached(session, "whole")) == {"a", "b"}
        session.execute("SELECT strata.evict('part')")
        assert cached(session, "whole") == {}


@pytest.mark.parametrize(
    ("call", "sqlstate"),
    [
        ("SELECT strata.prewarm('facts_heap')", "42809"),
        ("SELECT strata.evict('facts_heap')", "42809"),
        ("SELECT strata.prewarm('facts', '{nothing}')", "42703"),
        ("SELECT strata.prewarm('facts', '{ctid}')", "42703"),
        ("SELECT strata.prewarm('facts', '{NULL}')", "22004"),
        ("SET ROLE pg_monitor; SELECT strata.prewarm('facts')", "42501"),
        ("SET ROLE pg_read_all_data; SELECT strata.evict('facts')", "42501"),
    ],
)
def test_bad_calls(data, call, sqlstate):
    with data.connect() as session, pytest.raises(psycopg.Error) as raised:
        session.execute(call)
    assert raised.value.sqlstate == sqlstate


def test_the_cache_view_shows_only_what_a_role_may_select(within):
    session = within("cpu")
    session.execute("SELECT strata.prewarm('small')")
    assert session.value("SELECT count(*) FROM strata.cache") > 0
    session.execute("SET ROLE pg_monitor")
    assert session.value("SELECT count(*) FROM strata.cache") == 0


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id, scattered, gappy, note FROM {t} WHERE narrow < 9",
        "SELECT a.id, b.wide FROM {t} a JOIN {t} b ON a.scattered = b.scattered + b.narrow",
    ],
    ids=["scan", "join"],
)
def test_results_become_segments_within_small_budgets(within, engine, query):
    session = within(engine, gpu_memory=8, host_memory=40)
    ordered = "JOIN" not in query
    with session.transaction(force_rollback=True):
        written = fill(session, f"CREATE TABLE made USING strata AS {query.format(t='facts')}")
        expected = digest(session, query.format(t="facts_heap"), ordered)
        assert (written.engine, written.rows) == (engine, expected[0])
        assert digest(session, "TABLE made", ordered) == expected
