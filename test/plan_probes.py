"""Reads from EXPLAIN what a query hands to the engine."""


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
