"""The data and the configs of the workloads. Examples come in file order, so both sides agree."""

import itertools
import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

from peers.stories import read_story, write_jsonl
from suite.workbench import Workbench

PAIRS_PER_BATCH = 32
SOURCE_TOKENS = 512
T5_PREFIX = "translate English to German: "


class Pair(TypedDict):
    first: str
    second: str
    label: int


def shipped_config(name: str) -> Any:
    text = (Path(__file__).parents[2] / "configs" / f"{name}.json").read_text(encoding="utf-8")
    return json.loads(re.sub(r"(?m)^\s*//.*", "", text))


def schedule(batch_size: int, steps: int) -> dict[str, Any]:
    return {"batch_size": batch_size, "max_steps": steps, "shuffle": False, "log_every": 1}


def read_mrpc(bench: Workbench) -> list[Pair]:
    text = (bench.data_set("glue_data") / "MRPC" / "train.tsv").read_text(encoding="utf-8")
    rows = [line.split("\t") for line in text.split("\n")[1:] if line]
    return [{"first": row[3], "second": row[4], "label": int(row[0])} for row in rows]


def classifier_settings(
    model: str, data: dict[str, Any], batch_size: int, steps: int
) -> dict[str, Any]:
    return {
        "task": "classification",
        "model": {"pretrained": model},
        "data": data | {"label": "label"},
        "train": schedule(batch_size, steps) | {"schedule": "constant", "lr": 2e-5, "clip_norm": 1},
    }


def mrpc_settings(
    bench: Workbench, model: str, pairs: Sequence[Pair], steps: int, ranks: int = 1
) -> dict[str, Any]:
    """As `classification`, because `glue` would go on to score the dev and test files."""
    if len(pairs) < steps * ranks * PAIRS_PER_BATCH:
        sys.exit(f"MRPC has too few pairs for {steps} steps")
    path = bench.work / f"pairs-{ranks}.jsonl"
    path.write_text("".join(json.dumps(pair) + "\n" for pair in pairs), encoding="utf-8")
    data = {"train": path, "text": ["first", "second"], "max_length": 128}
    return classifier_settings(model, data, ranks * PAIRS_PER_BATCH, steps)


def long_text_settings(bench: Workbench, steps: int) -> dict[str, Any]:
    """One text a step. Stories run on until they fill it, and the labels alternate."""
    folder, length = bench.data_set("cnndm") / "train", bench.options.long_tokens
    stories = map(read_story, sorted(folder.glob("*.story")))
    words = (word for story in stories for word in " ".join(story["article"]).split())
    texts = [list(itertools.islice(words, length)) for _ in range(steps)]
    if len(texts[-1]) < length:
        sys.exit(f"{folder}: the stories have too few words for {steps} texts of {length}")
    rows = [{"first": " ".join(text), "label": index % 2} for index, text in enumerate(texts)]
    path = bench.work / "texts.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    data = {"train": path, "text": ["first"], "max_length": length}
    return classifier_settings(bench.options.long_encoder, data, batch_size=1, steps=steps)


def write_long_stories(bench: Workbench, count: int) -> Path:
    """A word is at least one token, so these fill their sources and PyTorch pads next to none."""
    folder = bench.data_set("cnndm") / "train"
    long_stories = (
        story
        for story in map(read_story, sorted(folder.glob("*.story")))
        if story["highlights"] and len(" ".join(story["article"]).split()) >= SOURCE_TOKENS
    )
    chosen = list(itertools.islice(long_stories, count))
    if len(chosen) < count:
        sys.exit(f"{folder}: need {count} stories of {SOURCE_TOKENS} words, found {len(chosen)}")
    return write_jsonl(bench.work / "stories.jsonl", chosen)


def bertsumabs_settings(
    bench: Workbench, stories: Path, batch_size: int, steps: int
) -> dict[str, Any]:
    decoder = {"layers": bench.options.decoder_layers, "heads": 8, "ff": 2048, "dropout": 0.2}
    return {
        "task": "summarization",
        "model": {"pretrained": bench.options.encoder, "decoder": decoder},
        "data": {"train": stories, "max_length": SOURCE_TOKENS, "max_target_length": 140},
        "train": schedule(batch_size, steps)
        | {
            "schedule": "noam",
            "lr": 0.002,
            "warmup_steps": 20000,
            "decoder_lr": 0.2,
            "decoder_warmup_steps": 10000,
            "label_smoothing": 0.1,
            "clip_norm": 0,
        },
    }


def bart_settings(bench: Workbench, stories: Path, batch_size: int, steps: int) -> dict[str, Any]:
    """With the defaults of transformers' Trainer, which smooths no labels."""
    return {
        "task": "summarization",
        "model": {"pretrained": bench.options.bart},
        "data": {"train": stories, "max_length": SOURCE_TOKENS, "max_target_length": 128},
        "train": schedule(batch_size, steps)
        | {"optimizer": "adamw", "schedule": "constant", "lr": 5e-5}
        | {"label_smoothing": 0, "clip_norm": 1},
    }


def t5_settings(bench: Workbench, steps: int) -> dict[str, Any]:
    """The training of configs/wmt-ende.json, on Multi30k."""
    folder = bench.data_set("multi30k")
    pairs = {"source": folder / "train.en", "target": folder / "train.de"}
    return {
        "task": "translation",
        "model": {"pretrained": bench.options.translator},
        "data": {"train": pairs, "prefix": T5_PREFIX},
        "train": schedule(128, steps)
        | {"optimizer": "adafactor", "schedule": "constant", "lr": 5e-5, "weight_decay": 1e-3},
    }


def lm_settings(bench: Workbench, steps: int) -> dict[str, Any]:
    shape = {"layers": bench.options.lm_layers, "width": 410, "heads": 10, "ff": 2100}
    return {
        "task": "lm",
        "model": {"objective": "causal"} | shape,
        "data": {
            "train": bench.data_set("wikitext-2") / "train.txt",
            "tokenizer": bench.options.base_model,
            "max_length": 256,
        },
        "train": schedule(8, steps)
        | {"schedule": "constant", "lr": 5e-5, "warmup_steps": 0, "clip_norm": 0.25},
    }


def chat_settings(bench: Workbench, steps: int, rank: int) -> dict[str, Any]:
    """A rank of 0 tunes all the weights."""
    dolly = bench.data_set("instructions") / "dolly-train.jsonl"
    return {
        "task": "chat",
        "model": {"pretrained": bench.options.decoder},
        "lora": {"rank": rank},
        "data": {"train": dolly},
        "train": schedule(8, steps) | {"schedule": "constant", "lr": 2e-5, "clip_norm": 1},
    }


def token_settings(
    bench: Workbench, task: str, data: Path, batch_size: int, steps: int
) -> dict[str, Any]:
    return {
        "task": task,
        "model": {"pretrained": bench.options.base_model},
        "data": {"train": data},
        "train": schedule(batch_size, steps) | {"schedule": "constant", "lr": 3e-5, "clip_norm": 1},
    }
