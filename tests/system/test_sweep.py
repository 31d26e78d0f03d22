"""Sweeps under a real mpirun: their trials, their failures, and launching them again."""

import json
import re
import signal

import pytest

import classifiers
import hosts
import program
import small_runs
import sweeps
import tiny_tasks
from file_server import files_in
from tiny_tasks import assert_named_once_before_training


@pytest.fixture
def sweep(tmp_path):
    def run(settings, task="classification", **options):
        rows = tiny_tasks.write_rows(tmp_path / "rows.jsonl", task, 24)
        common = {"data.train": rows, "data.valid": rows, "train.max_steps": 4}
        return tiny_tasks.train(tmp_path, task, common | settings, command="sweep", **options)

    return run


def trials_of(run):
    return [run.folder / "trials" / entry["name"] for entry in sweeps.summary(run.folder)["trials"]]


@pytest.mark.parametrize(
    ("task", "ranks", "per_trial"),
    [("classification", 2, 1), ("summarization", 1, 1), ("lm", 4, 2)],
)
def test_a_trial_has_the_bytes_of_that_trial_alone(sweep, tmp_path, task, ranks, per_trial):
    grid = {"seed": [1, 2], "data.limit": [20, 6]}
    run = sweep({"sweep.grid": grid, "sweep.ranks_per_trial": per_trial}, task, ranks=ranks)
    outcomes = [sweeps.outcome(trial) for trial in trials_of(run)]
    assert len({outcome["model/model.safetensors"] for outcome in outcomes}) == 4
    for number in (0, 3):
        alone = sweeps.train_alone(trials_of(run)[number], tmp_path / f"{number}", ranks=per_trial)
        assert sweeps.outcome(alone) == outcomes[number]


def test_data_and_a_teachers_logits_are_prepared_once(sweep, toy_bert, tmp_path):
    teacher = classifiers.write_toy(tmp_path / "teacher", "roberta", ["n", "y"])
    settings = {"model.pretrained": toy_bert, "distill.teacher": teacher}
    run = sweep(settings | {"sweep.grid": {"seed": [1, 2], "distill.alpha": [0.2, 0.8]}})
    made = {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").glob("*.h5")}
    first_note = min(trial.joinpath("config.json").stat().st_mtime_ns for trial in trials_of(run))
    assert max(made.values()) <= first_note

    trial = trials_of(run)[-1]
    cold = {"NLPTRAIN_CACHE": tmp_path / "cold"}
    config = json.loads((trial / "config.json").read_text()) | {"cache_dir": None}
    (tmp_path / "copy").mkdir()
    (tmp_path / "copy/config.json").write_text(json.dumps(config))
    alone = sweeps.train_alone(tmp_path / "copy", tmp_path / "alone", environment=cold)
    assert sweeps.outcome(alone) == sweeps.outcome(trial)
    assert {path.name for path in made} == {path.name for path in tmp_path.glob("cold/**/*.h5")}


def test_the_longest_trials_go_first_and_every_rank_works(sweep):
    grid = {"train.max_steps": [2, 400, 3, 300]}
    run = sweep({"sweep.grid": grid, "eval.every": 1000})
    steps = [int(re.search(r"max_steps=(\d+)", name)[1]) for name in sweeps.begun(run.stderr)]
    assert steps == [400, 300, 3, 2]
    progress = re.findall(r"(\d) of 4 done: \S+ finished on \S+ in \d", run.stderr)
    assert progress == ["1", "2", "3", "4"]
    assert run.stderr.index("max_steps=300") < run.stderr.index("1 of 4 done")


def test_draws_are_the_same_each_time_and_more_of_them_keep_the_earlier(sweep):
    ranges = {"train.weight_decay": {"log_uniform": [1e-4, 1e-1]}, "seed": {"uniform": [1, 99]}}
    first = sweep({"sweep.random": ranges, "sweep.draws": 2})
    before = {trial: files_in(trial) for trial in trials_of(first)}
    second = sweep({"sweep.random": ranges, "sweep.draws": 3})
    assert len(sweeps.begun(second.stderr)) == 1
    assert {trial: files_in(trial) for trial in trials_of(second)[:2]} == before
    for entry in sweeps.summary(second.folder)["trials"]:
        assert 1e-4 <= entry["values"]["train.weight_decay"] <= 1e-1


@pytest.mark.parametrize("per_trial", [1, 2])
def test_a_failed_trial_is_recorded_and_the_others_go_on(sweep, tmp_path, per_trial):
    late = tmp_path / "late.jsonl"
    cases = [{"adam_epsilon": 1e-8}, {"weight_decay": 1e38, "max_skipped_steps": 1}]
    grid = {"train": cases, "data.test": [str(tmp_path / "rows.jsonl"), str(late)]}
    settings = {"sweep.grid": grid, "sweep.ranks_per_trial": per_trial}
    run = sweep(settings, status=1)
    assert "3 of 4 trials failed" in run.stderr
    summary = sweeps.summary(run.folder)
    assert summary["status"] == "failed"
    errors = [entry["error"] for entry in summary["trials"]]
    assert errors[0] is None
    assert str(late) in errors[1]
    assert "not finite" in errors[2]

    tiny_tasks.write_rows(late, "classification", 5)
    again = sweep(settings, status=1)
    assert sweeps.summary(run.folder)["counts"] == {"trials": 4, "finished": 2, "failed": 2}
    assert summary["trials"][0]["name"] not in sweeps.begun(again.stderr)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"sweep.grid": {"train.rl": [1]}}, "train.lr"),
        ({"sweep.grid": {"seed": [1, "x"]}}, "seed"),
        ({"sweep.grid": {"seed": [1]}, "sweep.ranks_per_trial": 3}, "does not divide"),
        ({}, "sweep.grid"),
    ],
)
def test_a_mistake_is_named_before_any_trial(sweep, settings, named):
    assert_named_once_before_training(sweep(settings, status=2), named)


