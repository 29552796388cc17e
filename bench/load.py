"""Times strata.import and strata.convert, beside DuckDB on the same files, COPY, and one core."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from bench import product, tpch, weblog
from bench.loading import BackendMemory, in_parallel, split_rows
from bench.timing import print_table, timed_ms
from bench.tpcds import read_extension
from bench.tpcgen import Generator
from bench.workbench import CORES, SMALL_BUFFERS, Record, Workbench, open_workbench, option_parser, row_count
from scripts.pgcluster import Session

DBNAME = "loads"
LINEITEM = re.findall(r"CREATE TABLE lineitem.*?\)(?=;)", (tpch.FOLDER / "schema.sql").read_text(), re.S)[0]


def import_seconds(session: Session, table: str, path: Path, options: str = "") -> float:
    start = time.perf_counter()
    session.execute("SELECT strata.import(%s, %s, %s)", (table, str(path), options))
    return time.perf_counter() - start


def digest_query(session: Session, table: str) -> str:
    """An exact figure for each column, in SQL that DuckDB takes too."""
    sums = {"N": 'sum("{}")', "S": 'sum(length("{}"))'}
    columns = session.rows(
        """SELECT attname, CASE WHEN typname !~ 'float' THEN typcategory END
           FROM pg_attribute JOIN pg_type type ON type.oid = atttypid
           WHERE attrelid = %s::regclass AND attnum > 0""",
        (table,),
    )
    figures = (sums.get(kind, 'count("{}")').format(name) for name, kind in columns)
    return f"SELECT count(*), {', '.join(figures)} FROM {table}"


class Loads:
    """Each public method returns seconds for strata and for its baseline, and says what that is."""

    def __init__(self, workbench: Workbench, session: Session, folder: Path) -> None:
        self.workbench = workbench
        self.options = workbench.options
        self.session = session
        self.folder = folder

    def _beside_duckdb(self, tables: Iterator[tuple[str, Path]]) -> Record:
        """Both create each table from its files."""
        result: Record = {"seconds": 0.0, "baseline_seconds": 0.0, "baseline": "DuckDB", "tables": {}}
        for table, files in tables:
            ours = import_seconds(self.session, table, files)
            digest = digest_query(self.session, table)
            answer = self.session.rows(digest)
            self.session.execute(f"DROP TABLE {table}; CHECKPOINT")

            database = self.folder / "load.duckdb"
            with duckdb.connect(database, config={"threads": self.options.threads}) as connection:
                start = time.perf_counter()
                connection.execute(f"CREATE TABLE {table} AS FROM read_parquet(?)", [str(files)])
                connection.execute("CHECKPOINT")
                theirs = time.perf_counter() - start
                if connection.execute(digest).fetchall() != answer:
                    raise SystemExit(f"strata and DuckDB hold different rows in {table}")
            database.unlink()
            result["tables"][table] = {"rows": answer[0][0], "seconds": ours, "baseline_seconds": theirs}
            result["seconds"] += ours
            result["baseline_seconds"] += theirs
        return result

    def tpch(self) -> Record:
        return self._beside_duckdb(
            Generator("tpch", self.options.scale).parquet_files(self.folder, tpch.TABLES)
        )

    def tpcds(self) -> Record:
        generator = Generator("tpcds", self.options.scale)
        return self._beside_duckdb(generator.parquet_files(self.folder, read_extension()[0]))

    def _export_generated(self, function: str) -> Path:
        """A file for each core, of the rows of a function such as hits_rows. Returns their pattern."""
        rows = self.options.rows

        def export(run: tuple[int, int]) -> None:
            query = f"SELECT * FROM {function}({run[0] + 1}, {run[1] + 1}, {rows})"
            with self.workbench.cluster.connect(DBNAME) as session:
                path = self.folder / f"{function}{run[0]:012}.parquet"
                session.execute("SELECT strata.export(%s, %s)", (query, str(path)))

        in_parallel(export, split_rows(rows, CORES), CORES)
        return self.folder / f"{function}*.parquet"

    def weblog(self) -> Record:
        self.session.execute((weblog.FOLDER / "generate.sql").read_text())
        return self._beside_duckdb(iter([("hits", self._export_generated("hits_rows"))]))

    def _beside_one_core(self, load: Callable[[int], float]) -> Record:
        """`load` fills lineitem with so many workers, and returns its seconds."""
        seconds, answers = [], []
        for workers in (self.options.threads - 1, 0):
            self.session.execute(f"{LINEITEM} USING heap")
            seconds.append(load(workers))
            answers.append(self.session.rows(digest_query(self.session, "lineitem")))
            self.session.execute("DROP TABLE lineitem")
        if answers[0] != answers[1]:
            raise SystemExit("lineitem differs with and without workers")
        return {"seconds": seconds[0], "baseline_seconds": seconds[1], "baseline": "one core"}

    def csv(self) -> Record:
        generator, file = Generator("tpch", self.options.scale), self.folder / "lineitem.csv"
        subprocess.run(
            generator.command("csv", "--tables=lineitem", f"--output-dir={self.folder}"), check=True
        )

        def load(workers: int) -> float:
            self.session.execute("ALTER TABLE lineitem SET ACCESS METHOD strata")
            return import_seconds(self.session, "lineitem", file, f"header, workers {workers}")

        return self._beside_one_core(load)

    def convert(self) -> Record:
        generator = Generator("tpch", self.options.scale)

        def load(workers: int) -> float:
            generator.copy_into(self.workbench.cluster, DBNAME, {"lineitem": tpch.TABLES["lineitem"]})
            self.session.execute("VACUUM lineitem")
            return timed_ms(self.session, f"CALL strata.convert('lineitem', workers => {workers})") / 1000

        return self._beside_one_core(load)

    @contextmanager
    def _on_two_cores(self) -> Iterator[Session]:
        """A new backend and its workers inherit the postmaster's cores."""
        cluster, cores = self.workbench.cluster, os.sched_getaffinity(0)
        postmaster = int((cluster.data / "postmaster.pid").read_text().split()[0])
        os.sched_setaffinity(postmaster, sorted(cores)[:2])
        try:
            with cluster.connect(DBNAME) as session:
                session.set("strata.threads", 2)
                yield session
        finally:
            os.sched_setaffinity(postmaster, cores)

    def product(self) -> Record:
        self.session.set("default_table_access_method", "strata")
        for script in ("schema.sql", "generate.sql"):
            self.session.execute((product.FOLDER / script).read_text())
        files, text = self._export_generated("events_rows"), self.folder / "events.csv"
        digest = "SELECT count(*), sum(hashtext(events::text)) FROM events"
        with self._on_two_cores() as session:
            ours = import_seconds(session, "events", files)
            answer = self.session.rows(digest)
            session.execute(f"COPY (TABLE events) TO '{text}' (FORMAT csv)")
            session.execute("TRUNCATE events")
            theirs = timed_ms(session, f"COPY events FROM '{text}' (FORMAT csv)") / 1000
        if self.session.rows(digest) != answer:
            raise SystemExit("events differs after COPY and after strata.import")
        return {"seconds": ours, "baseline_seconds": theirs, "baseline": "COPY, both on 2 cores"}


