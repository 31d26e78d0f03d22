"""Reads the metrics that an nlptrain run leaves."""

import json
from pathlib import Path
from typing import Any


def train_events(run: Path) -> list[dict[str, Any]]:
    lines = (run / "metrics.jsonl").read_text(encoding="utf-8").splitlines()
    return [event for event in map(json.loads, lines) if event["event"] == "train"]
