"""Finds which of Inductor's buffers holds each module's output.

The exported program says which node ends each call of a module. Inductor's nodes say which of those
they came from, and the last that did has its value. Most such values are fused into what follows
and have no buffer.
"""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.fx import Node

from .. import private

# Of a product or a convolution whose bias the next kernel adds.
UNBIASED = ".unbiased"
BIASED = {"linear", "conv1d", "conv2d", "conv3d"}
NO_MODULE = ("", "_empty_nn_module_stack_from_metadata_hook")  # The model, and PyTorch's filler.
# These keep the elements and their row-major order.
RESHAPES = {
    *("view", "reshape", "_unsafe_view", "flatten", "unflatten", "squeeze", "unsqueeze"),
    *("alias", "detach", "clone", "contiguous", "dropout"),
}


@dataclass
class Lowered:
    """One of Inductor's nodes, with what it became."""

    graph: Any
    node: Node
    result: Any = None
    buffers: list[Any] = field(default_factory=list)  # Those made for it.


def watch_lowering() -> list[Lowered]:
    """A list that gets each node as Inductor lowers it. The calls in a package are these nodes'
    operators, which decomposition may have made out of quite other ones."""
    seen: list[Lowered] = []
    lower = private.lower_node

    def note_and_lower(graph: Any, node: Node) -> Any:
        seen.append(lowered := Lowered(graph, node))
        buffers = private.field(graph, "buffers")
        count = len(buffers)
        lowered.result = lower(graph, node)
        lowered.buffers = buffers[count:]
        return lowered.result

    private.replace("lower_node", note_and_lower)
    return seen


def _operator(node: Node) -> str:
    return getattr(node.target, "__name__", "").partition(".")[0]


def _before_reshapes(node: Node) -> Iterator[Node]:
    yield node
    while _operator(node) in RESHAPES and isinstance(node.args[0], Node):
        yield (node := node.args[0])


def _calls(node: Node) -> list[str]:
    """The modules that it lies in, outermost first. A second call is such as `block.relu@1`."""
    stack = node.meta.get("nn_module_stack") or {}
    paths = ((key, path) for key, (path, _) in stack.items() if path not in NO_MODULE)
    return [path + "".join(re.findall(r"@\d+$", key)) for key, path in paths]


def module_ends(program: ExportedProgram) -> dict[str, Node]:
    """The node that each call gives, if it is the only one that anything outside reads."""
    calls = {node: _calls(node) for node in program.graph.nodes if node.op == "call_function"}
    leaving: dict[str, list[Node]] = {}
    for node, inside in calls.items():
        if isinstance(node.meta.get("val"), Tensor):
            for call in reversed(inside):
                if any(call not in calls.get(user, ()) for user in node.users):
                    leaving.setdefault(call, []).append(node)
    return {call: nodes[0] for call, nodes in leaving.items() if len(nodes) == 1}


def _sources(sources: Sequence[Any]) -> Iterator[str]:
    for source in sources:
        earlier = private.field(source, "from_node")
        yield from _sources(earlier) if earlier else [source.name]


def _is_like(node: Node, end: Node) -> bool:
    value, wanted = node.meta.get("val"), end.meta["val"]
    alike = isinstance(value, Tensor) and value.dtype == wanted.dtype
    return alike and _example_size(value.shape) == _example_size(wanted.shape)


def _example_size(shape: Sequence[Any]) -> int:
    """Sizes that depend on data count as 0."""
    return math.prod((s.node.hint or 0) if isinstance(s, torch.SymInt) else s for s in shape)


def _own_buffer(result: Any) -> Any:
    """None for a view, and for a value that is computed where it is used."""
    while isinstance(result, private.box_type):
        result = result.data
    return result if isinstance(result, private.computed_type) else None


def _buffer_of(end: Node, parts: dict[str, list[Lowered]], lowered: dict[Node, Lowered]) -> Any:
    last = next((parts[n.name][-1].node for n in _before_reshapes(end) if n.name in parts), None)
    if last is None or not _is_like(last, end):
        return None
    buffers = (_own_buffer(lowered[node].result) for node in _before_reshapes(last))
    return next((buffer for buffer in buffers if buffer is not None), None)


def _unbiased_buffer(end: Node, parts: Sequence[Lowered]) -> Any:
    if _operator(end) not in BIASED or len(end.args) < 3 or end.args[2] is None:
        return None
    for part in parts:
        if _operator(part.node) == "mm" and _is_like(part.node, end):
            return _own_buffer(part.result)
        if _operator(part.node) == "convolution":  # Its lowering adds the bias apart.
            calls = (each for each in part.buffers if isinstance(each, private.library_call_type))
            own = _own_buffer(part.result)
            return next((c for c in calls if c is not own and len(c.get_size()) > 2), None)
    return None


def _shape(end: Node) -> dict[str, Any]:
    shape = [size if isinstance(size, int) else None for size in end.meta["val"].shape]
    return {"shape": shape} if shape.count(None) <= 1 else {}


def find_values(program: ExportedProgram, seen: Sequence[Lowered]) -> list[dict[str, Any]]:
    """The manifest's `values`."""
    graph = seen[-1].graph  # Not that of a branch or a loop.
    lowered = {each.node: each for each in seen if each.graph is graph}
    parts: dict[str, list[Lowered]] = {}
    for each in lowered.values():
        for name in set(_sources(each.node.meta.get("from_node", ()))):
            parts.setdefault(name, []).append(each)
    lost = ("mutated_buffers", "removed_buffers", "inplaced_to_remove")
    gone = {name for kind in lost for name in private.field(graph, kind)}
    values = []
    for call, end in module_ends(program).items():
        found = {call: _buffer_of(end, parts, lowered)}
        if _calls(end)[-1] == call:
            found = {call + UNBIASED: _unbiased_buffer(end, parts.get(end.name, ())), **found}
        for name, buffer in found.items():
            if buffer is not None and buffer.get_name() not in gone:
                values.append({"name": name, "buffer": buffer.get_name(), **_shape(end)})
    return values


def hidden_modules(program: ExportedProgram, shown: Collection[str]) -> dict[str, list[str]]:
    """For each of the values `shown`, and for "" as the outputs: the other modules that lie between
    it and those shown before it."""
    ends = module_ends(program)
    order = {node: number for number, node in enumerate(program.graph.nodes)}
    whole = {node for name in shown if name in ends for node in _before_reshapes(ends[name])}
    unbiased = {ends[name.removesuffix(UNBIASED)] for name in shown if name not in ends}

    def behind(end: Node, name: str) -> list[str]:
        found, own = {end}, set(_before_reshapes(end))
        pending = [] if end in unbiased and name in ends else [end]
        while pending:
            for node in pending.pop().all_input_nodes:
                if node not in found and (node in own or node not in whole):
                    found.add(node)
                    pending += [] if node in unbiased else [node]
        nodes = sorted(
            (node for node in found if node.op == "call_function"), key=order.__getitem__
        )
        calls = (call for node in nodes for call in _calls(node)[-1:])
        return [call for call in dict.fromkeys(calls) if call != name.removesuffix(UNBIASED)]

    hidden = {
        name: behind(ends.get(name) or ends[name.removesuffix(UNBIASED)], name) for name in shown
    }
    return hidden | {"": behind(program.graph.output_node(), "")}
