"""A short form of the soak of kills, and the arithmetic of the checkpoint benchmark."""

import json
import sys

import pytest

import checkpoint_cost
import kill_soak
import program


def test_a_run_killed_five_times_ends_as_an_unbroken_one() -> None:
    result = json.loads(program.run(sys.executable, kill_soak.__file__, "--kills=5").stdout)
    assert result["differences"] == []
    assert result["left_half_written"]["checkpoint"] >= 1
    assert result["resumes"] >= 1


def test_a_checkpoint_costs_what_its_steps_take_beyond_the_others() -> None:
    ends = [1, 2, 3, 4, 5.5, 6.75, 7.75, 8.75]
    lines = [(end, f"12:00 step {step}/8") for step, end in enumerate(ends, start=1)]
    lines += [(6, "saved the checkpoint of step 4 in 2.00 s")]
    lines += [(10, "saved the checkpoint of step 8 in 1.25 s")]
    usual, checkpoints = checkpoint_cost.costs_of(sorted(lines))
    assert usual == pytest.approx(1)
    assert checkpoints == [checkpoint_cost.Checkpoint(writing_seconds=2, cost_seconds=0.75)]
