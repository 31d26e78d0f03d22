"""SentencePiece gives the ids of transformers, from either form of its files."""

import random
import shutil
import unicodedata

import pytest
import torch
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    XLMRobertaConfig,
    XLMRobertaForMaskedLM,
    XLMRobertaForSequenceClassification,
)

import program
import translators
from classifiers import write_rows
from sentencepiece_models import save_mt5_tokenizer
from token_checks import (
    CONFIGS,
    LINES,
    assert_agrees,
    assert_same_ids,
    reference_ids,
    tokenizer_files,
)

FORMS = {"json": "tokenizer.json", "model": "*.model"}
XLM_ROBERTA = "FacebookAI/xlm-roberta-base"
MODELS = {
    "google-t5/t5-small": "spiece.model",
    "google/flan-t5-small": "spiece.model",
    XLM_ROBERTA: "sentencepiece.bpe.model",
}


def awkward_lines():
    parts = [*"abü1.中😀ﬁ²\u2581\u0301\u0308\u200d\u1100\u1161\uff76\uff9e \t\x85\xa0\x01"]
    parts += [" the", "</s>", "<mask>", "<extra_id_1>", "<extra_id_10>", "<unk>", "new", "[X]"]
    draw = random.Random(0)
    mixed = ["".join(draw.choices(parts, k=count)) for count in [*range(20)] * 200 + [5000]]
    characters = [c for c in map(chr, range(0x20, 0x20000)) if unicodedata.category(c)[0] != "C"]
    in_turn = ["a".join(characters[at : at + 50]) for at in range(0, len(characters), 50)]
    return [*LINES, *mixed, *in_turn, "abc" * 333_334]


@pytest.fixture(scope="module", params=MODELS)
def original(request):
    return tokenizer_files(request.param, MODELS[request.param])


@pytest.fixture(scope="module")
def lines(story_lines, multi30k):
    sentences = [side for pair in translators.read_pairs(multi30k, "train", 8000) for side in pair]
    return story_lines[:5000] + sentences + awkward_lines()


@pytest.fixture(scope="module")
def expected(original, lines):
    return reference_ids(original, lines)


@pytest.mark.parametrize("form", FORMS)
def test_real_and_awkward_text(form, original, lines, expected, tmp_path):
    for pattern in [*CONFIGS, FORMS[form]]:
        [path] = original.glob(pattern)
        shutil.copyfile(path, tmp_path / path.name)
    assert_same_ids(lines, program.tokenize(tmp_path, lines), expected)


def test_tokens_that_a_user_added_and_the_export_of_them(t5_small, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(t5_small)
    tokenizer.add_tokens(["{", "[X]"])
    tokenizer.save_pretrained(tmp_path / "added")
    lines = [*LINES, "a{b [X] c[X]{ <extra_id_3>d"]
    assert_agrees(tmp_path / "added", lines)

    settings = {"task": "translation", "data.tokenizer": tmp_path / "added", "train.max_steps": 1}
    settings |= {"model.layers": 1, "model.width": 4, "model.heads": 1}
    settings["data.train"] = translators.write_aligned(tmp_path / "train", [("yes", "ja")])
    exported = program.train(tmp_path, settings).model
    assert_same_ids(lines, reference_ids(exported, lines), reference_ids(tmp_path / "added", lines))
    assert_agrees(exported, lines)


def test_mt5_as_the_hub_has_it_and_as_it_is_saved(multi30k, tmp_path):
    hub, saved = tmp_path / "hub", tmp_path / "saved"
    sentences = [side for pair in translators.read_pairs(multi30k, "val") for side in pair]
    save_mt5_tokenizer(hub, sentences[:400]).save_pretrained(saved)
    lines = [
        *sentences,
        *awkward_lines()[:1000],
        "<extra_id_0> a<extra_id_1> <extra_id_11>. <0x41>",
    ]
    expected = reference_ids(hub, lines)
    assert_same_ids(lines, program.tokenize(hub, lines), expected)
    assert_agrees(saved, lines)
    (hub / "config.json").write_text('{"model_type": "mt5"}')
    assert_agrees(hub, lines)

    settings = {"task": "translation", "data.tokenizer": hub, "train.max_steps": 1}
    settings |= {"model.layers": 1, "model.width": 4, "model.heads": 1}
    settings["data.train"] = translators.write_aligned(tmp_path / "train", [("A man", "Ein Mann")])
    assert_same_ids(lines, reference_ids(program.train(tmp_path, settings).model, lines), expected)


def test_xlm_roberta_is_trained_to_classify_and_transformers_agrees(multi30k, tmp_path):
    folder = tmp_path / "xlm"
    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    shape |= {"intermediate_size": 8, "initializer_range": 0.5}
    original = tokenizer_files(XLM_ROBERTA)
    torch.manual_seed(0)
    config = XLMRobertaConfig.from_pretrained(original, **shape)
    XLMRobertaForSequenceClassification(config).save_pretrained(folder)
    shutil.copyfile(original / "tokenizer.json", folder / "tokenizer.json")

    pairs = translators.read_pairs(multi30k, "val", 12)
    rows = [{"a": a, "b": b, "label": i % 2} for i, (a, b) in enumerate(pairs)]
    data = write_rows(tmp_path / "rows.jsonl", rows)
    settings = {"task": "classification", "model.pretrained": folder, "data.text": ["a", "b"]}
    settings |= {"data.train": data, "data.valid": data, "data.max_length": 32}
    run = program.train(tmp_path, settings | {"train.max_steps": 2, "train.lr": 0.01})

    model = AutoModelForSequenceClassification.from_pretrained(run.model)
    assert isinstance(model, XLMRobertaForSequenceClassification)
    limits = {"truncation": True, "max_length": 32, "padding": True, "return_tensors": "pt"}
    batch = AutoTokenizer.from_pretrained(run.model)(*map(list, zip(*pairs, strict=True)), **limits)
    loss = model(**batch, labels=torch.tensor([row["label"] for row in rows])).loss
    assert run.results()["valid"]["loss"] == pytest.approx(loss.item(), abs=1e-5)

    settings = {"task": "lm", "model.pretrained": run.model, "data.train": data, "data.text": "b"}
    masked = program.train(
        tmp_path / "lm", settings | {"data.max_length": 16, "train.max_steps": 1}
    )
    _, notes = XLMRobertaForMaskedLM.from_pretrained(masked.model, output_loading_info=True)
    assert not notes["missing_keys"]
