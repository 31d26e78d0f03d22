"""Models are fetched once, verified, and kept where huggingface_hub finds them."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

import program
import toy
from mock_hub import NAME, MockHub
from stories import write_jsonl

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
    """Nothing of the user's own cache, token or proxy reaches the program."""
    unset = ["HF_HUB_CACHE", "HF_TOKEN", "HF_TOKEN_PATH", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"]
    return dict.fromkeys(unset) | {"HF_ENDPOINT": hub.url, "HF_HOME": cache.parent, "no_proxy": "*"}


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


def test_retries_are_bounded(hub, train):
    hub.faults["GET", "model.safetensors"] = [503] * 100
    assert "HTTP 503" in train(status=2).stderr
    assert 1 < hub.downloads().count("model.safetensors") <= 5


def test_the_token_goes_to_the_hub_only(hub, cache, environment, train, toy_bert):
    environment["HF_TOKEN"] = TOKEN
    with MockHub(toy_bert) as storage:
        hub.storage = storage
        run = train()
    assert {request.authorization for request in hub.requests} == {f"Bearer {TOKEN}"}
    assert {request.authorization for request in storage.requests} == {None}
    assert TOKEN not in run.stderr + (run.folder / "train.log").read_text(encoding="utf-8")
    assert_cached(hub, cache)
