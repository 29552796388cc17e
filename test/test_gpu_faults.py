"""Faults of the GPU, injected through the stand-ins. Under `auto` the CPU takes over."""

import os
import re
import shutil

import psycopg
import pytest
from engine_probes import SALES, engine_pid, needs_standins, runs_on, status, without_engine

from scripts.pgcluster import ROOT, wait_until

pytestmark = needs_standins

# Every call that the engine knows of, less those that it only makes to clean up or to explain a failure.
CLEAN_UP = "Release|cuGetErrorString|cuMemFree|Unregister|Destroy|Unload|Synchronize|nvrtcGetErrorString|Log"
CALLS = [
    call
    for call in re.findall(r"X\(((?:cu|nvrtc)\w+)\)", (ROOT / "src/engine/backend/gpu/api.h").read_text())
    if not re.search(CLEAN_UP, call) and call != "cuMemHostRegister"
]
ILLEGAL_ADDRESS = 700
# Its result is large enough to be copied back, so that it makes every one of those calls. The host sorts it,
# so it needs every kernel that is compiled for it.
TOTALS = "SELECT id % 8000, count(*), sum(amount) FROM sales WHERE id > 5 GROUP BY 1 ORDER BY 1"


class Server:
    """A private cluster that each test restarts with an environment of its own."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.kernels = cluster.data / "pgsql_tmp_strata/kernels"
        self.db = cluster.connect()
        self.db.execute(SALES)
        self.totals = without_engine(self.db, TOTALS)
        self.log_start = 0

    def restart(self, **environment):
        self.db.close()
        self.cluster.stop()
        self.log_start = len(self.cluster.log())
        # Without saved kernels, compiling takes long enough for every one to be missed.
        self.cluster.environment = {"STRATA_GPU": "standin", "STRATA_KERNEL_DUMP": ""} | environment
        self.cluster.start()
        self.db = self.cluster.connect()
        engine_pid(self.db)

    def log(self):
        return self.cluster.log()[self.log_start :]

    def answer_until(self, condition):
        def step():
            assert self.db.rows(TOTALS) == self.totals
            return condition()

        wait_until(step, timeout=15)

    def answer_until_on_gpu(self):
        self.answer_until(lambda: runs_on(self.db, TOTALS) == "GPU")


@pytest.fixture(scope="module")
def server(gpu, module_cluster):
    started = Server(module_cluster)
    yield started
    started.db.close()


@pytest.mark.parametrize("call", CALLS)
def test_failed_call(server, call):
    if call.startswith("nvrtc"):
        shutil.rmtree(server.kernels, ignore_errors=True)
    server.restart(STRATA_CUDA_FAIL=f"{call}:1")
    causes = f"{call} failed|could not be compiled|a kernel or copy failed"
    server.answer_until(lambda: re.search(causes, server.log()) or status(server.db, "gpu_queries"))
    assert len(re.findall(causes, server.log())) == 1 or call in ("cuMemAlloc", "cuMemHostAlloc")
    server.answer_until_on_gpu()
    assert status(server.db, "fallbacks") == 0


def test_a_new_shape_is_interpreted_on_the_gpu_until_it_is_compiled(server):
    shutil.rmtree(server.kernels, ignore_errors=True)
    server.restart()
    server.db.execute(f"SET strata.engine = gpu; SET strata.compile = off; {TOTALS}; RESET ALL")
    unseen = TOTALS.replace("sum(amount)", "max(amount / 3 + id)")

    def interpreted():
        plan = server.db.explain(unseen, "ANALYZE")
        assert "Engine: GPU" in plan
        return int(re.search(r"interpreted=(\d+)", plan)[1])

    assert interpreted() > 0
    assert server.db.rows(unseen) == without_engine(server.db, unseen)
    wait_until(lambda: interpreted() == 0)


def test_prewarming_compiles_what_a_first_query_needs(server):
    shutil.rmtree(server.kernels, ignore_errors=True)
    server.restart()
    server.db.execute("SELECT strata.prewarm('sales')")
    primitives = len(
        re.findall(r"X\([A-Z]", (ROOT / "src/engine/backend/gpu/primitive_kernels.h").read_text())
    )
    wait_until(lambda: status(server.db, "compiles") >= primitives + 2)
    on_text = "SELECT count(*) FROM sales WHERE id::text LIKE '%12%'"
    for query in (TOTALS, on_text):
        assert server.db.rows(query) == without_engine(server.db, query)
    assert status(server.db, "gpu_queries") >= 2 and status(server.db, "cpu_queries") == 0


def test_host_memory_cannot_be_pinned(server):
    """Only columns that do not fit the GPU's budget are pinned."""
    server.db.execute("ALTER SYSTEM SET strata.gpu_memory = '1MB'")
    try:
        server.restart(STRATA_CUDA_FAIL="cuMemHostRegister:1+")
        server.db.set("strata.engine", "gpu")
        assert server.db.rows(TOTALS) == server.totals
        server.db.set("strata.engine", "auto")
        assert runs_on(server.db, TOTALS)
    finally:
        server.db.execute("ALTER SYSTEM RESET strata.gpu_memory")


