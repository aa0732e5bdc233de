#!/usr/bin/env python3
"""Sweeps the operators whose results have sizes that depend on data, and indexing by tensors."""

import math

import torch
from harness import ORDINARY, Sweep, main

aten = torch.ops.aten


def few_values(s: Sweep, shape: list[int], dtype: torch.dtype) -> torch.Tensor:
    """With many zeros and repeats; now and then all are zero."""
    values = s.integers(shape, 0, s.pick(1, 2, 3, 3, 100)).to(dtype)
    if dtype.is_floating_point:
        values = values * (s.integers(shape, 0, 2) * 2 - 1).to(dtype)
    return s.scattered(values)


def random_shape(s: Sweep, least_rank: int = 0) -> list[int]:
    if s.pick(*[False] * 7, True):
        return [s.pick(1025, 16385, 70001)]
    return [s.pick(0, 1, 2, 3, 3, 7, 7, 20) for _ in range(s.random.randint(least_rank, 3))]


def add_nonzero(s: Sweep) -> None:
    x = few_values(s, random_shape(s), s.pick(*ORDINARY))
    if x.is_floating_point() and x.numel():
        x[(0,) * x.dim()] = s.pick(math.nan, -0.0, -math.inf)
    if s.pick(True, True, False) or x.dim() == 0:
        s.call("cuda_nonzero", "tr", [x], [x.nonzero()])
        return
    size, fill = s.pick(0, 1, 5, 300), s.pick(-1, 7)
    want = torch.nonzero_static(x.cpu(), size=size, fill_value=fill).t().contiguous().t()
    s.call("aten::nonzero_static", "r", [x], [want], keywords={"size": size, "fill_value": fill})


def add_masked_select(s: Sweep) -> None:
    shape = random_shape(s)
    x = s.tensor([s.pick(size, size, 1) for size in shape], s.pick(*ORDINARY, torch.complex64))
    mask = few_values(s, shape[s.pick(0, 0, 1) :], torch.bool)
    s.call("cuda_masked_select", "ttr", [x, mask], [x.masked_select(mask)], tolerance=0)


def add_index(s: Sweep) -> None:
    shape = [s.pick(1, 2, 5, 9) for _ in range(s.pick(1, 2, 3, 4))]
    x = s.tensor(shape, s.pick(*ORDINARY, torch.complex64))
    first = s.random.randrange(len(shape))
    indices: list[torch.Tensor | None] = [None] * first
    if s.pick(False, True):
        indices.append(few_values(s, shape[first : first + s.pick(1, 2)], torch.bool))
    else:
        common = [s.pick(0, 1, 4, 6) for _ in range(s.pick(0, 1, 2))]
        for size in shape[first:]:
            own = [s.pick(count, 1) for count in common]
            index = s.scattered(s.integers(own, -size, size, s.pick(torch.int32, torch.int64)))
            indices.append(index if len(indices) == first else s.pick(index, None))
    want = aten.index.Tensor(x, indices)
    has_mask = any(index is not None and index.dtype == torch.bool for index in indices)
    metas = [None if index is None else index.to("meta") for index in indices]
    whole = torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta")
    layout = want if has_mask else torch._meta_registrations.meta_index_Tensor(whole, metas)
    s.call("aten::index.Tensor", "r", [x, indices], [want], [layout], tolerance=0)


def add_repeat_interleave(s: Sweep) -> None:
    length = s.pick(1, 5, 40, 20000)
    repeats = s.scattered(s.integers([length], 0, s.pick(1, 3), s.pick(torch.int32, torch.int64)))
    want = torch.repeat_interleave(repeats)
    s.call("cuda_repeat_interleave_Tensor", "tIr", [repeats, s.pick(None, len(want))], [want])


def add_unique(s: Sweep) -> None:
    by_slices, sorts = s.pick(False, True), s.pick(False, True)
    shape = [s.pick(1, 2, 3) for _ in range(s.pick(0, 1, 2))] if by_slices else random_shape(s, 1)
    dim = s.random.randint(0, len(shape)) if by_slices else None
    if dim is not None:
        shape.insert(dim, s.pick(1, 6, 50, 3000))
    x = few_values(s, shape, s.pick(torch.uint8, torch.int32, torch.int64, torch.float32))
    if not sorts:
        name, arguments = "unique_consecutive", [x, True, True, dim]
    elif by_slices:
        name, arguments = "unique_dim", [x, dim, True, True, True]
    else:
        name, arguments = "_unique2", [x, True, True, True]
    want = [part.contiguous() for part in getattr(aten, name)(*arguments)]
    s.call(f"aten::{name}", "rrr", arguments, want, tolerance=0)


def add_bincount(s: Sweep) -> None:
    length = s.pick(0, 1, 30, 5000)
    x = s.scattered(s.integers([length], 0, s.pick(1, 9, 120), s.pick(torch.uint8, torch.int64)))
    weighted = length > 0 and s.pick(False, True)
    weights = s.tensor([length], s.pick(torch.float32, torch.float64)) if weighted else None
    least = s.pick(0, 0, 50)
    s.call("aten::bincount", "r", [x, weights, least], [x.bincount(weights, least)])


def add_call(s: Sweep) -> None:
    rare = (add_masked_select, add_repeat_interleave, add_bincount)
    s.pick(*rare, *[add_nonzero, add_index, add_unique] * 2)(s)


if __name__ == "__main__":
    main(__doc__, add_call)
