"""A stored head is matched to the data's labels, and never silently replaced."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer

import classifiers
import program
from classifiers import evaluate, load, toy_rows, write_rows, write_toy

CLASSES = ["contradiction", "entailment", "neutral"]


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def settings_for(folder, data, split="valid"):
    return {"model.pretrained": folder, f"data.{split}": data, "data.text": "first,second"}


@pytest.fixture
def model(tmp_path):
    return write_toy(tmp_path / "model", "bert", CLASSES)


@pytest.fixture
def data(model, tmp_path):
    """Rows that the model gets right, but for every fifth."""
    rows = toy_rows(60, CLASSES)
    logits = classifiers.logits_of(*load(model), classifiers.pairs_of(rows), 128)
    predicted = logits.argmax(1).tolist()
    assert set(predicted) == {0, 1, 2}
    for number, (row, best) in enumerate(zip(rows, predicted, strict=True)):
        row["label"] = CLASSES[(best + (number % 5 == 0)) % 3]
    return write_rows(tmp_path / "rows.jsonl", rows)


@pytest.mark.parametrize("task", ["classification", "glue"])
def test_permuting_rows_and_names_together_changes_nothing(task, model, data, tmp_path):
    settings = settings_for(model, data)
    if task == "glue":
        text = data.read_text().replace('"first"', '"premise"').replace('"second"', '"hypothesis"')
        data.write_text(text)
        settings |= {"task": "glue", "data.name": "mnli"}
        del settings["data.text"]
    before = evaluate(tmp_path / "before", settings)
    assert before.results()["valid"]["accuracy"] == 0.8

    order = [2, 0, 1]
    weights = load_file(model / "model.safetensors")
    for name in ["classifier.weight", "classifier.bias"]:
        weights[name] = weights[name][order]
    save_file(weights, model / "model.safetensors", {"format": "pt"})
    edit_config(model, id2label={i: CLASSES[row].upper() for i, row in enumerate(order)})
    after = evaluate(tmp_path / "after", settings)
    assert after.results()["valid"]["accuracy"] == 0.8
    assert [line["prediction"] for line in after.predictions("valid")] == [
        line["prediction"] for line in before.predictions("valid")
    ]


def test_training_keeps_the_rows_of_the_classes_that_the_data_has(model, tmp_path):
    data = write_rows(tmp_path / "rows.csv", toy_rows(8, ["Neutral", "Entailment"]))
    settings = settings_for(model, data, "train") | {"task": "classification", "train.lr": 0}
    trained = load(program.train(tmp_path, settings).model)[0]
    assert trained.config.id2label == {0: "Entailment", 1: "Neutral"}
    assert torch.equal(trained.classifier.weight, load(model)[0].classifier.weight[1:])


def test_other_classes_get_a_new_layer_in_training_and_an_error_elsewhere(model, tmp_path):
    data = write_rows(tmp_path / "rows.csv", toy_rows(9, ["a", "b", "c"]))
    settings = settings_for(model, data, "train") | {"task": "classification", "train.lr": 0}
    run = program.train(tmp_path / "train", settings)
    assert "its output layer is replaced" in run.stderr
    assert load(run.model)[0].classifier.bias.count_nonzero() == 0

    refused = evaluate(tmp_path / "eval", settings_for(model, data), status=2)
    assert "rows.csv:2: label" in refused.stderr
    taught = settings | {"model.pretrained": run.model, "distill.teacher": model}
    refused = program.train(tmp_path / "distil", taught, status=2)
    assert "distill.teacher: it predicts the classes contradiction" in refused.stderr


def test_unnamed_outputs_are_matched_to_words_only_in_a_given_order(model, data, tmp_path):
    edit_config(model, id2label={i: f"LABEL_{i}" for i in range(3)})
    settings = settings_for(model, data)
    assert "data.classes" in evaluate(tmp_path, settings, status=2).stderr
    taught = settings | {"task": "classification", "data.train": data, "distill.teacher": model}
    assert "data.classes" in program.train(tmp_path, taught, status=2).stderr
    run = evaluate(tmp_path, settings | {"data.classes": CLASSES})
    assert run.results()["valid"]["accuracy"] == 0.8

    glue = {"task": "glue", "data.name": "MNLI", "model.pretrained": model}
    rows = [
        {"sentence1": row["first"], "sentence2": row["second"], "label": row["label"]}
        for row in program.read_records(data)
    ]
    glue["data.valid"] = classifiers.write_rows(tmp_path / "dev.jsonl", rows)
    assert "data.classes" in evaluate(tmp_path, glue, status=2).stderr
    run = evaluate(tmp_path, glue | {"data.classes": CLASSES})
    assert run.results()["valid"]["accuracy"] == 0.8


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"id2label": {"0": "a", "1": "b"}}, "id2label must name the 3 output(s)"),
        ({"architectures": ["BertForTokenClassification"]}, "has no classification head"),
        ({"model_type": "albert"}, "model_type must be"),
    ],
)
def test_a_model_that_would_be_misread_is_refused(changes, message, model, data, tmp_path):
    edit_config(model, **changes)
    assert message in evaluate(tmp_path, settings_for(model, data), status=2).stderr


@pytest.mark.parametrize("name", ["classifier.weight", "classifier.bias", "bert.pooler.dense.bias"])
def test_a_missing_head_tensor_is_named(name, model, data, tmp_path):
    weights = load_file(model / "model.safetensors")
    del weights[name]
    save_file(weights, model / "model.safetensors")
    settings = settings_for(model, data, "train") | {"task": "classification"}
    assert f"lack the tensor {name}" in program.train(tmp_path, settings, status=2).stderr


def test_a_bare_encoder_keeps_its_pooler(toy_bert, tmp_path):
    data = write_rows(tmp_path / "rows.csv", toy_rows(9, CLASSES))
    settings = settings_for(toy_bert, data, "train") | {"task": "classification", "train.lr": 0}
    run = program.train(tmp_path, settings)
    pooler = AutoModel.from_pretrained(toy_bert).pooler.dense.weight
    assert torch.equal(load(run.model)[0].bert.pooler.dense.weight, pooler)
    assert AutoTokenizer.from_pretrained(run.model).model_max_length == 96


def test_a_pytorch_file_scores_as_its_safetensors_do(model, data, tmp_path):
    expected = evaluate(tmp_path / "first", settings_for(model, data)).predictions("valid")
    torch.save(load(model)[0].state_dict(), model / "pytorch_model.bin")
    (model / "model.safetensors").unlink()
    assert evaluate(tmp_path / "second", settings_for(model, data)).predictions("valid") == expected
