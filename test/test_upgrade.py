"""Upgrades keep strata tables whole: from each release, and by pg_upgrade to UPGRADE_PG_CONFIG's PostgreSQL.

It changes what is installed, so it runs alone: make test T=test_upgrade UPGRADE_PG_CONFIG=...
Releases are built from the git history, and skipped without it.
"""

import os
import shutil
import subprocess
from contextlib import contextmanager, nullcontext
from pathlib import Path

import psycopg
import pytest
from storing import digest
from twin_tables import SUMMARY

from scripts.pgcluster import ROOT, Cluster, install

RELEASES = {"1.0": "011421d402a08d47b0728ef0d065c3ea24af374d"}
NEWER = os.environ.get("UPGRADE_PG_CONFIG")
pytestmark = pytest.mark.skipif(not NEWER, reason="UPGRADE_PG_CONFIG names no newer PostgreSQL")

VERSION = "SELECT extversion FROM pg_extension WHERE extname = 'strata'"
SCHEMAS = {"strata": "columnar", "heap": "twin"}
WRITABLE = ("items", "kinds", "large", "parts", "unlogged", "empty")
OPTIONS = """SELECT column_name, forced_encoding, forced_bits FROM columnar.watched
             WHERE forced_encoding IS NOT NULL OR forced_bits IS NOT NULL ORDER BY 1"""


