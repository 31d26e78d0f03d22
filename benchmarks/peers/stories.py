"""Articles as lists of sentences: from CNN/DailyMail `.story` files, to and from JSONL."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict


class Story(TypedDict):
    """nlptrain takes these lists as they are, so its sentence splitter plays no part."""

    article: list[str]
    highlights: list[str]


def read_story(path: Path) -> Story:
    """Each paragraph, which is seldom more than two sentences, stands for one."""
    body, *highlights = path.read_text(encoding="utf-8").split("@highlight")
    return {
        "article": [line.strip() for line in body.split("\n") if line.strip()],
        "highlights": [" ".join(highlight.split()) for highlight in highlights],
    }


def write_jsonl(path: Path, stories: Iterable[Story]) -> Path:
    path.write_text("".join(json.dumps(story) + "\n" for story in stories), encoding="utf-8")
    return path


def read_jsonl(path: Path) -> list[Story]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
