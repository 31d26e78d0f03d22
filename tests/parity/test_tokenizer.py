"""Token ids equal those of transformers."""

import json
import shutil

import pytest
from transformers import AutoTokenizer

import exhaustive
import program
import toy
from peers.stories import write_jsonl
from token_checks import HARD_LINES, assert_same_ids, reference_ids


@pytest.fixture(scope="module", params=["bert_uncased", "cased_tokenizer"])
def original(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["tokenizer.json", "vocab.txt"])
def model(request, original, tmp_path):
    """With vocab.txt alone, nothing but the vocabulary says whether the model is cased."""
    if request.param == "tokenizer.json":
        return original
    shutil.copy(original / "vocab.txt", tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def story_ids(original, story_lines):
    return reference_ids(original, exhaustive.sample(story_lines, 10))


def test_the_lines_of_the_stories(model, story_lines, story_ids):
    lines = exhaustive.sample(story_lines, 10)
    assert_same_ids(lines, program.tokenize(model, lines), story_ids)


def test_accents_scripts_emoji_controls_and_special_tokens(model, original):
    expected = reference_ids(original, HARD_LINES)
    assert_same_ids(HARD_LINES, program.tokenize(model, HARD_LINES), expected)


def test_added_tokens_in_the_older_files(original, tmp_path):
    for name in ["config.json", "tokenizer_config.json", "vocab.txt"]:
        (tmp_path / name).write_bytes((original / name).read_bytes())
    size = len(AutoTokenizer.from_pretrained(original))
    (tmp_path / "added_tokens.json").write_text(json.dumps({"covid": size, "[E1]": size + 1}))
    (tmp_path / "special_tokens_map.json").write_text('{"additional_special_tokens": ["[E1]"]}')
    lines = ["A covid test, a COVID test", "[E1] Paris [e1]"]
    expected = reference_ids(tmp_path, lines)
    assert size in expected[0]
    assert_same_ids(lines, program.tokenize(tmp_path, lines), expected)


def test_exported_tokenizer_gives_the_same_ids(original, tmp_path):
    run = program.train(
        tmp_path,
        {
            "data.train": write_jsonl(tmp_path / "train.jsonl", toy.stories(2, seed=0)),
            "data.tokenizer": original / "vocab.txt",
            "train.max_steps": 1,
            **toy.FROM_SCRATCH,
        },
    )
    expected = reference_ids(original, HARD_LINES)
    assert_same_ids(HARD_LINES, reference_ids(run.model, HARD_LINES), expected)
    assert_same_ids(HARD_LINES, program.tokenize(run.model, HARD_LINES), expected)
