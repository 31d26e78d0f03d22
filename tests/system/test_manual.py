"""The manual names only keys, files and headings that exist."""

import re
from pathlib import Path

import pytest

import program

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
METHODS = ROOT / "benchmarks/results/README.md"
SECTIONS = "model|data|train|distill|eval|generate|gpu|download|mlflow|sweep|bench"
FOLDERS = "benchmarks|cmake|configs|env|include|recipe|scripts|src|tests"
FILE_ENDINGS = ("json", "jsonl", "log", "zip", "safetensors", "tsv", "py", "sbatch", "md")

each_page = pytest.mark.parametrize(
    "page", [*PAGES, METHODS], ids=lambda page: str(page.relative_to(ROOT))
)


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def keys():
    helps = "".join(program.run("nlptrain", name, "--help").stdout for name in ["sweep", "bench"])
    return set(re.findall(r"^  --([\w.]+)", helps, re.MULTILINE))


@each_page
def test_a_page_names_only_what_exists(page, keys):
    text = page.read_text(encoding="utf-8")
    named = re.findall(rf"(?:`|--)((?:{SECTIONS})\.[a-z_0-9.]*[a-z0-9])[`= ]", text)
    assert [key for key in named if key not in keys and not key.endswith(FILE_ENDINGS)] == []
    for link in re.findall(r"\]\((?!http)([^)]*)\)", text):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_in(target), link


@each_page
def test_the_paths_that_a_page_names_exist(page):
    paths = re.findall(rf"(?<![\w/])(?:{FOLDERS})/[\w./-]*[\w/]", page.read_text(encoding="utf-8"))
    missing = {path for path in paths if "NAME" not in path and not (ROOT / path).exists()}
    assert missing <= {"benchmarks/results/gpu-check.json"}  # Only a run on a GPU writes it.


def test_every_file_of_results_has_a_method():
    methods = METHODS.read_text(encoding="utf-8")
    files = sorted(path.name for path in METHODS.parent.glob("*.csv"))
    assert [name for name in files if f"`{name}`" in methods] == files != []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
