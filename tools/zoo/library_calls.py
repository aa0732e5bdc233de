"""Models of the calls that Inductor leaves to ATen: products, convolutions, attention, sorts."""

from collections.abc import Sequence
from typing import Any

import torch
from case import Case, call, case
from torch import Tensor, nn
from torch.export import Dim
from torch.nn import functional
from torch.nn.attention import SDPBackend
from weights import fill_parameters, periodic


def _convolutions(layers: Sequence[nn.Module], x: Tensor, dtype: torch.dtype) -> Case:
    net = nn.ModuleList(layers)
    fill_parameters(net)
    return Case(lambda m, t: [layer(t) for layer in m], [[x], [x.cos()]], net, dtype=dtype)


def _planar_layers() -> list[nn.Module]:
    return [
        nn.Conv2d(12, 7, (3, 5), stride=(2, 1), padding=(1, 2)),
        nn.Conv2d(12, 16, 1, bias=False),
        nn.Conv2d(12, 18, 3, groups=3),
        nn.Conv2d(12, 8, 3, padding=2, dilation=2),
        nn.Conv2d(12, 12, 5, padding=2, groups=12),
        nn.Conv2d(12, 24, 3, stride=2, groups=12),
        nn.ConvTranspose2d(12, 5, 3, stride=2, padding=1, output_padding=1),
        nn.ConvTranspose2d(12, 6, (2, 3), stride=(2, 1), groups=2, dilation=(1, 2)),
    ]


@case
def conv_1d() -> Case:
    """1-D convolutions: strided, dilated, depthwise, pointwise and transposed."""
    layers = [
        nn.Conv1d(6, 10, 5, stride=2, padding=2),
        nn.Conv1d(6, 4, 3, dilation=3, groups=2),
        nn.Conv1d(6, 6, 4, padding=3, groups=6),
        nn.Conv1d(6, 9, 1),
        nn.ConvTranspose1d(6, 3, 4, stride=3, padding=1, output_padding=2),
    ]
    return _convolutions(layers, periodic(2, 6, 41), torch.float32)


@case
def conv_2d() -> Case:
    """2-D convolutions of a row-major input: grouped, dilated, depthwise and transposed."""
    return _convolutions(_planar_layers(), periodic(2, 12, 11, 13), torch.float32)


@case
def conv_2d_channels_last() -> Case:
    """The same convolutions in float16, with input and weights channels-last."""
    x = periodic(2, 12, 11, 13).contiguous(memory_format=torch.channels_last)
    made = _convolutions(_planar_layers(), x, torch.float16)
    for weight in made.net.parameters():
        if weight.dim() == 4:
            weight.data = weight.data.contiguous(memory_format=torch.channels_last)
    return made


@case
def conv_3d() -> Case:
    """3-D convolutions in bfloat16: strided, dilated, depthwise and transposed."""
    layers = [
        nn.Conv3d(4, 8, 3, stride=(1, 2, 2), padding=1),
        nn.Conv3d(4, 6, (1, 3, 2), dilation=(1, 2, 1), groups=2),
        nn.Conv3d(4, 4, 3, padding=1, groups=4),
        nn.ConvTranspose3d(4, 3, 2, stride=2),
    ]
    return _convolutions(layers, periodic(2, 4, 5, 7, 9), torch.bfloat16)


@case
def conv_dynamic() -> Case:
    """A convolution and its transpose with dynamic batch, height and width."""
    net = nn.Sequential(nn.Conv2d(3, 16, 3, 2, 1), nn.ReLU(), nn.ConvTranspose2d(16, 2, 4, 2, 1))
    fill_parameters(net)
    runs = [[periodic(n, 3, h, w)] for n, h, w in ((2, 14, 18), (1, 9, 31), (3, 20, 7))]
    return Case(call, runs, net, ({axis: Dim.AUTO for axis in (0, 2, 3)},))


def _attention(backend: SDPBackend, dtype: torch.dtype) -> Case:
    """What the backend cannot do is exported as plain products, so one model serves all three."""

    def forward(_: nn.Module, x: Tensor, memory: Tensor, bias: Tensor) -> Any:
        def heads(t: Tensor, count: int, size: int, first: int = 0) -> Tensor:
            return t[..., first : first + count * size].unflatten(-1, (count, size)).transpose(1, 2)

        def attend(source: Tensor, size: int, queries: int, keys: int, **options: Any) -> Tensor:
            k, v = heads(source, keys, size, 128), heads(source, keys, size, 256)
            return functional.scaled_dot_product_attention(heads(x, queries, size), k, v, **options)

        return (
            attend(x, 40, 3, 3, is_causal=True),
            attend(memory, 128, 2, 2, scale=0.05),
            attend(memory, 256, 1, 1),
            attend(x, 32, 4, 2, is_causal=True, enable_gqa=True),
            attend(memory, 64, 2, 2, attn_mask=bias),
            attend(memory, 16, 2, 2, attn_mask=bias[0, 0] > -1),
            attend(memory, 32, 2, 2, is_causal=True),
        )

    runs = [[periodic(2, 19, 512), periodic(2, 77, 512), periodic(2, 1, 19, 77)]]
    return Case(forward, runs, dtype=dtype, attention=backend)


