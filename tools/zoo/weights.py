"""Numbers that look random to a model and repeat to a compressor.

Every tensor is a window on one short pool, scaled by a power of two, so xz shrinks a package of any
size to little more than its kernels. The period is prime: no row of a matrix repeats its neighbour.
"""

import math
from functools import cache

import torch
from torch import Tensor, nn

PERIOD = 4093


@cache
def _pool() -> Tensor:
    values = torch.randn(PERIOD, generator=torch.Generator().manual_seed(PERIOD))
    return values - values.mean()


def periodic(*shape: int) -> Tensor:
    """Standard normal values, read from a random place in the pool."""
    count = math.prod(shape)
    window = _pool().roll(int(torch.randint(PERIOD, ())))
    return window.repeat(count // PERIOD + 1)[:count].reshape(shape)


def fill_parameters(model: nn.Module) -> None:
    """Replaces every parameter, so that no layer keeps its initial zeros or ones."""
    for name, parameter in model.named_parameters():
        values = periodic(*parameter.shape)
        if parameter.dim() > 1:
            fan_in = parameter.numel() // parameter.shape[0]
            values = values * 2.0 ** -round(math.log2(fan_in) / 2)
        else:
            values = values / 8 + (0 if "bias" in name else 1)
        parameter.detach().copy_(values)


def settle_batch_norms(model: nn.Module, sample: Tensor) -> None:
    """Takes each batch norm's statistics from the sample, which keeps deep networks in range."""
    model.eval()
    for module in model.modules():
        if isinstance(module, (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)):
            module.momentum = 1.0
            module.train()
    with torch.no_grad():
        model(sample)
    model.eval()
