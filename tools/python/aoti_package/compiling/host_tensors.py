"""CUDA tensors whose memory is the host's, and whose operators run on the CPU.

PyTorch's fake tensors would not do: Inductor computes with constants, and stores the weights.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from .. import private
from .quantised import ON_HOST

GPU = torch.device("cuda", 0)
KERNELS = torch.library.Library("aten", "IMPL")  # They stay registered while this lives.


def _storage_on_gpu(memory: UntypedStorage) -> UntypedStorage:
    storage: UntypedStorage = private.storage_at(memory.data_ptr(), GPU, memory.nbytes())
    vars(storage)["on_host"] = memory  # This also keeps the memory alive.
    return storage


def _storage_on_host(storage: UntypedStorage) -> UntypedStorage:
    memory: UntypedStorage = vars(storage).get("on_host", storage)
    return memory


def _to_gpu(host: Tensor) -> Tensor:
    host = host.resolve_conj().resolve_neg()
    facts = {"dtype": host.dtype, "size": host.shape, "stride": host.stride()}
    facts["storage_offset"] = host.storage_offset()
    tensor: Tensor = private.cuda_tensor_on(facts, _storage_on_gpu(host.untyped_storage()))
    return tensor


def to_host(value: Any) -> Any:
    """Any argument of an operator, as the CPU's kernel takes it. A tensor keeps its memory."""
    if isinstance(value, torch.device):
        return torch.device("cpu")
    if not isinstance(value, Tensor) or not value.is_cuda:
        return value
    with private.no_dispatch_modes(), private.no_function_modes():
        memory = _storage_on_host(value.untyped_storage())
        host = torch.empty(0, dtype=value.dtype, device="cpu")
        host.set_(memory, value.storage_offset(), value.shape, value.stride())
        return host.conj() if value.is_conj() else host


def run_on_host(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls the function on the CPU, and gives its results as the GPU's."""
    originals: dict[int, Any] = {}

    def lower(value: Any) -> Any:
        host = to_host(value)
        originals[id(host)] = value
        return host

    def lift(result: Any) -> Any:
        if not isinstance(result, Tensor):
            return result
        if id(result) not in originals:
            return _to_gpu(result)
        written = originals[id(result)]
        if written.is_cuda and written.shape != result.shape:  # The operator resized it.
            written.data = _to_gpu(result)
        return written

    with private.no_dispatch_modes(), private.no_function_modes():
        host_args, host_kwargs = private.tree_map(lower, (args, kwargs))
        return private.tree_map(lift, function(*host_args, **host_kwargs))


def host_kernel(operator: Any) -> Callable[..., Any]:
    kernel: Callable[..., Any] = ON_HOST.get(operator.overloadpacket.__name__, operator)
    return kernel


def _replace_kernels() -> None:
    for name in {*private.operators_with_kernel("CUDA"), "aten::copy_"}:
        namespace, _, rest = name.partition("::")
        packet, _, overload = rest.partition(".")
        if namespace == "aten" and packet not in ("set_", "resize_"):  # These touch no element.
            operator = getattr(getattr(torch.ops.aten, packet), overload or "default")
            if packet in {"_use_cudnn_ctc_loss", "_use_miopen_ctc_loss"}:  # No CPU kernel answers.
                KERNELS.impl(operator, lambda *_: False, "CUDA")
            elif not operator.is_view:
                KERNELS.impl(operator, partial(run_on_host, host_kernel(operator)), "CUDA")


def _clone_storage(storage: UntypedStorage) -> UntypedStorage:
    memory = _storage_on_host(storage)
    copy = UntypedStorage(memory.nbytes(), device=memory.device).copy_(memory)
    return copy if memory is storage else _storage_on_gpu(copy)


def _allocate(shape: Any, strides: Any, dtype: torch.dtype) -> Tensor:
    return torch.empty_strided(shape, strides, dtype=dtype, device=GPU)


def install() -> None:
    private.use_empty_device_guard()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of each kernel that is replaced.
        _replace_kernels()
    # These two would reach CUDA's allocator: for deepcopy, and for a kernel's workspace.
    storage_type: Any = UntypedStorage
    storage_type.clone = _clone_storage
    private.replace("allocate_on_cuda", _allocate)
    torch.serialization.register_package(
        0,  # Ahead of PyTorch's own.
        lambda _: None,
        lambda memory, place: _storage_on_gpu(memory) if place.startswith("cuda") else None,
    )
