"""Llama, Mistral and Qwen run, train and generate as in transformers."""

import json
import shutil
from functools import partial

import pytest
import torch
import transformers
from safetensors.torch import load_file
from tokenizers.processors import TemplateProcessing
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import classifiers
import language_models as lm
import llamas
import program
from peer_perplexity import summed_loss
from recipe import KEEP_EVERY_STEP, TOY_TOLERANCE, assert_first_gradients, assert_follows, follow
from tensors import assert_close

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M"
PROMPTS = ["ba de fi go ku la me ni bo du fa ge ki lo mu", "mu", "ka ke ki"]


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    return {form: llamas.write_toy(tmp_path_factory.mktemp(form), form) for form in llamas.FORMS}


def logits_of(folder, sequences, work):
    (work / "in.json").write_text(json.dumps({"ids": sequences}))
    program.run("nlptrain-encode", folder, work / "in.json", work / "out.safetensors")
    return load_file(work / "out.safetensors")["hidden"].clone()


def greedy_texts(folder, prompts, tokens):
    model, tokenizer = llamas.load(folder), AutoTokenizer.from_pretrained(folder)
    texts = []
    for prompt in prompts:
        inputs = tokenizer(prompt, return_tensors="pt", return_token_type_ids=False)
        ids = inputs.input_ids
        output = model.generate(**inputs, max_new_tokens=tokens, do_sample=False)
        new = [id_ for id_ in output[0, ids.shape[1] :].tolist() if id_ != tokenizer.eos_token_id]
        texts.append(tokenizer.decode(new))
    return texts


def our_texts(folder, prompts, tokens, work):
    (work / "prompts.txt").write_text("".join(prompt + "\n" for prompt in prompts))
    return program.predict(folder, work / "prompts.txt", work, {"generate.max_length": tokens})


@pytest.mark.parametrize("form", llamas.FORMS)
def test_logits_and_greedy_text(form, toys, tmp_path):
    torch.manual_seed(1)
    sequences = [torch.randint(300, (length,)) for length in (200, 1, 30)]
    model = llamas.load(toys[form])
    with torch.no_grad():
        expected = torch.cat([model(ids[None]).logits[0] for ids in sequences])
    actual = logits_of(toys[form], [ids.tolist() for ids in sequences], tmp_path)
    assert_close(actual, expected, TOY_TOLERANCE)
    assert our_texts(toys[form], PROMPTS, 20, tmp_path) == greedy_texts(toys[form], PROMPTS, 20)


@pytest.mark.parametrize(("form", "ranks"), list(zip(llamas.FORMS, [3, 1, 2, 1, 1], strict=True)))
def test_gradients_and_training_follow_transformers(form, ranks, toys, tmp_path):
    settings = llamas.settings_for(toys[form], tmp_path)
    run = lm.train(tmp_path, settings | KEEP_EVERY_STEP, ranks=ranks)
    model, batches = llamas.load(toys[form]), llamas.batches_of(toys[form], tmp_path)

    assert_first_gradients(run, model, llamas.loss_of(model, batches[0]))
    expected = follow(model, batches, partial(llamas.loss_of, model), llamas.RATE)
    assert_follows(run, expected, TOY_TOLERANCE)
    exported = llamas.loss_of(llamas.load(run.model), [one for batch in batches for one in batch])
    assert run.results()["valid"]["loss"] == pytest.approx(exported.item(), rel=1e-5)


def test_a_classifier_reads_the_last_token_that_is_not_padding(tmp_path):
    labels = {"id2label": dict(enumerate("abc")), "pad_token_id": 1}
    kind = AutoModelForSequenceClassification
    folder = llamas.write_toy(tmp_path / "model", "qwen3", kind, torch.float32, **labels)
    rows = classifiers.toy_rows(9, ["a", "b", "c"])
    rows[0]["first"] += "<pad>"
    data = {"data.valid": classifiers.write_rows(tmp_path / "rows.csv", rows), "data.text": "first"}
    data |= {"data.train": data["data.valid"], "data.max_length": 256, "train.max_steps": 2}
    run = program.train(tmp_path, {"task": "classification", "model.pretrained": folder} | data)

    texts = [(row["first"],) for row in rows]
    expected = classifiers.logits_of(*classifiers.load(run.model), texts, 256).detach()
    actual = [[line["probabilities"][name] for name in "abc"] for line in run.predictions("valid")]
    assert_close(torch.tensor(actual).log(), expected.log_softmax(1), TOY_TOLERANCE)


