#!/usr/bin/env python3
"""Sweeps sort and topk. Ties must come in the order of a stable sort."""

import math

import torch
from harness import ORDINARY, Sweep, main


def random_rows(s: Sweep) -> tuple[torch.Tensor, int]:
    length = s.pick(*[0, 1, 2, 7, 64, 100, 1000, 2048, 2049, 5000, 70001] * 5, 2_000_003)
    shape = [s.pick(1, 2, 5) for _ in range(s.pick(0, 1, 2) if length < 100_000 else 0)]
    dim = s.random.randint(0, len(shape))
    shape.insert(dim, length)
    values = s.values(shape, s.pick(*ORDINARY))
    if values.is_floating_point():
        for special in (0.0, -0.0, math.nan, math.inf, -math.inf):
            values[s.integers(shape, 0, s.pick(20, 5000)) == 0] = special
    return s.scattered(values), s.pick(dim, dim - len(shape))


def add_selection(s: Sweep) -> None:
    x, dim = random_rows(s)
    descending = s.pick(False, True)
    want = x.cpu().sort(dim=dim, descending=descending, stable=True)
    if x.dtype != torch.bool and s.pick(False, True):
        k = min(x.shape[dim], s.pick(0, 1, 1, 8, 50, 2048, 3000))
        kept = [part.narrow(dim, 0, k) for part in want]
        s.call("cuda_topk", "tiiiirr", [x, k, dim, descending, True], kept, x.topk(k, dim), 0)
    elif s.pick(False, True):
        s.call("cuda_sort", "tiirr", [x, dim, descending], want, x.sort(dim), 0)
    else:
        s.call("cuda_sort_stable", "tIiirr", [x, True, dim, descending], want, x.sort(dim), 0)


if __name__ == "__main__":
    main(__doc__, add_selection)
