"""Taggers train as in transformers, score as seqeval does, and find the pipeline's spans."""

import itertools
import json
from functools import partial

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from seqeval import metrics as seqeval
from torch.nn import functional
from transformers import AutoModelForTokenClassification

import classifiers
import exhaustive
import program
import taggers
from peers.stories import read_story
from peers.tagging import encode_words
from recipe import (
    KEEP_EVERY_STEP,
    TOY_TOLERANCE,
    assert_first_gradients,
    assert_follows,
    follow,
    in_batches,
)
from taggers import TAGS

load = partial(classifiers.load, kind=AutoModelForTokenClassification)
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")


def logits_of_words(model, tokenizer, words):
    ids, firsts = encode_words(tokenizer, words)
    return model(torch.tensor([ids])).logits[0, firsts]


def assert_scores_are_seqevals(scores, predicted, wanted):
    for name in ("f1", "precision", "recall", "accuracy"):
        expected = getattr(seqeval, f"{name}_score")(wanted, predicted)
        assert scores[name] == pytest.approx(expected, abs=1e-12), name
    report = seqeval.classification_report(wanted, predicted, output_dict=True, zero_division=0)
    assert {row["label"] for row in scores["classes"]} == {k for k in report if " avg" not in k}
    for row in scores["classes"]:
        ours = [row[name] for name in ("precision", "recall", "f1", "support")]
        assert ours == pytest.approx(list(report[row["label"]].values()), abs=1e-12)


def predicted_tags(run):
    return [line["prediction"] for line in run.predictions("valid")]


@pytest.mark.parametrize(
    ("family", "ranks"), [("bert", 3), ("distilbert", 1), ("roberta", 2), ("modernbert", 1)]
)
def test_training_follows_transformers(family, ranks, tmp_path):
    folder, rows = taggers.write_tagger(tmp_path / "model", family), taggers.sentences(14)
    data = taggers.write_conll(tmp_path / "a.conll", rows)
    settings = taggers.RECIPE | KEEP_EVERY_STEP | {"data.train": data, "data.valid": data}
    run = taggers.run(tmp_path, "tagging", folder, settings, ranks=ranks)
    model, tokenizer = load(folder)

    def loss_of(batch):
        logits = torch.cat([logits_of_words(model, tokenizer, row["tokens"]) for row in batch])
        targets = [TAGS.index(tag) for row in batch for tag in row["tags"]]
        return functional.cross_entropy(logits, torch.tensor(targets))

    assert_first_gradients(run, model, loss_of(rows[:4]))
    assert_follows(run, follow(model, in_batches(rows, 4), loss_of, 0.001), TOY_TOLERANCE)
    trained = load(run.model)
    best = [logits_of_words(*trained, row["tokens"]).argmax(1) for row in rows]
    assert predicted_tags(run) == [[TAGS[output] for output in row] for row in best]
    assert_scores_are_seqevals(
        run.results()["valid"], predicted_tags(run), [row["tags"] for row in rows]
    )


def test_a_model_in_one_scheme_scores_data_in_another(tmp_path):
    """The same entities have the same loss and F1, and predictions come in the data's scheme."""
    tags = ["O", *(f"{prefix}-{kind}" for kind in ("loc", "work-of-art") for prefix in "BIES")]
    models = [taggers.write_tagger(tmp_path / "a"), taggers.write_tagger(tmp_path / "b", tags=tags)]
    for model in models:
        found = set()
        for scheme in ("IOB1", "IOB2", "BIOES"):
            rows = taggers.sentences(40, scheme)
            data = {"data.valid": taggers.write_conll(tmp_path / "a.conll", rows)}
            run = taggers.run(tmp_path, "tagging", model, data, command="eval")
            scores = run.results()["valid"]
            assert_scores_are_seqevals(scores, predicted_tags(run), [row["tags"] for row in rows])
            found.add((scores["f1"], scores["loss"]))
        assert len(found) == 1
        assert scores["f1"] > 0


