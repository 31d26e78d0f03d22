"""GLUE's files as a script would read them."""

import csv
import json
import re

GLUE_TEXTS = {
    "CoLA": ["sentence"],
    "SST-2": ["sentence"],
    "MRPC": ["#1 String", "#2 String"],
    "STS-B": ["sentence1", "sentence2"],
    "QQP": ["question1", "question2"],
    "MNLI": ["sentence1", "sentence2"],
    "QNLI": ["question", "sentence"],
    "RTE": ["sentence1", "sentence2"],
    "WNLI": ["sentence1", "sentence2"],
}
GLUE_LABELS = {"MRPC": "Quality", "STS-B": "score", "QQP": "is_duplicate", "MNLI": "gold_label"}
GLUE_STEMS = {
    "train": ["train"],
    "valid": ["dev", "dev_matched"],
    "valid_mismatched": ["dev_mismatched"],
    "test": ["test", "test_matched"],
    "test_mismatched": ["test_mismatched"],
}
GLUE_WORDS = {
    "MNLI": ["entailment", "neutral", "contradiction"],
    "QNLI": ["entailment", "not_entailment"],
    "RTE": ["entailment", "not_entailment"],
}


def read_glue(path):
    """The texts and the labels of an original file. A test file's labels are None."""
    task = path.parent.name
    text = path.read_text(encoding="utf-8-sig")
    lines = [line for line in re.split("\r?\n", text) if line]
    # The sample of QQP's training file went through a CSV writer; all others have bare quotes.
    if (task, path.stem) == ("QQP", "train"):
        table = list(csv.reader(lines, delimiter="\t"))
    else:
        table = [line.split("\t") for line in lines]
    if task == "CoLA" and path.stem != "test":
        table.insert(0, ["source", "label", "notation", "sentence"])
    rows = [dict(zip(table[0], row, strict=True)) for row in table[1:]]
    columns, label = GLUE_TEXTS.get(task, GLUE_TEXTS["MNLI"]), GLUE_LABELS.get(task, "label")
    if path.stem == "diagnostic-full":
        columns, label = ["Premise", "Hypothesis"], "Label"
    return [tuple(row[name] for name in columns) for row in rows], [row.get(label) for row in rows]


def glue_files(glue_data, task):
    paths = {
        s: glue_data / task / f"{stem}.tsv"
        for s in GLUE_STEMS
        for stem in GLUE_STEMS[s]
        if (glue_data / task / f"{stem}.tsv").exists()
    }
    if task == "MNLI":
        paths["ax"] = glue_data / "diagnostic/diagnostic-full.tsv"
    # The test data has no training file for QNLI.
    return {"train": paths["valid"]} | paths


def glue_as_on_the_hub(glue_data, task):
    """Rows by FOLDER/STEM, as `datasets` has them: classes by position, -1 for a hidden label."""
    renamed = {"MRPC": ["sentence1", "sentence2"], "MNLI": ["premise", "hypothesis"]}
    columns, words = renamed.get(task, GLUE_TEXTS[task]), GLUE_WORDS.get(task)
    files = {}
    for split, path in glue_files(glue_data, task).items():
        stem = path.stem.replace("dev", "validation") if split != "train" else "train"
        name = "ax/test" if split == "ax" else f"{task.lower().replace('-', '')}/{stem}"
        files[name] = rows = []
        for index, (texts, label) in enumerate(zip(*read_glue(path), strict=True)):
            number = words.index(label) if label and words else json.loads(label or "-1")
            rows.append(dict(zip(columns, texts, strict=True)) | {"label": number, "idx": index})
    return files
