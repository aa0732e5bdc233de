"""Turns a case into a folder: model.pt2, case.json, and eager PyTorch's answer to each run."""

import copy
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
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

sys.path.append(str(Path(__file__).resolve().parents[1] / "python"))  # After an installed one.

import aoti_package
from aoti_package.cases import run_file
from aoti_package.compiling.quantised import multiply_int4


class Model(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, case: Case) -> None:
        super().__init__()
        self.net = case.net
        self.body = case.forward

    def forward(self, *inputs: Tensor) -> Any:
        return self.body(self.net, *inputs)


def _cast(run: Sequence[Any], dtype: torch.dtype) -> tuple[Any, ...]:
    return tuple(t.to(dtype) if isinstance(t, Tensor) and t.is_floating_point() else t for t in run)


def _arguments(case: Case) -> dict[str, Any]:
    runs = [_cast(run, case.dtype) for run in case.runs]
    if not case.methods:
        dynamic = case.dynamic and (case.dynamic,)
        return {"args": runs[0], "dynamic_shapes": dynamic, "samples": runs[1:]}
    methods = {
        name: aoti_package.Method(run, dynamic_shapes=dynamic and (dynamic,))
        for (name, dynamic), run in zip(case.methods.items(), runs, strict=False)
    }
    samples = list(zip(case.calls, runs, strict=True))[len(methods) :]
    return {"args": None, "methods": methods, "samples": samples}


def _unpack_samples(folder: Path, calls: Sequence[tuple[str, int]]) -> None:
    with zipfile.ZipFile(folder / "model.pt2") as package:
        for member in package.namelist():
            if Path(member).parent.name == "samples":
                number, role, _ = Path(member).name.split(".")
                method, run = calls[int(number)] if calls else ("", int(number))
                (folder / method).mkdir(exist_ok=True)
                run_file(folder / method, run, role).write_bytes(package.read(member))


def write_exact(case: Case, folder: Path) -> None:
    """For a case with one output. It starts from the rounded weights and inputs."""
    wide = torch.float64 if case.dtype == torch.float32 else torch.float32
    model = copy.deepcopy(Model(case)).eval().to(case.dtype).to(wide)
    folder.mkdir(parents=True, exist_ok=True)
    with torch.no_grad(), torch.library._scoped_library("aten", "IMPL") as kernels:
        kernels.impl("_weight_int4pack_mm", multiply_int4, "CPU")
        for number, run in enumerate(case.runs):
            output = model(*_cast(_cast(run, case.dtype), wide))
            save_file({"output0": output.contiguous()}, run_file(folder, number, "exact"))


def write_folder(case: Case, about: str, folder: Path, **settings: Any) -> None:
    """`settings` go to the export. case.json is written last, so a folder with one is complete."""
    with ExitStack() as stack:
        if case.attention is not None:
            stack.enter_context(sdpa_kernel([case.attention, SDPBackend.MATH], set_priority=True))
        exported = aoti_package.export(
            Model(case).eval().to(case.dtype),
            directory=stack.enter_context(tempfile.TemporaryDirectory()),
            name=folder.name,
            prepare=case.prepare,
            keep_package=folder / "model.pt2",
            inductor_configs=case.options,
            **_arguments(case),
            **settings,
        )
    if len(exported.tolerances) != len(case.runs):
        raise aoti_package.Error("a run has no answer that can be checked")
    calls = [(name, case.calls[:i].count(name)) for i, name in enumerate(case.calls)]
    _unpack_samples(folder, calls)
    facts = {
        "about": about,
        "torch": torch.__version__,
        "arch": settings["arch"],
        "tuned": exported.tuned,
        "options": dict(case.options),
        "runs": len(case.runs),
        "tolerance": max(exported.tolerances),
    }
    if calls:
        facts |= {"shared": True, "calls": calls}
    (folder / "case.json").write_text(json.dumps(facts, indent=2) + "\n")
