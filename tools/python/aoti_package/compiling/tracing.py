"""Gives the program to compile, and fresh copies of the model to ask for answers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.export.passes import move_to_device_pass

from .. import caches, private
from ..job import Job
from ..tool import Error
from ..transfer import Call, Entry, Payload, receive
from . import signature
from .calling import Caller

GPU = "cuda:0"


@dataclass
class Traced:
    method: str | None
    program: ExportedProgram
    example: Call
    inputs: list[str]
    outputs: list[str]


def copy_call(call: Call) -> Call:
    """Each tensor becomes dense and distinct: one given twice would be traced as one input."""
    copied: Call = private.tree_map(
        lambda leaf: leaf.detach().to(GPU).clone() if isinstance(leaf, Tensor) else leaf, call
    )
    return copied


def graph_nodes(program: ExportedProgram) -> list[torch.fx.Node]:
    graphs = (m for m in program.graph_module.modules() if isinstance(m, torch.fx.GraphModule))
    return [node for module in graphs for node in module.graph.nodes]


def _on_gpu(program: ExportedProgram) -> ExportedProgram:
    """Also moves what `forward` leaves on the CPU, as a project runs on the GPU alone."""
    values = private.tree_leaves([node.meta.get("val") for node in graph_nodes(program)])
    if all(str(value.device) == GPU for value in values if isinstance(value, Tensor)):
        return program
    return move_to_device_pass(program, GPU)


def fresh_callers(job: Job) -> dict[str | None, Caller]:
    """Each method of one new copy of the model."""
    payload = receive(job)
    model = payload.model
    if model is None:
        model = _on_gpu(torch.export.load(job.program_file)).module()
    return {entry.name: Caller(model, entry) for entry in payload.entries}


@contextmanager
def _tracing_triton_launches() -> Iterator[None]:
    """torch.export follows `kernel[grid](...)` only if the kernel is wrapped for it."""
    on_grid = private.triton_on_grid

    def traceable(kernel: Any, grid: Any) -> Any:
        wrapped = torch.library.wrap_triton(kernel)
        return on_grid(kernel, grid) if wrapped is kernel else wrapped[grid]

    private.replace("triton_on_grid", traceable)
    yield
    private.replace("triton_on_grid", on_grid)


def _trace_module(caller: Caller, options: dict[str, Any]) -> tuple[ExportedProgram, list[Any]]:
    caller.prepare_to_trace()
    call, dynamic_shapes = caches.as_tensors(caller.entry.example), caller.entry.dynamic_shapes
    signature.register_input_types(call)
    # PyTorch proves what it assumes of a named size. For any other, the library must check that.
    sizes = private.tree_leaves(dynamic_shapes)
    unproved = not all(isinstance(size, torch.export.Dim | int | None) for size in sizes)
    options = {"prefer_deferred_runtime_asserts_over_guards": unproved, **options}
    with _tracing_triton_launches():
        program = torch.export.export(
            caller.model, *copy_call(call), dynamic_shapes=dynamic_shapes, **options
        )
    return program, caller.paths


def _load_program(job: Job, entry: Entry) -> tuple[ExportedProgram, list[Any]]:
    assert job.program_file is not None
    program = _on_gpu(torch.export.load(job.program_file))
    if entry.example is not None:
        program.example_inputs = entry.example
    if program.example_inputs is None:
        raise Error("the program was saved without its example inputs; pass some as `args`")
    program.example_inputs = copy_call(program.example_inputs)
    results = program.graph_signature.user_outputs
    shape = program.call_spec.out_spec.unflatten([None if r is None else 0 for r in results])
    if None in results:
        raise Error("the program returns None among its outputs; pass the module itself")
    return program, [path for path, _ in signature.flat_outputs(shape)]


def trace(job: Job, payload: Payload, entry: Entry) -> Traced:
    """It changes the payload's model, which so serves only once."""
    with torch.no_grad():
        if payload.model is None:
            program, paths = _load_program(job, entry)
        else:
            program, paths = _trace_module(Caller(payload.model, entry), payload.export_options)
            program = _on_gpu(program)
    inputs = signature.input_names(program)
    outputs = signature.output_names(paths, entry.output_names, inputs)
    return Traced(entry.name, program, copy_call(program.example_inputs), inputs, outputs)
