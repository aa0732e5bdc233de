"""Models of signal processing: FFTs, complex tensors and recurrent cells."""

from typing import Any

import torch
from case import Case, case
from torch import Tensor, nn
from torch.export import Dim
from weights import fill_parameters

RATE = 16000


def _mel_filters(bands: int, bins: int) -> Tensor:
    """Triangles that are evenly spaced in mels, up to half the sample rate."""
    mels = torch.linspace(0, RATE / 2, bins).div(700).log1p()
    step = mels[-1] / (bands + 1)
    centres = step * torch.arange(1, bands + 1)[:, None]
    return (1 - (mels - centres).abs() / step).clamp(min=0)


def _holding(**buffers: Tensor) -> nn.Module:
    net = nn.Module()
    for name, tensor in buffers.items():
        net.register_buffer(name, tensor)
    return net


@case
def log_mel() -> Case:
    """A speech model's front end: 30 seconds of audio to 80 log-mel bands, every 10 ms."""

    def forward(net: Any, audio: Tensor) -> Tensor:
        spectrum = torch.stft(audio, 400, 160, window=net.window, return_complex=True)
        levels = (net.filters @ spectrum[..., :-1].abs().square()).clamp(min=1e-10).log10()
        return (torch.maximum(levels, levels.max() - 8) + 4) / 4

    net = _holding(window=torch.hann_window(400), filters=_mel_filters(80, 201))
    return Case(forward, [[torch.randn(1, 30 * RATE) / 10] for _ in range(2)], net)


@case
def fft_any_length() -> Case:
    """Cross-correlation by FFTs of a dynamic batch and length: short, long, smooth and prime."""

    def forward(_: nn.Module, x: Tensor, y: Tensor) -> Tensor:
        product = torch.fft.rfft(x) * torch.fft.rfft(y).conj()
        return torch.fft.irfft(product, x.shape[1])

    shapes = [(3, 400), (2, 131), (5, 6000), (2, 4099), (1, 9)]
    sizes = {0: Dim.DYNAMIC(max=8), 1: Dim.DYNAMIC(min=8, max=8192)}  # type: ignore[operator]
    runs = [[torch.randn(shape), torch.randn(shape)] for shape in shapes]
    return Case(forward, runs, dynamic=(sizes, sizes))


@case
def spectral_mask() -> Case:
    """Speech enhancement: an stft, a complex mask from recurrent cells, and the inverse."""

    def forward(net: Any, audio: Tensor) -> Tensor:
        spectrum = torch.stft(audio, 32, 8, window=net.window, return_complex=True)
        hidden, _ = net.lstm(spectrum.abs().mean(2))
        mask = torch.complex(hidden, net.gru(hidden, hidden))
        return torch.istft(spectrum * mask[..., None], 32, 8, window=net.window)

    net = _holding(window=torch.hann_window(32))
    net.lstm, net.gru = nn.LSTMCell(17, 17), nn.GRUCell(17, 17)
    fill_parameters(net)
    return Case(forward, [[torch.randn(2, 256)] for _ in range(2)], net)
