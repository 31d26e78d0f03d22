"""What every workload is given: the options, a scratch folder, and ways to launch the two sides."""

import json
import sys
import tarfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suite.measured_run import Command, MeasuredRun, run_measured

# nlptrain goes first and fills the hub's cache, so a peer need never wait for the network.
PEER_VARIABLES = {"HF_HUB_OFFLINE": "1", "GLOO_SOCKET_IFNAME": "lo"}


@dataclass(frozen=True)
class Options:
    data: Path
    rounds: int
    steps: int | None
    threads: int
    precision: str
    compile: bool
    small_model: str
    base_model: str
    encoder: str
    translator: str
    decoder: str
    bart: str
    summariser: str
    long_encoder: str
    decoder_layers: int
    lm_layers: int
    summary_tokens: int
    sentences: int
    stories: int
    long_tokens: int


def launcher(ranks: int) -> Command:
    return (
        ["mpirun", "--oversubscribe", "--bind-to", "none", "-np", str(ranks)] if ranks > 1 else []
    )


def peer_command(module: str, arguments: Command) -> Command:
    return [sys.executable, Path(__file__).parents[1], module, *arguments]


@dataclass(frozen=True)
class Workbench:
    options: Options
    work: Path

    @property
    def run(self) -> Path:
        """The `output_dir` of every config."""
        return self.work / "run"

    def rounds(self) -> Iterator[int]:
        for number in range(1, self.options.rounds + 1):
            print(f"  round {number} of {self.options.rounds}", file=sys.stderr)
            yield number

    def data_set(self, name: str) -> Path:
        """The folder of that name, unpacked if there is only its archive."""
        if (self.options.data / name).is_dir():
            return self.options.data / name
        path = self.options.data / f"{name}.tar.gz"
        if not path.is_file():
            sys.exit(f"{self.options.data}: expected {name}/ or {path.name}")
        with tarfile.open(path) as archive:
            archive.extractall(self.work, filter="data")
        return self.work / name

    def write_config(self, settings: dict[str, Any], name: str = "config") -> Path:
        common = {
            "output_dir": self.run,
            "cache_dir": self.work / "cache",
            "device": "cpu",
            "precision": self.options.precision,
            "threads": self.options.threads,
            "data.max_unknown": 1,  # Any model's speed may be measured on any text.
        }
        path = self.work / f"{name}.json"
        path.write_text(json.dumps(common | settings, default=str), encoding="utf-8")
        return path

    def run_peer(
        self,
        module: str,
        arguments: Command,
        ranks: int = 1,
        variables: Mapping[str, str] | None = None,
    ) -> MeasuredRun:
        command = [*launcher(ranks), *peer_command(module, arguments)]
        return run_measured(command, {**PEER_VARIABLES, **(variables or {})})
