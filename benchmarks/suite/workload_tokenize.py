"""Tokenising every line of the stories, against Hugging Face's `tokenizers`."""

import json
import re
import sys
from pathlib import Path

from suite.measured_run import run_measured
from suite.report import Ratio, Result, Row
from suite.workbench import Workbench


def write_story_lines(bench: Workbench) -> Path:
    folder = bench.data_set("cnndm")
    stories = sorted(folder.glob("*/*.story"))
    if not stories:
        sys.exit(f"{folder}: expected folders of .story files")
    path = bench.work / "lines.txt"
    with path.open("w", encoding="utf-8") as file:
        for story in stories:
            lines = story.read_text(encoding="utf-8").splitlines()
            file.writelines(line + "\n" for line in lines if line.strip())
    return path


def take_turns(bench: Workbench, text: Path, threads: int) -> tuple[float, float, int]:
    """nlptrain's seconds, the peer's, and the ids that each made."""
    command = ["nlptrain", "tokenize", "--model", bench.options.encoder]
    variables = {"OMP_NUM_THREADS": str(threads), "RAYON_NUM_THREADS": str(threads)}
    whole = run_measured(command, variables, stdin=text)
    # Second, because a cold start here would flatter the difference.
    start_up = run_measured(command, variables)
    ids = sum(1 for _ in re.finditer(r"\d+", whole.output))

    arguments = [bench.options.encoder, str(text)]
    peer = json.loads(bench.run_peer("peers.tokenize", arguments, variables=variables).output)
    if peer["ids"] != ids:
        sys.exit(f"nlptrain made {ids} ids, but tokenizers made {peer['ids']}")
    return whole.seconds - start_up.seconds, peer["seconds"], ids


def tokenize(bench: Workbench) -> Result:
    text = write_story_lines(bench)
    times: dict[int, tuple[list[float], list[float]]] = {
        threads: ([], []) for threads in (bench.options.threads, 1)
    }
    for _ in bench.rounds():
        for threads, (ours, peer) in times.items():
            our_seconds, peer_seconds, ids = take_turns(bench, text, threads)
            ours.append(our_seconds)
            peer.append(peer_seconds)
    rows = [
        Row(f"All stories, {threads} thread(s)", "s", ours, peer, Ratio.SPEED_UP, 1)
        for threads, (ours, peer) in times.items()
    ]
    return Result(rows, {"bytes": text.stat().st_size, "ids": ids})
