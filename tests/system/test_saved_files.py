"""A file gives the same result however it was saved."""

import csv
import gzip
import io
import json

import pytest

import program
import tiny_tasks

TEXTS = ['ba "be", café', "bi; bo\nbu €", "da\tde „di“", "do du", "fa fe fi", "ga ge"]
# The toy vocabulary lacks their punctuation.
FOREIGN = {"data.max_unknown": 1}


def table(rows, separator=",", header=str, before="", between=""):
    lines = []
    for cells in [[header(name) for name in rows[0]], *(row.values() for row in rows)]:
        text = io.StringIO()
        csv.writer(text, delimiter=separator, lineterminator="\r\n").writerow(cells)
        lines.append(text.getvalue())
    return before + between.join(lines)


def forms(rows):
    """By file name."""
    excel = table(rows, ";", lambda name: f" {name.upper()} ", "sep=;\r\nMarch;\r\n\r\n", ";\r\n")
    return {
        "a-excel.csv": excel.encode("utf-8-sig"),
        "b-unicode.tsv": table(rows, "\t", str.title, "A title, 2026\r\n").encode("utf-16"),
        "c-packed.tsv.gz": gzip.compress(table(rows, "\t").rstrip().encode("utf-8-sig")),
        "d-array.jsonl": ("\ufeff" + json.dumps(rows, indent=1, ensure_ascii=False)).encode(
            "utf-16-be"
        ),
    }


def folder_of(path, files):
    path.mkdir()
    for name, content in files.items():
        (path / name).write_bytes(content)
    return path


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def outcome(work, task, data, **settings):
    splits = {"data.train": data, "data.valid": data, "train.max_steps": 2} | FOREIGN
    run = tiny_tasks.train(work, task, splits | settings, ranks=1)
    predictions = run.predictions("valid") if task != "lm" else None
    return [event["loss"] for event in run.events("train")], run.results()["valid"], predictions


@pytest.mark.parametrize("task", tiny_tasks.TASKS)
def test_every_form_equals_clean_json_lines(task, tmp_path):
    rows = [tiny_tasks.row(task, text, n) for n, text in enumerate(TEXTS)]
    rows = [row | {"id": n} for n, row in enumerate(rows)]
    saved = forms(rows)
    clean = folder_of(tmp_path / "clean", {f"{name}.jsonl": lines(rows) for name in saved})
    expected = outcome(tmp_path / "1", task, clean)
    assert outcome(tmp_path / "2", task, folder_of(tmp_path / "saved", saved)) == expected


def test_references_come_back_as_they_were_written(tmp_path):
    rows = [{"source": "ba be", "target": text} for text in TEXTS]
    saved = folder_of(tmp_path / "saved", forms(rows))
    predictions = outcome(tmp_path, "translation", saved)[2]
    assert [line["reference"] for line in predictions] == TEXTS * 4


def test_a_summariser_keeps_its_column_names_and_predicts_without_summaries(tmp_path):
    data, new = tmp_path / "data.jsonl", tmp_path / "new.csv"
    data.write_bytes(lines([{"body": text, "gist": "ba"} for text in TEXTS]))
    new.write_text("Body\nba be\nbi bo\n")
    columns = {"data.article_column": "body", "data.summary_column": "gist"}
    run = tiny_tasks.train(
        tmp_path, "summarization", {"data.train": data} | columns | FOREIGN, ranks=1
    )
    assert len(program.predict(run.model, new, tmp_path, {})) == 2


def test_a_language_model_keeps_its_column_name(tmp_path):
    data = tmp_path / "data.jsonl"
    data.write_bytes(lines([{"body": text} for text in ["ba be", "bi bo"]]))
    run = tiny_tasks.train(tmp_path, "lm", {"data.train": data, "data.text": "body"}, ranks=1)
    assert len(program.predict(run.model, data, tmp_path, {"generate.max_length": 2})) == 2


