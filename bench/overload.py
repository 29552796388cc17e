"""Under a host budget of 1 GB: many heavy queries at once and in turn, and the memory of idle cursors."""

import re
import statistics
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from bench.loading import in_parallel
from bench.timing import print_ratios
from bench.workbench import Workbench, open_workbench, option_parser
from scripts.pgcluster import Cluster, Session

QUERIES = 100
CURSORS = 16
HEAVY = "SELECT count(*) FROM (SELECT k, s, count(*) FROM wide WHERE g < 300 GROUP BY 1, 2) groups"


class Wide:
    name = "overload"

    def load_postgres(self, cluster: Cluster, dbname: str, access_method: str) -> None:
        with cluster.connect(dbname) as session:
            session.execute(f"""CREATE TABLE wide USING {access_method} AS
                SELECT n id, (n * 7919::bigint % 1500000)::int k, n % 1000 g, md5(n::text) s
                FROM generate_series(1, 1500000) n""")


def run_heavy(sessions: list[Session]) -> float:
    """Shares the queries among the sessions, and returns the seconds."""

    def run(session: Session) -> None:
        for _ in range(QUERIES // len(sessions)):
            session.execute(HEAVY)

    start = time.perf_counter()
    in_parallel(run, sessions, len(sessions))
    return time.perf_counter() - start


def heavy_seconds(workbench: Workbench, engine: str) -> tuple[float, float]:
    """The medians at once and in turn. The first round starts the sessions, and is left out."""
    dbname = workbench.database(Wide())
    with ExitStack() as stack:
        crowd = [stack.enter_context(workbench.connect(dbname, engine)) for _ in range(QUERIES)]
        rounds = [(run_heavy(crowd), run_heavy(crowd[:1])) for _ in range(workbench.options.runs + 1)]
    at_once, in_turn = zip(*rounds[1:], strict=True)
    return statistics.median(at_once), statistics.median(in_turn)


def held_megabytes(session: Session) -> float:
    """Private memory, and all of the memory files that it shares with the engine."""
    kilobytes = 0
    for mapping in re.split(r"\n(?=\w+-\w+ )", Path(f"/proc/{session.info.backend_pid}/smaps").read_text()):
        figure = "Size" if "memfd" in mapping else "Anonymous"
        kilobytes += int(re.findall(rf"^{figure}: *(\d+)", mapping, re.M)[0])
    return kilobytes / 1024


def cursor_megabytes(workbench: Workbench, access_method: str) -> float:
    """Of each backend, with ten rows of the sorted table fetched."""
    dbname = workbench.database(Wide(), access_method)
    with ExitStack() as stack:
        sessions = [stack.enter_context(workbench.connect(dbname, "cpu")) for _ in range(CURSORS)]
        for session in sessions:
            session.execute("BEGIN; DECLARE sorted CURSOR FOR TABLE wide ORDER BY k; FETCH 10 FROM sorted")
        return statistics.mean(map(held_megabytes, sessions))


def main() -> int:
    parser = option_parser(__doc__)
    parser.set_defaults(runs=3)
    options = parser.parse_args()
    options.set = f"strata.host_memory=1GB work_mem=4MB max_connections={2 * QUERIES} {options.set}"
    with open_workbench(options) as workbench:
        pairs = [
            (
                f"{QUERIES} heavy queries at once on the {engine}, s",
                *heavy_seconds(workbench, engine),
                "in turn",
            )
            for engine in workbench.back_ends
        ]
        ours, theirs = (cursor_megabytes(workbench, method) for method in ("strata", "heap"))
        pairs.append((f"each of {CURSORS} idle cursors, MB", ours, theirs, "heap"))
        workbench.save("overload", {"pairs": pairs})
    print_ratios(pairs)
    return 0


sys.exit(main())
