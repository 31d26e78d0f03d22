"""Measures how much training time a checkpoint costs, in the background and in the foreground.

The cost is what the steps from the start of a checkpoint to its end take beyond the run's other
steps. Run it as `scripts/with-env python3 THIS`.
"""

import argparse
import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from suite.measured_run import Command, killed_if_late, run_measured
from suite.workbench import launcher

TARGET = 1 / 3


@dataclass
class Checkpoint:
    writing_seconds: float
    cost_seconds: float


def timed_lines(command: Command) -> list[tuple[float, str]]:
    with (
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, encoding="utf-8"
        ) as process,
        killed_if_late(process),
    ):
        lines = [(time.perf_counter(), line) for line in process.stderr or ()]
    if process.returncode != 0:
        sys.exit("".join(line for _, line in lines))
    return lines


def costs_of(lines: list[tuple[float, str]]) -> tuple[float, list[Checkpoint]]:
    """The mean time of an undisturbed step, and each checkpoint that training went on after."""
    ends: dict[int, float] = {}
    saves: list[tuple[int, float, float]] = []
    for moment, line in lines:
        if step := re.search(r" step (\d+)/", line):
            ends[int(step[1])] = moment
        if saved := re.search(r"saved the checkpoint of step (\d+) in ([0-9.]+) s", line):
            saves.append((int(saved[1]), moment, float(saved[2])))
    durations = {later: ends[later] - ends[step] for step, later in itertools.pairwise(ends)}
    disturbed = [
        [step for step in durations if step > saved_step and ends[step - 1] < end]
        for saved_step, end, _ in saves[:-1]
    ]
    busy = list(itertools.chain(*disturbed))
    if len(set(busy)) < len(busy) or any(len(steps) >= saves[0][0] for steps in disturbed):
        sys.exit("a checkpoint took until the next one was due; raise --every")
    usual = statistics.mean(seconds for step, seconds in durations.items() if step not in busy)
    return usual, [
        Checkpoint(writing, sum(durations[step] - usual for step in steps))
        for (_, _, writing), steps in zip(saves, disturbed, strict=False)
    ]


def measure(arguments: argparse.Namespace, in_background: bool) -> list[Checkpoint]:
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        work = Path(folder)
        run_measured(["nlptrain", "init", "lm", work / "sample"])
        config = {
            "task": "lm",
            "threads": arguments.threads,
            "output_dir": str(work / "run"),
            "cache_dir": str(work / "cache"),
            "model": {"layers": arguments.layers, "width": 768, "heads": 12, "ff": 3072},
            "data": {"train": str(work / "sample/train.txt"), "max_length": 32},
            "train": {
                "batch_size": 1,
                "max_steps": arguments.every * (arguments.checkpoints + 1),
                "warmup_steps": 0,
                "log_every": 1,
                "save_every": arguments.every,
                "save_in_background": in_background,
            },
        }
        (work / "config.json").write_text(json.dumps(config), encoding="utf-8")
        command = [*launcher(arguments.ranks), "nlptrain", "--config", work / "config.json"]
        usual, checkpoints = costs_of(timed_lines(command))
        size = max(path.stat().st_size for path in work.glob("run/checkpoints/*.h5"))
    row = {
        "in_background": in_background,
        "megabytes": round(size / 1e6),
        "step_seconds": round(usual, 3),
        "writing_seconds": [one.writing_seconds for one in checkpoints],
        "cost_seconds": [round(one.cost_seconds, 2) for one in checkpoints],
    }
    print(json.dumps(row), flush=True)
    return checkpoints


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="on the disk to measure")
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--threads", type=int, default=0, help="per rank; 0 takes every core")
    parser.add_argument("--layers", type=int, default=12, help="of BERT-base's size")
    parser.add_argument("--every", type=int, default=40, help="steps between checkpoints")
    parser.add_argument("--checkpoints", type=int, default=5, help="2 or more")
    arguments = parser.parse_args()
    foreground = statistics.mean(one.writing_seconds for one in measure(arguments, False))
    first, *later = measure(arguments, True)
    cost = statistics.mean(one.cost_seconds for one in later)
    writing = statistics.mean(one.writing_seconds for one in later)
    print(
        f"A background checkpoint costs {cost:.2f} s. That is {cost / writing:.2f} of the "
        f"{writing:.2f} s that writing it takes, and {cost / foreground:.2f} of the "
        f"{foreground:.2f} s that one takes in the foreground. The target is under {TARGET:.2f}.\n"
        f"A launch's first, which also takes the copy's memory, costs {first.cost_seconds:.2f} s."
    )


if __name__ == "__main__":
    main()
