"""What the benchmark needs to know of a case folder: model.pt2, case.json and the runs' tensors."""

import json
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    folder: Path
    runs: int
    tolerance: float
    weight_bytes: int
    calls_libraries: bool

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def package(self) -> Path:
        return self.folder / "model.pt2"

    def inputs(self, run: int) -> Path:
        return self.folder / f"run{run}.in.safetensors"

    def outputs(self, run: int) -> Path:
        return self.folder / f"run{run}.out.safetensors"


def read_case(folder: Path) -> Case:
    """Reads PyTorch's host code itself, so that the tool has no say in its own targets."""
    facts = json.loads((folder / "case.json").read_text())
    with zipfile.ZipFile(folder / "model.pt2") as package:
        wrappers = [name for name in package.namelist() if name.endswith("wrapper.cpp")]
        if len(wrappers) != 1:
            raise ValueError(f"model.pt2 holds {len(wrappers)} compiled models, not one")
        wrapper = package.read(wrappers[0]).decode()
    return Case(
        folder.resolve(),
        facts["runs"],
        facts["tolerance"],
        sum(map(int, re.findall(r"\.data_size = (\d+);", wrapper))),
        "aoti_torch_cuda_" in wrapper,
    )


def describe_tensors(path: Path) -> list[str]:
    """A safetensors file's inputs in order, as the peer takes them: DTYPE,OFFSET,SIZE,..."""
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data_start = file.tell()
    header.pop("__metadata__", None)
    tensors = (header[f"input{i}"] for i in range(len(header)))
    return [
        ",".join(map(str, [t["dtype"], data_start + t["data_offsets"][0], *t["shape"]]))
        for t in tensors
    ]
