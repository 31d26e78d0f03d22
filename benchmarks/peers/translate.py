"""Times beam search with a T5 in transformers or CTranslate2, on batches sorted by length."""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ctranslate2
import torch
from transformers import AutoTokenizer, T5ForConditionalGeneration

Ids = list[list[int]]
Search = Callable[[Ids], Ids]


def transformers_search(arguments: argparse.Namespace, tokenizer: Any) -> Search:
    model: Any = T5ForConditionalGeneration.from_pretrained(arguments.model).eval()

    @torch.inference_mode()
    def search(sources: Ids) -> Ids:
        batch = tokenizer.pad({"input_ids": sources}, return_tensors="pt")
        limits = {"num_beams": arguments.beam_size, "max_new_tokens": arguments.max_length}
        return list(model.generate(**batch, **limits).tolist())

    return search


def ctranslate2_search(arguments: argparse.Namespace, tokenizer: Any) -> Search:
    with tempfile.TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(arguments.model).convert(folder, force=True)
        translator = ctranslate2.Translator(
            folder, compute_type="float32", intra_threads=arguments.threads
        )

    def search(sources: Ids) -> Ids:
        results = translator.translate_batch(
            [tokenizer.convert_ids_to_tokens(ids) for ids in sources],
            beam_size=arguments.beam_size,
            max_decoding_length=arguments.max_length,
        )
        return [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]

    return search


def main() -> None:
    searches = {"transformers": transformers_search, "ctranslate2": ctranslate2_search}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=searches)
    parser.add_argument("model")
    parser.add_argument("sentences", type=Path)
    parser.add_argument("--prefix", required=True)
    for name in ("--threads", "--batch_size", "--beam_size", "--max_length"):
        parser.add_argument(name, type=int, required=True)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    lines = arguments.sentences.read_text(encoding="utf-8").splitlines()
    sources = tokenizer([arguments.prefix + line for line in lines])["input_ids"]
    order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
    search = searches[arguments.library](arguments, tokenizer)

    search(sources[:1])  # Pages the weights in.
    start = time.perf_counter()
    outputs: dict[int, list[int]] = {}
    for first in range(0, len(order), arguments.batch_size):
        batch = order[first : first + arguments.batch_size]
        outputs.update(zip(batch, search([sources[index] for index in batch]), strict=True))
    seconds = time.perf_counter() - start
    texts = tokenizer.batch_decode([outputs[i] for i in sorted(outputs)], skip_special_tokens=True)
    print(json.dumps({"seconds": seconds, "outputs": [text.strip() for text in texts]}))


if __name__ == "__main__":
    main()
