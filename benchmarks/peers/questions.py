"""Questions as transformers' question answering example feeds them to a model."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Window:
    # With the answer's two positions, which are 0 if the window lacks it.
    inputs: dict[str, Any]
    # Of the context's tokens, by position.
    offsets: dict[int, tuple[int, int]]


def flat_questions(path: Path) -> list[dict[str, Any]]:
    """SQuAD's file in the hub's form."""
    return [
        {"id": one["id"], "question": one["question"], "context": paragraph["context"]}
        | {"answers": {key: [a[key] for a in one["answers"]] for key in ("text", "answer_start")}}
        for article in json.loads(path.read_bytes())["data"]
        for paragraph in article["paragraphs"]
        for one in paragraph["qas"]
    ]


def windows_of(tokenizer: Any, row: dict[str, Any], length: int, stride: int) -> list[Window]:
    encoded = tokenizer(
        row["question"].strip(),
        row["context"],
        truncation="only_second",
        max_length=length,
        stride=stride,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    windows = []
    for number, mapping in enumerate(encoded["offset_mapping"]):
        offsets = {at: mapping[at] for at, side in enumerate(encoded.sequence_ids(number)) if side}
        inputs = {name: encoded[name][number] for name in tokenizer.model_input_names}
        ends = [0, 0]
        if row["answers"]["text"]:
            start = row["answers"]["answer_start"][0]
            end = start + len(row["answers"]["text"][0])
            inside = [at for at, (a, b) in offsets.items() if a < b and a < end and b > start]
            if inside and offsets[inside[0]][0] <= start and offsets[inside[-1]][1] >= end:
                ends = [inside[0], inside[-1]]
        positions = {"start_positions": ends[0], "end_positions": ends[1]}
        windows.append(Window(inputs | positions, offsets))
    return windows
