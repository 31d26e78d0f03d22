"""Readers train as in transformers, and score as SQuAD's scorers do."""

import json
import random
from functools import partial
from types import SimpleNamespace

import pytest
import torch
from transformers import AutoModelForQuestionAnswering
from transformers.data.metrics import squad_metrics

import classifiers
import exhaustive
import program
import taggers
from peers.questions import flat_questions, windows_of
from recipe import (
    KEEP_EVERY_STEP,
    TOY_TOLERANCE,
    assert_first_gradients,
    assert_follows,
    follow,
    in_batches,
)

load = partial(classifiers.load, kind=AutoModelForQuestionAnswering)
WINDOWS = {"data.max_length": 32, "data.stride": 6}


def outputs_of(model, window):
    return model(**{name: torch.tensor([value]) for name, value in window.inputs.items()})


@torch.inference_mode()
def best_answer(model, tokenizer, row, lengths, longest=30):
    """Its text, and by how much no answer beats it."""
    spans, no_answer = [], []
    for window in windows_of(tokenizer, row, *lengths):
        outputs = outputs_of(model, window)
        starts, ends = outputs.start_logits[0].tolist(), outputs.end_logits[0].tolist()
        no_answer.append(starts[0] + ends[0])
        spans += [
            (starts[first] + ends[last], row["context"][begin:end].strip())
            for first, (begin, _) in window.offsets.items()
            for last, (_, end) in window.offsets.items()
            if 0 <= last - first < longest
        ]
    score, text = max(spans)
    return text, min(no_answer) - score


def official_scores(rows, predictions, margins=None):
    examples = [
        SimpleNamespace(qas_id=row["id"], answers=[{"text": one} for one in row["answers"]["text"]])
        for row in rows
    ]
    return squad_metrics.squad_evaluate(examples, predictions, margins, float("inf"))


def answers_in(run, split="valid"):
    return {line["id"]: line["prediction"] for line in run.predictions(split)}


def score(predictions, references):
    files = ["--predictions", predictions, "--references", references]
    return json.loads(program.run("nlptrain", "score", "--metric=squad", *files).stdout)


@pytest.mark.parametrize(
    ("family", "ranks"), [("bert", 3), ("distilbert", 1), ("roberta", 2), ("modernbert", 1)]
)
def test_training_follows_transformers(family, ranks, tmp_path):
    folder, rows = taggers.write_reader(tmp_path / "model", family), taggers.questions(9, (4, 40))
    data = classifiers.write_rows(tmp_path / "a.jsonl", rows)
    settings = taggers.RECIPE | KEEP_EVERY_STEP | WINDOWS | {"data.train": data, "data.valid": data}
    run = taggers.run(tmp_path, "qa", folder, settings, ranks=ranks)
    model, tokenizer = load(folder)
    windows = [one for row in rows for one in windows_of(tokenizer, row, *WINDOWS.values())]
    assert run.results()["data"]["train"]["windows"] == len(windows) > len(rows)

    def loss_of(batch):
        return sum(outputs_of(model, window).loss for window in batch) / len(batch)

    assert_first_gradients(run, model, loss_of(windows[:4]))
    assert_follows(run, follow(model, in_batches(windows, 4), loss_of, 0.001), TOY_TOLERANCE)
    assert run.results()["valid"]["examples"] == len(rows)
    if family in {"bert", "distilbert"}:
        best = {row["id"]: best_answer(*load(run.model), row, WINDOWS.values())[0] for row in rows}
        assert answers_in(run) == best


def test_the_published_predictions_have_their_published_scores(squad):
    scores = score(squad / "predictions-v1.1-bert-ensemble.json", squad / "dev-v1.1.json")
    assert [round(100 * scores[name], 6) for name in ("exact_match", "f1")] == [86.206244, 92.19558]
    assert scores["examples"] == 10570


