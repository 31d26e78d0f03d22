"""Times `tokenizers` on a file's lines, once they are in memory. RAYON_NUM_THREADS sets threads."""

import argparse
import json
import time
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer


def load_tokenizer(model: str) -> Tokenizer:
    local = Path(model) / "tokenizer.json"
    tokenizer = Tokenizer.from_file(
        str(local) if local.is_file() else hf_hub_download(model, "tokenizer.json")
    )
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a folder or a hub name")
    parser.add_argument("text", type=Path)
    arguments = parser.parse_args()
    tokenizer = load_tokenizer(arguments.model)
    lines = arguments.text.read_text(encoding="utf-8").splitlines()

    tokenizer.encode_batch_fast(lines[:100])  # Starts the threads.
    start = time.perf_counter()
    encodings = tokenizer.encode_batch_fast(lines)
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "ids": sum(map(len, encodings))}))


if __name__ == "__main__":
    main()
