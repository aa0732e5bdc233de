#!/usr/bin/env python3
"""Sweeps _int_mm, _weight_int8pack_mm, _weight_int4pack_mm and _scaled_mm."""

import math

import torch
from harness import Sweep, main

FLOATS = [torch.float16, torch.bfloat16, torch.float32]
FLOAT8S = [torch.float8_e4m3fn, torch.float8_e5m2]


def random_sizes(s: Sweep) -> tuple[int, int, int]:
    """Rows, depth and columns: for both kernels, and at times too deep for few rows at once."""
    rows = s.pick(0, *[1, 1, 2, 3, 5, 8, 9, 24, 32, 33, 64, 200] * 2)
    kind = s.pick(*["small"] * 6, "deep", "wide")
    if kind == "deep":
        return rows, s.pick(4096, 9001, 20000, 70000), s.pick(8, 24, 70)
    if kind == "wide":
        return rows, s.pick(96, 520, 2304), s.pick(2200, 4999)
    return rows, s.pick(1, 7, 16, 33, 128, 197, 576, 1000), s.pick(1, 7, 16, 33, 64, 100, 197)


def add_int_mm(s: Sweep) -> None:
    rows, depth, columns = random_sizes(s)
    a, b = s.tensor([rows, depth], torch.int8), s.tensor([depth, columns], torch.int8)
    want = (a.double() @ b.double()).int()
    s.call("cuda__int_mm_out", "ott", [s.tensor(want.shape, torch.int32), a, b], [want])


def add_int8_weight(s: Sweep) -> None:
    rows, depth, columns = random_sizes(s)
    dtype = s.pick(*FLOATS)
    x, weight = s.tensor([rows, depth], dtype), s.tensor([columns, depth], torch.int8)
    scales = s.scattered(s.values([columns], s.pick(dtype, torch.float32)) / 128)
    want = x.double() @ weight.double().T * scales.double()
    s.call("cuda__weight_int8pack_mm", "tttr", [x, weight, scales], [want], [want.to(dtype)])


def pack_int4(codes: torch.Tensor, words: int) -> torch.Tensor:
    """What _convert_weight_to_int4pack gives on a GPU, for 2 * `words` inner tiles."""
    columns, depth = codes.shape
    # Of 32 codes in a line, code 8 * pair + 2 * lane + half is nibble 4 * half + pair of a word.
    split = codes.view(columns // 8, 8, depth // (32 * words), words, 4, 4, 2)
    nibbles = split.permute(0, 2, 1, 5, 3, 6, 4).reshape(columns // 8, -1, 32, words, 8)
    packed = (nibbles << 4 * torch.arange(8, device=codes.device)).sum(-1).int()
    if codes.is_cuda:
        pairs = (codes[:, ::2] << 4 | codes[:, 1::2]).to(torch.uint8)
        assert torch.equal(packed, torch._convert_weight_to_int4pack(pairs, 2 * words))
    return packed


def add_int4_weight(s: Sweep) -> None:
    rows, depth, columns = random_sizes(s)
    words, group = s.pick(1, 2, 4, 4), s.pick(32, 32, 64, 128, 256)
    depth, columns = depth + -depth % math.lcm(32 * words, group), columns + -columns % 8
    x, codes = s.tensor([rows, depth], torch.bfloat16), s.integers([columns, depth], 0, 16)
    groups = s.tensor([depth // group, columns, 2], torch.bfloat16)
    scale, zero = groups.double().repeat_interleave(group, 0).unbind(2)
    want = x.double() @ ((codes.T - 8) * scale + zero).bfloat16().double()
    arguments = [x, s.scattered(pack_int4(codes, words)), group, groups]
    s.call("cuda__weight_int4pack_mm", "ttitr", arguments, [want], [want.bfloat16()])


def float8_matrix(s: Sweep, rows: int, columns: int, dtype: torch.dtype) -> torch.Tensor:
    """Some are so small that most values are subnormal, and some hold a NaN."""
    values = s.values([rows, columns], torch.float32) * s.pick(1, 50, torch.finfo(dtype).tiny)
    if rows and s.pick(False, False, False, True):
        values[-1, -1] = math.nan
    return s.scattered(values.to(dtype))


def add_scaled_mm(s: Sweep) -> None:
    rows, depth, columns = random_sizes(s)
    a = float8_matrix(s, rows, depth, s.pick(*FLOAT8S))
    b = float8_matrix(s, depth, columns, s.pick(*FLOAT8S))
    by_rows = s.pick(False, True)
    shapes = ([rows, 1], [1, columns]) if by_rows else s.pick(([], []), ([1], [1, 1]))
    a_scale, b_scale = (
        s.scattered(
            s.values(shape, torch.float32) / x.float().nan_to_num().norm() * x.numel() ** 0.5
        )
        for shape, x in zip(shapes, (a, b), strict=True)
    )
    dtype = s.pick(*FLOATS)
    bias = s.pick(None, s.tensor([columns], s.pick(dtype, torch.bfloat16)))
    want = a.double() @ b.double() * a_scale.double() * b_scale.double()
    want = want if bias is None else want + bias.double()
    arguments = [a, b, a_scale, b_scale, bias, None, dtype, s.pick(0, 1)]
    # Tensor cores round each step of a sum toward zero.
    tolerance = 1e-4 if dtype == torch.float32 else None
    form = s.pick("out", "new", "v2")
    if form == "out":
        out = s.tensor(want.shape, dtype)
        s.call("cuda__scaled_mm_out", "ottttTTDi", [out, *arguments], [want], tolerance=tolerance)
    elif form == "new":
        s.call("cuda__scaled_mm", "ttttTTDir", arguments, [want], [want.to(dtype)], tolerance)
    else:
        recipe = [int(by_rows)]
        arguments = [a, b, [a_scale], recipe, [0], [b_scale], recipe, [0], bias, dtype, [], False]
        s.call("aten::_scaled_mm_v2", "r", arguments, [want], [want.to(dtype)], tolerance)


if __name__ == "__main__":
    main(__doc__, lambda s: s.pick(add_int_mm, add_int8_weight, add_int4_weight, add_scaled_mm)(s))
