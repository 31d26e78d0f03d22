"""Fine-tuning and distillation follow transformers, and what is exported loads there."""

import pytest
import torch
from torch.nn import functional
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import classifiers
import exhaustive
import glue_tables
import program
from classifiers import FAMILIES, load, logits_of, pairs_of, toy_rows, write_rows, write_toy
from recipe import LOSS_TOLERANCE, STEPS, TOY_TOLERANCE, assert_follows, follow, in_batches
from tensors import assert_close

CLASSES = ["cat", "dog", "eel"]
MAX_LENGTH = 41


def toy_settings(model, data):
    return {
        "task": "classification",
        "model.pretrained": model,
        "model.dropout": 0,
        "data.train": data,
        "data.valid": data,
        "data.text": "first,second",
        "data.max_length": MAX_LENGTH,
        "train.batch_size": 4,
        "train.max_steps": STEPS,
        "train.lr": 0.001,
        "train.shuffle": False,
        "eval.every": STEPS,
    }


def targets_of(rows, is_number):
    return torch.tensor([r["label"] if is_number else CLASSES.index(r["label"]) for r in rows])


def label_loss(logits, targets):
    if logits.shape[1] == 1:
        return functional.mse_loss(logits[:, 0], targets.to(logits.dtype))
    return functional.cross_entropy(logits, targets)


def assert_exported_model_agrees(run, texts, max_length, tolerance):
    model, tokenizer = load(run.model)
    with torch.no_grad():
        logits = logits_of(model, tokenizer, texts, max_length).double()
    lines = run.predictions("valid")
    if logits.shape[1] == 1:
        expected, actual = logits[:, 0], [line["prediction"] for line in lines]
    else:
        names = [model.config.id2label[i] for i in range(logits.shape[1])]
        expected = logits.log_softmax(1)
        actual = torch.tensor([[line["probabilities"][n] for n in names] for line in lines]).log()
    assert_close(torch.as_tensor(actual).double(), expected, tolerance)


# 14 rows end each epoch on a batch of 2, which leaves one of 3 ranks with nothing.
@pytest.mark.parametrize(("is_number", "ranks"), [(False, 1), (False, 3), (True, 2)])
@pytest.mark.parametrize("family", FAMILIES)
def test_toy_models_follow_transformers_and_load_there(family, is_number, ranks, tmp_path):
    folder = write_toy(tmp_path / "model", family, ["score"] if is_number else CLASSES)
    rows = toy_rows(14, [0.5, -1.25, 2.0] if is_number else CLASSES)
    settings = toy_settings(folder, write_rows(tmp_path / "rows.csv", rows))
    run = program.train(tmp_path, settings | {"train.weight_decay": 0.1}, ranks=ranks)

    model, tokenizer = load(folder)

    def loss_of(batch):
        logits = logits_of(model, tokenizer, pairs_of(batch), MAX_LENGTH)
        return label_loss(logits, targets_of(batch, is_number))

    assert_follows(
        run, follow(model.double(), in_batches(rows, 4), loss_of, 0.001, 0.1), TOY_TOLERANCE
    )
    assert_exported_model_agrees(run, pairs_of(rows), MAX_LENGTH, TOY_TOLERANCE)
    lengths = [len(ids) for ids in classifiers.encode(tokenizer, pairs_of(rows), 999).input_ids]
    truncated = sum(length > MAX_LENGTH for length in lengths)
    assert 0 < run.results()["data"]["train"]["truncated_texts"] == truncated < len(rows)


