"""Chooses sample inputs, and finds PyTorch's answers and how far a right one may differ."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.export.graph_signature import InputKind, TensorArgument

from .. import caches, private
from ..job import Job
from ..tool import Error
from ..transfer import Call, as_arguments
from .layers import Recorder
from .messages import tell
from .rounding import Eager, interpret_triton
from .signature import input_tensors
from .tracing import Traced, copy_call, fresh_callers

RUNS_WITH_STATE = 3
ROUNDS_OF_METHODS = 2
TRIALS = 3
MARGIN = 3  # Times the largest error of those trials.
LEAST_TOLERANCE = 1e-5  # A GPU's float32 sin, exp and rsqrt are approximations.
WIDE_TOLERANCE = 0.1
USELESS_TOLERANCE = 0.5  # All zeros have an error of 1.
TF32_ADVICE = '. Its float32 convolutions use TF32, and disable="tf32" makes them exact'
MethodCall = tuple[str | None, Call]
Layers = Mapping[str | None, Collection[str]]  # For each method, the modules to record.
Given = Sequence[tuple[str | None, Any]] | None


@dataclass
class Sample:
    method: str | None
    inputs: list[Tensor]
    outputs: list[Tensor]
    written: list[Tensor] | None  # The inputs afterwards, if the model changed any.
    draws: bool  # Whether the model drew random numbers.
    layers: dict[str, Tensor]
    has_tf32: bool  # Whether a trial gave a convolution that error.
    tolerance: float = 0.0


def _smaller_call(job: Job, traced: Traced) -> Call | None:
    """The example with each dynamic size about halved, if the program takes that."""
    program = traced.program
    nodes = {node.name: node for node in program.graph.find_nodes(op="placeholder")}
    specs = [s for s in program.graph_signature.input_specs if s.kind == InputKind.USER_INPUT]
    shapes = [
        nodes[s.arg.name].meta["val"].shape for s in specs if isinstance(s.arg, TensorArgument)
    ]
    sizes = [[s.node.expr if isinstance(s, torch.SymInt) else s for s in shape] for shape in shapes]
    halves = {}
    for tensor, shape in zip(input_tensors(traced.example), sizes, strict=True):
        for size, symbol in zip(tensor.shape, shape, strict=True):
            if symbol in program.range_constraints and symbol.is_Symbol:
                least = int(program.range_constraints[symbol].lower)
                halves[symbol] = max((size + 1) // 2, least if least > 2 else 1)
    if not halves:
        return None
    pending = iter(sizes)

    def cut(leaf: Any) -> Any:
        if not isinstance(leaf, Tensor):
            return leaf
        shape = [size if isinstance(size, int) else size.subs(halves) for size in next(pending)]
        return leaf[tuple(slice(int(size)) for size in shape)]

    try:
        call = copy_call(private.tree_map(cut, traced.example))
        with torch.inference_mode(), Eager(not job.uses_gpu, None):
            args, kwargs = copy_call(call)
            program.module()(*args, **kwargs)
    except (
        AssertionError,
        RuntimeError,
        TypeError,
        IndexError,
    ):  # Its own checks refuse the sizes.
        return None
    return call


def _given_call(example: Call, sample: Any, number: int) -> Call:
    args, kwargs = example
    sample = caches.as_tensors(sample)
    if isinstance(sample, Mapping) and kwargs and set(sample) <= set(kwargs):
        call = (args, {**kwargs, **sample})
    else:
        call = (as_arguments(sample), kwargs)

    def form(each: Call) -> Any:
        return private.tree_map(lambda x: (x.dtype, x.dim()) if isinstance(x, Tensor) else x, each)

    if form(call) != form(example):
        raise Error(
            f"samples[{number}] is not like the example: its tensors must have the same types and "
            "ranks, and its other values must be equal"
        )
    return call


def _calls(job: Job, methods: Sequence[Traced], given: Given, has_state: bool) -> list[MethodCall]:
    examples = {traced.method: traced.example for traced in methods}
    calls = list(examples.items())
    if given is not None:
        return calls + [(m, _given_call(examples[m], s, i)) for i, (m, s) in enumerate(given)]
    if has_state:
        return calls * (RUNS_WITH_STATE if len(calls) == 1 else ROUNDS_OF_METHODS)
    return calls + [(t.method, call) for t in methods if (call := _smaller_call(job, t))]


def _stored(values: Sequence[Any]) -> list[Tensor]:
    """A number is returned as a tensor of no dimensions, as AOTInductor does."""
    tensors = (torch.tensor(v, dtype=torch.float64) if isinstance(v, float) else v for v in values)
    dense = torch.contiguous_format
    return [torch.as_tensor(t).detach().cpu().clone(memory_format=dense) for t in tensors]


def _random_state(job: Job) -> Tensor:
    return torch.cuda.get_rng_state() if job.uses_gpu else torch.get_rng_state()


def _run(job: Job, calls: Sequence[MethodCall], layers: Layers, seed: int | None) -> list[Sample]:
    callers, samples = fresh_callers(job), []
    recorder = Recorder(next(iter(callers.values())).model, any(layers.values()))
    for method, call in calls:
        args, kwargs = copy_call(call)
        recorder.names = layers[method]
        before, random_state = _stored(input_tensors(call)), _random_state(job)
        with torch.inference_mode(), Eager(not job.uses_gpu, seed) as eager:
            result = callers[method]((args, kwargs))
        after = _stored(input_tensors((args, kwargs)))
        unchanged = all(map(_same_bits, before, after))
        outputs = _stored(result)
        draws = not torch.equal(random_state, _random_state(job))
        written, kept = None if unchanged else after, recorder.take()
        samples.append(
            Sample(method, before, outputs, written, draws, kept, eager.convolved_in_tf32)
        )
    return samples


def _same_bits(a: Tensor, b: Tensor) -> bool:
    return torch.equal(a.reshape(-1).view(torch.uint8), b.reshape(-1).view(torch.uint8))


def _error(got: Tensor, want: Tensor) -> float:
    """As the runner measures it; infinite where that fails whatever the tolerance."""
    if got.shape != want.shape:
        return math.inf
    if not want.is_floating_point() and not want.is_complex():
        return 0 if torch.equal(got, want) else math.inf
    wide = torch.complex128 if want.is_complex() else torch.float64
    got, want = got.to(wide), want.to(wide)
    finite = got.isfinite() & want.isfinite()
    if not torch.equal(got[~finite], want[~finite]):
        return math.inf
    difference = (got - want)[finite].norm()
    return float(difference / want[finite].norm()) if difference else 0


def measured_tolerance(want: Tensor, trials: Sequence[Tensor]) -> float:
    """At least a unit of the last place, by which even one rounding can differ."""
    noise = max(_error(got, want) for got in trials)
    least = torch.finfo(want.dtype).eps if want.is_floating_point() else 0
    return max(MARGIN * noise, least, LEAST_TOLERANCE)


def _fault(sample: Sample, trials: Sequence[Sample], names: Sequence[str]) -> str | None:
    """Sets the sample's tolerance, or says why it can check nothing."""
    if sample.draws:
        return "the model draws random numbers, and the library's will be others"
    for i, (name, want) in enumerate(zip(names, sample.outputs, strict=True)):
        if (want != want).any():
            return f"PyTorch's own output '{name}' holds NaN"
        tolerance = measured_tolerance(want, [trial.outputs[i] for trial in trials])
        if tolerance >= USELESS_TOLERANCE:
            return f"rounding alone changes the output '{name}', as with ties or cancelling sums"
        sample.tolerance = max(sample.tolerance, float(f"{tolerance:.2g}"))
    return None


