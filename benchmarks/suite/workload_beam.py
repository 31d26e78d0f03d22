"""Beam search on one batch of stories, to summaries of one length, against `generate`."""

import json
import sys
from pathlib import Path
from typing import Any

from suite import recipes
from suite.measured_run import Command, run_measured, seconds_to_lines
from suite.report import Ratio, Result, Row
from suite.workbench import Workbench

STORIES = 8
BEAM_SIZE = 5
NO_REPEAT_NGRAM = 3
TARGET = 2.0


def seconds_to_predict(
    bench: Workbench, model: Path | str, texts: Path, count: int, settings: dict[str, Any]
) -> float:
    """From the log line that ends loading and tokenising to the last output."""
    hardware = {
        "device": "cpu",
        "precision": "fp32",
        "threads": bench.options.threads,
        "cache_dir": bench.work / "cache",
    }
    # A link to standard output, so that the outputs come as JSON, which no log line is.
    output = bench.work / "outputs.jsonl"
    if not output.is_symlink():
        output.symlink_to("/dev/stdout")
    command: Command = [
        *("nlptrain", "predict", "--model", model, "--input", texts, "--output", output),
        *(f"--{key}={value}" for key, value in (hardware | settings).items()),
    ]
    last_output = rf'"index": ?{count - 1}\b'
    loaded, done = seconds_to_lines(command, [f" input: {count} examples", last_output])
    return done - loaded


def our_seconds(bench: Workbench, model: Path, stories: Path) -> float:
    settings = {
        "eval.batch_size": STORIES,
        "generate.beam_size": BEAM_SIZE,
        "generate.min_length": bench.options.summary_tokens,
        "generate.max_length": bench.options.summary_tokens,
        "generate.no_repeat_ngram": NO_REPEAT_NGRAM,
    }
    return seconds_to_predict(bench, model, stories, STORIES, settings)


def peer_seconds(bench: Workbench, model: Path, stories: Path) -> float:
    tokens = bench.options.summary_tokens
    flags = [f"--threads={bench.options.threads}", f"--tokens={tokens}"]
    flags += [f"--beam-size={BEAM_SIZE}", f"--no-repeat-ngram={NO_REPEAT_NGRAM}"]
    measured = json.loads(bench.run_peer("peers.beam", [model, stories, *flags]).output)
    if measured["tokens"] != STORIES * tokens:
        sys.exit(f"generate wrote {measured['tokens']} tokens, not {STORIES * tokens}")
    return float(measured["seconds"])


def beam(bench: Workbench) -> Result:
    stories = recipes.write_long_stories(bench, STORIES)
    # Only training exports a summariser. The first step of the warm-up leaves it as good as new.
    config = bench.write_config(recipes.bertsumabs_settings(bench, stories, batch_size=1, steps=1))
    run_measured(["nlptrain", "train", "--config", config])
    ours, peer = [], []
    for _ in bench.rounds():
        ours.append(our_seconds(bench, bench.run / "model", stories))
        peer.append(peer_seconds(bench, bench.run / "model", stories))
    name = f"{STORIES} summaries of {bench.options.summary_tokens} tokens"
    return Result([Row(name, "s", ours, peer, Ratio.SPEED_UP, TARGET)], {})
