"""Twenty updates by the default recipe of transformers' Trainer, to compare runs with."""

import pytest
import torch
import transformers

STEPS = 20
LOSS_TOLERANCE = 1e-3
# Toy models are held more tightly, since less rounding builds up in them.
TOY_TOLERANCE = 2e-5


def follow(model, batches, loss_of, rate, weight_decay=0.0):
    """The losses and gradient norms of Trainer's default recipe, over `batches` in a cycle."""
    groups = [
        {"params": [p for p in model.parameters() if p.dim() > 1], "weight_decay": weight_decay},
        {"params": [p for p in model.parameters() if p.dim() == 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=rate, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, 0, STEPS)
    losses, norms = [], []
    for step in range(STEPS):
        loss = loss_of(batches[step % len(batches)])
        loss.backward()
        losses.append(loss.item())
        norms.append(torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0).item())
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    return losses, norms


def assert_follows(run, expected, tolerance):
    events = run.events("train")
    losses, norms = expected
    differences = [abs(event["loss"] - loss) for event, loss in zip(events, losses, strict=True)]
    print("the largest difference of losses is", max(differences))
    assert all(difference < tolerance for difference in differences), differences
    assert [event["grad_norm"] for event in events] == pytest.approx(norms, rel=10 * tolerance)


def in_batches(rows, size):
    return [rows[first : first + size] for first in range(0, len(rows), size)]
