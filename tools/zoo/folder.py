"""Turns a case into a folder: model.pt2, case.json, and eager PyTorch's answer to each run."""

import copy
import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from case import Case
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._pytree import tree_leaves

# The largest allowed |got - want| / |want| of an output. TF32 is as exact as float16.
TOLERANCES = {torch.float32: 1e-4, torch.float16: 1e-2, torch.bfloat16: 4e-2}
TF32_TOLERANCE = TOLERANCES[torch.float16]


class Model(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, case: Case) -> None:
        super().__init__()
        self.net = case.net
        self.body = case.forward

    def forward(self, *inputs: Tensor) -> Any:
        return self.body(self.net, *inputs)


def _place(run: Sequence[Tensor], dtype: torch.dtype, device: str) -> tuple[Tensor, ...]:
    return tuple(t.to(device, dtype if t.is_floating_point() else t.dtype, copy=True) for t in run)


def _save(tensors: Sequence[Tensor], prefix: str, path: Path) -> None:
    """A model may also return a number, which becomes a tensor of no dimensions."""
    dense = (torch.as_tensor(t).cpu().clone(memory_format=torch.contiguous_format) for t in tensors)
    save_file({f"{prefix}{i}": t for i, t in enumerate(dense)}, path)


def _write_answers(case: Case, model: Model, device: str, folder: Path) -> None:
    """Uses PyTorch's plainest kernels, which share no code with those under test."""
    with torch.backends.cudnn.flags(enabled=False), sdpa_kernel(SDPBackend.MATH):
        for number, run in enumerate(case.runs):
            inputs = _place(run, case.dtype, device)
            _save(inputs, "input", folder / f"run{number}.in.safetensors")
            _save(tree_leaves(model(*inputs)), "output", folder / f"run{number}.out.safetensors")
            if not all(map(torch.equal, inputs, _place(run, case.dtype, device))):
                _save(inputs, "input", folder / f"run{number}.written.safetensors")


def _write_package(case: Case, model: Model, device: str, path: Path) -> None:
    with ExitStack() as stack:
        if case.attention is not None:
            stack.enter_context(sdpa_kernel([case.attention, SDPBackend.MATH], set_priority=True))
        program = torch.export.export(
            model,
            _place(case.runs[0], case.dtype, device),
            dynamic_shapes=case.dynamic and (case.dynamic,),
            prefer_deferred_runtime_asserts_over_guards=case.defer_size_checks,
        )
        torch._inductor.aoti_compile_and_package(
            program, package_path=str(path), inductor_configs=dict(case.options)
        )


def write_folder(case: Case, about: str, device: str, folder: Path) -> None:
    """case.json is written last, so a folder that has one is complete."""
    folder.mkdir(parents=True, exist_ok=True)
    model = Model(case).eval().to(device, case.dtype)
    with torch.no_grad():
        _write_answers(case, copy.deepcopy(model), device, folder)
        _write_package(case, model, device, folder / "model.pt2")
    facts = {
        "about": about,
        "torch": torch.__version__,
        "options": dict(case.options),
        "runs": len(case.runs),
        "tolerance": max(TOLERANCES[case.dtype], TF32_TOLERANCE if case.convolves else 0),
    }
    (folder / "case.json").write_text(json.dumps(facts, indent=2) + "\n")
