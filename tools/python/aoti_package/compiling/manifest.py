"""Joins the methods' packages, and adds what AOTInductor does not record: names and samples."""

import json
import shutil
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor

from ..job import MODELS, Job
from .samples import Sample
from .tracing import Traced


@dataclass
class Compiled:
    traced: Traced
    package: Path  # Of this method alone.
    report: dict[str, Any]  # What the tool says of it.


def _storable(tensor: Tensor) -> Tensor:
    """safetensors has no complex128, so the runner takes pairs of float64 for it."""
    return torch.view_as_real(tensor) if tensor.dtype == torch.complex128 else tensor


def numbered(prefix: str, tensors: Sequence[Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}{i}": _storable(tensor) for i, tensor in enumerate(tensors)}


def _add(archive: zipfile.ZipFile, path: str, data: bytes) -> str:
    top = archive.namelist()[0].partition("/")[0]
    archive.writestr(zipfile.ZipInfo(f"{top}/{path}"), data)  # With no date.
    return path


def _add_manifest(archive: zipfile.ZipFile, folder: str, manifest: dict[str, Any]) -> None:
    _add(archive, f"{folder}manifest.json", json.dumps(manifest, indent=2).encode() + b"\n")


def _add_sample(archive: zipfile.ZipFile, number: int, sample: Sample) -> dict[str, Any]:
    def add(role: str, prefix: str, tensors: Sequence[Tensor]) -> str:
        return _add(
            archive, f"samples/{number}.{role}.safetensors", save(numbered(prefix, tensors))
        )

    entry = {
        "input": add("in", "input", sample.inputs),
        "expect": add("out", "output", sample.outputs),
        "tolerance": sample.tolerance,
    }
    if sample.written is not None:
        entry["written"] = add("written", "input", sample.written)
    if sample.method is not None:
        entry["method"] = sample.method
    return entry


def describe_model(package: Path, traced: Traced, facts: dict[str, Any]) -> None:
    """Gives the package of one method its manifest."""
    inputs, outputs = (
        [{"name": name} for name in names] for names in (traced.inputs, traced.outputs)
    )
    with zipfile.ZipFile(package, "a") as archive:
        _add_manifest(archive, "", {"inputs": inputs, "outputs": outputs, **facts})


def _add_model(archive: zipfile.ZipFile, package: Path, folder: str) -> dict[str, Any]:
    """Moves a package's one model to that folder, and returns its manifest."""
    present, described = set(archive.namelist()), f"{package.stem}/manifest.json"
    with zipfile.ZipFile(package) as part:
        manifest: dict[str, Any] = json.loads(part.read(described))
        for member in part.infolist():
            copy = zipfile.ZipInfo(member.filename.replace(f"{MODELS}model/", folder, 1))
            copy.file_size = member.file_size
            if copy.filename not in present and copy.filename != described:
                with part.open(member) as source, archive.open(copy, "w") as target:
                    shutil.copyfileobj(source, target)
    package.unlink()
    return manifest


def write_package(job: Job, compiled: Sequence[Compiled], samples: Sequence[Sample]) -> None:
    manifest: dict[str, Any] = {"name": job.name, "pytorch": torch.__version__}
    with zipfile.ZipFile(job.package_file, "w") as archive:
        for each in compiled:
            folder = f"{MODELS}{each.traced.method or 'model'}/"
            described = _add_model(archive, each.package, folder)
            if each.traced.method is None:
                manifest |= described
            else:
                manifest.setdefault("methods", []).append(each.traced.method)
                _add_manifest(archive, folder, described)
        manifest["samples"] = [_add_sample(archive, i, each) for i, each in enumerate(samples)]
        _add_manifest(archive, "", manifest)
