"""Lines that tokenizers find hard, and comparisons with transformers and tokenizers."""

from pathlib import Path

from huggingface_hub import hf_hub_download
from transformers import AutoTokenizer

import program

HARD_LINES = [
    "Plain words, don't split U.S. $3.50 (wrongly)!",
    "",
    " \t ",
    "Café naïve Ångström São Tomé Dvořák Łódź œuvre Straße",
    "Cafe\u0301 a\u0308\u0323 \u0301alone",
    "İstanbul ǅ ﬁnal ΟΔΟΣ Σοφός Привет Йод",
    "中文和English混在一起。日本語のテキスト、がぎぐ 한국어 \U00020000\uf900",
    "العربية עִבְרִית हिन्दी ภาษาไทย",
    "ok 😀 a😀b 👩\u200d👩\u200d👧 ❤\ufe0f 🇫🇷 👍🏽",
    "nul\x00l bel\x07l esc\x1b[0m del\x7fete form\x0cfeed v\x0btab next\x85line lone\rreturn",
    "soft\xadhyphen zero\u200bwidth mark\ufeffinside bad\ufffdbyte private\ue000use",
    "no\xa0break thin\u2009space wide\u3000space line\u2028and\u2029paragraph",
    "“curly” \u2018quotes\u2019 — dash… «guillemets» ¿qué? a+b=c^d|e~f`g £5 €6 ½ x² ™",
    "[CLS] a [SEP]b[MASK]. [PAD][UNK] [mask] [ SEP ] [unused0] [[SEP]] ##ing",
    "a" * 100 + " " + "a" * 101 + " " + "é" * 100 + " " + "я" * 101,
]

CONFIGS = ["config.json", "tokenizer_config.json"]

LINES = [
    *HARD_LINES,
    "I'm he'd we'll they've you're it's can't I'M WE'LL ''s 'tis rock'n'roll don\u2019t",
    "  two   three\t\ttabs \t mixed \xa0 \u3000wide \u180e vowel \x1c\x1f separators   ",
    "a <mask> b<mask>c  <mask>\u3000<mask> <MASK> <mask <<mask>>",
    "<s> a</s></s><pad> <unk> <|endoftext|> b<|endoftext|><|endoftext|>",
    "1234567890 3.14 1,000 ٣٤ Ⅷ ½ x2y",
    "=" * 5000 + " " * 5000 + "ab" * 5000 + "中" * 5000,
]


def tokenizer_files(name, *others):
    """A folder with a hub model's tokenizer.json, its settings and the other files."""
    paths = [hf_hub_download(name, file) for file in ["tokenizer.json", *CONFIGS, *others]]
    return Path(paths[0]).parent


def reference_ids(folder, lines):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    # In chunks, because each encoded line holds far more than its ids.
    chunks = (lines[start : start + 2000] for start in range(0, len(lines), 2000))
    return [ids for chunk in chunks for ids in tokenizer(chunk, verbose=False)["input_ids"]]


def assert_same_ids(lines, actual, expected):
    rows = zip(lines, actual, expected, strict=True)
    wrong = [(line, ours, theirs) for line, ours, theirs in rows if ours != theirs]
    assert not wrong[:3], f"{len(wrong)} of {len(lines)} lines differ"


def assert_agrees(folder, lines):
    assert_same_ids(lines, program.tokenize(folder, lines), reference_ids(folder, lines))


def assert_same_offsets(folder, reference, lines):
    """Ids and offsets equal those of `reference`, a Tokenizer of `tokenizers`."""
    text = "".join(line + "\n" for line in lines)
    flags = ["--model", folder, "--offsets", "--data.encoding", "utf-8"]
    actual = program.run("nlptrain", "tokenize", *flags, stdin=text).stdout.splitlines()
    expected = [
        " ".join(f"{id_}:{a}:{b}" for id_, (a, b) in zip(row.ids, row.offsets, strict=True))
        for start in range(0, len(lines), 2000)
        for row in reference.encode_batch(lines[start : start + 2000])
    ]
    assert_same_ids(lines, actual, expected)
