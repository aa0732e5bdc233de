"""Prints how far libtorch's and a runner's answers are from a case's exact ones.

Those are in runN.exact.safetensors: eager PyTorch's in float32, or in float64 for a float32 model.
An error is ‖got − want‖ / ‖want‖ over all those runs together, the largest over the outputs.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import torch
from case_folder import read_case
from safetensors.torch import load_file

Runs = list[list[torch.Tensor]]


def read_tensors(path: Path, stem: str) -> list[torch.Tensor]:
    tensors = load_file(path, device="cuda")
    return [tensors[f"{stem}{i}"] for i in range(len(tensors))]


def joined(runs: Runs) -> list[torch.Tensor]:
    outputs = zip(*runs, strict=True)
    return [torch.cat([values.double().flatten() for values in output]) for output in outputs]


def error(answers: Runs, exact: Runs) -> float:
    pairs = zip(joined(answers), joined(exact), strict=True)
    return max(float((got - want).norm() / want.norm()) for got, want in pairs)


def runner_answers(runner: list[str], inputs: list[Path]) -> Runs:
    with tempfile.TemporaryDirectory() as folder:
        written = {path: Path(folder) / path.name for path in inputs}
        options = [word for path in inputs for word in ("--input", path, "--output", written[path])]
        subprocess.run([*runner, *map(str, options)], check=True)
        return [read_tensors(path, "output") for path in written.values()]


def libtorch_answers(package: Path, inputs: list[Path]) -> Runs:
    loader = torch._C._aoti.AOTIModelPackageLoader(str(package), "model", False, 1, -1)
    return [[t.clone() for t in loader.run(read_tensors(path, "input"))] for path in inputs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path)
    parser.add_argument("runner", nargs=argparse.REMAINDER, help="with its options")
    args = parser.parse_args()
    case = read_case(args.case)
    inputs = case.exact_runs("in")
    exact = [read_tensors(path, "output") for path in case.exact_runs("exact")]
    print(f"error_ours={error(runner_answers(args.runner, inputs), exact):.12f}")
    print(f"error_libtorch={error(libtorch_answers(case.package, inputs), exact):.12f}")


if __name__ == "__main__":
    main()
