"""The data and models that the reference tests share."""

import ctypes
import gc
import os
import tarfile
from pathlib import Path

import pytest
import torch
from huggingface_hub import snapshot_download

import s3_server
import toy

TOKENIZER_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "vocab.txt"]
# Or the AWS SDK would ask a cloud's metadata address for credentials.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


def pytest_configure():
    # Most models here are tiny, and threads that wait for each other only slow them down.
    torch.set_num_threads(1)
    # The references make millions of lists of ids, which the collector would scan again and again.
    gc.set_threshold(100_000)
    # glibc would map each of PyTorch's large tensors afresh, and fault its pages in at every step.
    trim_threshold, most_mappings = -1, -4
    for option, value in [(trim_threshold, 2**31 - 1), (most_mappings, 0)]:
        ctypes.CDLL(None).mallopt(option, value)


def forbid_skip(report):
    """Where everything should be at hand, a skip means that a check silently did not run."""
    strict = os.environ.get("CI") == "true" or os.environ.get("NLPTRAIN_NO_SKIPS") == "1"
    if strict and report.skipped:
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped here: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return forbid_skip((yield))


def unpack(name, tmp_path_factory):
    data = os.environ.get("NLPTRAIN_TEST_DATA")
    if not data:
        pytest.skip(f"set NLPTRAIN_TEST_DATA to the folder that holds {name}.tar.gz")
    folder = tmp_path_factory.mktemp(name)
    with tarfile.open(Path(data) / f"{name}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder / name


@pytest.fixture(scope="session")
def cnndm(tmp_path_factory):
    return unpack("cnndm", tmp_path_factory)


@pytest.fixture(scope="session")
def story_lines(cnndm):
    paths = sorted(cnndm.glob("*/*.story"))
    assert len(paths) == 3400
    lines = (line for path in paths for line in path.read_bytes().decode().split("\n"))
    return list(dict.fromkeys(lines))


@pytest.fixture(scope="session")
def glue_data(tmp_path_factory):
    return unpack("glue_data", tmp_path_factory)


@pytest.fixture(scope="session")
def wikitext(tmp_path_factory):
    return unpack("wikitext-2", tmp_path_factory)


@pytest.fixture(scope="session")
def multi30k(tmp_path_factory):
    return unpack("multi30k", tmp_path_factory)


@pytest.fixture(scope="session")
def instructions(tmp_path_factory):
    return unpack("instructions", tmp_path_factory)


@pytest.fixture(scope="session")
def squad(tmp_path_factory):
    return unpack("squad", tmp_path_factory)


@pytest.fixture(scope="session")
def wnut17(tmp_path_factory):
    return unpack("wnut17", tmp_path_factory)


@pytest.fixture(scope="session")
def vocabularies(tmp_path_factory):
    return unpack("vocab", tmp_path_factory)


@pytest.fixture(scope="session")
def rouge_data(tmp_path_factory):
    return unpack("rouge", tmp_path_factory)


@pytest.fixture(scope="session")
def bert_uncased():
    files = [*TOKENIZER_FILES, "model.safetensors"]
    return Path(snapshot_download("google-bert/bert-base-uncased", allow_patterns=files))


@pytest.fixture(scope="session")
def cased_tokenizer():
    return Path(snapshot_download("google-bert/bert-base-cased", allow_patterns=TOKENIZER_FILES))


@pytest.fixture(scope="session")
def t5_small():
    files = [*TOKENIZER_FILES, "spiece.model", "model.safetensors"]
    return Path(snapshot_download("google-t5/t5-small", allow_patterns=files))


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with s3_server.running(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="session")
def toy_bert(tmp_path_factory):
    return toy.write_bert(tmp_path_factory.mktemp("toy_bert"))


@pytest.fixture
def _all_cores():
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    yield
    torch.set_num_threads(1)
