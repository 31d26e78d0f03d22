"""Marian's tokenizer gives the ids and the text of transformers, and so of SentencePiece."""

import json
import random
import shutil
import unicodedata

import pytest
from transformers import AddedToken

import exhaustive
import program
import translators
from file_server import ISOLATED, FileServer, files_in
from mock_hub import NAME, MockHub
from sentencepiece_models import load_marian, save_marian_tokenizer, write_json
from token_checks import LINES, assert_same_ids

FILES = ["source.spm", "target.spm", "vocab.json"]
# Runs of one character can be cut in several ways that have the same score.
TIES = ["0 00 000 . .. ... x000 00x"] * 30
TRAINER_OPTIONS = {
    "defaults": {},
    "bytes": {"byte_fallback": True, "size": 650},
    "user-pieces": {
        "user_defined_symbols": ["[X]", "\ufb01", "ab", "the", "b0", "00", "000", "0."]
    },
    "pieces-across-words": {"split_by_whitespace": False},
    "spaces-kept": {"remove_extra_whitespaces": False},
    "raw": {"normalization_rule_name": "identity", "add_dummy_prefix": False},
}


def awkward_lines():
    parts = [*"abß0.1中😀ﬁ²¨\u2581\u0301\u0308\u200d\u1100\u1161\uff76\uff9e \t\x85\xa0\x01"]
    parts += [" the", "</s>", "<s>", "<unk>", "<pad>", "new", "[X]", "00", "..", "  "]
    parts += [">>deu<<", ">>xx<<", ">>", "<<"]
    draw = random.Random(0)
    mixed = ["".join(draw.choices(parts, k=count)) for count in [*range(20)] * 50 + [2000]]
    runs = [
        f"{'A man ' * words}{c * count}" for words in range(9) for c in "0." for count in range(9)
    ]
    return [*LINES, *mixed, *runs]


def every_character():
    characters = [c for c in map(chr, range(0x20, 0x20000)) if unicodedata.category(c)[0] != "C"]
    return ["a".join(characters[at : at + 50]) for at in range(0, len(characters), 50)]


def save(folder, pairs, **options):
    sources, targets = zip(*pairs, strict=True)
    return save_marian_tokenizer(folder, [*sources, *TIES], [*targets, *TIES], **options)


def assert_encodes_alike(folder, lines):
    expected = load_marian(folder)(lines, text_target=lines, verbose=False)
    assert_same_ids(lines, program.tokenize(folder, lines), expected["input_ids"])
    assert_same_ids(lines, program.tokenize(folder / "target.spm", lines), expected["labels"])


def assert_decodes_alike(folder, targets):
    tokenizer, draw = load_marian(folder), random.Random(0)
    rows = tokenizer(text_target=targets, verbose=False)["input_ids"]
    choices = [*range(len(tokenizer)), *[*tokenizer.all_special_ids, tokenizer.encoder["▁"]] * 20]
    rows += [draw.choices(choices, k=count) for count in [*range(1, 11)] * 100]
    text = "".join(" ".join(map(str, row)) + "\n" for row in rows)
    printed = program.run("nlptrain-decode", folder, stdin=text).stdout.split("\n")[:-1]
    assert_same_ids(rows, map(json.loads, printed), map(tokenizer.decode, rows))


@pytest.fixture(scope="module")
def pairs(multi30k):
    return translators.read_pairs(multi30k, "train")


@pytest.fixture(scope="module")
def original(pairs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("marian")
    save(folder, pairs[:2000], size=1500)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "marian")


def test_both_languages_of_multi30k_and_every_character(original, pairs):
    lines = [side for pair in exhaustive.sample(pairs, 10) for side in pair]
    assert_encodes_alike(original, lines + every_character())
    assert_decodes_alike(original, lines[:1000])


@pytest.mark.parametrize("options", TRAINER_OPTIONS)
def test_awkward_text_with_each_kind_of_model(options, pairs, tmp_path):
    save(tmp_path, pairs[:300], **TRAINER_OPTIONS[options])
    assert_encodes_alike(tmp_path, awkward_lines() + [source for source, _ in pairs[:300]])
    assert_decodes_alike(tmp_path, awkward_lines()[:300])


def test_a_vocabulary_that_lacks_some_pieces_and_has_others(folder):
    tokens = list(json.loads((folder / "vocab.json").read_text("utf-8")))
    tokens = [token for token in tokens if "e" not in token] + ["中", "中😀", "<s>"]
    write_json(folder / "vocab.json", {token: id_ for id_, token in enumerate(tokens)})
    write_json(folder / "tokenizer_config.json", {"clean_up_tokenization_spaces": True})
    write_json(folder / "config.json", {"model_type": "marian"})
    assert_encodes_alike(folder, awkward_lines())
    assert_decodes_alike(folder, ["a . b , c 's"])


def test_tokens_that_a_user_added_and_the_export_of_them(original, tmp_path):
    tokenizer, added = load_marian(original), tmp_path / "added"
    tokenizer.add_tokens(["new", AddedToken("[X]", lstrip=True, rstrip=True)])
    tokenizer.save_pretrained(added)
    lines = awkward_lines()
    assert_encodes_alike(added, lines)
    assert_decodes_alike(added, lines[:300])

    settings = {"task": "translation", "data.tokenizer": added, "train.max_steps": 1}
    settings |= {"model.layers": 1, "model.width": 4, "model.heads": 1}
    settings["data.train"] = translators.write_aligned(tmp_path / "train", [("A man", "Ein Mann")])
    exported = program.train(tmp_path, settings).model
    for name in FILES:
        assert (exported / name).read_bytes() == (added / name).read_bytes()
    both_sides = {"text": lines, "text_target": lines, "verbose": False}
    assert load_marian(exported)(**both_sides) == tokenizer(**both_sides)
    assert_encodes_alike(exported, lines)


def test_its_files_come_from_a_hub_and_from_a_web_server(folder, tmp_path):
    write_json(folder / "tokenizer_config.json", {"source_lang": "en", "target_lang": "de"})
    write_json(folder / "config.json", {"model_type": "marian"})
    lines = [">>deu<< Two men."]
    expected = load_marian(folder)(lines)["input_ids"]
    with MockHub(folder) as hub, FileServer(files_in(folder)) as server:
        home = {"HF_HOME": tmp_path / "home", "HF_HUB_CACHE": None, "XDG_CACHE_HOME": tmp_path}
        environment = ISOLATED | home | {"HF_ENDPOINT": hub.url}
        assert program.tokenize(NAME, lines, environment=environment) == expected
        assert program.tokenize(f"{server.url}/", lines, environment=environment) == expected
