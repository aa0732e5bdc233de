"""What `aoti-package weights` must know of a model's tensors, and its wrapper does not say."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind

LARGEST_BAKED = 8  # Elements. Inductor may write such a tensor into its kernels.


def _read_tensors(program: ExportedProgram) -> dict[str, Tensor]:
    tensors = {**program.constants, **program.state_dict}
    used = {node.name for node in program.graph.find_nodes(op="placeholder") if node.users}
    return {
        spec.target: tensors[spec.target]
        for spec in program.graph_signature.input_specs
        if spec.kind in (InputKind.PARAMETER, InputKind.BUFFER) and spec.arg.name in used
    }


def has_scalar_weight(program: ExportedProgram) -> bool:
    """Whether it reads a parameter or buffer of one element."""
    return any(tensor.numel() == 1 for tensor in _read_tensors(program).values())


def _baked(program: ExportedProgram, configs: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Only a user's own options let Inductor do it."""
    if not configs["always_keep_tensor_constants"]:
        largest = LARGEST_BAKED
    else:
        largest = 1 if configs.get("joint_graph_constant_folding", True) else 0
    return [
        {
            "name": name,
            "dtype": str(tensor.dtype).removeprefix("torch."),
            "shape": list(tensor.shape),
            "bytes": bytes(tensor.cpu().contiguous().view(-1).view(torch.uint8).tolist()).hex(),
        }
        for name, tensor in _read_tensors(program).items()
        if 0 < tensor.numel() <= largest
    ]


def _tied(program: ExportedProgram) -> list[list[str]]:
    names = defaultdict(list)
    for name, tensor in program.state_dict.items():
        if tensor.numel() and type(tensor.data) is Tensor:
            names[tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()].append(name)
    return [group for group in names.values() if len(group) > 1]


def describe_weights(program: ExportedProgram, configs: Mapping[str, Any]) -> dict[str, Any]:
    unsaved = [name for name, value in program.constants.items() if isinstance(value, Tensor)]
    return {"baked": _baked(program, configs), "tied": _tied(program), "unsaved": unsaved}
