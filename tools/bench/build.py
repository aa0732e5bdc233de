"""Builds what is timed: each case's project in both variants, and the two reference programs."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

from process import StepError, run

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))

from aoti_package.cases import Case
from aoti_package.tool import Error, build_commands, package

SOURCES = Path(__file__).resolve().parent
PROJECT_NAME = "model"
VARIANTS = {"default": [], "vendor": ["AOTP_USE_CUBLAS=ON", "AOTP_USE_CUDNN=ON"]}


def torch_folder() -> Path:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        raise StepError("this Python has no PyTorch, whose libraries the peer runs on")
    return Path(spec.origin).parent


def _toolkit_folder() -> Path:
    nvcc = shutil.which("nvcc")
    if nvcc is None:
        raise StepError("nvcc is not on PATH; the peer needs the CUDA toolkit's headers")
    return Path(nvcc).resolve().parent.parent


def build_peer(program: Path) -> Path:
    """The result has no library path in it, so it runs wherever the same PyTorch is installed."""
    torch, toolkit = torch_folder(), _toolkit_folder()
    command: list[str | Path] = [os.environ.get("CXX", "c++"), "-std=c++20", "-O2"]
    command += ["-isystem", torch / "include", "-isystem", toolkit / "include"]
    command += [SOURCES / "peer.cpp", "-o", program, "-L", torch / "lib", "-L", toolkit / "lib64"]
    run([*command, "-ltorch_cuda", "-ltorch_cpu", "-lc10_cuda", "-lc10", "-lcudart"])
    return program


def build_context_only(program: Path) -> Path:
    run([os.environ.get("CC", "cc"), "-O2", SOURCES / "context_only.c", "-o", program, "-ldl"])
    return program


def write_project(tool: Path, case: Case, project: Path, arch: str | None = None) -> None:
    try:
        package(case.package, project, name=PROJECT_NAME, arch=arch, options=["--force"], tool=tool)
    except Error as error:
        raise StepError(str(error)) from error


def build_runner(project: Path, variant: str, build: Path) -> Path:
    for command in build_commands(project, build, ["CMAKE_BUILD_TYPE=Release", *VARIANTS[variant]]):
        run(command)
    return build / f"{PROJECT_NAME}-run"
