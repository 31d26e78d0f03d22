"""The published BARTs and ModernBERT give what they give in transformers."""

import json
from functools import partial
from pathlib import Path

import pytest
import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer, ModernBertConfig, ModernBertForMaskedLM

import classifiers
import exhaustive
import program
import translators
from peers.stories import read_story
from recipe import LOSS_TOLERANCE, STEPS, assert_follows, follow, in_batches
from tensors import assert_close

BART = "facebook/bart-base"
MODERNBERT = "answerdotai/ModernBERT-base"
pytestmark = pytest.mark.usefixtures("_all_cores")


def download(name):
    return Path(snapshot_download(name, allow_patterns=["*.json", "*.txt", "model.safetensors"]))


def first_stories(cnndm, count):
    return sorted((cnndm / "test").iterdir())[:count]


def text_of(path):
    return " ".join(read_story(path)["article"])


def test_logits_of_bart_base(multi30k, tmp_path):
    folder = download(BART)
    examples = translators.encode(folder, translators.read_pairs(multi30k, "val", 3))
    expected = translators.reference_logits(translators.load(folder), examples)
    actual = translators.our_logits(folder, examples, tmp_path, start=2)
    print("largest difference:", (actual - expected).abs().max().item())
    assert_close(actual, expected, 1e-3)


def assert_same_states(folder, ids, work, tolerance):
    (work / "in.json").write_text(json.dumps({"ids": [ids]}))
    program.run("nlptrain-encode", folder, work / "in.json", work / "out.safetensors")
    with torch.inference_mode():
        expected = AutoModel.from_pretrained(folder)(torch.tensor([ids])).last_hidden_state[0]
    actual = load_file(work / "out.safetensors")["hidden"]
    print("largest difference:", (actual - expected).abs().max().item())
    assert_close(actual, expected, tolerance)


def test_states_of_modernbert_base(cnndm, tmp_path):
    folder = download(MODERNBERT)
    text = " ".join(map(text_of, first_stories(cnndm, 2)))
    ids = AutoTokenizer.from_pretrained(folder).encode(text, truncation=True, max_length=300)
    assert len(ids) == 300
    assert_same_states(folder, ids, tmp_path, 1e-3)


def test_states_of_a_random_modernbert_at_full_length(tmp_path):
    """At this length a few tokens of the published one amplify rounding a thousandfold."""
    torch.manual_seed(0)
    shape = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 1}
    config = ModernBertConfig(**shape, num_hidden_layers=3, initializer_range=0.2)
    ModernBertForMaskedLM(config).save_pretrained(tmp_path / "model")
    AutoTokenizer.from_pretrained(MODERNBERT).save_pretrained(tmp_path / "model")
    assert_same_states(tmp_path / "model", torch.randint(50000, [8192]).tolist(), tmp_path, 1e-4)


if exhaustive.IS_ON:

    def test_summaries_of_bart_large_cnn(cnndm, tmp_path):
        name, stories = "facebook/bart-large-cnn", first_stories(cnndm, 30)
        settings = {"threads": 0, "data.limit": len(stories)}
        ours = program.predict(name, cnndm / "test", tmp_path, settings)
        theirs = translators.generate(name, [text_of(path) for path in stories], 1024)
        assert [summary.split() for summary in ours] == [summary.split() for summary in theirs]

    def test_probabilities_of_bart_large_mnli(glue_data, tmp_path):
        name = "facebook/bart-large-mnli"
        lines = (glue_data / "RTE/dev.tsv").read_text("utf-8").splitlines()[1:17]
        pairs = [tuple(line.split("\t")[1:3]) for line in lines]
        rows = [{"premise": first, "hypothesis": second} for first, second in pairs]
        program.predict(name, classifiers.write_rows(tmp_path / "rows.jsonl", rows), tmp_path, {})
        model, tokenizer = classifiers.load(name)
        actual = [
            [line["probabilities"][model.config.id2label[i]] for i in range(3)]
            for line in program.read_records(tmp_path / "predicted.jsonl")
        ]
        expected = classifiers.logits_of(model, tokenizer, pairs, 1024).detach().softmax(1)
        print("largest difference:", (torch.tensor(actual) - expected).abs().max().item())
        assert_close(torch.tensor(actual), expected, 1e-4)

    def test_twenty_updates_of_bart_base(multi30k, tmp_path):
        pairs = translators.read_pairs(multi30k, "train", 2 * STEPS)
        settings = {"data.train": translators.write_aligned(tmp_path / "train", pairs)}
        settings |= {"train.batch_size": 2, "train.max_steps": STEPS, "train.shuffle": False}
        run = translators.train(tmp_path, BART, settings | {"model.dropout": 0}, ranks=2)
        model, batches = translators.load(BART), in_batches(translators.encode(BART, pairs), 2)
        expected = follow(model, batches, partial(translators.loss_of, model), 5e-5)
        assert_follows(run, expected, LOSS_TOLERANCE)
