"""Ids and offsets equal those of `tokenizers`, for published pipelines and for each step.

An exhaustive run takes every story and every code point, and some minutes. Otherwise the
stories are sampled, and so are the code points that are all alike: ideographs and the unassigned.
"""

import json
import random
import shutil
import unicodedata

import pytest
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre
from transformers import AutoTokenizer

import exhaustive
from token_checks import CONFIGS, LINES, assert_same_offsets, tokenizer_files

# Their classes in transformers overrule parts of tokenizer.json.
RELEASED = [
    "google-bert/bert-base-cased",
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "openai-community/gpt2",
    "google-t5/t5-small",
]
AS_WRITTEN = ["HuggingFaceTB/SmolLM2-135M", "answerdotai/ModernBERT-base"]

LLAMA_3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN = LLAMA_3.replace("{1,3}", "")
MARK = "\u2581"
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


def is_taken(point):
    if 0xD800 <= point < 0xE000 or point == ord("\n"):
        return False
    in_bulk = 0x3400 <= point < 0xA000 or 0xAC00 <= point < 0xF900 or 0x17000 <= point < 0x1AFF0
    return exhaustive.IS_ON or (point < 0x20000 and not in_bulk) or point % 251 == 0


@pytest.fixture(scope="module")
def code_points():
    points = [f"a{chr(point)}1" for point in range(0x110000) if is_taken(point)]
    return [" ".join(points[at : at + 64]) for at in range(0, len(points), 64)]


@pytest.fixture(scope="module")
def mixtures():
    parts = [*"abAB'st12.,-_é中😀İﬁ²ſ  \t\r\x01\x85\xa0\u3000\u200b\u200d", MARK, "Ġ", "  ", "'LL"]
    parts += [*"e\u0301\u0323\u0308\u0344\u1100\u1161\u11a8\uac00\uff76\uff9e\u0958\u212b\ufdfa"]
    parts += [" the", "<s>", "</s>", "<mask>", "[MASK]", "<|endoftext|>", "\uff1cunk\uff1e", "new"]
    draw = random.Random(0)
    counts = [*range(15)] * (2000 if exhaustive.IS_ON else 60)
    # The reader would take a CR at the end for part of the line break.
    return ["".join(draw.choices(parts, k=count)).rstrip("\r") for count in counts] + LINES[:-1]


@pytest.fixture(scope="module")
def lines(story_lines, code_points, mixtures):
    return exhaustive.sample(story_lines, 60) + code_points + mixtures


def assert_runs(tokenizer, folder, lines):
    tokenizer.save(str(folder / "tokenizer.json"))
    assert_same_offsets(folder, Tokenizer.from_file(str(folder / "tokenizer.json")), lines)


@pytest.mark.parametrize("name", RELEASED)
def test_released_families(name, lines):
    folder = tokenizer_files(name)
    assert_same_offsets(folder, AutoTokenizer.from_pretrained(folder).backend_tokenizer, lines)


@pytest.mark.parametrize("name", AS_WRITTEN)
def test_newer_models(name, lines):
    folder = tokenizer_files(name)
    assert_same_offsets(folder, Tokenizer.from_file(str(folder / "tokenizer.json")), lines)


@pytest.mark.parametrize("add_prefix_space", [False, True])
def test_roberta_trims_offsets_without_a_tokenizer_json(add_prefix_space, mixtures, tmp_path):
    files = ["vocab.json", "merges.txt"]
    original = tokenizer_files("FacebookAI/roberta-base", *files)
    for name in [*CONFIGS, *files]:
        shutil.copyfile(original / name, tmp_path / name)
    settings = {"add_prefix_space": add_prefix_space}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    reference = AutoTokenizer.from_pretrained(tmp_path).backend_tokenizer
    assert_same_offsets(tmp_path, reference, mixtures)


def trained(tokenizer, trainer, story_lines, mixtures):
    """With the mixtures, so that a word cut in the wrong place has other merges."""
    tokenizer.train_from_iterator(story_lines[:300] + mixtures[:300], trainer)
    return tokenizer


@pytest.mark.parametrize("family", ["llama_3", "qwen"])
def test_split_patterns(family, story_lines, mixtures, lines, tmp_path):
    is_llama = family == "llama_3"
    tokenizer = Tokenizer(models.BPE(ignore_merges=is_llama))
    split = pre.Split(Regex(LLAMA_3 if is_llama else QWEN), "isolated")
    tokenizer.pre_tokenizer = pre.Sequence([split, pre.ByteLevel(False, use_regex=False)])
    options = {"initial_alphabet": pre.ByteLevel.alphabet(), "special_tokens": ["<s>"]}
    trained(tokenizer, trainers.BpeTrainer(vocab_size=3000, **options), story_lines, mixtures)
    frame = processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 0)])
    offsets = processors.ByteLevel(trim_offsets=False)
    tokenizer.post_processor = processors.Sequence([offsets, frame]) if is_llama else offsets
    if is_llama:
        # Some tokens can then be had only as whole words.
        content = json.loads(tokenizer.to_str())
        del content["model"]["merges"][2000:]
        tokenizer = Tokenizer.from_str(json.dumps(content))
    else:
        tokenizer.normalizer = norm.NFC()
    assert_runs(tokenizer, tmp_path, lines)


