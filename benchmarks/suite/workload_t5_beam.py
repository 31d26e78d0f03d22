"""Translating Multi30k's validation sentences, against `generate` and CTranslate2."""

import sys

from suite import recipes
from suite.report import Result
from suite.search_turns import Search, compare_searches
from suite.workbench import Workbench

SEARCH = {"eval.batch_size": 32, "generate.beam_size": 4, "generate.max_length": 128}
TARGET = 2.0


def t5_beam(bench: Workbench) -> Result:
    count = bench.options.sentences
    lines = (bench.data_set("multi30k") / "val.en").read_text(encoding="utf-8").splitlines()
    if len(lines) < count:
        sys.exit(f"--sentences: Multi30k's validation set has only {len(lines)}")
    sentences = bench.work / "sentences.txt"
    sentences.write_text("".join(line + "\n" for line in lines[:count]), encoding="utf-8")
    # The peers do not read the model's settings for the task.
    own = {"generate.model_defaults": False, "data.max_unknown": 1}
    search = Search(
        bench.options.translator,
        sentences,
        SEARCH | own | {"data.prefix": recipes.T5_PREFIX},
        [recipes.T5_PREFIX + line for line in lines[:count]],
        [f"--{key.partition('.')[2]}={value}" for key, value in SEARCH.items()],
    )
    return compare_searches(bench, search, "sentences", TARGET)
