"""Tuning a small decoder on conversations, against `transformers`."""

import json
import random
import shutil

import pytest
import torch
import transformers

import chats
import classifiers
import language_models
import llamas
import program
import recipe
import toy

RATE = 0.002
NEW_TOKENS = 6


def conversations(count, seed):
    draw = random.Random(seed)

    def message(turn):
        words = "ba de" if turn % 2 and draw.random() < 0.8 else toy.sentence(draw, 3)
        return {"role": ["user", "assistant"][turn % 2], "content": words}

    return [{"messages": [message(turn) for turn in range(2 + n % 2 * 2)]} for n in range(count)]


TRAIN, VALID = conversations(16, seed=0), conversations(7, seed=1)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """It has no template, and its end-of-turn token is not its end token."""
    folder = tmp_path_factory.mktemp("base")
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        language_models.write_toy(folder, "gpt2")
    )
    tokenizer.add_tokens(chats.STYLES["gemma"][0], special_tokens=True)
    language_models.write_toy(folder, "gpt2", vocab_size=len(tokenizer), max_position_embeddings=96)
    tokenizer.save_pretrained(folder)
    generation = {"eos_token_id": tokenizer.eos_token_id, "pad_token_id": 3}
    (folder / "generation_config.json").write_text(json.dumps(generation))
    return folder


