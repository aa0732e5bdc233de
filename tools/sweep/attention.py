#!/usr/bin/env python3
"""Sweeps attention, against ATen's own attention in float64.

PyTorch's GPU kernels refuse some of these shapes, so the strides are those of its meta functions,
which are the ones that Inductor assumes. On Hopper, `--arch 80-virtual` runs the portable kernels.
"""

import math
import warnings
from contextlib import suppress

import torch
from harness import TOLERANCES, Sweep, main, on_meta
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

# Each call's signature, and whether its causal diagonal ends at the last query and key.
CALLS = {
    "flash": ("tttfiiFrrrrnnrrr", True),
    "efficient": ("tttTifiFrrrr", False),
    "cudnn": ("tttTifiiFrrrrnnrrr", False),
}


def random_heads(s: Sweep, shape: list[int], dtype: torch.dtype) -> torch.Tensor:
    batch, heads, length, size = shape
    layout = s.pick("plain", "projected", "packed", "repeated", "any")
    if layout == "projected":
        return s.values([batch, length, heads, size], dtype).transpose(1, 2)
    if layout == "packed":
        return s.values([batch, length, 2, heads, size], dtype)[:, :, 1].transpose(1, 2)
    if layout == "repeated":
        return s.values([1, heads, length, size], dtype).expand(shape)
    return s.values(shape, dtype) if layout == "plain" else s.tensor(shape, dtype)


def blocky(s: Sweep, queries: int, keys: int) -> torch.Tensor:
    """Which keys a mask hides, in the shapes that let kernels skip them."""
    query, key = torch.arange(queries)[:, None] + keys - queries, torch.arange(keys)
    first, end = sorted(s.random.randrange(keys + 1) for _ in range(2))
    causal, window = key > query, (key > query) | (key < query - 100)
    return s.pick(causal, window, key >= end, (key < first) | causal).to(s.device)


def random_mask(s: Sweep, shape: list[int], dtype: torch.dtype) -> torch.Tensor:
    if s.pick(False, True):
        mask = s.values([s.pick(shape[0], 1), 1, *shape[2:]], dtype) * s.pick(0, 0, 1)
        return mask.masked_fill(blocky(s, *shape[2:]), -math.inf).expand(shape)
    mask = s.values([s.pick(size, 1) for size in shape[:3]] + shape[3:], dtype)
    mask[mask < s.pick(-9, 0, 1.5)] = -math.inf
    if s.pick(False, True):
        mask[:, :, ::3] = -math.inf  # Whole rows, as for padding.
    return s.pick(mask, s.scattered(mask)).expand(shape)


def reference(
    tensors: list[torch.Tensor], mask: torch.Tensor | None, diagonal: int | None, scale: float
) -> torch.Tensor:
    query, key, value = (x.double() for x in tensors)
    bias = query.new_zeros(query.shape[2], key.shape[2])
    if diagonal is not None:
        bias = torch.full_like(bias, -math.inf).triu(diagonal + 1)
    if mask is not None:
        bias = bias + mask.double()
    return torch.ops.aten._scaled_dot_product_attention_math(
        query, key, value, bias, scale=scale, enable_gqa=True
    )[0]


