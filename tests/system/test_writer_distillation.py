"""A summariser or translator learns from what a teacher writes, and starts from its layers."""

import json
import re

import pytest
from safetensors.torch import load_file

import classifiers
import program
import tiny_tasks
import toy
import translators
from peers.stories import write_jsonl

SOURCES = [source for source, _ in translators.toy_pairs(70)]
WRITING = "the teacher is writing"


def weights_of(folder):
    return load_file(folder / "model.safetensors")


def losses_of(run):
    return [event["loss"] for event in run.events("train")]


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    folder = translators.write_other_toy(tmp_path_factory.mktemp("marian"), "marian")
    search = json.loads((folder / "generation_config.json").read_text())
    search |= {"num_beams": 2, "max_length": 6}
    (folder / "generation_config.json").write_text(json.dumps(search))
    return folder


@pytest.fixture(scope="module")
def bart(tmp_path_factory):
    return translators.write_other_toy(tmp_path_factory.mktemp("bart"), "bart")


def test_a_student_trains_on_what_generate_writes_for_bare_sources(marian, bart, tmp_path):
    (tmp_path / "sources.txt").write_text("\n".join([*SOURCES[:9], "", *SOURCES[9:]]) + "\n")
    common = {"train.batch_size": 24, "train.max_steps": 3, "train.shuffle": False}
    settings = common | {"data.train": tmp_path / "sources.txt", "distill.teacher": marian}
    looked = translators.train(tmp_path, bart, settings, command="check")
    assert "has not written yet" in looked.stderr
    taught = translators.train(tmp_path, bart, settings, ranks=3)
    assert WRITING in taught.stderr

    pairs = zip(SOURCES, translators.generate(marian, SOURCES), strict=True)
    data = {"data.train": translators.write_aligned(tmp_path / "written", list(pairs))}
    expected = losses_of(translators.train(tmp_path / "plain", bart, common | data))
    assert losses_of(taught) == pytest.approx(expected, rel=1e-5)

    other_search = settings | {"distill.beam_size": 1}
    assert "a different run" in translators.train(tmp_path, bart, other_search, status=2).stderr
    again = translators.train(tmp_path, bart, settings | {"overwrite": True})
    assert WRITING not in again.stderr
    assert losses_of(again) == pytest.approx(expected, rel=1e-5)


def test_only_the_blocks_that_the_cache_lacks_are_written(marian, bart, tmp_path):
    lines = [" ".join(toy.WORDS[n // 40**k % 40] for k in range(3)) for n in range(8300)]
    (tmp_path / "sources.txt").write_text("\n".join(lines) + "\n")
    settings = {"data.train": tmp_path / "sources.txt", "distill.teacher": marian}
    settings |= {"distill.beam_size": 1, "train.max_steps": 2, "overwrite": True}
    first = translators.train(tmp_path, bart, settings, ranks=2)
    assert re.findall(r"writing for examples (\d+) to", first.stderr) == ["1", "8193"]
    losses = losses_of(first)
    for file in (tmp_path / "cache").rglob("*.h5"):
        if not re.fullmatch(r"teacher-\w+-0", file.stem):
            file.unlink()
    second = translators.train(tmp_path, bart, settings)
    assert re.findall(r"writing for examples (\d+) to", second.stderr) == ["8193"]
    assert losses_of(second) == pytest.approx(losses, rel=1e-5)


def test_a_bertsumabs_teaches_with_the_search_that_it_was_exported_with(bart, tmp_path):
    stories = toy.stories(8, seed=1)
    data = write_jsonl(tmp_path / "stories.jsonl", stories)
    own = {"data.train": data, "generate.min_length": 3}
    teacher = tiny_tasks.train(tmp_path / "teacher", "summarization", own, ranks=1).model
    written = program.predict(teacher, data, tmp_path, {})
    for story, summary in zip(stories, written, strict=True):
        story["highlights"] = summary.split("\n")
    common = {"model.pretrained": bart, "train.max_steps": 2}
    taught = program.train(tmp_path, common | {"data.train": data, "distill.teacher": teacher})
    plain = common | {"data.train": write_jsonl(tmp_path / "written.jsonl", stories)}
    assert losses_of(taught) == losses_of(program.train(tmp_path / "plain", plain))


@pytest.mark.parametrize("family", ["bart", "t5"])
def test_a_student_starts_from_some_of_the_teachers_layers(family, bart, tmp_path):
    teacher = bart if family == "bart" else translators.write_toy(tmp_path / "t5", "relu-tied")
    data = translators.write_aligned(tmp_path / "pairs", translators.toy_pairs(4))
    settings = {"data.train": data, "data.valid": data, "train.lr": 0, "train.max_steps": 1}
    settings |= {"model.keep_layers": "1,2", "model.decoder.keep_layers": 1}
    run = translators.train(tmp_path, None, settings | {"distill.teacher": teacher})

    def in_teacher(name):
        if "relative_attention_bias" in name:
            return name
        return re.sub(r"(layers|block)\.(\d)", lambda m: f"{m[1]}.{int(m[2]) + 1}", name)

    whole, kept = weights_of(teacher), weights_of(run.model)
    assert all(tensor.equal(whole[in_teacher(name)]) for name, tensor in kept.items())
    student = translators.load(run.model)
    loss = translators.loss_of(student, translators.encode(teacher, translators.toy_pairs(4)))
    scored = translators.train(tmp_path / "eval", run.model, settings, command="eval")
    assert scored.results()["valid"]["loss"] == pytest.approx(loss.item(), rel=1e-5)


def test_a_bertsumabs_keeps_layers_of_both_stacks(tmp_path):
    data = {"data.train": tiny_tasks.write_rows(tmp_path / "rows.csv", "summarization", 4)}
    teacher = tiny_tasks.train(tmp_path / "a", "summarization", data | {"model.layers": 2}).model
    settings = {"model.pretrained": teacher, "train.lr": 0, "train.max_steps": 1}
    settings |= {"model.keep_layers": [1], "model.decoder.keep_layers": [1]}
    student = program.train(tmp_path, data | settings | {"train.schedule": "constant"}).model
    whole, kept = weights_of(teacher), weights_of(student)
    assert len(kept) < len(whole)
    assert all(tensor.equal(whole[name.replace(".0.", ".1.")]) for name, tensor in kept.items())
    again = program.run("nlptrain", "--config", tmp_path / "run/config.json")
    assert "is already finished" in again.stderr
    assert len(program.predict(student, data["data.train"], tmp_path, {})) == 4


def test_mistakes_are_named_before_the_teacher_writes(marian, bart, t5_small, tmp_path):
    data = {"data.train": translators.write_aligned(tmp_path / "a", translators.toy_pairs(4))}
    classifier = classifiers.write_toy(tmp_path / "classifier", "bert", ["a", "b"])
    for change, message in [
        ({"distill.teacher": classifier}, "distill.teacher: "),
        ({"distill.teacher": t5_small}, "distill.prefix: missing"),
        ({"distill.teacher": None, "distill.beam_size": 2}, "distill.teacher: missing"),
        ({"model.keep_layers": [2, 1]}, "ascending layers of model.pretrained, from 0 to 2"),
        ({"model.decoder.keep_layers": [3]}, "model.decoder.keep_layers: expected"),
        ({"model.keep_layers": [0], "lora.rank": 2}, "adapters need their base model whole"),
    ]:
        settings = data | {"distill.teacher": marian} | change
        run = translators.train(tmp_path, bart, settings, status=2)
        assert message in run.stderr
        assert WRITING not in run.stderr
