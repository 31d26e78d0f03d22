"""What a GPU's host does in a step, with and without CUDA graphs. It needs no GPU."""

import json
from collections import defaultdict

from gpu_check.workloads import Config, full_workloads
from suite.measured_run import run_measured
from suite.report import Ratio, Result, Row
from suite.workbench import Workbench

TIME_TARGET = 0.5
# Enough for nearly all shapes to have been captured.
WARM_UP_STEPS = 60


def narrowed(settings: Config) -> Config:
    """The host's work depends on the layers and the tokens, and not on the widths."""
    narrow = {"width": 32, "heads": 2, "ff": 32}
    model = settings["model"] | narrow
    if "decoder" in model:
        model["decoder"] = model["decoder"] | {"heads": 2, "ff": 32}
    if "kv_heads" in model:
        model["kv_heads"] = 1
    return settings | {"model": model, "bench": settings["bench"] | {"vocabulary": 250}}


def host_step(bench: Workbench, settings: Config, graphs: bool) -> dict[str, float]:
    steps = bench.options.steps or 40
    settings = settings | {
        "device": "cuda",
        "precision": "bf16",
        "gpu": {"graphs": graphs, "self_test": False},
        "bench": settings["bench"] | {"warmup_steps": WARM_UP_STEPS, "steps": steps},
    }
    output = run_measured(["nlptrain-gpu-host", bench.write_config(settings)]).output
    figures: dict[str, float] = json.loads(output)
    return figures | {"seconds": 1e3 * figures["seconds"]}


def gpu_host(bench: Workbench) -> Result:
    measures = [
        ("launches", "Launches", "a step", None),
        ("allocations", "Allocations", "a step", None),
        ("seconds", "Host time", "ms", TIME_TARGET),
    ]
    turns: dict[tuple[str, bool], list[dict[str, float]]] = defaultdict(list)
    for _ in bench.rounds():
        for name, settings in full_workloads().items():
            for graphs in (True, False):
                turns[name, graphs].append(host_step(bench, narrowed(settings), graphs))
    rows = [
        Row(
            f"{label} of {name}, against no graphs",
            unit,
            [turn[key] for turn in turns[name, True]],
            [turn[key] for turn in turns[name, False]],
            Ratio.COST,
            target,
        )
        for name in full_workloads()
        for key, label, unit, target in measures
    ]
    return Result(rows, {})
