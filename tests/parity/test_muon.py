"""Muon's steps against `torch.optim.Muon`'s, with AdamW's for what is no layer's matrix."""

import pytest
import torch

import language_models as lm
import llamas
from recipe import STEPS, TOY_TOLERANCE

RATE, WEIGHT_DECAY = 0.003, 0.1
# PyTorch iterates in bfloat16, with under three digits; nlptrain's CPU path uses float32.
BFLOAT16_TOLERANCE = 5e-3


def reference_losses(folder, work):
    model, batches = llamas.load(folder), llamas.batches_of(folder, work)
    named = dict(model.named_parameters())
    matrices = [named.pop(name) for name in list(named) if name.endswith("proj.weight")]
    rest = [
        {"params": [p for p in named.values() if p.dim() > 1], "weight_decay": WEIGHT_DECAY},
        {"params": [p for p in named.values() if p.dim() == 1], "weight_decay": 0},
    ]
    optimizers = [
        torch.optim.Muon(matrices, RATE, WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, RATE),
    ]
    losses = []
    for step in range(STEPS):
        loss = llamas.loss_of(model, batches[step % len(batches)])
        loss.backward()
        losses.append(loss.item())
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimizer in optimizers:
            optimizer.step()
        model.zero_grad()
    return losses


@pytest.mark.parametrize(
    ("ranks", "shard"), [(1, "optimizer"), (2, "optimizer"), (3, "parameters")]
)
def test_twenty_updates_follow_pytorch(ranks, shard, tmp_path, monkeypatch):
    folder = llamas.write_toy(tmp_path / "model", "llama")
    settings = llamas.settings_for(folder, tmp_path) | {"train.optimizer": "muon"}
    settings |= {"train.schedule": "constant", "train.lr": RATE, "train.shard": shard}
    run = lm.train(tmp_path, settings | {"train.weight_decay": WEIGHT_DECAY}, ranks=ranks)
    losses = [event["loss"] for event in run.events("train")]
    assert losses == pytest.approx(reference_losses(folder, tmp_path), abs=BFLOAT16_TOLERANCE)
    monkeypatch.setattr(torch.Tensor, "bfloat16", torch.Tensor.clone)
    assert losses == pytest.approx(reference_losses(folder, tmp_path), abs=TOY_TOLERANCE)
