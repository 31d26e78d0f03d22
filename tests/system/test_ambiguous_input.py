"""Input is read rightly, or is refused with the key that settles it, which then does."""

import csv
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from transformers import AutoTokenizer

import classifiers
import language_models
import tiny_tasks
import toy
import translators
from tiny_tasks import assert_named_once_before_training

TEXTS = [row["text"] for row in tiny_tasks.rows("lm", 24)]


def train(work, task, settings, **options):
    return tiny_tasks.train(work, task, settings, **{"ranks": 1} | options)


def assert_refused(work, task, settings, *parts):
    assert_named_once_before_training(train(work, task, settings, status=2), *parts)


def write_table(path, rows, **options):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **options).writerows(rows)
    return path


def labelled(path, labels):
    rows = [(text, labels[i % len(labels)]) for i, text in enumerate(TEXTS)]
    return {"data.train": write_table(path, [("text", "label"), *rows])}


def classes_of(run):
    return json.loads((run.model / "nlptrain.json").read_text())["data"]["classes"]


def test_an_encoding_is_never_guessed_nor_skipped_as_a_bad_row(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_bytes("text,label\nba,tak\nbe,błąd\n".encode("cp1250"))
    settings = {"data.train": path, "data.skip_bad_rows": True}
    assert_refused(
        tmp_path, "classification", settings, f"{path}:3", "data.encoding", "windows-1252"
    )
    run = train(tmp_path, "classification", settings | {"data.encoding": "windows-1250"})
    assert classes_of(run) == ["błąd", "tak"]
    assert_refused(tmp_path / "b", "classification", settings | {"cache_dir": tmp_path / "cache"})


def test_a_text_column_with_nothing_in_it_is_refused(tmp_path):
    path = write_table(tmp_path / "rows.csv", [("text", "label"), ("", "a"), (" ", "b")])
    assert_refused(tmp_path, "classification", {"data.train": path}, "is empty", "data.text")
    path = write_table(tmp_path / "pairs.csv", [("source", "target"), ("", TEXTS[0])])
    rows = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "translation", 8)
    settings = {"data.train": rows, "data.test": path}
    assert_refused(tmp_path, "translation", settings, "data.test", "is empty")


