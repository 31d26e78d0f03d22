"""Data arrives whole, once, and without its secrets showing, whatever the server does."""

import hashlib
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

import hosts
import program
import tiny_tasks
from file_server import ISOLATED, FileServer, files_in, write_certificate
from mock_hub import MockDataHub, git_hash
from tiny_tasks import assert_named_once_before_training

FILE = "rows.jsonl"
GET = ("GET", FILE)
SECRET = "made-up-secret"
SESSION_TOKEN = "made-up-session"
STORES = ["web", "hub", "s3"]


@dataclass
class Site:
    """A server with one file, and a user who trains on that."""

    server: FileServer
    address: str
    environment: dict
    content: bytes
    work: Path

    @property
    def cache(self):
        return self.work / "cache" / "downloads"

    def pin(self, kind="sha256"):
        self.address += f"#{kind}={hashlib.new(kind, self.content).hexdigest()}"

    def train(self, settings=None, job="job", **options):
        common = {"data.train": self.address, "cache_dir": self.cache.parent}
        options = {"ranks": 1, "environment": self.environment} | options
        return tiny_tasks.train(self.work / job, "lm", common | (settings or {}), **options)

    def blobs(self):
        return {path.name: path.read_bytes() for path in self.work.glob("*/*/blobs/*")}

    def assert_cached(self):
        digest = hashlib.sha256(self.content).hexdigest()
        if self.address.startswith("hf://"):
            options = {"repo_type": "dataset", "local_files_only": True}
            path = hf_hub_download("owner/set", FILE, cache_dir=self.work / "hub", **options)
            assert Path(path).read_bytes() == self.content
            assert self.blobs() == {git_hash(self.content): self.content}
        else:
            assert self.blobs() == {digest: self.content}
        assert list(files_in(self.cache / "trees").values()) == [self.content]
        assert not any((self.cache / "partial").iterdir())

    def assert_secret(self, run, *secrets):
        written = b"".join([run.stderr.encode(), *files_in(self.work).values()])
        for secret in secrets:
            assert secret.encode() not in written


@pytest.fixture
def site(request, tmp_path):
    store = getattr(request, "param", "web")
    content = tiny_tasks.write_rows(tmp_path / FILE, "lm", 200).read_bytes()
    kind = MockDataHub if store == "hub" else FileServer
    with kind({f"owner/set/{FILE}": content}) as server:
        start = {"web": f"{server.url}/", "hub": "hf://datasets/", "s3": "s3://"}[store]
        environment = ISOLATED | {"HF_ENDPOINT": server.url, "HF_TOKEN": SECRET}
        environment |= {"HF_HUB_CACHE": tmp_path / "hub"}
        environment |= {"ENDPOINT_URL": server.url, "AWS_ACCESS_KEY_ID": "made-up-key-id"}
        environment |= {"AWS_SECRET_ACCESS_KEY": SECRET, "AWS_SESSION_TOKEN": SESSION_TOKEN}
        yield Site(server, f"{start}owner/set/{FILE}", environment, content, tmp_path)


def on(*stores):
    return pytest.mark.parametrize("site", stores, indirect=True)


@on(*STORES)
def test_passing_faults_are_retried_and_the_download_goes_on_where_it_broke(site):
    site.server.faults = {("HEAD", FILE): [503], GET: [429, "cut", "reset"]}
    run = site.train()
    assert not any(site.server.faults.values())
    site.assert_cached()
    assert f"bytes={len(site.content) // 2}-" in site.server.values_of("Range")
    site.assert_secret(run, SECRET, SESSION_TOKEN)


@on("web", "s3")
def test_a_download_shorter_than_announced_is_not_kept(site):
    site.server.heeds_ranges = False
    site.server.faults[GET] = ["short"] * 2
    run = site.train({"download.retries": 0}, status=2)
    assert_named_once_before_training(run, f"of the {len(site.content)} bytes")
    site.train()
    site.assert_cached()


