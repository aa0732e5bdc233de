"""Decoders with each kind of cache that transformers exports.

They need transformers 5.27 or later: older releases ignore the keyword `cache`.
"""

from typing import Any

import torch
from case import Case, case
from torch import Tensor, nn
from torch.export import Dim
from weights import fill_parameters, periodic

VOCABULARY = 251
LONGEST = 64
KEY_HEADS, HEAD_SIZE = 2, 32


def llama(dtype: torch.dtype, layers: int = 2) -> nn.Module:
    from transformers import AutoConfig, AutoModelForCausalLM

    config = AutoConfig.for_model(
        "llama",
        vocab_size=VOCABULARY,
        hidden_size=6 * HEAD_SIZE,
        intermediate_size=256,
        num_hidden_layers=layers,
        num_attention_heads=6,
        num_key_value_heads=KEY_HEADS,
        tie_word_embeddings=True,
    )
    net = AutoModelForCausalLM.from_config(config, dtype=dtype)
    fill_parameters(net)
    return net


def _static_cache(config: Any, dtype: torch.dtype) -> Any:
    from transformers import StaticCache

    cache = StaticCache(config=config, max_cache_len=LONGEST)
    cache.early_initialization(1, KEY_HEADS, HEAD_SIZE, dtype, "cpu")
    return cache


def _tokens(count: int) -> Tensor:
    return torch.randint(VOCABULARY, (1, count))


def _span(start: int, count: int = 1) -> list[Tensor]:
    return [_tokens(count), torch.arange(start, start + count)]


def _with_static_cache(net: nn.Module) -> nn.Module:
    from transformers import GenerationConfig
    from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

    net.generation_config = GenerationConfig(use_cache=True, cache_implementation="static")
    wrapped: nn.Module = TorchExportableModuleWithStaticCache(net, 1, LONGEST)
    return wrapped


def _at_positions(net: nn.Module, ids: Tensor, positions: Tensor) -> Any:
    return net(input_ids=ids, cache_position=positions)


def _with_cache(net: nn.Module, ids: Tensor, cache: Any) -> Any:
    return net(ids, cache=cache, use_cache=True)


@case
def static_cache() -> Case:
    """A token of Llama through transformers' wrapper for export; the last runs start again."""
    runs = [_span(position % 4) for position in range(6)]
    return Case(_at_positions, runs, _with_static_cache(llama(torch.float32)))


@case
def static_cache_methods() -> Case:
    """The same in bfloat16, as a method for a prompt and one for a token."""
    length = Dim("length", max=LONGEST - 1)
    return Case(
        _at_positions,
        [_span(0, 5), _span(5), _span(6), _span(7, 20), _span(27), _span(0, 1), _span(1)],
        _with_static_cache(llama(torch.bfloat16)),
        dtype=torch.bfloat16,
        methods={"prefill": ({1: length}, {0: length}), "decode": None},
        calls=["prefill", "decode", "decode", "prefill", "decode", "prefill", "decode"],
    )


@case
def cache_in_place() -> Case:
    """A StaticCache as an argument, which the model writes."""
    net = llama(torch.float16)

    def run(filled: int) -> list[Any]:
        cache = _static_cache(net.config, torch.float16)
        with torch.no_grad():
            _with_cache(net, _tokens(filled), cache)
        return [_tokens(1), cache]

    return Case(_with_cache, [run(5), run(1), run(LONGEST - 1)], net, dtype=torch.float16)


@case
def growing_cache() -> Case:
    """A DynamicCache as an argument, which comes back longer."""
    net = llama(torch.float32)

    def run(past: int, count: int) -> list[Any]:
        with torch.no_grad():
            return [_tokens(count), _with_cache(net, _tokens(past), None).cache]

    dynamic = ({1: Dim.DYNAMIC(max=LONGEST)}, {2: Dim.DYNAMIC(max=LONGEST)})
    return Case(_with_cache, [run(5, 3), run(1, 1), run(8, 1), run(40, 17)], net, dynamic)


@case
def whisper_step() -> Case:
    """A token of Whisper's decoder, whose module holds a StaticCache and counts by itself."""
    from transformers import AutoConfig, AutoModel, DynamicCache, EncoderDecoderCache

    def forward(net: nn.Module, ids: Tensor, audio: Tensor) -> Any:
        cache = EncoderDecoderCache(net.own_cache, DynamicCache())
        return net(ids, encoder_hidden_states=audio, cache=cache, use_cache=True).last_hidden_state

    config = AutoConfig.for_model(
        "whisper",
        vocab_size=VOCABULARY,
        pad_token_id=0,
        d_model=KEY_HEADS * HEAD_SIZE,
        encoder_layers=1,
        encoder_attention_heads=KEY_HEADS,
        decoder_layers=1,
        decoder_attention_heads=KEY_HEADS,
        decoder_ffn_dim=128,
    )
    net = AutoModel.from_config(config).decoder
    fill_parameters(net)
    net.own_cache = _static_cache(config, torch.float32)
    audio = periodic(1, 12, config.d_model)
    return Case(forward, [[_tokens(1), audio] for _ in range(4)], net)
