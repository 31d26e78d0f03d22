"""Training steps in one process: their time, their memory and their share of the matrix rate."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from suite import recipes
from suite.matrix_rate import MatrixRates, measure_matrix_rates
from suite.report import Ratio, Result, Row
from suite.training_turns import Turn, our_turn, peer_turn, step_seconds, turns_json
from suite.workbench import Workbench

WARM_UP_STEPS = 1
MEMORY_TARGET = 0.75
BART_AND_MODERNBERT_MEMORY_TARGET = 0.7
MATRIX_SHARE_TARGET = 0.75
TUNED_PEER_TARGET = 1.4
TUNINGS = {"sorted": "length-sorted batches", "compiled": "torch.compile"}


def tuned_peer_rows(sides: dict[str, list[Turn]], tunings: Sequence[str]) -> list[Row]:
    """Sorting changes the batches, so these compare real tokens a second."""
    rates = {side: [turn.tokens_per_second() for turn in turns] for side, turns in sides.items()}
    best = max(tunings, key=lambda tuning: statistics.median(rates[tuning]), default=None)
    return [
        Row(
            f"Speed, against {TUNINGS[tuning]}",
            "tokens/s",
            rates["nlptrain"],
            rates[tuning],
            Ratio.RATE,
            TUNED_PEER_TARGET if tuning == best else None,
        )
        for tuning in tunings
    ]


def memory_row(ours: list[Turn], peer: list[Turn], target: float = MEMORY_TARGET) -> Row:
    peaks = [[turn.peak_bytes / 2**30 for turn in turns] for turns in (ours, peer)]
    return Row("Peak memory", "GiB", peaks[0], peaks[1], Ratio.COST, target)


def matrix_rows(ours: list[Turn], rates: list[MatrixRates]) -> list[Row]:
    return [
        Row(
            "Useful arithmetic, against the faster SGEMM",
            "GFLOP/s",
            [turn.flops_per_second() / 1e9 for turn in ours],
            [max(rate.ours, rate.peer) / 1e9 for rate in rates],
            Ratio.RATE,
            MATRIX_SHARE_TARGET,
        ),
        Row(
            "SGEMM, against torch.mm",
            "GFLOP/s",
            [rate.ours / 1e9 for rate in rates],
            [rate.peer / 1e9 for rate in rates],
            Ratio.RATE,
        ),
    ]


def compare(
    bench: Workbench,
    settings: dict[str, Any],
    target: float,
    tunings: Sequence[str] = (),
    memory_target: float = MEMORY_TARGET,
) -> Result:
    config = bench.write_config(settings)
    sides: dict[str, list[Turn]] = defaultdict(list)
    rates = []
    for _ in bench.rounds():
        rates.append(measure_matrix_rates(bench))
        sides["nlptrain"].append(our_turn(bench, config, WARM_UP_STEPS))
        for variant in ("default", *tunings):
            sides[variant].append(peer_turn(bench, sides["nlptrain"][-1], variant))

    ours, peer = sides["nlptrain"], sides["default"]
    rows = [
        Row("Step", "s", step_seconds(ours), step_seconds(peer), Ratio.SPEED_UP, target),
        *tuned_peer_rows(sides, tunings),
        memory_row(ours, peer, memory_target),
        *matrix_rows(ours, rates),
    ]
    return Result(rows, turns_json(sides))


def total_steps(bench: Workbench, timed_by_default: int) -> int:
    return WARM_UP_STEPS + (bench.options.steps or timed_by_default)


def mrpc_small(bench: Workbench) -> Result:
    pairs, steps = recipes.read_mrpc(bench), total_steps(bench, 4)
    settings = recipes.mrpc_settings(bench, bench.options.small_model, pairs, steps)
    return compare(bench, settings, 2.0, list(TUNINGS) if bench.options.compile else ["sorted"])


def mrpc_base(bench: Workbench) -> Result:
    pairs, steps = recipes.read_mrpc(bench), total_steps(bench, 2)
    return compare(bench, recipes.mrpc_settings(bench, bench.options.base_model, pairs, steps), 2.0)


def bertsumabs(bench: Workbench) -> Result:
    batch_size, steps = 4, total_steps(bench, 1)
    stories = recipes.write_long_stories(bench, batch_size * steps)
    return compare(bench, recipes.bertsumabs_settings(bench, stories, batch_size, steps), 1.6)


def t5(bench: Workbench) -> Result:
    return compare(bench, recipes.t5_settings(bench, total_steps(bench, 1)), 1.6)


def bart(bench: Workbench) -> Result:
    batch_size, steps = 4, total_steps(bench, 2)
    stories = recipes.write_long_stories(bench, batch_size * steps)
    settings = recipes.bart_settings(bench, stories, batch_size, steps)
    return compare(bench, settings, 1.8, memory_target=BART_AND_MODERNBERT_MEMORY_TARGET)


def modernbert_mrpc(bench: Workbench) -> Result:
    pairs, steps = recipes.read_mrpc(bench), total_steps(bench, 2)
    settings = recipes.mrpc_settings(bench, bench.options.long_encoder, pairs, steps)
    return compare(bench, settings, 2.0, memory_target=BART_AND_MODERNBERT_MEMORY_TARGET)


def modernbert_long(bench: Workbench) -> Result:
    settings = recipes.long_text_settings(bench, total_steps(bench, 1))
    return compare(bench, settings, 2.0, memory_target=BART_AND_MODERNBERT_MEMORY_TARGET)


def tagging(bench: Workbench) -> Result:
    data, steps = bench.data_set("wnut17") / "train.conll", total_steps(bench, 2)
    return compare(bench, recipes.token_settings(bench, "tagging", data, 32, steps), 2.0)


def qa(bench: Workbench) -> Result:
    data, steps = bench.data_set("squad") / "train-v1.1.part.json", total_steps(bench, 2)
    return compare(bench, recipes.token_settings(bench, "qa", data, 12, steps), 2.0)


def lm(bench: Workbench) -> Result:
    return compare(bench, recipes.lm_settings(bench, total_steps(bench, 2)), 1.5)


def lora(bench: Workbench) -> Result:
    settings = recipes.chat_settings(bench, total_steps(bench, 3), rank=16)
    return compare(bench, settings, 2.5, ["sorted"], memory_target=0.5)


def chat(bench: Workbench) -> Result:
    return compare(bench, recipes.chat_settings(bench, total_steps(bench, 3), rank=0), 2.0)