def test_a_model_from_scratch_learns_and_loads_in_transformers(toys, tmp_path):
    settings = llamas.settings_for(None, tmp_path) | {"data.tokenizer": toys["llama"]}
    shape = {"layers": 1, "width": 32, "heads": 4, "kv_heads": 2, "architecture": "llama"}
    settings |= {f"model.{key}": value for key, value in shape.items()}
    run = lm.train(tmp_path, settings | {"train.lr": 0.01, "train.warmup_steps": 0})
    model = llamas.load(run.model)
    assert isinstance(model, transformers.LlamaForCausalLM)
    assert (model.config.num_key_value_heads, model.config.intermediate_size) == (2, 128)
    expected = summed_loss(model, lm.cached_ids(run), llamas.WINDOW, llamas.WINDOW)
    assert run.results()["valid"]["loss_sum"] == pytest.approx(expected, rel=1e-5)
    assert run.results()["valid"]["loss"] < 0.8 * run.events("train")[0]["loss"]


def test_a_start_token_comes_before_each_record_and_prompt(tmp_path):
    folder = llamas.write_toy(tmp_path / "model", "llama")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    start = TemplateProcessing(
        single="<s> $A", pair="<s> $A <s>:1 $B:1", special_tokens=[("<s>", 0)]
    )
    tokenizer.backend_tokenizer.post_processor = start
    tokenizer.save_pretrained(folder)
    records = classifiers.write_rows(tmp_path / "rows.jsonl", [{"text": one} for one in PROMPTS])
    run = lm.evaluate(tmp_path, {"model.pretrained": folder, "data.valid": records})
    ids = [id_ for prompt in PROMPTS for id_ in [*tokenizer.encode(prompt), 2]]
    assert ids.count(0) == len(PROMPTS)
    assert lm.cached_ids(run) == ids
    assert our_texts(folder, PROMPTS, 10, tmp_path) == greedy_texts(folder, PROMPTS, 10)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"rope_parameters": {"rope_type": "yarn", "factor": 4}}, "rope_type must be"),
        ({"rope_scaling": {"type": "dynamic", "factor": 4}}, "rope_scaling: type must be"),
        ({"partial_rotary_factor": 0.5}, "partial_rotary_factor must be 1"),
        ({"hidden_act": "gelu"}, "hidden_act must be"),
        ({"quantization_config": {"bits": 4}}, "quantization_config must be absent"),
        ({"layer_types": ["full_attention", "linear_attention"]}, "layer_types must be"),
        ({"num_key_value_heads": 4}, "num_key_value_heads must be a divisor"),
    ],
)
def test_what_would_run_differently_is_refused_by_name(change, named, toys, tmp_path):
    config = json.loads((toys["qwen2"] / "config.json").read_text())
    folder = shutil.copytree(toys["qwen2"], tmp_path / "model")
    (folder / "config.json").write_text(json.dumps(config | change))
    assert named in lm.train(tmp_path, llamas.settings_for(folder, tmp_path), status=2).stderr


def test_smollm2_scores_and_writes_as_in_transformers(wikitext, tmp_path):
    text = tmp_path / "text.txt"
    text.write_text((wikitext / "valid.txt").read_text()[:2500])
    settings = {"model.pretrained": SMOLLM2, "data.valid": text, "data.max_length": 512}
    scores = json.loads(lm.evaluate(tmp_path, settings).stdout)["valid"]
    ids = AutoTokenizer.from_pretrained(SMOLLM2).encode(text.read_text())
    expected = summed_loss(llamas.load(SMOLLM2), ids, 512, 512)
    assert (scores["tokens"], scores["loss_sum"]) == (len(ids) - 1, pytest.approx(expected, 1e-5))
    prompts = ["The capital of France is", "def add(a, b):"]
    assert our_texts(SMOLLM2, prompts, 12, tmp_path) == greedy_texts(SMOLLM2, prompts, 12)
