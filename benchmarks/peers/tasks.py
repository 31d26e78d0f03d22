"""Each task of an nlptrain run as PyTorch would train it: the model, its batches and its loss."""

import json
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import (
    AutoModelForCausalLM,
    AutoModelForQuestionAnswering,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
    GPT2LMHeadModel,
)

from peers import torch_bertsumabs
from peers.questions import flat_questions, windows_of
from peers.stories import read_jsonl
from peers.tagging import read_conll, tagged_example


@dataclass(frozen=True)
class Batch:
    inputs: Any
    real_tokens: int


@dataclass(frozen=True)
class Task:
    model: nn.Module
    # In the run's order, tokenised.
    examples: list[Any]
    collate: Callable[[Sequence[Any]], Batch]
    # Takes the model too, which may by then be compiled or wrapped.
    loss: Callable[[Any, Any], Tensor]


def padded_task(model: nn.Module, tokenizer: Any, examples: list[Any]) -> Task:
    def collate(chosen: Sequence[Any]) -> Batch:
        padded = dict(tokenizer.pad(list(chosen), return_tensors="pt"))
        return Batch(padded, int(padded["attention_mask"].sum()))

    return Task(model, examples, collate, lambda model, inputs: model(**inputs).loss)


def classification(folder: Path, config: dict[str, Any], count: int) -> Task:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    with Path(config["data"]["train"]).open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines][:count]
    limit = {"truncation": True, "max_length": config["data"]["max_length"]}
    columns = [name for name in ("first", "second") if name in rows[0]]
    examples = [
        {**tokenizer(*(row[name] for name in columns), **limit), "labels": row["label"]}
        for row in rows
    ]
    return padded_task(
        AutoModelForSequenceClassification.from_pretrained(folder), tokenizer, examples
    )


def qa(folder: Path, config: dict[str, Any], count: int) -> Task:
    data, tokenizer = config["data"], AutoTokenizer.from_pretrained(folder)
    examples = [
        window.inputs
        for row in flat_questions(Path(data["train"]))[:count]
        for window in windows_of(tokenizer, row, data["max_length"], data["stride"])
    ]
    return padded_task(AutoModelForQuestionAnswering.from_pretrained(folder), tokenizer, examples)


def tagging(folder: Path, config: dict[str, Any], count: int) -> Task:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForTokenClassification.from_pretrained(folder)
    examples = [
        tagged_example(tokenizer, words, tags, model.config.label2id)
        for words, tags in read_conll(Path(config["data"]["train"]))[:count]
    ]

    def collate(chosen: Sequence[Any]) -> Batch:
        return Batch(pad_pairs(chosen).inputs, sum(len(ids) for ids, _ in chosen))

    return Task(model, examples, collate, lambda model, inputs: model(**inputs).loss)


def bertsumabs(folder: Path, config: dict[str, Any], count: int) -> Task:
    data, tokenizer = config["data"], AutoTokenizer.from_pretrained(folder)
    examples = [
        torch_bertsumabs.encode_story(
            story, tokenizer, data["max_length"], data["max_target_length"]
        )
        for story in read_jsonl(Path(data["train"]))[:count]
    ]

    def collate(chosen: Sequence[Any]) -> Batch:
        padded = torch_bertsumabs.Batch(chosen)
        return Batch(padded, padded.source_tokens + padded.target_tokens)

    smoothing = config["train"]["label_smoothing"]
    model = torch_bertsumabs.load_model(folder)
    return Task(model, examples, collate, lambda model, inputs: model(inputs, smoothing))


def lm(folder: Path, config: dict[str, Any], count: int) -> Task:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    # The same function as "gelu_new", in one kernel instead of several.
    model = GPT2LMHeadModel.from_pretrained(folder, activation_function="gelu_pytorch_tanh")
    window, line_end = config["data"]["max_length"], model.config.eos_token_id
    stream = [line_end]
    with Path(config["data"]["train"]).open(encoding="utf-8") as lines:
        for line in lines:
            stream += [*tokenizer.encode(line, add_special_tokens=False, verbose=False), line_end]
            if len(stream) > count * window:
                break
    examples = [stream[at : at + window + 1] for at in range(0, len(stream) - window, window)]

    def collate(chosen: Sequence[Any]) -> Batch:
        return Batch(torch.tensor(chosen), len(chosen) * window)

    def loss(model: Any, ids: Tensor) -> Tensor:
        logits = model(ids[:, :-1], use_cache=False).logits
        return functional.cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten())

    return Task(model, examples, collate, loss)


