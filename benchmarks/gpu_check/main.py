"""Tests, trains and benchmarks on a GPU node, with the archive that --pack has built elsewhere."""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from gpu_check import tests as gpu_tests
from gpu_check import training as gpu_training
from gpu_check.benchmark import TARGETS, Benchmark
from gpu_check.jobs import Jobs
from gpu_check.report import Report
from gpu_check.site import SOURCE, Site, prepare
from gpu_check.workloads import full_workloads

STAGE_SECONDS = 170
# Only a guard against hangs.
REHEARSAL_SECONDS = 3600
# Of a benchmark's time, for its peers to start and compile.
PEERS_SHARE = 0.75
# A check has up to three ranks.
CORES_PER_CHECK = 3

UNTIMED_STAGES = {
    "kernels": gpu_tests.kernel_checks,
    "tasks": gpu_tests.task_checks,
    "nccl": gpu_training.nccl_checks,
    "train": gpu_training.recipe_checks,
    "stories": gpu_training.story_checks,
}
STAGES = [*UNTIMED_STAGES, *full_workloads()]


def run_untimed(site: Site, report: Report, stage: str, seconds: float) -> None:
    """Nothing here is timed, so the checks share the GPU."""
    deadline = time.monotonic() + seconds
    turns = threading.Semaphore(max(1, len(os.sched_getaffinity(0)) // CORES_PER_CHECK))

    def record(name: str, check: Callable[[float], str]) -> None:
        with turns:
            report.record(f"{stage}: {name}", partial(check, deadline))

    # As daemons, so that an interrupted check need not wait for them.
    checks = UNTIMED_STAGES[stage](site).items()
    threads = [threading.Thread(target=record, args=check, daemon=True) for check in checks]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def run_benchmark(site: Site, report: Report, name: str, seconds: float) -> None:
    start, benchmark = time.monotonic(), Benchmark(site, name)
    report.timings[name] = benchmark.timings
    if site.node.versions["transformers"] != "none":
        benchmark.start_peers()
    report.record(f"{name}: peers", partial(benchmark.await_peers, start + PEERS_SHARE * seconds))
    report.record(f"{name}: nlptrain", partial(benchmark.time_ours, start + seconds))
    for variant in TARGETS:
        report.record(f"{name}: {variant}", partial(benchmark.time_peer, variant, start + seconds))
    report.record(f"{name}: graphs", partial(benchmark.time_ours, start + seconds, graphs=True))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/gpu-check",
        description=__doc__,
        epilog="`scripts/gpu-check --pack` writes the archive. PYTHON names the Python that has "
        "PyTorch.",
    )
    add = parser.add_argument
    add(
        "archive",
        type=Path,
        nargs="?",
        default=SOURCE / "bundle/nlptrain-gpu.tar.gz",
        help="by default, where --pack leaves it",
    )
    chosen = parser.add_mutually_exclusive_group()
    chosen.add_argument("--stage", choices=STAGES, action="append", help="only these; repeatable")
    chosen.add_argument("--run", metavar="COMMAND", help="a shell command to run instead")
    add("--cpu", action="store_true", help="rehearse on a simulated GPU")
    for flag, default in [
        ("--report", "build/gpu-check.md"),
        ("--results", "benchmarks/results/gpu-check.json"),
    ]:
        add(flag, type=Path, default=SOURCE / default, help=f"by default {default}")
    add("--work", type=Path, help="a new or empty folder to work in and keep")
    add("--seconds", type=float, help=f"for each stage; by default {STAGE_SECONDS} on a GPU")

    arguments = parser.parse_args()
    if not arguments.archive.is_file():
        parser.error(f"{arguments.archive} is not a file; --pack makes the archive")
    work = arguments.work
    if work and work.exists() and (not work.is_dir() or any(work.iterdir())):
        parser.error(f"--work: {work} is not an empty folder")
    for path in (arguments.report, arguments.results):
        if path.is_dir():
            parser.error(f"{path} is a folder")
    if arguments.seconds is None:
        arguments.seconds = REHEARSAL_SECONDS if arguments.cpu else STAGE_SECONDS
    return arguments


def main() -> int:
    arguments = parse_arguments()
    arguments.report.parent.mkdir(parents=True, exist_ok=True)
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    with contextlib.ExitStack() as stack:
        work = arguments.work or stack.enter_context(
            tempfile.TemporaryDirectory(prefix="gpu-check-", ignore_cleanup_errors=True)
        )
        work = Path(work).resolve()
        work.mkdir(parents=True, exist_ok=True)
        site = Site(work, stack.enter_context(Jobs(work / "logs")), arguments.cpu)
        report = Report(site, arguments.report, arguments.results)
        with contextlib.suppress(KeyboardInterrupt):
            deadline = time.monotonic() + arguments.seconds
            if report.record("node", partial(prepare, site, arguments.archive, deadline)):
                if arguments.run:
                    return subprocess.call(site.in_bundle("bash", "-c", arguments.run))
                for stage in dict.fromkeys(arguments.stage or STAGES):
                    run = run_untimed if stage in UNTIMED_STAGES else run_benchmark
                    run(site, report, stage, arguments.seconds)
            report.has_ended = True
    report.save()
    print(report.markdown())
    print(f"The report is {arguments.report}", file=sys.stderr)
    return 0 if report.has_passed() else 1


if __name__ == "__main__":
    sys.exit(main())
