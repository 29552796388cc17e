"""Runs a set of queries on several systems, and checks each answer against the others."""

from __future__ import annotations

import argparse
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from pathlib import Path

import duckdb
import psycopg

from bench import plans
from bench.answers import Equality, find_difference, same_as_published, same_in_duckdb, same_in_postgres
from bench.duck import DuckDataset, open_duckdb, run_duckdb
from bench.loading import in_parallel
from bench.ties import Ties
from bench.timing import WARM_BUDGET_MS, Rows, Run, median_ms, run_postgres, warm_runs
from bench.workbench import CORES, Record, Workbench, engine_status, option_parser
from scripts.pgcluster import Session

ENGINE_SYSTEMS = ("gpu", "cpu", "auto")
SYSTEMS = (*ENGINE_SYSTEMS, "off", "heap", "duckdb")


@dataclass
class Query:
    name: str
    text: str
    duckdb_text: str
    sort_columns: Sequence[int] = ()
    ties: Ties | None = None  # for queries whose sort columns are not known
    published: Rows | None = None
    duckdb_differs: bool = False  # its dialect may give the query another answer
    answers: dict[str, Rows] = field(default_factory=dict)
    varied_answers: dict[str, list[Rows]] = field(default_factory=dict)  # of the later runs, if they vary
    results: dict[str, Record] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def variants(self, spelling: str) -> list[str]:
        """A first line "-- vary: a | b | c" has the later runs put b, and then c, in the place of a."""
        line = re.match(r"-- vary: (.*)", self.text)
        first, *later = line[1].split(" | ") if line else [""]
        return [spelling.replace(first, constant) for constant in later]

    def difference(self, left: Rows, right: Rows, same: Equality) -> str | None:
        difference = find_difference(left, right, same, self.sort_columns)
        if difference and self.ties and len(left) == len(right):
            return find_difference(self.ties.settle(left), self.ties.settle(right), same)
        return difference

    def complain(self, problem: str) -> None:
        print(f"{self.name}: {problem}"[:600])
        self.problems.append(problem)


def suite_parser(description: str | None) -> argparse.ArgumentParser:
    parser = option_parser(description)
    parser.add_argument("--queries", default="", help="numbers, such as 1,4,6 (all)")
    parser.add_argument("--systems", default="", help=f"some of {','.join(SYSTEMS)} (gpu,cpu,duckdb)")
    parser.add_argument("--heap", action="store_true", help="time heap tables too")
    parser.add_argument("--precompile", action="store_true", help="first compile the kernels on all cores")
    parser.add_argument("--duckdb-memory", default="", help="DuckDB's memory_limit, such as 2GB")
    parser.add_argument("--no-statistics", action="store_true", help="hide what ANALYZE found")
    return parser


def read_queries(folder: Path, numbers: str) -> list[Query]:
    """A file of the same name in the folder NAME_duckdb holds DuckDB's spelling of a query."""
    paths = [folder / f"q{int(number):02}.sql" for number in numbers.replace(",", " ").split()]
    queries = []
    for path in paths or sorted(folder.glob("q*.sql")):
        spelling = folder.with_name(f"{folder.name}_duckdb") / path.name
        queries.append(
            Query(path.stem, path.read_text(), (spelling if spelling.exists() else path).read_text())
        )
    return queries


def chosen_systems(workbench: Workbench) -> list[str]:
    options = workbench.options
    names = set(options.systems.replace(",", " ").split() or [*workbench.back_ends, "duckdb"])
    if unknown := names - set(SYSTEMS):
        raise SystemExit(f"unknown systems: {', '.join(unknown)}; choose from {', '.join(SYSTEMS)}")
    return [name for name in SYSTEMS if name in names or (name == "heap" and options.heap)]


def time_query(query: Query, system: str, run: Callable[[str], Run], limit: int) -> None:
    text = query.duckdb_text if system == "duckdb" else query.text
    first = run(text)
    if variants := query.variants(text)[:limit]:
        warm = [run(variant) for variant in variants]
        query.varied_answers[system] = [later.rows for later in warm]
    else:
        warm = warm_runs(partial(run, text), limit)
    for later in [] if variants else warm:
        if difference := query.difference(first.rows, later.rows, same_in_postgres):
            query.complain(f"{system} changed its answer between runs: {difference}")
            break
    query.answers[system] = first.rows
    query.results[system] = {
        "first_ms": round(first.ms, 3),
        "warm_ms": median_ms(warm),
        "warm_runs_ms": [round(run.ms, 3) for run in warm],
        "rows": len(first.rows),
    }


