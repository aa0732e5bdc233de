"""Records what a model's modules give in eager PyTorch, for `compare`."""

import fnmatch
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from .. import private
from .values import UNBIASED

CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


def kept_layers(report: Mapping[str, Any], patterns: Sequence[str]) -> dict[str, list[str]]:
    """Each buffer's innermost module, with all its names, if the patterns take any of those."""
    return {
        value["modules"][0]: names
        for value in report.get("values") or ()
        if value["modules"]
        for names in [[*value["modules"], *filter(None, [value["node"], value["buffer"]])]]
        if any(fnmatch.fnmatchcase(name, pattern) for name in names for pattern in patterns)
    }


def _is_comparable(tensor: Tensor) -> bool:
    return tensor.dtype in FLOATS or not (tensor.is_floating_point() or tensor.is_complex())


def _without_bias(module: nn.Module, output: Tensor) -> Tensor | None:
    if not isinstance(module, (nn.Linear, *CONVOLUTIONS)) or module.bias is None:
        return None
    places = 0 if isinstance(module, nn.Linear) else len(module.kernel_size)
    return output - module.bias.detach().cpu().view(-1, *[1] * places)


class Recorder:
    """Keeps the outputs of those calls that are named, in the order in which they end."""

    def __init__(self, model: nn.Module, is_needed: bool) -> None:
        self.names: Collection[str] = ()
        self.counts: Counter[str] = Counter()
        self.outputs: list[tuple[str, nn.Module, Tensor]] = []
        modules = dict(model.named_modules(remove_duplicate=False)) if is_needed else {}
        paths = Counter(modules.values())
        for path, module in modules.items():
            if paths[module] == 1:  # A hook cannot tell by which path it was called.
                module.register_forward_hook(partial(self._note, path))

    def _note(self, path: str, module: nn.Module, _: Any, result: Any) -> None:
        name = f"{path}@{self.counts[path]}" if self.counts[path] else path
        self.counts[path] += 1
        tensors = [leaf for leaf in private.tree_leaves(result) if isinstance(leaf, Tensor)]
        is_wanted = name in self.names or name + UNBIASED in self.names
        if is_wanted and len(tensors) == 1 and _is_comparable(tensors[0]):
            self.outputs.append((name, module, tensors[0].clone()))  # It may yet be changed.

    def take(self) -> dict[str, Tensor]:
        """Those of the run that has just ended, on the host."""
        layers = {}
        for name, module, output in self.outputs:
            output = output.cpu().contiguous()
            if (
                name + UNBIASED in self.names
                and (less := _without_bias(module, output)) is not None
            ):
                layers[name + UNBIASED] = less
            if name in self.names:
                layers[name] = output
        self.counts, self.outputs = Counter(), []
        return layers
