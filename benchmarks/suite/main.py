"""Measures nlptrain against transformers and PyTorch, and prints a table with the targets.

Both sides use the same data, model, precision and threads. They take turns, each in a new process.
A figure is the median over the rounds, with their range.
"""

# This process must stay small and so imports no torch: a child's peak memory starts at its
# parent's.
import argparse
import json
import os
import platform
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

from suite import workload_training
from suite.report import Result, markdown_table, results_json
from suite.workbench import Options, Workbench
from suite.workload_bart_beam import bart_beam
from suite.workload_beam import beam
from suite.workload_generation import generation
from suite.workload_gpu_host import gpu_host
from suite.workload_launch import launch
from suite.workload_ranks import ranks
from suite.workload_sweep import sweep
from suite.workload_t5_beam import t5_beam
from suite.workload_tokenize import tokenize
from suite.workload_validation import validation

WORKLOADS: dict[str, Callable[[Workbench], Result]] = {
    "mrpc-small": workload_training.mrpc_small,
    "mrpc-base": workload_training.mrpc_base,
    "bertsumabs": workload_training.bertsumabs,
    "lm": workload_training.lm,
    "t5": workload_training.t5,
    "bart": workload_training.bart,
    "modernbert-mrpc": workload_training.modernbert_mrpc,
    "modernbert-long": workload_training.modernbert_long,
    "tagging": workload_training.tagging,
    "qa": workload_training.qa,
    "lora": workload_training.lora,
    "chat": workload_training.chat,
    "bertsumabs-shipped": workload_training.bertsumabs_shipped,
    "bart-shipped": workload_training.bart_shipped,
    "tagging-shipped": workload_training.tagging_shipped,
    "validation": validation,
    "beam": beam,
    "t5-beam": t5_beam,
    "bart-beam": bart_beam,
    "generation": generation,
    "gpu-host": gpu_host,
    "ranks": ranks,
    "sweep": sweep,
    "tokenize": tokenize,
    "launch": launch,
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def workload_name(text: str) -> str:
    if text not in WORKLOADS:
        raise argparse.ArgumentTypeError(f'"{text}" is not one of: {", ".join(WORKLOADS)}')
    return text


def parse_arguments() -> tuple[list[str], Path | None, Options]:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", type=workload_name, help=f"of {', '.join(WORKLOADS)} (all)")
    add("--output", type=Path, help="a JSON file, rewritten after each workload")
    add(
        "--data",
        type=Path,
        default=os.environ.get("NLPTRAIN_TEST_DATA") or None,
        help="holds glue_data, cnndm, wikitext-2, multi30k, instructions, wnut17 and squad, as "
        "folders or .tar.gz (NLPTRAIN_TEST_DATA)",
    )
    add("--rounds", type=positive, default=3, help="turns that each side takes (%(default)s)")
    add("--steps", type=positive, help="timed training steps in a turn (1 to 8, by workload)")
    add("--threads", type=positive, default=len(os.sched_getaffinity(0)), help="(%(default)s)")
    add(
        "--precision",
        choices=["fp32", "bf16"],
        default="fp32",
        help="of training, with autocast in PyTorch (%(default)s)",
    )
    add("--no-compile", dest="compile", action="store_false", help="leave torch.compile out")
    add = parser.add_argument_group("sizes", "The targets are for the defaults.").add_argument
    for flag, model, users in [
        ("--small-model", "sentence-transformers/all-MiniLM-L6-v2", "mrpc-small, ranks and sweep"),
        ("--base-model", "google-bert/bert-base-cased", "mrpc-base, tagging, qa, launch and lm"),
        ("--encoder", "google-bert/bert-base-uncased", "bertsumabs, beam and tokenize"),
        ("--translator", "google-t5/t5-small", "t5 and t5-beam"),
        ("--decoder", "HuggingFaceTB/SmolLM2-135M-Instruct", "lora, chat and generation"),
        ("--bart", "facebook/bart-base", "bart"),
        ("--summariser", "facebook/bart-large-cnn", "bart-beam"),
        ("--long-encoder", "answerdotai/ModernBERT-base", "modernbert-mrpc and modernbert-long"),
    ]:
        add(flag, default=model, help=f"for {users} (%(default)s)")
    add("--decoder-layers", type=positive, default=6, help="in bertsumabs and beam (%(default)s)")
    add("--lm-layers", type=positive, default=8, help="(%(default)s)")
    add("--summary-tokens", type=positive, default=60, help="in beam and generation (%(default)s)")
    add("--sentences", type=positive, default=128, help="in t5-beam (%(default)s)")
    add("--stories", type=positive, default=4, help="in bart-beam (%(default)s)")
    add("--long-tokens", type=positive, default=2048, help="in modernbert-long (%(default)s)")
    values = vars(parser.parse_args())
    if values["data"] is None:
        parser.error("give --data, or set NLPTRAIN_TEST_DATA")
    names, output = values.pop("workloads") or WORKLOADS, values.pop("output")
    if output is not None and (output.is_dir() or not output.parent.is_dir()):
        parser.error(f"--output: {output} must name a file in an existing folder")
    return list(dict.fromkeys(names)), output, Options(**values)


def cpu_name() -> str:
    for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def replace_json(path: Path, value: dict[str, Any]) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(json.dumps(value, indent=2, default=str) + "\n", encoding="utf-8")
    partial.replace(path)


def measure(name: str, options: Options) -> Result:
    print(name, file=sys.stderr)
    start = time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="nlptrain-benchmark-") as folder:
        result = WORKLOADS[name](Workbench(options, Path(folder)))
    print(f"  took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    return result


def main() -> None:
    names, output, options = parse_arguments()
    versions = {name: metadata.version(name) for name in ("torch", "transformers", "tokenizers")}
    setting = {"processor": cpu_name(), "versions": versions, "options": vars(options)}
    results: dict[str, Result] = {}
    try:
        for name in names:
            results[name] = measure(name, options)
            if output is not None:
                replace_json(output, setting | {"workloads": results_json(results)})
    finally:
        # A failure or an interrupt still shows the workloads before it.
        if results:
            libraries = ", ".join(f"{name} {version}" for name, version in versions.items())
            print(f"{cpu_name()}, {options.threads} thread(s), {options.precision}; {libraries}")
            print(f"Medians of {options.rounds} round(s), and their ranges\n")
            print(markdown_table(results))


if __name__ == "__main__":
    main()
