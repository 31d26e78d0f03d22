"""The real mpirun across two hosts that are joined by TCP alone and share no cache folder."""

import contextlib
import json
import os
import shutil
import signal

import pytest

import hosts
import language_models
import program
import small_runs
import sweeps
import tiny_tasks


class TwoHosts:
    def __init__(self, pair, work):
        self.alpha, self.beta = pair
        self.work = work
        self.log = work / "mpirun.log"
        self.agent = work / "agent"
        self.agent.write_text(hosts.AGENT)
        self.agent.chmod(0o755)
        os.mkfifo(f"{self.agent}.pipe")
        self.cache = work / "cache"
        self.cache.mkdir()
        for host in pair:
            host.make_private(self.cache)

    def start(self, *arguments, slots="alpha:1,beta:1"):
        self.beta.start("sh", f"{self.agent}.pipe", log=self.work / "agent.log")
        options = ["--host", slots, "--bind-to", "none", "--prtemca", "plm_ssh_agent", self.agent]
        options += ["--mca", "pml", "ob1", "--mca", "btl", "self,tcp"]
        return self.alpha.start("mpirun", *options, "nlptrain", *arguments, log=self.log)

    def output(self):
        return hosts.text_of(self.log)

    def run(self, *arguments, status=0, **options):
        assert self.start(*arguments, **options).wait(hosts.TIMEOUT_SECONDS) == status, (
            self.output()
        )
        return self.output()

    def cached(self, host):
        return {path.name: path.read_bytes() for path in host.view(self.cache).iterdir()}


@pytest.fixture
def two(tmp_path):
    hosts.require()
    with hosts.linked_pair(tmp_path) as pair:
        yield TwoHosts(pair, tmp_path)


def test_two_hosts_give_the_bytes_of_one(two, tmp_path):
    config = small_runs.write_config(tmp_path, steps=20)
    unbroken = small_runs.train_unbroken(config, tmp_path / "unbroken", ranks=3)
    # Only the first host needs the data and the run's folder.
    output = tmp_path / "run"
    output.mkdir()
    two.beta.make_private(output)
    for name in ["config.json", "train.txt", "valid.txt"]:
        two.beta.run("mount", "--bind", "/dev/null", tmp_path / name)

    log = two.run("--config", config, f"--output_dir={output}", slots="alpha:1,beta:2")
    assert "rank 2 of 3 on beta" in log
    assert small_runs.outcome(output) == small_runs.outcome(unbroken)
    assert not any(two.beta.view(output).iterdir())


def test_sharded_checkpoints_survive_a_lost_host_damage_and_a_folder_that_is_not_shared(
    two, tmp_path
):
    config = small_runs.write_config(tmp_path, steps=10**8)
    arguments = ["--config", config, "--train.virtual_ranks=3", "--train.save_every=5"]
    output = tmp_path / "run"
    sharded = [*arguments, "--train.shard=parameters", f"--output_dir={output}"]
    job = two.start(*sharded, slots="alpha:1,beta:2")
    hosts.wait_for(lambda: two.output().count("saved the checkpoint") >= 3, two.output)
    for process in two.beta.processes("nlptrain"):
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(process.name), signal.SIGKILL)
    job.wait(hosts.TIMEOUT_SECONDS)
    hosts.wait_for(lambda: not two.alpha.processes("nlptrain"), two.output)

    newest = max((output / "checkpoints").glob("step-*.h5"))
    os.truncate(newest.with_suffix(".shards") / "rank-00000.h5", 1000)
    steps = f"--train.max_steps={int(newest.stem[5:]) + 20}"
    two.beta.make_private(output)
    log = two.run(*sharded, steps)
    assert log.count("passing over a damaged checkpoint") == 1
    assert log.count("rank 0 writes each checkpoint alone") == 1
    assert not any(two.beta.view(output).iterdir())
    assert {path.suffix for path in (output / "checkpoints").iterdir()} == {".h5"}
    program.run("nlptrain", *arguments, steps, f"--output_dir={tmp_path / 'unbroken'}")
    assert small_runs.outcome(output) == small_runs.outcome(tmp_path / "unbroken")


