"""Finds the rows that a query's ORDER BY leaves tied, without knowing what it sorts on.

Tied rows may come in any order, and a LIMIT may keep any of them. So a trusted system runs the query twice
without its LIMIT, with every output column as a further sort key, once ascending and once descending. The
runs of tied rows are then the shortest stretches of which one result is the reverse of the other.
"""

import re
from collections.abc import Callable

from bench.answers import same_in_duckdb
from bench.timing import Rows

# Stands for a row that is one of those allowed in its place.
TIED = ("one of the tied rows",)
FINAL_LIMIT = re.compile(r"(\bLIMIT\s+\d+)?[\s;]*$", re.IGNORECASE)
STRING_OR_BRACKETS = re.compile(r"'[^']*'|\([^()']*\)")


def same_row(left: tuple[object, ...], right: tuple[object, ...]) -> bool:
    return len(left) == len(right) and all(map(same_in_duckdb, left, right))


def with_ties_broken(query: str, columns: int, direction: str) -> str:
    unlimited = outermost = FINAL_LIMIT.sub("", query)
    while STRING_OR_BRACKETS.search(outermost):
        outermost = STRING_OR_BRACKETS.sub(" ", outermost)
    joint = "," if re.search(r"\bORDER\s+BY\b", outermost, re.IGNORECASE) else "ORDER BY"
    return f"{unlimited}\n{joint} " + ", ".join(f"{column + 1} {direction}" for column in range(columns))


def tied_runs(ascending: Rows, descending: Rows, limit: int) -> list[range]:
    """The runs of several rows that start before `limit`. It stops where the results do not mirror."""
    runs = []
    start = 0
    while start < min(limit, len(ascending)):
        for end in range(start + 1, min(len(ascending), len(descending)) + 1):
            if all(same_row(ascending[i], descending[start + end - 1 - i]) for i in range(start, end)):
                break
        else:
            break
        if end - start > 1:
            runs.append(range(start, end))
        start = end
    return runs


class Ties:
    """`run` gives DuckDB's answer to a query. It is first called when two answers differ."""

    def __init__(self, query: str, run: Callable[[str], Rows]) -> None:
        self._query = query
        self._run = run
        self._results: tuple[Rows, Rows] | None = None

    def settle(self, rows: Rows) -> Rows:
        """Puts TIED for each row that belongs to the run of ties in its place. No row counts twice."""
        self._results = self._results or (
            self._run(with_ties_broken(self._query, len(rows[0]), "ASC NULLS LAST")),
            self._run(with_ties_broken(self._query, len(rows[0]), "DESC NULLS FIRST")),
        )
        ascending, descending = self._results
        settled = list(rows)
        for run in tied_runs(ascending, descending, len(rows)):
            unused = ascending[run.start : run.stop]
            for place, row in enumerate(rows[run.start : run.stop], run.start):
                if match := next((other for other in unused if same_row(row, other)), None):
                    unused.remove(match)
                    settled[place] = TIED
        return settled
