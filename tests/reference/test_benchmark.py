"""The benchmark still runs, and its two sides count the same tokens. Times are not judged."""

import re
import sys

import compare_pytorch
import program
import toy


def test_both_sides_are_reported(cnndm, tmp_path):
    # The paper's 8 decoder heads must divide the width.
    model = toy.write_bert(tmp_path / "model", width=24)
    options = {"stories": cnndm / "train", "model": model, "decoder-layers": 1}
    options |= {"rounds": 1, "steps": 2, "threads": 1}
    report = program.run(sys.executable, compare_pytorch.__file__, *program.flags(options)).stdout
    counts = re.search(r"2 timed steps each, of 4 stories and (\d+) tokens", report)
    assert 4 * 510 < int(counts[1]) <= 4 * (512 + 139)
    assert re.findall(r"^(\w+) .* GiB$", report, re.MULTILINE) == ["nlptrain", "PyTorch"]
