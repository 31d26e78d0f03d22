"""Real text: the tokens that each kind gives, that each is learnt, and GPT-2's perplexity."""

import collections
import json
import math

import pytest
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer

import language_models as lm
import program
from peer_perplexity import summed_loss

ONE_STEP = lm.TINY | {"train.max_steps": 1, "train.batch_size": 1}


def test_bpe_gives_the_expected_output_of_subword_nmt(vocabularies, tmp_path):
    folder = vocabularies / "subword-nmt"
    settings = {"data.train": folder / "corpus.en", "data.tokenizer": folder / "bpe.ref"}
    model = lm.train(tmp_path, settings | ONE_STEP).model
    lines = (folder / "corpus.en").read_text(encoding="utf-8").split("\n")[:-1]
    expected = (folder / "corpus.bpe.ref.en").read_text(encoding="utf-8").split("\n")[:-1]
    names = AutoTokenizer.from_pretrained(model).convert_ids_to_tokens
    actual = [
        [(piece + "@@").removesuffix("</w>@@") for piece in names(ids)]
        for ids in program.tokenize(model, lines)
    ]
    assert len(actual) == 1015
    assert actual == [line.split() for line in expected]


def test_words_come_from_the_training_split_alone(wikitext, tmp_path):
    settings = {"data.train": wikitext / "valid.txt", "data.valid": wikitext / "test.txt"}
    run = lm.train(tmp_path, settings | ONE_STEP | {"data.min_count": 3, "data.limit": 1})
    counts = collections.Counter((wikitext / "valid.txt").read_text("utf-8").lower().split())
    known = {word for word, count in counts.items() if count >= 3}
    assert set(AutoTokenizer.from_pretrained(run.model).get_vocab()) == known | {"<eos>"}
    words = (wikitext / "test.txt").read_text("utf-8").lower().split()
    described = run.results()["data"]["valid"]
    assert described["tokens"] == len(words) + 4358
    assert described["unknown_tokens"] == sum(
        word == "<unk>" or word not in known for word in words
    )


@pytest.mark.parametrize("layout", ["lines", "one_line", "crlf", "jsonl"])
def test_gpt2_gets_a_file_as_it_stands(layout, wikitext, tmp_path):
    """Ranks tokenise it in passages, whose ends must not show."""
    text = (wikitext / "raw/test.txt").read_text(encoding="utf-8")
    if layout == "one_line":
        text = text.replace("\n", "") + "\n\n\n中文。\n中文。" * 5000
    path = tmp_path / ("text.jsonl" if layout == "jsonl" else "text.txt")
    content = json.dumps({"text": text}) if layout == "jsonl" else text
    path.write_text(content, encoding="utf-8", newline="\r\n" if layout == "crlf" else "\n")
    settings = {"model.pretrained": lm.GPT2, "data.test": path, "data.max_length": 4}
    run = lm.evaluate(tmp_path, settings | {"data.limit": 1}, ranks=2)
    text += "<|endoftext|>" if layout == "jsonl" else ""
    expected = AutoTokenizer.from_pretrained(lm.GPT2)(text, verbose=False).input_ids
    assert lm.cached_ids(run) == expected


@pytest.mark.parametrize(("window", "stride", "lines"), [(1024, 0, 18), (256, 100, 6)])
def test_gpt2_has_the_perplexity_of_transformers(window, stride, lines, wikitext, tmp_path):
    whole = (wikitext / "raw/test.txt").read_text(encoding="utf-8")
    text = "".join(line + "\n" for line in whole.split("\n")[:lines]) + whole[20000:20600]
    (tmp_path / "part.txt").write_text(text, encoding="utf-8")
    settings = {"model.pretrained": lm.GPT2, "data.test": tmp_path / "part.txt"}
    settings |= {"eval.stride": stride} | ({"data.max_length": window} if stride else {})
    scores = lm.evaluate(tmp_path, settings).results()["test"]

    model, tokenizer = lm.load(lm.GPT2, AutoModelForCausalLM)
    ids = tokenizer(text, verbose=False).input_ids
    assert len(ids) > window + stride
    loss = summed_loss(model, ids, window, stride or window)
    words = len(text.split()) + text.count("\n")
    counts = {"tokens": len(ids) - 1, "words": words, "window": window, "stride": stride or window}
    assert {name: scores[name] for name in counts} == counts
    assert scores["perplexity"] == pytest.approx(math.exp(loss / (len(ids) - 1)), rel=1e-4)
    assert scores["word_perplexity"] == pytest.approx(math.exp(loss / words), rel=1e-4)


@pytest.mark.parametrize("family", ["gpt2", "bert"])
def test_a_uniform_model_scores_the_size_of_its_vocabulary(family, tmp_path):
    folder = lm.write_toy(tmp_path / "model", family)
    weights = {name: 0 * one for name, one in load_file(folder / "model.safetensors").items()}
    save_file(weights, folder / "model.safetensors")
    text = lm.write_toy_text(tmp_path / "text.txt", 50)
    scores = lm.evaluate(tmp_path, {"model.pretrained": folder, "data.test": text}).results()[
        "test"
    ]
    assert scores["perplexity"] == pytest.approx(len(AutoTokenizer.from_pretrained(folder)))


@pytest.mark.parametrize(
    ("tokens", "tokenizer"),
    [
        ("words", None),
        ("chars", None),
        ("bpe", "subword-nmt/bpe.ref"),
        ("wordpiece", "bert-base-uncased"),
    ],
)
def test_each_kind_beats_any_model_without_context(
    tokens, tokenizer, multi30k, vocabularies, tmp_path
):
    captions = (multi30k / "train.en").read_text(encoding="utf-8").split("\n")
    settings = {
        "model.layers": 1,
        "model.width": 64,
        "model.heads": 2,
        "model.ff": 128,
        "data.tokens": tokens,
        "data.tokenizer": tokenizer and vocabularies / tokenizer,
        "data.min_count": 1 if tokenizer else 3,
        "data.max_length": 32,
        "train.batch_size": 12,
        "train.max_steps": 50 if tokens == "chars" else 150,
        "train.lr": 0.002,
        "train.warmup_steps": 10,
        "train.schedule": "constant",
    }
    for split, part in [("train", captions[:3000]), ("valid", captions[3000:3200])]:
        settings[f"data.{split}"] = tmp_path / f"{split}.txt"
        settings[f"data.{split}"].write_text("\n".join(part), encoding="utf-8")
    run = lm.train(tmp_path, settings)

    # The best that can be done without context is to know the validation text's own frequencies.
    encoded = program.tokenize(run.model, captions[3000:3200])
    inner = slice(1, -1) if tokens == "wordpiece" else slice(None)
    counts = collections.Counter(id_ for ids in encoded for id_ in [*ids[inner], "end"])
    entropy = -sum(n / counts.total() * math.log(n / counts.total()) for n in counts.values())
    scores = run.results()["valid"]
    print(tokens, "perplexity", scores["perplexity"], "without context", math.exp(entropy))
    assert scores["tokens"] == counts.total()
    assert scores["loss"] < entropy
