"""Run as `rank_usage.py FOLDER COMMAND...` under mpirun, it notes what each rank used.

A child's peak memory starts from its parent's, so it has to be measured from a process this small.
"""

import json
import os
import sys
from pathlib import Path


def recorder(folder):
    """What goes between mpirun and the command."""
    folder.mkdir(parents=True)
    return [sys.executable, "-I", "-S", __file__, folder]


def read(folder):
    """In the order of the ranks."""
    paths = sorted(folder.iterdir(), key=lambda path: int(path.name))
    return [json.loads(path.read_text()) for path in paths]


def main(folder, *command):
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    used = {
        "peak_bytes": usage.ru_maxrss * 1024,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "processors": sorted(os.sched_getaffinity(0)),
    }
    Path(folder, os.environ["OMPI_COMM_WORLD_RANK"]).write_text(json.dumps(used))
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
