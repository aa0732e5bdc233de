"""The models that tools/bench times at sizes that fill a GPU."""

import torch
from benchmarks import on_images, on_tokens, smol_config
from case import Case, case
from weights import fill_parameters, periodic


@case
def resnet50_batch32() -> Case:
    """ResNet-50 in float16, on 32 images."""
    return on_images("resnet50", 32, 224)


@case
def efficientnet_640() -> Case:
    """EfficientNet-B0 in float16, on one image of 640 x 640."""
    return on_images("efficientnet_b0", 1, 640)


@case
def vit_batch16() -> Case:
    """ViT-B/16 in float16, on 16 images."""
    return on_images("vit_base_patch16_224", 16, 224)


def _bert(dtype: torch.dtype, texts: int, tokens: int) -> Case:
    from transformers import AutoConfig, AutoModel

    return on_tokens(AutoModel.from_config(AutoConfig.for_model("bert")), dtype, (texts, tokens))


@case
def bert_batch32() -> Case:
    """BERT-base's encoder in float16, on 32 texts of 256 tokens."""
    return _bert(torch.float16, 32, 256)


@case
def bert_float32() -> Case:
    """BERT-base's encoder in float32, on 4 texts of 128 tokens."""
    return _bert(torch.float32, 4, 128)


@case
def prefill_135m() -> Case:
    """The layers of llama_135m, on 2,048 tokens."""
    from transformers import AutoModel

    net = AutoModel.from_config(smol_config())
    return on_tokens(net, torch.bfloat16, (1, 2048), use_cache=False)


@case
def whisper_base() -> Case:
    """An encoder with the sizes of Whisper-base's, in float16, on 30 seconds of sound."""
    from transformers import AutoConfig, AutoModel

    sizes = {"d_model": 512, "encoder_layers": 6, "encoder_ffn_dim": 2048}
    heads = {"encoder_attention_heads": 8, "decoder_attention_heads": 8}
    net = AutoModel.from_config(AutoConfig.for_model("whisper", **sizes, **heads)).encoder
    fill_parameters(net)
    runs = [[periodic(1, 80, 3000)] for _ in range(2)]
    return Case(lambda net, bands: net(bands)[0], runs, net, dtype=torch.float16)
