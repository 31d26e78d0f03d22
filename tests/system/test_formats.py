"""Files that earlier builds wrote still work, and those of later builds are refused unharmed."""

import json
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import format_fixtures as formats
import program
from digests import digest_of
from file_server import files_in

NEWER = r"its format, 1000, is newer than this nlptrain's, \d+; upgrade nlptrain"
CHECKPOINT = formats.FOLDER / "checkpoint-1/words"
TRAIN = ["nlptrain", "--config", CHECKPOINT / "config.json"]


@pytest.fixture(autouse=True)
def _work(tmp_path):
    with formats.working_in(tmp_path):
        yield


def each(kind):
    fixtures = formats.fixtures_of(kind)
    names = [str(fixture.relative_to(formats.FOLDER)) for fixture in fixtures]
    return pytest.mark.parametrize("fixture", fixtures, ids=names)


def recorded(fixture):
    return pytest.approx(formats.read_json(fixture / "expected.json"), rel=1e-4)


def flatten(config, prefix=""):
    for key, value in config.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def make_model_newer(model):
    """With a task that this build does not know, as a later one might have."""
    config = formats.read_json(model / "config.json")
    formats.write_json(model / "config.json", config | {"nlptrain_format_version": 1000})
    formats.write_json(model / "nlptrain.json", {"task": "a later task"})


@each("checkpoint")
def test_a_checkpoint_is_resumed(fixture):
    assert formats.train(fixture) == recorded(fixture)


def test_a_run_whose_input_was_guessed_at_resumes_once_the_encoding_is_named():
    """Its labels are in Windows-1252, -1 is among them, and a `query` column is ignored."""
    fixture = formats.FOLDER / "guessed-1"
    shutil.copy(fixture / "rows.csv", ".")
    shutil.copytree(fixture / "checkpoints", "run/checkpoints")
    command = ["nlptrain", "--config", fixture / "config.json"]
    assert "data.encoding" in program.run(*command, status=2).stderr
    program.run(*command, "--data.encoding=windows-1250", status=2)
    for steps in [formats.SAVED_STEP + 2, formats.SAVED_STEP + formats.COMPARED_STEPS]:
        program.run(*command, "--data.encoding=windows-1252", f"--train.max_steps={steps}")
    assert formats.losses_of(program.Run(Path("run"), "")) == recorded(fixture)


@each("model")
def test_a_model_scores_and_predicts(fixture):
    assert formats.use_model(fixture) == recorded(fixture)


@each("config")
def test_a_config_keeps_its_meaning(fixture):
    assert formats.train(fixture) == recorded(fixture)
    old = dict(flatten(formats.read_json(fixture / "config.json")))
    new = dict(flatten(formats.read_json(Path("run/config.json"))))
    old["train.max_steps"] = formats.COMPARED_STEPS
    assert {key: new[key] for key in old} == old


@each("sweep")
def test_a_sweep_finds_its_trials_and_its_zip_predicts(fixture):
    found = formats.use_sweep(fixture)
    assert found["begun"] == []
    expected = formats.read_json(fixture / "expected.json")
    # The first release wrote no direction.
    expected["groups"] = [{"direction": "max"} | group for group in expected["groups"]]
    assert found == expected


def test_every_version_up_to_this_builds_has_its_fixtures():
    # Only a sharded checkpoint is of the latest format.
    program.run(*TRAIN, "--train.max_steps=1", "--train.shard=parameters", ranks=2)
    for kind, latest in formats.versions_written(program.Run(Path("run"), "")).items():
        versions = {fixture.parent.name for fixture in formats.fixtures_of(kind)}
        wanted = {f"{kind}-{version}" for version in range(1, latest + 1)}
        assert versions == wanted, "tests/fixtures/README.md says how to add fixtures"


def test_a_newer_checkpoint_is_not_passed_over_for_an_older_one():
    formats.train(CHECKPOINT)
    newest = max(Path("run/checkpoints").iterdir())
    with h5py.File(newest, "r+") as file:
        manifest = json.dumps({"format_version": 1000}).encode()
        file.clear()
        file["manifest"] = np.frombuffer(manifest, np.uint8)
        file["manifest_digest"] = np.frombuffer(digest_of(manifest), np.uint8)
    before = files_in(Path("run"))
    message = program.run(*TRAIN, "--train.max_steps=300", ranks=2, status=2).stderr
    assert len(re.findall(f"{newest}: {NEWER}", message)) == 1
    assert files_in(Path("run")) == before


def test_a_newer_model_is_neither_used_nor_replaced():
    formats.train(CHECKPOINT)
    make_model_newer(Path("run/model"))
    Path("run/output.txt").write_text("earlier output\n")
    before = files_in(Path("run"))
    paths = ["--model", "run/model", "--input", "data/valid.jsonl", "--output", "run/output.txt"]
    for command in [
        ["nlptrain", "predict", *paths],
        ["nlptrain", "eval", *TRAIN[1:], "--model.pretrained=run/model"],
        [*TRAIN, "--model.pretrained=run/model", "--output_dir=run/next"],
        [*TRAIN, "--train.max_steps=300"],
    ]:
        message = program.run(*command, status=2).stderr
        assert re.search(f"run/model/config.json: {NEWER}", message), command
        assert files_in(Path("run")) == before


@pytest.mark.parametrize("name", ["config.json", "config.yaml"])
def test_a_newer_config_is_refused_and_the_present_version_accepted(name):
    config = formats.read_json(CHECKPOINT / "config.json")
    command = ["nlptrain", "--config", name, "--train.max_steps=1"]
    formats.write_json(Path(name), config | {"format_version": 1})
    program.run(*command)
    before = files_in(Path("run"))
    for change, message in [
        ({"format_version": 1000, "task": "a later task"}, f"{name}: {NEWER}"),
        ({"format_version": "next"}, f"{name}: format_version: expected a whole number"),
        ({"a_later_key": 1}, f"{name}: a_later_key: no such key"),
    ]:
        formats.write_json(Path(name), config | change)
        assert re.search(message, program.run(*command, status=2).stderr)
        assert files_in(Path("run")) == before
