"""Turns at generation with a pretrained model, against `generate` and CTranslate2."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suite.measured_run import run_measured
from suite.report import Ratio, Result, Row
from suite.workbench import Workbench
from suite.workload_beam import seconds_to_predict

TARGET_OVER_CTRANSLATE2 = 1.3
PEER_NAMES = {"transformers": "generate", "ctranslate2": "CTranslate2"}


@dataclass(frozen=True)
class Search:
    """nlptrain takes `source` and `settings`. The peers take the same as `texts` and flags."""

    model: str
    source: Path
    settings: dict[str, Any]
    texts: list[str]
    peer_flags: list[str]
    peer: str = "peers.search"


def our_outputs(bench: Workbench, search: Search) -> list[str]:
    output = bench.work / "predictions.jsonl"
    flags = {"model": search.model, "input": search.source, "output": output, "device": "cpu"}
    flags |= {"cache_dir": bench.work / "cache"} | search.settings
    run_measured(["nlptrain", "predict", *(f"--{key}={value}" for key, value in flags.items())])
    with output.open(encoding="utf-8") as lines:
        return [json.loads(line)["prediction"] for line in lines]


def peer_result(bench: Workbench, library: str, search: Search) -> Any:
    texts = bench.work / "texts.json"
    texts.write_text(json.dumps(search.texts), encoding="utf-8")
    flags = [f"--threads={bench.options.threads}", *search.peer_flags]
    return json.loads(bench.run_peer(search.peer, [library, search.model, texts, *flags]).output)


def compare_searches(bench: Workbench, search: Search, noun: str, target: float) -> Result:
    """`target` is for the speed-up over `generate`."""
    ours, count = our_outputs(bench, search), len(search.texts)
    seconds: dict[str, list[float]] = defaultdict(list)
    same = {}
    for _ in bench.rounds():
        seconds["nlptrain"].append(
            seconds_to_predict(bench, search.model, search.source, count, search.settings)
        )
        for library in PEER_NAMES:
            result = peer_result(bench, library, search)
            seconds[library].append(result["seconds"])
            # By words, because nlptrain puts each sentence of a summary on a line.
            outputs = zip(ours, result["outputs"], strict=True)
            same[library] = sum(a.split() == b.split() for a, b in outputs)
    rows = [
        Row(
            f"{count} {noun}, against {name}; {same[library]} outputs the same",
            "s",
            seconds["nlptrain"],
            seconds[library],
            Ratio.SPEED_UP,
            target if library == "transformers" else TARGET_OVER_CTRANSLATE2,
        )
        for library, name in PEER_NAMES.items()
    ]
    return Result(rows, {"same_outputs": same})
