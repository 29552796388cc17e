"""What every benchmark shares: options, a tuned throwaway cluster, loaded databases and the JSON report."""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Protocol

from bench.loading import BackendMemory
from scripts.pgcluster import ROOT, Cluster, Session, install, parse_settings

CORES = len(os.sched_getaffinity(0))
MEMORY_MB = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
# For benchmarks that create and drop tables, each of which walks all of shared_buffers.
SMALL_BUFFERS = "shared_buffers=1GB"
Record = dict[str, Any]


class Dataset(Protocol):
    name: str

    def load_postgres(self, cluster: Cluster, dbname: str, access_method: str) -> None: ...


def row_count(text: str) -> int:
    return int(float(text))


def option_parser(description: str | None, tpch_scale: float | None = None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    if tpch_scale is not None:
        parser.add_argument("--scale", type=float, default=tpch_scale, help="the TPC-H scale factor")
    parser.add_argument("--runs", type=int, default=9, help="warm runs of each query, at most")
    parser.add_argument("--threads", type=int, default=CORES, help="for strata, heap and DuckDB alike")
    parser.add_argument("--timeout", type=int, default=120, help="seconds allowed to a query")
    parser.add_argument("--set", default="", help="server settings: 'name=value name=value'")
    parser.add_argument("--locale", default="", help="of the databases, such as en_US.UTF-8 (the cluster's)")
    parser.add_argument("--keep", action="store_true", help="keep what is loaded, for later runs to reuse")
    parser.add_argument("--reload", action="store_true", help="first delete all that earlier runs kept")
    parser.add_argument("--results", type=Path, default=ROOT / "bench/results", help="where the JSON goes")
    return parser


def server_settings(options: argparse.Namespace) -> dict[str, object]:
    """What an analytic server would use. Durability is off, which speeds up loads and no query."""
    return {
        "shared_buffers": f"{min(MEMORY_MB // 4, 16384)}MB",
        "effective_cache_size": f"{MEMORY_MB * 3 // 4}MB",
        "work_mem": "256MB",
        "maintenance_work_mem": "1GB",
        "max_connections": 100 + 2 * CORES,
        "max_worker_processes": CORES + 8,
        "max_parallel_workers": CORES,
        "max_parallel_workers_per_gather": options.threads - 1,
        "max_parallel_maintenance_workers": CORES - 1,
        "random_page_cost": 1.1,
        "jit": "on",
        "wal_level": "minimal",
        "max_wal_senders": 0,
        "wal_buffers": "128MB",
        "max_wal_size": "4GB",
        "autovacuum": "off",
        "strata.threads": options.threads,
    } | parse_settings(options.set)


def unemulated_cluster(name: str) -> Cluster:
    """The CUDA stand-ins take part only if STRATA_GPU asks for them."""
    cluster = Cluster(name)
    if cluster.gpu == "standin" and "STRATA_GPU" not in os.environ:
        return Cluster(name, {"STRATA_GPU": "none"})
    return cluster


def cpu_name() -> str:
    match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return match[1] if match else os.uname().machine


def engine_status(session: Session) -> Record:
    status: Record = session.value("SELECT to_jsonb(status) FROM strata.engine_status status")
    return status


class Workbench:
    def __init__(self, options: argparse.Namespace, cluster: Cluster, cleanup: ExitStack) -> None:
        self.options = options
        self.cluster = cluster
        self.cleanup = cleanup
        self.loads: dict[str, Record] = {}
        self.device = self._measure_device() if cluster.gpu == "real" else {}

    @property
    def back_ends(self) -> list[str]:
        return ["gpu", "cpu"] if self.cluster.gpu == "real" else ["cpu"]

    @staticmethod
    def _measure_device() -> Record:
        if not shutil.which("nvcc"):
            print("nvcc is not on the PATH, so the device's bandwidth is not measured")
            return {}
        subprocess.run(["make", "-s", "build/bandwidth"], cwd=ROOT, check=True)
        device: Record = json.loads(subprocess.check_output([ROOT / "build/bandwidth"]))
        return device

    def restart(self, settings: dict[str, object] | None = None, keep_kernels: bool = False) -> None:
        """Leaves the engine with nothing cached, compiled kernels included unless they are to be kept."""
        self.cluster.stop()
        if not keep_kernels:
            for cache in (self.cluster.data / "pgsql_tmp_strata", self.cluster.folder / ".nv"):
                shutil.rmtree(cache, ignore_errors=True)
        configuration = self.cluster.data / "postgresql.auto.conf"
        values = server_settings(self.options) | (settings or {})
        configuration.write_text("".join(f"{name} = '{value}'\n" for name, value in values.items()))
        self.cluster.start()

    def connect(self, dbname: str, engine: str) -> Session:
        session = self.cluster.connect(dbname)
        session.set("statement_timeout", f"{self.options.timeout}s")
        session.set("strata.engine", engine)
        if engine in ("gpu", "cpu"):
            session.set("strata.fallback", "off")
        return session

    def database(self, dataset: Dataset, access_method: str = "strata") -> str:
        """Returns the name of a database that holds the dataset, loading it unless a run has kept it."""
        dbname = dataset.name if access_method == "strata" else f"{dataset.name}_{access_method}"
        dbname += re.sub(r"\W", "", f"_{self.options.locale.lower()}") if self.options.locale else ""
        note = self.cluster.folder / f"{dbname}.json"
        if note.exists():
            self.loads.setdefault(dbname, json.loads(note.read_text()) | {"reused": True})
            return dbname
        if not self.options.keep:
            self.cleanup.callback(self.cluster.drop_database, dbname)
            self.cleanup.callback(note.unlink, missing_ok=True)
        self.loads[dbname] = self._load(dataset, dbname, access_method)
        note.write_text(json.dumps(self.loads[dbname]))
        return dbname

    def _load(self, dataset: Dataset, dbname: str, access_method: str) -> Record:
        print(f"Loading {dbname}")
        self.cluster.create_database(dbname, self.options.locale)
        start = time.perf_counter()
        with BackendMemory(self.cluster) as memory:
            dataset.load_postgres(self.cluster, dbname, access_method)
        loaded = time.perf_counter()
        self.cluster.run("vacuumdb", "--quiet", "--analyze", f"--jobs={CORES}", "--dbname", dbname)
        with self.cluster.connect(dbname) as session:
            sizes = session.rows("SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables")
        load: Record = {
            "seconds": round(loaded - start, 1),
            "vacuum_analyze_seconds": round(time.perf_counter() - loaded, 1),
            "backend_peak_private_bytes": memory.peak,
            "bytes": sum(size for _, size in sizes),
            "table_bytes": dict(sizes),
        }
        print(describe_load(dbname, load))
        return load

    def save(self, name: str, results: Record) -> Path:
        with self.cluster.connect() as session:
            version = session.value("SHOW server_version")
        report = {
            "benchmark": name,
            "date": time.strftime("%Y-%m-%d"),
            "machine": {"cpu": cpu_name(), "cores": CORES, "memory_mb": MEMORY_MB, "gpu": self.device},
            "postgresql": version,
            "threads": self.options.threads,
            "settings": server_settings(self.options),
            "loads": self.loads,
        }
        self.options.results.mkdir(parents=True, exist_ok=True)
        path: Path = self.options.results / f"{name}.json"
        path.write_text(json.dumps(report | results, indent=1) + "\n")
        print(f"\nWrote {path}")
        print(f"{cpu_name()}, {CORES} cores; {self.device.get('name', 'no GPU')}; PostgreSQL {version}")
        for dbname, load in self.loads.items():
            print(describe_load(dbname, load))
        return path


def describe_load(name: str, load: Record) -> str:
    text = f"{name}: {load['bytes'] / 1e6:,.0f} MB, loaded in {load['seconds']} s"
    if peak := load.get("backend_peak_private_bytes"):
        text += f" + {load['vacuum_analyze_seconds']} s VACUUM ANALYZE, backends within {peak >> 20} MB"
    return text


@contextmanager
def open_workbench(options: argparse.Namespace) -> Iterator[Workbench]:
    install()
    cluster = unemulated_cluster("bench")
    if options.reload:
        cluster.destroy()
    cluster.create()
    with ExitStack() as cleanup:
        cleanup.callback(cluster.stop)
        workbench = Workbench(options, cluster, cleanup)
        workbench.restart(keep_kernels=True)
        yield workbench
