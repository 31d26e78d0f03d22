"""Small classifiers of each architecture, and their peers."""

import csv
import json
import random

import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import program
import toy

FAMILIES = ["bert", "distilbert", "roberta"]
PRETRAINED = {
    "bert": "google-bert/bert-base-cased",
    "distilbert": "distilbert/distilbert-base-uncased",
    "roberta": "FacebookAI/roberta-base",
}


def toy_tokenizer(family):
    if family in {"roberta", "bart", "modernbert"}:
        merges = [tuple(word) for word in toy.WORDS] + [("Ġ", word) for word in toy.WORDS[:20]]
        base = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        rest = sorted(ByteLevel.alphabet())
        tokens = dict.fromkeys(base + rest + ["".join(pair) for pair in merges])
        return transformers.RobertaTokenizer({t: i for i, t in enumerate(tokens)}, merges)
    kind = transformers.BertTokenizer if family == "bert" else transformers.DistilBertTokenizer
    return kind({token: id_ for id_, token in enumerate(toy.VOCABULARY)})


def toy_shape(family, tokenizer):
    """What a config needs besides a width, layers and heads, if it is to be tiny."""
    if family == "bart":
        decoder = {"decoder_layers": 3, "decoder_attention_heads": 1, "decoder_ffn_dim": 53}
        return decoder | {"encoder_ffn_dim": 71}
    shape = {"hidden_dim" if family == "distilbert" else "intermediate_size": 71}
    if family == "modernbert":
        shape |= {"num_hidden_layers": 4, "local_attention": 10, "classifier_pooling": "mean"}
        for role in ("pad", "bos", "eos", "cls", "sep"):
            shape[f"{role}_token_id"] = getattr(tokenizer, f"{role}_token_id")
    return shape


def random_model(kind, family, labels, seed=0, **changes):
    """Returns it with its tokenizer. `kind` is one of the AutoModel classes."""
    tokenizer = toy_tokenizer(family)
    sizes = {"hidden_size": 42, "num_hidden_layers": 2, "num_attention_heads": 3}
    sizes |= toy_shape(family, tokenizer) | changes
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        max_position_embeddings=130,
        id2label=dict(enumerate(labels)),
        label2id={label: i for i, label in enumerate(labels)},
        **sizes,
    )
    torch.manual_seed(seed)
    model = kind.from_config(config)
    for tensor in model.parameters():
        tensor.data += 0.15 * torch.randn(tensor.shape)
    return model, tokenizer


def write_toy(folder, family, labels, seed=0, **changes):
    """A classifier with random weights. One label stands for a number."""
    kind = AutoModelForSequenceClassification
    model, tokenizer = random_model(kind, family, labels, seed, **changes)
    # Centring the logits makes every class a prediction, so that a mix-up of classes shows.
    logits = logits_of(model.eval(), tokenizer, pairs_of(toy_rows(50, labels)), 128)
    [*model.state_dict().values()][-1].sub_(logits.mean(0).detach())
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def toy_rows(count, labels, seed=0):
    """Pairs of 1 to 30 words each, so that some are truncated and batches are uneven."""
    draw = random.Random(seed)
    return [
        {
            "first": toy.sentence(draw, draw.randint(1, 30)),
            "second": toy.sentence(draw, draw.randint(1, 30)),
            "label": draw.choice(labels),
        }
        for _ in range(count)
    ]


def write_rows(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(file, rows[0], delimiter="\t" if path.suffix == ".tsv" else ",")
            writer.writeheader()
            writer.writerows(rows)
    return path


def load(folder, kind=AutoModelForSequenceClassification):
    """In evaluation mode, which turns dropout off, and with every weight accounted for."""
    model, report = kind.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report
    return model.eval(), AutoTokenizer.from_pretrained(folder)


def encode(tokenizer, texts, max_length, **options):
    """`texts` are tuples of one text or two."""
    columns = [list(column) for column in zip(*texts, strict=True)]
    return tokenizer(*columns, truncation=True, max_length=max_length, **options)


def logits_of(model, tokenizer, texts, max_length):
    return model(**encode(tokenizer, texts, max_length, padding=True, return_tensors="pt")).logits


def pairs_of(rows):
    return [(row["first"], row["second"]) for row in rows]


def evaluate(work, settings, **options):
    return program.train(work, {"task": "classification"} | settings, command="eval", **options)
