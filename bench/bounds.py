"""Times the bounds of TPC-H Q6, and measures their width, for several widths of the approximation."""

import subprocess
import sys
from decimal import Decimal
from functools import partial
from itertools import product

from bench import plans
from bench.loading import in_parallel, pipe_into, psql_command
from bench.timing import median_ms, print_table, run_postgres, warm_runs
from bench.tpch import Tpch
from bench.workbench import CORES, Record, open_workbench, option_parser
from scripts.pgcluster import Cluster, Session

BITS = (4, 8, 12, 16)
# Each column's type, and its field in the generator's output.
COLUMNS = {
    "l_quantity": ("numeric(15, 2)", 5),
    "l_extendedprice": ("numeric(15, 2)", 6),
    "l_discount": ("numeric(15, 2)", 7),
    "l_shipdate": ("date", 11),
}


class Q6Columns(Tpch):
    """For each width, a schema whose lineitem has only the columns that Q6 reads."""

    def __init__(self, scale: float) -> None:
        super().__init__(scale)
        self.name = self.name.replace("tpch", "bounds")

    def load_postgres(self, cluster: Cluster, dbname: str, access_method: str) -> None:
        """The generator fills the first table, and the engine copies that into the others."""
        first, *others = tables = [f"bits{bits}.lineitem" for bits in BITS]
        columns = ", ".join(f"{name} {type_name} NOT NULL" for name, (type_name, _) in COLUMNS.items())
        fields = ",".join(str(field) for _, field in COLUMNS.values())
        copy = psql_command(
            cluster, dbname, "-c", rf"\copy {first} FROM PROGRAM 'cut -d, -f{fields}' CSV HEADER"
        )

        def copy_part(part: int) -> None:
            share = ["--tables=lineitem", f"--part={part + 1}", f"--parts={CORES}"]
            pipe_into(
                self.generator.command("csv", "--stdout", "--num-threads=1", *share),
                lambda rows: subprocess.run(copy, stdin=rows, check=True),
            )

        def copy_table(table: str) -> None:
            with cluster.connect(dbname) as loader:
                loader.set("strata.engine", "cpu")
                loader.execute(f"INSERT INTO {table} SELECT * FROM {first}")

        with cluster.connect(dbname) as session:
            for bits, table in zip(BITS, tables, strict=True):
                session.execute(
                    f"CREATE SCHEMA bits{bits}; CREATE TABLE {table} ({columns}) USING {access_method}"
                )
                for name in COLUMNS:
                    session.execute("SELECT strata.decompose(%s, %s, %s)", (table, name, bits))
        in_parallel(copy_part, range(CORES), CORES)
        in_parallel(copy_table, others, len(others))


def time_query(session: Session, query: str, limit: int) -> Record:
    run_postgres(session, query)
    runs = warm_runs(partial(run_postgres, session, query), limit)
    analysis = plans.analyze(session, query)
    return {
        "answer": runs[0].rows[0][0],
        "warm_ms": median_ms(runs),
        "run_ms": plans.phase_ms(analysis, "Run"),
        "bytes_scanned": plans.bytes_scanned(analysis),
        "residual_bytes": analysis["engine"]["Residual Bytes"],
        "rows_refined": analysis["engine"]["Rows Refined"],
    }


def measure(session: Session, query: str, expected: Decimal, limit: int) -> Record:
    exact = time_query(session, query, limit)
    bounds = time_query(session, query.replace("sum(", "strata.sum_bounds("), limit)
    span = bounds.pop("answer")
    return {
        "correct": exact.pop("answer") == expected and expected in span,
        "range": [str(span.lower), str(span.upper)],
        "relative_width": float((span.upper - span.lower) / expected),
        "bounds": bounds,
        "exact": exact,
    }


def problems(result: Record) -> str:
    if not result["correct"]:
        return "WRONG ANSWER"
    return "READS RESIDUALS" if result["bounds"]["residual_bytes"] or result["bounds"]["rows_refined"] else ""


def print_results(results: list[Record]) -> None:
    print("Warm times in ms, at the client and in the engine. The width is a share of the exact answer.")
    header = [
        "on",
        "bits",
        "width %",
        "bounds",
        "engine",
        "MB",
        "residual bytes",
        "exact",
        "engine",
        "MB",
        "notes",
    ]
    table = [
        [
            *(result["on"], result["bits"], f"{100 * result['relative_width']:.3g}"),
            *(
                bounds["warm_ms"],
                bounds["run_ms"],
                bounds["bytes_scanned"] / 1e6,
                int(bounds["residual_bytes"]),
            ),
            *(exact["warm_ms"], exact["run_ms"], exact["bytes_scanned"] / 1e6, problems(result)),
        ]
        for result in results
        for bounds, exact in [(result["bounds"], result["exact"])]
    ]
    print_table(header, table)


def main() -> int:
    parser = option_parser(__doc__)
    parser.add_argument("--scale", type=float, default=10)
    options = parser.parse_args()
    dataset = Q6Columns(options.scale)
    (query,) = (q6.text for q6 in dataset.queries("6"))
    results = []
    with open_workbench(options) as workbench:
        dbname = workbench.database(dataset)
        with workbench.connect(dbname, "off") as session:
            session.set("search_path", f"bits{BITS[0]}")
            expected = session.value(query)
        for engine, bits in product(workbench.back_ends, BITS):
            with workbench.connect(dbname, engine) as session:
                session.set("search_path", f"bits{bits}")
                results.append({"on": engine, "bits": bits} | measure(session, query, expected, options.runs))
        workbench.save(dataset.name, {"exact_answer": str(expected), "results": results})
        print_results(results)
    return any(problems(result) for result in results)


sys.exit(main())
