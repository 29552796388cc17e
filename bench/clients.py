"""Measures throughput with 1 and with 32 clients, and a short query's time beside long ones."""

import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bench.timing import print_table
from bench.tpch import Tpch
from bench.workbench import Record, Workbench, open_workbench, option_parser

CLIENTS = 32
SECONDS = 3
DRIVER_THREADS = 4
STARTING_QUERIES = 2  # of each client, which load the extension and the catalogs


def pgbench(
    workbench: Workbench, dbname: str, engine: str, queries: list[str], clients: int
) -> tuple[float, list[float]]:
    """Runs an even mix of the queries. Returns queries a second, and every time of the first query."""
    options = f"dbname={dbname} options='-c strata.engine={engine} -c strata.fallback=off'"
    files = [f"--file={workbench.cluster.folder / name}.sql" for name in queries]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        size = [f"--client={clients}", f"--jobs={min(clients, DRIVER_THREADS)}", f"--time={SECONDS}"]
        output = workbench.cluster.run(
            "pgbench", "--no-vacuum", "--log", f"--log-prefix={folder}/log", *size, *files, options
        )
        entries = [line.split() for log in Path(folder).iterdir() for line in log.read_text().splitlines()]
    times = [
        int(microseconds) / 1000
        for _, number, microseconds, script, *_ in entries
        if script == "0" and int(number) > STARTING_QUERIES
    ]
    return float(re.findall(r"tps = ([\d.]+)", output)[0]), times


def percentile(times: list[float], percent: int) -> float | None:
    return sorted(times)[len(times) * percent // 100] if times else None


def measure(workbench: Workbench, dbname: str, engine: str, short: str, long: str) -> Record:
    run = partial(pgbench, workbench, dbname, engine)
    with ThreadPoolExecutor(1) as pool:
        beside = pool.submit(run, [long], 4)
        short_rate, _ = run([short], 1)
        beside.result()
    one, _ = run([short, long], 1)
    many, short_times = run([short, long], CLIENTS)
    return {
        "one": one,
        "many": many,
        "short_median_ms": percentile(short_times, 50),
        "short_p99_ms": percentile(short_times, 99),
        "short_beside_long_ms": 1000 / short_rate,
    }


def main() -> int:
    parser = option_parser(__doc__, tpch_scale=1)
    options = parser.parse_args()
    dataset = Tpch(options.scale)
    (short,), (long,) = dataset.queries("6"), dataset.queries("9")
    results = {}
    with open_workbench(options) as workbench:
        dbname = workbench.database(dataset)
        for engine in workbench.back_ends:
            with workbench.connect(dbname, engine) as session:
                for query in (short, long):
                    (workbench.cluster.folder / f"{query.name}.sql").write_text(query.text)
                    session.execute(query.text)
            results[engine] = measure(workbench, dbname, engine, short.name, long.name)
        workbench.save(f"clients_{dataset.name}", results)
    headings = [
        "engine",
        "Q6 and Q9 a second, 1 client",
        f"{CLIENTS} clients",
        "their Q6's median ms",
        "its 99th percentile",
        "Q6 ms beside 4 clients of Q9",
    ]
    print_table(headings, [[engine, *result.values()] for engine, result in results.items()])
    return 0


sys.exit(main())