@pytest.mark.parametrize("family", exhaustive.cases(["distilbert"], ["bert", "roberta"]))
def test_pretrained_models_follow_transformers_on_mrpc(family, glue_data, tmp_path):
    name, folder = classifiers.PRETRAINED[family], tmp_path / "model"
    torch.manual_seed(0)
    AutoModelForSequenceClassification.from_pretrained(name).save_pretrained(folder)
    AutoTokenizer.from_pretrained(name).save_pretrained(folder)
    settings = {
        "task": "glue",
        "model.pretrained": folder,
        "model.dropout": 0,
        "data.name": "MRPC",
        "data.train": glue_data / "MRPC/train.tsv",
        "data.limit": 2 * STEPS,
        "train.batch_size": 2,
        "train.epochs": 1,
        "train.shuffle": False,
    }
    dev = {"data.valid": glue_data / "MRPC/dev.tsv"}
    run = program.train(tmp_path, settings | dev)

    model, tokenizer = load(folder)
    texts, labels = glue_tables.read_glue(settings["data.train"])

    def loss_of(rows):
        logits = logits_of(model, tokenizer, [texts[row] for row in rows], 128)
        return label_loss(logits, torch.tensor([int(labels[row]) for row in rows]))

    expected = follow(model, in_batches(range(2 * STEPS), 2), loss_of, 2e-5)
    assert_follows(run, expected, LOSS_TOLERANCE)
    dev_texts = glue_tables.read_glue(dev["data.valid"])[0][: 2 * STEPS]
    assert_exported_model_agrees(run, dev_texts, 128, 1e-4)


@pytest.mark.parametrize("family", exhaustive.cases(["bert"], ["distilbert", "roberta"]))
def test_a_pretrained_encoder_gets_a_head_and_keeps_its_weights(family, tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", toy_rows(9, CLASSES))
    name = classifiers.PRETRAINED[family]
    settings = toy_settings(name, data) | {"train.max_steps": 1, "train.lr": 0}
    ours = load(program.train(tmp_path, settings).model)[0].state_dict()
    theirs, report = AutoModelForSequenceClassification.from_pretrained(
        name, num_labels=3, output_loading_info=True
    )
    for key, tensor in theirs.state_dict().items():
        if key not in report["missing_keys"]:
            assert torch.equal(ours[key], tensor), key
        elif key.endswith("weight"):
            assert ours[key].std().item() == pytest.approx(0.02, rel=0.1), key


@pytest.mark.parametrize("kind", ["combined", "kl"])
@pytest.mark.parametrize("is_number", [False, True])
def test_distillation_follows_its_formula(is_number, kind, tmp_path):
    """The teacher has another tokenizer than the student, and its classes in another order."""
    order = [0] if is_number else [2, 0, 1]
    names = ["score"] if is_number else CLASSES
    student_folder = write_toy(tmp_path / "student", "bert", names)
    teacher_folder = write_toy(tmp_path / "teacher", "roberta", [names[i] for i in order], seed=1)
    rows = toy_rows(14, [0.5, -1.25, 2.0] if is_number else CLASSES)
    settings = toy_settings(student_folder, write_rows(tmp_path / "rows.tsv", rows))
    alpha, temperature = 0.3, 3.0
    settings |= {
        "distill.teacher": teacher_folder,
        "distill.alpha": alpha,
        "distill.temperature": temperature,
        "distill.loss": kind,
        "train.lr": 0.002,
        "train.lr_batch_size": 8,
    }
    run = program.train(tmp_path, settings, ranks=2)

    student, teacher = load(student_folder), load(teacher_folder)
    student[0].double()
    teacher[0].double()

    def teacher_logits(batch):
        logits = logits_of(*teacher, pairs_of(batch), MAX_LENGTH).detach()
        return logits[:, torch.tensor(order).argsort()]

    def loss_of(batch):
        logits = logits_of(*student, pairs_of(batch), MAX_LENGTH)
        if is_number:
            soft, scale = functional.mse_loss(logits, teacher_logits(batch)), 1
        else:
            wanted = (teacher_logits(batch) / temperature).softmax(1)
            softened = (logits / temperature).log_softmax(1)
            soft, scale = functional.kl_div(softened, wanted, reduction="batchmean"), temperature**2
        hard = label_loss(logits, targets_of(batch, is_number))
        return soft if kind == "kl" else alpha * hard + (1 - alpha) * scale * soft

    assert_follows(run, follow(student[0], in_batches(rows, 4), loss_of, 0.001), TOY_TOLERANCE)
    teacher_loss = label_loss(teacher_logits(rows), targets_of(rows, is_number)).item()
    assert run.results()["valid"]["teacher"]["loss"] == pytest.approx(teacher_loss, rel=1e-5)
