"""Translating Multi30k's validation sentences, against `generate` and CTranslate2."""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from suite import recipes
from suite.measured_run import run_measured
from suite.report import Ratio, Result, Row
from suite.workbench import Workbench
from suite.workload_beam import seconds_to_predict

SEARCH = {"eval.batch_size": 32, "generate.beam_size": 4, "generate.max_length": 128}
PEERS = {"transformers": ("generate", 2.0), "ctranslate2": ("CTranslate2", None)}


def write_sentences(bench: Workbench) -> Path:
    count = bench.options.sentences
    lines = (bench.data_set("multi30k") / "val.en").read_text(encoding="utf-8").splitlines()
    if len(lines) < count:
        sys.exit(f"--sentences: Multi30k's validation set has only {len(lines)}")
    path = bench.work / "sentences.txt"
    path.write_text("".join(line + "\n" for line in lines[:count]), encoding="utf-8")
    return path


def peer_result(bench: Workbench, library: str, sentences: Path) -> Any:
    flags = [f"--{key.partition('.')[2]}={value}" for key, value in SEARCH.items()]
    flags += [f"--threads={bench.options.threads}", f"--prefix={recipes.T5_PREFIX}"]
    arguments = [library, bench.options.translator, str(sentences), *flags]
    return json.loads(bench.run_peer("peers.translate", arguments).output)


def t5_beam(bench: Workbench) -> Result:
    model, count = bench.options.translator, bench.options.sentences
    sentences = write_sentences(bench)
    # The peers do not read the model's settings for the task.
    own = {"generate.model_defaults": False, "data.max_unknown": 1}
    settings = SEARCH | own | {"data.prefix": recipes.T5_PREFIX}
    paths = ["--model", model, "--input", str(sentences), "--output", "-", "--device=cpu"]
    flags = [f"--{key}={value}" for key, value in settings.items()]
    flags += [f"--cache_dir={bench.work / 'cache'}"]
    ours = run_measured(["nlptrain", "predict", *paths, *flags]).output.splitlines()

    seconds: dict[str, list[float]] = defaultdict(list)
    same = {}
    for _ in bench.rounds():
        seconds["nlptrain"].append(seconds_to_predict(bench, model, sentences, count, settings))
        for library in PEERS:
            result = peer_result(bench, library, sentences)
            seconds[library].append(result["seconds"])
            same[library] = sum(a == b for a, b in zip(ours, result["outputs"], strict=True))
    rows = [
        Row(
            f"{count} sentences, against {name}; {same[library]} outputs the same",
            "s",
            seconds["nlptrain"],
            seconds[library],
            Ratio.SPEED_UP,
            target,
        )
        for library, (name, target) in PEERS.items()
    ]
    return Result(rows, {"same_outputs": same})
