"""The GPU check compares like with like, keeps to its deadlines, and reports what went wrong."""

import json
import sys
import time
from pathlib import Path

import pytest

import gpu_build
import gpu_training
import peer_gpu
import program
from gpu_benchmark import Benchmark, Timing
from gpu_jobs import CheckError, DeadlineError, Jobs
from gpu_report import Report
from gpu_site import Node, Site, require_fit
from gpu_workloads import BATCHES, tiny_workloads

ROOT = Path(__file__).parents[2]


def soon(seconds=60):
    return time.monotonic() + seconds


@pytest.fixture
def site(tmp_path):
    """Its bundle has only the launcher, so programs come from PATH."""
    with Jobs(tmp_path / "logs") as jobs:
        site = Site(tmp_path, jobs, is_rehearsal=True)
        site.bundle.mkdir()
        (site.bundle / "run").write_text('#!/bin/sh\nexec "$@"\n')
        (site.bundle / "run").chmod(0o755)
        yield site


@pytest.mark.parametrize("name", tiny_workloads())
def test_both_sides_have_the_same_model_and_lengths(name, tmp_path):
    config = tiny_workloads()[name] | {"output_dir": str(tmp_path), "cache_dir": str(tmp_path)}
    config["train"]["batch_size"] = 32
    config["bench"] |= {"warmup_steps": 0, "steps": BATCHES}
    path = tmp_path / "config.json"
    path.write_text(json.dumps(config))
    ours = program.run("nlptrain", "bench", "--config", path, "--output=-", "--threads=1").stdout
    peer = peer_gpu.Trainer(config, "cpu", compiled=False)
    before = peer.parameters[0].clone()
    peer.take_steps(1)
    assert not peer.parameters[0].equal(before)
    assert sum(one.numel() for one in peer.parameters) == json.loads(ours)["parameters"]
    tokens = sum(batch.real_tokens for batch in peer.batches)
    assert tokens == pytest.approx(json.loads(ours)["tokens"], rel=0.05)


def test_a_late_job_is_stopped_with_its_children(site):
    job = site.jobs.start("late", ["sh", "-c", "sleep 60 & echo $!; echo started; wait"])
    job.wait_for_line("started", soon())
    with pytest.raises(DeadlineError, match="late ran out of time"):
        job.finish(soon(0))
    child = Path("/proc", job.output().split()[0], "cmdline")
    deadline = soon(10)
    while child.exists() and child.read_bytes():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("label", "script", "complaint"),
    [
        ("simulated_gpu", "exit 0", None),
        ("simulated_gpu", "exit 1", "ctest exited with status"),
        ("simulated_gpu", "exit 77", "did not run\nthe_test"),
        ("simulated_gpu", "echo '[  SKIPPED ] A.b'", r"did not run\n.* A\.b"),
        ("not_simulated_gpu", "exit 0", "No tests were found"),
    ],
)
def test_only_tests_that_ran_can_pass(site, label, script, complaint):
    site.build.mkdir()
    (site.build / "test.sh").write_text(script)
    (site.build / "CTestTestfile.cmake").write_text(
        "add_test(the_test sh test.sh)\n"
        f"set_tests_properties(the_test PROPERTIES LABELS {label} SKIP_RETURN_CODE 77)\n"
    )
    if complaint is None:
        assert gpu_build.run_tests(site, soon()).startswith("1 CTest test")
    else:
        with pytest.raises(CheckError, match=complaint):
            gpu_build.run_tests(site, soon())


@pytest.mark.parametrize(
    ("one_rank", "two_ranks", "complaint"),
    [
        ([2, 1.9], [2, 1], "did not fall"),
        ([2, 1], [2, float("nan")], "did not fall"),
        ([2, 1], [4, 1], "differ"),
    ],
)
def test_training_must_learn_alike_on_two_ranks(one_rank, two_ranks, complaint):
    with pytest.raises(CheckError, match=complaint):
        gpu_training.judge(one_rank, two_ranks)


@pytest.mark.parametrize(
    ("torch", "cuda", "gpus", "complaint"),
    [
        ("2.9.1+cu130", "13.0", ["90"], "2.11 or later"),
        ("2.11.0+cu128", "12.8", ["90"], "nvcc is 13.0"),
        ("2.11.0+cu130", "13.0", [], "no GPU"),
    ],
)
def test_an_unfit_node_is_told_why(torch, cuda, gpus, complaint):
    node = Node("", gpus, True, {"PyTorch": torch, "PyTorch's CUDA": cuda, "nvcc": "13.0"})
    with pytest.raises(CheckError, match=complaint):
        require_fit(node, is_rehearsal=False)


def test_a_slow_compiler_is_not_measured_but_a_broken_peer_fails(site, tmp_path):
    benchmark, report = Benchmark(site), Report(tmp_path / "report.md", is_rehearsal=False)
    benchmark.peers["w", "eager"] = site.jobs.start("broken", ["sh", "-c", "echo cause; exit 3"])
    benchmark.peers["w", "eager"].process.wait()
    benchmark.peers["w", "compiled"] = site.jobs.start("slow", ["sleep", "60"])
    assert benchmark.await_peers(soon(0)) == "0 of 2 are ready"
    assert benchmark.peers["w", "compiled"].process.poll() is not None

    report.has_ended = True
    report.record("compiled", lambda: benchmark.time_peer("w", "compiled", soon()))
    assert report.has_passed()
    report.record("eager", lambda: benchmark.time_peer("w", "eager", soon()))
    assert not report.has_passed()
    text = report.path.read_text()
    assert "| compiled | not measured |" in text
    assert "| eager | failed |" in text
    assert "    cause" in text


@pytest.mark.parametrize("is_rehearsal", [False, True])
def test_only_figures_from_a_gpu_are_judged(tmp_path, is_rehearsal):
    report = Report(tmp_path / "report.md", is_rehearsal)
    rates = {"nlptrain": 600, "eager": 300, "compiled": 600}
    report.timings = {("w", side): Timing(1, rate) for side, rate in rates.items()}
    text = report.markdown()
    assert ("not GPU figures" in text) == is_rehearsal
    assert ("| 2.00 | at least 1.50 | met |" in text) != is_rehearsal
    assert ("| 1.00 | at least 1.10 | missed |" in text) != is_rehearsal


def test_a_check_that_runs_out_of_time_leaves_its_report(tmp_path):
    archive, report = tmp_path / "archive", tmp_path / "report.md"
    archive.touch()
    command = [ROOT / "scripts/gpu-check", archive, "--report", report, "--seconds=0.1"]
    program.run(*command, environment={"PYTHON": sys.executable}, status=1)
    assert report.read_text().startswith("# GPU check: failed")
    assert "| node | timed out |" in report.read_text()
