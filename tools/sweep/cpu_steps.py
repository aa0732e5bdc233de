"""Steps on the CPU: the C++ that Inductor writes for each case, translated and compared with ATen.

The seed picks the processor that Inductor writes for, its threads, and whether sizes are dynamic;
seeds 0 to 3 go through AVX-512, AVX2, NEON and scalar code. Nothing is compiled as C++.
"""

import os
from collections.abc import Callable, Sequence
from typing import Any
from unittest import mock

os.environ["TORCHINDUCTOR_VEC_ISA_OK"] = "1"  # This machine need not have those instructions.

import torch
from harness import TOLERANCES, Expected, Sweep, main
from torch._inductor import codecache, cpu_vec_isa
from torch.nn import functional as F  # noqa: N812
from wrapper import Wrapper

PROCESSORS = ["VecAVX512", "VecAVX2", "VecNEON", "InvalidVecISA"]
COLUMNS = 37  # Whole vectors and a tail, at every width.

# The parameters' names choose among the inputs.
CASES: list[Callable[..., Any]] = [
    lambda x: (x.sin() + x.cos() * x.exp(), x.tanh() + x.erf(), x.sigmoid() - x.expm1()),
    lambda p: (p.log() + p.rsqrt() + p.log1p(), p.pow(p).atan2(p - 1), p.lgamma() + p.asinh()),
    lambda p: (p.sqrt().acos() + p.erfinv() + p.atanh(), p.log2().sinh().hypot(p.tan())),
    lambda x, p: (x.div(p, rounding_mode="floor"), x.round() + x.ceil().sign(), x.fmod(p)),
    lambda x: (torch.where(x > 0.5, x, x.relu() - 1), (x / x.floor()).isinf(), *x.frexp()),
    lambda d: (d.exp().clamp(0.5, 2) / 3, d.sum(1), d.float()),
    lambda h: (h * h + 1, h.sum(1), h.float().amax(0)),
    lambda g: (F.gelu(g), g.t().contiguous()),
    lambda n: (n // 7, n % -5, (n << 3) ^ (n >> 2), n.abs().int().maximum(~n.int()), n.sum(0)),
    lambda n, k: (n // (k + 1), n % (k + 1), n.fmod(k + 1), n.div(k + 1, rounding_mode="trunc")),
    lambda u: (u + u, u.amax(1), (u.float() * 0.5).to(torch.int8), u.t().contiguous()),
    lambda b, x: (~b & (x < 0), b.any(1), b.all(0), b.sum(), b.float() * x, b ^ x.bool()),
    lambda x: (x.sum(), x.sum(0), x.amax(1), x.amin(), x[:3].prod(0), x.mean(1)),
    lambda x: (x.argmax(1), x.argmin(0), x.argmax(), x.argmin()),
    lambda x: (x.var(1), x.var(0), F.layer_norm(x, [COLUMNS])),
    lambda x: (x.softmax(1), x.log_softmax(0)),
    lambda wide: (wide.sum(), wide.var(), wide.argmax(), wide.softmax(1), wide.amax(1)),
    lambda x: (x.t().contiguous() + 1, x.flip(1)[:, ::2] * 2, torch.stack([x, -x], 2)),
    lambda x: (F.pad(x, (3, 2, 1, 0), value=2), torch.cat([x.exp(), x[:, :5] + 1], 1) * 2),
    lambda x: (F.max_pool2d(x[None], 3, 2, 1), F.interpolate(x[None, None], None, 2, "bilinear")),
    lambda x, k: (x.gather(1, k), x[k[:, 0] % 2], x.index_add(1, k[0], x)),
    lambda x: (x + torch.arange(x.shape[0])[:, None] * torch.linspace(-1, 1, COLUMNS), x.triu(2)),
    lambda x: (x.view(torch.int32) + 1, x @ x.t() + 1),
]


def make_inputs(sweep: Sweep) -> dict[str, torch.Tensor]:
    shape = (sweep.pick(19, 35, 50), COLUMNS)
    inputs = {
        "x": sweep.values(shape, torch.float32),
        "p": sweep.values(shape, torch.float32).sigmoid(),
        "d": sweep.values(shape, torch.float64),
        "h": sweep.values(shape, torch.float16),
        "g": sweep.values(shape, torch.bfloat16),
        "n": sweep.integers(shape, -1000, 1000),
        "k": sweep.integers(shape, 0, COLUMNS),
        "u": sweep.values(shape, torch.uint8),
        "b": sweep.integers(shape, 0, 40) > 0,
        "wide": sweep.values((3, 20011), torch.float32),
    }
    return {name: values.cpu() for name, values in inputs.items()}


class Cases(torch.nn.Module):
    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.names = names

    def forward(self, inputs: Sequence[torch.Tensor]) -> list[Sequence[torch.Tensor]]:
        given = dict(zip(self.names, inputs, strict=True))
        return [
            case(*(given[name] for name in case.__code__.co_varnames[: case.__code__.co_argcount]))
            for case in CASES
        ]


class Exported(Wrapper):
    """Inductor's own wrapper, taken just before it would be compiled."""

    def __init__(self, model: Cases, given: list[torch.Tensor], seed: int) -> None:
        super().__init__()
        self.given, self.source = given, ""
        rows = torch.export.Dim("rows", min=4, max=1000)
        dynamic = [{0: rows} if x.shape[1] == COLUMNS and seed % 3 == 1 else None for x in given]
        program = torch.export.export(model, (given,), dynamic_shapes=(dynamic,))
        processor = getattr(cpu_vec_isa, PROCESSORS[seed % 4])()
        options = {"cpp.threads": 8 if seed % 4 == seed // 4 % 2 else 1, "size_asserts": True}
        with (
            mock.patch.object(cpu_vec_isa, "pick_vec_isa", lambda: processor),
            mock.patch.object(codecache.AotCodeCompiler, "compile", self.capture),
        ):
            torch._inductor.aot_compile(program.module(), (given,), options=options)

    def capture(self, _graph: Any, wrapper: str, kernels: str, *_: Any, **__: Any) -> str:
        self.source = wrapper + kernels
        return ""

    def inputs(self) -> dict[str, torch.Tensor]:
        return {f"input{i}": values for i, values in enumerate(self.given)}

    def text(self) -> str:
        """The tool refuses a model that is on the CPU as a whole."""
        return self.source.replace("aoti_include/cpu.h", "aoti_include/cuda.h")


def add_cases(sweep: Sweep) -> None:
    if sweep.expected:
        return
    inputs = make_inputs(sweep)
    model, given = Cases(list(inputs)), list(inputs.values())
    sweep.wrapper = Exported(model, given, sweep.generator.initial_seed())
    for number, results in enumerate(model(given)):
        for place, want in enumerate(results):
            label, tolerance = f"case {number}, result {place}", TOLERANCES.get(want.dtype, 0)
            sweep.expected.append(Expected(label, want, want.dtype, None, tolerance))


if __name__ == "__main__":
    main(__doc__, add_cases)
