#!/usr/bin/env python3
"""Sweeps copies, clones and fills."""

import math

import torch
from harness import ORDINARY, Sweep, main


def random_shape(s: Sweep) -> list[int]:
    shape = [s.pick(1, 2, 3, 8, 16, 33, 100) for _ in range(s.pick(0, 1, 2, 2, 3, 4, 8))]
    while math.prod(shape) > 50_000:
        shape[shape.index(max(shape))] = 2
    return shape + s.pick(*[[]] * 20, [0]) if len(shape) < 8 else shape


def repeating(s: Sweep, shape: list[int], dtype: torch.dtype) -> torch.Tensor:
    """A tensor that broadcasts to `shape`."""
    kept = shape[s.pick(0, 0, 1) :]
    return s.tensor([s.pick(size, size, size, 1) for size in kept], dtype)


def add_copy(s: Sweep) -> None:
    shape, dtype = random_shape(s), s.pick(*ORDINARY)
    to, source = s.tensor(shape, dtype), repeating(s, shape, s.pick(dtype, s.pick(*ORDINARY)))
    if source.is_floating_point() and not dtype.is_floating_point:
        source.mul_(20).clamp_(-100, 100)
    s.call("copy_", "oti", [to, source, 0], [to.clone().copy_(source)], tolerance=0)


def add_clone(s: Sweep) -> None:
    shape = random_shape(s)
    source = repeating(s, shape, s.pick(*ORDINARY)).expand(shape)
    s.call("clone", "tr", [source], [source.clone()], tolerance=0)


def add_fill(s: Sweep) -> None:
    to, value = s.tensor(random_shape(s), s.pick(*ORDINARY)), s.pick(0, 1, 3.3, 100.7)
    if value:
        s.call("cuda_fill__Scalar", "of", [to, value], [to.clone().fill_(value)], tolerance=0)
    elif s.pick(False, True):
        want, keywords = to.new_zeros(to.shape), {"dtype": to.dtype}
        s.call("aten::_efficientzerotensor", "r", [list(to.shape)], [want], keywords=keywords)
    else:
        s.call("zero_", "o", [to], [torch.zeros_like(to)], tolerance=0)


if __name__ == "__main__":
    main(__doc__, lambda s: s.pick(add_copy, add_copy, add_clone, add_fill)(s))
