"""The GPU check compares like with like, keeps to its deadlines, and reports what went wrong."""

import json
import sys
import tarfile
import time
from pathlib import Path

import pytest

import program
from gpu_check import tests as gpu_tests
from gpu_check import training as gpu_training
from gpu_check.benchmark import Benchmark, Timing
from gpu_check.jobs import CheckError, DeadlineError, Jobs
from gpu_check.report import Report
from gpu_check.site import Node, Site, require_fit
from gpu_check.workloads import BATCHES, tiny_workloads
from peers import gpu as peer_gpu

ROOT = Path(__file__).parents[2]


def soon(seconds=60):
    return time.monotonic() + seconds


@pytest.fixture
def report(site, tmp_path):
    return Report(site, tmp_path / "report.md", tmp_path / "results.json")


@pytest.fixture
def site(tmp_path):
    with Jobs(tmp_path / "logs") as jobs:
        node = Node(cards=["H100"], versions={"torch": "2.11.0+cu130", "cuda": "13.0"})
        build = {"commit": "c0", "has_changes": False, "packed": "noon"}
        yield Site(tmp_path, jobs, False, node, build | {"torch": "2.11.0", "cuda": "13.0.96"})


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


@pytest.mark.parametrize(
    "flags", [gpu_training.NCCL_FLAGS, gpu_training.STORY_FLAGS + gpu_training.FULL_SIZE]
)
def test_the_program_takes_the_flags_of_the_stages(flags, tmp_path):
    program.run("nlptrain", "init", "summarization", tmp_path)
    config = ["--config", tmp_path / "config.json", f"--cache_dir={tmp_path / 'cache'}"]
    assert "parameters" in program.run("nlptrain", "check", *config, *flags).stdout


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
    ("script", "complaint"),
    [
        ("echo '[  PASSED  ] 3 tests.'", None),
        ("echo '[  PASSED  ] 3 tests.'; exit 1", "exited with status 1"),
        ("echo '[  PASSED  ] 3 tests.'; echo '[  SKIPPED ] A.b'", r"did not run\n.* A\.b"),
        ("echo '[  PASSED  ] 3 tests.'; echo 'YOU HAVE 1 DISABLED TEST'", "did not run"),
        ("echo '[  PASSED  ] 0 tests.'", "no test ran"),
    ],
)
def test_only_tests_that_ran_can_pass(site, script, complaint):
    if complaint is None:
        assert gpu_tests.run_tests(site, "t", ["sh", "-c", script], soon()) == "3 test(s)"
    else:
        with pytest.raises(CheckError, match=complaint):
            gpu_tests.run_tests(site, "t", ["sh", "-c", script], soon())


@pytest.mark.parametrize("change", [{"loss": 2.001}, {"loss": None}, {"grad_norm": 6}])
def test_ranks_through_nccl_must_follow_one_rank(tmp_path, change):
    event = {"event": "train", "loss": 2, "grad_norm": 3}
    for name, fields in [("one", {}), ("near", {"loss": 2.0001}), ("far", change)]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "metrics.jsonl").write_text(json.dumps(event | fields) + "\n")
    difference = gpu_training.largest_difference(tmp_path / "one", tmp_path / "near")
    assert difference == pytest.approx(5e-5)
    with pytest.raises(CheckError, match="curves differ"):
        gpu_training.largest_difference(tmp_path / "one", tmp_path / "far")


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
        ("2.9.1+cu130", "13.0", ["H100"], "PyTorch is 2.9.1.*built for 2.11.0"),
        ("2.13.0+cu130", "13.0", ["H100"], "built for 2.11.0"),
        ("2.11.0+cu128", "12.8", ["H100"], "CUDA is 12.8.*built for 13.0"),
        ("2.11.0+cu130", "13.0", [], "no GPU"),
    ],
)
def test_an_unfit_node_is_told_why(site, torch, cuda, gpus, complaint):
    require_fit(site)
    site.node = Node(cards=gpus, versions={"torch": torch, "cuda": cuda})
    with pytest.raises(CheckError, match=complaint):
        require_fit(site)


def test_a_slow_compiler_is_not_measured_but_a_broken_peer_fails(site, report):
    benchmark = Benchmark(site, "gpt2")
    benchmark.peers["eager"] = site.jobs.start("broken", ["sh", "-c", "echo cause; exit 3"])
    benchmark.peers["eager"].process.wait()
    benchmark.peers["compiled"] = site.jobs.start("slow", ["sleep", "60"])
    assert benchmark.await_peers(soon(0)) == "0 of 2 are ready"
    assert benchmark.peers["compiled"].process.poll() is not None

    report.has_ended = True
    report.record("compiled", lambda: benchmark.time_peer("compiled", soon()))
    assert report.has_passed()
    report.record("eager", lambda: benchmark.time_peer("eager", soon()))
    assert not report.has_passed()
    text = report.path.read_text()
    assert "| compiled | not measured |" in text
    assert "| eager | failed |" in text
    assert "    cause" in text


def record_workload(report, name):
    rates = {"nlptrain": 600, "eager": 300, "compiled": 600}
    report.timings[name] = {side: Timing(1, rate) for side, rate in rates.items()}
    for check in ("node", name):
        report.record(check, lambda: "fine")


@pytest.mark.parametrize("is_rehearsal", [False, True])
def test_only_figures_from_a_gpu_are_judged_and_kept(site, report, is_rehearsal):
    site.is_rehearsal = is_rehearsal
    record_workload(report, "w")
    text = report.markdown()
    assert ("not GPU figures" in text) == is_rehearsal
    assert ("| 2.00 | at least 1.50 | met |" in text) != is_rehearsal
    assert ("| 1.00 | at least 1.10 | missed |" in text) != is_rehearsal
    assert report.results_path.exists() != is_rehearsal


def test_stages_run_apart_add_to_the_results_of_the_same_archive_only(site, report):
    def results_after(name):
        record_workload(Report(site, report.path, report.results_path), name)
        return json.loads(report.results_path.read_text())

    results_after("first")
    results = results_after("second")
    assert (results["commit"], results["card"]) == ("c0", "H100")
    assert results["versions"]["cuda"] == "13.0"
    assert list(results["checks"]) == ["node", "first", "second"]
    assert results["figures"]["first"]["tokens_per_second"]["eager"] == 300
    site.build["packed"] = "evening"
    assert list(results_after("third")["figures"]) == ["third"]


@pytest.mark.parametrize(("is_ours", "row"), [(True, "timed out"), (False, "failed")])
def test_a_check_that_cannot_start_leaves_its_report(tmp_path, is_ours, row):
    archive, report = tmp_path / "archive", tmp_path / "report.md"
    (tmp_path / "build.json").write_text("{}")
    with tarfile.open(archive, "w") as packed:
        packed.add(tmp_path / "build.json", "nlptrain-gpu/build.json" if is_ours else "other")
    command = [ROOT / "scripts/gpu-check", archive, "--report", report, "--seconds=0.1"]
    command += ["--results", tmp_path / "results.json"]
    program.run(*command, environment={"PYTHON": sys.executable}, status=1)
    assert report.read_text().startswith("# GPU check: failed")
    assert f"| node | {row} |" in report.read_text()
    assert not (tmp_path / "results.json").exists()
