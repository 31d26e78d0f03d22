"""Conversations get the ids of `apply_chat_template`, and only replies are trained."""

import datetime
import json

import pytest
from transformers.utils import chat_template_utils

import chats

ROLES = {"human": "user", "gpt": "assistant", "observation": "tool"}


class Midnight(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return cls(2025, 2, 3, tzinfo=tz)


def from_sharegpt(record):
    def message(turn):
        if turn["from"] != "function_call":
            return {"role": ROLES[turn["from"]], "content": turn["value"]}
        call = {"type": "function", "function": json.loads(turn["value"])}
        return {"role": "assistant", "content": "", "tool_calls": [call]}

    functions = json.loads(record.get("tools", "[]"))
    tools = [{"type": "function", "function": function} for function in functions]
    return [message(turn) for turn in record["conversations"]], tools or None


@pytest.mark.parametrize("style", chats.STYLES)
def test_real_conversations(style, instructions, tmp_path, monkeypatch):
    def read(name):
        return json.loads((instructions / name).read_text(encoding="utf-8"))[:40]

    records = read("messages.json") + read("sharegpt.json")
    for record in records[:10]:
        record["messages"].insert(0, {"role": "system", "content": " Sois brève. 😀\n"})
    if style in ["llama3", "qwen3", "mistral"]:
        records += read("sharegpt-tools.json")
    if style == "language":
        records = records[:2]
    tokenizer = chats.tokenizer_in_style(style)
    model = chats.smollm2_tokenizer_folder()
    if style != "smollm2":
        tokenizer.save_pretrained(model := tmp_path)
    monkeypatch.setattr(chat_template_utils, "datetime", Midnight)

    ours = chats.tokenize(model, records, "--data.chat_date=2025-02-03")
    for record, encoded in zip(records, ours, strict=True):
        given = (record["messages"],) if "messages" in record else from_sharegpt(record)
        assert encoded == chats.expected(tokenizer, style, *given), record
