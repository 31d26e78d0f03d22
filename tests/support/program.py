"""Runs the built programs as a user would, and reads what they leave."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import hosts

TIMEOUT_SECONDS = 600
MPIRUN = ["mpirun", "--oversubscribe", "--bind-to", "none"]
# The ranks share one node, and looking for networks would slow every start, even of a lone rank.
ONE_NODE = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader"}


def mpirun(ranks):
    return [*MPIRUN, "-np", ranks]


def variables(environment):
    merged = os.environ | ONE_NODE | (environment or {})
    return {name: str(value) for name, value in merged.items() if value is not None}


def run(*command, ranks=1, launcher=None, stdin="", environment=None, status=0):
    """Fails unless the command exits with `status`. None in `environment` unsets a variable.

    `launcher` goes before the command, in the place of the mpirun that `ranks` would give.
    """
    launcher = launcher or (mpirun(ranks) if ranks > 1 else [])
    result = subprocess.run(
        [str(word) for word in [*launcher, *command]],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=variables(environment),
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    assert result.returncode == status, f"{result.args}\n{result.stdout[-2000:]}\n{result.stderr}"
    return result


@contextmanager
def started(*command, log, ranks=1, environment=None):
    """Runs beside the block, at whose end whatever is left of it gets SIGKILL."""
    words = [str(word) for word in [*(mpirun(ranks) if ranks > 1 else []), *command]]
    # Killed, MPI would leave its files behind in the system's folders.
    leftovers = {"TMPDIR": log.parent, "OMPI_MCA_btl_sm_backing_directory": log.parent}
    options = {"env": variables(leftovers | (environment or {})), "stdin": subprocess.DEVNULL}
    with (
        log.open("w") as output,
        subprocess.Popen(words, stdout=output, stderr=output, **options) as process,
    ):
        try:
            yield process
        finally:
            kill_with_ranks(process)


def kill_with_ranks(process):
    if process.poll() is not None:
        return
    lists = Path(f"/proc/{process.pid}/task").glob("*/children")
    ranks = [pid for path in lists for pid in path.read_text().split()]
    for pid in ranks:
        os.kill(int(pid), signal.SIGKILL)
    process.kill()
    # A rank holds its locks until it has ended.
    hosts.wait_for(lambda: not any(Path(f"/proc/{pid}/exe").exists() for pid in ranks), ranks.copy)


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
    stdout: str = ""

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
    return Run(work / "run", result.stderr, result.stdout)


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
