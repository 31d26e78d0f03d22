"""The short form of benchmarks/soak.py, and step counts that no test could reach by training."""

import json
import math

import h5py
import numpy as np
import pytest

import tiny_tasks
from digests import digest_of
from suite import soak_steps


def test_memory_and_descriptors_stay_flat(tmp_path):
    parts = soak_steps.soak(tmp_path, steps=2000, seed=7)
    assert soak_steps.leaks(parts, allowed_mib=1) == [], parts


def set_step(checkpoint, step):
    with h5py.File(checkpoint, "r+") as file:
        manifest = json.loads(file["manifest"][()].tobytes())
        manifest["state"] |= {"step": step, "updates": step}
        text = json.dumps(manifest).encode()
        for name, content in [("manifest", text), ("manifest_digest", digest_of(text))]:
            del file[name]
            file[name] = np.frombuffer(content, np.uint8)


@pytest.mark.parametrize("boundary", [2**31, 2**32])
def test_the_step_count_passes_32_bits(boundary, tmp_path):
    data = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "classification", 8)
    settings = {"data.train": data, "data.valid": data, "eval.metric": "loss"}
    settings |= {"train.batch_size": 2, "train.save_every": 4}
    first = tiny_tasks.train(tmp_path, "classification", settings)
    (first.folder / "results.json").unlink()
    set_step(first.checkpoint(1).rename(first.checkpoint(boundary - 4)), boundary - 4)

    # No setting may pass 31 bits, but a count of epochs can lead there.
    last = boundary + 4
    settings |= {"train.max_steps": None, "train.epochs": last // 4}
    run = tiny_tasks.train(tmp_path, "classification", settings)
    steps = list(range(boundary - 3, last + 1))
    events = run.events("train")[1:]
    assert [event["step"] for event in events] == [4 * event["epoch"] for event in events] == steps
    assert all(math.isfinite(event["loss"]) for event in events)
    assert len({event["loss"] for event in run.events("valid")}) == 3
    assert run.results()["resume"]["state"]["updates"] == run.results()["step"] == last
    assert run.results()["best_step"] in [1, boundary, last]
    kept = sorted((run.folder / "checkpoints").iterdir())
    assert kept == [run.checkpoint(step) for step in [boundary - 4, boundary, last]]