def test_finished_trials_are_not_mixed_with_those_of_other_data(sweep, tmp_path):
    data = tiny_tasks.write_rows(tmp_path / "own.jsonl", "classification", 10)
    run = sweep({"data.train": data, "sweep.grid": {"seed": [1]}})
    before = files_in(run.folder)
    tiny_tasks.write_rows(data, "classification", 11)
    refused = sweep({"data.train": data, "sweep.grid": {"seed": [1, 2]}}, status=2)
    assert "data.train" in refused.stderr
    assert files_in(run.folder) == before


def test_only_the_best_model_is_kept_and_a_better_one_replaces_it(sweep, tmp_path):
    settings = {"sweep.keep": "best", "eval.metric": "loss"}
    settings |= {"export_zip": True, "eval.every": 1000}
    for steps in ([1, 2], [1, 2, 60]):
        run = sweep(settings | {"sweep.grid": {"train.max_steps": steps}})
        summary = sweeps.summary(run.folder)
        winner = min(summary["trials"], key=lambda entry: entry["score"])
        assert summary["best"]["classification"]["trial"] == winner["name"]
        [model] = run.folder.glob("trials/*/model")
        assert model.parent.name == winner["name"]
        assert files_in(model).items() < files_in(run.folder / "best/classification").items()
        assert not list(run.folder.glob("trials/*/checkpoints"))
    assert winner["values"] == {"train.max_steps": 60}
    packed, cache = run.folder / "best/classification.zip", {"cache_dir": tmp_path / "cache"}
    predicted = program.predict(packed, tmp_path / "rows.jsonl", tmp_path, cache)
    assert predicted == [
        one["prediction"] for one in program.Run(model.parent, "").predictions("valid")
    ]


def test_a_signal_saves_every_running_trial(tmp_path):
    config, output = small_runs.write_config(tmp_path, steps=10**8), tmp_path / "run"
    flags = program.flags({"output_dir": output, "sweep.grid": {"seed": [1, 2, 3]}})
    log = tmp_path / "log"
    with program.started("nlptrain", "sweep", "--config", config, *flags, log=log, ranks=2) as job:
        hosts.wait_for(
            lambda: sum(p.stat().st_size > 0 for p in output.glob("trials/*/metrics.jsonl")) == 2,
            log.read_text,
        )
        job.send_signal(signal.SIGUSR1)
        assert job.wait(hosts.TIMEOUT_SECONDS) == 75, log.read_text()
    assert "SIGUSR1 with 0 of 3 done" in log.read_text()
    assert not (output / "summary.json").exists()
    for name in sweeps.begun(log.read_text()):
        trial = program.Run(output / "trials" / name, "")
        assert trial.checkpoint(trial.events("train")[-1]["step"]).exists()