@pytest.mark.parametrize("form", ["llama_2", "mistral", "unigram"])
def test_byte_fallback(form, story_lines, mixtures, lines, tmp_path):
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.pre_tokenizer = pre.Metaspace()
    trainer = trainers.BpeTrainer(vocab_size=1000, limit_alphabet=80, special_tokens=["<unk>"])
    content = json.loads(trained(tokenizer, trainer, story_lines, mixtures).to_str())
    vocabulary = content["model"]["vocab"]
    vocabulary |= {token: id_ for id_, token in enumerate(BYTE_TOKENS, len(vocabulary))}
    tokenizer = Tokenizer.from_str(json.dumps(content))
    tokenizer.add_special_tokens(["<s>"])
    tokenizer.decoder = decoders.Sequence([decoders.Replace(MARK, " "), decoders.ByteFallback()])
    if form == "llama_2":
        tokenizer.normalizer = norm.Sequence([norm.Prepend(MARK), norm.Replace(" ", MARK)])
        tokenizer.pre_tokenizer = None
    elif form == "mistral":
        tokenizer.pre_tokenizer = pre.Metaspace(prepend_scheme="first", split=False)
    else:
        pieces = [(token, -2 - id_ / 256) for token, id_ in vocabulary.items()]
        tokenizer.model = models.Unigram(pieces, unk_id=0, byte_fallback=True)
    assert_runs(tokenizer, tmp_path, lines if form == "llama_2" or exhaustive.IS_ON else mixtures)


def spelling_bytes():
    """Shows each byte that reaches the model."""
    vocabulary = {token: id_ for id_, token in enumerate(BYTE_TOKENS)}
    return Tokenizer(models.BPE(vocabulary, [], byte_fallback=True))


NORMALIZERS = {
    "nfd": norm.NFD(),
    "nfc": norm.NFC(),
    "nfkc": norm.NFKC(),
    "plain": norm.Sequence([norm.NFKD(), norm.StripAccents(), norm.Lowercase()]),
    "bert": norm.BertNormalizer(),
}


@pytest.mark.parametrize("name", NORMALIZERS)
def test_normalizers_on_each_character(name, code_points, mixtures, tmp_path):
    tokenizer = spelling_bytes()
    tokenizer.normalizer = NORMALIZERS[name]
    # U+0345 has the highest combining class, so any mark moves before it.
    marked = [line.replace("a", "\u0345") for line in code_points] if name == "nfd" else []
    apart = [unicodedata.normalize("NFD", line) for line in code_points] if name == "nfc" else []
    assert_runs(tokenizer, tmp_path, (marked or apart or code_points) + mixtures)


def test_edits_and_added_tokens(mixtures, tmp_path):
    tokenizer = spelling_bytes()
    edits = [norm.Replace(Regex(" {2,}"), " "), norm.Replace("'", ""), norm.Replace("1", "one")]
    tokenizer.normalizer = norm.Sequence([norm.Strip(), *edits, norm.Lowercase()])
    tokenizer.pre_tokenizer = pre.Metaspace(prepend_scheme="first")
    words = [AddedToken("NEW", single_word=True), AddedToken("ab", rstrip=True), "a<"]
    tokenizer.add_tokens([*words, AddedToken("\t", normalized=False)])
    tokenizer.add_special_tokens([AddedToken("<s>", lstrip=True), AddedToken("</s>", rstrip=True)])
    assert_runs(tokenizer, tmp_path, mixtures)


def test_trimming_the_offsets_of_unknown_text(mixtures, tmp_path):
    tokenizer = Tokenizer(models.Unigram([("<unk>", 0), ("a", -1), (" t", -1)], unk_id=0))
    tokenizer.post_processor = processors.ByteLevel(trim_offsets=True)
    assert_runs(tokenizer, tmp_path, mixtures)


def showing_words(splitter):
    tokenizer = Tokenizer(models.WordLevel({"[UNK]": 0, "a": 1}, "[UNK]"))
    tokenizer.pre_tokenizer = splitter
    return tokenizer


CLASSIFIERS = {
    "bert": pre.BertPreTokenizer(),
    "whitespace": pre.Whitespace(),
    "digits": pre.Digits(),
    "gpt2": pre.ByteLevel(),
    "llama_3": pre.Split(Regex(LLAMA_3), "isolated"),
}


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_where_each_character_ends_a_word(name, code_points, mixtures, tmp_path):
    assert_runs(showing_words(CLASSIFIERS[name]), tmp_path, code_points + mixtures)


@pytest.mark.parametrize(
    "behavior", ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
)
def test_what_becomes_of_a_match(behavior, mixtures, tmp_path):
    inverted = pre.Split(Regex(r"[^\S\t]*|\p{Han}|\u00e9"), behavior, invert=True)
    for splitter in [pre.Punctuation(behavior), inverted]:
        steps = pre.Sequence([pre.CharDelimiterSplit("b"), splitter])
        assert_runs(showing_words(steps), tmp_path, mixtures)


@pytest.mark.parametrize(
    "marks", [{"continuing_subword_prefix": "##"}, {"end_of_word_suffix": "</w>"}]
)
def test_bpe_with_marks_and_unknown_characters(marks, story_lines, mixtures, tmp_path):
    fuses = "end_of_word_suffix" in marks
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=fuses, **marks))
    tokenizer.pre_tokenizer = pre.WhitespaceSplit()
    options = {"vocab_size": 500, "limit_alphabet": 60, "special_tokens": ["<unk>"], **marks}
    trained(tokenizer, trainers.BpeTrainer(**options), story_lines, mixtures)
    assert_runs(tokenizer, tmp_path, story_lines[:200] + mixtures)
