"""Builds a case's project, runs it on the GPU, and records the verdict."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from aoti_package.tool import build_commands, package_command
from comparing import DRAWS, faults
from results import REFUSED, RIGHT, WRONG, Result
from safetensors.torch import load_file
from torch import Tensor

COMMAND_SECONDS = 600
# What is tested runs on the GPU, so the host's code need not be optimised.
DEFINITIONS = ("CMAKE_C_FLAGS=-O0", "AOTP_WERROR=ON")


class StepError(Exception):
    pass


def _must(step: str, command: Sequence[str]) -> None:
    done = subprocess.run(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=COMMAND_SECONDS,
    )
    if done.returncode != 0:
        lines = done.stdout.strip().splitlines() or [""]
        line = next((line for line in lines if "error" in line.lower()), lines[-1])
        raise StepError(f"{step} ended with status {done.returncode}: {line}")


def _outputs(file: Path) -> list[Tensor]:
    tensors = load_file(file)
    return [tensors[f"output{i}"] for i in range(len(tensors))]


class Runner:
    """Each process writes all its projects to one place, so the runtime is compiled only once."""

    def __init__(self, tool: Path, arch: str | None, scratch: Path) -> None:
        self.tool, self.arch, self.scratch = tool, arch, scratch
        self.seen: dict[Path, tuple[bytes, int]] = {}  # Each file's digest, and its time.

    def _backdate_unchanged(self, project: Path) -> None:
        for file in filter(Path.is_file, project.rglob("*")):
            digest = hashlib.sha256(file.read_bytes()).digest()
            if file not in self.seen or self.seen[file][0] != digest:
                self.seen[file] = digest, file.stat().st_mtime_ns
            os.utime(file, ns=(self.seen[file][1],) * 2)

    def _build(self, result: Result, work: Path) -> Path:
        project, build = work / "project", work / "build"
        shutil.rmtree(project, ignore_errors=True)
        command = package_command(
            result.package, project, name="model", arch=self.arch, tool=self.tool
        )
        _must("the tool", command)
        self._backdate_unchanged(project)
        for command in build_commands(project, build, DEFINITIONS, jobs=1):
            _must("building", command)
        return build / "model-run"

    def _run(self, result: Result, runner: Path, work: Path) -> list[list[Tensor]]:
        count = DRAWS if any(call.is_random for call in result.calls) else 1
        files = [work / f"{number}.safetensors" for number in range(count)]
        command = [str(runner)]
        for file in files:
            file.unlink(missing_ok=True)
            command += ["--input", str(result.inputs), "--output", str(file)]
        _must("the run", command)
        return [_outputs(file) for file in files]

    def check(self, result: Result) -> None:
        work = self.scratch / str(os.getpid())
        work.mkdir(exist_ok=True)
        try:
            runs = self._run(result, self._build(result, work), work)
        except StepError as error:
            refused = str(error).startswith("the tool ended with status 1:")
            cause = str(error).replace(f"{result.folder}/", "").replace(f"{work}/", "")
            return result.record(REFUSED if refused else WRONG, cause)
        found = faults(result.name, result.calls, runs, _outputs(result.answers))
        result.record(WRONG if found else RIGHT, *found)
