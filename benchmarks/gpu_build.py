"""The GPU check's stages from the archive to the tests. Each returns a note for the report."""

import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

from gpu_jobs import CheckError
from gpu_site import Node, Site
from measured_run import Command

SOURCE = Path(__file__).resolve().parent.parent
TESTS_AT_ONCE = 4


def unpack(site: Site, archive: Path, deadline: float) -> str:
    """CMake reads xz even where tar cannot."""
    command: Command = ["cmake", "-E", "chdir", site.work, "cmake", "-E", "tar", "xf", archive]
    site.jobs.run("unpack", command, deadline)
    if not (site.bundle / "settings.cmake").is_file():
        raise CheckError(f"{archive} was not made by scripts/bundle-deps")
    return f"{archive.stat().st_size / 1e6:.1f} MB"


def build(site: Site, node: Node, deadline: float) -> str:
    generator = "Ninja" if shutil.which("ninja") else "Unix Makefiles"
    configure: list[str | Path] = ["cmake", "-S", SOURCE, "--preset", "cuda", "-B", site.build]
    configure += ["-G", generator, "-C", site.bundle / "settings.cmake"]
    configure += [f"-DNLPTRAIN_TORCH_DIR={node.torch_dir}"]
    if node.architectures:
        configure += [f"-DCMAKE_CUDA_ARCHITECTURES={';'.join(sorted(set(node.architectures)))}"]
    site.jobs.run("configure", configure, deadline)

    targets = ["nlptrain", "gpu_tests", "gpu_task_tests"]
    if site.is_rehearsal:
        targets.append("nlptrain-simulated")
    cores = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or node.facts["Cores"]
    command: Command = ["cmake", "--build", site.build, "--parallel", cores, "--target", *targets]
    site.jobs.run("build", command, deadline)
    return ", ".join(targets)


def run_tests(site: Site, deadline: float) -> str:
    label = "simulated_gpu" if site.is_rehearsal else "gpu"
    results = site.work / "ctest.xml"
    command = site.in_bundle(
        *("ctest", "--test-dir", site.build, "--label-regex", f"^{label}$", "--no-tests=error"),
        *("--parallel", str(TESTS_AT_ONCE), "--output-on-failure", "--output-junit", results),
    )
    variables = {} if site.is_rehearsal else {"NLPTRAIN_REQUIRE_GPU": "1"}
    site.jobs.run("ctest", command, deadline, variables)

    # CTest passes a test that was skipped, and a program that skipped some of its cases.
    tests = ElementTree.parse(results).findall("testcase")
    log = (site.build / "Testing/Temporary/LastTest.log").read_text("utf-8", errors="replace")
    skipped = [test.attrib["name"] for test in tests if test.get("status") != "run"]
    skipped += re.findall(r"^\[  SKIPPED \].*|YOU HAVE \d+ DISABLED.*", log, re.MULTILINE)
    if skipped:
        raise CheckError("\n".join(["some tests did not run", *skipped]))
    return f"{len(tests)} CTest test(s) labelled {label}"
