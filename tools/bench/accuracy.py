"""Prints how far libtorch's and a runner's first answers are from a case's exact ones.

Those are in run0.exact.safetensors: eager PyTorch's in float32, or in float64 for a float32 model.
An error is ‖got − want‖ / ‖want‖, the largest over the outputs.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

import torch
from case_folder import read_case
from safetensors.torch import load_file


def read_tensors(path: Path, stem: str) -> list[torch.Tensor]:
    tensors = load_file(path, device="cuda")
    return [tensors[f"{stem}{i}"] for i in range(len(tensors))]


def error(outputs: Iterable[torch.Tensor], exact: Iterable[torch.Tensor]) -> float:
    pairs = zip(outputs, exact, strict=True)
    return max(float((got.double() - want).norm() / want.norm()) for got, want in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path)
    parser.add_argument("runner", type=Path)
    args = parser.parse_args()
    case = read_case(args.case)
    exact = read_tensors(case.exact_outputs, "output")
    with tempfile.TemporaryDirectory() as folder:
        written = Path(folder) / "out.safetensors"
        subprocess.run([args.runner, "--input", case.first_inputs, "--output", written], check=True)
        print(f"error_ours={error(read_tensors(written, 'output'), exact):.12f}")
    loader = torch._C._aoti.AOTIModelPackageLoader(str(case.package), "model", False, 1, -1)
    outputs = loader.run(read_tensors(case.first_inputs, "input"))
    print(f"error_libtorch={error(outputs, exact):.12f}")


if __name__ == "__main__":
    main()