def test_a_file_with_no_validator_is_fetched_again_when_its_size_changes(site):
    site.server.has_validators = False
    site.train(job="first")
    site.train(job="same")
    assert site.server.downloads() == [FILE]
    site.server.files[f"owner/set/{FILE}"] = site.content * 2
    assert "has changed" in site.train(job="longer").stderr
    assert site.content * 2 in files_in(site.cache / "blobs").values()


def test_a_stalled_download_is_given_up_and_tried_again(site):
    site.server.faults[GET] = ["stall"]
    site.train({"download.timeout": 1})
    assert site.server.downloads() == [FILE] * 2
    site.assert_cached()


@on(*STORES)
def test_a_server_that_ignores_ranges_gives_no_repeated_bytes(site):
    site.server.heeds_ranges = False
    site.server.faults[GET] = ["cut"]
    site.train()
    assert site.server.values_of("Range") != {None}
    site.assert_cached()


@on(*STORES)
@pytest.mark.parametrize("fault", [503, "cut"])
def test_retries_are_bounded(site, fault):
    site.server.heeds_ranges = False
    site.server.faults[GET] = [fault] * 100
    run = site.train({"download.retries": 2}, status=2)
    assert_named_once_before_training(run, "data.train", FILE)
    assert len(site.server.downloads()) == 3
    assert site.blobs() == files_in(site.cache / "trees") == {}


@pytest.mark.parametrize(
    ("site", "kind", "status"),
    [("web", "sha1", 2), ("s3", "sha256", 2), ("hub", None, 1)],
    indirect=["site"],
)
def test_a_wrong_digest_is_refused_and_not_kept(site, kind, status):
    if kind:
        site.pin(kind)
    site.server.faults[GET] = ["corrupt"]
    assert_named_once_before_training(site.train(ranks=2, status=status), FILE, "checksum")
    kept = files_in(site.cache) | files_in(site.work / "hub")
    assert not any(site.content[:100] in content for content in kept.values())
    site.train()
    site.assert_cached()


@on("hub", "s3")
def test_a_redirect_takes_no_credentials_to_another_host(site):
    with FileServer(site.server.files) as storage:
        site.server.storage = storage
        storage.faults[GET] = [503]
        run = site.train()
    site.assert_cached()
    assert None not in site.server.values_of("Authorization")
    assert storage.values_of("Authorization") == storage.values_of("X-Amz-Security-Token") == {None}
    site.assert_secret(run, SECRET, SESSION_TOKEN, "made-up-signature")


def test_the_secrets_in_an_address_are_used_but_not_shown_or_saved(site):
    site.address = site.address.replace("://", f"://user:{SECRET}@") + "?X-Amz-Signature=abc123def"
    site.server.faults[GET] = [503]
    run = site.train({"export_zip": True})
    assert all(
        request.query == {"X-Amz-Signature": "abc123def"} for request in site.server.requests
    )
    assert all(value.startswith("Basic ") for value in site.server.values_of("Authorization"))
    shutil.unpack_archive(run.folder / "model.zip", run.folder / "unpacked")
    site.assert_secret(run, SECRET, "abc123def")


def test_https_needs_a_certificate_that_is_trusted(site, tmp_path):
    pem = write_certificate(tmp_path / "server.pem", "IP:127.0.0.1")
    with FileServer(site.server.files, certificate=pem) as secure:
        site.address = site.address.replace(site.server.url, secure.url)
        assert_named_once_before_training(site.train(status=2), "certificate")
        site.environment["REQUESTS_CA_BUNDLE"] = pem
        secure.storage = site.server
        assert_named_once_before_training(site.train(status=2), "not HTTPS")
        secure.storage = None
        site.train()
    site.assert_cached()
    assert site.server.requests == []


