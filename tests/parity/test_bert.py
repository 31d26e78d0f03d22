"""BERT's outputs equal those of transformers, and damaged weights are refused by name."""

import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoTokenizer, BertModel

import program
import toy
from encoders import TOY_IDS, encode, segments_of
from peers.stories import write_jsonl
from tensors import assert_close

# On some texts one token amplifies fp32 rounding past this, in transformers too (2e-4 from its own
# float64 result). So the reference is in float64, and the mean is checked as the finer measure.
TOLERANCE = 1e-4
MEAN_TOLERANCE = 2e-6


@torch.no_grad()
def reference(model, sequences):
    model.double()
    outputs = [
        model(
            input_ids=torch.tensor([ids]),
            token_type_ids=torch.tensor([segments_of(ids)]),
            # The table's last row stands for every later position.
            position_ids=torch.arange(len(ids))[None].clamp(
                max=model.config.max_position_embeddings - 1
            ),
        ).last_hidden_state[0]
        for ids in sequences
    ]
    return torch.cat(outputs).float()


def edited_copy(folder, work, edit):
    copy = shutil.copytree(folder, work / "edited")
    weights = edit(load_file(folder / "model.safetensors"))
    save_file(weights, copy / "model.safetensors")
    return copy


@pytest.mark.parametrize("lengths", [(2, 512, 17, 65), (600, 9)], ids=["packed", "past_512"])
def test_bert_base_outputs(bert_uncased, cnndm, tmp_path, lengths):
    tokenizer = AutoTokenizer.from_pretrained(bert_uncased)
    text = " ".join(path.read_text("utf-8") for path in sorted(cnndm.glob("train/*.story"))[:2])
    sequences = [tokenizer.encode(text, truncation=True, max_length=n) for n in lengths]
    assert tuple(map(len, sequences)) == lengths
    actual = encode(bert_uncased, sequences, tmp_path, max(lengths))
    expected = reference(BertModel.from_pretrained(bert_uncased), sequences)
    assert (actual - expected).abs().mean() < MEAN_TOLERANCE * min(1, expected.abs().max())
    assert_close(actual, expected, TOLERANCE)


def test_gamma_and_beta_load_as_weight_and_bias(toy_bert, tmp_path):
    def old_name(name):
        return "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    old = edited_copy(
        toy_bert, tmp_path, lambda weights: {old_name(k): v for k, v in weights.items()}
    )
    actual = encode(old, TOY_IDS, tmp_path, 16)
    assert torch.equal(actual, encode(toy_bert, TOY_IDS, tmp_path, 16))
    expected = reference(BertModel.from_pretrained(toy_bert), TOY_IDS)
    assert_close(actual, expected, TOLERANCE)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("encoder.layer.1.attention.self.key.weight", None),
        ("embeddings.LayerNorm.bias", None),
        ("encoder.layer.0.intermediate.dense.weight", lambda tensor: tensor.T.contiguous()),
        ("embeddings.word_embeddings.weight", lambda tensor: tensor[:-1]),
    ],
    ids=["missing_matrix", "missing_bias", "transposed", "short"],
)
def test_a_missing_or_misshapen_tensor_is_named(toy_bert, tmp_path, name, damage):
    def edit(weights):
        tensor = weights.pop(name)
        return weights | {name: damage(tensor)} if damage else weights

    settings = {
        "model.pretrained": edited_copy(toy_bert, tmp_path, edit),
        "data.train": write_jsonl(tmp_path / "train.jsonl", toy.stories(2, seed=0)),
        "data.max_length": 64,
        "train.max_steps": 1,
        **toy.DECODER,
    }
    run = program.train(tmp_path, settings, status=2)
    assert name in run.stderr
    assert not run.model.exists()
