"""What report.html shows, and the intervals and baselines that it takes from the results."""

import csv
import json
import math
import re
import statistics
from collections import Counter

import numpy as np
import pytest
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer
from scipy import stats
from sklearn import metrics

import classifiers
import hosts
import program
import tiny_tasks
from pages import Page

HOSTILE = ["<script>alert(1)</script>", '"><img src=x onerror=y>', "=1+1 &amp; </td>"]


def trained(work, task, rows, **settings):
    work.mkdir(exist_ok=True)
    data = classifiers.write_rows(work / "data.jsonl", rows)
    common = {"data.train": data, "data.valid": data, "train.max_steps": 6, "eval.every": 3}
    return tiny_tasks.train(work, task, common | settings, ranks=1)


def assert_interval(ours, items, statistic):
    """Both sides draw at random, so their bounds agree to a fraction of the width."""
    positions = (np.arange(len(items)),)
    low, high = stats.bootstrap(
        positions,
        lambda drawn: statistic([items[i] for i in drawn]),
        method="percentile",
        n_resamples=1000,
        vectorized=False,
        rng=0,
    ).confidence_interval
    assert high > low
    assert ours == pytest.approx([low, high], abs=0.12 * (high - low))


def test_a_classifiers_page_has_its_scores_curves_and_matrix_with_labels_as_text(tmp_path):
    rows = tiny_tasks.rows("classification", 200)
    rows = [row | {"label": HOSTILE[n % 4 % 3]} for n, row in enumerate(rows)]
    run = trained(tmp_path / "<b onclick=x>", "classification", rows, **{"train.lr": 0.03})
    results, page = run.results(), Page(run.folder / "report.html")
    pairs = [(line["reference"], line["prediction"]) for line in run.predictions("valid")]
    low, high = results["intervals"]["valid"]["accuracy"]
    assert_interval([low, high], pairs, lambda drawn: np.mean([a == b for a, b in drawn]))
    accuracy = results["valid"]["accuracy"]
    assert page.row("accuracy") == [f"{accuracy:.4f}", f"{low:.4f} to {high:.4f}", "0.5000"]

    order = page.row("reference ↓ prediction →")
    assert sorted(order) == sorted(HOSTILE)
    matrix = metrics.confusion_matrix(*zip(*pairs, strict=True), labels=order)
    below = page.rows[page.rows.index(["reference ↓ prediction →", *order]) + 1 :]
    assert below[: len(order)] == [[a, *map(str, b)] for a, b in zip(order, matrix, strict=True)]
    assert page.row("output_dir") == [str(run.folder)]
    assert {"Loss", "accuracy", "Learning rate", "Tokens a second"} <= set(page.charts)
    heights = [y for _, y in page.charts["Loss"][0]]
    assert np.corrcoef(heights, [event["loss"] for event in run.events("train")])[0, 1] < -0.999

    written = (run.folder / "report.html").read_bytes()
    again = program.run("nlptrain", "report", run.folder, "--output", "-").stdout
    assert again.encode() == written


def echoing_rows(task):
    source, target = tiny_tasks.COLUMNS[task]
    rows = tiny_tasks.rows(task, 60, words=(6, 12))
    return [{source: r[source], target: f"ba be bi bo {r[source][:20]}"} for r in rows]


LEARNING = {"train.max_steps": 40, "eval.every": 0, "train.lr": 0.02, "generate.max_length": 8}
# The targets are cut in the middle of a word.
LEARNING |= {"data.max_unknown": 1}


def test_translation_has_the_interval_of_bleu_and_the_score_of_copying(tmp_path):
    rows = echoing_rows("translation")
    run = trained(tmp_path, "translation", rows, **LEARNING)
    results, lines = run.results(), run.predictions("valid")
    bleu = sacrebleu.BLEU()

    def score(drawn):
        return bleu.corpus_score([a for a, _ in drawn], [[b for _, b in drawn]]).score

    pairs = [(line["prediction"], line["reference"]) for line in lines]
    assert_interval(results["intervals"]["valid"]["bleu"], pairs, score)
    copied = score([(row["source"], row["target"]) for row in rows])
    assert results["baselines"]["valid"]["bleu"] == pytest.approx(copied)
    assert Page(run.folder / "report.html").row("0") == list(pairs[0])


def test_summarisation_has_the_interval_of_rouge_and_the_score_of_lead_3(tmp_path):
    run = trained(tmp_path, "summarization", echoing_rows("summarization"), **LEARNING)
    results, scorer = run.results(), RougeScorer(["rouge1"], use_stemmer=True)
    scores = [
        scorer.score(line["reference"], line["prediction"])["rouge1"].fmeasure
        for line in run.predictions("valid")
    ]
    assert_interval(results["intervals"]["valid"]["rouge1"], scores, np.mean)
    named = {"name": "Lead-3", "rouge_tokenizer": "english"}
    assert results["baselines"]["valid"] == named | results["valid"]["lead3"]


