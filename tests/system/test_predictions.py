"""Each row gets one output, which can be joined to it, and is safe to open or to print."""

import csv
import json
import random

import pytest

import classifiers
import program
import rank_usage
import tiny_tasks
import toy

LABELS = ['=HYPERLINK("x")', "red\x1b[31m\x9b, or not"]


@pytest.fixture(scope="module", params=tiny_tasks.TASKS)
def trained(request, tmp_path_factory):
    """The task, and a run's folder."""
    work = tmp_path_factory.mktemp("run")
    rows = tiny_tasks.write_rows(work / "rows.jsonl", request.param, 4)
    return request.param, tiny_tasks.train(
        work, request.param, {"data.train": rows}, ranks=1
    ).folder


def predict(model, source, output, *flags, **options):
    paths = ["--model", model, "--input", source, "--output", output]
    return program.run("nlptrain", "predict", *paths, "--threads=1", *flags, **options)


def read_table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def test_every_row_has_its_output_with_its_id(trained, tmp_path):
    task, model = trained
    column = tiny_tasks.COLUMNS[task][0]
    texts = ["ba be", "", "bi"]
    alone = classifiers.write_rows(tmp_path / "alone.csv", [{column: text} for text in texts])
    predict(model, alone, tmp_path / "out.jsonl")
    records = program.read_records(tmp_path / "out.jsonl")
    assert [record["index"] for record in records] == [0, 1, 2]

    rows = [{"ID": f"00{n}", column: text, "note": 'a, "b"\nc'} for n, text in enumerate(texts)]
    source = classifiers.write_rows(tmp_path / "in.csv", rows)
    predict(model, source, tmp_path / "out.jsonl", ranks=2)
    with_ids = [record | {"ID": row["ID"]} for record, row in zip(records, rows, strict=True)]
    assert program.read_records(tmp_path / "out.jsonl") == with_ids
    for name in ["out.csv", "out.tsv"]:
        predict(model, source, tmp_path / name, "--data.keep=note,id")
        table = [list(row.values())[:4] for row in read_table(tmp_path / name)]
        assert table == [[str(r["index"]), 'a, "b"\nc', r["ID"], r["prediction"]] for r in with_ids]
    assert "data.keep" in predict(model, source, "-", "--data.keep=absent", status=2).stderr


def test_a_label_is_text_in_a_spreadsheet_and_on_a_terminal(tmp_path):
    model = classifiers.write_toy(tmp_path / "model", "bert", LABELS)
    rows = [{"id": "@me", "text": row["text"]} for row in tiny_tasks.rows("lm", 24)]
    source = classifiers.write_rows(tmp_path / "in.jsonl", rows)
    for name in ["out.csv", "out.jsonl"]:
        predict(model, source, tmp_path / name)
    table = read_table(tmp_path / "out.csv")
    assert {row["prediction"] for row in table} == {"'" + LABELS[0], r"red\x1b[31m\x9b, or not"}
    assert {row["id"] for row in table} == {"'@me"}
    records = program.read_records(tmp_path / "out.jsonl")
    assert {record["prediction"] for record in records} == set(LABELS)
    job = predict(model, source, "-")
    for text in [job.stdout, job.stderr, (tmp_path / "out.jsonl").read_text(encoding="utf-8")]:
        assert not set(text) & set("\x1b\x9b")


def test_memory_does_not_grow_with_the_rows_and_ranks_change_nothing(tmp_path):
    draw = random.Random(0)
    rows = [{"text": toy.sentence(draw, 3), "label": f"c{n}"} for n in range(1500)]
    data = {"data.train": classifiers.write_rows(tmp_path / "train.jsonl", rows)}
    model = tiny_tasks.train(tmp_path, "classification", data, ranks=1).model
    peaks = []
    for copies in [2, 20]:
        source = tmp_path / "in.jsonl"
        source.write_text("".join(json.dumps(row) + "\n" for row in rows) * copies)
        launcher = [*program.mpirun(1), *rank_usage.recorder(tmp_path / f"usage{copies}")]
        predict(model, source, tmp_path / "one.csv", launcher=launcher)
        peaks.append(rank_usage.read(tmp_path / f"usage{copies}")[0]["peak_bytes"])
    # The logits of the added rows alone would take 162 MB.
    assert peaks[1] - peaks[0] < 40e6
    predict(model, source, tmp_path / "two.csv", ranks=2)
    assert (tmp_path / "two.csv").read_bytes() == (tmp_path / "one.csv").read_bytes()
    assert len(read_table(tmp_path / "two.csv")) == 30_000