def test_a_hosts_copy_of_the_cache_is_kept_and_replaced_if_damaged(two, tmp_path):
    config = small_runs.write_config(tmp_path, steps=1)
    # A cache of several blocks.
    (tmp_path / "train.txt").write_text((tmp_path / "train.txt").read_text() * 800)
    arguments = ["--config", config, f"--output_dir={tmp_path / 'run'}"]
    assert two.run(*arguments).count("copying") == 2
    copies = two.cached(two.beta)
    assert len(copies) == 2
    assert copies.items() <= two.cached(two.alpha).items()

    largest = max(copies, key=lambda name: len(copies[name]))
    assert len(copies[largest]) > 2 * 4 * 2**20
    (two.beta.view(two.cache) / largest).write_bytes(copies[largest][:-5000])
    assert two.run(*arguments).count("copying") == 1
    assert two.cached(two.beta) == copies


def test_predicting_leaves_no_cache_and_names_a_host_without_the_model(two, tmp_path):
    model = language_models.write_toy(tmp_path / "model", "gpt2")
    prompts = tmp_path / "prompts.txt"
    prompts.write_text("ba de\nfi\ngo ku la\nme\n")
    settings = {"cache_dir": two.cache, "eval.batch_size": 1, "generate.max_length": 5}
    output = tmp_path / "output.jsonl"
    arguments = ["predict", "--model", model, "--input", prompts, "--output", output]
    two.run(*arguments, *program.flags(settings))
    predictions = [record["prediction"] for record in program.read_records(output)]
    assert predictions == program.predict(model, prompts, tmp_path, settings)
    assert two.cached(two.alpha) == two.cached(two.beta) == {}

    two.beta.make_private(model)
    log = two.run(*arguments, *program.flags(settings), status=2)
    assert f"{model}/config.json: No such file or directory (rank 1 on beta)" in log


def test_a_cut_link_ends_every_rank_and_is_named(two, tmp_path):
    config = small_runs.write_config(tmp_path, steps=10**8)
    output = tmp_path / "run"
    job = two.start("--config", config, f"--output_dir={output}", "--rank_timeout=5")
    hosts.wait_for(lambda: "step 3/" in two.output(), two.output)
    assert len(two.beta.processes("nlptrain")) == 1

    two.beta.run("ip", "link", "set", hosts.LINK, "down")
    pair = (two.alpha, two.beta)
    hosts.wait_for(lambda: not any(host.processes("nlptrain") for host in pair), two.output)
    # mpirun waits for its far daemon until TCP gives up, by default after a quarter of an hour.
    two.alpha.run("sh", "-c", "echo 1 >/proc/sys/net/ipv4/tcp_retries2")
    job.wait(hosts.TIMEOUT_SECONDS)  # Open MPI 5.0.11's status is then arbitrary, and often 0.
    assert not (output / "results.json").exists()
    assert two.output().count("rank 1 on beta has not answered for 5 s at step") == 1


def test_a_sweep_sends_each_host_one_copy_and_needs_a_shared_folder(two, toy_bert, tmp_path):
    packed = tmp_path / "packed"
    packed.mkdir()
    model = shutil.make_archive(packed / "model", "zip", toy_bert)
    rows = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "classification", 8)
    data = shutil.make_archive(packed / "data", "gztar", tmp_path, rows.name)
    two.beta.make_private(packed)
    config = tmp_path / "config.json"
    settings = {"task": "classification", "model.pretrained": model, "data.train": data}
    settings |= {"cache_dir": str(two.cache), "threads": 1, "device": "cpu"}
    config.write_text(json.dumps(settings | {"sweep.grid": {"seed": [1, 2, 3, 4]}}))

    output = tmp_path / "run"
    two.run("sweep", "--config", config, f"--output_dir={output}", slots="alpha:1,beta:2")
    trials = sweeps.summary(output)["trials"]
    assert {trial["host"] for trial in trials} == {"alpha", "beta"}
    assert len(list(two.beta.view(two.cache).rglob("model.safetensors"))) == 1
    far = output / "trials" / next(one["name"] for one in trials if one["host"] == "beta")
    assert sweeps.outcome(far) == sweeps.outcome(sweeps.train_alone(far, tmp_path / "alone"))

    log = two.run("sweep", "--config", config, f"--output_dir={packed / 'run'}", status=2)
    assert "a folder that all its nodes share" in log
