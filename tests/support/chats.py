"""Chat templates in the manner of well-known models, and which tokens of theirs are replies."""

import json
import re
from pathlib import Path

from huggingface_hub import snapshot_download
from transformers import PreTrainedTokenizerFast

import program

TEMPLATES = Path(__file__).parents[1] / "fuzz/seeds/chat_template"
CHATML = (["<|im_start|>", "<|im_end|>"], r"<\|im_start\|>assistant\n(.*?<\|im_end\|>)")
# A style's special tokens, and a pattern for the replies in a conversation that quotes no marker.
STYLES = {
    "smollm2": CHATML,
    "qwen3": CHATML,
    "llama3": (
        ["<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>", "<|eom_id|>"],
        r"assistant<\|end_header_id\|>\n\n(.*?<\|eo[tm]_id\|>)",
    ),
    "mistral": (
        ["[INST]", "[/INST]", "[TOOL_CALLS]", "[/TOOL_RESULTS]"],
        r"\[/(?:INST|TOOL_RESULTS)\](.*?<\|im_end\|>)",
    ),
    "gemma": (["<start_of_turn>", "<end_of_turn>"], r"<start_of_turn>model\n(.*?<end_of_turn>)"),
    "language": ([], r"assistant: (.*?<\|im_end\|>)"),
}


def smollm2_tokenizer_folder():
    files = ["*config.json", "tokenizer.json", "special_tokens_map.json"]
    return Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=files))


def tokenizer_in_style(style):
    # AutoTokenizer would drop the splitting of digits, with which the model was trained.
    tokenizer = PreTrainedTokenizerFast.from_pretrained(smollm2_tokenizer_folder())
    tokenizer.add_tokens(STYLES[style][0], special_tokens=True)
    if style != "smollm2":
        tokenizer.chat_template = (TEMPLATES / f"{style}.jinja").read_text(encoding="utf-8")
    return tokenizer


def expected(tokenizer, style, messages, tools=None):
    text = tokenizer.apply_chat_template(messages, tools=tools, tokenize=False)
    replies = [found.span(1) for found in re.finditer(STYLES[style][1], text, re.DOTALL)]
    assert len(replies) == sum(message["role"] == "assistant" for message in messages)
    encoded = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    trained = [
        int(any(end > first and begin < last for first, last in replies))
        for begin, end in encoded["offset_mapping"]
    ]
    ids = tokenizer.apply_chat_template(messages, tools=tools)["input_ids"]
    return {"ids": ids, "trained": trained}


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def tokenize(model, records, *flags):
    words = ["nlptrain", "tokenize", "--model", model, "--chat", *flags]
    lines = program.run(*words, stdin=as_lines(records)).stdout.splitlines()
    return [json.loads(line) for line in lines]
