"""GLUE's real files: every row is read, tokenised as transformers does, and predicted in order."""

import json
import re

import h5py
import pytest
from huggingface_hub import snapshot_download
from transformers import AutoTokenizer

import classifiers
import glue_tables
import program
from classifiers import PRETRAINED, evaluate
from glue_tables import GLUE_TEXTS, GLUE_WORDS, glue_files, read_glue

TINY = {"model.layers": 1, "model.width": 8, "model.heads": 1, "model.ff": 8}
BEST_BY = {
    "CoLA": "matthews_correlation",
    "MRPC": "f1",
    "STS-B": "combined_score",
    "QQP": "combined_score",
}


def one_step(work, folder, task, tokenizer, settings=None, **options):
    common = {"task": "glue", "data.dir": folder, "data.name": task, "data.tokenizer": tokenizer}
    if not list((folder / task).glob("train.*")):
        common["data.train"] = next((folder / task).glob("dev.*"))
    return program.train(work, common | TINY | {"train.max_steps": 1} | (settings or {}), **options)


def cached_inputs(run):
    """By split, the ids and first segment's length of each example, as the trainer reads them."""
    inputs = {}
    for line in run.stderr.splitlines():
        if found := re.search(r"tokenised into (\S+)", line):
            path = found[1]
        elif found := re.search(r" (\w+): \d+ examples;", line):
            with h5py.File(path) as cache:
                ids, ends = cache["tokens/0/values"][:].tolist(), cache["tokens/0/ends"][:].tolist()
                first_segments = cache["tokens/1/values"][:].reshape(len(ends), -1)[:, 3].tolist()
            rows = [ids[begin:end] for begin, end in zip([0, *ends], ends, strict=False)]
            inputs[found[1]] = rows, first_segments
    return inputs


def tokenizer_folder(family):
    return snapshot_download(PRETRAINED[family], allow_patterns=["*.json", "*.txt"])


def assert_same_inputs(run, paths, folder, max_length):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    inputs = cached_inputs(run)
    for split, path in paths.items():
        expected = classifiers.encode(tokenizer, read_glue(path)[0], max_length)
        # A file that serves as two splits is tokenised once.
        ids, first_segments = inputs["valid" if path == paths["valid"] else split]
        assert ids == expected.input_ids, path
        if "token_type_ids" in expected:
            assert first_segments == [types.count(0) for types in expected.token_type_ids], path


@pytest.mark.parametrize("family", classifiers.FAMILIES)
@pytest.mark.parametrize("task", GLUE_TEXTS)
def test_every_file_gives_the_ids_of_transformers(task, family, glue_data, tmp_path):
    folder = tokenizer_folder(family)
    run = one_step(tmp_path, glue_data, task, folder)
    assert_same_inputs(run, glue_files(glue_data, task), folder, 128)


@pytest.mark.parametrize(("family", "max_length"), [("bert", 32), ("bert", 33), ("roberta", 33)])
def test_short_limits_cut_pairs_as_transformers_does(family, max_length, glue_data, tmp_path):
    folder = tokenizer_folder(family)
    run = one_step(tmp_path, glue_data, "MRPC", folder, {"data.max_length": max_length})
    assert_same_inputs(run, glue_files(glue_data, "MRPC"), folder, max_length)


def leaderboard_rows(run, split):
    lines = (run.folder / "predictions" / f"{split}.tsv").read_text().splitlines()
    assert lines[0] == "index\tprediction"
    return [line.split("\t") for line in lines[1:]]


def export_as_jsonl(glue_data, task, folder):
    for stem, rows in glue_tables.glue_as_on_the_hub(glue_data, task).items():
        (folder / stem).parent.mkdir(parents=True, exist_ok=True)
        classifiers.write_rows(folder / f"{stem}.jsonl", rows)
    return folder


@pytest.mark.parametrize("task", GLUE_TEXTS)
def test_both_layouts_give_whole_and_equal_submissions(task, glue_data, cased_tokenizer, tmp_path):
    original = one_step(
        tmp_path / "tsv", glue_data, task, cased_tokenizer, {"train.lr": 0}, ranks=3
    )
    exports = export_as_jsonl(glue_data, task, tmp_path / "exports")
    settings = {"task": "glue", "data.dir": exports, "data.name": task.lower()}
    exported = evaluate(tmp_path / "jsonl", settings | {"model.pretrained": original.model})

    config = json.loads((original.folder / "config.json").read_text())
    assert config["eval"]["metric"] == BEST_BY.get(task, "accuracy")
    for split, path in glue_files(glue_data, task).items():
        labels = read_glue(path)[1]
        assert original.results()["data"][split]["examples"] == len(labels)
        if split == "train":
            continue
        rows = leaderboard_rows(original, split)
        assert [int(index) for index, _ in rows] == list(range(len(labels)))
        assert rows == leaderboard_rows(exported, split)
        assert original.results()[split] == exported.results()[split]
        references = [line.get("reference") for line in original.predictions(split)]
        if task == "STS-B":
            assert all(0 <= float(value) <= 5 for _, value in rows)
            assert references == [label and float(label) for label in labels]
        else:
            assert {value for _, value in rows} <= set(GLUE_WORDS.get(task, "01"))
            assert references == labels


@pytest.mark.parametrize(
    ("name", "rows"),
    [("MRPC/dev", 408), ("STS-B/test", 1379), ("QNLI/dev", 5463), ("RTE/test", 3000)],
)
def test_bare_quotes_merge_no_rows_in_a_users_own_file(name, rows, glue_data, tmp_path):
    model = classifiers.write_toy(tmp_path / "model", "bert", ["a", "b"])
    columns = ",".join(GLUE_TEXTS[name.split("/")[0]])
    paths = ["--model", model, "--input", glue_data / f"{name}.tsv", "--output", "-"]
    flags = ["--data.text", columns, "--threads=1", "--data.max_unknown=1"]
    output = program.run("nlptrain", "predict", *paths, *flags).stdout
    assert len(output.splitlines()) == rows


def test_the_diagnostic_files_have_the_same_rows_and_an_mnli_model_scores_them(glue_data, tmp_path):
    texts, labels = read_glue(glue_data / "diagnostic/diagnostic-full.tsv")
    plain = read_glue(glue_data / "diagnostic/diagnostic.tsv")[0]
    assert [tuple(text.strip() for text in pair) for pair in texts] == plain
    model = classifiers.write_toy(tmp_path / "model", "bert", GLUE_WORDS["MNLI"])
    settings = {"task": "glue", "data.dir": glue_data, "data.name": "ax", "model.pretrained": model}
    run = evaluate(tmp_path, settings | {"data.max_unknown": 1})
    assert [line["reference"] for line in run.predictions("test")] == labels
    assert "matthews_correlation" in run.results()["test"]


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_the_published_sst2_model_gets_its_published_score(ranks, glue_data, tmp_path):
    settings = {
        "task": "glue",
        "model.pretrained": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        "data.name": "SST-2",
        "data.valid": glue_data / "SST-2/dev.tsv",
    }
    scores = evaluate(tmp_path, settings, ranks=ranks).results()["valid"]
    assert (scores["examples"], scores["accuracy"]) == (872, 794 / 872)
    assert scores["loss"] == pytest.approx(0.3901, abs=2e-4)
