"""Models that write in place, return views, or treat their weights specially."""

from typing import Any

import torch
from case import Case, call, case
from torch import Tensor, nn
from torch.export import Dim
from weights import fill_parameters, periodic


@case
def input_written() -> Case:
    """Writes both of its inputs; runN.written.safetensors holds them as they are afterwards."""

    def forward(_: nn.Module, x: Tensor, cache: Tensor) -> Tensor:
        x.mul_(2)
        cache[1:3] = x[:2].sin()
        return x + cache.sum(0)

    return Case(forward, [[periodic(4, 10), periodic(6, 10)] for _ in range(2)])


@case
def outputs_strided() -> Case:
    """Transposed, sliced, expanded and diagonal outputs, with a dynamic batch."""

    def forward(_: nn.Module, x: Tensor) -> Any:
        y = x.tanh()
        spread = y.sum(1, keepdim=True).expand(-1, 3, -1)
        return y.permute(2, 0, 1), y[:, 1::2, 2:], spread, y.diagonal(dim1=1, dim2=2), x[:, 2]

    runs = [[periodic(n, 6, 7)] for n in (3, 1, 8)]
    return Case(forward, runs, dynamic=({0: Dim("batch", max=16)},))


@case
def state_cache() -> Case:
    """One step of decoding: a cache of keys and a counter of one element are kept as state."""
    net = nn.Linear(16, 16)
    fill_parameters(net)
    net.register_buffer("keys", torch.zeros(8, 16))
    net.register_buffer("position", torch.zeros(1, dtype=torch.int64))

    def forward(net: nn.Module, x: Tensor) -> Any:
        net.keys.index_copy_(0, net.position, net(x))
        net.position.add_(1)
        return (x @ net.keys.T).softmax(1) @ net.keys, net.position.clone()

    return Case(forward, [[periodic(1, 16)] for _ in range(4)], net)


def _scatter_runs() -> list[list[Tensor]]:
    return [[periodic(9, 14), torch.randint(9, (20,)), periodic(20, 14)] for _ in range(2)]


@case
def index_accumulate() -> Case:
    """index_put with accumulation, index_add and a masked assignment."""

    def forward(_: nn.Module, x: Tensor, rows: Tensor, values: Tensor) -> Any:
        masked = x.clone()
        masked[x > 0] = 0.5
        return x.index_put((rows,), values, accumulate=True), x.index_add(0, rows, -values), masked

    return Case(forward, _scatter_runs())


@case
def scatter_sum() -> Case:
    """scatter of a constant, and scatter_add."""

    def forward(_: nn.Module, x: Tensor, rows: Tensor, values: Tensor) -> Any:
        index = rows[:, None].expand(-1, 14)
        return x.scatter(0, index[:3], 2.0), x.scatter_add(0, index, values)

    return Case(forward, _scatter_runs())


@case
def scatter_reduce() -> Case:
    """scatter_reduce by maximum and by product, which Inductor leaves to ATen."""

    def forward(_: nn.Module, x: Tensor, rows: Tensor, values: Tensor) -> Any:
        index = rows[:, None].expand(-1, 14)
        largest = x.scatter_reduce(0, index, values, "amax", include_self=False)
        return largest, x.scatter_reduce(0, index, values, "prod")

    return Case(forward, _scatter_runs())


@case
def folded_network() -> Case:
    """A convolution, a batch norm and a product, with the work on weights done once at load."""
    net = nn.Sequential(
        nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten(), nn.Linear(576, 10)
    )
    fill_parameters(net)
    runs = [[periodic(n, 3, 8, 8)] for n in (2, 5)]
    options = {"aot_inductor.use_runtime_constant_folding": True}
    return Case(call, runs, net, ({0: Dim("batch", max=16)},), options=options)


def _classifier(seed: int) -> Case:
    runs = [[periodic(4, 32)] for _ in range(2)]
    net = nn.Sequential(nn.Linear(32, 48), nn.GELU(), nn.Linear(48, 6), nn.Sigmoid())
    torch.manual_seed(seed)
    fill_parameters(net)
    return Case(call, runs, net)


@case
def trained_once() -> Case:
    """A classifier with a bias of six elements, few enough for Inductor to put in a kernel."""
    return _classifier(1)


@case
def trained_again() -> Case:
    """The model and inputs of trained_once, with other weights."""
    return _classifier(2)
