"""The GPU check's report. It is saved after every check, so even a killed check leaves one."""

import json
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from gpu_check.benchmark import TARGETS, NotMeasuredError, Timing
from gpu_check.jobs import CheckError, DeadlineError
from gpu_check.site import Site
from suite.report import Ratio, Result, Row, markdown_table, table

EVIDENCE_LINES = 150
LINE_CHARACTERS = 1000
REHEARSAL = (
    "**This is a rehearsal on a CPU. No GPU was used, and these are not GPU figures.** The tests "
    "and the training ran on a simulated device, and the benchmark on the CPU with tiny shapes."
)


class Outcome(Enum):
    UNFINISHED = "unfinished"
    PASSED = "passed"
    NOT_MEASURED = "not measured"
    FAILED = "failed"
    TIMED_OUT = "timed out"


@dataclass
class Entry:
    name: str
    outcome: Outcome = Outcome.UNFINISHED
    seconds: float = 0
    note: str = ""
    evidence: str = ""


def excerpt(text: str) -> str:
    """Keeps the start, which names the command, the first errors, and the end."""
    lines = [line[:LINE_CHARACTERS] for line in text.splitlines()]
    if len(lines) > EVIDENCE_LINES:
        middle = lines[1:-EVIDENCE_LINES]
        errors = [line for line in middle if "error" in line.lower() or "FAILED" in line]
        lines = [lines[0], *errors[:EVIDENCE_LINES], "...", *lines[-EVIDENCE_LINES:]]
    return "\n".join("    " + line for line in lines)


class Report:
    def __init__(self, site: Site, path: Path, results_path: Path) -> None:
        self.site, self.path, self.results_path = site, path, results_path
        self.start = time.monotonic()
        self.entries: list[Entry] = []
        # By workload and side.
        self.timings: dict[str, dict[str, Timing]] = {}
        self.has_ended = False
        self.saving = threading.Lock()

    def record(self, name: str, action: Callable[[], str]) -> bool:
        """Runs a check, which returns its note, and says whether it passed."""
        entry, start = Entry(name), time.monotonic()
        self.entries.append(entry)
        self.save()
        try:
            entry.note, entry.outcome = action(), Outcome.PASSED
        except CheckError as error:
            kinds = {NotMeasuredError: Outcome.NOT_MEASURED, DeadlineError: Outcome.TIMED_OUT}
            entry.outcome = kinds.get(type(error), Outcome.FAILED)
            entry.note, _, entry.evidence = str(error).partition("\n")
        except Exception as error:  # One check's surprise must not cost the others' results.
            entry.outcome, entry.note = Outcome.FAILED, repr(error)
            entry.evidence = traceback.format_exc()
        entry.seconds = time.monotonic() - start
        print(f"{name}: {entry.outcome.value} in {entry.seconds:.0f} s", file=sys.stderr)
        self.save()
        return entry.outcome is Outcome.PASSED

    def has_passed(self) -> bool:
        fine = (Outcome.PASSED, Outcome.NOT_MEASURED)
        return self.has_ended and all(entry.outcome in fine for entry in self.entries)

    def ratios(self) -> dict[str, Result]:
        results: dict[str, Result] = {}
        for name, sides in self.timings.items():
            for side, target in TARGETS.items():
                if {side, "nlptrain"} <= sides.keys():
                    rates = [sides["nlptrain"].tokens_per_second], [sides[side].tokens_per_second]
                    aim = None if self.site.is_rehearsal else target
                    row = Row(f"Against {side}", "tokens/s", *rates, Ratio.RATE, aim)
                    results.setdefault(name, Result([], {})).rows.append(row)
        return results

    def markdown(self) -> str:
        verdict = "passed" if self.has_passed() else "failed" if self.has_ended else "unfinished"
        entries = [[s.name, s.outcome.value, f"{s.seconds:.0f}", s.note] for s in self.entries]
        ratios = self.ratios()
        node = self.site.node
        facts = {"GPUs": ", ".join(node.cards) or "none"} | node.versions
        facts |= {f"archive's {name}": fact for name, fact in self.site.build.items()}
        parts = [
            f"# GPU check{', rehearsal' if self.site.is_rehearsal else ''}: {verdict}",
            *([REHEARSAL] if self.site.is_rehearsal else []),
            f"It took {time.monotonic() - self.start:.0f} s. A stage's checks run side by side.",
            "## Node",
            table(["Part", "Found"], [[name, str(fact)] for name, fact in facts.items()]),
            "## Checks",
            table(["Check", "Outcome", "Seconds", "Note"], entries),
            "## Training speed in bf16, against transformers",
            markdown_table(ratios) if ratios else "Not measured.",
        ]
        for entry in self.entries:
            if entry.evidence:
                parts += [f"## Output of {entry.name}", excerpt(entry.evidence)]
        return "\n\n".join(parts) + "\n"

    def results(self) -> dict[str, Any]:
        """Earlier results of the same archive and card are kept, since stages can run apart."""
        build, node = self.site.build, self.site.node
        identity = {name: build[name] for name in ("commit", "has_changes", "packed")}
        identity |= {"card": node.cards[0], "cards": len(node.cards), "versions": node.versions}
        results = identity | {"checks": {}, "figures": {}}
        if self.results_path.exists():
            earlier = json.loads(self.results_path.read_text(encoding="utf-8"))
            if earlier.items() >= identity.items():
                results = earlier
        for entry in self.entries:
            results["checks"][entry.name] = {
                "outcome": entry.outcome.value,
                "seconds": round(entry.seconds, 1),
                "note": entry.note,
            }
        results["figures"] |= self.site.figures
        for name, sides in self.timings.items():
            rates = {side: round(timing.tokens_per_second) for side, timing in sides.items()}
            results["figures"][name] = {"tokens_per_second": rates}
        return results

    def save(self) -> None:
        with self.saving:
            self.path.write_text(self.markdown(), encoding="utf-8")
            # The first entry is the node's, and an unfit node must not replace real results.
            if len(self.entries) > 1 and self.site.node.cards and not self.site.is_rehearsal:
                text = json.dumps(self.results(), indent=2) + "\n"
                self.results_path.parent.mkdir(parents=True, exist_ok=True)
                self.results_path.write_text(text, encoding="utf-8")
