"""What the benchmark needs to know of a case folder, beyond what any check of it does."""

import json
import re
import sys
import zipfile
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))

from aoti_package import cases


@dataclass(frozen=True, kw_only=True)
class Case(cases.Case):
    weight_bytes: int

    @property
    def first_inputs(self) -> Path:
        return cases.run_file(self.folder, 0, "in")

    def exact_runs(self, role: str) -> list[Path]:
        """The files of the first runs, as far as they have exact answers: see accuracy.py."""
        runs = takewhile(lambda run: cases.run_file(self.folder, run, "exact").exists(), count())
        return [cases.run_file(self.folder, run, role) for run in runs]


def read_case(folder: Path) -> Case:
    """Reads PyTorch's host code itself, so that the tool has no say in its own targets."""
    with zipfile.ZipFile(folder / "model.pt2") as package:
        wrappers = [name for name in package.namelist() if name.endswith("wrapper.cpp")]
        if len(wrappers) != 1:
            raise ValueError(f"model.pt2 holds {len(wrappers)} compiled models, not one")
        wrapper = package.read(wrappers[0]).decode()
    return Case(
        **vars(cases.read_case(folder)),
        weight_bytes=sum(map(int, re.findall(r"\.data_size = (\d+);", wrapper))),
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
