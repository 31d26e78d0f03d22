"""Large corpora, lines and words. Time is processor time, which other load hardly changes."""

import json
from dataclasses import dataclass

import pytest

import classifiers
import program
import rank_usage
import tiny_tasks
from tiny_tasks import TASKS

MEGABYTE = 10**6
LINE_BYTES = 100 * MEGABYTE


@dataclass
class Measured:
    run: program.Run
    peak_bytes: int
    cpu_seconds: float

    @property
    def counts(self):
        return self.run.results()["data"]["train"]


def measure(work, task, settings):
    """The peak and the time are those of the rank that used most."""
    launcher = [*program.mpirun(2), *rank_usage.recorder(work / "usage")]
    run = tiny_tasks.train(work, task, settings, launcher=launcher)
    used = rank_usage.read(work / "usage")
    return Measured(
        run, *(max(rank[key] for rank in used) for key in ["peak_bytes", "cpu_seconds"])
    )


def write_copies(path, text, size):
    with path.open("w", encoding="utf-8") as file:
        file.writelines([text] * (size // len(text)))
    return path


def block_of_rows(task, words):
    return "".join(
        json.dumps(row) + "\n" for row in tiny_tasks.rows(task, 10, words=(words, words))
    )


@pytest.mark.parametrize("task", TASKS)
def test_ten_times_the_data_takes_linear_time_and_little_memory_and_is_cached(task, tmp_path):
    block = block_of_rows(task, words=600)
    size = 4 * MEGABYTE // len(block) * len(block)
    small, large = (
        measure(tmp_path / name, task, {"data.train": write_copies(tmp_path / file, block, total)})
        for name, file, total in [("1", "1.jsonl", size), ("10", "10.jsonl", 10 * size)]
    )
    unit = "tokens" if task == "lm" else "examples"
    assert large.counts[unit] == 10 * small.counts[unit]
    assert large.peak_bytes - small.peak_bytes < 9 * size / 2
    assert large.cpu_seconds < 15 * small.cpu_seconds

    cache = tmp_path / "10" / "cache"
    written = {path: path.stat().st_mtime_ns for path in cache.iterdir()}
    again = {"data.train": tmp_path / "10.jsonl", "cache_dir": cache}
    assert "tokenised" in large.run.stderr
    assert "tokenised" not in tiny_tasks.train(tmp_path / "again", task, again).stderr
    assert {path: path.stat().st_mtime_ns for path in cache.iterdir()} == written


def test_a_corpus_is_larger_than_the_memory_that_any_rank_uses(tmp_path):
    size = 300 * MEGABYTE
    data = write_copies(tmp_path / "train.jsonl", block_of_rows("classification", 5000), size)
    job = measure(tmp_path, "classification", {"data.train": data})
    assert job.counts["examples"] > 18_000
    assert job.peak_bytes < 0.8 * size


def write_freak(path, task, text):
    return classifiers.write_rows(path, [*tiny_tasks.rows(task, 3), tiny_tasks.row(task, text, 3)])


# Sentences this short cost the most per byte.
@pytest.mark.parametrize(
    ("task", "name", "piece", "count"),
    [
        ("summarization", "train.jsonl", "ba . ", "truncated_sources"),
        ("classification", "train.csv", "ba be ", "truncated_texts"),
    ],
)
def test_a_line_of_100_megabytes_is_truncated_and_counted(task, name, piece, count, tmp_path):
    data = write_freak(tmp_path / name, task, piece * (LINE_BYTES // len(piece)))
    job = measure(tmp_path, task, {"data.train": data})
    assert (job.counts["examples"], job.counts[count]) == (4, 1)
    assert "1 articles truncated" in job.run.stderr or "1 truncated" in job.run.stderr
    assert job.peak_bytes < 10 * LINE_BYTES
    assert job.cpu_seconds < 60


def test_a_language_model_streams_a_line_of_100_megabytes(tmp_path):
    word = "ba" * 49 + "x "
    data = write_copies(tmp_path / "train.txt", word * 1000, LINE_BYTES)
    job = measure(tmp_path, "lm", {"data.train": data})
    assert job.counts["tokens"] == LINE_BYTES // len(word) + 1
    assert job.peak_bytes < 2.5 * LINE_BYTES
    assert job.cpu_seconds < 60


@pytest.mark.parametrize("task", TASKS)
def test_a_word_of_a_million_characters_is_one_unknown_token(task, tmp_path):
    data = write_freak(tmp_path / "train.jsonl", task, "ba " + "x" * 10**6 + " be")
    job = measure(tmp_path, task, {"data.train": data, "data.valid": data})
    twin = write_freak(tmp_path / "twin.jsonl", task, "ba " + "x" * 1001 + " be")
    short = tiny_tasks.train(tmp_path / "twin", task, {"data.train": twin, "data.valid": twin})
    assert job.run.results()["valid"]["loss"] == short.results()["valid"]["loss"]
    assert job.peak_bytes < 300 * MEGABYTE
    assert job.cpu_seconds < 20
