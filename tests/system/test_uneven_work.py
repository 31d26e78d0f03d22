"""However a step is cut over ranks and passes, and however little there is to score."""

import math

import pytest

import classifiers
import tiny_tasks


def numbers_in(scores):
    for value in scores.values() if isinstance(scores, dict) else scores:
        if isinstance(value, dict | list):
            yield from numbers_in(value)
        elif not isinstance(value, str):
            yield value


@pytest.mark.parametrize(
    ("task", "changes"),
    [("summarization", {}), ("classification", {}), ("lm", {"model.objective": "masked"})],
)
def test_four_ranks_that_accumulate_follow_one_and_hold_equal_weights(task, changes, tmp_path):
    # Epochs end with fewer examples than ranks. Each rank validates at least one batch.
    data = tiny_tasks.write_rows(tmp_path / "rows.jsonl", task, 60)
    settings = changes | {"data.train": data, "data.valid": data, "data.limit": 13}
    settings |= {"model.dropout": 0.2, "train.batch_size": 10, "train.max_steps": 8}
    settings |= {"eval.every": 8, "eval.batch_size": 1}
    one = tiny_tasks.train(tmp_path / "one", task, settings, ranks=1)
    settings["train.micro_batch_tokens"] = 20
    four = tiny_tasks.train(tmp_path / "four", task, settings, ranks=4)
    assert [event["examples"] for event in four.events("train")] == [10, 3] * 4
    for field in ["loss", "grad_norm"]:
        expected = [event[field] for event in one.events("train")]
        assert [event[field] for event in four.events("train")] == pytest.approx(expected, rel=1e-4)

    # That validation used each rank's own weights, and the exported ones are the root's.
    del settings["model.dropout"]
    settings["model.pretrained"] = four.model
    root = tiny_tasks.train(tmp_path / "root", task, settings, command="eval", ranks=1)
    [validation] = four.events("valid")
    assert validation["examples"] == 13
    assert validation["loss"] == root.results()["valid"]["loss"]


@pytest.mark.parametrize(
    ("labels", "undefined"),
    [(["y", "n"], ["matthews_correlation"]), ([0.5, 2.5], ["pearson", "spearman"])],
    ids=["class", "number"],
)
def test_validating_on_one_label_gives_finite_scores(labels, undefined, tmp_path):
    rows = classifiers.toy_rows(12, labels)
    alike = [row | {"label": labels[0]} for row in rows]
    settings = {
        "data.train": classifiers.write_rows(tmp_path / "train.csv", rows),
        "data.valid": classifiers.write_rows(tmp_path / "valid.csv", alike),
        "data.text": "first",
        "eval.metric": undefined[0],
    }
    run = tiny_tasks.train(tmp_path, "classification", settings)
    for scores in [run.results()["valid"], *run.events("valid")]:
        # JSON has null for what is not finite.
        assert all(value is not None and math.isfinite(value) for value in numbers_in(scores))
        assert [scores[name] for name in undefined] == [0] * len(undefined)


def test_a_step_with_nothing_masked_has_a_loss_of_zero(tmp_path):
    text = tmp_path / "text.txt"
    text.write_text("ba be bi" + "\n" * 40)
    settings = {"model.objective": "masked", "data.train": text, "data.max_length": 8}
    settings |= {"train.batch_size": 2, "train.max_steps": 6, "train.shuffle": False}
    events = tiny_tasks.train(tmp_path, "lm", settings).events("train")
    assert events[0]["loss"] > 0
    assert (events[1]["loss"], events[1]["grad_norm"]) == (0, 0)
    assert all(math.isfinite(event["loss"]) and event["skipped_steps"] == 0 for event in events)