def pad_pairs(pairs: Sequence[tuple[list[int], list[int]]]) -> Batch:
    """A model's padded inputs, from the ids that it reads and its labels."""
    sources, targets = zip(*pairs, strict=True)
    inputs = {
        "input_ids": torch_bertsumabs.pad(sources, 0),
        "attention_mask": torch_bertsumabs.pad([[1] * len(source) for source in sources], 0),
        "labels": torch_bertsumabs.pad(targets, torch_bertsumabs.NO_LABEL),
    }
    return Batch(inputs, sum(map(len, sources + targets)))


def text_to_text(
    folder: Path, data: dict[str, Any], sources: list[str], targets: list[str]
) -> Task:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    prefixed = [(data["prefix"] or "") + source for source in sources]
    inputs = tokenizer(prefixed, truncation=True, max_length=data["max_length"])
    labels = tokenizer(text_target=targets, truncation=True, max_length=data["max_target_length"])
    examples = list(zip(inputs["input_ids"], labels["input_ids"], strict=True))
    model = AutoModelForSeq2SeqLM.from_pretrained(folder, use_cache=False)
    return Task(model, examples, pad_pairs, lambda model, inputs: model(**inputs).loss)


def translation(folder: Path, config: dict[str, Any], count: int) -> Task:
    def read(side: str) -> list[str]:
        return Path(config["data"]["train"][side]).read_text(encoding="utf-8").split("\n")[:count]

    return text_to_text(folder, config["data"], read("source"), read("target"))


def summarization(folder: Path, config: dict[str, Any], count: int) -> Task:
    # Only BertSumAbs describes its decoder apart.
    if "decoder" in json.loads((folder / "config.json").read_bytes()):
        return bertsumabs(folder, config, count)
    stories = read_jsonl(Path(config["data"]["train"]))[:count]
    articles = [" ".join(story["article"]) for story in stories]
    summaries = [" ".join(story["highlights"]) for story in stories]
    return text_to_text(folder, config["data"], articles, summaries)


def chat(folder: Path, config: dict[str, Any], count: int) -> Task:
    """nlptrain says which tokens are trained, since the template has no marks for transformers."""
    lines = Path(config["data"]["train"]).read_text(encoding="utf-8").split("\n")[:count]
    command = ["nlptrain", "tokenize", "--chat", "--model", str(folder)]
    tokenized = subprocess.check_output(command, input="\n".join(lines), text=True)
    examples = []
    for record in map(json.loads, tokenized.splitlines()):
        pairs = zip(record["ids"], record["trained"], strict=True)
        labels = [id_ if is_trained else torch_bertsumabs.NO_LABEL for id_, is_trained in pairs]
        while labels[-1] == torch_bertsumabs.NO_LABEL:
            labels.pop()
        examples.append({"input_ids": record["ids"][: len(labels)], "labels": labels})

    def collate(chosen: Sequence[Any]) -> Batch:
        pairs = [(example["input_ids"], example["labels"]) for example in chosen]
        return Batch(pad_pairs(pairs).inputs, sum(len(ids) - 1 for ids, _ in pairs))

    model: Any = AutoModelForCausalLM.from_pretrained(folder, use_cache=False)
    if rank := config["lora"]["rank"]:
        import peft  # The other workloads run where it is not installed.

        adapters = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
        model = peft.get_peft_model(model, adapters)
    return Task(model, examples, collate, lambda model, inputs: model(**inputs).loss)


def load_task(run: Path, config: dict[str, Any], examples: int) -> Task:
    """The run's exported model has its shape and its dropout rates."""
    tasks = (classification, summarization, lm, translation, chat, tagging, qa)
    load = {task.__name__: task for task in tasks}
    task = load[config["task"]](run / "model", config, examples)
    task.model.train()
    return task
