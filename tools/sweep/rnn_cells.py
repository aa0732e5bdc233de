#!/usr/bin/env python3
"""Sweeps the fused gates of LSTMCell and GRUCell, against those modules on the CPU."""

import torch
from harness import FLOATS, Sweep, main


def add_call(s: Sweep) -> None:
    rows, size, dtype = s.pick(0, 1, 3, 40), s.pick(1, 5, 32), s.pick(*FLOATS)
    count, has_bias = s.pick(3, 4), s.pick(False, True)
    gates = [s.tensor([rows, count * size], dtype) for _ in range(2)]
    biases = [s.tensor([count * size], dtype) if has_bias else None for _ in range(2)]
    state = s.tensor([rows, size], dtype)
    layout = torch.empty(rows, size, dtype=dtype)

    # With no hidden weights, the hidden gates can stand as a bias, and the input's as the input.
    x, h, last = (tensor.cpu().double() for tensor in (*gates, state))
    wide = [0 if bias is None else bias.cpu().double() for bias in biases]
    weights = torch.eye(count * size).double(), torch.zeros(count * size, size).double()
    by_row = [(x[i : i + 1] + wide[0], last[i : i + 1], h[i] + wide[1]) for i in range(rows)]
    zero = torch.zeros(count * size).double()
    arguments = [*gates, state, *biases]
    if count == 4:
        steps = [torch.lstm_cell(a, (c, c), *weights, zero, bias) for a, c, bias in by_row]
        want = [torch.cat([last[:0], *(step[i] for step in steps)]) for i in range(2)]
        s.call("cuda__thnn_fused_lstm_cell", "tttTTrrr", arguments, want, [layout] * 2)
    else:
        hidden = [torch.gru_cell(a, c, *weights, zero, bias) for a, c, bias in by_row]
        want = [torch.cat([last[:0], *hidden])]
        s.call("aten::_thnn_fused_gru_cell", "rr", arguments, want, [layout])


if __name__ == "__main__":
    main(__doc__, add_call)
