#!/usr/bin/env python3
"""Sweeps FFTs, real and complex, and the window functions."""

import math
from contextlib import nullcontext
from typing import Any

import numpy
import torch
from harness import Sweep, main
from torch._subclasses import FakeTensorMode

aten = torch.ops.aten
SHORT = [1, 2, 3, 4, 5, 6, 7, 8, 12, 15]
# Every radix; a full block; several passes; Bluestein's method in one pass and in several.
LONG = [49, 64, 127, 143, 400, 1000, 1024, 2048, 131, 262, 521, 1031, 4096, 3000, 127 * 67, 70000]


def layout_on_gpu(name: str, x: torch.Tensor, *arguments: Any) -> torch.Tensor:
    """cuFFT's result, or else that of its meta function, which is right from PyTorch 2.13 on."""
    with nullcontext() if x.is_cuda else FakeTensorMode():
        like = torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="cuda")
        result = getattr(aten, name)(like, *arguments)
    return torch.empty_strided(result.shape, result.stride(), dtype=result.dtype, device="meta")


def reference(
    name: str, x: torch.Tensor, dims: list[int], normalization: int, last: int
) -> torch.Tensor:
    """ATen's answer with NumPy's digits, so that a reference's own error takes no tolerance."""
    theirs = getattr(aten, name)(x, dims, normalization, last)
    sizes = [(theirs if name == "_fft_c2r" else x).size(dim) for dim in dims]
    if name == "_fft_c2r":
        exact = numpy.fft.irfftn(x.numpy(), sizes, dims, "forward")
    elif name == "_fft_c2c" and not last:
        exact = numpy.fft.ifftn(x.numpy(), sizes, dims, "forward")
    else:
        is_halved = name == "_fft_r2c" and last
        exact = (numpy.fft.rfftn if is_halved else numpy.fft.fftn)(x.numpy(), sizes, dims)
    want = torch.from_numpy(exact / math.prod(sizes) ** (normalization / 2))
    assert (want - theirs).norm() <= 1e-11 * want.norm()
    return want


def add_fft(s: Sweep) -> None:
    shape = [s.pick(*SHORT) for _ in range(s.pick(1, 2, 2, 3, 4))]
    dims = s.random.sample(range(len(shape)), s.pick(1, s.random.randint(1, len(shape))))
    if s.pick(False, True):
        length = s.pick(*LONG)
        while math.prod(shape) * length > 80000:
            shape[shape.index(max(shape))] = 1
        shape[s.pick(*dims)] = length
    real, normalization = s.pick(torch.float32, torch.float32, torch.float64), s.pick(0, 1, 2)
    name = s.pick("_fft_c2c", "_fft_r2c", "_fft_c2r")
    x = s.tensor(shape, real if name == "_fft_r2c" else real.to_complex())
    last: int = s.pick(False, True)
    if name == "_fft_c2r":  # cuFFT defines the answer only for the spectrum of a real signal.
        spectrum = torch.fft.rfftn(s.values(shape, real).cpu(), dim=dims)
        x, last = s.scattered(spectrum.to(s.device)), shape[dims[-1]]
    wide = x.cpu().to(torch.promote_types(x.dtype, torch.float64))
    want = reference(name, wide, dims, normalization, last)
    layout = layout_on_gpu(name, x, dims, normalization, last)
    tolerance = 1e-6 if real == torch.float32 else 1e-14
    s.call("aten::" + name, "r", [x, dims, normalization, last], [want], [layout], tolerance)


def add_window(s: Sweep) -> None:
    length, periodic = s.pick(0, 1, 2, 7, 400), s.pick(False, True)
    family = s.pick("bartlett", "blackman", "hann", "hamming", "kaiser") + "_window"
    name, *arguments = s.pick(
        (family, length + 3),
        (family + ".periodic", length + 3, periodic),
        ("hamming_window.periodic_alpha_beta", length, periodic, 0.6, 0.3),
        ("kaiser_window.beta", length, periodic, 5.5),
        (s.pick("fft_fftfreq", "fft_rfftfreq"), length + 1, 0.25),
    )
    want = getattr(aten, name.partition(".")[0])(*arguments, dtype=torch.float64)
    dtype = s.pick(torch.float32, torch.float64)
    keywords = {"dtype": dtype} if dtype == torch.float64 else {}
    s.call("aten::" + name, "r", arguments, [want], [want.to(dtype)], keywords=keywords)


def add_call(s: Sweep) -> None:
    if not s.wrapper.lines:  # Only a wrapper that states strides may have every kind of FFT.
        name = s.wrapper.tensor(s.values([2], torch.float32))
        s.wrapper.lines.append(f"assert_size_stride({name}, {{2L}}, {{1L}});")
    s.pick(*[add_fft] * 5, add_window)(s)


if __name__ == "__main__":
    main(__doc__, add_call)
