"""Adds to a package what AOTInductor does not record: names, and samples with their answers."""

import json
import zipfile
from collections.abc import Sequence
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor

from ..job import Job
from .samples import Sample
from .tracing import Traced


def _storable(tensor: Tensor) -> Tensor:
    """safetensors has no complex128, so the runner takes pairs of float64 for it."""
    return torch.view_as_real(tensor) if tensor.dtype == torch.complex128 else tensor


def add_manifest(job: Job, traced: Traced, samples: Sequence[Sample]) -> None:
    with zipfile.ZipFile(job.package_file, "a") as archive:
        top = archive.namelist()[0].partition("/")[0]

        def add(path: str, data: bytes) -> str:
            archive.writestr(zipfile.ZipInfo(f"{top}/{path}"), data)  # With no date.
            return path

        def add_tensors(stem: str, prefix: str, tensors: Sequence[Tensor]) -> str:
            named = {f"{prefix}{i}": _storable(tensor) for i, tensor in enumerate(tensors)}
            return add(f"samples/{stem}.safetensors", save(named))

        def add_sample(number: int, sample: Sample) -> dict[str, Any]:
            entry = {
                "input": add_tensors(f"{number}.in", "input", sample.inputs),
                "expect": add_tensors(f"{number}.out", "output", sample.outputs),
                "tolerance": sample.tolerance,
            }
            if sample.written is not None:
                entry["written"] = add_tensors(f"{number}.written", "input", sample.written)
            return entry

        manifest = {
            "name": job.name,
            "pytorch": torch.__version__,
            "inputs": [{"name": name} for name in traced.inputs],
            "outputs": [{"name": name} for name in traced.outputs],
            "samples": [add_sample(number, sample) for number, sample in enumerate(samples)],
        }
        add("manifest.json", json.dumps(manifest, indent=2).encode() + b"\n")
