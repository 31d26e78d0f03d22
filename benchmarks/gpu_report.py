"""The GPU check's report. It is saved after every stage, so even a killed check leaves one."""

import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from gpu_benchmark import TARGETS, NotMeasuredError, Timing
from gpu_jobs import CheckError, DeadlineError
from report import Ratio, Result, Row, markdown_table, table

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
class Stage:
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
    def __init__(self, path: Path, is_rehearsal: bool) -> None:
        self.path, self.is_rehearsal = path, is_rehearsal
        self.start = time.monotonic()
        self.facts: dict[str, str] = {}
        self.stages: list[Stage] = []
        self.timings: dict[tuple[str, str], Timing] = {}
        self.has_ended = False
        self.saving = threading.Lock()

    def record(self, name: str, action: Callable[[], str]) -> bool:
        """Runs a stage, which returns its note, and says whether it passed."""
        stage, start = Stage(name), time.monotonic()
        self.stages.append(stage)
        self.save()
        try:
            stage.note, stage.outcome = action(), Outcome.PASSED
        except CheckError as error:
            kinds = {NotMeasuredError: Outcome.NOT_MEASURED, DeadlineError: Outcome.TIMED_OUT}
            stage.outcome = kinds.get(type(error), Outcome.FAILED)
            stage.note, _, stage.evidence = str(error).partition("\n")
        except Exception as error:  # One stage's surprise must not cost the others' results.
            stage.outcome, stage.note = Outcome.FAILED, repr(error)
            stage.evidence = traceback.format_exc()
        stage.seconds = time.monotonic() - start
        print(f"{name}: {stage.outcome.value} in {stage.seconds:.0f} s", file=sys.stderr)
        self.save()
        return stage.outcome is Outcome.PASSED

    def has_passed(self) -> bool:
        fine = (Outcome.PASSED, Outcome.NOT_MEASURED)
        return self.has_ended and all(stage.outcome in fine for stage in self.stages)

    def ratios(self) -> dict[str, Result]:
        results: dict[str, Result] = {}
        for (name, side), peer in list(self.timings.items()):
            if side in TARGETS and (ours := self.timings.get((name, "nlptrain"))):
                rates = [ours.tokens_per_second], [peer.tokens_per_second]
                target = None if self.is_rehearsal else TARGETS[side]
                row = Row(f"Against {side}", "tokens/s", *rates, Ratio.RATE, target)
                results.setdefault(name, Result([], {})).rows.append(row)
        return results

    def markdown(self) -> str:
        verdict = "passed" if self.has_passed() else "failed" if self.has_ended else "unfinished"
        stages = [[s.name, s.outcome.value, f"{s.seconds:.0f}", s.note] for s in self.stages]
        ratios = self.ratios()
        parts = [
            f"# GPU check{', rehearsal' if self.is_rehearsal else ''}: {verdict}",
            *([REHEARSAL] if self.is_rehearsal else []),
            f"It took {time.monotonic() - self.start:.0f} s. Some stages run side by side.",
            "## Node",
            table(["Part", "Found"], [list(fact) for fact in self.facts.items()]),
            "## Stages",
            table(["Stage", "Outcome", "Seconds", "Note"], stages),
            "## Training speed in bf16, against transformers",
            markdown_table(ratios) if ratios else "Not measured.",
        ]
        for stage in self.stages:
            if stage.evidence:
                parts += [f"## Output of {stage.name}", excerpt(stage.evidence)]
        return "\n\n".join(parts) + "\n"

    def save(self) -> None:
        with self.saving:
            self.path.write_text(self.markdown(), encoding="utf-8")
