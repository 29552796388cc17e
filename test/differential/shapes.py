"""Reads from a session's notices what kind of plan ran."""

import json
import re
from collections.abc import Iterator
from typing import Any

FALLBACK = "strata falls back to PostgreSQL's plan: "
ANSWERED = "answered on the "


def name_of(node: dict[str, Any]) -> str:
    if node["Node Type"] == "Aggregate":
        return f"{node['Partial Mode']} {node['Strategy']} Aggregate".removeprefix("Simple ")
    return str(node.get("Custom Plan Provider", node["Node Type"]))


def shapes_in(node: dict[str, Any], parent: str | None) -> Iterator[tuple[str, str]]:
    if "Engine" in node:
        yield "Engine", ANSWERED + node["Engine"]
        for pipeline in node["Pipelines"]:
            for step in pipeline.split(" -> "):
                if words := re.match(r"scan #|scan|feed|[a-z ]+", step):
                    yield "Steps of pipelines", words[0].strip()
        if "Filter" in node:
            yield "Left to PostgreSQL", "Filter of a StrataQuery"
        if node.get("Parent Relationship") in ("InitPlan", "SubPlan"):
            parent = node["Parent Relationship"]
        if parent:
            yield "Left to PostgreSQL", f"{parent} over a StrataQuery"
    elif name_of(node) == "StrataScan":
        yield "Left to PostgreSQL", "Parallel " * node["Parallel Aware"] + "StrataScan"
    for child in node.get("Plans", []):
        yield from shapes_in(child, name_of(node))


def shapes(notices: list[tuple[str, str]]) -> set[tuple[str, str]]:
    """Each is a heading of the report and a line under it."""
    found = set()
    for _, text in notices:
        if text.startswith(FALLBACK):
            found.add(("Fallbacks", re.sub(r"\b\d+\b", "N", text.removeprefix(FALLBACK))))
        elif text.startswith("duration:"):
            found.update(shapes_in(json.loads(text[text.index("{") :])["Plan"], None))
    return found
