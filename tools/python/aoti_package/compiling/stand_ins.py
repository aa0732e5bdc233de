"""Answers for the target GPU whatever PyTorch and Triton would ask a real one."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

from .. import private
from ..targets import KIB, Gpu
from ..tool import Error
from . import attention, block_sizes, host_tensors

WARP_THREADS = 32
BLOCK_THREADS = 1024
CLOCK_KILOHERTZ = 1_500_000
# Each of these is otherwise decided by running something.
INDUCTOR_CONFIGS = {"benchmark_epilogue_fusion": False, "dynamic_scale_rblock": False}


def _always(answer: Any) -> Callable[..., Any]:
    return lambda *_, **__: answer


def _properties(gpu: Gpu) -> SimpleNamespace:
    return SimpleNamespace(
        name=f"NVIDIA {gpu.name}",
        gcnArchName="",
        major=gpu.number // 10,
        minor=gpu.number % 10,
        multi_processor_count=gpu.multiprocessors,
        max_threads_per_multi_processor=gpu.threads_per_multiprocessor,
        max_threads_per_block=BLOCK_THREADS,
        regs_per_multiprocessor=64 * KIB,
        warp_size=WARP_THREADS,
        shared_memory_per_block=48 * KIB,
        shared_memory_per_block_optin=gpu.shared_bytes,
        shared_memory_per_multiprocessor=gpu.shared_bytes + KIB,
        # The rest are estimates, for heuristics alone.
        L2_cache_size=gpu.multiprocessors * 256 * KIB,
        total_memory=32 * KIB**3,
        clock_rate=CLOCK_KILOHERTZ,
        memory_clock_rate=CLOCK_KILOHERTZ,
        memory_bus_width=gpu.multiprocessors * 32,
    )


def _answer_for_cuda(gpu: Gpu) -> None:
    properties = _properties(gpu)
    for name, answer in {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "set_device": None,
        "synchronize": None,
        "is_bf16_supported": gpu.number >= 80,
        "is_current_stream_capturing": False,
        "get_device_properties": properties,
        "get_device_capability": (properties.major, properties.minor),
        "get_device_name": properties.name,
        "get_rng_state": torch.zeros(16, dtype=torch.uint8),
        "set_rng_state": None,
    }.items():
        setattr(torch.cuda, name, _always(answer))
    for key, answer in {
        "cuda_init": None,
        "cuda_exchange_device": 0,
        "cuda_maybe_exchange_device": 0,
        "cuda_raw_stream": 0,
        # It sets the result's strides, and the tool lays results out as cuDNN does.
        "select_convolution": private.cudnn_convolution,
    }.items():
        private.replace(key, _always(answer))
    for key, answer in {
        "interface_current_device": 0,
        "interface_set_device": None,
        "interface_device_count": 1,
        "interface_synchronize": None,
        "interface_properties": properties,
        "interface_raw_stream": 0,
        "interface_exchange_device": 0,
        "interface_maybe_exchange_device": 0,
        "interface_has_bfloat16": gpu.number >= 80,
    }.items():
        private.replace(key, staticmethod(_always(answer)))
    # Past these, C++ would call the driver: to synchronise, and to pack an RNN's weights.
    vars(torch.accelerator)["is_available"] = _always(False)
    torch.backends.cudnn.is_acceptable = _always(False)


def _answer_for_triton(gpu: Gpu) -> None:
    driver = object.__new__(private.triton_driver_type)  # Its constructor links to the real one.
    vars(driver).update(
        get_current_target=_always(private.triton_target_type("cuda", gpu.number, WARP_THREADS)),
        get_device_capability=torch.cuda.get_device_capability,
        get_current_device=_always(0),
        get_current_stream=_always(0),
        launcher_cls=_always(None),
        utils=SimpleNamespace(
            get_device_properties=_always({"max_shared_mem": gpu.shared_bytes}),
            # A module, a function, its registers and spills, and the most threads that it may have.
            load_binary=_always((0, 0, 0, 0, BLOCK_THREADS)),
            unload_module=_always(None),
        ),
    )
    private.triton_set_driver(driver)


def _save_kernel(kernel: Any, *_: Any, **__: Any) -> None:
    """In place of the launch by which Inductor tunes a kernel and adds it to the package."""
    if not private.field(kernel, "launchers"):
        private.kernel_compile(kernel)
    private.kernel_save(kernel, 0, private.field(kernel, "launchers")[0])


def _refuse_timing(*_: Any, **__: Any) -> None:
    raise Error(
        "one of the inductor_configs makes Inductor time its kernels; leave it out, or export on "
        "a GPU of the target's kind"
    )


def install(gpu: Gpu) -> None:
    host_tensors.install()
    _answer_for_cuda(gpu)
    _answer_for_triton(gpu)
    attention.install(gpu)
    block_sizes.install(gpu)
    private.replace("kernel_run", _save_kernel)
    private.replace("benchmark", _refuse_timing)
