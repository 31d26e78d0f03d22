"""Models are fetched once, verified, and kept where huggingface_hub finds them."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import peft
import pytest
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load, save_file
from tokenizers.pre_tokenizers import ByteLevel

import llamas
import program
import toy
from file_server import ISOLATED, FileServer, Reply
from mock_hub import COMMIT, NAME, MockHub
from peers.stories import write_jsonl
from shards import write_shards

MODEL_FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
TOKEN = "made-up-token"


@pytest.fixture
def hub(toy_bert):
    with MockHub(toy_bert) as server:
        yield server


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "home" / "hub"


@pytest.fixture
def environment(hub, cache):
    return ISOLATED | {"HF_ENDPOINT": hub.url, "HF_HOME": cache.parent, "HF_HUB_CACHE": None}


@pytest.fixture
def train(environment, tmp_path):
    stories = write_jsonl(tmp_path / "train.jsonl", toy.stories(2, seed=0))

    def run(job="job", name=NAME, **options):
        settings = {
            "model.pretrained": name,
            "data.train": stories,
            "data.max_length": 64,
            "train.max_steps": 1,
            **toy.DECODER,
        }
        return program.train(tmp_path / job, settings, environment=environment, **options)

    return run


def assert_cached(hub, cache):
    for file in MODEL_FILES:
        path = hf_hub_download(NAME, file, cache_dir=cache, local_files_only=True)
        assert Path(path).read_bytes() == hub.files[file]
    assert len(list(cache.glob("*/blobs/*"))) == len(MODEL_FILES)


def test_a_benchmark_downloads_the_config_alone(hub, cache, train):
    train(command="bench")
    assert hub.downloads() == ["config.json"]
    train()
    assert_cached(hub, cache)


@pytest.mark.parametrize("is_adapter", [False, True])
def test_a_decoder_or_its_adapter_comes_with_its_chat_template(is_adapter, tmp_path):
    served = base = llamas.write_toy(tmp_path / "base", "llama")
    if is_adapter:
        served = tmp_path / "adapter"
        adapters = peft.LoraConfig(target_modules=["q_proj"])
        peft.get_peft_model(llamas.load(base), adapters).save_pretrained(served)
    template = "{% for m in messages %}{{ m.role }}: {{ m.content }}</s>{% endfor %}"
    template += "{{ 'assistant:' if add_generation_prompt }}"
    (served / "chat_template.jinja").write_text(template)
    (tmp_path / "rows.csv").write_text("prompt,completion\nba,de\n")
    settings = {"task": "chat", "model.pretrained": NAME, "data.train": tmp_path / "rows.csv"}
    with MockHub(served) as hub:
        variables = ISOLATED | {"HF_ENDPOINT": hub.url, "HF_HUB_CACHE": tmp_path / "hub"}
        run = program.train(tmp_path, settings, environment=variables)
    assert (run.model / "chat_template.jinja").read_text() == template
    assert run.model.with_name("adapter").exists() == is_adapter


def test_two_ranks_download_once_into_the_standard_cache(hub, cache, train):
    train(ranks=2)
    assert sorted(hub.downloads()) == MODEL_FILES
    assert_cached(hub, cache)


def test_two_jobs_share_one_download(hub, cache, train):
    with ThreadPoolExecutor() as pool:
        list(pool.map(train, ["first", "second"]))
    assert sorted(hub.downloads()) == MODEL_FILES
    assert_cached(hub, cache)


@pytest.mark.parametrize("offline", [None, "1"])
def test_a_cached_model_needs_no_request(hub, environment, train, offline):
    train("first")
    hub.requests.clear()
    environment["HF_HUB_OFFLINE"] = offline
    train("second")
    assert hub.requests == []


def test_a_cache_that_huggingface_hub_filled_needs_no_request(hub, cache, train, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    for file in MODEL_FILES:
        hf_hub_download(NAME, file, cache_dir=cache, endpoint=hub.url, token=False)
    hub.requests.clear()
    train()
    assert hub.requests == []


def test_offline_with_an_empty_cache_makes_no_request(hub, environment, train):
    environment["HF_HUB_OFFLINE"] = "1"
    assert "HF_HUB_OFFLINE" in train(status=2).stderr
    assert hub.requests == []


def test_tokenize_leaves_the_weights_alone(hub, environment):
    expected = [toy.VOCABULARY.index(token) for token in ["[CLS]", "ba", "##x", "[SEP]"]]
    assert program.tokenize(NAME, ["bax"], environment=environment) == [expected]
    assert "model.safetensors" not in hub.downloads()


def replace_weights(hub, folder, file, sharded):
    """Serves the same weights as `file` or its shards, and returns the new files' names."""
    weights = load(hub.files.pop("model.safetensors"))
    save = torch.save if file.endswith(".bin") else save_file
    folder.mkdir()
    if sharded:
        write_shards(weights, folder / file, save)
    else:
        save(weights, folder / file)
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    hub.files |= files
    return set(files)


