"""Large corpora: compressed, mixed by weight, and tokenised by jobs that are killed."""

import bz2
import lzma
import re

import pyarrow as pa

import language_models
import tiny_tasks
from tiny_tasks import assert_named_once_before_training

COMPRESSORS = {
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}


def losses_of(run):
    return [event["loss"] for event in run.events("train")]


def test_compressed_files_give_what_plain_ones_do(tmp_path):
    content = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "lm", 40).read_bytes()
    for folder in ["plain", "packed"]:
        (tmp_path / folder).mkdir()
    for ending, compress in COMPRESSORS.items():
        (tmp_path / f"plain/{ending}.jsonl").write_bytes(content)
        # As a parallel compressor writes them, in two streams.
        packed = compress(content[:999]) + compress(content[999:])
        (tmp_path / f"packed/{ending}.jsonl.{ending.upper()}").write_bytes(packed)
    plain, packed = (
        tiny_tasks.train(tmp_path / f"{name}-run", "lm", {"data.train": tmp_path / name}, ranks=1)
        for name in ["plain", "packed"]
    )
    assert losses_of(packed) == losses_of(plain)
    assert packed.results()["data"]["train"]["tokens"] == plain.results()["data"]["train"]["tokens"]


def test_a_cut_file_is_refused_by_name(tmp_path):
    text = language_models.write_toy_text(tmp_path / "text.txt", 400).read_bytes()
    cut = tmp_path / "text.txt.zst"
    cut.write_bytes(COMPRESSORS["zst"](text)[:-9])
    run = tiny_tasks.train(tmp_path, "lm", {"data.train": cut}, status=2)
    assert_named_once_before_training(run, cut, "damaged or cut short")


def test_corpora_are_mixed_by_weight_alike_on_any_rank_count(tmp_path):
    corpora = [tmp_path / "a,small.txt", tmp_path / "large.txt"]
    corpora[0].write_text("one two three\n" * 80)
    corpora[1].write_text("four five six\n" * 720)
    settings = {"data.train": [str(path) for path in corpora], "data.weights": "3,1"}
    settings |= {"train.max_steps": 40, "train.virtual_ranks": 2, "data.test": corpora[0]}
    alone, pair = (tiny_tasks.train(tmp_path / f"{n}", "lm", settings, ranks=n) for n in (1, 2))
    assert losses_of(alone) == losses_of(pair)
    assert re.findall(r"goes ([\d.]+) times through", pair.stderr) == ["7.50", "0.28"]
    unweighted = tiny_tasks.train(tmp_path / "even", "lm", settings | {"data.weights": None})
    assert unweighted.results()["data"]["train"]["tokens"] == 800 * 4
    assert alone.results()["test"]["loss"] < unweighted.results()["test"]["loss"]

    changed = tiny_tasks.train(tmp_path / "1", "lm", settings | {"data.weights": "1,1"}, status=2)
    assert "data.weights was [3.0,1.0]" in changed.stderr
    few = tiny_tasks.train(tmp_path / "few", "lm", settings | {"data.weights": 1}, status=2)
    assert_named_once_before_training(few, "data.weights", "1 weight(s)")


def test_all_ranks_count_the_vocabulary_that_one_does(tmp_path):
    text = tmp_path / "text.txt"
    # Several shares, and more distinct words than a rank holds on to.
    text.write_text("".join(f"{n * n % 700_001:x} {n % 1000}\n" for n in range(600_000)))
    settings = {"data.train": text, "data.max_vocabulary": 3000, "data.max_unknown": 1}
    vocabularies = [
        (tiny_tasks.train(tmp_path / f"{n}", "lm", settings, ranks=n).model / "tokenizer.json")
        for n in (1, 2)
    ]
    assert vocabularies[0].read_text() == vocabularies[1].read_text()
