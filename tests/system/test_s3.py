"""Reading from and writing to a real S3 server, which checks every signature."""

import pytest

import program
import tiny_tasks
from file_server import FileServer, files_in
from s3_server import BUCKET, KEY_ID, READER_KEY_ID, SECRET
from tiny_tasks import assert_named_once_before_training

NO_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}


@pytest.fixture
def train(s3, tmp_path):
    rows = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "lm", 20)
    address = s3.put("data/rows.jsonl", rows.read_bytes())

    def run(settings=None, variables=None, job="job", **options):
        options = {"ranks": 1, "environment": s3.environment | (variables or {})} | options
        settings = {"data.train": address} | (settings or {})
        return tiny_tasks.train(tmp_path / job, "lm", settings, **options)

    return run


@pytest.mark.parametrize(
    ("settings", "variables", "cause"),
    [
        ({}, {"AWS_SECRET_ACCESS_KEY": f"{SECRET}2"}, "the credentials are wrong: the secret"),
        ({}, {"AWS_ACCESS_KEY_ID": "unknown"}, "the credentials are wrong"),
        ({}, NO_KEYS, "the credentials are missing"),
        ({}, NO_KEYS | {"AWS_PROFILE": "absent"}, 'profile "absent" does not exist'),
        ({"data.train": "s3://absent/data/rows.jsonl"}, {}, "the bucket is wrong"),
        ({"data.valid": f"s3://{BUCKET}/data/rows"}, {}, "the key is wrong"),
        ({"model.pretrained": f"s3://{BUCKET}/models/absent"}, {}, "the key is wrong"),
        ({"copy_to": "s3://absent/results"}, {}, "the bucket is wrong"),
        ({"copy_to": f"s3://{BUCKET}/out"}, {"AWS_ACCESS_KEY_ID": READER_KEY_ID}, "denied access"),
    ],
)
def test_what_is_wrong_is_named_before_training(train, settings, variables, cause):
    run = train(settings, variables, ranks=2, status=2)
    assert_named_once_before_training(run, *settings, cause)
    assert SECRET not in run.stderr


def test_a_listing_that_is_nested_without_end_is_an_error(train):
    with FileServer({BUCKET: b"<a>" * 1_000_000, f"{BUCKET}/": b"<a>" * 1_000_000}) as server:
        run = train(variables={"ENDPOINT_URL": server.url}, status=2)
    assert_named_once_before_training(run, "data.train", "does not answer as S3 does")


def test_a_profile_gives_the_key_and_the_endpoint(train, s3, tmp_path):
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/config").write_text(f"[profile lab]\nendpoint_url = {s3.url}\n")
    (tmp_path / ".aws/credentials").write_text(
        "[default]\naws_access_key_id = other\naws_secret_access_key = other\n"
        f"[lab]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\n"
    )
    unset = dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "ENDPOINT_URL"])
    # Should the profile's endpoint be passed over, no request leaves the loopback interface.
    unset |= {"no_proxy": "127.0.0.1", "https_proxy": s3.url}
    variables = NO_KEYS | unset | {"HOME": tmp_path, "AWS_PROFILE": "lab"}
    assert train(variables=variables).results()["data"]["train"]["tokens"] > 0


def test_folders_and_globs_with_awkward_names_read_as_on_disk(train, s3, tmp_path):
    folder = tmp_path / "texts"
    for number, name in enumerate(["a b+c.txt", "é=ü&x%20.txt", "deep/er (1).txt", "skip.md"]):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("ba de fi go\n" * (number + 1))
    address = s3.put_folder("my texts", folder)
    other = tmp_path / "other.txt"
    other.write_text("ba de\n")
    local, remote = (
        train({"data.train": other, "data.test": place, "data.valid": f"{place}/*.txt"}, job=job)
        for job, place in [("local", folder), ("remote", address)]
    )
    local, remote = local.results()["data"], remote.results()["data"]
    mixed = {"data.train": address, "data.valid": f"{address}/*.txt"}
    assert "in data.valid too" in train(mixed, job="mixed", status=2).stderr
    assert local == remote
    assert remote["valid"]["tokens"] < remote["test"]["tokens"]


def test_results_are_copied_and_the_copy_predicts(s3, tmp_path):
    # Weights of over 64 MB go up in parts.
    settings = {"model.width": 64, "model.ff": 140_000, "train.save_in_background": False}
    rows = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "classification", 4)
    settings |= {"data.train": rows, "data.valid": rows, "copy_to": f"s3://{BUCKET}/runs/one"}
    options = {"ranks": 1, "environment": s3.environment}
    run = tiny_tasks.train(tmp_path, "classification", settings, **options)

    copied, local = s3.files("runs/one"), files_in(run.folder)
    assert set(copied) == {name for name in local if not name.startswith("checkpoints/")}
    assert len(copied["model/model.safetensors"]) > 64 * 2**20
    assert [name for name in copied if copied[name] != local[name]] in ([], ["train.log"])
    assert not s3.client.list_multipart_uploads(Bucket=BUCKET).get("Uploads")

    cache = {"cache_dir": tmp_path / "cache"}
    predicted = program.predict(f"s3://{BUCKET}/runs/one/model", rows, tmp_path, cache, **options)
    assert predicted == [line["prediction"] for line in run.predictions("valid")]
