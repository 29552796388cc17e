"""Whatever happens to the engine, a query under `auto` gets the right answer and the server keeps running."""

import os
import signal
import time

import psycopg
import pytest
from engine_probes import (
    RUNAWAY,
    SALES,
    TOTALS,
    cpu_ticks,
    engine_pid,
    in_background,
    process_fields,
    runs_on,
    sockets,
    status,
    wait_for_wait,
    without_engine,
)

from scripts.pgcluster import wait_until

SPREAD_OVER_WORKERS = True


class Server:
    """A private cluster with the sales table, a session to work in and another to watch from."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.db = cluster.connect()
        self.observer = cluster.connect()
        self.db.execute(SALES)
        self.totals = without_engine(self.observer, TOTALS)

    def kill_engine(self):
        os.kill(engine_pid(self.observer), signal.SIGKILL)

    def check_recovery(self):
        wait_until(lambda: runs_on(self.db, TOTALS))
        assert self.db.rows(TOTALS) == self.totals
        assert "terminating any other active server processes" not in self.cluster.log()


@pytest.fixture
def server(new_cluster):
    started = Server(new_cluster(environment={"STRATA_GPU": "none"}))
    with started.db, started.observer:
        yield started


def test_engine_killed_between_queries(server):
    assert runs_on(server.db, TOTALS) == "CPU"
    before = engine_pid(server.db)
    server.kill_engine()
    wait_until(lambda: not process_fields(before))
    assert runs_on(server.db, TOTALS) == "CPU"
    assert server.db.rows("SELECT restarts, fallbacks FROM strata.engine_status") == [(1, 0)]
    assert f"the strata engine (PID {before}) stopped" in server.cluster.log()


def test_a_query_and_its_subquery_share_the_sessions_socket(server):
    query = "SELECT count(*) FROM sales WHERE amount > (SELECT max(amount) / 2 FROM sales)"
    server.db.set("strata.engine", "cpu")
    plan = server.db.explain(query, "ANALYZE")
    assert "InitPlan" in plan and plan.count("Engine: CPU") == 2
    before = sockets(server.db.info.backend_pid)
    assert server.db.rows(query) == without_engine(server.db, query)
    assert sockets(server.db.info.backend_pid) == before


def test_engine_killed_while_a_feed_runs(server):
    server.db.execute("""
        CREATE FUNCTION shops() RETURNS SETOF int STABLE ROWS 3 LANGUAGE plpgsql AS
        'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN QUERY VALUES (1), (2), (3); END'""")
    server.observer.execute("SELECT pg_advisory_lock(1)")
    with in_background(server.db, "SELECT count(*) FROM sales JOIN shops() s ON s = shop") as rows:
        wait_for_wait(server.observer, server.db, "Lock")
        server.kill_engine()
        wait_until(lambda: status(server.observer, "restarts"))
        server.observer.execute("SELECT pg_advisory_unlock(1)")
        assert rows.result() == [(75000,)]
    assert server.cluster.log().count("strata falls back") == 1
    assert status(server.db, "fallbacks") == 1
    assert "the connection to the engine failed" in status(server.db, "last_fallback")
    server.check_recovery()


def test_engine_killed_at_moments_of_a_cold_query(server):
    for delay in (0, 0.0005, 0.001, 0.002, 0.004):
        pid = engine_pid(server.observer)
        with in_background(server.db, TOTALS) as rows:
            time.sleep(delay)
            os.kill(pid, signal.SIGKILL)
            assert rows.result() == server.totals
        wait_until(lambda pid=pid: not process_fields(pid))
    server.check_recovery()


def test_open_cursor_needs_no_engine(server):
    with server.db.transaction():
        server.db.execute(f"DECLARE totals CURSOR FOR {TOTALS}")
        first = server.db.rows("FETCH 1 totals")
        assert status(server.observer, "cpu_queries") == 1
        server.kill_engine()
        assert first + server.db.rows("FETCH ALL totals") == server.totals


def test_hung_engine_can_be_left_and_is_replaced(server):
    os.kill(engine_pid(server.db), signal.SIGSTOP)
    with pytest.raises(psycopg.errors.QueryCanceled), server.db.transaction():
        server.db.execute(f"SET LOCAL statement_timeout = 100; {TOTALS}")
    with in_background(server.db, TOTALS) as rows:
        wait_for_wait(server.observer, server.db, "Extension")
        assert rows.result() == server.totals
    assert "does not answer and will be restarted" in server.cluster.log()
    server.check_recovery()


def test_no_room_for_shared_memory(server):
    """A limit on the size of files fails the writes that a full /dev/shm or memory cgroup would."""
    server.cluster.as_server("prlimit", "--fsize=100000", f"--pid={server.db.info.backend_pid}")
    # A session that has run a parallel plan needs shared memory for PostgreSQL's own purposes.
    server.db.execute("SET strata.engine = cpu; SET max_parallel_workers_per_gather = 0")
    listed = "SELECT count(*) FROM sales WHERE id < 9 AND id = ANY (ARRAY(SELECT generate_series(1, 500000)))"
    assert server.db.rows(listed) == without_engine(server.db, listed)
    assert "File too large" in status(server.db, "last_fallback")

    pid = engine_pid(server.observer)
    server.cluster.as_server("prlimit", "--fsize=100000", f"--pid={pid}")
    server.observer.set("strata.engine", "cpu")
    assert len(server.observer.rows("SELECT id, count(*) FROM sales GROUP BY id")) == 250000
    assert (status(server.observer, "fallbacks"), engine_pid(server.observer)) == (2, pid)


def test_engine_directory_cannot_be_made(server):
    obstacle = server.cluster.data / "pgsql_tmp_strata"
    obstacle.touch()
    assert server.db.rows(TOTALS) == server.totals
    assert "Not a directory" in server.cluster.log()
    obstacle.unlink()
    server.check_recovery()


def test_no_free_worker_slot(new_cluster):
    cluster = new_cluster({"max_worker_processes": 0})
    with cluster.connect() as db:
        db.execute(SALES)
        assert db.rows(TOTALS) == without_engine(db, TOTALS)
        assert cluster.log().count("no background worker slot is free") == 1
        assert db.rows("SELECT pid, fallbacks FROM strata.engine_status") == [(None, 1)]


def test_racing_sessions_start_one_engine(server):
    sessions = [server.cluster.connect() for _ in range(12)]
    for session in sessions:
        session.pgconn.send_query(b"SELECT pid, restarts FROM strata.engine_status")
    (pid,) = {session.pgconn.get_result().get_value(0, 0) for session in sessions}
    assert int(pid) == engine_pid(server.db)
    for session in sessions:
        session.close()


def is_idle(pid):
    before = cpu_ticks(pid)
    time.sleep(0.2)
    return cpu_ticks(pid) <= before + 1


@pytest.mark.parametrize("ending", ["pg_cancel_backend", "pg_terminate_backend"])
def test_runaway_join_ends_with_its_query(connect, db, engine, ending):
    db.execute(SALES)
    victim = connect()
    victim.set("strata.engine", engine)
    victim.set("strata.fallback", "off")
    pid = engine_pid(db)
    before = cpu_ticks(pid)
    with in_background(victim, RUNAWAY) as rows:
        wait_until(lambda: cpu_ticks(pid) > before + 50)
        db.set("strata.engine", "cpu")
        assert runs_on(db, TOTALS) == "CPU", "a short query is served beside it"
        db.execute(f"SELECT {ending}(%s)", (victim.info.backend_pid,))
        assert isinstance(rows.exception(), psycopg.errors.QueryCanceled | psycopg.errors.AdminShutdown)
    wait_until(lambda: is_idle(pid))
    assert engine_pid(db) == pid
    db.set("strata.engine", engine)
    assert runs_on(db, TOTALS) == engine.upper()


@pytest.mark.parametrize("ending", ["stop", "crash", "kill"])
def test_no_engine_outlives_the_server(server, ending):
    pid = engine_pid(server.db)
    server.db.close()
    server.observer.close()
    if ending == "kill":
        os.kill(int((server.cluster.data / "postmaster.pid").read_text().split()[0]), signal.SIGKILL)
    else:
        getattr(server.cluster, ending)()
    wait_until(lambda: not process_fields(pid))
    if ending == "kill":
        (server.cluster.data / "postmaster.pid").unlink()


def test_engine_returns_after_the_server_restarts_itself(server):
    pid = engine_pid(server.db)
    os.kill(server.db.info.backend_pid, signal.SIGKILL)
    wait_until(lambda: server.cluster.log().count("ready to accept connections") == 2)
    server.db.close()
    server.observer.close()
    assert not process_fields(pid)
    with server.cluster.connect() as db:
        assert runs_on(db, TOTALS) == "CPU"
