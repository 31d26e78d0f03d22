"""Harmless differences in a file change nothing, and the others are named before training."""

import codecs

import pytest

import classifiers
import tiny_tasks
from tiny_tasks import assert_named_once_before_training

FORMS = [("summarization", ".jsonl"), ("classification", ".csv"), ("lm", ".txt")]


def lines_of(task, path):
    rows = tiny_tasks.rows(task, 6)
    if path.suffix == ".txt":
        return [row["text"].encode() for row in rows]
    return classifiers.write_rows(path, rows).read_bytes().splitlines()


def outcome(run):
    return [event["loss"] for event in run.events("train")], run.results()["valid"]


@pytest.mark.parametrize(("task", "suffix"), FORMS)
def test_a_byte_order_mark_and_windows_line_ends_change_nothing(task, suffix, tmp_path):
    path = tmp_path / f"data{suffix}"
    lines = lines_of(task, path)
    outcomes = []
    for content in [b"\n".join(lines) + b"\n", codecs.BOM_UTF8 + b"\r\n".join(lines)]:
        path.write_bytes(content)
        settings = {"data.train": path, "data.valid": path, "train.max_steps": 2}
        outcomes.append(outcome(tiny_tasks.train(tmp_path / str(len(outcomes)), task, settings)))
    assert outcomes[0] == outcomes[1]


def test_stray_quotes_in_tab_separated_text_are_text(tmp_path):
    texts = ['"ba be', 'bi "bo" bu', 'da de"', '"di" do', "du"]
    rows = [tiny_tasks.row("classification", text, n) for n, text in enumerate(texts)]
    table = tmp_path / "bare.tsv"
    table.write_text("text\tlabel\n" + "".join(f"{r['text']}\t{r['label']}\n" for r in rows))
    settings = {"data.train": table, "data.valid": table, "data.max_unknown": 1}
    settings["data.test"] = classifiers.write_rows(tmp_path / "same.jsonl", rows)
    results = tiny_tasks.train(tmp_path, "classification", settings).results()
    assert results["valid"]["examples"] == len(rows)
    assert results["valid"] == results["test"]


def refusal(task, good, bad, tmp_path):
    """The bad file is the test split, which training alone would not read until its end."""
    return tiny_tasks.train(tmp_path, task, {"data.train": good, "data.test": bad}, status=2)


@pytest.mark.parametrize(
    ("task", "suffix", "line", "message"),
    [
        (
            "summarization",
            ".jsonl",
            b'{"article": "d\xc3\xa9j\xc3\xa0 caf\xe9"}',
            "not valid UTF-8",
        ),
        ("summarization", ".jsonl", b'{"article": "ba "be" bi"}', "not valid JSON"),
        ("classification", ".csv", b"d\xc3\xa9j\xc3\xa0 caf\xe9,y", "not valid UTF-8"),
        ("classification", ".csv", b'"ba be,y', "a quote is never closed"),
        ("classification", ".csv", b"ba be,maybe", 'label "maybe" is not one of: n, y'),
        ("lm", ".txt", b"d\xc3\xa9j\xc3\xa0 caf\xe9", "not valid UTF-8"),
    ],
)
def test_a_bad_line_is_named(task, suffix, line, message, tmp_path):
    good, bad = tmp_path / f"good{suffix}", tmp_path / f"bad{suffix}"
    lines = lines_of(task, good)
    good.write_bytes(b"\n".join(lines))
    bad.write_bytes(b"\r\n".join([*lines[:3], line, *lines[3:]]))
    assert_named_once_before_training(refusal(task, good, bad, tmp_path), f"{bad}:4: {message}")


@pytest.mark.parametrize(("task", "suffix"), FORMS)
def test_an_empty_file_is_named(task, suffix, tmp_path):
    good, empty = tmp_path / f"good{suffix}", tmp_path / f"empty{suffix}"
    good.write_bytes(b"\n".join(lines_of(task, good)))
    empty.write_bytes(codecs.BOM_UTF8)
    assert_named_once_before_training(refusal(task, good, empty, tmp_path), f"{empty} has no ")


def test_a_terminals_codes_in_the_data_do_not_reach_the_log(tmp_path):
    good = tiny_tasks.write_rows(tmp_path / "good.csv", "classification", 4)
    coloured = tiny_tasks.row("classification", "ba") | {"label": "\x1b[31mred\x9b0m\r\x07!"}
    rows = [*tiny_tasks.rows("classification", 2), coloured]
    bad = classifiers.write_rows(tmp_path / "bad.jsonl", rows)
    error = refusal("classification", good, bad, tmp_path).stderr
    settings = {"data.train": good, "data.test": bad, "data.skip_bad_rows": True}
    run = tiny_tasks.train(tmp_path, "classification", settings)
    for log in [error, run.stderr, (run.folder / "train.log").read_text(encoding="utf-8")]:
        assert r'label "\x1b[31mred\x9b0m\x0d\x07!"' in log