class Suite:
    def __init__(self, workbench: Workbench, dataset: DuckDataset, queries: list[Query]) -> None:
        self.workbench = workbench
        self.dataset = dataset
        self.queries = queries
        self.systems = chosen_systems(workbench)
        for query in queries:  # DuckDB orders text by its bytes
            query.duckdb_differs |= bool(workbench.options.locale)
        self.statuses: dict[str, Record] = {}
        self.plans: list[str] = []

    def run(self) -> None:
        self.time_queries()
        for query in self.queries:
            check_answers(query)

    def time_queries(self) -> None:
        options = self.workbench.options
        with self._without_statistics() if options.no_statistics else nullcontext():
            if options.precompile and {"gpu", "auto"} & set(self.systems):
                self._precompile()
            for system in self.systems:
                if system == "duckdb":
                    self._run_duckdb()
                else:
                    self._run_postgres(system)

    @contextmanager
    def _without_statistics(self) -> Iterator[None]:
        """The strata tables are as if never analysed or vacuumed, until the end."""
        dbname = self.workbench.database(self.dataset)
        own = "SELECT relid FROM pg_stat_user_tables"
        with self.workbench.cluster.connect(dbname) as session:
            session.execute(f"DELETE FROM pg_statistic WHERE starelid IN ({own})")
            session.execute(f"UPDATE pg_class SET reltuples = -1, relpages = 0 WHERE oid IN ({own})")
        try:
            yield
        finally:
            if self.workbench.options.keep:
                self.workbench.cluster.run("vacuumdb", "-qZ", f"--jobs={CORES}", "--dbname", dbname)

    def _precompile(self) -> None:
        """Runs the queries side by side, which leaves their kernels in the engine's cache on disk."""
        dbname = self.workbench.database(self.dataset)

        def run(query: Query) -> None:
            # A query that fails does so again when it is timed, and is reported then.
            with suppress(psycopg.Error), self.workbench.connect(dbname, "gpu") as session:
                for text in (query.text, *query.variants(query.text)):
                    session.execute(text)

        start = time.perf_counter()
        in_parallel(run, self.queries, CORES)
        print(f"Compiled the kernels in {time.perf_counter() - start:.1f} s")

    def _run_duckdb(self) -> None:
        with open_duckdb(self.workbench, self.dataset) as connection:
            if limit := self.workbench.options.duckdb_memory:
                connection.execute("SET memory_limit = ?", [limit])
            for query in self.queries:
                run = partial(run_duckdb, connection, timeout=self.workbench.options.timeout)
                try:
                    time_query(query, "duckdb", run, self.workbench.options.runs)
                    print_progress(query, "duckdb")
                except duckdb.Error as error:
                    query.complain(f"duckdb failed: {error}")

    def _run_postgres(self, system: str) -> None:
        dbname = self.workbench.database(self.dataset, "heap" if system == "heap" else "strata")
        self.workbench.restart(keep_kernels=self.workbench.options.precompile)
        connect = partial(self.workbench.connect, dbname, "off" if system == "heap" else system)
        session = connect()
        for query in self.queries:
            try:
                self._measure(session, query, system)
                print_progress(query, system)
            except psycopg.Error as error:
                query.complain(f"{system} failed: {' '.join(str(error).split())}")
                if session.closed:
                    self.workbench.restart(keep_kernels=True)
                    session = connect()
        if system in ENGINE_SYSTEMS:
            self.statuses[system] = engine_status(session)
        session.close()

    def _measure(self, session: Session, query: Query, system: str) -> None:
        heading = f"-- {query.name}, {system}\n"
        try:
            time_query(query, system, partial(run_postgres, session), self.workbench.options.runs)
        except psycopg.Error:
            self.plans.append(heading + session.explain(query.text, "VERBOSE"))
            raise
        if system in ENGINE_SYSTEMS:
            query.results[system] |= plans.analyze(session, query.text)
        options = "COSTS"
        if system in ENGINE_SYSTEMS:
            options = "ANALYZE, VERBOSE" if query.results[system]["warm_ms"] < WARM_BUDGET_MS else "VERBOSE"
        self.plans.append(heading + session.explain(query.text, options))
        if system == "gpu" and self.workbench.cluster.gpu == "standin":
            query.results[system] |= dict.fromkeys(["first_ms", "warm_ms", "warm_runs_ms", "execution_ms"])
        elif system == "gpu" and self.workbench.device:
            scanned = plans.bytes_scanned(query.results[system])
            query.results[system]["floor_ms"] = round(scanned / self.workbench.device["read_gb_s"] / 1e6, 3)


def print_progress(query: Query, system: str) -> None:
    result = query.results[system]
    print(f"{query.name} {system}: first {result['first_ms']}, warm {result['warm_ms']} ms")


def check_answers(query: Query) -> None:
    """Compares every pair of systems. In a pair, PostgreSQL comes first and the published answer last."""
    answers = query.answers | ({"published": query.published} if query.published is not None else {})
    if query.duckdb_differs:
        answers.pop("duckdb", None)
    equalities = {"duckdb": same_in_duckdb, "published": same_as_published}
    for left, right in combinations(answers, 2):
        same = equalities.get(right, same_in_postgres)
        varied = zip(query.varied_answers.get(left, []), query.varied_answers.get(right, []), strict=False)
        differences = (query.difference(*pair, same) for pair in [(answers[left], answers[right]), *varied])
        if difference := next(filter(None, differences), None):
            query.complain(f"{left} differs from {right}: {difference}")
        elif left in query.results:
            query.results[left].setdefault("agrees_with", []).append(right)