def on_backend(
    backend: str, tensors: list[torch.Tensor], mask: torch.Tensor, scale: float
) -> torch.Tensor | None:
    """The answer of the GPU kernel that the call names, if that takes these shapes."""
    heads = tensors[0].shape[1]
    dense = (x.repeat_interleave(heads // x.shape[1], 1).contiguous() for x in tensors)
    kernel = {"efficient": SDPBackend.EFFICIENT_ATTENTION, "cudnn": SDPBackend.CUDNN_ATTENTION}
    with sdpa_kernel(kernel[backend]), warnings.catch_warnings(), suppress(RuntimeError):
        warnings.simplefilter("ignore")
        return scaled_dot_product_attention(*dense, mask.contiguous(), scale=scale).double()
    return None


def random_sizes(s: Sweep) -> tuple[int, int, int, int, int, int]:
    """The batch, the heads of the queries and of the keys, their numbers, and their size."""
    batch, groups = s.pick(*[1, 2] * 6, 12, 0), s.pick(1, 2, 3)
    heads, size = groups * s.pick(1, 1, 3), s.pick(20, 32, 64, 64, 64, 80, 128, 128)
    kind = s.pick(*["any"] * 3, "decoding", "decoding", "long", "long", "many")
    if kind == "decoding":  # One block, a cluster, or a second kernel that merges.
        keys = s.pick(3, 200, 257, 1024, 2500, *([20001] if batch <= 2 else []))
        return batch, heads, groups, s.pick(1, 1, 1, 2, 5, 8), keys, size
    if kind == "long":  # Enough for a summary of the mask, and for blocks that share queries.
        return min(batch, 2), heads, groups, s.pick(512, 523, 777), s.pick(512, 641, 2200), size
    if kind == "many":  # More tiles than the GPU holds at once.
        return 8, 8, s.pick(2, 8), s.pick(400, 449), s.pick(50, 128, 197), s.pick(32, 64)
    if batch == 1 and s.device == "cuda" and s.pick(*[False] * 40, True):
        return 1, 2, 1, 4201, 4100, 264  # The queries of a large head go in slices.
    queries, keys = s.pick(1, 7, 16, 65, 128), s.pick(1, 5, 32, 77, 128, 130, 333)
    if batch == 1 and heads <= 2 and s.pick(False, True):
        keys = 4000
    return batch, heads, groups, queries, keys, s.pick(size, size, 3, 8, 40, 160, 256, 300, 512)


def add_attention(s: Sweep) -> None:
    backend = s.pick(*CALLS)
    signature, ends_at_last = CALLS[backend]
    dtype = s.pick(torch.float16, torch.bfloat16, torch.float32)
    batch, heads, groups, queries, keys, size = random_sizes(s)
    value_size = size if backend == "flash" else s.pick(*[size] * 7, 24, 136, 264)
    tensors = [
        random_heads(s, [batch, heads, queries, size], dtype),
        random_heads(s, [batch, groups, keys, size], dtype),
        random_heads(s, [batch, groups, keys, value_size], dtype),
    ]
    mask = None
    if backend != "flash" and s.pick(False, True, True):
        mask = random_mask(s, [batch, heads, queries, keys], s.pick(dtype, dtype, torch.float32))
    causal, scale = s.pick(False, True), s.pick(None, 0.1, -0.05)
    if dtype != torch.float32 and s.pick(False, False, True):
        scale = 0.5  # A later key then often outweighs all those before it.

    diagonal = (keys - queries if ends_at_last else 0) if causal else None
    want = reference(tensors, mask, diagonal, scale or size**-0.5)
    # transformers hides keys with the least finite value. What a row of nothing else gives depends
    # on where a kernel overflows, so only that kernel can say. float16's overflows nowhere, but
    # rounds the scores, so there the kernel's own error counts beside that of the type.
    tolerance = None
    if mask is not None and not causal and batch and s.pick(False, True, True):
        finite = mask.clamp(min=torch.finfo(mask.dtype).min)
        theirs = on_backend(backend, tensors, finite, scale or size**-0.5)
        if theirs is not None and mask.dtype == torch.float16 and mask.isinf().all(-1).any():
            want, mask = reference(tensors, finite, None, scale or size**-0.5), finite
            tolerance = math.hypot(TOLERANCES[dtype], (theirs - want).norm() / want.norm())
        elif theirs is not None:
            want, mask = torch.where(mask.isinf().all(-1, keepdim=True), theirs, want), finite

    arguments = [*tensors, *([] if backend == "flash" else [mask, False]), 0.0, causal]
    arguments += [] if backend == "efficient" else [False]
    name = f"_scaled_dot_product_{backend}_attention"
    layout = getattr(torch.ops.aten, name)(*map(on_meta, arguments))[0]
    s.call("cuda_" + name, signature, [*arguments, scale], [want], [layout], tolerance)


if __name__ == "__main__":
    main(__doc__, add_attention)
