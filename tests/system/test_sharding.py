"""Sharded parameters and virtual ranks change where the work is done, and not what it gives."""

import json
import re
from pathlib import Path

import pytest
import torch

import format_fixtures as formats
import language_models
import llamas
import program
import tiny_tasks

TWO_LAYERS = {"model.layers": 2, "model.width": 32, "model.heads": 2, "model.ff": 48}
VARIANTS = {
    "summariser": {"model.decoder": {"layers": 2, "heads": 2, "ff": 16}, "train.recompute": True},
    "classifier": {"model.freeze_encoder": True},
    "modernbert": {"train.micro_batch_tokens": 12},
    "masked": {},
    "translator": {"train.optimizer": "adafactor"},
    "bart": {"train.optimizer": "muon"},
    "chat": {"eval.generate": True},
    "lora": {},
    "tagger": {},
    "reader": {},
}


def what_it_gave(run):
    folders = [run.model, run.folder / "adapter", run.folder / "predictions"]
    files = {path.name + folder.name: path for folder in folders for path in folder.glob("*")}
    events = [event | {"seconds": 0} for event in run.events("train")]
    return {name: path.read_bytes() for name, path in files.items()}, events, run.events("valid")


@pytest.mark.parametrize("name", VARIANTS)
def test_virtual_ranks_give_one_ranks_bytes_through_moves_and_both_shardings(name, tmp_path):
    recipe = formats.RECIPES[name]
    settings = formats.TRAINING | formats.SPLITS | recipe | VARIANTS[name]
    settings |= {} if "model.pretrained" in recipe else TWO_LAYERS
    settings |= {"train.virtual_ranks": 4, "train.clip_norm": 0.5, "model.dropout": 0.1}
    # Some ranks have no batch to validate, and some no micro-batch in the last round.
    settings |= {"eval.every": 2, "eval.max_examples": 3, "eval.batch_size": 2}

    def train(folder, steps, ranks, shard):
        flags = {"output_dir": folder, "train.max_steps": steps, "train.shard": shard}
        program.run("nlptrain", "--config", "config.json", *program.flags(flags), ranks=ranks)
        return program.Run(Path(folder), "")

    with formats.working_in(tmp_path):
        formats.write_json(Path("config.json"), settings)
        train("moved", 2, 2, "optimizer")
        moved = train("moved", 4, 3, "parameters")
        assert what_it_gave(moved) == what_it_gave(train("alone", 4, 1, "optimizer"))


def test_sharding_keeps_the_losses_and_outputs_where_ranks_have_little_or_no_work(tmp_path):
    task = "summarization"
    settings = TWO_LAYERS | {"train.max_steps": 4, "eval.batch_size": 1}
    settings["data.train"] = tiny_tasks.write_rows(tmp_path / "train.jsonl", task, 5)
    settings["data.valid"] = tiny_tasks.write_rows(tmp_path / "valid.jsonl", task, 3)
    whole = tiny_tasks.train(tmp_path / "whole", task, settings, ranks=1)
    sharded = {"train.shard": "parameters"}
    run = tiny_tasks.train(tmp_path / "sharded", task, settings | sharded, ranks=4)
    for field in ["loss", "grad_norm"]:
        expected = [event[field] for event in whole.events("train")]
        assert [event[field] for event in run.events("train")] == pytest.approx(expected, rel=1e-5)
    outputs = [record["prediction"] for record in whole.predictions("valid")]
    assert [record["prediction"] for record in run.predictions("valid")] == outputs
    assert program.predict(run.model, settings["data.valid"], tmp_path, sharded, ranks=2) == outputs


def test_a_model_above_a_ranks_memory_trains_moves_and_exports_for_transformers(tmp_path):
    cap = 2**30
    text = language_models.write_toy_text(tmp_path / "text.txt", 4)
    base = llamas.write_toy(tmp_path / "base", "llama")
    settings = {"model.architecture": "llama", "data.tokenizer": base, "model.layers": 16}
    settings |= {"model.width": 512, "model.heads": 4, "model.ff": 2200, "data.max_length": 8}
    settings |= {"data.train": text, "data.limit": 2, "train.lr": 1e-4, "export_shard_gb": 0.1}

    def train(steps, ranks, **options):
        capped = [*program.mpirun(ranks), "sh", "-c", f'ulimit -d {cap >> 10}; exec "$@"', "sh"]
        changes = {"train.max_steps": steps}
        return tiny_tasks.train(tmp_path, "lm", settings | changes, launcher=capped, **options)

    assert "out of memory" in train(1, ranks=1, status=1).stderr
    assert "sharded over 4 rank(s)" in train(1, ranks=4).stderr
    run = train(2, ranks=3)
    assert "resuming from" in run.stderr
    shards = sorted(path.name for path in run.model.glob("*.safetensors"))
    assert shards == [f"model-{number:05}-of-00003.safetensors" for number in (1, 2, 3)]
    model = llamas.load(run.model)
    assert 16 * model.num_parameters() > cap

    (tmp_path / "line.txt").write_text("ba de fi\n")
    flags = ["--model", run.folder, f"--data.test={tmp_path / 'line.txt'}", "--data.max_length=8"]
    flags += [f"--cache_dir={tmp_path / 'cache'}", "--data.limit=1"]
    scores = json.loads(program.run("nlptrain", "eval", *flags).stdout)["test"]
    end = model.config.eos_token_id
    ids = [end, *program.tokenize(run.model, ["ba de fi"])[0], end][:9]
    with torch.no_grad():
        expected = llamas.loss_of(model, [torch.tensor(ids)]).item()
    assert scores["loss"] == pytest.approx(expected, rel=1e-4)


