"""A newcomer's way: clone, install, delete the checkout, and follow the README."""

import json
import os
import re
import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import pytest
from huggingface_hub import constants

import program
from pages import Page

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text(encoding="utf-8")
FIRST_COMMANDS, INSTALLING, *USING = re.findall(r"```sh\n(.*?)```", README, re.DOTALL)
PREDICTED = {
    "summarization": "test.jsonl",
    "glue": "glue_data/SST-2/dev.tsv",
    "classification": "test.csv",
    "lm": "valid.txt",
    "translation": "test.en",
    "chat": "test.jsonl",
}


@dataclass
class Site:
    home: Path
    archive: Path
    environment: dict

    def shell(self, script, folder, path=None, **options):
        folder.mkdir(exist_ok=True)
        environment = self.environment | {"PATH": f"{path or self.home}:/usr/bin:/bin"}
        command = ["env", "-C", folder, "bash", "-ec", script]
        return program.run(*command, environment=environment, **options)


def clone_of_working_tree(work):
    origin = work / "origin"
    listing = program.run("git", "-C", ROOT, "ls-files", "-zco", "--exclude-standard").stdout
    for name in filter(lambda name: (ROOT / name).is_file(), listing.split("\0")):
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, origin / name)
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in [["init"], ["add", "--force", "."], ["commit", "--message=all"]]:
        program.run(*git, *words)
    program.run("git", "clone", origin.as_uri(), work / "checkout")
    shutil.rmtree(origin)
    return work / "checkout"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    work = tmp_path_factory.mktemp("site")
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    environment = {
        "HOME": work,
        "XDG_CACHE_HOME": None,
        "NLPTRAIN_HOME": os.environ.get("NLPTRAIN_HOME", cache / "nlptrain"),
        "NLPTRAIN_PRESET": "release",
        "HF_HOME": constants.HF_HOME,
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    }
    checkout = clone_of_working_tree(work)
    script = f"{INSTALLING}\ncpack --config build/release/CPackConfig.cmake"
    program.run("env", "-C", checkout, "bash", "-ec", script, environment=environment)
    [archive] = checkout.glob("build/release/nlptrain-*.tar.gz")
    with tarfile.open(archive) as packed:
        packed.extractall(work / "unpacked", filter="data")
    shutil.rmtree(checkout)
    [unpacked] = (work / "unpacked").iterdir()
    return Site(work, unpacked, environment)


def test_the_readmes_first_commands_are_those_of_ci():
    ci = (ROOT / ".ci/run").read_text(encoding="utf-8")
    commands = [line.split("#")[0].strip() for line in FIRST_COMMANDS.splitlines()]
    assert [command for command in commands if command in ci] == commands != []


def test_the_readmes_other_commands_run(site, tmp_path):
    path_line = INSTALLING.splitlines()[-1]
    result = site.shell("\n".join([path_line, *USING]), tmp_path)
    assert "no errors" in result.stdout
    assert "\nbilling\t" in result.stdout
    assert "Das Haus ist klein." in result.stdout
    assert json.loads((tmp_path / "demo/run/results.json").read_text())["hardware"]["ranks"] == 2


def schema_of(site):
    schema = json.loads((site.archive / "share/nlptrain/config.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def read_commented(path):
    text = path.read_text(encoding="utf-8")
    return json.loads(re.sub(r'("(?:\\.|[^"\\])*")|//.*', lambda found: found[1] or "", text))


@pytest.mark.parametrize("task", PREDICTED)
def test_every_task_works_from_the_archive(task, site, tmp_path):
    script = f"""
        nlptrain init {task} .
        nlptrain check --config config.json
        nlptrain --config config.json --threads=1 --train.max_steps=10 --data.limit=64
        nlptrain predict --model run/model --input {PREDICTED[task]} --output out.jsonl \
          --threads=1 --data.limit=3
        nlptrain report run --output again.html"""
    assert "no errors" in site.shell(script, tmp_path, site.archive / "bin").stdout
    assert len(program.read_records(tmp_path / "out.jsonl")) == 3
    assert "finished at step 10" in Page(tmp_path / "again.html").text
    for config in ["config.json", "run/config.json"]:
        schema_of(site).validate(read_commented(tmp_path / config))


def test_the_schema_takes_the_shipped_configs_and_refuses_what_the_parser_does(site, tmp_path):
    schema = schema_of(site)
    shipped = sorted((site.archive / "share/nlptrain/configs").iterdir())
    assert [path.name for path in shipped] == sorted(path.name for path in ROOT.glob("configs/*"))
    for path in shipped:
        schema.validate(read_commented(path))
    for mistake in [
        {"train": {"bach_size": 1}},
        {"train.batch_size": 0},
        {"model": {"dropout": 1}},
        {"train": {"schedule": "step"}},
        {"data": {"name": "RTE"}},
    ]:
        assert not schema.is_valid({"task": "lm"} | mistake)
        (tmp_path / "c.json").write_text(json.dumps({"$schema": "s", "task": "lm"} | mistake))
        error = program.run("nlptrain", "check", "--config", tmp_path / "c.json", status=2).stderr
        assert f"c.json: {next(iter(mistake))}" in error


def test_an_installed_copy_finds_its_named_data_sets(site, tmp_path):
    config = site.archive / "share/nlptrain/configs/wikitext-2.json"
    script = f"nlptrain check --config {config} --download.offline"
    assert "not in the cache" in site.shell(script, tmp_path, site.archive / "bin", status=2).stderr


def test_the_version_names_the_libraries(site, tmp_path):
    lines = site.shell("nlptrain --version", tmp_path, site.archive / "bin").stdout.splitlines()
    assert re.fullmatch(r"nlptrain \d+\.\d+\.\d+", lines[0])
    assert {"libtorch", "mpi", "hdf5"} <= {line.split()[0] for line in lines}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("nlptrain ch", ["check"]),
        ("nlptrain init tr", ["translation"]),
        ("nlptrain --train.max_st", ["--train.max_steps"]),
        ("nlptrain predict --in", ["--input"]),
        ("nlptrain predict --train", ["--train.shard"]),
    ],
)
def test_bash_completes(typed, offered, site, tmp_path):
    script = f"""
        source {site.archive}/share/bash-completion/completions/nlptrain
        COMP_WORDS=({typed}) COMP_CWORD={typed.count(" ")}
        _nlptrain
        echo "${{COMPREPLY[@]}}" """
    assert site.shell(script, tmp_path).stdout.split() == offered


def test_the_man_page_has_every_flag_and_the_manual_and_licence_are_there(site):
    page = (site.archive / "share/man/man1/nlptrain.1").read_text().replace("\\-", "-")
    flags = set(re.findall(r"^  (--[\w.]+)", program.run("nlptrain", "sweep", "-h").stdout, re.M))
    assert len(flags) > 50
    assert [flag for flag in flags if flag not in page] == []
    assert "Apache License" in (site.archive / "share/doc/nlptrain/LICENSE").read_text()
    assert (site.archive / "share/doc/nlptrain/docs/configuration.md").exists()
