"""Runs an encoder alone."""

import json

from safetensors.torch import load_file

import program

TOY_IDS = [[5, 10, 23, 48, 6, 5, 31, 6], [5, 12, 6]]


def segments_of(ids):
    return [position // 5 % 2 for position in range(len(ids))]


def encode(folder, sequences, work, max_length):
    request = {"max_length": max_length, "ids": sequences}
    request["segments"] = [segments_of(ids) for ids in sequences]
    (work / "in.json").write_text(json.dumps(request))
    program.run("nlptrain-encode", folder, work / "in.json", work / "out.safetensors")
    return load_file(work / "out.safetensors")["hidden"].clone()
