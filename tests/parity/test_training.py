"""The summariser's losses, gradients and updates equal those of the PyTorch model in float64."""

import h5py
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer

import program
import toy
from peers.stories import write_jsonl
from peers.torch_bertsumabs import (
    Batch,
    encode_story,
    load_model,
    make_optimizer,
    noam,
    set_learning_rates,
)

# Relative: to the value, or to the norm of a tensor's gradient or of its change.
LOSS_TOLERANCE = 1e-5
GRADIENT_TOLERANCE = 1e-5
UPDATE_TOLERANCE = 2e-4

# Targets of 2 to 50 tokens expose a mean of means, and 14 stories end an epoch on a short batch.
STORIES = toy.stories(14, seed=1, summary_shapes=[(1,), (20, 15, 20), (3, 2), (30,), (2,)])
BATCH_SIZE = 4
LENGTHS = {"max_length": 70, "max_target_length": 51}
STEPS = 10

NOAM = {
    "schedule": "noam",
    "lr": 0.002,
    "warmup_steps": 6,
    "decoder_lr": 0.01,
    "decoder_warmup_steps": 3,
    "adam_beta1": 0.9,
    "adam_beta2": 0.999,
    "adam_epsilon": 1e-9,
    "weight_decay": 0,
    "clip_norm": 0,
    "label_smoothing": 0.1,
}
LINEAR = {
    "schedule": "linear",
    "lr": 0.001,
    "warmup_steps": 2,
    "decoder_lr": 0.003,
    "decoder_warmup_steps": 4,
    "adam_beta1": 0.8,
    "adam_beta2": 0.95,
    "adam_epsilon": 1e-6,
    "weight_decay": 0.3,
    "clip_norm": 0.5,
    "label_smoothing": 0,
}
# With 80 tokens to a micro-batch, a rank must accumulate over its stories.
WHOLE, SPLIT = (1, 4096), (2, 80)


def train(work, model, recipe, layout=WHOLE, **extra):
    ranks, micro_batch_tokens = layout
    settings = {
        "model.pretrained": model,
        "model.dropout": 0,
        "data.train": write_jsonl(work / "train.jsonl", STORIES),
        "train.batch_size": BATCH_SIZE,
        "train.shuffle": False,
        "train.micro_batch_tokens": micro_batch_tokens,
        **{f"data.{key}": value for key, value in LENGTHS.items()},
        **{f"train.{key}": value for key, value in recipe.items()},
    }
    return program.train(work, settings | extra, ranks=ranks)


def export_initial_weights(work, encoder):
    return train(work, encoder, {"lr": 0, "decoder_lr": 0, "max_steps": 1}, **toy.DECODER).model


def weights_of(folder):
    return load_file(folder / "model.safetensors")


@pytest.fixture(scope="module")
def start(toy_bert, tmp_path_factory):
    folder = export_initial_weights(tmp_path_factory.mktemp("start"), toy_bert)
    weights = {name: tensor.clone() for name, tensor in weights_of(folder).items()}
    toy.perturb(weights)
    save_file(weights, folder / "model.safetensors")
    return folder


@pytest.fixture(scope="module")
def examples(toy_bert):
    tokenizer = AutoTokenizer.from_pretrained(toy_bert)
    made = [encode_story(story, tokenizer, **LENGTHS) for story in STORIES]
    assert max(len(example.source) for example in made) == LENGTHS["max_length"]
    assert max(len(example.target) for example in made) == LENGTHS["max_target_length"]
    return made


def learning_rates(schedule, rate, warmup_steps):
    if schedule == "noam":
        return [noam(rate, warmup_steps, step) for step in range(1, STEPS + 1)]
    optimizer = torch.optim.SGD([torch.zeros(1)], rate)
    name = "constant_with_warmup" if schedule == "constant" else schedule
    (factor,) = transformers.get_scheduler(name, optimizer, warmup_steps, STEPS).lr_lambdas
    return [rate * factor(steps_done) for steps_done in range(STEPS)]


def train_reference(model, examples, recipe):
    """Returns what nlptrain logs for each step."""
    betas = (recipe["adam_beta1"], recipe["adam_beta2"])
    optimizer = make_optimizer(model, betas, recipe["adam_epsilon"], recipe["weight_decay"])
    batches = [Batch(examples[i : i + BATCH_SIZE]) for i in range(0, len(examples), BATCH_SIZE)]
    encoder_rates = learning_rates(recipe["schedule"], recipe["lr"], recipe["warmup_steps"])
    decoder_rates = learning_rates(
        recipe["schedule"], recipe["decoder_lr"], recipe["decoder_warmup_steps"]
    )
    log = []
    for step in range(STEPS):
        set_learning_rates(optimizer, encoder_rates[step], decoder_rates[step])
        loss = model(batches[step % len(batches)], recipe["label_smoothing"])
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), recipe["clip_norm"] or torch.inf)
        optimizer.step()
        optimizer.zero_grad()
        log.append({"loss": loss.item(), "grad_norm": norm.item()})
    return log


