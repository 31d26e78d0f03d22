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


def answer_positions(answers: dict[str, Any], offsets: dict[int, tuple[int, int]]) -> list[int]:
    if not answers["text"]:
        return [0, 0]
    start = answers["answer_start"][0]
    end = start + len(answers["text"][0])
    inside = [at for at, (a, b) in offsets.items() if start < b and a < min(b, end)]
    is_whole = inside and offsets[inside[0]][0] <= start and offsets[inside[-1]][1] >= end
    return [inside[0], inside[-1]] if is_whole else [0, 0]


def windows_of(tokenizer: Any, row: dict[str, Any], length: int, stride: int) -> list[Window]:
    """Cut here, since the overflow of `tokenizers` 0.23 loses what is past `length` tokens."""
    pair = row["question"].strip(), row["context"]
    encoded = tokenizer(*pair, return_offsets_mapping=True, verbose=False)
    sides = encoded.sequence_ids()
    first, count = sides.index(1), sides.count(1)
    room = length - (len(sides) - count)
    windows = []
    for begin in range(0, max(count - stride, 1), room - stride):
        own = range(first + begin, first + min(begin + room, count))
        kept = [*range(first), *own, *range(first + count, len(sides))]
        inputs = {name: [encoded[name][at] for at in kept] for name in tokenizer.model_input_names}
        offsets = {at - begin: encoded["offset_mapping"][at] for at in own}
        start, end = answer_positions(row["answers"], offsets)
        windows.append(Window(inputs | {"start_positions": start, "end_positions": end}, offsets))
    return windows
