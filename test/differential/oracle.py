"""Whether two outcomes are the same answer: the same SQLSTATE, or the same rows wherever the query puts them."""

from collections import Counter, defaultdict

from differential.forms import Cursor
from differential.trials import Trial
from differential.twins import Failure, Outcome, Row, Side


class Undefined(Exception):
    """The answers differ, and heap raises an error for a tied row that neither had to return."""


def positions(heap: Side, trial: Trial, count: int) -> list[int]:
    """For each row that the client gets, its place among the query's `count` rows."""
    if not isinstance(trial.form, Cursor):
        return list(range(count))
    scrolling = Cursor("SCROLL", trial.form.moves, None)
    fetches = heap.outcome(scrolling.statements(f"SELECT * FROM generate_series(0, {count - 1})"))
    assert isinstance(fetches, list), fetches
    return [int(row[0] or 0) for rows in fetches for row in rows]


def misplaced_rows(heap: Side, trial: Trial, got: list[Row]) -> str | None:
    """Each place belongs to a set of tied rows, of which none may come more often than the set has it."""
    query = trial.query
    with heap.session.transaction(force_rollback=True):
        heap.execute("SET LOCAL statement_timeout = '60s'")
        reference = heap.outcome(trial.form.reference(query.ranked()))
    if isinstance(reference, Failure):
        raise Undefined(reference)
    ranks = [row[-1] for row in reference[0]][query.offset :]
    if query.limit is not None and not query.with_ties:
        ranks = ranks[: query.limit]
    places = positions(heap, trial, len(ranks) if query.limit != 0 else 0)
    if len(places) != len(got):
        return f"{len(got)} rows, where heap has {len(places)}"
    unused: dict[bytes | None, Counter[Row]] = defaultdict(Counter)
    for row in reference[0]:
        unused[row[-1]][row[:-1]] += 1
    seen: dict[int, Row] = {}
    for place, row in zip(places, got, strict=True):
        if place not in seen:
            seen[place] = row
            unused[ranks[place]][row] -= 1
        if seen[place] != row:
            return f"row {place + 1} is {seen[place]} at first, and then {row}"
        if unused[ranks[place]][row] < 0:
            return f"row {place + 1} is {row}, where heap has {list(+unused[ranks[place]])[:3]}"
    return None


def difference(heap: Side, trial: Trial, wanted: Outcome, got: Outcome) -> str | None:
    """How `got` differs from heap's `wanted`, if it does."""
    if isinstance(wanted, Failure) or isinstance(got, Failure):
        if isinstance(wanted, Failure) and isinstance(got, Failure) and wanted.sqlstate == got.sqlstate:
            return None
        return "heap gives {}, strata {}".format(
            *(o if isinstance(o, Failure) else "rows" for o in (wanted, got))
        )
    if got == wanted:
        return None
    query = trial.query
    if not query.keys.children and query.limit is None and not isinstance(trial.form, Cursor):
        heaps, stratas = (
            Counter((number, row) for number, rows in enumerate(results) for row in rows)
            for results in (wanted, got)
        )
        if heaps == stratas:
            return None
        return f"only heap has {(heaps - stratas).most_common(3)}, only strata {(stratas - heaps).most_common(3)}"
    if (counts := [len(rows) for rows in got]) != (wanted_counts := [len(rows) for rows in wanted]):
        return f"{counts} rows, where heap has {wanted_counts}"
    return misplaced_rows(heap, trial, [row for rows in got for row in rows])
