"""Exports a model that turns speech into text as a C project: python export.py DIR ARCH

The default is openai/whisper-tiny (Apache-2.0).
"""

import argparse
from pathlib import Path
from typing import Any

import aoti_package
import torch
from aoti_package import Method
from torch import Tensor, nn
from transformers import (
    AutoProcessor,
    DynamicCache,
    EncoderDecoderCache,
    StaticCache,
    WhisperForConditionalGeneration,
)
from transformers.convert_slow_tokenizer import bytes_to_unicode

MODEL = "openai/whisper-tiny"
PROMPT_TOKENS = 4  # The start, the language, the task, and that there are no timestamps.


class Transcriber(nn.Module):  # type: ignore[misc, unused-ignore]
    """Both methods give the likeliest next token, so that the C program does no arithmetic."""

    def __init__(self, net: Any, features: Any) -> None:
        super().__init__()
        self.net, self.window, self.hop = net, features.n_fft, features.hop_length
        config, rules = net.config, net.generation_config
        heads = config.decoder_attention_heads
        self.said = StaticCache(config=config, max_cache_len=config.max_target_positions)
        self.said.early_initialization(1, heads, config.d_model // heads, net.dtype, net.device)
        shape = (1, heads, config.max_source_positions, config.d_model // heads)
        ids = torch.arange(config.vocab_size)
        never = torch.isin(ids, torch.tensor(rules.suppress_tokens))
        for name, tensor in {
            "heard": torch.zeros(config.decoder_layers, 2, *shape),  # Keys and values.
            "filters": torch.from_numpy(features.mel_filters).float(),
            "start": torch.tensor([rules.decoder_start_token_id]),
            "task": torch.tensor([rules.task_to_id["transcribe"], rules.no_timestamps_token_id]),
            "no_language": ~torch.isin(ids, torch.tensor(list(rules.lang_to_id.values()))),
            "never": never,
            "not_first": never | torch.isin(ids, torch.tensor(rules.begin_suppress_tokens)),
        }.items():
            self.register_buffer(name, tensor, persistent=False)

    def spectrogram(self, samples: Tensor) -> Tensor:
        window = torch.hann_window(self.window, device=samples.device)
        spectrum = torch.stft(samples, self.window, self.hop, window=window, return_complex=True)
        power = torch.view_as_real(spectrum)[:, :-1].square().sum(-1)
        levels = (self.filters.t() @ power).clamp(min=1e-10).log10()
        return (levels.maximum(levels.max() - 8) + 4) / 4

    def choose(self, tokens: Tensor, sound: Tensor, cache: Any, banned: Tensor) -> Tensor:
        decoded = self.net.model.decoder(tokens[None], encoder_hidden_states=sound, cache=cache)
        scores = self.net.proj_out(decoded.last_hidden_state[0, -1])
        return scores.masked_fill(banned, -torch.inf).argmax(0, keepdim=True)

    def listen(self, samples: Tensor) -> dict[str, Tensor]:
        """Starts a text: hears the sound, and tells its language."""
        sound = self.net.model.encoder(self.spectrogram(samples)[None]).last_hidden_state
        self.said.reset()
        cache = EncoderDecoderCache(self.said, heard := DynamicCache())
        language = self.choose(self.start, sound, cache, self.no_language)
        self.heard.copy_(torch.stack([torch.stack([x.keys, x.values]) for x in heard.layers]))
        return {"next": self.choose(torch.cat([language, self.task]), sound, cache, self.not_first)}

    def decode(self, token: Tensor) -> dict[str, Tensor]:
        cache = EncoderDecoderCache(self.said, DynamicCache([tuple(pair) for pair in self.heard]))
        # With a full cache, the decoder asks only whether it was given a sound.
        return {"next": self.choose(token, self.heard, cache, self.never)}


def write_tables(net: Any, processor: Any, path: Path) -> None:
    """Each token's bytes. Those from the end of the text on have none."""
    byte_of = {letter: byte for byte, letter in bytes_to_unicode().items()}
    end = net.generation_config.eos_token_id
    tokens = processor.tokenizer.convert_ids_to_tokens(range(end))
    pieces = ("".join(f"\\x{byte_of[letter]:02x}" for letter in token) for token in tokens)
    features = processor.feature_extractor
    path.write_text(
        f"enum {{ RATE = {features.sampling_rate}, WINDOW = {features.n_samples}, END = {end} }};\n"
        f"enum {{ LONGEST_TEXT = {net.config.max_target_positions - PROMPT_TOKENS} }};\n"
        "static const char *const pieces[END] = {\n" + "".join(f'"{x}",\n' for x in pieces) + "};\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("directory", metavar="DIR")
    add("arch", metavar="ARCH", help="such as 87, for a Jetson Orin")
    add("--model", default=MODEL, help="a multilingual Whisper, or its folder")
    args = parser.parse_args()

    processor = AutoProcessor.from_pretrained(args.model)
    net = WhisperForConditionalGeneration.from_pretrained(args.model, dtype="float32")
    features = processor.feature_extractor
    methods = {
        "listen": Method(torch.randn(features.n_samples) / 100),
        "decode": Method(
            torch.tensor(processor.tokenizer.encode(" the", add_special_tokens=False))
        ),
    }
    project = aoti_package.export(
        Transcriber(net, features),
        None,
        args.directory,
        name="whisper",
        arch=args.arch,
        methods=methods,
        samples=[],  # No more than the two examples.
        disable="tf32",
    )
    write_tables(net, processor, project.directory / "tables.inc")


if __name__ == "__main__":
    main()
