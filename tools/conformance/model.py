"""What a suite gives for each of its cases."""

from dataclasses import dataclass

import torch
from results import Call

LEAST_TOLERANCE = 1e-4


class NotExportableError(Exception):
    """PyTorch has no way to make a package of the case."""


@dataclass
class Model:
    """All on the CPU. The module takes the inputs, and returns a flat tuple."""

    module: torch.nn.Module
    inputs: list[torch.Tensor]
    answers: list[torch.Tensor]
    calls: list[Call]


def dense(value: torch.Tensor | bool | int | float) -> torch.Tensor:
    """A number becomes a tensor of no dimensions, as in AOTInductor."""
    plain = torch.as_tensor(value).detach().cpu().resolve_conj().resolve_neg()
    return plain.clone(memory_format=torch.contiguous_format)
