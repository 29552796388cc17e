"""Reads from EXPLAIN what a query hands to the engine."""

import re


def nodes_that_ran(session, query):
    def walk(node):
        if node.get("Actual Loops"):
            yield node
        for child in node.get("Plans", []):
            yield from walk(child)

    return list(walk(session.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")[0]["Plan"]))


def engine_ran(session, query):
    return any(node.get("Engine") in ("CPU", "GPU") for node in nodes_that_ran(session, query))


def pipelines(session, query):
    return [line.strip() for line in session.explain(query).splitlines() if "#" in line]


def lookups_if_answered(session, query):
    """How many values the backend worked out for the engine, or None if that did not answer."""
    plan = session.explain(query, "ANALYZE")
    answered = "Engine: " in plan and "Fallback" not in plan
    return sum(map(int, re.findall(r"lookups=([0-9]+)", plan))) if answered else None


def passes(session, query):
    """The rows "in" and "out" of each."""
    found = re.findall(r"Pass: .* in=(\d+) out=(\d+)", session.explain(query, "ANALYZE, VERBOSE"))
    return [{"in": int(rows_in), "out": int(rows_out)} for rows_in, rows_out in found]


def most_rows_in_a_pass(session, query, side):
    return max(one[side] for one in passes(session, query))
