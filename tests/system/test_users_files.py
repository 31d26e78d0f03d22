"""A job replaces its own files and no others, and leaves no one's text lying about."""

import json
import shutil
import signal
import subprocess
import zipfile

import pytest

import hosts
import program
import sweeps
import tiny_tasks
from file_server import files_in


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tiny_tasks.write_rows(tmp_path_factory.mktemp("data") / "rows.csv", "classification", 12)
    return {"data.train": path, "data.valid": path}


def train(work, settings, **options):
    return tiny_tasks.train(work, "classification", settings, **{"ranks": 1} | options)


@pytest.fixture(scope="module")
def finished(data, tmp_path_factory):
    return train(tmp_path_factory.mktemp("finished"), data | {"export_zip": True})


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return files_in(folder)


@pytest.mark.parametrize(
    "name",
    ["model/config.json", "results.json", "report.html", "predictions/valid.txt", "model.zip"],
)
def test_someone_elses_file_is_named_and_kept(name, data, finished, tmp_path):
    like_a_run = {"checkpoints/last.pt": "", "metrics.jsonl": "", "train.log": ""}
    before = write(tmp_path / "run", like_a_run | {name: "{}"})
    jobs = [{"export_zip": True}, {"export_zip": True, "overwrite": True}]
    errors = [train(tmp_path, data | job, status=2).stderr for job in jobs]
    if not name.startswith("model"):
        scored = data | {"model.pretrained": finished.model}
        errors.append(train(tmp_path, scored, command="eval", status=2).stderr)
    assert all(
        f"run/{name.removesuffix('/config.json')} is not this job's own" in e for e in errors
    )
    assert files_in(tmp_path / "run") == before


def test_another_runs_model_is_not_replaced_for_want_of_a_checkpoint(data, finished, tmp_path):
    shutil.copytree(finished.folder, tmp_path / "run", ignore=lambda *_: ["checkpoints"])
    (tmp_path / "run/results.json").unlink()
    before = files_in(tmp_path / "run")
    assert "--overwrite" in train(tmp_path, data | {"seed": 1}, status=2).stderr
    assert files_in(tmp_path / "run") == before


def test_a_commented_config_is_kept_each_time(data, tmp_path):
    write(tmp_path / "run", {"train.log": ""})
    for steps, kept in [(1, "config.original.json"), (2, "config.original-2.json")]:
        write(tmp_path / "run", {"config.json": f"// note {steps}\n{{}}"})
        train(tmp_path, data | {"train.max_steps": steps})
        assert (tmp_path / "run" / kept).read_text() == f"// note {steps}\n{{}}"
    train(tmp_path, data | {"train.max_steps": 3})
    assert len(list(tmp_path.glob("run/config*"))) == 3


def test_overwrite_starts_afresh_but_not_on_bad_input_or_a_requeue(data, finished, tmp_path):
    shutil.copytree(finished.folder, tmp_path / "run")
    before = write(tmp_path / "run", {"notes.txt": "mine", "model/README.md": "mine"})
    other = data | {"seed": 1, "overwrite": True, "train.max_steps": 2}
    train(tmp_path, other | {"data.valid": tmp_path / "missing.csv"}, status=2)
    train(tmp_path, other, status=2, environment={"SLURM_RESTART_COUNT": 1})
    assert files_in(tmp_path / "run") == before

    after = files_in(train(tmp_path, other, ranks=2).folder)
    fresh = files_in(train(tmp_path / "fresh", other, ranks=2).folder)
    assert after["model/model.safetensors"] == fresh["model/model.safetensors"]
    names = [{name for name in files if "tfevents" not in name} for files in (after, fresh)]
    assert names[0] - names[1] == {"notes.txt"}
    assert len(after) == len(fresh) + 1
    assert after["model/README.md"] == b"mine"