def configured(pg_config, option):
    return subprocess.check_output([pg_config, option], text=True).strip()


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Gives the folder of a release, which keeps its build from one test to the next."""

    def unpack(release):
        folder = tmp_path_factory.getbasetemp() / f"strata-{release}"
        if not folder.exists():
            command = ["git", "-C", ROOT, "archive", RELEASES[release]]
            if (
                not shutil.which("git")
                or (archive := subprocess.run(command, capture_output=True)).returncode
            ):
                pytest.skip(f"no git history with release {release}")
            folder.mkdir()
            subprocess.run(["tar", "-xC", folder], input=archive.stdout, check=True)
        return folder

    return unpack


@contextmanager
def installed_instead(source, aside):
    """Gives the clusters the strata of `source`. Putting the files back spares the checkout a rebuild."""
    cluster = Cluster("any")
    pg_config = cluster.variables["PG_CONFIG"]
    prefix = str(cluster.bindir).removesuffix(configured(pg_config, "--bindir"))
    library = Path(prefix + configured(pg_config, "--pkglibdir"))
    scripts = Path(prefix + configured(pg_config, "--sharedir")) / "extension"
    paths = [library / "strata.so", library / "strata-engine", *scripts.glob("strata*")]
    for path in paths:
        shutil.move(path, aside)
    try:
        variables = [f"PG_CONFIG={pg_config}", f"DESTDIR={prefix}", "CUDA_HOME=", "WERROR="]
        make = ["make", "-sC", source, f"-j{len(os.sched_getaffinity(0))}", "install", *variables]
        subprocess.run(make, env=os.environ | {"MAKEFLAGS": ""}, check=True)
        yield
    finally:
        for path in paths:
            path.unlink(missing_ok=True)
            shutil.move(aside / path.name, path)


@pytest.fixture
def older(release, sources, new_cluster, tmp_path):
    """A running cluster that `release` has filled; for None, this checkout has."""
    with installed_instead(sources(release), tmp_path) if release else nullcontext():
        cluster = new_cluster()
        for am, schema in SCHEMAS.items():
            variables = ["-vON_ERROR_STOP=1", f"-vam={am}", f"-vschema={schema}"]
            cluster.run("psql", "-Xq", *variables, "-f", ROOT / "test/upgrade.sql")
        with cluster.connect() as session:
            assert not release or session.value(VERSION) == release
            assert_equal_to_twins(session)
        yield cluster


@pytest.fixture
def newer():
    # A variable on the outer make's command line would override the environment's.
    environment = {"PG_CONFIG": NEWER, "MAKEFLAGS": ""}
    install(environment)
    cluster = Cluster("upgraded", environment)
    cluster.destroy()
    cluster.create()
    cluster.configure({"autovacuum": "off"})
    yield cluster
    print(cluster.log()[-3000:])
    cluster.destroy()


def on_both(session, *statements):
    for statement in statements:
        for schema in SCHEMAS.values():
            session.execute(statement.replace("@", f"{schema}."))


def assert_equal_to_twins(session):
    for table in (*WRITABLE, "stored"):
        ours, twin = (f"{schema}.{table}" for schema in SCHEMAS.values())
        assert digest(session, f"TABLE {ours}", False) == digest(session, f"TABLE {twin}", False), table

        session.execute("SET strata.engine = off; SET enable_seqscan = off")
        by_index = "SELECT t::text FROM {} t WHERE id IN (1, 2, 7, 97, 1001, 10001, 140002) ORDER BY id"
        assert session.rows(by_index.format(ours)) == session.rows(by_index.format(twin)), table

        session.execute("RESET ALL; SET strata.engine = cpu")
        if table != "empty":
            plan = session.explain(SUMMARY.format(ours), "ANALYZE")
            # The engine of 1.0 has no NaN.
            assert "Engine: CPU" in plan or table == "kinds", plan
        assert repr(session.rows(SUMMARY.format(ours))) == repr(session.rows(SUMMARY.format(twin))), table
        session.execute("RESET ALL")
    assert session.rows(OPTIONS) == [("id", None, 12), ("price", "plain", None)]
    assert session.value("SELECT count_bounds @> (SELECT count(*) FROM twin.items) FROM columnar.bounded")


def use_and_update(session):
    """Writes before and after ALTER EXTENSION, and then uses what only the newest version has."""
    session.set("strata.engine", "cpu")
    for table in ("kinds", "large"):
        ours, twin = (f"SELECT * FROM {schema}.{table} ORDER BY id" for schema in SCHEMAS.values())
        assert "Engine: CPU" in session.explain(ours, "ANALYZE")
        assert list(map(repr, session.rows(ours))) == list(map(repr, session.rows(twin)))
    assert_equal_to_twins(session)
    with pytest.raises(psycopg.errors.UniqueViolation):
        session.execute("INSERT INTO columnar.items VALUES (3)")
    on_both(session, *(f"UPDATE @{table} SET price = 2 WHERE id % 50 = 6" for table in WRITABLE))
    on_both(session, "INSERT INTO @empty SELECT * FROM @parts", "VACUUM @kinds")
    assert_equal_to_twins(session)

    session.execute("ALTER EXTENSION strata UPDATE")
    assert session.column("SELECT objname FROM pg_seclabels WHERE objname LIKE '%converted%'") == []
    session.execute("SET strata.engine = cpu")
    on_both(session, *(f"DELETE FROM @{table} WHERE id % 6 = 5" for table in reversed(WRITABLE)))
    on_both(session, "UPDATE @large SET name = 'again'", "REFRESH MATERIALIZED VIEW @stored")
    assert_equal_to_twins(session)

    session.execute("VACUUM FREEZE")
    session.execute("SELECT strata.set_order('columnar.kinds', '{name}')")
    for table in WRITABLE:
        session.execute(f"CALL strata.reorganize('columnar.{table}')")
    assert session.value("SELECT sum(tail_rows + dead_rows) FROM strata.tables") == 0
    assert_equal_to_twins(session)


@pytest.mark.parametrize("release", RELEASES)
def test_in_place(older):
    with older.connect() as session:
        session.execute("BEGIN")
        on_both(
            session,
            "UPDATE @items SET name = 'prepared' WHERE id % 3000 = 7",
            "INSERT INTO @items SELECT n, 0, 'prepared' FROM generate_series(200001, 203000) n",
            "SELECT FROM @items WHERE id = 9 FOR SHARE",
        )
        session.execute("PREPARE TRANSACTION 'across'")
    install()
    older.restart()

    with older.connect() as session:
        assert_equal_to_twins(session)
        with pytest.raises(psycopg.errors.LockNotAvailable):
            session.execute("SELECT FROM columnar.items WHERE id = 9 FOR UPDATE NOWAIT")
        session.execute("COMMIT PREPARED 'across'")
        use_and_update(session)


@pytest.mark.parametrize("release", [*RELEASES, pytest.param(None, id="checkout")])
def test_pg_upgrade(older, newer):
    older.stop()
    folders = ["-b", older.bindir, "-B", newer.bindir, "-d", older.data, "-D", newer.data]
    newer.as_server("env", "-C", newer.folder, newer.bindir / "pg_upgrade", "-U", "postgres", *folders)

    newer.start()
    with newer.connect() as session:
        assert session.info.server_version // 10000 > int((older.data / "PG_VERSION").read_text())
        use_and_update(session)
