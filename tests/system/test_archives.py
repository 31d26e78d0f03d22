"""Data and models in archives, and a model exported as one."""

import gzip
import hashlib
import io
import json
import shutil
import tarfile
import zipfile

import pytest

import classifiers
import program
import tiny_tasks
from file_server import ISOLATED, FileServer, files_in
from tiny_tasks import assert_named_once_before_training

WEIGHTS = "model.safetensors"


def write_archive(path, members):
    """A member is bytes, or for a tar file a link's target."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return path
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
            else:
                entry.type, entry.linkname = tarfile.SYMTYPE, str(content)
                archive.addfile(entry)
    return path


def model_of(run):
    """Without the card, which names the files that the run was given."""
    return {name: content for name, content in files_in(run.model).items() if name != "README.md"}


@pytest.fixture
def rows(tmp_path):
    return tiny_tasks.write_rows(tmp_path / "rows.csv", "classification", 12)


@pytest.fixture
def train(rows, tmp_path):
    def run(settings, job="job", **options):
        settings = {"data.train": rows} | settings
        options = {"ranks": 1, "environment": ISOLATED} | options
        return tiny_tasks.train(tmp_path / job, "classification", settings, **options)

    return run


@pytest.mark.parametrize("suffix", [".zip", ".tar.gz"])
def test_packed_data_and_models_train_as_unpacked_ones(train, rows, toy_bert, tmp_path, suffix):
    plain = train({"model.pretrained": toy_bert, "data.valid": rows}, "plain")
    served = tmp_path / "served"
    served.mkdir()
    model = {f"my bert/{name}": content for name, content in files_in(toy_bert).items()}
    write_archive(served / f"model{suffix}", model | {"__MACOSX/._my bert": b"\0"})
    write_archive(served / f"data{suffix}", {"data/rows.csv": rows.read_bytes(), "README": b"hi"})
    (served / "rows.csv.gz").write_bytes(gzip.compress(rows.read_bytes()))
    digest = hashlib.sha256((served / f"model{suffix}").read_bytes()).hexdigest()
    with FileServer(files_in(served)) as server:
        for job, place in [("local", served), ("remote", server.url)]:
            settings = {
                "model.pretrained": f"{place}/model{suffix}#sha256={digest}",
                "data.train": f"{place}/data{suffix}/data/rows.csv",
                "data.valid": f"{place}/rows.csv.gz",
            }
            run = train(settings, job)
            assert model_of(run) == model_of(plain)
            assert run.results()["valid"] == plain.results()["valid"]


def test_a_models_folder_on_a_web_server_is_found(train, toy_bert):
    with FileServer({f"bert/{name}": data for name, data in files_in(toy_bert).items()}) as server:
        remote = train({"model.pretrained": f"{server.url}/bert"}, "remote")
    assert model_of(remote) == model_of(train({"model.pretrained": toy_bert}))


@pytest.mark.parametrize("suffix", [".zip", ".tar.gz"])
@pytest.mark.parametrize("name", ["../" * 5 + "stray.txt", "a/../../stray.txt", "{}/stray.txt"])
def test_a_member_that_points_outside_is_named(train, toy_bert, tmp_path, suffix, name):
    name = name.format(tmp_path)
    archive = write_archive(tmp_path / f"model{suffix}", files_in(toy_bert) | {name: b"stray"})
    run = train({"model.pretrained": archive}, status=2)
    assert_named_once_before_training(run, archive, name)
    assert not list(tmp_path.rglob("stray.txt"))
    assert not list(tmp_path.rglob(WEIGHTS))


def test_nothing_is_written_through_a_link(train, tmp_path):
    archive = write_archive(tmp_path / "data.tar.gz", {"door": tmp_path, "door/stray.txt": b"x"})
    assert_named_once_before_training(train({"data.train": archive}, status=2), archive, "door")
    assert not list(tmp_path.rglob("stray.txt"))


def test_hard_links_count_towards_the_limit_on_expansion(train, tmp_path):
    archive, content = tmp_path / "data.tar.gz", bytes(1 << 20)
    with tarfile.open(archive, "w:gz") as packed:
        first = tarfile.TarInfo("0.csv")
        first.size = len(content)
        packed.addfile(first, io.BytesIO(content))
        for number in range(1, 300):
            link = tarfile.TarInfo(f"{number}.csv")
            link.type, link.linkname = tarfile.LNKTYPE, first.name
            packed.addfile(link)
    run = train({"data.train": archive}, status=2)
    assert_named_once_before_training(run, archive, "unpacks to over 200 times")


def test_a_finished_run_leaves_its_zip_alone_and_replaces_a_lost_one(train):
    exported = train({"export_zip": True}).folder / "model.zip"
    content, written = exported.read_bytes(), exported.stat().st_mtime_ns
    train({"export_zip": True})
    assert exported.stat().st_mtime_ns == written
    exported.unlink()
    train({"export_zip": True})
    assert exported.read_bytes() == content


def test_the_checksum_is_checked_before_unpacking(train, tmp_path):
    archive = write_archive(tmp_path / "data.zip", {"../stray.txt": b"x"})
    run = train({"data.train": f"{archive}#sha1={'0' * 40}"}, status=2)
    assert_named_once_before_training(run, archive, hashlib.sha1(archive.read_bytes()).hexdigest())
    assert "stray" not in run.stderr


@pytest.mark.parametrize("name", ["data.zip", "data.tar.gz", "rows.csv.gz"])
def test_a_packed_file_that_is_cut_short_is_refused(train, rows, tmp_path, name):
    packed = tmp_path / name
    if name.startswith("data"):
        write_archive(packed, {"rows.csv": rows.read_bytes()})
    else:
        packed.write_bytes(gzip.compress(rows.read_bytes()))
    packed.write_bytes(packed.read_bytes()[: packed.stat().st_size * 2 // 3])
    assert_named_once_before_training(train({"data.train": packed}, status=2), packed)


def test_an_exported_zip_is_whole_and_serves_as_the_model(train, rows, toy_bert, tmp_path):
    run = train({"model.pretrained": toy_bert, "data.valid": rows, "export_zip": True})
    exported = tmp_path / "exported.zip"
    program.run("nlptrain", "export", "--model", run.folder, "--output", exported)
    assert exported.read_bytes() == (run.folder / "model.zip").read_bytes()

    shutil.unpack_archive(exported, tmp_path / "unpacked")
    members = files_in(tmp_path / "unpacked")
    assert files_in(run.model).items() < members.items()
    assert json.loads(members["labels.json"]) == {"0": "n", "1": "y"}
    assert json.loads(members["results.json"]) == run.results()
    assert json.loads(members["training.json"])["train"]["max_steps"] == 1
    checked = program.run("env", "-C", tmp_path / "unpacked", "sha256sum", "--check", "SHA256SUMS")
    assert checked.stdout.count(": OK\n") == len(members) - 1
    classifiers.load(tmp_path / "unpacked")

    predicted = program.predict(exported, rows, tmp_path, {"cache_dir": tmp_path / "cache"})
    assert predicted == [line["prediction"] for line in run.predictions("valid")]
    from_zip = train({"model.pretrained": exported}, "from zip")
    assert model_of(from_zip) == model_of(train({"model.pretrained": run.model}, "2"))

    # A flipped bit in a weight shows in nothing but the checksums.
    flipped = members[WEIGHTS][:-4] + bytes([members[WEIGHTS][-4] ^ 1]) + members[WEIGHTS][-3:]
    for job, damaged in [
        ("flipped", members | {WEIGHTS: flipped}),
        ("lacking", {name: data for name, data in members.items() if name != WEIGHTS}),
    ]:
        archive = write_archive(tmp_path / f"{job}.zip", damaged)
        refused = train({"model.pretrained": archive}, job, status=2)
        assert_named_once_before_training(refused, archive, WEIGHTS)
