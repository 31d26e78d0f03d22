"""What a user of Hugging Face's Trainer reaches for."""

import json
import math

import pytest
import torch
from transformers import AutoModelForMaskedLM, get_linear_schedule_with_warmup

import classifiers
import program
import taggers
import tiny_tasks


@pytest.mark.parametrize(
    ("flag", "advice"),
    [
        ("--model_name_or_path=x", "--model.pretrained?"),
        ("--report_to=wandb", "--mlflow.uri? (TensorBoard"),
        ("--per-device-train-batch-size=8", "--train.batch_size? (it is the whole batch"),
        ("--warmup_ratio=0.1", "--train.warmup_ratio?"),
        ("--weight_decay=0.1", "--train.weight_decay?"),
        ("--lora_r=8", "--lora.rank?"),
        ("--do_train", "leave it out"),
    ],
)
def test_a_trainers_flag_gets_the_right_advice(flag, advice):
    assert advice in program.run("nlptrain", "--task=classification", flag, status=2).stderr


def test_a_file_beats_the_shipped_config_of_its_name(tmp_path):
    check = ["env", "-C", tmp_path, "nlptrain", "check", "--memory_only", "--config"]
    for name in ["wikitext-2.json", "wikitext-2", "configs/wikitext-2.json"]:
        assert "memory" in program.run(*check, name).stdout
    assert "the shipped configs are" in program.run(*check, "wikitext.json", status=2).stderr
    (tmp_path / "wikitext-2.json").write_text('{"task": "lm", "mine": 1}')
    assert "mine" in program.run(*check, "wikitext-2.json", status=2).stderr


@pytest.mark.parametrize(("epochs", "ratio"), [(2.5, 0.3), (0.5, 0.1)])
def test_parts_of_epochs_and_a_warm_up_ratio_give_the_trainers_rates(epochs, ratio, tmp_path):
    rows = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "classification", 20)
    settings = {"data.train": rows, "train.schedule": "linear", "train.epochs": epochs}
    settings |= {"train.max_steps": None, "train.warmup_steps": None, "train.warmup_ratio": ratio}
    run = tiny_tasks.train(tmp_path, "classification", settings)

    steps = math.ceil(epochs * 5)
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=0.003)
    schedule = get_linear_schedule_with_warmup(optimizer, math.ceil(ratio * steps), steps)
    rates = [0.003 * schedule.lr_lambdas[0](step) for step in range(steps)]
    assert [event["lr"] for event in run.events("train")] == pytest.approx(rates)


def test_a_sweep_still_draws_whole_epochs(tmp_path):
    rows = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "classification", 4)
    settings = {"data.train": rows, "data.valid": rows, "train.max_steps": None, "sweep.draws": 2}
    settings["sweep.random"] = {"train.epochs": {"uniform": [1, 3]}}
    run = tiny_tasks.train(tmp_path, "classification", settings, command="sweep")
    trials = json.loads((run.folder / "summary.json").read_text())["trials"]
    assert {type(trial["values"]["train.epochs"]) for trial in trials} == {int}


def rows_and_settings(task, toy_bert):
    if task == "tagging":
        return taggers.sentences(60, words=(4, 9)), {"model.pretrained": toy_bert}
    if task == "qa":
        return taggers.questions(60, words=(4, 9)), {"model.pretrained": toy_bert}
    if task == "glue":
        rows = tiny_tasks.rows("classification", 60)
        rows = [{"sentence": row["text"], "label": n % 2} for n, row in enumerate(rows)]
        return rows, {"data.name": "SST-2"}
    return tiny_tasks.rows(task, 60), {}


@pytest.mark.parametrize("task", ["summarization", "translation", "tagging", "qa", "glue", "lm"])
def test_a_share_of_the_training_data_validates(task, toy_bert, tmp_path):
    rows, settings = rows_and_settings(task, toy_bert)
    settings["data.train"] = classifiers.write_rows(tmp_path / "rows.jsonl", rows)
    whole = tiny_tasks.train(tmp_path / "whole", task, settings).results()["data"]["train"]
    run = tiny_tasks.train(tmp_path, task, settings | {"data.valid_fraction": 0.25})
    data, unit = run.results()["data"], "tokens" if task in ("lm", "glue") else "examples"
    # The first token of a held-out stream is not predicted.
    assert data["train"][unit] + data["valid"][unit] == whole[unit] - (task == "lm")
    assert 0.1 < data["valid"][unit] / whole[unit] < 0.4

    scores = run.results()["valid"]
    program.run(
        "nlptrain", "eval", "--model", run.folder, "--threads=1", "--output_dir", run.folder
    )
    again = json.loads((run.folder / "eval/results.json").read_text())["valid"]
    assert again["loss"] == pytest.approx(scores["loss"], rel=1e-5)


@pytest.mark.parametrize("task", ["summarization", "qa"])
def test_a_text_that_repeats_stays_on_one_side(task, toy_bert, tmp_path):
    rows, settings = rows_and_settings(task, toy_bert)
    again = [
        row | ({"id": f"{row['id']}b", "question": "ba"} if task == "qa" else {}) for row in rows
    ]
    held_out = []
    for name, chosen in [("once", rows), ("twice", rows + again)]:
        settings["data.train"] = classifiers.write_rows(tmp_path / f"{name}.jsonl", chosen)
        run = tiny_tasks.train(tmp_path / name, task, settings | {"data.valid_fraction": 0.25})
        held_out.append([line["reference"] for line in run.predictions("valid")])
    assert held_out[1] == 2 * held_out[0]


def test_domain_adaptive_pretraining_lowers_the_loss_and_starts_a_classifier(toy_bert, tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/a.txt").write_text("ba be bi bo bu\n" * 2000)
    settings = {"model.pretrained": toy_bert, "data.max_length": 32, "train.batch_size": 16}
    settings |= {"train.lr": 0.003, "threads": 1, "cache_dir": "cache"}
    command = ["nlptrain", "--config", "domain-pretraining.json", *program.flags(settings)]
    program.run("env", "-C", tmp_path, *command)
    run = program.Run(tmp_path / "runs/domain", "")
    assert run.results()["valid"]["loss"] < 0.8 * run.events("valid")[0]["loss"]
    classifiers.load(run.model, AutoModelForMaskedLM)
    rows = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "classification", 8)
    tiny_tasks.train(
        tmp_path, "classification", {"model.pretrained": run.model, "data.train": rows}
    )
