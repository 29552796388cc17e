"""Draws warm times from suites' JSON. For their totals: python -m bench.chart CHART.svg RESULTS.json..."""

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from bench.workbench import Record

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


def hardware(report: Record) -> str:
    return ", ".join(filter(None, [report["machine"]["gpu"].get("name"), f"{report['threads']} CPU threads"]))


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

    figure.suptitle(f"{report['title']}: warm time at the client, lower is better ({hardware(report)})")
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


def draw_totals(sources: list[Path], target: Path) -> None:
    """A panel for each suite. They must have run the same systems on one machine."""
    reports = [json.loads(source.read_text()) for source in sources]
    figure = Figure(figsize=(11, 1.9), layout="constrained")
    (panels,) = figure.subplots(1, len(reports), sharey=True, squeeze=False)
    for axes, report in zip(panels, reports, strict=True):
        totals = report["totals_ms"]
        labels, colours = zip(*(STYLES[system] for system in totals), strict=True)
        bars = axes.barh(labels, list(totals.values()), color=colours)
        axes.bar_label(bars, [f"{total / 1000:.3g} s" for total in totals.values()], padding=3)
        axes.set_title(report["title"], loc="left", fontsize="medium")
        axes.set(xticks=[], xlim=(0, 1.3 * max(totals.values())))
        axes.tick_params(left=False)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.supxlabel(f"All queries, warm, at the client ({hardware(reports[0])})", fontsize="small")
    save_chart(figure, target)


if __name__ == "__main__":
    draw_totals([Path(source) for source in sys.argv[2:]], Path(sys.argv[1]))
