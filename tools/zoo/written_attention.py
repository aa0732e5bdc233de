"""Attention that is written out as products and a softmax, and what only looks like it."""

import math
from typing import Any

import torch
from case import Case, case
from torch import Tensor
from torch.export import Dim
from torch.nn import functional
from torch.nn.attention import SDPBackend

AS_WRITTEN = {"pattern_matcher": False}  # Or Inductor fuses some of these itself.


def _heads(x: Tensor, size: int = 64) -> Tensor:
    return x.unflatten(2, (-1, size)).transpose(1, 2)


def _joined(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)


def _run(batch: int, length: int) -> list[Tensor]:
    """Queries, keys and values of four heads, and which keys are not padding."""
    kept = torch.arange(length) < torch.randint(length // 2, length, (batch, 1))
    kept[0] = torch.arange(length) >= length // 3  # On the left, so causal rows see nothing.
    return [*(torch.randn(batch, length, 256) for _ in range(3)), kept]


def _forms(_: Any, q: Tensor, k: Tensor, v: Tensor, kept: Tensor) -> tuple[Tensor, ...]:
    places = torch.arange(q.shape[1], device=q.device)
    distance = places[:, None] - places
    seen = kept[:, None, None] & (distance >= 0)
    least = torch.finfo(q.dtype).min
    padding = (1 - kept[:, None, None].to(q.dtype)) * -10000
    slopes = torch.arange(1, 5, device=q.device)[:, None, None] / 16

    def attend(size: int, change: Any, groups: int = 1) -> Tensor:
        keys, values = (
            _heads(x, size)[:, : 256 // size // groups].repeat_interleave(groups, 1) for x in (k, v)
        )
        scores = change(_heads(q, size) @ keys.mT)
        return _joined(scores.softmax(-1, torch.float32).to(q.dtype) @ values)

    return (
        attend(64, lambda s: s / 8),
        attend(32, lambda s: s * 0.2 + padding),
        attend(128, lambda s: (s / 11).masked_fill(distance < 0, -math.inf)),
        attend(16, lambda s: (s / 4).masked_fill(~seen, least)),
        attend(64, lambda s: s / 8 + torch.where(seen, 0, -1e38), groups=2),
        attend(32, lambda s: s / 6 - slopes.repeat(2, 1, 1) * distance.abs(), groups=4),
    )


@case
def attention_forms() -> Case:
    """Six that fuse, in float16: padding, causal and position masks, and shared key heads."""
    runs = [_run(2, 320) for _ in range(2)]
    return Case(_forms, runs, dtype=torch.float16, options=AS_WRITTEN)


@case
def attention_forms_dynamic() -> Case:
    """The same in float32, for any batch and length."""
    sizes = {0: Dim.DYNAMIC, 1: Dim.DYNAMIC}
    runs = [_run(2, 77), _run(3, 400), _run(2, 6)]
    return Case(_forms, runs, dynamic=(sizes,) * 4, options=AS_WRITTEN)


@case
def attention_decomposed() -> Case:
    """PyTorch's own decomposition, which computes bfloat16 in float32; some rows see no key."""

    def forward(net: Any, q: Tensor, k: Tensor, v: Tensor, kept: Tensor) -> Tensor:
        places = torch.arange(q.shape[1], device=q.device)
        seen = kept[:, None, None] & (places[:, None] >= places)
        for _ in range(2):
            heads = (_heads(x) for x in (q, k, v))
            q = net(_joined(functional.scaled_dot_product_attention(*heads, seen)))
        return q

    runs = [_run(2, 384) for _ in range(2)]
    net = torch.nn.Linear(256, 256)
    return Case(forward, runs, net, None, torch.bfloat16, AS_WRITTEN, SDPBackend.MATH)


@case
def attention_look_alikes() -> Case:
    """None may fuse: returned weights, another axis, a soft cap, other readers, no normalising."""

    def forward(_: Any, q: Tensor, k: Tensor, v: Tensor, __: Tensor) -> tuple[Tensor, ...]:
        def parts(size: int) -> tuple[Tensor, Tensor]:
            return _heads(q, size) @ _heads(k, size).mT / 8, _heads(v, size)

        (a, va), (b, vb), (c, vc), (d, vd), (e, ve), (f, vf) = map(parts, (256, 128, 64, 32, 16, 8))
        returned = a.softmax(-1)
        return (
            returned,
            returned @ va,
            b.softmax(-2) @ vb,
            (3 * (c / 3).tanh()).softmax(-1) @ vc,
            d.softmax(-1).mT @ vd,
            e.softmax(-1) @ ve + e.mean(-1, keepdim=True),
            (f - f.amax(-1, keepdim=True)).exp() @ vf,
        )

    return Case(forward, [_run(2, 48) for _ in range(2)], options=AS_WRITTEN)


@case
def attention_rotated() -> Case:
    """Rotated queries and keys, by halves and by neighbours, at given places of any length."""

    def forward(_: Any, q: Tensor, k: Tensor, v: Tensor, kept: Tensor) -> tuple[Tensor, ...]:
        steps = 0.8 ** torch.arange(32, device=q.device)
        angles = kept.cumsum(1)[:, None, :, None] * steps

        def by_halves(x: Tensor) -> Tensor:
            both = torch.cat([angles, angles], -1)
            return x * both.cos() + torch.cat([-x[..., 32:], x[..., :32]], -1) * both.sin()

        def by_neighbours(x: Tensor) -> Tensor:
            a, b, cos, sin = x[..., ::2], x[..., 1::2], angles.cos(), angles.sin()
            return torch.stack([a * cos - b * sin, b * cos + a * sin], -1).flatten(3)

        outputs = []
        for rotate in (by_halves, by_halves, by_neighbours):
            rotated = (rotate(_heads(x)).to(x.dtype) for x in (q, k))
            q = _joined(
                functional.scaled_dot_product_attention(*rotated, _heads(v), is_causal=True)
            )
            k = q + v
            outputs.append(q)
        return tuple(outputs)

    sizes = {0: Dim.DYNAMIC, 1: Dim.DYNAMIC}
    runs = [_run(2, 77), _run(3, 400), _run(2, 6)]
    return Case(forward, runs, dynamic=(sizes,) * 4, dtype=torch.float16)
