"""A language model that trains in a moment, for tests of how a job is launched."""

import json

import language_models
import program


def write_config(folder, steps):
    """Dropout is on, every step is logged, and no step depends on how many there are."""
    config = {
        "task": "lm",
        "device": "cpu",
        "threads": 1,
        "cache_dir": str(folder / "cache"),
        "data.train": str(language_models.write_toy_text(folder / "train.txt", 400)),
        "data.valid": str(language_models.write_toy_text(folder / "valid.txt", 20)),
        "data.max_length": 16,
        "train": {
            "max_steps": steps,
            "schedule": "constant",
            "warmup_steps": 0,
            "lr": 0.01,
            "log_every": 1,
        },
        "eval.every": 100,
    }
    path = folder / "config.json"
    path.write_text(json.dumps(config | language_models.TINY), encoding="utf-8")
    return path


def train_unbroken(config, output, ranks):
    program.run("nlptrain", "--config", config, f"--output_dir={output}", ranks=ranks)
    return output


def outcome(folder):
    """All that must be the same, to the bit, however the job was launched or interrupted."""
    run = program.Run(folder, "")
    return {
        "losses": [(event["step"], event["loss"]) for event in run.events("train")],
        "validations": run.events("valid"),
        "checkpoint": run.checkpoint(run.results()["step"]).read_bytes(),
        "model": {path.name: path.read_bytes() for path in run.model.iterdir()},
    }
