"""Calls one method of a model with plain tensors, to trace it or to ask it for answers."""

import functools
from typing import Any

import torch
from torch import Tensor

from .. import caches
from ..transfer import Call, Entry, function_of
from .signature import Path, flat_outputs


class Caller:
    """`paths` says where in its last result the method had each output."""

    def __init__(self, model: torch.nn.Module, entry: Entry) -> None:
        self.model, self.entry = model, entry
        self.held = caches.HeldCaches(model)
        self.watched: list[tuple[Any, dict[str, Any], bool]] = []
        self.paths: list[Path] = []
        self.depth = 0  # A method may call the model again.

    def _enter(self, call: Call) -> Call:
        self.held.follow_buffers()
        call = caches.as_caches(call, self.entry.example)
        self.watched = [(each, caches.contents(each), True) for each in self.held.caches]
        self.watched += [(each, caches.contents(each), False) for each in caches.caches_in(call)]
        return call

    def _leave(self, result: Any) -> list[Any]:
        """A cache's tensor that was written in place is no output, even if the cache is one."""
        for cache, before, is_held in self.watched:
            caches.require_traceable(cache, before, is_held)
        in_place = [value for _, before, _ in self.watched for value in before.values()]
        outputs = list(flat_outputs(result, in_place))
        self.paths = [path for path, _ in outputs]
        return [value for _, value in outputs]

    def __call__(self, call: Call) -> list[Any]:
        args, kwargs = self._enter(call)
        function = self.entry.function
        called = self.model if function == "forward" else getattr(self.model, function)
        return self._leave(called(*args, **kwargs))

    def prepare_to_trace(self) -> None:
        """Makes a call of the model do what a call of this does, with no new prefix to its weights'
        names. It returns a tensor or a flat tuple, so no class of the model's need be known."""

        def before(_: Any, args: Any, kwargs: Any) -> Any:
            self.depth += 1
            return self._enter((args, kwargs)) if self.depth == 1 else None

        def after(_module: Any, _args: Any, result: Any) -> Any:
            self.depth -= 1
            if self.depth > 0:
                return None
            outputs = self._leave(result)
            return result if isinstance(result, Tensor) else tuple(outputs)

        self.model.register_forward_pre_hook(before, with_kwargs=True, prepend=True)
        self.model.register_forward_hook(after)
        if self.entry.function != "forward":
            self._stand_in_for_forward()

    def _stand_in_for_forward(self) -> None:
        forward, method = self.model.forward, getattr(self.model, self.entry.function)
        inside = False

        @functools.wraps(function_of(self.model, self.entry.function))
        def stand_in(*args: Any, **kwargs: Any) -> Any:
            nonlocal inside
            if inside:
                return forward(*args, **kwargs)
            inside = True
            result = method(*args, **kwargs)
            inside = False
            return result

        self.model.forward = stand_in
