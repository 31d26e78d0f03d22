"""The perplexity that transformers gives a causal model on a file, over nlptrain's windows."""

import argparse
import json
import math
from pathlib import Path

import torch
from torch.nn import functional
from transformers import AutoModelForCausalLM, AutoTokenizer


def summed_loss(model: torch.nn.Module, ids: list[int], window: int, stride: int) -> float:
    """Predicts each token but the first once, in the first window that reaches it."""
    total, done = 0.0, 1
    for begin in range(0, len(ids), stride):
        piece = torch.tensor(ids[begin : begin + window + 1])
        new = begin + len(piece) - done
        with torch.no_grad():
            logits = model(piece[None, :-1], use_cache=False).logits[0]
        total += functional.cross_entropy(logits[-new:], piece[-new:], reduction="sum").item()
        done += new
        if done == len(ids):
            break
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("text", type=Path)
    parser.add_argument("--window", type=int, default=1024)
    parser.add_argument("--stride", type=int)
    arguments = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    ids = tokenizer(arguments.text.read_text(encoding="utf-8"), verbose=False).input_ids
    model = AutoModelForCausalLM.from_pretrained(arguments.model).eval()
    loss = summed_loss(model, ids, arguments.window, arguments.stride or arguments.window)
    tokens = len(ids) - 1
    print(json.dumps({"loss_sum": loss, "tokens": tokens, "perplexity": math.exp(loss / tokens)}))


if __name__ == "__main__":
    main()
