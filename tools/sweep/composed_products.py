#!/usr/bin/env python3
"""Sweeps convolution_backward, _addmm_activation, _mm_plus_mm and the complex addmm and baddbmm."""

import torch
from convolutions import TF32_TOLERANCE, in_some_format
from harness import FLOATS, TOLERANCES, Sweep, main
from torch._subclasses import FakeTensorMode
from torch.nn import functional

aten = torch.ops.aten


def add_gradients(s: Sweep, dtype: torch.dtype) -> None:
    axes, transposed, groups = s.pick(1, 2, 2, 3), s.pick(False, True), s.pick(1, 1, 3)
    channels, filters = s.pick(1, 3, 8), s.pick(1, 4)
    taps, stride, dilation = ([s.pick(1, 2, 3) for _ in range(axes)] for _ in range(3))
    padding = [s.pick(0, 1) for _ in range(axes)]
    extra = [s.random.randrange(step) * transposed for step in stride]
    sizes = [s.pick(3, 4) if transposed else s.pick(7, 8, 9) for _ in range(axes)]
    x = in_some_format(s, [s.pick(1, 3), groups * channels, *sizes], dtype)
    outer, inner = (channels, filters) if transposed else (filters, channels)
    weight = in_some_format(s, [groups * outer, inner, *taps], dtype)
    rest = [stride, padding, dilation, transposed, extra, groups]
    doubles = [t.double().cpu().contiguous() for t in (x, weight)]
    gradient = s.tensor(aten.convolution(*doubles, None, *rest).shape, dtype)
    rest = [None, *rest, [1, 1, 0]]
    want = aten.convolution_backward(gradient.double().cpu().contiguous(), *doubles, *rest)[:2]
    layouts = [t.to(dtype) for t in want]
    if x.is_cuda:
        # Those that Inductor assumes. With one channel, cuDNN's own may differ from them.
        with FakeTensorMode(allow_non_fake_inputs=True):
            layouts = aten.convolution_backward(gradient, x, weight, *rest)[:2]
    tolerance = TF32_TOLERANCE if dtype == torch.float32 else None
    arguments = [gradient, x, weight, *rest]
    s.call("cuda_convolution_backward", "tttllllililrrr", arguments, want, layouts, tolerance)
    for expected in [] if x.is_cuda else s.expected[-2:]:
        expected.strides = None


def add_matmuls(s: Sweep, dtype: torch.dtype) -> None:
    """The product is rounded once more than a matmul's."""
    rows, depth, columns = (s.pick(0, *[2, 7, 33, 64] * 3) for _ in range(3))
    a, b = s.tensor([rows, depth], dtype), s.tensor([depth, columns], dtype)
    product, tolerance = a.double() @ b.double(), 2 * TOLERANCES[dtype]
    if s.pick(False, True):
        c, d = s.tensor([rows, 5], dtype), s.tensor([5, columns], dtype)
        want, out = product + c.double() @ d.double(), s.tensor(product.shape, dtype)
        s.call("_mm_plus_mm_out", "otttt", [out, a, b, c, d], [want], tolerance=tolerance)
        return
    bias, gelu = s.tensor([columns], dtype), s.pick(False, True)
    want = 0.25 * product + 2 * bias.double()
    want = functional.gelu(want, approximate="tanh") if gelu else want.relu()
    arguments = [bias, a, b, 2, 0.25, gelu]
    s.call("cuda__addmm_activation", "tttffir", arguments, [want], [want.to(dtype)], tolerance)


def add_complex(s: Sweep, real: torch.dtype) -> None:
    dtype = torch.complex128 if real == torch.float64 else torch.complex64
    name, batch = s.pick(("addmm", []), ("baddbmm", [3]))
    rows, depth, columns = (s.pick(1, 2, 7, 33) for _ in range(3))
    shapes = (
        s.pick([columns], [*batch, rows, columns]),
        [*batch, rows, depth],
        [*batch, depth, columns],
    )
    tensors = [s.tensor(shape, dtype) for shape in shapes]
    factors = s.pick({}, {"beta": 0}, {"alpha": 0.5}, {"beta": 2 - 1j, "alpha": 3j})
    if factors.get("beta") == 0:
        tensors[0].fill_(torch.nan)
    want = getattr(torch, name)(*(t.cpu().cdouble() for t in tensors), **factors)
    layout = torch.empty(want.shape, dtype=dtype)
    s.call(f"aten::{name}", "r", tensors, [want], [layout], keywords=factors)


if __name__ == "__main__":
    main(__doc__, lambda s: s.pick(add_gradients, add_matmuls, add_complex)(s, s.pick(*FLOATS)))
