"""A task runs on any family of the right kind, as transformers runs that family."""

import json

import pytest
import torch
import transformers
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer

import classifiers
import language_models
import program
import toy
from peers.stories import write_jsonl
from peers.torch_bertsumabs import Batch, BertSumAbs, Example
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

CLASSES = ["cat", "dog", "eel"]
STORIES = toy.stories(8, seed=1)


def write_encoder(folder, family):
    one_type = {"type_vocab_size": 1}
    if family == "modernbert":
        return language_models.write_toy(folder, family, hidden_size=84, num_hidden_layers=2)
    if family != "xlm-roberta":
        return language_models.write_toy(folder, family, max_position_embeddings=510, **one_type)
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *toy.SUFFIXES, *(f"\u2581{w}" for w in toy.WORDS)]
    tokenizer = transformers.XLMRobertaTokenizer([(piece, -1.0) for piece in [*pieces, "<mask>"]])
    sizes = {"hidden_size": 82, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.XLMRobertaConfig(
        vocab_size=len(tokenizer), intermediate_size=71, **sizes, **one_type
    )
    torch.manual_seed(0)
    transformers.XLMRobertaModel(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def example_of(story, tokenizer):
    def ids(text):
        return tokenizer.encode(text, add_special_tokens=False)

    first, last = tokenizer.cls_token_id, tokenizer.sep_token_id
    markers = [first, last, tokenizer.mask_token_id]
    if "[unused0]" in tokenizer.get_vocab():
        markers = tokenizer.convert_tokens_to_ids([f"[unused{n}]" for n in range(3)])
    start, end, between = markers
    source = [id_ for text in story["article"] for id_ in [first, *ids(text), last]]
    target = [id_ for text in story["highlights"] for id_ in [between, *ids(" " + text)]]
    return Example(source, [0] * len(source), [start, *target[1:], end])


def reference_loss(folder, stories):
    """With the encoder as transformers loads it from the export, and PyTorch's decoder."""
    encoder, report = AutoModel.from_pretrained(folder, output_loading_info=True)
    assert all(name.startswith("pooler.") for name in report["missing_keys"])
    sizes = {"vocab_size": encoder.config.vocab_size, "hidden_size": encoder.config.hidden_size}
    model = BertSumAbs(
        transformers.BertConfig(num_hidden_layers=0, num_attention_heads=1, **sizes),
        **json.loads((folder / "config.json").read_text())["decoder"],
    )
    missing, _ = model.load_state_dict(load_file(folder / "model.safetensors"), strict=False)
    assert all(name.startswith("bert.") for name in missing)
    model.encode = lambda batch: encoder(batch.source, batch.source_mask).last_hidden_state
    tokenizer = AutoTokenizer.from_pretrained(folder)
    return model.eval()(Batch([example_of(story, tokenizer) for story in stories])).item()


@pytest.mark.parametrize("family", ["distilbert", "roberta", "xlm-roberta", "modernbert"])
def test_bertsumabs_learns_on_any_encoder(family, tmp_path):
    stories = write_jsonl(tmp_path / "stories.jsonl", STORIES)
    unseen = toy.stories(5, seed=2)
    settings = {
        "model.pretrained": write_encoder(tmp_path / "encoder", family),
        "data.train": stories,
        "data.valid": write_jsonl(tmp_path / "unseen.jsonl", unseen),
        "data.max_length": 500,
        "train.label_smoothing": 0,
        "eval.every": 1000,
        "generate.min_length": 0,
        "generate.max_length": 30,
        "generate.no_repeat_ngram": 0,
    }
    rates = {"train.lr": 0.001, "train.decoder_lr": 0.003}
    run = program.train(tmp_path, settings | toy.DECODER | toy.quick_training(150) | rates)

    expected = reference_loss(run.model, unseen)
    assert run.results()["valid"]["loss"] == pytest.approx(expected, rel=TOY_TOLERANCE)
    summaries = program.predict(run.model, stories, tmp_path, {})
    assert summaries == ["\n".join(story["highlights"]) for story in STORIES]


def classifier_settings(model, rows, work):
    return {
        "task": "classification",
        "model.pretrained": model,
        "model.dropout": 0,
        "data.train": classifiers.write_rows(work / "rows.csv", rows),
        "data.valid": work / "rows.csv",
        "data.text": "first,second",
        "data.max_length": 41,
        "train.batch_size": 4,
        "train.max_steps": STEPS,
        "train.lr": 0.001,
        "train.shuffle": False,
        "eval.every": STEPS,
    }


def check_classifier(start, work, ranks):
    """Returns the trained model."""
    rows = classifiers.toy_rows(14, CLASSES)
    run = program.train(work, classifier_settings(start, rows, work) | KEEP_EVERY_STEP, ranks=ranks)
    model, tokenizer = classifiers.load(start)

    def logits_of(own, batch):
        return classifiers.logits_of(own, tokenizer, classifiers.pairs_of(batch), 41)

    def loss_of(batch):
        targets = torch.tensor([model.config.label2id[row["label"]] for row in batch])
        return torch.nn.functional.cross_entropy(logits_of(model, batch), targets)

    assert_first_gradients(run, model, loss_of(rows[:4]))
    assert_follows(run, follow(model.double(), in_batches(rows, 4), loss_of, 0.001), TOY_TOLERANCE)
    trained, _ = classifiers.load(run.model)
    names = [trained.config.id2label[i] for i in range(len(CLASSES))]
    actual = [[line["probabilities"][name] for name in names] for line in run.predictions("valid")]
    expected = logits_of(trained, rows).detach().log_softmax(1)
    assert_close(torch.tensor(actual).log(), expected, TOY_TOLERANCE)
    return trained


def test_gpt2_gets_a_head_and_classifies_as_in_transformers(tmp_path):
    gpt2 = language_models.write_toy(tmp_path / "gpt2", "gpt2")
    settings = classifier_settings(gpt2, classifiers.toy_rows(14, CLASSES), tmp_path)
    start = program.train(tmp_path / "start", settings | {"train.max_steps": 1}).model
    trained = check_classifier(start, tmp_path, ranks=3)
    assert isinstance(trained, transformers.GPT2ForSequenceClassification)


BIASED = {f"{part}_bias": True for part in ("norm", "attention", "mlp", "classifier")}


@pytest.mark.parametrize(
    ("family", "changes", "ranks"),
    [
        ("bart", {}, 2),
        ("modernbert", {}, 3),
        ("modernbert", BIASED | {"classifier_pooling": "cls", "classifier_activation": "silu"}, 1),
    ],
)
def test_a_classifier_follows_transformers(family, changes, ranks, tmp_path):
    start = classifiers.write_toy(tmp_path / "start", family, CLASSES, **changes)
    check_classifier(start, tmp_path, ranks)
