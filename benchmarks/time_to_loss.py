"""Trains a small Llama on WikiText-2 with AdamW and with Muon, and times them to one loss.

That loss is AdamW's last at its best learning rate. Both have the same schedule, so Muon comes to
it before its rate has decayed. Runs go side by side, with one thread each.
Run it as `scripts/with-env python3 THIS FOLDER`, where FOLDER has train.txt and valid.txt.
"""

import argparse
import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from suite.measured_run import run_measured

Curve = list[tuple[float, float]]  # The seconds of training so far, and the validation loss.

CONFIG = {
    "task": "lm",
    "device": "cpu",
    "threads": 1,
    "model": {"architecture": "llama", "layers": 4, "width": 128, "heads": 2, "ff": 384},
    "data": {"max_length": 128, "max_vocabulary": 4000, "max_unknown": 1},
    "train": {"batch_size": 32, "warmup_steps": 20, "schedule": "linear", "clip_norm": 1},
    "train.adam_beta2": 0.95,
    "train.weight_decay": 0.1,
    "train.log_every": 10,
    "eval": {"every": 10, "max_examples": 64},
}


def curve_of(work: Path, optimizer: str, rate: float) -> Curve:
    run = work / f"{optimizer}-{rate}"
    flags = [f"--output_dir={run}", f"--train.optimizer={optimizer}", f"--train.lr={rate}"]
    run_measured(["nlptrain", "--config", work / "config.json", *flags])
    curve, seconds = [], 0.0
    for event in map(json.loads, (run / "metrics.jsonl").read_text().splitlines()):
        seconds += event.get("seconds", 0)
        if event["event"] == "valid":
            curve.append((seconds, event["loss"]))
    return curve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=300)
    for name, rates in [("adamw", [0.001, 0.002, 0.004]), ("muon", [0.016])]:
        parser.add_argument(f"--{name}", type=float, nargs="+", default=rates, help="its rates")
    given = parser.parse_args()
    runs = [(name, rate) for name in ("adamw", "muon") for rate in getattr(given, name)]
    with tempfile.TemporaryDirectory() as work, ThreadPoolExecutor(os.cpu_count()) as pool:
        files = {f"data.{name}": str(given.folder / f"{name}.txt") for name in ("train", "valid")}
        settings = files | {"cache_dir": f"{work}/cache", "train.max_steps": given.steps}
        Path(work, "config.json").write_text(json.dumps(CONFIG | settings))
        curves = dict(
            zip(runs, pool.map(lambda run: curve_of(Path(work), *run), runs), strict=True)
        )
    target = min(curve[-1][1] for (optimizer, _), curve in curves.items() if optimizer == "adamw")
    print("optimizer,learning rate,last validation loss,seconds in all,seconds to AdamW's best")
    for (optimizer, rate), curve in sorted(curves.items()):
        reached = next((f"{seconds:.1f}" for seconds, loss in curve if loss <= target), "")
        print(f"{optimizer},{rate},{curve[-1][1]:.4f},{curve[-1][0]:.1f},{reached}")


if __name__ == "__main__":
    main()
