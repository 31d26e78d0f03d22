"""Too little memory, shared memory or processor time, and the ways that mpirun binds ranks."""

import re
import shlex
from pathlib import Path

import pytest

import program
import rank_usage
import tiny_tasks
from hosts import with_own_mounts
from tiny_tasks import assert_named_once_before_training

MEBIBYTE = 2**20
TWO_RANKS = program.mpirun(2)
# 13 million parameters, and some megabytes of activations for each token.
LARGE = {"model.width": 64, "model.ff": 100_000}


@pytest.fixture
def train(tmp_path):
    data = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "lm", 800)

    def run(settings, name="work", **options):
        return tiny_tasks.train(tmp_path / name, "lm", {"data.train": data} | settings, **options)

    return run


def in_control_group(files, tmp_path, mpirun=TWO_RANKS):
    """Ranks that read these limits for a job's parent group. Nothing enforces them."""
    groups = tmp_path / "groups"
    groups.mkdir()
    for name, value in files.items():
        (groups / name).parent.mkdir(parents=True, exist_ok=True)
        (groups / name).write_text(f"{value}\n")
    (groups / "own").write_text("4:memory:/job/step\n2:cpu,cpuacct:/job/step\n0::/job/step\n")
    per_rank = f"mount --bind {shlex.quote(str(groups))} /sys/fs/cgroup"
    per_rank += '; mount --bind /sys/fs/cgroup/own /proc/$$/cgroup; exec "$@"'
    return [*with_own_mounts("true", mpirun), "sh", "-ec", per_rank, "sh"]


def with_address_space(mebibytes, on_ranks):
    """Two ranks, of which those that match the shell pattern are limited."""
    limit = f"case $OMPI_COMM_WORLD_RANK in {on_ranks}) ulimit -v {mebibytes * 1024};; esac"
    return [*TWO_RANKS, "sh", "-ec", f'{limit}; exec "$@"', "sh"]


def test_a_pass_that_does_not_fit_names_the_setting_that_cures_it(train):
    settings = LARGE | {"train.batch_size": 256, "train.micro_batch_tokens": 4096}
    launcher = with_address_space(3000, on_ranks="*")
    run = train(settings, launcher=launcher, status=1)
    assert run.stderr.count("error: out of memory; lower train.micro_batch_tokens") == 1
    assert not (run.folder / "results.json").exists()

    settings |= {"train.micro_batch_tokens": 32, "data.limit": 2}
    assert train(settings, "cured", launcher=launcher).results()["status"] == "finished"


def test_weights_that_do_not_fit_on_one_rank_name_it(train):
    launcher = with_address_space(3000, on_ranks="1")
    run = train({"model.width": 64, "model.ff": 5_000_000}, launcher=launcher, status=1)
    assert_named_once_before_training(run, "out of memory", "model.width", "(rank 1 on ")


@pytest.mark.parametrize("file", ["job/memory.max", "memory/job/memory.limit_in_bytes"])
def test_a_model_too_large_for_the_jobs_memory_is_refused_at_once(file, train, tmp_path):
    run = train(LARGE, launcher=in_control_group({file: 200 * MEBIBYTE}, tmp_path), status=1)
    assert_named_once_before_training(run, "out of memory", "0.20 GiB", "ranks per node")


def test_passes_shrink_to_the_jobs_memory_and_a_larger_setting_gets_a_warning(train, tmp_path):
    launcher = in_control_group({"job/memory.max": 400 * MEBIBYTE}, tmp_path)
    settings = LARGE | {"train.batch_size": 2}
    fitted = train(settings, launcher=launcher).stderr
    assert int(re.search(r"at most (\d+) tokens per pass", fitted)[1]) < 64
    assert re.findall("warning.*", fitted) == [
        "warning: data.valid is missing, so the last model is kept, not the best",
        "warning: one rank needs more memory than this host's 200.0 MiB",
    ]
    forced = train(
        settings | {"train.micro_batch_tokens": 4096}, "forced", launcher=launcher
    ).stderr
    assert re.search(r"warning: .* lower train.micro_batch_tokens.*step 1/1", forced, re.DOTALL)


@pytest.mark.parametrize(("taken", "ranks"), [(0, 6), (63, 2)], ids=["empty", "nearly_full"])
def test_a_small_dev_shm_is_enough(taken, ranks, train):
    script = f"mount -t tmpfs -o size=64m shm /dev/shm; head -c {taken}M /dev/zero >/dev/shm/taken"
    # As in a container, all data goes through shared memory, and there is more of it than fits.
    run = train(
        LARGE,
        launcher=with_own_mounts(script, program.mpirun(ranks)),
        environment={"OMPI_MCA_smsc": "^cma", "OMPI_MCA_pml": None, "OMPI_MCA_btl": None},
    )
    assert run.results()["hardware"]["ranks"] == ranks
    assert "not enough space" not in run.stderr


def cores_of(processors):
    siblings = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    return {Path(siblings.format(number)).read_text() for number in processors}


def logged_threads(run):
    lines = re.findall(r"rank (\d+) of \d+ on \S+: (\d+) threads? on cores \d", run.stderr)
    assert [int(rank) for rank, _ in lines] == list(range(len(lines)))
    return [int(threads) for _, threads in lines]


AUTOMATIC = {"environment": {"OMP_NUM_THREADS": None}}


@pytest.mark.parametrize(
    "flags",
    ["-np 1", "-np 2 --oversubscribe", "-np 1 --bind-to none", "-np 5 --oversubscribe"],
)
def test_threads_match_the_cores_that_a_rank_has_to_itself(flags, train, tmp_path):
    without_quota = in_control_group({}, tmp_path, ["mpirun", *flags.split()])
    launcher = [*without_quota, *rank_usage.recorder(tmp_path / "usage")]
    run = train({"threads": "auto"}, launcher=launcher, **AUTOMATIC)
    masks = [cores_of(rank["processors"]) for rank in rank_usage.read(tmp_path / "usage")]
    shares = [max(1, len(mask) // masks.count(mask)) for mask in masks]
    assert logged_threads(run) == shares
    assert run.results()["hardware"]["threads"] == shares[0]
    assert "\x1b" not in run.stderr


@pytest.mark.parametrize(
    "files",
    [
        {"job/cpu.max": "100000 100000"},
        {"cpu/job/cpu.cfs_quota_us": 100000, "cpu/job/cpu.cfs_period_us": 100000},
    ],
    ids=["version_2", "version_1"],
)
def test_a_quota_of_one_core_gives_one_thread(files, train, tmp_path):
    launcher = in_control_group(files, tmp_path, program.mpirun(1))
    assert logged_threads(train({"threads": "auto"}, launcher=launcher, **AUTOMATIC)) == [1]
