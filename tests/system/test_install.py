"""A newcomer's way: clone, install, lose the checkout and the cache, and follow the manual."""

import json
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import pytest
from huggingface_hub import constants

import classifiers
import exhaustive
import hosts
import program
from pages import Page

ROOT = Path(__file__).parents[2]


def commands_in(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


FIRST_COMMANDS, INSTALLING, *USING = commands_in("README.md")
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
        hide = f"mount -t tmpfs none {shlex.quote(str(environment['NLPTRAIN_HOME']))}"
        command = ["env", "-C", folder, "bash", "-ec", f"{hide}\n{script}"]
        alone = ["unshare", "--map-root-user", "--mount"]
        return program.run(*command, launcher=alone, environment=environment, **options)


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
        "OMPI_ALLOW_RUN_AS_ROOT": 1,
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    }
    checkout = clone_of_working_tree(work)
    pack = "cpack --config build/release/CPackConfig.cmake -D CPACK_ARCHIVE_COMPRESSION_LEVEL=1"
    script = f"""
        {INSTALLING}
        scripts/with-env {pack}
        mkdir ~/unpacked && tar -xf build/release/nlptrain-*.tar.gz -C ~/unpacked"""
    program.run("env", "-C", checkout, "bash", "-ec", script, environment=environment)
    shutil.rmtree(checkout)
    [unpacked] = (work / "unpacked").iterdir()
    yield Site(work, unpacked, environment)
    shutil.rmtree(work)


def conda_environment(site, work):
    """Building the package compiles everything again, without the compiler cache."""
    checkout = clone_of_working_tree(work)
    environment = program.variables(site.environment | {"HOME": Path.home()})
    subprocess.run([checkout / "scripts/package"], env=environment, timeout=3600, check=True)
    channel = (checkout / "dist").rename(work / "channel")
    shutil.rmtree(checkout)
    channels = ["--override-channels", "--channel", channel, "--channel", "conda-forge"]
    program.run("micromamba", "create", "--yes", "--prefix", work / "env", *channels, "nlptrain")
    return work / "env"


@pytest.mark.parametrize("way", exhaustive.cases(["prefix", "archive"], ["conda"]))
def test_the_main_job_runs_on_two_ranks(way, site, tmp_path):
    prefixes = {"prefix": site.home / ".local/nlptrain", "archive": site.archive}
    prefix = prefixes.get(way) or conda_environment(site, tmp_path)
    script = """
        nlptrain init summarization .
        mpirun -np 2 nlptrain --config config.json --threads=1 --train.max_steps=10 --data.limit=32
        ldd "$(command -v nlptrain)" """
    loaded = site.shell(script, tmp_path / "job", prefix / "bin").stdout
    results = program.Run(tmp_path / "job/run", "").results()
    assert (results["hardware"]["ranks"], results["step"]) == (2, 10)
    assert "rouge2" in results["test"]
    of_the_host = re.findall(rf"(\S+)\.so\S* => (?!{re.escape(str(prefix))})", loaded)
    glibc = {"libc", "libdl", "libm", "libpthread", "libresolv", "librt", "libutil"}
    assert set(of_the_host) <= glibc
    assert list(prefix.glob("bin/*g++*")) == []


def test_the_archive_runs_on_two_hosts(site, tmp_path):
    site.shell("nlptrain init lm .", tmp_path, site.archive / "bin")
    agent = tmp_path / "agent"
    agent.write_text(hosts.AGENT)
    agent.chmod(0o755)
    os.mkfifo(f"{agent}.pipe")
    bare = ["env", "-i", f"HOME={tmp_path}", "PATH=/usr/bin:/bin"]
    mpirun = [site.archive / "bin/mpirun", "--allow-run-as-root", "--host", "alpha,beta"]
    mpirun += ["--bind-to", "none", "--prtemca", "plm_ssh_agent", agent]
    train = [site.archive / "bin/nlptrain", "--config=config.json", "--threads=1"]
    hosts.require()
    with hosts.linked_pair(tmp_path) as (alpha, beta):
        for host in (alpha, beta):
            host.make_private(site.environment["NLPTRAIN_HOME"])
        beta.start(*bare, "sh", f"{agent}.pipe", log=tmp_path / "agent.log")
        alpha.run(*bare, *mpirun, *train, "--train.max_steps=2", folder=tmp_path)
    assert "on beta" in (tmp_path / "run/train.log").read_text()
    assert program.Run(tmp_path / "run", "").results()["hardware"]["ranks"] == 2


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
    assert [path.name for path in (tmp_path / "runs").iterdir()] == ["trial"]


def test_the_migration_guides_commands_run(site, tmp_path):
    tickets = [{"text": f"Ticket {n} is late", "label": "ab"[n % 2]} for n in range(24)]
    classifiers.write_rows(tmp_path / "train.csv", tickets[:16])
    classifiers.write_rows(tmp_path / "dev.csv", tickets[16:])
    turns = [{"user": f"What is {n} + 1?", "assistant": f"It is {n + 1}."} for n in range(20)]
    chats = [[{"role": role, "content": text} for role, text in one.items()] for one in turns]
    classifiers.write_rows(tmp_path / "chats.jsonl", [{"messages": chat} for chat in chats])
    site.shell("\n".join(commands_in("docs/migrating.md")), tmp_path, site.archive / "bin")
    assert "accuracy" in program.Run(tmp_path / "runs/tickets", "").results()["valid"]
    chat = program.Run(tmp_path / "runs/sft", "")
    assert (chat.folder / "adapter/adapter_model.safetensors").exists()
    assert chat.predictions("samples")[0]["prediction"] in Page(chat.folder / "report.html").text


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
    version = lines[0].removeprefix("nlptrain ")
    assert f'version: "{version}"' in (ROOT / "recipe/recipe.yaml").read_text()
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text()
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
