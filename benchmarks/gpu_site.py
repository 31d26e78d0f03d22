"""Where the GPU check works, and what it finds on the node."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpu_jobs import CheckError, Jobs
from measured_run import Command

OLDEST_TORCH = (2, 11)


@dataclass(frozen=True)
class Site:
    work: Path
    jobs: Jobs
    is_rehearsal: bool

    @property
    def bundle(self) -> Path:
        return self.work / "nlptrain-deps"

    @property
    def build(self) -> Path:
        return self.work / "build"

    def in_bundle(self, *command: str | Path) -> Command:
        return [self.bundle / "run", *command]


@dataclass(frozen=True)
class Node:
    torch_dir: str
    # Each GPU's compute capability, as CMake names it.
    architectures: list[str]
    has_transformers: bool
    facts: dict[str, str]


def printed_json(output: str) -> Any:
    """The last object among a command's output and warnings."""
    return json.loads([line for line in output.splitlines() if line.startswith('{"')][-1])


def inspect_node(site: Site, deadline: float) -> Node:
    """PyTorch is imported in a process of its own, which can be stopped if a driver hangs."""
    command: Command = [sys.executable, Path(__file__).with_name("gpu_probe.py")]
    found = printed_json(site.jobs.run("pytorch", command, deadline))
    versions = {
        name: site.jobs.run(name, [program, "--version"], deadline).splitlines()
        for name, program in [("c++", os.environ.get("CXX", "c++")), ("cmake", "cmake")]
    }
    nvcc = site.jobs.run("nvcc", ["nvcc", "--version"], deadline)
    facts = found["facts"] | {
        "nvcc": nvcc.partition("release ")[2].partition(",")[0],
        "Compiler": versions["c++"][0],
        "CMake": versions["cmake"][0],
        "Cores": str(len(os.sched_getaffinity(0))),
    }
    return Node(found["torch_dir"], found["architectures"], found["has_transformers"], facts)


def require_fit(node: Node, is_rehearsal: bool) -> None:
    torch, cuda, nvcc = (node.facts[name] for name in ("PyTorch", "PyTorch's CUDA", "nvcc"))
    if tuple(map(int, torch.split(".")[:2])) < OLDEST_TORCH:
        raise CheckError(f"PyTorch is {torch}, and must be 2.11 or later")
    if cuda.partition(".")[0] != nvcc.partition(".")[0]:
        raise CheckError(f"nvcc is {nvcc}, but PyTorch's CUDA is {cuda}")
    if not node.architectures and not is_rehearsal:
        raise CheckError("PyTorch sees no GPU; --cpu rehearses without one")
