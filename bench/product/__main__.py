"""Times queries over product events on strata's back ends, DuckDB and heap, and checks every answer."""

import sys

from bench.product import FOLDER, Product
from bench.report import report
from bench.suite import Suite, read_queries, suite_parser
from bench.workbench import open_workbench, row_count


def main() -> int:
    parser = suite_parser(__doc__)
    parser.add_argument("--rows", type=row_count, default=1_000_000, help="events, such as 1000000 or 30e6")
    options = parser.parse_args()
    with open_workbench(options) as workbench:
        suite = Suite(workbench, Product(options.rows), read_queries(FOLDER / "queries", options.queries))
        suite.run()
        return report(suite, f"Product, {options.rows:,} events")


sys.exit(main())
