"""Twenty updates by the default recipe of transformers' Trainer, to compare runs with."""

import h5py
import pytest
import torch
import transformers

from tensors import assert_close

STEPS = 20
LOSS_TOLERANCE = 1e-3
# Toy models are held more tightly, since less rounding builds up in them.
TOY_TOLERANCE = 2e-5
# A bias that moves all the scores of a softmax alike has no gradient, but for rounding. So has
# the last norm's before a head whose softmax runs over the tokens.
SHIFTS_ALL_SCORES = (
    *("k_proj.bias", "key.bias", "k_lin.bias"),
    *("qa_outputs.bias", "classifier.bias", "1.output.LayerNorm.bias", "1.output_layer_norm.bias"),
)
KEEP_EVERY_STEP = {"train.save_every": 1, "train.keep_checkpoints": 0}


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


def assert_first_gradients(run, model, loss):
    """AdamW's first moments after one step are a tenth of the clipped gradients."""
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
    with h5py.File(run.checkpoint(1)) as checkpoint:
        moments = {name: torch.tensor(one[()]) for name, one in checkpoint["first_moments"].items()}
    trained = {name: one for name, one in model.named_parameters() if one.requires_grad}
    assert moments.keys() == trained.keys()
    for name, weight in trained.items():
        if name.endswith(SHIFTS_ALL_SCORES) and weight.grad.abs().max() < 1e-7:
            assert moments[name].abs().max() < 1e-7, name
        else:
            assert_close(10 * moments[name], weight.grad, 1e-4, name)
    model.zero_grad()


def in_batches(rows, size):
    return [rows[first : first + size] for first in range(0, len(rows), size)]
