"""Flattens what a model takes and returns to tensors, and names them."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.export.graph_signature import ConstantArgument, InputKind, TensorArgument

from .. import caches, private
from ..tool import Error

NUMBERS = (bool, int, float, torch.SymBool, torch.SymInt, torch.SymFloat)
Path = tuple[Any, ...]


def _parts(value: Any) -> Iterable[tuple[Any, Any]] | None:
    if isinstance(value, Mapping):
        return value.items()
    if dataclasses.is_dataclass(value):
        return ((field.name, getattr(value, field.name)) for field in dataclasses.fields(value))
    if isinstance(value, tuple | list):
        fields = getattr(value, "_fields", None) or getattr(value, "__match_args__", None)
        return zip(fields or range(len(value)), value, strict=True)
    if type(value) in private.tree_types:
        return enumerate(private.tree_leaves(value))
    return None


def flat_outputs(
    value: Any, in_place: Sequence[Any] = (), path: Path = ()
) -> Iterator[tuple[Path, Any]]:
    """Each tensor or number, with the keys that lead to it. None is left out, and so are those
    tensors of a cache that are `in_place`."""
    if isinstance(value, (Tensor, *NUMBERS)):
        yield path, value
    elif caches.is_cache(value):
        keys = path if path and isinstance(path[-1], str) else (*path[:-1], "cache")
        for name, tensor in caches.tensors_of(value).items():
            if not any(tensor is other for other in in_place):
                yield ("new", *keys, name), tensor
    elif (parts := _parts(value)) is not None:
        for key, part in parts:
            yield from flat_outputs(part, in_place, (*path, key))
    elif value is not None:
        which = f"output '{'.'.join(map(str, path))}'" if path else "output"
        raise Error(
            f"the model's {which} is a {type(value).__name__}; return only tensors, in "
            "tuples, lists, dicts or dataclasses"
        )


def _identifiers(names: Iterable[str], taken: Sequence[str] = ()) -> list[str]:
    result: list[str] = []
    for text in names:
        name = re.sub(r"\W", "_", text, flags=re.ASCII)
        while name in result or name in taken:
            name += "_"
        result.append(name)
    return result


def output_names(paths: Sequence[Path], given: list[str] | None, inputs: list[str]) -> list[str]:
    if not paths:
        raise Error("the model returns no tensor")
    if given is not None and len(given) != len(paths):
        raise Error(f"output_names has {len(given)} names, for a model of {len(paths)} outputs")
    names = (
        "_".join(map(str, path)) if any(isinstance(key, str) for key in path) else f"output{i}"
        for i, path in enumerate(paths)
    )
    return _identifiers(given or names, inputs)


def input_names(program: torch.export.ExportedProgram) -> list[str]:
    """Other arguments than tensors are constants of the program."""
    names = []
    for spec in program.graph_signature.input_specs:
        if spec.kind == InputKind.USER_INPUT and not isinstance(spec.arg, ConstantArgument):
            if not isinstance(spec.arg, TensorArgument):
                raise Error(f"the input '{spec.arg.name}' varies and is no tensor; make it one")
            names.append(spec.arg.name)
    return _identifiers(names)


def input_tensors(call: Any) -> list[Tensor]:
    return [leaf for leaf in private.tree_leaves(call) if isinstance(leaf, Tensor)]


def register_input_types(value: Any) -> None:
    """torch.export takes a dataclass or a named tuple only once it is registered."""
    kind = type(value)
    if kind not in private.tree_types and kind not in private.tree_named_types:
        name = f"{kind.__module__}.{kind.__qualname__}"
        if dataclasses.is_dataclass(value):
            torch.export.register_dataclass(kind, serialized_type_name=name)
        elif isinstance(value, tuple) and hasattr(value, "_fields"):
            private.register_namedtuple(kind, serialized_type_name=name)
    for _, part in _parts(value) or ():
        register_input_types(part)
