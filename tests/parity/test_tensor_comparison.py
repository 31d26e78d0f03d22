"""The comparison that the other parity tests rest on."""

import pytest
import torch

from tensors import assert_close

VALUES = torch.tensor([1.0, -0.5, 0.0], dtype=torch.float64)


@pytest.mark.parametrize("scale", [1e-9, 1.0])
def test_the_bound_shrinks_with_the_expected_values(scale):
    expected = scale * VALUES
    assert_close(expected + 5e-5 * scale, expected, 1e-4)
    for wrong in [expected + 2e-4 * scale, torch.zeros_like(expected), expected * torch.nan]:
        with pytest.raises(AssertionError, match="the gradient: "):
            assert_close(wrong, expected, 1e-4, "the gradient")


def test_large_values_do_not_widen_the_bound():
    with pytest.raises(AssertionError):
        assert_close(100 * VALUES + 2e-4, 100 * VALUES, 1e-4)