def test_sticky_error_restarts_the_engine(server):
    server.restart(STRATA_CUDA_FAIL=f"cuLaunchKernel:20+:{ILLEGAL_ADDRESS}")
    server.answer_until(lambda: status(server.db, "restarts"))
    assert "illegal" in server.log().lower()
    server.answer_until_on_gpu()


def test_old_driver(server):
    server.restart(STRATA_CUDA_DRIVER_VERSION="11000")
    assert runs_on(server.db, TOTALS) == "CPU"
    assert "is older than NVRTC" in status(server.db, "gpu_problem")
    server.db.set("strata.engine", "gpu")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="no GPU is usable"):
        server.db.rows(TOTALS)


def with_broken_library(server, library):
    """The environment for it. A file that is no library ends the loader's search, wherever else one may be."""
    folder = server.cluster.folder / library
    shutil.copytree(ROOT / "build/standins", folder, dirs_exist_ok=True)
    for path in folder.glob(f"{library}*"):
        path.write_text("not a library")
    search = filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")])
    return {"STRATA_GPU": "real", "LD_LIBRARY_PATH": os.pathsep.join(search)}


@pytest.mark.parametrize(
    ("environment", "broken", "chosen"),
    [
        ({}, None, 13),
        ({}, "libnvrtc.so.13", 12),
        ({"STRATA_CUDA_DRIVER_VERSION": "12040"}, None, 12),
        ({"STRATA_CUDA_ARCHITECTURE": "70"}, None, 12),
    ],
)
def test_newest_nvrtc_that_suits_is_used(server, environment, broken, chosen):
    server.restart(**environment, **(with_broken_library(server, broken) if broken else {}))
    assert status(server.db, "gpu_problem") is None
    assert f"NVRTC {chosen}.0" in server.log()
    server.answer_until_on_gpu()


@pytest.mark.parametrize(
    ("architecture", "broken", "problem"),
    [
        ("61", None, "this card has compute capability 6.1, and strata needs 7.0 or later"),
        ("70", "libnvrtc.so.12", "NVRTC 13.0 does not know .* 7.0.: install an older"),
        ("120", "libnvrtc.so.13", "NVRTC 12.0 does not know .* 12.0.: install a newer"),
        ("150", None, "NVRTC 13.0 does not know .* 15.0.: install a newer"),
    ],
)
def test_card_that_nvrtc_does_not_know(server, architecture, broken, problem):
    environment = with_broken_library(server, broken) if broken else {}
    server.restart(STRATA_CUDA_ARCHITECTURE=architecture, **environment)
    assert re.match(problem, status(server.db, "gpu_problem"))
    assert status(server.db, "device") is None
    assert runs_on(server.db, TOTALS) == "CPU"


def test_integrated_gpu_divides_one_budget_with_the_host(server):
    server.restart()
    whole = status(server.db, "host_budget")
    server.restart(STRATA_CUDA_INTEGRATED="1")
    assert server.db.rows("SELECT host_budget, gpu_budget FROM strata.engine_status") == [(whole // 2,) * 2]
    server.answer_until_on_gpu()


@pytest.mark.parametrize(
    ("library", "cause"), [("libcuda.so", "driver is missing"), ("libnvrtc.so", "NVRTC is missing")]
)
def test_unusable_library(server, library, cause):
    server.restart(**with_broken_library(server, library))
    assert runs_on(server.db, TOTALS) == "CPU"
    assert cause in status(server.db, "gpu_problem")
    assert server.log().count(cause) == 1


def test_damaged_kernel_cache(server):
    server.restart()
    server.answer_until_on_gpu()
    for path in server.kernels.iterdir():
        code = path.read_bytes()
        path.write_bytes(code[:100] + bytes(len(code) - 100))
    server.restart()
    server.answer_until_on_gpu()
    assert "is damaged and will be compiled again" in server.log()


def test_kernel_cache_cannot_be_written(server):
    shutil.rmtree(server.kernels, ignore_errors=True)
    server.kernels.touch()
    server.restart()
    server.answer_until_on_gpu()
    server.kernels.unlink()
    assert "could not keep a kernel" in server.log()
