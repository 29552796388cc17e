"""Fixtures: clusters, databases and back ends. Each worker of a parallel run has its own clusters."""

import itertools
import os
import re
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

from scripts.pgcluster import ROOT, Cluster, install

WORKER = os.environ.get("PYTEST_XDIST_WORKER", "main")
SANITIZER_REPORT = re.compile(
    r"(ERROR|WARNING): \w+Sanitizer|: runtime error: |={9} (Invalid|Uninitialized|Error|Race|Barrier|Program hit)"
    r"|TRAP: |Assertion .* failed"
)
cluster_numbers = itertools.count()


def pytest_sessionstart(session):
    if not hasattr(session.config, "workerinput"):
        # Even beside a real GPU, a test may ask for a cluster with the stand-ins.
        install({"STRATA_GPU": "standin"})


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keeps a module's tests on one worker, so that its module-scoped fixtures are made once."""
    for item in items:
        if not getattr(item.module, "SPREAD_OVER_WORKERS", False):
            item.add_marker(pytest.mark.xdist_group(item.module.__name__))


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors = (len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error"))
        print(f"{passed} passed, {failed + errors} failed")


def fail_on_sanitizer_report(log):
    if report := SANITIZER_REPORT.search(log):
        pytest.fail("a sanitizer reported:\n" + log[report.start() :][:6000], pytrace=False)


@contextmanager
def running_cluster(settings=None, standby_of=None, backup_of=None, environment=None):
    """Unless the settings turn autovacuum on, no background process changes how a table is stored."""
    cluster = Cluster(f"test-{WORKER}-{next(cluster_numbers)}", environment)
    cluster.destroy()
    try:
        if standby_of or backup_of:
            cluster.create_from(standby_of or backup_of, standby=standby_of is not None)
        else:
            cluster.create()
        cluster.configure({"autovacuum": "off"} | (settings or {}))
        cluster.start()
        yield cluster
    finally:
        cluster.crash()
        (ROOT / "results").mkdir(exist_ok=True)
        (ROOT / f"results/{cluster.name}.log").write_text(cluster.log())
        cluster.destroy()


@pytest.fixture(scope="session")
def cluster():
    """The cluster that tests share. One that stops it or changes its settings takes `new_cluster` instead."""
    with running_cluster() as shared:
        yield shared


@pytest.fixture(autouse=True)
def watch_shared_log(request):
    """Shows what the shared server logged during a failed test, and fails a test that upsets a sanitizer."""
    if "cluster" not in request.fixturenames:
        yield
        return
    shared = request.getfixturevalue("cluster")
    start = len(shared.log())
    yield
    logged = shared.log()[start:]
    print(logged[-3000:])
    fail_on_sanitizer_report(logged)


@pytest.fixture
def new_cluster():
    """Starts clusters that end with the test: new_cluster(settings, standby_of=, backup_of=, environment=).

    Database postgres has the extension. With environment={"STRATA_GPU": "none"} the server finds no GPU.
    """
    with ExitStack() as stack:
        started = []

        def start(*arguments, **options):
            started.append(stack.enter_context(running_cluster(*arguments, **options)))
            return started[-1]

        yield start
        for private in started:
            print(private.log()[-3000:])
            fail_on_sanitizer_report(private.log())


@pytest.fixture(scope="module")
def module_cluster():
    """A cluster that one module's tests share, and may restart."""
    with running_cluster() as private:
        yield private
        fail_on_sanitizer_report(private.log())


@pytest.fixture
def dbname(cluster):
    """A fresh database in the shared cluster, with the extension."""
    cluster.create_database("test")
    return "test"


@pytest.fixture
def folder():
    """An empty folder that every server can read and write."""
    with tempfile.TemporaryDirectory(prefix="strata-files-") as name:
        os.chmod(name, 0o777)
        yield Path(name)


@pytest.fixture
def connect(cluster, dbname):
    """Opens sessions on the test's database; they close with the test."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(closing(cluster.connect(dbname, **options)))


@pytest.fixture
def db(connect):
    """A session on the test's database, in autocommit."""
    return connect()


@pytest.fixture(scope="module")
def module_db(cluster):
    """A session on a database that one module's tests share."""
    cluster.create_database("module")
    with closing(cluster.connect("module")) as session:
        yield session


@pytest.fixture(scope="session")
def gpu(cluster):
    """Whether the GPU is "real" or a "standin". Skips the test if there is neither."""
    if cluster.gpu == "none" or b"nvrtcCompileProgram" not in (ROOT / "strata-engine").read_bytes():
        pytest.skip("no GPU back end: it is built only with the CUDA toolkit")
    return cluster.gpu


@pytest.fixture(scope="session")
def icu(cluster):
    with cluster.connect() as session:
        if not session.value("SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu')"):
            pytest.skip("the server has no ICU")


@pytest.fixture(autouse=True)
def icu_if_a_parameter_names_it(request):
    if hasattr(request.node, "callspec") and "-x-icu" in str(request.node.callspec.params):
        request.getfixturevalue("icu")


@pytest.fixture(params=["cpu", "gpu"])
def engine(request):
    """Runs the test once for each back end: db.set("strata.engine", engine)."""
    if request.param == "gpu":
        request.getfixturevalue("gpu")
    return request.param
