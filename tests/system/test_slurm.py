"""The batch scripts, submitted to a real Slurm of two nodes."""

import json
import re
import signal
from pathlib import Path

import pytest

import hosts
import program
import slurm
import small_runs

ROOT = Path(__file__).parents[2]
ENDLESS = 10**8
ONE_NODE = ["--nodes=1", "--ntasks-per-node=2", "--cpus-per-task=1"]
TWO_NODES = ["--nodes=2", "--ntasks-per-node=1", "--cpus-per-task=1"]
# Two ranks could not be bound on a machine with one core.
UNBOUND = {"launcher": "(mpirun --bind-to none -np)"}
SRUN = {"launcher": "(srun --mpi=pmix -n)"}
NO_GPUS = {"export NLPTRAIN_PRESET": "${NLPTRAIN_PRESET:-release}"}


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory):
    hosts.require(*slurm.PROGRAMS)
    work = tmp_path_factory.mktemp("slurm")
    with hosts.linked_pair(work) as nodes:
        yield slurm.Cluster(nodes, work)


@pytest.fixture
def cluster(running_cluster):
    yield running_cluster
    running_cluster.run("scancel", "--user=root")
    hosts.wait_for(lambda: not running_cluster.run("squeue", "-h"), running_cluster.logs)


@pytest.fixture
def submit(cluster, tmp_path):
    """Edits the site settings in a copy of a script, and submits that from outside the checkout."""

    def submit(name, options, settings, *flags):
        script = (ROOT / f"scripts/slurm/{name}.sbatch").read_text()
        for setting, value in settings.items():
            line = "" if value is None else f"{setting}={value}"
            script, count = re.subn(rf"(?m)^{setting}=.*", line, script)
            assert count == 1, setting
        (tmp_path / name).write_text(script)
        export = f"--export=ALL,NLPTRAIN_CHECKOUT={ROOT}"
        arguments = [name, "config.json", "the run", *flags]
        return cluster.submit(export, *options, *arguments, folder=tmp_path)

    return submit


def has_pending(process, number):
    mask = re.search(r"ShdPnd:\s*(\w+)", (process / "status").read_text())[1]
    return int(mask, 16) >> (number - 1) & 1


def approach_time_limit(job):
    """Slurm looks at time limits twice a minute."""
    job.cluster.run("scontrol", "update", f"JobId={job.number}", "TimeLimit=4")
    job.wait_for_output("Slurm warns")
    job.cluster.run("scontrol", "update", f"JobId={job.number}", "TimeLimit=60")


def preempt(job):
    urgent = ["--partition=urgent", "--nodes=2", "--exclusive", "--output=/dev/null"]
    job.cluster.submit(*urgent, "--wrap=true", folder="/")


def warn_by_hand(job):
    job.cluster.run("scancel", "--batch", "--signal=USR1", job.number)


@pytest.mark.parametrize(
    ("script", "options", "settings", "second_host", "interrupt"),
    [
        pytest.param("gpu-nodes", TWO_NODES, NO_GPUS, "beta", preempt, id="preempted"),
        pytest.param("gpu-nodes", TWO_NODES, NO_GPUS | SRUN, "beta", warn_by_hand, id="srun"),
        pytest.param("one-node", ONE_NODE, UNBOUND, "alpha", approach_time_limit, id="time limit"),
    ],
)
def test_a_warned_job_is_requeued_and_ends_as_an_unbroken_one(
    submit, tmp_path, script, options, settings, second_host, interrupt
):
    output = tmp_path / "the run"
    small_runs.write_config(tmp_path, ENDLESS)
    job = submit(script, ["--nodelist=alpha", *options], settings, "--device=cpu")
    job.wait_for_output("step 3/")

    # The ranks wait for the warning, and only the next launch learns where the run ends.
    ranks = job.cluster.processes("nlptrain")
    assert len(ranks) == 2
    with hosts.frozen(ranks):
        steps = (output / "metrics.jsonl").read_text().count("\n") + 100
        config = small_runs.write_config(tmp_path, steps)
        unbroken = small_runs.train_unbroken(config, tmp_path / "unbroken", ranks=2)
        interrupt(job)
        hosts.wait_for(lambda: all(has_pending(r, signal.SIGUSR1) for r in ranks), job.describe)

    job.expect_end("COMPLETED", restarts=1, status=0)
    log = job.output()
    assert f"rank 1 of 2 on {second_host}" in log
    stopped = int(re.search(r"SIGUSR1 at step (\d+)", log)[1])
    assert 3 <= stopped < steps
    assert f"resuming from the run/checkpoints/step-{stopped:08}.h5" in log
    assert small_runs.outcome(output) == small_runs.outcome(unbroken)


def test_a_job_that_preemption_kills_is_requeued(submit, tmp_path):
    """With no warning to send, Slurm starts the grace time with SIGTERM for the job's steps."""
    small_runs.write_config(tmp_path, ENDLESS)
    job = submit("gpu-nodes", TWO_NODES, NO_GPUS | {"#SBATCH --signal": None}, "--device=cpu")
    job.wait_for_output("step 3/")
    preempt(job)
    job.wait_for_output("requeueing")
    hosts.wait_for(lambda: job.fields()["Restarts"] == "1", job.describe)
    assert "Slurm warns" not in job.output()


