"""Hosts made of namespaces, each with its own name, network, processes and private folders."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

TIMEOUT_SECONDS = 180
NAMESPACES = ["--net", "--uts", "--mount", "--pid"]
ADDRESSES = {"alpha": "10.0.0.1", "beta": "10.0.0.2"}
LINK = "link0"
OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]
# In place of ssh: the other host's shell reads the command from a pipe.
AGENT = '#!/bin/sh\nshift\necho "$*" >"$0.pipe"\n'


def require(*programs):
    """Skips the test unless hosts can be made and the programs are installed."""
    for name in ["unshare", "nsenter", "ip", *programs]:
        if not shutil.which(name):
            pytest.skip(f"there is no {name} on PATH; scripts/install-cluster-tools installs it")
    trial = ["unshare", *NAMESPACES, "--fork", "--mount-proc", "ip", "link", "add", "type", "veth"]
    result = subprocess.run(trial, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        pytest.skip(f"making hosts needs root and namespaces: {result.stderr.strip()}")


def with_own_mounts(script, mpirun):
    """A launcher that runs `script` and then mpirun, where no other process sees their mounts."""
    if subprocess.run([*OWN_MOUNTS, "true"], check=False, timeout=60).returncode != 0:
        pytest.skip("this user may not make a mount namespace")
    return [*OWN_MOUNTS, "sh", "-ec", f'{script}; exec "$@"', "sh", *mpirun]


def wait_for(condition, describe):
    """Returns the condition's first true value. `describe` gives the message if none comes."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.05)
    return value


def text_of(path):
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""


class Host:
    """Its first process ends when its input closes, even if pytest is killed, and the kernel then
    ends all the others."""

    def __init__(self, name):
        self.name = name
        self.children = []
        first = ["sh", "-c", f"hostname {name} && echo ready && cat"]
        self.keeper = subprocess.Popen(
            ["unshare", *NAMESPACES, "--kill-child", "--mount-proc", *first],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.keeper.stdout.readline() == b"ready\n"
        self.pid = int(text_of(Path(f"/proc/{self.keeper.pid}/task/{self.keeper.pid}/children")))
        self.enter = ["nsenter", f"--target={self.pid}", *NAMESPACES]

    def close(self):
        self.keeper.communicate(timeout=TIMEOUT_SECONDS)
        for child in self.children:
            child.wait(timeout=TIMEOUT_SECONDS)

    def words(self, command, folder):
        return [str(word) for word in [*self.enter, "env", f"--chdir={folder}", *command]]

    def run(self, *command, folder="/"):
        result = subprocess.run(
            self.words(command, folder),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        assert result.returncode == 0, f"{command}\n{result.stdout}\n{result.stderr}"
        return result.stdout

    def start(self, *command, log, folder="/"):
        with log.open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            self.children.append(subprocess.Popen(self.words(command, folder), **streams))
        return self.children[-1]

    def make_private(self, folder):
        self.run("mount", "-t", "tmpfs", "tmpfs", folder)

    def view(self, path):
        """Where the test can find what this host has at `path`."""
        return Path(f"/proc/{self.pid}/root{path}")

    def processes(self, name):
        """Those of this host that have not ended, as their folders in the test's /proc."""
        namespace = Path(f"/proc/{self.pid}/ns/pid").readlink()
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                is_here = (process / "ns/pid").readlink() == namespace
                if is_here and (process / "exe").readlink().name == name:
                    found.append(process)
            except OSError:
                continue
        return found


def has_stopped(process):
    return all("\nState:\tT" in text_of(status) for status in process.glob("task/*/status"))


@contextmanager
def frozen(processes):
    for process in processes:
        os.kill(int(process.name), signal.SIGSTOP)
    try:
        # A thread that waits for the disk stops late, and until then the others take signals.
        wait_for(lambda: all(map(has_stopped, processes)), lambda: f"{processes} do not stop")
        yield
    finally:
        for process in processes:
            os.kill(int(process.name), signal.SIGCONT)


@contextmanager
def linked_pair(work):
    """Two hosts that reach each other and nothing else."""
    names = work / "hosts"
    lines = [f"{address} {name}\n" for name, address in ADDRESSES.items()]
    names.write_text("".join(["127.0.0.1 localhost\n", *lines]))
    with ExitStack() as stack:
        pair = []
        for name in ADDRESSES:
            pair.append(Host(name))
            stack.callback(pair[-1].close)
        ends = [f"name {LINK} netns {host.pid}".split() for host in pair]
        subprocess.run(
            ["ip", "link", "add", *ends[0], "type", "veth", "peer", *ends[1]], check=True
        )
        for host in pair:
            host.run("mount", "--bind", names, "/etc/hosts")
            host.make_private("/dev/shm")
            host.run("ip", "address", "add", f"{ADDRESSES[host.name]}/24", "dev", LINK)
            for device in ["lo", LINK]:
                host.run("ip", "link", "set", device, "up")
        yield pair
