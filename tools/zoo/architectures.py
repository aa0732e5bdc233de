"""Published architectures. Most are cut in depth or width.

Each library is imported by the cases that use it: together they take longer than a small export.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from case import Case, call, case
from torch import Tensor, nn
from torch.export import Dim
from weights import fill_parameters, periodic, settle_batch_norms

VOCABULARY = 251
BATCH = {0: Dim.DYNAMIC(max=32)}
BATCH_AND_LENGTH = {0: Dim.DYNAMIC(max=16), 1: Dim.DYNAMIC(max=64)}


def _vision(
    net: nn.Module,
    shapes: Sequence[tuple[int, ...]],
    dtype: torch.dtype,
    dims: dict[int, Any] | None = None,
    forward: Callable[..., Any] = call,
) -> Case:
    fill_parameters(net)
    settle_batch_norms(net, torch.randn(8, *shapes[0][1:]))
    runs = [[periodic(*shape)] for shape in shapes]
    return Case(forward, runs, net, (dims,) if dims else None, dtype)


def _tokens(*shape: int) -> Tensor:
    return torch.randint(VOCABULARY, shape)


def _decoder(net: nn.Module, dtype: torch.dtype) -> Case:
    fill_parameters(net)
    runs = [[_tokens(*shape)] for shape in ((2, 16), (1, 1), (3, 37))]
    return Case(
        lambda m, ids: m(ids, use_cache=False).logits, runs, net, (BATCH_AND_LENGTH,), dtype
    )


@case
def mobilenet_v3() -> Case:
    """torchvision's MobileNetV3-Small in float32, with a dynamic batch."""
    from torchvision.models import mobilenet_v3_small

    shapes = [(n, 3, 96, 96) for n in (2, 1, 5)]
    return _vision(mobilenet_v3_small(num_classes=10), shapes, torch.float32, BATCH)


@case
def squeezenet() -> Case:
    """torchvision's SqueezeNet 1.1 in float16, with dynamic batch, height and width."""
    from torchvision.models import squeezenet1_1

    # The package takes only sizes at which ceil_mode pooling rounds as it does for the example.
    shapes = [(2, 3, 96, 112), (1, 3, 80, 128)]
    dims = {axis: Dim.AUTO for axis in (0, 2, 3)}
    return _vision(squeezenet1_1(num_classes=10), shapes, torch.float16, dims)


@case
def shufflenet_v2() -> Case:
    """torchvision's ShuffleNetV2 with two blocks a stage, in float16."""
    from torchvision.models import ShuffleNetV2

    net = ShuffleNetV2([2, 2, 2], [24, 48, 96, 192, 256], num_classes=10)
    return _vision(net, [(2, 3, 96, 96)] * 2, torch.float16)


@case
def vision_transformer() -> Case:
    """torchvision's VisionTransformer with two layers, in bfloat16, with a dynamic batch."""
    from torchvision.models import VisionTransformer

    net = VisionTransformer(48, 8, 2, num_heads=3, hidden_dim=96, mlp_dim=192, num_classes=10)
    return _vision(net, [(n, 3, 48, 48) for n in (2, 1, 7)], torch.bfloat16, BATCH)


@case
def r3d_18() -> Case:
    """torchvision's R3D-18 video network in float16: 3-D convolutions."""
    from torchvision.models import video

    return _vision(video.r3d_18(num_classes=10), [(1, 3, 8, 48, 48)] * 2, torch.float16)


@case
def lraspp() -> Case:
    """torchvision's LR-ASPP segmenter in float32: dilated convolutions and bilinear resizing."""
    from torchvision.models.segmentation import lraspp_mobilenet_v3_large

    net = lraspp_mobilenet_v3_large(weights_backbone=None, num_classes=3)
    return _vision(net, [(1, 3, 64, 80)] * 2, torch.float32, forward=lambda m, x: m(x)["out"])


@case
def convnext() -> Case:
    """timm's ConvNeXt-Atto with five blocks, in bfloat16, with a dynamic batch."""
    from timm import create_model

    net = create_model("convnext_atto", num_classes=10, depths=(1, 1, 2, 1))
    return _vision(net, [(n, 3, 64, 64) for n in (2, 1, 3)], torch.bfloat16, BATCH)


@case
def swin() -> Case:
    """timm's Swin transformer with two stages, in float16: shifted windows and position bias."""
    from timm.models.swin_transformer import SwinTransformer

    net = SwinTransformer(
        64, num_classes=10, embed_dim=32, depths=(2, 2), num_heads=(2, 4), window_size=4
    )
    return _vision(net, [(2, 3, 64, 64)] * 2, torch.float16)


@case
def gpt2() -> Case:
    """GPT-2 with two layers, in float32, with dynamic batch and length."""
    from transformers import AutoConfig, AutoModelForCausalLM

    config = AutoConfig.for_model(
        "gpt2", vocab_size=VOCABULARY, n_positions=128, n_embd=96, n_layer=2, n_head=4
    )
    return _decoder(AutoModelForCausalLM.from_config(config), torch.float32)


