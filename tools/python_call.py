#!/usr/bin/env python3
"""Times a call of an installed model from each array library, against the same call from C."""

import argparse
import importlib
import importlib.util
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

CALLS = 1001
ROUNDS = 3


def median_us(model: Any, inputs: list[Any], take: Any) -> float:
    """Each result is kept until the next replaces it, as in `y = model(x)`."""
    samples, kept = [], None
    for _ in range(2 * CALLS):
        start = time.perf_counter_ns()
        results = model(*inputs)
        samples.append(time.perf_counter_ns() - start)
        kept = [take(result) for result in results] if take else results
    del kept
    return statistics.median(samples[CALLS:]) / 1000


def runner_us(runner: Path, inputs: Path) -> float:
    printed = subprocess.check_output([runner.resolve(), "--input", inputs, "--bench"], text=True)
    return float(re.findall(r"run_us=([0-9.]+)", printed)[0])


def variants(path: Path) -> Iterator[tuple[str, list[Any], Any]]:
    """A label, the inputs, and what takes each result outside the timing."""
    import safetensors.torch
    import torch

    named = safetensors.torch.load_file(path)
    host = [named[f"input{i}"] for i in range(len(named))]
    yield "PyTorch", [x.cuda() for x in host], None
    yield "PyTorch, each result exported to it", [x.cuda() for x in host], torch.from_dlpack
    if importlib.util.find_spec("cupy"):
        import cupy

        yield "CuPy", [cupy.asarray(x.numpy()) for x in host], None
    yield "NumPy, with the upload", [x.numpy() for x in host], None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module")
    parser.add_argument("runner", type=Path, help="the same project's NAME-run")
    parser.add_argument("input", type=Path, help="a safetensors file, as the runner takes")
    args = parser.parse_args()
    from_c = statistics.median(runner_us(args.runner, args.input) for _ in range(ROUNDS))
    print(f"{'C':34}{from_c:7.1f} us")
    model = importlib.import_module(args.module).Model()
    for label, inputs, take in variants(args.input):
        took = statistics.median(median_us(model, inputs, take) for _ in range(ROUNDS))
        print(f"{label:34}{took:7.1f} us  {took - from_c:+5.1f}")


if __name__ == "__main__":
    main()
