"""Adapters train as in PEFT, and move between it and nlptrain."""

import json
import shutil
from functools import partial

import h5py
import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import classifiers
import hosts
import language_models as lm
import llamas
import program
import toy
import translators
from peers.stories import write_jsonl
from recipe import STEPS, TOY_TOLERANCE, assert_follows, follow, in_batches
from tensors import assert_close

LORA = {"lora.rank": 3, "lora.alpha": 5}
CLASSES = ["cat", "dog", "eel"]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return llamas.write_toy(tmp_path_factory.mktemp("base"), "qwen2")


def with_adapter(model, adapter):
    adapted = peft.PeftModel.from_pretrained(model, adapter, is_trainable=True).eval()
    stored = load_file(adapter / "adapter_model.safetensors")
    loaded = peft.get_peft_model_state_dict(adapted)
    assert loaded.keys() == stored.keys()
    assert all(loaded[name].equal(stored[name]) for name in stored)
    return adapted


def check_training(work, settings, load, batches, loss_of, ranks=1):
    """From the adapter that the seed gives, which a step at a learning rate of 0 exports."""
    folder = settings["model.pretrained"]
    start = program.train(work / "start", settings | {"train.max_steps": 1, "train.lr": 0})
    run = program.train(work, settings, ranks=ranks)
    model = with_adapter(load(folder), start.model.with_name("adapter"))
    assert_follows(run, follow(model, batches, partial(loss_of, model), llamas.RATE), TOY_TOLERANCE)

    trained = with_adapter(load(folder), run.model.with_name("adapter"))
    assert loss_of(trained, batches[0]).item() == pytest.approx(
        loss_of(model, batches[0]).item(), 1e-4
    )
    merged = load(run.model).state_dict()
    for name, expected in trained.merge_and_unload().state_dict().items():
        assert_close(merged[name], expected, 1e-6, name)
    return run


@pytest.mark.parametrize(
    ("form", "targets", "ranks"),
    [("llama", None, 3), ("qwen3", "q_proj,v_proj,up_proj", 2), ("gpt2", None, 1)],
)
def test_language_models_follow_peft(form, targets, ranks, tmp_path):
    folder = (lm if form == "gpt2" else llamas).write_toy(tmp_path / "base", form)
    settings = llamas.settings_for(folder, tmp_path) | LORA | {"task": "lm", "model.dropout": 0}
    if targets:
        settings["lora.targets"] = targets
    batches = llamas.batches_of(folder, tmp_path)
    run = check_training(tmp_path, settings, llamas.load, batches, llamas.loss_of, ranks)
    with h5py.File(run.checkpoint(STEPS)) as checkpoint:
        assert all(".lora_" in name for name in checkpoint["weights"])
    automatic = peft.AutoPeftModelForCausalLM.from_pretrained(run.model.with_name("adapter"))
    assert automatic.peft_config["default"].r == 3


@pytest.mark.parametrize("family", [*classifiers.FAMILIES, "bart", "modernbert"])
def test_classifiers_follow_peft(family, tmp_path):
    folder = classifiers.write_toy(tmp_path / "base", family, CLASSES)
    rows = classifiers.toy_rows(15, CLASSES)
    data = classifiers.write_rows(tmp_path / "rows.csv", rows)
    settings = llamas.settings_for(folder, tmp_path) | LORA | {"model.dropout": 0}
    settings |= {"task": "classification", "data.text": "first,second"}
    settings |= {"data.train": data, "data.valid": data}
    tokenizer = AutoTokenizer.from_pretrained(folder)

    def loss_of(model, batch):
        logits = classifiers.logits_of(model, tokenizer, classifiers.pairs_of(batch), llamas.WINDOW)
        targets = torch.tensor([CLASSES.index(row["label"]) for row in batch])
        return torch.nn.functional.cross_entropy(logits, targets)

    load = AutoModelForSequenceClassification.from_pretrained
    check_training(tmp_path, settings, load, in_batches(rows, llamas.BATCH_SIZE), loss_of)


@pytest.mark.parametrize("family", ["t5", "bart", "marian", "mt5"])
def test_encoder_decoders_follow_peft(family, tmp_path):
    if family == "t5":
        folder = translators.write_toy(tmp_path / "base", "gated-untied")
    else:
        folder = translators.write_other_toy(tmp_path / "base", family)
    pairs = translators.toy_pairs(15)
    settings = llamas.settings_for(folder, tmp_path) | LORA | {"model.dropout": 0}
    settings |= {
        "task": "translation",
        "data.train": translators.write_aligned(tmp_path / "a", pairs),
    }
    del settings["data.valid"], settings["data.max_length"]
    check_training(
        tmp_path,
        settings,
        transformers.AutoModelForSeq2SeqLM.from_pretrained,
        in_batches(translators.encode(folder, pairs), llamas.BATCH_SIZE),
        translators.loss_of,
    )


def valid_loss(work, settings, model):
    run = program.train(work, settings | {"model.pretrained": model}, command="eval")
    return json.loads(run.stdout)["valid"]["loss"]


