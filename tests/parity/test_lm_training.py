"""Both objectives follow transformers, and what is exported loads there and scores the same."""

import pytest
import torch
from torch.nn import functional
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM

import exhaustive
import language_models as lm
from classifiers import PRETRAINED
from language_models import Key, load, masked_batch
from peer_perplexity import summed_loss
from recipe import LOSS_TOLERANCE, STEPS, TOY_TOLERANCE, assert_follows, follow, in_batches

WINDOW = 24
SEED = 42


def settings_for(model, text, batch_size, rate):
    return {
        "model.pretrained": model,
        "model.dropout": 0,
        "data.train": text,
        "data.valid": text,
        "data.max_length": WINDOW,
        "data.limit": batch_size * STEPS,
        "train.batch_size": batch_size,
        "train.max_steps": STEPS,
        "train.schedule": "linear",
        "train.lr": rate,
        "train.clip_norm": 1,
        "train.shuffle": False,
        "eval.every": STEPS,
    }


def check_causal(folder, text, work, batch_size, rate, tolerance, **options):
    run = lm.train(work, settings_for(folder, text, batch_size, rate), **options)
    model, tokenizer = load(folder, AutoModelForCausalLM)
    ids = tokenizer(text.read_text(), verbose=False).input_ids[: batch_size * STEPS * WINDOW + 1]
    windows = [torch.tensor(ids[at : at + WINDOW + 1]) for at in range(0, len(ids) - 1, WINDOW)]

    def loss_of(batch):
        logits = torch.cat([model(window[None, :-1]).logits[0] for window in batch])
        return functional.cross_entropy(logits, torch.cat([window[1:] for window in batch]))

    assert_follows(run, follow(model, in_batches(windows, batch_size), loss_of, rate), tolerance)
    exported = summed_loss(load(run.model, AutoModelForCausalLM)[0], ids, WINDOW, WINDOW)
    assert run.results()["valid"]["loss_sum"] == pytest.approx(exported, rel=1e-5)


def validation_loss(folder, windows):
    model, tokenizer = load(folder, AutoModelForMaskedLM)
    keys = [Key() / number for number in range(len(windows))]
    with torch.no_grad():
        return model(**masked_batch(tokenizer, windows, keys)).loss.item()


def check_masked(folder, text, work, batch_size, rate, tolerance, **options):
    run = lm.train(work, settings_for(folder, text, batch_size, rate), **options)
    model, tokenizer = load(folder, AutoModelForMaskedLM)
    ids = tokenizer(text.read_text(), add_special_tokens=False, verbose=False).input_ids
    windows = in_batches(ids, WINDOW - 2)[: batch_size * STEPS]
    batches = in_batches(range(len(windows)), batch_size)

    def loss_of(step):
        epoch, numbers = step // len(batches), batches[step % len(batches)]
        keys = [Key(SEED) / "examples" / epoch / number for number in numbers]
        return model(**masked_batch(tokenizer, [windows[n] for n in numbers], keys)).loss

    assert_follows(run, follow(model, range(STEPS), loss_of, rate), tolerance)
    expected = validation_loss(run.model, windows)
    assert run.results()["valid"]["loss"] == pytest.approx(expected, rel=1e-5)


# The toy text fills under five steps, so epochs repeat and end on a short window and batch.
@pytest.mark.parametrize(("tied", "ranks"), [(True, 1), (True, 3), (False, 2)])
def test_a_toy_gpt2(tied, ranks, tmp_path):
    folder = lm.write_toy(tmp_path / "model", "gpt2", tie_word_embeddings=tied)
    text = lm.write_toy_text(tmp_path / "text.txt", 35)
    check_causal(folder, text, tmp_path, 4, 0.001, TOY_TOLERANCE, ranks=ranks)


@pytest.mark.parametrize(("family", "ranks"), [("bert", 3), ("distilbert", 1), ("roberta", 2)])
def test_a_toy_masked_model(family, ranks, tmp_path):
    text = lm.write_toy_text(tmp_path / "text.txt", 35)
    folder = lm.write_toy(tmp_path / "model", family)
    check_masked(folder, text, tmp_path, 4, 0.001, TOY_TOLERANCE, ranks=ranks)


@pytest.mark.parametrize(
    ("changes", "ranks"), [({}, 2), ({"tie_word_embeddings": False, "decoder_bias": False}, 1)]
)
def test_a_toy_modernbert(changes, ranks, tmp_path):
    text = lm.write_toy_text(tmp_path / "text.txt", 35)
    folder = lm.write_toy(tmp_path / "model", "modernbert", hidden_size=84, **changes)
    check_masked(folder, text, tmp_path, 4, 0.001, TOY_TOLERANCE, ranks=ranks)


if exhaustive.IS_ON:

    def test_gpt2_on_wikitext(wikitext, tmp_path):
        check_causal(lm.GPT2, wikitext / "raw/valid.txt", tmp_path, 1, 5e-5, LOSS_TOLERANCE)

    def test_bert_on_wikitext(wikitext, tmp_path):
        check_masked(
            PRETRAINED["bert"], wikitext / "raw/valid.txt", tmp_path, 1, 5e-5, LOSS_TOLERANCE
        )


@pytest.mark.parametrize(
    ("objective", "tokenizer"),
    [
        ("causal", None),
        ("causal", "subword-nmt/bpe.ref"),
        ("causal", "gpt2"),
        ("causal", "bert-base-cased"),
        ("masked", None),
        ("masked", "fastbpe-30k"),
        ("masked", "bert-base-uncased"),
    ],
)
def test_a_model_from_scratch_loads_in_transformers(objective, tokenizer, vocabularies, tmp_path):
    lines = (vocabularies / "subword-nmt/corpus.en").read_text(encoding="utf-8").split("\n")
    unseen = [*lines[40:50], "", "İSTANBUL's Café\tΩ <unk> 中文\xa0x"]
    settings = {"model.objective": objective, "data.max_length": WINDOW, "train.max_steps": 3}
    for split, part in [("train", lines[:40]), ("valid", unseen)]:
        settings[f"data.{split}"] = tmp_path / f"{split}.txt"
        settings[f"data.{split}"].write_text("\n".join(part), encoding="utf-8")
    settings |= {"data.tokenizer": tokenizer and vocabularies / tokenizer, "train.lr": 0.05}
    run = lm.train(tmp_path, settings | lm.TINY | {"train.warmup_steps": 0})

    is_causal = objective == "causal"
    model, encoder = load(run.model, AutoModelForCausalLM if is_causal else AutoModelForMaskedLM)
    end = model.config.eos_token_id if is_causal else encoder.sep_token_id
    ids = [i for line in encoder(unseen, add_special_tokens=False).input_ids for i in [*line, end]]
    assert run.results()["data"]["valid"]["tokens"] == len(ids)
    if is_causal:
        assert "token_type_ids" not in encoder("text")
        expected = summed_loss(model, [end, *ids], WINDOW, WINDOW) / len(ids)
    else:
        expected = validation_loss(run.model, in_batches(ids, WINDOW - 2))
    assert run.results()["valid"]["loss"] == pytest.approx(expected, rel=1e-5)
    again = lm.evaluate(tmp_path / "again", settings | {"model.pretrained": run.model})
    assert again.results()["valid"] == run.results()["valid"]
