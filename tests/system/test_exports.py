"""An exported model's card, the revisions behind it, and checkpoints as models."""

import json
import zipfile

import pytest
from huggingface_hub import ModelCard

import program
import tiny_tasks
from file_server import ISOLATED, files_in
from mock_hub import COMMIT, NAME, MockDataHub, MockHub

WEIGHTS = "model.safetensors"


@pytest.fixture
def rows(tmp_path):
    return tiny_tasks.write_rows(tmp_path / "rows.jsonl", "classification", 12)


def reaching(hub, tmp_path):
    return ISOLATED | {"HF_ENDPOINT": hub.url, "HF_HOME": tmp_path / "home", "HF_HUB_CACHE": None}


@pytest.mark.parametrize("name", [NAME, f"{NAME}@{COMMIT}"])
def test_the_card_and_results_name_the_base_and_its_revision(name, rows, toy_bert, tmp_path):
    settings = {"model.pretrained": name, "data.train": rows, "data.valid": rows}
    with MockHub(toy_bert) as hub:
        environment = reaching(hub, tmp_path)
        run = tiny_tasks.train(tmp_path, "classification", settings, environment=environment)
    assert any("/main/" in request.path for request in hub.requests) == (name == NAME)
    assert run.results()["revisions"] == {name: COMMIT}

    card = ModelCard.load(run.model / "README.md")
    assert (card.data.base_model, card.data.pipeline_tag) == (NAME, "text-classification")
    accuracy = f"| valid | 12 | accuracy | {run.results()['valid']['accuracy']:.4f} |"
    for part in [COMMIT, accuracy, '"rows.jsonl"', '"train.lr": 0.003']:
        assert part in card.text
    assert str(tmp_path) not in card.text

    settings["model.pretrained"] = f"{NAME}@{COMMIT}"
    offline = environment | {"HF_HUB_OFFLINE": "1"}
    again = tiny_tasks.train(tmp_path / "pinned", "classification", settings, environment=offline)
    assert files_in(again.model)[WEIGHTS] == files_in(run.model)[WEIGHTS]


def test_a_revision_that_the_hub_lacks_is_refused(rows, toy_bert, tmp_path):
    settings = {"model.pretrained": f"{NAME}@v9", "data.train": rows}
    with MockHub(toy_bert) as hub:
        options = {"environment": reaching(hub, tmp_path), "status": 2}
        run = tiny_tasks.train(tmp_path, "classification", settings, **options)
    tiny_tasks.assert_named_once_before_training(run, NAME, "v9")


def test_an_adapter_keeps_the_revision_of_its_base(rows, toy_bert, tmp_path):
    settings = {"model.pretrained": f"{NAME}@{COMMIT}", "data.train": rows, "lora.rank": 2}
    with MockHub(toy_bert) as hub:
        environment = reaching(hub, tmp_path)
        run = tiny_tasks.train(tmp_path, "classification", settings, environment=environment)
        program.predict(run.folder / "adapter", rows, tmp_path, {}, environment=environment)
    config = json.loads((run.folder / "adapter/adapter_config.json").read_text())
    assert (config["base_model_name_or_path"], config["revision"]) == (NAME, COMMIT)
    assert not any("/main/" in request.path for request in hub.requests)


def test_results_name_the_revision_of_hub_data_from_the_cache_too(rows, tmp_path):
    address = "hf://datasets/owner/tickets/rows.jsonl"
    settings = {"data.train": address, "cache_dir": tmp_path / "cache"}
    with MockDataHub({"owner/tickets/rows.jsonl": rows.read_bytes()}) as hub:
        for job, offline in [("first", None), ("second", "1")]:
            environment = reaching(hub, tmp_path) | {"HF_HUB_OFFLINE": offline}
            run = tiny_tasks.train(
                tmp_path / job, "classification", settings, environment=environment
            )
            assert run.results()["revisions"] == {address: COMMIT}


def test_a_card_follows_the_run_until_someone_edits_it(rows, tmp_path):
    def card_after(steps):
        settings = {"data.train": rows, "train.max_steps": steps}
        return tiny_tasks.train(tmp_path, "classification", settings).model / "README.md"

    card_after(1)
    card = card_after(2)
    assert '"step": 2' in card.read_text()
    edited = card.read_text().replace("# A model", "# My model")
    card.write_text(edited)
    assert card_after(3).read_text() == edited


@pytest.mark.parametrize(
    ("task", "changes"),
    [
        ("summarization", {}),
        ("lm", {"train.shard": "parameters"}),
        ("classification", {"lora.rank": 2}),
    ],
)
def test_a_checkpoint_becomes_the_model_of_a_run_that_ends_there(task, changes, toy_bert, tmp_path):
    settings = changes | {"data.train": tiny_tasks.write_rows(tmp_path / "rows.jsonl", task, 12)}
    if "lora.rank" in changes:
        settings["model.pretrained"] = toy_bert
    short = tiny_tasks.train(tmp_path / "short", task, settings | {"train.max_steps": 2})
    run = tiny_tasks.train(tmp_path, task, settings | {"train.max_steps": 4, "train.save_every": 2})
    before = files_in(run.folder)

    export = ["nlptrain", "export", "--model", run.checkpoint(2), "--output"]
    program.run(*export, tmp_path / "early")
    exported, expected = files_in(tmp_path / "early"), files_in(short.model)
    assert '"step": 2' in exported["README.md"].decode()
    assert exported | {"README.md": None} == expected | {"README.md": None}
    program.run(*export, tmp_path / "early.zip", ranks=2)
    with zipfile.ZipFile(tmp_path / "early.zip") as packed:
        assert packed.read(WEIGHTS) == expected[WEIGHTS]
    assert "is there already" in program.run(*export, run.model, status=2).stderr
    assert files_in(run.folder) == before