def test_a_sep_line_makes_a_table_of_a_file_of_any_name(tmp_path):
    data = labelled(tmp_path / "data.csv", "yn" * 3)
    model = tiny_tasks.train(
        tmp_path, "classification", {"data.train": data} | FOREIGN, ranks=1
    ).model
    expected = program.predict(model, data, tmp_path, {})
    for separator, line in [(";", "sep=;"), (";", '"SEP=;";'), ("\t", "sep=\t")]:
        saved = tmp_path / "saved.txt"
        rows = [{"text": text, "id": n} for n, text in enumerate(TEXTS)]
        saved.write_text(table(rows, separator, before=f"{line}\r\n"), "utf-8", newline="")
        assert program.predict(model, saved, tmp_path, {}) == expected


def labelled(path, labels, separator=";"):
    rows = [{"text": TEXTS[n % len(TEXTS)], "label": label} for n, label in enumerate(labels)]
    path.write_text(table(rows, separator), encoding="utf-8", newline="")
    return path


@pytest.mark.parametrize(
    ("clean", "saved", "settings"),
    [
        (["1", "0", "1", "0"], ["1", "0", "1.0", "0,0"], {}),
        (["Positive", "né", "Positive", "né"], [" Positive", "né", "positive ", "NE\u0301"], {}),
        (["3.8", "0.5", "1.25", "2"], ["3,800", "0,500", "1,25", "2"], {}),
        (
            ["1250", "2.5", "1000000.5"],
            ["1,250", "2.5", "1,000,000.5"],
            {"data.decimal_mark": "point"},
        ),
        (["1.25", "1250.5", "2"], ["1,250", "1.250,5", "2"], {"data.decimal_mark": "comma"}),
    ],
)
def test_labels_may_be_spelt_in_several_ways(clean, saved, settings, tmp_path):
    expected = outcome(tmp_path / "1", "classification", labelled(tmp_path / "1.csv", clean))
    path = labelled(tmp_path / "2.csv", saved)
    assert outcome(tmp_path / "2", "classification", path, **settings) == expected


def test_a_comma_that_may_group_thousands_is_asked_about(tmp_path):
    path = labelled(tmp_path / "prices.csv", ["950", "1,250", "2,100"])
    run = tiny_tasks.train(tmp_path, "classification", {"data.train": path}, status=2)
    tiny_tasks.assert_named_once_before_training(run, f"{path}:3: ", "data.decimal_mark")


def test_another_encoding_is_refused_until_it_is_named(tmp_path):
    path = tmp_path / "russian.csv"
    path.write_bytes("source,target\nba,привет мир\nbe,пока\n".encode("cp1251"))
    run = tiny_tasks.train(tmp_path, "translation", {"data.train": path}, status=2)
    tiny_tasks.assert_named_once_before_training(run, f"{path}:2: ", "data.encoding")
    predictions = outcome(tmp_path, "translation", path, **{"data.encoding": "windows-1251"})[2]
    assert [line["reference"] for line in predictions] == ["привет мир", "пока"]


@pytest.mark.parametrize("suffix", [".json", ".yaml"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_a_config_may_be_saved_likewise(encoding, suffix, tmp_path):
    data = tmp_path / "café.txt"
    data.write_text("ba be bi\n")
    config = {"task": "lm", "output_dir": str(tmp_path / "run"), "data.train": str(data)}
    config |= tiny_tasks.SHAPE | {"cache_dir": str(tmp_path / "cache")}
    path = tmp_path / f"config{suffix}"
    path.write_text(json.dumps(config, indent=1, ensure_ascii=False), encoding, newline="\r\n")
    assert "tokens: 4" in program.run("nlptrain", "check", "--config", path).stdout


@pytest.mark.parametrize(
    ("unit", "message"),
    [(b"a", "the line is longer than 256 MiB"), (b" " * 1023 + b"\n", "unpacks to over 200 times")],
)
def test_an_endless_line_or_expansion_is_refused(unit, message, tmp_path):
    path = tmp_path / "huge.jsonl.gz"
    # Stored bytes in front keep the first file's expansion plausible.
    stored = gzip.compress(unit * (1 << 21), 0) if unit == b"a" else b""
    path.write_bytes(stored + gzip.compress(unit * ((1 << 20) // len(unit))) * 300)
    run = tiny_tasks.train(tmp_path, "summarization", {"data.train": path}, ranks=1, status=2)
    tiny_tasks.assert_named_once_before_training(run, path, message)
