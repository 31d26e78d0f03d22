"""Tagging, questions and several labels as users meet them: files, commands and interruptions."""

import json

import peft
import pyarrow as pa
import pytest
import transformers
from pyarrow import parquet

import classifiers
import hosts
import program
import sweeps
import taggers
import toy
from taggers import TAGS

ROWS = taggers.sentences(6)
ROWS[1]["tokens"][0], ROWS[2]["tokens"][0] = "#", "#ba"
QUESTIONS = taggers.questions(5, unanswerable=0.4)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {
        "tagging": taggers.write_tagger(tmp_path_factory.mktemp("tagger")),
        "qa": taggers.write_reader(tmp_path_factory.mktemp("reader")),
    }


def lines_of(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def evaluate(work, task, model, file, content=None, settings=None, **options):
    if content is not None:
        (work / file).write_bytes(content.encode())
    settings = {"data.valid": work / file, "data.max_unknown": 1} | (settings or {})
    return taggers.run(work, task, model, settings, command="eval", **options)


def with_spans(rows, form):
    made = []
    for row in rows:
        spans, at = [], 0
        for word, tag in zip(*row.values(), strict=True):
            if tag[0] == "B":
                spans.append([at, at, tag[2:]])
            if tag != "O":
                spans[-1][1] = at + len(word)
            at += len(word) + 1
        made.append(form(" ".join(row["tokens"]), spans))
    return made


def label_studio(text, spans):
    values = [{"start": a, "end": b, "text": text[a:b], "labels": [kind]} for a, b, kind in spans]
    return {"data": {"text": text}, "annotations": [{"result": [{"value": v} for v in values]}]}


def prodigy(text, spans):
    tokens = [{"text": word} for word in text.split()]
    marked = [{"start": a, "end": b, "label": kind} for a, b, kind in reversed(spans)]
    return {"text": text, "tokens": tokens} | ({"spans": marked} if marked else {})


def conllu(rows):
    text = ""
    for row in rows:
        text += "# sent_id = 1\n1-2\tbade" + "\t_" * 8 + "\n"
        for number, (word, tag) in enumerate(zip(*row.values(), strict=True), 1):
            text += f"{number}\t{word}\t_\t{tag}" + "\t_" * 6 + "\n"
        text += "\n"
    return text


def test_every_form_of_tagged_words_scores_the_same(models, tmp_path):
    numbered = [row | {"tags": [TAGS.index(tag) for tag in row["tags"]]} for row in ROWS]
    features = {"info": {"features": {"tags": {"feature": {"names": TAGS}}}}}
    table = pa.Table.from_pylist(numbered).replace_schema_metadata(
        {"huggingface": json.dumps(features)}
    )
    parquet.write_table(table, tmp_path / "hub.parquet")
    other_case = [row | {"tags": [tag.swapcase() for tag in row["tags"]]} for row in ROWS]
    conll_2003 = "-DOCSTART- -X- O\n\n# a comment\n" + taggers.conll(ROWS, "  NN ")
    header = "Tagged by us\nWord\tTag\n" + taggers.conll(other_case).replace("\n\n", "\n\t\n\n")
    forms = [
        ("clean.conll", taggers.conll(ROWS)),
        ("eng.testa", conll_2003),
        ("saved.tsv", "\ufeff" + header.replace("\n", "\r\n").rstrip()),
        ("tree.conllu", conllu(ROWS)),
        ("lists.json", json.dumps(ROWS, indent=1)),
        ("numbers.jsonl", lines_of(numbered), {"data.classes": TAGS}),
        ("hub.parquet",),
    ]
    runs = [evaluate(tmp_path, "tagging", models["tagging"], *form).stdout for form in forms]
    scores = [json.loads(output)["valid"] for output in runs]
    assert scores == [scores[0]] * len(forms)
    assert scores[0]["examples"] == len(ROWS)


def test_every_form_of_spans_scores_as_their_words_do(models, tmp_path):
    rows = taggers.sentences(6)
    forms = [
        ("words.jsonl", lines_of(rows)),
        ("doccano.jsonl", lines_of(with_spans(rows, lambda t, s: {"text": t, "label": s}))),
        ("prodigy.jsonl", lines_of(with_spans(rows, prodigy))),
        ("studio.json", json.dumps(with_spans(rows, label_studio))),
    ]
    runs = [evaluate(tmp_path, "tagging", models["tagging"], *form).stdout for form in forms]
    scores = [json.loads(output)["valid"] for output in runs]
    assert scores == [scores[0]] * len(forms)


def test_every_form_of_questions_scores_the_same(models, tmp_path):
    def answers(row):
        pairs = zip(*row["answers"].values(), strict=True)
        return [{"text": text, "answer_start": start} for text, start in pairs]

    paragraphs = [
        {
            "context": row["context"],
            "qas": [{"id": row["id"], "question": row["question"], "answers": answers(row)}],
        }
        for row in QUESTIONS
    ]
    nested = {"version": "v2.0", "data": [{"title": "t", "paragraphs": paragraphs}]}
    parquet.write_table(pa.Table.from_pylist(QUESTIONS), tmp_path / "hub.parquet")
    table = [
        {"Question": row["question"], "Context": row["context"], "Answer": "", "answer_start": ""}
        | next(
            ({"Answer": one["text"], "answer_start": one["answer_start"]} for one in answers(row)),
            {},
        )
        for row in QUESTIONS
    ]
    classifiers.write_rows(tmp_path / "table.csv", table)
    forms = [
        ("flat.jsonl", lines_of(QUESTIONS)),
        ("nested.json", json.dumps(nested)),
        ("indented.json", json.dumps(nested, indent=2)),
        ("hub.parquet",),
        ("table.csv",),
    ]
    runs = [evaluate(tmp_path, "qa", models["qa"], *form).stdout for form in forms]
    scores = [json.loads(output)["valid"] for output in runs]
    assert scores == [scores[0]] * len(forms)
    assert scores[0]["no_answer"]["examples"] > 0


ASKED = {"id": "x7", "question": "ba", "context": "\u00e9 de fi de"}


@pytest.mark.parametrize(
    ("task", "file", "content", "message"),
    [
        ("tagging", "a.conll", "ba\tO\nde\n", "a.conll:2: expected 2 column(s)"),
        ("tagging", "a.conll", "ba B-loc\nde 0\n", 'a.conll:1: the tag "0" has no prefix'),
        ("tagging", "a.conll", "ba B-PER\n", "the model has none of those types"),
        ("tagging", "a.conll", "1 ba O O\n2 de O O\n", "number of the tags' in data.label"),
        ("tagging", "a.jsonl", {"tokens": ["ba"], "tags": [3]}, "in data.classes"),
        ("tagging", "a.jsonl", {"tokens": ["ba"], "tags": []}, "a.jsonl:1: it has 1 words but 0"),
        ("tagging", "a.jsonl", {"text": "ba", "label": [[0, 3, "loc"]]}, "not within the text's 2"),
        ("tagging", "a.jsonl", {"text": "ba de", "label": [[0, 4, "a"], [3, 5, "b"]]}, "overlap"),
        ("tagging", "a.jsonl", {"text": "ba de"}, "has no tags or spans"),
        (
            "qa",
            "a.jsonl",
            ASKED | {"answers": [{"text": "de", "answer_start": 3}]},
            'a.jsonl:1: id "x7": the answer is "de", but at answer_start 3',
        ),
        ("qa", "a.jsonl", ASKED | {"answer": "de"}, "more than once"),
        ("qa", "a.jsonl", ASKED | {"question": "", "answer": ""}, "it has no question"),
        ("qa", "a.jsonl", ASKED, 'no column "answers"'),
    ],
)
def test_a_mistake_in_the_data_is_named(task, file, content, message, models, tmp_path):
    text = content if isinstance(content, str) else json.dumps(content)
    assert message in evaluate(tmp_path, task, models[task], file, text, status=2).stderr


def test_bad_rows_may_be_skipped_and_keep_their_numbers(models, tmp_path):
    rows = [QUESTIONS[0], ASKED | {"answer": "ku"}, *QUESTIONS[1:]]
    settings = {"data.skip_bad_rows": True}
    run = evaluate(tmp_path, "qa", models["qa"], "a.jsonl", lines_of(rows), settings)
    assert [line["index"] for line in run.predictions("valid")] == [0, 2, 3, 4, 5]
    assert run.results()["data"]["valid"]["skipped"] == 1


def test_parts_of_speech_are_chosen_by_accuracy_and_new_lines_are_tagged(toy_bert, tmp_path):
    rows = [
        row | {"tags": ["NOUN" if "a" in word else "X" for word in row["tokens"]]} for row in ROWS
    ]
    (tmp_path / "a.conllu").write_text(conllu(rows))
    data = {"data.train": tmp_path / "a.conllu", "data.valid": tmp_path / "a.conllu"}
    run = taggers.run(tmp_path, "tagging", toy_bert, data | {"data.max_unknown": 1})
    assert "the best accuracy so far" in run.stderr
    command = ["nlptrain", "predict", "--model", run.folder, "--input=-", "--output=-"]
    lines = program.run(*command, stdin="ba, de\n\nku\n").stdout.splitlines()
    assert [bool(json.loads(line)) for line in lines] == [True, False, True]
    columns = program.run(*command, stdin=conllu(rows)).stdout
    assert columns == (run.folder / "predictions/valid.conll").read_text()


def test_the_report_shows_mistaken_spans_as_text(models, tmp_path):
    rows = [{"tokens": ["<script>", "ba", "de"], "tags": ["B-loc", "I-loc", "O"]}, *ROWS]
    run = evaluate(tmp_path, "tagging", models["tagging"], "a.jsonl", lines_of(rows))
    page = (run.folder / "report.html").read_text()
    assert "first mistaken spans" in page
    assert "&#60;script&#62; ba <sub>loc</sub>" in page
    assert "Baseline: commonest tag" in page
    assert run.results()["intervals"]["valid"].keys() == {"f1", "precision", "recall", "accuracy"}


@pytest.mark.parametrize(("task", "steps"), [("tagging", 60), ("qa", 250)])
def test_the_sample_is_checked_timed_swept_and_learnt(task, steps, tmp_path):
    program.run("nlptrain", "init", task, tmp_path)
    config = ["--config", tmp_path / "config.json", "--device=cpu", "--threads=1"]
    config += [f"--cache_dir={tmp_path / 'cache'}"]
    assert "train: 1000 examples" in program.run("nlptrain", "check", *config).stdout
    timing = ["--bench.steps=1", "--bench.matrix_size=64", "--data.max_length=20", "--output=-"]
    assert json.loads(program.run("nlptrain", "bench", *config, *timing).stdout)["tokens"] == 640
    grid = {"sweep.grid": {"train.lr": [0, 0.003]}, "train.max_steps": steps, "eval.every": steps}
    program.run("nlptrain", "sweep", *config, *program.flags(grid), ranks=2)
    best = next((tmp_path / "run/best").iterdir())
    assert len(sweeps.summary(tmp_path / "run")["trials"]) == 2
    valid = next(tmp_path.glob("valid.*"))
    scores = program.run("nlptrain", "eval", "--model", best, "--data.valid", valid, *config[2:])
    assert json.loads(scores.stdout)["valid"]["f1"] > 0.9


@pytest.mark.parametrize("task", ["tagging", "qa"])
def test_an_adapter_loads_in_peft_and_scores_as_the_run_did(task, models, tmp_path):
    data = classifiers.write_rows(tmp_path / "a.jsonl", QUESTIONS if task == "qa" else ROWS)
    settings = {"data.train": data, "data.valid": data, "data.max_unknown": 1, "lora.rank": 2}
    run = taggers.run(tmp_path / "run", task, models[task], settings | {"train.lr": 0.01})
    adapter = run.model.with_name("adapter")
    again = evaluate(tmp_path, task, adapter, "a.jsonl")
    assert again.results()["valid"] == run.results()["valid"]
    kind = "ForQuestionAnswering" if task == "qa" else "ForTokenClassification"
    load = getattr(transformers, f"AutoModel{kind}").from_pretrained
    merged = peft.PeftModel.from_pretrained(load(models[task]), adapter).merge_and_unload()
    ours = load(run.model).state_dict()
    assert all(ours[name].allclose(one, atol=1e-6) for name, one in merged.state_dict().items())


@pytest.mark.parametrize("task", ["tagging", "qa", "classification"])
def test_a_killed_run_resumes_to_the_same_bytes(task, toy_bert, tmp_path):
    rows = {
        "tagging": taggers.sentences(20, words=(1, 30)),
        "qa": taggers.questions(20, unanswerable=0.3),
        "classification": [
            {"text": row["context"], "label": toy.WORDS[: n % 4]} for n, row in enumerate(QUESTIONS)
        ],
    }[task]
    data = classifiers.write_rows(tmp_path / "a.jsonl", rows)
    settings = {"task": task, "model.pretrained": toy_bert, "data.train": data, "data.valid": data}
    settings |= {"data.max_length": 24, "train.batch_size": 3, "train.lr": 0.001}
    settings |= {"train.max_steps": 150, "train.save_every": 5, "eval.every": 40}
    settings |= {"model.crf": True} if task == "tagging" else {}
    unbroken = program.train(tmp_path / "unbroken", settings)
    folder = tmp_path / "run"
    command = ["nlptrain", "--config", tmp_path / "unbroken/config.json", "--output_dir", folder]
    with program.started(*command, *program.flags(settings), log=tmp_path / "log"):
        hosts.wait_for(lambda: any(folder.glob("checkpoints/step-*")), (tmp_path / "log").read_text)
    assert not (folder / "results.json").exists()
    assert "resuming from" in program.train(tmp_path, settings).stderr
    for name in ["model/model.safetensors", "model/config.json", "predictions/valid.jsonl"]:
        assert (folder / name).read_bytes() == (unbroken.folder / name).read_bytes()
