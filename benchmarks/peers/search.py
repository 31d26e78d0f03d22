"""Times an encoder-decoder's beam search in transformers or CTranslate2, in length-sorted batches.

What the flags leave open is as the model's generation config has it.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import ctranslate2
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, GenerationConfig

WARM_UP_TOKENS = 32

Ids = list[list[int]]
Search = Callable[[Ids], Ids]


def generation_config(arguments: argparse.Namespace) -> Any:
    try:
        config = GenerationConfig.from_pretrained(arguments.model)
    except OSError:
        # Older models keep these settings in config.json.
        config = GenerationConfig.from_pretrained(arguments.model, "config.json")
    config.num_beams = arguments.beam_size or config.num_beams
    if arguments.max_length:
        config.max_length = 1 + arguments.max_length  # It counts the decoder's first input.
    return config


def transformers_search(arguments: argparse.Namespace, tokenizer: Any) -> Search:
    model: Any = AutoModelForSeq2SeqLM.from_pretrained(arguments.model).eval()
    config = generation_config(arguments)

    @torch.inference_mode()
    def search(sources: Ids) -> Ids:
        batch = tokenizer.pad({"input_ids": sources}, return_tensors="pt")
        return list(model.generate(**batch, generation_config=config).tolist())

    return search


def ctranslate2_search(arguments: argparse.Namespace, tokenizer: Any) -> Search:
    with tempfile.TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(arguments.model).convert(folder, force=True)
        translator = ctranslate2.Translator(
            folder, compute_type="float32", intra_threads=arguments.threads
        )
    config = generation_config(arguments)
    first = config.forced_bos_token_id
    prefix = None if first is None else tokenizer.convert_ids_to_tokens([first])

    def search(sources: Ids) -> Ids:
        results = translator.translate_batch(
            [tokenizer.convert_ids_to_tokens(ids) for ids in sources],
            target_prefix=prefix and [prefix] * len(sources),
            beam_size=config.num_beams,
            min_decoding_length=max((config.min_length or 0) - 1, 1),
            max_decoding_length=config.max_length - 1,
            length_penalty=1 if config.length_penalty is None else config.length_penalty,
            no_repeat_ngram_size=config.no_repeat_ngram_size or 0,
        )
        return [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]

    return search


def timed_outputs(search: Search, sources: Ids, batch_size: int, tokenizer: Any) -> str:
    order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
    start = time.perf_counter()
    outputs: dict[int, list[int]] = {}
    for first in range(0, len(order), batch_size):
        batch = order[first : first + batch_size]
        outputs.update(zip(batch, search([sources[index] for index in batch]), strict=True))
    seconds = time.perf_counter() - start
    texts = tokenizer.batch_decode([outputs[i] for i in sorted(outputs)], skip_special_tokens=True)
    return json.dumps({"seconds": seconds, "outputs": [text.strip() for text in texts]})


def peer_parser(description: str | None, libraries: Iterable[str]) -> argparse.ArgumentParser:
    """With the arguments that the suite gives every peer that writes text."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("library", choices=list(libraries))
    parser.add_argument("model")
    parser.add_argument("texts", type=Path, help="a JSON list")
    for name in ("--threads", "--batch_size"):
        parser.add_argument(name, type=int, required=True)
    return parser


def main() -> None:
    searches = {"transformers": transformers_search, "ctranslate2": ctranslate2_search}
    parser = peer_parser(__doc__, searches)
    for name in ("--beam_size", "--max_length", "--source_length"):
        parser.add_argument(name, type=int)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    limit = {"truncation": bool(arguments.source_length), "max_length": arguments.source_length}
    sources = tokenizer(json.loads(arguments.texts.read_bytes()), **limit)["input_ids"]
    search = searches[arguments.library](arguments, tokenizer)

    search([sources[0][-WARM_UP_TOKENS:]])  # Pages the weights in.
    print(timed_outputs(search, sources, arguments.batch_size, tokenizer))


if __name__ == "__main__":
    main()
