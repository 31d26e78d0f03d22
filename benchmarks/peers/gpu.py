"""Times in PyTorch, under bf16 autocast, the steps that `nlptrain bench` takes for a config.

It prints `ready` once its slow preparation is over, and waits for the end of its input before it
starts the clock. Its last line is the result, as JSON. Batches are on the device beforehand.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    GPT2Config,
    GPT2LMHeadModel,
    LlamaConfig,
    LlamaForCausalLM,
    T5Config,
    T5ForConditionalGeneration,
)

from gpu_check.workloads import BATCHES, Config
from peers import torch_bertsumabs
from peers.tasks import Batch, pad_pairs
from peers.torch_bertsumabs import NO_LABEL, pad
from peers.training import plain_optimizer

Loss = Callable[[Any], Tensor]


def random_texts(config: Config, length: str = "length") -> list[list[int]]:
    """As in nlptrain, lengths are even over their range and tokens follow Zipf's law."""
    longest = config["data"][f"max_{length}"]
    shortest = config["bench"].get(f"min_{length}", longest)
    lengths = torch.randint(shortest, longest + 1, [config["train"]["batch_size"]])
    vocabulary = config["bench"]["vocabulary"]
    return [((vocabulary - 1) ** torch.rand(size)).long().tolist() for size in lengths.tolist()]


def bert_config(config: Config) -> BertConfig:
    shape = config["model"]
    settings = {
        "vocab_size": config["bench"]["vocabulary"],
        "num_hidden_layers": shape["layers"],
        "hidden_size": shape["width"],
        "num_attention_heads": shape["heads"],
        "intermediate_size": shape["ff"],
        "hidden_dropout_prob": shape["dropout"],
        "attention_probs_dropout_prob": shape["dropout"],
        "attn_implementation": "sdpa",
    }
    return BertConfig(**settings)


def classification(config: Config, device: str) -> tuple[nn.Module, Loss, list[Batch]]:
    def batch() -> Batch:
        texts = random_texts(config)
        inputs = {
            "input_ids": pad(texts, 0),
            "attention_mask": pad([[1] * len(text) for text in texts], 0),
            "labels": torch.randint(2, [len(texts)]),
        }
        moved = {name: tensor.to(device) for name, tensor in inputs.items()}
        return Batch(moved, sum(map(len, texts)))

    model = BertForSequenceClassification(bert_config(config))
    return model, lambda inputs: model(**inputs).loss, [batch() for _ in range(BATCHES)]


def summarization(config: Config, device: str) -> tuple[nn.Module, Loss, list[Batch]]:
    def batch() -> Batch:
        pairs = zip(random_texts(config), random_texts(config, "target_length"), strict=True)
        padded = torch_bertsumabs.Batch(
            [
                torch_bertsumabs.Example(source, [0] * len(source), target)
                for source, target in pairs
            ]
        )
        for name, value in vars(padded).items():
            if isinstance(value, Tensor):
                setattr(padded, name, value.to(device))
        return Batch(padded, padded.source_tokens + padded.target_tokens)

    def loss(padded: torch_bertsumabs.Batch) -> Tensor:
        """Padding gets logits too: picking out the real rows would wait for the device."""
        hidden = model.decode(padded.decoder_input, model.encode(padded), padded.source_mask)
        return functional.cross_entropy(
            model.logits(hidden).flatten(0, 1),
            padded.labels.flatten(),
            ignore_index=NO_LABEL,
            label_smoothing=config["train"]["label_smoothing"],
        )

    shape = config["model"]
    model = torch_bertsumabs.BertSumAbs(
        bert_config(config), **shape["decoder"], dropout=shape["dropout"]
    )
    return model, loss, [batch() for _ in range(BATCHES)]


def gpt2(config: Config) -> nn.Module:
    shape = config["model"]
    settings = {
        "vocab_size": config["bench"]["vocabulary"],
        "n_layer": shape["layers"],
        "n_embd": shape["width"],
        "n_head": shape["heads"],
        "n_inner": shape["ff"],
        "n_positions": config["data"]["max_length"],
        # The same function as "gelu_new", in one kernel instead of several.
        "activation_function": "gelu_pytorch_tanh",
        "attn_implementation": "sdpa",
    } | dict.fromkeys(["attn_pdrop", "embd_pdrop", "resid_pdrop"], shape["dropout"])
    return GPT2LMHeadModel(GPT2Config(**settings))


