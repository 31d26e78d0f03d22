"""Several labels or numbers a text, class weights and smoothing, against PyTorch and sklearn."""

import json
import random

import numpy as np
import pyarrow as pa
import pytest
import torch
from pyarrow import parquet
from scipy import stats
from sklearn import metrics
from torch.nn import functional

import classifiers
import program
import taggers
import tiny_tasks
from recipe import (
    KEEP_EVERY_STEP,
    TOY_TOLERANCE,
    assert_first_gradients,
    assert_follows,
    follow,
    in_batches,
)

CLASSES = ["cat", "dog", "eel"]
MULTI = {"problem_type": "multi_label_classification"}


def rows_with(count, draw_label):
    draw = random.Random(1)
    rows = classifiers.toy_rows(count, CLASSES)
    return [{"text": row["first"], "label": draw_label(draw)} for row in rows]


def some_classes(draw):
    return [name for name in CLASSES if draw.random() < 0.35]


def flags_of(lists):
    return np.array([[name in names for name in CLASSES] for names in lists], dtype=np.float32)


def check_training(work, rows, loss_of, settings, ranks=1, **changes):
    folder = classifiers.write_toy(work / "model", "bert", CLASSES, **changes)
    data = classifiers.write_rows(work / "rows.jsonl", rows)
    settings = (
        taggers.RECIPE | KEEP_EVERY_STEP | {"data.train": data, "data.valid": data} | settings
    )
    run = taggers.run(work, "classification", folder, settings, ranks=ranks)
    model, tokenizer = classifiers.load(folder)

    def batch_loss(batch):
        texts = [(row["text"],) for row in batch]
        inputs = classifiers.encode(tokenizer, texts, 128, padding=True, return_tensors="pt")
        return loss_of(model, inputs, [row["label"] for row in batch])

    assert_first_gradients(run, model, batch_loss(rows[:4]))
    assert_follows(run, follow(model, in_batches(rows, 4), batch_loss, 0.001), TOY_TOLERANCE)
    return run


def probabilities_in(run):
    return np.array([list(line["probabilities"].values()) for line in run.predictions("valid")])


def test_several_labels_train_as_in_transformers_and_score_as_in_sklearn(tmp_path):
    rows = rows_with(42, some_classes)

    def loss_of(model, inputs, labels):
        return model(**inputs, labels=torch.tensor(flags_of(labels))).loss

    run = check_training(tmp_path, rows, loss_of, {}, ranks=3, **MULTI)
    scores, wanted = run.results()["valid"], flags_of(row["label"] for row in rows)
    probabilities = probabilities_in(run)
    given = flags_of(line["prediction"] for line in run.predictions("valid"))
    assert (given == (probabilities >= scores["threshold"])).all()

    def f1(chosen, average):
        return metrics.f1_score(wanted, chosen, average=average, zero_division=0)

    expected = {
        "f1": max(f1(probabilities >= step / 100, "macro") for step in range(1, 100)),
        "micro_f1": f1(given, "micro"),
        "accuracy": metrics.accuracy_score(wanted, given),
        "roc_auc": metrics.roc_auc_score(wanted, probabilities),
        "average_precision": metrics.average_precision_score(wanted, probabilities),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-12)
    assert [row["f1"] for row in scores["classes"]] == pytest.approx(f1(given, None), abs=1e-12)
    assert run.results()["intervals"]["valid"].keys() == expected.keys()
    assert classifiers.load(run.model)[0].config.problem_type == MULTI["problem_type"]

    again = classifiers.evaluate(
        tmp_path / "eval", {"model.pretrained": run.model, "data.valid": tmp_path / "rows.jsonl"}
    )
    assert again.results()["valid"] == scores
    predicted = program.predict(run.model, tmp_path / "rows.jsonl", tmp_path, {})
    assert predicted == [line["prediction"] for line in run.predictions("valid")]