def test_score_gives_seqevals_figures_on_wnut(wnut17, tmp_path):
    blocks = [
        block.split("\n") for block in (wnut17 / "dev.conll").read_text("utf-8").split("\n\n")
    ]
    rows = [list(zip(*(line.split("\t") for line in one if line), strict=True)) for one in blocks]
    rows = [{"tokens": row[0], "tags": list(row[1])} for row in rows if row]
    assert len(rows) == 1009
    # Every seventh tag is its neighbour's, which makes ill-formed sequences too.
    shifted = [
        row | {"tags": [row["tags"][at - (at % 7 == 3)] for at in range(len(row["tags"]))]}
        for row in rows
    ]
    files = ["--predictions", taggers.write_conll(tmp_path / "ours.conll", shifted)]
    files += ["--references", wnut17 / "dev.conll"]
    scores = json.loads(program.run("nlptrain", "score", "--metric=entities", *files).stdout)
    assert_scores_are_seqevals(scores, *([row["tags"] for row in side] for side in (shifted, rows)))
    assert sum(row["support"] for row in scores["classes"]) == 836


def test_every_word_of_a_long_text_is_tagged_where_it_has_most_context(tmp_path):
    folder, rows = (
        taggers.write_tagger(tmp_path / "model"),
        taggers.sentences(1, words=(2000, 2000)),
    )
    data = taggers.write_conll(tmp_path / "a.conll", rows)
    settings = {"data.train": data, "data.valid": data, "data.max_length": 42, "data.stride": 10}
    settings |= {"train.lr": 0, "train.batch_size": 999, "train.max_steps": 1, "model.dropout": 0}
    run = taggers.run(tmp_path, "tagging", folder, settings, ranks=2)

    model, tokenizer = load(folder)
    (first, *ids, last), firsts = encode_words(tokenizer, rows[0]["tokens"])
    starts = range(0, len(ids) - 10, 30)
    windows = [model(torch.tensor([[first, *ids[at : at + 40], last]])).logits[0] for at in starts]
    owners = [min(max(row - 6, 0) // 30, len(starts) - 1) for row in firsts]
    logits = torch.stack([windows[n][row - 30 * n] for n, row in zip(owners, firsts, strict=True)])
    assert predicted_tags(run) == [[TAGS[output] for output in logits.argmax(1)]]
    loss = functional.cross_entropy(logits, torch.tensor([TAGS.index(t) for t in rows[0]["tags"]]))
    losses = [run.events("train")[0]["loss"], run.results()["valid"]["loss"]]
    assert losses == pytest.approx([loss.item()] * 2, rel=1e-5)
    assert run.results()["data"]["valid"]["windows"] == len(starts)


def test_the_crf_agrees_with_an_enumeration_of_all_paths(tmp_path):
    folder, rows = taggers.write_tagger(tmp_path / "model"), taggers.sentences(14, words=(1, 4))
    model, tokenizer = load(folder)
    shapes = {"start_transitions": [5], "transitions": [5, 5], "end_transitions": [5]}
    model.crf = torch.nn.ParameterDict({name: torch.randn(size) for name, size in shapes.items()})
    # The best path then often starts inside an entity, which decoding must forbid.
    model.crf["start_transitions"].data += torch.tensor([4.0 * (tag[0] == "I") for tag in TAGS])
    save_file(model.state_dict(), folder / "model.safetensors", {"format": "pt"})
    data = taggers.write_conll(tmp_path / "a.conll", rows)
    settings = taggers.RECIPE | KEEP_EVERY_STEP | {"data.train": data, "data.valid": data}
    settings |= {"model.crf": True, "train.crf_lr": 0.001}
    run = taggers.run(tmp_path, "tagging", folder, settings, ranks=2)

    def scored_paths(words):
        emissions = logits_of_words(model, tokenizer, words)
        paths = torch.tensor(list(itertools.product(range(5), repeat=len(words))))
        scores = emissions[range(len(words)), paths].sum(1)
        scores = scores + model.crf["transitions"][paths[:, :-1], paths[:, 1:]].sum(1)
        ends = model.crf["start_transitions"][paths[:, 0]]
        ends = ends + model.crf["end_transitions"][paths[:, -1]]
        return [[TAGS[tag] for tag in path] for path in paths.tolist()], scores + ends

    def loss_of(batch):
        total = 0
        for row in batch:
            paths, scores = scored_paths(row["tokens"])
            total = total - scores.log_softmax(0)[paths.index(row["tags"])]
        return total / sum(len(row["tags"]) for row in batch)

    assert_first_gradients(run, model, loss_of(rows[:4]))
    assert_follows(run, follow(model, in_batches(rows, 4), loss_of, 0.001), TOY_TOLERANCE)

    def is_allowed(path):
        pairs = itertools.pairwise(["O", *path])
        return all(tag[0] != "I" or before[1:] == tag[1:] for before, tag in pairs)

    model.load_state_dict(load_file(run.model / "model.safetensors"))
    unseen, ranked = taggers.sentences(30, words=(1, 4), seed=1), []
    for row in unseen:
        paths, scores = scored_paths(row["tokens"])
        ranked.append([paths[at] for at in scores.argsort(descending=True)])
    assert not all(is_allowed(paths[0]) for paths in ranked)
    expected = [next(filter(is_allowed, paths)) for paths in ranked]
    words = classifiers.write_rows(tmp_path / "words.jsonl", unseen)
    assert program.predict(run.model, words, tmp_path, {}) == expected


def entities_of(model, texts, work, settings=None):
    source = classifiers.write_rows(work / "texts.jsonl", [{"text": text} for text in texts])
    program.predict(model, source, work, settings or {})
    return [line["entities"] for line in program.read_records(work / "predicted.jsonl")]


@pytest.mark.usefixtures("_all_cores")
def test_spans_equal_the_pipelines_on_the_stories_openings(cnndm, tmp_path):
    name, paths = "dslim/bert-base-NER", exhaustive.sample(sorted((cnndm / "test").iterdir()), 16)
    texts = [" ".join(read_story(path)["article"][:2]) for path in paths]
    ours = entities_of(name, texts, tmp_path, {"threads": 0})
    theirs = transformers.pipeline("ner", name, aggregation_strategy="first")(texts)
    assert [[(one["start"], one["end"], one["label"]) for one in text] for text in ours] == [
        [(one["start"], one["end"], one["entity_group"]) for one in text] for text in theirs
    ]
    scores = [[one["score"] for text in side for one in text] for side in (ours, theirs)]
    print(len(scores[0]), "entities in", len(texts), "texts")
    assert len(scores[0]) > len(texts)
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


@pytest.mark.parametrize("family", ["bert", "roberta", "modernbert"])
def test_spans_that_were_learnt_cut_the_text_exactly(family, tmp_path):
    texts = {
        "\U0001f600 caf\u00e9: ba de, fi\nku.": ["ba de", "ku"],
        "  ku (ba de) fi": ["ku", "ba de"],
    }
    rows = [
        {"text": text, "label": [[text.index(one), text.index(one) + len(one), "X"] for one in own]}
        for text, own in texts.items()
    ]
    settings = {"data.train": classifiers.write_rows(tmp_path / "spans.jsonl", rows)}
    settings |= {"train.max_steps": 40, "train.lr": 0.003, "model.dropout": 0}
    folder = taggers.write_tagger(tmp_path / "model", family)
    run = taggers.run(tmp_path, "tagging", folder, settings | {"data.max_unknown": 1})
    for row, found in zip(rows, entities_of(run.model, texts, tmp_path), strict=True):
        assert [[one["start"], one["end"], one["label"]] for one in found] == row["label"]
        assert [one["text"] for one in found] == texts[row["text"]]
