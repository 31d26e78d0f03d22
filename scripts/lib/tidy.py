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
from dataclasses import dataclass, replace
from pathlib import Path

QUOTED_INCLUDE = re.compile(r'^#include "(.*)"', re.MULTILINE)
GCC_ONLY = re.compile(r" -(Wno-subobject-linkage|Winvalid-pch|fpch-preprocess)")
PRECOMPILED = re.compile(r" -include (\S*cmake_pch\.hxx)")
# Highway is checked in its portable form, once rather than once an instruction set.
EXTRA_FLAGS = ["-fopenmp", "-DHWY_COMPILE_ONLY_EMU128", "-DHWY_DISABLE_CACHE_CONTROL"]
# After any macro, the check for repeated includes starts afresh.
SEPARATOR = "#define NLPTRAIN_NEXT_SOURCE\n#undef NLPTRAIN_NEXT_SOURCE\n"


@dataclass
class Unit:
    sources: list[Path]
    command: list[str]
    header: Path | None = None  # The one that the build precompiles for it.


def sources_of(compiled: Path, command: list[str]) -> list[Path]:
    if compiled.parent.name != "Unity":
        return [compiled]
    folders = [compiled.parent, *(Path(word[2:]) for word in command if word.startswith("-I"))]
    return [
        next(path.resolve() for folder in folders if (path := folder / name).exists())
        for name in QUOTED_INCLUDE.findall(compiled.read_text(encoding="utf-8"))
    ]


def built_units(build: Path) -> list[Unit]:
    entries = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    # clang-tidy finds the standard library from the compiler, and borrows its OpenMP header.
    compiler = next(shlex.split(e["command"])[0] for e in entries if e["file"].endswith(".cpp"))
    own_headers = subprocess.check_output([compiler, "-print-file-name=include"], text=True).strip()
    units = []
    for entry in entries:
        if entry["file"].endswith((".cpp", ".cxx")):
            header = PRECOMPILED.search(entry["command"])
            words = shlex.split(PRECOMPILED.sub("", GCC_ONLY.sub("", entry["command"])))
            command = [*words[: words.index("-o")], *EXTRA_FLAGS, f"-idirafter{own_headers}"]
            sources = sources_of(Path(entry["file"]), command)
            units.append(Unit(sources, command, Path(header[1]) if header else None))
    return units


def plan(built: list[Unit], wanted: set[Path]) -> list[Unit]:
    units = []
    for unit in built:
        if sources := [source for source in unit.sources if source in wanted]:
            units.append(replace(unit, sources=sources))
            wanted = wanted.difference(sources)
    # Stand-ins for optional libraries, which this build leaves out, borrow a neighbour's flags.
    for source in wanted:
        neighbour = next(unit for unit in built if unit.sources[0].parent == source.parent)
        units.append(replace(neighbour, sources=[source]))
    return sorted(units, key=lambda unit: -sum(source.stat().st_size for source in unit.sources))


def precompile(clang: str, unit: Unit, users: list[Unit]) -> None:
    """Parsing the usual headers takes longer than all the checks, and Clang cannot read GCC's."""
    compiler, *flags = unit.command
    precompiled = f"{unit.header}.clang"
    # Under GCC's name, as in clang-tidy, Clang takes GCC's target and standard library.
    as_gcc = [compiler, "--no-default-config", "-ccc-install-dir", str(Path(compiler).parent)]
    output = ["-fpch-instantiate-templates", str(unit.header), "-o", precompiled]
    subprocess.run([*as_gcc, *flags, "-w", *output], executable=clang, check=True)
    for user in users:
        user.command = [*user.command, "-include-pch", precompiled]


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
    arguments = [*unit.command, str(main_file)]
    entry = {"directory": str(folder), "file": str(main_file), "arguments": arguments}
    (folder / "compile_commands.json").write_text(json.dumps([entry]), encoding="utf-8")
    command = [clang_tidy, "--quiet", "-p", str(folder), str(main_file)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        place = re.compile(re.escape(str(folder / "sources.cpp")) + r":(\d+)")
        print(place.sub(lambda at: origins[int(at[1]) - 1], result.stdout + result.stderr))
    return result.returncode == 0


def main() -> int:
    clang, clang_tidy, build_name, *names = sys.argv[1:]
    build = Path(build_name).resolve()
    built = built_units(build)
    units = plan(built, {Path(name).resolve() for name in names})
    for header in (unit for unit in built if "c++-header" in unit.command):
        if len(users := [unit for unit in units if unit.header == header.header]) > 2:
            precompile(clang, header, users)
    folders = [build / "lint" / str(number) for number in range(len(units))]
    workers = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))
    with ThreadPoolExecutor(workers) as pool:
        passed = list(pool.map(check, [clang_tidy] * len(units), units, folders))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
