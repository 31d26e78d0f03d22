"""The GPU check's runs of the packed tests: those that CTest labels `gpu`."""

import re
from collections.abc import Callable
from functools import partial

from gpu_check.jobs import CheckError
from gpu_check.site import Site
from suite.measured_run import Command

# By name, what takes a deadline and returns a note for the report.
Checks = dict[str, Callable[[float], str]]

OVER_RANKS = "--gtest_filter=*OverRanks*:-*/characters"
TASK_SHARDS = 5


def run_tests(site: Site, name: str, command: Command, deadline: float) -> str:
    output = site.jobs.run(name, command, deadline)
    # GoogleTest exits with 0 after skipping tests, or finding none.
    if skipped := re.findall(r"^\[  SKIPPED \].*|YOU HAVE \d+ DISABLED.*", output, re.MULTILINE):
        raise CheckError("\n".join(["some tests did not run", *skipped]))
    passed = re.search(r"^\[  PASSED  \] ([1-9]\d*) test", output, re.MULTILINE)
    if not passed:
        raise CheckError(f"no test ran\n{output}")
    return f"{passed[1]} test(s)"


def run_stuck_collective(site: Site, deadline: float) -> str:
    job = site.jobs.start("stuck", site.in_bundle(site.bundle / "tests/stuck_collective"))
    try:
        job.finish(deadline)
    except CheckError:
        is_late = "error: NCCL's all-gather: not finished after" in job.output()
        if not is_late or job.process.returncode != 1:
            raise
        return "the watchdog ended it"
    raise CheckError(job.describe("was not ended"))


def kernel_checks(site: Site) -> Checks:
    checks: Checks = {}
    for ranks in (1, 2, 3):
        flags = [OVER_RANKS] if ranks > 1 else []
        command = site.on_ranks(ranks, site.bundle / "tests/gpu_tests", *flags)
        checks[f"{ranks} rank(s)"] = partial(run_tests, site, f"kernels-{ranks}", command)
    if not site.is_rehearsal:
        checks["a stuck collective"] = partial(run_stuck_collective, site)
    return checks


def task_checks(site: Site) -> Checks:
    checks: Checks = {}
    for shard in range(TASK_SHARDS):
        command = site.in_bundle(
            *("env", f"GTEST_TOTAL_SHARDS={TASK_SHARDS}", f"GTEST_SHARD_INDEX={shard}"),
            *(site.bundle / "tests/gpu_task_tests", "--gtest_filter=GpuTasks.*"),
        )
        checks[f"part {shard + 1}"] = partial(run_tests, site, f"tasks-{shard + 1}", command)
    return checks
