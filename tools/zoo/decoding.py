"""Steps of decoding at full size, which take as long as reading the weights does."""

from collections.abc import Callable

import torch
from case import Case, call, case
from torch import Tensor, nn
from torch.nn import functional
from weights import fill_parameters, periodic

VOCABULARY, LAYERS, WIDTH, HIDDEN = 128256, 16, 2048, 8192
HEAD, SHARED_HEADS, CACHED_TOKENS = 64, 8, 4096
GROUP = 128  # Weights to a scale, as torchao has by default.

MakeLinear = Callable[[int, int], nn.Module]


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
    def __init__(self, linear: MakeLinear) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.RMSNorm(WIDTH), nn.RMSNorm(WIDTH)
        self.query, self.output = linear(WIDTH, WIDTH), linear(WIDTH, WIDTH)
        self.key, self.value = (linear(WIDTH, SHARED_HEADS * HEAD) for _ in range(2))
        self.gate, self.up = linear(WIDTH, HIDDEN), linear(WIDTH, HIDDEN)
        self.down = linear(HIDDEN, WIDTH)
        for name in ("keys", "values"):
            self.register_buffer(name, periodic(1, SHARED_HEADS, CACHED_TOKENS, HEAD).clone())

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
        x = x + self.output(seen.reshape(1, WIDTH))
        row = self.mlp_norm(x)
        return x + self.down(functional.silu(self.gate(row)) * self.up(row))


class Decoder(nn.Module):  # type: ignore[misc, unused-ignore]
    """The input holds the token, and how far from the end of the cache it goes."""

    def __init__(self, linear: MakeLinear) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.empty(VOCABULARY, WIDTH))
        self.layers = nn.ModuleList(Layer(linear) for _ in range(LAYERS))
        self.norm = nn.RMSNorm(WIDTH)

    def forward(self, step: Tensor) -> Tensor:
        position = CACHED_TOKENS - 1 - step[1:]
        pairs = torch.arange(HEAD, device=step.device) % (HEAD // 2)
        angles = position * 1e4 ** (pairs * (-2 / HEAD))
        mask = torch.arange(CACHED_TOKENS, device=step.device).view(1, 1, 1, -1) <= position
        x = functional.embedding(step[:1], self.embedding)
        for layer in self.layers:
            x = layer(x, position, angles, mask)
        return functional.linear(self.norm(x), self.embedding)


def _decoding(linear: MakeLinear) -> Case:
    net = Decoder(linear).to(torch.bfloat16)
    fill_parameters(net)
    return Case(
        call, [[torch.tensor([417, 301])], [torch.tensor([86, 300])]], net, dtype=torch.bfloat16
    )


@case
def decode_1b() -> Case:
    """One token of a Llama with the sizes of Llama-3.2-1B, in bfloat16, with 4,096 in the cache."""
    return _decoding(lambda inputs, outputs: nn.utils.skip_init(nn.Linear, inputs, outputs, False))


@case
def decode_1b_int4() -> Case:
    """decode_1b with the weights of its layers in int4. The embedding stays bfloat16."""
    return _decoding(Int4Linear)
