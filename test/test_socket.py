"""The engine's socket: who can reach it, and that tools which copy a data directory never meet it."""

import os
import shutil
import stat
from pathlib import Path

import pytest
from engine_probes import SALES, TOTALS, engine_pid, runs_on, sockets, status, without_engine

from scripts.pgcluster import wait_until

NO_GPU = {"STRATA_GPU": "none"}


def socket_path(session):
    inodes = sockets(engine_pid(session))
    listed = (line.split(maxsplit=7) for line in Path("/proc/net/unix").read_text().splitlines())
    # The CUDA driver has sockets of its own.
    (path,) = {row[-1] for row in listed if f"socket:[{row[6]}]" in inodes and row[-1].endswith("/socket")}
    return Path(path)


def special_files(cluster):
    return [path for path in cluster.data.rglob("*") if not path.is_file() and not path.is_dir()]


def test_only_the_servers_user_can_reach_it(cluster, db):
    path = socket_path(db)
    assert path.parent.parent == cluster.folder
    for part in (path, path.parent):
        assert not part.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)
        assert part.stat().st_uid == cluster.data.stat().st_uid
    assert not special_files(cluster)


def test_engine_inherits_no_file_of_the_servers(cluster, db):
    held = [os.path.realpath(path) for path in Path(f"/proc/{engine_pid(db)}/fd").iterdir()]
    assert not [name for name in held if name.endswith(("launcher", "[signalfd]", "[eventpoll]"))]


def test_pg_rewind_after_a_crash(new_cluster, engine):
    """The source's engine runs meanwhile, and its address is among the files that are copied."""
    old = new_cluster({"wal_log_hints": "on", "wal_keep_size": "1GB"})
    with old.connect() as db:
        db.execute(f"{SALES}; SET strata.engine = {engine}")
        assert runs_on(db, TOTALS) == engine.upper()
        left_behind = socket_path(db)
        new = new_cluster(standby_of=old)
        assert not (new.data / "pgsql_tmp_strata").exists()
        new.catch_up(old)
        new.promote()
        db.execute("DELETE FROM sales WHERE shop = 1; CHECKPOINT")
    old.crash()
    assert left_behind.exists()
    assert not special_files(old)

    with new.connect() as source:
        source.execute("DELETE FROM sales WHERE shop = 2; CHECKPOINT")
        source.set("strata.engine", engine)
        totals = source.rows(TOTALS)
        rewind = ["-D", old.data, f"--source-server={new.conninfo()}", "--no-sync", "-R"]
        old.as_server(old.bindir / "pg_rewind", *rewind)
        old.start()
        old.catch_up(new)
        with old.connect() as db:
            db.set("strata.engine", engine)
            assert runs_on(db, TOTALS) == engine.upper()
            assert db.rows(TOTALS) == totals == without_engine(db, TOTALS)
            assert engine_pid(db) != engine_pid(source)
        assert socket_path(source).exists()
    old.stop()
    for action in ("--enable", "--check"):
        old.as_server(old.bindir / "pg_checksums", "--no-sync", action, old.data)


def test_leftovers_are_removed(new_cluster):
    cluster = new_cluster(environment=NO_GPU)
    with cluster.connect() as db:
        first = socket_path(db)
    cluster.crash()
    of_version_1_0 = cluster.data / "pgsql_tmp_strata/socket"
    os.mknod(of_version_1_0, stat.S_IFSOCK)
    cluster.start()
    with cluster.connect() as db:
        second = socket_path(db)
    assert not first.parent.exists()
    assert not special_files(cluster)
    cluster.stop()
    assert not second.parent.exists()


@pytest.mark.parametrize("impostor", [False, True])
def test_socket_that_a_cleaner_took_is_replaced(new_cluster, cluster, db, impostor):
    """The impostor leads to the shared test cluster's engine."""
    private = new_cluster(environment=NO_GPU)
    with private.connect() as session:
        folder = socket_path(session).parent
    shutil.rmtree(folder)
    if impostor:
        folder.symlink_to(socket_path(db).parent)
    with private.connect() as session:
        assert wait_until(lambda: status(session, "pid")) != engine_pid(db)
        assert socket_path(session).parent != folder
    assert socket_path(db).exists()


@pytest.mark.parametrize("unfit", ["in the data directory", "too long"])
def test_directory_that_cannot_hold_it_is_passed_over(new_cluster, unfit):
    cluster = new_cluster(environment=NO_GPU)
    cluster.stop()
    folder = f"{cluster.folder}/".ljust(90, "x") if unfit == "too long" else cluster.data
    cluster.as_server("mkdir", "-p", folder)
    options = f"-k '{folder},{cluster.folder}'"
    cluster.as_server(
        cluster.bindir / "pg_ctl", "-D", cluster.data, "-l", cluster.folder / "log", "-o", options, "start"
    )
    with cluster.connect() as db:
        assert socket_path(db).parent.parent == cluster.folder
