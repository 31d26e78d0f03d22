"""The share of a BertSumAbs run that goes to validation, at the rhythm of configs/cnndm.json."""

import shutil

from suite import recipes
from suite.measured_run import seconds_to_lines
from suite.report import Ratio, Result, Row
from suite.run_metrics import train_events
from suite.workbench import Workbench
from suite.workload_beam import STORIES

BATCH_SIZE = 4
STEPS = 2


def validation(bench: Workbench) -> Result:
    """Both times are scaled up from a few stories."""
    stories = recipes.write_long_stories(bench, STORIES)
    settings = recipes.bertsumabs_settings(bench, stories, BATCH_SIZE, STEPS)
    settings["data"]["valid"] = stories
    settings["generate"] = dict.fromkeys(("min_length", "max_length"), bench.options.summary_tokens)
    config = bench.write_config(settings)
    shipped = recipes.shipped_config("cnndm")
    trained = shipped["eval"]["every"] * shipped["train"]["batch_size"]
    validated = shipped["eval"]["max_examples"]
    validating, training = [], []
    for _ in bench.rounds():
        shutil.rmtree(bench.run, ignore_errors=True)
        lines = [f" step {STEPS}/", f" valid at step {STEPS}:"]
        stepped, scored = seconds_to_lines(["nlptrain", "train", "--config", config], lines)
        validating.append((scored - stepped) / STORIES * validated)
        training.append(train_events(bench.run)[-1]["seconds"] / BATCH_SIZE * trained)
    name = f"Validating on {validated:,} stories, against training on {trained:,}"
    return Result([Row(name, "s", validating, training, Ratio.COST)], {})