def test_several_numbers_train_as_in_transformers(tmp_path):
    rows = rows_with(14, lambda draw: [round(draw.random(), 2) for _ in CLASSES])

    def loss_of(model, inputs, labels):
        return model(**inputs, labels=torch.tensor(labels)).loss

    run = check_training(tmp_path, rows, loss_of, {}, ranks=2, problem_type="regression")
    lines = run.predictions("valid")
    assert [line["reference"] for line in lines] == [row["label"] for row in rows]
    ours, wanted = (
        np.array([line[side] for line in lines]) for side in ("prediction", "reference")
    )
    pearsons, scores = stats.pearsonr(ours, wanted).statistic, run.results()["valid"]
    assert [output["pearson"] for output in scores["outputs"]] == pytest.approx(pearsons, abs=1e-6)
    assert scores["pearson"] == pytest.approx(pearsons.mean(), abs=1e-6)


@pytest.mark.parametrize("asked", ["balanced", {"DOG": 3}])
def test_class_weights_and_smoothing(asked, tmp_path):
    rows = rows_with(22, lambda draw: draw.choice([*CLASSES, "cat", "cat"]))
    wanted = [CLASSES.index(row["label"]) for row in rows]
    balanced = len(rows) / (3 * torch.tensor(wanted).bincount())
    weights = balanced if asked == "balanced" else torch.tensor([1.0, 3, 1])

    def loss_of(model, inputs, labels):
        targets = torch.tensor([CLASSES.index(label) for label in labels])
        options = {"weight": weights, "label_smoothing": 0.1, "reduction": "none"}
        return functional.cross_entropy(model(**inputs).logits, targets, **options).mean()

    settings = {"train.class_weights": asked, "train.label_smoothing": 0.1}
    run = check_training(tmp_path, rows, loss_of, settings | {"eval.metric": "roc_auc"})
    scores, probabilities = run.results()["valid"], probabilities_in(run)
    assert scores["loss"] == pytest.approx(metrics.log_loss(wanted, probabilities), rel=1e-5)
    expected = metrics.roc_auc_score(wanted, probabilities, multi_class="ovr")
    assert scores["roc_auc"] == pytest.approx(expected, abs=1e-12)


def test_weights_and_smoothing_of_several_labels(tmp_path):
    rows = rows_with(14, some_classes)
    positives = torch.tensor(flags_of(row["label"] for row in rows)).sum(0)

    def loss_of(model, inputs, labels):
        return functional.binary_cross_entropy_with_logits(
            model(**inputs).logits,
            0.8 * torch.tensor(flags_of(labels)) + 0.1,
            pos_weight=(len(rows) - positives) / positives,
        )

    settings = {"train.class_weights": "balanced", "train.label_smoothing": 0.2}
    check_training(tmp_path, rows, loss_of, settings, **MULTI)


def test_two_classes_are_ranked_by_the_second_with_ties(tmp_path):
    rows = rows_with(12, lambda draw: draw.choice(["ham", "spam"]))
    rows += [row | {"label": "ham"} for row in rows[:8]]
    model = classifiers.write_toy(tmp_path / "model", "bert", ["ham", "spam"])
    data = classifiers.write_rows(tmp_path / "rows.csv", rows)
    settings = {"model.pretrained": model, "data.valid": data, "eval.batch_size": 1}
    run = classifiers.evaluate(tmp_path, settings)
    sides = [row["label"] == "spam" for row in rows], probabilities_in(run)[:, 1]
    expected = [metrics.roc_auc_score(*sides), metrics.average_precision_score(*sides)]
    scores = run.results()["valid"]
    assert [scores["roc_auc"], scores["average_precision"]] == pytest.approx(expected, abs=1e-12)


def train(work, data, settings, **options):
    settings = {"data.train": data, "data.valid": data} | settings
    return tiny_tasks.train(work, "classification", settings, **{"ranks": 1} | options)


