"""BLEU and its signature equal sacreBLEU's."""

import json
import random
import unicodedata

import pytest
import sacrebleu

import program
import translators
from classifiers import write_rows
from token_checks import HARD_LINES


def spelt(form, lines):
    return [unicodedata.normalize(form, line) for line in lines]


def assert_agrees(predictions, references, work, tokenizer="13a", asked="auto"):
    rows = [{"prediction": a, "reference": b} for a, b in zip(predictions, references, strict=True)]
    path = write_rows(work / "both.jsonl", rows)
    command = ["nlptrain", "score", "--metric", "bleu", "--predictions", path, "--references", path]
    ours = json.loads(program.run(*command, f"--eval.bleu_tokenizer={asked}").stdout)
    scorer = sacrebleu.BLEU(tokenize=tokenizer)
    expected = scorer.corpus_score(spelt("NFC", predictions), [spelt("NFC", references)])
    assert ours["bleu"] == pytest.approx(expected.score, abs=1e-9)
    assert ours["length_ratio"] == pytest.approx(expected.ratio, abs=1e-12)
    assert ours["bleu_signature"] == str(scorer.get_signature())
    return ours["bleu"]


def test_real_sentences_with_words_left_out(multi30k, tmp_path):
    draw = random.Random(0)
    references = [target for _, target in translators.read_pairs(multi30k, "train", 8000)]
    shortened = [" ".join(w for w in line.split(" ") if draw.random() > 0.2) for line in references]
    assert 30 < assert_agrees(shortened, references, tmp_path) < 70
    assert 30 < assert_agrees(references, shortened, tmp_path) < 70


def test_an_accent_matches_however_it_is_spelt(tmp_path):
    lines = ["Zwei Männer überqueren die Straße.", "Das Mädchen lächelt müde."]
    assert assert_agrees(lines, spelt("NFD", lines), tmp_path) == pytest.approx(100)


@pytest.mark.parametrize("tokenizer", ["13a", "zh", "char"])
def test_punctuation_numbers_markup_and_white_space(tokenizer, tmp_path):
    parts = [
        *"ab1.,-'/ é中\n\t\xa0\x1c\u2028\u200b",
        "&amp;",
        "&quot;",
        "lt;",
        "<skipped>",
        "-\n",
        " ",
    ]
    draw = random.Random(0)
    lines = ["".join(draw.choices(parts, k=length)) for length in [*range(30)] * 200]
    references = [*lines, *HARD_LINES]
    # Every character, between others that it may join.
    codes = [code for code in range(0x80, 0x20100) if not 0xD800 <= code < 0xE000]
    references += ["a".join(map(chr, codes[at : at + 50])) for at in range(0, len(codes), 50)]
    shortened = [line[1:] for line in references]
    assert assert_agrees(shortened, references, tmp_path, tokenizer, tokenizer) > 50


@pytest.mark.parametrize(
    ("reference", "tokenizer"),
    [
        ("明天的火车八点从北京出发。", "zh"),
        ("明日の電車は八時に東京を出ます。", "char"),
        ("พรุ่งนี้รถไฟออกตอนแปดโมง", "char"),
        ("Поезд отправляется завтра в восемь часов утра.", "13a"),
        ("The train leaves 北京 at eight tomorrow morning.", "13a"),
    ],
)
def test_the_references_choose_the_tokenizer(reference, tokenizer, tmp_path):
    assert assert_agrees([reference[1:]], [reference], tmp_path, tokenizer) > 50


@pytest.mark.parametrize("prediction", ["", "a b c", "d c b a", "a b d c", "w x y z"])
def test_few_or_no_matches(prediction, tmp_path):
    assert assert_agrees([prediction], ["a b c d"], tmp_path) < 50
