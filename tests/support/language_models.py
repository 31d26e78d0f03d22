"""Small language models, and what the tests need to know of nlptrain's streams and masks."""

import random
import re

import h5py
import torch
import transformers
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

import classifiers
import program
import toy

GPT2 = "openai-community/gpt2"
TINY = {"model.layers": 1, "model.width": 8, "model.heads": 1, "model.ff": 8}


def train(work, settings, **options):
    return program.train(work, {"task": "lm"} | settings, **options)


def evaluate(work, settings, **options):
    return train(work, settings, command="eval", **options)


def write_toy(folder, family, **changes):
    """Random weights. Heads of 41 are no multiple of a vector, as in the default model."""
    if family == "gpt2":
        pieces = classifiers.toy_tokenizer("roberta")
        merges = [tuple(word) for word in toy.WORDS] + [("Ġ", word) for word in toy.WORDS[:20]]
        tokenizer = transformers.GPT2Tokenizer(pieces.get_vocab(), merges)
        sizes = {"n_inner": 71, "bos_token_id": None, "eos_token_id": tokenizer.eos_token_id}
    else:
        tokenizer = classifiers.toy_tokenizer(family)
        sizes = classifiers.toy_shape(family, tokenizer)
    sizes = {"hidden_size": 82, "num_hidden_layers": 2, "num_attention_heads": 2} | sizes
    sizes |= {"vocab_size": len(tokenizer), "max_position_embeddings": 64}
    config = transformers.AutoConfig.for_model(family, **sizes | changes)
    torch.manual_seed(0)
    model = (AutoModelForCausalLM if family == "gpt2" else AutoModelForMaskedLM).from_config(config)
    for tensor in model.parameters():
        tensor.data += 0.1 * torch.randn(tensor.shape)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def write_toy_text(path, lines):
    draw = random.Random(0)
    path.write_text("".join(toy.sentence(draw, draw.randint(0, 12)) + "\n" for _ in range(lines)))
    return path


def load(folder, kind):
    """In evaluation mode, which turns dropout off, and with no weight drawn at random."""
    model, report = kind.from_pretrained(folder, output_loading_info=True)
    assert not report["missing_keys"], report
    return model.eval(), AutoTokenizer.from_pretrained(folder)


def cached_ids(run):
    """Of the split that the run tokenised last. A cached token has its word count in high bits."""
    with h5py.File(re.findall(r"tokenised into (\S+)", run.stderr)[-1]) as cache:
        return (cache["tokens/0/values"][:] % 2**24).tolist()


class Key:
    """nlptrain's RandomKey."""

    def __init__(self, seed=None):
        self.bits = 0 if seed is None else self.mix(seed)

    @staticmethod
    def mix(x):
        x = (x + 0x9E3779B97F4A7C15) % 2**64
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    def __truediv__(self, step):
        if isinstance(step, int):
            return Key(self.bits ^ self.mix(~step % 2**64))
        key = self / len(step)
        for letter in step.encode():
            key /= letter
        return key


def masked_batch(tokenizer, windows, keys):
    """The arguments of a transformers model, with the masks that nlptrain draws from `keys`."""
    special = {id_ for id_, token in tokenizer.added_tokens_decoder.items() if token.special}
    ordinary = [id_ for id_ in range(len(tokenizer)) if id_ not in special]
    inputs, labels = [], []
    for window, window_key in zip(windows, keys, strict=True):
        ids, key = [tokenizer.cls_token_id, *window, tokenizer.sep_token_id], window_key / "masks"
        eligible = sorted(((key / at).bits, at) for at, id_ in enumerate(ids) if id_ not in special)
        wanted = [-100] * len(ids)
        for _, at in eligible[: max(1, int(0.15 * len(eligible) + 0.5))]:
            wanted[at] = ids[at]
            other = ordinary[(key / at / "token").bits % len(ordinary)]
            ids[at] = [*[tokenizer.mask_token_id] * 8, other, ids[at]][
                (key / at / "fate").bits % 10
            ]
        inputs.append(torch.tensor(ids))
        labels.append(torch.tensor(wanted))
    pad = torch.nn.utils.rnn.pad_sequence
    return {
        "input_ids": pad(inputs, True, tokenizer.pad_token_id),
        "attention_mask": pad([torch.ones_like(ids) for ids in inputs], True),
        "labels": pad(labels, True, -100),
    }
