"""What a test model is, and the table that the model files fill."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend


@dataclass
class Case:
    """A model and its runs, described on the CPU; floating values are cast to `dtype` on export.

    `forward` takes `net` and then one run's inputs. The first run is the export's example, and
    `dynamic` has one entry per input. `options` are Inductor's.

    With `methods`, each of which has its own `dynamic`, `calls` names the method of each run. The
    first runs are their examples.
    """

    forward: Callable[..., Any]
    runs: Sequence[Sequence[Any]]
    net: nn.Module = field(default_factory=nn.Identity)
    dynamic: tuple[Any, ...] | None = None
    dtype: torch.dtype = torch.float32
    options: Mapping[str, object] = field(default_factory=dict)
    attention: SDPBackend | None = None
    methods: Mapping[str, tuple[Any, ...] | None] = field(default_factory=dict)
    calls: Sequence[str] = ()
    prepare: Callable[[nn.Module], object] | None = None


CASES: dict[str, Callable[[], Case]] = {}


def case(make: Callable[[], Case]) -> Callable[[], Case]:
    """Lists a case under its function's name; the docstring says what it covers."""
    CASES[make.__name__] = make
    return make


def call(net: nn.Module, *inputs: Tensor) -> Any:
    """The `forward` of a case that is its network and nothing more."""
    return net(*inputs)
