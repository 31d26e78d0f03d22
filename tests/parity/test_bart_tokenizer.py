"""BART's folders give the ids of transformers, though some name no tokenizer class."""

import json
import shutil
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from transformers import AutoTokenizer

import exhaustive
import program
import translators
from token_checks import LINES, assert_agrees, assert_same_ids, reference_ids

MODELS = exhaustive.cases(
    ["facebook/bart-base"], ["facebook/bart-large-cnn", "facebook/bart-large-mnli"]
)
FILES = ["config.json", "tokenizer*.json", "vocab.json", "merges.txt"]


@pytest.fixture(scope="module", params=MODELS)
def original(request):
    return Path(snapshot_download(request.param, allow_patterns=FILES))


def test_the_older_files_under_the_older_class_name(original, tmp_path):
    for name in ["config.json", "vocab.json", "merges.txt"]:
        shutil.copyfile(original / name, tmp_path / name)
    (tmp_path / "tokenizer_config.json").write_text(
        json.dumps({"tokenizer_class": "BartTokenizer"})
    )
    assert_agrees(tmp_path, LINES)


def test_the_folder_and_an_export_of_it(original, tmp_path):
    assert_agrees(original, LINES)
    settings = {"task": "translation", "data.tokenizer": original, "train.max_steps": 1}
    settings |= {"model.layers": 1, "model.width": 4, "model.heads": 1}
    settings["data.train"] = translators.write_aligned(tmp_path / "train", [("yes", "ja")])
    exported = program.train(tmp_path, settings).model
    assert_same_ids(LINES, program.tokenize(exported, LINES), reference_ids(original, LINES))
    before, after = (AutoTokenizer.from_pretrained(folder) for folder in (original, exported))
    pairs = after(LINES, LINES[::-1], verbose=False)
    assert set(pairs) == {"input_ids", "attention_mask"}
    assert pairs == before(LINES, LINES[::-1], verbose=False)
