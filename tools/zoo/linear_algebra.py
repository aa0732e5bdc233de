"""Models of linear algebra on small matrices, as robots use it."""

import torch
from case import Case, case
from torch import Tensor


@case
def batched_solve() -> Case:
    """1,024 systems of 6 x 6, as in a step of inverse kinematics for that many arms."""

    def run() -> list[Tensor]:
        shuffled = torch.eye(6)[torch.rand(1024, 6).argsort()]  # So that the pivots differ.
        return [torch.randn(1024, 6, 6) + 8 * shuffled, torch.randn(1024, 6, 1)]

    return Case(lambda _, a, b: torch.linalg.solve(a, b), [run(), run()])
