#!/usr/bin/env python3
"""Runs clang-format and clang-tidy on the C, ruff and mypy on the Python, shellcheck on scripts.

It also holds the direction of includes, and keeps the kernels' templates clear of their macros.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("compiler", "examples", "runtime", "templates", "tests", "tools")
MODELS = ("network", "first", "second")  # Examples and tests include these generated headers.
NEED_AN_EXPORT = (ROOT / "examples/chat", ROOT / "examples/transcribe")  # To compile at all.
# A stage includes itself and those of earlier tiers, never another of its own tier.
TIERS = (
    ("runtime",),
    ("compiler/support",),
    ("compiler/package", "compiler/ptx"),
    ("compiler/ir",),
    ("compiler/frontend", "compiler/passes", "compiler/backend"),
    ("compiler/cli",),
    ("compiler/main.c",),
    ("tests", "tools", "examples", "templates"),
)
TIER_OF = {stage: tier for tier, stages in enumerate(TIERS) for stage in stages}


def sources(*suffixes: str) -> list[Path]:
    found = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))
    # The tool's inputs in tests, and what it is expected to write, are not ours to restyle.
    return sorted(
        path
        for path in found
        if path.suffix in suffixes and path.parent.name != "cases" and "expected" not in path.name
    )


def stage_of(path: str) -> str | None:
    return next((stage for stage in TIER_OF if f"{path}/".startswith(f"{stage}/")), None)


def include_faults(root: Path) -> Iterator[str]:
    """What is wrong with the includes of the compiler and the runtime under `root`."""
    for path in sorted([*root.glob("compiler/**/*"), *root.glob("runtime/**/*")]):
        if path.suffix not in (".c", ".h", ".def", ".cu", ".cuh"):
            continue
        name = path.relative_to(root).as_posix()
        own = stage_of(name)
        if own is None:
            yield f"{name}: it is in no stage of TIERS"
            continue
        for included in re.findall(r'(?m)^\s*#\s*include\s*["<](.*?)[">]', path.read_text()):
            beside = os.path.relpath(path.parent / included, root)
            other = stage_of(beside if (root / beside).exists() else os.path.normpath(included))
            if other is not None and other != own and TIER_OF[other] >= TIER_OF[own]:
                yield f"{name}: {own} must not include {included}"


def template_faults(kernels: Path) -> Iterator[str]:
    """With -DDTYPE=AOTP_FLOAT32, `template <int DTYPE>` compiles, and hides that constant."""
    recipes = "".join(path.read_text() for path in kernels.glob("*.cmake"))
    defined = set(re.findall(r"\b([A-Z_]+)=", recipes))
    for path in sorted([*kernels.glob("*.cu"), *kernels.glob("*.cuh")]):
        parameters = ",".join(re.findall(r"template <([^>]*)>", path.read_text()))
        for name in sorted(defined.intersection(re.findall(r"\w+ (\w+)", parameters))):
            yield f"{path.name}: a template's parameter is named {name}, as a definition is"


def own_rules_pass() -> bool:
    faults = [*include_faults(ROOT), *template_faults(ROOT / "runtime/kernels")]
    print(*faults, sep="\n", end="\n" if faults else "")
    return not faults


def passes(command: Sequence[str | Path]) -> bool:
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode != 0:
        print(f"{command[0]} objects:\n{done.stdout}{done.stderr}", flush=True)
    return done.returncode == 0


def write_headers(folder: Path) -> None:
    template = (ROOT / "templates/model/model.h.in").read_text().replace("@PORTS@", "")
    template = template.replace("@TYPES@", '#include "runtime/aotp.h"')
    for name in MODELS:
        (folder / f"{name}.h").write_text(template.replace("@NAME@", name))


def write_database(build: Path, folder: Path) -> None:
    """One command a file, also for those that only a generated project or a script compiles."""
    built = json.loads((build / "compile_commands.json").read_text())
    entries = {entry["file"]: entry for entry in reversed(built)}
    cache = (build / "CMakeCache.txt").read_text()
    cuda = Path(re.findall(r"(?m)^AOTP_CUDA_INCLUDE:PATH=(.*)", cache)[0])
    flags = ["cc", "-std=gnu11", f"-I{ROOT}", f"-I{folder}", f"-isystem{cuda}"]
    flags += [f"-isystem{sysconfig.get_path('include')}", '-DAOTP_MODULE="network"']  # For Python.
    for option, header in (("CUBLAS", "cublasLt.h"), ("CUDNN", "cudnn.h")):
        if any((place / header).exists() for place in (cuda, Path("/usr/include"))):
            flags.append(f"-DAOTP_USE_{option}")
    for path in sources(".c"):
        if str(path) not in entries or path.name.startswith("vendor_"):
            own = [f"-iquote{place}" for place in path.parent.glob("*/")]
            if path.parent == ROOT / "tests/compat/0.1.0/package":
                own.append("-DAOTP_OWN_network_method")  # As the tool does: the package has one.
            arguments = [*flags, *own, "-c", str(path)]
            entries[str(path)] = {"directory": str(ROOT), "file": str(path), "arguments": arguments}
    (folder / "compile_commands.json").write_text(json.dumps(list(entries.values())))


def commands(database: Path) -> Iterator[Sequence[str | Path]]:
    yield ["clang-format", "--dry-run", "--Werror", *sources(".c", ".h", ".cu", ".cuh", ".cpp")]
    yield ["shellcheck", "--external-sources", ROOT / ".ci/run", *sources(".sh")]
    yield ["ruff", "check", "--output-format", "concise", *sources(".py", ".pyi")]
    yield ["ruff", "format", "--check", *sources(".py", ".pyi")]
    # Each folder is a program of its own, and several have a module of the same name.
    for folder in {path.parent for path in sources(".py") if ROOT / "tests" not in path.parents}:
        yield ["mypy", "--cache-dir", os.devnull, *folder.glob("*.py"), *folder.glob("*.pyi")]
    for path in sources(".c"):
        if path.parent not in NEED_AN_EXPORT:
            yield ["clang-tidy", "--quiet", "-p", database, path]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build folder")
    build = parser.parse_args().build
    with tempfile.TemporaryDirectory() as scratch:
        write_headers(Path(scratch))
        write_database(build, Path(scratch))
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = [own_rules_pass(), *pool.map(passes, commands(Path(scratch)))]
    print(f"{sum(results)} of {len(results)} checks passed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
