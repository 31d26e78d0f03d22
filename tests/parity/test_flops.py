"""The `flops` of a step are PyTorch's own count, less the products that nlptrain spares."""

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode
from transformers import (
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoTokenizer,
    T5ForConditionalGeneration,
)

import classifiers
import language_models
import program
import toy
import translators
from peers.stories import write_jsonl
from peers.torch_bertsumabs import Batch, encode_story, load_model

ONE_STEP = {"train.max_steps": 1, "train.shuffle": False}
PASSES = 3  # Forward, and backward to each operand.
WINDOW = 20


def counted(loss_of):
    """The counter does not see into the CPU's fused attention."""
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        loss_of().backward()
    return counter.get_total_flops()


def reported(run):
    (event,) = run.events("train")
    return event["flops"]


def masked_attention(tokens, width, layers):
    """The scores and weighted sums above the diagonal."""
    return PASSES * layers * 4 * width * tokens * (tokens - 1) // 2


@pytest.mark.parametrize("frozen", [False, True])
def test_a_classifier_counts_one_row_of_its_last_layer(tmp_path, frozen):
    labels = ["a", "b", "c"]
    folder = classifiers.write_toy(tmp_path / "model", "bert", labels)
    rows = classifiers.toy_rows(3, labels)
    settings = {
        "task": "classification",
        "model.pretrained": folder,
        "model.freeze_encoder": frozen,
        "data.train": classifiers.write_rows(tmp_path / "train.jsonl", rows),
        "data.text": "first,second",
        "data.classes": labels,
    }
    run = program.train(tmp_path, settings | ONE_STEP)

    model, tokenizer = classifiers.load(folder)
    model.bert.embeddings.requires_grad_(not frozen)
    model.bert.encoder.requires_grad_(not frozen)
    width, inner = model.config.hidden_size, model.config.intermediate_size
    expected = 0
    for pair in classifiers.pairs_of(rows):
        inputs = classifiers.encode(tokenizer, [pair], 128, return_tensors="pt")
        tokens = inputs["input_ids"].numel()
        spared_per_row = 4 * width * (width + inner + tokens) * (1 if frozen else PASSES)
        expected += counted(lambda inputs=inputs: model(**inputs).logits.sum())
        expected -= (tokens - 1) * spared_per_row
    assert reported(run) == expected


@pytest.mark.parametrize("family", ["gpt2", "bert"])
def test_a_language_model_counts_what_it_sees_and_predicts(tmp_path, family):
    folder = language_models.write_toy(tmp_path / "model", family)
    settings = {
        "model.pretrained": folder,
        "data.train": language_models.write_toy_text(tmp_path / "train.txt", 40),
        "data.max_length": WINDOW,
        "train.batch_size": 2,
    }
    run = language_models.train(tmp_path, settings | ONE_STEP)

    kind = AutoModelForCausalLM if family == "gpt2" else AutoModelForMaskedLM
    model, _ = language_models.load(folder, kind)
    config, ids = model.config, torch.full((1, WINDOW), 9)
    width = config.hidden_size
    if family == "gpt2":
        spared = masked_attention(WINDOW, width, config.num_hidden_layers)
    else:
        predicted = round(0.15 * (WINDOW - 2))
        spared = PASSES * (WINDOW - predicted) * 2 * width * (width + config.vocab_size)
    assert reported(run) == 2 * (counted(lambda: model(ids).logits.sum()) - spared)


@pytest.mark.parametrize("frozen", [False, True])
def test_a_summariser_counts_the_causal_half(toy_bert, tmp_path, frozen):
    stories = toy.stories(2, seed=0)
    settings = {
        "model.pretrained": toy_bert,
        "model.freeze_encoder": frozen,
        "data.train": write_jsonl(tmp_path / "train.jsonl", stories),
        "data.max_length": 64,
    }
    run = program.train(tmp_path, settings | toy.DECODER | ONE_STEP)

    model, tokenizer = load_model(run.model), AutoTokenizer.from_pretrained(toy_bert)
    model.bert.requires_grad_(not frozen)
    expected = 0
    for story in stories:
        batch = Batch([encode_story(story, tokenizer, 64, 140)])
        expected += counted(lambda batch=batch: model(batch))
        expected -= masked_attention(
            batch.target_tokens, model.bert.config.hidden_size, len(model.decoder.layers)
        )
    assert reported(run) == expected


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("form", translators.FORMS)
def test_a_t5_counts_its_gate_and_its_narrow_heads(tmp_path, form, frozen):
    folder, pairs = translators.write_toy(tmp_path / "model", form), translators.toy_pairs(2)
    settings = {"data.train": translators.write_aligned(tmp_path / "train", pairs)}
    run = translators.train(
        tmp_path, folder, settings | ONE_STEP | {"model.freeze_encoder": frozen}
    )

    model = T5ForConditionalGeneration.from_pretrained(folder)
    model.encoder.requires_grad_(not frozen)
    config, expected = model.config, 0
    for source, target in translators.encode(folder, pairs):
        inputs = {"input_ids": torch.tensor([source]), "labels": torch.tensor([target])}
        expected += counted(lambda inputs=inputs: model(**inputs).loss)
        expected -= masked_attention(
            len(target), config.num_heads * config.d_kv, config.num_decoder_layers
        )
    assert reported(run) == expected
