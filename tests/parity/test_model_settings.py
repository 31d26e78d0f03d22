"""What a model's files say of how to use it is heeded, as transformers heeds it."""

import json
import shutil

import pytest
import torch
import transformers

import classifiers
import language_models
import program
import toy
import translators
from file_server import ISOLATED
from mock_hub import NAME, MockHub
from tensors import assert_close

SOURCES = [source for source, _ in translators.toy_pairs(12)]


def amend(path, **fields):
    content = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(content | fields))


def write_lines(path, lines):
    path.write_text("".join(line + "\n" for line in lines))
    return path


def refusal(model, *flags, **options):
    command = ["nlptrain", "predict", "--model", model, "--input", "-", "--output", "-", *flags]
    return program.run(*command, stdin="ba\n", status=2, **options).stderr


@pytest.fixture(scope="module")
def trained_translator(tmp_path_factory):
    """It has learnt enough to end its outputs, at various lengths."""
    work = tmp_path_factory.mktemp("translator")
    pairs = translators.write_aligned(work / "train", translators.toy_pairs(200))
    settings = {"data.train": pairs, "train.lr": 0.01, "train.max_steps": 60}
    settings |= {"generate.beam_size": 3, "generate.min_length": 3, "generate.early_stopping": True}
    return translators.train(work, translators.write_toy(work / "toy", "relu-tied"), settings).model


@pytest.fixture
def translator(trained_translator, tmp_path):
    others = shutil.ignore_patterns("nlptrain.json", "generation_config.json")
    return shutil.copytree(trained_translator, tmp_path / "model", ignore=others)


def test_an_export_generates_in_transformers_as_it_does_here(trained_translator, tmp_path):
    ours = program.predict(trained_translator, write_lines(tmp_path / "in", SOURCES), tmp_path, {})
    assert ours == translators.generate(trained_translator, SOURCES)


@pytest.mark.parametrize(
    "search",
    [
        {"max_length": 6},
        {"num_beams": 3, "max_length": 7, "min_length": 4, "no_repeat_ngram_size": 2},
        *(
            {"num_beams": 4, "max_new_tokens": 20, "length_penalty": 2.0, "early_stopping": choice}
            for choice in [True, False, "never"]
        ),
    ],
    ids=str,
)
def test_a_generation_config_gives_the_search(search, translator, tmp_path):
    tokens = {"decoder_start_token_id": 0, "eos_token_id": 1, "pad_token_id": 0}
    amend(translator / "generation_config.json", **tokens, **search)
    ours = program.predict(translator, write_lines(tmp_path / "in", SOURCES), tmp_path, {})
    assert ours == translators.generate(translator, SOURCES)


def test_a_tasks_own_settings_go_with_its_prefix(translator, tmp_path):
    search = {"num_beams": 2, "max_length": 4}
    tasks = {"translation_xx_to_yy": search | {"prefix": "ba be "}}
    amend(translator / "config.json", task_specific_params=tasks)
    assert '"ba be "' in refusal(translator)
    source = write_lines(tmp_path / "in", SOURCES)
    ours = program.predict(translator, source, tmp_path, {"data.prefix": "ba be "})
    assert ours == translators.generate(translator, ["ba be " + s for s in SOURCES], **search)


def test_a_setting_that_is_not_implemented_is_refused_by_name(translator, tmp_path):
    amend(translator / "generation_config.json", repetition_penalty=2.5)
    assert "repetition_penalty" in refusal(translator)
    source = write_lines(tmp_path / "in", SOURCES)
    assert any(program.predict(translator, source, tmp_path, {"generate.model_defaults": False}))


def test_a_causal_models_length_and_sampling(tmp_path):
    model = language_models.write_toy(tmp_path / "model", "gpt2")
    source = write_lines(tmp_path / "in", SOURCES[:3])
    asked = {"generate.max_length": 5, "generate.temperature": 0.7, "generate.top_k": 50}
    expected = program.predict(model, source, tmp_path, asked)
    amend(model / "generation_config.json", max_new_tokens=5, do_sample=True, temperature=0.7)
    assert program.predict(model, source, tmp_path, {}) == expected


@pytest.mark.parametrize("side", ["right", "left"])
def test_a_classifier_reads_to_its_own_limit_and_cuts_on_its_own_side(side, tmp_path):
    model = classifiers.write_toy(tmp_path / "model", "bert", ["a", "b", "c"])
    amend(model / "tokenizer_config.json", truncation_side=side)
    rows = classifiers.toy_rows(8, ["a"])
    words = toy.WORDS * 9
    pairs = [
        (" ".join(words[n : n + 31 * n + 9]), " ".join(words[: 300 - 40 * n])) for n in range(8)
    ]
    for texts in [pairs, [pair[:1] for pair in pairs], classifiers.pairs_of(rows)]:
        source = write_lines(tmp_path / "in", ["\t".join(parts) for parts in texts])
        program.predict(model, source, tmp_path, {})
        records = program.read_records(tmp_path / "predicted.jsonl")
        ours = torch.tensor([list(record["probabilities"].values()) for record in records])
        theirs = classifiers.logits_of(*classifiers.load(model), texts, 130).softmax(1)
        assert_close(ours, theirs, 1e-5)
    settings = {"task": "classification", "model.pretrained": model, "train.max_steps": 1}
    settings |= {"data.text": "first", "data.classes": "a,b"}
    data = {"data.train": classifiers.write_rows(tmp_path / "rows.csv", rows)}
    exported = program.train(tmp_path, settings | data).model
    assert transformers.AutoTokenizer.from_pretrained(exported).truncation_side == side


def test_several_regression_outputs_are_numbers(tmp_path):
    model = classifiers.write_toy(tmp_path / "model", "bert", ["grammar", "style", "content"])
    amend(model / "config.json", problem_type="regression")
    ours = program.predict(model, write_lines(tmp_path / "in", SOURCES), tmp_path, {})
    theirs = classifiers.logits_of(*classifiers.load(model), [(s,) for s in SOURCES], 128)
    assert_close(torch.tensor(ours), theirs, 1e-5)


@pytest.mark.parametrize(
    ("file", "fields", "message"),
    [
        ("tokenizer_config.json", {"tokenizer_class": "BertJapaneseTokenizer"}, "BertJapanese"),
        (
            "config.json",
            {"model_type": "falcon", "architectures": ["FalconForCausalLM"]},
            'a decoder of the model_type "falcon"',
        ),
    ],
)
def test_an_unsupported_model_is_refused_before_its_weights(
    file, fields, message, toy_bert, tmp_path
):
    model = shutil.copytree(toy_bert, tmp_path / "model")
    amend(model / file, **fields)
    assert message in refusal(model)
    with MockHub(model) as hub:
        environment = ISOLATED | {"HF_ENDPOINT": hub.url, "HF_HUB_CACHE": tmp_path / "hub"}
        assert message in refusal(NAME, environment=environment)
        assert "model.safetensors" not in hub.downloads()