def test_an_export_changes_between_one_file_and_several_and_overwrite_removes_all(tmp_path):
    settings = {"data.train": tiny_tasks.write_rows(tmp_path / "rows.jsonl", "lm", 20)}
    several = {"export_shard_gb": 5e-6, "train.shard": "parameters"}

    def weights_after(changes):
        run = tiny_tasks.train(tmp_path, "lm", settings | changes)
        return sorted(path.name for path in run.model.glob("model*")), run

    assert weights_after({})[0] == ["model.safetensors"]
    names, run = weights_after(several | {"train.max_steps": 2, "export_zip": True})
    index = json.loads((run.model / "model.safetensors.index.json").read_text())
    assert names == sorted({*index["weight_map"].values(), "model.safetensors.index.json"})
    assert len(names) > 2
    assert program.predict(run.folder / "model.zip", settings["data.train"], tmp_path, {})
    assert weights_after({"train.max_steps": 3})[0] == ["model.safetensors"]
    weights_after(several | {"train.max_steps": 4})
    names, run = weights_after({"overwrite": True})
    assert names == ["model.safetensors"]
    assert list((run.folder / "checkpoints").iterdir()) == [run.checkpoint(1)]


LLAMA_7B = {"model_type": "llama", "hidden_size": 4096, "intermediate_size": 11008}
LLAMA_7B |= {"num_hidden_layers": 32, "num_attention_heads": 32, "vocab_size": 32000}
LLAMA_7B |= {"max_position_embeddings": 4096, "torch_dtype": "bfloat16"}


def estimate_in(text):
    amount, unit = re.search(r"memory: about ([\d.]+) ([MG])iB", text).groups()
    return float(amount) * (2**20 if unit == "M" else 2**30)


def test_check_plans_a_7b_model_from_its_config_alone(tmp_path):
    (tmp_path / "model").mkdir()
    formats.write_json(tmp_path / "model/config.json", LLAMA_7B)
    settings = {"model.pretrained": tmp_path / "model", "data.max_length": 4096, "gpu_gb": 80}
    settings |= {"precision": "bf16", "train.batch_size": 512}

    def check(changes, **options):
        return tiny_tasks.train(tmp_path, "lm", settings | changes, command="check", **options)

    full = check({"ranks": 8, "memory_only": True}, ranks=1).stdout
    assert "6738.4M parameters" in full
    assert "train.shard is parameters" in full
    assert 16 * 6738.4e6 / 8 < estimate_in(full) < 80 * 2**30
    adapted = check({"ranks": 8, "memory_only": True, "lora.rank": 16}, ranks=1).stdout
    assert "train.shard is optimizer" in adapted
    alone = check({"ranks": 1}, ranks=1, status=2)
    assert "needs more memory than a GPU's 80.00 GiB" in alone.stdout
    assert "has no weights" in alone.stderr


@pytest.mark.parametrize("shard", ["optimizer", "parameters"])
def test_the_estimate_is_near_what_a_simulated_gpu_holds(shard, tmp_path):
    settings = {"task": "lm", "model.architecture": "llama", "model.layers": 8, "model.width": 128}
    settings |= {"model.heads": 2, "model.ff": 344, "bench.vocabulary": 1000, "data.max_length": 64}
    settings |= {"train.batch_size": 4, "train.shard": shard, "gpu.self_test": False, "threads": 1}
    settings |= {"bench.steps": 1, "bench.warmup_steps": 0, "bench.matrix_size": 8}
    formats.write_json(tmp_path / "config.json", settings | {"cache_dir": str(tmp_path)})
    config = ["--config", tmp_path / "config.json"]
    plan = program.run("nlptrain", "check", *config, "--memory_only", "--gpu_gb=1", "--ranks=2")
    bench = ["nlptrain-simulated", "bench", *config, "--device=cuda", "--output=-"]
    peak = json.loads(program.run(*bench, ranks=2).stdout)["peak_memory_bytes"]
    assert estimate_in(plan.stdout) == pytest.approx(peak, rel=0.15)
