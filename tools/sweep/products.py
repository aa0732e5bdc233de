#!/usr/bin/env python3
"""Sweeps mm, addmm, bmm, baddbmm, addmv and addbmm."""

import math
from collections.abc import Sequence

import torch
from harness import Sweep, main

DTYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


def random_sizes(s: Sweep) -> tuple[int, int, int]:
    """Rows, depth and columns: mostly small and odd, at times deep or large."""
    kind = s.pick(*["small"] * 7, "deep", "deep", "large")
    if kind == "deep":
        return s.pick(1, 8, 49), s.pick(2048, 4099, 20000), s.pick(1, 10, 64)
    if kind == "large":
        return s.pick(300, 777, 1500), s.pick(24, 100, 520), s.pick(256, 515, 1280)
    sizes = [0, *[1, 2, 7, 16, 33, 64, 100, 128, 197] * 3]
    return s.pick(*sizes), s.pick(*sizes, 576, 1000), s.pick(*sizes)


def operand(s: Sweep, shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    if s.pick(*[False] * 9, True):
        return s.tensor([s.pick(1, size) for size in shape], dtype).expand(shape)
    return s.tensor(shape, dtype)


def random_bias(s: Sweep, shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    any_broadcast = [s.pick(1, size) for size in shape]
    return s.tensor(s.pick(shape[-1:], shape[-1:], shape, any_broadcast, []), dtype)


def add_plain(s: Sweep, name: str, a: torch.Tensor, b: torch.Tensor) -> None:
    want = a.double() @ b.double()
    if name == "mm" and a.element_size() == 2 and s.pick(False, False, True):
        out = s.tensor(want.shape, torch.float32)
        s.call("cuda_mm_dtype_out", "ottd", [out, a, b, out.dtype], [want], tolerance=1e-4)
    else:
        s.call(f"cuda_{name}_out", "ott", [s.tensor(want.shape, a.dtype), a, b], [want])


def add_biased(s: Sweep, name: str, a: torch.Tensor, b: torch.Tensor) -> None:
    product = a.double() @ b.double()
    if name == "addbmm":
        product = product.sum(0)
    beta, alpha = s.pick((1, 1), (1, 1), (0.5, -2), (0, 1), (3, 0))
    has_out = name in ("addmm", "baddbmm")
    in_place = has_out and s.pick(False, False, False, True)
    bias = (Sweep.tensor if in_place else random_bias)(s, product.shape, a.dtype)
    want = alpha * product + beta * bias.double()
    if beta == 0:
        bias.fill_(math.nan)
    if in_place:
        s.call(f"cuda_{name}_out", "o=ttff", [bias, a, b, beta, alpha], [want])
    elif has_out:
        out = s.tensor(want.shape, a.dtype)
        s.call(f"cuda_{name}_out", "otttff", [out, bias, a, b, beta, alpha], [want])
    else:
        layout = torch.empty(want.shape, dtype=a.dtype)
        s.call(f"cuda_{name}", "tttffr", [bias, a, b, beta, alpha], [want], [layout])


def add_bilinear(s: Sweep) -> None:
    batch, *sizes = (s.pick(1, 3, 8, 21) for _ in range(4))
    x, weight, y = (
        s.tensor(shape, torch.float32) for shape in ([batch, sizes[1]], sizes, [batch, sizes[2]])
    )
    want = torch.bilinear(x.double(), y.double(), weight.double(), None).contiguous()
    arguments = [x, weight, y, [1, 3], [0], [1, 2], [2, 3], 1]
    s.call("cuda__trilinear", "tttllllir", arguments, [want], [want.float()])


def add_product(s: Sweep) -> None:
    name = s.pick(*["mm", "addmm", "bmm", "baddbmm"] * 3, "addmv", "addbmm")
    dtype = s.pick(*DTYPES)
    rows, depth, columns = random_sizes(s)
    counts = [1, 2] if max(rows, depth) >= 300 else [0, 1, 1, 2, 2, 3, 3, 12, 12]
    batch = [s.pick(*counts)] if "bmm" in name else []
    a = operand(s, [*batch, rows, depth], dtype)
    b = operand(s, [depth] if name == "addmv" else [*batch, depth, columns], dtype)
    (add_biased if "add" in name else add_plain)(s, name, a, b)


if __name__ == "__main__":
    main(__doc__, lambda s: s.pick(*[add_product] * 20, add_bilinear)(s))
