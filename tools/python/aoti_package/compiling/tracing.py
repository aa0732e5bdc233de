"""Gives the program to compile, and fresh copies of the model to ask for answers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, TensorArgument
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
    ignores_caches: bool  # It holds or takes some, and touches none.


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


def _trace_module(caller: Caller, options: dict[str, Any]) -> ExportedProgram:
    caller.prepare_to_trace()
    call, dynamic_shapes = caches.as_tensors(caller.entry.example), caller.entry.dynamic_shapes
    signature.register_input_types(call)
    # PyTorch proves what it assumes of a named size. For any other, the library must check that.
    sizes = private.tree_leaves(dynamic_shapes)
    unproved = not all(isinstance(size, torch.export.Dim | int | None) for size in sizes)
    options = {"prefer_deferred_runtime_asserts_over_guards": unproved, **options}
    with _tracing_triton_launches():
        return torch.export.export(
            caller.model, *copy_call(call), dynamic_shapes=dynamic_shapes, **options
        )


def _ignores_caches(program: ExportedProgram, caller: Caller) -> bool:
    paths = {module: f"{path}." for path, module in caller.model.named_modules() if path}
    held = {paths.get(module, "") + name for _, module, name in caller.held.links}
    given = {
        id(t)
        for t in signature.input_tensors(caches.as_tensors(caches.caches_in(caller.entry.example)))
    }
    specs = program.graph_signature.input_specs
    inputs = (
        s for s in specs if s.kind == InputKind.USER_INPUT and isinstance(s.arg, TensorArgument)
    )
    tensors = signature.input_tensors(caches.as_tensors(caller.entry.example))
    names = {s.arg.name for s, tensor in zip(inputs, tensors, strict=False) if id(tensor) in given}
    names |= {s.arg.name for s in specs if s.target in held}
    nodes = [n for n in program.graph.find_nodes(op="placeholder") if n.name in names]
    return bool(nodes) and not any(node.users for node in nodes)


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
    ignores_caches = False
    with torch.no_grad():
        if payload.model is None:
            program, paths = _load_program(job, entry)
        else:
            caller = Caller(payload.model, entry)
            program = _on_gpu(_trace_module(caller, payload.export_options))
            paths, ignores_caches = caller.paths, _ignores_caches(program, caller)
    inputs = signature.input_names(program)
    outputs = signature.output_names(paths, entry.output_names, inputs)
    example = copy_call(program.example_inputs)
    return Traced(entry.name, program, example, inputs, outputs, ignores_caches)
