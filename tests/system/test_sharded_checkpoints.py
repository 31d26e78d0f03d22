"""A sharded checkpoint is whole or absent, and a damaged one is passed over."""

import os
import re
import shutil
import signal

import h5py
import pytest

import hosts
import program
import small_runs

SHARDED = ["--train.shard=parameters", "--train.virtual_ranks=3", "--train.save_every=2"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A config of six steps, a run of three ranks stopped after four, and one unbroken rank's."""
    work = tmp_path_factory.mktemp("saved")
    config = small_runs.write_config(work, steps=6)
    command = ["nlptrain", "--config", config, *SHARDED, "--eval.every=2"]
    program.run(*command, f"--output_dir={work / 'stopped'}", "--train.max_steps=4", ranks=3)
    program.run(*command, f"--output_dir={work / 'unbroken'}")
    return command, work / "stopped", small_runs.outcome(work / "unbroken") | {"checkpoint": None}


def names_in(run):
    return sorted(path.name for path in (run / "checkpoints").iterdir())


def names_of(*steps):
    return [f"step-{step:08}.{ending}" for step in steps for ending in ("h5", "shards")]


def flip_a_weight(shard):
    content = bytearray(shard.read_bytes())
    with h5py.File(shard) as file:
        content[next(iter(file["weights"].values())).id.get_offset()] ^= 1
    shard.write_bytes(content)


def take_the_older(shard):
    shutil.copy(str(shard).replace("step-00000004", "step-00000002"), shard)


DAMAGE = {
    "flipped": flip_a_weight,
    "cut": lambda shard: os.truncate(shard, shard.stat().st_size // 2),
    "missing": os.remove,
    "of another step": take_the_older,
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_all_ranks_pass_over_a_checkpoint_with_a_damaged_shard(kind, saved, tmp_path):
    command, stopped, unbroken = saved
    run = shutil.copytree(stopped, tmp_path / "run")
    shard = run / "checkpoints/step-00000004.shards/rank-00001.h5"
    DAMAGE[kind](shard)
    log = program.run(*command, f"--output_dir={run}", ranks=2).stderr
    assert len(re.findall(f"passing over a damaged checkpoint: {shard}", log)) == 1
    assert "step-00000002.h5" in re.search("resuming from .*", log)[0]
    assert small_runs.outcome(run) | {"checkpoint": None} == unbroken
    # The damaged shards stayed until the new ones had been published.
    assert names_in(run) == [name.replace("4.shards", "4.shards-2") for name in names_of(2, 4, 6)]


@pytest.mark.parametrize("in_background", [True, False])
def test_a_write_that_fails_on_one_rank_publishes_and_prunes_nothing(
    in_background, saved, tmp_path
):
    command, stopped, _ = saved
    run = shutil.copytree(stopped, tmp_path / "run")
    flags = [f"--output_dir={run}", "--train.max_steps=1000000", "--train.keep_checkpoints=1"]
    flags += [f"--train.save_in_background={str(in_background).lower()}", "--eval.every=1000000"]
    script = "trap '' XFSZ; test $OMPI_COMM_WORLD_RANK = 0 || ulimit -f 8; exec \"$@\""
    launcher = [*program.mpirun(2), "sh", "-c", script, "sh"]
    command = [word for word in command if word != "--eval.every=2"]
    # Shared memory is a file too.
    tcp = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
    log = program.run(*command, *flags, launcher=launcher, environment=tcp, status=1).stderr
    assert len(re.findall(r"error: .*rank-00001\.h5.*File too large.*\(rank 1 on ", log)) == 1, log
    assert names_in(run) == names_of(2, 4)


def test_the_signal_that_the_log_names_saves_all_shards(saved, tmp_path):
    command = [*saved[0], f"--output_dir={tmp_path / 'run'}", "--train.max_steps=1000000"]
    log = tmp_path / "log"
    with program.started(*command, log=log, ranks=2) as job:
        hosts.wait_for(lambda: "step 9/" in hosts.text_of(log), log.read_text)
        os.kill(int(re.search(r"kill -USR1 (\d+)", log.read_text())[1]), signal.SIGUSR1)
        assert job.wait(hosts.TIMEOUT_SECONDS) == 75
    step = int(re.search(r"SIGUSR1 at step (\d+)", log.read_text())[1])
    names = names_in(tmp_path / "run")
    assert len(names) == 6
    assert names[-2] == f"step-{step:08}.h5"
    assert len(list((tmp_path / "run/checkpoints" / names[-1]).iterdir())) == 2
