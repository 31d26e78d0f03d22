"""Times BertSumAbs training steps of nlptrain and of plain PyTorch, in turn, on the same batches.

Both use fp32, the same threads and the same dropout rates. Each round starts a new process for
each side and discards its first step.
"""

# This process must stay small and so imports no torch: a child's peak memory starts at its
# parent's.
import argparse
import itertools
import json
import os
import platform
import shutil
import statistics
import sys
import tarfile
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from measured_run import run_measured
from stories import read_story, write_jsonl

BATCH_SIZE = 4
SOURCE_TOKENS = 512


@dataclass
class Side:
    name: str
    seconds: list[float] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    peak_bytes: int = 0

    def add_round(self, steps: list[dict[str, Any]], peak_bytes: int) -> None:
        timed = steps[1:]
        self.seconds += [step["seconds"] for step in timed]
        self.tokens += [step["tokens"] for step in timed]
        self.peak_bytes = max(self.peak_bytes, peak_bytes)
        times = ", ".join(f"{step['seconds']:.2f} s" for step in timed)
        print(f"{self.name}: {times}", file=sys.stderr)

    def median(self) -> float:
        return statistics.median(self.seconds)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    add = parser.add_argument
    add("--stories", type=Path, help="a folder of .story files (default: from NLPTRAIN_TEST_DATA)")
    add("--model", default="google-bert/bert-base-uncased", help="the encoder (%(default)s)")
    add("--decoder-layers", type=positive, default=6, help="the paper has %(default)s")
    add("--rounds", type=positive, default=3, help="turns that each side takes (%(default)s)")
    add("--steps", type=positive, default=2, help="timed steps in a turn (%(default)s)")
    add("--threads", type=positive, default=len(os.sched_getaffinity(0)), help="(%(default)s)")
    arguments = parser.parse_args()
    if arguments.stories is None and not os.environ.get("NLPTRAIN_TEST_DATA"):
        parser.error("give --stories, or set NLPTRAIN_TEST_DATA to the folder of cnndm.tar.gz")
    return arguments


def unpack_stories(work: Path) -> Path:
    path = Path(os.environ["NLPTRAIN_TEST_DATA"]) / "cnndm.tar.gz"
    if not path.is_file():
        sys.exit(f"{path}: no such file")
    with tarfile.open(path) as archive:
        archive.extractall(work, filter="data")
    return work / "cnndm" / "train"


def write_long_stories(folder: Path, count: int, path: Path) -> Path:
    """A word is at least one token, so these fill their sources and PyTorch pads next to none."""
    long_stories = (
        story
        for story in map(read_story, sorted(folder.glob("*.story")))
        if story["highlights"] and len(" ".join(story["article"]).split()) >= SOURCE_TOKENS
    )
    chosen = list(itertools.islice(long_stories, count))
    if len(chosen) < count:
        sys.exit(f"{folder}: need {count} stories of {SOURCE_TOKENS} words, found {len(chosen)}")
    return write_jsonl(path, chosen)


def write_config(arguments: argparse.Namespace, work: Path) -> Path:
    steps = 1 + arguments.steps
    folder = arguments.stories or unpack_stories(work)
    stories = write_long_stories(folder, steps * BATCH_SIZE, work / "stories.jsonl")
    decoder = {"layers": arguments.decoder_layers, "heads": 8, "ff": 2048, "dropout": 0.2}
    config = {
        "task": "summarization",
        "output_dir": str(work / "run"),
        "cache_dir": str(work / "cache"),
        "device": "cpu",
        "precision": "fp32",
        "threads": arguments.threads,
        "model": {"pretrained": arguments.model, "decoder": decoder},
        "data": {"train": str(stories), "max_length": SOURCE_TOKENS, "max_target_length": 140},
        "train": {
            "batch_size": BATCH_SIZE,
            "max_steps": steps,
            "shuffle": False,
            "log_every": 1,
            "schedule": "noam",
            "lr": 0.002,
            "warmup_steps": 20000,
            "decoder_lr": 0.2,
            "decoder_warmup_steps": 10000,
            "label_smoothing": 0.1,
            "weight_decay": 0,
            "clip_norm": 0,
        },
    }
    path = work / "config.json"
    path.write_text(json.dumps(config), encoding="utf-8")
    return path


def take_turns(config: Path, run: Path, rounds: int) -> tuple[Side, Side]:
    ours, peer = Side("nlptrain"), Side("PyTorch")
    peer_script = Path(__file__).with_name("time_pytorch.py")
    for _ in range(rounds):
        peak = run_measured(["nlptrain", "train", "--config", config]).peak_bytes
        events = map(json.loads, (run / "metrics.jsonl").read_text(encoding="utf-8").splitlines())
        ours.add_round([event for event in events if event["event"] == "train"], peak)

        measured = run_measured([sys.executable, peer_script, run])
        peer.add_round(
            [json.loads(line) for line in measured.output.splitlines()], measured.peak_bytes
        )
        if ours.tokens != peer.tokens:
            sys.exit(f"the batches differ: {ours.tokens} tokens, but {peer.tokens} in PyTorch")
        shutil.rmtree(run)
    return ours, peer


def cpu_name() -> str:
    for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def print_report(arguments: argparse.Namespace, ours: Side, peer: Side) -> None:
    print(f"{cpu_name()}, {arguments.threads} thread(s), fp32")
    print(f"{arguments.model} with {arguments.decoder_layers} decoder layer(s)")
    print(
        f"{len(ours.seconds)} timed steps each, of {BATCH_SIZE} stories and "
        f"{statistics.mean(ours.tokens):.0f} tokens on average\n"
    )
    print(f"{'':10}{'median':>10}{'fastest':>10}{'slowest':>10}{'peak memory':>14}")
    for side in (ours, peer):
        times = (side.median(), min(side.seconds), max(side.seconds))
        columns = "".join(f"{seconds:8.2f} s" for seconds in times)
        print(f"{side.name:10}{columns}{side.peak_bytes / 2**30:10.2f} GiB")
    print(f"\nnlptrain is {peer.median() / ours.median():.2f} times as fast as PyTorch")


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="nlptrain-benchmark-") as folder:
        work = Path(folder)
        ours, peer = take_turns(write_config(arguments, work), work / "run", arguments.rounds)
    print_report(arguments, ours, peer)


if __name__ == "__main__":
    main()
