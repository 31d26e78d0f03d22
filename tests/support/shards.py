"""Weights split over several files, laid out as transformers does it."""

import json
from pathlib import Path


def write_shards(weights, path, save, count=3):
    """`path` is where the unsplit file would be."""
    names = [f"{path.stem}-{i + 1:05}-of-{count:05}{path.suffix}" for i in range(count)]
    weight_map = {key: names[i % count] for i, key in enumerate(weights)}
    for name in names:
        save({key: weights[key] for key in weights if weight_map[key] == name}, path.parent / name)
    Path(f"{path}.index.json").write_text(json.dumps({"weight_map": weight_map}))
