"""The architectures to try: by name, a function that gives a small model and its inputs."""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from typing import Any

import timm
import torch
import torchvision
import transformers
from torch import Tensor

Made = tuple[torch.nn.Module, Any]  # The inputs are a list, or a dict of keywords.
CLASSES = 10
SIDE = 64

# ---- transformers ----

# Set wherever a configuration has the name.
SMALL = {
    value_name: value
    for value, value_names in {
        2: "num_hidden_layers encoder_layers decoder_layers num_layers num_decoder_layers"
        " num_key_value_heads num_experts_per_tok",
        4: "num_attention_heads encoder_attention_heads decoder_attention_heads num_heads"
        " num_local_experts num_experts",
        8: "sliding_window",
        16: "head_dim d_kv patch_size",
        32: "image_size projection_dim moe_intermediate_size shared_expert_intermediate_size",
        64: "hidden_size d_model embedding_size pooler_hidden_size",
        96: "intermediate_size encoder_ffn_dim decoder_ffn_dim d_ff ffn_dim hidden_dim",
        128: "vocab_size max_position_embeddings",
    }.items()
    for value_name in value_names.split()
} | {"use_cache": False, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}


def _tokens(length: int = 12) -> Tensor:
    return torch.randint(3, 100, (2, length))


def _text() -> dict[str, Tensor]:
    lengths = torch.tensor([[12], [9]])
    return {"input_ids": _tokens(), "attention_mask": (torch.arange(12) < lengths).long()}


def _translation() -> dict[str, Tensor]:
    return _text() | {"decoder_input_ids": _tokens(5)}


def _pixels(side: int = 32) -> dict[str, Tensor]:
    return {"pixel_values": torch.randn(2, 3, side, side)}


def _captions() -> dict[str, Tensor]:
    return _text() | _pixels()


def _sound() -> dict[str, Tensor]:
    return {"input_values": torch.randn(2, 800)}


def _speech() -> dict[str, Tensor]:
    return {"input_features": torch.randn(2, 80, 32), "decoder_input_ids": _tokens(5)}


def _small_config(kind: Any, changes: dict[str, Any]) -> Any:
    usual = kind()
    known = {kind.attribute_map.get(name, name): value for name, value in SMALL.items()}
    options = {name: value for name, value in known.items() if vars(usual).get(name) is not None}
    for part in {"text_config", "vision_config"} & set(kind.sub_configs):
        options[part] = _small_config(type(getattr(usual, part)), {}).to_dict()
    return kind(**options | changes)


def _transformer(name: str, inputs: Callable[[], Any], changes: dict[str, Any]) -> Made:
    config = _small_config(transformers.CONFIG_MAPPING[name], changes)
    return transformers.AutoModel.from_config(config), inputs()


WAVES = {"conv_dim": (16, 16), "conv_stride": (5, 4), "conv_kernel": (10, 3)}
STAGES = {"depths": [2, 1], "num_heads": [2, 4], "embed_dim": 16, "window_size": 4, "patch_size": 4}
TRANSFORMERS: list[tuple[str, Callable[[], Any], dict[str, Any]]] = [
    ("mixtral qwen2_moe qwen3_moe granitemoe fnet deberta-v2 convbert mpnet", _text, {}),
    ("mamba", _text, {"state_size": 4}),
    ("whisper", _speech, {"max_source_positions": 16}),
    ("wav2vec2 hubert wavlm", _sound, WAVES | {"num_conv_pos_embeddings": 16}),
    ("t5 bart pegasus m2m_100", _translation, {}),
    ("clip siglip", _captions, {}),
    ("swinv2", _pixels, STAGES),
    ("yolos", _pixels, {"image_size": [48, 64], "num_detection_tokens": 4}),
    ("segformer", partial(_pixels, SIDE), {"num_attention_heads": [1, 2, 5, 8], "depths": [1] * 4}),
    ("dinov2 beit vit", _pixels, {}),
    ("gptj codegen", _text, {"rotary_dim": 8}),
    ("opt", _text, {"word_embed_proj_dim": 32}),
    ("bloom mpt falcon gpt2 gpt_neox gpt_bigcode gemma2 gemma3_text llama mistral", _text, {}),
    ("qwen2 qwen3 phi phi3 olmo2 cohere stablelm starcoder2 gemma granite olmo", _text, {}),
    ("modernbert roformer albert electra distilbert ernie xlm-roberta roberta bert", _text, {}),
]

# ---- torchvision ----


def _torchvision(name: str, shape: tuple[int, ...], options: dict[str, Any]) -> Made:
    model = torchvision.models.get_model(name, weights=None, num_classes=CLASSES, **options)
    return model, [torch.randn(shape)]


IMAGE = (1, 3, SIDE, SIDE)
TORCHVISION: list[tuple[str, tuple[int, ...], dict[str, Any]]] = [
    ("mc3_18", (1, 3, 4, 16, 16), {}),
    ("lraspp_mobilenet_v3_large deeplabv3_mobilenet_v3_large", IMAGE, {"weights_backbone": None}),
    ("googlenet", IMAGE, {"aux_logits": False, "init_weights": False}),
    ("squeezenet1_1 shufflenet_v2_x0_5 mnasnet0_5 mobilenet_v2 mobilenet_v3_small", IMAGE, {}),
    ("regnet_x_400mf regnet_y_400mf resnet18 convnext_tiny swin_t efficientnet_b0", IMAGE, {}),
]

# ---- timm ----


def _timm(name: str, side: int, options: dict[str, Any]) -> Made:
    return timm.create_model(name, num_classes=CLASSES, **options), [torch.randn(1, 3, side, side)]


SIZED = {"img_size": SIDE}
SHALLOW = SIZED | {"depth": 2}
TIMM: list[tuple[str, int, dict[str, Any]]] = [
    ("xcit_nano_12_p16_224 convit_tiny cait_xxs24_224 eva02_tiny_patch14_224", SIDE, SHALLOW),
    ("vit_tiny_patch16_224", 96, SHALLOW | {"dynamic_img_size": True}),
    ("deit_tiny_distilled_patch16_224 vit_relpos_small_patch16_224", SIDE, SHALLOW),
    ("mixer_s32_224 gmlp_ti16_224 resmlp_12_224 pit_ti_224 coat_lite_tiny", SIDE, SIZED),
    ("poolformer_s12 edgenext_xx_small mobilevit_xxs efficientvit_b0 pvt_v2_b0", SIDE, {}),
    ("convnextv2_atto inception_next_atto mambaout_femto starnet_s050 fasternet_t0", SIDE, {}),
    ("test_nfnet test_byobnet test_efficientnet_gn test_resnet resnest14d skresnet18", SIDE, {}),
    ("ghostnet_050 lcnet_035 mobilenetv4_conv_small_035 dla46_c regnetx_002", SIDE, {}),
]


def _entries(library: str, make: Callable[..., Made], rows: Any) -> list[tuple[str, Any]]:
    return [
        (f"{library}.{name}", partial(make, name, *options))
        for names, *options in rows
        for name in names.split()
    ]


_LISTS = [
    _entries("transformers", _transformer, TRANSFORMERS),
    _entries("torchvision", _torchvision, TORCHVISION),
    _entries("timm", _timm, TIMM),
]
# The libraries take turns, the unusual models first, so that a run cut short still says much.
ARCHITECTURES: dict[str, Callable[[], Made]] = dict(
    entry for turn in zip_longest(*_LISTS) for entry in turn if entry
)
