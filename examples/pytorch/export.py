"""Exports a small image classifier so that one package builds for every GPU from sm_80 on.

    python export.py classifier.pt2

Needs PyTorch with a CUDA GPU, and safetensors. Beside the package it writes a sample input and
PyTorch's answer, for the runner's --input and --expect.
"""

import argparse
import os
from pathlib import Path

import torch
import triton.compiler.compiler
from safetensors.torch import save_file
from torch import nn
from torch._inductor.utils import fresh_cache

# What a block may use on sm_86, sm_89 and sm_120; other GPUs from sm_80 on allow more.
SHARED_MEMORY_BYTES = 99 * 1024


def export_portable(program: torch.export.ExportedProgram, package: Path) -> None:
    # Triton otherwise uses the export GPU's own instructions, such as Hopper's wgmma.
    os.environ["TRITON_OVERRIDE_ARCH"] = "sm80"
    # Triton refuses to load a kernel that needs more than this, so autotuning picks another.
    triton.compiler.compiler.max_shared_mem = lambda device: SHARED_MEMORY_BYTES
    options = {
        # Keeps small weights out of the kernels; see "Replaceable weights" in docs/exporting.md.
        "always_keep_tensor_constants": True,
    }
    # Choices cached by an earlier export were made without these limits.
    with fresh_cache():
        torch._inductor.aoti_compile_and_package(
            program, package_path=str(package), inductor_configs=options
        )


def classifier() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(3, 16, 3, stride=2, padding=1),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, stride=2, padding=1),
        nn.BatchNorm2d(32),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(32, 10),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Export a small image classifier.")
    parser.add_argument("package", type=Path, help="the .pt2 file to write")
    package = parser.parse_args().package

    torch.manual_seed(0)
    model = classifier().eval().to("cuda", torch.float16)
    images = torch.randn(4, 3, 32, 32, device="cuda", dtype=torch.float16)
    batch = torch.export.Dim("batch", max=64)
    with torch.no_grad():
        program = torch.export.export(model, (images,), dynamic_shapes=({0: batch},))
        export_portable(program, package)
        save_file({"input0": images}, package.with_suffix(".in.safetensors"))
        save_file({"output0": model(images)}, package.with_suffix(".out.safetensors"))


if __name__ == "__main__":
    main()
