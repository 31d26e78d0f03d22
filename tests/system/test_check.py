"""`nlptrain check` says what a run will meet, and writes nothing but caches."""

import re
import shutil

import numpy as np
import pytest
from safetensors.torch import load_file, save_file

import classifiers
import tiny_tasks
import toy


def check(work, task, settings, **options):
    return tiny_tasks.train(work, task, settings, **{"command": "check", "ranks": 1} | options)


def warnings_of(run):
    return [line for line in run.stdout.splitlines() if line.startswith("warning: ")]


def size_after(words, text):
    amount, unit = re.search(rf"{words} ([\d.]+) ([MG])iB", text).groups()
    return float(amount) * (2**20 if unit == "M" else 2**30)


def test_rows_labels_lengths_and_overlap_are_counted(tmp_path):
    lengths = range(1, 41)
    rows = [
        {"text": " ".join(toy.WORDS[:n]), "label": "rare" if n > 38 else "usual"} for n in lengths
    ]
    fresh = [{"text": word, "label": "usual"} for word in toy.WORDS[1:8]]
    settings = {
        "data.train": classifiers.write_rows(tmp_path / "train.csv", rows),
        "data.valid": classifiers.write_rows(tmp_path / "valid.csv", rows[:3] + fresh),
        "train.warmup_steps": 50,
        "train.max_steps": 20,
    }
    run = check(tmp_path, "classification", settings, ranks=2)
    tokens = np.minimum(np.array(lengths) + 2, 32)
    median, high = np.quantile(tokens, [0.5, 0.95], method="inverted_cdf")
    for fact in [
        "train: 40 examples",
        f"input tokens: median {median}, 95% at most {high}, longest 32",
        "truncated texts: 10 (25.0%)",
        'labels: "usual" 38 (95.0%), "rare" 2 (5.0%)',
        "overlap: 3 (30.0%) of the 10 inputs of valid",
        "schedule: 20 steps, 10 an epoch",
        "no errors, 5 warning(s)",
    ]:
        assert run.stdout.count(fact) == 1, run.stdout
    topics = [
        "data.max_length",
        "accuracy says little",
        "no example of",
        "may flatter",
        "warm-up of 50",
    ]
    for topic, warning in zip(topics, warnings_of(run), strict=True):
        assert topic in warning
    assert not run.folder.exists()
    cached = {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").rglob("*.h5")}
    tiny_tasks.train(tmp_path, "classification", settings)
    assert len(cached) == 2
    assert {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").rglob("*.h5")} == cached


@pytest.mark.parametrize("task", ["summarization", "translation", "lm"])
def test_shared_text_is_found_and_other_text_is_not(task, tmp_path):
    rows = tiny_tasks.rows(task, 200)
    parts = {"train": rows[:150], "valid": rows[73:120], "test": rows[150:]}
    settings = {
        f"data.{name}": classifiers.write_rows(tmp_path / f"{name}.jsonl", part)
        for name, part in parts.items()
    }
    found = re.findall(
        r"overlap: \d+ \(([\d.]+)%\) .* of (\w+) are", check(tmp_path, task, settings).stdout
    )
    assert found == [("100.0", "valid"), ("0.0", "test")]


def test_every_tensor_that_would_not_load_is_named(toy_bert, tmp_path):
    model = shutil.copytree(toy_bert, tmp_path / "model")
    weights = load_file(model / "model.safetensors")
    names = [f"encoder.layer.{n}.output.dense.weight" for n in range(2)]
    del weights[names[0]]
    weights[names[1]] = weights[names[1]][1:].clone()
    save_file(weights, model / "model.safetensors")
    data = tiny_tasks.write_rows(tmp_path / "train.csv", "classification", 4)
    settings = {"model.pretrained": model, "data.train": data}
    error = check(tmp_path, "classification", settings, status=2).stderr
    assert f"lack the tensor bert.{names[0]}" in error
    assert f"the tensor bert.{names[1]} has shape" in error


def test_a_teacher_is_loaded_but_not_run_and_no_gpu_is_needed(tmp_path):
    teacher = classifiers.write_toy(tmp_path / "teacher", "bert", ["n", "y"])
    data = tiny_tasks.write_rows(tmp_path / "train.csv", "classification", 4)
    settings = {
        "distill.teacher": teacher,
        "data.train": data,
        "device": "cuda",
        "precision": "fp16",
    }
    assert "per GPU" in check(tmp_path, "classification", settings).stdout
    assert not list((tmp_path / "cache").rglob("teacher-*"))
    weights = load_file(teacher / "model.safetensors")
    del weights["bert.embeddings.LayerNorm.bias"]
    save_file(weights, teacher / "model.safetensors")
    assert "LayerNorm.bias" in check(tmp_path, "classification", settings, status=2).stderr


def test_a_config_without_training_data_is_checked_for_eval(toy_bert, tmp_path):
    data = tiny_tasks.write_rows(tmp_path / "valid.csv", "classification", 4)
    trained = classifiers.write_toy(tmp_path / "trained", "bert", ["n", "y"])
    text = check(
        tmp_path, "classification", {"model.pretrained": trained, "data.valid": data}
    ).stdout
    assert "valid: 4 examples" in text
    assert "only fit for eval" in text
    headless = {"model.pretrained": toy_bert, "data.valid": data}
    assert "no classification head" in check(tmp_path, "classification", headless, status=2).stderr


def test_the_size_of_a_checkpoint_is_foreseen_and_so_is_a_refusal_to_resume(tmp_path):
    data = tiny_tasks.write_rows(tmp_path / "train.jsonl", "lm", 20)
    settings = {"data.train": data, "model.width": 256, "model.ff": 1024}
    foreseen = size_after(r"checkpoint\(s\) of", check(tmp_path, "lm", settings).stdout)
    run = tiny_tasks.train(tmp_path, "lm", settings)
    assert foreseen == pytest.approx(run.checkpoint(1).stat().st_size, rel=0.02)
    for _ in ["finished", "stopped"]:
        assert "already holds this run, at step 1" in check(tmp_path, "lm", settings).stdout
        assert "seed was 42" in check(tmp_path, "lm", settings | {"seed": 1}, status=2).stderr
        (run.folder / "results.json").unlink(missing_ok=True)


def test_the_optimizer_is_shared_among_the_planned_ranks(tmp_path):
    data = tiny_tasks.write_rows(tmp_path / "train.jsonl", "lm", 20)
    settings = {"data.train": data, "model.width": 256, "model.ff": 1024}
    text = check(tmp_path, "lm", settings | {"ranks": 4, "train.keep_checkpoints": 0}).stdout
    assert size_after("optimizer", text) == pytest.approx(size_after("weights", text) / 2, rel=0.05)
    assert "--ranks: " in check(tmp_path, "lm", settings | {"ranks": 0}, status=2).stderr


def test_adafactor_and_frozen_weights_are_charged_for_what_they_hold(tmp_path):
    data = tiny_tasks.write_rows(tmp_path / "train.jsonl", "summarization", 20)
    settings = {"data.train": data, "model.width": 512, "model.layers": 4, "model.ff": 2048}

    def shares(more):
        text = check(tmp_path, "summarization", settings | more).stdout
        weights = size_after("weights", text)
        return [size_after(part, text) / weights for part in ("gradients", "optimizer")]

    assert shares({}) == pytest.approx([1, 2], rel=0.05)
    assert shares({"train.optimizer": "adafactor"})[1] < 0.05
    gradients, optimizer = shares({"model.freeze_encoder": True})
    assert gradients < 0.3
    assert optimizer == pytest.approx(2 * gradients, rel=0.05)


def test_a_sweep_is_checked_once_for_each_model_and_data_set(tmp_path):
    data = tiny_tasks.write_rows(tmp_path / "train.jsonl", "lm", 20)
    grid = {"seed": [1, 2, 3], "data.max_length": [8, 16]}
    text = check(tmp_path, "lm", {"data.train": data, "sweep.grid": grid}).stdout
    assert text.count("== 3 trial(s)") == text.count("in each of 3 trials") == 2
