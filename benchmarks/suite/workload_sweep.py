"""A sweep of equal trials on two ranks against one, of one thread each, from cold caches."""

import shutil

from suite import recipes
from suite.measured_run import run_measured
from suite.report import Ratio, Result, Row
from suite.workbench import Workbench, launcher

TARGET = 0.6
SEEDS = [38, 39, 40, 41]
STEPS = 8


def sweep(bench: Workbench) -> Result:
    steps = bench.options.steps or STEPS
    settings = recipes.mrpc_settings(
        bench, bench.options.small_model, recipes.read_mrpc(bench), steps
    )
    config = bench.write_config(settings | {"threads": 1, "sweep": {"grid": {"seed": SEEDS}}})
    # The model's download is not the sweep's time.
    run_measured(["nlptrain", "train", "--config", config, "--train.max_steps=1"])
    seconds: dict[int, list[float]] = {1: [], 2: []}
    for _ in bench.rounds():
        for ranks, taken in seconds.items():
            for folder in (bench.run, bench.work / "cache"):
                shutil.rmtree(folder)
            command = [*launcher(ranks), "nlptrain", "sweep", "--config", config]
            taken.append(run_measured(command).seconds)
    name = f"{len(SEEDS)} trials on 2 ranks, against 1"
    return Result([Row(name, "s", seconds[2], seconds[1], Ratio.COST, TARGET)], {})
