"""Real articles train and predict in every layout, and a small model can learn them by heart."""

import csv
import itertools
import json
import shutil
from io import StringIO

import pytest
from tokenizers.implementations import BertWordPieceTokenizer

import program
import toy

# By file, how to find its summaries in its text.
LAYOUTS = {
    "cnndm_sample.train.0.json": lambda text: [
        " ".join(itertools.chain(*record["tgt"])) for record in json.loads(text)
    ],
    "dev.label.jsonl": lambda text: [
        " ".join(json.loads(line)["summary"]) for line in text.splitlines()
    ],
    "test.target": str.splitlines,
    "train_sample.csv": lambda text: [row["highlights"] for row in csv.DictReader(StringIO(text))],
}
SHORT_OUTPUT = {"generate.beam_size": 1, "generate.min_length": 2, "generate.max_length": 4}


def write_vocabulary(folder, texts):
    """Only the words of `texts`: BERT's 30,522 logits would be most of a small model's work."""
    bert = BertWordPieceTokenizer()
    text = bert.normalizer.normalize_str(" ".join(texts))
    words = sorted({word for word, _ in bert.pre_tokenizer.pre_tokenize_str(text)})
    path = folder / "vocab.txt"
    path.write_text("\n".join(toy.MARKERS + words) + "\n", encoding="utf-8")
    return path


def test_no_layout_is_left_out(cnndm):
    names = {path.name for path in (cnndm / "layouts").iterdir()}
    assert names == {*LAYOUTS, "test.source"}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout_trains_and_predicts(cnndm, toy_bert, tmp_path, name):
    path = cnndm / "layouts" / name
    summaries = LAYOUTS[name](path.read_text(encoding="utf-8"))
    articles = split = path
    if path.suffix == ".target":
        articles = path.with_suffix(".source")
        split = {"source": str(articles), "target": str(path)}
    settings = {
        "model.pretrained": toy_bert,
        "data.train": split,
        "data.test": split,
        "data.max_length": 64,
        "data.max_target_length": 16,
        "data.max_unknown": 1,
        "train.epochs": 1,
        "train.batch_size": 32,
        **toy.DECODER,
        **SHORT_OUTPUT,
    }
    run = program.train(tmp_path, settings)
    assert sum(event["examples"] for event in run.events("train")) == len(summaries)
    records = run.predictions("test")
    references = [record["reference"] for record in records]
    assert list(map(str.split, references)) == list(map(str.split, summaries))
    assert any("\n" in reference for reference in references), "no summary has two sentences"
    predicted = program.predict(run.model, articles, tmp_path, SHORT_OUTPUT)
    assert predicted == [record["prediction"] for record in records]


def test_a_small_model_memorises_sixteen_stories(cnndm, tmp_path):
    stories = tmp_path / "stories"
    stories.mkdir()
    for path in sorted(cnndm.glob("train/*.story"))[:16]:
        shutil.copy(path, stories)
    texts = [path.read_text(encoding="utf-8") for path in stories.iterdir()]
    settings = {
        "data.train": stories,
        "data.test": stories,
        "data.tokenizer": write_vocabulary(tmp_path, texts),
        "data.max_length": 32,
        "model.layers": 1,
        "model.width": 64,
        "model.heads": 2,
        "model.ff": 128,
        "model.decoder.layers": 1,
        "model.decoder.heads": 2,
        "model.decoder.ff": 128,
        "model.dropout": 0,
        "train.batch_size": 16,
        "train.max_steps": 150,
        "train.schedule": "linear",
        "train.lr": 0.003,
        "train.warmup_steps": 10,
        "train.decoder_lr": 0.01,
        "train.decoder_warmup_steps": 10,
        "generate.beam_size": 2,
        "generate.min_length": 1,
    }
    results = program.train(tmp_path, settings).results()["test"]
    assert results["examples"] == 16
    assert results["rouge2"] > 0.9
