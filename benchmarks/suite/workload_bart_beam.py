"""One batch of stories with a summariser's own search, against `generate` and CTranslate2."""

from peers.stories import read_jsonl
from suite import recipes
from suite.report import Result
from suite.search_turns import Search, compare_searches
from suite.workbench import Workbench

SOURCE_TOKENS = 1024
TARGET = 2.5


def bart_beam(bench: Workbench) -> Result:
    count = bench.options.stories
    stories = recipes.write_long_stories(bench, count)
    search = Search(
        bench.options.summariser,
        stories,
        {"eval.batch_size": count, "data.max_length": SOURCE_TOKENS, "data.max_unknown": 1},
        [" ".join(story["article"]) for story in read_jsonl(stories)],
        [f"--batch_size={count}", f"--source_length={SOURCE_TOKENS}"],
    )
    return compare_searches(bench, search, "stories", TARGET)
