from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, NamedTuple, Protocol, final

models: tuple[str, ...]

class _SupportsDLPack(Protocol):
    def __dlpack__(self, *, stream: Any = ...) -> Any: ...
    def __dlpack_device__(self) -> tuple[Any, int]: ...

class Error(RuntimeError):
    status: Literal[
        "no_driver",
        "no_device",
        "architecture",
        "weights",
        "assertion",
        "capture",
        "driver",
        "context_lost",
    ]

class TensorInfo(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int | None, ...]
    min_shape: tuple[int, ...]
    max_shape: tuple[int | None, ...]
    written: bool

@final
class Tensor:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> str: ...
    @property
    def device(self) -> int | None: ...
    @property
    def _address(self) -> int: ...
    def to_host(self) -> Tensor: ...
    def tobytes(self) -> bytes: ...
    def tolist(self) -> Any: ...
    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

@final
class Model:
    def __new__(
        cls,
        device: int = 0,
        *,
        name: str | None = None,
        weights: str | bytes | PathLike[str] | PathLike[bytes] | None = None,
    ) -> Model: ...
    @property
    def inputs(self) -> tuple[TensorInfo, ...]: ...
    @property
    def outputs(self) -> tuple[TensorInfo, ...]: ...
    @property
    def device(self) -> int: ...
    @property
    def architectures(self) -> str: ...
    def __call__(
        self, /, *inputs: _SupportsDLPack, **named: _SupportsDLPack
    ) -> tuple[Tensor, ...]: ...
    def reset(self) -> None: ...
    def seed(self, seed: int, /) -> None: ...

def from_bytes(
    data: bytes | bytearray | memoryview, dtype: str, shape: Sequence[int]
) -> Tensor: ...
