#!/usr/bin/env python3
"""Sweeps the arithmetic on complex tensors, and the views that come with it."""

import torch
from harness import Sweep, main


def random_numbers(s: Sweep, shape: list[int], dtype: torch.dtype) -> torch.Tensor:
    return s.tensor([s.pick(size, size, size, 1) for size in shape[s.pick(0, 0, 1) :]], dtype)


def add_arithmetic(s: Sweep, shape: list[int]) -> None:
    if s.pick(False, True):
        length, angle = (random_numbers(s, shape, torch.float32) for _ in range(2))
        s.call("cuda_polar", "ttr", [length, angle.mul_(100)], [torch.polar(length, angle)])
    else:
        types = s.pick(*[[torch.complex64] * 2] * 2, [torch.float32, torch.complex64])
        x, y = (random_numbers(s, shape, dtype) for dtype in types)
        s.call("cuda_mul_Tensor", "ttr", [x, y], [x * y])


def add_view(s: Sweep, shape: list[int]) -> None:
    x, dim = s.tensor(shape, torch.complex64), s.random.randrange(len(shape))
    order = s.random.sample(range(len(shape)), len(shape))
    joined = [*shape[:dim], -1, 1, *shape[dim + 2 :]]
    bounds = [s.pick(None, -9, -2, 0, 1, 3, 2**63 - 1) for _ in range(2)]
    name, signature, arguments = s.pick(
        ("view_as_real", "tr", [x]),
        ("view_as_complex", "tr", [torch.view_as_real(x)]),
        ("permute", "tlr", [x, order]),
        ("squeeze_dim", "tir", [x, dim]),
        ("slice_Tensor", "tiIIir", [x, dim, *bounds, s.pick(1, 2)]),
        ("reshape", "tlr", [x, s.pick(joined, shape[::-1])]),
    )
    view = getattr(torch.ops.aten, name.removesuffix("_dim").removesuffix("_Tensor"))(*arguments)
    s.call("cuda_" + name, signature, arguments, [view], [torch.empty_like(view)], 0)


def add_call(s: Sweep) -> None:
    s.pick(add_arithmetic, add_view)(s, [s.pick(1, 2, 4, 9) for _ in range(s.pick(1, 2, 3, 4))])


if __name__ == "__main__":
    main(__doc__, add_call)
