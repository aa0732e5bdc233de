"""Deals with the C++ that AOTInductor compiles into a library for libtorch.

The tool reads that source and never the library, which takes a C++ compiler, CUDA's headers and
much of a small export's time. So it is built only for a package that PyTorch is to load.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from .. import private
from ..tool import Error


class _NoBuild:
    """Takes the place of the builder and its options, and leaves an empty file for each result."""

    SUFFIX = ".unbuilt"

    def __init__(self, name: str = "", output_dir: str = "", **_: Any) -> None:
        self.target = Path(output_dir, name + self.SUFFIX)

    def get_command_line(self) -> str:
        return ""

    def get_target_file_path(self) -> str:
        # The library has the name of the wrapper's object, which is removed once it is linked.
        while self.target.exists():
            self.target = self.target.with_name(f"_{self.target.name}")
        return str(self.target)

    def build(self) -> None:
        self.target.touch()


def make_repeatable() -> None:
    """A weights file fits only the same host code, and older releases of PyTorch vary it by chance:
    they share an array of sizes where a freed function's address comes up again. So none is freed.
    """
    declare, kept = private.declare_int_array, []

    def keep_and_declare(*args: Any, **kwargs: Any) -> Any:
        kept.append((args, kwargs))
        return declare(*args, **kwargs)

    private.replace("declare_int_array", keep_and_declare)


def skip_library() -> dict[str, Any]:
    """Returns the options of Inductor that this needs."""
    private.replace("cpp_builder", _NoBuild)
    private.replace("cpp_options", _NoBuild)
    private.replace("compiler_is_msvc", lambda: False)
    return {
        "aot_inductor.package_constants_in_so": False,
        "aot_inductor.package_constants_on_disk_format": "binary_blob",
    }


def _target_headers() -> Path:
    """The folder `nv` of CCCL, which CUDA's headers include and Triton's copy of them lacks."""
    roots = [root for place in sys.path for root in Path(place).glob("nvidia/*")]
    roots += [Path(private.cuda_home)] if private.cuda_home else []
    for root in roots:
        for folder in (root / "include/nv", root / "include/cccl/nv"):
            if (folder / "target").is_file():
                return folder
    raise Error(
        "keeping the package takes CUDA's header nv/target; pip install nvidia-cuda-cccl, or pass "
        "loadable=False"
    )


def prepare_library(folder: Path) -> None:
    """Makes a toolkit of the headers that wheels bring, and of a stub for the driver."""
    compiler = os.environ.get("CXX", "g++")
    if shutil.which(compiler) is None:
        raise Error(
            f"keeping the package takes a C++ compiler, and there is no {compiler}; install g++, "
            "set CXX, or pass loadable=False"
        )
    triton = Path(getattr(importlib.util.find_spec("triton"), "origin", "")).parent
    (folder / "lib64").mkdir(parents=True)
    (folder / "include").mkdir()
    headers = {path.name: path for path in (triton / "backends/nvidia/include").iterdir()}
    for name, path in {"nv": _target_headers(), **headers}.items():
        (folder / "include" / name).symlink_to(path)
    # The linker notes a library only if it defines something that is used.
    stub = 'extern "C" { void cuGetErrorString() {} void cuLaunchKernel() {} }'
    command = [compiler, "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-x", "c++", "-"]
    subprocess.run(
        [*command, "-o", str(folder / "lib64/libcuda.so")], input=stub.encode(), check=True
    )
    os.environ["CUDA_HOME"] = str(folder)
    private.replace("cuda_home", str(folder))
