"""Steps of decoding at full size, which take as long as reading the weights does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from case import Case, call, case
from torch import Tensor, nn
from torch.nn import functional
from weights import fill_parameters, periodic

HEAD = 64
GROUP = 128  # Weights to a scale, as torchao has by default.

MakeLinear = Callable[[int, int], nn.Module]


@dataclass(frozen=True, kw_only=True)
class Sizes:
    vocabulary: int
    layers: int
    width: int
    hidden: int
    shared_heads: int
    cached: int


LLAMA_1B = Sizes(vocabulary=128256, layers=16, width=2048, hidden=8192, shared_heads=8, cached=4096)
SMOL_135M = Sizes(vocabulary=49152, layers=30, width=576, hidden=1536, shared_heads=3, cached=2048)


class Int4Linear(nn.Module):  # type: ignore[misc, unused-ignore]
    """Any bits are a packed weight, so none is quantised. A code has a deviation of about 4."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bits = periodic(outputs // 8, inputs // 128, 32, 4).view(torch.int32)
        self.register_buffer("codes", bits * 0x2545F491)  # Stirs the exponents.
        scales = (1 + periodic(inputs // GROUP, outputs) / 8) * inputs**-0.5 / 4
        self.register_buffer("scales", torch.stack([scales, scales / 2], 2))

    def forward(self, x: Tensor) -> Tensor:
        return torch._weight_int4pack_mm(x, self.codes, GROUP, self.scales)


class Layer(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, sizes: Sizes, linear: MakeLinear) -> None:
        super().__init__()
        width, hidden = sizes.width, sizes.hidden
        self.attention_norm, self.mlp_norm = nn.RMSNorm(width), nn.RMSNorm(width)
        self.query, self.output = linear(width, width), linear(width, width)
        self.key, self.value = (linear(width, sizes.shared_heads * HEAD) for _ in range(2))
        self.gate, self.up = linear(width, hidden), linear(width, hidden)
        self.down = linear(hidden, width)
        for name in ("keys", "values"):
            self.register_buffer(name, periodic(1, sizes.shared_heads, sizes.cached, HEAD).clone())

    def forward(self, x: Tensor, position: Tensor, angles: Tensor, mask: Tensor) -> Tensor:
        def rotated(heads: Tensor) -> Tensor:
            first, second = heads.chunk(2, -1)
            turned = torch.cat([-second, first], -1)
            return heads * angles.cos().to(x.dtype) + turned * angles.sin().to(x.dtype)

        row = self.attention_norm(x)
        query, key, value = (
            linear(row).view(1, -1, 1, HEAD) for linear in (self.query, self.key, self.value)
        )
        self.keys.index_copy_(2, position, rotated(key))
        self.values.index_copy_(2, position, value)
        seen = functional.scaled_dot_product_attention(
            rotated(query), self.keys, self.values, mask, enable_gqa=True
        )
        x = x + self.output(seen.reshape(x.shape))
        row = self.mlp_norm(x)
        return x + self.down(functional.silu(self.gate(row)) * self.up(row))


class Decoder(nn.Module):  # type: ignore[misc, unused-ignore]
    """The input holds the token, and how far from the end of the cache it goes."""

    def __init__(self, sizes: Sizes, linear: MakeLinear) -> None:
        super().__init__()
        self.cached = sizes.cached
        self.embedding = nn.Parameter(torch.empty(sizes.vocabulary, sizes.width))
        self.layers = nn.ModuleList(Layer(sizes, linear) for _ in range(sizes.layers))
        self.norm = nn.RMSNorm(sizes.width)

    def forward(self, step: Tensor) -> Tensor:
        position = self.cached - 1 - step[1:]
        pairs = torch.arange(HEAD, device=step.device) % (HEAD // 2)
        angles = position * 1e4 ** (pairs * (-2 / HEAD))
        mask = torch.arange(self.cached, device=step.device).view(1, 1, 1, -1) <= position
        x = functional.embedding(step[:1], self.embedding)
        for layer in self.layers:
            x = layer(x, position, angles, mask)
        return functional.linear(self.norm(x), self.embedding)


def _plain_linear(inputs: int, outputs: int) -> nn.Module:
    return nn.utils.skip_init(nn.Linear, inputs, outputs, False)


def _decoding(sizes: Sizes, linear: MakeLinear, tokens: Sequence[int] = (417, 86)) -> Case:
    net = Decoder(sizes, linear).to(torch.bfloat16)
    fill_parameters(net)
    runs = [[torch.tensor([token, 301 - i])] for i, token in enumerate(tokens)]
    return Case(call, runs, net, dtype=torch.bfloat16)


@case
def decode_135m() -> Case:
    """One token of a Llama with the sizes of SmolLM2-135M, in bfloat16, with 2,048 in the cache."""
    return _decoding(SMOL_135M, _plain_linear, range(16))  # One step's error is much chance.


@case
def decode_1b() -> Case:
    """One token of a Llama with the sizes of Llama-3.2-1B, in bfloat16, with 4,096 in the cache."""
    return _decoding(LLAMA_1B, _plain_linear)


@case
def decode_1b_int4() -> Case:
    """decode_1b with the weights of its layers in int4. The embedding stays bfloat16."""
    return _decoding(LLAMA_1B, Int4Linear)