@pytest.mark.parametrize("task", ["summarization", "lm", "classification"])
def test_an_adapter_and_its_merged_model_score_as_the_run_did(task, tmp_path):
    data = write_jsonl(tmp_path / "stories.jsonl", toy.stories(6, seed=1))
    own = toy.DECODER | {"generate.min_length": 0, "generate.max_length": 5}
    if task == "lm":
        data, own = llamas.settings_for(None, tmp_path)["data.train"], {}
    if task == "classification":
        rows = classifiers.toy_rows(9, CLASSES)
        data, own = classifiers.write_rows(tmp_path / "rows.csv", rows), {"data.text": "first"}
    common = {"task": task, "data.valid": data, "data.max_length": 60} | own
    training = {"model.pretrained": lm.write_toy(tmp_path / "base", "bert"), "data.train": data}
    training |= {"train.max_steps": 5, "train.schedule": "constant", "train.lr": 0.01}
    run = program.train(tmp_path, common | training | LORA | {"train.warmup_steps": 0})
    for name in ("adapter", "model"):
        actual = valid_loss(tmp_path / f"{name}-eval", common, run.model.with_name(name))
        assert actual == pytest.approx(run.results()["valid"]["loss"], rel=1e-5)


def write_peft_adapter(base, folder, **options):
    torch.manual_seed(0)
    config = peft.LoraConfig(r=4, lora_alpha=3, init_lora_weights=False, **options)
    peft.get_peft_model(llamas.load(base), config).save_pretrained(folder)
    return folder


def test_an_adapter_of_pefts_is_trained_further(base, tmp_path):
    targets = {"target_modules": r".*\.1\..*(k|down)_proj", "use_rslora": True}
    adapter = write_peft_adapter(base, tmp_path / "theirs", **targets)
    run = lm.train(tmp_path, llamas.settings_for(adapter, tmp_path))
    model, batches = with_adapter(llamas.load(base), adapter), llamas.batches_of(base, tmp_path)
    assert_follows(
        run, follow(model, batches, partial(llamas.loss_of, model), llamas.RATE), TOY_TOLERANCE
    )
    ours = with_adapter(llamas.load(base), run.model.with_name("adapter"))
    expected = llamas.loss_of(model, batches[0]).item()
    assert llamas.loss_of(ours, batches[0]).item() == pytest.approx(expected, rel=1e-4)


def test_mistakes_are_named(base, tmp_path):
    adapter = partial(write_peft_adapter, base, target_modules=["q_proj"])
    with_embeddings = adapter(tmp_path / "c", target_modules=["q_proj", "embed_tokens"])
    for change, message in [
        ({"lora.rank": 2, "lora.targets": "query"}, '"query" is not a projection'),
        ({"lora.alpha": 2}, "lora.rank: missing"),
        (LORA | {"model.pretrained": None}, "adapters need a trained model"),
        ({"model.pretrained": adapter(tmp_path / "a", use_dora=True)}, "use_dora must be unset"),
        (LORA | {"model.pretrained": adapter(tmp_path / "b")}, "an adapter of rank 4"),
        ({"model.pretrained": with_embeddings}, "has the tensor model.embed_tokens."),
    ]:
        run = lm.train(tmp_path, llamas.settings_for(base, tmp_path) | change, status=2)
        assert message in run.stderr

    theirs = adapter(tmp_path / "run" / "adapter")
    before = (theirs / "adapter_model.safetensors").read_bytes()
    settings = llamas.settings_for(base, tmp_path) | LORA | {"overwrite": True}
    assert "is not this job's own" in lm.train(tmp_path, settings, status=2).stderr
    further = llamas.settings_for(theirs, tmp_path)
    assert "would write over it" in lm.train(tmp_path, further, status=2).stderr
    assert (theirs / "adapter_model.safetensors").read_bytes() == before


def test_a_killed_run_resumes_to_the_same_bytes_but_not_on_another_base(base, tmp_path):
    own = shutil.copytree(base, tmp_path / "base")
    settings = llamas.settings_for(own, tmp_path) | LORA | {"lora.dropout": 0.2}
    settings |= {"task": "lm", "train.max_steps": 150, "train.save_every": 5, "eval.every": 40}
    unbroken = program.train(tmp_path / "unbroken", settings)
    folder = tmp_path / "run"
    command = ["nlptrain", "--config", tmp_path / "unbroken/config.json", "--output_dir", folder]
    with program.started(*command, *program.flags(settings), log=tmp_path / "log"):
        hosts.wait_for(lambda: any(folder.glob("checkpoints/step-*")), (tmp_path / "log").read_text)
    assert not (folder / "results.json").exists()

    shard = next(own.glob("model-00001-*"))
    save_file({name: tensor + 1 for name, tensor in load_file(shard).items()}, shard)
    assert "belongs to a different run" in program.train(tmp_path, settings, status=2).stderr
    run = program.train(tmp_path, settings | {"model.pretrained": base})
    assert "resuming from" in run.stderr
    files = ["adapter/adapter_model.safetensors", "model/model.safetensors"]
    expected = [(unbroken.model.parent / name).read_bytes() for name in files]
    assert [(folder / name).read_bytes() for name in files] == expected

    shutil.rmtree(run.model)
    program.train(tmp_path, settings | {"model.pretrained": base})
    assert (folder / files[1]).read_bytes() == expected[1]
    without = program.train(
        tmp_path, llamas.settings_for(base, tmp_path) | {"task": "lm", "overwrite": True}
    )
    assert not any(without.model.with_name("adapter").glob("*"))
