"""Convolutions and products with what their kernels can take in, in sizes that fill no tile."""

from typing import Any

import torch
from case import Case, case
from torch import Tensor, nn
from torch.export import Dim
from torch.nn import functional
from weights import fill_parameters, periodic, settle_batch_norms


class Excited(nn.Module):
    """A depthwise convolution with squeeze-and-excite, as in EfficientNet and MobileNet."""

    def __init__(self, given: int, channels: int, taps: int, stride: int, act: nn.Module) -> None:
        super().__init__()
        depthwise = nn.Conv2d(channels, channels, taps, stride, taps // 2, groups=channels)
        self.expand = nn.Sequential(nn.Conv2d(given, channels, 1), nn.BatchNorm2d(channels), act)
        self.filter = nn.Sequential(depthwise, nn.BatchNorm2d(channels), act)
        hidden = channels * 3 // 4
        self.gate = nn.Sequential(
            nn.Conv2d(channels, hidden, 1), act, nn.Conv2d(hidden, channels, 1)
        )
        self.project = nn.Sequential(nn.Conv2d(channels, given, 1), nn.BatchNorm2d(given))

    def forward(self, x: Tensor) -> Tensor:
        y = self.filter(self.expand(x))
        y = self.project(y * self.gate(y.mean((2, 3), keepdim=True)).sigmoid())
        return x + y if x.shape == y.shape else y


def _images(dtype: torch.dtype, *sizes: tuple[int, int, int], dynamic: Any = None) -> Case:
    def forward(net: nn.Sequential, x: Tensor) -> Any:
        first = net[:4](x)
        return first, net[4:](first)

    net = nn.Sequential(
        nn.Conv2d(3, 16, 5, 2, 2),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        Excited(16, 88, 3, 1, nn.SiLU()),
        Excited(16, 24, 7, 1, nn.Hardswish()),
        Excited(16, 48, 5, 2, nn.SiLU()),
    )
    fill_parameters(net)
    runs = [[periodic(count, 3, height, width)] for count, height, width in sizes]
    settle_batch_norms(net, runs[0][0])
    return Case(forward, runs, net, dynamic, dtype, {"force_layout_optimization": True})


@case
def fused_images_half() -> Case:
    """A stem, batch norms, depthwise filters, pooling, and squeeze-and-excite."""
    return _images(torch.float16, (2, 74, 90))


@case
def fused_images_float32() -> Case:
    """The same in float32, whose chunks are half as wide."""
    return _images(torch.float32, (1, 61, 82))


@case
def fused_images_dynamic() -> Case:
    """The same in bfloat16, for any number of images."""
    sizes = (3, 70, 66), (1, 70, 66), (5, 70, 66)
    return _images(torch.bfloat16, *sizes, dynamic=({0: Dim("images", max=8)},))


@case
def fused_plain_gates() -> Case:
    """Small layers whose results scale or replace an image's channels, with no activation."""

    def forward(net: nn.ModuleList, image: Tensor, style: Tensor) -> Any:
        return image * net[0](style)[:, None], net[1](style)[:, None].expand_as(image).contiguous()

    net = nn.ModuleList(nn.Linear(20, 24, bias=False) for _ in range(2))
    fill_parameters(net)
    return Case(forward, [[periodic(3, 70, 24), periodic(3, 20)] for _ in range(2)], net)


@case
def fused_products() -> Case:
    """Activations, a gate, a residual and a change of layout after products of dynamic rows."""

    def forward(net: nn.ModuleList, x: Tensor) -> Any:
        wide = 8 * x
        return (
            functional.gelu(net[0](wide)),
            functional.gelu(net[1](wide), approximate="tanh"),
            functional.silu(net[2](wide)) * net[3](x),
            torch.sigmoid(net[4](wide)) + x,
            net[5](x).unflatten(1, (3, 24)).transpose(0, 1).contiguous().float(),
        )

    net = nn.ModuleList(nn.Linear(72, 72) for _ in range(6))
    fill_parameters(net)
    runs = [[periodic(rows, 72)] for rows in (150, 9, 3001)]
    return Case(forward, runs, net, ({0: Dim("rows", max=4096)},), torch.float16)


@case
def fused_tall_products() -> Case:
    """Rows that suit a turned tile, and rows that are padded before a product and cut after it."""

    def forward(net: nn.ModuleList, x: Tensor) -> Any:
        padded = functional.pad(x[:197], (0, 0, 0, 3))
        return torch.relu(net[0](x))[:, None] * 2, torch.tanh(net[1](padded)[:197])

    net = nn.ModuleList([nn.Linear(1024, 760), nn.Linear(1024, 72)])
    fill_parameters(net)
    return Case(forward, [[periodic(3150, 1024)]], net, dtype=torch.bfloat16)


@case
def fused_batched_products() -> Case:
    """Epilogues after a bias that differs from row to row, in tiles that both edges cut."""

    def forward(_: nn.Module, x: Tensor, y: Tensor, bias: Tensor, residual: Tensor) -> Any:
        small = torch.baddbmm(bias[0, :, :1], x, y[:, :72].mT, beta=-0.5)
        return torch.relu(torch.baddbmm(bias, x, y.mT, alpha=0.25)) + residual, torch.tanh(small)

    sizes = (2, 1101, 136), (2, 488, 136), (2, 1101, 488), (1101, 488)
    return Case(forward, [[periodic(*size) for size in sizes]], dtype=torch.float16)


@case
def fused_planar_images() -> Case:
    """Chains of convolutions whose channels lie apart, of one and two axes and dynamic sizes."""

    def forward(net: nn.ModuleList, sound: Tensor, image: Tensor) -> Any:
        return net[0](sound), net[1](image)

    sounds = (
        nn.Conv1d(16, 40, 3),
        nn.GELU(),
        nn.Conv1d(40, 64, 3, 2),
        nn.SiLU(),
        nn.Conv1d(64, 9, 1),
    )
    images = nn.Conv2d(8, 24, 3), nn.BatchNorm2d(24), nn.ReLU(), nn.ConvTranspose2d(24, 5, 2, 2)
    net = nn.ModuleList([nn.Sequential(*sounds), nn.Sequential(*images)])
    fill_parameters(net)
    runs = [[periodic(n, 16, 301), periodic(2, 8, h, w)] for n, h, w in ((3, 21, 30), (7, 9, 13))]
    dynamic = (
        {0: Dim("sounds", max=8)},
        {2: Dim("height", min=5, max=64), 3: Dim("width", min=5, max=64)},
    )
    return Case(forward, runs, net, dynamic, torch.float16)