def llama(config: Config) -> nn.Module:
    shape = config["model"]
    settings = {
        "vocab_size": config["bench"]["vocabulary"],
        "num_hidden_layers": shape["layers"],
        "hidden_size": shape["width"],
        "num_attention_heads": shape["heads"],
        "num_key_value_heads": shape["kv_heads"],
        "intermediate_size": shape["ff"],
        "attention_dropout": shape["dropout"],
        "tie_word_embeddings": True,
        "attn_implementation": "sdpa",
    }
    return LlamaForCausalLM(LlamaConfig(**settings))


def lm(config: Config, device: str) -> tuple[nn.Module, Loss, list[Batch]]:
    def batch() -> Batch:
        ids = torch.tensor(random_texts(config), device=device)
        return Batch((ids, ids.roll(-1, dims=1)), ids.numel())

    def loss(inputs: tuple[Tensor, Tensor]) -> Tensor:
        ids, labels = inputs
        logits = model(ids, use_cache=False).logits
        return functional.cross_entropy(logits.flatten(0, 1), labels.flatten())

    model = (llama if config["model"].get("architecture") == "llama" else gpt2)(config)
    return model, loss, [batch() for _ in range(BATCHES)]


def translation(config: Config, device: str) -> tuple[nn.Module, Loss, list[Batch]]:
    def batch() -> Batch:
        # The length of a target counts its start marker, which is no label.
        targets = [target[1:] for target in random_texts(config, "target_length")]
        padded = pad_pairs(list(zip(random_texts(config), targets, strict=True)))
        moved = {name: tensor.to(device) for name, tensor in padded.inputs.items()}
        return Batch(moved, padded.real_tokens)

    shape = config["model"]
    settings = {
        "vocab_size": config["bench"]["vocabulary"],
        "num_layers": shape["layers"],
        "d_model": shape["width"],
        "num_heads": shape["heads"],
        "d_kv": shape["width"] // shape["heads"],
        "d_ff": shape["ff"],
        "dropout_rate": shape["dropout"],
        "decoder_start_token_id": 0,
        "use_cache": False,
        "attn_implementation": "sdpa",
    }
    model = T5ForConditionalGeneration(T5Config(**settings))
    return model, lambda inputs: model(**inputs).loss, [batch() for _ in range(BATCHES)]


class Trainer:
    def __init__(self, config: Config, device: str, compiled: bool) -> None:
        build = {task.__name__: task for task in (classification, summarization, lm, translation)}
        model, loss, self.batches = build[config["task"]](config, device)
        self.parameters = list(model.to(device).train().parameters())
        lengths_vary = "min_length" in config["bench"]
        self.loss = torch.compile(loss, dynamic=lengths_vary) if compiled else loss
        self.device, train = device, config["train"]
        self.clip_norm = train["clip_norm"]
        self.optimizer = plain_optimizer(self.parameters, train)

    def take_steps(self, count: int) -> int:
        """Returns the number of real tokens, when the device has finished with them."""
        batches = [self.batches[step % len(self.batches)] for step in range(count)]
        for batch in batches:
            with torch.autocast(self.device, torch.bfloat16):
                loss = self.loss(batch.inputs)
            loss.backward()
            nn.utils.clip_grad_norm_(self.parameters, self.clip_norm)
            self.optimizer.step()
            self.optimizer.zero_grad()
        if self.device == "cuda":
            torch.cuda.synchronize()
        if not loss.isfinite():
            sys.exit("the loss is not finite")
        return sum(batch.real_tokens for batch in batches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("--device", choices=["cuda", "cpu"], required=True)
    parser.add_argument("--variant", choices=["eager", "compiled"], required=True)
    arguments = parser.parse_args()
    config = json.loads(arguments.config.read_text(encoding="utf-8"))
    # The build and the other peers are using the other cores.
    torch.set_num_threads(1)
    torch.manual_seed(0)

    compiled = arguments.variant == "compiled"
    trainer = Trainer(config, arguments.device, compiled)
    if compiled or arguments.device == "cuda":
        # A new shape may compile again, and cuDNN's attention does, so each batch is seen now.
        trainer.take_steps(BATCHES)
        torch.cuda.empty_cache()
    print("ready", flush=True)
    sys.stdin.read()

    trainer.take_steps(config["bench"]["warmup_steps"])
    start = time.perf_counter()
    tokens = trainer.take_steps(config["bench"]["steps"])
    seconds = time.perf_counter() - start
    parameters = sum(parameter.numel() for parameter in trainer.parameters)
    print(json.dumps({"parameters": parameters, "tokens": tokens, "seconds": seconds}), flush=True)


if __name__ == "__main__":
    main()
