"""The translation task, and summarisation with a T5, on tiny models."""

import json

import pyarrow
import pyarrow.parquet
import pytest
import sacrebleu
import safetensors.torch

import program
import toy
import translators
from classifiers import write_rows
from peers.stories import write_jsonl
from tiny_tasks import assert_named_once_before_training

TRAINING = {
    "train.batch_size": 6,
    "train.max_steps": 6,
    "train.optimizer": "adafactor",
    "train.lr": 0.003,
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return translators.write_toy(tmp_path_factory.mktemp("t5"), "gated-untied")


@pytest.fixture(scope="module")
def splits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    return {
        "data.train": translators.write_aligned(folder / "train", translators.toy_pairs(40)),
        "data.valid": translators.write_aligned(folder / "valid", translators.toy_pairs(7, seed=1)),
    }


def curve(run, field="loss"):
    return [event[field] for event in run.events("train")]


def saved_config(run):
    return json.loads((run.folder / "config.json").read_text())


def test_the_sample_is_learnt_from_scratch_and_transformers_agrees(tmp_path):
    program.run("nlptrain", "init", "translation", tmp_path)
    program.run("nlptrain", "--config", tmp_path / "config.json", "--train.max_steps=300")
    run = program.Run(tmp_path / "run", "")
    assert run.results()["test"]["bleu"] > 90
    sources = (tmp_path / "test.en").read_text("utf-8").splitlines()
    written = (run.folder / "predictions/test.txt").read_text("utf-8").splitlines()
    assert written == translators.generate(run.model, sources, num_beams=4, max_new_tokens=30)


def test_batches_in_tokens_give_one_curve_on_any_ranks_with_dropout_on(model, splits, tmp_path):
    settings = splits | TRAINING | {"train.batch_tokens": 150, "train.schedule": "constant"}
    alone = translators.train(tmp_path / "alone", model, settings)
    translators.train(tmp_path / "moved", model, settings | {"train.max_steps": 3}, ranks=3)
    moved = translators.train(
        tmp_path / "moved", model, settings | {"train.micro_batch_tokens": 40}, ranks=2
    )
    assert curve(moved) == pytest.approx(curve(alone), abs=1e-4)
    assert curve(moved, "examples") == curve(alone, "examples")
    assert len(set(curve(alone, "examples"))) > 1
    assert all(100 < tokens < 150 + 34 for tokens in curve(alone, "tokens"))


def test_eval_gives_the_same_output_on_one_two_and_three_ranks(model, splits, tmp_path):
    outputs = []
    for ranks in (1, 2, 3):
        settings = splits | {"eval.batch_size": 2}
        run = translators.train(tmp_path / str(ranks), model, settings, command="eval", ranks=ranks)
        outputs.append((run.results()["valid"], run.predictions("valid")))
    assert outputs[0] == outputs[1] == outputs[2]
    assert len({record["prediction"] for record in outputs[0][1]}) > 1


def test_every_format_gives_the_same_run(model, tmp_path):
    pairs = translators.toy_pairs(12)
    nested = [{"translation": {"de": target, "en": source}} for source, target in pairs]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(nested), tmp_path / "wmt.parquet")
    flat = [{"source": source, "target": target} for source, target in pairs]
    languages = {"data.source_column": "en", "data.target_column": "de"}
    forms = [
        {"data.train": translators.write_aligned(tmp_path / "pairs", pairs)},
        {"data.train": write_rows(tmp_path / "flat.jsonl", flat)},
        {"data.train": write_rows(tmp_path / "wmt.jsonl", nested)} | languages,
        {"data.train": tmp_path / "wmt.parquet"} | languages,
    ]
    runs = [
        translators.train(tmp_path / str(i), model, TRAINING | form) for i, form in enumerate(forms)
    ]
    assert all(curve(run) == curve(runs[0]) for run in runs)


def test_empty_lines_keep_their_places_and_are_not_trained_on(model, tmp_path):
    pairs = translators.toy_pairs(6)
    pairs[1:4] = [("", pairs[1][1]), (" \xa0", ""), (pairs[3][0], "")]
    split = translators.write_aligned(tmp_path / "pairs", pairs)
    settings = TRAINING | {"data.train": split, "data.test": split, "data.prefix": "a prefix "}
    run = translators.train(
        tmp_path, model, settings | {"generate.min_length": 5, "eval.batch_size": 1}, ranks=2
    )
    assert "train: skipped 3 example(s) with an empty side" in run.stderr
    written = (run.folder / "predictions/test.txt").read_text().splitlines()
    assert [bool(line) for line in written] == [True, False, False, True, True, True]
    expected = sacrebleu.corpus_bleu(written, [[target for _, target in pairs]])
    assert run.results()["test"]["length_ratio"] == pytest.approx(expected.ratio)

    piped = ["--model", run.model, "--input", "-", "--output", "-"]
    text = "".join(source + "\n" for source, _ in pairs)
    assert program.run("nlptrain", "predict", *piped, stdin=text).stdout.splitlines() == written


