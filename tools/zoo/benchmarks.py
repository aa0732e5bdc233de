"""The models that tools/bench times, at full size and with one request at a time."""

from typing import Any

import torch
from case import Case, call, case
from torch import Tensor, nn
from torch.nn.attention import SDPBackend
from weights import fill_parameters, periodic, settle_batch_norms


def on_tokens(
    net: nn.Module, dtype: torch.dtype, shape: tuple[int, int] = (1, 128), **keywords: Any
) -> Case:
    def forward(net: nn.Module, ids: Tensor) -> Any:
        return net(ids, **keywords)[0]

    fill_parameters(net)
    return Case(forward, [[torch.randint(1000, shape)] for _ in range(2)], net, dtype=dtype)


def on_images(name: str, images: int, side: int) -> Case:
    """One of timm's models, with 10 classes, in float16."""
    from timm import create_model

    net = create_model(name, num_classes=10)
    fill_parameters(net)
    for block in (module for module in net.modules() if hasattr(module, "bn3")):
        block.bn3.weight.detach().div_(4)  # As after training; or each block amplifies rounding.
    settle_batch_norms(net, torch.randn(4, 3, side, side))
    count = max(2, 32 // images)  # The error of one image's ten values is mostly chance.
    runs = [[periodic(images, 3, side, side)] for _ in range(count)]
    return Case(call, runs, net, dtype=torch.float16)


def smol_config() -> Any:
    from transformers import AutoConfig

    return AutoConfig.for_model(
        "llama",
        num_hidden_layers=30,
        hidden_size=576,
        intermediate_size=1536,
        num_attention_heads=9,
        num_key_value_heads=3,
        vocab_size=49152,
        tie_word_embeddings=True,
    )


@case
def mlp_default() -> Case:
    """Two small layers in float32 on 8 rows, where the cost of a call is most of the time."""
    hidden = [nn.Linear(64, 128), nn.GELU(), nn.LayerNorm(128)]
    net = nn.Sequential(*hidden, nn.Linear(128, 10), nn.Softmax(dim=1))
    fill_parameters(net)
    return Case(call, [[periodic(8, 64)] for _ in range(2)], net)


@case
def resnet50() -> Case:
    """timm's ResNet-50 with 10 classes, in float16, on one image of 224 x 224."""
    return on_images("resnet50", 1, 224)


@case
def bert_base() -> Case:
    """BERT-base's encoder in float16, on 128 tokens."""
    from transformers import AutoConfig, AutoModel

    return on_tokens(AutoModel.from_config(AutoConfig.for_model("bert")), torch.float16)


@case
def bert_base_triton() -> Case:
    """bert_base with no library call: its products are Triton's, and attention is spelled out."""
    made = bert_base()
    made.options = {"max_autotune": True, "max_autotune_gemm_backends": "TRITON"}
    made.attention = SDPBackend.MATH
    return made


@case
def llama_135m() -> Case:
    """A Llama with the sizes of SmolLM2-135M, in bfloat16, on 128 tokens with no cache."""
    from transformers import AutoModelForCausalLM

    return on_tokens(
        AutoModelForCausalLM.from_config(smol_config()), torch.bfloat16, use_cache=False
    )
