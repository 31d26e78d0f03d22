"""Reads what a sweep leaves."""

import json
import re

import program
from file_server import files_in


def summary(folder):
    return json.loads((folder / "summary.json").read_text(encoding="utf-8"))


def begun(log):
    """The trials that a launch took up, in order."""
    return re.findall(r"(?:starting|resuming) (\S+_[0-9a-f]{10}) on ", log)


def outcome(folder):
    """All of a trial that does not depend on the clock, the host, or where the folder is."""
    run = program.Run(folder, "")
    files = files_in(folder)
    kept = (
        "model/",
        "predictions/",
        str(run.checkpoint(run.results()["step"]).relative_to(folder)),
    )
    return {name: content for name, content in files.items() if name.startswith(kept)} | {
        "results": run.results() | {"hardware": None},
        "losses": [(event["step"], event["loss"]) for event in run.events("train")],
    }


def train_alone(trial, output, **options):
    program.run("nlptrain", "--config", trial / "config.json", f"--output_dir={output}", **options)
    return output
