"""Chooses the operator for scaled_dot_product_attention, which ATen does by asking the device.

The tool has one kernel for all the fused operators, so it matters only that a fused one is chosen
where it can be, and that its arguments are as it requires.
"""

import math
import warnings
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from .. import private
from ..targets import Gpu
from .host_tensors import KERNELS

ALIGNMENT = 8  # In elements, of a head and of a bias's rows.
LARGEST_HEAD = 256


def _call(kind: str, *args: Any, **kwargs: Any) -> Tensor:
    name = "attention_math" if kind == "math" else f"{kind}_attention"
    result: Tensor = private.field(torch.ops.aten, f"_scaled_dot_product_{name}")(*args, **kwargs)[
        0
    ]
    return result


def _can_fuse(q: Tensor, k: Tensor, v: Tensor, grouped: bool) -> bool:
    return (
        q.is_cuda
        and q.dtype in (torch.float16, torch.bfloat16, torch.float32)
        and all(t.dim() == 4 and t.stride(3) == 1 for t in (q, k, v))
        and all(t.size(3) % ALIGNMENT == 0 and t.size(3) <= LARGEST_HEAD for t in (q, k, v))
        and q.size(0) == k.size(0) == v.size(0)
        and k.size(1) == v.size(1)
        and (grouped or q.size(1) == k.size(1))
    )


def _aligned_bias(bias: Tensor, shape: tuple[Any, ...]) -> Tensor:
    """Says nothing of a dynamic length, which a test for alignment would restrict."""
    if bias.size(-1) != shape[-1]:
        bias = bias.expand(*bias.shape[:-1], shape[-1])
    rows_aligned = all(statically_known_true(s % ALIGNMENT == 0) for s in bias.stride()[:-1])
    if not rows_aligned or bias.stride(-1) != 1:
        padding = ALIGNMENT - shape[-1] % ALIGNMENT
        bias = torch.nn.functional.pad(bias, (0, padding)).narrow(-1, 0, shape[-1])
    return bias.expand(shape)


def _attend(
    gpu: Gpu,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    bias, allowed = attn_mask, torch.backends.cuda
    if bias is not None and bias.dtype == torch.bool:
        bias = torch.zeros_like(bias, dtype=q.dtype).masked_fill(bias.logical_not(), -math.inf)
    if gpu.number >= 80 and _can_fuse(q, k, v, enable_gqa):
        shape = (*q.shape[:3], k.size(2))
        half = q.dtype != torch.float32 and q.size(3) == v.size(3)
        # Flash attention aligns a causal mask to the last key, and the others to the first.
        plain = bias is None and (not is_causal or statically_known_true(shape[2] == shape[3]))
        if half and plain and allowed.flash_sdp_enabled():
            return _call("flash", q, k, v, dropout_p, is_causal, scale=scale)
        if half and allowed.cudnn_sdp_enabled():
            bias = None if bias is None else bias.expand(shape)
            return _call("cudnn", q, k, v, bias, False, dropout_p, is_causal, scale=scale)
        if q.size(1) == k.size(1) and allowed.mem_efficient_sdp_enabled():
            bias = None if bias is None else _aligned_bias(bias, shape)
            return _call("efficient", q, k, v, bias, False, dropout_p, is_causal, scale=scale)
    return _call("math", q, k, v, bias, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa)


def install(gpu: Gpu) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That it replaces a kernel.
        operator = torch.ops.aten.scaled_dot_product_attention.default
        KERNELS.impl(operator, partial(_attend, gpu), "CompositeImplicitAutograd")
