"""T5's logits, Adafactor's updates and the search equal those of transformers."""

import json
import os
from pathlib import Path

import pytest
import sacrebleu
from huggingface_hub import snapshot_download
from transformers import T5ForConditionalGeneration

import exhaustive
import program
import translators
from peers.stories import read_story, write_jsonl
from tensors import assert_close
from translators import PREFIX, our_logits, reference_logits

# Of Multi30k's 1,014 validation sentences. All of them take several minutes.
SENTENCES = int(os.environ.get("NLPTRAIN_TEST_SENTENCES", "64" if exhaustive.IS_ON else "32"))
ADAFACTOR = {
    "train.optimizer": "adafactor",
    "train.schedule": "constant",
    "train.shuffle": False,
    "model.dropout": 0,
}


@pytest.fixture(scope="module")
def flan_t5_small():
    files = ["*.json", "model.safetensors"]
    return Path(snapshot_download("google/flan-t5-small", allow_patterns=files))


@pytest.fixture(params=translators.FORMS)
def toy(request, tmp_path):
    return translators.write_toy(tmp_path / "toy", request.param)


@pytest.mark.parametrize("name", ["t5_small", "flan_t5_small"])
def test_logits(name, request, multi30k, tmp_path):
    folder = request.getfixturevalue(name)
    pairs = translators.read_pairs(multi30k, "val", 16)
    # Longer than the reach of the position bias, so that every bucket is met.
    long_pair = tuple(" ".join(side) for side in zip(*pairs[4:], strict=True))
    examples = translators.encode(folder, [*pairs[:4], long_pair], PREFIX)
    assert min(map(len, examples[-1])) > 140
    expected = reference_logits(T5ForConditionalGeneration.from_pretrained(folder), examples)
    actual = our_logits(folder, examples, tmp_path)
    print("largest difference:", (actual - expected).abs().max().item())
    assert_close(actual, expected, 1e-4)


if exhaustive.IS_ON:

    @pytest.mark.usefixtures("_all_cores")
    def test_twenty_adafactor_updates_of_t5_small(t5_small, multi30k, tmp_path):
        """At wmt-ende.json's rates. At 1e-3, transformers differs from itself by 2e-3."""
        pairs = translators.read_pairs(multi30k, "train", 20 * 4)
        settings = {"data.train": translators.write_aligned(tmp_path / "train", pairs)}
        settings |= {"data.prefix": PREFIX, "train.batch_size": 4, "train.max_steps": 20}
        settings |= ADAFACTOR | {"train.lr": 5e-5, "train.weight_decay": 1e-3}
        run = translators.train(tmp_path, t5_small, settings, ranks=2)
        examples = translators.encode(t5_small, pairs, PREFIX)
        _, expected = translators.train_reference(t5_small, examples, 4, 5e-5, 1e-3)
        losses = [event["loss"] for event in run.events("train")]
        print("largest difference:", max(abs(a - b) for a, b in zip(losses, expected, strict=True)))
        assert losses == pytest.approx(expected, abs=1e-3)


def test_a_trained_model_is_the_one_transformers_trains_and_loads_there(toy, tmp_path):
    pairs = translators.toy_pairs(10 * 5)
    settings = {"data.train": translators.write_aligned(tmp_path / "train", pairs)}
    settings |= {"train.batch_size": 5, "train.max_steps": 10}
    settings |= ADAFACTOR | {"train.lr": 3e-3, "train.weight_decay": 0.5, "train.recompute": True}
    run = translators.train(tmp_path, toy, settings, ranks=3)
    examples = translators.encode(toy, pairs)
    expected, _ = translators.train_reference(toy, examples, 5, 3e-3, 0.5)

    exported, notes = T5ForConditionalGeneration.from_pretrained(
        run.model, output_loading_info=True
    )
    assert not any(notes.values())
    weights = exported.state_dict()
    assert weights.keys() == expected.state_dict().keys()
    for name, tensor in expected.state_dict().items():
        assert_close(weights[name], tensor, 1e-4, name)
    logits = reference_logits(expected, examples)
    assert_close(reference_logits(exported, examples), logits, 1e-3)
    assert_close(our_logits(run.model, examples, tmp_path), logits, 1e-3)
    assert translators.encode(run.model, pairs) == examples


@pytest.mark.usefixtures("_all_cores")
@pytest.mark.parametrize("beams", exhaustive.cases([4], [1]))
def test_translations_of_multi30k(beams, t5_small, multi30k, tmp_path):
    pairs = translators.read_pairs(multi30k, "val", SENTENCES)
    settings = {"data.valid": translators.write_aligned(tmp_path / "valid", pairs), "threads": 0}
    settings |= {"data.prefix": PREFIX, "generate.beam_size": beams, "generate.max_length": 128}
    run = translators.train(tmp_path, t5_small, settings, command="eval")
    ours = [record["prediction"] for record in run.predictions("valid")]
    sources = [PREFIX + source for source, _ in pairs]
    search = {"num_beams": beams, "max_new_tokens": 128, "early_stopping": beams > 1}
    theirs = translators.generate(t5_small, sources, **search)

    same = sum(a == b for a, b in zip(ours, theirs, strict=True))
    references = [[target for _, target in pairs]]
    bleu, their_bleu = run.results()["valid"]["bleu"], sacrebleu.corpus_bleu(theirs, references)
    print(f"{same} of {len(pairs)} the same; BLEU {bleu} and {their_bleu.score}")
    assert same >= 0.99 * len(pairs)
    assert bleu == pytest.approx(their_bleu.score, abs=0.3)
    assert bleu == pytest.approx(sacrebleu.corpus_bleu(ours, references).score, abs=1e-9)


@pytest.mark.usefixtures("_all_cores")
def test_summaries_with_no_settings_are_those_of_the_published_ones(t5_small, cnndm, tmp_path):
    stories = [read_story(path) for path in sorted((cnndm / "test").iterdir())[:3]]
    source = write_jsonl(tmp_path / "stories.jsonl", stories)
    ours = program.predict(t5_small, source, tmp_path, {"task": "summarization", "threads": 0})

    published = json.loads((t5_small / "config.json").read_text())["task_specific_params"]
    search = published["summarization"]
    prefix = search.pop("prefix")
    articles = [prefix + " ".join(story["article"]) for story in stories]
    theirs = translators.generate(t5_small, articles, longest_input=512, **search)
    assert [summary.replace("\n", " ") for summary in ours] == theirs
    assert all("\n" in summary for summary in ours)
