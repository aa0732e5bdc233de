"""A model for each of some architectures of transformers, torchvision and timm, made small."""

import copy
import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from aoti_package.compiling.rounding import Eager
from aoti_package.compiling.signature import flat_outputs
from catalogue import ARCHITECTURES
from comparing import error
from model import LEAST_TOLERANCE, Model, dense
from results import Call
from torch import Tensor, nn

PERIOD = 4099  # A prime, and more than any layer's width.
TRIALS = 2
MARGIN = 4  # Times the largest error that rounding alone gave.
MOST_TOLERANCE = 0.1
NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


class Flat(nn.Module):  # type: ignore[misc, unused-ignore]
    """Takes its inputs in order, and gives them to the model by name where they have one."""

    def __init__(self, model: nn.Module, keywords: Sequence[str]) -> None:
        super().__init__()
        self.model, self.keywords = model, keywords

    def forward(self, *inputs: Tensor) -> tuple[Any, ...]:
        named = dict(zip(self.keywords, inputs, strict=False))
        result = self.model(**named) if named else self.model(*inputs)
        return tuple(value for _, value in flat_outputs(result))


def _drop_repeated_blocks(model: nn.Module) -> None:
    """A stage keeps two blocks, and any later one that is not like the one before it."""

    def form(block: nn.Module) -> Any:
        return type(block), [weight.shape for weight in block.parameters()]

    for stage in list(model.modules()):
        if isinstance(stage, nn.Sequential):
            for i in reversed(range(2, len(stage))):
                if form(stage[i]) == form(stage[i - 1]) and form(stage[i])[1]:
                    del stage[i]


def _set_weights(model: nn.Module) -> None:
    """Stretches of one short sequence, so that packages compress to almost nothing.

    A model's own start is no test: it has zeros for biases and for the scales of whole branches.
    """
    sequence = (torch.randn(PERIOD) * 32).round() / 32
    for name, weight in model.named_parameters():
        start = int(torch.randint(PERIOD, ()))
        values = sequence.roll(start).repeat(weight.numel() // PERIOD + 1)[: weight.numel()]
        if weight.squeeze().dim() > 1:
            values = values * 2.0 ** -round(math.log2(weight.squeeze()[0].numel()) / 2)
        else:
            values = values / 16 + (0 if "bias" in name else 0.5)
        weight.copy_(values.view_as(weight))


def _calibrate(module: nn.Module, inputs: Sequence[Tensor]) -> None:
    """Gives batch norms the scale of their input, or it would fade or swell layer by layer."""

    def adapt(norm: Any, args: tuple[Tensor]) -> None:
        if norm.running_var is not None:
            norm.running_mean.normal_(0, float(args[0].std()) / 8)
            norm.running_var.uniform_(0.75, 1.25).mul_(args[0].square().mean())

    hooks = [m.register_forward_pre_hook(adapt) for m in module.modules() if isinstance(m, NORMS)]
    if hooks:
        module(*inputs)
    for hook in hooks:
        hook.remove()


def _tolerance(module: nn.Module, inputs: Sequence[Tensor], answers: Sequence[Tensor]) -> float:
    """From how far the answers move when each operator rounds another way, as on a GPU."""
    noise, twin = 0.0, copy.deepcopy(module)  # functional_call does not restore shared layers.
    for seed in range(TRIALS):
        with torch.inference_mode(), Eager(True, seed):
            on_gpu = {name: value.to("cuda") for name, value in _state(module).items()}
            arguments = tuple(tensor.to("cuda") for tensor in inputs)
            trial = torch.func.functional_call(twin, on_gpu, arguments)
        for got, want in zip(map(dense, trial), answers, strict=True):
            noise = max(noise, error(got, want) if got.shape == want.shape else math.inf)
    if MARGIN * noise > MOST_TOLERANCE:
        raise ValueError(f"rounding alone gives an error of {noise:.2g}")
    return max(LEAST_TOLERANCE, float(f"{MARGIN * noise:.2g}"))


def _state(module: nn.Module) -> dict[str, Tensor]:
    return dict([*module.named_parameters(), *module.named_buffers()])


def names() -> list[str]:
    return list(ARCHITECTURES)


def models(name: str, _count: int) -> Iterator[Model]:
    torch.manual_seed(0)
    model, given = ARCHITECTURES[name]()
    module = Flat(model, list(given) if isinstance(given, dict) else []).eval()
    inputs = list(given.values() if isinstance(given, dict) else given)
    with torch.no_grad():
        _drop_repeated_blocks(model)
        _set_weights(model)
        _calibrate(module, inputs)
        answers = [dense(output) for output in module(*inputs)]
    if not any(answer.isfinite().all() and answer.unique().numel() > 1 for answer in answers):
        raise ValueError("its answers are constant, or not finite")
    yield Model(module, inputs, answers, [Call(len(answers), _tolerance(module, inputs, answers))])
