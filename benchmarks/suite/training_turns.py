"""One side's turn at a training workload: a new process that takes a few steps."""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suite.measured_run import run_measured
from suite.run_metrics import train_events
from suite.workbench import Workbench, launcher


@dataclass(frozen=True)
class Turn:
    """The lists have an entry for each timed step. Only nlptrain counts `flops`."""

    seconds: list[float]
    tokens: list[int]
    flops: list[float]
    peak_bytes: int

    def step_seconds(self) -> float:
        return sum(self.seconds) / len(self.seconds)

    def tokens_per_second(self) -> float:
        return sum(self.tokens) / sum(self.seconds)

    def flops_per_second(self) -> float:
        return sum(self.flops) / sum(self.seconds)


def announce(side: str, timed: list[dict[str, Any]], ranks: int) -> None:
    times = ", ".join(f"{step['seconds']:.2f} s" for step in timed)
    print(f"    {side}{f' on {ranks} ranks' if ranks > 1 else ''}: {times}", file=sys.stderr)


def our_turn(bench: Workbench, config: Path, warm_up: int, ranks: int = 1) -> Turn:
    """Leaves the run's folder for the peer, which takes its model and settings from there."""
    shutil.rmtree(bench.run, ignore_errors=True)
    measured = run_measured([*launcher(ranks), "nlptrain", "train", "--config", config])
    timed = train_events(bench.run)[warm_up:]
    if any(step["skipped_steps"] for step in timed):
        sys.exit(f"{measured.errors}nlptrain skipped a step, so its time does not count")
    announce("nlptrain", timed, ranks)
    return Turn(
        [step["seconds"] for step in timed],
        [step["tokens"] for step in timed],
        [step["flops"] for step in timed],
        measured.peak_bytes,
    )


def peer_turn(
    bench: Workbench,
    ours: Turn,
    variant: str = "default",
    ranks: int = 1,
    micro_batch: int | None = None,
) -> Turn:
    """Repeats nlptrain's last turn, which is `ours`."""
    arguments = [str(bench.run), f"--timed-steps={len(ours.seconds)}", f"--variant={variant}"]
    if micro_batch is not None:
        arguments.append(f"--micro-batch={micro_batch}")
    measured = bench.run_peer("peers.training", arguments, ranks)
    timed = json.loads(measured.output)
    announce(f"PyTorch, {variant}", timed, ranks)
    tokens = [step["tokens"] for step in timed]
    if variant != "sorted" and tokens != ours.tokens:
        sys.exit(f"the batches differ: {ours.tokens} tokens, but {tokens} in PyTorch")
    return Turn([step["seconds"] for step in timed], tokens, [], measured.peak_bytes)


def step_seconds(turns: list[Turn]) -> list[float]:
    return [turn.step_seconds() for turn in turns]


def turns_json(sides: dict[str, list[Turn]]) -> dict[str, Any]:
    return {"turns": {side: [vars(turn) for turn in turns] for side, turns in sides.items()}}
