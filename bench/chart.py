"""Draws each query's warm time from a suite's JSON. usage: python -m bench.chart RESULTS.json CHART.svg"""

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

STYLES = {
    "gpu": ("strata, GPU", "#1b7f5c"),
    "cpu": ("strata, CPU", "#7fc6a4"),
    "auto": ("strata, auto", "#3b6fb6"),
    "off": ("strata, engine off", "#a9bfe0"),
    "duckdb": ("DuckDB", "#e0a030"),
    "heap": ("PostgreSQL heap", "#8a8a8a"),
}


def save_chart(figure: Figure, target: Path) -> None:
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "strata"}):
        figure.savefig(target)


def draw_chart(source: Path, target: Path) -> None:
    report = json.loads(source.read_text())
    queries = report["queries"]
    figure = Figure(figsize=(max(10, 0.4 * len(queries)), 3.8), layout="constrained")
    axes = figure.subplots()
    width = 0.8 / len(report["systems"])
    for slot, system in enumerate(report["systems"]):
        label, colour = STYLES[system]
        if total := report["totals_ms"][system]:
            label += f": {total:,.0f} ms in all"
        times = [results.get(system, {}).get("warm_ms") or float("nan") for results in queries.values()]
        positions = [number - 0.4 + width * (slot + 0.5) for number in range(len(queries))]
        axes.bar(positions, times, width, label=label, color=colour)

    machine = report["machine"]
    hardware = ", ".join(filter(None, [machine["gpu"].get("name"), f"{report['threads']} CPU threads"]))
    figure.suptitle(f"{report['title']}: warm time at the client, lower is better ({hardware})")
    figure.legend(loc="outside lower center", ncols=len(report["systems"]), frameon=False)
    axes.set_xticks(range(len(queries)), [f"Q{int(name[1:])}" for name in queries])
    axes.set_xlim(-0.6, len(queries) - 0.4)
    axes.set_ylabel("milliseconds (log scale)")
    if any(results.get(system, {}).get("warm_ms") for results in queries.values() for system in STYLES):
        axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.grid(axis="y", color="#dddddd")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    save_chart(figure, target)


if __name__ == "__main__":
    draw_chart(Path(sys.argv[1]), Path(sys.argv[2]))
