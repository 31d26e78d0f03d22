"""Byte-level BPE gives the ids of transformers, from either form of its files."""

import json
import random
import shutil

import pytest
from transformers import AddedToken, AutoTokenizer

import exhaustive
import program
from token_checks import (
    CONFIGS,
    LINES,
    assert_agrees,
    assert_same_ids,
    reference_ids,
    tokenizer_files,
)

FORMS = {"one_file": ["tokenizer.json"], "two_files": ["vocab.json", "merges.txt"]}


def random_lines():
    parts = [*"ab'stl1.é中😀  \t\x85\xa0", "'ll", " the", "<mask>", "<|endoftext|>", "[X]", "new"]
    draw = random.Random(0)
    return ["".join(draw.choices(parts, k=count)) for count in [*range(20)] * 100 + [5000] * 5]


@pytest.fixture(scope="module", params=["FacebookAI/roberta-base", "openai-community/gpt2"])
def original(request):
    return tokenizer_files(request.param, *FORMS["two_files"])


@pytest.fixture(params=FORMS)
def model(request, original, tmp_path):
    for name in [*CONFIGS, *FORMS[request.param]]:
        shutil.copyfile(original / name, tmp_path / name)
    return tmp_path


@pytest.fixture(scope="module")
def story_ids(original, story_lines):
    return reference_ids(original, exhaustive.sample(story_lines, 10))


def test_the_lines_of_the_stories(model, story_lines, story_ids):
    lines = exhaustive.sample(story_lines, 10)
    assert_same_ids(lines, program.tokenize(model, lines), story_ids)


def test_scripts_white_space_contractions_and_special_tokens(model):
    assert_agrees(model, LINES + random_lines())


def test_a_million_character_word(original):
    assert_agrees(original, ["abc" * 333_334])


def test_settings_in_tokenizer_config(model):
    config = {"add_prefix_space": True, "add_bos_token": True, "pad_token": "[X]"}
    (model / "tokenizer_config.json").write_text(json.dumps(config), encoding="utf-8")
    assert_agrees(model, LINES + random_lines())


def test_tokens_that_a_user_added(original, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(original)
    tokenizer.add_tokens(["new", AddedToken("[X]", lstrip=True, rstrip=True)])
    tokenizer.save_pretrained(tmp_path)
    assert_agrees(tmp_path, LINES + random_lines())
