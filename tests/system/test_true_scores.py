"""A score that a job reports is of the model and the data that it names, or the job fails."""

import json
import shutil

import pytest
import safetensors.torch

import classifiers
import program
import sweeps
import tiny_tasks
import translators
from tiny_tasks import assert_named_once_before_training


def train(work, task, settings, **options):
    return tiny_tasks.train(work, task, settings, **{"ranks": 1} | options)


def evaluate(*flags, **options):
    return json.loads(program.run("nlptrain", "eval", *flags, **options).stdout)


@pytest.fixture(scope="module")
def translator(tmp_path_factory):
    return translators.write_toy(tmp_path_factory.mktemp("t5"), "relu-tied")


@pytest.fixture
def pairs(translator, tmp_path):
    splits = {
        f"data.{name}": translators.write_aligned(tmp_path / name, translators.toy_pairs(6, seed))
        for seed, name in enumerate(["train", "valid", "test"])
    }
    return splits | {"model.pretrained": translator, "cache_dir": tmp_path / "cache"}


def test_eval_scores_the_runs_model_and_names_it(pairs, translator, tmp_path):
    run = train(tmp_path, "translation", pairs)
    launched = shutil.copy(run.folder / "config.json", tmp_path / "mine.json")
    cache = f"--cache_dir={tmp_path / 'cache'}"
    for flags in [["--config", launched], ["--model", run.folder, cache]]:
        scores = evaluate(*flags)
        assert (scores["model"], scores["test"]) == (str(run.model), run.results()["test"])
    base = evaluate("--config", run.folder / "config.json", "--model", translator)
    assert base["model"] == str(translator)
    assert base["test"]["loss"] != run.results()["test"]["loss"]

    moved = run.folder.rename(tmp_path / "moved")
    assert evaluate("--config", moved / "config.json")["model"] == str(moved / "model")
    assert not run.folder.exists()
    shutil.rmtree(moved / "model")
    program.run("nlptrain", "eval", "--config", moved / "config.json", status=2)


def test_a_finished_run_is_scored_again_when_its_scores_no_longer_hold(pairs, tmp_path):
    first = train(tmp_path, "translation", pairs)
    results, weights = first.results(), (first.model / "model.safetensors").read_bytes()
    shutil.rmtree(first.model)
    assert train(tmp_path, "translation", pairs).results()["test"] == results["test"]

    shutil.rmtree(first.folder / "checkpoints")
    translators.write_aligned(tmp_path / "test", translators.toy_pairs(3, seed=9))
    assert train(tmp_path, "translation", pairs).results()["test"]["examples"] == 3
    shorter = pairs | {"generate.max_length": 1}
    run = train(tmp_path, "translation", shorter)
    assert max(len(row["prediction"].split()) for row in run.predictions("valid")) <= 1
    assert json.loads((run.model / "nlptrain.json").read_text())["generate"]["max_length"] == 1
    assert (run.model / "model.safetensors").read_bytes() == weights
    assert "already finished" in train(tmp_path, "translation", shorter).stderr

    shutil.rmtree(run.model)
    assert "no checkpoint" in train(tmp_path, "translation", shorter, status=2).stderr


def test_a_finished_trial_is_scored_again_on_new_test_data(pairs, tmp_path):
    pairs |= {"sweep.grid": {"seed": [1]}}
    folder = train(tmp_path, "translation", pairs, command="sweep").folder
    before = sweeps.summary(folder)["groups"][0]["scores"]
    translators.write_aligned(tmp_path / "test", translators.toy_pairs(3, seed=9))
    train(tmp_path, "translation", pairs, command="sweep")
    after = sweeps.summary(folder)["groups"][0]["scores"]
    assert after["valid"] == before["valid"]
    assert after["test"] != before["test"]
    best = json.loads((folder / "best/translation/results.json").read_text())
    assert best["test"]["examples"] == 3


@pytest.mark.parametrize("task", tiny_tasks.TASKS)
def test_a_model_that_gives_no_numbers_fails(task, tmp_path):
    rows = tiny_tasks.write_rows(tmp_path / "rows.jsonl", task, 4)
    model = train(tmp_path, task, {"data.train": rows}).model
    weights = safetensors.torch.load_file(model / "model.safetensors")
    # Finite weights, whose products overflow.
    broken = {name: tensor * 1e18 for name, tensor in weights.items()}
    safetensors.torch.save_file(broken, model / "model.safetensors")
    output, cache = tmp_path / "out.txt", f"--cache_dir={tmp_path / 'cache'}"
    for command, *flags in [
        ["predict", "--input", rows, "--output", output],
        ["eval", f"--data.valid={rows}"],
    ]:
        job = program.run("nlptrain", command, "--model", model, cache, *flags, status=1)
        assert "not a number" in job.stderr or "not finite" in job.stderr
        assert not job.stdout
    assert not output.exists()


@pytest.mark.parametrize("splits", [["train"], ["train", "valid"]])
def test_a_run_that_diverges_in_its_last_step_has_no_results(splits, tmp_path):
    rows = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "lm", 8)
    settings = {f"data.{name}": rows for name in splits} | {"train.lr": 1e20}
    run = train(tmp_path, "lm", settings, status=1)
    assert "is not finite" in run.stderr
    assert not (run.folder / "results.json").exists()


@pytest.mark.parametrize("task", tiny_tasks.TASKS)
def test_training_data_may_not_take_in_other_splits_or_the_output(task, tmp_path):
    (tmp_path / "data").mkdir()
    for name in ["train", "test"]:
        tiny_tasks.write_rows(tmp_path / f"data/{name}.jsonl", task, 4)
    settings = {"data.train": tmp_path / "data/*.jsonl", "data.test": tmp_path / "data/test.jsonl"}
    run = train(tmp_path / "job", task, settings, status=2)
    assert_named_once_before_training(run, "test.jsonl, which is in data.test too")
    settings = {"data.train": tmp_path / "data", "output_dir": tmp_path / "data/run"}
    assert "own output" in train(tmp_path / "job", task, settings, status=2).stderr
    (tmp_path / "data/more.xml").write_text("")
    run = train(tmp_path / "job", task, {"data.train": tmp_path / "data"}, status=2)
    assert_named_once_before_training(run, "more.xml")


def test_tied_scores_go_to_the_lower_loss_and_the_run_says_how_it_did(tmp_path):
    labels = ["common"] * 9 + ["rare"]
    rows = classifiers.write_rows(
        tmp_path / "rows.csv", [{"text": "ba be", "label": label} for label in labels]
    )
    settings = {"data.train": rows, "data.valid": rows, "train.max_steps": 12, "eval.every": 2}
    run = train(tmp_path, "classification", settings | {"train.batch_size": 10})
    best = min(run.events("valid"), key=lambda event: event["loss"])
    assert {event["accuracy"] for event in run.events("valid")} == {0.9}
    assert run.results()["best_step"] == best["step"] > 2
    assert f"from step {best['step']} of 12, and does not beat the baseline" in run.stderr


def test_a_rate_given_as_noams_factor_is_refused_and_the_peak_is_logged(tmp_path):
    rows = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "summarization", 4)
    noam = {"data.train": rows, "train.schedule": "noam", "train.warmup_steps": 20_000}
    run = train(tmp_path, "summarization", noam | {"train.lr": 3e-5}, status=2)
    assert_named_once_before_training(run, "factor", "2.1e-07", "set train.lr to 0.00424")
    settings = noam | {"train.lr": 0.00424, "train.max_steps": 30_000}
    assert "peaks at 3.00e-05" in train(tmp_path, "summarization", settings, command="check").stdout
