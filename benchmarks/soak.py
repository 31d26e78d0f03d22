"""Checks that a long run stays flat in memory, descriptors and step time, and that a tensor of over
2 GiB is safe. It needs an idle machine with 6 GiB of memory, and 8 GB in the temporary folder.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from suite import soak_large_tensor, soak_steps

ALLOWED_MIB = 2
ALLOWED_SLOWDOWN = 1.25


def check_steps(work: Path, steps: int, seed: int) -> list[str]:
    parts = soak_steps.soak(work, steps, seed)
    for part in parts:
        print(json.dumps(asdict(part)))
    faults = soak_steps.leaks(parts, ALLOWED_MIB)
    slowdown = parts[-1].step_milliseconds / parts[1].step_milliseconds
    if slowdown > ALLOWED_SLOWDOWN:
        faults.append(f"steps came to take {slowdown:.2f} times as long")
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["steps", "large-tensor"])
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=42)
    arguments = parser.parse_args()
    if arguments.steps < 1000:
        parser.error("--steps: fewer than 1000 give too few samples")
    faults = []
    if arguments.only != "large-tensor":
        with tempfile.TemporaryDirectory() as folder:
            faults += check_steps(Path(folder), arguments.steps, arguments.seed)
    if arguments.only != "steps":
        with tempfile.TemporaryDirectory() as folder:
            faults += soak_large_tensor.check(Path(folder))
    if faults:
        sys.exit("\n".join(faults))
    print("passed")


if __name__ == "__main__":
    main()
