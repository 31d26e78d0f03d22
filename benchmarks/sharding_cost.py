"""What sharded parameters save and cost, and what virtual ranks cost, for 200M parameters.

Run it on a quiet machine, as `scripts/with-env python3 THIS [CASE...]`.
"""

import argparse
import json
import random
import re
import statistics
import tempfile
from pathlib import Path

from suite.measured_run import run_measured
from suite.workbench import launcher

Settings = dict[str, object]

VOCABULARY = 30_000
MODEL: Settings = {
    "task": "lm",
    "device": "cpu",
    "threads": 1,
    "model": {"layers": 14, "width": 1024, "heads": 16, "ff": 4096},
    "train": {"schedule": "constant", "lr": 1e-4, "warmup_steps": 0, "log_every": 1},
}


def command(work: Path, name: str, ranks: int, settings: Settings) -> list[str | Path]:
    config = work / "config.json"
    config.write_text(json.dumps(MODEL | {"cache_dir": str(work / "cache")} | settings))
    return [*launcher(ranks), "nlptrain", name, "--config", config]


def memory(work: Path) -> dict[str, object]:
    """Whole runs, with validation, a save in the foreground and the export."""
    words = [f"w{number}" for number in range(VOCABULARY)]
    random.Random(0).shuffle(words)
    (work / "text.txt").write_text(" ".join(words) + "\n")
    found: dict[str, object] = {}
    for ranks, shard in [(1, "optimizer"), (4, "parameters")]:
        run = work / f"run-{ranks}"
        settings: Settings = {"output_dir": str(run), "train.shard": shard, "train.max_steps": 3}
        settings |= {"data.train": str(work / "text.txt"), "data.valid": str(work / "text.txt")}
        settings |= {"data.max_length": 64, "data.limit": 8, "train.batch_size": 4}
        settings |= {"train.save_in_background": False, "eval.batch_size": 1}
        plan = run_measured([*command(work, "check", 1, settings), f"--ranks={ranks}"]).output
        # The launcher's peak is that of the largest of its ranks.
        peak = run_measured(command(work, "train", ranks, settings)).peak_bytes
        events = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
        found[f"{ranks} rank(s), {shard}"] = {
            "peak_gib": round(peak / 2**30, 3),
            "estimate": re.findall(r"memory: about (.*) per", plan)[0],
            "losses": [event["loss"] for event in events],
        }
    return found


def step_ratio(work: Path, ranks: int, tokens: int, change: Settings, turns: int) -> object:
    """The two settings take turns. `tokens` are those of a step."""
    common: Settings = {"data.max_length": 256, "train.batch_size": tokens // 256}
    common |= {
        "bench": {"vocabulary": VOCABULARY, "steps": 1, "warmup_steps": 1, "matrix_size": 64}
    }
    seconds: list[list[float]] = [[], []]
    for _ in range(turns):
        for times, settings in zip(seconds, [common, common | change], strict=True):
            report = run_measured([*command(work, "bench", ranks, settings), "--output=-"]).output
            times.append(round(json.loads(report)["step_seconds"]["p50"], 2))
    without, changed = map(statistics.mean, seconds)
    return {"seconds_without": seconds[0], "with": seconds[1], "ratio": round(changed / without, 3)}


def main() -> None:
    cases: dict[str, tuple[int, int, Settings]] = {
        "sharding": (2, 4096, {"train.shard": "parameters"}),
        "virtual": (2, 4096, {"train.virtual_ranks": 4}),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=["memory", *cases], help="by default all")
    parser.add_argument("--turns", type=int, default=2)
    arguments = parser.parse_args()
    for name in arguments.cases or ["memory", *cases]:
        with tempfile.TemporaryDirectory() as work:
            if name == "memory":
                result: object = memory(Path(work))
            else:
                ranks, tokens, change = cases[name]
                result = step_ratio(Path(work), ranks, tokens, change, arguments.turns)
        print(json.dumps({name: result}), flush=True)


if __name__ == "__main__":
    main()
