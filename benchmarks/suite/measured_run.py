"""Runs a command and measures its time and peak resident memory, or when its lines appear."""

import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

TIMEOUT_SECONDS = 3600

Command = Sequence[str | Path]


@dataclass
class MeasuredRun:
    output: str
    errors: str
    peak_bytes: int
    seconds: float


@contextmanager
def killed_if_late(process: subprocess.Popen[str]) -> Iterator[None]:
    deadline = threading.Timer(TIMEOUT_SECONDS, process.kill)
    deadline.start()
    try:
        yield
    finally:
        deadline.cancel()


def run_measured(
    command: Command, variables: Mapping[str, str] | None = None, stdin: Path = Path(os.devnull)
) -> MeasuredRun:
    """Exits with the command's messages if it fails. `variables` add to the environment."""
    environment = {**os.environ, **(variables or {})}
    with (
        stdin.open("rb") as source,
        tempfile.TemporaryFile("w+") as output,
        tempfile.TemporaryFile("w+") as errors,
    ):
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdin=source, stdout=output, stderr=errors, env=environment, text=True
        )
        # Only wait4 gives one child's peak memory, and it takes no timeout.
        with killed_if_late(process):
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            sys.exit(f"{errors.read()}{command[0]} exited with status {process.returncode}")
        return MeasuredRun(output.read(), errors.read(), usage.ru_maxrss * 1024, seconds)


def seconds_to_lines(
    command: Command,
    patterns: Sequence[str],
    variables: Mapping[str, str] | None = None,
    stop_at_last: bool = False,
) -> list[float]:
    """From the launch to a line of output or errors that matches each pattern in turn."""
    times: list[float] = []
    seen = ""
    start = time.perf_counter()
    with (
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, **(variables or {})},
            encoding="utf-8",
        ) as process,
        killed_if_late(process),
    ):
        for line in process.stdout or ():
            seen += line
            if len(times) < len(patterns) and re.search(patterns[len(times)], line):
                times.append(time.perf_counter() - start)
            if stop_at_last and len(times) == len(patterns):
                process.terminate()
                return times
    if process.returncode != 0:
        sys.exit(f"{seen}{command[0]} exited with status {process.returncode}")
    if len(times) < len(patterns):
        sys.exit(f"{seen}{command[0]} printed no line that matches {patterns[len(times)]}")
    return times
