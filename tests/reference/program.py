"""Runs the built programs as a user would, and reads what they leave."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

TIMEOUT_SECONDS = 600
MPIRUN = ["mpirun", "--oversubscribe", "--bind-to", "none"]
# The ranks share one node, and looking for networks would slow every start, even of a lone rank.
ONE_NODE = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm"}


def mpirun(ranks):
    return [*MPIRUN, "-np", ranks]


def run(*command, ranks=1, launcher=None, stdin="", environment=None, status=0):
    """Fails unless the command exits with `status`. None in `environment` unsets a variable.

    `launcher` goes before the command, in the place of the mpirun that `ranks` would give.
    """
    launcher = launcher or (mpirun(ranks) if ranks > 1 else [])
    variables = os.environ | ONE_NODE | (environment or {})
    result = subprocess.run(
        [str(word) for word in [*launcher, *command]],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env={name: str(value) for name, value in variables.items() if value is not None},
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    assert result.returncode == status, f"{result.args}\n{result.stdout[-2000:]}\n{result.stderr}"
    return result


def flags(settings):
    return [
        f"--{key}={value if isinstance(value, str | Path) else json.dumps(value)}"
        for key, value in settings.items()
    ]


def read_records(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


@dataclass
class Run:
    folder: Path
    stderr: str

    @property
    def model(self):
        return self.folder / "model"

    def results(self):
        return json.loads((self.folder / "results.json").read_text(encoding="utf-8"))

    def events(self, kind):
        events = read_records(self.folder / "metrics.jsonl")
        return [event for event in events if event["event"] == kind]

    def predictions(self, split):
        return read_records(self.folder / "predictions" / f"{split}.jsonl")

    def checkpoint(self, step):
        return self.folder / "checkpoints" / f"step-{step:08}.h5"


def train(work, settings, command="train", **options):
    """Trains in `work`, by default a summariser. The keys of `settings` are dotted, like flags."""
    work.mkdir(parents=True, exist_ok=True)
    config = work / "config.json"
    common = {
        "task": "summarization",
        "output_dir": str(work / "run"),
        "cache_dir": str(work / "cache"),
        "device": "cpu",
        "precision": "fp32",
        "threads": 1,
        "train": {"log_every": 1},
    }
    config.write_text(json.dumps(common), encoding="utf-8")
    result = run("nlptrain", command, "--config", config, *flags(settings), **options)
    return Run(work / "run", result.stderr)


def tokenize(model, lines, **options):
    text = "".join(line + "\n" for line in lines)
    output = run("nlptrain", "tokenize", "--model", model, stdin=text, **options).stdout
    return [[int(word) for word in line.split()] for line in output.splitlines()]


def predict(model, source, work, settings, **options):
    """Returns the summaries, with newlines between their sentences."""
    output = work / "predicted.jsonl"
    paths = ["--model", model, "--input", source, "--output", output]
    run("nlptrain", "predict", *paths, *flags({"threads": 1} | settings), **options)
    return [record["prediction"] for record in read_records(output)]