@case
def sdpa_flash() -> Case:
    """The flash call in bfloat16: causal, grouped heads, unequal lengths, head sizes 32 to 256."""
    return _attention(SDPBackend.FLASH_ATTENTION, torch.bfloat16)


@case
def sdpa_efficient() -> Case:
    """The efficient call in float32: masks, causal, unequal lengths, head sizes 16 to 256."""
    return _attention(SDPBackend.EFFICIENT_ATTENTION, torch.float32)


@case
def sdpa_cudnn() -> Case:
    """The cuDNN call in float16: masks, causal, grouped heads and unequal lengths."""
    return _attention(SDPBackend.CUDNN_ATTENTION, torch.float16)


@case
def products_scaled() -> Case:
    """addmm, baddbmm and bmm with alpha, beta, broadcast biases and transposed operands."""

    def forward(_: nn.Module, a: Tensor, b: Tensor, c: Tensor) -> Any:
        return (
            torch.baddbmm(c, a, b, alpha=0.5, beta=-2),
            torch.baddbmm(c[0, :1], a, b),
            torch.addmm(c[1], a[1], b[1], alpha=3, beta=0.25),
            torch.addmm(c[2, :, :1], a[2], b[0]),
            torch.bmm(b.transpose(1, 2), a.transpose(1, 2)),
            a[0, ::2, 1:] @ b[2, 1:, ::3],
        )

    runs = [[periodic(3, 17, 33), periodic(3, 33, 21), periodic(3, 17, 21)] for _ in range(2)]
    return Case(forward, runs)


@case
def products_vector() -> Case:
    """addmv, mv, dot and an outer product."""

    def forward(_: nn.Module, a: Tensor, x: Tensor, y: Tensor) -> Any:
        return torch.addmv(y, a, x, alpha=2, beta=0.5), a.t() @ y, x @ x, torch.outer(y, x)

    return Case(forward, [[periodic(19, 45), periodic(45), periodic(19)] for _ in range(2)])


@case
def sort_strided() -> Case:
    """sort and topk along outer dimensions of permuted and sliced inputs, and of integers."""

    def forward(_: nn.Module, x: Tensor, keys: Tensor) -> Any:
        return (
            *x.sort(dim=1),
            *x.permute(2, 1, 0)[::2].sort(dim=1, descending=True),
            *x.transpose(0, 1).topk(5, dim=0, largest=False),
            *x.topk(2, dim=2),
            *keys.sort(dim=1, stable=True),
            keys.int().topk(9).values,
        )

    def distinct() -> Tensor:
        return torch.randperm(2 * 601 * 3).reshape(2, 601, 3) / 8 - 200

    return Case(forward, [[distinct(), torch.randint(-40, 40, (2, 1031))] for _ in range(2)])


@case
def pool_adaptive() -> Case:
    """Adaptive average pooling to sizes that do not divide the input's, with small windows."""

    def forward(_: nn.Module, x: Tensor) -> Any:
        return functional.adaptive_avg_pool2d(x, (5, 7)), functional.adaptive_max_pool2d(x, (6, 5))

    return Case(forward, [[periodic(2, 3, 13, 17)] for _ in range(2)])


@case
def pool_adaptive_wide() -> Case:
    """Adaptive average pooling with windows so wide that Inductor calls ATen."""
    return Case(call, [[periodic(2, 3, 31, 37)] for _ in range(2)], nn.AdaptiveAvgPool2d((3, 2)))


@case
def lstm() -> Case:
    """A bidirectional LSTM over five steps."""

    def forward(net: nn.Module, x: Tensor) -> list[Tensor]:
        out, states = net(x)
        return [out, *(state.reshape(2, 3, 20) for state in states)]  # See docs/operators.md.

    net = nn.LSTM(12, 20, batch_first=True, bidirectional=True)
    fill_parameters(net)
    return Case(forward, [[periodic(3, 5, 12)] for _ in range(2)], net)
