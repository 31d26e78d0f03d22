"""The scaling scripts run, and the projection follows its stated model. Times are not judged."""

import re
import sys
from pathlib import Path

import pytest

import language_models
import program
import scaling_report
from suite.scaling_model import Cluster, Measurement, project

ROOT = Path(__file__).parents[2]


def test_measured_and_projected_rows_are_told_apart(tmp_path):
    options = {"config": ROOT / "configs/bench.json", "output": tmp_path, "batch-per-rank": 3}
    options["launcher"] = " ".join([*program.MPIRUN, "-np"])
    tiny = language_models.TINY | {"data.max_length": 8, "cache_dir": tmp_path / "cache"}
    tiny |= {"bench.vocabulary": 20, "bench.steps": 2, "bench.matrix_size": 16}
    program.run(ROOT / "benchmarks/scaling", *program.flags(options), "--", *program.flags(tiny))

    text = program.run(sys.executable, scaling_report.__file__, tmp_path).stdout
    rows = re.findall(r"^ +(\d+) +(\d+) .*%  (\w+)", text, re.MULTILINE)
    sources = {1: "measured", 2: "measured", 8: "PROJECTION", 64: "PROJECTION", 512: "PROJECTION"}
    assert [(int(ranks), int(batch), source) for ranks, batch, source in rows] == [
        *((ranks, 8, source) for ranks, source in sources.items()),
        *((ranks, 3 * ranks, source) for ranks, source in sources.items()),
    ]
    assert text.count("only 8 ranks have an example") == 2
    assert (tmp_path / "scaling.png").read_bytes().startswith(b"\x89PNG")


def test_a_projection_worked_by_hand():
    measured = Measurement(
        ranks=2,
        batch_size=2,
        step_seconds=0,
        communication_seconds=0,
        seconds_per_example=100,
        optimizer_seconds=6,
        other_seconds=0.5,
        buffer_bytes=40,
        workload="",
    )
    cluster = Cluster(ranks_per_node=2, network_rate=1, memory_rate=10, latency_seconds=0.01)
    # In the three rounds, 1, 2 and 1 shards of 10 bytes leave each node. Then 30 bytes are added.
    communication = 2 * (40 + 3 * 0.01) + 3 + 4 * 0.01
    point = project(measured, cluster, ranks=4, batch_size=2)
    assert point.step_seconds == pytest.approx(100 + 3 + 0.5 + communication)
