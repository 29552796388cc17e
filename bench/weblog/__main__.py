"""Times queries over a web log on strata's back ends, DuckDB and heap, and checks every answer."""

import sys

from bench.report import report
from bench.suite import Suite, read_queries, suite_parser
from bench.weblog import FOLDER, Weblog
from bench.workbench import open_workbench, row_count


def main() -> int:
    parser = suite_parser(__doc__)
    parser.add_argument("--rows", type=row_count, default=1_000_000, help="hits, such as 2000000 or 100e6")
    parser.add_argument("--windows", action="store_true", help="the queries of window functions alone")
    options = parser.parse_args()
    folder = FOLDER / ("windows" if options.windows else "queries")
    dataset = Weblog(options.rows, (query.text for query in read_queries(folder, "")))
    with open_workbench(options) as workbench:
        suite = Suite(workbench, dataset, read_queries(folder, options.queries))
        suite.run()
        return report(suite, f"{'Windows' if options.windows else 'Web log'}, {options.rows:,} hits")


sys.exit(main())
