"""BART, Marian and mT5 run, train and generate as in transformers."""

import json
import shutil
from functools import partial

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoTokenizer

import classifiers
import program
import translators
from recipe import (
    KEEP_EVERY_STEP,
    STEPS,
    TOY_TOLERANCE,
    assert_first_gradients,
    assert_follows,
    follow,
    in_batches,
)
from tensors import assert_close

FAMILIES = ["bart", "marian", "mt5"]
PAIRS = translators.toy_pairs(14)
SOURCES = [source for source, _ in PAIRS]
RECIPE = {
    "model.dropout": 0,
    "train.batch_size": 4,
    "train.max_steps": STEPS,
    "train.lr": 0.001,
    "train.shuffle": False,
}


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    return {
        family: translators.write_other_toy(tmp_path_factory.mktemp(family), family)
        for family in FAMILIES
    }


def changed(folder, work, file, **changes):
    copy = shutil.copytree(folder, work / "changed")
    (copy / file).write_text(json.dumps(json.loads((copy / file).read_text()) | changes))
    return copy


def predictions_of(folder, work, texts=SOURCES, settings=None, **options):
    source = classifiers.write_rows(work / "input.jsonl", [{"text": text} for text in texts])
    outputs = program.predict(folder, source, work, settings or {}, **options)
    return [output.replace("\n", " ") for output in outputs]


@pytest.mark.parametrize(("family", "ranks"), list(zip(FAMILIES, [3, 2, 2], strict=True)))
def test_logits_gradients_and_training(family, ranks, toys, tmp_path):
    model, examples = translators.load(toys[family]), translators.encode(toys[family], PAIRS)
    start = model.config.decoder_start_token_id
    actual = translators.our_logits(toys[family], examples, tmp_path, start)
    assert_close(actual, translators.reference_logits(model, examples), TOY_TOLERANCE)

    data = translators.write_aligned(tmp_path / "pairs", PAIRS)
    settings = RECIPE | KEEP_EVERY_STEP | {"data.train": data, "data.valid": data}
    settings |= {"eval.every": STEPS, "train.recompute": family == "bart"}
    run = translators.train(tmp_path, toys[family], settings, ranks=ranks)
    loss_of = partial(translators.loss_of, model)
    assert_first_gradients(run, model, loss_of(examples[:4]))
    assert_follows(run, follow(model, in_batches(examples, 4), loss_of, 0.001), TOY_TOLERANCE)

    exported = translators.load(run.model)
    assert type(exported) is type(model)
    assert translators.encode(run.model, PAIRS) == examples
    expected = translators.loss_of(exported, examples).item()
    assert run.results()["valid"]["loss"] == pytest.approx(expected, rel=1e-5)
    written = [record["prediction"] for record in run.predictions("valid")]
    assert written == translators.generate(run.model, SOURCES)
    assert "is already finished" in translators.train(tmp_path, toys[family], settings).stderr


BEAMS = {"num_beams": 3, "max_length": 9, "min_length": 4, "no_repeat_ngram_size": 2}


@pytest.mark.parametrize(
    ("family", "search"),
    [
        ("bart", BEAMS | {"forced_bos_token_id": 0, "length_penalty": 2.0}),
        ("bart", {"forced_bos_token_id": 40, "max_length": 12, "no_repeat_ngram_size": 1}),
        ("bart", BEAMS | {"forced_eos_token_id": None}),
        ("marian", BEAMS | {"renormalize_logits": True}),
        ("marian", BEAMS | {"early_stopping": True}),
    ],
)
def test_predict_and_an_export_keep_to_the_models_own_search(family, search, toys, tmp_path):
    model = translators.load(toys[family])
    # So that ending, and the tokens that are then banned, are in the running.
    liked = model.generate(torch.tensor([[5, 6, 7]]), max_length=4)[0, 1].item()
    if family == "marian":
        search = search | {"bad_words_ids": [[model.config.pad_token_id], [liked]]}
    folder = changed(toys[family], tmp_path, "generation_config.json", **search)
    weights = load_file(folder / "model.safetensors")
    weights["final_logits_bias"][0, model.config.eos_token_id] += 2
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    expected = translators.generate(folder, SOURCES)
    assert len(set(expected)) > 1
    assert [" ".join(text.split()) for text in predictions_of(folder, tmp_path)] == [
        " ".join(text.split()) for text in expected
    ]

    settings = {"task": "translation", "model.pretrained": folder, "train.lr": 0}
    settings |= {"data.train": translators.write_aligned(tmp_path / "a", PAIRS)}
    run = program.train(tmp_path, settings | {"train.max_steps": 1})
    assert translators.generate(run.model, SOURCES) == expected
    written = program.predict(run.model, tmp_path / "input.jsonl", tmp_path, {})
    assert [text.strip() for text in written] == expected


