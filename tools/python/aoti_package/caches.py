"""Lets the caches of transformers through torch.export, which sees only tensors and containers.

A cache among the arguments crosses as a dict of its tensors, and one that a module holds as that
module's buffers. They are known by their base class, so transformers is never imported.
"""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from . import private
from .tool import Error

PLAIN_VALUES = (bool, int, float, type(None))


def _descends_from(value: Any, *names: str) -> bool:
    kinds = type(value).__mro__
    return any(k.__name__ in names and k.__module__.startswith("transformers.") for k in kinds)


def is_cache(value: Any) -> bool:
    return _descends_from(value, "Cache")


@dataclass
class Slot:
    """A place in a cache that holds a tensor or a plain value."""

    name: str
    owner: Any
    key: Any

    def get(self) -> Any:
        return self.owner[self.key]

    def set(self, value: Any) -> None:
        self.owner[self.key] = value


def slots(value: Any, path: tuple[Any, ...] = ()) -> Iterator[Slot]:
    """Named such as `0_keys`, after the layer and its attribute."""
    if _descends_from(value, "Cache", "CacheLayerMixin", "LinearAttentionCacheLayerMixin"):
        value = vars(value)
    elif not isinstance(value, list | dict):
        return
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        inner = path if key == "layers" else (*path, key)
        if isinstance(part, (Tensor, *PLAIN_VALUES)):
            yield Slot("_".join(map(str, inner)), value, key)
        else:
            yield from slots(part, inner)


def tensors_of(cache: Any) -> dict[str, Tensor]:
    return {slot.name: slot.get() for slot in slots(cache) if isinstance(slot.get(), Tensor)}


def caches_in(call: Any) -> list[Any]:
    return list(filter(is_cache, private.tree_leaves(call, is_leaf=is_cache)))


def as_tensors(call: Any) -> Any:
    """The arguments, with a dict in place of each cache."""
    if not caches_in(call):
        return call
    return private.tree_map(lambda x: tensors_of(x) if is_cache(x) else x, call, is_leaf=is_cache)


def as_caches(call: Any, example: Any) -> Any:
    """Undoes `as_tensors`, with copies of the example's caches."""

    def rebuild(like: Any, given: Any) -> Any:
        if not is_cache(like):
            return given
        return copy.deepcopy(like, {id(t): given[name] for name, t in tensors_of(like).items()})

    if not caches_in(example):
        return call
    return private.tree_map(rebuild, example, call, is_leaf=is_cache)


def spread_sizes(value: Any, sizes: Any) -> Any:
    """In `dynamic_shapes`, {2: length} for a cache stands for each of its tensors."""
    if is_cache(value):
        tensors = tensors_of(value)
        if sizes is None or isinstance(sizes, Mapping) and all(isinstance(k, int) for k in sizes):
            return {name: sizes if t.dim() > 1 else None for name, t in tensors.items()}
        if not isinstance(sizes, Mapping) or not set(sizes) <= set(tensors):
            raise Error(
                "give a cache's dynamic sizes once for all its tensors, as {2: Dim('past')}, or "
                f"in a dict whose keys are among: {', '.join(tensors)}"
            )
        return {name: sizes.get(name) for name in tensors}
    if isinstance(value, Mapping) and isinstance(sizes, Mapping):
        return {key: spread_sizes(value.get(key), part) for key, part in sizes.items()}
    parts = list(value.values()) if isinstance(value, Mapping) else value
    if isinstance(parts, list | tuple) and type(sizes) in (list, tuple):
        return type(sizes)([*map(spread_sizes, parts, sizes), *sizes[len(parts) :]])
    return sizes


class HeldCaches:
    """The caches that a model's modules hold. Making this registers their tensors as buffers."""

    def __init__(self, model: torch.nn.Module) -> None:
        self.caches: list[Any] = []
        self.links: list[tuple[Slot, torch.nn.Module, str]] = []
        modules = list(model.modules())
        known = {id(t): (m, name) for m in modules for name, t in m.named_buffers(recurse=False)}
        for module in modules:
            for attribute, cache in list(vars(module).items()):
                if is_cache(cache):
                    self._hold(module, attribute, cache, known)

    def _hold(self, module: torch.nn.Module, attribute: str, cache: Any, known: Any) -> None:
        self.caches.append(cache)
        for slot in slots(cache):
            if isinstance(tensor := slot.get(), Tensor):
                if id(tensor) not in known:
                    known[id(tensor)] = module, f"{attribute}_{slot.name}"
                    module.register_buffer(known[id(tensor)][1], tensor, persistent=False)
                owner, name = known[id(tensor)]
                self.links.append((slot, owner, name))

    def follow_buffers(self) -> None:
        """Tracing swaps a module's buffers for its own, of which a cache would know nothing."""
        for slot, module, name in self.links:
            slot.set(getattr(module, name))


def contents(cache: Any) -> dict[str, Any]:
    return {slot.name: slot.get() for slot in slots(cache)}


def require_traceable(cache: Any, before: Mapping[str, Any], is_held: bool) -> None:
    """Refuses a change that a call made to the cache in Python, as no run would repeat it."""
    if not is_held and not any(isinstance(value, Tensor) for value in before.values()):
        return  # Each run starts from an empty one.
    for name, now in contents(cache).items():
        was = before.get(name)
        if isinstance(now, Tensor) and isinstance(was, Tensor):
            if now is was or not is_held:
                continue
        elif type(now) is type(was) and now == was:
            continue
        if not getattr(cache, "is_compileable", False) and is_held:
            advice = "hold a StaticCache, or take a cache that grows as an argument and return it"
        elif isinstance(now, Tensor) or name.endswith(("initialized", "batch_size")):
            advice = "call its early_initialization(batch, heads, head_dim, dtype, device) first"
        else:
            advice = "replace its sliding-window layers with StaticLayer or DynamicLayer"
        raise Error(
            f"the model changes '{name}' of its {type(cache).__name__} in Python, which is traced "
            f"only once; {advice}"
        )
