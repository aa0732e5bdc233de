"""Turns a case into a folder: model.pt2, case.json, and eager PyTorch's answer to each run."""

import json
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from case import Case
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

sys.path.append(str(Path(__file__).resolve().parents[1] / "python"))  # After an installed one.

import aoti_package
from aoti_package.cases import run_file


class Model(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, case: Case) -> None:
        super().__init__()
        self.net = case.net
        self.body = case.forward

    def forward(self, *inputs: Tensor) -> Any:
        return self.body(self.net, *inputs)


def _cast(run: Sequence[Tensor], dtype: torch.dtype) -> tuple[Tensor, ...]:
    return tuple(t.to(dtype) if t.is_floating_point() else t for t in run)


def _unpack_samples(folder: Path) -> None:
    with zipfile.ZipFile(folder / "model.pt2") as package:
        for member in package.namelist():
            if Path(member).parent.name == "samples":
                number, role, _ = Path(member).name.split(".")
                run_file(folder, int(number), role).write_bytes(package.read(member))


def write_folder(case: Case, about: str, folder: Path, **settings: Any) -> None:
    """`settings` go to the export. case.json is written last, so a folder with one is complete."""
    example, *samples = (_cast(run, case.dtype) for run in case.runs)
    with ExitStack() as stack:
        if case.attention is not None:
            stack.enter_context(sdpa_kernel([case.attention, SDPBackend.MATH], set_priority=True))
        exported = aoti_package.export(
            Model(case).eval().to(case.dtype),
            example,
            stack.enter_context(tempfile.TemporaryDirectory()),
            name=folder.name,
            dynamic_shapes=case.dynamic and (case.dynamic,),
            samples=samples,
            keep_package=folder / "model.pt2",
            inductor_configs=case.options,
            **settings,
        )
    if len(exported.tolerances) != len(case.runs):
        raise aoti_package.Error("a run has no answer that can be checked")
    _unpack_samples(folder)
    facts = {
        "about": about,
        "torch": torch.__version__,
        "arch": settings["arch"],
        "tuned": exported.tuned,
        "options": dict(case.options),
        "runs": len(case.runs),
        "tolerance": max(exported.tolerances),
    }
    (folder / "case.json").write_text(json.dumps(facts, indent=2) + "\n")
