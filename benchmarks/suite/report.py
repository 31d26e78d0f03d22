"""The suite's results: rows that set a figure against another, as Markdown and as JSON."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any


class Ratio(Enum):
    """How a row's two figures make its ratio, and on which side of its target that should be."""

    SPEED_UP = "peer / ours, at least"
    RATE = "ours / peer, at least"
    COST = "ours / peer, at most"


@dataclass(frozen=True)
class Row:
    """`ours` and `peer` have a figure a round. A row with no target only informs."""

    name: str
    unit: str
    ours: Sequence[float]
    peer: Sequence[float]
    kind: Ratio
    target: float | None = None

    def ratio(self) -> float:
        ours, peer = statistics.median(self.ours), statistics.median(self.peer)
        return peer / ours if self.kind is Ratio.SPEED_UP else ours / peer

    def is_met(self) -> bool | None:
        if self.target is None:
            return None
        if self.kind is Ratio.COST:
            return self.ratio() <= self.target
        return self.ratio() >= self.target

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"kind": self.kind.value, "ratio": self.ratio(), "met": self.is_met()}


@dataclass(frozen=True)
class Result:
    rows: list[Row]
    # What the rows were computed from, for the JSON file.
    details: dict[str, Any]


def rounded(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:#.3g}"


def describe(figures: Sequence[float], unit: str) -> str:
    median = f"{rounded(statistics.median(figures))} {unit}"
    if len(figures) == 1:
        return median
    return f"{median} ({rounded(min(figures))} to {rounded(max(figures))})"


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in lines)


def markdown_table(results: dict[str, Result]) -> str:
    lines = []
    for workload, result in results.items():
        for row in result.rows:
            bound = "at most" if row.kind is Ratio.COST else "at least"
            lines.append(
                [
                    workload,
                    row.name,
                    describe(row.ours, row.unit),
                    describe(row.peer, row.unit),
                    f"{row.ratio():.2f}",
                    "" if row.target is None else f"{bound} {row.target:.2f}",
                    {True: "met", False: "missed", None: ""}[row.is_met()],
                ]
            )
    return table(["Workload", "Measure", "nlptrain", "Peer", "Ratio", "Target", "Result"], lines)


def results_json(results: dict[str, Result]) -> dict[str, Any]:
    return {
        workload: {"rows": [row.to_json() for row in result.rows]} | result.details
        for workload, result in results.items()
    }