@pytest.mark.parametrize(
    ("file", "sharded"),
    [("pytorch_model.bin", False), ("pytorch_model.bin", True), ("model.safetensors", True)],
)
def test_other_weight_files_are_fetched_once(hub, train, tmp_path, file, sharded):
    files = replace_weights(hub, tmp_path / "weights", file, sharded)
    train("first")
    assert files <= set(hub.downloads())
    hub.requests.clear()
    train("second")
    assert hub.requests == []


def test_pytorch_weights_are_left_alone_beside_safetensors(hub, train):
    hub.files["pytorch_model.bin"] = b"never fetched"
    train()
    assert sorted(hub.downloads()) == MODEL_FILES


def test_a_mirror_may_refuse_the_files_that_it_lacks(hub, train, tmp_path):
    replace_weights(hub, tmp_path / "weights", "pytorch_model.bin", sharded=False)
    for file in ["nlptrain.json", "model.safetensors", "model.safetensors.index.json"]:
        hub.faults["HEAD", file] = [403]
    train()
    assert "pytorch_model.bin" in hub.downloads()


def test_a_repository_without_weights_says_which_would_do(hub, train):
    del hub.files["model.safetensors"]
    assert "model.safetensors or pytorch_model.bin" in train(status=2).stderr


def test_a_byte_level_vocabulary_comes_with_its_merges(hub, environment):
    tokens = [*ByteLevel.alphabet(), "ab", "<|endoftext|>"]
    ids = {token: id_ for id_, token in enumerate(tokens)}
    hub.files = {
        "config.json": b'{"model_type": "gpt2"}',
        "vocab.json": json.dumps(ids).encode(),
    }
    options = {"environment": environment}
    error = program.run("nlptrain", "tokenize", "--model", NAME, status=2, **options).stderr
    assert "vocab.json and merges.txt" in error

    hub.name = "owner/whole"
    hub.files["merges.txt"] = b"#version: 0.2\na b\n"
    assert program.tokenize(hub.name, ["aba"], **options) == [[ids["ab"], ids["a"]]]


@pytest.mark.parametrize(
    "name",
    [
        "google-bert/bert-base-uncased",
        "distilbert/distilbert-base-uncased",
        "distilbert/distilroberta-base",
        "FacebookAI/roberta-base",
        "openai-community/gpt2",
    ],
)
def test_an_early_model_answers_to_its_short_name(hub, environment, name):
    hub.name = name
    short = name.partition("/")[2]
    ids = program.tokenize(short, ["bax"], environment=environment)
    assert "tokenizer.json" in hub.downloads()
    hub.requests.clear()
    for spelling in [short, name]:
        assert program.tokenize(spelling, ["bax"], environment=environment) == ids
    assert hub.requests == []


def test_a_model_cached_by_its_short_name_answers_to_its_full_one(hub, environment):
    hub.name = "roberta-base"
    ids = program.tokenize(hub.name, ["bax"], environment=environment)
    hub.requests.clear()
    assert program.tokenize("FacebookAI/roberta-base", ["bax"], environment=environment) == ids
    assert hub.requests == []


