"""Repeats the steps of an nlptrain run in PyTorch, and prints the timed ones as JSON.

Batches are made before the clock starts. Under mpirun each process is a rank of DDP.
"""

import argparse
import json
import os
import time
from pathlib import Path
from typing import Any

import torch
from torch import distributed, nn
from transformers import Adafactor

from peers.tasks import Batch, Task, load_task
from peers.torch_bertsumabs import BertSumAbs, make_optimizer, noam, set_learning_rates

# As `group_by_length` in transformers' Trainer.
BATCHES_SORTED_TOGETHER = 50


def cut(examples: list[Any], size: int) -> list[list[Any]]:
    return [examples[at : at + size] for at in range(0, len(examples) - size + 1, size)]


def sorted_batches(examples: list[Any], size: int, count: int) -> list[list[Any]]:
    """Batches at evenly spaced quantiles of length, which together stand for the whole pool."""
    pool = cut(sorted(examples, key=lambda example: -len(example["input_ids"])), size)
    return [pool[(2 * part + 1) * len(pool) // (2 * count)] for part in range(count)]


def plain_optimizer(parameters: list[nn.Parameter], train: dict[str, Any]) -> torch.optim.Optimizer:
    """As transformers' Trainer makes it."""
    common = {"lr": train["lr"], "weight_decay": train["weight_decay"]}
    if train.get("optimizer") == "adafactor":
        return Adafactor(parameters, scale_parameter=False, relative_step=False, **common)
    return torch.optim.AdamW(parameters, fused=True, **common)


def optimizer_for(model: nn.Module, train: dict[str, Any]) -> torch.optim.Optimizer:
    """The rates stay as in the first step: they do not change what a step costs."""
    if not isinstance(model, BertSumAbs):
        return plain_optimizer([one for one in model.parameters() if one.requires_grad], train)
    optimizer = make_optimizer(model, weight_decay=train["weight_decay"])
    set_learning_rates(
        optimizer,
        noam(train["lr"], train["warmup_steps"], step=1),
        noam(train["decoder_lr"], train["decoder_warmup_steps"], step=1),
    )
    return optimizer


def time_steps(
    task: Task, model: Any, steps: list[list[Batch]], config: dict[str, Any]
) -> list[float]:
    """A step accumulates the gradients of its micro-batches."""
    train = config["train"]
    optimizer = optimizer_for(task.model, train)
    parameters = list(task.model.parameters())
    seconds = []
    for micro_batches in steps:
        start = time.perf_counter()
        for batch in micro_batches:
            with torch.autocast("cpu", enabled=config["precision"] == "bf16"):
                loss = task.loss(model, batch.inputs) / len(micro_batches)
            loss.backward()
        if train["clip_norm"] > 0:
            nn.utils.clip_grad_norm_(parameters, train["clip_norm"])
        optimizer.step()
        optimizer.zero_grad()
        seconds.append(time.perf_counter() - start)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the output_dir of an nlptrain run")
    parser.add_argument("--timed-steps", type=int, required=True, help="the last so many")
    parser.add_argument("--variant", choices=["default", "sorted", "compiled"], default="default")
    parser.add_argument("--micro-batch", type=int, help="examples in a pass (a rank's whole share)")
    arguments = parser.parse_args()
    config = json.loads((arguments.run / "config.json").read_text(encoding="utf-8"))
    train, timed = config["train"], arguments.timed_steps
    size, steps = train["batch_size"], train["max_steps"]
    rank = int(os.environ.get("OMPI_COMM_WORLD_RANK", "0"))
    ranks = int(os.environ.get("OMPI_COMM_WORLD_SIZE", "1"))
    torch.set_num_threads(config["threads"])

    is_sorted = arguments.variant == "sorted"
    task = load_task(
        arguments.run, config, size * (BATCHES_SORTED_TOGETHER if is_sorted else steps)
    )
    if is_sorted:
        plan = sorted_batches(task.examples, size, timed)
        plan = plan[:1] * (steps - timed) + plan
    else:
        plan = cut(task.examples, size)[:steps]

    model: Any = task.model
    if arguments.variant == "compiled":
        model = torch.compile(model, dynamic=True)
        # Any new shape may compile again, so each timed batch is seen once before it counts.
        plan = plan[-timed:] * 2
    if ranks > 1:
        store = (arguments.run / "rendezvous").absolute().as_uri()
        distributed.init_process_group("gloo", store, rank=rank, world_size=ranks)
        model = nn.parallel.DistributedDataParallel(
            model, broadcast_buffers=False, gradient_as_bucket_view=True
        )

    shares = [cut(examples, size // ranks)[rank] for examples in plan]
    batches = [
        list(map(task.collate, cut(own, arguments.micro_batch or len(own)))) for own in shares
    ]
    seconds = time_steps(task, model, batches, config)
    tokens = torch.tensor([sum(batch.real_tokens for batch in step) for step in batches])
    if ranks > 1:
        distributed.all_reduce(tokens)
    if rank == 0:
        taken = zip(seconds, tokens.tolist(), strict=True)
        report = [{"seconds": spent, "tokens": real} for spent, real in taken][-timed:]
        print(json.dumps(report), flush=True)
    if ranks > 1:
        # Freeing DDP joins gloo's threads while it holds the GIL, which can deadlock.
        os._exit(0)


if __name__ == "__main__":
    main()
