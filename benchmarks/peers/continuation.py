"""Times a decoder's greedy continuation of prompts in transformers or CTranslate2, in batches."""

import argparse
import json
import tempfile
from typing import Any

import ctranslate2
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from peers.search import Ids, Search, peer_parser, timed_outputs


def with_transformers(arguments: argparse.Namespace, tokenizer: Any) -> Search:
    model: Any = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32).eval()
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token

    @torch.inference_mode()
    def continued(prompts: Ids) -> Ids:
        batch = tokenizer.pad({"input_ids": prompts}, padding_side="left", return_tensors="pt")
        options = {"max_new_tokens": arguments.max_length, "pad_token_id": tokenizer.pad_token_id}
        whole = model.generate(**batch, do_sample=False, **options)
        return list(whole[:, batch["input_ids"].shape[1] :].tolist())

    return continued


def with_ctranslate2(arguments: argparse.Namespace, tokenizer: Any) -> Search:
    with tempfile.TemporaryDirectory() as folder:
        converter = ctranslate2.converters.TransformersConverter(arguments.model)
        converter.convert(folder, force=True, quantization="float32")
        generator = ctranslate2.Generator(
            folder, compute_type="float32", intra_threads=arguments.threads
        )

    def continued(prompts: Ids) -> Ids:
        results = generator.generate_batch(
            [tokenizer.convert_ids_to_tokens(ids) for ids in prompts],
            max_length=arguments.max_length,
            include_prompt_in_result=False,
        )
        return [result.sequences_ids[0] for result in results]

    return continued


def main() -> None:
    libraries = {"transformers": with_transformers, "ctranslate2": with_ctranslate2}
    parser = peer_parser(__doc__, libraries)
    parser.add_argument("--max_length", type=int, required=True)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    prompts = tokenizer(json.loads(arguments.texts.read_bytes()))["input_ids"]
    continued = libraries[arguments.library](arguments, tokenizer)
    continued(prompts[:1])  # Pages the weights in.
    print(timed_outputs(continued, prompts, arguments.batch_size, tokenizer))


if __name__ == "__main__":
    main()
