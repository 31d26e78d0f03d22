"""ROUGE equals that of Google's rouge-score."""

import itertools
import json
import re
import statistics

import pytest
from nltk.stem.porter import PorterStemmer
from rouge_score.rouge_scorer import RougeScorer

import program
import toy
from peers.stories import read_story, write_jsonl

NAMES = ["rouge1", "rouge2", "rougeL", "rougeLsum"]


def score_files(predictions, references):
    files = ["--predictions", predictions, "--references", references]
    return json.loads(program.run("nlptrain", "score", "--metric", "rouge", *files).stdout)


def score_pairs(pairs, work):
    paths = [work / "predictions.txt", work / "references.txt"]
    for path, summaries in zip(paths, zip(*pairs, strict=True), strict=True):
        lines = ("<t> " + summary.replace("\n", " </t> <t> ") + " </t>\n" for summary in summaries)
        path.write_text("".join(lines), encoding="utf-8")
    return score_files(*paths)


def assert_equals_rouge_score(actual, pairs, names=NAMES):
    scorer = RougeScorer(names, use_stemmer=True)
    scores = [scorer.score(reference, prediction) for prediction, reference in pairs]
    for name in names:
        expected = statistics.fmean(score[name].fmeasure for score in scores)
        assert 0 < expected < 1
        assert actual[name] == pytest.approx(expected, abs=1e-12), name


@pytest.mark.parametrize(
    ("predictions", "references", "percentages"),
    [
        ("prediction_large.txt", "target_large.txt", [40.5116, 24.4021, 40.2651]),
        (
            "bertsumabs.predictions.txt",
            "bertsumabs.references.txt",
            [43.3870, 19.9780, 30.1778, 40.3774],
        ),
    ],
    ids=["google", "bertsumabs"],
)
def test_known_values(rouge_data, predictions, references, percentages):
    scores = score_files(rouge_data / predictions, rouge_data / references)
    assert [round(100 * scores[name], 4) for name in NAMES[: len(percentages)]] == percentages


def test_leads_against_highlights(cnndm, tmp_path):
    stories = map(read_story, sorted(cnndm.glob("test/*.story")))
    pairs = [("\n".join(story["article"][:3]), "\n".join(story["highlights"])) for story in stories]
    assert_equals_rouge_score(score_pairs(pairs, tmp_path), pairs)


def test_stemming_of_every_word_in_the_stories(cnndm, tmp_path):
    text = " ".join(path.read_text(encoding="utf-8") for path in cnndm.glob("*/*.story"))
    words = sorted(set(re.findall("[a-z]{4,}", text.lower())))
    assert len(words) > 40_000
    # A word against its stem shows too little stemming, and against its neighbour too much.
    stemmer = PorterStemmer()
    pairs = [(word, stemmer.stem(word)) for word in words] + list(itertools.pairwise(words))
    assert_equals_rouge_score(score_pairs(pairs, tmp_path), pairs, ["rouge1"])


@pytest.mark.parametrize(
    ("prediction", "reference"),
    [
        ("ПОЕЗД ушёл вовремя", "поезд ушёл, поздно!"),
        ("火车晚", "火车到。"),
        ("ट्रेन आज चली", "ट्रेन आज चलें"),
        ("tàu đến má", "Tàu đến mà"),
        ("ดีมีก", "ดีมีข"),
    ],
)
def test_words_of_any_script_count(prediction, reference, tmp_path):
    """The first two words of three are the same."""
    scores = score_pairs([(prediction, reference)], tmp_path)
    assert [scores[name] for name in NAMES] == pytest.approx([2 / 3, 1 / 2, 2 / 3, 2 / 3])
    assert scores["rouge_tokenizer"] == "unicode"


def test_english_with_accented_names_is_scored_as_rouge_score_does(tmp_path):
    pairs = [("Beyonce sang in the cafe", "Beyoncé sang at the café in São Paulo")]
    scores = score_pairs(pairs, tmp_path)
    assert_equals_rouge_score(scores, pairs, ["rouge1", "rougeL"])
    assert scores["rouge_tokenizer"] == "english"


def test_results_score_the_written_predictions(toy_bert, tmp_path):
    test = toy.stories(7, seed=3)
    settings = {
        "model.pretrained": toy_bert,
        "data.train": write_jsonl(tmp_path / "train.jsonl", test),
        "data.test": write_jsonl(tmp_path / "test.jsonl", test),
        "data.max_length": 64,
        "generate.min_length": 4,
        "generate.max_length": 20,
        **toy.DECODER,
        **toy.quick_training(steps=30),
    }
    run = program.train(tmp_path, settings, ranks=2)
    records = run.predictions("test")
    references = ["\n".join(story["highlights"]) for story in test]
    assert [(record["index"], record["reference"]) for record in records] == [
        *enumerate(references)
    ]
    results = run.results()["test"]
    assert results["examples"] == len(test)
    pairs = [(record["prediction"], record["reference"]) for record in records]
    assert_equals_rouge_score(results, pairs)
    leads = ["\n".join(story["article"][:3]) for story in test]
    assert_equals_rouge_score(results["lead3"], list(zip(leads, references, strict=True)))
