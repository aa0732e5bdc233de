"""The CPU's stand-ins for the quantised operators that ATen has only for a GPU.

An int4 weight lies as mma's B operand does: a word for each tile of 8 rows, group of tiles of
16 columns, lane, and pair of those tiles. A lane holds row `lane / 4`, and of the pair's 32 columns
the two from `2 * (lane % 4)` in each eight. A word has the even columns first, then the odd ones.
"""

from collections.abc import Callable

import torch
from torch import Tensor

ZERO_CODE = 8


def _shifts() -> Tensor:
    return 4 * torch.arange(8, dtype=torch.int32, device="cpu")


def pack_int4(pairs: Tensor, inner_tiles: int) -> Tensor:
    """Each byte of `pairs` holds two columns, the even one in its high half."""
    rows, columns = pairs.shape[0], 2 * pairs.shape[1]
    if inner_tiles not in (2, 4, 8) or columns % (16 * inner_tiles):
        raise ValueError(f"{columns} int4 columns are no multiple of {inner_tiles} tiles of 16")
    pairs = torch.nn.functional.pad(pairs, (0, 0, 0, -rows % 8))
    codes = torch.stack([pairs >> 4, pairs & 15], -1)
    # Tile of rows, row, group of tiles, pair of tiles, eight columns, lane % 4, parity.
    codes = codes.view(len(pairs) // 8, 8, -1, inner_tiles // 2, 4, 4, 2)
    codes = codes.permute(0, 2, 1, 5, 3, 6, 4).reshape(len(codes), -1, 32, inner_tiles // 2, 8)
    return (codes.int() << _shifts()).sum(-1, dtype=torch.int32)


def _unpack_int4(packed: Tensor) -> Tensor:
    row_tiles, groups, _, tile_pairs = packed.shape
    codes = (packed[..., None] >> _shifts() & 15).view(row_tiles, groups, 8, 4, tile_pairs, 2, 4)
    return codes.permute(0, 2, 1, 4, 6, 3, 5).reshape(8 * row_tiles, -1)


def multiply_int4(x: Tensor, packed: Tensor, group: int, scales_and_zeros: Tensor) -> Tensor:
    codes = _unpack_int4(packed).unflatten(1, (-1, group)) - ZERO_CODE
    scale, zero = scales_and_zeros.float().permute(2, 1, 0)[..., None]
    weight = (codes * scale + zero).flatten(1).to(x.dtype)
    return (x.float() @ weight.float().t()).to(x.dtype)


def multiply_float8(
    a: Tensor,
    b: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Tensor | None = None,
    scale_result: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    use_fast_accum: bool = False,
    **out: Tensor,
) -> Tensor:
    """The CPU's kernel of older PyTorch takes no scales for rows and columns."""
    if out or scale_a.shape != (len(a), 1) or scale_b.shape != (1, b.shape[1]):
        rest = (bias, scale_result, out_dtype, use_fast_accum)
        return torch._scaled_mm(a, b, scale_a, scale_b, *rest, **out)
    product = a.float() @ b.float() * scale_a * scale_b
    return (product if bias is None else product + bias).to(out_dtype or a.dtype)


ON_HOST: dict[str, Callable[..., Tensor]] = {
    "_convert_weight_to_int4pack": pack_int4,
    "_weight_int4pack_mm": multiply_int4,
    "_scaled_mm": multiply_float8,
}
