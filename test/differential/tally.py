"""What a run did and found."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Finding:
    """It came with the `queries`th query of its seed. `script` reproduces it."""

    seed: int
    queries: int
    problem: str
    query: str
    script: str

    def __str__(self) -> str:
        return f"seed {self.seed}, query {self.queries}: {self.problem}\n    {self.query}"


@dataclass
class Tally:
    """`counts` has the number of queries for each heading and line of the report."""

    queries: int = 0
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    findings: list[Finding] = field(default_factory=list)

    def __add__(self, other: Tally) -> Tally:
        return Tally(self.queries + other.queries, self.counts + other.counts, self.findings + other.findings)

    def total(self, heading: str) -> int:
        return sum(count for (under, _), count in self.counts.items() if under == heading)

    def __str__(self) -> str:
        lines = []
        for heading in sorted({heading for heading, _ in self.counts}):
            lines.append(heading)
            lines += [
                f"{count:8} {line}" for (under, line), count in self.counts.most_common() if under == heading
            ]
        lines += map(str, self.findings)
        return "\n".join([*lines, f"{self.queries} queries, {len(self.findings)} findings"])