def run_samples(
    job: Job, methods: Sequence[Traced], given: Given, has_state: bool, layers: Layers
) -> list[tuple[Sample, ...]]:
    """Each call as PyTorch answers it, and then as it does in each trial."""
    torch.backends.cuda.enable_math_sdp(True)  # The one back end that takes every type.
    if job.uses_gpu:  # Its TF32 would add its own error to the answers.
        torch.backends.cudnn.enabled = False
    else:
        interpret_triton()
    calls = _calls(job, methods, given, has_state)
    return list(
        zip(*(_run(job, calls, layers, seed) for seed in (None, *range(TRIALS))), strict=True)
    )


def checkable_samples(
    methods: Sequence[Traced], runs: Sequence[Sequence[Sample]], has_state: bool
) -> list[Sample]:
    names = {traced.method: traced.outputs for traced in methods}
    kept = []
    for number, (sample, *trials) in enumerate(runs):
        fault = _fault(sample, trials, names[sample.method])
        advice = TF32_ADVICE * (trials[0].has_tf32 and not sample.draws)
        if fault is None:
            kept.append(sample)
            if sample.tolerance > WIDE_TOLERANCE:
                wide = f"sample {number} needs the tolerance {sample.tolerance}"
                tell("warning", f"{wide}, so ctest finds only large faults with it{advice}")
            continue
        tell("warning", f"sample {number} is left out, so ctest will not check it: {fault}{advice}")
        if has_state:  # Later ones start from the state that it leaves.
            break
    return kept
