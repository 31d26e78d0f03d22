"""A job never starts from weights that are damaged, and reads and writes only where it should."""

import json
import shutil
import zipfile

import pytest
import torch
from safetensors.torch import load_file, save_file

import language_models
import tiny_tasks
from shards import write_shards
from tiny_tasks import assert_named_once_before_training

WEIGHTS = "model.safetensors"
TENSOR = "encoder.layer.1.output.dense.weight"


def cut_short(folder):
    (folder / WEIGHTS).write_bytes((folder / WEIGHTS).read_bytes()[:-100])
    return [folder / WEIGHTS, "damaged"]


def leave_a_git_pointer(folder):
    (folder / WEIGHTS).write_text(f"oid sha256:{'0' * 64}\nsize 440449768\n")
    return [folder / WEIGHTS, "Git LFS"]


def remove_the_file(folder):
    (folder / WEIGHTS).unlink()
    return [folder, f"no {WEIGHTS}"]


def spoil_a_value(folder):
    weights = load_file(folder / WEIGHTS)
    weights[TENSOR][3, 5] = torch.nan
    save_file(weights, folder / WEIGHTS)
    return [folder / WEIGHTS, TENSOR, "NaN"]


def take_weights(folder):
    weights = {name: tensor.clone() for name, tensor in load_file(folder / WEIGHTS).items()}
    (folder / WEIGHTS).unlink()
    return weights


def lose_a_shard(folder):
    write_shards(take_weights(folder), folder / WEIGHTS, save_file)
    shard = folder / "model-00002-of-00003.safetensors"
    shard.unlink()
    return [shard]


def index_a_file_outside(folder):
    names = load_file((folder / WEIGHTS).rename(folder.parent / WEIGHTS))
    index = folder / f"{WEIGHTS}.index.json"
    index.write_text(json.dumps({"weight_map": dict.fromkeys(names, f"../{WEIGHTS}")}))
    return [index, f"../{WEIGHTS}"]


def add_a_member(folder, name):
    torch.save(take_weights(folder), folder / "pytorch_model.bin")
    with zipfile.ZipFile(folder / "pytorch_model.bin", "a") as archive:
        archive.writestr(name, "stray")
    return [folder / "pytorch_model.bin", name]


def add_a_member_above(folder):
    return add_a_member(folder, "pytorch_model/../../stray.txt")


def add_an_absolute_member(folder):
    return add_a_member(folder, str(folder.parent / "stray.txt"))


def start_from(folder, task, tmp_path):
    data = tiny_tasks.write_rows(tmp_path / "rows.jsonl", task, 4)
    settings = {"model.pretrained": folder, "data.train": data}
    return tiny_tasks.train(tmp_path / "work", task, settings, status=2)


@pytest.mark.parametrize(
    "damage",
    [
        cut_short,
        leave_a_git_pointer,
        remove_the_file,
        spoil_a_value,
        lose_a_shard,
        index_a_file_outside,
        add_a_member_above,
        add_an_absolute_member,
    ],
)
def test_damage_is_named(damage, toy_bert, tmp_path):
    folder = shutil.copytree(toy_bert, tmp_path / "model")
    named = damage(folder)
    assert_named_once_before_training(start_from(folder, "classification", tmp_path), *named)
    assert not list(tmp_path.rglob("stray.txt"))


@pytest.mark.parametrize(
    ("task", "family", "tensor"),
    [
        ("classification", "bert", f"bert.{TENSOR}"),
        ("lm", "bert", "cls.predictions.transform.dense.weight"),
        ("lm", "gpt2", "transformer.h.1.mlp.c_proj.bias"),
    ],
)
def test_a_missing_tensor_is_named(task, family, tensor, tmp_path):
    folder = language_models.write_toy(tmp_path / "model", family)
    weights = take_weights(folder)
    del weights[tensor]
    save_file(weights, folder / WEIGHTS)
    assert_named_once_before_training(start_from(folder, task, tmp_path), folder, tensor)
