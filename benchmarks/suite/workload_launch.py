"""From the start of a process to the start of its first training step, with warm caches."""

import shutil
from pathlib import Path

from suite import recipes
from suite.measured_run import seconds_to_lines
from suite.report import Ratio, Result, Row
from suite.workbench import PEER_VARIABLES, Workbench, peer_command

TARGET = 0.25
PEER_MODULE = "peers.launch"
# The last thing that nlptrain does before its first step is to log this.
PLAN_LINE = r" training [0-9.]+M parameters for "


def our_seconds(bench: Workbench, config: Path) -> float:
    shutil.rmtree(bench.run, ignore_errors=True)
    # Ended early, MPI would leave its files behind in the system's folders.
    variables = {"TMPDIR": str(bench.work)}
    command = ["nlptrain", "train", "--config", str(config)]
    return seconds_to_lines(command, [PLAN_LINE], variables, stop_at_last=True)[0]


def launch(bench: Workbench) -> Result:
    pairs = recipes.read_mrpc(bench)
    config = bench.write_config(recipes.mrpc_settings(bench, bench.options.base_model, pairs, 1))
    arguments = [config, bench.work / "tokenised.pt"]
    # These fill each side's token cache, and the page cache.
    our_seconds(bench, config)
    bench.run_peer(PEER_MODULE, arguments)
    ours, peer = [], []
    for _ in bench.rounds():
        ours.append(our_seconds(bench, config))
        peer += seconds_to_lines(peer_command(PEER_MODULE, arguments), ["^ready$"], PEER_VARIABLES)
    return Result([Row("Launch to first step", "s", ours, peer, Ratio.COST, TARGET)], {})