def without_key_biases(tensors):
    """Softmax ignores a key bias, so its gradient is rounding noise, which Adam scales up."""
    kept = {name: tensor for name, tensor in tensors.items() if not name.endswith("key.bias")}
    for name, tensor in tensors.items():
        if name.endswith("in_proj_bias"):
            query, _, value = tensor.chunk(3)
            kept[name] = torch.cat([query, value])
    return kept


def assert_tensors_match(actual, expected, tolerance):
    assert actual.keys() == expected.keys()
    actual, expected = without_key_biases(actual), without_key_biases(expected)
    wrong = {
        name: float((actual[name] - tensor).norm() / tensor.norm())
        for name, tensor in expected.items()
        if not (actual[name] - tensor).norm() <= tolerance * tensor.norm()
    }
    assert not wrong


def assert_training_matches(run, start, model, examples, recipe):
    expected = train_reference(model, examples, recipe)
    assert all(step["grad_norm"] > recipe["clip_norm"] for step in expected)
    for key in ("loss", "grad_norm"):
        logged = [event[key] for event in run.events("train")]
        assert logged == pytest.approx([step[key] for step in expected], rel=LOSS_TOLERANCE), key

    before = weights_of(start)

    def changes(weights):
        return {name: tensor.double() - before[name] for name, tensor in weights.items()}

    assert_tensors_match(
        changes(weights_of(run.model)), changes(model.state_dict()), UPDATE_TOLERANCE
    )


def test_export_holds_the_encoder_and_a_copy_of_its_embeddings(toy_bert, tmp_path):
    folder = export_initial_weights(tmp_path, toy_bert)
    encoder, report = AutoModel.from_pretrained(folder, output_loading_info=True)
    assert all(name.startswith("pooler.") for name in report["missing_keys"])
    original = weights_of(toy_bert)
    for name, tensor in encoder.state_dict().items():
        assert name.startswith("pooler.") or torch.equal(tensor, original[name]), name
    assert torch.equal(
        weights_of(folder)["target_embeddings.weight"],
        original["embeddings.word_embeddings.weight"],
    )


@pytest.mark.parametrize("layout", [WHOLE, SPLIT], ids=["whole", "split"])
def test_loss_and_every_gradient(start, examples, tmp_path, layout):
    run = train(tmp_path, start, NOAM | {"max_steps": 1}, layout)
    model = load_model(start).double()
    loss = model(Batch(examples[:BATCH_SIZE]), NOAM["label_smoothing"])
    loss.backward()
    assert run.events("train")[0]["loss"] == pytest.approx(loss.item(), rel=LOSS_TOLERANCE)

    with h5py.File(run.checkpoint(1)) as checkpoint:
        gradients = {
            name: torch.from_numpy(moment[()]).double() / (1 - NOAM["adam_beta1"])
            for name, moment in checkpoint["first_moments"].items()
        }
    expected = {name: parameter.grad for name, parameter in model.named_parameters()}
    assert_tensors_match(gradients, expected, GRADIENT_TOLERANCE)
    # Against the largest gradient, the key biases can be checked too.
    largest = max(gradient.abs().max().item() for gradient in expected.values())
    torch.testing.assert_close(gradients, expected, atol=GRADIENT_TOLERANCE * largest, rtol=0)


@pytest.mark.parametrize(
    ("recipe", "layout"),
    [
        pytest.param(NOAM, WHOLE, id="noam"),
        pytest.param(NOAM, SPLIT, id="noam-split"),
        pytest.param(LINEAR, WHOLE, id="linear"),
        pytest.param(LINEAR, SPLIT, id="linear-split"),
        pytest.param(LINEAR | {"schedule": "cosine"}, WHOLE, id="cosine"),
        pytest.param(LINEAR | {"schedule": "constant"}, WHOLE, id="constant"),
    ],
)
def test_ten_updates(start, examples, tmp_path, recipe, layout):
    run = train(tmp_path, start, recipe | {"max_steps": STEPS}, layout)
    assert_training_matches(run, start, load_model(start).double(), examples, recipe)


def test_a_frozen_encoder_stays_as_it_was(start, examples, tmp_path):
    run = train(tmp_path, start, LINEAR | {"max_steps": STEPS}, **{"model.freeze_encoder": True})
    before = weights_of(start)
    for name, tensor in weights_of(run.model).items():
        assert torch.equal(tensor, before[name]) == name.startswith("bert."), name
    model = load_model(start).double()
    model.bert.requires_grad_(False)
    assert_training_matches(run, start, model, examples, LINEAR)


def test_validation_loss_has_no_smoothing_or_dropout(start, examples, tmp_path):
    validation = {
        "data.valid": tmp_path / "train.jsonl",
        "eval.loss_only": True,
        "eval.metric": "loss",
        "eval.batch_size": 3,
        "model.dropout": 0.3,
    }
    run = train(tmp_path, start, NOAM | {"max_steps": 1}, SPLIT, **validation)
    (event,) = run.events("valid")
    expected = load_model(run.model).double().eval()(Batch(examples))
    assert event["examples"] == len(examples)
    assert event["loss"] == pytest.approx(expected.item(), rel=LOSS_TOLERANCE)