def test_bart_reads_a_text_as_it_was_written(toys, tmp_path):
    rows = [
        {"article": " ba  de.\nfi\u00a0go <pad> ku ", "highlights": "ba.\nde"},
        {"article": "mu " * 200, "highlights": "ka " * 200},
    ]
    settings = {"model.pretrained": toys["bart"], "generate.max_length": 3}
    settings |= {"data.valid": classifiers.write_rows(tmp_path / "rows.jsonl", rows)}
    run = program.train(tmp_path, settings, command="eval")
    encode = partial(AutoTokenizer.from_pretrained(toys["bart"]).encode, truncation=True)
    examples = [tuple(encode(text, max_length=90) for text in row.values()) for row in rows]
    expected = translators.loss_of(translators.load(toys["bart"]), examples).item()
    assert run.results()["valid"]["loss"] == pytest.approx(expected, rel=1e-5)


def test_bart_reads_a_storys_paragraphs_with_a_space_between(toys, tmp_path):
    (tmp_path / "a.story").write_text("Ba de.  Fi go\n\nku la\n\n@highlight\n\nba\n")
    settings = {"model.pretrained": toys["bart"], "generate.max_length": 3}
    run = program.train(tmp_path, settings | {"data.valid": tmp_path / "a.story"}, command="eval")
    examples = translators.encode(toys["bart"], [("Ba de.  Fi go ku la", "ba")])
    expected = translators.loss_of(translators.load(toys["bart"]), examples).item()
    assert run.results()["valid"]["loss"] == pytest.approx(expected, rel=1e-5)


def test_a_special_token_without_an_embedding_is_unknown(toys, tmp_path):
    """As `<mask>` is in bart-large-cnn."""
    folder = shutil.copytree(toys["bart"], tmp_path / "model")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.add_special_tokens({"extra_special_tokens": ["<extra>"]})
    tokenizer.save_pretrained(folder)

    def losses(token):
        rows = [{"text": f"ba {token} de", "target": f"fi{token}", "label": n} for n in "ab"]
        data = classifiers.write_rows(tmp_path / "rows.jsonl", rows)
        common = {"model.pretrained": folder, "data.train": data, "train.max_steps": 1}
        common |= {"data.max_unknown": 1, "overwrite": True}
        tasks = [{"task": "translation"}, {"task": "classification", "data.text": "text"}]
        return [program.train(tmp_path, common | task).events("train")[0]["loss"] for task in tasks]

    assert losses("<extra>") == losses("<unk>")


@pytest.mark.parametrize(
    ("file", "changes", "settings", "message"),
    [
        ("config.json", {"encoder_layerdrop": 0.1}, {}, "encoder_layerdrop must be 0"),
        ("config.json", {"activation_function": "mish"}, {}, "activation_function must be one of"),
        ("config.json", {"share_encoder_decoder_embeddings": False}, {}, "must be true"),
        ("generation_config.json", {"bad_words_ids": [[3, 4]]}, {}, "with bad_words_ids, which"),
        ("generation_config.json", {"forced_eos_token_id": 9}, {}, "with forced_eos_token_id"),
        ("config.json", {}, {"data.max_length": 91}, "has positions for 90 tokens"),
        ("config.json", {}, {"generate.banned_tokens": "3,9999"}, "9999 is no token's id"),
        ("config.json", {}, {"task": "classification"}, "is an encoder-decoder"),
    ],
)
def test_what_would_not_run_as_in_transformers_is_refused(
    file, changes, settings, message, toys, tmp_path
):
    folder = changed(toys["marian"], tmp_path, file, **changes)
    (tmp_path / "input.txt").write_text("ba de\n")
    paths = ["--model", folder, "--input", tmp_path / "input.txt", "--output", "-"]
    assert (
        message
        in program.run("nlptrain", "predict", *paths, *program.flags(settings), status=2).stderr
    )


def test_an_output_layer_of_its_own_is_not_taken_for_the_embeddings(toys, tmp_path):
    folder = shutil.copytree(toys["marian"], tmp_path / "model")
    weights = load_file(folder / "model.safetensors")
    weights["lm_head.weight"] = weights["model.shared.weight"] + 1
    save_file(weights, folder / "model.safetensors")
    data = {"data.valid": translators.write_aligned(tmp_path / "a", PAIRS)}
    run = translators.train(tmp_path, folder, data, command="eval", status=2)
    assert "lm_head.weight differs" in run.stderr


@pytest.mark.parametrize("family", FAMILIES)
def test_one_from_scratch_loads_in_transformers(family, toys, tmp_path):
    data = translators.write_aligned(tmp_path / "pairs", PAIRS)
    settings = {"model.architecture": family, "data.tokenizer": toys[family]}
    settings |= {"model.layers": 1, "model.width": 16, "model.heads": 2, "train.max_steps": 3}
    settings |= {"data.train": data, "data.valid": data, "train.lr": 0.01}
    run = translators.train(tmp_path, None, settings)
    loss = translators.loss_of(translators.load(run.model), translators.encode(run.model, PAIRS))
    assert run.results()["valid"]["loss"] == pytest.approx(loss.item(), rel=1e-5)
