"""Writes a suite's results: the JSON, the plans, the chart, and a table on the terminal."""

import statistics
from itertools import combinations

from bench.chart import draw_chart
from bench.suite import ENGINE_SYSTEMS, Query, Suite
from bench.timing import print_table
from bench.workbench import Record


def figure(query: Query, system: str, name: str) -> float | None:
    value: float | None = query.results.get(system, {}).get(name)
    return value


def total(suite: Suite, system: str, name: str) -> float | None:
    """None unless every query has the figure."""
    values = [value for query in suite.queries if (value := figure(query, system, name)) is not None]
    return round(sum(values), 3) if len(values) == len(suite.queries) else None


def speedups(suite: Suite) -> dict[str, Record]:
    """Over the queries that both systems finished."""
    summary = {}
    for fast, slow in combinations(suite.systems, 2):
        if fast not in ENGINE_SYSTEMS or slow in ENGINE_SYSTEMS:
            continue
        times = {
            query.name: (ours, theirs)
            for query in suite.queries
            if (ours := figure(query, fast, "warm_ms")) and (theirs := figure(query, slow, "warm_ms"))
        }
        if ratios := {name: theirs / ours for name, (ours, theirs) in times.items()}:
            summary[f"{fast} over {slow}"] = {
                "queries": len(ratios),
                "total": sum(pair[1] for pair in times.values()) / sum(pair[0] for pair in times.values()),
                "median": statistics.median(ratios.values()),
                "least": min(ratios.values()),
                "weakest_query": min(ratios, key=ratios.__getitem__),
                "slower_queries": {name: ratio for name, ratio in ratios.items() if ratio < 1},
            }
    return summary


def in_engine(query: Query, engines: list[str]) -> bool:
    return bool(engines) and all(figure(query, system, "wholly_in_engine") for system in engines)


def notes(query: Query) -> str:
    remarks = [problem.split(":")[0].upper() for problem in query.problems]
    if not remarks and not any("agrees_with" in result for result in query.results.values()):
        remarks.append("unchecked")
    if outside := {node for result in query.results.values() for node in result.get("left_to_postgres", [])}:
        remarks.append("in PostgreSQL: " + ", ".join(sorted(outside)))
    if any(result.get("sorts_in_postgres") for result in query.results.values()):
        remarks.append("PostgreSQL sorts")
    return "; ".join(remarks)


def print_times(suite: Suite) -> None:
    engines = [system for system in suite.systems if system in ENGINE_SYSTEMS]
    columns = {system: (system, "warm_ms") for system in suite.systems}
    columns |= {f"{system} first": (system, "first_ms") for system in suite.systems}
    if engines:
        columns["planning"] = (engines[0], "planning_ms")
    if "gpu" in engines:
        columns["gpu floor"] = ("gpu", "floor_ms")
    outside = [query.name for query in suite.queries if not in_engine(query, engines)]
    rows = []
    for query in suite.queries:
        figures = [figure(query, *column) for column in columns.values()]
        rows.append([query.name, *figures, "no" if query.name in outside else "yes", notes(query)])
    totals = [total(suite, *column) for column in columns.values()]
    rows.append(["total", *totals, len(suite.queries) - len(outside), ""])
    print("Times in ms, warm unless marked first. The floor is bytes scanned over the device's bandwidth.")
    if suite.workbench.options.precompile:
        print("The kernels were compiled before the first runs.")
    print_table(["query", *columns, "in engine", "notes"], rows)
    if engines and outside:
        print(f"Not wholly in the engine, {len(outside)} of {len(suite.queries)}: {', '.join(outside)}")


def report(suite: Suite, title: str) -> int:
    """Returns the exit status: 1 if a query failed or two answers differ."""
    summary = speedups(suite)
    results = {
        "title": title,
        "systems": suite.systems,
        "precompiled": suite.workbench.options.precompile,
        "totals_ms": {system: total(suite, system, "warm_ms") for system in suite.systems},
        "speedups": summary,
        "engine_status": suite.statuses,
        "queries": {query.name: query.results | {"problems": query.problems} for query in suite.queries},
    }
    path = suite.workbench.save(suite.dataset.name, results)
    path.with_suffix(".plans.txt").write_text("\n\n".join(suite.plans) + "\n")
    draw_chart(path, path.with_suffix(".svg"))
    print_times(suite)
    for pair, ratio in summary.items():
        print(
            f"{pair}, {ratio['queries']} queries: {ratio['total']:.2f}x in total, "
            f"median {ratio['median']:.2f}x, least {ratio['least']:.2f}x ({ratio['weakest_query']})"
        )
        if slower := ratio["slower_queries"]:
            print("  slower on " + ", ".join(f"{name} ({speedup:.2f}x)" for name, speedup in slower.items()))
    if peak := suite.statuses.get("gpu", {}).get("gpu_peak"):
        print(f"Peak device memory: {peak / 1e9:.2f} GB")
    failed = [query.name for query in suite.queries if query.problems]
    print(f"FAILED: {', '.join(failed)}" if failed else "No query failed, and no two answers differ.")
    return bool(failed)
