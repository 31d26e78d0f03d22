"""Does what a PyTorch script must before its first step on pairs of texts, then prints "ready"."""

import argparse
import json
from pathlib import Path
from typing import Any

import torch
import transformers


def write_tokenised(config: dict[str, Any], path: Path) -> None:
    with Path(config["data"]["train"]).open(encoding="utf-8") as lines:
        pairs = [json.loads(line) for line in lines]
    tokenizer = transformers.AutoTokenizer.from_pretrained(config["model"]["pretrained"])
    encoded = tokenizer(
        [pair["first"] for pair in pairs],
        [pair["second"] for pair in pairs],
        truncation=True,
        max_length=config["data"]["max_length"],
        padding=True,
        return_tensors="pt",
    )
    torch.save({**encoded, "labels": torch.tensor([pair["label"] for pair in pairs])}, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path, help="an nlptrain config")
    parser.add_argument("tokenised", type=Path, help="a cache, written if it is missing")
    arguments = parser.parse_args()
    config = json.loads(arguments.config.read_text(encoding="utf-8"))
    torch.set_num_threads(config["threads"])
    if not arguments.tokenised.exists():
        write_tokenised(config, arguments.tokenised)

    torch.load(arguments.tokenised)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        config["model"]["pretrained"], dtype=torch.float32
    ).train()
    torch.optim.AdamW(model.parameters(), fused=True)
    print("\nready", flush=True)


if __name__ == "__main__":
    main()
