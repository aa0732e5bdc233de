"""A model for each operator of PyTorch's OpInfo list that takes float32 on CUDA.

It makes calls from the operator's own samples. Their tensors are its inputs, and all else is fixed.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from comparing import DRAWS
from model import LEAST_TOLERANCE, Model, NotExportableError, dense
from results import Call
from torch import Tensor
from torch.testing._internal import common_methods_invocations as opinfo
from torch.utils import _pytree as pytree

SAMPLES_SEEN = 200
MOST_ELEMENTS = 4096  # Larger samples come last.
OPERATORS = {
    info.full_name: info for info in opinfo.op_db if torch.float32 in info.supported_dtypes("cuda")
}
# By the start of the name.
NO_MODEL = {
    "jiterator": "it compiles CUDA source as it runs",
    "to_sparse": "its tensors are sparse",
    "as_strided.partial_views": "it reads memory outside its input",
}
# Which samples have one right answer, and the same on the CPU as on CUDA.
IS_DEFINED: dict[str, Callable[[Any], bool]] = {
    "linalg.lstsq": lambda sample: sample.kwargs["driver"] == "gels",
    "linalg.lstsq.grad_oriented": lambda sample: sample.kwargs["driver"] == "gels",
    "topk": lambda sample: len(sample.args) < 4 or sample.args[3],
    "resize_": lambda sample: torch.Size(sample.args[0]).numel() <= sample.input.numel(),
    "resize_as_": lambda sample: sample.args[0].numel() <= sample.input.numel(),
}

# The list seeds each random call, which is not how a model makes one.
vars(opinfo)["wrapper_set_seed"] = lambda function, *args, **kwargs: function(*args, **kwargs)


def _storable(value: Any) -> Any:
    """Of the complex types, safetensors has only complex64."""
    is_other = getattr(value, "dtype", None) in (torch.complex32, torch.complex128)
    return torch.view_as_real(value) if is_other else value


@dataclass
class Sample:
    name: str
    arguments: Any  # (args, kwargs)
    writes: bool = False

    @property
    def tensors(self) -> list[Tensor]:
        return [leaf for leaf in pytree.tree_leaves(self.arguments) if isinstance(leaf, Tensor)]

    def call(self, tensors: Sequence[Tensor]) -> list[Any]:
        """What the operator writes in place is among the results."""
        written = [tensor.clone() for tensor in tensors] if self.writes else []
        given = iter(written or tensors)
        args, kwargs = pytree.tree_map_only(Tensor, lambda _: next(given), self.arguments)
        result = OPERATORS[self.name].op(*args, **kwargs)
        parts = pytree.tree_leaves(list(result) if isinstance(result, tuple) else result)
        return [_storable(part) for part in parts if part is not None] + written

    def answers(self) -> list[Tensor]:
        return [dense(part) for part in self.call(self.tensors)]


class Calls(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, samples: Sequence[Sample]) -> None:
        super().__init__()
        # A closure, as torch.export would take the samples' tensors for constants of the model.
        self.samples = lambda: samples

    def forward(self, *inputs: Tensor) -> tuple[Any, ...]:
        given = iter(inputs)
        calls = (each.call([next(given) for _ in each.tensors]) for each in self.samples())
        return tuple(itertools.chain(*calls))


def _argument(name: str, value: Any) -> Any:
    if isinstance(value, str) and value == "cpu":
        return torch.device("cpu")  # Exporting moves it to the GPU.
    if not isinstance(value, Tensor):
        return value
    # Convolutions may use TF32, in which products of these values are exact.
    return dense(value.bfloat16().to(value.dtype) if ".conv" in name else value)


def _samples(name: str) -> Iterator[Sample]:
    torch.manual_seed(0)
    for given in itertools.islice(
        OPERATORS[name].sample_inputs("cpu", torch.float32), SAMPLES_SEEN
    ):
        arguments = ((given.input, *given.args), given.kwargs)
        layouts = {tensor.layout for tensor in Sample(name, arguments).tensors}
        if layouts <= {torch.strided} and IS_DEFINED.get(name, bool)(given):
            yield Sample(name, pytree.tree_map(lambda leaf: _argument(name, leaf), arguments))


def _draws(sample: Sample) -> bool:
    state = torch.get_rng_state()
    sample.call([tensor.clone() for tensor in sample.tensors])
    return not torch.equal(state, torch.get_rng_state())


def _choose(samples: list[Sample], count: int) -> list[Sample]:
    """The largest, random if any is; and others at even steps back from the last."""

    def size(sample: Sample) -> int:
        return sum(tensor.numel() for tensor in sample.tensors)

    small = [each for each in samples if size(each) <= MOST_ELEMENTS] or [min(samples, key=size)]
    full = [each for each in small if all(t.numel() for t in each.tensors) and size(each) > 1]
    rest = full or small
    largest = max(rest, key=lambda each: (_draws(each), size(each)))
    rest = [each for each in reversed(rest) if each is not largest]
    return [largest, *rest[:: max(1, len(rest) // max(1, count - 1))]][:count]


def _answer(sample: Sample) -> tuple[Call, list[Tensor]]:
    copies = [tensor.clone() for tensor in sample.tensors]
    versions = [copy._version for copy in copies]
    sample.call(copies)
    sample.writes = any(
        copy._version != version or not torch.equal(copy.nan_to_num(), tensor.nan_to_num())
        for copy, version, tensor in zip(copies, versions, sample.tensors, strict=True)
    )
    is_random, answers = _draws(sample), sample.answers()
    if is_random:
        draws = zip(*(sample.answers() for _ in range(DRAWS)), strict=True)
        answers = [torch.stack(output) for output in draws]
    return Call(len(answers), LEAST_TOLERANCE, is_random), answers


def _model(samples: Sequence[Sample]) -> Model:
    calls, answers = zip(*map(_answer, samples), strict=True)
    inputs = [tensor for sample in samples for tensor in sample.tensors]
    return Model(Calls(samples), inputs, list(itertools.chain(*answers)), list(calls))


def names() -> list[str]:
    """Element-wise operators and reductions, which seldom fail, come last."""
    plain = (opinfo.UnaryUfuncInfo, opinfo.BinaryUfuncInfo, opinfo.ReductionOpInfo)
    return sorted(OPERATORS, key=lambda n: isinstance(OPERATORS[n], plain) and "special" not in n)


def models(name: str, count: int) -> Iterator[Model]:
    """One with all the calls; then, should PyTorch not export that, one for each."""
    for prefix, why in NO_MODEL.items():
        if name.startswith(prefix):
            raise NotExportableError(why)
    samples = list(_samples(name))
    if not samples:
        raise NotExportableError("its tensors are sparse")
    chosen = _choose(samples, count)
    yield _model(chosen)
    if len(chosen) > 1:
        yield from (_model([sample]) for sample in chosen)
