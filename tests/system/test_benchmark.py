"""Every workload still runs, and its two sides count the same tokens. Times are not judged."""

import contextlib
import io
import json
import resource
import runpy
import sys
from pathlib import Path

import pytest
import torch
from tokenizers.pre_tokenizers import ByteLevel
from transformers import (
    BartConfig,
    BartForConditionalGeneration,
    ModernBertConfig,
    ModernBertForMaskedLM,
    RobertaTokenizer,
)

import classifiers
import llamas
import program
import taggers
import toy
import translators
from gpu_check.workloads import full_workloads
from peers.training import sorted_batches
from suite import main as suite
from suite import workbench, workload_gpu_host, workload_training
from suite.matrix_rate import measure_matrix_rates
from suite.measured_run import MeasuredRun
from suite.report import Ratio, Result, Row, markdown_table


def write_byte_tokenizer(folder):
    """BART's special tokens, and one token for each byte."""
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]
    tokenizer = RobertaTokenizer(vocab={token: id_ for id_, token in enumerate(tokens)}, merges=[])
    tokenizer.save_pretrained(folder)
    return {"vocab_size": len(tokens), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}


def write_bart(folder):
    shape = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    sides = {f"{side}_{key}": shape[key] for side in ("encoder", "decoder") for key in shape}
    torch.manual_seed(0)
    config = BartConfig(d_model=16, init_std=0.5, **sides, **write_byte_tokenizer(folder))
    # As on the hub. CTranslate2's converter needs the second.
    config.update({"task_specific_params": {"summarization": {}}, "normalize_before": False})
    model = BartForConditionalGeneration(config)
    search = {"num_beams": 4, "min_length": 5, "max_length": 12, "no_repeat_ngram_size": 3}
    model.generation_config.update(**search, length_penalty=2.0, forced_bos_token_id=0)
    model.save_pretrained(folder)
    return folder


