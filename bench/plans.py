"""Reads from EXPLAIN ANALYZE where a query ran, and the engine's figures."""

from collections.abc import Iterator

from bench.workbench import Record
from scripts.pgcluster import Session

# Nodes that scan a table, join, aggregate or compute windows. Any other only passes on, sorts or trims rows.
WORK_NODES = {
    *("Seq Scan", "Index Scan", "Index Only Scan", "Bitmap Heap Scan", "StrataScan"),
    *("Nested Loop", "Hash Join", "Merge Join"),
    *("Aggregate", "Group", "Unique", "SetOp", "WindowAgg", "Recursive Union"),
}
HEAP_TABLES = "SELECT relname FROM pg_class JOIN pg_am ON pg_am.oid = relam WHERE amname = 'heap'"
COMMON_PROPERTIES = ("Actual ", "Parallel Aware", "Async Capable", "Disabled")


def executed_nodes(node: Record) -> Iterator[Record]:
    if node.get("Actual Loops"):
        yield node
    for child in node.get("Plans", []):
        yield from executed_nodes(child)


def node_name(node: Record) -> str:
    return str(node.get("Custom Plan Provider", node["Node Type"]))


def analyze(session: Session, query: str) -> Record:
    """Runs the query. The figures in "engine" are EXPLAIN's own, summed over the StrataQuery nodes."""
    (plan,) = session.value(f"EXPLAIN (ANALYZE, COSTS OFF, FORMAT JSON) {query}")
    nodes = list(executed_nodes(plan["Plan"]))
    engine_nodes = [node for node in nodes if node_name(node) == "StrataQuery"]
    figures: dict[str, float] = {}
    for node in engine_nodes:
        for name, value in node.items():
            if isinstance(value, int | float) and not name.startswith(COMMON_PROPERTIES):
                figures[name] = round(figures.get(name, 0) + value, 3)
    heap_tables = {name for (name,) in session.rows(HEAP_TABLES)}  # only PostgreSQL can scan these
    outside = sorted(
        {node_name(node) for node in nodes if node.get("Relation Name") not in heap_tables} & WORK_NODES
    )
    return {
        "planning_ms": plan["Planning Time"],
        "execution_ms": plan["Execution Time"],
        "ran_on": sorted({str(node.get("Engine")) for node in engine_nodes}),
        "wholly_in_engine": bool(engine_nodes) and not outside,
        "left_to_postgres": outside,
        "sorts_in_postgres": sum(node_name(node) in ("Sort", "Incremental Sort") for node in nodes),
        "engine": figures,
    }


def bytes_scanned(analysis: Record) -> float:
    return float(analysis["engine"].get("Bytes Scanned", 0))


def bytes_copied(analysis: Record) -> float:
    return float(analysis["engine"].get("Bytes Copied", 0))


def phase_ms(analysis: Record, phase: str) -> float:
    """The phases are Load, Compile, Copy and Run."""
    return float(analysis["engine"].get(f"{phase} Time", 0))
