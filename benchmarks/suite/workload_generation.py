"""Continuing the starts of sentences greedily, in batches, against `generate` and CTranslate2."""

from suite.report import Result
from suite.search_turns import Search, compare_searches
from suite.workbench import Workbench

BATCH_SIZE = 16
PROMPT_WORDS = 6
TARGET = 2.0


def generation(bench: Workbench) -> Result:
    lines = (bench.data_set("multi30k") / "val.en").read_text(encoding="utf-8").splitlines()
    count = min(2 * BATCH_SIZE, bench.options.sentences)
    prompts = [" ".join(line.split()[:PROMPT_WORDS]) for line in lines[:count]]
    source = bench.work / "prompts.txt"
    source.write_text("".join(prompt + "\n" for prompt in prompts), encoding="utf-8")
    length = bench.options.summary_tokens
    settings = {"task": "lm", "eval.batch_size": BATCH_SIZE, "generate.max_length": length}
    search = Search(
        bench.options.decoder,
        source,
        settings | {"generate.temperature": 0},
        prompts,
        [f"--batch_size={BATCH_SIZE}", f"--max_length={length}"],
        "peers.continuation",
    )
    return compare_searches(bench, search, "prompts", TARGET)
