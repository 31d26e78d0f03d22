"""TensorBoard's own reader sees the curves that metrics.jsonl holds."""

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import program
import toy
from peers.stories import write_jsonl


@pytest.fixture
def settings(toy_bert, tmp_path):
    stories = write_jsonl(tmp_path / "stories.jsonl", toy.stories(8, seed=0))
    return {
        "model.pretrained": toy_bert,
        "data.train": stories,
        "data.valid": stories,
        "data.max_length": 64,
        "train.save_every": 2,
        "train.keep_checkpoints": 3,
        "eval.every": 2,
        "generate.min_length": 1,
        "generate.max_length": 8,
        **toy.DECODER,
        **toy.quick_training(steps=6),
    }


def assert_curves_match_the_log(run):
    curves = EventAccumulator(str(run.folder / "tensorboard")).Reload()
    for kind, steps, keys in [
        ("train", [1, 2, 3, 4, 5, 6], ["loss", "lr", "grad_norm", "seconds"]),
        ("valid", [2, 4, 6], ["loss", "rouge1"]),
    ]:
        for key in keys:
            points = curves.Scalars(f"{kind}/{key}")
            assert [point.step for point in points] == steps
            logged = [event[key] for event in run.events(kind)]
            assert [point.value for point in points] == pytest.approx(logged, rel=1e-6)


def test_curves(settings, tmp_path):
    assert_curves_match_the_log(program.train(tmp_path, settings))


def test_steps_repeated_after_a_resume_appear_once(settings, tmp_path):
    first = program.train(tmp_path, settings)
    # What a job leaves when it logs step 6 but its last good checkpoint is that of step 2.
    for path in [first.checkpoint(4), first.checkpoint(6), first.folder / "results.json"]:
        path.unlink()
    early_steps = first.events("train")[:2]

    resumed = program.train(tmp_path, settings)
    assert resumed.events("train")[:2] == early_steps
    assert len(list((resumed.folder / "tensorboard").iterdir())) == 2
    assert_curves_match_the_log(resumed)
