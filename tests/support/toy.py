"""A made-up language and a BERT small enough to train on it in a second."""

import random

import torch
from transformers import BertConfig, BertModel, BertTokenizer

WORDS = [consonant + vowel for consonant in "bdfgklmn" for vowel in "aeiou"]
SUFFIXES = ["x", "z"]
MARKERS = ["[PAD]", "[unused0]", "[unused1]", "[unused2]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
VOCABULARY = MARKERS + WORDS + ["##" + suffix for suffix in SUFFIXES]

# Widths that are no multiple of a vector's, so that the kernels' remainder loops run.
DECODER = {"model.decoder.layers": 2, "model.decoder.heads": 2, "model.decoder.ff": 53}
FROM_SCRATCH = {"model.layers": 1, "model.width": 16, "model.heads": 2, "model.ff": 32, **DECODER}


def write_bert(folder, width=42):
    config = BertConfig(
        vocab_size=len(VOCABULARY),
        hidden_size=width,
        num_hidden_layers=2,
        num_attention_heads=3,
        intermediate_size=71,
        max_position_embeddings=96,
    )
    torch.manual_seed(0)
    model = BertModel(config)
    perturb(model.state_dict())
    model.save_pretrained(folder)
    BertTokenizer({token: id_ for id_, token in enumerate(VOCABULARY)}).save_pretrained(folder)
    return folder


def perturb(weights):
    """New biases are all 0, new norms 1 and new attention flat, which would hide mistakes."""
    generator = torch.Generator().manual_seed(0)
    for tensor in weights.values():
        tensor += 0.1 * torch.randn(tensor.shape, generator=generator)


def sentence(generator, length):
    endings = [""] * 8 + SUFFIXES
    return " ".join(generator.choice(WORDS) + generator.choice(endings) for _ in range(length))


def stories(count, seed, summary_shapes=((3, 2), (4,), (2, 3, 2))):
    """Summaries take the given sentence lengths in turn, from the starts of the first sentences."""
    generator = random.Random(seed)
    made = []
    for number in range(count):
        shape = summary_shapes[number % len(summary_shapes)]
        lengths = [length + generator.randint(0, 5) for length in shape]
        lengths += [generator.randint(1, 12) for _ in range(generator.randint(0, 6))]
        article = [sentence(generator, length) for length in lengths]
        highlights = [" ".join(article[i].split()[:length]) for i, length in enumerate(shape)]
        made.append({"article": article, "highlights": highlights})
    return made


def quick_training(steps):
    return {
        "model.dropout": 0,
        "train.batch_size": 8,
        "train.max_steps": steps,
        "train.schedule": "constant",
        "train.lr": 0.003,
        "train.warmup_steps": 0,
        "train.decoder_lr": 0.01,
        "train.decoder_warmup_steps": 0,
    }