def write_modernbert(folder):
    shape = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    shape |= {"intermediate_size": 16, "cls_token_id": 0, "sep_token_id": 2}
    config = ModernBertConfig(**shape, **write_byte_tokenizer(folder))
    ModernBertForMaskedLM(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def toy_flags(cnndm, glue_data, wikitext, multi30k, tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmark")
    (folder / "glue_data").symlink_to(glue_data)
    (folder / "multi30k").symlink_to(multi30k)
    for name in ("wnut17", "squad"):
        (folder / name).mkdir()
    taggers.write_conll(folder / "wnut17/train.conll", taggers.sentences(100))
    question = {"id": "a", "question": "ba", "answers": [{"text": "de", "answer_start": 3}]}
    paragraphs = [{"context": "fi de" + " ku" * n, "qas": [question]} for n in range(40)]
    (folder / "squad/train-v1.1.part.json").write_text(
        json.dumps({"data": [{"paragraphs": paragraphs}]})
    )
    (folder / "wikitext-2").mkdir()
    (folder / "wikitext-2" / "train.txt").symlink_to(wikitext / "valid.txt")
    (folder / "cnndm" / "train").mkdir(parents=True)
    for story in sorted((cnndm / "train").iterdir())[:100]:
        (folder / "cnndm" / "train" / story.name).symlink_to(story)
    classifier = classifiers.write_toy(folder / "classifier", "bert", ["0", "1"])
    # The paper's 8 decoder heads must divide the width.
    encoder = toy.write_bert(folder / "encoder", width=24)
    options = {"small-model": classifier, "base-model": classifier, "encoder": encoder}
    options |= {"decoder-layers": 1, "lm-layers": 1, "summary-tokens": 6}
    options |= {
        "translator": translators.write_toy(folder / "t5", "relu-tied", spare_rows=0),
        "sentences": 3,
        "decoder": llamas.write_toy(folder / "llama", "qwen3", dtype=torch.float32),
    }
    bart = write_bart(folder / "bart")
    options |= {"bart": bart, "summariser": bart, "stories": 2}
    options |= {"long-encoder": write_modernbert(folder / "modernbert"), "long-tokens": 300}
    options |= {"data": folder, "rounds": 1, "steps": 1, "threads": 1}
    return [*program.flags(options), "--no-compile"]


@pytest.fixture(scope="module")
def matrix_rates_once():
    measured = []

    def matrix_rates(bench):
        if not measured:
            measured.append(measure_matrix_rates(bench))
        return measured[0]

    return matrix_rates


@pytest.fixture
def measure(toy_flags, matrix_rates_once, tmp_path, monkeypatch):
    """Runs a workload. Where they can, its peers run in this process, to save their imports."""
    run_apart = workbench.Workbench.run_peer

    def run_peer(bench, script, arguments, ranks=1, variables=None):
        if ranks > 1 or variables:
            return run_apart(bench, script, arguments, ranks, variables)
        _, path, *words = map(str, workbench.peer_command(script, arguments))
        monkeypatch.setattr(sys, "argv", [path, *words])
        with contextlib.redirect_stdout(io.StringIO()) as output:
            runpy.run_path(path, run_name="__main__")
        peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        return MeasuredRun(output.getvalue(), "", peak_bytes, seconds=0)

    def run_workload(name, *flags):
        output = tmp_path / "results.json"
        monkeypatch.setattr(sys, "argv", ["suite", name, *toy_flags, f"--output={output}", *flags])
        suite.main()
        return json.loads(output.read_text())["workloads"][name]

    monkeypatch.setattr(workbench.Workbench, "run_peer", run_peer)
    monkeypatch.setattr(workload_training, "measure_matrix_rates", matrix_rates_once)
    return run_workload


def targets(result):
    return [row["target"] for row in result["rows"] if row["target"] is not None]


def tokens(result, side):
    [turn] = result["turns"][side]
    [count] = turn["tokens"]
    return count


@pytest.mark.parametrize(
    ("name", "speed_targets", "fewest", "most"),
    [
        ("mrpc-small", [2, 1.4], 32 * 30, 32 * 128),
        ("mrpc-base", [2], 32 * 30, 32 * 128),
        ("bertsumabs", [1.6], 4 * 510, 4 * (512 + 139)),
        ("lm", [1.5], 8 * 256, 8 * 256),
        ("t5", [1.6], 128 * 20, 128 * 200),
        ("tagging", [2], 32 * 3, 32 * 34),
        ("qa", [2], 12 * 18, 12 * 30),
    ],
)
def test_training_sides_take_the_same_batches(measure, name, speed_targets, fewest, most):
    result = measure(name)
    assert fewest <= tokens(result, "nlptrain") == tokens(result, "default") <= most
    assert targets(result) == [
        *speed_targets,
        0.75,
        0.75 if name in ("t5", "tagging", "qa") else 0.92,
    ]
    *_, useful, matrix = result["rows"]
    assert useful["ours"][0] > 0
    assert useful["peer"] == max(matrix["ours"], matrix["peer"])


@pytest.mark.parametrize(
    ("name", "speed_target", "fewest", "most"),
    [
        ("bart", 1.8, 4 * (512 + 3), 4 * (512 + 128)),
        ("modernbert-mrpc", 2, 32 * 30, 32 * 128),
        ("modernbert-long", 2, 300, 300),
    ],
)
def test_bart_and_modernbert_take_the_same_batches(measure, name, speed_target, fewest, most):
    result = measure(name)
    assert fewest <= tokens(result, "nlptrain") == tokens(result, "default") <= most
    assert targets(result) == [speed_target, 0.7, 0.75]


def test_a_shipped_batch_is_accumulated_by_the_peer_under_autocast(measure):
    result = measure("bertsumabs-shipped", "--precision=bf16")
    assert 40 * 510 <= tokens(result, "nlptrain") == tokens(result, "default")
    assert targets(result) == [1.6, 0.75]


def test_validation_is_set_against_the_training_between_two(measure):
    [row] = measure("validation")["rows"]
    assert row["name"] == "Validating on 1,000 stories, against training on 80,000"
    assert row["ratio"] > 0


def test_graphs_leave_a_gpus_host_few_launches(measure, monkeypatch):
    workloads = {"bert-base": full_workloads()["bert-base"]}
    monkeypatch.setattr(workload_gpu_host, "full_workloads", lambda: workloads)
    launches, allocations, _ = measure("gpu-host", "--steps=10")["rows"]
    assert launches["ratio"] < 0.25
    assert allocations["ratio"] < 0.25


def test_two_ranks_have_twice_the_work_of_one(measure):
    result = measure("ranks")
    assert tokens(result, "nlptrain-2") == tokens(result, "peer-2") == 2 * tokens(result, "peer-1")
    assert targets(result) == [0.9, 1, 1]


@pytest.mark.parametrize(("name", "target"), [("beam", 2), ("launch", 0.25), ("sweep", 0.6)])
def test_both_sides_reach_the_end_of_what_is_timed(measure, name, target):
    [row] = measure(name)["rows"]
    assert row["target"] == target
    assert len(row["ours"]) == len(row["peer"]) == 1


def test_translation_is_timed_against_both_libraries(measure):
    result = measure("t5-beam")
    assert [row["target"] for row in result["rows"]] == [2, 1.3]
    assert set(result["same_outputs"]) == {"transformers", "ctranslate2"}


def test_a_summarisers_own_search_is_timed_against_both_libraries(measure):
    result = measure("bart-beam")
    assert [row["target"] for row in result["rows"]] == [2.5, 1.3]
    assert result["same_outputs"]["transformers"] == 2


def test_a_decoders_generation_is_timed_against_both_libraries(measure):
    assert measure("generation")["same_outputs"] == {"transformers": 3, "ctranslate2": 3}


def test_the_table_and_the_file_outlive_a_failed_workload(toy_flags, tmp_path):
    output = tmp_path / "results.json"
    flags = [*toy_flags, f"--output={output}", "--steps=1000"]
    failed = program.run(
        sys.executable,
        Path(suite.__file__).parents[1],
        "suite.main",
        "tokenize",
        "mrpc-base",
        *flags,
        status=1,
    )
    assert "too few pairs" in failed.stderr
    row = failed.stdout.splitlines()[-1]
    assert row.startswith("| tokenize | All stories, 1 thread(s) |")
    assert row.endswith(("| at least 1.00 | met |", "| at least 1.00 | missed |"))
    workloads = json.loads(output.read_text())["workloads"]
    assert list(workloads) == ["tokenize"]
    assert workloads["tokenize"]["ids"] > 10_000


def test_sorted_batches_span_the_pool():
    examples = [{"input_ids": [0] * (length * 7 % 20)} for length in range(20)]
    batches = sorted_batches(examples, size=2, count=2)
    assert [[len(one["input_ids"]) for one in batch] for batch in batches] == [[15, 14], [5, 4]]


def test_rows_are_judged_by_their_medians():
    rows = [
        Row("time", "s", [1, 2, 9], [5, 4, 3], Ratio.SPEED_UP, 2),
        Row("rate", "/s", [1000], [2000], Ratio.RATE, 0.75),
        Row("memory", "GiB", [1], [2], Ratio.COST, 0.75),
        Row("aside", "s", [1], [2], Ratio.RATE),
    ]
    assert markdown_table({"w": Result(rows, {})}).splitlines()[2:] == [
        "| w | time | 2.00 s (1.00 to 9.00) | 4.00 s (3.00 to 5.00) | 2.00 | at least 2.00 | met |",
        "| w | rate | 1,000 /s | 2,000 /s | 0.50 | at least 0.75 | missed |",
        "| w | memory | 1.00 GiB | 2.00 GiB | 0.50 | at most 0.75 | met |",
        "| w | aside | 1.00 s | 2.00 s | 0.50 |  |  |",
    ]
