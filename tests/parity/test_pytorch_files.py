"""The files of torch.save give what the same weights give as safetensors, and run nothing."""

import json
import shutil
import zipfile

import pytest
import torch
from safetensors.torch import save_file
from transformers import BertForMaskedLM, BertModel

import program
from encoders import TOY_IDS, encode
from shards import write_shards

WEIGHTS = "pytorch_model.bin"


@pytest.fixture(params=[True, False], ids=["zip", "older"])
def save(request):
    def run(weights, path, **options):
        torch.save(weights, path, _use_new_zipfile_serialization=request.param, **options)

    return run


@pytest.fixture
def model(toy_bert):
    return BertModel.from_pretrained(toy_bert)


@pytest.fixture
def folder(toy_bert, tmp_path):
    """The toy model without its weights."""
    ignore = shutil.ignore_patterns("*.safetensors")
    return shutil.copytree(toy_bert, tmp_path / "model", ignore=ignore)


def assert_same_as_safetensors(folder, weights):
    actual = encode(folder, TOY_IDS, folder.parent, 16)
    twin = shutil.copytree(folder, folder.parent / "twin", ignore=shutil.ignore_patterns("*.bin*"))
    copies = {name: tensor.detach().contiguous().clone() for name, tensor in weights.items()}
    save_file(copies, twin / "model.safetensors")
    assert torch.equal(actual, encode(twin, TOY_IDS, folder.parent, 16))


def refusal(folder):
    request = folder.parent / "in.json"
    request.write_text(json.dumps({"max_length": 16, "ids": [[5, 6]], "segments": [[0, 0]]}))
    error = program.run("nlptrain-encode", folder, request, folder.parent / "out", status=2).stderr
    assert str(folder / WEIGHTS) in error
    return error


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "float64"])
def test_a_state_dict(model, folder, save, dtype):
    weights = model.to(getattr(torch, dtype)).state_dict()
    assert weights._metadata
    save(weights, folder / WEIGHTS)
    assert_same_as_safetensors(folder, weights)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_a_plain_dict_of_parameters_and_buffers(model, folder, save, protocol):
    weights = {name: torch.nn.Parameter(tensor) for name, tensor in model.state_dict().items()}
    weights |= dict(model.named_buffers())
    for dtype in [torch.int32, torch.int16, torch.int8, torch.uint8, torch.bool]:
        weights[str(dtype)] = torch.ones(3, dtype=dtype)
    weights |= {"scalar": torch.tensor(7), "empty": torch.empty(0, 3)}
    # A tensor with attributes is pickled through other functions.
    weights["embeddings.LayerNorm.bias"].note = "a parameter"
    weights["embeddings.LayerNorm.weight"] = weights["embeddings.LayerNorm.weight"].detach()
    weights["embeddings.LayerNorm.weight"].note = "a tensor"
    others = {"epoch": 3, "loss": 0.5, "average": {"bias": torch.ones(2)}}
    save(others | weights, folder / WEIGHTS, pickle_protocol=protocol)
    assert_same_as_safetensors(folder, weights)


def test_tied_weights(toy_bert, folder, save):
    weights = BertForMaskedLM.from_pretrained(toy_bert).state_dict()
    tied = ["cls.predictions.decoder.weight", "bert.embeddings.word_embeddings.weight"]
    assert weights[tied[0]].data_ptr() == weights[tied[1]].data_ptr()
    # Reversed, so that the embeddings are the storage's second user.
    save(dict(reversed(weights.items())), folder / WEIGHTS)
    assert_same_as_safetensors(folder, weights)


@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("transposed", [False, True])
def test_views_of_one_storage(model, folder, save, step, transposed):
    weights = model.half().state_dict()
    sizes = [tensor.numel() for tensor in weights.values()]
    storage = torch.full([step * sum(sizes)], torch.nan, dtype=torch.float16)
    for (name, tensor), part in zip(weights.items(), storage[::step].split(sizes), strict=True):
        view = part.view(tensor.t().shape).t() if transposed else part.view(tensor.shape)
        weights[name] = view.copy_(tensor)
    save(weights, folder / WEIGHTS)
    assert_same_as_safetensors(folder, weights)


def test_shards(model, folder, save):
    weights = model.state_dict()
    write_shards(weights, folder / WEIGHTS, save)
    assert_same_as_safetensors(folder, weights)


def test_a_zip_file_without_checksums(model, folder):
    with torch.utils.serialization.config.patch("save.compute_crc32", False):
        torch.save(model.state_dict(), folder / WEIGHTS)
    assert_same_as_safetensors(folder, model.state_dict())


def test_safetensors_are_preferred(toy_bert, folder, tmp_path):
    shutil.copy(toy_bert / "model.safetensors", folder)
    (folder / WEIGHTS).write_text("never opened")
    assert torch.equal(*(encode(path, TOY_IDS, tmp_path, 16) for path in [folder, toy_bert]))


class CreatesFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return shutil.copyfile, (__file__, str(self.path))


@pytest.mark.parametrize("protocol", [2, 4])
def test_another_function_is_refused_and_not_run(model, folder, save, tmp_path, protocol):
    witness = tmp_path / "witness"
    weights = model.state_dict() | {"extra": CreatesFile(witness)}
    save(weights, folder / WEIGHTS, pickle_protocol=protocol)
    assert '"shutil.copyfile"' in refusal(folder)
    assert not witness.exists()

    # An unpickler that runs what it reads does create the file.
    torch.load(folder / WEIGHTS, weights_only=False)
    assert witness.exists()


def test_a_whole_model_or_training_state_is_refused(model, folder, save):
    save(model, folder / WEIGHTS)
    assert "BertModel" in refusal(folder)
    save({"epoch": 3, "model": model.state_dict()}, folder / WEIGHTS)
    assert "state_dict()" in refusal(folder)


@pytest.mark.parametrize("kept", [0.01, 0.5, 0.9999])
def test_a_truncated_file_is_refused(model, folder, save, kept):
    save(model.state_dict(), folder / WEIGHTS)
    content = (folder / WEIGHTS).read_bytes()
    (folder / WEIGHTS).write_bytes(content[: int(kept * len(content))])
    assert "cut short" in refusal(folder)


def test_a_changed_weight_in_a_zip_file_is_refused(model, folder):
    torch.save(model.state_dict(), folder / WEIGHTS)
    content = bytearray((folder / WEIGHTS).read_bytes())
    content[content.index(model.embeddings.LayerNorm.bias.detach().numpy().tobytes())] ^= 1
    (folder / WEIGHTS).write_bytes(content)
    assert "CRC" in refusal(folder)


def test_a_compressed_zip_file_is_refused(model, folder, tmp_path):
    torch.save(model.state_dict(), tmp_path / WEIGHTS)
    with (
        zipfile.ZipFile(tmp_path / WEIGHTS) as stored,
        zipfile.ZipFile(folder / WEIGHTS, "w", zipfile.ZIP_DEFLATED) as compressed,
    ):
        for name in stored.namelist():
            compressed.writestr(name, stored.read(name))
    assert "is compressed" in refusal(folder)
