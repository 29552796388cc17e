"""Compares the answers of two systems."""

import json
import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from ipaddress import IPv4Address
from itertools import groupby
from pathlib import Path
from typing import Any

from bench.timing import Rows

Equality = Callable[[Any, Any], bool]


def same_floats(left: float, right: float) -> bool:
    """Where terms cancel, as in a correlation near zero, the order of summing shows in the leading digits."""
    return math.isclose(left, right, rel_tol=1e-9, abs_tol=1e-12) or (math.isnan(left) and math.isnan(right))


def same_in_postgres(left: object, right: object) -> bool:
    """Exact, the scale of numerics included, but for the order in which floats were summed."""
    if isinstance(left, float) and isinstance(right, float):
        return same_floats(left, right)
    return repr(left) == repr(right)


def same_in_duckdb(postgres: object, duckdb: object) -> bool:
    """DuckDB pads no strings, keeps JSON and addresses as text, and divides and averages in floats."""
    if isinstance(postgres, Decimal) and isinstance(duckdb, float):
        last_digit = 10.0 ** int(postgres.as_tuple().exponent)
        return math.isclose(postgres, duckdb, rel_tol=1e-9, abs_tol=last_digit * 1.01)
    if isinstance(postgres, float) and isinstance(duckdb, float | Decimal):
        return same_floats(postgres, float(duckdb))
    if isinstance(postgres, str) and isinstance(duckdb, str):
        return postgres.rstrip(" ") == duckdb.rstrip(" ")
    if isinstance(postgres, dict) and isinstance(duckdb, str):
        return bool(postgres == json.loads(duckdb))
    return postgres == duckdb or (isinstance(postgres, IPv4Address) and str(postgres) == duckdb)


def same_as_published(value: object, published: str) -> bool:
    """The TPC's answers have two decimal places, and its Q17 is one part in ten million too low."""
    if isinstance(value, Decimal | float):
        return math.isclose(value, float(published), rel_tol=1e-7, abs_tol=0.0051)
    return str(value).strip() == published.strip()


def read_published(path: Path) -> Rows:
    return [tuple(line.split("|")) for line in path.read_text().splitlines()[1:] if line]


def settle_ties(rows: Rows, sort_columns: Sequence[int]) -> Rows:
    """Gives rows that ORDER BY leaves tied a fixed order. No columns means that there can be no ties."""
    if not sort_columns:
        return rows
    ties = groupby(rows, key=lambda row: [row[column] for column in sort_columns])
    return [row for _, tied in ties for row in sorted(tied, key=lambda row: [str(v).strip() for v in row])]


def find_difference(left: Rows, right: Rows, same: Equality, sort_columns: Sequence[int] = ()) -> str | None:
    if len(left) != len(right):
        return f"{len(left)} rows against {len(right)}"
    pairs = zip(settle_ties(left, sort_columns), settle_ties(right, sort_columns), strict=True)
    for number, (left_row, right_row) in enumerate(pairs, 1):
        if len(left_row) != len(right_row) or not all(map(same, left_row, right_row)):
            return f"row {number}: {left_row} against {right_row}"
    return None