def test_two_jobs_of_eight_ranks_download_once_and_the_cache_then_serves_read_only(site):
    site.server.faults[GET] = ["pause"]
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(site.train, job=name, ranks=8) for name in ["first", "second"]]
        hosts.wait_for(lambda: len(site.server.requests) >= 3, lambda: site.server.requests)
        site.server.go_on.set()
        first, second = (job.result() for job in jobs)
    assert site.server.downloads() == [FILE]
    site.assert_cached()
    assert files_in(first.model) == files_in(second.model)

    site.server.requests.clear()
    cache = shlex.quote(str(site.cache.parent))
    launcher = hosts.with_own_mounts(f"mount --bind -o ro {cache} {cache}", program.mpirun(2))
    third = site.train({"download.offline": True}, "third", launcher=launcher)
    assert third.results()["data"] == first.results()["data"]
    assert site.server.requests == []


def test_a_job_killed_while_downloading_leaves_its_bytes_and_no_lock(site):
    site.server.faults[GET] = ["stall"]
    flags = {"task": "lm", "data.train": site.address, "cache_dir": site.cache.parent}
    flags |= {"output_dir": site.work / "killed"}
    big = b'{"text": "ba de fi"}\n' * 20_000
    site.content = site.server.files[f"owner/set/{FILE}"] = big
    log = site.work / "killed.log"
    (site.work / "empty.json").write_text("{}")
    command = ["nlptrain", "--config", site.work / "empty.json", *program.flags(flags)]
    with program.started(*command, log=log, environment=site.environment):
        hosts.wait_for(
            lambda: any(len(part) > 1000 for part in files_in(site.cache / "partial").values()),
            log.read_text,
        )
    assert "going on from" in site.train().stderr
    site.assert_cached()


@on(*STORES)
def test_the_cache_is_used_until_the_file_changes_or_it_is_bypassed(site):
    first = site.train(job="first")
    site.train(job="second")
    assert site.server.downloads() == [FILE]
    site.train({"download.refresh": True}, "refreshed")
    assert site.server.downloads() == [FILE] * 2

    site.server.files[f"owner/set/{FILE}"] = site.content * 2
    changed = site.train(job="changed").results()["data"]
    assert changed["train"]["tokens"] > first.results()["data"]["train"]["tokens"]

    site.server.faults["HEAD", FILE] = [503]
    stale = site.train(job="stale")
    assert "using the cached copy" in stale.stderr
    assert stale.results()["data"] == changed


@on("web", "hub")
def test_a_damaged_cache_is_repaired(site):
    site.train(job="first")
    for path in [*site.work.glob("*/*/blobs/*"), *site.cache.glob(f"trees/*/{FILE}")]:
        path.write_bytes(site.content[:-500])
    site.train(job="second")
    site.assert_cached()


@on("hub")
def test_a_file_that_huggingface_hub_fetched_is_checked_and_not_fetched_again(site, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    options = {"repo_type": "dataset", "endpoint": site.server.url, "token": False}
    hf_hub_download("owner/set", FILE, cache_dir=site.work / "hub", **options)
    run = site.train({"data.train": f"{site.address}#sha256={'0' * 64}"}, status=2)
    assert_named_once_before_training(run, FILE, "checksum")
    site.train()
    assert site.server.downloads() == [FILE]
    site.assert_cached()


def test_offline_with_an_empty_cache_makes_no_request(site):
    run = site.train({"download.offline": True}, status=2)
    assert_named_once_before_training(run, FILE, "download.offline", "not in the cache")
    assert site.server.requests == []


@pytest.mark.parametrize(
    ("site", "wrong", "cause"),
    [
        ("web", {FILE: "other.jsonl"}, "HTTP 404"),
        ("hub", {FILE: "other.jsonl"}, "no such file"),
        ("hub", {"owner/set": "owner/other"}, "no such data set"),
        ("hub", {"owner/set": "owner/set@v2"}, "no revision v2"),
        ("hub", {"owner/set": "owner/set@..%2Fv2"}, "points outside"),
    ],
    indirect=["site"],
)
def test_a_wrong_address_is_explained(site, wrong, cause):
    site.address = site.address.replace(*next(iter(wrong.items())))
    assert_named_once_before_training(site.train(status=2), "data.train", site.address, cause)