@pytest.fixture(scope="module")
def settings(base, tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    return {
        "task": "chat",
        "model.pretrained": base,
        "model.dropout": 0,
        "data.chat_template": chats.TEMPLATES / "gemma.jinja",
        "data.train": classifiers.write_rows(data / "train.jsonl", TRAIN),
        "data.valid": classifiers.write_rows(data / "valid.jsonl", VALID),
        "train.batch_size": 4,
        "train.shuffle": False,
        "train.lr": RATE,
        "train.max_steps": recipe.STEPS,
        "train.save_every": 10,
        "eval.every": recipe.STEPS,
        "eval.metric": "exact_match",
        "generate.max_length": NEW_TOKENS,
    }


@pytest.fixture(scope="module")
def run(settings, tmp_path_factory):
    return program.train(tmp_path_factory.mktemp("work"), settings)


def load(folder):
    return language_models.load(folder, transformers.AutoModelForCausalLM)


def trained_logits(model, tokenizer, records):
    """Each conversation is read alone, so nothing can leak between them."""
    logits, labels = [], []
    for record in records:
        encoded = chats.expected(tokenizer, "gemma", record["messages"])
        ids, trained = torch.tensor(encoded["ids"]), torch.tensor(encoded["trained"][1:]).bool()
        logits.append(model(ids[None]).logits[0, :-1][trained])
        labels.append(ids[1:][trained])
    return torch.cat(logits), torch.cat(labels)


def test_training_follows_transformers_on_one_rank_and_resumed_on_three(run, settings, tmp_path):
    model, tokenizer = load(settings["model.pretrained"])
    tokenizer.chat_template = settings["data.chat_template"].read_text(encoding="utf-8")

    def loss_of(batch):
        return torch.nn.functional.cross_entropy(*trained_logits(model, tokenizer, batch))

    losses, norms = recipe.follow(model, recipe.in_batches(TRAIN, 4), loss_of, RATE)
    recipe.assert_follows(run, (losses, norms), recipe.TOY_TOLERANCE)

    (tmp_path / "run/checkpoints").mkdir(parents=True)
    shutil.copy(run.checkpoint(10), tmp_path / "run/checkpoints")
    other = tmp_path / "other.jinja"
    other.write_text("ba" + tokenizer.chat_template)
    refused = program.train(tmp_path, settings | {"data.chat_template": other}, status=2)
    assert "data" in refused.stderr.splitlines()[-1]
    resumed = program.train(tmp_path, settings, ranks=3)
    recipe.assert_follows(resumed, (losses[10:], norms[10:]), recipe.TOY_TOLERANCE)
    assert resumed.predictions("valid") == run.predictions("valid")


@torch.no_grad()
def test_the_export_scores_answers_and_stops_as_in_transformers(run, settings, tmp_path):
    model, tokenizer = load(run.model)
    assert tokenizer.chat_template == settings["data.chat_template"].read_text(encoding="utf-8")
    end = tokenizer.convert_tokens_to_ids("<end_of_turn>")
    assert model.generation_config.eos_token_id == [end, tokenizer.eos_token_id]
    assert model.generation_config.pad_token_id == 3

    replies = []
    for record in VALID:
        prompt = tokenizer.apply_chat_template(
            record["messages"][:-1], add_generation_prompt=True, return_tensors="pt"
        )
        *words, last = model.generate(**prompt)[0, prompt["input_ids"].size(1) :].tolist()
        assert last == end
        replies.append(tokenizer.decode(words))
    assert [line["prediction"] for line in run.predictions("valid")] == replies
    assert program.predict(run.folder, settings["data.valid"], tmp_path, {}) == replies

    logits, labels = trained_logits(model, tokenizer, VALID)
    loss = torch.nn.functional.cross_entropy(logits, labels)
    matches = [
        one["messages"][-1]["content"] == ours for one, ours in zip(VALID, replies, strict=True)
    ]
    assert any(matches)
    expected = {
        "loss": loss.item(),
        "perplexity": loss.exp().item(),
        "token_accuracy": (logits.argmax(1) == labels).float().mean().item(),
        "exact_match": sum(matches) / len(VALID),
    }
    scores = run.results()["valid"]
    assert {name: scores[name] for name in expected} == pytest.approx(expected, rel=1e-5)


@torch.no_grad()
def test_an_adapter_on_a_llama_keeps_the_template(settings, tmp_path):
    markers = chats.STYLES["gemma"][0]
    size = len(classifiers.toy_tokenizer("roberta")) + len(markers)
    base = llamas.write_toy(tmp_path / "base", "qwen3", dtype=torch.float32, vocab_size=size)
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    tokenizer.add_tokens(markers, special_tokens=True)
    tokenizer.save_pretrained(base)
    run = program.train(tmp_path, settings | {"model.pretrained": base, "lora.rank": 4}, ranks=2)

    loss = torch.nn.functional.cross_entropy(*trained_logits(*load(run.model), VALID)).item()
    assert run.results()["valid"]["loss"] == pytest.approx(loss, rel=1e-5)
    replies = program.predict(run.folder / "adapter", settings["data.valid"], tmp_path, {})
    assert replies == [line["prediction"] for line in run.predictions("valid")]


def test_adapters_are_refused_where_the_base_never_learnt_to_end_a_turn(settings, tmp_path):
    template = chats.smollm2_tokenizer_folder()
    change = {"model.pretrained": "HuggingFaceTB/SmolLM2-135M", "data.chat_template": template}
    run = program.train(tmp_path, settings | change | {"lora.rank": 4}, status=2)
    assert 'never learnt "<|im_end|>"' in run.stderr


def test_check_marks_the_trained_tokens(settings, tmp_path):
    output = program.train(tmp_path, settings, command="check").stdout
    assert (
        f"<start_of_turn>model\n    ⟦{TRAIN[0]['messages'][1]['content']}<end_of_turn>⟧" in output
    )


def test_long_prompts_are_counted_and_refused_if_they_are_most(settings, tmp_path):
    def with_long_prompts(count):
        rows = [{"prompt": "ba " * (99 if n < count else 1), "completion": "de"} for n in range(9)]
        train = classifiers.write_rows(tmp_path / "train.csv", rows)
        changes = {"data.train": train, "data.valid_fraction": 0.25, "eval.samples": 0}
        left_out = ["data.valid", "eval.metric"]
        return {key: value for key, value in settings.items() if key not in left_out} | changes

    refused = program.train(tmp_path, with_long_prompts(5), status=2)
    assert "in 5 of 9 conversations the prompt fills data.max_length" in refused.stderr
    run = program.train(tmp_path, with_long_prompts(1))
    data = run.results()["data"]
    assert (data["train"]["prompt_too_long"], data["train"]["examples"]) == (1, 6)
    assert data["valid"]["examples"] == 2
    again = json.loads(program.run("nlptrain", "eval", "--model", run.folder).stdout)
    assert again["valid"] == pytest.approx(run.results()["valid"], rel=1e-5)


def test_data_without_prompts_is_refused(settings, tmp_path):
    valid = classifiers.write_rows(tmp_path / "valid.csv", [{"input": "", "output": "ba"}])
    refused = program.train(tmp_path, settings | {"data.valid": valid}, status=2)
    assert "data.valid: every prompt is empty" in refused.stderr


def test_a_base_model_is_told_to_name_a_template(base):
    refused = program.run("nlptrain", "tokenize", "--model", base, "--chat", status=2)
    assert "has no chat template; set data.chat_template" in refused.stderr
