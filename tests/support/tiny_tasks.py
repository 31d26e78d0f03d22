"""A tiny model and made-up data for each task, for the tests of how a job fares."""

import random

import classifiers
import program
import toy

TASKS = ["summarization", "classification", "lm", "translation"]
SHAPE = {"model.layers": 1, "model.width": 16, "model.heads": 2, "model.ff": 32}
COLUMNS = {
    "summarization": ["article", "highlights"],
    "classification": ["text", "label"],
    "lm": ["text"],
    "translation": ["source", "target"],
}


def row(task, text, number=0):
    answers = {"highlights": " ".join(toy.WORDS[number % 7 :][:3]), "label": "yn"[number % 2]}
    answers["target"] = answers["highlights"]
    first, *others = COLUMNS[task]
    return {first: text} | {name: answers[name] for name in others}


def rows(task, count, words=(3, 20)):
    draw = random.Random(0)
    return [row(task, toy.sentence(draw, draw.randint(*words)), n) for n in range(count)]


def write_rows(path, task, count, **options):
    return classifiers.write_rows(path, rows(task, count, **options))


def train(work, task, settings, **options):
    """One step on two ranks, unless told otherwise."""
    common = {"task": task, "data.max_length": 32, "train.batch_size": 4, "train.max_steps": 1}
    common |= {"train.schedule": "constant", "train.lr": 0.003, "train.warmup_steps": 0}
    if "model.pretrained" not in settings:
        common |= SHAPE
    if "model.pretrained" not in settings and task != "lm":
        work.mkdir(parents=True, exist_ok=True)
        common["data.tokenizer"] = work / "vocab.txt"
        common["data.tokenizer"].write_text("\n".join(toy.VOCABULARY))
    if task == "summarization":
        common |= toy.DECODER | {"generate.max_length": 4}
    if task == "translation":
        common |= {"generate.max_length": 4}
    # A flag would beat the sweep.
    swept = settings.get("sweep.grid", {})
    flags = {key: value for key, value in (common | settings).items() if key not in swept}
    return program.train(work, flags, **{"ranks": 2} | options)


def assert_named_once_before_training(run, *parts):
    errors = [line for line in run.stderr.splitlines() if " error: " in line]
    assert len(errors) == 1, run.stderr
    for part in parts:
        assert str(part) in errors[0]
    assert not run.folder.exists()
