"""Models that exercise the host code's arithmetic on sizes."""

from typing import Any

import torch
from case import Case, call, case
from torch import Tensor, nn
from torch.export import Dim
from torch.nn import functional
from weights import fill_parameters, periodic


@case
def dims_derived() -> Case:
    """Sizes d, 2d + 1 and d + 3, and a size with no upper bound."""

    def forward(_: nn.Module, x: Tensor, y: Tensor, z: Tensor) -> Any:
        return x + y[1::2] + z[3:], torch.cat([x, y, z]).softmax(0), y @ z.t()

    d, width = Dim("d", max=100), Dim("width")
    dims = ({0: d, 1: width}, {0: 2 * d + 1, 1: width}, {0: d + 3, 1: width})
    sizes = ((5, 12), (1, 1), (20, 131))
    runs = [[periodic(n, w), periodic(2 * n + 1, w), periodic(n + 3, w)] for n, w in sizes]
    return Case(forward, runs, dynamic=dims)


@case
def dims_only_derived() -> Case:
    """Sizes 2d + 1 and 3d, where no input has the size d itself."""

    def forward(_: nn.Module, x: Tensor, y: Tensor) -> Tensor:
        return x[1:].reshape(-1, 2, 8).sum(1) * y.reshape(-1, 3, 8).amax(1)

    d = Dim("d", min=2, max=100)
    runs = [[periodic(2 * n + 1, 8), periodic(3 * n, 8)] for n in (5, 2, 100)]
    return Case(forward, runs, dynamic=({0: 2 * d + 1}, {0: 3 * d}))


@case
def dims_resize() -> Case:
    """Resizing by fractional factors on dynamic height and width: floating arithmetic on sizes."""

    def forward(_: nn.Module, x: Tensor) -> Any:
        larger = functional.interpolate(x, scale_factor=1.5, mode="bilinear")
        return larger, functional.interpolate(x, scale_factor=0.7, mode="nearest")

    runs = [[periodic(1, 2, h, w)] for h, w in ((12, 18), (7, 31), (33, 9))]
    return Case(forward, runs, dynamic=({2: Dim.DYNAMIC, 3: Dim.DYNAMIC},))


@case
def dims_arithmetic() -> Case:
    """Square root, quotient, remainder, minimum and maximum of sizes, as values and as sizes."""

    def forward(_: nn.Module, x: Tensor) -> Any:
        rows, columns = x.shape
        scaled = x / torch.sym_sqrt(columns) + rows / columns + rows % 3
        count = torch.sym_max(rows, columns) + torch.sym_min(rows, 7) + (columns + 3) // 4
        return scaled, torch.arange(count, device=x.device), x.var(1)

    runs = [[periodic(*shape)] for shape in ((6, 20), (31, 5), (2, 2))]
    return Case(forward, runs, dynamic=({0: Dim.DYNAMIC, 1: Dim.DYNAMIC},))


@case
def dims_empty() -> Case:
    """A batch with no upper bound, run with 4, 1, 0 and 300 rows."""
    net = nn.Sequential(nn.Linear(20, 36), nn.SiLU(), nn.LayerNorm(36), nn.Linear(36, 5))
    fill_parameters(net)
    return Case(call, [[periodic(n, 20)] for n in (4, 1, 0, 300)], net, ({0: Dim("batch", min=0)},))


@case
def scan_split() -> Case:
    """A cumulative sum long enough to be split across blocks, which share a zeroed workspace."""

    def forward(_: nn.Module, x: Tensor) -> Any:
        return x.abs().cumsum(0)[::499].clone(), x.square().sum()

    runs = [[periodic(n)] for n in (200_000, 70_001, 300_000)]
    return Case(forward, runs, dynamic=({0: Dim.DYNAMIC(max=1 << 20)},))


@case
def dims_returned() -> Case:
    """Returns a number that follows from a dynamic size, beside a tensor."""
    runs = [[periodic(n, 6)] for n in (4, 1, 9)]
    return Case(lambda _, x: (x.sin(), 2 * x.shape[0] + 1), runs, dynamic=({0: Dim("n", max=16)},))
