"""Times `generate` on an EncoderDecoderModel of an nlptrain summariser's size."""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoTokenizer,
    BertConfig,
    BertLMHeadModel,
    BertModel,
    EncoderDecoderModel,
    GenerationConfig,
)

from peers.stories import read_jsonl
from peers.torch_bertsumabs import Batch, encode_story


def build_model(folder: Path) -> Any:
    """The summariser's encoder, and a new decoder with the same matrices as its own."""
    settings = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    shape = settings.pop("decoder")
    encoder = BertModel.from_pretrained(
        folder, config=BertConfig(**settings), add_pooling_layer=False
    )
    settings |= {
        "num_hidden_layers": shape["layers"],
        "num_attention_heads": shape["heads"],
        "intermediate_size": shape["ff"],
        "is_decoder": True,
        "add_cross_attention": True,
    }
    decoder: Any = BertLMHeadModel(BertConfig(**settings))
    # BertSumAbs has no such layer before its output.
    decoder.cls.predictions.transform = torch.nn.Identity()
    return EncoderDecoderModel(encoder=encoder, decoder=decoder).eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="an exported summariser")
    parser.add_argument("stories", type=Path)
    for name in ("--threads", "--tokens", "--beam-size", "--no-repeat-ngram"):
        parser.add_argument(name, type=int, required=True)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    limits = json.loads((arguments.model / "nlptrain.json").read_text(encoding="utf-8"))["data"]
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    examples = [
        encode_story(story, tokenizer, limits["max_length"], limits["max_target_length"])
        for story in read_jsonl(arguments.stories)
    ]
    model = build_model(arguments.model)

    @torch.inference_mode()
    def generate(batch: Batch, tokens: int) -> Any:
        search = GenerationConfig(
            num_beams=arguments.beam_size,
            min_new_tokens=tokens,
            max_new_tokens=tokens,
            no_repeat_ngram_size=arguments.no_repeat_ngram,
            decoder_start_token_id=examples[0].target[0],
            eos_token_id=examples[0].target[-1],
            pad_token_id=tokenizer.pad_token_id,
            use_cache=True,
        )
        return model.generate(batch.source, search, attention_mask=batch.source_mask)

    generate(Batch(examples[:1]), tokens=2)  # Pages the weights in.
    batch = Batch(examples)
    start = time.perf_counter()
    summaries = generate(batch, arguments.tokens)
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "tokens": summaries[:, 1:].numel()}))


if __name__ == "__main__":
    main()