def test_a_language_model_has_an_interval_and_the_perplexity_of_unigrams(tmp_path):
    rows = tiny_tasks.rows("lm", 200)
    results = trained(tmp_path, "lm", rows).results()
    counts = Counter(word for row in rows for word in [*row["text"].split(), "\n"])
    unigrams = math.exp(stats.entropy(list(counts.values())))
    assert results["baselines"]["valid"]["perplexity"] == pytest.approx(unigrams)
    intervals = results["intervals"]["valid"]
    assert intervals["perplexity"][0] < results["valid"]["perplexity"] < intervals["perplexity"][1]
    assert intervals["perplexity"] == pytest.approx(np.exp(intervals["loss"]))


def test_a_sweep_and_several_runs_are_overlaid_with_their_spread_over_seeds(tmp_path):
    paths = [tiny_tasks.write_rows(tmp_path / "=cmd|<i>.jsonl", "lm", 30)]
    grid = {"seed": [1, 2, 3], "train.lr": [0.001, 0.01]}
    settings = {"data.train": paths[0], "sweep.grid": grid | {"data.valid": [str(paths[0])]}}
    sweep = tiny_tasks.train(tmp_path, "lm", settings | {"train.max_steps": 3}, command="sweep")
    trials = sorted(sweep.folder.glob("trials/*"))
    output = tmp_path / "several.html"
    program.run("nlptrain", "report", *trials, "--output", output)
    fast = [program.Run(t, "").results()["valid"]["perplexity"] for t in trials if "0.01" in t.name]
    expected = [statistics.mean(fast), statistics.stdev(fast), statistics.median(fast), min(fast)]
    for page in [Page(sweep.folder / "report.html"), Page(output)]:
        count, *shown = page.row("train.lr=0.01")[:5]
        assert count == "3"
        assert [float(cell) for cell in shown] == pytest.approx(expected, abs=0.006)
        assert len(page.charts["Training loss"]) == 6
    with (sweep.folder / "summary.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row[:4])


def test_a_page_can_be_had_while_the_run_goes_on(tmp_path):
    folder = tmp_path / "demo"
    program.run("nlptrain", "init", "lm", folder)
    assert "no run or sweep has begun" in program.run("nlptrain", "report", folder, status=2).stderr
    endless = {"train.max_steps": 10**8, "train.log_every": 1, "cache_dir": tmp_path / "cache"}
    command = ["nlptrain", "--config", folder / "config.json", "--threads=1"]
    log = tmp_path / "log"
    with program.started(*command, *program.flags(endless), log=log) as training:
        hosts.wait_for(lambda: "step 3/" in log.read_text(), log.read_text)
        program.run("nlptrain", "report", folder / "run")
        assert training.poll() is None
    page = Page(folder / "run/report.html")
    assert "unfinished, at step" in page.text
    assert len(page.charts["Loss"][0]) >= 2


@pytest.mark.parametrize("objective", ["causal", "masked"])
def test_a_short_language_model_run_has_curves_and_samples(objective, toy_bert, tmp_path):
    rows = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "lm", 24)
    settings = {"data.train": rows, "data.valid": rows, "train.max_steps": 12}
    settings |= {"train.log_every": None}
    if objective == "masked":
        settings["model.pretrained"] = toy_bert
    run = tiny_tasks.train(tmp_path, "lm", settings)
    page = Page(run.folder / "report.html")
    assert max(len(line) for lines in page.charts.values() for line in lines) == 12
    samples = run.predictions("samples")
    assert len(samples) == 2
    assert " ".join(samples[0]["reference"].split()[1:4]) in rows.read_text()
    assert ("___" in samples[0]["prompt"]) == (objective == "masked")
    assert ["Prompt", "Prediction", "Reference"] in page.rows


def test_a_sweeps_tables_put_the_best_setting_first(tmp_path):
    rows = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "lm", 24)
    settings = {"data.train": rows, "data.valid": rows, "train.max_steps": 10}
    settings["sweep.grid"] = {"train.lr": [0.0001, 0.01, 0.001]}
    run = tiny_tasks.train(tmp_path, "lm", settings, command="sweep")
    page = Page(run.folder / "report.html")
    assert "The best setting, by mean validation perplexity: train.lr=0.01" in page.text
    for table in [run.stdout, "\n".join(row[0] for row in page.rows)]:
        assert re.findall(r"train.lr=([\d.e-]+)", table)[:3] == ["0.01", "0.001", "0.0001"]
    best = json.loads((run.folder / "summary.json").read_text())["best"]["lm"]["trial"]
    assert f"The best trial of lm is {best}," in run.stdout
