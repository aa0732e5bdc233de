"""Runs the tool, and CMake on the projects that it writes."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

LINES_SHOWN = 25
PathLike = str | os.PathLike[str]
Names = str | Sequence[str]
Architectures = str | int | float | Sequence[str | int | float]


class Error(Exception):
    """A model or package was refused, or a step failed. The text says why, and what to do."""


class UsageError(Error):
    """An argument is wrong, whatever the model."""


def find_tool(tool: PathLike | None = None) -> str:
    """The tool that is named, or that AOTI_PACKAGE_TOOL names, or else this package's own."""
    named = (
        tool or os.environ.get("AOTI_PACKAGE_TOOL") or Path(__file__).parent / "bin/aoti-package"
    )
    found = shutil.which(os.fspath(named))
    if found is None:
        raise Error(
            f"{named} is not a program; install this package with pip, or set AOTI_PACKAGE_TOOL "
            "to an aoti-package that you built"
        )
    return os.path.abspath(found)


def arch_text(arch: Architectures) -> str:
    return str(arch) if isinstance(arch, str | int | float) else ",".join(map(str, arch))


def _operand(path: PathLike) -> str:
    """A relative path must not pass for an option, or for a word such as `inspect`."""
    text = os.fspath(path)
    return os.path.join(os.curdir, text) if text.startswith("-") or os.sep not in text else text


def as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def with_flags(
    options: Sequence[str], keep: Names, disable: Names, tuning: PathLike | None
) -> list[str]:
    words = [*options, *(word for name in as_list(keep) for word in ("--keep", name))]
    words += ["--disable", ",".join(as_list(disable))] if disable else []
    return words + ([] if tuning is None else ["--tuning", os.fspath(tuning)])


def values_of(option: str, words: Sequence[str]) -> list[str]:
    """The items of each list that the command's `option` is given."""
    parts = [part for word in words for part in word.split("=", 1)]
    return [item for a, b in pairwise(parts) if a == option for item in b.split(",")]


def package_command(
    source: PathLike,
    directory: PathLike,
    *,
    name: str | None = None,
    arch: Architectures | None = None,
    options: Sequence[str] = (),
    tool: PathLike | None = None,
) -> list[str]:
    """What `package` runs, for a caller that has its own way to run commands."""
    command = [find_tool(tool), _operand(source), "-o", os.fspath(directory), *options]
    if name is not None:
        command += ["--name", name]
    if arch is not None:
        command += ["--arch", arch_text(arch)]
    return command


def build_commands(
    project: PathLike, build: PathLike, definitions: Sequence[str] = (), jobs: int | None = None
) -> list[list[str]]:
    """The commands that configure and build a project. Each definition is NAME=VALUE."""
    generator = ["-G", "Ninja"] if shutil.which("ninja") else []
    folders = ["-S", os.fspath(project), "-B", os.fspath(build)]
    return [
        ["cmake", *folders, *generator, *(f"-D{text}" for text in definitions)],
        ["cmake", "--build", os.fspath(build), "--parallel", str(jobs or os.cpu_count() or 1)],
    ]


def wheel_toolkit() -> Path | None:
    """Where the extra `build` put NVIDIA's programs, if it is installed."""
    found = (path for place in sys.path for path in Path(place).glob("nvidia/cu*/bin/fatbinary"))
    return next((path.parent.parent.resolve() for path in found), None)


def _run(command: Sequence[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")


def _failure(done: subprocess.CompletedProcess[str]) -> Error:
    kind = UsageError if done.returncode == 2 else Error
    return kind(done.stderr.strip() or f"{done.args[0]} ended with status {done.returncode}")


def run_command(command: Sequence[str]) -> None:
    try:
        done = _run(command)
    except OSError as error:
        raise Error(f"{command[0]} could not be run: {error.strerror}") from error
    if done.returncode != 0:
        said = (done.stdout + done.stderr).strip().splitlines()[-LINES_SHOWN:]
        raise Error("\n".join([f"{command[0]} ended with status {done.returncode}:", *said]))


def package(
    source: PathLike,
    directory: PathLike,
    *,
    name: str | None = None,
    arch: Architectures | None = None,
    methods: bool = False,
    keep: Names = (),
    disable: Names = (),
    tuning: PathLike | None = None,
    options: Sequence[str] = (),
    tool: PathLike | None = None,
) -> Path:
    """Writes the project for a compiled package in `directory`, and returns that.

    The keywords are the command's options of those names. `options` are further words for it, such
    as ["--weights", "file"].
    """
    options = with_flags(options, keep, disable, tuning) + ["--methods"] * methods
    done = _run(
        package_command(source, directory, name=name, arch=arch, options=options, tool=tool)
    )
    if done.returncode != 0:
        raise _failure(done)
    sys.stderr.write(done.stderr)
    return Path(directory)


def check_arguments(
    directory: PathLike, name: str, arch: Architectures, options: Sequence[str], tool: str
) -> None:
    """Refuses now what `package` would refuse after minutes of compiling."""
    command = package_command(
        os.devnull, directory, name=name, arch=arch, options=options, tool=tool
    )
    if isinstance(error := _failure(_run(command)), UsageError):
        raise error
    folder = Path(directory)
    if folder.exists() and not folder.is_dir():
        raise Error(f"{folder} is not a folder")
    is_ours = (folder / ".aoti-package").exists() or "--force" in options
    if folder.is_dir() and any(folder.iterdir()) and not is_ours:
        raise Error(f"{folder} holds other files; name a new folder, or add the option --force")


def inspect(
    source: PathLike,
    *,
    operators: PathLike | None = None,
    options: Sequence[str] = (),
    tool: PathLike | None = None,
) -> dict[str, Any]:
    """What `aoti-package inspect --json` says. A model that is refused has its `error` there."""
    options = [*options, *([] if operators is None else ["--operators", os.fspath(operators)])]
    done = _run([find_tool(tool), "inspect", _operand(source), "--json", *options])
    if done.returncode not in (0, 1) or not done.stdout:
        raise _failure(done)
    report: dict[str, Any] = json.loads(done.stdout)
    return report
