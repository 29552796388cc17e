"""The default budget and threads follow control groups, whose files each test makes up, and affinity."""

import os
import shutil

import pytest
from engine_probes import engine_pid, status

from scripts.pgcluster import wait_until

MB = 1 << 20
CORES = len(os.sched_getaffinity(0))
RAM = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
SHARED_BUFFERS = 128 * MB
VERSION_2 = "30 1 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"
VERSION_1 = """\
31 1 0:27 {top} /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct
32 1 0:28 {top} /cg/memory rw shared:9 master:2 - cgroup cgroup rw,memory
33 1 0:29 {top} /cg/cpuset rw - cgroup cgroup rw,cpuset
34 1 0:30 / /cg/unified rw - cgroup2 cgroup2 rw"""
IN_VERSION_1 = "5:cpuset:{0}\n4:memory:{0}\n3:cpu,cpuacct:{0}\n0::{0}"

# The process's groups, the mounts, the groups' files; the budget and the threads that follow.
CASES = {
    "no limits": ("0::/a", VERSION_2, {"a/memory.max": "max", "a/cpu.max": "max 100000"}, RAM // 4, CORES),
    "container": ("0::/", VERSION_2, {"memory.max": 1024 * MB, "cpu.max": "50000 100000"}, 256 * MB, 1),
    "tighter ancestor": (
        "0::/a/b:c/d",
        VERSION_2,
        {
            "a/memory.max": 800 * MB,
            "a/b:c/cpu.max": "100000 100000",
            "a/b:c/d/memory.max": 1024 * MB,
            "a/b:c/d/cpu.max": "400000 100000",
            "a/sibling/memory.max": MB,
        },
        200 * MB,
        1,
    ),
    "throttled": (
        "0::/a",
        VERSION_2,
        {"a/memory.max": 1024 * MB, "a/memory.high": 600 * MB},
        150 * MB,
        CORES,
    ),
    "part of a core": ("0::/", VERSION_2, {"cpu.max": "150000 100000"}, RAM // 4, min(CORES, 2)),
    "above the host": (
        "0::/",
        VERSION_2,
        {"memory.max": 2 * RAM, "cpu.max": "99999000 1000"},
        RAM // 4,
        CORES,
    ),
    "room for shared_buffers": ("0::/", VERSION_2, {"memory.max": SHARED_BUFFERS + 64 * MB}, 32 * MB, CORES),
    "no room": ("0::/", VERSION_2, {"memory.max": SHARED_BUFFERS}, 8 * MB, CORES),
    "outside the namespace": ("0::/../a", VERSION_2, {"memory.max": 512 * MB}, RAM // 4, CORES),
    "nonsense": ("0::/\n\n7", f"-\n1 - x\n{VERSION_2}", {"memory.max": "", "cpu.max": "5"}, RAM // 4, CORES),
    "version 1": (
        IN_VERSION_1.format("/a/b"),
        VERSION_1.format(top="/"),
        {
            "memory/a/memory.limit_in_bytes": 1024 * MB,
            "memory/a/b/memory.limit_in_bytes": 9223372036854771712,
            "cpu,cpuacct/a/cpu.cfs_quota_us": 20000,
            "cpu,cpuacct/a/cpu.cfs_period_us": 20000,
            "cpu,cpuacct/a/b/cpu.cfs_quota_us": -1,
            "cpu,cpuacct/a/b/cpu.cfs_period_us": 100000,
        },
        256 * MB,
        1,
    ),
    "version 1 container": (
        IN_VERSION_1.format("/pods/one two"),
        VERSION_1.format(top=r"/pods/one\040two"),
        {
            "memory/memory.stat": f"cache 5\nhierarchical_memory_limit {600 * MB}\ntotal_cache 5",
            "cpu,cpuacct/cpu.cfs_quota_us": 100000,
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
        },
        150 * MB,
        1,
    ),
}


@pytest.fixture(scope="module")
def server(module_cluster):
    root = module_cluster.folder / "root"
    module_cluster.environment = {"STRATA_GPU": "none", "STRATA_CGROUP_ROOT": str(root)}
    module_cluster.configure({"shared_buffers": f"{SHARED_BUFFERS // MB}MB"})
    module_cluster.restart()
    with module_cluster.connect() as session:
        yield session, root


def lay_out(root, groups, mounts, files):
    shutil.rmtree(root, ignore_errors=True)
    in_proc = {"proc/self/cgroup": groups, "proc/self/mountinfo": mounts}
    for name, text in (in_proc | {f"cg/{name}": text for name, text in files.items()}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    for path in (root, *root.rglob("*")):
        path.chmod(0o755)


@pytest.mark.parametrize("case", CASES)
def test_defaults(server, case):
    session, root = server
    *layout, budget, threads = CASES[case]
    lay_out(root, *layout)
    assert session.rows("SELECT host_budget, threads FROM strata.engine_status") == [(budget, threads)]


def test_affinity_limits_threads(module_cluster, server):
    """A cpuset works through it."""
    session, root = server
    lay_out(root, *CASES["no limits"][:3])
    pid = str(engine_pid(session))
    allowed = os.sched_getaffinity(0)
    for cpus in ({min(allowed)}, allowed):
        module_cluster.as_server("taskset", "-apc", ",".join(map(str, cpus)), pid)
        assert status(session, "threads") == len(cpus)


def test_settings_override_the_limits(module_cluster, server):
    session, root = server
    lay_out(root, *CASES["container"][:3])
    module_cluster.configure({"strata.threads": 3, "strata.host_memory": "2GB"})
    module_cluster.reload()
    wait_until(lambda: status(session, "(host_budget, threads) = (2::bigint << 30, 3)"))
