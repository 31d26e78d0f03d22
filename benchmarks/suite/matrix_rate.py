"""The FLOP/s of a large single-precision matrix product, in nlptrain and in PyTorch."""

import json
from dataclasses import dataclass

from suite.measured_run import run_measured
from suite.workbench import Workbench

# `nlptrain bench` needs a model, which here should cost nothing.
TINY_MODEL = {
    "task": "lm",
    "model": {"layers": 1, "width": 8, "heads": 1, "ff": 8},
    "data": {"max_length": 8},
    "train": {"batch_size": 1},
    "bench": {"steps": 1, "warmup_steps": 0, "vocabulary": 100},
}


@dataclass(frozen=True)
class MatrixRates:
    ours: float
    peer: float


def measure_matrix_rates(bench: Workbench) -> MatrixRates:
    config = bench.write_config(TINY_MODEL, "tiny")
    output = bench.work / "matrix.json"
    run_measured(["nlptrain", "bench", "--config", config, "--output", output])
    return MatrixRates(
        json.loads(output.read_text(encoding="utf-8"))["matrix"]["flops_per_second"],
        float(bench.run_peer("peers.matrix", [f"--threads={bench.options.threads}"]).output),
    )
