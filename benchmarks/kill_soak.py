"""Kills a run again and again with SIGKILL, and compares its end with that of one unbroken rank.

Each launch draws its rank count and its sharding anew.
Exits with the differences if there are any. Run it as `scripts/with-env python3 THIS`.
"""

import argparse
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from suite.measured_run import killed_if_late, run_measured
from suite.workbench import launcher

SAVE_EVERY = 5
ENDLESS = 10**6
VIRTUAL_RANKS = 4
# The rate is constant so that a shorter run is the beginning of a longer one.
SETTINGS = {
    "threads": 1,
    "model.dropout": 0.1,
    "export_shard_gb": 0.0003,
    "data.limit": 2000,
    "train.virtual_ranks": VIRTUAL_RANKS,
    "train.batch_size": 8,
    "train.schedule": "constant",
    "train.lr": 0.0003,
    "train.clip_norm": 1,
    "train.log_every": 1,
    "train.save_every": SAVE_EVERY,
    "train.save_interval": 0,
    "eval.every": 6,
    "eval.max_examples": 8,
    "eval.metric": "loss",
    "generate.max_length": 6,
}
MOMENTS = ["checkpoint", "training", "export", "training", "start-up"]
NOTE_PROCESS = 'echo $$ >"$0.${OMPI_COMM_WORLD_RANK:-0}" && exec "$@"'


def training_command(
    work: Path, run: Path, steps: int, ranks: int = 1, shard: str = "optimizer"
) -> list[str | Path]:
    settings = SETTINGS | {
        "config": work / "sample/config.json",
        "cache_dir": work / "cache",
        "output_dir": run,
        "train.max_steps": steps,
        "train.shard": shard,
    }
    flags = [f"--{key}={value}" for key, value in settings.items()]
    return [*launcher(ranks), "sh", "-c", NOTE_PROCESS, work / "process", "nlptrain", *flags]


class Launch:
    """A job that would never end by itself."""

    def __init__(self, work: Path, run: Path, ranks: int, shard: str) -> None:
        self.run = run
        self.log = work / "log"
        self.process_files = [work / f"process.{rank}" for rank in range(ranks)]
        for path in self.process_files:
            path.write_text("")
        with self.log.open("w") as log:
            self.mpirun = subprocess.Popen(
                training_command(work, run, ENDLESS, ranks, shard),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                text=True,
            )

    def wait_until(self, has_happened: Callable[[], object]) -> None:
        while not has_happened():
            if self.mpirun.poll() is not None:
                sys.exit(f"{self.log.read_text()}the job ended by itself")
            time.sleep(0.001)

    def send(self, ranks: list[int], number: int) -> None:
        for rank in ranks:
            # mpirun may already have ended the others.
            with suppress(ProcessLookupError):
                os.kill(int(self.process_files[rank].read_text()), number)

    def freeze_root_while_it_writes(self, pattern: str) -> None:
        """Gives up after a while, since a run exports only while it improves."""
        root = Path("/proc", self.process_files[0].read_text().strip())
        last = self.steps() + 20

        def is_frozen() -> bool:
            # A thread may end while they are read.
            with suppress(OSError):
                return all(") T " in stat.read_text() for stat in root.glob("task/*/stat"))
            return False

        while self.steps() < last:
            self.wait_until(lambda: any(self.run.glob(pattern)) or self.steps() >= last)
            self.send([0], signal.SIGSTOP)
            self.wait_until(is_frozen)
            if any(self.run.glob(pattern)):
                return
            self.send([0], signal.SIGCONT)

    def steps(self) -> int:
        return len(re.findall(r" step \d+/", self.log.read_text()))

    def kill(self, moment: str, chance: random.Random) -> None:
        self.wait_until(lambda: all(path.read_text() for path in self.process_files))
        ranks = len(self.process_files)
        victims = chance.sample(range(ranks), chance.randint(1, ranks))
        steps, fraction = chance.randint(1, 2 * SAVE_EVERY), chance.random()
        if moment == "start-up":
            # From here it reads the data and the checkpoint, and cuts back the metrics.
            self.wait_until(lambda: f"rank 0 of {ranks}" in self.log.read_text())
        else:
            self.wait_until(lambda: self.steps() >= steps)
        if moment in ("checkpoint", "export"):
            self.freeze_root_while_it_writes(
                "checkpoints/.*.partial" if moment == "checkpoint" else ".model.*.partial"
            )
            victims = sorted({0, *victims})
        else:
            time.sleep(0.05 * fraction)
        self.send(victims, signal.SIGKILL)
        self.mpirun.wait()


def differences(run: Path, unbroken: Path) -> list[str]:
    def contents(folder: Path) -> dict[str, object]:
        files: dict[str, object] = {
            str(path.relative_to(folder)): path.read_bytes()
            for path in folder.rglob("*")
            # These hold times, or the folder's own name.
            if path.is_file()
            and path.parent.name != "tensorboard"
            and path not in (folder / "train.log", folder / "config.json", folder / "report.html")
        }
        lines = (folder / "metrics.jsonl").read_text(encoding="utf-8").splitlines()
        return files | {"metrics.jsonl": [json.loads(line) | {"seconds": 0} for line in lines]}

    ours, theirs = contents(run), contents(unbroken)
    return sorted(name for name in ours | theirs if ours.get(name) != theirs.get(name))


def soak(work: Path, kills: int, seed: int) -> dict[str, object]:
    run, unbroken = work / "killed", work / "unbroken"
    run_measured(["nlptrain", "init", "summarization", work / "sample"])
    chance = random.Random(seed)
    moments = [MOMENTS[number % len(MOMENTS)] for number in range(kills)]
    chance.shuffle(moments)
    half_written: Counter[str] = Counter()
    launches: Counter[str] = Counter()
    last_step = 0
    for moment in moments:
        earlier = set(run.rglob("*.partial"))
        ranks, shard = chance.randint(1, VIRTUAL_RANKS), chance.choice(["optimizer", "parameters"])
        launches[f"{ranks}, {shard}"] += 1
        launch = Launch(work, run, ranks, shard)
        with killed_if_late(launch.mpirun):
            launch.kill(moment, chance)
        for path in set(run.rglob("*.partial")) - earlier:
            half_written["checkpoint" if path.parent.name == "checkpoints" else "other"] += 1
        last_step = max([last_step, *map(int, re.findall(r" step (\d+)/", launch.log.read_text()))])

    steps = last_step + 3 * SAVE_EVERY
    for folder in (run, unbroken):
        run_measured(training_command(work, folder, steps))
    return {
        "kills": Counter(moments),
        "ranks_and_sharding": dict(sorted(launches.items())),
        "left_half_written": half_written,
        "resumes": (run / "train.log").read_text(encoding="utf-8").count("resuming from"),
        "steps": steps,
        "differences": differences(run, unbroken),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        result = soak(Path(work), arguments.kills, arguments.seed)
    print(json.dumps(result))
    if result["differences"]:
        sys.exit(f"the killed run differs in {result['differences']}")


if __name__ == "__main__":
    main()
