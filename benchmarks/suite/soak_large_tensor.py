"""Takes a tensor of over 2 GiB through the collectives, a checkpoint and a safetensors file.

The tensor is a frozen classifier's embeddings, so that two ranks need no gradients or moments for
it. The text has only the last words of the vocabulary, whose rows lie beyond 2 GiB.
"""

import json
from pathlib import Path
from typing import Any

from safetensors import safe_open

from suite.measured_run import run_measured
from suite.workbench import launcher

WIDTH = 4096
WORDS = 2**31 // (4 * WIDTH) + 64
EMBEDDINGS = "bert.embeddings.word_embeddings.weight"


def write_config(work: Path) -> Path:
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    words = [f"w{number}" for number in range(WORDS - len(specials))]
    (work / "vocab.txt").write_text("\n".join(specials + words))
    rows = work / "rows.csv"
    rows.write_text("text,label\n" + "".join(f"{words[-n]},{'yn'[n % 2]}\n" for n in range(1, 9)))
    config = {
        "task": "classification",
        "output_dir": work / "run",
        "cache_dir": work / "cache",
        "device": "cpu",
        "model": {"layers": 1, "width": WIDTH, "heads": 32, "ff": 8, "freeze_encoder": True},
        "data": {"train": rows, "valid": rows, "tokenizer": work / "vocab.txt", "max_length": 8},
        "train": {"batch_size": 4, "keep_checkpoints": 1, "lr": 0},
        "eval": {"batch_size": 1},
    }
    path = work / "config.json"
    path.write_text(json.dumps(config, default=str))
    return path


def validation_losses(run: Path) -> list[float]:
    events: list[dict[str, Any]] = [
        json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()
    ]
    return [event["loss"] for event in events if event["event"] == "valid"]


def check(work: Path) -> list[str]:
    """What went wrong, short of a job that fails."""
    run_measured([*launcher(2), "nlptrain-large-transfer"])
    common = ["--config", str(write_config(work)), "--threads=1"]
    run_measured([*launcher(2), "nlptrain", *common, "--train.max_steps=1"])
    resumed = run_measured([*launcher(2), "nlptrain", *common, "--train.max_steps=2"])
    model = work / "run" / "model"
    alone = run_measured(["nlptrain", "eval", *common, f"--model.pretrained={model}"])

    faults = []
    if "resuming from" not in resumed.errors:
        faults.append("the second job did not resume")
    # The rate is 0, so both ranks' weights, before and after resuming, are the exported ones.
    losses = [*validation_losses(work / "run"), json.loads(alone.output)["valid"]["loss"]]
    if losses != [losses[0]] * 3:
        faults.append(f"the same weights gave different losses: {losses}")
    with safe_open(model / "model.safetensors", "pt") as file:
        last_rows = file.get_slice(EMBEDDINGS)[WORDS - 64 :]
    if not 0.019 < float(last_rows.std()) < 0.021:
        faults.append("the exported rows beyond 2 GiB are not the initial ones")
    return faults