@case
def qwen2() -> Case:
    """Qwen2 with two layers, in bfloat16, with dynamic batch and length: grouped heads."""
    from transformers import AutoConfig, AutoModelForCausalLM

    config = AutoConfig.for_model(
        "qwen2",
        vocab_size=VOCABULARY,
        hidden_size=384,
        intermediate_size=320,
        num_hidden_layers=2,
        num_attention_heads=6,
        num_key_value_heads=2,
    )
    return _decoder(AutoModelForCausalLM.from_config(config), torch.bfloat16)


@case
def t5() -> Case:
    """T5's encoder and decoder in float32, each with its own dynamic length, and a padding mask."""
    from transformers import AutoConfig, AutoModelForSeq2SeqLM

    def forward(net: nn.Module, source: Tensor, mask: Tensor, target: Tensor) -> Any:
        return net(source, mask, decoder_input_ids=target, use_cache=False).logits

    def run(batch: int, source: int, target: int) -> list[Tensor]:
        mask = torch.arange(source) < source - torch.arange(batch)[:, None]
        return [_tokens(batch, source), mask.long(), _tokens(batch, target)]

    config = AutoConfig.for_model(
        "t5", vocab_size=VOCABULARY, d_model=64, d_kv=16, d_ff=128, num_layers=2, num_heads=4
    )
    net = AutoModelForSeq2SeqLM.from_config(config)
    fill_parameters(net)
    runs = [run(2, 19, 11), run(1, 5, 1), run(3, 40, 23)]
    return Case(forward, runs, net, (BATCH_AND_LENGTH,) * 3)


@case
def whisper() -> Case:
    """Whisper's encoder and decoder in float16: 1-D convolutions and cross-attention."""
    from transformers import AutoConfig, AutoModelForSpeechSeq2Seq

    def forward(net: nn.Module, mel: Tensor, ids: Tensor) -> Any:
        return net(mel, decoder_input_ids=ids, use_cache=False).logits

    config = AutoConfig.for_model(
        "whisper",
        vocab_size=VOCABULARY,
        pad_token_id=0,
        d_model=128,
        max_source_positions=150,
        encoder_layers=2,
        encoder_attention_heads=2,
        encoder_ffn_dim=256,
        decoder_layers=2,
        decoder_attention_heads=2,
        decoder_ffn_dim=256,
    )
    net = AutoModelForSpeechSeq2Seq.from_config(config)
    fill_parameters(net)
    runs = [[periodic(1, 80, 300), _tokens(1, 12)] for _ in range(2)]
    return Case(forward, runs, net, dtype=torch.float16)


@case
def wav2vec2() -> Case:
    """Wav2Vec2 with two layers, in float32, with a dynamic number of samples."""
    from transformers import AutoConfig, AutoModelForCTC

    config = AutoConfig.for_model(
        "wav2vec2",
        hidden_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=128,
        conv_dim=(32,) * 7,
        num_conv_pos_embeddings=16,
        num_conv_pos_embedding_groups=4,
    )
    net = AutoModelForCTC.from_config(config)
    fill_parameters(net)
    runs = [[periodic(1, samples)] for samples in (8000, 5003, 16000)]
    return Case(lambda m, x: m(x).logits, runs, net, ({1: Dim.AUTO},))


@case
def detr() -> Case:
    """DETR on a thin ResNet, in float32, with a padding mask and dynamic batch and sides."""
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

    def forward(net: nn.Module, pixels: Tensor, mask: Tensor) -> Any:
        found = net(pixel_values=pixels, pixel_mask=mask)
        return {"logits": found.logits, "boxes": found.pred_boxes}

    def run(batch: int, height: int, width: int) -> list[Tensor]:
        mask = torch.arange(width) < width - 40 * torch.arange(batch)[:, None, None]
        return [periodic(batch, 3, height, width), mask.expand(-1, height, -1).long()]

    backbone = ResNetConfig(
        embedding_size=16, hidden_sizes=[32, 32, 64, 128], depths=[1] * 4, out_features=["stage4"]
    )
    halves = {"layers": 1, "attention_heads": 2, "ffn_dim": 96}
    sizes = {f"{half}_{key}": n for half in ("encoder", "decoder") for key, n in halves.items()}
    net = DetrForObjectDetection(
        DetrConfig(backbone_config=backbone, d_model=64, num_queries=20, num_labels=9, **sizes)
    )
    fill_parameters(net)
    side = Dim.DYNAMIC(min=64, max=1333)
    dynamic = ({**BATCH, 2: side, 3: side}, {**BATCH, 1: side, 2: side})
    return Case(forward, [run(2, 128, 160), run(1, 200, 133), run(3, 97, 230)], net, dynamic)
