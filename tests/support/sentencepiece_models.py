"""Small SentencePiece models, in the folders that the hub has for OPUS-MT and mT5."""

import io
import json
import warnings

import sentencepiece
from sentencepiece import sentencepiece_model_pb2
from transformers import AutoTokenizer

LANGUAGE_CODES = [">>deu<<", ">>fra<<"]
MT5_SENTINELS = 12


def train_model(lines, size=400, **options):
    """The model's bytes. It has fewer pieces if the lines do not yield `size`."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        vocab_size=size,
        hard_vocab_limit=False,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return model.getvalue()


def write_json(path, content):
    path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")


def load_marian(folder):
    with warnings.catch_warnings():
        # The tokenizer sets that library up, and never uses it.
        warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")
        return AutoTokenizer.from_pretrained(folder)


def save_marian_tokenizer(folder, source_lines, target_lines, **options):
    """As in OPUS-MT, `</s>` is 0, `<unk>` is 1, `<pad>` is last, and no id is SentencePiece's."""
    folder.mkdir(parents=True, exist_ok=True)
    pieces = set()
    for name, lines in {"source.spm": source_lines, "target.spm": target_lines}.items():
        content = train_model(lines, **options)
        (folder / name).write_bytes(content)
        model = sentencepiece_model_pb2.ModelProto.FromString(content)
        pieces |= {piece.piece for piece in model.pieces}
    pieces -= {"<s>", "</s>", "<unk>"}
    tokens = ["</s>", "<unk>", *sorted(pieces), *LANGUAGE_CODES, "<pad>"]
    write_json(folder / "vocab.json", {token: id_ for id_, token in enumerate(tokens)})
    settings = {"source_lang": "en", "target_lang": "de", "tokenizer_class": "MarianTokenizer"}
    write_json(folder / "tokenizer_config.json", settings)
    return load_marian(folder)


def save_mt5_tokenizer(folder, lines):
    """Only `config.json` names the class, so one is written if the folder has none."""
    folder.mkdir(parents=True, exist_ok=True)
    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    content = train_model(lines, size=650, byte_fallback=True, **ids)
    model = sentencepiece_model_pb2.ModelProto.FromString(content)
    for number in reversed(range(MT5_SENTINELS)):
        model.pieces.add(piece=f"\u2581<extra_id_{number}>", score=0)
    (folder / "spiece.model").write_bytes(model.SerializeToString())
    roles = {"eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"}
    write_json(folder / "special_tokens_map.json", roles)
    write_json(folder / "tokenizer_config.json", roles | {"extra_ids": 0})
    if not (folder / "config.json").exists():
        write_json(folder / "config.json", {"model_type": "mt5", "tokenizer_class": "T5Tokenizer"})
    return AutoTokenizer.from_pretrained(folder)
