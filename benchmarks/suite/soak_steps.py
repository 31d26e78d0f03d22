"""Takes many steps of a tiny summariser on two ranks, and watches what each rank holds on to."""

import os
import re
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from suite.measured_run import killed_if_late, run_measured
from suite.run_metrics import train_events
from suite.workbench import launcher

RANKS = 2
# The first part is for caches and pools to fill.
PARTS = 5
LOG_EVERY = 20
POLL_SECONDS_PER_STEP = 1e-5
SETTINGS = {
    "device": "cpu",
    "threads": 1,
    "model.layers": 1,
    "model.width": 8,
    "model.heads": 1,
    "model.ff": 8,
    "model.decoder.layers": 1,
    "model.decoder.heads": 1,
    "model.decoder.ff": 8,
    "data.limit": 200,
    "data.max_length": 48,
    "data.test": "null",
    "train.batch_size": 3,
    "train.schedule": "constant",
    "train.log_every": LOG_EVERY,
    "train.save_every": 100,
    "eval.every": 100,
    "eval.max_examples": 4,
    "eval.batch_size": 2,
    "generate.max_length": 8,
}


@dataclass(frozen=True)
class Holding:
    private_mib: float
    descriptors: int


@dataclass(frozen=True)
class Part:
    """Memory is a median, and descriptors the fewest, since a checkpoint opens some for a while.

    The time is from the fastest `LOG_EVERY` steps in a row, which other load disturbs least.
    """

    last_step: int
    ranks: list[Holding]
    step_milliseconds: float


def holding_of(process: Path) -> Holding:
    # Not the pages of files, which Linux drops when it likes: that would hide a leak.
    resident, of_files = map(int, (process / "statm").read_text().split()[1:3])
    private_bytes = (resident - of_files) * os.sysconf("SC_PAGESIZE")
    return Holding(private_bytes / 2**20, len(list((process / "fd").iterdir())))


def last_step(metrics: Path) -> int:
    with metrics.open("rb") as file:
        file.seek(max(0, metrics.stat().st_size - 2000))
        return max(map(int, re.findall(rb'"step":(\d+),', file.read())), default=0)


def watch(job: subprocess.Popen[str], work: Path, steps: int) -> list[list[list[Holding]]]:
    """For each part, samples of all the ranks."""
    samples: list[list[list[Holding]]] = [[] for _ in range(PARTS)]
    metrics = work / "run" / "metrics.jsonl"
    while job.poll() is None:
        time.sleep(steps * POLL_SECONDS_PER_STEP)
        try:
            ids = [(work / f"rank-{rank}").read_text().strip() for rank in range(RANKS)]
            holdings = [holding_of(Path("/proc", id_)) for id_ in ids]
            step = last_step(metrics)
        except (FileNotFoundError, ProcessLookupError, PermissionError):
            continue  # The ranks have yet to start, or have ended.
        if 0 < step < steps:
            samples[step * PARTS // steps].append(holdings)
    return samples


def summarise(samples: list[list[Holding]], seconds: list[float], step: int) -> Part:
    if not samples:
        raise RuntimeError(f"no rank was sampled in the part that ends at step {step}")
    ranks = [
        Holding(
            statistics.median(one.private_mib for one in rank),
            min(one.descriptors for one in rank),
        )
        for rank in zip(*samples, strict=True)
    ]
    return Part(step, ranks, 1000 * min(seconds) / LOG_EVERY)


def soak(work: Path, steps: int, seed: int) -> list[Part]:
    """Validation with beam search, export and checkpoints all come every 100 steps."""
    run_measured(["nlptrain", "init", "summarization", work])
    settings = SETTINGS | {"seed": seed, "train.max_steps": steps, "cache_dir": work / "cache"}
    note_id = ["sh", "-c", 'echo $$ >"$0/rank-$OMPI_COMM_WORLD_RANK" && exec "$@"', str(work)]
    flags = [f"--{key}={value}" for key, value in settings.items()]
    command = [*launcher(RANKS), *note_id, "nlptrain", "--config", work / "config.json", *flags]
    log = work / "launch.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=errors, text=True) as job,
        killed_if_late(job),
    ):
        samples = watch(job, work, steps)
    if job.returncode != 0:
        sys.exit(f"{log.read_text()[-4000:]}the soak exited with status {job.returncode}")

    seconds: list[list[float]] = [[] for _ in range(PARTS)]
    for event in train_events(work / "run"):
        seconds[(event["step"] - 1) * PARTS // steps].append(event["seconds"])
    return [summarise(samples[i], seconds[i], (i + 1) * steps // PARTS) for i in range(PARTS)]


def leaks(parts: list[Part], allowed_mib: float) -> list[str]:
    """What any rank has gained since the second part."""
    found = []
    for rank, (early, late) in enumerate(zip(parts[1].ranks, parts[-1].ranks, strict=True)):
        if late.private_mib > early.private_mib + allowed_mib:
            found.append(f"rank {rank} gained {late.private_mib - early.private_mib:.2f} MiB")
        if late.descriptors > early.descriptors:
            found.append(f"rank {rank} gained {late.descriptors - early.descriptors} descriptors")
    return found
