"""Repeats the steps of an nlptrain run in PyTorch, and prints one JSON line a step.

compare_pytorch.py runs this in a process of its own, so that its peak memory can be measured.
"""

import argparse
import json
import time
from pathlib import Path

import torch
from transformers import AutoTokenizer

from stories import read_jsonl
from torch_bertsumabs import (
    Batch,
    encode_story,
    load_model,
    make_optimizer,
    noam,
    set_learning_rates,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the output_dir of an nlptrain run")
    run = parser.parse_args().run
    config = json.loads((run / "config.json").read_text(encoding="utf-8"))
    data, train = config["data"], config["train"]

    torch.set_num_threads(config["threads"])
    tokenizer = AutoTokenizer.from_pretrained(run / "model")
    examples = [
        encode_story(story, tokenizer, data["max_length"], data["max_target_length"])
        for story in read_jsonl(Path(data["train"]))
    ]
    model = load_model(run / "model")
    optimizer = make_optimizer(model)

    size = train["batch_size"]
    for step in range(1, train["max_steps"] + 1):
        batch = Batch(examples[(step - 1) * size : step * size])
        start = time.perf_counter()
        set_learning_rates(
            optimizer,
            noam(train["lr"], train["warmup_steps"], step),
            noam(train["decoder_lr"], train["decoder_warmup_steps"], step),
        )
        model(batch, train["label_smoothing"]).backward()
        optimizer.step()
        optimizer.zero_grad()
        seconds = time.perf_counter() - start
        print(json.dumps({"seconds": seconds, "tokens": batch.source_tokens + batch.target_tokens}))


if __name__ == "__main__":
    main()
