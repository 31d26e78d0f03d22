"""Compares tensors on the scale of the expected one, so that small values cannot pass as zeros."""

import torch


def assert_close(actual, expected, tolerance, name="the tensor"):
    """No element may be off by over `tolerance`, nor by over that share of the largest expected."""
    bound = tolerance * min(1.0, expected.abs().max().item())
    torch.testing.assert_close(
        actual, expected, atol=bound, rtol=0, msg=lambda problem: f"{name}: {problem}"
    )