def test_every_way_to_list_labels_trains_the_same_model(tmp_path):
    rows = rows_with(12, some_classes)
    multi = {"data.label_type": "multi"}

    def numbers(names):
        return [CLASSES.index(name) for name in names]

    def columns(names):
        return {name: int(name in names) for name in CLASSES}

    forms = [
        ("a.jsonl", lambda names: {"label": names}, {}),
        ("b.csv", lambda names: {"labels": ", ".join(names)}, multi),
        ("c.tsv", lambda names: {"label": "|".join(reversed(names))}, multi),
        ("d.csv", lambda names: {"label": str(names)}, multi),
        ("e.csv", columns, {"data.label": "cat,dog,eel"}),
        ("f.jsonl", lambda names: {"label": [*columns(names).values()]}, {"data.classes": CLASSES}),
        (
            "g.tsv",
            lambda names: {"label": ",".join(map(str, numbers(names)))},
            multi | {"data.classes": CLASSES},
        ),
    ]
    cases = [
        (
            classifiers.write_rows(
                tmp_path / name, [{"text": r["text"]} | form(r["label"]) for r in rows]
            ),
            own,
        )
        for name, form, own in forms
    ]
    features = {"info": {"features": {"label": {"feature": {"names": CLASSES}, "_type": "List"}}}}
    table = pa.Table.from_pylist([row | {"label": numbers(row["label"])} for row in rows])
    parquet.write_table(
        table.replace_schema_metadata({"huggingface": json.dumps(features)}), tmp_path / "h.parquet"
    )
    runs = [
        train(tmp_path / data.stem, data, own)
        for data, own in [*cases, (tmp_path / "h.parquet", {})]
    ]
    assert all(run.predictions("valid") == runs[0].predictions("valid") for run in runs)
    assert [line["reference"] for line in runs[0].predictions("valid")] == [
        r["label"] for r in rows
    ]


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        ([[2, 7], [3, 4]], {}, "may be classes or scores; set data.label_type"),
        (["a;b", "c, d"], {"data.label_type": "multi"}, "list the classes in data.classes"),
        ([["a"], ["c"]], {"data.classes": "a,b"}, 'rows.jsonl:2: label "c" is not any of: a, b'),
        ([[0.5, 1], [0.5]], {"data.label_type": "number"}, "rows.jsonl:2: expected 2 values"),
        ([["a"], None], {}, "rows.jsonl:2: the row has no label"),
        (["a", "b"], {"eval.threshold": 0.3}, "eval.threshold: it is for several labels"),
        (["a", "b"], {"train.class_weights": "1,2,3"}, "it has 3 weights"),
        (["a", "b"], {"train.class_weights": "even"}, "expected balanced, or a weight"),
        ([0.5, 1.5], {"train.label_smoothing": 0.1}, "train.label_smoothing: it is for classes"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(labels, settings, message, tmp_path):
    rows = [{"text": "ba de", "label": label} for label in labels]
    data = classifiers.write_rows(tmp_path / "rows.jsonl", rows)
    assert message in train(tmp_path, data, settings, status=2).stderr


def test_a_teacher_of_several_labels(tmp_path):
    rows = rows_with(4, some_classes)
    data = classifiers.write_rows(tmp_path / "rows.jsonl", rows)
    folders = [
        classifiers.write_toy(tmp_path / str(n), "bert", CLASSES, n, **MULTI) for n in (0, 1)
    ]
    settings = {"model.pretrained": folders[0], "distill.teacher": folders[1], "model.dropout": 0}
    settings |= {"distill.loss": "kl", "data.classes": CLASSES, "data.max_length": 128}
    texts = [(row["text"],) for row in rows]
    student, teacher = (
        torch.distributions.Bernoulli(
            logits=classifiers.logits_of(*classifiers.load(one), texts, 128) / 2
        )
        for one in folders
    )
    expected = torch.distributions.kl_divergence(teacher, student).mean().item()
    assert train(tmp_path, data, settings).events("train")[0]["loss"] == pytest.approx(
        expected, 1e-4
    )
