"""Tiny taggers and readers, and made-up data for them."""

import random

from transformers import AutoModelForQuestionAnswering, AutoModelForTokenClassification

import classifiers
import program
import toy
from recipe import STEPS

TAGS = ["O", "B-loc", "I-loc", "B-work-of-art", "I-work-of-art"]
RECIPE = {
    "model.dropout": 0,
    "train.batch_size": 4,
    "train.max_steps": STEPS,
    "train.lr": 0.001,
    "train.shuffle": False,
    "eval.every": STEPS,
}


def write_toy(folder, kind, family, labels):
    for part in classifiers.random_model(kind, family, labels):
        part.save_pretrained(folder)
    return folder


def write_tagger(folder, family="bert", tags=TAGS):
    return write_toy(folder, AutoModelForTokenClassification, family, tags)


def write_reader(folder, family="bert"):
    return write_toy(folder, AutoModelForQuestionAnswering, family, ["LABEL_0", "LABEL_1"])


def tags_of(entities, length, scheme="IOB2"):
    """`entities` are ascending (type, begin, end)."""
    tags = ["O"] * length
    for number, (kind, begin, end) in enumerate(entities):
        prefixes = ["B"] + ["I"] * (end - begin - 1)
        touches = number > 0 and entities[number - 1][::2] == (kind, begin)
        if scheme == "IOB1" and not touches:
            prefixes[0] = "I"
        if scheme == "BIOES":
            prefixes[-1] = "E" if end - begin > 1 else "S"
        tags[begin:end] = [f"{prefix}-{kind}" for prefix in prefixes]
    return tags


def sentences(count, scheme="IOB2", words=(1, 16), seed=0):
    """The same entities in any scheme. Some touch one of their own type."""
    draw, made = random.Random(seed), []
    for _ in range(count):
        tokens, entities, at = toy.sentence(draw, draw.randint(*words)).split(), [], 0
        while (begin := at + draw.randint(0, 3)) < len(tokens):
            at = min(begin + draw.randint(1, 3), len(tokens))
            entities.append((draw.choice(["loc", "work-of-art"]), begin, at))
        made.append({"tokens": tokens, "tags": tags_of(entities, len(tokens), scheme)})
    return made


def conll(rows, separator="\t"):
    return "".join(
        "".join(f"{word}{separator}{tag}\n" for word, tag in zip(*row.values(), strict=True)) + "\n"
        for row in rows
    )


def write_conll(path, rows):
    path.write_text(conll(rows), encoding="utf-8")
    return path


def questions(count, words=(4, 25), unanswerable=0.0, seed=0):
    """In the hub's flat form."""
    draw, made = random.Random(seed), []
    for number in range(count):
        tokens = toy.sentence(draw, draw.randint(*words)).split()
        first = draw.randrange(len(tokens))
        answers = {
            "text": [" ".join(tokens[first : first + draw.randint(1, 3)])],
            "answer_start": [sum(len(word) + 1 for word in tokens[:first])],
        }
        if draw.random() < unanswerable:
            answers = {"text": [], "answer_start": []}
        row = {"id": f"q{number}", "question": toy.sentence(draw, 3), "context": " ".join(tokens)}
        made.append(row | {"answers": answers})
    return made


def run(work, task, model, settings, **options):
    return program.train(work, {"task": task, "model.pretrained": model} | settings, **options)
