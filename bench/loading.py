"""Loading by parallel sessions, and the memory that their backends take."""

from __future__ import annotations

import re
import subprocess
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from scripts.pgcluster import Cluster

Task = TypeVar("Task")
Command = Sequence[str | Path]


def in_parallel(work: Callable[[Task], object], tasks: Iterable[Task], workers: int) -> None:
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(work, tasks))


def split_rows(rows: int, parts: int) -> list[tuple[int, int]]:
    """Contiguous runs of the numbers below `rows`, each as its first and last."""
    edges = [rows * part // parts for part in range(parts + 1)]
    return [(first, end - 1) for first, end in pairwise(edges) if first < end]


def psql_command(cluster: Cluster, dbname: str, *arguments: str | Path) -> Command:
    return [cluster.bindir / "psql", "-Xq", "-vON_ERROR_STOP=1", "-d", cluster.conninfo(dbname), *arguments]


def pipe_into(producer: Command, consume: Callable[[int], object]) -> None:
    """Hands `consume` the descriptor of the producer's output. Raises if either of them fails."""
    with subprocess.Popen(producer, stdout=subprocess.PIPE, pipesize=1 << 20) as process:
        assert process.stdout
        consume(process.stdout.fileno())
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, producer)


class BackendMemory:
    """While entered, samples the private resident memory of the backends that load rows."""

    def __init__(self, cluster: Cluster) -> None:
        self.peak = 0
        self._cluster = cluster
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._sample)

    def _sample(self) -> None:
        with self._cluster.connect() as session:
            while not self._done.wait(0.05):
                for pid in session.column(
                    "SELECT pid FROM pg_stat_activity WHERE state = 'active'"
                    r" AND query ~ '(?n)^(COPY |INSERT |SELECT strata\.import|CALL strata\.convert)'"
                ):
                    with suppress(FileNotFoundError, ProcessLookupError):
                        if match := re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
                            self.peak = max(self.peak, int(match[1]) * 1024)

    def __enter__(self) -> BackendMemory:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
