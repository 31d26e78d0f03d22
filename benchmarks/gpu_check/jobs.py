"""Commands that log to a file and are stopped, with their children, at a deadline."""

import contextlib
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

from suite.measured_run import Command

POLL_SECONDS = 0.05
# Long enough for mpirun and ninja to stop the process groups that they made.
GRACE_SECONDS = 2


class CheckError(Exception):
    """Its first line says what went wrong, and the rest is evidence."""


class DeadlineError(CheckError):
    pass


class Job:
    """Deadlines are readings of `time.monotonic`."""

    def __init__(
        self, command: Command, log: Path, variables: Mapping[str, str] | None = None
    ) -> None:
        self.log = log
        self.command = shlex.join(map(str, command))
        with log.open("wb") as output:
            try:
                self.process = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    env={**os.environ, **(variables or {})},
                    start_new_session=True,
                )
            except OSError as error:
                raise CheckError(f"cannot run {command[0]}: {error.strerror}") from error

    def output(self) -> str:
        return self.log.read_text(encoding="utf-8", errors="replace")

    def describe(self, outcome: str) -> str:
        return f"{self.log.stem} {outcome}\n$ {self.command}\n{self.output()}"

    def wait_for_line(self, line: str, deadline: float) -> None:
        while True:
            has_ended = self.process.poll() is not None
            if line in self.output().splitlines():
                return
            if has_ended:
                raise CheckError(self.describe(f"exited with status {self.process.returncode}"))
            if time.monotonic() > deadline:
                self.stop()
                raise DeadlineError(self.describe("ran out of time"))
            time.sleep(POLL_SECONDS)

    def finish(self, deadline: float) -> str:
        """Ends the command's input, and returns its output if it succeeds in time."""
        try:
            self.process.communicate(timeout=max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            raise DeadlineError(self.describe("ran out of time")) from None
        finally:
            self.stop()
        if self.process.returncode != 0:
            raise CheckError(self.describe(f"exited with status {self.process.returncode}"))
        return self.output()

    def stop(self) -> None:
        if self.process.poll() is not None:
            return
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(self.process.pid, signal.SIGTERM)
            self.process.wait(GRACE_SECONDS)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Jobs:
    """Starts jobs, and stops those that are left at the end of a `with` block."""

    def __init__(self, logs: Path) -> None:
        logs.mkdir(exist_ok=True)
        self.logs = logs
        self.started: list[Job] = []

    def __enter__(self) -> "Jobs":
        return self

    def __exit__(self, *exception: object) -> None:
        for job in self.started:
            job.stop()

    def start(self, name: str, command: Command, variables: Mapping[str, str] | None = None) -> Job:
        job = Job(command, self.logs / f"{name}.log", variables)
        self.started.append(job)
        return job

    def run(
        self,
        name: str,
        command: Command,
        deadline: float,
        variables: Mapping[str, str] | None = None,
    ) -> str:
        if time.monotonic() > deadline:
            raise DeadlineError(f"no time was left for {name}")
        return self.start(name, command, variables).finish(deadline)