def test_the_rate_is_cut_after_each_plateau_also_across_a_restart(model, splits, tmp_path):
    # No output can have a 4-gram, so BLEU never rises above its first 0.
    settings = splits | TRAINING | {"generate.max_length": 2, "eval.every": 1, "eval.patience": 6}
    settings |= {"train.schedule": "plateau", "train.plateau_patience": 2, "train.lr": 0.008}
    translators.train(tmp_path, model, settings | {"train.max_steps": 4})
    run = translators.train(tmp_path, model, settings | {"train.max_steps": 99}, ranks=2)
    assert curve(run, "lr") == [0.008] * 3 + [0.004] * 2 + [0.002] * 2


def test_a_frozen_encoder_stays_as_it_was(model, splits, tmp_path):
    run = translators.train(tmp_path, model, splits | TRAINING | {"model.freeze_encoder": True})
    before, after = (
        safetensors.torch.load_file(one / "model.safetensors") for one in (model, run.model)
    )
    changed = {name.split(".")[0] for name in after if not after[name].equal(before[name])}
    assert changed == {"decoder", "lm_head"}


def test_a_published_models_prefix_is_taken_or_asked_for(t5_small, tmp_path):
    source = write_rows(tmp_path / "in.jsonl", [{"en": "The house is small."}])
    command = ["nlptrain", "predict", "--model", t5_small, "--input", source, "--output", "-"]
    command += ["--data.source_column=en"]
    assert program.run(*command, "--data.target_column=de").stdout == "Das Haus ist klein.\n"
    assert f'after "{translators.PREFIX}"' in program.run(*command, status=2).stderr


def test_summarisation_takes_a_t5_with_defaults_that_suit_it(model, tmp_path):
    stories = write_jsonl(tmp_path / "stories.jsonl", toy.stories(6, seed=0))
    settings = {"task": "summarization", "data.train": stories, "data.valid": stories}
    settings |= {"train.max_steps": 2, "generate.beam_size": 2, "data.max_unknown": 1}
    run = translators.train(tmp_path, model, settings)
    config = saved_config(run)
    assert config["data"]["prefix"] == "summarize: "
    assert (config["train"]["schedule"], curve(run, "lr")[0]) == ("linear", 5e-5)
    assert (config["generate"]["beam_size"], config["generate"]["min_length"]) == (2, 20)
    assert {"rouge2", "lead3"} <= set(run.results()["valid"])
    assert (
        "already finished" in program.run("nlptrain", "--config", run.folder / "config.json").stderr
    )
    summaries = [record["prediction"] for record in run.predictions("valid")]
    assert program.predict(run.model, stories, tmp_path, {}) == summaries

    # Its prefix and its search were for summarising.
    settings = {"task": "translation", "model.pretrained": run.model, "data.source_column": "x"}
    settings["data.test"] = write_rows(tmp_path / "x.jsonl", [{"x": toy.WORDS[0]}])
    other = saved_config(program.train(tmp_path / "other", settings, command="eval"))
    assert (other["data"]["prefix"], other["generate"]["beam_size"]) == ("", 4)


def test_mistakes_are_named_before_training(model, toy_bert, splits, tmp_path):
    train = splits["data.train"]
    unequal = {"source": train["source"], "target": splits["data.valid"]["target"]}
    for change, message in [
        ({"data.train": unequal}, f"train.en has 40 lines but {unequal['target']} has 7"),
        ({"data.valid": train["source"]}, "data.valid: no example has a target"),
        ({"model.pretrained": toy_bert}, 'needs an encoder-decoder, and model_type "bert" is an'),
        ({"data.prefix": "a b c", "data.max_length": 4}, "data.max_length: 4 tokens leave no room"),
        ({"task": "lm", "data.train": train["source"]}, 'model_type "t5" is an encoder-decoder'),
        ({"train.schedule": "plateau"}, "plateau goes by validations"),
        (
            {"task": "summarization", "train.decoder_lr": 0.1},
            "train.decoder_lr: it is for BertSumAbs",
        ),
        (
            {"task": "summarization", "model.pretrained": toy_bert, "data.prefix": "a"},
            "it is for T5",
        ),
    ]:
        run = translators.train(tmp_path, model, {"data.train": train} | change, status=2)
        assert_named_once_before_training(run, message)
