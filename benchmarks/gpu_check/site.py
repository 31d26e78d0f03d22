"""Where the GPU check works: the unpacked archive, and what it finds on the node."""

import json
import os
import sys
import tarfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gpu_check.jobs import CheckError, Jobs
from suite.measured_run import Command

SOURCE = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Node:
    library_folders: list[str] = field(default_factory=list)
    cards: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)


@dataclass
class Site:
    work: Path
    jobs: Jobs
    is_rehearsal: bool
    node: Node = field(default_factory=Node)
    # The archive's build.json.
    build: dict[str, Any] = field(default_factory=dict)
    # By check, its measurements.
    figures: dict[str, Any] = field(default_factory=dict)

    @property
    def bundle(self) -> Path:
        return self.work / "nlptrain-gpu"

    @property
    def program(self) -> Path:
        return self.bundle / "bin" / ("nlptrain-simulated" if self.is_rehearsal else "nlptrain")

    def in_bundle(self, *command: str | Path) -> Command:
        folders = [*self.node.library_folders, os.environ.get("LD_LIBRARY_PATH")]
        variables = [f"LD_LIBRARY_PATH={':'.join(filter(None, folders))}"]
        if self.is_rehearsal:
            variables += ["NLPTRAIN_SIMULATED_GPU=1", "CUDA_VISIBLE_DEVICES=0"]
        else:
            variables += ["NLPTRAIN_REQUIRE_GPU=1"]
        return ["env", *variables, self.bundle / "run", *command]

    def on_ranks(self, ranks: int, *command: str | Path, one_card: bool = False) -> Command:
        """The ranks share the first GPU if they are asked to, or if there are too few."""
        launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-np", str(ranks)]
        if one_card or ranks > len(self.node.cards):
            first = os.environ.get("CUDA_VISIBLE_DEVICES", "").partition(",")[0] or "0"
            launcher += ["env", f"CUDA_VISIBLE_DEVICES={first}", "share-gpu"]
        return self.in_bundle(*launcher, *command)


def printed_json(output: str) -> Any:
    """The last object among a command's output and warnings."""
    return json.loads([line for line in output.splitlines() if line.startswith('{"')][-1])


def prepare(site: Site, archive: Path, deadline: float) -> str:
    # In a process of its own, which can be stopped if a driver hangs.
    probe = site.jobs.start("pytorch", [sys.executable, SOURCE / "benchmarks", "gpu_check.probe"])
    try:
        with tarfile.open(archive) as packed:
            packed.extractall(site.work, filter="data")
        site.build = json.loads((site.bundle / "build.json").read_text(encoding="utf-8"))
    except (tarfile.TarError, EOFError, FileNotFoundError) as error:
        raise CheckError(f"{archive} was not made by scripts/gpu-check --pack\n{error}") from None
    site.node = Node(**printed_json(probe.finish(deadline)))
    require_fit(site)
    version = site.jobs.run("version", site.in_bundle(site.program, "--version"), deadline)
    return version.partition("\n")[0]


def require_fit(site: Site) -> None:
    """LibTorch keeps its binary interface only within a minor release, and CUDA within a major."""
    for name, title, parts in [("torch", "PyTorch", 2), ("cuda", "PyTorch's CUDA", 1)]:
        found, built = site.node.versions[name], site.build[name]
        if found.split(".")[:parts] != built.split(".")[:parts]:
            raise CheckError(f"{title} is {found}, but the archive was built for {built}")
    if not site.node.cards and not site.is_rehearsal:
        raise CheckError("PyTorch sees no GPU; --cpu rehearses without one")
