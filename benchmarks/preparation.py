"""Times a language model's launch on a corpus and on ten copies of it, with an empty cache.

The model is tiny and takes one step, so that the rest of the launch costs little. Tokenising is
also reported alone, from the log.
"""

import argparse
import json
import re
import shutil
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from suite.measured_run import run_measured

COPIES = 10


@dataclass
class Launch:
    seconds: float
    tokenising_seconds: float
    peak_mib: float


def launch(corpus: Path, work: Path, tokenizer: str | None) -> Launch:
    config = {
        "task": "lm",
        "output_dir": str(work / "run"),
        "cache_dir": str(work / "cache"),
        "model": {"layers": 1, "width": 8, "heads": 1, "ff": 8},
        "data": {"train": str(corpus), "tokenizer": tokenizer, "max_length": 256},
        "train": {"batch_size": 1, "max_steps": 1},
    }
    (work / "config.json").write_text(json.dumps(config), encoding="utf-8")
    start = time.perf_counter()
    run = run_measured(["nlptrain", "--config", work / "config.json"])
    seconds = time.perf_counter() - start
    tokenising = re.search(r"tokenised into .* in ([0-9.]+) s", run.errors)
    if tokenising is None:
        raise RuntimeError(run.errors)
    return Launch(seconds, float(tokenising[1]), run.peak_bytes / 2**20)


def measure(corpus: Path, copies: int, tokenizer: str | None, turns: int) -> Launch:
    """The medians over `turns` launches."""
    launches = []
    for _ in range(turns):
        with tempfile.TemporaryDirectory() as folder:
            repeated = Path(folder) / "corpus.txt"
            with repeated.open("wb") as target:
                for _ in range(copies):
                    with corpus.open("rb") as source:
                        shutil.copyfileobj(source, target)
            launches.append(launch(repeated, Path(folder), tokenizer))
    return Launch(
        statistics.median(one.seconds for one in launches),
        statistics.median(one.tokenising_seconds for one in launches),
        statistics.median(one.peak_mib for one in launches),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--tokenizer", help="by default, words")
    parser.add_argument("--turns", type=int, default=3)
    arguments = parser.parse_args()
    for copies in [1, COPIES]:
        result = measure(arguments.corpus, copies, arguments.tokenizer, arguments.turns)
        print(json.dumps({"copies": copies} | vars(result)))


if __name__ == "__main__":
    main()