def test_a_workbook_is_named_as_one(tmp_path):
    with zipfile.ZipFile(tmp_path / "rows.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "")
    for task in ["classification", "translation", "lm"]:
        assert_refused(tmp_path, task, {"data.train": tmp_path / "rows.xlsx"}, "Excel", "CSV UTF-8")


@pytest.mark.parametrize(
    ("task", "other", "key"),
    [
        ("summarization", "source", "data.article_column"),
        ("summarization", "question", "data.article_column"),
        ("translation", "text", "data.source_column"),
        ("translation", "instruction", "data.source_column"),
        ("classification", "query", "data.text"),
        ("classification", "sentence", "data.text"),
        ("lm", "prompt", "data.text"),
    ],
)
def test_a_second_input_column_is_asked_about_and_the_choice_logged(task, other, key, tmp_path):
    rows = [{other: "bu"} | row for row in tiny_tasks.rows(task, 4)]
    settings = {"data.train": classifiers.write_rows(tmp_path / "rows.csv", rows)}
    assert_refused(tmp_path, task, settings, "rows.csv:2", f'"{other}"', key)
    settings[key] = tiny_tasks.COLUMNS[task][0]
    account = f"columns used: {', '.join(tiny_tasks.COLUMNS[task])}; ignored: {other}"
    for _ in ["tokenising", "cached"]:
        assert account in train(tmp_path, task, settings, command="check").stderr


@pytest.mark.parametrize("task", tiny_tasks.TASKS)
def test_a_table_is_one_under_any_name_and_without_a_header(task, tmp_path):
    rows = [{"id": n} | row for n, row in enumerate(tiny_tasks.rows(task, 6))]
    clean = classifiers.write_rows(tmp_path / "clean.tsv", rows)
    named, bare = tmp_path / "named.txt", tmp_path / "bare.tsv"
    named.write_bytes(clean.read_bytes())
    bare.write_bytes(clean.read_bytes().partition(b"\n")[2])
    assert_refused(tmp_path, task, {"data.train": bare}, "seems to be no header", "data.header")
    keys = {
        "summarization": ["data.article_column", "data.summary_column"],
        "translation": ["data.source_column", "data.target_column"],
        "classification": ["data.text", "data.label"],
        "lm": ["data.text"],
    }
    numbers = {key: number for number, key in enumerate(keys[task], 2)} | {"data.header": False}
    weights = {
        (
            train(tmp_path / path.stem, task, {"data.train": path} | more).model
            / "model.safetensors"
        ).read_bytes()
        for path, more in [(clean, {}), (named, {}), (bare, numbers)]
    }
    assert len(weights) == 1


def test_plain_columns_need_no_numbers(tmp_path):
    rows = [(1 + n % 2, text, TEXTS[-n]) for n, text in enumerate(TEXTS[:4])]
    table = {"data.train": write_table(tmp_path / "news.csv", rows, quoting=csv.QUOTE_ALL)}
    run = train(tmp_path / "a", "classification", table | {"data.header": False})
    assert "columns used: 1, 2, 3" in run.stderr
    assert (classes_of(run), run.results()["data"]["train"]["examples"]) == (["1", "2"], 4)

    rows = [(text, text, "credit") for text in TEXTS[:4]]
    lines = {"data.train": write_table(tmp_path / "pairs.txt", rows, delimiter="\t")}
    assert_refused(tmp_path / "b", "translation", lines, "data.header", "data.separator")
    run = train(tmp_path / "b", "translation", lines | {"data.header": False})
    assert "columns used: 1, 2; ignored: 3" in run.stderr
    assert run.results()["data"]["train"]["examples"] == 4


def test_texts_and_labels_in_two_files(tmp_path):
    table = train(tmp_path / "table", "classification", labelled(tmp_path / "rows.csv", "01"))
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    (tmp_path / "labels.txt").write_text("0\n1\n" * 12 + "\n")
    split = {"text": str(tmp_path / "texts.txt"), "label": str(tmp_path / "labels.txt")}
    run = train(tmp_path / "lines", "classification", {"data.train": split})
    assert run.events("train")[0]["loss"] == table.events("train")[0]["loss"]
    (tmp_path / "labels.txt").write_text("0\n1\n")
    assert_refused(tmp_path, "classification", {"data.train": split}, "must align")


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["3.1", "3.2", "3.10", "4.1"], ["3.1", "3.10", "3.2", "4.1"]),
        (["007", "7", "1", "1.0"], ["1", "007", "7"]),
        (["2.500", "4.400", "5.000", "0.25"], None),
        (["-1", "1"], ["-1", "1"]),
        (["-1", "0", "1"], ["-1", "0", "1"]),
        (["+", "-"], ["+", "-"]),
        (["EU", "NA"], ["EU", "NA"]),
        (["Yes", "yes", "No", "no"], ["No", "Yes"]),
    ],
)
def test_labels_that_are_plain(labels, classes, tmp_path):
    run = train(tmp_path, "classification", labelled(tmp_path / "rows.csv", labels))
    assert classes_of(run) == classes


@pytest.mark.parametrize(
    ("labels", "answer", "classes"),
    [
        (["2", "7", "2,7", "7,12"], {"data.label_type": "number"}, None),
        (["a", "b", "a,b"], {"data.label_type": "class"}, ["a", "a,b", "b"]),
        (["0", "1", "2", "-1"], {"data.skip_bad_rows": True}, ["0", "1", "2"]),
        (["0", "1", "2", "-1"], {"data.classes": [0, 1, 2, -1]}, [0, 1, 2, -1]),
        (["0", "1", "NA", "-"], {"data.skip_bad_rows": True}, ["0", "1"]),
        (["IT", "it", "HR"], {"data.classes": ["IT", "it", "HR"]}, ["IT", "it", "HR"]),
    ],
)
def test_labels_that_need_a_key(labels, answer, classes, tmp_path):
    settings = labelled(tmp_path / "rows.csv", labels)
    assert_refused(tmp_path, "classification", settings, "rows.csv:", *answer)
    assert classes_of(train(tmp_path, "classification", settings | answer)) == classes


