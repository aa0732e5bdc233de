"""Says which operator of the user's Python lies behind each call that the tool refuses."""

import linecache
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from .. import private
from ..job import Job
from ..tool import Error, inspect
from .messages import users_place

PLACES_SHOWN = 3


def _stands_for(node: torch.fx.Node, call: str) -> bool:
    """Calls are named such as aoti_torch_cuda_cummax, sort_stable, or library::operator."""
    if node.op != "call_function":
        return False
    if call.startswith(("cpp_fused", "aoti_torch_cpu_")):
        values = private.tree_leaves(node.meta.get("val"))
        return any(isinstance(value, torch.Tensor) and value.is_cpu for value in values)
    operator = next((a for a in node.args[:1] if hasattr(a, "overloadpacket")), node.target)
    name = re.sub(r"^aoti_torch_(cuda_)?|^\w+::", "", call).replace(".", "_")
    packet, _, overload = getattr(operator, "__name__", "").partition(".")
    return name in (packet, f"{packet}_{overload}", f"{packet}_out")


def _place(node: torch.fx.Node) -> str:
    frames = re.findall(r'File "(.*)", line (\d+).*(?:\n +(?!File ")(.*))?', node.stack_trace or "")
    return users_place(
        (file, int(line), code or linecache.getline(file, int(line))) for file, line, code in frames
    )


def _describe(call: dict[str, Any], nodes: Sequence[torch.fx.Node]) -> str:
    found = [node for node in nodes if _stands_for(node, call["name"])]
    places = list(dict.fromkeys(filter(None, map(_place, found))))
    operator = next((n.target for n in found if "higher_order" not in n.target.__module__), None)
    more = f"\n  and {len(places) - PLACES_SHOWN} more places" * (len(places) > PLACES_SHOWN)
    more += call.get("advice", "")
    return f"{operator or call['name']}: {call['why']}{''.join(places[:PLACES_SHOWN])}{more}"


def check_package(job: Job, package: Path, nodes: Sequence[torch.fx.Node]) -> dict[str, Any]:
    """Returns what the tool says of the model, if it takes it."""
    model: dict[str, Any]
    (model,) = inspect(package, operators=job.operators, tool=job.tool)["models"]
    if model["error"] is None:
        return model
    calls = model.get("library_calls") or []
    causes = [_describe(call, nodes) for call in calls if not call["supported"]]
    if not causes:  # The tool names the call whose arguments it cannot take.
        message = model["error"]["message"]
        named = [call["name"] for call in calls if call["name"] in message]
        causes = [_describe({"name": name, "why": message}, nodes) for name in named] or [message]
    raise Error("\n".join(["the model has what a C project cannot run:", *causes]))
