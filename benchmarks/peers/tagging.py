"""Tagged words as transformers' token classification example feeds them to a model."""

from pathlib import Path
from typing import Any

NO_LABEL = -100


def read_conll(path: Path) -> list[tuple[list[str], list[str]]]:
    """Each sentence's words and tags, from two columns with a tab between."""
    sentences: list[tuple[list[str], list[str]]] = [([], [])]
    for line in path.read_text(encoding="utf-8").split("\n"):
        if line.strip():
            for column, field in zip(sentences[-1], line.split("\t"), strict=True):
                column.append(field)
        else:
            sentences.append(([], []))
    return [sentence for sentence in sentences if sentence[0]]


def encode_words(tokenizer: Any, words: list[str]) -> tuple[list[int], list[int]]:
    """The ids, and where each word's first is. Words after the first have their space."""
    spaced = [words[0], *(" " + word for word in words[1:])]
    ids, firsts = [tokenizer.cls_token_id], []
    for pieces in tokenizer(spaced, add_special_tokens=False)["input_ids"]:
        firsts.append(len(ids))
        ids += pieces or [tokenizer.unk_token_id]
    return [*ids, tokenizer.sep_token_id], firsts


def tagged_example(
    tokenizer: Any, words: list[str], tags: list[str], outputs: dict[str, int]
) -> tuple[list[int], list[int]]:
    """The ids and their labels. Only a word's first token has one."""
    ids, firsts = encode_words(tokenizer, words)
    labels = [NO_LABEL] * len(ids)
    for first, tag in zip(firsts, tags, strict=True):
        labels[first] = outputs[tag]
    return ids, labels
