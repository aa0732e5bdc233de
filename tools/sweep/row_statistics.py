#!/usr/bin/env python3
"""Sweeps scans, kthvalue, median, mode, histc, hash_tensor and segment_reduce."""

import math

import torch
from harness import FLOATS, INTEGERS, Sweep, main


def random_rows(s: Sweep, dtype: torch.dtype, *lengths: int) -> tuple[torch.Tensor, int]:
    """Often with many ties, and with NaNs."""
    shape = [s.pick(1, 2, 3) for _ in range(s.pick(0, 1, 2))]
    dim = s.random.randint(0, len(shape))
    shape.insert(dim, s.pick(*lengths))
    x = s.pick(s.values(shape, dtype), s.integers(shape, 0, 9, dtype))
    if dtype.is_floating_point and s.pick(False, False, True):
        x[s.integers(shape, 0, s.pick(1, 3, 2000)) == 0] = math.nan
    return s.scattered(x), dim


def add_scan(s: Sweep) -> None:
    name = s.pick("cumsum", "cumprod", "logcumsumexp", "cummax", "cummin")
    dtype = s.pick(*FLOATS, *([] if name == "logcumsumexp" else [torch.bool, *INTEGERS]))
    x, dim = random_rows(s, dtype, 0, 1, 5, 33, 1024, 1025, 3000, 40000)
    if name in ("cummax", "cummin"):
        s.call("cuda_" + name, "tirr", [x, dim], getattr(x, name)(dim), tolerance=0)
        return
    if name == "cumsum" and dtype == torch.float16:
        x.div_(16)  # So that no total overflows.
    if name == "cumprod" and dtype.is_floating_point:
        x.sin_().div_(1000).add_(1)
    want = getattr(x.double() if dtype.is_floating_point else x, name)(dim)
    layout = torch.empty(x.shape, dtype=dtype if dtype.is_floating_point else torch.int64)
    rest = [] if name == "logcumsumexp" else [None]
    # A float32 product of 40,000 factors near 1 is rounded as many times.
    tolerance = 1e-4 if name == "cumprod" and dtype == torch.float32 else None
    signature = "ti" + "D" * len(rest) + "r"
    s.call("cuda_" + name, signature, [x, dim, *rest], [want], [layout], tolerance)


def stable_place(name: str, row: torch.Tensor, k: int) -> int:
    """Where in the sorted row the result lies. PyTorch may return any of equal elements."""
    numbers = int((row == row).sum())
    if name == "kthvalue":
        return k - 1
    if name == "mode":
        counts = row.unique_consecutive(return_counts=True)[1]
        return int(counts.cumsum(0)[counts.argmax()]) - 1
    return (
        numbers if not numbers or (name == "median" and numbers < len(row)) else (numbers - 1) // 2
    )


def add_pick(s: Sweep) -> None:
    name = s.pick("kthvalue", "median", "nanmedian", "mode")
    x, dim = random_rows(s, s.pick(*FLOATS, *INTEGERS), 1, 2, 7, 100, 1500, 2500)
    if name == "mode":
        x.nan_to_num_(1)
    if name.endswith("median") and s.pick(False, True):
        x = x.narrow(dim, 0, 0) if x.is_floating_point() and s.pick(False, False, True) else x
        s.call("cuda_" + name, "tr", [x], [getattr(x.cpu(), name)()], tolerance=0)
        return
    k, keep = s.random.randint(1, x.shape[dim]), s.pick(False, True)
    rest = [k, dim, keep] if name == "kthvalue" else [dim, keep]
    values = getattr(x.cpu(), name)(*rest).values.contiguous()
    rows, order = x.cpu().movedim(dim, -1).reshape(-1, x.shape[dim]).sort(stable=True)
    indices = torch.stack(
        [at[stable_place(name, row, k)] for row, at in zip(rows, order, strict=True)]
    )
    target = f"aten::{name}.dim" if name.endswith("median") else "cuda_" + name
    signature = "t" + "i" * len(rest) + "rr"
    s.call(target, signature, [x, *rest], [values, indices.view(values.shape)], tolerance=0)


def add_histogram(s: Sweep) -> None:
    dtype = s.pick(torch.float32, torch.float64, torch.int32, torch.int64, torch.uint8)
    x = s.integers([s.pick(0, 1, 3), s.pick(1, 70, 900)], 1, s.pick(2, 66), dtype)
    # The CPU rounds otherwise at the edges of bins, unless their width is a power of two.
    ends = s.pick((0, 0), (0, 64), (8, 40))
    if ends == (0, 0) and x.numel() > 1 and x.max() > 1:
        x.view(-1)[:2] = torch.tensor([1, 65])
    bins = s.pick(1, 4, 64, 7 if x.is_cuda else 8)
    want = (x if x.is_cuda else x.double()).histc(bins, *ends).long().to(dtype)
    s.call("cuda_histc", "tiffr", [s.scattered(x), bins, *ends], [want], tolerance=0)


def add_hash(s: Sweep) -> None:
    x, dim = random_rows(s, s.pick(*FLOATS, *INTEGERS), 1, 7, 1500)
    dims, keep = s.pick([], [dim], sorted({0, dim})), s.pick(False, True)
    want = torch.hash_tensor(x.nan_to_num_(1), dims, keepdim=keep)
    s.call("aten::hash_tensor", "r", [x, dims], [want], keywords={"keepdim": keep})


def add_segments(s: Sweep) -> None:
    row = s.integers([s.pick(1, 4, 40)], 0, s.pick(2, 9))
    outer = s.pick([], [2], [2, 3])
    lengths = torch.stack([row.roll(i) for i in range(math.prod(outer))]).view(*outer, -1)
    x = s.tensor([*outer, int(row.sum()), *s.pick([], [1], [5, 2])], s.pick(*FLOATS))
    offsets = torch.nn.functional.pad(lengths.cumsum(-1), [1, 0]) if s.pick(False, True) else None
    index_dtype, reduce = (
        s.pick(torch.int32, torch.int64),
        s.pick("sum", "mean", "prod", "max", "min"),
    )
    given = [s.scattered(lengths.to(index_dtype)), None, None]
    if offsets is not None:
        given = [None, None, s.scattered(offsets.to(index_dtype))]
    initial = s.pick(None, 0.5)
    want = torch.segment_reduce(
        x.cpu().double(), reduce, lengths=lengths.cpu(), axis=len(outer), initial=initial
    )
    arguments = [x, reduce, *given, len(outer), False, initial]
    s.call("cuda_segment_reduce", "tsTTTiiFr", arguments, [want], [want.to(x.dtype)])


def add_call(s: Sweep) -> None:
    s.pick(add_scan, add_scan, add_pick, add_pick, add_histogram, add_hash, add_segments)(s)


if __name__ == "__main__":
    main(__doc__, add_call)
