"""Times rounds of TPC-H or TPC-DS under default settings, from one that finds no kernel compiled."""

import statistics
import sys
import time

from bench.answers import same_in_postgres
from bench.suite import Query
from bench.timing import Run, print_table, run_postgres
from bench.tpcds import Tpcds
from bench.tpch import Tpch
from bench.workbench import Workbench, engine_status, open_workbench, option_parser
from scripts.pgcluster import Session

QUIET_SECONDS = 3  # longer than a kernel takes to compile
Round = dict[str, Run]


def run_round(session: Session, queries: list[Query]) -> Round:
    return {query.name: run_postgres(session, query.text) for query in queries}


def total_ms(runs: Round) -> float:
    return sum(run.ms for run in runs.values())


def await_compiler(session: Session) -> None:
    compiles = None
    while compiles != (compiles := engine_status(session)["compiles"]):
        time.sleep(QUIET_SECONDS)


def fill_cache(workbench: Workbench, dbname: str, queries: list[Query]) -> Round:
    """Compiles only what every query shares: the generic kernel and the primitives."""
    with workbench.connect(dbname, "gpu") as session:
        session.set("strata.compile", "off")
        return run_round(session, queries)


def main() -> int:
    parser = option_parser(__doc__, tpch_scale=1)
    parser.add_argument("--tpcds", action="store_true", help="TPC-DS in the place of TPC-H")
    parser.add_argument("--queries", default="", help="numbers, such as 1,4,6 (all)")
    options = parser.parse_args()
    dataset = Tpcds(options.scale) if options.tpcds else Tpch(options.scale)
    queries = dataset.queries(options.queries)
    rows = []
    with open_workbench(options) as workbench:
        if workbench.cluster.gpu == "none":
            raise SystemExit("this benchmark needs a GPU")
        dbname = workbench.database(dataset)
        workbench.restart()
        rounds = {"filling the cache": fill_cache(workbench, dbname, queries)}
        with workbench.connect(dbname, "auto") as session:
            before = engine_status(session)
            for name in ("first", "next", *(f"warm {number + 1}" for number in range(options.runs))):
                rounds[name] = run_round(session, queries)
                if not name.startswith("warm"):
                    await_compiler(session)
                after = engine_status(session)
                slowest = max(rounds[name], key=lambda query: rounds[name][query].ms)
                counts = [after[count] - before[count] for count in ("compiles", "cpu_queries", "fallbacks")]
                note = f"{slowest} takes {rounds[name][slowest].ms:.1f}"
                rows.append([name, total_ms(rounds[name]), before["compiles"], *counts, note])
                before = after
        times = {name: {query: run.ms for query, run in runs.items()} for name, runs in rounds.items()}
        workbench.save(f"first_run_{dataset.name}", {"rounds_ms": times})
    print_table(["round", "ms", "kernels at its start", "compiled", "on the CPU", "fallbacks", "notes"], rows)
    warm = statistics.median(total_ms(runs) for name, runs in rounds.items() if name.startswith("warm"))
    print(f"The next round takes {total_ms(rounds['next']) / warm:.2f} times the median warm one.")
    changed = [
        query.name
        for query in queries
        if query.difference(
            rounds["first"][query.name].rows, rounds["next"][query.name].rows, same_in_postgres
        )
    ]
    if changed:
        print(f"FAILED: the answer changed in {', '.join(changed)}")
    return bool(changed)


sys.exit(main())
