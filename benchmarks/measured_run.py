"""Runs a command and measures its peak resident memory."""

import os
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

TIMEOUT_SECONDS = 3600


@dataclass
class MeasuredRun:
    output: str
    errors: str
    peak_bytes: int


def run_measured(command: list[str | Path]) -> MeasuredRun:
    """Exits with the command's messages if it fails."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(command, stdout=output, stderr=errors)
        # Only wait4 gives one child's peak memory, and it takes no timeout.
        deadline = threading.Timer(TIMEOUT_SECONDS, process.kill)
        deadline.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            deadline.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            sys.exit(f"{errors.read()}{command[0]} exited with status {process.returncode}")
        return MeasuredRun(output.read(), errors.read(), usage.ru_maxrss * 1024)
