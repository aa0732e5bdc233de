"""Exports a controller that calls an operator of its own: python export.py DIR [ARCH]."""

import sys
from pathlib import Path

import aoti_package
import torch


@torch.library.custom_op("example::dead_zone", mutates_args=())
def dead_zone(x: torch.Tensor, width: float) -> torch.Tensor:
    """PyTorch's version gives the answers that the project's samples are checked against."""
    return (x - x.clamp(-width, width)).contiguous()


@dead_zone.register_fake
def _(x: torch.Tensor, width: float) -> torch.Tensor:
    return x.new_empty(x.shape)


class Controller(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gains = torch.nn.Linear(12, 4)

    def forward(self, error: torch.Tensor) -> torch.Tensor:
        return torch.tanh(dead_zone(self.gains(error), 0.1))


if __name__ == "__main__":
    aoti_package.export(
        Controller().eval(),
        (torch.randn(8, 12),),
        sys.argv[1],
        name="controller",
        arch=sys.argv[2] if len(sys.argv) > 2 else "87",
        dynamic_shapes=({0: torch.export.Dim("batch", max=256)},),
        operators=Path(__file__).parent / "operators",
    )
