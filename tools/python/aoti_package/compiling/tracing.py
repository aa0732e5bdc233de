"""Gives the program to compile, and fresh copies of the model to ask for answers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.export.passes import move_to_device_pass

from .. import private
from ..job import Job
from ..tool import Error
from ..transfer import Payload, receive
from . import signature

GPU = "cuda:0"
Call = tuple[tuple[Any, ...], dict[str, Any]]


@dataclass
class Traced:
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


def _for_inference(model: torch.nn.Module) -> torch.nn.Module:
    return model.eval() if model.training else model


def fresh_model(job: Job) -> torch.nn.Module:
    if job.program_file:
        return _on_gpu(torch.export.load(job.program_file)).module()
    model = receive(job).model
    assert model is not None
    return _for_inference(model)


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


def _trace_module(model: torch.nn.Module, payload: Payload) -> tuple[ExportedProgram, list[Any]]:
    """The program returns a tensor or a flat tuple, so no class of the model's need be known."""
    paths: list[Any] = []

    def flatten(_module: Any, _args: Any, result: Any) -> Any:
        outputs = list(signature.flat_outputs(result))
        paths[:] = [path for path, _ in outputs]
        return result if isinstance(result, Tensor) else tuple(value for _, value in outputs)

    model.register_forward_hook(flatten)
    call = (payload.args or (), payload.kwargs)
    signature.register_input_types(call)
    # PyTorch proves what it assumes of a named size. For any other, the library must check that.
    sizes = private.tree_leaves(payload.dynamic_shapes)
    unproved = not all(isinstance(size, torch.export.Dim | int | None) for size in sizes)
    options = {"prefer_deferred_runtime_asserts_over_guards": unproved, **payload.export_options}
    with _tracing_triton_launches():
        program = torch.export.export(
            model, *copy_call(call), dynamic_shapes=payload.dynamic_shapes, **options
        )
    return program, paths


def _load_program(job: Job, payload: Payload) -> tuple[ExportedProgram, list[Any]]:
    assert job.program_file is not None
    program = _on_gpu(torch.export.load(job.program_file))
    if payload.args is not None or payload.kwargs:
        program.example_inputs = (payload.args or (), payload.kwargs)
    if program.example_inputs is None:
        raise Error("the program was saved without its example inputs; pass some as `args`")
    program.example_inputs = copy_call(program.example_inputs)
    results = program.graph_signature.user_outputs
    shape = program.call_spec.out_spec.unflatten([None if r is None else 0 for r in results])
    if None in results:
        raise Error("the program returns None among its outputs; pass the module itself")
    return program, [path for path, _ in signature.flat_outputs(shape)]


def trace(job: Job, payload: Payload) -> Traced:
    with torch.no_grad():
        if payload.model is None:
            program, paths = _load_program(job, payload)
        else:
            program, paths = _trace_module(_for_inference(payload.model), payload)
            program = _on_gpu(program)
    inputs = signature.input_names(program)
    outputs = signature.output_names(paths, job.output_names, inputs)
    return Traced(program, copy_call(program.example_inputs), inputs, outputs)


def has_scalar_weight(program: ExportedProgram) -> bool:
    """Whether it reads a parameter or buffer of one element."""
    placeholders = {node.name: node for node in program.graph.find_nodes(op="placeholder")}
    weights = (
        placeholders[spec.arg.name]
        for spec in program.graph_signature.input_specs
        if spec.kind in (InputKind.PARAMETER, InputKind.BUFFER)
    )
    return any(node.users and node.meta["val"].numel() == 1 for node in weights)