def test_a_missing_model_is_named_once(cache, train):
    run = train(name="owner/absent", ranks=2, status=2)
    assert run.stderr.count("no such model") == 1
    assert "owner/absent" in run.stderr
    assert not list(cache.glob("models--*"))


def test_withheld_weights_are_not_called_missing(hub, train):
    hub.faults["HEAD", "model.safetensors"] = [403]
    error = train(status=2).stderr
    assert "model.safetensors: HTTP 403" in error
    assert "HF_TOKEN" in error


@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer.json"])
def test_a_wrong_digest_is_refused_and_not_kept(hub, cache, train, file):
    hub.faults["GET", file] = ["corrupt"] * 10
    error = train(status=1).stderr
    assert file in error
    assert "checksum" in error
    assert all(blob.read_bytes() in hub.files.values() for blob in cache.glob("*/blobs/*"))

    hub.faults.clear()
    train()
    assert_cached(hub, cache)


@pytest.mark.parametrize(
    ("method", "fault"), [("HEAD", 503), ("GET", 503), ("GET", 429), ("GET", "cut")]
)
def test_a_passing_fault_is_retried(hub, cache, train, method, fault):
    hub.faults[method, "model.safetensors"] = faults = [fault]
    train()
    assert faults == []
    assert_cached(hub, cache)


def test_a_spent_rate_limit_is_waited_out(hub, environment):
    hub.faults["HEAD", "config.json"] = [Reply(429, {"RateLimit": '"resolvers";r=0;t=1'})]
    start = time.monotonic()
    run = program.run("nlptrain", "tokenize", "--model", NAME, environment=environment)
    assert "trying again in 2.0 s" in run.stderr
    assert time.monotonic() - start > 2


@pytest.mark.parametrize("headers", [{"X-Error-Code": "EntryNotFound"}, {"X-Repo-Commit": COMMIT}])
def test_only_the_hubs_own_word_marks_a_file_as_missing(hub, cache, environment, headers):
    hub.faults["HEAD", "tokenizer_config.json"] = [Reply(404, headers)]
    program.tokenize(NAME, ["bax"], environment=environment)
    assert not list(cache.glob("*/.no_exist/*/tokenizer_config.json"))
    program.tokenize(NAME, ["bax"], environment=environment)
    assert "tokenizer_config.json" in hub.downloads()


def test_a_file_that_the_hub_lacks_is_asked_for_once(hub, cache, environment):
    del hub.files["tokenizer_config.json"]
    for _ in range(2):
        program.tokenize(NAME, ["bax"], environment=environment)
    assert [request.file for request in hub.requests].count("tokenizer_config.json") == 1
    assert list(cache.glob(f"*/.no_exist/{COMMIT}/tokenizer_config.json"))


@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        ({"HF_HOME": "~/my *"}, "my */hub"),
        ({"HF_HOME": "${HOME}/$PLACE"}, "a b/hub"),
        ({"HUGGINGFACE_HUB_CACHE": "~/old"}, "old"),
        ({"HUGGINGFACE_HUB_CACHE": "~/old", "HF_HUB_CACHE": "$HOME/new"}, "new"),
    ],
)
def test_the_cache_is_where_huggingface_hub_has_it(environment, tmp_path, variables, folder):
    environment |= {"HOME": tmp_path, "PLACE": "a b"} | variables
    program.tokenize(NAME, ["bax"], environment=environment)
    assert (tmp_path / folder / "models--owner--toy/refs/main").read_text() == COMMIT


def test_retries_are_bounded(hub, train):
    hub.faults["GET", "model.safetensors"] = [503] * 100
    assert "HTTP 503" in train(status=2).stderr
    assert 1 < hub.downloads().count("model.safetensors") <= 5


def test_the_token_goes_to_the_hub_only(hub, cache, environment, train):
    environment["HF_TOKEN"] = TOKEN
    with FileServer(hub.files) as storage:
        hub.storage = storage
        run = train()
    assert hub.values_of("Authorization") == {f"Bearer {TOKEN}"}
    assert storage.values_of("Authorization") == {None}
    assert TOKEN not in run.stderr + (run.folder / "train.log").read_text(encoding="utf-8")
    assert_cached(hub, cache)
