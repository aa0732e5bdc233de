"""Products of a few rows, between the kernels that they can take in and some that they cannot."""

from typing import Any

import torch
from case import Case, case
from decoding import Int4Linear
from torch import Tensor, nn
from torch.nn import functional
from weights import fill_parameters, periodic

HEAD = 32


def _halves_rotated(x: Tensor, angles: Tensor) -> Tensor:
    first, second = x.unflatten(1, (-1, 2, HEAD // 2)).unbind(2)
    cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


def _neighbours_rotated(x: Tensor, angles: Tensor) -> Tensor:
    first, second = x.unflatten(1, (-1, HEAD // 2, 2)).unbind(3)
    cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
    return torch.stack([first * cos - second * sin, second * cos + first * sin], -1)


def _blocks(net: nn.Module, x: Tensor, position: Tensor) -> Any:
    angles = position * 0.5 ** torch.arange(HEAD // 2, device=x.device)
    row = net.layer_norm(x)
    query, key, value = net.query(row), net.key(row), net.value(row)
    net.cache[: len(x), :, position] = _halves_rotated(key, angles).unsqueeze(2)
    x = x + net.down(functional.gelu(net.up(row)))
    gate, up = net.gate_and_up(net.rms_norm(x)).chunk(2, 1)
    x = x + net.back(functional.silu(gate) * up)
    row = net.rms_norm(x)
    gated = torch.sigmoid(net.left(row)) * net.right(row)
    return _neighbours_rotated(query, angles), value, value.flip(1) * 2, x, gated, net.cache + 0


def _blocks_case(width: int, dtype: torch.dtype, *rows: int) -> Case:
    def forward(nets: nn.ModuleList, position: Tensor, *inputs: Tensor) -> Any:
        return [_blocks(net, x, position) for net, x in zip(nets, inputs, strict=True)]

    def network(count: int) -> nn.Module:
        widths = {"query": 192, "key": 160, "value": 136, "up": 1000, "gate_and_up": 528}
        widths |= {"left": 203, "right": 203}
        net = nn.ModuleDict({name: nn.Linear(width, size) for name, size in widths.items()})
        net.down, net.back = nn.Linear(1000, width), nn.Linear(264, width, False)
        net.layer_norm, net.rms_norm = nn.LayerNorm(width), nn.RMSNorm(width)
        net.register_buffer("cache", periodic(count, 160 // HEAD, 8, HEAD).clone())
        return net

    nets = nn.ModuleList(map(network, rows))
    fill_parameters(nets)
    runs = [[torch.tensor([at]), *(periodic(count, width) for count in rows)] for at in (5, 2)]
    return Case(forward, runs, nets, dtype=dtype)


@case
def few_rows_half() -> Case:
    """Norms, gates, rotations and a cache around products of one row and of five, in float16."""
    return _blocks_case(328, torch.float16, 1, 5)


@case
def few_rows_float() -> Case:
    """The same for one long row in float32."""
    return _blocks_case(2308, torch.float32, 1)


@case
def few_rows_quantised() -> Case:
    """A gate of int4, and weights of int8 and float8 that are cast for their products."""

    def forward(net: nn.Module, x: Tensor, many: Tensor, angles: Tensor) -> Any:
        row = net.norm(x)
        x = x + net.down(functional.silu(net.gate(row)) * net.up(row))
        int8, float8 = net.int8.to(x.dtype), net.float8.float()
        scaled = [(weight * net.scales[:, None]).to(x.dtype) for weight in (int8, float8)]
        products = [functional.linear(y, weight, net.bias) for y in (x, many) for weight in scaled]
        turns = torch.where(net.last(x) > 1e9, 0, angles)  # So that the product takes the sines.
        return *products, turns.sin(), turns.cos()

    net = nn.ModuleDict({"gate": Int4Linear(384, 640), "up": Int4Linear(384, 640)})
    net.down, net.last = Int4Linear(640, 384), Int4Linear(384, 200)
    net.norm = nn.RMSNorm(384)
    net.register_buffer("int8", (periodic(200, 384) * 30).to(torch.int8))
    net.float8 = (periodic(200, 384) * 30).to(torch.float8_e4m3fn)  # A buffer would be cast.
    net.register_buffer("scales", periodic(200) / 512)
    net.register_buffer("bias", periodic(200))
    angles = periodic(1, 200) * 1.5 ** torch.arange(-20.0, 180.0)
    runs = [[periodic(1, 384), periodic(70, 384), angles] for _ in range(2)]
    return Case(forward, runs, net, dtype=torch.bfloat16)