def test_scores_of_version_2_are_the_official_ones(squad, tmp_path):
    rows, draw = flat_questions(squad / "dev-v2.0.part.json"), random.Random(0)
    odd = ["", "The.", "\u0130 \u039f\u0394\u039f\u03a3", "a\u2013the\u00a0an_"]
    predictions = {
        row["id"]: draw.choice([*odd, *row["answers"]["text"]]).upper()
        + draw.choice(["", " " + " ".join(draw.sample(row["context"].split(), 3))])
        for row in rows
    }
    (tmp_path / "ours.json").write_text(json.dumps(predictions))
    ours = score(tmp_path / "ours.json", squad / "dev-v2.0.part.json")
    theirs = official_scores(rows, predictions)
    for part, prefix in [
        (ours, ""),
        (ours["has_answer"], "HasAns_"),
        (ours["no_answer"], "NoAns_"),
    ]:
        expected = [theirs[prefix + name] / 100 for name in ("exact", "f1")]
        assert [part["exact_match"], part["f1"]] == pytest.approx(expected, abs=1e-12)


def test_the_threshold_is_the_best_on_validation_and_goes_with_the_model(tmp_path):
    rows = taggers.questions(60, unanswerable=0.3)
    data = classifiers.write_rows(tmp_path / "a.jsonl", rows)
    settings = WINDOWS | {"data.train": data, "data.valid": data, "data.test": data}
    settings |= {"train.max_steps": 50, "train.lr": 0.005, "eval.every": 25, "eval.max_examples": 9}
    run = taggers.run(tmp_path, "qa", taggers.write_reader(tmp_path / "model"), settings, ranks=2)

    trained = load(run.model)
    found = {row["id"]: best_answer(*trained, row, WINDOWS.values()) for row in rows}
    texts, margins = ({key: one[side] for key, one in found.items()} for side in (0, 1))
    results = run.results()
    assert 100 * results["valid"]["f1"] == pytest.approx(
        official_scores(rows, texts, margins)["best_f1"]
    )
    assert results["test"] == results["valid"]
    answers = answers_in(run, "test")
    assert 0 < sum(map(bool, answers.values())) < len(rows)
    assert program.predict(run.model, data, tmp_path, {}) == list(answers.values())
    assert all(program.predict(run.model, data, tmp_path, {"eval.threshold": 1000}))
    written = run.folder / "predictions/test.jsonl"
    assert score(written, data)["f1"] == score(written, written)["f1"] == results["test"]["f1"]


def test_an_answer_is_learnt_and_found_wherever_it_is(tmp_path):
    """In every position of a long context, after an emoji and an accent."""
    rows = []
    for at in range(0, 70):
        before = "\U0001f600 caf\u00e9 " + "ba " * at
        answers = {"text": ["Ku la"], "answer_start": [len(before)]}
        context = before + "Ku la" + " ba" * (69 - at)
        rows.append({"id": at, "question": "de", "context": context, "answers": answers})
    data = classifiers.write_rows(tmp_path / "a.jsonl", rows)
    settings = WINDOWS | {"data.train": data, "data.valid": data, "data.max_unknown": 1}
    settings |= {"train.max_steps": 60, "train.lr": 0.003, "eval.every": 60, "model.dropout": 0}
    run = taggers.run(tmp_path, "qa", taggers.write_reader(tmp_path / "model"), settings)
    starts = [row["answers"]["answer_start"][0] for row in rows]
    found = [(line["prediction"], line["start"], line["end"]) for line in run.predictions("valid")]
    assert found == [("Ku la", start, start + 5) for start in starts]


@pytest.mark.usefixtures("_all_cores")
def test_a_published_reader_answers_as_in_transformers(squad, tmp_path):
    name = "distilbert/distilbert-base-cased-distilled-squad"
    rows = flat_questions(squad / "dev-v1.1.json")
    rows = [max(rows, key=lambda row: len(row["context"])), *exhaustive.sample(rows[::100], 15)]
    data = classifiers.write_rows(tmp_path / "a.jsonl", rows)
    reader = load(name)
    expected = [best_answer(*reader, row, (384, 128))[0] for row in rows]
    assert program.predict(name, data, tmp_path, {"threads": 0}) == expected