LOADS = {
    load.__name__: load
    for load in (Loads.tpch, Loads.tpcds, Loads.weblog, Loads.csv, Loads.convert, Loads.product)
}


def measure(workbench: Workbench, name: str) -> Record:
    workbench.cluster.create_database(DBNAME)
    with (
        tempfile.TemporaryDirectory(dir=workbench.cluster.folder) as folder,
        workbench.cluster.connect(DBNAME) as session,
        BackendMemory(workbench.cluster) as memory,
    ):
        os.chmod(folder, 0o777)
        session.set("strata.engine", "cpu")
        result = LOADS[name](Loads(workbench, session, Path(folder)))
    workbench.cluster.drop_database(DBNAME)
    print(f"{name}: {result['seconds']:.2f} s")
    return result | {"backend_peak_private_bytes": memory.peak}


def main() -> int:
    parser = option_parser(__doc__, tpch_scale=1)
    parser.add_argument("--rows", type=row_count, default=1_000_000, help="of the web log and of product")
    parser.add_argument("--loads", default=",".join(LOADS), help="some of %(default)s")
    options = parser.parse_args()
    options.set = f"{SMALL_BUFFERS} {options.set}"
    names = options.loads.split(",")
    if unknown := set(names) - set(LOADS):
        parser.error(f"unknown loads: {', '.join(unknown)}")

    with open_workbench(options) as workbench:
        results = {name: measure(workbench, name) for name in names}
        workbench.save("load", {"scale": options.scale, "rows": options.rows, "results": results})
    print_table(
        ["load", "strata s", "baseline s", "speed-up", "MB a backend", "notes"],
        [
            [
                name,
                result["seconds"],
                result["baseline_seconds"],
                result["baseline_seconds"] / result["seconds"],
                result["backend_peak_private_bytes"] >> 20,
                f"against {result['baseline']}",
            ]
            for name, result in results.items()
        ],
    )
    return 0


sys.exit(main())
