"""A small Llama as torchao quantises it. Its embedding, which is also its head, stays as it is."""

from typing import Any

import torch
from case import Case, case
from generation import VOCABULARY, llama
from torch import nn
from torch.export import Dim


def _quantised(config: Any, on_gpu: bool = False) -> Case:
    """Some kinds can be made only on a GPU, or on the export's stand-in for one."""
    from torchao.quantization import quantize_

    def quantise(net: nn.Module) -> None:
        quantize_(net.model, config)

    net = llama(torch.bfloat16, layers=1)
    if not on_gpu:
        quantise(net)
    return Case(
        lambda m, ids: m(ids, use_cache=False).logits,
        [[torch.randint(VOCABULARY, (1, length))] for length in (24, 1, 61)],
        net,
        ({1: Dim.DYNAMIC(max=64)},),
        torch.bfloat16,
        prepare=(lambda model: quantise(model.net)) if on_gpu else None,
    )


@case
def int8_weights() -> Case:
    """int8 weights with a scale for each row."""
    from torchao.quantization import Int8WeightOnlyConfig

    return _quantised(Int8WeightOnlyConfig())


@case
def int8_activations() -> Case:
    """int8 weights, and activations that each run quantises row by row."""
    from torchao.quantization import Int8DynamicActivationInt8WeightConfig

    return _quantised(Int8DynamicActivationInt8WeightConfig())


@case
def int4_weights() -> Case:
    """int4 weights in groups of 32."""
    from torchao.quantization import Int4WeightOnlyConfig

    config = Int4WeightOnlyConfig(group_size=32, int4_packing_format="tile_packed_to_4d")
    return _quantised(config, on_gpu=True)


@case
def float8_weights() -> Case:
    """float8 weights with a scale for each row."""
    from torchao.quantization import Float8WeightOnlyConfig

    return _quantised(Float8WeightOnlyConfig())


@case
def float8_per_tensor() -> Case:
    """float8 weights and activations, with a scale for each tensor."""
    from torchao.quantization import Float8DynamicActivationFloat8WeightConfig, PerTensor

    return _quantised(Float8DynamicActivationFloat8WeightConfig(granularity=PerTensor()), True)


@case
def float8_per_row() -> Case:
    """float8 weights and activations, with a scale for each row."""
    from torchao.quantization import Float8DynamicActivationFloat8WeightConfig, PerRow

    return _quantised(Float8DynamicActivationFloat8WeightConfig(granularity=PerRow()), True)
