#!/usr/bin/env python3
"""Sweeps the poolings."""

import math
from typing import Any

import torch
from harness import FLOATS, Sweep, main, on_meta


def random_images(s: Sweep, axes: int) -> torch.Tensor:
    sizes = [s.pick(9, 16, 45) if axes == 2 else s.pick(9, 14) for _ in range(axes)]
    x = s.values([*s.pick([], [1], [2]), s.pick(1, 3, 8), *sizes], s.pick(*FLOATS))
    channels = x.dim() - axes - 1
    return s.pick(x.movedim(channels, -1).contiguous().movedim(-1, channels), s.scattered(x))


def add(s: Sweep, name: str, signature: str, x: torch.Tensor, *rest: Any) -> None:
    pool = getattr(torch.ops.aten, name)
    want = pool(x.cpu().double().contiguous(), *rest)
    layouts = pool(x if x.is_cuda else on_meta(x), *rest)
    if isinstance(want, torch.Tensor):
        want, layouts = [want], [layouts]
    s.call("cuda_" + name, signature, [x, *rest], want, layouts)


def add_pool(s: Sweep) -> None:
    axes, kind = s.pick(2, 2, 3), s.pick("window", "average", "maximum")
    x = random_images(s, axes)
    sizes = [s.pick(2, 3, 7, 20) for _ in range(axes)]
    if kind == "average":
        add(s, f"_adaptive_avg_pool{axes}d", "tlr", x, sizes)
    elif kind == "maximum":
        x.mul_(2).round_()
        x[s.integers(x.shape, 0, 200) == 0] = math.nan
        add(s, f"adaptive_max_pool{axes}d", "tlrr", x, sizes)
    else:
        window = [s.pick(2, 6, 9) for _ in range(axes)]
        step = s.pick([], [s.pick(1, 2, 7) for _ in range(axes)])
        padding = [s.random.randint(0, size // 2) for size in window]
        flags = [s.pick(False, True), s.pick(False, True), s.pick(None, None, 5)]
        add(s, f"avg_pool{axes}d", "tllliiIr", x, window, step, padding, *flags)


if __name__ == "__main__":
    main(__doc__, add_pool)
