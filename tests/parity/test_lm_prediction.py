"""Continuations and filled masks equal those of transformers."""

import collections

import pytest
import torch
import transformers
from scipy import stats
from transformers import AutoModelForCausalLM

import language_models as lm
import program
from classifiers import PRETRAINED


def continuations(model, prompts, work, settings, **options):
    (work / "prompts.txt").write_text("".join(one + "\n" for one in prompts), encoding="utf-8")
    return program.predict(model, work / "prompts.txt", work, settings, **options)


def test_greedy_gpt2(tmp_path):
    prompts = ["The capital of France is", "", "Café 中文 ", "One, two, three,"]
    actual = continuations(lm.GPT2, prompts, tmp_path, {"generate.max_length": 12})
    model, tokenizer = lm.load(lm.GPT2, AutoModelForCausalLM)
    for prompt, text in zip(prompts, actual, strict=True):
        ids = tokenizer(prompt or tokenizer.eos_token, return_tensors="pt").input_ids
        output = model.generate(ids, max_new_tokens=12, do_sample=False)[0]
        assert prompt + text == tokenizer.decode(output, skip_special_tokens=True)


def test_past_a_full_window_its_later_half_is_read_again(tmp_path):
    folder = lm.write_toy(tmp_path / "model", "gpt2")
    model, tokenizer = lm.load(folder, AutoModelForCausalLM)
    prompts = ["ba be", "ba be bi bo bu " * 9]
    settings = {"generate.min_length": 40, "generate.max_length": 40, "data.max_length": 16}
    for prompt, text in zip(
        prompts, continuations(folder, prompts, tmp_path, settings), strict=True
    ):
        ids = tokenizer(prompt).input_ids
        begin = max(0, len(ids) - 16)
        for _ in range(40):
            begin = len(ids) - 8 if len(ids) - begin > 16 else begin
            logits = model(torch.tensor([ids[begin:]])).logits[0, -1].detach()
            logits[tokenizer.eos_token_id] = -torch.inf
            ids.append(logits.argmax().item())
        assert prompt + text == tokenizer.decode(ids)


def test_samples_have_the_distribution_of_transformers_on_any_ranks(tmp_path):
    folder = lm.write_toy(tmp_path / "model", "gpt2")
    model, tokenizer = lm.load(folder, AutoModelForCausalLM)
    asked = {"temperature": 0.7, "top_k": 12, "top_p": 0.8}
    ids = tokenizer("ba be", return_tensors="pt").input_ids
    options = {"output_scores": True, "return_dict_in_generate": True, "max_new_tokens": 1}
    odds = model.generate(ids, do_sample=True, **asked, **options).scores[0][0].double().softmax(0)
    expected = collections.Counter()
    for id_ in odds.nonzero().flatten().tolist():
        expected[tokenizer.decode([id_], skip_special_tokens=False)] += 3000 * odds[id_].item()
    assert 2 < len(expected) < 12

    settings = {f"generate.{key}": value for key, value in asked.items()}
    settings |= {"generate.max_length": 1}
    drawn = continuations(folder, ["ba be"] * 3000, tmp_path, settings)
    counts = collections.Counter(drawn)
    assert counts.keys() == expected.keys()
    assert stats.chisquare([counts[text] for text in expected], [*expected.values()]).pvalue > 0.001
    assert continuations(folder, ["ba be"] * 3000, tmp_path, settings, ranks=3) == drawn
    assert continuations(folder, ["ba be"] * 50, tmp_path, settings | {"seed": 1}) != drawn[:50]


@pytest.mark.parametrize("family", PRETRAINED)
def test_filled_masks(family, tmp_path):
    peer = transformers.pipeline("fill-mask", PRETRAINED[family])
    mask = peer.tokenizer.mask_token
    texts = [f"The {mask} of France is {mask}.", "No mask here.", ""]
    filled = continuations(PRETRAINED[family], texts, tmp_path, {})
    expected = peer(texts[0])
    best = [candidates[0]["token_str"].strip() for candidates in expected]
    assert filled == [f"The {best[0]} of France is {best[1]}.", *texts[1:]]
    actual = program.read_records(tmp_path / "predicted.jsonl")[0]["masks"]
    for ours, theirs in zip(actual, expected, strict=True):
        assert [one["token"] for one in ours] == [one["token_str"].strip() for one in theirs]
        scores = [one["score"] for one in theirs]
        assert [one["probability"] for one in ours] == pytest.approx(scores, abs=1e-4 * max(scores))