def test_a_cancelled_job_saves_and_is_not_requeued(submit, tmp_path):
    small_runs.write_config(tmp_path, ENDLESS)
    job = submit("one-node", ONE_NODE, SRUN)
    job.wait_for_output("step 3/")
    job.cluster.run("scancel", job.number)
    job.expect_end("CANCELLED", restarts=0)
    stopped = int(re.search(r"stopped by SIG\w+ at step (\d+)", job.output())[1])
    assert program.Run(tmp_path / "the run", "").checkpoint(stopped).exists()
    assert "not requeued" in job.output()


def test_a_failed_job_is_not_requeued(submit, tmp_path):
    small_runs.write_config(tmp_path, ENDLESS)
    job = submit("gpu-nodes", TWO_NODES, NO_GPUS)
    job.expect_end("FAILED", restarts=0, status=2)
    assert "error: device: " in job.output()


def test_a_launcher_that_exits_0_without_results_has_failed(submit):
    job = submit("one-node", ONE_NODE, {"launcher": "(true)"})
    job.expect_end("FAILED", restarts=0, status=1)
    assert "ended without the run/results.json" in job.output()


@pytest.mark.parametrize(("launcher", "cores"), [("mpirun", ""), ("srun", "2")])
def test_only_srun_is_told_the_cores_of_a_task(submit, tmp_path, launcher, cores):
    """mpirun starts a node's ranks as one task of srun's, which would confine them to its cores."""
    probe = tmp_path / launcher
    probe.write_text('#!/bin/sh\necho "cores=$SRUN_CPUS_PER_TASK."\n')
    probe.chmod(0o755)
    options = ["--nodes=1", "--ntasks-per-node=2", "--cpus-per-task=2"]
    submit("one-node", options, {"launcher": f"({probe})"}).wait_for_output(f"cores={cores}.")


def test_a_job_too_short_to_save_anything_is_given_up(submit, tmp_path):
    small_runs.write_config(tmp_path, ENDLESS)
    settings = UNBOUND | {"max_stalls": 2}
    job = submit("one-node", [*ONE_NODE, "--time=30"], settings, "--train.end_margin=1800")
    job.expect_end("FAILED", restarts=1, status=75)
    assert job.output().count("SLURM_JOB_END_TIME") == 2
    assert "2 launches in a row saved nothing new" in job.output()
    assert not list(tmp_path.glob("the run/.stalls*"))


def test_a_warned_sweep_is_requeued_and_repeats_no_trial(submit, tmp_path):
    output = tmp_path / "the run"
    small_runs.write_config(tmp_path, steps=300)
    job = submit("sweep", TWO_NODES, {}, *program.flags({"sweep.grid": {"seed": [*range(8)]}}))
    job.wait_for_output("1 of 8 done")
    ranks = job.cluster.processes("nlptrain")
    with hosts.frozen(ranks):
        finished = [path.parent.name for path in output.glob("trials/*/results.json")]
        warn_by_hand(job)
        hosts.wait_for(lambda: all(has_pending(r, signal.SIGUSR1) for r in ranks), job.describe)

    job.expect_end("COMPLETED", restarts=1, status=0)
    assert 0 < len(finished) < 8
    for name in finished:
        assert len(re.findall(f"(?:starting|resuming) {name} ", job.output())) == 1
    trials = json.loads((output / "summary.json").read_text())["trials"]
    assert [trial["status"] for trial in trials] == ["finished"] * 8
    assert {trial["host"] for trial in trials} == {"alpha", "beta"}


def test_scaling_goes_on_after_a_warning_and_repeats_nothing(submit, tmp_path):
    small_runs.write_config(tmp_path, ENDLESS)
    bench = {"bench.vocabulary": 20, "bench.steps": 2, "bench.matrix_size": 16}
    job = submit("scaling", TWO_NODES, {}, *program.flags(bench))
    job.wait_for_output("== strong scaling, 1 rank")
    warn_by_hand(job)
    job.expect_end("COMPLETED", restarts=1, status=0)
    for ranks in (1, 2):
        for kind, batch in [("strong", 8), ("weak", 8 * ranks)]:
            assert job.output().count(f"== {kind} scaling, {ranks} rank") == 1
            report = json.loads((tmp_path / f"the run/{kind}-{ranks}.json").read_text())
            assert (report["hardware"]["nodes"], report["batch_size"]) == (ranks, batch)


def test_srun_without_pmix_is_refused(submit, tmp_path):
    small_runs.write_config(tmp_path, 1)
    job = submit("one-node", ONE_NODE, {"launcher": "(srun --mpi=none -n)"})
    job.expect_end("FAILED", restarts=0, status=2)
    assert "srun started 2 tasks, but MPI sees a job of one rank" in job.output()
    assert not (tmp_path / "the run").exists()


@pytest.mark.parametrize("name", ["one-node", "gpu-nodes", "sweep", "scaling"])
def test_slurm_accepts_a_scripts_own_settings(cluster, name):
    job = cluster.submit("--hold", f"scripts/slurm/{name}.sbatch", folder=ROOT)
    assert job.fields().items() >= {"Requeue": "1", "JobState": "PENDING"}.items()