def test_damage_in_the_metrics_costs_no_other_line(data, tmp_path):
    metrics = train(tmp_path, data | {"train.max_steps": 3}).folder / "metrics.jsonl"
    damaged = b"\xff\x00" + metrics.read_bytes()[2:]
    metrics.write_bytes(damaged)
    train(tmp_path, data | {"train.max_steps": 4})
    assert metrics.read_bytes().startswith(damaged)


def test_a_sweep_keeps_a_better_model_of_another_grid(data, tmp_path):
    def sweep(rate, **more):
        grid = {"sweep.grid": {"train.lr": [rate]}, "sweep.keep": "best", "eval.metric": "loss"}
        run = train(tmp_path, data | grid | {"train.max_steps": 30} | more, command="sweep")
        return sweeps.summary(run.folder)["best"]["classification"], files_in(run.folder / "best")

    first = sweep(0.01)
    assert sweep(1e-9) == first
    afresh = sweep(1e-9, overwrite=True)
    assert afresh[0]["score"] > first[0]["score"]
    assert afresh[1] != first[1]


def test_predict_writes_over_nothing_that_it_reads(finished, tmp_path):
    model = shutil.copytree(finished.model, tmp_path / "model")
    packed = shutil.copy(finished.folder / "model.zip", tmp_path)
    write(tmp_path, {"in/a.csv": "text\nba be\n", "in/b.csv": "text\nbi\n"})
    text, archive = tmp_path / "in/b.csv", tmp_path / "in.zip"
    with zipfile.ZipFile(archive, "w") as members:
        members.write(text, "b.csv")
    checksum = subprocess.check_output(["sha256sum", text], text=True).split()[0]
    before = files_in(tmp_path)
    for source, output, weights in [
        (tmp_path / "in/*.csv", text, model),
        (tmp_path / "in", text, model),
        (archive / "b.csv", archive, model),
        (f"{text}#sha256={checksum}", text, model),
        (text, model / "model.safetensors", model),
        (text, model / "vocab.txt", model),
        (text, packed, packed),
    ]:
        paths = ["--model", weights, "--input", source, "--output", output]
        assert "is the input too" in program.run("nlptrain", "predict", *paths, status=2).stderr
    for line in [
        'nlptrain predict --model "$0" --input - --output "$1" <"$1"',
        'mpirun -np 1 nlptrain predict --model "$0" --input - --output "$1" <"$1"',
        'nlptrain predict --model "$0" --input "$1" --output - >>"$1"',
    ]:
        program.run("sh", "-c", line, model, text, status=2)
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_prediction_leaves_no_text(ending, finished, tmp_path):
    source = tmp_path / "input.txt"
    source.write_text("ba be bi bo bu\n" * 1_000_000)
    cache = tmp_path / "cache"
    command = ["nlptrain", "predict", "--model", finished.folder, f"--cache_dir={cache}"]
    command += ["--output", cache / "out.txt", "--input"]
    with program.started(*command, source, log=tmp_path / "log") as process:
        hosts.wait_for(lambda: list(cache.glob(".*")), (tmp_path / "log").read_text)
        process.send_signal(signal.SIGSTOP)
        assert {path.stat().st_mode & 0o777 for path in cache.iterdir()} == {0o600}
        process.send_signal(ending)
        process.send_signal(signal.SIGCONT)
        assert process.wait(60) == -ending
    assert any(cache.iterdir()) == (ending == signal.SIGKILL)
    program.run(*command, "-", stdin="ba\n")
    assert [path.name for path in cache.iterdir()] == ["out.txt"]


def test_the_default_cache_is_private(finished, data, tmp_path):
    environment = {"XDG_CACHE_HOME": tmp_path, "NLPTRAIN_CACHE": None}
    flags = ["--model", finished.model, f"--data.test={data['data.valid']}"]
    scores = json.loads(program.run("nlptrain", "eval", *flags, environment=environment).stdout)
    assert scores["test"] == finished.results()["valid"]
    assert {path.stat().st_mode & 0o077 for path in (tmp_path / "nlptrain").iterdir()} == {0}
