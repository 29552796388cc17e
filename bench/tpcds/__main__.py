"""Times the 99 TPC-DS queries on strata's back ends and DuckDB, and checks every answer."""

import sys
from functools import partial

import duckdb
import psycopg

from bench.duck import open_duckdb, run_duckdb
from bench.report import report
from bench.suite import Query, Suite, check_answers, suite_parser
from bench.ties import Ties
from bench.timing import Rows
from bench.tpcds import DIFFER_IN_DUCKDB, Tpcds
from bench.workbench import Workbench, open_workbench

# How many times the timeout heap may take for a reference answer.
HEAP_PATIENCE = 10


def ask_duckdb(workbench: Workbench, dataset: Tpcds, text: str) -> Rows:
    """If DuckDB fails, no rows are known to be tied, and the difference that was in question stands."""
    try:
        with open_duckdb(workbench, dataset) as connection:
            return run_duckdb(connection, text, workbench.options.timeout).rows
    except duckdb.Error as error:
        print(f"DuckDB could not look for ties: {error}")
        return []


def ask_heap(workbench: Workbench, queries: list[Query]) -> None:
    """Adds heap's answers, untimed, from a database with no more tables than they need."""
    dbname = workbench.database(Tpcds(workbench.options.scale, DIFFER_IN_DUCKDB), "heap")
    with workbench.connect(dbname, "off") as session:
        session.set("statement_timeout", f"{HEAP_PATIENCE * workbench.options.timeout}s")
        session.set("enable_nestloop", "off")  # there are no indexes
        session.set("jit", "off")
        for query in queries:
            try:
                query.answers["heap"] = session.rows(query.text)
            except psycopg.Error as error:
                query.complain(f"heap failed: {error}")


def main() -> int:
    parser = suite_parser(__doc__)
    parser.add_argument("--scale", type=float, default=1, help="the scale factor")
    parser.add_argument("--skip-heap", action="store_true", help="do not check Q49 and Q78 against heap")
    options = parser.parse_args()

    dataset = Tpcds(options.scale)
    queries = dataset.queries(options.queries)
    for_heap = [query for query in queries if query.duckdb_differs]
    with open_workbench(options) as workbench:
        for query in queries:
            if not query.duckdb_differs:  # those two sort on unique keys
                query.ties = Ties(query.duckdb_text, partial(ask_duckdb, workbench, dataset))
        suite = Suite(workbench, dataset, queries)
        suite.time_queries()
        if for_heap and not options.skip_heap and "heap" not in suite.systems:
            ask_heap(workbench, for_heap)
        for query in queries:
            check_answers(query)
        return report(suite, f"TPC-DS SF{options.scale:g}")


sys.exit(main())
