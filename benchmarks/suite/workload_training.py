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
TUNED_MATRIX_SHARE_TARGET = 0.92
# The stories of a step that PyTorch takes at once. A whole shipped batch would need over 30 GB.
PEER_STORIES = 4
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


def matrix_rows(ours: list[Turn], rates: list[MatrixRates], target: float) -> list[Row]:
    return [
        Row(
            "Useful arithmetic, against the faster SGEMM",
            "GFLOP/s",
            [turn.flops_per_second() / 1e9 for turn in ours],
            [max(rate.ours, rate.peer) / 1e9 for rate in rates],
            Ratio.RATE,
            target,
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
    matrix_target: float = MATRIX_SHARE_TARGET,
    accumulates: bool = False,
) -> Result:
    """A step that `accumulates` is long enough to need no warm-up."""
    warm_up = 0 if accumulates else WARM_UP_STEPS
    micro_batch = PEER_STORIES if accumulates else None
    is_fp32 = bench.options.precision == "fp32"
    config = bench.write_config(settings)
    sides: dict[str, list[Turn]] = defaultdict(list)
    rates = []
    for _ in bench.rounds():
        if is_fp32:
            rates.append(measure_matrix_rates(bench))
        sides["nlptrain"].append(our_turn(bench, config, warm_up))
        for variant in ("default", *tunings):
            sides[variant].append(
                peer_turn(bench, sides["nlptrain"][-1], variant, micro_batch=micro_batch)
            )

    ours, peer = sides["nlptrain"], sides["default"]
    rows = [
        Row("Step", "s", step_seconds(ours), step_seconds(peer), Ratio.SPEED_UP, target),
        *tuned_peer_rows(sides, tunings),
        memory_row(ours, peer, memory_target),
        *(matrix_rows(ours, rates, matrix_target) if is_fp32 else []),
    ]
    return Result(rows, turns_json(sides))


def total_steps(bench: Workbench, timed_by_default: int) -> int:
    return WARM_UP_STEPS + (bench.options.steps or timed_by_default)


def mrpc_small(bench: Workbench) -> Result:
    pairs, steps = recipes.read_mrpc(bench), total_steps(bench, 4)
    settings = recipes.mrpc_settings(bench, bench.options.small_model, pairs, steps)
    tunings = list(TUNINGS) if bench.options.compile else ["sorted"]
    return compare(bench, settings, 2.0, tunings, matrix_target=TUNED_MATRIX_SHARE_TARGET)


def mrpc_base(bench: Workbench) -> Result:
    pairs, steps = recipes.read_mrpc(bench), total_steps(bench, 2)
    settings = recipes.mrpc_settings(bench, bench.options.base_model, pairs, steps)
    return compare(bench, settings, 2.0, matrix_target=TUNED_MATRIX_SHARE_TARGET)


def bertsumabs(bench: Workbench) -> Result:
    batch_size, steps = 4, total_steps(bench, 1)
    stories = recipes.write_long_stories(bench, batch_size * steps)
    settings = recipes.bertsumabs_settings(bench, stories, batch_size, steps)
    return compare(bench, settings, 1.6, matrix_target=TUNED_MATRIX_SHARE_TARGET)


def shipped_batch_size(config: str) -> int:
    return int(recipes.shipped_config(config)["train"]["batch_size"])


def bertsumabs_shipped(bench: Workbench) -> Result:
    batch_size, steps = shipped_batch_size("cnndm"), bench.options.steps or 1
    stories = recipes.write_long_stories(bench, batch_size * steps)
    settings = recipes.bertsumabs_settings(bench, stories, batch_size, steps)
    return compare(bench, settings, 1.6, matrix_target=TUNED_MATRIX_SHARE_TARGET, accumulates=True)


def bart_shipped(bench: Workbench) -> Result:
    batch_size, steps = shipped_batch_size("cnndm-bart"), bench.options.steps or 1
    stories = recipes.write_long_stories(bench, batch_size * steps)
    settings = recipes.bart_settings(bench, stories, batch_size, steps)
    return compare(bench, settings, 1.8, accumulates=True)


def tagging_shipped(bench: Workbench) -> Result:
    data, steps = bench.data_set("wnut17") / "train.conll", total_steps(bench, 6)
    settings = recipes.token_settings(bench, "tagging", data, shipped_batch_size("wnut17"), steps)
    return compare(bench, settings, 2.0)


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
    settings = recipes.lm_settings(bench, total_steps(bench, 2))
    return compare(bench, settings, 1.5, matrix_target=TUNED_MATRIX_SHARE_TARGET)


def lora(bench: Workbench) -> Result:
    settings = recipes.chat_settings(bench, total_steps(bench, 3), rank=16)
    return compare(bench, settings, 2.5, ["sorted"], memory_target=0.5)


def chat(bench: Workbench) -> Result:
    return compare(bench, recipes.chat_settings(bench, total_steps(bench, 3), rank=0), 2.0)
