#!/usr/bin/env python3
"""Sweeps antialiased resizing, grid sampling and torchvision's operators."""

import math
from typing import Any

import torch
import torchvision  # noqa: F401  (It registers its operators.)
from harness import FLOATS, Sweep, main, on_meta
from pooling import random_images

# torchvision computes in the tensor's own type, so float64 is no reference for it.
OWN_TYPE_TOLERANCES = {torch.float16: 4e-3, torch.float32: 2e-5, torch.float64: 1e-12}
HAS_TRICUBIC = torch.__version__ >= "2.16"


def batch_of(s: Sweep, axes: int) -> torch.Tensor:
    x = random_images(s, axes)
    return x if x.dim() == axes + 2 else x[None]


def add_resize(s: Sweep) -> None:
    x, name = batch_of(s, 2), s.pick("_upsample_bilinear2d_aa", "_upsample_bicubic2d_aa")
    factors = [s.pick(0.13, 0.3, 0.5, 0.8, 1.0, 1.7, 3.0) for _ in range(2)]
    sizes = [math.floor(size * factor) for size, factor in zip(x.shape[2:], factors, strict=True)]
    rest = [sizes, s.pick(False, False, True), *s.pick(factors, [None, None])]
    resize = getattr(torch.ops.aten, name)
    layout = resize(x if x.is_cuda else on_meta(x), *rest)
    s.call("aten::" + name, "r", [x, *rest], [resize(x.double(), *rest)], [layout])


def add_grid_sample(s: Sweep) -> None:
    axes = s.pick(2, 3)
    x = batch_of(s, axes)
    grid = s.tensor([len(x), *(s.pick(1, 4, 7) for _ in range(axes)), axes], x.dtype)
    if axes == 2:
        want = torch.grid_sampler(x.cpu().double(), grid.cpu().double(), 0, 0, True)
        s.call("aten::cudnn_grid_sampler", "r", [x, grid], [want], [want.to(x.dtype)])
        return
    rest = [s.pick(0, 1, 2 if HAS_TRICUBIC else 0), s.pick(0, 1, 2), s.pick(False, True)]
    want = torch.grid_sampler_3d(x.double(), grid.double(), *rest)
    s.call("cuda_grid_sampler_3d", "ttiiir", [x, grid, *rest], [want], [want.to(x.dtype)])


def add_torchvision(s: Sweep, name: str, *arguments: Any) -> None:
    want = getattr(torch.ops.torchvision, name)(*arguments)
    want = [want] if isinstance(want, torch.Tensor) else list(want)
    tolerance = OWN_TYPE_TOLERANCES[arguments[0].dtype]
    s.call("torchvision::" + name, "r" * len(want), arguments, want, tolerance=tolerance)


def random_boxes(s: Sweep, count: int, extent: int, side: int, ties: bool = True) -> torch.Tensor:
    """Some hang over the edge, and a few are empty or inverted. Whole numbers make ties."""
    grain = s.pick(1 if ties else 997, 997)
    corner = s.integers([count, 2], -side // 3 * grain, extent * grain).double()
    return torch.cat([corner, corner + s.integers([count, 2], -1, side * grain)], 1) / grain


def add_regions(s: Sweep) -> None:
    name = s.pick("roi_align", "roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool")
    dtype, bins = s.pick(*OWN_TYPE_TOLERANCES), [s.pick(1, 2, 3), s.pick(1, 2, 7)]
    channels = s.pick(1, 3) * (math.prod(bins) if name.startswith("ps") else 1)
    x = s.tensor([s.pick(1, 3), channels, s.pick(1, 9, 20), s.pick(6, 17)], dtype)
    count = s.pick(0, 1, 6, 40)
    # At a tie, the CPU may take other samples than the GPU, which fuses its sums.
    boxes = random_boxes(s, count, 30, 24, x.is_cuda or name.endswith("pool"))
    regions = torch.cat([s.integers([count, 1], 0, len(x)), boxes], 1)
    rest = [s.pick(-1, 0, 1, 2)] if name.endswith("align") else []
    rest += [s.pick(False, True)] if name == "roi_align" else []
    add_torchvision(
        s, name, x, s.scattered(regions.to(dtype)), s.pick(0.25, 0.5, 0.3), *bins, *rest
    )


def add_deform(s: Sweep) -> None:
    dtype, groups, offset_groups = s.pick(*FLOATS[:3:2]), s.pick(1, 1, 2), s.pick(1, 3)
    window, step, padding, dilation = (
        [s.pick(low, low + 1, low + 2) for _ in range(2)] for low in (1, 1, 0, 1)
    )
    x = s.tensor([s.pick(1, 1, 3), groups * offset_groups * s.pick(1, 4), 9, s.pick(8, 13)], dtype)
    weight = s.tensor([groups * s.pick(1, 5), x.shape[1] // groups, *window], dtype)
    sizes = torch.conv2d(on_meta(x), on_meta(weight), None, step, padding, dilation, groups).shape[
        2:
    ]
    points, masked = offset_groups * math.prod(window), s.pick(False, True)
    offsets = s.tensor([len(x), 2 * points, *sizes], dtype)
    mask = s.tensor([len(x), points, *sizes] if masked else [len(x), 1], dtype)
    tensors = [x, weight, offsets, mask, s.tensor([len(weight)], dtype)]
    add_torchvision(
        s, "deform_conv2d", *tensors, *step, *padding, *dilation, groups, offset_groups, masked
    )


def add_nms(s: Sweep) -> None:
    count = s.pick(0, 1, 2, 31, 33, 200, 1024, 1025, 2500)
    # On the CPU, torchvision has no float16, and compares with a threshold of another precision.
    on_gpu = s.device == "cuda"
    dtype = s.pick(torch.float32, torch.float64, torch.float16 if on_gpu else torch.float32)
    threshold = s.pick(0.0, 0.125, 0.5, 0.75, 0.2 if on_gpu else 0.25)
    boxes = random_boxes(s, count, s.pick(20, 300), 20).to(dtype)
    scores = s.pick(s.values([count], dtype), s.integers([count], 0, 9, dtype))
    add_torchvision(s, "nms", s.scattered(boxes), s.scattered(scores), threshold)


def add_call(s: Sweep) -> None:
    s.pick(add_resize, add_grid_sample, add_regions, add_regions, add_deform, add_nms)(s)


if __name__ == "__main__":
    main(__doc__, add_call)
