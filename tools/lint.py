#!/usr/bin/env python3
"""Runs clang-format and clang-tidy on the C, ruff and mypy on the Python, shellcheck on scripts."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("compiler", "examples", "runtime", "templates", "tests", "tools")


def sources(*suffixes: str) -> list[Path]:
    found = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))
    # What the tool is expected to write is compared byte for byte, and is not ours to restyle.
    return sorted(path for path in found if path.suffix in suffixes and "expected" not in path.name)


def passes(command: Sequence[str | Path]) -> bool:
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode != 0:
        print(f"{command[0]} objects:\n{done.stdout}{done.stderr}", flush=True)
    return done.returncode == 0


def write_database(build: Path, folder: Path) -> None:
    """One command a file, or clang-tidy checks it once for each. It guesses for the rest."""
    entries = json.loads((build / "compile_commands.json").read_text())
    first = {entry["file"]: entry for entry in reversed(entries)}
    (folder / "compile_commands.json").write_text(json.dumps(list(first.values())))


def commands(database: Path) -> list[list[str | Path]]:
    typed = [path for path in sources(".py") if ROOT / "tests" not in path.parents]
    # Each folder is a program of its own, and several have a module of the same name.
    programs = [list(folder.glob("*.py")) for folder in {path.parent for path in typed}]
    return [
        ["clang-format", "--dry-run", "--Werror", *sources(".c", ".h", ".cu", ".cuh", ".cpp")],
        ["shellcheck", "--external-sources", ROOT / ".ci/run", *sources(".sh")],
        ["ruff", "check", *sources(".py")],
        ["ruff", "format", "--check", *sources(".py")],
        *(["mypy", "--cache-dir", os.devnull, *files] for files in programs),
        *(["clang-tidy", "--quiet", "-p", database, path] for path in sources(".c")),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build folder")
    build = parser.parse_args().build
    with tempfile.TemporaryDirectory() as scratch:
        write_database(build, Path(scratch))
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = list(pool.map(passes, commands(Path(scratch))))
    print(f"{sum(results)} of {len(results)} checks passed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
