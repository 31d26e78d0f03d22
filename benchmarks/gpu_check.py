"""Builds, tests, trains and benchmarks on a GPU node with no network, and writes one report."""

import argparse
import contextlib
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gpu_build
import gpu_training
from gpu_benchmark import TARGETS, Benchmark
from gpu_jobs import Jobs
from gpu_report import Report
from gpu_site import Node, Site, inspect_node, require_fit

GPU_SECONDS = 530
# Only a guard against hangs.
REHEARSAL_SECONDS = 4 * 3600
# The share of the time limit by which each stage must end. Time that one saves goes to the next.
ENDS = {"node": 0.1, "unpack": 0.12, "build": 0.58, "tests": 0.78, "benchmark": 1}
# The share that any one timing may take.
LONGEST_TIMING = 0.07


def record_together(report: Report, stages: dict[str, Callable[[], str]]) -> None:
    # As daemons, so that an interrupted check need not wait for them.
    threads = [
        threading.Thread(target=report.record, args=stage, daemon=True) for stage in stages.items()
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def time_every_side(report: Report, benchmark: Benchmark, seconds: float, end: float) -> None:
    def deadline() -> float:
        return min(end, time.monotonic() + LONGEST_TIMING * seconds)

    report.timings = benchmark.timings
    for name in benchmark.configs:
        report.record(f"{name}: nlptrain", partial(benchmark.time_ours, name, deadline()))
        for variant in TARGETS:
            action = partial(benchmark.time_peer, name, variant, deadline())
            report.record(f"{name}: {variant}", action)


def check(site: Site, report: Report, archive: Path, seconds: float) -> None:
    ends = {stage: report.start + share * seconds for stage, share in ENDS.items()}
    node: Node

    def find_node() -> str:
        nonlocal node
        node = inspect_node(site, ends["node"])
        report.facts = node.facts
        require_fit(node, site.is_rehearsal)
        return node.torch_dir

    if not report.record("node", find_node):
        return
    if not report.record("unpack", partial(gpu_build.unpack, site, archive, ends["unpack"])):
        return
    benchmark = Benchmark(site)
    if node.has_transformers:
        benchmark.start_peers()
    if not report.record("build", partial(gpu_build.build, site, node, ends["build"])):
        return

    # Nothing here is timed, so all of it shares the GPU.
    stages: dict[str, Callable[[], str]] = {
        "tests": partial(gpu_build.run_tests, site, ends["tests"])
    }
    for name in gpu_training.RECIPES:
        gpus = len(node.architectures)
        stages[f"train {name}"] = partial(gpu_training.train, site, name, gpus, ends["tests"])
    record_together(report, stages)
    report.record("peers", partial(benchmark.await_peers, ends["tests"]))
    time_every_side(report, benchmark, seconds, ends["benchmark"])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/gpu-check", description=__doc__, epilog="PYTHON names the Python that has PyTorch."
    )
    parser.add_argument(
        "archive",
        type=Path,
        nargs="?",
        default=gpu_build.SOURCE / "bundle" / "nlptrain-deps.tar.xz",
        help="made by scripts/bundle-deps; by default, where that leaves it",
    )
    parser.add_argument("--cpu", action="store_true", help="rehearse on a simulated GPU")
    parser.add_argument(
        "--report",
        type=Path,
        default=gpu_build.SOURCE / "build" / "gpu-check.md",
        help="by default build/gpu-check.md",
    )
    parser.add_argument("--work", type=Path, help="a new or empty folder to work in and keep")
    parser.add_argument(
        "--seconds", type=float, help=f"the time limit; by default {GPU_SECONDS}, except with --cpu"
    )
    arguments = parser.parse_args()
    if not arguments.archive.is_file():
        parser.error(f"{arguments.archive} is not a file; scripts/bundle-deps makes the archive")
    work = arguments.work
    if work and work.exists() and (not work.is_dir() or any(work.iterdir())):
        parser.error(f"--work: {work} is not an empty folder")
    if arguments.report.is_dir():
        parser.error(f"--report: {arguments.report} is a folder")
    if arguments.seconds is None:
        arguments.seconds = REHEARSAL_SECONDS if arguments.cpu else GPU_SECONDS
    return arguments


def main() -> int:
    arguments = parse_arguments()
    arguments.report.parent.mkdir(parents=True, exist_ok=True)
    report = Report(arguments.report, arguments.cpu)
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        work = arguments.work or stack.enter_context(
            tempfile.TemporaryDirectory(prefix="gpu-check-", ignore_cleanup_errors=True)
        )
        work = Path(work).resolve()
        work.mkdir(parents=True, exist_ok=True)
        site = Site(work, stack.enter_context(Jobs(work / "logs")), arguments.cpu)
        check(site, report, arguments.archive.resolve(), arguments.seconds)
        report.has_ended = True
    report.save()
    print(report.markdown())
    print(f"The report is {arguments.report}", file=sys.stderr)
    return 0 if report.has_passed() else 1


if __name__ == "__main__":
    sys.exit(main())
