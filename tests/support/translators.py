"""Tiny encoder-decoders, pairs of sentences, and what transformers makes of them."""

import json
import random

import safetensors.torch
import torch
from transformers import (
    Adafactor,
    AutoConfig,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    T5Config,
    T5ForConditionalGeneration,
)

import classifiers
import program
import sentencepiece_models
import toy
from peers.tasks import pad_pairs

PREFIX = "translate English to German: "
FORMS = {
    "relu-tied": {},
    "gated-untied": {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False},
}


def write_tokenizer(folder):
    folder.mkdir(parents=True, exist_ok=True)
    pieces = ["<pad>", "</s>", "<unk>", "\u2581", ".", *(f"\u2581{word}" for word in toy.WORDS)]
    model = {"type": "Unigram", "unk_id": 2, "vocab": [[piece, -1.0] for piece in pieces]}
    content = {"version": "1.0", "added_tokens": [], "model": model}
    (folder / "tokenizer.json").write_text(json.dumps(content))
    settings = {"tokenizer_class": "T5Tokenizer", "extra_ids": 0}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return folder


def write_toy(folder, form, spare_rows=3):
    """Saved by transformers. Its heads do not fill its width, and it has spare embeddings."""
    size = len(AutoTokenizer.from_pretrained(write_tokenizer(folder)))
    shape = {"d_model": 20, "num_heads": 3, "d_kv": 5, "d_ff": 28, "vocab_size": size + spare_rows}
    shape |= {"num_layers": 3, "num_decoder_layers": 2, "decoder_start_token_id": 0}
    shape |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 11}
    torch.manual_seed(0)
    model = T5ForConditionalGeneration(T5Config(**shape, **FORMS[form]))
    if "untied" in form:
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.shared.weight) / 4)
    model.save_pretrained(folder)
    return folder


def write_other_toy(folder, family):
    """A BART, Marian or mT5 with the settings of the published ones, saved by transformers."""
    sides = list(zip(*toy_pairs(200), strict=True))
    shape = {"d_model": 20, "encoder_layers": 3, "encoder_attention_heads": 2}
    shape |= classifiers.toy_shape("bart", None) | {"max_position_embeddings": 90}
    if family == "bart":
        tokenizer = classifiers.toy_tokenizer(family)
        tokenizer.save_pretrained(folder)
    elif family == "marian":
        capitals = [line.upper() for line in sides[1]]
        tokenizer = sentencepiece_models.save_marian_tokenizer(
            folder, sides[0], [*sides[1][:20], *capitals]
        )
        shape |= {"activation_function": "swish", "scale_embedding": True}
        shape |= dict.fromkeys(["pad_token_id", "decoder_start_token_id"], tokenizer.pad_token_id)
    else:
        tokenizer = sentencepiece_models.save_mt5_tokenizer(folder, sides[0])
        shape = {"d_model": 20, "num_heads": 3, "d_kv": 5, "d_ff": 28, "num_layers": 3}
        shape |= {"tokenizer_class": "T5Tokenizer"}
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, vocab_size=len(tokenizer), **shape)
    model = AutoModelForSeq2SeqLM.from_config(config)
    if family == "mt5":
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.shared.weight) / 4)
    else:
        for tensor in [*model.parameters(), model.final_logits_bias]:
            if tensor.requires_grad or tensor is model.final_logits_bias:
                tensor.data += 0.2 * torch.randn(tensor.shape)
    model.save_pretrained(folder)
    return folder


def load(folder):
    """In evaluation mode, which turns dropout off, and with every weight accounted for."""
    model, report = AutoModelForSeq2SeqLM.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report
    # Marian's class freezes its sinusoids, but loading thaws them, though they are never saved.
    for name, weight in model.named_parameters():
        if model.config.model_type == "marian" and "embed_positions" in name:
            weight.requires_grad_(requires_grad=False)
    return model.eval()


def loss_of(model, examples):
    return model(**pad_pairs(examples).inputs).loss


def our_logits(folder, examples, work, start=0):
    ids = {"ids": [source for source, _ in examples]}
    ids["targets"] = [[start, *target[:-1]] for _, target in examples]
    (work / "ids.json").write_text(json.dumps(ids))
    program.run("nlptrain-encode", folder, work / "ids.json", work / "logits.safetensors")
    return safetensors.torch.load_file(work / "logits.safetensors")["logits"]


@torch.inference_mode()
def reference_logits(model, examples):
    inputs = pad_pairs(examples).inputs
    return model.eval()(**inputs).logits[inputs["labels"] >= 0]


def toy_pairs(count, seed=0):
    """The target is the source backwards."""
    draw = random.Random(seed)
    sources = [draw.choices(toy.WORDS, k=draw.randint(2, 16)) for _ in range(count)]
    return [(" ".join(words), " ".join(reversed(words))) for words in sources]


def read_pairs(multi30k, split, count=None):
    sides = [(multi30k / f"{split}.{side}").read_text("utf-8").split("\n") for side in ("en", "de")]
    return [pair for pair in zip(*sides, strict=True) if pair[0]][:count]


def write_aligned(stem, pairs):
    """Returns the split as a config has it."""
    split = {"source": f"{stem}.en", "target": f"{stem}.de"}
    for path, lines in zip(split.values(), zip(*pairs, strict=True), strict=True):
        (stem.parent / path).write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return split


def train(work, model, settings, **options):
    common = {"task": "translation", "model.pretrained": model, "generate.max_length": 20}
    return program.train(work, common | settings, **options)


def encode(folder, pairs, prefix=""):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    return [
        (tokenizer.encode(prefix + source), tokenizer(text_target=target).input_ids)
        for source, target in pairs
    ]


def train_reference(folder, examples, batch_size, rate, weight_decay):
    """One pass with Adafactor and no dropout. Returns the model and each step's loss."""
    model = T5ForConditionalGeneration.from_pretrained(folder).eval()
    matrices = [one for one in model.parameters() if one.dim() > 1]
    vectors = [one for one in model.parameters() if one.dim() == 1]
    groups = [{"params": matrices, "weight_decay": weight_decay}, {"params": vectors}]
    optimizer = Adafactor(groups, lr=rate, scale_parameter=False, relative_step=False)
    losses = []
    for first in range(0, len(examples), batch_size):
        loss = loss_of(model, examples[first : first + batch_size])
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return model, losses


@torch.inference_mode()
def generate(folder, texts, longest_input=None, **search):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
    order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    limit = {"truncation": True, "max_length": longest_input} if longest_input else {}
    outputs = {}
    for first in range(0, len(order), 32):
        chosen = order[first : first + 32]
        batch = tokenizer([texts[i] for i in chosen], padding=True, return_tensors="pt", **limit)
        written = tokenizer.batch_decode(
            model.generate(**batch, **search), skip_special_tokens=True
        )
        outputs.update(zip(chosen, written, strict=True))
    return [outputs[index].strip() for index in sorted(outputs)]
