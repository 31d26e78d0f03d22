"""Weak scaling from one rank to two, of one thread each, against PyTorch's DDP."""

from collections import defaultdict

from suite import recipes
from suite.report import Ratio, Result, Row
from suite.training_turns import Turn, our_turn, peer_turn, step_seconds, turns_json
from suite.workbench import Workbench

# DDP rebuilds its buckets in the second step.
WARM_UP_STEPS = 2
TIMED_STEPS = 2
EFFICIENCY_TARGET = 0.9


def repeat_each_batch(pairs: list[recipes.Pair], steps: int, ranks: int) -> list[recipes.Pair]:
    """So that every rank has just the work that one rank has alone."""
    size = recipes.PAIRS_PER_BATCH
    batches = (pairs[step * size : (step + 1) * size] for step in range(steps))
    return [pair for batch in batches for pair in batch * ranks]


def efficiencies(alone: list[Turn], together: list[Turn]) -> list[float]:
    rounds = zip(alone, together, strict=True)
    return [100 * one.step_seconds() / two.step_seconds() for one, two in rounds]


def ranks(bench: Workbench) -> Result:
    pairs, steps = recipes.read_mrpc(bench), WARM_UP_STEPS + (bench.options.steps or TIMED_STEPS)
    configs = {}
    for count in (1, 2):
        repeated = repeat_each_batch(pairs, steps, count)
        settings = recipes.mrpc_settings(bench, bench.options.small_model, repeated, steps, count)
        configs[count] = bench.write_config(settings | {"threads": 1}, f"ranks-{count}")

    sides: dict[str, list[Turn]] = defaultdict(list)
    for _ in bench.rounds():
        for count, config in configs.items():
            turn = our_turn(bench, config, WARM_UP_STEPS, count)
            sides[f"nlptrain-{count}"].append(turn)
            sides[f"peer-{count}"].append(peer_turn(bench, turn, ranks=count))

    ours = efficiencies(sides["nlptrain-1"], sides["nlptrain-2"])
    peer = efficiencies(sides["peer-1"], sides["peer-2"])
    ideal = [100.0]
    seconds = step_seconds(sides["nlptrain-2"]), step_seconds(sides["peer-2"])
    rows = [
        Row("Efficiency, against the ideal", "%", ours, ideal, Ratio.RATE, EFFICIENCY_TARGET),
        Row("Efficiency, against DDP", "%", ours, peer, Ratio.RATE, 1),
        Row("Step on 2 ranks, against DDP", "s", *seconds, Ratio.SPEED_UP, 1),
    ]
    return Result(rows, turns_json(sides))
