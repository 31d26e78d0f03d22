"""Runs clang-tidy on sources, with those that the build compiles together as one file.

They are pasted together rather than included, since some checks look only at the main file.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

QUOTED_INCLUDE = re.compile(r'^#include "(.*)"', re.MULTILINE)
# Clang knows neither GCC's precompiled headers nor that warning.
GCC_ONLY = re.compile(
    r" -(Wno-subobject-linkage|Winvalid-pch|fpch-preprocess|include \S*cmake_pch\.hxx)"
)
# Highway is checked in its portable form, once rather than once an instruction set.
EXTRA_FLAGS = ["-fopenmp", "-DHWY_COMPILE_ONLY_EMU128", "-DHWY_DISABLE_CACHE_CONTROL"]
# After any macro, the check for repeated includes starts afresh.
SEPARATOR = "#define NLPTRAIN_NEXT_SOURCE\n#undef NLPTRAIN_NEXT_SOURCE\n"


@dataclass
class Unit:
    sources: list[Path]
    command: list[str]


def sources_of(compiled: Path, command: list[str]) -> list[Path]:
    if compiled.parent.name != "Unity":
        return [compiled]
    folders = [compiled.parent, *(Path(word[2:]) for word in command if word.startswith("-I"))]
    return [
        next(path.resolve() for folder in folders if (path := folder / name).exists())
        for name in QUOTED_INCLUDE.findall(compiled.read_text(encoding="utf-8"))
    ]


def plan(build: Path, wanted: set[Path]) -> list[Unit]:
    built = []
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        words = shlex.split(GCC_ONLY.sub("", entry["command"]))
        if entry["file"].endswith((".cpp", ".cxx")):
            command = words[: words.index("-o")]
            built.append(Unit(sources_of(Path(entry["file"]), command), command))
    units = []
    for unit in built:
        if sources := [source for source in unit.sources if source in wanted]:
            units.append(Unit(sources, unit.command))
            wanted = wanted.difference(sources)
    # Stand-ins for optional libraries, which this build leaves out, borrow a neighbour's flags.
    for source in wanted:
        neighbour = next(unit for unit in built if unit.sources[0].parent == source.parent)
        units.append(Unit([source], neighbour.command))
    return sorted(units, key=lambda unit: -sum(source.stat().st_size for source in unit.sources))


def paste(sources: list[Path], pasted: Path) -> list[str]:
    """Returns where each line of the new file is from."""
    texts, origins = [], []
    for source in sources:
        text = source.read_text(encoding="utf-8")
        for name in QUOTED_INCLUDE.findall(text):
            if (beside := source.parent / name).exists():
                text = text.replace(f'#include "{name}"', f'#include "{beside}"')
        texts.append(text + SEPARATOR)
        origins += [f"{source}:{line + 1}" for line in range(texts[-1].count("\n"))]
    pasted.write_text("".join(texts), encoding="utf-8")
    return origins


def check(clang_tidy: str, unit: Unit, folder: Path) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    main_file = unit.sources[0] if len(unit.sources) == 1 else folder / "sources.cpp"
    origins = paste(unit.sources, main_file) if len(unit.sources) > 1 else []
    # clang-tidy finds the standard library from the compiler, and borrows its OpenMP header.
    own_headers = subprocess.check_output([unit.command[0], "-print-file-name=include"], text=True)
    arguments = [*unit.command, *EXTRA_FLAGS, f"-idirafter{own_headers.strip()}", str(main_file)]
    entry = {"directory": str(folder), "file": str(main_file), "arguments": arguments}
    (folder / "compile_commands.json").write_text(json.dumps([entry]), encoding="utf-8")
    command = [clang_tidy, "--quiet", "-p", str(folder), str(main_file)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        place = re.compile(re.escape(str(folder / "sources.cpp")) + r":(\d+)")
        print(place.sub(lambda at: origins[int(at[1]) - 1], result.stdout + result.stderr))
    return result.returncode == 0


def main() -> int:
    clang_tidy, build_name, *names = sys.argv[1:]
    build = Path(build_name).resolve()
    units = plan(build, {Path(name).resolve() for name in names})
    folders = [build / "lint" / str(number) for number in range(len(units))]
    workers = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))
    with ThreadPoolExecutor(workers) as pool:
        passed = list(pool.map(check, [clang_tidy] * len(units), units, folders))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
