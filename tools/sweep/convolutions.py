#!/usr/bin/env python3
"""Sweeps convolutions. Their strides are checked only on a GPU, since a CPU's differ."""

import math
from collections.abc import Sequence

import torch
from harness import Sweep, main

DTYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
# Rounding two operands to TF32 moves a term by up to 1e-3, and the terms of a sum may cancel.
TF32_TOLERANCE = 2e-3


def random_channels(s: Sweep) -> tuple[int, int, int]:
    """The groups, and the input and output channels of each."""
    kind = s.pick("dense", "dense", "dense", "grouped", "depthwise", "depthwise")
    if kind == "depthwise":
        return s.pick(3, 8, 24, 64), 1, s.pick(1, 1, 1, 2)
    if kind == "grouped":
        return s.pick(2, 3, 8), s.pick(2, 4, 8, 12), s.pick(1, 4, 16)
    return 1, s.pick(1, 3, 8, 20, 64, 256), s.pick(1, 5, 16, 64, 136)


def in_some_format(s: Sweep, shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    values = s.values(shape, dtype)
    channels_last = values.movedim(1, -1).contiguous().movedim(-1, 1)
    return s.pick(values, channels_last, channels_last, s.scattered(values))


def add_convolution(s: Sweep) -> None:
    axes, transposed, dtype = s.pick(1, 2, 2, 2, 3), s.pick(False, False, True), s.pick(*DTYPES)
    groups, channels, filters = random_channels(s)

    def per_axis(*choices: int) -> list[int]:
        return [s.pick(*choices) for _ in range(axes)]

    taps = per_axis(1, 2, 3) if axes == 3 else per_axis(1, 1, 2, 3, 3, 4, 7)
    stride, dilation = per_axis(1, 1, 1, 2, 2, 3, 4), per_axis(1, 1, 1, 2, 3)
    extents = [d * (t - 1) + 1 for d, t in zip(dilation, taps, strict=True)]
    padding = [s.pick(0, (extent - 1) // 2, 0 if transposed else 3) for extent in extents]
    extra = [
        s.random.randrange(max(pair)) * transposed for pair in zip(stride, dilation, strict=True)
    ]
    margins = per_axis(*{1: (0, 5, 100, 1000), 2: (0, 1, 6, 13, 13, 40, 90), 3: (0, 1, 4)}[axes])
    sizes = [
        margin // step + 1 if transposed else max(1, extent - 2 * pad) + margin
        for margin, step, extent, pad in zip(margins, stride, extents, padding, strict=True)
    ]
    images = s.pick(0, *[1, 1, 2, 5] * 8)

    x = in_some_format(s, [images, groups * channels, *sizes], dtype)
    outer, inner = (channels, filters) if transposed else (filters, channels)
    weight = in_some_format(s, [groups * outer, inner, *taps], dtype)
    bias = s.pick(None, s.tensor([groups * filters], dtype))
    rest = [stride, padding, dilation, transposed, extra, groups]
    doubles = [t if t is None else t.double().contiguous() for t in (x, weight, bias)]
    with torch.backends.cudnn.flags(enabled=False):
        want = torch.ops.aten.convolution(*doubles, *rest)
    layout = torch.ops.aten.convolution(x, weight, None, *rest) if x.is_cuda else want.to(dtype)
    # So few outputs get the smallest tile, which keeps every bit of so few terms. cuDNN takes them
    # as TF32, as it does for PyTorch.
    is_small = filters <= 16 and want.numel() <= 256 * groups and channels * math.prod(taps) <= 128
    is_exact = is_small and "AOTP_USE_CUDNN=ON" not in s.defines
    tolerance = TF32_TOLERANCE if dtype == torch.float32 and not is_exact else None
    s.call("cuda_convolution", "ttTlllilir", [x, weight, bias, *rest], [want], [layout], tolerance)
    if not x.is_cuda:
        s.expected[-1].strides = None


if __name__ == "__main__":
    main(__doc__, add_convolution)