@pytest.fixture(scope="module")
def sentiment(tmp_path_factory):
    """A model, and what it predicts for each text: 0 or 1."""
    work = tmp_path_factory.mktemp("sentiment")
    model = classifiers.write_toy(work / "model", "bert", ["NEGATIVE", "POSITIVE"])
    logits = classifiers.logits_of(*classifiers.load(model), [(text,) for text in TEXTS], 128)
    outputs = logits.argmax(1).tolist()
    assert len(set(outputs)) == 2
    return model, outputs


def test_minus_one_beside_one_is_scored_once_it_is_mapped(sentiment, tmp_path):
    model, outputs = sentiment
    rows = [("text", "label"), *zip(TEXTS, [2 * output - 1 for output in outputs], strict=True)]
    settings = {"model.pretrained": model, "data.test": write_table(tmp_path / "rows.csv", rows)}
    for classes in [None, [0, 1]]:
        run = classifiers.evaluate(tmp_path, settings | {"data.classes": classes}, status=2)
        assert "data.classes" in run.stderr
    scores = classifiers.evaluate(tmp_path, settings | {"data.classes": "-1,1"}).results()["test"]
    assert (scores["accuracy"], sum(map(sum, scores["confusion"]))) == (1, len(TEXTS))


def test_a_parquet_files_class_names_count(sentiment, tmp_path):
    model, outputs = sentiment
    features = {"label": {"names": ["positive", "negative"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pa.table(
        {"text": TEXTS, "label": [1 - output for output in outputs]}, metadata=metadata
    )
    pq.write_table(table, path := tmp_path / "rows.parquet")
    run = classifiers.evaluate(tmp_path / "eval", {"model.pretrained": model, "data.valid": path})
    assert run.results()["valid"]["accuracy"] == 1
    run = train(tmp_path, "classification", {"data.train": path})
    assert classes_of(run) == ["positive", "negative"]


@pytest.mark.parametrize("task", tiny_tasks.TASKS)
def test_text_that_the_vocabulary_lacks_is_counted_and_refused(task, tmp_path):
    rows = [tiny_tasks.row(task, "ba ж ж ю", number) for number in range(4)]
    (tmp_path / "vocab.txt").write_text("\n".join(toy.VOCABULARY))
    settings = {"data.train": classifiers.write_rows(tmp_path / "rows.jsonl", rows)}
    settings["data.tokenizer"] = tmp_path / "vocab.txt"
    assert_refused(tmp_path, task, settings, "12 of its 16", "for ж ю.", "data.max_unknown")
    run = train(tmp_path, task, settings | {"data.max_unknown": 0.8})
    assert run.results()["data"]["train"]["unknown_tokens"] == 12


def test_a_few_unknown_tokens_are_too_many_for_a_target(tmp_path):
    pairs = [(text, text + " {") for text in TEXTS]
    settings = {"data.train": translators.write_aligned(tmp_path / "train", pairs)}
    assert_refused(tmp_path, "translation", settings, "target tokens", "cannot write", "{")
    swapped = translators.write_aligned(tmp_path / "train", [pair[::-1] for pair in pairs])
    train(tmp_path, "translation", {"data.train": swapped}, command="check")


def test_each_record_ends_with_the_end_token(tmp_path):
    model = language_models.write_toy(tmp_path / "model", "gpt2")
    rows = [{"text": text} for text in [*TEXTS[:2], "", TEXTS[2]]]
    settings = {"model.pretrained": model, "train.max_steps": 1}
    settings["data.train"] = classifiers.write_rows(tmp_path / "rows.jsonl", rows)
    tokenizer = AutoTokenizer.from_pretrained(model)
    ended = [id_ for text in TEXTS[:3] for id_ in [*tokenizer.encode(text), tokenizer.eos_token_id]]
    assert list(language_models.cached_ids(language_models.train(tmp_path, settings))) == ended
