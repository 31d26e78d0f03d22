"""The configs that both sides of the GPU check's benchmark read."""

from typing import Any

Config = dict[str, Any]

BASE = {"layers": 12, "width": 768, "heads": 12, "ff": 3072, "dropout": 0.1}
QWEN_HALF_BILLION = {"layers": 24, "width": 896, "heads": 14, "ff": 4864}
TINY = {"layers": 1, "width": 32, "heads": 2, "ff": 64, "dropout": 0.1}
RATES = {"schedule": "constant", "lr": 2e-5, "warmup_steps": 0, "weight_decay": 0.01}
# Each side goes through this many batches to warm up, and then five times to be timed.
BATCHES = 16


def config(task: str, model: Config, data: Config, train: Config, bench: Config) -> Config:
    return {
        "task": task,
        "model": model,
        "data": data,
        "train": RATES | {"clip_norm": 1} | train,
        "bench": {"warmup_steps": BATCHES, "steps": 5 * BATCHES} | bench,
    }


def full_workloads() -> dict[str, Config]:
    """Lengths are near those of MRPC's pairs, CNN/DailyMail's stories and WMT's sentences."""
    return {
        "bert-base": config(
            "classification",
            BASE,
            {"max_length": 86},
            {"batch_size": 128},
            {"vocabulary": 30522, "min_length": 20},
        ),
        "bertsumabs": config(
            "summarization",
            BASE | {"decoder": {"layers": 6, "heads": 8, "ff": 2048}},
            {"max_length": 512, "max_target_length": 110},
            {"batch_size": 16, "label_smoothing": 0.1},
            {"vocabulary": 30522, "min_length": 448, "min_target_length": 30},
        ),
        "gpt2": config(
            "lm",
            BASE | {"objective": "causal"},
            {"max_length": 1024},
            {"batch_size": 8},
            {"vocabulary": 50257},
        ),
        "llama": config(
            "lm",
            {"architecture": "llama", "kv_heads": 2, "dropout": 0} | QWEN_HALF_BILLION,
            {"max_length": 1024},
            {"batch_size": 8},
            {"vocabulary": 151936},
        ),
        "t5-small": config(
            "translation",
            {"layers": 6, "width": 512, "heads": 8, "ff": 2048, "dropout": 0.1},
            {"max_length": 80, "max_target_length": 80},
            {"batch_size": 128, "optimizer": "adafactor"},
            {"vocabulary": 32128, "min_length": 10, "min_target_length": 10},
        ),
    }


def tiny_workloads() -> dict[str, Config]:
    """The same workloads, shrunk for a rehearsal on a CPU."""
    workloads = full_workloads()
    for settings in workloads.values():
        settings["model"] = settings["model"] | TINY
        settings["data"]["max_length"] = 24
        settings["train"]["batch_size"] = 4
        settings["bench"] |= {"vocabulary": 200, "matrix_size": 64}
    workloads["bert-base"]["bench"]["min_length"] = 8
    summariser = workloads["bertsumabs"]
    summariser["model"]["decoder"] = {"layers": 1, "heads": 2, "ff": 64}
    summariser["data"]["max_target_length"] = 12
    summariser["bench"] |= {"min_length": 8, "min_target_length": 4}
    workloads["t5-small"]["data"]["max_target_length"] = 24
    return workloads
