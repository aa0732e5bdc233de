"""Exports the decoder that `growing` is timed on: SmolLM2-135M's layers, with random weights.

    decoder.py PROJECT

Its cache goes in and comes out one token longer. Build the project, and then:

    cc -O2 -I. -IPROJECT '-DAOTP_MODEL_HEADER="include/model.h"' tests/gpu/growing.c \\
       -LPROJECT/build -lmodel -Wl,-rpath,PROJECT/build -o growing
    ./growing 24 1023
"""

import sys

import aoti_package
import torch
from torch import nn
from torch.nn import functional

LAYERS, WIDTH, HIDDEN, VOCABULARY = 30, 576, 1536, 49152
HEAD_SIZE, KEY_HEADS = 64, 3


def heads(x):
    return x.view(1, 1, -1, HEAD_SIZE).transpose(1, 2)


def rotated(x, cos, sin):
    half = HEAD_SIZE // 2
    return x * cos + torch.cat([-x[..., half:], x[..., :half]], -1) * sin


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.query = nn.Linear(WIDTH, WIDTH, bias=False)
        self.key = nn.Linear(WIDTH, KEY_HEADS * HEAD_SIZE, bias=False)
        self.value = nn.Linear(WIDTH, KEY_HEADS * HEAD_SIZE, bias=False)
        self.out = nn.Linear(WIDTH, WIDTH, bias=False)
        self.gate = nn.Linear(WIDTH, HIDDEN, bias=False)
        self.up = nn.Linear(WIDTH, HIDDEN, bias=False)
        self.down = nn.Linear(HIDDEN, WIDTH, bias=False)
        self.first_norm, self.second_norm = nn.RMSNorm(WIDTH), nn.RMSNorm(WIDTH)

    def forward(self, x, cos, sin, keys, values):
        h = self.first_norm(x)
        keys = torch.cat([keys, rotated(heads(self.key(h)), cos, sin)], 2)
        values = torch.cat([values, heads(self.value(h))], 2)
        query = rotated(heads(self.query(h)), cos, sin)
        mixed = functional.scaled_dot_product_attention(query, keys, values, enable_gqa=True)
        x = x + self.out(mixed.transpose(1, 2).reshape(1, 1, WIDTH))
        h = self.second_norm(x)
        return x + self.down(functional.silu(self.gate(h)) * self.up(h)), keys, values


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.head = nn.Linear(WIDTH, VOCABULARY, bias=False)

    def forward(self, x, cos, sin, cache):
        grown = []
        for i, layer in enumerate(self.layers):
            x, keys, values = layer(x, cos, sin, cache[2 * i], cache[2 * i + 1])
            grown += [keys, values]
        return self.head(x), *grown


def noise(*shape):
    return torch.randn(shape, dtype=torch.bfloat16)


if __name__ == "__main__":
    cache = [noise(1, KEY_HEADS, 256, HEAD_SIZE) for _ in range(2 * LAYERS)]
    past = torch.export.Dim("past", min=2, max=1023)
    aoti_package.export(
        Decoder().bfloat16(),
        (noise(1, 1, WIDTH), noise(HEAD_SIZE), noise(HEAD_SIZE), cache),
        sys.argv[1],
        name="model",
        arch="90",
        dynamic_shapes=(None, None, None, [{2: past}] * len(cache)),
        samples=False,
        loadable=False,
        tune=False,
    )
