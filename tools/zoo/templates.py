"""Products that `max_autotune` writes in Triton: those that become matmuls, and those that stay."""

from typing import Any

import torch
from case import Case, case
from torch import Tensor, nn
from torch.export import Dim
from torch.nn import functional
from weights import fill_parameters, periodic

IN_TRITON = {"max_autotune": True, "max_autotune_gemm_backends": "TRITON"}


def _layers(count: int, given: int, made: int) -> nn.ModuleList:
    net = nn.ModuleList(nn.Linear(given, made) for _ in range(count))
    fill_parameters(net)
    return net


def _products(net: nn.ModuleList, x: Tensor, y: Tensor, left: Tensor, right: Tensor) -> Any:
    return (
        net[0](x),
        x.t() @ y,
        x @ net[1].weight.t() + y,
        torch.addmm(y[:, :1], x, net[2].weight.t(), alpha=0.5, beta=-2),
        x[:, 8:] @ net[3].weight[:, 8:].t() * 0.3,
        left @ right.mT,
        torch.baddbmm(right[:, None, :, 0], left, right.mT, beta=0.25),
    )


@case
def template_products() -> Case:
    """Biases of each shape, factors, slices, transposes and batches, in sizes that fill no tile."""
    inputs = [periodic(77, 83), periodic(77, 45), periodic(3, 37, 50), periodic(3, 29, 50)]
    return Case(_products, [inputs], _layers(4, 83, 45), None, torch.float16, IN_TRITON)


@case
def template_products_dynamic() -> Case:
    """The same in bfloat16, where rows, depths and batches vary."""
    rows, batches, depth = Dim("rows", max=2048), Dim("batches", max=16), Dim("depth", max=256)
    runs = [
        [periodic(m, 128), periodic(m, 72), periodic(q, 37, k), periodic(q, 24, k)]
        for m, q, k in ((150, 3, 64), (9, 2, 35), (1001, 7, 130))
    ]
    dynamic = {0: rows}, {0: rows}, {0: batches, 2: depth}, {0: batches, 2: depth}
    return Case(_products, runs, _layers(4, 128, 72), dynamic, torch.bfloat16, IN_TRITON)


@case
def template_products_float32() -> Case:
    """The same in float32."""
    inputs = [periodic(130, 256), periodic(130, 40), periodic(2, 64, 32), periodic(2, 48, 32)]
    return Case(_products, [inputs], _layers(4, 256, 40), None, torch.float32, IN_TRITON)


@case
def template_edges() -> Case:
    """One row, column or batch, a shared operand, parts of a result, and attention."""

    def forward(net: nn.ModuleList, row: Tensor, x: Tensor, q: Tensor, k: Tensor) -> Any:
        return (
            net[0](row),
            x @ row.t(),
            torch.cat([net[1](x), net[2](x)], 1),
            (x[:50] @ net[3].weight.t()).float(),
            torch.bmm(q[:1], k[:1].mT),
            torch.bmm(q, net[4].weight.t()[:32].expand(4, -1, -1)),
            (q @ k.mT * 0.25).softmax(-1) @ k,
        )

    inputs = [periodic(1, 136), periodic(1300, 136), periodic(4, 70, 32), periodic(4, 90, 32)]
    return Case(forward, [inputs], _layers(5, 136, 200), None, torch.float16, IN_TRITON)


@case
def template_look_alikes() -> Case:
    """Work before the product or after it, a second result, and a sum of two products."""

    def forward(net: nn.ModuleList, x: Tensor, y: Tensor, narrow: Tensor) -> Any:
        plain = [layer.weight.t() for layer in net]
        twice = x @ plain[3]
        return (
            functional.gelu(x @ plain[0]),
            x @ plain[1] * y,
            x @ plain[2] + y + net[2].bias,
            twice,
            twice + y,
            x @ narrow.to(x.dtype),
            x @ plain[4] + y.flip(1),
            x @ plain[5] + y @ plain[6][:40],
        )

    narrow = (periodic(72, 40) * 3).to(torch.int8)
    inputs = [periodic(70, 72), periodic(70, 40), narrow]
    return Case(forward, [inputs], _layers(7, 72, 40), None, torch.float16, IN_TRITON)
