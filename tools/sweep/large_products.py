#!/usr/bin/env python3
"""Sweeps products and convolutions that are large and aligned enough for Hopper's kernels.

float32 products, which tensor cores take in three parts, must be as close to float64 as PyTorch's
are with TF32 off. Each element's error counts against the sum of its terms' magnitudes; or else,
with widely spread values, the chance roundings of the largest one or two would decide.
"""

import math

import torch
from convolutions import TF32_TOLERANCE
from harness import Sweep, main

HALVES = [torch.float16, torch.bfloat16]


def add_product(s: Sweep) -> None:
    dtype, batch = s.pick(*HALVES), s.pick([], [], [], [3], [12])
    rows = s.pick(197, 333, 640) if batch else s.pick(513, 1500, 2048, 3152, 4100)
    depth = s.pick(8, 64, 200, 576, 1032, 3072)
    columns = s.pick(72, 192, 520) if batch else s.pick(72, 192, 576, 776, 1536, 2304)
    a = s.values([*batch, rows, depth + s.pick(0, 0, 8)], dtype)[..., :depth]
    b = s.values([*batch, columns, depth], dtype).mT
    b = s.pick(b, b, b.contiguous(), b[:1].expand_as(b) if batch else b)
    want = a.double() @ b.double()
    out = s.values([*batch, rows, columns + s.pick(0, 0, 8)], dtype)[..., :columns]
    if s.pick(False, True):
        s.call("cuda_bmm_out" if batch else "cuda_mm_out", "ott", [out, a, b], [want])
        return
    bias, beta = (
        s.values(s.pick([columns], [columns], [rows, columns], want.shape), dtype),
        s.pick(1, 1, -0.5),
    )
    name = "cuda_baddbmm_out" if batch else "cuda_addmm_out"
    if s.pick(False, False, True):
        s.call(name, "o=ttff", [out, a, b, beta, 1], [want + beta * out.double()])
    else:
        s.call(name, "otttff", [out, bias, a, b, beta, 1], [want + beta * bias.double()])


def add_convolution(s: Sweep) -> None:
    dtype, axes = s.pick(*HALVES, torch.float32), s.pick(1, 2, 2, 2)
    channels, filters = s.pick(16, 40, 64, 136, 256), s.pick(32, 64, 96, 200, 256)
    taps, stride, dilation = (
        [s.pick(*choices) for _ in range(axes)] for choices in ([1, 3, 3, 5], [1, 1, 2], [1, 1, 2])
    )
    padding = [s.pick(0, t // 2 * d, 3) for t, d in zip(taps, dilation, strict=True)]
    sizes = [s.pick(14, 27, 56) if axes == 2 else s.pick(750, 3001) for _ in range(axes)]
    x = s.values([s.pick(2, 5, 8), *sizes, channels], dtype).movedim(-1, 1)
    weight = s.values([filters, *taps, channels], dtype).movedim(-1, 1)
    if s.pick(False, False, True):  # Then the output's channels lie apart too.
        x, weight = x.contiguous(), weight.contiguous()
    bias = s.pick(None, s.values([filters], dtype))
    rest = [stride, padding, dilation, False, [0] * axes, 1]
    doubles = [t if t is None else t.double().contiguous() for t in (x, weight, bias)]
    with torch.backends.cudnn.flags(enabled=False):
        want = torch.ops.aten.convolution(*doubles, *rest)
    tolerance = TF32_TOLERANCE if dtype == torch.float32 else None
    arguments = [x, weight, bias, *rest]
    s.call("cuda_convolution", "ttTlllilir", arguments, [want], [want.to(dtype)], tolerance)
    s.expected[-1].strides = None  # convolutions.py checks them.


def floats(s: Sweep, shape: list[int], kind: str) -> torch.Tensor:
    values = s.values(shape, torch.float32)
    if kind == "positive":  # Errors that lean one way add up.
        return values.abs()
    if kind == "spread":
        return values * (3 * s.values(shape, torch.float32)).exp()
    if kind == "infinite":
        values[s.random.randrange(shape[0]), 0] = s.pick(math.inf, -math.inf, math.nan)
    return values * {"tiny": 1e-15, "huge": 1e15}.get(kind, 1)


def add_floats(s: Sweep) -> None:
    rows, columns = s.pick(17, 128, 512, 1000), s.pick(64, 330, 768, 2048)
    depth = s.pick(128, 200, 768, 3072, 8192)
    kind = s.pick("normal", "normal", "positive", "spread", "tiny", "huge", "infinite")
    a, b = floats(s, [rows, depth], kind), floats(s, [columns, depth], kind).T
    b = s.pick(b, b, b.contiguous())
    want = a.double() @ b.double()
    magnitudes = (a.double().abs() @ b.double().abs()).cpu().flatten()
    own, exact = (values.cpu().flatten() / magnitudes for values in (a @ b, want))
    finite = exact.isfinite()
    own_error = float((own - exact)[finite].norm() / exact[finite].norm())
    out = s.values([rows, columns], torch.float32)
    s.call("cuda_mm_out", "ott", [out, a, b], [want], tolerance=own_error)
    scales = magnitudes.nan_to_num(1, 1)  # An infinity stays one.
    s.expected[-1].invariant = lambda values: values / scales
    s.expected[-1].label += f" of {kind} values, where PyTorch's error is {own_error:.3g}"


if __name__ == "__main__":
    main(__doc__, lambda s: s.pick(add_product, add_convolution, add_floats)(s))
