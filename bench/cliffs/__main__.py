"""Times known hard cases and generated queries against heap, under PostgreSQL's default settings."""

import statistics
import sys
from pathlib import Path

import psycopg

from bench.cliffs.generate import generated_queries
from bench.timing import print_table, run_postgres
from bench.workbench import Record, open_workbench, option_parser
from scripts.pgcluster import Cluster, Session

FOLDER = Path(__file__).parent
DEFAULTS = (
    "shared_buffers=128MB effective_cache_size=4GB work_mem=4MB random_page_cost=4 "
    "max_parallel_workers_per_gather=2 max_locks_per_transaction=128"
)
PREPARATION = """SET plan_cache_mode = force_generic_plan;
                 PREPARE one_partition(int) AS SELECT count(*), sum(n) FROM parted WHERE k = $1"""
RUNS_TO_CONFIRM = 5
MOST_SHOWN = 40


class Tables:
    name = "cliffs"

    def load_postgres(self, cluster: Cluster, dbname: str, access_method: str) -> None:
        setting = f"SET default_table_access_method = {access_method}"
        cluster.run(
            "psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-d", dbname, "-c", setting, "-f", FOLDER / "tables.sql"
        )


def allowed_ms(heap_ms: float) -> float:
    return 1.5 * heap_ms + 2


def time_ms(session: Session, query: str) -> float:
    try:
        return run_postgres(session, query).ms
    except psycopg.errors.QueryCanceled:
        return float(session.value("SELECT setting FROM pg_settings WHERE name = 'statement_timeout'"))


def measure(strata: Session, heap: Session, query: str) -> Record:
    """The least time of each. A query that seems slow runs again, since a first run may load columns."""
    first = ours = time_ms(strata, query)
    theirs = time_ms(heap, query)
    for _ in range(RUNS_TO_CONFIRM if theirs < 1000 else 0):
        if ours <= allowed_ms(theirs) / 2:
            break
        ours, theirs = min(ours, time_ms(strata, query)), min(theirs, time_ms(heap, query))
    return {"query": query, "ms": round(ours, 3), "first_ms": round(first, 3), "heap_ms": round(theirs, 3)}


def print_results(known: list[Record], generated: list[Record]) -> None:
    slow = [entry for entry in known + generated if entry["ms"] > allowed_ms(entry["heap_ms"])]
    slow.sort(key=lambda entry: -entry["ms"] / allowed_ms(entry["heap_ms"]))
    shown = known + [entry for entry in slow if entry not in known][:MOST_SHOWN]
    rows = [["slow" * (entry in slow), entry["ms"], entry["heap_ms"], entry["query"]] for entry in shown]
    print_table(["verdict", "strata", "heap", "notes"], rows)
    speedups = [entry["heap_ms"] / entry["ms"] for entry in known + generated]
    print(f"\nThe median query has {statistics.median(speedups):.1f} times heap's speed.")
    print(f"{len(slow)} of {len(speedups)} take over 1.5 times heap's time plus 2 ms.")


def main() -> int:
    parser = option_parser(__doc__)
    parser.add_argument("--count", type=int, default=2000, help="of generated queries")
    parser.add_argument("--seed", type=int, default=1)
    parser.set_defaults(timeout=5)
    options = parser.parse_args()
    options.set = f"{DEFAULTS} {options.set}"
    lines = [line for line in (FOLDER / "known.sql").read_text().splitlines() if not line.startswith("--")]
    with open_workbench(options) as workbench:
        names = [workbench.database(Tables(), method) for method in ("strata", "heap")]
        with workbench.connect(names[0], "auto") as strata, workbench.connect(names[1], "auto") as heap:
            strata.execute(PREPARATION)
            heap.execute(PREPARATION)
            known = [measure(strata, heap, query) for query in lines]
            generated = [
                measure(strata, heap, query) for query in generated_queries(options.count, options.seed)
            ]
        workbench.save("cliffs", {"known": known, "generated": generated})
        print_results(known, generated)
    return 0


if __name__ == "__main__":
    sys.exit(main())
