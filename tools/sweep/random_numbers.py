#!/usr/bin/env python3
"""Sweeps the random operators: each sample must be distributed as PyTorch's on the CPU is.

Each case is called twice. The two calls must differ, as must two runs, and a seed must repeat.
"""

import math
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from harness import Expected, Sweep, build, describe, read_options, run
from safetensors.torch import load_file
from torch.utils._pytree import tree_leaves

COUNT = 6000
# Of the Kolmogorov-Smirnov distance times sqrt(n / 2): once in 10⁷ for samples that are alike.
LIMIT = 2.9

# An operator, its arguments and keywords. Each column of a result has a distribution of its own.
Case = tuple[str, list[Any], dict[str, Any]]


def columns(*values: float, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.tensor(values, dtype=dtype).expand(COUNT, -1)


def cases() -> Iterator[Case]:
    for dtype in torch.float16, torch.float32, torch.float64:
        like, typed = torch.zeros(2, COUNT, dtype=dtype).t(), {"dtype": dtype}
        yield from (("rand", [[COUNT, 2]], typed), ("randn_like", [like], {}))
        yield from (("uniform", [like, -3.0, 5.0], {}), ("exponential", [like, 2.5], {}))
        yield from (("normal_functional", [like, 1.0, 3.0], {}), ("random", [like], {}))
        yield "multinomial", [columns(0, 5, 1, 0, 2, 0, dtype=dtype), 3, True], {}
    like = torch.zeros(COUNT, 1)
    yield "randn", [[COUNT]], {"dtype": torch.complex64}
    yield "randint.low", [-(2**63), 2**63 - 1, [COUNT]], {}
    yield "randint", [7, [COUNT]], {"dtype": torch.uint8}
    yield "randint_like.low_dtype", [like, -4, 3], {}
    yield "random.from", [like.int(), 5, None], {}
    yield from (("random", [like.long()], {}), ("random.to", [like.short(), 300], {}))
    yield from (("cauchy", [like, 1.0, 2.0], {}), ("log_normal", [like, 0.5, 0.25], {}))
    yield from (("geometric", [like, 0.2], {}), ("bernoulli.p", [like, 0.3], {}))
    yield "bernoulli", [columns(0, 0.1, 0.7, 1).contiguous()], {}
    yield "bernoulli.Tensor", [like.bool(), torch.tensor([0.8])], {}
    yield "normal.Tensor_Tensor", [columns(-5, 9), torch.tensor([0.5, 2])], {}
    yield "poisson", [columns(0, 0.3, 4, 15, 17, 60, 1e5).contiguous()], {}
    yield "binomial", [columns(0, 5, 17, 40, 1e4, 9), columns(0.5, 0.3, 0.5, 0.9, 0.01, 1)], {}
    yield "_standard_gamma", [columns(0.1, 0.9, 1, 2.5, 400).contiguous()], {}
    yield "_sample_dirichlet", [columns(0.5, 1, 8).contiguous()], {}
    yield "native_dropout", [columns(1, -3).contiguous(), 0.25, True], {}
    yield "rrelu_with_noise_functional", [columns(-2, 3), columns(0, 0) * 0, 0.1, 0.4, True], {}
    yield "multinomial", [columns(1, 0, 6, 3), 1, False], {}
    yield "multinomial", [columns(1, 0, 6, 3, 0.1), 3, False], {}
    yield "multinomial", [torch.arange(9001.0) % 3 * torch.arange(9001.0), COUNT, True], {}
    yield "randperm", [COUNT], {}


def as_columns(x: torch.Tensor) -> torch.Tensor:
    return (torch.view_as_real(x) if x.is_complex() else x).double().reshape(len(x), -1).t()


def distance(x: torch.Tensor, y: torch.Tensor) -> float:
    places = torch.cat([x, y])
    below = [torch.searchsorted(z.contiguous().sort().values, places, right=True) for z in (x, y)]
    return float((below[0] - below[1]).abs().max()) / len(x) * math.sqrt(len(x) / 2)


def sample_fault(got: torch.Tensor, expected: Expected) -> str | None:
    want = expected.values
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"is {describe(got)}, not {describe(want)}"
    if "randperm" in expected.label and not torch.equal(got.sort().values, want.sort().values):
        return "is no permutation"
    for x, y in zip(as_columns(got), as_columns(want), strict=True):
        values, counts = y.unique(return_counts=True)
        if counts.min() > 20 and not torch.isclose(x[:, None], values).any(1).all():
            return f"has the values {x.unique()[:8].tolist()}"
        # Neighbours must be independent, which the distribution of their differences shows.
        worst = max(distance(x, y), distance(x[1:] - x[:-1], y[1:] - y[:-1]))
        if not worst <= LIMIT:
            return f"is distributed otherwise (distance {worst:.1f})"
    return None


def add_case(s: Sweep, name: str, arguments: list[Any], keywords: dict[str, Any]) -> None:
    packet, _, overload = name.partition(".")
    operator = getattr(getattr(torch.ops.aten, packet), overload or "default")
    want = tree_leaves(operator(*arguments, **keywords))
    s.call("aten::" + name, "r" * len(want), arguments, want, keywords=keywords)


def execute(s: Sweep, folder: Path, sanitize: list[str]) -> Iterator[str]:
    runner = [f"{folder}/build/sweep-run", "--input", f"{folder}/in.safetensors"]

    def runs(seed: int, count: int) -> list[list[torch.Tensor]]:
        paths = [folder / f"out{i}.safetensors" for i in range(count)]
        words = [word for path in paths for word in (*runner[1:], "--output", str(path))]
        run(runner[0], "--seed", str(seed), *words)
        files = [load_file(path) for path in paths]
        return [[file[f"output{i}"].clone() for i in range(len(file))] for file in files]

    (first, second), (again,), (other,) = runs(1, 2), runs(1, 1), runs(2, 1)
    for check in sanitize:
        run("compute-sanitizer", "--tool", check, "--error-exitcode", "1", *runner)
    half = len(first) // 2
    for i, expected in enumerate(s.expected):
        others = second[i], other[i], first[(i + half) % len(first)]
        fault = sample_fault(first[i], expected)
        if not torch.equal(first[i], again[i]):
            fault = "differs under one seed"
        if any(torch.equal(first[i], x) for x in others):
            fault = "repeats in another call, run or seed"
        if fault:
            yield f"output{i} {fault}: {expected.label}"


def main() -> None:
    options = read_options(__doc__)
    torch.manual_seed(options.seed)
    s = Sweep(options.seed, "cpu")
    for case in [*cases(), *cases()]:
        add_case(s, *case)
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        pairs = zip(build(s, options, folder), s.expected, strict=True)
        faults = [f"{expected.label} {fault}" for fault, expected in pairs if fault]
        if not options.build_only:
            faults += execute(s, folder, options.sanitize)
    print(*faults, f"{len(faults)} faults in {len(s.expected)} random results", sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
